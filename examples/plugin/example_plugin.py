"""One plugin of each kind. A plugin is a pydantic model: its fields are its options, and `__call__` is its work."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel


class Lookup(BaseModel, extra="forbid"):
    """Normaliser: replaces a code by its meaning."""

    table: dict[str, str]

    def __call__(self, value: Any) -> str:
        if str(value) not in self.table:
            raise ValueError(f"{value} is not a known code")
        return self.table[str(value)]


class Marker(BaseModel, extra="forbid"):
    """Paginator: the next page's address follows a marker in the page's source."""

    marker: str

    def __call__(self, url: str, text: str, number: int) -> str | None:
        found = re.search(re.escape(self.marker) + r"\s*(\S+)", text)
        return found[1] if found else None


class Language(BaseModel, extra="forbid"):
    """Request hook: asks for pages in one language."""

    language: str

    def __call__(self, request: Any) -> Mapping[str, str]:
        return {"Accept-Language": self.language}


class Ceiling(BaseModel, extra="forbid"):
    """Quality rule: no value of a column is above a ceiling."""

    column: str
    most: float

    def __call__(self, row: Mapping[str, Any]) -> str | None:
        return f"`{self.column}` is above {self.most:g}" if (row.get(self.column) or 0) > self.most else None


class Journal(BaseModel, extra="forbid"):
    """Sink: appends each change to a file."""

    path: Path

    def __call__(self, task: str, changes: Iterator[Mapping[str, Any]]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps({"task": task, **change}) + "\n" for change in changes)


class TextFile(BaseModel, extra="forbid"):
    """Metrics reporter: keeps the last run's counters in a file."""

    path: Path

    def __call__(self, run: Mapping[str, Any], counters: Mapping[str, int]) -> None:
        self.path.write_text(json.dumps({**run, **counters}), encoding="utf-8")
