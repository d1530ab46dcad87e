"""Chooses again only the slots at fault, and leaves the rest of a config as it is."""
