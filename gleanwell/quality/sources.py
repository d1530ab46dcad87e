"""One source of a task as if it were the whole task: its stages count from 0, and it has only its own rows."""

from collections.abc import Iterator
from dataclasses import replace

from gleanwell.schemas.documents import Document
from gleanwell.schemas.runs import SOURCE, PageFacts, StagedRow
from gleanwell.store import Store


class SourcePages:
    def __init__(self, store: Store, run_id: int, name: str | None, stages: range) -> None:
        self._store, self._run_id, self._name, self._stages = store, run_id, name, stages

    def pages(self) -> Iterator[PageFacts]:
        return (self._own(page) for page in self._store.pages.of_run(self._run_id) if page.stage in self._stages)

    def rows(self) -> Iterator[StagedRow]:
        rows, first = self._store.rows.of_run(self._run_id), self._stages[0]
        for row in rows:
            if row.values.get(SOURCE) == self._name:
                yield replace(row, origins=[o._replace(stage=o.stage - first) for o in row.origins]) if first else row

    def get(self, page_id: int) -> PageFacts | None:
        page = self._store.pages.get(page_id)
        return page and self._own(page)

    def document(self, page: PageFacts) -> Document | None:
        return self._store.pages.document(page)

    def _own(self, page: PageFacts) -> PageFacts:
        return replace(page, stage=page.stage - self._stages[0]) if self._stages[0] else page
