"""Legs → a config: the filled templates, the columns, the row key and where a run may go."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from gleanwell.agents.drivers.builtin.choosing.ranking import Fit
from gleanwell.agents.drivers.builtin.guidance import Guidance
from gleanwell.agents.drivers.builtin.planning.legs import IDENTIFIER, LINK, Leg, identifier, is_unique, own_link
from gleanwell.agents.drivers.builtin.words.lexicon import is_identifier
from gleanwell.agents.instantiation.pinning import pinned
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import records
from gleanwell.schemas.config import Access, Column, Config, Stage
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.rules import Cell, FileRecords, Records, Rule, TableRecords
from gleanwell.templates.filling import fill


def assemble(legs: list[Leg], requirement: Requirement, access: Access, guidance: Guidance, timezone: str) -> Config:
    key = [name for leg in legs for name in _key_of(leg, leg is legs[-1], guidance)]
    fits = {name: fit for leg in legs for name, fit in leg.fits.items()}
    if guidance.key and all(name in fits or name == "_url" for name in guidance.key) and not guidance.wide_key:
        key = guidance.key
    columns = [
        Column(name=wanted.name, kind=fit.kind, optional=wanted.optional or fit.gaps > 0)
        for wanted in requirement.fields
        if (fit := fits.get(wanted.name))
    ]
    config = Config(
        stages=[_stage(leg) for leg in legs],
        columns=columns,
        key=list(dict.fromkeys(key)) or ["_url"],
        rows=requirement.rows,
        timezone=timezone,
        access=_widened(access, legs),
    )
    return pinned(config, [leg.selection.offer.pages if leg.selection else [] for leg in legs])


def _urls(fit: Fit) -> list[str]:
    members = [member for value in fit.values for member in (value if isinstance(value, list) else [value])]
    return [member for member in members if isinstance(member, str) and member.startswith(("http://", "https://"))]


def _stage(leg: Leg) -> Stage:
    rule = leg.slots.records
    fields = {name: fit.rule for name, fit in leg.fits.items()}
    if isinstance(rule, TableRecords | FileRecords) and leg.selection:
        rule = with_needed_headers(rule, fields.values(), leg.selection.offer.pages[0])
    filled = {"records": rule, "fields": fields, "keep": leg.keep, "follow": leg.follow}
    return fill(leg.collector, leg.slots.model_copy(update=filled))


def with_needed_headers(rule: TableRecords | FileRecords, fields: Iterable[Rule], page: Page) -> Records:
    """Only the columns that are read, so that the others may change, unless they tell this table from another."""
    read = dict.fromkeys(field.source.header for field in fields if isinstance(field.source, Cell))
    loose = rule.model_copy(update={"headers": [header for header in read if header in rule.headers]})
    same = len(records(page, loose)) == len(records(page, rule))
    return loose if loose.headers and (same or (len(loose.headers) > 1 and page.format == "html")) else rule


def _key_of(leg: Leg, last: bool, guidance: Guidance) -> list[str]:
    """What tells a leg's records apart: their link, the source's id, or else their values that stay."""
    selection = leg.selection
    if selection is None:
        return []
    if selection.offer.rule is None:
        return ["_url"] if leg.slots.urls or leg.collector == "file" else []
    if leg.follow and not last:
        return [leg.follow] if is_unique(leg.fits[leg.follow]) and not guidance.wide_key else list(leg.fits)
    if not guidance.wide_key:
        for name, fit in leg.fits.items():
            if fit.kind == "text" and is_identifier(name) and is_unique(fit) and len(fit.values) > 9:
                return [name]
        for name, found in ((LINK, own_link(selection)), (IDENTIFIER, identifier(selection))):
            if found and is_unique(found):
                return [leg.read(name, found)]
        steady = {name: fit for name, fit in leg.fits.items() if fit.kind in ("text", "date", "url")}
        if steady and is_unique(*steady.values()):
            return list(steady)
    return list(leg.fits)


def _widened(access: Access, legs: list[Leg]) -> Access:
    """With the other public hosts that the site's own links and redirects lead to."""
    urls = [url for leg in legs for url in leg.slots.urls]
    urls += [page.url for leg in legs if leg.selection for page in leg.selection.offer.pages]
    urls += [url for leg in legs if leg.follow for url in _urls(leg.fits[leg.follow])]
    named = {urlsplit(f"//{host}").hostname for host in access.hosts}
    others = {host for url in urls if (host := urlsplit(url).hostname) and host not in named}
    return access.model_copy(update={"domains": sorted({*access.domains, *others})})
