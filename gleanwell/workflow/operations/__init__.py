"""Looking after stored tasks: schedules, health, alerts, metrics and backups."""
