"""Trains the tagger that finds a description's fields, and measures it by cross-validation."""
