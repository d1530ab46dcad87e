"""The instantiation agent: a requirement and a site → a config, and the account of how it was chosen."""

from dataclasses import dataclass

from gleanwell.agents.candidates.candidate import Candidate, Offer
from gleanwell.agents.drivers.builtin.choosing.ranking import SURE, Fit, rank
from gleanwell.agents.drivers.builtin.choosing.signals import Aim
from gleanwell.agents.drivers.builtin.guidance import Guidance
from gleanwell.agents.drivers.builtin.planning.assembling import assemble
from gleanwell.agents.drivers.builtin.planning.judging import BySignals, Judge
from gleanwell.agents.drivers.builtin.planning.legs import Leg
from gleanwell.agents.drivers.builtin.planning.misses import brief
from gleanwell.agents.drivers.builtin.planning.planner import Planner
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Access
from gleanwell.schemas.requirement import Clause, Contender, Plan, Requirement, Wanted

_RUNNERS_UP, _VALUES_SHOWN = 4, 3


@dataclass(frozen=True)
class Planned:
    requirement: Requirement
    """With each constraint tied to a field, and each clause given its role."""
    plan: Plan
    legs: list[Leg]
    guidance: Guidance
    timezone: str


def plan(probe: Probe, requirement: Requirement, guidance: Guidance, examples: list[Row]) -> Planned:
    planner = Planner(probe, requirement, guidance, BySignals(), examples)
    legs = planner.legs()
    fits = {name: fit for leg in legs for name, fit in leg.fits.items()}
    columns = {wanted.name for wanted in planner.requirement.fields} & fits.keys()
    made = Plan(
        chain=[leg.collector for leg in legs],
        confidence=round(min(min(fits[name].score / (SURE + 0.2), 0.99) for name in columns), 2),
        reasons=[f"{leg.collector}: {leg.reason}" for leg in legs],
    )
    return Planned(_placed(planner.requirement, legs, columns), made, legs, guidance, probe.timezone)


def fill(planned: Planned, access: Access) -> Proposal:
    config = assemble(planned.legs, planned.requirement, access, planned.guidance, planned.timezone)
    chosen = {name: (leg, fit) for leg in planned.legs for name, fit in leg.fits.items()}
    contenders = {column.name: _contenders(column.name, *chosen[column.name]) for column in config.columns}
    return Proposal(planned.requirement, config, planned.plan, contenders)


def instantiate(
    probe: Probe, requirement: Requirement, access: Access, guidance: Guidance, judge: Judge, examples: list[Row]
) -> Proposal:
    return fill(plan(probe, requirement, guidance, examples), access)


def likeliest(offer: Offer, fields: list[Wanted]) -> list[Candidate]:
    """The few candidates that the ranker puts first for each field."""
    return list(dict.fromkeys(fit.candidate for wanted in fields for fit in rank(Aim(wanted), offer)[:3]))


def _placed(requirement: Requirement, legs: list[Leg], columns: set[str]) -> Requirement:
    placed = {remark: role for leg in legs for remark, role in leg.placed.items()}
    known = {clause.text for clause in requirement.clauses}
    remarks = [
        Clause(text=r.text, role=placed.get(r.text, "set aside")) for r in requirement.remarks if r.text not in known
    ]
    fields = [wanted for wanted in requirement.fields if wanted.name in columns]
    return requirement.model_copy(update={"fields": fields, "clauses": [*requirement.clauses, *remarks]})


def _contenders(name: str, leg: Leg, chosen: Fit) -> list[Contender]:
    ranked = leg.selection.ranked.get(name, []) if leg.selection else []
    others = [fit for fit in ranked if fit.candidate is not chosen.candidate]
    return contenders_of([chosen, *others])


def contenders_of(fits: list[Fit]) -> list[Contender]:
    return [
        Contender(
            id=fit.id,
            summary=summary_of(fit.rule),
            values=[brief(value) for value in fit.values if value is not None][:_VALUES_SHOWN],
            score=round(fit.score, 2),
            signals={signal: round(value, 2) for signal, value in fit.signals.items()},
        )
        for fit in fits[: 1 + _RUNNERS_UP]
    ]
