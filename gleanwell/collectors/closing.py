"""Once a run's frontier is drained: find more to read, or stage its rows and record why it stopped."""

import threading

from gleanwell.collectors.chain import Chain, Link
from gleanwell.collectors.joining import batched, joined
from gleanwell.collectors.removals import confirm_removals
from gleanwell.collectors.sampling import sample_wave, scope_wave
from gleanwell.schemas.config import Pager
from gleanwell.schemas.documents import Outcome
from gleanwell.schemas.runs import Ending, PageFacts, Run, Stop, StopReason
from gleanwell.store import Store
from gleanwell.store.crawl.leases import Lease
from gleanwell.store.crawl.run_control import RunControl
from gleanwell.store.database import CHUNK
from gleanwell.store.published.namesakes import match_namesakes
from gleanwell.store.rows import Staging

# Each commit rewrites much of the index of keys, so the short rows of a table go in large batches.
SHORT_ROWS = 4000
_STOPS: dict[Outcome | None, StopReason] = {"wall": "wall", "denied": "wall", "robots": "robots"}
_SOUND_STOPS: list[StopReason] = ["sample", "known", "scope", "complete"]


def advance(store: Store, lease: Lease, chain: Chain, interrupted: threading.Event) -> bool:
    """False while another worker is at it."""
    if not lease.lead():
        return False
    run, control = store.runs.get(lease.run_id), RunControl(lease)
    if run.stop_reason or not _find_more(store, run, chain, control):
        _close(store, lease, run, chain, interrupted)
    lease.step_down()
    return True


def stop_for(outcome: Outcome | None, otherwise: StopReason) -> StopReason:
    return _STOPS.get(outcome, otherwise)


def _find_more(store: Store, run: Run, chain: Chain, control: RunControl) -> bool:
    if run.kind == "sample":
        wave = sample_wave(store.pages, run, chain)
    elif chain.config.rows:
        wave = scope_wave(store.pages, run, chain, chain.config.rows)
    else:
        counted = [n for n, link in chain.links.items() if isinstance(link.stage, Pager) and link.stage.total]
        plain = [number for number in counted if not chain.links[number].browser]
        return bool(plain and _is_online(run) and control.reread_shifted(plain))
    if wave:
        control.release(wave.pages, wave.reach)
    return wave is not None


def _is_online(run: Run) -> bool:
    return run.from_archive is None or run.refetch


def _close(store: Store, lease: Lease, run: Run, chain: Chain, interrupted: threading.Event) -> None:
    control, staging = RunControl(lease), Staging(lease)
    unread = _stage_rows(store, run, chain, staging, interrupted)
    if interrupted.is_set():
        return
    match_namesakes(lease, run.task_id)
    in_scope = staging.rows == chain.config.rows and not unread
    control.end_series(chain.series_stages, "sample" if run.kind == "sample" else "scope" if in_scope else None)
    stops = {name: _stop(store, run, links, control, in_scope, unread) for name, links in chain.sources.items()}
    # The sources that came to an end speak for the run, and the gate judges each of the others by itself.
    stop = min(
        stops.values(), key=lambda each: _SOUND_STOPS.index(each[0]) if each[0] in _SOUND_STOPS else len(_SOUND_STOPS)
    )
    named = {name: each for name, each in stops.items() if name}
    counts = dict(staging.counts)
    if run.kind == "full" and _is_online(run) and any(reason == "complete" for reason, _ in stops.values()):
        ended = run.model_copy(update={"stop_reason": stop[0], "source_stops": named})
        if (missing := confirm_removals(lease, chain, ended)) is None:
            return
        counts["rows_unconfirmed"] = missing.unconfirmed
    control.close(stop, named, staging.rows, counts)


def _stage_rows(store: Store, run: Run, chain: Chain, staging: Staging, interrupted: threading.Event) -> bool:
    """Tells whether a page that could hold some of them was left unread."""
    most, unread = chain.config.rows, False
    are_short = all(column.kind != "long_text" for column in chain.config.columns) and not chain.after
    for batch in batched(joined(store.pages, run.id, chain), SHORT_ROWS if are_short else CHUNK):
        rows = []
        for entry in batch:
            if not isinstance(entry, PageFacts):
                rows.append(entry)
            elif not unread:
                staging.add(rows, most)
                rows, unread = [], staging.rows != most
        staging.add(rows, most)
        if staging.rows == most or interrupted.is_set():
            break
    return unread


def _stop(store: Store, run: Run, links: list[Link], control: RunControl, in_scope: bool, unread: bool) -> Stop:
    """Why one source's chain stopped."""
    if run.stop_reason:
        return run.stop_reason, run.stop_detail
    endings = control.endings([link.number for link in links if link.many])
    if lost := _lost_page(store, run, links, endings):
        return stop_for(lost.outcome, "lost_page"), lost.error
    if unread and run.kind == "full":
        return "depth_budget", f"The budget of {run.budget.depth:,} links in a row is used up."
    if not in_scope and (unread or "sample" in endings):
        return "sample", None
    return "known" if "known" in endings else "scope" if in_scope or "scope" in endings else "complete", None


def _lost_page(store: Store, run: Run, links: list[Link], endings: set[Ending]) -> PageFacts | None:
    """A failed page of a list or a branch, since nothing shows what it held. A failed attachment marks its row."""
    first = links[0]
    if not first.many and all(page.failed for page in store.pages.of_run(run.id, stage=first.number)):
        return next(store.pages.of_run(run.id, stage=first.number), None)
    for link in links if "lost" in endings else ():
        if isinstance(link.stage, Pager) or (link.many and link.starts):
            pages = store.pages.of_run(run.id, stage=link.number)
            if lost := next((page for page in pages if page.ending == "lost"), None):
                return lost
    return None
