"""The sets of elements that repeat in an HTML page, each with a selector and its prominence."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from statistics import mean

from gleanwell.agents.candidates.layout import Layout, layout_of
from gleanwell.agents.candidates.markup import BY_POSITION, BY_TAG, classes, own_selectors, tag_of
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import span_of
from gleanwell.extraction.selecting import select
from gleanwell.schemas.rules import CssRecords

_NEVER_RECORDS = frozenset("html body br img input option tbody thead path i em sup small button label source".split())
_MARKERS = ("a", "th", "h2", "h3", "h4", "img", "time", "td[colspan]", "b", "strong")
# Beyond this much text, a longer record is no more a record than a shorter one.
_FULL_RECORD = 250
# What is left of the prominence of records that lie in the site's frame.
_IN_FRAME = 0.15
RICH = 4
"""Records with this many kinds of descendant are told apart by them; plainer ones by where they stand."""
# Records that share this much of their build are fully alike. The rest is badges and missing fields.
_SAME_BUILD = 0.7
_INLINE = frozenset("b i u em strong span font br sup sub mark small wbr".split())
# What is left of the prominence of a page's parts or a list's groups, which hold the records rather than are them.
_GROUPING, _LOPSIDED, _COMPARED = 0.5, 0.7, 20
_MOST_SETS = 120
_STRETCHES, _STRETCH = 20, 100
# A position is no name for one of very many, and counting them all for each would take quadratic time.
_MOST_TWINS = 200


@dataclass(frozen=True, eq=False)
class ElementSet:
    rule: CssRecords
    elements: list[Element]
    prominence: float
    sturdiness: float


def repeated_sets(page: Page, least: int = 2) -> list[ElementSet]:
    """The most prominent first."""
    layout = layout_of(page.html)
    found: dict[tuple[Element, ...], tuple[str, float]] = {}
    for selector, sturdiness, elements in _groups(layout, least):
        if sturdiness > found.get(key := tuple(elements), ("", 0))[1] and not _nests(elements):
            found[key] = (selector, sturdiness)
    sets = []
    for members, (selector, sturdiness) in found.items():
        for rule, elements in _variants(selector, list(members), layout):
            if (prominence := prominence_of(elements, layout, rule.siblings)) > 0:
                sets.append(ElementSet(rule, elements, prominence, sturdiness))
    sets = _distinct(sorted(sets, key=lambda found: -found.prominence), layout)
    first = sets[:_COMPARED]
    for n, outer in enumerate(first):
        if any(_is_grouping(outer, inner, layout) for inner in first):
            sets[n] = replace(outer, prominence=outer.prominence * _GROUPING)
    return sorted(sets, key=lambda found: -found.prominence)


def _distinct(sets: list[ElementSet], layout: Layout) -> list[ElementSet]:
    """One for the sets that hold the very same things, as a list's items and the wrapper inside each do."""
    same: dict[tuple[object, ...], list[ElementSet]] = defaultdict(list)
    for found in sets[:_MOST_SETS]:
        members = set(found.elements)
        spans = [span_of(e, members) if found.rule.siblings else [e] for e in found.elements]
        texts = [layout.length.get(e, 0) + found.rule.siblings * _trailing(e, members, layout) for e in found.elements]
        links = [link for span in (spans[0], spans[-1]) for part in span for link in part.iter("a", "img")]
        same[*texts, *links].append(found)
    return [
        replace(max(twins, key=lambda each: (not each.rule.siblings, each.sturdiness)), prominence=twins[0].prominence)
        for twins in same.values()
    ]


def _groups(layout: Layout, least: int) -> Iterator[tuple[str, float, list[Element]]]:
    """Elements that share a class, or the same path of tags below a named ancestor."""
    members: dict[str, list[Element]] = defaultdict(list)
    sturdiness: dict[str, float] = {}
    paths: dict[Element | None, list[tuple[str, float]]] = {None: []}
    for element in layout.elements:
        tag, own = tag_of(element), own_selectors(element)
        above = paths.get(element.getparent(), [])
        steps = [tag, "*", *(selector for selector, _ in own[:1] if "#" not in selector)]
        below = [
            (f"{path} > {step}", trust - (0.3 if step == "*" else 0.03)) for path, trust in above for step in steps
        ]
        plain = [(tag, BY_TAG)] * (tag in ("article", "main", "body", "table", "dl", "pre"))
        paths[element] = _carried(
            element, own[:2] + plain, [(f"{path} > {tag}", trust - 0.03) for path, trust in above]
        )
        if tag not in _NEVER_RECORDS and (layout.length[element] or tag in ("a", "hr") or len(element)):
            for selector, trust in dict((*own, *below, *plain)).items():
                members[selector].append(element)
                sturdiness[selector] = trust
    for selector, elements in members.items():
        if len(elements) >= least:
            yield selector, sturdiness[selector], elements


def _carried(
    element: Element, own: list[tuple[str, float]], inherited: list[tuple[str, float]]
) -> list[tuple[str, float]]:
    """The paths by which the element's children are reached: from itself, and from its nearest named ancestors."""
    carried = own + inherited[: 2 if own else 3]
    if own or not inherited or len(element) <= 2 or tag_of(element) == "*":
        return carried
    twins = list(islice(element.itersiblings(element.tag, preceding=True), _MOST_TWINS))
    if len(twins) < _MOST_TWINS and (twins or next(element.itersiblings(element.tag), None) is not None):
        carried.append((f"{inherited[0][0]}:nth-of-type({len(twins) + 1})", BY_POSITION))
    return carried


def _nests(elements: list[Element]) -> bool:
    members = set(elements)
    return any(not members.isdisjoint(element.iterancestors()) for element in elements[:50])


def _variants(selector: str, elements: list[Element], layout: Layout) -> Iterator[tuple[CssRecords, list[Element]]]:
    """The set itself, the set with each member's siblings, and the members that start a run of siblings."""
    yield CssRecords(selector=selector), elements
    members = set(elements)
    # Stretches from all over a long set stand for it. Every nth member might miss a pattern that repeats.
    stride = max(len(elements) // _STRETCHES, _STRETCH)
    some = [element for start in range(0, len(elements), stride) for element in elements[start : start + _STRETCH]]
    if len(elements) > 1 and mean(_trailing(element, members, layout) > 0 for element in some) > 0.7:
        yield CssRecords(selector=selector, siblings=True), elements
    elif len(elements) >= 4 and len({element.getparent() for element in elements}) < len(elements) / 3:
        met: set[tuple[Element, ...]] = set()
        for marker in (marker for marker in _MARKERS if any(select(element, marker) for element in elements[:2])):
            starts = [element for element in elements if select(element, marker)]
            if 1 < len(starts) <= len(elements) * 0.6 and starts[0] in elements[:2] and tuple(starts) not in met:
                met.add(tuple(starts))
                yield CssRecords(selector=f"{selector}:has({marker})", siblings=True), starts


def _trailing(start: Element, members: set[Element], layout: Layout) -> int:
    """The length of the text between a member and the next."""
    span = span_of(start, members)
    return sum(layout.length.get(e, 0) for e in span[1:]) + sum(len((e.tail or "").strip()) for e in span)


def prominence_of(elements: list[Element], layout: Layout, siblings: bool = False) -> float:
    """The share of the page's content that the records hold, if they are alike and outside the frame."""
    if any(element.tag == "main" for element in elements) or {"header", "footer"} <= {e.tag for e in elements}:
        return 0.0  # These are the parts of the page.
    members = set(elements)
    lengths = [layout.length.get(e, 0) + (_trailing(e, members, layout) if siblings else 0) for e in elements]
    capped = sum(min(length, _FULL_RECORD) for length in lengths)
    share = (capped * sum(lengths)) ** 0.5 / max(layout.content_length, sum(lengths), 1)
    outside = mean(element not in layout.framed for element in elements)
    several = len(elements) / (len(elements) + 1)
    if max(lengths) > max(_LOPSIDED * sum(lengths), 4 * _FULL_RECORD):
        share *= _GROUPING
    return float(share * several * max(outside**2, _IN_FRAME) * _alike(elements) ** 2)


def richness(found: ElementSet, layout: Layout) -> float:
    """High for many like records, outside the frame, that each have several sorts of part and a figure."""
    sample = found.elements[:: max(len(found.elements) // 5, 1)]
    parts = len(frozenset.intersection(*map(_build, sample)))
    has_figures = all(any(map(str.isdecimal, "".join(map(str, element.itertext())))) for element in sample)
    is_own = len(found.elements) > 4 and not found.rule.siblings and sample[0] not in layout.framed
    return float(min(parts, 20) * min(len(found.elements), 30) ** 0.5 * (is_own and has_figures and parts > 2 * RICH))


def _alike(elements: list[Element]) -> float:
    """How much the records are built the same way, and stand in the same kind of place unless they are rich."""
    sample = (
        elements if len(elements) <= 36 else [*elements[:12], *elements[len(elements) // 2 :][:12], *elements[-12:]]
    )
    builds = [_build(element) for element in sample]
    counts = Counter(feature for build in builds for feature in build)
    usual = {feature for feature, count in counts.items() if count > len(sample) / 2}
    places = [tuple(ancestor.tag for ancestor in element.iterancestors()) for element in sample]
    place = Counter(places).most_common(1)[0][0]
    shares = [
        len(build & usual) / len(build | usual) * (len(usual) >= 2 * RICH or where == place)
        for build, where in zip(builds, places, strict=True)
    ]
    return sum(min(share / _SAME_BUILD, 1.0) for share in shares) / len(shares)


@lru_cache(20_000)
def _build(element: Element) -> frozenset[str]:
    inner = [e for e in islice(element.iterdescendants(), 200) if e.tag not in _INLINE or e.get("class")]
    parts = {f"{e.tag}.{name}" for e in inner for name in ("", *classes(e)[:1])}
    return frozenset(parts | {f"^{element.tag}.{name}" for name in ("", *classes(element)[:1])})


def _is_grouping(outer: ElementSet, inner: ElementSet, layout: Layout) -> bool:
    """Whether the outer records are little more than headings over varying numbers of the inner, linked ones."""
    if len(inner.elements) < 1.5 * len(outer.elements) or inner.prominence < 0.6 * outer.prominence:
        return False
    members = set(outer.elements)
    spans = (span_of(start, members) if outer.rule.siblings else [start] for start in outer.elements)
    starts = {part: span[0] for span in spans for part in span}
    holders = Counter(next((starts[a] for a in (e, *e.iterancestors()) if a in starts), None) for e in inner.elements)
    linked = sum(bool(layout.linked.get(e)) for e in inner.elements) > 0.8 * len(inner.elements)
    return linked and holders.pop(None, 0) < len(inner.elements) / 5 and len(set(holders.values())) > 1
