"""Amounts whose sign the description settles: "debits should be negative"."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from gleanwell.agents.candidates.record_sets import many_from
from gleanwell.agents.drivers.builtin.sites.job import Job, accounted_for, words_in
from gleanwell.agents.drivers.builtin.words.lexicon import kind_of
from gleanwell.agents.drivers.builtin.words.patterns import is_chinese
from gleanwell.agents.instantiation.pinning import pinned
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.schemas.config import Config, Pager
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.rules import Rule, Sign, Source, ToNumber

_MOST_MARKS = 6
_DEBITS = r"debits?|dr|withdrawals?|outgoings?|money out|payments out|expenses?"
_CREDITS = r"credits?|cr|deposits?|refunds?|money in"
_NEGATIVE = re.compile(
    rf"\b(?:(?P<debit>{_DEBITS})|{_CREDITS})\b[\w ]{{0,30}}?\b(?:negative|minus)(?: number| amount| value| sign)?s?"
    rf"|\b(?:negative|minus)[\w ]{{0,20}}?\b(?:for|if|when) [\w ]{{0,12}}?"
    rf"\b(?:(?P<later_debit>{_DEBITS})|{_CREDITS})\b",
    re.IGNORECASE,
)
_IN_CLAUSE = r"[^.,;:⌂，。；]*"
_ANY_SIGN = re.compile(rf"(?i){_IN_CLAUSE}(?:minus sign|\b(?:as|be)(?: an?)? negatives?\b|负[数号]){_IN_CLAUSE}")
_DEBIT_MARK, _CREDIT_MARK = (re.compile(rf"(?:{words})\.?", re.I) for words in (f"{_DEBITS}|d|out", f"{_CREDITS}|c|in"))


def with_signs(job: Job, plan: Callable[[Job], Proposal]) -> Proposal:
    """Raises a Refusal where the description asks for signs and nothing on the page gives them."""
    said = _NEGATIVE.search(job.text) or _ANY_SIGN.search(_cut_at_fields(job))
    proposal = plan(job.without(said[0].strip()) if said else job)
    stage = proposal.config.stages[0]
    if said is None or not isinstance(stage, Pager):
        return proposal
    pages = job.probe.pages(stage.urls[:3])
    found = records_of(pages, stage.records)
    amounts = [each.name for each in proposal.config.columns if each.kind == "number" or kind_of(each.name) == "number"]
    signed = _signed_rules(stage, amounts, found, said)
    values = (read(stage.fields[name], record).value for name in amounts if name in stage.fields for record in found)
    if not signed and not any(isinstance(value, int | float) and value < 0 for value in values):
        raise Refusal(
            f"Found nothing on the page that marks the rows for “{said[0].strip()}”.", "Give the rule a `sign` by hand."
        )
    config = _with_rules(proposal.config, stage, signed, pages)
    return accounted_for(replace(proposal, config=config), said[0].strip(), "sign")


def _cut_at_fields(job: Job) -> str:
    """The description, with a clause ending at each field that is named only once: those words are not the sign's."""
    text = job.text
    for each in job.requirement.fields:
        if each.words and job.text.count(each.words) == 1:
            text = text.replace(each.words, ";")
    return text


def _signed_rules(stage: Pager, amounts: list[str], found: list[Record], said: re.Match[str]) -> dict[str, Rule]:
    debits = bool(said["debit"] or said["later_debit"]) if said.re is _NEGATIVE else None
    sign = next(filter(None, (_sign(*each, debits, said[0]) for each in _markers(stage, found))), None)
    signed = {}
    for name in (name for name in amounts if name in stage.fields):
        if debits is not None and (rule := _by_suffix(stage.fields[name], found, debits)):
            signed[name] = rule
        elif sign and not re.search("balance|余额", name):
            signed[name] = stage.fields[name].model_copy(update={"sign": sign})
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


def _markers(stage: Pager, found: list[Record]) -> Iterator[tuple[Source, list[str]]]:
    """The records' other values that are one of a few words, such as Debit and Credit."""
    count = len(records_of([found[0].page], stage.records)) if found else 0
    offers = [offer for offer in many_from([found[0].page]) if len(offer.records) == count] if found else []
    for rule in (each.rule for offer in offers for each in offer.candidates if not each.rule.steps):
        marks = {str(value) for record in found if (value := read(rule, record).value) is not None}
        if len(marks) <= _MOST_MARKS:
            yield rule.source, sorted(marks)


def _sign(source: Source, marks: list[str], debits: bool | None, said: str) -> Sign | None:
    """The markers are a ledger's own, or else the description speaks of just one of two."""
    sides = [list(filter(pattern.fullmatch, marks)) for pattern in (_DEBIT_MARK, _CREDIT_MARK)]
    negative, positive = sides if debits else sides[::-1]
    if debits is not None and negative and len(negative) + len(positive) == len(marks):
        return Sign(source=source, negative=negative, positive=positive)
    spoken = [each for each in marks if _is_spoken_of(each, said)]
    if len(marks) == 2 and len(spoken) == 1:
        return Sign(source=source, negative=spoken, positive=[each for each in marks if each not in spoken])
    return None


def _is_spoken_of(mark: str, said: str) -> bool:
    return mark in said if is_chinese(mark) else frozenset() < words_in(mark) <= words_in(said)
