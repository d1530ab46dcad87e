"""The patterns of phrases.toml, compiled when first used."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from itertools import count

_DATA = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
_PART = re.compile(r"<([A-Z_]+)\d?>")
_GROUP = re.compile(r"\(\?P<([a-z_]+)\d?>")
_CHINESE = re.compile(r"[\u4e00-\u9fff]")


def _expand(pattern: str) -> str:
    return _PART.sub(lambda part: _expand(_DATA["parts"][part[1]]), pattern)


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    """A pattern may use a group's name several times, so each use is numbered."""
    numbers = count()
    return re.compile(_GROUP.sub(lambda group: f"(?P<{group[1]}__{next(numbers)}>", _expand(pattern)), re.IGNORECASE)


def phrases(text: str) -> list[tuple[str, re.Pattern[str]]]:
    """Each role with its patterns. Compiling is slow, so those for Chinese are left out where the text has none."""
    return [
        (phrase["role"], _compile(pattern))
        for phrase in _DATA["phrases"]
        if re.search(phrase.get("cue", ""), text, re.IGNORECASE)
        for pattern in phrase["patterns"]
        if is_chinese(text) or not is_chinese(pattern)
    ]


def notes() -> dict[str, re.Pattern[str]]:
    return {name: _compile(pattern) for name, pattern in _DATA["notes"].items()}


def grammar(name: str) -> re.Pattern[str]:
    return _compile(_DATA["grammar"][name])


def groups(found: re.Match[str], original: str | None = None) -> dict[str, str]:
    """The groups that matched, by name. `original` is a text of the same length to take them from."""
    text = original or found.string
    return {
        name.partition("__")[0]: text[found.start(name) : found.end(name)].strip()
        for name, value in found.groupdict().items()
        if value
    }


def is_chinese(text: str) -> bool:
    return bool(_CHINESE.search(text))


def in_english(text: str) -> str:
    """A description in another language that we know, with its small words in English and its names as they are."""
    if (own := _count(grammar("english"), text)) > 2:
        return text
    counts = {name: _count(_small_words(name), text) for name in _DATA["languages"]}
    language = max(counts, key=counts.__getitem__)
    if counts[language] <= max(own, 1):
        return text
    english: list[str] = list(_DATA["languages"][language]["words"].values())
    return _small_words(language).sub(
        lambda found: english[(found.lastindex or 1) - 1] + " " * (found[0][-1] in "'’"), text
    )


def _small_words(language: str) -> re.Pattern[str]:
    return _compile("|".join(rf"(\b(?:{each})(?:\b|(?<=['’])))" for each in _DATA["languages"][language]["words"]))


def _count(words: re.Pattern[str], text: str) -> float:
    """A single letter may be a word of any language, so it counts half."""
    return sum(min(len(word), 2) for word in {each[0].casefold() for each in words.finditer(text)}) / 2
