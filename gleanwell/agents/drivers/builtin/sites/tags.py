"""Conditions on a tag, which may stand anywhere among a record's tags."""

import re
from dataclasses import replace

from gleanwell.agents.drivers.builtin.sites.job import Job
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.extraction.text import fold
from gleanwell.schemas.config import Pager
from gleanwell.schemas.filters import HasText
from gleanwell.schemas.rules import Css, Rule

_POSITION = re.compile(r":(?:nth|first|last)-[\w-]+(?:\([^)]*\))?$")


def among_all_tags(job: Job, proposal: Proposal) -> Proposal:
    """A condition that reads one tag of a record, by its place, is made to read them all."""
    stage = proposal.config.stages[0]
    if not isinstance(stage, Pager) or not stage.keep:
        return proposal
    columns = {column.name for column in proposal.config.columns}
    found = records_of(job.probe.pages(stage.urls[:1]), stage.records)
    fields, keep = dict(stage.fields), list(stage.keep)
    for place, condition in enumerate(stage.keep):
        if isinstance(condition, HasText) and (rule := _every_tag(stage.fields.get(condition.field), condition, found)):
            name = f"{condition.field}_tags" if condition.field in {*columns, *proposal.config.key} else condition.field
            fields[name], keep[place] = rule, condition.model_copy(update={"field": name})
    stages = [stage.model_copy(update={"fields": fields, "keep": keep}), *proposal.config.stages[1:]]
    return replace(proposal, config=proposal.config.model_copy(update={"stages": stages}))


def _every_tag(rule: Rule | None, condition: HasText, found: list[Record]) -> Rule | None:
    """Elements with a class of their own are tags. Those that only have a place are, if the word is in other places."""
    if rule is None or not isinstance(source := rule.source, Css) or rule.steps or not condition.whole:
        return None
    selector = _POSITION.sub("", source.selector)
    wider = Rule(source=source.model_copy(update={"selector": selector, "many": True}))
    words = set(map(fold, condition.any_of))

    def hits(each: Rule) -> int:
        values = (read(each, record).value for record in found)
        return sum(not words.isdisjoint(map(fold, v if isinstance(v, list) else [str(v)])) for v in values)

    return wider if "." in selector.rpartition(" ")[2] or hits(wider) > hits(rule) else None
