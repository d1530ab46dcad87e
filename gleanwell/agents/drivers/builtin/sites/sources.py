"""Several sites, or lists in different markup, as the sources of one task."""

import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlsplit

from gleanwell.agents.drivers.builtin.sites.job import Job, with_columns
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.extraction.records import records_of
from gleanwell.schemas.config import Column, Config, Pager, Reader, Stage
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.rules import About, Constant, Rule

MOST_SOURCES = 8
"""More addresses than this are a list of like pages, and each source would take its share of the probe's budget."""


def suits_all(job: Job, proposal: Proposal) -> bool:
    """Whether one chain will do for all the addresses: they are pages of one record, or like lists of one site."""
    first, urls = proposal.config.stages[0], job.requirement.urls
    if not isinstance(first, Pager) or first.type == "search":
        return True
    if len({urlsplit(url).netloc for url in urls}) > 1:
        return False
    return all(records_of([page], first.records) for page in job.probe.pages(urls))


def by_sources(job: Job, plan_site: Callable[[Job], Proposal]) -> Proposal:
    """A chain for each address. The first settles the columns, where the description names none."""
    asked, parts = job.requirement, list[Proposal]()
    for url in asked.urls:
        kinds = {column.name: column.kind for part in parts[:1] for column in part.config.columns}
        fields = parts[0].requirement.fields if parts else asked.fields
        fields = [
            wanted.model_copy(
                update={"kind": kinds.get(wanted.name, wanted.kind), "implied": wanted.implied and not parts}
            )
            for wanted in fields
        ]
        parts.append(
            plan_site(
                replace(job, requirement=asked.model_copy(update={"urls": [url], "fields": fields, "many": True}))
            )
        )
    columns = [_shared_column(column, parts) for column in parts[0].config.columns]
    key = _shared_key([part.config for part in parts])
    stages = [
        stage for name, part in zip(_names(asked.urls), parts, strict=True) for stage in _chain(name, part.config, key)
    ]
    whole = with_columns(parts[0], job, columns, *parts[1:])
    reasons = [reason for part in parts for reason in part.plan.reasons]
    return replace(
        whole,
        config=whole.config.model_copy(update={"stages": stages, "key": key}),
        plan=whole.plan.model_copy(update={"chain": [stage.type for stage in stages], "reasons": reasons}),
    )


def _shared_column(column: Column, parts: list[Proposal]) -> Column:
    alike = [each for part in parts for each in part.config.columns if each.name == column.name]
    kinds = {each.kind.removeprefix("long_") for each in alike}
    if len(alike) < len(parts) or len(kinds) > 1:
        raise Refusal(f"The sources do not all give “{column.name}” in the same form.", "Make a task for each.")
    return column.model_copy(update={"optional": any(each.optional for each in alike)})


def _shared_key(configs: list[Config]) -> list[str]:
    """Each source's own key, under names that all of them fill."""
    if all(config.key == configs[0].key for config in configs):
        return configs[0].key
    return [f"key_{number}" for number in range(1, max(len(config.key) for config in configs) + 1)]


def _chain(name: str, config: Config, key: list[str]) -> list[Stage]:
    stages = list(config.stages)
    for number, alias in enumerate(key if key != config.key else ()):
        own = config.key[number] if number < len(config.key) else None
        readers = [(at, stage) for at, stage in enumerate(stages) if isinstance(stage, Reader)]
        at, stage = next(((at, stage) for at, stage in reversed(readers) if own in stage.fields), readers[-1])
        filler = Rule(source=About(fact="url")) if own == "_url" else Rule(source=Constant(value="-"))
        stages[at] = stage.model_copy(update={"fields": stage.fields | {alias: stage.fields.get(own or "", filler)}})
    return [stages[0].model_copy(update={"source": name}), *stages[1:]]


def _names(urls: list[str]) -> list[str]:
    """Each source goes by its host or, where they share one, by its path."""
    hosts = [urlsplit(url).netloc.removeprefix("www.") for url in urls]
    rests = [re.sub(r"^\w+://[^/]+", "", url).strip("/") for url in urls]
    if len(set(hosts)) == len(urls):
        return hosts
    if len(set(hosts)) == 1 and len(set(rests)) == len(urls):
        return [rest or hosts[0] for rest in rests]
    return urls
