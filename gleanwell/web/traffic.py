"""The requests that a page in the browser has under way, and those that failed."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from gleanwell.schemas.documents import VisitEnding


class _Failure(NamedTuple):
    url: str
    cause: str
    ours: bool
    """It went to the page's own site."""
    missing: bool
    """The answer was a 404 or the like, which is how many sites say that there is no more."""


class Traffic:
    def __init__(self) -> None:
        self.started = 0
        self.failures: list[str] = []
        """The causes of those that may have held records."""
        self.idle = asyncio.Event()
        self.idle.set()
        self._open = 0
        self._failed: list[_Failure] = []
        self._served: set[tuple[str, str]] = set()

    @contextmanager
    def request(self) -> Iterator[None]:
        self.started += 1
        self._open += 1
        self.idle.clear()
        try:
            yield
        finally:
            self._open -= 1
            if not self._open:
                self.idle.set()

    @property
    def mark(self) -> int:
        """The present, for `ending_since`."""
        return len(self._failed)

    def note_success(self, url: str) -> None:
        self._served.add(_endpoint(url))

    def has_served(self, url: str) -> bool:
        """Whether this endpoint has given the page data before."""
        return _endpoint(url) in self._served

    def note_failure(self, url: str, cause: str, *, ours: bool, missing: bool) -> None:
        self._failed.append(_Failure(url, cause, ours, missing))
        if ours or self.has_served(url):
            self.failures.append(cause)

    def ending_since(self, mark: int, *, page_changed: bool) -> VisitEnding | None:
        """How the requests that failed during one click or scroll end the list, if they do.

        Another host may be a tracker's. Its failure counts if it has served data before, or if it was first called by
        this step and the step then brought nothing.
        """
        background = {_endpoint(each.url)[0] for each in self._failed[:mark]}
        telling = [
            each
            for each in self._failed[mark:]
            if each.ours or self.has_served(each.url) or not (page_changed or _endpoint(each.url)[0] in background)
        ]
        return self._ending(telling)

    def ending_of_visit(self) -> VisitEnding | None:
        """A page may load its records in batches by itself. One endpoint that both served and failed has lost some."""
        return self._ending([each for each in self._failed if self.has_served(each.url) and not each.missing])

    def _ending(self, failed: list[_Failure]) -> VisitEnding | None:
        self.failures += [each.cause for each in failed if each.cause not in self.failures]
        return None if not failed else "not_found" if all(each.missing for each in failed) else "lost"


def _endpoint(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.netloc, re.sub(r"\d+", "", parts.path)
