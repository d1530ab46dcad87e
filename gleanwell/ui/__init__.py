"""Gleanwell's pages, inside Airflow's UI."""
