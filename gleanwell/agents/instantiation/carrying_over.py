"""What a new version keeps of the active one: what a person set by hand, showed in an example or said in a hint."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gleanwell.agents.drivers.driver import Attempts
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.quoting import quoted, written
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.agents.tools.trying import Tried, walk
from gleanwell.agents.verification.waivers import is_waived, waiver
from gleanwell.extraction.reading import read
from gleanwell.schemas.config import Config, Reader, Stage
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.questions import Option, Question, Unsettled
from gleanwell.schemas.requirement import Contender, Requirement
from gleanwell.schemas.rules import Rule, ToNumber
from gleanwell.schemas.tasks import Version

_LOSING = waiver("what was set by hand may be lost")


def rules_of(config: Config) -> dict[str, Rule]:
    return {name: rule for stage in config.stages if isinstance(stage, Reader) for name, rule in stage.fields.items()}


def held_to_columns(proposal: Proposal, attempts: Attempts) -> Proposal:
    """A repair changes neither the columns nor what the conditions ask for."""
    assert attempts.active
    active = attempts.active.config
    if conditions_of(proposal.config) != conditions_of(active):
        raise Refusal(
            "The only other config that was found does not keep the same conditions.",
            "Show a row with --example, or edit the config that `gleanwell export-config` gives.",
        )
    if questions := list(_changed_measures(proposal, active)):
        raise Unsettled(questions)
    config = with_settings(proposal.config, active).model_copy(update={"columns": active.columns})
    if set(active.key) <= {"_url", *rules_of(config)} and not attempts.guidance.wide_key:
        config = config.model_copy(update={"key": active.key})
    return replace(proposal, config=config, unedited=_without_edits(config, active, attempts.authored))


def _without_edits(config: Config, active: Config, authored: Config | None) -> Config | None:
    """A repaired config with the agents' own conditions and rules in place of those of a person's that it has kept."""
    if authored is None or authored == active or [s.type for s in config.stages] != [s.type for s in authored.stages]:
        return None
    theirs, stages = rules_of(active), []
    for stage, base in zip(config.stages, authored.stages, strict=True):
        if isinstance(stage, Reader) and isinstance(base, Reader):
            kept = {name: rule for name, rule in base.fields.items() if stage.fields.get(name) == theirs.get(name)}
            stage = stage.model_copy(update={"fields": stage.fields | kept, "keep": base.keep})
        stages.append(stage)
    return config.model_copy(update={"stages": stages})


def _changed_measures(proposal: Proposal, active: Config) -> Iterator[Question]:
    """Dollars must not go on in a column of pounds without a person's word."""
    before, now = rules_of(active), rules_of(proposal.config)
    for name in (column.name for column in active.columns):
        old, new = _measure(before.get(name)), _measure(now.get(name))
        hint = waiver(f"{name} is now in {', '.join(sorted(new))}")
        if old and new - old and not is_waived(hint, proposal.requirement):
            text = f"`{name}` was in {', '.join(sorted(old))}, and the site now gives {', '.join(sorted(new))}."
            yield Question(text=text, field=name, options=[Option(label="Go on in the same column", hint=hint)])


def _measure(rule: Rule | None) -> set[str]:
    steps = [step for step in rule.steps if isinstance(step, ToNumber)] if rule else []
    return {
        name for step in steps for name in (*(step.currencies or ()), *([step.unit] if step.unit else step.units or ()))
    }


def conditions_of(config: Config) -> list[str]:
    """What the conditions ask for, whichever fields they read it from."""
    filters = [each for stage in config.stages if isinstance(stage, Reader) for each in stage.keep]
    return sorted(each.model_dump_json(exclude={"field"}) for each in filters if each.op != "present")


def with_settings(config: Config, active: Config) -> Config:
    kept: dict[str, object] = {"quality": active.quality, "budget": active.budget}
    if active.incremental and active.incremental.date_field in {column.name for column in config.columns}:
        kept["incremental"] = active.incremental
    return config.model_copy(update=kept)


def carried_over(proposal: Proposal, attempts: Attempts, probe: Probe) -> Proposal:
    """After an edit, a column that is asked for as before is read as before, if a person had a hand in it."""
    assert attempts.active
    active, requirement = attempts.active, proposal.requirement
    config = with_settings(proposal.config, active.config)
    if active.requirement.urls != requirement.urls or is_waived(_LOSING, requirement):
        return replace(proposal, config=config)
    lost: list[str] = []
    unedited = config
    if active.config != attempts.authored:
        config = _with_hand_edits(config, active.config, attempts.authored, lost)
    contenders, tried = dict(proposal.contenders), list[Tried]()
    for name, rule in _set_by_a_person(active, attempts.authored, requirement):
        tried = tried or walk(probe, config.stages)
        if grafted := _with_rule(config, active.config, name, tried):
            config = grafted
            contenders[name] = [Contender(id="kept", summary=summary_of(rule), values=[], by="person")]
        elif rules_of(config).get(name) != rule and not _shows_examples(name, requirement, tried):
            lost.append(f"`{name}` as {summary_of(rule)}")
    if lost:
        text = f"The new config would lose what was set by hand or by example: {'; '.join(lost)}."
        advice = "Or change the config itself, with `gleanwell export-config` and `import-config`."
        raise Unsettled([Question(text=text, options=[Option(label="Go on without it", hint=_LOSING)])], advice=advice)
    return replace(proposal, config=config, contenders=contenders, unedited=None if config == unedited else unedited)


def _set_by_a_person(active: Version, authored: Config | None, asked: Requirement) -> Iterator[tuple[str, Rule]]:
    """But for the columns that the new description drops or words otherwise, and those that a new answer is about."""
    before = {wanted.name: wanted for wanted in active.requirement.fields}
    shown = {name for row in (*active.requirement.examples, *active.requirement.earlier_examples) for name in row}
    answered = {name for row in asked.examples for name in row}
    has_new_hint = bool(set(asked.hints) - set(active.requirement.hints))
    original, rules = rules_of(authored) if authored else {}, rules_of(active.config)
    for wanted in asked.fields:
        old = before.get(wanted.name)
        if old is None or wanted.name not in rules or wanted.name in answered or (has_new_hint and wanted.label):
            continue
        is_reworded = (old.unit, old.verbatim, old.also) != (wanted.unit, wanted.verbatim, wanted.also)
        is_theirs = wanted.name in shown or old.corrected or original.get(wanted.name) != rules[wanted.name]
        if is_theirs and not (is_reworded and authored):
            yield wanted.name, rules[wanted.name]


def _with_rule(config: Config, active: Config, name: str, tried: list[Tried]) -> Config | None:
    """The config with the column's earlier rule, if its stage is still there and the rule still finds values."""
    place = next(n for n, stage in enumerate(active.stages) if name in getattr(stage, "fields", ()))
    rule, stages = rules_of(active)[name], list(config.stages)
    if [each.type for each in stages[: place + 1]] != [each.type for each in active.stages[: place + 1]]:
        return None
    records = tried[sum(isinstance(stage, Reader) for stage in stages[:place])].records
    if all(read(rule, record).value is None for record in records):
        return None
    for number, stage in enumerate(stages):
        if isinstance(stage, Reader):
            others = {key: each for key, each in stage.fields.items() if key != name or number == place}
            stages[number] = stage.model_copy(update={"fields": others | ({name: rule} if number == place else {})})
    earlier = {column.name: column for column in active.columns}
    columns = [earlier.get(name, each) if each.name == name else each for each in config.columns]
    return config.model_copy(update={"stages": stages, "columns": columns})


def _shows_examples(name: str, requirement: Requirement, tried: list[Tried]) -> bool:
    shown = [row[name] for row in requirement.earlier_examples if row.get(name) is not None]
    values = [reading.value for each in tried for reading in each.readings.get(name, ())]
    return bool(shown) and all(value in values for value in shown)


def _with_hand_edits(config: Config, edited: Config, authored: Config | None, lost: list[str]) -> Config:
    """Whatever differs between the last authored version and the imported one, beside the columns' own rules."""
    stages = list(config.stages)
    columns = {column.name for column in edited.columns}
    for number, stage in enumerate(edited.stages):
        base = authored.stages[number] if authored and number < len(authored.stages) else None
        changes = _stage_edits(stage, base, columns)
        if number < len(stages) and stages[number].type == stage.type:
            stages[number] = _edited(stages[number], changes)
        else:
            lost += [f"`{key}` as {quoted(written(value))}" for key, value in changes.items()]
    config = config.model_copy(update={"stages": stages})
    whole = {key: getattr(edited, key) for key in ("volatile_params", "rows", "key")}
    whole = {key: value for key, value in whole.items() if value and value != getattr(authored, key, None)}
    if not set(whole.get("key", ())) <= {"_url", *rules_of(config)}:
        lost.append(f"the key {', '.join(whole.pop('key'))}")
    return config.model_copy(update=whole)


def _stage_edits(stage: Stage, base: Stage | None, columns: set[str]) -> dict[str, Any]:
    defaults = {key: field.default for key, field in type(stage).model_fields.items()}
    before = defaults | (dict(base) if base and base.type == stage.type else {})
    changes = {key: value for key, value in stage if key not in ("fields", "keep") and value != before[key]}
    if isinstance(stage, Reader):
        own = {n: r for n, r in stage.fields.items() if n not in columns and before["fields"].get(n) != r}
        added = [condition for condition in stage.keep if condition not in before["keep"]]
        own |= {each.field: stage.fields[each.field] for each in added if each.field in stage.fields}
        changes |= {key: value for key, value in (("fields", own), ("keep", added)) if value}
    return changes


def _edited(stage: Stage, changes: dict[str, Any]) -> Stage:
    if isinstance(stage, Reader):
        added = [condition for condition in changes.get("keep", ()) if condition not in stage.keep]
        changes = changes | {"fields": stage.fields | changes.get("fields", {}), "keep": [*stage.keep, *added]}
    return stage.model_copy(update=changes)
