"""What every shape of site is planned with, and how their parts are put together."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TypeVar

from gleanwell.agents.candidates.paginators import stated_paginators
from gleanwell.agents.drivers.builtin.words.lexicon import stems
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.requirement.addresses import without_urls
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.page import Page
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Column, Stage
from gleanwell.schemas.filters import Compare
from gleanwell.schemas.paging import Paginator
from gleanwell.schemas.requirement import Clause, Requirement, Wanted
from gleanwell.schemas.rules import Css, Rule, ToUrl

T = TypeVar("T")
_LEFT_OVER = stems("number numbers id ids page pages make show write give please")


@dataclass(frozen=True)
class Job:
    probe: Probe
    requirement: Requirement
    plan_list: Callable[[Requirement], Proposal]
    """Plans one list and the pages behind it. Raises a Refusal where it cannot."""
    troubled: Sequence[str] = ()
    """Pages on which earlier attempts went wrong."""
    shown: Sequence[Row] = ()
    """The user's examples and, in a repair, rows that were right. `plan_list` has them already."""

    @property
    def text(self) -> str:
        """The description, with ⌂ for each address."""
        return without_urls(self.requirement.description)

    def on(self, pages: Iterable[Page | str], fields: Iterable[Wanted] | None = None, /, **changes: object) -> Proposal:
        """The plan for these pages, as if the user had named them and asked for these fields."""
        urls = [page if isinstance(page, str) else page.url for page in pages]
        wanted = self.requirement.fields if fields is None else list(fields)
        return self.plan_list(self.requirement.model_copy(update={"urls": urls, "fields": wanted, **changes}))

    def without(self, words: str) -> "Job":
        """Without words that a shape has taken up, so that they are not read as a condition or a field too."""
        asked, elsewhere = self.requirement, self.text.replace(words, " ")
        remarks = (each.model_copy(update={"text": each.text.replace(words, "…")}) for each in asked.remarks)
        figures = {float(each) for each in re.findall(r"\d+", words)} - {*map(float, re.findall(r"\d+", elsewhere))}
        changes = {
            "remarks": [each for each in remarks if each.text not in words and words_in(each.text) - _LEFT_OVER],
            "fields": [each for each in asked.fields if each.words not in words or each.words in elsewhere],
            "constraints": [c for c in asked.constraints if not (isinstance(c, Compare) and c.value in figures)],
        }
        return replace(self, requirement=asked.model_copy(update=changes))

    def sample(self, urls: Sequence[str], count: int) -> list[Page]:
        """Pages from all over these addresses, and any of them that gave trouble before."""
        chosen = dict.fromkeys([*spread(urls, count), *(url for url in self.troubled if url in urls)])
        return [page for page in self.probe.linked(list(chosen)) if isinstance(page, Page)]


def spread(items: Sequence[T], most: int) -> list[T]:
    return [items[n * (len(items) - 1) // (most - 1)] for n in range(most)] if len(items) > most else list(items)


def shared_start(texts: Sequence[str]) -> str:
    return "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, zip(*texts, strict=False)))


def words_in(text: str) -> frozenset[str]:
    """Stems, by which a word of the description is found in a heading, a class or an address."""
    return stems(re.sub(r"[\W\d_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))


def link_rule(selector: str, *, many: bool = False) -> Rule:
    return Rule(source=Css(selector=selector, attribute="href", many=many), steps=[ToUrl()])


def pager_of(pages: Iterable[Page]) -> Paginator | None:
    return next((paginator for page in pages for paginator in stated_paginators(page)), None)


def restarted(proposal: Proposal, reason: str, **changes: object) -> Proposal:
    """With changes to the stage that the chain starts with."""
    first, *others = proposal.config.stages
    plan = proposal.plan.model_copy(update={"reasons": [f"{first.type}: {reason}", *proposal.plan.reasons[1:]]})
    config = proposal.config.model_copy(update={"stages": [first.model_copy(update=changes), *others]})
    return replace(proposal, config=config, plan=plan)


def preceded_by(stages: Sequence[Stage], reason: str, proposal: Proposal) -> Proposal:
    """The proposal's chain, reached through these stages in place of its own addresses."""
    own = [proposal.config.stages[0].model_copy(update={"urls": []}), *proposal.config.stages[1:]]
    reasons = [*(f"{stage.type}: {reason}" for stage in stages), *proposal.plan.reasons]
    plan = proposal.plan.model_copy(update={"chain": [stage.type for stage in (*stages, *own)], "reasons": reasons})
    return replace(proposal, config=proposal.config.model_copy(update={"stages": [*stages, *own]}), plan=plan)


def with_columns(proposal: Proposal, job: Job, more: Iterable[Column], *others: Proposal) -> Proposal:
    """With columns that other parts of the chain read, all in the order that was asked for."""
    parts = [proposal, *others]
    columns = {column.name: column for column in (*(c for part in parts for c in part.config.columns), *more)}
    fields = [each for each in job.requirement.fields if each.name in columns] or proposal.requirement.fields
    domains = sorted({domain for part in parts for domain in part.config.access.domains})
    changes = {
        "columns": [columns[wanted.name] for wanted in fields],
        "access": proposal.config.access.model_copy(update={"domains": domains}),
        "volatile_params": sorted({name for part in parts for name in part.config.volatile_params}),
    }
    sureness = min((part.plan.confidence for part in parts if part.plan.confidence is not None), default=None)
    return replace(
        proposal,
        config=proposal.config.model_copy(update=changes),
        requirement=proposal.requirement.model_copy(update={"fields": fields}),
        plan=proposal.plan.model_copy(update={"confidence": sureness}),
        contenders={name: found for part in reversed(parts) for name, found in part.contenders.items()},
    )


def with_key(proposal: Proposal, key: Iterable[str]) -> Proposal:
    return replace(proposal, config=proposal.config.model_copy(update={"key": list(dict.fromkeys(key))}))


def accounted_for(proposal: Proposal, words: str, role: str) -> Proposal:
    """Tells `explain` and the verifier what these words of the description became."""
    clauses = [*proposal.requirement.clauses, Clause(text=words.replace("⌂", "URL"), role=role)]
    return replace(proposal, requirement=proposal.requirement.model_copy(update={"clauses": clauses}))
