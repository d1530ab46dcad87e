"""Once a run's frontier is drained: find more to read, or stage its rows and record why it stopped."""

import threading

from gleanwell.collectors.chain import Chain
from gleanwell.collectors.joining import batched, joined
from gleanwell.collectors.sampling import sample_wave, scope_wave
from gleanwell.schemas.config import Pager
from gleanwell.schemas.documents import Outcome
from gleanwell.schemas.runs import Ending, PageFacts, Run, StopReason
from gleanwell.store import Store
from gleanwell.store.database import CHUNK
from gleanwell.store.leases import Lease
from gleanwell.store.rows import Staging
from gleanwell.store.steering import Steering

_STOPS: dict[Outcome | None, StopReason] = {"wall": "wall", "denied": "wall", "robots": "robots"}


def advance(store: Store, lease: Lease, chain: Chain, interrupted: threading.Event) -> bool:
    """False while another worker is at it."""
    if not lease.lead():
        return False
    run, steering = store.runs.get(lease.run_id), Steering(lease)
    if run.stop_reason or not _find_more(store, run, chain, steering):
        _close(store, lease, run, chain, interrupted)
    lease.step_down()
    return True


def stop_for(outcome: Outcome | None, otherwise: StopReason) -> StopReason:
    return _STOPS.get(outcome, otherwise)


def _find_more(store: Store, run: Run, chain: Chain, steering: Steering) -> bool:
    if run.kind == "sample":
        wave = sample_wave(store.pages, run, chain)
    elif chain.config.rows:
        wave = scope_wave(store.pages, run, chain, chain.config.rows)
    else:
        counted = [n for n, link in chain.links.items() if isinstance(link.stage, Pager) and link.stage.total]
        plain = [number for number in counted if not chain.links[number].browser]
        return bool(plain and (run.from_archive is None or run.refetch) and steering.read_again(plain))
    if wave:
        steering.release(wave.pages, wave.reach)
    return wave is not None


def _close(store: Store, lease: Lease, run: Run, chain: Chain, interrupted: threading.Event) -> None:
    steering, staging, most = Steering(lease), Staging(lease), chain.config.rows
    unread: PageFacts | None = None
    for batch in batched(joined(store.pages, run.id, chain), CHUNK):
        if interrupted.is_set():
            return
        rows = []
        for entry in batch:
            if not isinstance(entry, PageFacts):
                rows.append(entry)
            elif unread is None:
                staging.add(rows, most)
                rows, unread = [], entry if staging.rows != most else None
        staging.add(rows, most)
        if staging.rows == most:
            break
    in_scope = staging.rows == most and unread is None
    left: Ending | None = "sample" if run.kind == "sample" else "scope" if in_scope else None
    steering.end_series(chain.series_stages, left)
    if run.stop_reason:
        reason, detail = run.stop_reason, run.stop_detail
    elif lost := _lost_page(store, run, chain, steering):
        reason, detail = stop_for(lost.outcome, "lost_page"), lost.error
    elif unread and run.kind == "full":
        reason, detail = "depth_budget", f"The budget of {run.budget.depth:,} links in a row is used up."
    else:
        reason, detail = _true_end(steering.endings(chain.series_stages), in_scope, unread is not None), None
    steering.close(reason, detail, staging.rows, dict(staging.counts))


def _lost_page(store: Store, run: Run, chain: Chain, steering: Steering) -> PageFacts | None:
    """A failed page that leaves no marked row behind, so that nothing shows what is missing."""
    first = chain.first
    if not first.many and all(page.failed for page in store.pages.of_run(run.id, stage=first.number)):
        return next(store.pages.of_run(run.id, stage=first.number), None)
    if "lost" not in steering.endings(chain.series_stages):
        return None
    pages = (page for stage in chain.series_stages for page in store.pages.of_run(run.id, stage=stage))
    lost = (page for page in pages if page.ending == "lost")
    return next((page for page in lost if page.stage == first.number or page.number > 1 or not page.failed), None)


def _true_end(endings: set[Ending], in_scope: bool, left_unread: bool) -> StopReason:
    if not in_scope and (left_unread or "sample" in endings):
        return "sample"
    if "known" in endings:
        return "known"
    return "scope" if in_scope or "scope" in endings else "complete"
