"""A wanted field as the ranker sees it: its concepts, and how well a name on the page describes it."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from gleanwell.agents.candidates.candidate import Name
from gleanwell.agents.drivers.builtin.ranking.weights import mean
from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.agents.drivers.builtin.words.lexicon import Terms, terms
from gleanwell.agents.drivers.builtin.words.spelling import letters, of_names, of_words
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
# What names a row is often called just that.
_USUAL = 0.6
# A unit says what sort of value a figure is, and not which.
_BY_UNIT = 0.7
_NAMED = ("person", "organisation")
_MARKUP = ("markup", "address", "context", "key")


@dataclass(frozen=True)
class Target:
    wanted: Wanted
    subject: frozenset[str] = frozenset()
    """The description's words for the rows themselves."""
    order: str | None = None
    """The order of day and month, where a hint gives it."""
    is_first: bool = False
    """People ask first for what a row is, or just after its date, often in a word that no vocabulary has."""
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

    @property
    def _is_the_subject(self) -> bool:
        """As the school is in "each school with its area"."""
        return self.wanted.implied and self.is_first

    @cached_property
    def kind(self) -> Kind | None:
        return self.wanted.kind or (None if self._is_the_subject else lexicon.kind_of(self.words))

    @cached_property
    def concept(self) -> str:
        """What the value is. "Author name" is an author, and "school" in a list of schools is a title."""
        concept = lexicon.head(self.words)
        if self.terms[-2:] == ("file", "name") or fold(self.words) == "filename":
            return "file_name"
        if concept in ("name", "title") and self.narrowing and lexicon.has_a_name(whose := self.narrowing[-1]):
            return whose if concept == "name" or whose in ("role", "journal") else concept
        about_rows = lexicon.is_slight(concept, self.subject) and lexicon.kind_of(self.words) is None
        return "title" if (about_rows or self._is_the_subject) and concept != "quote" else concept

    @cached_property
    def role(self) -> str:
        if role := next((role for role, concepts in ROLES.items() if self.concept in concepts), None):
            return role
        return "identifier" if lexicon.is_identifier(self.words) else self.kind or "text"

    @cached_property
    def names_the_row(self) -> bool:
        """A title does. So may a first field such as "gem" or "board name"."""
        is_someone = not lexicon.is_name(self.concept) and any(lexicon.are_kin(self.concept, each) for each in _NAMED)
        is_open = is_someone or not lexicon.is_concept(self.concept) or not {"name", "title"}.isdisjoint(self.terms)
        return self.role == "title" or (self.is_first and self.role == "text" and is_open)

    @cached_property
    def measure(self) -> str | None:
        """What its unit measures, if it has one."""
        return lexicon.unit_of(self.wanted.unit or "") or lexicon.measure_of(self.concept)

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
        others += [self.words.removesuffix(" name")] * (self.concept in self.narrowing)
        own = [self.words, wanted.words, *wanted.also, f"{self.words} {wanted.unit or ''}"]
        usual: dict[Terms, float] = {("name",): _USUAL, ("title",): _USUAL} if self.names_the_row else {}
        return usual | {terms(words): _REWORDED for words in others if words} | {terms(words): 1.0 for words in own}

    def is_called(self, name: Name) -> bool:
        """Whether the name is the user's very words."""
        own = [self.wanted.label] if self.wanted.label else [self.wanted.words, self.words, *self.wanted.also]
        return any(letters(name.text) == letters(words) != "" for words in own)

    def is_its_unit(self, name: Name) -> bool:
        """The servings are not the calories per serving."""
        said = terms_of(name)
        return bool(said) and " per " in self.wanted.words and said == terms(self.wanted.words.partition(" per ")[2])

    def likeness(self, name: Name) -> float:
        """From 0 to 1."""
        if name not in self._likeness:
            is_part = name.origin in ("label", "key") and letters(name.text) in map(letters, self.wanted.words.split())
            best = max(float(self.is_called(name)), 0.6 * is_part, self._by_concepts(name))
            self._likeness[name] = 0.0 if self.is_its_unit(name) else best
        return self._likeness[name]

    def heads_its_titles(self, name: Name) -> bool:
        """A column that is headed "Item" or "Film" has the rows' names."""
        said = terms_of(name) if self.concept == "title" and name.origin == "label" else ()
        return bool(said) and all(lexicon.is_slight(term, self.subject) for term in said)

    def _by_concepts(self, name: Name) -> float:
        """A date, a link or a count says by its kind what it is, so its name only has to say which."""
        concept, said, unit = lexicon.head(self.words), terms_of(name), lexicon.measured_in(name.text)
        is_implied = self.kind in ("date", "url") or concept in ("count", "amount") or bool(self.wanted.unit)
        is_implied = is_implied or bool(unit and lexicon.closeness(unit, concept))
        is_unit = name.origin in ("before", "after") and self.measure and _unit_beside(name) == self.measure
        best = _BY_UNIT * bool(is_unit and not lexicon.is_marked(self.terms))
        for wording, weight in self.wordings.items():
            if any(lexicon.closeness(one, other) for one in wording for other in said):
                offered = (*said, concept) if is_implied and concept in set(wording) - set(said) else said
                best = max(best, weight * lexicon.similarity(wording, offered, self.subject))
        return best

    def spelling(self, name: Name) -> float:
        return of_names(self.wanted.label or self.wanted.words, name.text)

    def words_met(self, name: Name) -> float:
        """How many of the field's words the name has, each by its meaning or by its spelling."""
        return _words_met(self.wanted.label or self.words, name, self.subject)


def _unit_beside(name: Name) -> str | None:
    return lexicon.unit_of((name.text.split() or [""])[0 if name.origin == "after" else -1])


def terms_of(name: Name) -> Terms:
    if name.origin in ("label", "key") and (said := lexicon.bare_label(name.text)):
        return said
    return terms(name.text, name.origin in _MARKUP) or terms(name.text * (name.origin == "key" or name.text.isalpha()))


@lru_cache(50_000)
def _words_met(words: str, name: Name, subject: frozenset[str]) -> float:
    said, meant = lexicon.words_of(name.text, name.origin in _MARKUP), terms_of(name)
    met = total = 0.0
    for word in lexicon.words_of(words):
        weight = 0.3 if all(lexicon.is_slight(term, subject) for term in terms(word)) else 1.0
        # A compound, or a run of Chinese characters, has several meanings to meet.
        by_meaning = mean([max((lexicon.closeness(term, other) for other in meant), default=0) for term in terms(word)])
        met += weight * max((by_meaning, *(of_words(word, other) for other in said)))
        total += weight
    return met / (total or 1)
