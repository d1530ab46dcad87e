"""Orders a field's answers again by what a person chose, and by what earlier attempts kept or banned."""

from dataclasses import replace

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.drivers.builtin.ranking.fields import Answer, id_of, weighed
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.schemas.rules import Rule

# What a rule's score gains for having been in use: enough to settle a close call, and no more.
_KEPT = 2.0
# What the others lose where the likeliest is banned. They are more often some other value than another way to the same.
_RUNNER_UP = 1.0


def guided(guidance: Guidance, target: Target, offer: RecordSet, ranked: list[Answer]) -> list[Answer]:
    name = target.name
    if name in guidance.chosen and (picked := _picked(guidance.chosen[name], ranked)):
        return picked
    banned = guidance.banned_values(name, offer)
    needs_example = name in guidance.vanished and not target.wanted.corrected
    allowed = [each for each in ranked if each.values not in banned and (each.by == "example" or not needs_example)]
    if not allowed:
        return []
    kept = offer.values(guidance.kept[name]) if name in guidance.kept else None
    loss = _RUNNER_UP * (ranked[0].values in banned)
    return weighed(
        [_as_kept(a, guidance.kept[name]) if a.values == kept else replace(a, score=a.score - loss) for a in allowed]
    )


def _picked(chosen: str, ranked: list[Answer]) -> list[Answer] | None:
    for answer in ranked:
        if rule := next((each for each in (answer.rule, *answer.twins) if id_of(each) == chosen), None):
            others = (replace(each, probability=0.0) for each in ranked if each is not answer)
            return [replace(answer, rule=rule, probability=1.0, by="person"), *others]
    return None


def _as_kept(answer: Answer, rule: Rule) -> Answer:
    features = answer.features | {"kept": 1}
    return replace(answer, rule=rule, score=answer.score + _KEPT, other_orders=(), features=features)
