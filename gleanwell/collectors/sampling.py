"""Chooses which held pages to read next: a spread of them for a sample, or just enough for a number of rows."""

from collections.abc import Sequence
from typing import NamedTuple

from gleanwell.collectors.chain import Chain, Link
from gleanwell.collectors.joining import joined
from gleanwell.schemas.runs import MARK, PageFacts, Run
from gleanwell.store.pages import Pages

# Past the first page break, and past the second, which is where a pager that repeats itself shows.
SAMPLE_PAGES = 3
# Enough to meet a second layout of the detail pages, and few enough to be quick at a polite rate.
SAMPLE_DETAILS = 6
# Series, files and visits each give many rows or take long.
SAMPLE_SERIES = 3
# Where it has no rows, the sample doubles, up to this many times its size.
MOST_GROWTH = 4
# Each wave towards a number of rows reads this share more, so that a large number takes few waves.
WAVE_GROWTH = 0.25


class Wave(NamedTuple):
    pages: list[int]
    reach: int


def sample_wave(pages: Pages, run: Run, chain: Chain) -> Wave | None:
    reach = run.reach or SAMPLE_PAGES
    while True:
        for link in chain.links.values():
            if chosen := _to_sample(pages, run, link, reach):
                return Wave(chosen, reach)
        if not _may_miss_rows(chain) or reach >= SAMPLE_PAGES * MOST_GROWTH or _has_rows(pages, run, chain):
            return None
        reach *= 2


def _to_sample(pages: Pages, run: Run, link: Link, reach: int) -> list[int]:
    found = list(pages.of_run(run.id, stage=link.number, state=None))
    held = [page for page in found if page.state == "held" and page.depth <= run.budget.depth]
    quota = (SAMPLE_SERIES if link.many or link.browser else SAMPLE_DETAILS) * reach // SAMPLE_PAGES
    room = quota - sum(page.number == 1 and page.state == "done" for page in found)
    chosen = spread([page.id for page in held if page.number == 1], room)
    room = quota * reach - sum(page.state == "done" for page in found)
    chosen += spread([page.id for page in held if 1 < page.number <= reach], room)
    return chosen


def scope_wave(pages: Pages, run: Run, chain: Chain, wanted: int) -> Wave | None:
    """The first unread pages, in the site's order, that can still hold one of the first `wanted` rows."""
    keys: set[object] = set()
    chosen: list[PageFacts] = []
    spare = int(run.pages * WAVE_GROWTH) if chain.filtered else 0
    for entry in joined(pages, run.id, chain):
        if not isinstance(entry, PageFacts):
            keys.add(entry.key if entry.twin is None else (entry.key, entry.twin, entry.content))
        elif entry.depth > run.budget.depth:
            break
        else:
            chosen.append(entry)
            if entry.stage in chain.series_stages and len(chosen) > int(run.pages * WAVE_GROWTH):
                break
        if len(keys) + len(chosen) >= wanted + (spare if chosen else 0):
            break
    if not chosen:
        return None
    furthest = max(page.number for page in chosen)
    return Wave([page.id for page in chosen], furthest + int(furthest * WAVE_GROWTH))


def spread(ids: Sequence[int], most: int) -> list[int]:
    """Evenly from the first to the last."""
    if len(ids) <= most:
        return list(ids)
    return [ids[index * (len(ids) - 1) // max(most - 1, 1)] for index in range(most)]


def _may_miss_rows(chain: Chain) -> bool:
    """Filters, gaps in a pattern and empty branches can each leave a small sample without a row."""
    spreads = any(link.has_pattern or getattr(link.stage, "branches", None) for link in chain.starts)
    return chain.filtered or spreads or len(chain.series_stages) > 1


def _has_rows(pages: Pages, run: Run, chain: Chain) -> bool:
    return any(not isinstance(each, PageFacts) and MARK not in each.values for each in joined(pages, run.id, chain))
