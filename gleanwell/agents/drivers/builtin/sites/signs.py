"""Amounts whose sign the description settles: "debits should be negative"."""

import re
from collections.abc import Callable
from dataclasses import replace

from gleanwell.agents.candidates.record_sets import many_from
from gleanwell.agents.drivers.builtin.sites.job import Job, accounted_for
from gleanwell.agents.drivers.builtin.words.lexicon import kind_of
from gleanwell.agents.instantiation.pinning import pinned
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.schemas.config import Config, Pager
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.rules import Rule, Sign, ToNumber

_DEBITS = r"debits?|dr|withdrawals?|outgoings?|money out|payments out|expenses?"
_CREDITS = r"credits?|cr|deposits?|refunds?|money in"
_NEGATIVE = re.compile(
    rf"\b(?:(?P<debit>{_DEBITS})|{_CREDITS})\b[\w ]{{0,30}}?\b(?:negative|minus)(?: number| amount| value| sign)?s?"
    rf"|\b(?:negative|minus)[\w ]{{0,20}}?\b(?:for|if|when) [\w ]{{0,12}}?"
    rf"\b(?:(?P<later_debit>{_DEBITS})|{_CREDITS})\b",
    re.IGNORECASE,
)
_DEBIT_MARK, _CREDIT_MARK = (re.compile(rf"(?:{words})\.?", re.I) for words in (f"{_DEBITS}|d|out", f"{_CREDITS}|c|in"))


def with_signs(job: Job, plan: Callable[[Job], Proposal]) -> Proposal:
    """Raises a Refusal where the description asks for signs and nothing on the page gives them."""
    said = _NEGATIVE.search(job.text)
    proposal = plan(job.without(said[0]) if said else job)
    stage = proposal.config.stages[0]
    if said is None or not isinstance(stage, Pager):
        return proposal
    debits = bool(said["debit"] or said["later_debit"])
    pages = job.probe.pages(stage.urls[:3])
    found = records_of(pages, stage.records)
    amounts = [each.name for each in proposal.requirement.fields if (each.kind or kind_of(each.words)) == "number"]
    signed = _signed_rules(stage, amounts, found, debits)
    values = (read(stage.fields[name], record).value for name in amounts if name in stage.fields for record in found)
    if not signed and not any(isinstance(value, int | float) and value < 0 for value in values):
        raise Refusal(
            f"Found nothing on the page that marks the rows for “{said[0]}”.", "Give the rule a `sign` by hand."
        )
    return accounted_for(replace(proposal, config=_with_rules(proposal.config, stage, signed, pages)), said[0], "sign")


def _signed_rules(stage: Pager, amounts: list[str], found: list[Record], debits: bool) -> dict[str, Rule]:
    signed = {}
    for name in (name for name in amounts if name in stage.fields):
        rule = _by_suffix(stage.fields[name], found, debits)
        is_a_balance = "balance" in name
        if rule := rule or (None if is_a_balance else _by_marker(stage.fields[name], stage, found, debits)):
            signed[name] = rule
    return signed


def _with_rules(config: Config, stage: Pager, signed: dict[str, Rule], pages: list[Page]) -> Config:
    first = pinned(
        config.model_copy(update={"stages": [stage.model_copy(update={"fields": stage.fields | signed})]}),
        [pages],
    ).stages[0]
    columns = [each.model_copy(update={"kind": "number"}) if each.name in signed else each for each in config.columns]
    return config.model_copy(
        update={
            "stages": [first, *config.stages[1:]],
            "columns": columns,
            "key": [name for name in config.key if name not in signed] or config.key,
        }
    )


def _by_suffix(rule: Rule, found: list[Record], debits: bool) -> Rule | None:
    """The amount's own text has DR or CR in it."""
    texts = [text for record in found if (text := read(Rule(source=rule.source), record).raw)]
    if not any(re.search(r"(?i)(?<![a-z])(?:[dc]r|credit|debit)\b", text) for text in texts):
        return None
    options = (
        Rule(source=rule.source, steps=[ToNumber(decimal=mark, negative="DR" if debits else "CR")]) for mark in ".,"
    )
    return next((each for each in options if not any(read(each, record).problem for record in found)), None)


def _by_marker(rule: Rule, stage: Pager, found: list[Record], debits: bool) -> Rule | None:
    """Another value of each record is a word such as Debit or Credit."""
    offers = (
        [
            offer
            for offer in many_from([found[0].page])
            if len(offer.records) == len(records_of([found[0].page], stage.records))
        ]
        if found
        else []
    )
    for candidate in (each for offer in offers for each in offer.candidates if not each.rule.steps):
        marks = {str(value) for record in found if (value := read(candidate.rule, record).value) is not None}
        sides = [sorted(filter(pattern.fullmatch, marks)) for pattern in (_DEBIT_MARK, _CREDIT_MARK)]
        negative, positive = sides if debits else sides[::-1]
        if negative and len(negative) + len(positive) == len(marks):
            return rule.model_copy(
                update={"sign": Sign(source=candidate.rule.source, negative=negative, positive=positive)}
            )
    return None
