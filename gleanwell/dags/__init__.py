"""Gleanwell's DAGs. A DAG file needs one line: `globals().update(gleanwell.dags.load())`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from airflow.sdk import DAG, BaseNotifier

__all__ = ["load"]


def load(notifiers: Sequence[BaseNotifier] = ()) -> dict[str, DAG]:
    """The fixed DAGs, and one for each scheduled task. Each notifier is sent alerts as `{{ gleanwell_alert }}`."""
    from gleanwell.dags.definitions import all_dags

    return {dag.dag_id: dag for dag in all_dags(notifiers)}
