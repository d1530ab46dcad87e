"""Reads a bounded few of a run's archived pages again: some of each stage, the ends, and those with trouble."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from gleanwell.extraction.adverts import says_advert
from gleanwell.extraction.endings import says_no_results
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.reading import Reading, read
from gleanwell.extraction.records import Record, records
from gleanwell.extraction.selecting import json_at
from gleanwell.quality.page_counts import StagePages
from gleanwell.quality.record_texts import RecordText, texts_of
from gleanwell.quality.sampling import spread
from gleanwell.quality.sources import SourcePages
from gleanwell.schemas.config import Config, DetailStage, InteractiveStage, ReadingStage
from gleanwell.schemas.errors import Unreadable
from gleanwell.schemas.rules import JsonRecords, XmlRecords
from gleanwell.schemas.runs import PageFacts, StagedRow
from gleanwell.store.pages import Pages

# Records of one page that are studied although nothing seems wrong with them.
_SAMPLE_RECORDS = 40
# Parsed pages take many times their size, so only this many bytes of them are held at once.
_HELD_BYTES = 8 * 2**20


@dataclass(eq=False)
class Specimen:
    """A record, read again."""

    record: Record
    stage: ReadingStage
    _readings: dict[str, Reading] = field(default_factory=dict)

    def reading(self, name: str) -> Reading:
        if name not in self._readings:
            self._readings[name] = read(self.stage.fields[name], self.record)
        return self._readings[name]

    @cached_property
    def texts(self) -> list[RecordText]:
        return texts_of(self.record)

    @property
    def gist(self) -> str:
        return " ".join(piece.text for piece in self.texts[:12] if not piece.is_attribute)


@dataclass(eq=False)
class Inspected:
    facts: PageFacts
    stage: ReadingStage
    page: Page
    _specimens: dict[int, Specimen] = field(default_factory=dict)

    @cached_property
    def records(self) -> list[Record]:
        return records(self.page, None if isinstance(self.stage, DetailStage) else self.stage.records)

    @cached_property
    def inside_records(self) -> set[Element]:
        """Every element that is a record or a part of one."""
        return {each for record in self.records if record.anchor is not None for each in record.anchor.iter()}

    @property
    def says_empty(self) -> bool:
        """The page itself says that it has no records, by its count, its empty list or its words."""
        rule, page = getattr(self.stage, "records", None), self.page
        if self.facts.total is not None:
            return self.facts.total == 0
        if isinstance(rule, JsonRecords) and rule.script is None:
            return json_at(page.json, rule.path) in ([], {})
        if isinstance(rule, XmlRecords):
            return page.xml.tag in ("rss", "feed") and not any(True for _ in page.xml.iter("item", "entry"))
        if page.format == "file":
            return any(not table.rows for table in page.file.tables)
        return says_no_results(page)

    def specimen(self, index: int) -> Specimen:
        if index not in self._specimens:
            self._specimens[index] = Specimen(self.records[index], self.stage)
        return self._specimens[index]

    @cached_property
    def specimens(self) -> list[Specimen]:
        some = [self.specimen(index) for index in spread(range(len(self.records)), _SAMPLE_RECORDS)]
        words = getattr(self.stage, "adverts", [])
        return [each for each in some if not says_advert(each.record.anchor, words)] or some


class Inspector:
    def __init__(self, config: Config, fetched: list[StagePages], pages: Pages | SourcePages) -> None:
        self._config, self._fetched, self._pages = config, fetched, pages
        self._held: dict[int, Inspected] = {}

    def open(self, facts: PageFacts) -> Inspected:
        if facts.id not in self._held:
            stage = self._config.stages[facts.stage]
            assert not isinstance(stage, InteractiveStage), "rendered pages belong to the stage after"
            while len(self._held) > 1 and sum(len(e.page.document.body) for e in self._held.values()) > _HELD_BYTES:
                self._held.popitem()
            document = self._pages.document(facts)
            if document is None:
                raise Unreadable(f"{facts.url} is not in the archive.", "Run the task again.")
            page = Page(document, stage.encoding, self._config.timezone)
            self._held[facts.id] = Inspected(facts, stage, page)
        return self._held[facts.id]

    def pages(self, stage: int) -> Iterator[Inspected]:
        """The stage's sample, and some of its pages that had no records."""
        counts = self._fetched[stage]
        chosen = {facts.id: facts for facts in (*counts.read.items, *counts.empty.items) if facts.location}
        return map(self.open, chosen.values())

    def specimens(self, stage: int) -> Iterator[Specimen]:
        return (specimen for page in self.pages(stage) for specimen in page.specimens)

    def filled(self, stage: int, name: str) -> list[Specimen]:
        """Those of the stage's specimens that have a value for the field."""
        return [each for each in self.specimens(stage) if each.reading(name).value is not None]

    def specimens_of(self, rows: Iterable[StagedRow], stage: int | None) -> Iterator[tuple[StagedRow, Specimen]]:
        """Each row with the record that a stage gave to it."""
        for row in rows:
            for origin in row.origins:
                held = self._held.get(origin.page)
                facts = held.facts if held else self._pages.get(origin.page) if origin.stage == stage else None
                if facts and origin.stage == stage and not facts.failed:
                    page = self.open(facts)
                    if origin.record < len(page.records):
                        yield row, page.specimen(origin.record)
