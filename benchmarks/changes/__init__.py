"""Changes the trial sites after a task is stored, and counts what is published, refused and healed."""
