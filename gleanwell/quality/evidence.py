"""All that the rules may look at."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from gleanwell.quality.forms import text_of_value
from gleanwell.quality.inspection import Inspector
from gleanwell.quality.page_counts import StagePages
from gleanwell.quality.profile import FieldProfile, Profile, digest, remembered
from gleanwell.quality.tally import ColumnTally, Tally
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Config, InteractiveStage, Pager, ReadingStage
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.runs import Run, StagedRow
from gleanwell.schemas.thresholds import Thresholds


@dataclass(frozen=True, eq=False)
class Evidence:
    run: Run
    source: str | None
    first_stage: int
    """Where the source's stages start in the task's config. Everything else here counts them from 0."""
    config: Config
    requirement: Requirement
    today: date
    conditions: list[Filter]
    """What every row has to meet. The tally counts those that don't, by index."""
    tally: Tally
    fetched: list[StagePages]
    counters: dict[str, int]
    inspector: Inspector
    profile: Profile
    baseline: Profile | None
    """The profile of the last good run for the same description."""
    past_sizes: list[int]
    """How many records the recent published runs had, oldest first."""
    proving: bool
    """This is the first full run of its config version."""
    all_rows: Callable[[], Iterator[Row]]
    """Streams every row once more."""

    @property
    def limits(self) -> Thresholds:
        return self.config.quality

    @property
    def rows(self) -> list[StagedRow]:
        """All of a small run's rows, and an even spread of a large one's."""
        return self.tally.sample.items

    @property
    def stages(self) -> list[tuple[int, ReadingStage]]:
        return [(at, stage) for at, stage in enumerate(self.config.stages) if not isinstance(stage, InteractiveStage)]

    @property
    def pagers(self) -> list[tuple[int, Pager]]:
        return [(at, stage) for at, stage in enumerate(self.config.stages) if isinstance(stage, Pager)]

    @property
    def is_whole(self) -> bool:
        """The run meant to read everything in scope, so its size can be compared with another's."""
        return self.run.kind == "full" and self.run.stop_reason in ("complete", "scope") and not self.run.incremental

    @property
    def has_same_version(self) -> bool:
        """There is a baseline, and this run's version of the config made it."""
        return self.baseline is not None and self.baseline.version == self.run.version_id

    def field_before(self, name: str) -> FieldProfile | None:
        return self.baseline.fields.get(name) if self.baseline else None

    def columns_of(self, stage: int) -> list[ColumnTally]:
        """The columns whose values come from this stage."""
        return [column for column in self.tally.columns.values() if column.stage == stage]

    @cached_property
    def met_again(self) -> list[tuple[Row, StagedRow]]:
        """The rows that the baseline remembers, as they were and as they are."""
        known = self.baseline.known if self.baseline else {}
        found = [(known[key], row) for row in self.rows if (key := digest(row.key)) in known]
        if self.baseline is None or self.has_same_version:
            return found
        # Another version may have another key, so a text that tells the old rows apart stands in for it.
        for name, column in self.tally.columns.items():
            by_text = {text_of_value(row.get(name)): row for row in known.values()}
            if column.column.kind in ("text", "url") and len(by_text) == len(known):
                texts = ((text_of_value(remembered(row.values.get(name))), row) for row in self.rows)
                found = max(found, [(by_text[text], row) for text, row in texts if text and text in by_text], key=len)
        return found
