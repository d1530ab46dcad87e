"""What the workers of a run share while it lasts."""
