"""A model's reading of the description → a Requirement and a Plan. It has to quote the description, and cover it."""

import re

from gleanwell.agents.drivers.builtin.understanding import with_examples
from gleanwell.agents.drivers.model.steps import StatedPlan
from gleanwell.agents.requirement.addresses import without_urls
from gleanwell.agents.requirement.column_names import column_name
from gleanwell.agents.requirement.schedules import find_schedule
from gleanwell.agents.tools.toolbox import Toolbox
from gleanwell.agents.verification.waivers import is_waived, unlimiting
from gleanwell.extraction.text import fold
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.questions import Option, Question, Unsettled
from gleanwell.schemas.requirement import Clause, Plan, Requirement, Wanted

# The clauses may leave out this share of the description's letters: an "and" between two of them.
_UNCOVERED, _JOINING_WORDS = 0.05, 8
_LONGEST_NAME = 60


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", fold(without_urls(text)))


def faults_of(stated: StatedPlan, brief: Requirement, tools: Toolbox) -> list[str]:
    whole = rest = _letters(brief.description)
    said = whole + _letters(" ".join(brief.hints))
    faults = [
        f"{each.text!r} is not copied from the request." for each in stated.clauses if _letters(each.text) not in said
    ]
    for clause in stated.clauses:
        rest = rest.replace(_letters(clause.text), "", 1)
    if len(rest) > max(_UNCOVERED * len(whole), _JOINING_WORDS):
        faults.append(f"The clauses leave out part of the request: {rest[:80]!r}.")
    names = [column_name(field.name) for field in stated.fields]
    if len(set(names)) < len(names) or max(map(len, names)) > _LONGEST_NAME:
        faults.append("Each field needs a short name of its own.")
    for stage in stated.chain:
        try:
            _ = stage.set and tools.catalogue.set(stage.set)
        except UsageError as error:
            faults.append(str(error))
    return faults + _without_cause(stated)


def _without_cause(stated: StatedPlan) -> list[str]:
    roles = {clause.role for clause in stated.clauses}
    faults = []
    if (stated.pages or stated.rows) and roles.isdisjoint(("scope", "condition")):
        faults.append('"pages" or "rows" is set, but no clause has the role "scope".')
    if bool(stated.schedule) != ("schedule" in roles):
        faults.append('"schedule" and a clause with that role go together.')
    if stated.schedule and not re.fullmatch(r"[\d*/,-]+( [\w*/,#-]+){4}", stated.schedule):
        faults.append('"schedule" has to be a cron expression of five fields.')
    return faults


def requirement_of(stated: StatedPlan, brief: Requirement) -> Requirement:
    for clause in stated.clauses:
        if clause.role == "unsupported" and not is_waived(hint := unlimiting(clause.text), brief):
            text = f"Gleanwell collects values as the site gives them, and cannot do this: “{clause.text}”."
            raise Unsettled([Question(text=text, options=[Option(label="Collect the rows without it", hint=hint)])])
    fields = [
        Wanted(name=column_name(each.name), words=each.name, kind=each.kind, optional=each.optional, unit=each.unit)
        for each in stated.fields
    ]
    read = {
        "fields": fields,
        "clauses": [Clause(text=clause.text, role=clause.role) for clause in stated.clauses],
        **stated.model_dump(include={"pages", "rows", "output"}),
        **_schedule(stated, brief),
    }
    return with_examples(brief.model_copy(update=read), brief.examples)


def _schedule(stated: StatedPlan, brief: Requirement) -> dict[str, str | None]:
    """Where the model passes over a schedule that the plain words state, it is not lost."""
    if stated.schedule:
        return {"schedule": stated.schedule, "schedule_zone": stated.schedule_zone}
    found = find_schedule(without_urls(brief.description))
    return {"schedule": found.cron, "schedule_zone": found.zone} if found else {}


def plan_of(stated: StatedPlan) -> Plan:
    reasons = [f"{each.type}: {each.why[:200]}{f' ({each.set})' if each.set else ''}" for each in stated.chain]
    return Plan(chain=[stage.type for stage in stated.chain], reasons=reasons)


def seen_in(stated: StatedPlan) -> dict[str, str]:
    """For each column, the value that the model read off the page, before it knew of any rule."""
    return {column_name(field.name): field.seen for field in stated.fields if field.seen}
