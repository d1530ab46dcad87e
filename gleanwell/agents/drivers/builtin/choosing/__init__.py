"""How evidence chooses among candidates: a few named signals, the same for words, examples and a model."""
