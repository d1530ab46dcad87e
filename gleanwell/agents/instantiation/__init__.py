"""The instantiation agent: a Plan → slots → a Config."""
