"""Findings → the slots at fault, guidance for the next attempt and additions to the blacklist, by rule."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from gleanwell.agents.candidates.structure import structure_of
from gleanwell.agents.repair.guidance import NO_PAGINATOR, TOO_FEW, Guidance
from gleanwell.extraction.page import Page
from gleanwell.schemas.base import Model
from gleanwell.schemas.config import Config, InteractiveStage, Reader
from gleanwell.schemas.report import Finding, Report
from gleanwell.schemas.requirement import Ban

Slot = Literal["field", "records", "paginator", "plan"]

_RECORDS = {"no_rows", "empty_page", "hollow_rows", "stray_rows", "duplicate_rows", "navigation_rows", *TOO_FEW}
_PAGINATOR = {"stop_reason", "stated_total", "pager_unfollowed", "capped_results", "pager_ended_early"}
# Misread records look like repeats and leave a list short, so these count only where nothing else is wrong.
_EFFECTS = {"records_outside", "rows_merged", *_PAGINATOR}
_BLANKS = {"blank_values", "link_missing", "label_missing", "filter_blind"}
# In some of the rows, these often mean only that the sample missed a second layout. So nothing is banned at first.
_SEE_FIRST = {"hollow_rows", "empty_page", "unreadable_value", "markup_in_text", "cut_short", "garbled_text", *_BLANKS}

FirstPage = Callable[[int], Page | None]
"""The first page that a stage of the failed run read."""


@dataclass(frozen=True)
class Fault:
    stage: int
    """Never an interactive one."""
    slot: Slot
    finding: Finding

    @property
    def misread(self) -> bool:
        """The field's values are wrong, and not merely missing."""
        return self.slot == "field" and self.finding.rule not in _BLANKS

    @property
    def too_few(self) -> bool:
        return self.finding.rule in ("empty_page", *TOO_FEW)

    @property
    def may_be_fields(self) -> bool:
        return self.finding.rule == "hollow_rows"


@dataclass
class Feedback:
    guidance: Guidance
    bans: list[Ban] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """One line for each constraint on the next attempt."""


def faults_of(report: Report, config: Config, knows_rows: bool = False) -> list[Fault]:
    """None for a defect of the source or of access to it, which no other config would cure.

    With `knows_rows`, a field that seems gone from the source is searched for all the same, by its known values.
    """
    blocking = [finding for finding in report.findings if finding.blocks]
    if any(finding.blame == "access" for finding in blocking):
        return []
    ours = (each for each in blocking if each.blame == "config" or (knows_rows and each.rule in _BLANKS))
    faults = [_fault(finding, config) for finding in ours]
    caused = {fault.stage for fault in faults if fault.finding.rule not in _EFFECTS}
    return [fault for fault in faults if fault.finding.rule not in _EFFECTS or fault.stage not in caused]


def _fault(finding: Finding, config: Config) -> Fault:
    index = finding.stage or 0
    index += isinstance(config.stages[index], InteractiveStage)
    if finding.rule in _PAGINATOR:
        return Fault(index, "paginator", finding)
    if finding.field in getattr(config.stages[index], "fields", ()) and finding.rule != "garbled_text":
        return Fault(index, "field", finding)
    return Fault(index, "records" if finding.rule in _RECORDS else "plan", finding)


def learn(
    faults: list[Fault], config: Config, guidance: Guidance, first_page: FirstPage, look_first: bool = True
) -> Feedback:
    at_fault = {fault.finding.field for fault in faults}
    kept = {n: r for s in config.stages if isinstance(s, Reader) for n, r in s.fields.items() if n not in at_fault}
    feedback = Feedback(replace(guidance, kept=kept, vanished=guidance.vanished | _mislabelled(faults, config)))
    for fault in faults:
        finding = fault.finding
        suspect = sum(isinstance(stage, Reader) for stage in config.stages[: fault.stage]), finding.page or ""
        if finding.page and (fault.slot != "paginator" or suspect[0]):
            feedback.guidance = replace(feedback.guidance, suspects=[*feedback.guidance.suspects, suspect])
        is_unseen = look_first and finding.page and suspect not in guidance.suspects
        if finding.blame == "source" and finding.field:
            feedback.guidance = replace(feedback.guidance, vanished=feedback.guidance.vanished | {finding.field})
            feedback.notes.append(f"look for the known values of `{finding.field}`")
        elif finding.rule in _SEE_FIRST and is_unseen and (finding.share < 1 or fault.slot != "field"):
            feedback.notes.append(f"look at {finding.page}, which may have another layout")
        else:
            _constrain(fault, config, feedback, first_page(fault.stage))
    feedback.guidance = replace(feedback.guidance, bans=[*guidance.bans, *feedback.bans])
    feedback.notes = list(dict.fromkeys(feedback.notes))
    return feedback


def _mislabelled(faults: list[Fault], config: Config) -> set[str]:
    """Values that changed places while their names stayed. Only known rows may overrule the source's own labels."""
    swapped = {
        name: getattr(config.stages[fault.stage], "fields", {})[name].source
        for fault in faults
        if fault.slot == "field" and fault.finding.rule == "columns_swapped" and (name := fault.finding.field)
    }
    return set(swapped) if any(source.op in ("cell", "label", "json") for source in swapped.values()) else set()


def _constrain(fault: Fault, config: Config, feedback: Feedback, page: Page | None) -> None:
    finding, stage = fault.finding, config.stages[fault.stage]
    before = config.stages[fault.stage - 1] if fault.stage else None
    assert isinstance(stage, Reader)

    def ban(slot: str, choice: Model | None, note: str) -> None:
        if page:
            text = choice.model_dump_json() if choice else NO_PAGINATOR
            digest, reason = hashlib.sha256(text.encode()).hexdigest()[:16], f"{finding.rule}: {finding.message}"
            feedback.bans.append(
                Ban(slot=slot, choice=text, fingerprint=digest, structure=structure_of(page), reason=reason)
            )
            feedback.notes.append(note)

    if fault.slot == "paginator":
        clicks = before.actions if isinstance(before, InteractiveStage) else []
        if used := clicks[-1] if clicks else getattr(stage, "paginator", None):
            ban("paginator", used, "this paginator stalls")
        ban("paginator", None, "the list needs a paginator")
        feedback.guidance = replace(feedback.guidance, may_need_browser=True)
    elif finding.field and finding.field in stage.fields:
        ban(f"field:{finding.field}", stage.fields[finding.field], f"`{finding.field}` needs another source")
    elif fault.slot == "records" and (rule := getattr(stage, "records", None)):
        ban("records", rule, "the records need another rule, or another type of collector")
    elif fault.slot == "records":
        feedback.notes.append("these pages need other rules, or a browser")
    elif finding.rule == "rows_merged":
        feedback.guidance = replace(feedback.guidance, wide_key=True)
        feedback.notes.append("the key's link or id does not tell the records apart")
    elif finding.rule == "pages_failed" and isinstance(before, Reader) and before.follow:
        feedback.notes.append(f"`{before.follow}` leads to pages that are gone")
