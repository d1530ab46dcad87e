"""The ways to read a candidate's text as the kind of value that a field needs."""
