"""Publishes a run that the gate refused, on a person's word."""

from gleanwell.quality.gate import make_baseline
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.runs import Run
from gleanwell.store import Store
from gleanwell.workflow.runs import running


def accept(store: Store, run_id: int, by: str, *, baseline: bool = False) -> Run:
    """A run that was accepted before can still be made the baseline."""
    run = store.runs.get(run_id)
    if run.state != "failed" and not run.accepted_by:
        raise UsageError(
            f"Run {run_id} is {run.state}, and only a refused run can be accepted.", "Nothing was changed."
        )
    run = running.publish(store, run_id, accepted_by=by)
    if baseline:
        make_baseline(store, run_id)
    return run
