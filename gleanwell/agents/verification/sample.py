"""All that the verifier sees: the description, the config, and the sample's rows with the records that gave them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.matching import same_value
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import Record, records_of
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Config, Reader
from gleanwell.schemas.documents import Request
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.rules import Rule
from gleanwell.schemas.runs import StagedRow
from gleanwell.store import Store

# So many rows are verified, from so many pages of each stage. Reading a file again is dear.
_ROWS, _PAGES = 300, 8


@dataclass(frozen=True)
class SampledRow:
    values: Row
    records: dict[int, Record]
    """By the number of the stage that read it."""


@dataclass
class Sample:
    requirement: Requirement
    config: Config
    rows: list[SampledRow]
    count: int
    is_whole: bool
    """The sample came to the end of the site, so a full run would give the same rows."""
    pages: dict[int, list[Page]]
    known_rows: list[Row]
    named_pages: Sequence[Page] = ()
    """Those at the user's own addresses. The config may read an API behind them in their place."""

    @cached_property
    def rules(self) -> dict[str, list[tuple[int, Rule]]]:
        """For each column, the stages that read it, and how."""
        found = defaultdict(list)
        for number, stage in enumerate(self.config.stages):
            for name, rule in stage.fields.items() if isinstance(stage, Reader) else ():
                found[name].append((number, rule))
        return {column.name: found[column.name] for column in self.config.columns}

    @cached_property
    def shown(self) -> set[str]:
        """The columns in which a person's example, or a row that was right earlier, is borne out."""
        return {
            name
            for example in (*self.requirement.examples, *self.known_rows)
            for name, value in example.items()
            if value is not None and any(same_value(value, row.values.get(name)) for row in self.rows)
        }

    def records(self, stage: int) -> list[Record]:
        """Also those that a condition left out."""
        return records_of(self.pages.get(stage, []), getattr(self.config.stages[stage], "records", None))


def sample_of(store: Store, run_id: int, probe: Probe, known_rows: list[Row]) -> Sample:
    run = store.runs.get(run_id)
    version = store.versions.get(run.version_id)
    config, pages, records = version.config, defaultdict[int, list[Page]](list), dict[int, list[Record]]()
    for number in range(len(config.stages)):
        read = (facts for facts in store.pages.of_run(run_id, stage=number) if facts.number and facts.outcome == "ok")
        for facts in islice(read, _PAGES):
            if document := store.pages.document(facts):
                pages[number].append(page := probe.read(document))
                records[facts.id] = records_of([page], getattr(config.stages[number], "records", None))

    def sampled(row: StagedRow) -> SampledRow:
        known = (origin for origin in row.origins if origin.record < len(records.get(origin.page, ())))
        return SampledRow(row.values, {origin.stage: records[origin.page][origin.record] for origin in known})

    rows = list(map(sampled, islice(store.rows.of_run(run_id), _ROWS)))
    named = [probe.read(each) for url in version.requirement.urls[:1] if (each := probe.documents.get(Request(url)))]
    return Sample(version.requirement, config, rows, run.rows, run.stop_reason != "sample", pages, known_rows, named)
