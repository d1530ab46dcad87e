"""How alike two names are spelt. It finds what no vocabulary has: cognates, short forms and other endings."""

import re
from functools import lru_cache

from gleanwell.agents.drivers.builtin.words.lexicon import unaccented
from gleanwell.extraction.text import fold

# European languages write the same sound in these ways.
_SOUNDS = str.maketrans({"c": "k", "q": "k", "z": "k", "y": "i", "j": "i", "w": "v"})


@lru_cache(50_000)
def letters(name: str) -> str:
    return re.sub(r"[^\w#%]|_", "", fold(name))


@lru_cache(50_000)
def _pairs(name: str) -> frozenset[str]:
    own = letters(name)
    return frozenset(own[n : n + 2] for n in range(len(own) - 1)) if own.isascii() else frozenset(own)


def _shared_pairs(one: str, other: str) -> float:
    return 2 * len(_pairs(one) & _pairs(other)) / (len(_pairs(one)) + len(_pairs(other)) or 1)


@lru_cache(50_000)
def of_names(words: str, name: str) -> float:
    """From 0 to 1, for two whole names."""
    short, long = sorted((letters(words), letters(re.sub(r"\(.*", "", name))), key=len)
    initials = "".join(word[0] for word in max(words, name, key=len).casefold().split())
    is_short_form = 2 < len(short) < 6 and short[0] == long[0] and re.match(".*".join(map(re.escape, short)), long)
    return max(
        _shared_pairs(words, name),
        0.6 * bool(is_short_form or (len(short) > 1 and short == initials)),
        0.7 * (len(short) > 3 and long.startswith(short)),
    )


@lru_cache(50_000)
def _sound(word: str) -> str:
    return re.sub(r"(.)\1", r"\1", unaccented(word).replace("ph", "f").replace("th", "t").translate(_SOUNDS))


@lru_cache(100_000)
def of_words(one: str, other: str) -> float:
    """From 0 to 1, for two single words: "origin" and "originating", or "capacity" and "Kapazität"."""
    short, long = sorted((_sound(one), _sound(other)), key=len)
    if one == other or len(short) < 4 or short.isdecimal():
        return float(one == other)
    opening = next((n for n, letter in enumerate(short) if letter != long[n]), len(short))
    if opening >= max(5, 0.7 * len(short)) or (opening == len(short) and len(long) - opening < 3):
        return 0.85
    return 0.7 if len(short) > 4 and (short in long or _shared_pairs(short, long) >= 0.7) else 0.0
