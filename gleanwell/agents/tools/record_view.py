"""One set of records up close: its first records, with an id for each value that can be read from them."""

from collections.abc import Iterator, Sequence

from gleanwell.agents.candidates.candidate import Candidate, RecordSet, spread
from gleanwell.agents.tools.catalogue import Catalogue, NamedSet
from gleanwell.agents.tools.quoting import WHOLE, quoted, shortened
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import Rule

# So many records are shown, and so many are counted to tell how often a value is there.
_SHOWN, _COUNTED = 3, 40
_ROOM = 5200
"""Bytes for one set's values, beside those that were asked for."""
_SPARE_ROOM = 1500
# A value that nothing points to is shown up to this length.
_FILLER = 90
# So many candidates are run for one view. The rest can be had through `find_text`.
_MOST_RUN = 160
_HOLDERS = 5
# A longer text may be the opening of an article.
_OPENING = 24
_NAMED_BY = {"label": 1.0, "key": 0.8, "markup": 0.6, "caption": 0.6, "address": 0.6}
_UNNAMED = 0.4
_LESSER_TRAITS = frozenset({"container", "part", "trimmed", "tooltip", "file_name"})


def record_view(
    named: NamedSet, catalogue: Catalogue, first: Sequence[Candidate] = (), is_settled: bool = False
) -> str:
    """`first` are shown whatever the room. The others follow in the order of how well the page names them.

    `is_settled`: `first` holds every value that is expected, so few others are needed.
    """
    offer = named.offer
    rest = sorted(offer.candidates, key=lambda candidate: -_promise(candidate, offer))
    sheet = _Sheet(offer, catalogue)
    for candidate in first:
        sheet.add(candidate, again=True)
    limit = sheet.size + (_SPARE_ROOM if is_settled and offer.records[0].cells is None else _ROOM)
    for candidate in rest[:_MOST_RUN]:
        if sheet.size < limit:
            sheet.add(candidate, again=_is_column(candidate, offer))
    if offer.rule is None:
        what = f"each page as one record, shown for {quoted([page.url for page in offer.pages[:_SHOWN]], 400)}"
    else:
        what = f"{len(offer.records)} records at {quoted(offer.pages[0].url)} by {quoted(summary_of(offer.rule))}"
    return "\n".join([f"SET {named.id}: {what}", *sheet.lines()])


def value_lines(offer: RecordSet, candidates: Sequence[Candidate], catalogue: Catalogue) -> list[str]:
    sheet = _Sheet(offer, catalogue)
    for candidate in candidates:
        sheet.add(candidate, again=True)
    return list(sheet.lines())


def holders_of(text: str, offer: RecordSet) -> list[Candidate]:
    """The candidates whose value has this text, the closest first, and the page's article if that has it."""
    sought = fold(text)[:60]
    if not sought:
        return []
    may_be_link = " " not in text.strip()
    candidates = [each for each in offer.candidates if may_be_link or not each.traits & {"link", "image"}]
    found = [candidate for candidate in candidates if sought in fold(candidate.seen)]
    if offer.rule is not None:
        glimpse = offer.over(offer.records[:_SHOWN])
        found += [c for c in candidates[:_MOST_RUN] if c not in found and sought in _all(glimpse.values(c.rule))]
    found.sort(key=lambda c: (len(c.seen) > 1.3 * len(text) + 5, -_promise(c, offer), len(c.seen)))
    times: dict[str, int] = {}
    chosen: list[Candidate] = []
    for candidate in found:
        times[candidate.seen] = times.get(candidate.seen, 0) + 1
        if len(chosen) < _HOLDERS and times[candidate.seen] <= 2 and candidate.is_sound:
            chosen.append(candidate)
    articles = {each.seen: each for each in reversed(found) if "article" in each.traits and len(text) > _OPENING}
    return list(dict.fromkeys([*chosen, *list(articles.values())[-3:]]))


def _all(values: list[Value]) -> str:
    return fold(" ".join(str(value) for value in values if value is not None))


def _is_column(candidate: Candidate, offer: RecordSet) -> bool:
    """A table's or an API's own columns are all shown, although two may start with the same values."""
    is_data = offer.records[0].cells is not None or offer.records[0].data is not None
    return is_data and "part" not in candidate.traits and any(n.origin in ("label", "key") for n in candidate.names)


def _promise(candidate: Candidate, offer: RecordSet) -> float:
    named = max((_NAMED_BY.get(name.origin, _UNNAMED) for name in candidate.names), default=_UNNAMED)
    named += 0.6 * bool(candidate.traits & {"page_title", "article"}) + 0.2 * ("heading" in candidate.traits)
    is_stray_link = offer.rule is None and bool(candidate.traits & {"link", "image"}) and "." not in candidate.seen[-5:]
    flaws = len(candidate.traits & _LESSER_TRAITS) + 2 * is_stray_link + (len(candidate.seen) > WHOLE)
    return named * candidate.placement**2 * (0.8 + 0.2 * candidate.sturdiness) * 0.75**flaws


class _Sheet:
    """The first record with its rules, and the same values of two more."""

    def __init__(self, offer: RecordSet, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._counted = offer.over(spread(offer.records, _COUNTED))
        places = spread(self._counted.records, _SHOWN) if offer.rule else self._counted.records[:_SHOWN]
        self._places = [self._counted.records.index(record) for record in places]
        self._numbers = [offer.records.index(record) + 1 for record in places]
        self._first = offer.over(places[:1])
        self._met: set[str] = set()
        self._entries: dict[str, tuple[str, list[Value]]] = {}
        self.size = 0

    def add(self, candidate: Candidate, again: bool) -> None:
        """Values that are there already are left out, unless `again`."""
        values = self._counted.values(candidate.rule)
        if (repr(values) in self._met and not again) or not candidate.is_sound:
            return
        self._met.add(repr(values))
        shown = [values[place] for place in self._places]
        names = list(dict.fromkeys(n.text[:50] for n in candidate.names if n.origin in ("label", "key")))[:1]
        rule = shortened(summary_of(candidate.rule), 70)
        names = [name for name in names if not all(word in rule for word in name.split())]
        filled = [value for value in values if value is not None]
        notes = [f"in {len(filled)} of {len(values)}"] * (len(filled) < len(values) > _SHOWN)
        notes += [f"such as {quoted(filled[0] if filled else candidate.seen, 80)}"] * (shown.count(None) == len(shown))
        notes += self._further_matches(candidate.rule)
        line = (
            f"{quoted(' '.join([*names, rule]), 150)} = {quoted(shown[0], WHOLE if again else _FILLER)}"
            + f" ({'; '.join(notes)})" * bool(notes)
        )
        self._entries[self._catalogue.name_value(candidate)] = line, shown
        self.size += len(line.encode()) + sum(len(quoted(value, 60).encode()) + 6 for value in shown[1:])

    def _further_matches(self, rule: Rule) -> list[str]:
        if getattr(rule.source, "many", True):
            return []
        (every,) = self._first.values(Rule(source=rule.source.model_copy(update={"many": True})))
        several = isinstance(every, list) and len(every) > 1
        return (
            [f"only the first of {len(every)} matches; the last is {quoted(every[-1], 40)}"]
            if several and isinstance(every, list)
            else []
        )

    def lines(self) -> Iterator[str]:
        yield "record 1:"
        yield from (f"  {value_id} {line}" for value_id, (line, _) in self._entries.items())
        for place, number in list(enumerate(self._numbers))[1:]:
            cells = [f"{value_id}={quoted(shown[place], 60)}" for value_id, (_, shown) in self._entries.items()
                     if shown[place] is not None]  # fmt: skip
            yield f"record {number}: {' '.join(cells)}"
