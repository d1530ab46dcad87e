"""The pages that a draft has fetched, kept so that corrections and the Draft page need not fetch them again."""

import threading
from collections import OrderedDict
from contextlib import suppress
from uuid import uuid4

from gleanwell.agents.tools.probe import Memory
from gleanwell.extraction.page import Page
from gleanwell.schemas.documents import Document
from gleanwell.schemas.drafts import Outcome, SavedPage
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.runs import Location
from gleanwell.schemas.tasks import Job
from gleanwell.store import Store
from gleanwell.store.jobs import draft_pages_id

# The parsed pages of so many drafts stay in this process.
_KEPT = 6
_recent: OrderedDict[tuple[str, int, str], "DraftPages"] = OrderedDict()
_lock = threading.Lock()


class DraftPages:
    def __init__(self, store: Store, job: Job) -> None:
        self._store, self._id = store, draft_pages_id(job.id)
        self.memory = Memory()
        self._locations: dict[tuple[str, bytes], Location] = {}
        self._documents: dict[Location, Document] = {}

    def document(self, location: Location) -> Document:
        if location not in self._documents:
            self._documents[location] = document = self._store.archive.read(location)
            self._locations[document.url, document.body] = location
        return self._documents[location]

    def page(self, location: Location, timezone: str = "UTC") -> Page:
        document = self.document(location)
        return self.memory.parsed.setdefault((document.url, document.body), Page(document, timezone=timezone))

    def location(self, document: Document) -> Location:
        """Where it lies in the archive, to which it is written if need be."""
        if (key := (document.url, document.body)) not in self._locations:
            (self._locations[key],) = self._store.archive.write(self._id, uuid4().hex, [document])
            self._documents[self._locations[key]] = document
        return self._locations[key]

    def saved(self) -> list[SavedPage]:
        known = list(self.memory.known.items())
        return [
            SavedPage(request=request, location=self.location(document))
            for request, document in known
            if not request.body
        ]

    def load(self, outcome: Outcome) -> None:
        """A page that has gone from the archive is fetched again."""
        for each in outcome.saved:
            with suppress(GleanwellError):
                self.memory.known.setdefault(each.request, self.document(each.location))


def pages_of(store: Store, job: Job) -> DraftPages:
    key = (store.archive.address, job.id, job.created_at.isoformat())
    with _lock:
        _recent[key] = pages = _recent.pop(key, None) or DraftPages(store, job)
        while len(_recent) > _KEPT:
            _recent.popitem(last=False)
    return pages
