"""What a repair has to keep of a config's whole-site parts, which the planner of single lists knows nothing of."""

from dataclasses import replace

from gleanwell.agents.instantiation.carrying_over import rules_of
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.schemas.config import Config, Reader
from gleanwell.schemas.rules import Map, Rule, ToNumber


def needs_whole_plan(config: Config) -> bool:
    """Its slots cannot be chosen again one by one, because some depend on another chain or on a parent."""
    return len(config.chains) > 1 or any(rule.scope != "record" for rule in rules_of(config).values())


def with_tidying_of(active: Config, proposal: Proposal) -> Proposal:
    """A value that has moved still gets its map and its sign. If they no longer fit, the gate says so."""
    earlier = rules_of(active) if len(active.chains) == 1 else {}
    stages = [
        stage.model_copy(
            update={"fields": {name: _tidied(rule, earlier.get(name)) for name, rule in stage.fields.items()}}
        )
        if isinstance(stage, Reader)
        else stage
        for stage in proposal.config.stages
    ]
    return replace(proposal, config=proposal.config.model_copy(update={"stages": stages}))


def _tidied(rule: Rule, old: Rule | None) -> Rule:
    if old is None or rule == old:
        return rule
    mark = next((step.negative for step in old.steps if isinstance(step, ToNumber)), None)
    steps = [
        s.model_copy(update={"negative": s.negative or mark}) if isinstance(s, ToNumber) else s for s in rule.steps
    ]
    if not any(isinstance(step, Map) for step in steps):
        steps += [step for step in old.steps if isinstance(step, Map)]
    other = rule.otherwise and _tidied(rule.otherwise, old)
    return rule.model_copy(update={"steps": steps, "sign": rule.sign or old.sign, "otherwise": other})
