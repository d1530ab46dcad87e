"""Short ids for the sets of records and the candidates that a driver has been shown, so that it can name them."""

from dataclasses import dataclass, field
from functools import cached_property

from gleanwell.agents.candidates.candidate import Candidate, RecordSet
from gleanwell.agents.candidates.record_sets import one_from_each
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import Record
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.paging import Action
from gleanwell.schemas.rules import Records, Rule


@dataclass(eq=False)
class Opened:
    """A page, or a few of one kind, and how it was reached."""

    pages: list[Page]
    request: Request
    actions: list[Action] | None = None
    """Set where the browser rendered it."""
    calls: list[Request] = field(default_factory=list)
    """The JSON that its scripts fetched."""
    sets: "list[NamedSet] | None" = None
    """Once it has been mined. The last is the page as one record."""


@dataclass(eq=False)
class NamedSet:
    id: str
    opened: Opened
    mined: RecordSet | None = None
    """None for the page as one record, which is dear to mine and so waits until it is asked for."""

    @cached_property
    def offer(self) -> RecordSet:
        if self.mined:
            return self.mined
        # Each page is mined alone, so that every candidate's sample value can be searched for on its own page.
        offers = [each for page in self.opened.pages if (each := one_from_each([page]))]
        candidates = [candidate for offer in offers for candidate in offer.candidates]
        records = [record for offer in offers for record in offer.records]
        return RecordSet(None, records or [Record(page) for page in self.opened.pages], candidates)


class Catalogue:
    def __init__(self) -> None:
        self._sets: dict[str, NamedSet] = {}
        self._ids: dict[str, str] = {}
        self._rules: dict[str, Rule] = {}

    def name_set(self, opened: Opened, mined: RecordSet | None) -> NamedSet:
        named = NamedSet(f"S{len(self._sets) + 1}", opened, mined)
        self._sets[named.id] = named
        return named

    def name_value(self, candidate: Candidate) -> str:
        given = self._ids.setdefault(candidate.rule.model_dump_json(), f"v{len(self._ids) + 1}")
        self._rules[given] = candidate.rule
        return given

    def set(self, set_id: str) -> NamedSet:
        if set_id not in self._sets:
            raise UsageError(f"There is no set {set_id[:40]!r}.", f"The sets are {', '.join(self._sets) or 'none'}.")
        return self._sets[set_id]

    def records(self, set_id: str) -> Records | None:
        mined = self.set(set_id).mined
        return mined.rule if mined else None

    def rule(self, value_id: str) -> Rule:
        if value_id not in self._rules:
            raise UsageError(f"{value_id[:40]!r} is not the id of a value.", "Give one such as v3, or a whole rule.")
        return self._rules[value_id]
