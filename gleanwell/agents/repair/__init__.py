"""Findings and objections → feedback and blacklist entries for the next attempt."""
