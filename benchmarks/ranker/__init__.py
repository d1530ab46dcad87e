"""Trains the built-in ranker on the trials, and measures it by cross-validation."""
