"""Findings → guidance for the next attempt and additions to the blacklist, by rule."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from gleanwell.agents.guidance import NO_PAGINATOR, Guidance
from gleanwell.agents.mining.structure import structure_of
from gleanwell.extraction.page import Page
from gleanwell.schemas.base import Model
from gleanwell.schemas.config import Config, InteractiveStage, Reader
from gleanwell.schemas.report import Finding, Report
from gleanwell.schemas.requirement import Ban

_RECORDS = {"no_rows", "empty_page", "hollow_rows", "records_passed_over", "records_outside", "rows_vanished"}
_RECORDS |= {"duplicate_rows", "navigation_rows"}
_PAGINATOR = {"stop_reason", "stated_total", "pager_unfollowed", "capped_results", "pager_ended_early"}
# These often mean only that the sample missed a second layout, so their page is looked at before anything is banned.
_SEE_FIRST = {"blank_values", "hollow_rows", "empty_page", "unreadable_value", "markup_in_text", "cut_short"}
_SEE_FIRST |= {"link_missing", "garbled_text"}

FirstPage = Callable[[int], Page | None]
"""The first page that a stage of the failed run read."""


@dataclass
class Feedback:
    guidance: Guidance
    bans: list[Ban] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """One line for each constraint on the next attempt."""


def is_ours(report: Report) -> bool:
    """A defect of the source, or of access to it, starts no round."""
    blames = {finding.blame for finding in report.findings if finding.blocks}
    return "config" in blames and "access" not in blames


def learn(
    report: Report, config: Config, guidance: Guidance, first_page: FirstPage, look_first: bool = True
) -> Feedback:
    faults = [finding for finding in report.findings if finding.blocks and finding.blame == "config"]
    at_fault = {finding.field for finding in faults}
    kept = {n: r for s in config.stages if isinstance(s, Reader) for n, r in s.fields.items() if n not in at_fault}
    feedback = Feedback(replace(guidance, kept=kept))
    for finding in faults:
        _apply(
            finding,
            config,
            feedback,
            first_page,
            look_first and (_depth(config, finding), finding.page) not in guidance.suspects,
        )
    feedback.guidance = replace(feedback.guidance, bans=[*guidance.bans, *feedback.bans])
    feedback.notes = list(dict.fromkeys(feedback.notes))
    return feedback


def _depth(config: Config, finding: Finding) -> int:
    """How many links lie between the first pages and the finding's."""
    return sum(isinstance(stage, Reader) for stage in config.stages[: finding.stage or 0])


def _apply(finding: Finding, config: Config, feedback: Feedback, first_page: FirstPage, unseen: bool) -> None:
    index = finding.stage if finding.stage is not None else 0
    index += isinstance(config.stages[index], InteractiveStage)
    stage, guidance = config.stages[index], feedback.guidance
    assert isinstance(stage, Reader)

    def ban(slot: str, choice: Model | None, note: str) -> None:
        if page := first_page(index):
            text = choice.model_dump_json() if choice else NO_PAGINATOR
            digest, reason = hashlib.sha256(text.encode()).hexdigest()[:16], f"{finding.rule}: {finding.message}"
            feedback.bans.append(
                Ban(slot=slot, choice=text, fingerprint=digest, structure=structure_of(page), reason=reason)
            )
            feedback.notes.append(note)

    if finding.page and finding.rule not in _PAGINATOR:
        feedback.guidance = replace(guidance, suspects=[*guidance.suspects, (_depth(config, finding), finding.page)])
    if finding.rule in _SEE_FIRST and finding.page and unseen:
        feedback.notes.append(f"look at {finding.page}, which may have another layout")
    elif finding.rule == "rows_merged":
        feedback.guidance = replace(guidance, wide_key=True)
        feedback.notes.append("the key needs more fields")
    elif finding.rule in _PAGINATOR:
        before = config.stages[index - 1] if index else None
        used = (
            before.actions[-1]
            if isinstance(before, InteractiveStage) and before.actions
            else getattr(stage, "paginator", None)
        )
        ban("paginator", used, "this paginator stalls" if used else "the list needs a paginator")
        if used:
            ban("paginator", None, "the list needs a paginator")
        feedback.guidance = replace(guidance, may_need_browser=True)
    elif finding.field in stage.fields and finding.field:
        ban(f"field:{finding.field}", stage.fields[finding.field], f"`{finding.field}` needs another source")
    elif finding.rule in _RECORDS and (rule := getattr(stage, "records", None)):
        ban("records", rule, "the records need another rule, or another type of collector")
    elif (
        finding.rule == "pages_failed"
        and index
        and isinstance(parent := config.stages[index - 1], Reader)
        and parent.follow
    ):
        feedback.notes.append(f"`{parent.follow}` leads to pages that are gone")
