"""A wanted field as the ranker sees it: its concepts, and how well a name on the page describes it."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from gleanwell.agents.candidates.candidate import Name
from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.agents.drivers.builtin.words.lexicon import Terms, terms
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Kind
from gleanwell.schemas.requirement import Wanted

ROLES = {
    "title": ("title", "subject"),
    "person": ("author", "editor", "user", "director", "artist", "source"),
    "prose": ("body", "instructions"),
    "summary": ("summary", "description", "quote"),
    "image": ("image",),
    "money": ("price", "amount", "salary"),
}
"""Concepts whose values stand in the same sort of place on most sites."""
# Another wording than the user's own counts for this much of it.
_REWORDED = 0.85


@dataclass(frozen=True)
class Target:
    wanted: Wanted
    subject: frozenset[str] = frozenset()
    """The description's words for the rows themselves."""
    order: str | None = None
    """The order of day and month, where a hint gives it."""
    is_first: bool = False
    """People ask first for what a row is, often in a word that no vocabulary has."""
    _likeness: dict[Name, float] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def name(self) -> str:
        return self.wanted.name

    @cached_property
    def words(self) -> str:
        return lexicon.plainly(self.wanted.words)

    @cached_property
    def terms(self) -> Terms:
        return terms(self.words)

    @cached_property
    def kind(self) -> Kind | None:
        return self.wanted.kind or (None if self.wanted.implied else lexicon.kind_of(self.words))

    @cached_property
    def concept(self) -> str:
        """What the value is. "Author name" is an author, and "school" in a list of schools is a title."""
        concept = lexicon.head(self.words)
        if self.terms[-2:] == ("file", "name") or fold(self.words) == "filename":
            return "file_name"
        if concept in ("name", "title") and self.narrowing and lexicon.is_concept(self.narrowing[-1]):
            return self.narrowing[-1]
        about_rows = lexicon.is_slight(concept, self.subject) and lexicon.kind_of(self.words) is None
        return "title" if (about_rows or self.wanted.implied) and concept != "quote" else concept

    @cached_property
    def role(self) -> str:
        if role := next((role for role, concepts in ROLES.items() if self.concept in concepts), None):
            return role
        return "identifier" if lexicon.is_identifier(self.words) else self.kind or "text"

    @cached_property
    def narrowing(self) -> Terms:
        """The words that say which one is meant, as "agenda" in "agenda link"."""
        concept = lexicon.head(self.words)
        return tuple(term for term in self.terms if term != concept and not lexicon.is_slight(term, self.subject))

    @cached_property
    def wordings(self) -> dict[Terms, float]:
        """Each way to say it, with its weight."""
        wanted = self.wanted
        if wanted.label:
            return {terms(wanted.label): 1.0}
        others = [lexicon.second_sense(self.words) or "", *["title", "name"] * (self.concept == "title")]
        others += [f"{event} date" for event in lexicon.usual_dates(self.subject) if self.terms == ("date",)]
        others += ["product code", "sku"] * (self.role == "identifier" and self.concept in ("code", "number", "id"))
        own = [self.words, wanted.words, *wanted.also, f"{self.words} {wanted.unit or ''}"]
        return {terms(words): _REWORDED for words in others if words} | {terms(words): 1.0 for words in own}

    def is_called(self, name: Name) -> bool:
        """Whether the name is the user's very words."""
        own = [self.wanted.label] if self.wanted.label else [self.wanted.words, self.words, *self.wanted.also]
        return any(_letters(name.text) == _letters(words) != "" for words in own)

    def is_its_unit(self, name: Name) -> bool:
        """The servings are not the calories per serving."""
        said = terms_of(name)
        return bool(said) and " per " in self.wanted.words and said == terms(self.wanted.words.partition(" per ")[2])

    def likeness(self, name: Name) -> float:
        """From 0 to 1. A date, a link or a count says by its kind what it is, so its name only has to say which."""
        if self.is_its_unit(name):
            return 0.0
        if name not in self._likeness:
            concept, said = lexicon.head(self.words), terms_of(name)
            unit = lexicon.measured_in(name.text)
            is_implied = self.kind in ("date", "url") or concept in ("count", "amount") or bool(self.wanted.unit)
            is_implied = is_implied or bool(unit and lexicon.closeness(unit, concept))
            is_part = name.origin in ("label", "key") and _letters(name.text) in map(
                _letters, self.wanted.words.split()
            )
            best = max(float(self.is_called(name)), 0.6 * is_part)
            for wording, weight in self.wordings.items():
                if any(lexicon.closeness(one, other) for one in wording for other in said):
                    offered = (*said, concept) if is_implied and concept in set(wording) - set(said) else said
                    best = max(best, weight * lexicon.similarity(wording, offered, self.subject))
            self._likeness[name] = best
        return self._likeness[name]

    def spelling(self, name: Name) -> float:
        """How alike the two are spelt, which finds words that no vocabulary has, short forms and cognates."""
        return _spelling(self.wanted.label or self.wanted.words, name.text)


def terms_of(name: Name) -> Terms:
    return terms(name.text, name.origin in ("markup", "context", "key")) or terms(
        name.text * (name.origin == "key" or name.text.isalpha())
    )


@lru_cache(50_000)
def _letters(name: str) -> str:
    return re.sub(r"[^\w#%]|_", "", fold(name))


@lru_cache(50_000)
def _pairs(name: str) -> frozenset[str]:
    letters = _letters(name)
    return frozenset(letters[n : n + 2] for n in range(len(letters) - 1)) if letters.isascii() else frozenset(letters)


@lru_cache(50_000)
def _spelling(words: str, name: str) -> float:
    short, long = sorted((_letters(words), _letters(re.sub(r"\(.*", "", name))), key=len)
    initials = "".join(word[0] for word in max(words, name, key=len).casefold().split())
    is_short_form = 2 < len(short) < 6 and short[0] == long[0] and re.match(".*".join(map(re.escape, short)), long)
    shared = 2 * len(_pairs(words) & _pairs(name)) / (len(_pairs(words)) + len(_pairs(name)) or 1)
    return max(
        shared,
        0.6 * bool(is_short_form or (len(short) > 1 and short == initials)),
        0.7 * (len(short) > 3 and long.startswith(short)),
    )
