"""The outline of an opened page: what a person would see on it, and every way on from it."""

from gleanwell.agents.candidates import forms, paginators
from gleanwell.agents.candidates.link_groups import link_groups
from gleanwell.agents.candidates.linked_sources import api_documents, feeds_of, is_file_url
from gleanwell.agents.candidates.record_sets import many_from
from gleanwell.agents.tools.catalogue import Catalogue, NamedSet, Opened
from gleanwell.agents.tools.entries import has_scripts, is_shell
from gleanwell.agents.tools.page_text import embedded_data, page_lines, record_text
from gleanwell.agents.tools.quoting import as_written, shortened
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.extraction.forms import action_of, default_values, option_value
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import text_of
from gleanwell.schemas.documents import Request
from gleanwell.schemas.survey import Form, Link, LinkGroup, RecordSet, Survey

# How much of each part is shown. Together they make about 2,500 tokens on a busy page.
_SETS, _GROUPS, _LINKS, _FILES, _FORMS, _OPTIONS, _CALLS = 5, 5, 7, 8, 2, 12, 5
_TEXT_BYTES, _EMBEDDED_BYTES = 3400, 1000
# From this prominence a set is what the page is there for, and its records need not be repeated as text.
_MAIN_SET = 0.3


def sets_of(opened: Opened, catalogue: Catalogue) -> list[NamedSet]:
    if opened.sets is None:
        offers = sorted(many_from(opened.pages), key=lambda offer: -offer.prominence)[:_SETS]
        opened.sets = [catalogue.name_set(opened, offer) for offer in (*offers, None)]
    return opened.sets


def survey_of(opened: Opened, catalogue: Catalogue) -> Survey:
    page, (*sets, whole) = opened.pages[0], sets_of(opened, catalogue)
    main = sets[0].offer.records if sets and sets[0].offer.prominence >= _MAIN_SET else []
    repeated = {part for record in main[2:] for part in record.extent if _is_item(part)}
    survey = Survey(
        url=page.url,
        format=page.file.format if page.format == "file" else page.format,
        text=page_lines(page, _TEXT_BYTES // (3 if main and page.format != "html" else 1), repeated),
        paging=[as_written(paginator) for paginator in paginators.stated_paginators(page)][:3],
        record_sets=[_record_set(each, first=each is sets[0]) for each in sets],
        page_set=whole.id,
        json_calls=list(map(_call, opened.calls[:_CALLS])),
    )
    return _with_markup(survey, opened, main) if page.format == "html" else survey


def _with_markup(survey: Survey, opened: Opened, main: list[Record]) -> Survey:
    page = opened.pages[0]
    in_records = {a for record in main for part in record.extent for a in part.iter("a")}
    found = {
        "title": shortened(" ".join(text_of(title) for title in xpath(page.html, "//head/title")), 150),
        "language": page.html.get("lang", "")[:10],
        "embedded": embedded_data(page, _EMBEDDED_BYTES),
        "link_groups": _link_groups(page, in_records),
        "files": _files(page, in_records),
        "frames": _frames(page),
        "feeds": feeds_of(page)[:2],
        "api_docs": api_documents(page)[:2],
        "forms": _forms(page),
        "paging": survey.paging + [f"in a browser {as_written(each)}" for each in paginators.browser_paging(page)][:2],
        "needs_browser": opened.actions is not None or needs_browser(page),
    }
    return survey.model_copy(update=found)


def needs_browser(page: Page) -> bool:
    return has_scripts(page) and is_shell(page)


def _is_item(part: Element) -> bool:
    """Paragraphs and labelled lines repeat too, but they are one record's content."""
    return next(part.iter("a"), None) is not None and part.tag != "p"


def _record_set(named: NamedSet, first: bool) -> RecordSet:
    offer = named.offer
    assert offer.rule is not None
    rows = [record_text(record, 400 if first else 110) for record in offer.records[: 2 if first else 1]]
    rule = shortened(summary_of(offer.rule), 120)
    return RecordSet(id=named.id, rule=rule, count=len(offer.records), title=offer.title[:80], values=rows)


def _call(request: Request) -> str:
    body = request.body.decode(errors="replace")
    return " ".join(filter(None, [request.method, request.url[:400], body[:700]]))


def _link_groups(page: Page, in_records: set[Element]) -> list[LinkGroup]:
    groups = [group for group in link_groups(page) if in_records.isdisjoint(group.anchors)]
    menus = [group for group in groups if group.in_frame and len(group.links) > 1][:2]
    own = sorted((group for group in groups if not group.in_frame), key=lambda group: len(group.links) < 2)
    shown = []
    for group in [*own[: _GROUPS - len(menus)], *menus]:
        links = [Link(text=text, url=url) for url, text in group.links.items()]
        few = links if len(links) <= _LINKS + 1 else [*links[: _LINKS - 1], links[-1]]
        shown.append(LinkGroup(selector=group.selector, count=len(links), links=few))
    return shown


def _frames(page: Page) -> list[str]:
    sources = xpath(page.html, "(//iframe | //frame)[not(ancestor::noscript)]/@src")
    return [url for source in sources[:3] if (url := page.absolute(source))]


def _files(page: Page, in_records: set[Element]) -> list[Link]:
    links = {page.absolute(a.get("href", "")): text_of(a) for a in page.html.iter("a") if a not in in_records}
    return [Link(text=text[:80], url=url) for url, text in links.items() if url and is_file_url(url)][:_FILES]


def _forms(page: Page) -> list[Form]:
    boxes = {box.form: box.field.get("name") for box in reversed(forms.search_boxes(page))}
    found = []
    for form in page.html.iter("form"):
        menus = {menu.get("name") or f"#{menu.get('id')}": _options(menu) for menu in list(form.iter("select"))[:4]}
        hidden = set(xpath(form, ".//input[@type = 'hidden']/@name"))
        if menus or form in boxes or xpath(form, ".//input[@type = 'password']"):
            fields = [(name, value[:40]) for name, value in default_values(form).items() if name not in hidden]
            found.append(
                Form(
                    action=action_of(form, page),
                    method=form.get("method", "get").upper(),
                    search_field=boxes.get(form),
                    fields=dict(fields[:_OPTIONS]),
                    has_hidden_fields=bool(hidden),
                    menus=menus,
                )
            )
    return list({repr(form): form for form in found}.values())[:_FORMS]


def _options(menu: Element) -> list[str]:
    pairs = [(text_of(option)[:40], option_value(option)[:40]) for option in menu.iter("option")]
    shown = [label if label == value else f"{label}={value}" for label, value in pairs[:_OPTIONS]]
    return shown + [f"…{len(pairs) - _OPTIONS} more"] * (len(pairs) > _OPTIONS)
