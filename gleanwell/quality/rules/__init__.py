"""The quality rules. Each is a function from the evidence to what it saw, with a declaration of where it applies."""
