"""Joins a page's strokes into the frames of ruled tables, and finds the cells of each."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pdfplumber.table import merge_edges

from gleanwell.extraction.files.pdf.page_content import Stroke

# In points: rules this near are one rule, drawn twice or in pieces.
_SNAP = 3.0
Position = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Frame:
    xs: list[float]
    ys: list[float]
    owners: list[list[Position]]
    """For each row and column, the first position of the cell that covers it."""

    def locate(self, x: float, y: float) -> Position | None:
        row, column = bisect_right(self.ys, y) - 1, bisect_right(self.xs, x) - 1
        return (row, column) if 0 <= row < len(self.ys) - 1 and 0 <= column < len(self.xs) - 1 else None


def joined(strokes: Sequence[Stroke]) -> list[Stroke]:
    """Whole rules from their pieces."""
    edges = [
        {"orientation": "h", "top": at, "bottom": at, "x0": start, "x1": end, "width": end - start, "height": 0}
        for at, start, end in set(strokes)
    ]
    rules = (Stroke(edge["top"], edge["x0"], edge["x1"]) for edge in merge_edges(edges, 0, _SNAP, _SNAP, 0))
    return sorted(rule for rule in rules if rule.end - rule.start > 2 * _SNAP)


def frames(across: list[Stroke], down: list[Stroke]) -> Iterator[Frame]:
    """The smallest first, so that a table takes its words before a border around the page does."""
    for rules, posts in sorted(_connected(across, down), key=lambda group: _area(*group)):
        xs = _positions([post.at for post in posts], rules)
        ys = _positions([rule.at for rule in rules], posts)
        if len(xs) > 2 and len(rules) > 1:
            yield Frame(xs, ys, _owners(xs, ys, rules, posts))


def _area(rules: list[Stroke], posts: list[Stroke]) -> float:
    return max(rule.end - rule.start for rule in rules) * (rules[-1].at - rules[0].at)


def _connected(across: list[Stroke], down: list[Stroke]) -> list[tuple[list[Stroke], list[Stroke]]]:
    groups: list[tuple[set[Stroke], list[Stroke]]] = []
    for post in down:
        met = {
            rule
            for rule in across
            if post.start - _SNAP <= rule.at <= post.end + _SNAP and rule.start - _SNAP <= post.at <= rule.end + _SNAP
        }
        touching = [group for group in groups if not met.isdisjoint(group[0])]
        groups = [group for group in groups if met.isdisjoint(group[0])]
        if met:
            groups.append((met.union(*(g[0] for g in touching)), [post, *(p for g in touching for p in g[1])]))
    return [(sorted(rules), posts) for rules, posts in groups]


def _positions(drawn: list[float], crossing: list[Stroke]) -> list[float]:
    """Where rules are, and where the crossing ones end: a table need not have an outer border."""
    positions = sorted(set(drawn))
    start, end = min(stroke.start for stroke in crossing), max(stroke.end for stroke in crossing)
    return [start] * (start < positions[0] - 2 * _SNAP) + positions + [end] * (end > positions[-1] + 2 * _SNAP)


def _owners(xs: list[float], ys: list[float], rules: list[Stroke], posts: list[Stroke]) -> list[list[Position]]:
    walls = {(post.at, row) for post in posts for row in _covered(post, ys)}
    floors = {(rule.at, column) for rule in rules for column in _covered(rule, xs)}
    owners: list[list[Position]] = []
    for row, y in enumerate(ys[:-1]):
        starts = [column for column, x in enumerate(xs[:-1]) if not column or (x, row) in walls]
        line: list[Position] = []
        for start, end in pairwise([*starts, len(xs) - 1]):
            above = owners[-1] if owners else []
            same_width = bool(above) and above.count(above[start]) == end - start and above[start][1] == start
            is_open = same_width and not any((y, column) in floors for column in range(start, end))
            line += [above[start] if is_open else (row, start)] * (end - start)
        owners.append(line)
    return owners


def _covered(stroke: Stroke, positions: list[float]) -> Iterator[int]:
    return (index for index, (a, b) in enumerate(pairwise(positions)) if stroke.start <= (a + b) / 2 <= stroke.end)
