"""A model as evidence. Its answers are untrusted: each is checked, and what is wrong goes back to it as data."""
