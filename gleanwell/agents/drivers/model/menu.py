"""The compact list of sets and candidates that a model chooses from. It never holds a whole page."""

from dataclasses import dataclass

from gleanwell.agents.candidates.candidate import Candidate, Offer, spread
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.drivers.builtin.choosing.selection import Selection
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.extraction.text import one_line, text_of

# How many sets are shown, and how many candidates for the first, for the others, and for a page as one record.
_SETS, _FIRST, _OTHERS, _WHOLE_PAGE = 4, 36, 10, 60
_VALUES, _LONGEST_VALUE, _RANKED = 3, 70, 3
_MOST_LINKS = 12


@dataclass(frozen=True)
class Line:
    id: str
    candidate: Candidate
    rule: str
    names: list[str]
    values: list[str | None]


@dataclass(frozen=True)
class Shown:
    id: str
    selection: Selection
    """What the words and examples make of the set."""
    heading: str
    lines: list[Line]


def menu(selections: list[Selection], whole: Selection | None, size: float) -> list[Shown]:
    """`selections` are in the words' order, which only decides how much room each gets."""
    prominent = max(selections, key=lambda selection: selection.offer.prominence, default=None)
    chosen = list(dict.fromkeys([*selections[:2], *filter(None, [prominent]), *selections[2:]]))[:_SETS]
    page_first = whole is not None and (whole.question.many is False or not chosen)
    rooms = [(each, _FIRST if each in (chosen[0], prominent) and not page_first else _OTHERS) for each in chosen]
    rooms += [(whole, _WHOLE_PAGE if page_first else _FIRST)] if whole else []
    return [_shown(chr(ord("A") + n), selection, max(int(room * size), 4)) for n, (selection, room) in enumerate(rooms)]


def _shown(letter: str, selection: Selection, room: int) -> Shown:
    offer = selection.whole
    is_table = offer.records[0].cells is not None or offer.records[0].data is not None
    glimpse, lines, met = offer.over(spread(offer.records, _VALUES)), list[Line](), set[str]()
    for candidate in (each for each in _by_promise(selection) if each.is_sound):
        if len(lines) >= (max(room, _WHOLE_PAGE) if is_table and room > _OTHERS else room):
            break
        values = [None if value is None else _cut(str(value)) for value in glimpse.values(candidate.rule)]
        values = values if any(values) else [*values, _cut(candidate.seen)]
        names = list(dict.fromkeys(name.text[:60] for name in candidate.names if name.origin != "context"))[:3]
        labelled = any(name.origin in ("label", "key") for name in candidate.names) and "part" not in candidate.traits
        if repr(values) not in met or (labelled and is_table):
            met.add(repr(values))
            lines.append(Line(f"{letter}{len(lines) + 1}", candidate, summary_of(candidate.rule)[:70], names, values))
    return Shown(letter, selection, _heading(offer), lines)


def _cut(text: str) -> str:
    text = one_line(text)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}[+{len(text) - _LONGEST_VALUE}]"


def _heading(offer: Offer) -> str:
    if offer.rule is None:
        return "the whole page as one record"
    above = f", under {_cut(offer.title)!r}" if offer.title else ""
    return (
        f"{len(offer.records)} records, {_cut(summary_of(offer.rule))!r}{above}, {offer.prominence:.0%} of the content"
    )


def _by_promise(selection: Selection) -> list[Candidate]:
    """What the words rank high for some field, and then one candidate for each other value, the best named first."""

    def promise(candidate: Candidate) -> float:
        origins = {name.origin for name in candidate.names}
        named = 1.0 if "label" in origins else 0.8 if "key" in origins else 0.6 if "markup" in origins else 0.4
        named += 0.6 * bool(candidate.traits & {"page_title", "article"}) + 0.2 * bool(candidate.traits & {"heading"})
        flaws = len(candidate.traits & {"container", "part", "trimmed", "tooltip", "file_name", "unseen"})
        on_page = selection.offer.rule is None and "link" in candidate.traits and "." not in candidate.seen[-5:]
        return named * candidate.placement**2 * (0.8 + 0.2 * candidate.sturdiness) * 0.75 ** (flaws + 2 * on_page)

    ranked = [fits[n].candidate for n in range(_RANKED) for fits in selection.ranked.values() if n < len(fits)]
    others: dict[tuple[str, str], Candidate] = {}
    for candidate in sorted(selection.whole.candidates, key=lambda candidate: -promise(candidate)):
        label = next((name.text for name in candidate.names if name.origin in ("label", "key")), "")
        others.setdefault((candidate.seen, label), candidate)
    return list(dict.fromkeys([*ranked, *others.values()]))


def links_after(offer: Offer) -> list[str]:
    """The short links that follow the last record on the first page, where a pager would be."""
    page = offer.pages[0]
    last = [record.anchor for record in offer.records if record.page is page][-1]
    if last is None or page.format != "html":
        return []
    layout, inside = layout_of(page.html), set(last.iter())
    after = [e for e in layout.elements[layout.position.get(last, 0) :] if e.tag == "a" and e not in inside]
    return list(dict.fromkeys(text for link in after if 0 < len(text := text_of(link)) <= 30))[:_MOST_LINKS]
