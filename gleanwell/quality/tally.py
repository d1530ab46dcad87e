"""One pass over a run's rows. It counts what is cheap to count, and keeps a bounded few for the rules to study."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from gleanwell.extraction.cues import cue
from gleanwell.extraction.matching import same_value
from gleanwell.quality.sampling import Spread
from gleanwell.schemas.base import Kind, Row, Value
from gleanwell.schemas.config import Column, Config, DetailStage, InteractiveStage
from gleanwell.schemas.runs import MARK, StagedRow

# Enough for a share to be right within two points, and small beside the memory limit even with long texts.
SAMPLE_ROWS = 2000
# Rows kept as evidence of each kind of trouble.
_TROUBLED_ROWS = 24
# A replacement character, or UTF-8 that was read as a Western or a Chinese encoding.
GARBLED = re.compile("\ufffd|[ÃÂ][\x80-\xbf]|â€|[äåæçèé][\x80-\xbf€‚„…†‡ˆ‰Š‹Œ‘’“”•–—˜™š›œ]{2}|锟斤拷|[\xc0-\xff]{6}")
# Accented letters seldom stand side by side, and looking for that first is much quicker.
_MAY_BE_GARBLED = re.compile("[^\x00-\x7f](?:[^\x00-\x7f]|(?<=\ufffd))")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_IS_KIND: dict[Kind, Callable[[Value], bool]] = {
    "text": lambda value: not isinstance(value, list),
    "long_text": lambda value: isinstance(value, str),
    "date": lambda value: isinstance(value, str) and _ISO_DAY.match(value) is not None,
    "number": lambda value: isinstance(value, int | float) and not isinstance(value, bool),
    "url": lambda value: isinstance(value, str) and value.startswith(("http://", "https://")),
    "list": lambda value: isinstance(value, list),
    "boolean": lambda value: isinstance(value, bool),
}


def _few() -> Spread[StagedRow]:
    return Spread(_TROUBLED_ROWS)


@dataclass(slots=True)
class ColumnTally:
    column: Column
    stage: int | None
    """The last stage that reads it."""
    filled: int = 0
    blank: Spread[StagedRow] = field(default_factory=_few)
    """Without the rows whose page failed, and those with a text that could not be read."""
    unread: Spread[StagedRow] = field(default_factory=_few)
    mistyped: Spread[StagedRow] = field(default_factory=_few)
    garbled: Spread[StagedRow] = field(default_factory=_few)

    @property
    def seen(self) -> int:
        return self.filled + self.blank.count + self.unread.count

    @property
    def fill(self) -> float:
        return self.filled / self.seen if self.seen else 0


@dataclass(slots=True)
class Tally:
    columns: dict[str, ColumnTally]
    unmet: dict[int, Spread[StagedRow]]
    """For each condition, by its index, the rows that do not meet it."""
    unmatched: list[Row]
    """The examples that no row reproduces."""
    sample: Spread[StagedRow] = field(default_factory=lambda: Spread(SAMPLE_ROWS))
    unlinked: Spread[StagedRow] = field(default_factory=_few)
    """Rows that had no link to a later stage."""
    wall_like: Spread[StagedRow] = field(default_factory=_few)
    """Rows of a detail page with a value that reads like the title of a wall."""

    @property
    def rows(self) -> int:
        return self.sample.count


def stage_of(config: Config, name: str) -> int | None:
    stages = enumerate(config.stages)
    return max(
        (at for at, stage in stages if not isinstance(stage, InteractiveStage) and name in stage.fields), default=None
    )


def count_rows(
    rows: Iterable[StagedRow],
    config: Config,
    tests: Sequence[Callable[[Row], bool]],
    examples: list[Row],
) -> Tally:
    columns = {column.name: ColumnTally(column, stage_of(config, column.name)) for column in config.columns}
    tally = Tally(columns, {index: _few() for index in range(len(tests))}, list(examples))
    titles = [name for name, column in columns.items() if _may_be_a_page_title(column, config)]
    for row in rows:
        tally.sample.add(row)
        for name, column in columns.items():
            _count_value(column, row.values.get(name), row)
        if MARK not in row.values:
            _count_unmet(tally, tests, row)
        elif row.values[MARK] and _lacks_link(row, config):
            tally.unlinked.add(row)
        if tally.unmatched:
            tally.unmatched = [each for each in tally.unmatched if not _reproduces(row, each, columns)]
        if any(map(_reads_like_wall, map(row.values.get, titles))):
            tally.wall_like.add(row)
    return tally


def _may_be_a_page_title(tally: ColumnTally, config: Config) -> bool:
    is_of_detail = tally.stage is not None and isinstance(config.stages[tally.stage], DetailStage)
    return is_of_detail and tally.column.kind == "text"


def _count_unmet(tally: Tally, tests: Sequence[Callable[[Row], bool]], row: StagedRow) -> None:
    for index, test in enumerate(tests):
        if not test(row.hidden | row.values):
            tally.unmet[index].add(row)


def _count_value(tally: ColumnTally, value: Value, row: StagedRow) -> None:
    if value is not None:
        tally.filled += 1
        if not _IS_KIND[tally.column.kind](value):
            tally.mistyped.add(row)
        elif isinstance(value, str) and not value.isascii() and _MAY_BE_GARBLED.search(value) and GARBLED.search(value):
            tally.garbled.add(row)
    elif tally.column.name in row.problems:
        tally.unread.add(row)
    elif MARK not in row.values or any(origin.stage == tally.stage for origin in row.origins):
        tally.blank.add(row)


def _lacks_link(row: StagedRow, config: Config) -> bool:
    stage = config.stages[row.origins[-1].stage]
    follow = None if isinstance(stage, InteractiveStage) else stage.follow
    return follow is not None and not (row.hidden | row.values).get(follow)


def _reproduces(row: StagedRow, example: Row, columns: dict[str, ColumnTally]) -> bool:
    return all(same_value(wanted, row.values.get(name)) for name, wanted in example.items() if name in columns)


def _reads_like_wall(value: Value) -> bool:
    if not isinstance(value, str) or len(value) > 60:
        return False
    return bool(cue("challenge").match(value) or cue("error").fullmatch(value) or cue("login").match(value))
