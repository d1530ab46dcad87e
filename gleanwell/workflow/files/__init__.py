"""Configs and tasks as files, out and in."""
