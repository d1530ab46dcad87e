"""The steps of a run: start → collect → gate → publish → deliver. None of them uses a model."""

import logging
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta

from gleanwell.collectors.chain import Chain
from gleanwell.collectors.checks import check_config
from gleanwell.collectors.engine import OnProgress, work
from gleanwell.collectors.removals import Fates
from gleanwell.collectors.sampling import SAMPLE_PAGES
from gleanwell.schemas import plugins
from gleanwell.schemas.base import Row
from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.report import Report
from gleanwell.schemas.runs import Run, RunKind
from gleanwell.schemas.tasks import Version
from gleanwell.store import Store
from gleanwell.store.published import publishing
from gleanwell.web.credentials import Secrets
from gleanwell.workflow.operations.tasks import compact, prune
from gleanwell.workflow.runs.shipments import run_shipment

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
    observed_at, schedule = None, store.tasks.get(version.task_id).schedule
    # UTC is what a config has when nobody named the source's zone.
    timezone = schedule.timezone if schedule and config.timezone == "UTC" else None
    if from_archive is not None:
        source = store.runs.get(from_archive)
        if source.task_id != version.task_id or source.pruned:
            why = "was pruned" if source.pruned else "belongs to another task"
            raise UsageError(f"Run {source.id} {why}.", "`gleanwell show NAME` lists a task's runs.")
        scheduled_at, covers_since, observed_at = source.scheduled_at, source.covers_since, source.observed_at
        timezone = source.timezone
    run = store.runs.open(
        version,
        kind,
        budget or {},
        timedelta(hours=store.settings.resume_hours),
        scheduled_at=scheduled_at,
        covers_since=covers_since,
        observed_at=observed_at,
        timezone=timezone,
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
        from gleanwell.workflow.runs.workers import further_workers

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
    fates = Fates(Chain(store.versions.get(run.version_id).config, run), run)
    publishing.publish(store.database, run_id, fates if run.stop_reason in ("complete", "scope") else None, accepted_by)
    compact(store, run.task_id)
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


def _log(store: Store, run: Run, event: str) -> None:
    if log.isEnabledFor(logging.INFO):
        facts = {"task": store.tasks.get(run.task_id).name, "run": run.id, "status": run.state, "rows": run.rows}
        log.info(event, extra={"facts": facts | {"stop_reason": run.stop_reason, "error": run.stop_detail}})
