"""The ways into a site through its forms: a search, or choices in drop-downs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urldefrag, urlencode, urlsplit

from gleanwell.agents.candidates import forms
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.candidates.markup import quoted, sign
from gleanwell.agents.tools.dead_ends import DeadEnd
from gleanwell.agents.tools.entries import SHELL, Entry, has_scripts, in_browser
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.forms import action_of, default_values, hidden_fields, option_value
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold, text_of
from gleanwell.schemas.config import TimeRange
from gleanwell.schemas.documents import Request
from gleanwell.schemas.filters import DateRange
from gleanwell.schemas.paging import Action, Click, Fill, Select
from gleanwell.schemas.requirement import Choice, Requirement
from gleanwell.templates.filling import SearchForm

_FORM = "application/x-www-form-urlencoded"
_SCRIPTED = "the search runs in the page's script"


def by_search(probe: Probe, start: Entry, requirement: Requirement) -> Iterator[Entry]:
    page, keywords = start.pages[0], requirement.keywords
    if any(fold(keyword) in fold(re.sub(r"\+|%20", " ", urlsplit(page.url).query)) for keyword in keywords[:1]):
        yield start
    if page.format != "html":
        raise DeadEnd(
            f"{page.url} has no search form.", "Put the search into the address, or say “whose title mentions …”."
        )
    for box in (forms.search_boxes(page) or _boxes_elsewhere(probe, page))[:2]:
        if box.form is not None and box.field.get("name"):
            yield from _submitted(probe, start, box.form, box.field, requirement)
    if has_scripts(page) and len(keywords) == 1:
        yield from _typed_in(probe, start, requirement)
    raise DeadEnd(
        f"Found no search at {page.url} that gives results.",
        "Search in your browser, and give the address of the results.",
    )


def _submitted(probe: Probe, start: Entry, form: Element, box: Element, requirement: Requirement) -> Iterator[Entry]:
    """The results as the site sends them, and then as a browser shows them."""
    root, keywords = box.getroottree().getroot(), requirement.keywords
    page = next(each for each in probe.pages(list(probe.documents)) if each.format == "html" and each.html is root)
    search, action = _search_form(page, form, box, requirement), urldefrag(action_of(form, page)).url
    action = action.partition("?")[0] if search.method == "GET" else action
    requests = [_submission(action, search, keyword, page) for keyword in keywords]
    if not (pages := probe.pages(requests[:3])):
        return
    start = replace(start, before=page)
    if not _is_unfilled(pages[0], keywords[0]):
        reason = "the site has a search form"
        yield replace(start, urls=[action], pages=pages, reason=reason, request=requests[0], search=search)
    if search.method == "GET" and has_scripts(pages[0]):
        yield in_browser(probe, replace(start, urls=[each.url for each in requests]), [], _SCRIPTED)


def _typed_in(probe: Probe, start: Entry, requirement: Requirement) -> Iterator[Entry]:
    shown = probe.rendered(start.urls[0], [], 1)[-1]
    for box in forms.search_boxes(shown)[:1]:
        typing = Fill(selector=forms.browser_selector(box.field, shown), text=requirement.keywords[0], enter=True)
        actions: list[Action] = [*_choice_actions(shown, requirement.choices), typing, *_press(shown, box.form is None)]
        yield replace(in_browser(probe, start, actions, _SCRIPTED), before=shown)


def _is_unfilled(results: Page, keyword: str) -> bool:
    """Whether the results are still to be filled in: outside its menus, the page never mentions the keyword."""
    if results.format != "html" or not has_scripts(results):
        return False
    layout = layout_of(results.html)
    said = fold(" ".join(e.text or "" for e in layout.elements if e not in layout.framed))
    return fold(keyword) not in said and layout.content_length < 3 * SHELL


def _boxes_elsewhere(probe: Probe, page: Page) -> list[forms.SearchBox]:
    """On the page that a link called Search leads to."""
    links = [a for a in page.html.iter("a") if sign("search_link").fullmatch(text_of(a))]
    others = probe.pages(url for a in links[:1] if (url := page.absolute(a.get("href", ""))))
    return [box for other in others if other.format == "html" for box in forms.search_boxes(other)]


def _search_form(page: Page, form: Element, box: Element, requirement: Requirement) -> SearchForm:
    name, post = box.get("name", ""), form.get("method", "").lower() == "post"
    params = default_values(form) | _chosen_values(page, requirement.choices)
    if (button := forms.submit_button(form)) is not None and button.get("name"):
        params[button.get("name", "")] = button.get("value", "")
    tokens = {key for key, value in hidden_fields(page, name).items() if post or sign("volatile").fullmatch(key)}
    since, until = forms.date_params(form)
    window = next((c for c in requirement.constraints if isinstance(c, DateRange)), None)
    encoding = form.get("accept-charset", "").split(" ")[0] or page.charset
    return SearchForm(
        method="POST" if post else "GET",
        keyword_param=name,
        keywords=requirement.keywords,
        params={key: value for key, value in params.items() if key not in (name, *tokens)},
        form_page=page.url if tokens else None,
        form_encoding=encoding or "utf-8",
        time_range=TimeRange(window=window, since_param=since, until_param=until)
        if window and (since or until)
        else None,
    )


def _submission(action: str, search: SearchForm, keyword: str, form_page: Page) -> Request:
    tokens = hidden_fields(form_page, search.keyword_param) if search.form_page else {}
    fields = tokens | search.params | {search.keyword_param: keyword}
    query = urlencode(fields, encoding=search.form_encoding, errors="xmlcharrefreplace")
    return Request(f"{action}?{query}") if search.method == "GET" else Request(action, "POST", query.encode(), _FORM)


def _chosen_values(page: Page, choices: list[Choice]) -> dict[str, str]:
    values = {}
    for choice in choices:
        if not (filled := _filled(page, choice)):
            raise DeadEnd(f"No form at {page.url} offers “{choice.option}”.", "Write the option as the page does.")
        values[filled[0].get("name", "")] = filled[1]
    return values


def _filled(page: Page, choice: Choice) -> tuple[Element, str] | None:
    """The drop-down that has the option, or else the box with the control's label, and the value to send."""
    option = forms.option_named(page, choice.option)
    if option is not None and (menus := xpath(option, "ancestor::select[@name]")):
        return menus[0], option_value(option)
    box = forms.box_labelled(page, choice.control)
    return None if box is None else (box, choice.option)


def by_choices(probe: Probe, start: Entry, choices: list[Choice]) -> Iterator[Entry]:
    page = start.pages[0]
    filled = [each for choice in choices if page.format == "html" and (each := _filled(page, choice))]
    form = next(filled[0][0].iterancestors("form"), None) if len(filled) == len(choices) else None
    if form is not None:
        field_, value = filled[0]
        search = _search_form(
            page, form, field_, Requirement(description="", urls=[], keywords=[value], choices=choices)
        )
        action = action_of(form, page).partition("?" if search.method == "GET" else "#")[0]
        request = _submission(action, search, value, page)
        for result in probe.pages([request]):
            if result.document.body != page.document.body:
                yield replace(
                    start, urls=[action], pages=[result], reason="the page has a form", request=request, search=search
                )
    if not has_scripts(page):
        raise DeadEnd(f"No form at {page.url} offers “{choices[0].option}”.", "Write the option as the page does.")
    shown = probe.rendered(start.urls[0], [], 1)[-1]
    yield in_browser(
        probe, start, [*_choice_actions(shown, choices), *_press(shown, True)], "the form runs in the page's script"
    )


def _choice_actions(shown: Page, choices: list[Choice]) -> Iterator[Action]:
    """A drop-down that a script draws is opened by a click on the control after its label."""
    for choice in choices:
        option = forms.option_named(shown, choice.option)
        if option is not None:
            menu = next(option.iterancestors("select"), option)
            yield Select(selector=forms.browser_selector(menu, shown), option=text_of(option))
            continue
        if (opener := forms.opener_of(shown, choice.control)) is not None:
            yield Click(selector=forms.browser_selector(opener, shown))
        yield Click(selector=f":text-is({quoted(choice.option)}):visible")


def _press(shown: Page, needed: bool) -> list[Action]:
    button = forms.submit_button(shown.html) if needed else None
    return [] if button is None else [Click(selector=forms.browser_selector(button, shown))]
