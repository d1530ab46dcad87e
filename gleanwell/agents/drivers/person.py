"""A person as the driver: their corrections are laid over what the agents made, and the result is handed in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gleanwell.agents.drivers.driver import Attempts, DriverName
from gleanwell.agents.instantiation.assembling import assemble
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.instantiation.submissions import proposal_of
from gleanwell.agents.tools.catalogue import Catalogue
from gleanwell.agents.tools.probe import Probe
from gleanwell.schemas import drafts
from gleanwell.schemas.config import (
    Access,
    ApiStage,
    DetailStage,
    FileStage,
    InteractiveStage,
    ListStage,
    Pager,
    Reader,
    ReadingStage,
    Stage,
)
from gleanwell.schemas.drafts import Correction, Sketch
from gleanwell.schemas.requirement import ModelCall, Plan, Requirement, Wanted
from gleanwell.schemas.rules import Rule

LINK = "item_link"
_STAGES: dict[str, type[ReadingStage]] = {"list": ListStage, "api": ApiStage, "detail": DetailStage, "file": FileStage}
_PARSING = ("date", "number", "url")


class PersonDriver:
    name: DriverName = "person"

    def __init__(self, sketch: Sketch, probe: Probe, access: Access) -> None:
        self._sketch, self._probe, self._access = sketch, probe, access

    @property
    def calls(self) -> list[ModelCall]:
        return []

    def understand(self, brief: Requirement, attempts: Attempts) -> tuple[Requirement, Plan]:
        requirement = self._sketch.requirement
        attempts.known_rows += requirement.earlier_examples
        return requirement, Plan(chain=[], reasons=["It was set by pointing at the page."])

    def fill(self, requirement: Requirement, plan: Plan, attempts: Attempts) -> Proposal:
        sketch = self._sketch
        made = assemble(
            {"stages": written(sketch), "key": list(sketch.key)}, requirement, self._access, self._probe, Catalogue()
        )
        proposal = proposal_of(made, requirement, plan, "person")
        contenders = {
            name: [chosen.model_copy(update={"by": sketch.deciders.get(name, "person")})]
            for name, (chosen,) in proposal.contenders.items()
        }
        return replace(proposal, contenders=contenders)


def written(sketch: Sketch) -> list[Any]:
    return [stage.model_dump(mode="json", exclude_none=True) for stage in sketch.stages]


def readers(sketch: Sketch) -> list[ReadingStage]:
    return [stage for stage in sketch.stages if not isinstance(stage, InteractiveStage)]


def rule_of(sketch: Sketch, column: str) -> tuple[int, Rule] | None:
    """With the number of its stage."""
    return next(((n, each.fields[column]) for n, each in enumerate(readers(sketch)) if column in each.fields), None)


def corrected(sketch: Sketch, corrections: Sequence[Correction]) -> Sketch:
    """A correction to a stage that is no longer there has no effect."""
    for correction in corrections:
        if correction.stage < len(readers(sketch)):
            sketch = _applied(sketch, correction)
    return sketch


def _applied(sketch: Sketch, correction: Correction) -> Sketch:
    match correction:
        case drafts.ReadColumn():
            return _read(sketch, correction)
        case drafts.ChangeColumn():
            return _changed(sketch, correction)
        case drafts.DropColumn():
            return _dropped(sketch, correction.column)
        case drafts.SetRecords():
            return _with_records(sketch, correction)
        case drafts.SetPaging():
            return _paged(sketch, correction)
        case drafts.FollowLink():
            return _following(sketch, correction)
        case drafts.SetCondition():
            return _with_condition(sketch, correction)
        case drafts.SetScope():
            return _scoped(sketch, correction)


def _place(sketch: Sketch, reader: int) -> int:
    return [n for n, stage in enumerate(sketch.stages) if isinstance(stage, Reader)][reader]


def _with_stage(sketch: Sketch, reader: int, **changes: object) -> Sketch:
    stages, place = list(sketch.stages), _place(sketch, reader)
    stages[place] = stages[place].model_copy(update=changes)
    return sketch.model_copy(update={"stages": stages})


def _asking(sketch: Sketch, **changes: object) -> Sketch:
    return sketch.model_copy(update={"requirement": sketch.requirement.model_copy(update=changes)})


def _without_examples(sketch: Sketch, column: str) -> Sketch:
    def without(rows: list[Any]) -> list[Any]:
        return [kept for row in rows if (kept := {name: value for name, value in row.items() if name != column})]

    asked = sketch.requirement
    return _asking(sketch, examples=without(asked.examples), earlier_examples=without(asked.earlier_examples))


def _without_rule(sketch: Sketch, column: str) -> Sketch:
    """A column that leads to the next stage goes on doing so under another name."""
    for number, stage in enumerate(readers(sketch)):
        fields = {(f"{LINK}_{number}" if name == column else name): rule for name, rule in stage.fields.items()}
        if stage.follow == column:
            sketch = _with_stage(sketch, number, fields=fields, follow=f"{LINK}_{number}")
        else:
            sketch = _with_stage(sketch, number, fields={n: r for n, r in stage.fields.items() if n != column})
    return sketch


def _read(sketch: Sketch, read: drafts.ReadColumn) -> Sketch:
    conditions = [each for stage in readers(sketch) for each in stage.keep if each.field == read.column]
    sketch = _without_examples(_without_conditions(_without_rule(sketch, read.column), read.column), read.column)
    stage, asked = readers(sketch)[read.stage], sketch.requirement
    sketch = _with_stage(
        sketch, read.stage, fields=stage.fields | {read.column: read.rule}, keep=stage.keep + conditions
    )
    fields = {each.name: each for each in asked.fields}
    wanted = fields.get(read.column) or Wanted(name=read.column, words=read.column.replace("_", " "))
    fields[read.column] = wanted.model_copy(update={"kind": read.kind, "corrected": True, "implied": False})
    examples = [*asked.earlier_examples, *({read.column: each.value} for each in read.shown)]
    sketch = _asking(sketch, fields=list(fields.values()), earlier_examples=examples)
    return sketch.model_copy(update={"deciders": sketch.deciders | {read.column: "person"}})


def _without_conditions(sketch: Sketch, column: str) -> Sketch:
    for number, stage in enumerate(readers(sketch)):
        sketch = _with_stage(sketch, number, keep=[each for each in stage.keep if each.field != column])
    return sketch


def _dropped(sketch: Sketch, column: str) -> Sketch:
    """Its rule stays where a condition, a link or the key needs it."""
    needed = {*sketch.key, *(each.field for stage in readers(sketch) for each in stage.keep)}
    sketch = _without_examples(sketch if column in needed else _without_rule(sketch, column), column)
    return _asking(sketch, fields=[each for each in sketch.requirement.fields if each.name != column])


def _changed(sketch: Sketch, change: drafts.ChangeColumn) -> Sketch:
    old, new = change.column, change.name
    kinds = {each.name: each.kind for each in sketch.requirement.fields}
    for number, stage in enumerate(readers(sketch)):
        fields = {new if name == old else name: rule for name, rule in stage.fields.items()}
        if old in stage.fields and kinds.get(old) != change.kind:
            fields[new] = unparsed(fields[new])
        keep = [each.model_copy(update={"field": new}) if each.field == old else each for each in stage.keep]
        sketch = _with_stage(
            sketch, number, fields=fields, keep=keep, follow=new if stage.follow == old else stage.follow
        )
    renamed = {"name": new, "kind": change.kind, "corrected": True}
    wanted = [each.model_copy(update=renamed) if each.name == old else each for each in sketch.requirement.fields]
    sketch = _asking(_without_examples(sketch, old), fields=wanted)
    return sketch.model_copy(update={"key": [new if name == old else name for name in sketch.key]})


def unparsed(rule: Rule) -> Rule:
    """Without the steps that its kind added."""
    steps = [step for step in rule.steps if step.op not in _PARSING or getattr(step, "template", None)]
    return rule.model_copy(update={"steps": steps, "otherwise": rule.otherwise and unparsed(rule.otherwise)})


def _with_records(sketch: Sketch, change: drafts.SetRecords) -> Sketch:
    place, old = _place(sketch, change.stage), readers(sketch)[change.stage]
    kind = type(old) if old.type in ("search", "api") and change.records else _STAGES[change.type]
    slots: dict[str, Any] = dict(old) | {"records": change.records, "paginator": change.paginator, "total": None}
    slots |= {"pages": sketch.requirement.pages} if old.urls else {}
    slots["keep"] = [each for each in old.keep if each.op != "present"]
    stage = kind(**{name: value for name, value in slots.items() if name in kind.model_fields and name != "type"})
    return sketch.model_copy(update={"stages": [*sketch.stages[:place], stage, *sketch.stages[place + 1 :]], "key": []})


def _paged(sketch: Sketch, change: drafts.SetPaging) -> Sketch:
    if not isinstance(readers(sketch)[change.stage], Pager):
        return sketch
    sketch = _scoped(sketch, drafts.SetScope(label="", rows=sketch.requirement.rows))
    sketch, place = _with_stage(sketch, change.stage, paginator=change.paginator), _place(sketch, change.stage)
    if change.action is None:
        return sketch
    stages: list[Stage] = list(sketch.stages)
    if place and isinstance(browser := stages[place - 1], InteractiveStage):
        own = [action for action in browser.actions if action.op not in ("click_through", "scroll")]
        stages[place - 1] = browser.model_copy(update={"actions": [*own, change.action]})
    else:
        visit = InteractiveStage(urls=stages[place].urls, actions=[change.action])
        stages[place : place + 1] = [visit, stages[place].model_copy(update={"urls": []})]
    return sketch.model_copy(update={"stages": stages})


def _following(sketch: Sketch, change: drafts.FollowLink) -> Sketch:
    name = f"{LINK}_{change.stage}"
    fields = readers(sketch)[change.stage].fields | {name: change.rule}
    sketch = _with_stage(sketch, change.stage, fields=fields, follow=name)
    further = [] if readers(sketch)[change.stage + 1 :] else [FileStage() if change.type == "file" else DetailStage()]
    return sketch.model_copy(update={"stages": [*sketch.stages, *further]})


def _with_condition(sketch: Sketch, change: drafts.SetCondition) -> Sketch:
    home = rule_of(sketch, change.condition.field)
    for number, stage in enumerate(readers(sketch)):
        keep = [each for each in stage.keep if each != change.condition]
        is_here = change.holds and home is not None and home[0] == number
        sketch = _with_stage(sketch, number, keep=keep + [change.condition] * is_here)
    return sketch


def _scoped(sketch: Sketch, scope: drafts.SetScope) -> Sketch:
    first = sketch.stages[0]
    first = first.model_copy(update={"pages": scope.pages}) if isinstance(first, Pager | InteractiveStage) else first
    sketch = sketch.model_copy(update={"stages": [first, *sketch.stages[1:]]})
    return _asking(sketch, pages=scope.pages, rows=scope.rows)
