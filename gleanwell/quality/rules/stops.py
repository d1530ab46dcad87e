"""Completeness of the fetching: did the run come to a true end, and how many of its pages failed?"""

from collections.abc import Iterator

from gleanwell.quality.evidence import Evidence
from gleanwell.quality.rules.rule import Seen, counted, rule
from gleanwell.schemas.report import Blame
from gleanwell.schemas.runs import BUDGET_STOPS, TRUE_ENDS

_GONE = ("missing", "rejected", "unreadable", "over_limit")
_STOPS: dict[str, tuple[str, Blame]] = {
    "lost_page": ("A page of the list could not be read, so the records from there on are missing", "access"),
    "wall": ("A login or a challenge stood in the way", "access"),
    "robots": ("robots.txt forbids a page that the run needs", "access"),
    "site_down": ("The site stopped answering", "access"),
}


@rule("completeness")
def stop_reason(evidence: Evidence) -> Iterator[Seen]:
    run = evidence.run
    if run.stop_reason in TRUE_ENDS or (run.stop_reason == "sample" and run.kind == "sample"):
        return
    budget = f"The run used up its {str(run.stop_reason).replace('_', ' ')} before the end"
    message, blame = _STOPS.get(str(run.stop_reason), (budget, "config"))
    if run.stop_reason not in BUDGET_STOPS and run.stop_reason not in _STOPS:
        message = "The run has not come to an end"
    failed = [pages.items[0] for counts in evidence.fetched for pages in counts.failed.values()]
    page = failed[0] if failed and run.stop_reason not in BUDGET_STOPS else None
    if page and run.stop_reason == "lost_page" and page.outcome in _GONE:
        blame = "config"  # The site answered: the address, or what we took it to hold, is no longer right.
    detail = f": {run.stop_detail.rstrip('.')}" if run.stop_detail else ""
    yield Seen(f"{message}{detail}.", blame, stage=page.stage if page else None, page=page.url if page else None)


@rule("completeness")
def pages_failed(evidence: Evidence) -> Iterator[Seen]:
    if evidence.run.stop_reason in _STOPS:
        return
    for index, counts in enumerate(evidence.fetched):
        for outcome, pages in counts.failed.items():
            is_gone = outcome in _GONE
            alike = sum(each.count for other, each in counts.failed.items() if (other in _GONE) == is_gone)
            share, first = alike / counts.asked, pages.items[0]
            limit = evidence.limits.dead_links if is_gone else evidence.limits.failed_pages
            # In a short list, two dead links are still only a few.
            few = share <= limit or (is_gone and limit > 0 and alike <= 2 and share <= 0.5)
            ours = outcome == "out_of_bounds" or (is_gone and share > 0.9 and index > 0 and outcome != "unreadable")
            yield Seen(
                f"{pages.count:,} of {counted(counts.asked, 'page')} failed: {(first.error or outcome).rstrip('.')}.",
                blame="config" if ours else "source" if is_gone else "access",
                blocks=not few or outcome == "wall",
                share=share,
                stage=index,
                page=first.url,
                examples=[page.url for page in pages.items],
            )
