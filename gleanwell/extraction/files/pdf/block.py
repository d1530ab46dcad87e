"""A table, or a page's part of one, with where it stands."""

from dataclasses import dataclass

from gleanwell.extraction.files.grid import Grid

Extent = tuple[float, float]


@dataclass(slots=True)
class Block:
    grid: Grid
    columns: list[Extent]
    top: float
    bottom: float
    ruled: bool


def overlap(first: Extent, second: Extent) -> float:
    """Negative for extents that lie apart: the distance between them."""
    return min(first[1], second[1]) - max(first[0], second[0])
