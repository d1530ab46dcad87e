"""Planned stages → a config: the filled templates, the columns, the row key and where a run may go."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from gleanwell.agents.drivers.builtin.planning.stages import (
    IDENTIFIER,
    LINK,
    PlannedStage,
    identifier,
    is_unique,
    own_link,
)
from gleanwell.agents.drivers.builtin.ranking.fields import Answer
from gleanwell.agents.drivers.builtin.ranking.selection import Selection
from gleanwell.agents.drivers.builtin.words.lexicon import is_changing, is_identifier
from gleanwell.agents.instantiation.pinning import pinned
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import records
from gleanwell.schemas.config import Access, Column, Config, Stage
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.rules import Cell, FileRecords, Records, Rule, TableRecords
from gleanwell.templates.filling import fill

# A link tells records apart if at least this share of them have one of their own.
_MOSTLY_OWN = 0.8


def assemble(
    stages: list[PlannedStage], requirement: Requirement, access: Access, guidance: Guidance, timezone: str
) -> Config:
    key = [name for stage in stages for name in _key_of(stage, stage is stages[-1], guidance)]
    answers = {name: answer for stage in stages for name, answer in stage.fields.items()}
    if guidance.key and all(name in answers or name == "_url" for name in guidance.key) and not guidance.wide_key:
        key = guidance.key
    columns = [
        Column(name=wanted.name, kind=answer.kind, optional=wanted.optional or answer.gaps > 0)
        for wanted in requirement.fields
        if (answer := answers.get(wanted.name))
    ]
    config = Config(
        stages=[_stage(stage) for stage in stages],
        columns=columns,
        key=list(dict.fromkeys(key)) or ["_url"],
        rows=requirement.rows,
        timezone=timezone,
        access=_widened(access, stages),
    )
    return pinned(config, [stage.selection.offer.pages if stage.selection else [] for stage in stages])


def _urls(answer: Answer) -> list[str]:
    members = [member for value in answer.values for member in (value if isinstance(value, list) else [value])]
    return [member for member in members if isinstance(member, str) and member.startswith(("http://", "https://"))]


def _stage(stage: PlannedStage) -> Stage:
    rule = stage.slots.records
    fields = {name: answer.rule for name, answer in stage.fields.items()}
    if isinstance(rule, TableRecords | FileRecords) and stage.selection:
        rule = with_needed_headers(rule, fields.values(), stage.selection.offer.pages[0])
    filled = {"records": rule, "fields": fields, "keep": stage.keep, "follow": stage.follow}
    return fill(stage.collector, stage.slots.model_copy(update=filled))


def with_needed_headers(rule: TableRecords | FileRecords, fields: Iterable[Rule], page: Page) -> Records:
    """Only the columns that are read, so that the others may change, unless they tell this table from another."""
    read = dict.fromkeys(field.source.header for field in fields if isinstance(field.source, Cell))
    loose = rule.model_copy(update={"headers": [header for header in read if header in rule.headers]})
    same = len(records(page, loose)) == len(records(page, rule))
    return loose if loose.headers and (same or (len(loose.headers) > 1 and page.format == "html")) else rule


def _key_of(stage: PlannedStage, last: bool, guidance: Guidance) -> list[str]:
    """What tells a stage's records apart: their link, the source's id, or else their values that stay."""
    selection = stage.selection
    if selection is None:
        return []
    if selection.offer.rule is None:
        return ["_url"] if stage.slots.urls or stage.collector == "file" else []
    if not guidance.wide_key and (name := _identifying(stage, selection, last)):
        return [name]
    # The engine keeps namesakes apart, so a key need not be unique. It must never hold a value that changes.
    columns = {target.name for target in selection.query.targets} - selection.query.shared
    steady = [
        name
        for name, answer in stage.fields.items()
        if answer.kind in ("text", "date", "url") and not is_changing(name) and name in columns
    ]
    return steady or list(stage.fields)[:1]


def _identifying(stage: PlannedStage, selection: Selection, last: bool) -> str | None:
    """The one field that identifies a record. The stage reads it from now on, if it did not."""
    if stage.follow and not last:
        return stage.follow
    for name, answer in stage.fields.items():
        if answer.kind == "text" and is_identifier(name) and is_unique(answer) and len(answer.values) > 9:
            return name
    if (link := own_link(selection)) and not link.gaps and abs(link.features["variety"]) > _MOSTLY_OWN:
        return stage.read(LINK, link)
    return stage.read(IDENTIFIER, found) if (found := identifier(selection)) else None


def _widened(access: Access, stages: list[PlannedStage]) -> Access:
    """With the other public hosts that the site's own links and redirects lead to."""
    urls = [url for stage in stages for url in stage.slots.urls]
    urls += [page.url for stage in stages if stage.selection for page in stage.selection.offer.pages]
    urls += [url for stage in stages if stage.follow for url in _urls(stage.fields[stage.follow])]
    named = {urlsplit(f"//{host}").hostname for host in access.hosts}
    others = {host for url in urls if (host := urlsplit(url).hostname) and host not in named}
    return access.model_copy(update={"domains": sorted({*access.domains, *others})})
