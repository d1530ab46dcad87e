"""The steps of a run: start → collect → gate → publish → deliver. None of them uses a model."""

import logging
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Literal

from gleanwell.collectors.chain import pinned
from gleanwell.collectors.checks import check_config
from gleanwell.collectors.engine import OnProgress, work
from gleanwell.collectors.sampling import SAMPLE_PAGES
from gleanwell.extraction.filtering import holds
from gleanwell.schemas import plugins
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Config, Reader, SearchStage
from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.filters import DateRange
from gleanwell.schemas.report import Report
from gleanwell.schemas.runs import Run, RunKind
from gleanwell.schemas.tasks import Version
from gleanwell.store import Store, publishing
from gleanwell.web.credentials import Secrets
from gleanwell.workflow.shipments import run_shipment
from gleanwell.workflow.tasks import prune

log = logging.getLogger("gleanwell.runs")


def start(
    store: Store,
    version_id: int,
    kind: RunKind = "full",
    *,
    scheduled_at: datetime | None = None,
    covers_since: datetime | None = None,
    budget: Mapping[str, int] | None = None,
    from_archive: int | None = None,
    refetch: bool = False,
) -> int:
    """Pin a config version, which may be a draft, and give the run's id. An interrupted full run is taken up again.

    `budget` overrides some of the config's, and a larger one lets a run that exhausted it go on.
    """
    version = store.versions.get(version_id)
    config = version.config
    check_config(config)
    for reporter in store.settings.metrics_reporters:
        plugins.load("metrics_reporters", reporter)
    observed_at = None
    if from_archive is not None:
        source = store.runs.get(from_archive)
        if source.task_id != version.task_id or source.pruned:
            why = "was pruned" if source.pruned else "belongs to another task"
            raise UsageError(f"Run {source.id} {why}.", "`gleanwell show NAME` lists a task's runs.")
        scheduled_at, covers_since, observed_at = source.scheduled_at, source.covers_since, source.observed_at
    run = store.runs.open(
        version,
        kind,
        budget or {},
        timedelta(hours=store.settings.resume_hours),
        scheduled_at=scheduled_at,
        covers_since=covers_since,
        observed_at=observed_at,
        from_archive=from_archive,
        refetch=refetch,
        incremental=kind == "full" and (source.incremental if from_archive else _may_stop_early(store, version)),
        reach=SAMPLE_PAGES if kind == "sample" else config.rows and 1,
    )
    _log(store, run, "resumed" if run.pages else "started")
    return run.id


def collect(
    store: Store,
    run_id: int,
    progress: OnProgress | None = None,
    *,
    preloaded: Mapping[Request, Document] | None = None,
    secrets: Secrets | None = None,
    workers: int = 1,
) -> Run:
    """Read the pages and stage the rows. What the site does wrong is recorded for the gate, not raised."""
    if workers > 1:
        from gleanwell.workflow.workers import further_workers

        with further_workers(store, run_id, workers - 1):
            work(store, run_id, progress, preloaded, secrets)
    else:
        work(store, run_id, progress, preloaded, secrets)
    run = store.runs.get(run_id)
    _log(store, run, "collected")
    return run


def gate(store: Store, run_id: int) -> Report:
    """Judge a collected run, and keep the report with it."""
    from gleanwell.quality.gate import judge

    run = store.runs.get(run_id)
    if run.report:
        return run.report
    if run.state != "collected":
        raise UsageError(f"Run {run_id} has not finished collecting.", "Run the task again to go on with it.")
    report = judge(store, run_id)
    store.runs.set_report(run_id, report)
    run = store.runs.get(run_id)
    _log(store, run, "judged")
    for reporter in store.settings.metrics_reporters:
        facts = {"task": store.tasks.get(run.task_id).name, "run": run.id, "kind": run.kind, "passed": report.passed}
        try:
            plugins.load("metrics_reporters", reporter)(facts, store.runs.counters(run_id) | {"rows": run.rows})
        except OSError as error:
            log.warning("The metrics reporter `%s` failed: %s", reporter.name, error, extra={"facts": facts})
    return report


def publish(store: Store, run_id: int, *, accepted_by: str | None = None) -> Run:
    """Make a passed run's rows the task's, and its draft version active. A person may accept a failed run."""
    run = store.runs.get(run_id)
    config = pinned(store.versions.get(run.version_id).config, run)
    complete = run.stop_reason in ("complete", "scope")
    publishing.publish(store.database, run_id, (lambda row: _fate(config, run, row)) if complete else None, accepted_by)
    if days := store.settings.retention_days:
        prune(store, days)
    run = store.runs.get(run_id)
    _log(store, run, "published")
    return run


def published_rows(store: Store, run_id: int) -> Iterator[Row]:
    """The task's rows as a published run left them, in the site's order where the run saw them all."""
    return run_shipment(store, run_id).rows()


def _may_stop_early(store: Store, version: Version) -> bool:
    incremental = version.config.incremental
    swept = incremental and store.runs.last_sweep(version.task_id, version.id)
    return bool(incremental and swept and datetime.now(UTC) - swept < timedelta(incremental.sweep_days))


def _fate(config: Config, run: Run, row: Row) -> Literal["removed", "lapsed"]:
    """A row that was not seen is gone from the site only if the run would have given it."""
    readers = [stage for stage in config.stages if isinstance(stage, Reader)]
    windows = [condition for stage in readers for condition in stage.keep if isinstance(condition, DateRange)]
    windows += [stage.time_range.window for stage in readers if isinstance(stage, SearchStage) and stage.time_range]
    inside = all(holds(window, row, run.scheduled_at.date()) for window in windows)
    return "removed" if inside and run.stop_reason == "complete" else "lapsed"


def _log(store: Store, run: Run, event: str) -> None:
    if log.isEnabledFor(logging.INFO):
        facts = {"task": store.tasks.get(run.task_id).name, "run": run.id, "status": run.state, "rows": run.rows}
        log.info(event, extra={"facts": facts | {"stop_reason": run.stop_reason, "error": run.stop_detail}})
