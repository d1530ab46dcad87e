"""The steps, as plain functions of ids. The command line and the DAGs call the same ones."""
