"""The driver that needs no key: a parser for the description, and a ranker for what the page offers."""
