"""Holds a config against the choices that have failed on its pages before, however they are spelt."""

from collections.abc import Iterator, Sequence

from pydantic import TypeAdapter

from gleanwell.agents.candidates.structure import structure_of
from gleanwell.agents.tools.trying import Tried
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.schemas.config import Pager
from gleanwell.schemas.requirement import Ban
from gleanwell.schemas.rules import Records, Rule


def broken_bans(bans: Sequence[Ban], tried: Sequence[Tried], in_browser: bool) -> Iterator[Ban]:
    for each in tried if bans else ():
        structures = {structure_of(page) for page in each.pages.values()}
        yield from (ban for ban in bans if ban.structure in structures and _is_chosen(ban, each, in_browser))


def _is_chosen(ban: Ban, tried: Tried, in_browser: bool) -> bool:
    stage = tried.stage
    if ban.slot == "paginator":
        if not isinstance(stage, Pager) or in_browser or stage.pages == 1:
            return False
        return ban.choice == (stage.paginator.model_dump_json() if stage.paginator else "null")
    if ban.slot == "records":
        rule: Records = TypeAdapter(Records).validate_json(ban.choice)
        own, pages = getattr(stage, "records", None), list(tried.pages.values())
        is_same = isinstance(own, type(rule)) and _members(records_of(pages, rule)) == _members(records_of(pages, own))
        # A condition may leave out the very records that were at fault.
        return is_same and not stage.keep
    readings = tried.readings.get(ban.slot.removeprefix("field:"))
    if readings is None:
        return False
    banned = Rule.model_validate_json(ban.choice)
    return [read(banned, record).value for record in tried.records] == [reading.value for reading in readings]


def _members(records: list[Record]) -> list[object]:
    return [(record.anchor, record.node is record.anchor, record.data, record.cells) for record in records]
