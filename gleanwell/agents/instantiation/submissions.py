"""What code makes of a config that a model or an MCP client hands in: faults, doubts, and the proposal."""

import re

from gleanwell.agents.drivers.driver import Attempts
from gleanwell.agents.instantiation.assembling import Assembled
from gleanwell.agents.instantiation.carrying_over import conditions_of
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.repair.blacklist import broken_bans
from gleanwell.agents.tools.quoting import quoted, shortened
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.extraction.reading import Reading
from gleanwell.extraction.text import fold
from gleanwell.schemas.config import Pager, Reader, Stage
from gleanwell.schemas.requirement import Contender, Decider, Plan, Requirement, Wanted

# So much of the value that the requirement agent saw has to be in one that the config reads.
_COMPARED = 30


def faults_of(made: Assembled, requirement: Requirement, attempts: Attempts) -> list[str]:
    config = made.config
    in_browser = any(stage.type == "interactive" for stage in config.stages)
    faults = [
        f"This choice for {ban.slot} has failed on these pages and is blacklisted: {quoted(ban.reason)}"
        for ban in broken_bans(attempts.guidance.bans, made.tried, in_browser)
    ]
    if requirement.pages and not any(getattr(stage, "pages", None) for stage in config.stages):
        faults += ['The user limits the pages, so the stage with the paginator needs "pages".'] * any(
            getattr(stage, "paginator", None) or getattr(stage, "actions", None) for stage in config.stages
        )
    if not requirement.pages and not attempts.is_repair and any(getattr(s, "pages", None) for s in config.stages):
        faults += ['The user did not limit the pages, so no stage may have "pages".'] * (not requirement.rows)
    if config.rows != requirement.rows:
        faults.append("Only the user may limit the rows.")
    if attempts.is_repair and attempts.active and conditions_of(config) != conditions_of(attempts.active.config):
        faults.append("A repair has to keep the conditions as they were.")
    return faults


def doubts_about(made: Assembled, requirement: Requirement, seen: dict[str, str]) -> dict[str, str]:
    """What the driver should see before the sample is run, by what it is about. It may insist."""
    doubts = {}
    for tried in made.tried:
        if tried.stage.keep and not tried.rows:
            doubts["conditions"] = "No record on these pages meets the conditions."
        for wanted in requirement.fields:
            if (readings := tried.readings.get(wanted.name)) is None:
                continue
            if any(reading.problem or (reading.value is None and not wanted.optional) for reading in readings):
                doubts[f"gaps in {wanted.name}"] = (
                    f"Check that the site itself lacks `{wanted.name}` where it is blank."
                )
            if (text := seen.get(wanted.name)) and wanted.kind != "url" and not _is_among(text, wanted, readings):
                doubts[f"first {wanted.name}"] = f"No `{wanted.name}` is {quoted(text)}, which the plan expected."
    return doubts


def _is_among(text: str, wanted: Wanted, readings: list[Reading]) -> bool:
    """A date or a number may be read from a place that writes it in another way."""
    values = [str(each.value) for each in readings if each.value is not None]
    if wanted.kind == "date" and _runs(text) and any(_runs(text) <= _runs(value) for value in values):
        return True
    if wanted.kind == "number" and _digits(text) in map(_digits, values):
        return True
    start = fold(text)[:_COMPARED]
    return any(start in fold(f"{each.raw} {each.value}") or fold(each.raw or "\t?") in fold(text) for each in readings)


def _runs(text: str) -> set[int]:
    return set(map(int, re.findall(r"\d{1,9}", text)))


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text).strip("0")


def proposal_of(made: Assembled, requirement: Requirement, plan: Plan, by: Decider) -> Proposal:
    config = made.config
    stages = [_first_page_only(each) if requirement.pages == 1 else each for each in config.stages]
    contenders = {
        name: [
            Contender(
                id="chosen",
                summary=summary_of(tried.stage.fields[name]),
                values=[shortened(str(each.value), 40) for each in readings if each.value is not None][:3],
                by=by,
            )
        ]
        for tried in made.tried
        for name, readings in tried.readings.items()
        if name in {column.name for column in config.columns}
    }
    constraints = [each for stage in stages if isinstance(stage, Reader) for each in stage.keep if each.op != "present"]
    return Proposal(
        requirement.model_copy(update={"constraints": constraints}),
        config.model_copy(update={"stages": stages}),
        plan.model_copy(update={"chain": [stage.type for stage in stages]}),
        contenders,
    )


def _first_page_only(stage: Stage) -> Stage:
    return stage.model_copy(update={"pages": 1}) if isinstance(stage, Pager) and stage.urls else stage
