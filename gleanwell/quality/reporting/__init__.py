"""A run's report for people: in the terminal, as JSON, and as one HTML page."""
