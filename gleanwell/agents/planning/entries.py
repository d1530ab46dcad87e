"""The ways into a site: the user's addresses, a section that they name, a search, or choices in a form."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import urldefrag, urlencode, urlsplit

from gleanwell.agents.mining import forms
from gleanwell.agents.mining.layout import layout_of
from gleanwell.agents.mining.markup import quoted, sign
from gleanwell.agents.planning.misses import Miss
from gleanwell.agents.planning.sections import find_section, linked_sources, preferred_sources, sheet_spoken_of
from gleanwell.agents.probe import Probe
from gleanwell.extraction.decoding import declared_encoding
from gleanwell.extraction.forms import action_of, default_values, hidden_fields, option_value
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold, text_of
from gleanwell.schemas.config import TimeRange
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import DateRange
from gleanwell.schemas.paging import Action, Click, Fill, NextUrl, Paginator, Select
from gleanwell.schemas.requirement import Choice, Requirement
from gleanwell.schemas.rules import Rule, ToUrl, XPath
from gleanwell.templates.filling import ApiCall, SearchForm

# So many of a pasted list of URLs are read before the sample.
_PROBED_URLS = 12
# A page with scripts and less text than this is a shell that its scripts fill.
_SHELL = 200
_SITEMAPS = "/sitemapindex/sitemap/loc"
_FORM = "application/x-www-form-urlencoded"


@dataclass(frozen=True)
class Entry:
    urls: list[str]
    pages: list[Page]
    reason: str
    request: Request | None = None
    """What gave the first page, where that is more than its URL."""
    search: SearchForm | None = None
    call: ApiCall | None = None
    actions: list[Action] | None = None
    """Set when the pages come from the browser."""
    before: Page | None = None
    """The page before a search. What it showed already is not a result."""
    section: str | None = None
    """A section that the user named and that is still to be found inside the pages."""
    paginator: Paginator | None = None


def entries(probe: Probe, requirement: Requirement) -> Iterator[Entry]:
    """The cheapest first. Each is only fetched when the one before it has failed."""
    start = _start(probe, requirement)
    page = start.pages[0]
    if requirement.keywords:
        yield from _searches(probe, start, requirement)
    elif requirement.choices:
        yield from _choices(probe, start, requirement.choices)
    elif page.format != "html":
        yield _past_index(probe, start)
        yield from (_at(probe, url, reason, start) for url, reason in linked_sources(probe, page, requirement))
    else:
        yield from (_at(probe, url, reason, start) for url, reason in preferred_sources(probe, page, requirement))
        if not (is_shell(page) and has_scripts(page)):
            yield start
        if len(start.urls) == 1:
            yield from (_at(probe, url, reason, start) for url, reason in linked_sources(probe, page, requirement))
        if has_scripts(page):
            yield in_browser(probe, start, [], "its scripts build the page")
        if has_scripts(page) and is_shell(page):
            yield start


def has_scripts(page: Page) -> bool:
    return page.format == "html" and any("json" not in s.get("type", "") for s in page.html.iter("script"))


def is_shell(page: Page) -> bool:
    text = text_of(page.html) if layout_of(page.html).content_length < 5 * _SHELL else ""
    return layout_of(page.html).content_length < _SHELL or "{{" in text


def in_browser(probe: Probe, start: Entry, actions: list[Action], reason: str) -> Entry:
    pages = [probe.rendered(url, actions, 1)[-1] for url in start.urls[:3]]
    return replace(start, pages=pages, actions=actions, reason=reason, search=None, request=None)


def _at(probe: Probe, url: str, reason: str, start: Entry) -> Entry:
    return _past_index(probe, replace(start, urls=[url], pages=[probe.page(url)], reason=reason))


def _past_index(probe: Probe, entry: Entry) -> Entry:
    """An index of sitemaps has no records of its own, and its sitemaps are its further pages."""
    page = entry.pages[0]
    if page.format != "xml" or page.xml.tag != "sitemapindex":
        return entry
    parts = probe.pages(str(url).strip() for url in xpath(page.xml, f"{_SITEMAPS}/text()")[:2])
    paginator = NextUrl(rule=Rule(source=XPath(path=_SITEMAPS, many=True), steps=[ToUrl()]))
    return replace(entry, pages=parts or entry.pages, paginator=paginator)


def _start(probe: Probe, requirement: Requirement) -> Entry:
    urls = requirement.urls
    if len(urls) > 1:
        results = probe.attempts(urls[:: max(len(urls) // _PROBED_URLS, 1)][:_PROBED_URLS])
        pages = [result for result in results if isinstance(result, Page)]
        if not pages:
            raise next(result for result in results if isinstance(result, Refusal))
        return Entry(urls, pages, f"the description lists {len(urls)} addresses", section=requirement.section)
    url, page = probe.entry(urls[0])
    section = requirement.section or sheet_spoken_of(page, requirement)
    start = Entry([url], [page], "the description gives its address", section=section)
    if found := find_section(probe, page, requirement):
        named = found[1] == requirement.section
        return Entry(
            [found[0]],
            [probe.page(found[0])],
            f"the site links to “{found[1]}”",
            section=None if named else start.section,
        )
    return start


def _searches(probe: Probe, start: Entry, requirement: Requirement) -> Iterator[Entry]:
    page, keywords = start.pages[0], requirement.keywords
    if any(fold(keyword) in fold(re.sub(r"\+|%20", " ", urlsplit(page.url).query)) for keyword in keywords[:1]):
        yield start
    if page.format != "html":
        raise Miss(
            f"{page.url} has no search form.", "Put the search into the address, or say “whose title mentions …”."
        )
    boxes = forms.search_boxes(page) or _boxes_elsewhere(probe, page)
    for box in boxes[:2]:
        if box.form is None or not box.field.get("name"):
            continue
        form_page = next(
            p
            for p in probe.pages(list(probe.documents))
            if p.format == "html" and box.field.getroottree().getroot() is p.html
        )
        search = _search_form(form_page, box.form, box.field, requirement)
        action = urldefrag(action_of(box.form, form_page)).url
        action = action.partition("?")[0] if search.method == "GET" else action
        requests = [_submission(action, search, keyword, form_page) for keyword in keywords[:3]]
        pages = probe.pages(requests)
        if pages and not has_scripts_only(pages[0], keywords[0]):
            yield replace(
                start,
                urls=[action],
                pages=pages,
                reason="the site has a search form",
                request=requests[0],
                search=search,
                before=form_page,
            )
        if pages and search.method == "GET" and has_scripts(pages[0]):
            results = replace(
                start, urls=[_submission(action, search, k, form_page).url for k in keywords], before=form_page
            )
            yield in_browser(probe, results, [], "the search runs in the page's script")
    if has_scripts(page) and len(keywords) == 1:
        shown = probe.rendered(start.urls[0], [], 1)[-1]
        for box in forms.search_boxes(shown)[:1]:
            actions: list[Action] = [
                Fill(selector=forms.browser_selector(box.field, shown), text=keywords[0], enter=True)
            ]
            actions = [*_choice_actions(shown, requirement.choices), *actions, *_press(shown, box.form is None)]
            yield replace(in_browser(probe, start, actions, "the search runs in the page's script"), before=shown)
    raise Miss(
        f"Found no search at {page.url} that gives results.",
        "Search in your browser, and give the address of the results.",
    )


def has_scripts_only(results: Page, keyword: str) -> bool:
    """Whether the results are still to be filled in: outside its menus, the page never mentions the keyword."""
    if results.format != "html" or not has_scripts(results):
        return False
    layout = layout_of(results.html)
    said = fold(" ".join(e.text or "" for e in layout.elements if e not in layout.framed))
    return fold(keyword) not in said and layout.content_length < 3 * _SHELL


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
    encoding = form.get("accept-charset", "").split(" ")[0] or page.encoding or declared_encoding(page.document)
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
        option = forms.option_named(page, choice.option)
        menu = None if option is None else next(option.iterancestors("select"), None)
        if option is None or menu is None or not menu.get("name"):
            raise Miss(f"No form at {page.url} offers “{choice.option}”.", "Write the option as the page does.")
        values[menu.get("name", "")] = option_value(option)
    return values


def _choices(probe: Probe, start: Entry, choices: list[Choice]) -> Iterator[Entry]:
    page = start.pages[0]
    options = [forms.option_named(page, choice.option) if page.format == "html" else None for choice in choices]
    form = None if options[0] is None else next(options[0].iterancestors("form"), None)
    if form is not None and all(each is not None and xpath(each, "ancestor::select[@name]") for each in options):
        values = _chosen_values(page, choices)
        name, value = next(iter(values.items()))
        field_ = xpath(form, ".//select[@name = $name]", name=name)[0]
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
        raise Miss(f"No form at {page.url} offers “{choices[0].option}”.", "Write the option as the page does.")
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
