"""Conditions on a tag, which may stand anywhere among a record's tags."""

import re
from dataclasses import replace

from gleanwell.agents.candidates.markup import classes, tag_of
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import then
from gleanwell.agents.drivers.builtin.sites.job import Job
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.extraction.text import fold
from gleanwell.schemas.config import Pager
from gleanwell.schemas.filters import HasText
from gleanwell.schemas.rules import Cell, Css, Labelled, Rule, Split

_POSITION = re.compile(r":(?:nth|first|last)-[\w-]+(?:\([^)]*\))?$")
_SEPARATORS = r"\s*[,;，、|·•\n]\s*"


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
    """The way to read several tags that finds the word most often. Today's rows may all happen to have it first."""
    if rule is None or rule.steps or not condition.whole:
        return None
    words = set(map(fold, condition.any_of))

    def tags(each: Rule) -> list[list[str]]:
        values = (read(each, record).value for record in found)
        return [value if isinstance(value, list) else [str(value)] for value in values]

    def hits(each: Rule) -> int:
        return sum(not words.isdisjoint(map(fold, own)) for own in tags(each))

    ways = [*_all_like(rule), then(rule, Split(pattern=_SEPARATORS))]
    ways = [each for each in ways if any(len(own) > 1 for own in tags(each))]
    wider = [each for each in _holding(words, found) if hits(each) > hits(rule)]
    best = max([*ways, *wider], key=hits, default=None)
    return best if best and hits(best) >= hits(rule) else None


def _all_like(rule: Rule) -> list[Rule]:
    """Elements with a class of their own are tags wherever they stand. So are the items in a cell."""
    source = rule.source
    if not isinstance(source, Css | Cell | Labelled):
        return []
    own = _POSITION.sub("", source.selector or "")
    selectors = [own] if own else ["li", "a", "span"]
    is_tag = not isinstance(source, Css) or re.search(r"(?:\.[\w-]+|\bli|\ba)$", own)
    return [Rule(source=source.model_copy(update={"selector": each, "many": True})) for each in selectors if is_tag]


def _holding(words: set[str], found: list[Record]) -> list[Rule]:
    """For the sorts of element that have just one of the words."""
    elements = (each for record in found if record.node is not None for each in record.node.iterdescendants("*"))
    tags = (each for each in elements if not len(each) and fold(each.text or "") in words)
    selectors = dict.fromkeys(".".join([tag_of(each), *classes(each)[:1]]) for each in tags if each.tag != "td")
    return [Rule(source=Css(selector=each, many=True)) for each in selectors]
