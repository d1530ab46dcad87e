"""Rows on their way to a sink, with what is needed to keep their types."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from gleanwell.schemas.base import Kind, Row, Value
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.sinks import PREVIOUS
from gleanwell.store.encoding import dumps

Type = Literal["text", "integer", "number", "date", "datetime", "boolean", "list", "object"]

_EMPTY: dict[Kind, Type] = {"number": "number", "date": "date", "boolean": "boolean", "list": "list"}
_WIDER: dict[frozenset[Type], Type] = {
    frozenset({"integer", "number"}): "number",
    frozenset({"date", "datetime"}): "datetime",
}

# The columns whose values a row went without, because it was too large for its sink.
OMITTED = "_omitted"
# A sink that has no room for a row without values this long is at fault itself.
_LONG_VALUE_BYTES = 1000


class SinkError(GleanwellError):
    """A sink did not take the rows. They are still in the store."""


class Postponed(SinkError):
    """The receiver has asked for a pause."""

    def __init__(self, cause: str, until: datetime) -> None:
        super().__init__(cause)
        self.until = until


@dataclass
class Progress:
    """How far one delivery has come."""

    batches: int = 0
    save: Callable[[int], None] | None = None
    shrunk: set[str] = field(default_factory=set)
    """The keys of the rows that went without a value."""

    def advance(self, batches: int) -> None:
        self.batches = batches
        if self.save:
            self.save(batches)

    def shrink(self, row: Row) -> Row | None:
        """The row without its longest value, and saying so. One row must not hold up all those behind it for good."""
        name = max(row, key=lambda each: len(dumps(row[each]).encode()))
        if len(dumps(row[name]).encode()) < _LONG_VALUE_BYTES:
            return None
        self.shrunk.add(str(row["_key"]))
        omitted = row.get(OMITTED)
        return row | {name: None, OMITTED: [*omitted, name] if isinstance(omitted, list) else [name]}


@dataclass(frozen=True)
class Shipment:
    task: str
    run: int
    columns: dict[str, Kind]
    rows: Callable[[], Iterator[Row]]
    """Reads them from the store anew at each call."""
    keys: Callable[[], Iterator[str]]
    """Of every row that the task has ever published."""
    timezone: str = "UTC"
    timed: frozenset[str] = frozenset()
    """The date columns that keep the time of day."""
    other_columns: frozenset[str] = frozenset()
    """Those that only other versions of the config have."""

    def types(self) -> dict[str, Type]:
        """The narrowest type that holds every value of each column."""
        seen: dict[str, set[Type]] = {name: {"datetime"} if name in self.timed else set() for name in self.columns}
        typed = {name: kind for name, kind in self.columns.items() if kind in _EMPTY}
        for row in self.rows():
            for name, kind in typed.items():
                if (value := row.get(name)) is not None:
                    seen[name].add(_type_of(value, kind))
        return {name: "object" if name == PREVIOUS else _unite(seen[name], kind) for name, kind in self.columns.items()}

    def typed_rows(self, types: dict[str, Type], *, offsets: bool = False) -> Iterator[dict[str, object]]:
        """With dates as objects. Times are in the source's zone, unless they are to keep their own `offsets`."""
        zone = ZoneInfo(self.timezone)
        for row in self.rows():
            yield {name: _convert(row.get(name), wanted, zone, offsets) for name, wanted in types.items()}

    def with_offsets(self) -> "Shipment":
        """With its zone written into each time, so that the rows can stand beside those of another zone."""
        zone = ZoneInfo(self.timezone)

        def placed(name: str, value: Value) -> Value:
            moment = _convert(value, "datetime", zone, True) if name in self.timed else None
            return moment.isoformat() if isinstance(moment, datetime) else value

        return replace(self, rows=lambda: ({n: placed(n, value) for n, value in row.items()} for row in self.rows()))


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


def _convert(value: Value, wanted: Type, zone: ZoneInfo, offsets: bool) -> object:
    if value is None:
        return None
    if wanted == "date":
        return date.fromisoformat(str(value))
    if wanted == "datetime":
        moment = datetime.fromisoformat(str(value))
        if moment.tzinfo is None:
            return moment.replace(tzinfo=zone)
        return moment if offsets else moment.astimezone(zone)
    if wanted == "text" and isinstance(value, dict):
        return dumps(value)
    if wanted == "text":
        return "\n".join(value) if isinstance(value, list) else str(value)
    return value
