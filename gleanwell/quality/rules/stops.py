"""Completeness of the fetching: did the run come to a true end, and how many of its pages failed?"""

from collections.abc import Iterator

from gleanwell.quality.evidence import Evidence
from gleanwell.quality.rules.rule import Seen, counted, rule
from gleanwell.schemas.report import Blame
from gleanwell.schemas.runs import BUDGET_STOPS, TRUE_ENDS
from gleanwell.schemas.thresholds import Thresholds

_GONE = ("missing", "rejected", "unreadable", "over_limit")
_STOPS: dict[str, tuple[str, Blame]] = {
    "lost_page": ("A page of the list could not be read, so the records from there on are missing", "access"),
    "wall": ("A login or a challenge stood in the way", "access"),
    "robots": ("robots.txt forbids a page that the run needs", "access"),
    "site_down": ("The site stopped answering", "access"),
}


@rule("completeness")
def stop_reason(evidence: Evidence) -> Iterator[Seen]:
    run, reason = evidence.run, str(evidence.run.stop_reason)
    if reason in TRUE_ENDS or reason == run.kind == "sample":
        return
    detail = f": {run.stop_detail.rstrip('.')}" if run.stop_detail else ""
    if reason in BUDGET_STOPS:
        yield Seen(f"The run used up its {reason.replace('_', ' ')} before the end{detail}.")
        return
    message, blame = _STOPS.get(reason, ("The run has not come to an end", "config"))
    page = next((pages.items[0] for counts in evidence.fetched for pages in counts.failed.values()), None)
    if page and reason == "lost_page" and page.outcome in _GONE:
        blame = "config"  # The site answered: the address, or what we took it to hold, is no longer right.
    yield Seen(f"{message}{detail}.", blame, stage=page.stage if page else None, page=page.url if page else None)


@rule("completeness")
def pages_failed(evidence: Evidence) -> Iterator[Seen]:
    if evidence.run.stop_reason in _STOPS:
        return
    for index, counts in enumerate(evidence.fetched):
        for outcome, pages in counts.failed.items():
            alike = sum(each.count for other, each in counts.failed.items() if (other in _GONE) == (outcome in _GONE))
            share, first = alike / counts.asked, pages.items[0]
            yield Seen(
                f"{pages.count:,} of {counted(counts.asked, 'page')} failed: {(first.error or outcome).rstrip('.')}.",
                blame=_blame_for(outcome, share, is_linked=index > 0),
                blocks=outcome == "wall" or not _are_few(outcome, alike, share, evidence.limits),
                share=share,
                stage=index,
                page=first.url,
                examples=[page.url for page in pages.items],
            )


def _are_few(outcome: str, count: int, share: float, limits: Thresholds) -> bool:
    if outcome not in _GONE:
        return share <= limits.failed_pages
    # In a short list, two dead links are still only a few.
    return share <= limits.dead_links or (limits.dead_links > 0 and count <= 2 and share <= 0.5)


def _blame_for(outcome: str, share: float, *, is_linked: bool) -> Blame:
    """Where nearly every link is dead, the config reads the wrong links."""
    if outcome not in _GONE:
        return "config" if outcome == "out_of_bounds" else "access"
    return "config" if is_linked and share > 0.9 and outcome != "unreadable" else "source"
