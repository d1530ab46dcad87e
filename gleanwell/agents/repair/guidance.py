"""What earlier attempts, and the person who reviewed them, say about the next one."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.structure import structure_of
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import Record, records_of
from gleanwell.schemas.base import Model, Value
from gleanwell.schemas.requirement import Ban
from gleanwell.schemas.rules import Records, Rule

NO_PAGINATOR = "null"
TOO_FEW = ("records_passed_over", "records_outside", "rows_vanished")


@dataclass(frozen=True)
class Guidance:
    bans: list[Ban] = field(default_factory=list)
    kept: dict[str, Rule] = field(default_factory=dict)
    """The rules of the fields that were not at fault. They stay, where they still find something."""
    chosen: dict[str, str] = field(default_factory=dict)
    """For a field, the id of the candidate that a person chose."""
    suspects: list[tuple[int, str]] = field(default_factory=list)
    """Pages on which something went wrong, each with the number of links that led to it."""
    may_need_browser: bool = False
    key: list[str] = field(default_factory=list)
    """The task's row key, which a repair keeps."""
    wide_key: bool = False
    vanished: frozenset[str] = frozenset()
    """Fields that the source seems to have dropped or mislabelled. Only a known value can show where one is."""

    def _banned(self, slot: str, pages: list[Page]) -> list[Ban]:
        bans = [ban for ban in self.bans if ban.slot == slot]
        structures = {structure_of(page) for page in pages} if bans else set()
        return [ban for ban in bans if ban.structure in structures]

    def banned_values(self, name: str, offer: RecordSet) -> list[list[Value]]:
        """A banned rule is known by its values, so every other spelling of it is banned too."""
        bans = self._banned(f"field:{name}", offer.pages)
        return [offer.values(Rule.model_validate_json(ban.choice)) for ban in bans]

    def allows(self, offer: RecordSet) -> bool:
        """A banned set of records is known by its members. One that missed records is not replaced by a smaller."""
        for ban in self._banned("records", offer.pages):
            rule: Records = TypeAdapter(Records).validate_json(ban.choice)
            banned = [_identity(record) for record in records_of(offer.pages, rule)]
            if banned == list(map(_identity, offer.records)) and isinstance(offer.rule, type(rule)):
                return False
            if ban.reason.startswith(TOO_FEW) and len(offer.records) <= len(banned):
                return False
        return True

    def allows_paginator(self, choice: Model | None, page: Page) -> bool:
        """`choice` is a paginator, the browser's action that pages, or None for not paging at all."""
        text = choice.model_dump_json() if choice else NO_PAGINATOR
        return all(ban.choice != text for ban in self._banned("paginator", [page]))


def _identity(record: Record) -> object:
    return record.anchor, record.node is record.anchor, record.data, record.cells
