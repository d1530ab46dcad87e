"""The instantiation agent: a Plan → filled templates → a Config. What no driver may do is enforced here."""

from dataclasses import replace

from gleanwell.agents.drivers.driver import Attempts, Driver
from gleanwell.agents.instantiation.carrying_over import carried_over, held_to_columns, with_settings
from gleanwell.agents.instantiation.date_zones import with_date_zones
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.requirement.agent import as_given
from gleanwell.agents.tools.probe import Probe
from gleanwell.collectors.checks import check_config
from gleanwell.schemas.requirement import Plan, Requirement


def instantiate(requirement: Requirement, plan: Plan, driver: Driver, attempts: Attempts, probe: Probe) -> Proposal:
    """A config that meets the schema, and has what a person set in the task's active one."""
    proposal = driver.fill(requirement, plan, attempts)
    proposal = replace(proposal, requirement=as_given(proposal.requirement, requirement))
    proposal = replace(proposal, config=with_date_zones(proposal.config, proposal.requirement))
    if attempts.active and driver.name == "person":
        proposal = replace(proposal, config=with_settings(proposal.config, attempts.active.config))
    elif attempts.active:
        proposal = (
            held_to_columns(proposal, attempts) if attempts.is_repair else carried_over(proposal, attempts, probe)
        )
    check_config(proposal.config)
    attempts.note("instantiation", "config", " → ".join(stage.type for stage in proposal.config.stages))
    return proposal
