"""The signals that rank a candidate for a field: its name, its role in the record, and its fill."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from statistics import mean

from gleanwell.agents.candidates.candidate import Candidate, Name, Offer, Origin, Trait
from gleanwell.agents.candidates.markup import classes, sign
from gleanwell.agents.drivers.builtin.choosing.shaping import (
    FILE_SIZE,
    MONEY,
    PATTERNS,
    PLAIN_NUMBER,
    asks_for_an_end,
    link_texts,
)
from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.agents.drivers.builtin.words.lexicon import Terms, similarity, terms
from gleanwell.extraction.dates import is_range, mentions
from gleanwell.extraction.selecting import select
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Kind, Value
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import Css

_TRUST: dict[Origin, float] = {"label": 1.0, "key": 0.95, "markup": 0.85, "context": 0.5}
EXACT = 1.05
"""The name signal of a label that is the field's own words."""
_SAME_STEMS = 0.9
# How surely each trait marks a record's title, and its own link.
_TITLE: dict[Trait, float] = {
    "page_title": 1.0,
    "heading": 0.85,
    "link_text": 0.72,
    "emphasis": 0.66,
    "first_column": 0.66,
}
_LINK: dict[Trait, float] = {"page_title": 1.0, "heading": 0.92, "titled": 0.8, "link": 0.68}
# A value that has the right shape and nothing else to speak for it.
_BY_SHAPE = 0.72
# How much each trait takes away from a value that is wanted as it stands.
FLAWS: dict[Trait, float] = {"container": 0.7, "part": 0.88, "trimmed": 0.86, "tooltip": 0.82, "unseen": 0.93}
PROSE_LENGTH, LONGEST_NAME = 40, 120
# A column that only its values speak for, and how many of them it takes.
_BY_VALUES, _ENOUGH_VALUES = 0.62, 5
# "The vacancy" or "the product" is what the source calls its title or name.
_THE_ROWS_NAME = 0.85
_QUANTITIES = frozenset({"number", "count", "total"})
# Looking like an identifier is not enough by itself, but it is together with a name that is partly right.
_LIKE_AN_ID = 0.5
_ID = re.compile(r"(?=.*\d\d)[\w,./#-]{4,25}", re.ASCII)


@dataclass(frozen=True)
class Aim:
    """A wanted field as concepts."""

    wanted: Wanted
    slight: frozenset[str] = frozenset()
    """The description's words for the rows themselves."""
    namings: dict[tuple[Name, Kind | None], float] = field(default_factory=dict, compare=False, repr=False)
    """How well each name met so far describes the field."""

    @cached_property
    def terms(self) -> Terms:
        return terms(self.wanted.words)

    @cached_property
    def kind(self) -> Kind | None:
        return self.wanted.kind or lexicon.kind_of(self.wanted.words)

    @cached_property
    def concept(self) -> str:
        """What the value is. "Author name" is an author, and "school" in a list of schools is a title."""
        concept = lexicon.head(self.wanted.words)
        if self.terms[-2:] == ("file", "name") or fold(self.wanted.words) == "filename":
            return "file_name"
        if concept in ("name", "title") and self.narrowing and lexicon.is_concept(self.narrowing[-1]):
            return self.narrowing[-1]
        about_rows = self.wanted.implied or lexicon.is_slight(concept, self.slight)
        return "title" if concept == "title" or (about_rows and self.kind is None and concept != "quote") else concept

    @cached_property
    def usual_dates(self) -> frozenset[str]:
        """Concepts that do not change which date is meant."""
        return lexicon.usual_dates(self.slight)

    @cached_property
    def narrowing(self) -> Terms:
        """The words that say which one is meant, as "agenda" in "agenda link"."""
        concept = lexicon.head(self.wanted.words)
        return tuple(term for term in self.terms if term != concept and not lexicon.is_slight(term, self.slight))


def true_names(candidate: Candidate, offer: Offer) -> list[Name]:
    """A link is named by its text only if it has that text in every record: the last link is not always Minutes."""
    said = [set(terms(text, True)) for text in set(link_texts(candidate, offer))]
    return [n for n in candidate.names if n.origin != "markup" or len({set(n.terms) <= words for words in said}) < 2]


def strays(candidate: Candidate, offer: Offer) -> bool:
    """Named by the box around it, a loose selector finds something outside any such box in some records."""
    if candidate.witness is None or offer.rule is None or not isinstance(source := candidate.rule.source, Css):
        return False
    _, _, element = candidate.witness
    box = next((each for each in (element, *list(element.iterancestors())[:2]) if classes(each)), None)
    if box is None or box is candidate.witness[0] or any(name in source.selector for name in classes(box)):
        return False
    found = (first for record in offer.records for first in select(record.element, source.selector)[:1])
    return any(all(classes(box)[0] not in classes(e) for e in (each, *each.iterancestors())) for each in found)


def name_signal(aim: Aim, names: list[Name], kind: Kind | None) -> float:
    return max((_naming(aim, name, kind) for name in names), default=0.0)


def _naming(aim: Aim, name: Name, kind: Kind | None) -> float:
    """A date or a link says by its kind what it is, so its name only has to say which one."""
    if (name, kind) not in aim.namings:
        wanted, concept = aim.wanted, lexicon.head(aim.wanted.words)
        unit = lexicon.measured_in(name.text)
        implied = (
            (kind in ("date", "url") and (aim.kind is not None or lexicon.is_concept(concept)))
            or bool(unit and lexicon.closeness(unit, concept))
            or (kind == "number" and concept in ("count", "amount"))
        )
        texts = [wanted.label] if wanted.label else [wanted.words, *wanted.also, f"{wanted.words} {wanted.unit or ''}"]
        if aim.terms == ("date",) and not wanted.label and set(name.terms) - {"date"} <= aim.usual_dates:
            texts.append(name.text)
        best = EXACT * (_letters(name.text) == _letters(texts[0]) != "")
        if len(stems := lexicon.stems(texts[0])) > 1 and stems == lexicon.stems(name.text):
            best = max(best, _SAME_STEMS)
        for wording in dict.fromkeys(map(terms, texts)):
            if any(lexicon.closeness(one, other) for one in wording for other in name.terms):
                offered = (
                    (*name.terms, concept) if implied and concept in set(wording) - set(name.terms) else name.terms
                )
                best = max(best, similarity(wording, offered, aim.slight))
        if " per " in texts[0] and not implied and not any(lexicon.closeness(concept, term) for term in name.terms):
            best *= 0.7  # The servings are not the calories per serving.
        if aim.concept == "title" and name.terms in (("title",), ("name",)) and not wanted.label:
            best = max(best, _THE_ROWS_NAME)
        aim.namings[name, kind] = _TRUST[name.origin] * best
    return aim.namings[name, kind]


def _letters(name: str) -> str:
    return re.sub(r"[^\w#%]|_", "", fold(name))


def may_speak_for_itself(aim: Aim, candidate: Candidate, offer: Offer) -> bool:
    if aim.kind == "date" and asks_for_an_end(aim.wanted) and len(candidate.seen) < LONGEST_NAME:
        return is_range(candidate.seen, offer.pages[0].now) or _says(aim, candidate.seen)
    return _says(aim, candidate.seen) or _is_bare_quantity(candidate)


def _says(aim: Aim, text: str) -> bool:
    """Whether a value holds the field's own word, as "300 points" and "By Ann" do."""
    is_words = len(text) < LONGEST_NAME and not re.fullmatch(r"\S*/\S*", text)
    return is_words and not set(aim.terms).isdisjoint(terms(text))


def _is_bare_quantity(candidate: Candidate) -> bool:
    """A column headed only "Total" or "No." does not say what it counts."""
    return any(n.origin == "label" and n.terms and set(n.terms) <= _QUANTITIES for n in candidate.names)


def values_signal(aim: Aim, candidate: Candidate, values: list[Value], offer: Offer) -> float:
    """What a whole column says of itself: nearly every committee is called one, and a table's only figures count it."""
    filled = [value for value in values if value is not None]
    if aim.wanted.label or offer.rule is None or len(filled) < _ENOUGH_VALUES or candidate.traits & FLAWS.keys():
        return 0.0
    if isinstance(filled[0], str):
        is_name = aim.kind is None and len(aim.terms) == 1 and len(set(map(str, filled))) > 2
        return _BY_VALUES * (is_name and mean(_says(aim, str(value)) for value in filled) >= 0.7)
    counts = aim.concept == "count" or (aim.kind is None and _is_spoken_of(aim, offer))
    figures = {c.seen for c in offer.candidates if PLAIN_NUMBER.fullmatch(c.seen) and not c.traits & FLAWS.keys()}
    numbers = [value for value in filled if isinstance(value, int | float)]
    is_serial = numbers == sorted(set(numbers))
    return _BY_VALUES * (counts and _is_bare_quantity(candidate) and len(figures) == 1 and not is_serial)


def _is_spoken_of(aim: Aim, offer: Offer) -> bool:
    page = offer.pages[0]
    return fold(aim.wanted.words) in fold(page.file.text if page.format == "file" else offer.title)


def could_be(aim: Aim, candidate: Candidate) -> bool:
    """Whether the one value seen leaves it possible. A labelled one may be blank, or a word, in that record only."""
    is_address = bool(candidate.traits & {"link", "image"})
    if any(name.origin in ("label", "key") for name in candidate.names) and not is_address:
        return True
    if aim.kind in ("date", "number") or (lexicon.is_identifier(aim.wanted.words) and aim.concept != "phone"):
        return not is_address and (aim.kind == "date" or bool(re.search(r"\d", candidate.seen)))
    return is_address or aim.kind != "url" or "/" in candidate.seen


def role_signal(aim: Aim, candidate: Candidate, offer: Offer) -> float:
    """How much the candidate's place and shape say that it is the field, whatever it is called."""
    if aim.wanted.label or lexicon.is_marked(aim.terms) or any(term.isdecimal() for term in aim.terms):
        return 0.0
    if not (role := _role(aim, candidate, offer)):
        return 0.0
    labels = [name.terms for name in candidate.names if name.origin in ("label", "key")]
    said = {term for name in candidate.names if name.origin != "context" for term in name.terms}
    if lexicon.conflicts(aim.terms, tuple(said)) and said.isdisjoint(aim.narrowing):
        return 0.0
    if lexicon.is_marked(tuple(said)) or (
        "modified" in said and "modified" not in aim.terms and not said & aim.usual_dates
    ):
        role *= 0.8
    elif aim.kind == "date" and said & aim.usual_dates and set(aim.narrowing) <= aim.usual_dates:
        role *= 1.2
    if not aim.narrowing or any(lexicon.closeness(one, other) for one in aim.narrowing for other in said):
        return role
    called_otherwise = any(
        set(label) - {aim.concept, "name", "title", *aim.slight, *lexicon.things()} for label in labels
    )
    return role * (0.6 if called_otherwise else 0.95 if aim.kind == "date" else 0.85)


def _role(aim: Aim, candidate: Candidate, offer: Offer) -> float:
    traits, seen, whole_page = candidate.traits, candidate.seen, offer.rule is None
    if aim.kind == "date":
        return _BY_SHAPE if len(seen) < 400 and next(mentions(seen, offer.pages[0].now), None) else 0.0
    if aim.concept == "image":
        return _BY_SHAPE * ("image" in traits) * (0.8 if whole_page else 1)
    if aim.concept in ("link", "file") and ("link" in traits or re.match(r"https?://|/\w", seen)):
        return max((weight for trait, weight in _LINK.items() if trait in traits), default=0.62) * (
            0.65 if whole_page and "page_title" not in traits else 1
        )
    if aim.concept in PATTERNS and aim.concept != "year":
        return _BY_SHAPE * bool(re.search(PATTERNS[aim.concept], seen)) * (not aim.wanted.unit)
    if traits & {"link", "image"}:
        return 0.0
    if aim.concept in ("price", "amount", "salary"):
        return _BY_SHAPE * (aim.concept == "price" or 0.85) * bool(len(seen) < 60 and re.search(MONEY, seen))
    if aim.concept in ("location", "address"):
        is_place = len(seen) < LONGEST_NAME and sign("place").search(seen)
        return _BY_VALUES * bool(is_place and not traits & {"heading", "titled", "page_title", "unseen"})
    if aim.concept == "size":
        return _BY_SHAPE * bool(len(seen) < LONGEST_NAME and re.search(FILE_SIZE, seen))
    if aim.concept == "file_name":
        return 0.9 * ("file_name" in traits)
    if lexicon.is_identifier(aim.wanted.words):
        return _LIKE_AN_ID * bool(
            "file_name" not in traits and _ID.fullmatch(seen) and not next(mentions(seen, offer.pages[0].now), None)
        )
    if aim.concept == "title":
        return _title_role(candidate, whole_page)
    if aim.concept == "subject":
        return 0.85 * _title_role(candidate, whole_page) * bool(traits & {"titled", "page_title"})
    if "article" in traits:
        is_all_parts = getattr(candidate.rule.source, "many", False)
        return {"body": 1.25 if is_all_parts else 1.1, "description": 0.62}.get(aim.concept, 0.0)
    is_prose = len(seen) > PROSE_LENGTH and not traits & {"heading", "link_text", "tooltip", "group", "unseen"}
    return 0.64 * (aim.concept in ("body", "description", "summary", "quote") and is_prose and not whole_page)


def _title_role(candidate: Candidate, whole_page: bool) -> float:
    traits = candidate.traits
    if whole_page:
        return _TITLE["page_title"] * ("page_title" in traits) * (1.15 if "bare_title" in traits else 1)
    if traits & {"group", "unseen", "file_name"}:
        return 0.0
    unnamed = not any(name.origin in ("label", "key") for name in candidate.names)
    return max((weight for trait, weight in _TITLE.items() if trait in traits), default=0.6 * unnamed)


def variety(values: list[Value]) -> float:
    """Titles and links differ from row to row."""
    filled = [str(value) for value in values if value is not None]
    return min(1.0, 0.4 + 0.75 * len(set(filled)) / len(filled)) if filled else 0.0


def fill_signal(aim: Aim, values: list[Value], named: bool) -> float:
    """Blanks under the right label are the source's. Elsewhere, they hint at a wrong rule."""
    share = sum(value is not None for value in values) / len(values)
    is_every_rows = aim.concept == "title" or (aim.concept == "link" and not aim.narrowing)
    if is_every_rows and share < 0.5 and not aim.wanted.optional:
        return share
    floor = 0.85 if named or aim.wanted.optional else 0.6
    return floor + (1 - floor) * share if share else 0.0
