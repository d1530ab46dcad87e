"""Gleanwell's DAGs. Copy this file into the DAG folder of an Airflow that has the package installed."""

import gleanwell.dags

globals().update(gleanwell.dags.load())
