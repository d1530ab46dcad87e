"""Published rows: how they get there, their history, and their way to the sinks."""
