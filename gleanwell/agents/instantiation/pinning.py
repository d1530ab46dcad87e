"""Pins in a config what the sample pages show, whichever driver filled it, so that a run has nothing to guess."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from urllib.parse import parse_qsl, urlsplit

from gleanwell.agents.candidates.markup import sign
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.prices import currencies_around, prices_beside
from gleanwell.extraction.reading import normalise, read
from gleanwell.extraction.records import Record, records_of
from gleanwell.extraction.selecting import select
from gleanwell.extraction.shown import is_struck
from gleanwell.extraction.sources import element_of, look
from gleanwell.extraction.steps import month_languages, pinned_number
from gleanwell.extraction.styles import is_for_screen, own_sheets, winning_rules
from gleanwell.extraction.text import BLOCKS, one_line
from gleanwell.schemas.config import Config, Reader, Stage
from gleanwell.schemas.rules import Cell, Css, Rule, Source, Step, ToDate, ToNumber

Fetch = Callable[[str], Page | None]

# Enough to meet a column's currencies and units, without reading all of a large file again.
_MOST_RECORDS = 2000
_MOST_SHEETS = 8
# A session's id is long and random. A short `sid` names a section or a story.
_SHORTEST_SESSION_ID = 16


def pinned(config: Config, pages: Sequence[Sequence[Page]], fetch: Fetch | None = None) -> Config:
    """`pages` has, for each stage, those that it was tried on. `fetch` gives a linked style sheet, if it can be had."""
    sheets = cache(fetch) if fetch else None
    stages = [_pinned_stage(stage, seen, sheets) for stage, seen in zip(config.stages, pages, strict=True)]
    # In a page's own address, a `token` or a `ts` may be the cursor, so only a session's id is taken from there.
    addresses = [page.url for seen in pages for page in seen]
    sessions = [name for name in _volatile(addresses) if name.lower().endswith("id")]
    volatile = sorted({*config.volatile_params, *sessions, *_volatile(list(_links(config, pages)))})
    return config.model_copy(update={"stages": stages, "volatile_params": volatile})


def _pinned_stage(stage: Stage, pages: Sequence[Page], fetch: Fetch | None) -> Stage:
    if not isinstance(stage, Reader):
        return stage
    records = records_of(list(pages), getattr(stage, "records", None))
    records = records[:: len(records) // _MOST_RECORDS + 1]
    fields = {name: _pinned_rule(rule, records, fetch) for name, rule in stage.fields.items()}
    return stage.model_copy(update={"fields": fields})


def _pinned_rule(rule: Rule, records: list[Record], fetch: Fetch | None) -> Rule:
    source = _without_styled_parts(rule.source, records, fetch) if fetch else rule.source
    steps = list(rule.steps)
    for at, step in enumerate(steps):
        if isinstance(step, ToNumber | ToDate):
            steps[at] = _pinned_step(step, Rule(source=source, steps=steps[:at]), records)
    otherwise = rule.otherwise
    if otherwise:
        first = Rule(source=source, steps=steps)
        otherwise = _pinned_rule(otherwise, [r for r in records if read(first, r).value is None] or records, fetch)
    return rule.model_copy(update={"source": source, "steps": steps, "otherwise": otherwise})


def _pinned_step(step: ToNumber | ToDate, before: Rule, records: list[Record]) -> Step:
    """`before` is the rule up to the step."""
    readings = [(record, normalise(before, look(before.source, record), record.page)) for record in records]
    filled = [(record, reading) for record, reading in readings if reading.value is not None]
    if not filled:
        return step
    page = filled[0][0].page
    texts = [one_line(reading.value) for _, reading in filled if isinstance(reading.value, str)]
    if isinstance(step, ToDate):
        languages = month_languages(texts, page.now, page.language)
        return step.model_copy(update={"language": step.language or (languages[0] if len(languages) == 1 else None)})
    step = pinned_number(step, texts, page.language)
    around = [currencies_around(before.source, reading.raw or "", record) for record, reading in filled]
    # A currency that only some records mention is not the column's.
    currencies = step.currencies or (sorted({each[0] for each in around}) if all(around) else None)
    step = step.model_copy(update={"currencies": currencies})
    return step.model_copy(update={"faults": step.faults or _faults(step, before.source, [r for r, _ in filled])})


def _faults(step: ToNumber, source: Source, records: list[Record]) -> list[str]:
    """The signs of a sale that would be news. A column of former prices is struck out by nature."""
    found = [(element, record) for record in records if (element := element_of(source, record)) is not None]
    if all(is_struck(element, record.element) for element, record in found):
        return []
    is_alone = step.currencies and not any(next(prices_beside(*each, step), None) for each in found)
    return ["struck_out", "lower_price_beside"] if is_alone else ["struck_out"]


def _without_styled_parts(source: Source, records: list[Record], fetch: Fetch) -> Source:
    """A run fetches no style sheets, so what a linked one hides or strikes out inside a value is named in `without`."""
    if not isinstance(source, Css | Cell) or source.attribute or source.many:
        return source
    parts: dict[Page, dict[Element, Element]] = {}
    for record in records:
        if (value := element_of(source, record)) is not None:
            inner = (each for each in value.iterdescendants("*") if each.get("class") and each.tag not in BLOCKS)
            parts.setdefault(record.page, {}).update((each, value) for each in inner if _is_part(each, value))
    selectors: set[str] = set()
    for page, values in parts.items():
        rules = winning_rules(page.html, [*_linked_sheets(page, fetch), *own_sheets(page.html)]) if values else {}
        for (element, _), rule in rules.items():
            last = rule.selector.replace(">", " ").split()[-1]
            if element in values and "." in last and element in select(values[element], last):
                selectors.add(last)
    return source.model_copy(update={"without": list(dict.fromkeys([*source.without, *sorted(selectors)]))})


def _is_part(inner: Element, value: Element) -> bool:
    own, whole = ("".join(map(str, each.itertext())).strip() for each in (inner, value))
    return bool(own) and own != whole


def _linked_sheets(page: Page, fetch: Fetch) -> list[str]:
    links = [link for link in page.html.iter("link") if link.get("rel", "").lower() == "stylesheet"]
    urls = [
        url for link in links if is_for_screen(link.get("media", "")) and (url := page.absolute(link.get("href", "")))
    ]
    return [sheet.text for url in urls[:_MOST_SHEETS] if (sheet := fetch(url))]


def _volatile(urls: list[str]) -> Iterator[str]:
    """The parameters, in a query or after a path's semicolon, that say who is asking and not what for."""
    places: dict[tuple[str, str], set[str]] = {}
    for url in urls:
        parts = urlsplit(url)
        for name, value in parse_qsl(parts.query) + parse_qsl(parts.path.partition(";")[2], separator=";"):
            places.setdefault((name, value), set()).add(url)
    for (name, value), shared_by in places.items():
        is_session = len(value) >= _SHORTEST_SESSION_ID and len(shared_by) > 1
        if sign("volatile").fullmatch(name) and (name.lower() != "sid" or is_session):
            yield name


def _links(config: Config, pages: Sequence[Sequence[Page]]) -> Iterator[str]:
    for stage, seen in zip(config.stages, pages, strict=True):
        if isinstance(stage, Reader):
            rules = [rule for rule in stage.fields.values() if any(step.op == "url" for step in rule.steps)]
            for record in records_of(list(seen), getattr(stage, "records", None)):
                for value in (read(rule, record).value for rule in rules):
                    yield from value if isinstance(value, list) else [str(value)] if value else []
