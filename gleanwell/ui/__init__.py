"""Gleanwell's pages, inside Airflow's UI."""

AIRFLOW_APP = "gleanwell.airflow"
"""The key under which a request's scope holds Airflow's own app, whose public API the pages call."""
