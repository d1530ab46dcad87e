"""Who decides while a config is written: a model, or the built-in parser and ranker."""
