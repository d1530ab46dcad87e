"""From a requirement to a chain of filled stages: where to start, what to read, and how to go on."""
