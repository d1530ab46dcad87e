"""Rows on their way to a sink, with what is needed to keep their types."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from gleanwell.schemas.base import Kind, Row, Value
from gleanwell.schemas.errors import GleanwellError

Type = Literal["text", "integer", "number", "date", "datetime", "boolean", "list"]

_EMPTY: dict[Kind, Type] = {"number": "number", "date": "date", "boolean": "boolean", "list": "list"}
_WIDER: dict[frozenset[Type], Type] = {
    frozenset({"integer", "number"}): "number",
    frozenset({"date", "datetime"}): "datetime",
}


class SinkError(GleanwellError):
    """A sink did not take the rows. They are still in the store."""


@dataclass(frozen=True)
class Shipment:
    task: str
    run: int
    columns: dict[str, Kind]
    rows: Callable[[], Iterator[Row]]
    """Reads them from the store anew at each call."""
    departed: Callable[[], Iterator[str]]
    """The keys of rows that are no longer current."""
    timezone: str = "UTC"
    timed: frozenset[str] = frozenset()
    """The date columns that keep the time of day."""

    def types(self) -> dict[str, Type]:
        """The narrowest type that holds every value of each column."""
        seen: dict[str, set[Type]] = {name: {"datetime"} if name in self.timed else set() for name in self.columns}
        typed = {name: kind for name, kind in self.columns.items() if kind in _EMPTY}
        for row in self.rows():
            for name, kind in typed.items():
                if (value := row.get(name)) is not None:
                    seen[name].add(_type_of(value, kind))
        return {name: _unite(seen[name], kind) for name, kind in self.columns.items()}

    def typed_rows(self, types: dict[str, Type]) -> Iterator[dict[str, object]]:
        """With dates as objects. A time without an offset is the source's."""
        zone = ZoneInfo(self.timezone)
        for row in self.rows():
            yield {name: _convert(row.get(name), wanted, zone) for name, wanted in types.items()}


def missing_extra(what: str, package: str) -> SinkError:
    return SinkError(f"{what} needs {package}, which is not installed.", f"Run `pip install '{package}'`.")


def _type_of(value: Value, kind: Kind) -> Type:
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int):
        return "integer" if abs(value) < 2**63 else "text"
    if isinstance(value, float):
        return "number"
    if isinstance(value, list):
        return "list"
    try:
        datetime.fromisoformat(value or "")
    except ValueError:
        return "text"
    return "text" if kind != "date" else "date" if len(str(value)) == len("2000-01-01") else "datetime"


def _unite(seen: set[Type], kind: Kind) -> Type:
    if len(seen) == 1:
        return next(iter(seen))
    return _WIDER.get(frozenset(seen), "text") if seen else _EMPTY.get(kind, "text")


def _convert(value: Value, wanted: Type, zone: ZoneInfo) -> object:
    if value is None:
        return None
    if wanted == "date":
        return date.fromisoformat(str(value))
    if wanted == "datetime":
        moment = datetime.fromisoformat(str(value))
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    if wanted == "text":
        return "\n".join(value) if isinstance(value, list) else str(value)
    return value
