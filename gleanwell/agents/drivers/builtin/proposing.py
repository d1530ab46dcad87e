"""The instantiation agent: a requirement and a site → a config, and the account of how it was chosen."""

from dataclasses import dataclass

from gleanwell.agents.candidates.candidate import Candidate, RecordSet
from gleanwell.agents.drivers.builtin.planning import questions
from gleanwell.agents.drivers.builtin.planning.assembling import assemble
from gleanwell.agents.drivers.builtin.planning.planner import Planner
from gleanwell.agents.drivers.builtin.planning.refusals import brief
from gleanwell.agents.drivers.builtin.planning.stages import PlannedStage
from gleanwell.agents.drivers.builtin.ranking.confidence import confidence
from gleanwell.agents.drivers.builtin.ranking.fields import Answer, rank
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.ranking.weights import scorer
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Access
from gleanwell.schemas.requirement import Clause, Contender, Plan, Remark, Requirement, Wanted

_RUNNERS_UP, _VALUES_SHOWN, _FEATURES_SHOWN = 4, 3, 5


@dataclass(frozen=True)
class Planned:
    requirement: Requirement
    """With each constraint tied to a field, and each clause given its role."""
    plan: Plan
    stages: list[PlannedStage]
    guidance: Guidance
    timezone: str


def plan(probe: Probe, requirement: Requirement, guidance: Guidance, examples: list[Row]) -> Planned:
    planner = Planner(probe, requirement, guidance, examples)
    stages = planner.stages()
    answers = {name: answer for stage in stages for name, answer in stage.fields.items()}
    columns = {wanted.name for wanted in planner.requirement.fields} & answers.keys()
    made = Plan(
        chain=[stage.collector for stage in stages],
        confidence=round(confidence(questions.score_of(stages)), 2),
        reasons=[f"{stage.collector}: {stage.reason}" for stage in stages],
    )
    return Planned(
        _placed(planner.requirement, stages, columns, planner.unplaced), made, stages, guidance, probe.timezone
    )


def fill(planned: Planned, access: Access) -> Proposal:
    config = assemble(planned.stages, planned.requirement, access, planned.guidance, planned.timezone)
    chosen = {name: (stage, answer) for stage in planned.stages for name, answer in stage.fields.items()}
    contenders = {column.name: _contenders(column.name, *chosen[column.name]) for column in config.columns}
    return Proposal(planned.requirement, config, planned.plan, contenders)


def likeliest(offer: RecordSet, fields: list[Wanted]) -> list[Candidate]:
    """The few candidates that the ranker puts first for each field."""
    return list(dict.fromkeys(answer.candidate for wanted in fields for answer in rank(Target(wanted), offer)[:3]))


def _placed(
    requirement: Requirement, stages: list[PlannedStage], columns: set[str], unplaced: list[Remark]
) -> Requirement:
    """A remark that became nothing is for the verifier to weigh, unless nothing in it could limit the rows."""
    roles = {remark.text: "background" for remark in requirement.remarks}
    roles |= {remark.text: "unplaced" for remark in unplaced}
    roles |= {remark: role for stage in stages for remark, role in stage.placed.items()}
    known = {clause.text for clause in requirement.clauses if clause.text not in roles}
    requirement = requirement.model_copy(
        update={"clauses": [each for each in requirement.clauses if each.text in known]}
    )
    remarks = [Clause(text=text, role=role) for text, role in roles.items()]
    fields = [wanted for wanted in requirement.fields if wanted.name in columns]
    return requirement.model_copy(update={"fields": fields, "clauses": [*requirement.clauses, *remarks]})


def _contenders(name: str, stage: PlannedStage, chosen: Answer) -> list[Contender]:
    ranked = stage.selection.ranked.get(name, []) if stage.selection else []
    others = [
        answer
        for answer in ranked
        if answer.candidate is not chosen.candidate or answer.rule.steps != chosen.rule.steps
    ]
    return contenders_of([chosen, *others])


def contenders_of(answers: list[Answer]) -> list[Contender]:
    return [
        Contender(
            id=answer.id,
            summary=summary_of(answer.rule),
            values=[brief(value) for value in answer.values if value is not None][:_VALUES_SHOWN],
            score=round(answer.probability, 2),
            signals=_deciding(answer),
            by=None if n else answer.by,
        )
        for n, answer in enumerate(answers[: 1 + _RUNNERS_UP])
    ]


def _deciding(answer: Answer) -> dict[str, float]:
    """The features that did most for it or against it, each with what it added to the log odds."""
    found = sorted(scorer("fields").contributions(answer.features).items(), key=lambda pair: -abs(pair[1]))
    return {name: round(value, 2) for name, value in found[:_FEATURES_SHOWN]}
