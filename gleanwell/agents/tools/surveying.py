"""Sums up what the probe sees at an address."""

from gleanwell.agents.candidates import forms, paginators
from gleanwell.agents.candidates.markup import sign
from gleanwell.agents.candidates.offers import many_from, one_from_each
from gleanwell.agents.drivers.builtin.planning.entries import has_scripts, is_shell
from gleanwell.agents.drivers.builtin.planning.misses import on_offer
from gleanwell.agents.drivers.builtin.planning.sections import api_documents, feeds_of, links_of, sitemaps_of
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.extraction.forms import action_of
from gleanwell.extraction.page import Page
from gleanwell.extraction.text import text_of
from gleanwell.schemas.survey import Form, Link, RecordSet, Survey

_MOST_SECTIONS, _MOST_OPTIONS, _MOST_SETS = 40, 15, 3
_LONGEST_SECTION = 30


def outline(page: Page) -> Survey:
    """What can be told from the page itself, with no further request."""
    sets = sorted(many_from([page]), key=lambda offer: -offer.prominence)[:_MOST_SETS]
    survey = Survey(
        url=page.url,
        format=page.file.format if page.format == "file" else page.format,
        encoding=page.encoding,
        paging=[summary_of(paginator) for paginator in paginators.stated_paginators(page)][:3],
        record_sets=[
            RecordSet(
                rule=summary_of(offer.rule), count=len(offer.records), title=offer.title[:80], values=on_offer(offer)
            )
            for offer in sets
            if offer.rule
        ],
    )
    if page.format != "html":
        return survey
    links = links_of(page)
    found = {
        "title": " ".join(text_of(title) for title in page.html.iter("title"))[:120],
        "sections": [Link(text=text, url=url) for url, text in links if len(text) <= _LONGEST_SECTION][:_MOST_SECTIONS],
        "feeds": feeds_of(page),
        "api_docs": [*api_documents(page), *(url for url, text in links if sign("api_docs").search(f"{text} {url}"))][
            :3
        ],
        "forms": _forms(page),
        "paging": survey.paging + [summary_of(action) for action in paginators.browser_paging(page)][:2],
        "needs_browser": has_scripts(page) and is_shell(page),
    }
    return survey.model_copy(update=found)


def survey(probe: Probe, url: str) -> Survey:
    """The outline, with the sitemaps, and what the browser shows where scripts build the page."""
    url, page = probe.entry(url)
    seen, found = outline(page), dict[str, object]()
    if seen.needs_browser:
        page = probe.rendered(url, [], 1)[-1]
        calls = [request.url for request, document in probe.visit(url, [], 1).calls if Page(document).format == "json"]
        seen, found = outline(page), {"needs_browser": True, "json_calls": calls}
    whole = one_from_each([page])
    found |= {"page_values": on_offer(whole) if whole else []}
    found |= {"sitemaps": [each.url for each in probe.pages(sitemaps_of(probe, page)[:3]) if each.format == "xml"]}
    return seen.model_copy(update=found | {"requests": probe.web.requests})


def _forms(page: Page) -> list[Form]:
    boxes = {box.form: box.field.get("name") for box in reversed(forms.search_boxes(page))}
    found = []
    for form in page.html.iter("form"):
        menus = {
            forms.label_of(menu) or menu.get("name", ""): [text_of(option) for option in menu.iter("option")][
                :_MOST_OPTIONS
            ]
            for menu in list(form.iter("select"))[:5]
        }
        if menus or form in boxes:
            method = form.get("method", "get").upper()
            found.append(Form(action=action_of(form, page), method=method, search_field=boxes.get(form), menus=menus))
    return found[:3]
