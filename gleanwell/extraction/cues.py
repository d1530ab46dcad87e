"""The words by which pages mark pagers, walls, totals and dates, loaded from cues.toml."""

import re
import tomllib
from functools import cache
from importlib.resources import files

_DATA = tomllib.loads(files(__package__).joinpath("cues.toml").read_text("utf-8"))


@cache
def cue(name: str) -> re.Pattern[str]:
    return re.compile(_DATA[name], re.IGNORECASE)


@cache
def amounts(name: str) -> dict[str, str]:
    """Each word of a table, with the amount that it stands for."""
    return {word.replace("_", " "): amount for amount, words in _DATA[name].items() for word in words.split()}
