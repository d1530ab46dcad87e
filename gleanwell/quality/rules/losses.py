"""Completeness over time: are the rows that a run no longer has really gone?"""

from collections.abc import Iterator
from itertools import pairwise

from gleanwell.extraction.filtering import is_relative
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.rules.rule import Seen, counted, rule
from gleanwell.schemas.config import DetailStage
from gleanwell.schemas.patterns import Dates

# The fall that a task may have while little is known of it, and the most that its own past makes normal unaided.
_FIRST_FALL = 0.25
# The fall that even a list which has never shrunk may have.
_LEAST_FALL = 0.1
# After this many steps from run to run, a task's past says how its size moves.
_ENOUGH_STEPS = 5
# Any list may lose this many records at once.
_FEW_RECORDS = 2


def usual_fall(sizes: list[int]) -> float:
    """The share of its records that a task may lose in one run, by the sizes of its published runs.

    A fall beyond the first limit was published only on a person's word. After two of those, such falls are normal.
    """
    falls = sorted((1 - after / before for before, after in pairwise(sizes) if before), reverse=True)
    if len(falls) > 1 and falls[1] > _FIRST_FALL:
        return min(1.25 * falls[1], (1 + falls[1]) / 2)
    return _FIRST_FALL if len(falls) < _ENOUGH_STEPS else min(max(2 * falls[0], _LEAST_FALL), _FIRST_FALL)


@rule("completeness", "full runs with a baseline")
def rows_vanished(evidence: Evidence) -> Iterator[Seen]:
    """Many records are gone at once. As many new ones in their place, or the site's own count, make that normal."""
    assert evidence.baseline
    index = max(
        (at for at, stage in evidence.stages if not isinstance(stage, DetailStage)), default=len(evidence.fetched) - 1
    )
    before, now = (
        max(max(s.records, s.children) for s in each.stages) for each in (evidence.baseline, evidence.profile)
    )
    limit = evidence.limits.rows_lost
    limit = usual_fall(evidence.past_sizes) if limit is None else limit
    if not evidence.is_whole or before - now <= max(before * limit, _FEW_RECORDS if limit else 0):
        return
    series = evidence.fetched[index].series.values()
    confirmed = now > 0 and bool(series) and all(each.first.total == each.records - each.repeats for each in series)
    yield Seen(
        f"The source gave {counted(now, 'record')}, where the last good run had {before:,}.",
        blame="source",
        blocks=not (confirmed or _asks_for_days(evidence)),
        share=1 - now / before,
        stage=index,
    )


def _asks_for_days(evidence: Evidence) -> bool:
    """The site is asked for a window that moves, and some days have less than others."""
    first = evidence.config.stages[0]
    windows = [each.window for each in first.variables.values() if isinstance(each, Dates)]
    windows += [span.window] if (span := getattr(first, "time_range", None)) else []
    return any(is_relative(window) or not window.until for window in windows)


@rule("completeness", "full runs")
def list_unsteady(evidence: Evidence) -> Iterator[Seen]:
    """Each reading of the list missed other published rows, so none of those can be called gone."""
    if count := evidence.counters.get("rows_unconfirmed", 0):
        share = count / (count + evidence.run.rows)
        message = f"The list changed each time that it was read, so {counted(count, 'row')} not seen will stay for now."
        yield Seen(message, "source", blocks=share > _LEAST_FALL, share=share, stage=evidence.stages[0][0])
