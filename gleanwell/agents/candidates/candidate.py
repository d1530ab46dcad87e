"""Candidates for a field, and the set of records that they are read from."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median
from typing import Literal

from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.reading import normalise
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import select
from gleanwell.extraction.sources import look
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import Records, Rule

_GOLDEN = 0.618

Origin = Literal[
    "label",  # a column's header, or a text that a colon or a tag marks as a label
    "caption",  # a short text before the value, which nothing marks as a label
    "key",  # in data, or in an attribute that is there to name things
    "schema",  # what a standard property means
    "markup",  # a class or an id
    "address",  # a part of the address that it links to
    "context",  # the box around
    "before",  # the text on either side
    "after",
]
"""Where a name comes from."""
Trait = Literal[
    "heading",  # the text of a heading, or a link in one
    "page_title",  # repeated in the page's <title>
    "link_text",
    "titled",  # a link whose text is long enough to be a title, or bold words that open the record
    "emphasis",
    "opening",  # the first words of its record
    "tooltip",  # a title attribute
    "link",
    "image",
    "label",  # names the value beside it
    "control",  # a button, or a part of a form
    "file_name",
    "article",
    "first_column",
    "group",  # stands above the record, and is shared with its neighbours
    "container",  # holds several values
    "part",  # cut out of a longer text
    "trimmed",  # an element without some of its children
    "unseen",  # in an attribute or in embedded data
    "declared",  # the page says so for machines: schema.org, Open Graph or citation tags
    "script",  # in the data that the page carries for its own script
    "about_site",  # declared of the site or of the page, and not of what the page shows
]


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    origin: Origin


@dataclass(eq=False, slots=True)
class Candidate:
    rule: Rule
    seen: str
    """One value that it gave, so that most candidates can be passed over without running them."""
    names: list[Name] = field(default_factory=list)
    traits: set[Trait] = field(default_factory=set)
    sturdiness: float = 1.0
    """How likely the rule is to outlive a change of markup: 1 for a label or key, less for a position."""
    placement: float = 1.0
    """Below 1 in a page's menus and side boxes, or deep inside another record."""
    distance: int = 0
    """How many elements it stands after its page's heading, or after the start of its record."""
    witness: tuple[Element, str, Element] | None = None
    """The scope, the selector and the element that it was made for."""

    @property
    def is_sound(self) -> bool:
        """A selector that finds another element first would carry this one's names to it. Dear, so asked late."""
        return self.witness is None or select(self.witness[0], self.witness[1])[:1] == [self.witness[2]]


@dataclass(eq=False)
class RecordSet:
    """A set of records, and the candidates for their fields. Without a rule, each page is one record."""

    rule: Records | None
    records: list[Record]
    candidates: list[Candidate]
    prominence: float = 1.0
    """From 0 to 1: how much these records look like what the page is there for."""
    title: str = ""
    """The heading, caption or sheet name above them."""
    _looks: dict[str, list[Value]] = field(default_factory=dict, init=False, repr=False)
    _values: dict[str, list[Value]] = field(default_factory=dict, init=False, repr=False)
    _by_identity: dict[int, tuple[Rule, list[Value]]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def pages(self) -> list[Page]:
        return list(dict.fromkeys(record.page for record in self.records))

    @cached_property
    def echoes(self) -> Counter[str]:
        """For each text that a candidate was seen with, in how many places it stands."""
        sources = ((each, each.rule.source) for each in self.candidates)
        places = {(each.seen, each.distance, source.op, getattr(source, "attribute", None)) for each, source in sources}
        return Counter(seen for seen, *_ in places)

    def values(self, rule: Rule) -> list[Value]:
        """What the rule gives for each record, by the code that will run it."""
        if id(rule) not in self._by_identity:
            self._by_identity[id(rule)] = rule, self._read(rule)  # Holding the rule keeps its id from being reused.
        return self._by_identity[id(rule)][1]

    def _read(self, rule: Rule) -> list[Value]:
        if (key := rule.model_dump_json()) not in self._values:
            if (source := rule.source.model_dump_json()) not in self._looks:
                self._looks[source] = [look(rule.source, record) for record in self.records]
            pairs = zip(self._looks[source], self.records, strict=True)
            values = [normalise(rule, value, record.page).value for value, record in pairs]
            if rule.otherwise and None in values:
                values = [b if a is None else a for a, b in zip(values, self.values(rule.otherwise), strict=True)]
            self._values[key] = values
        return self._values[key]

    def over(self, records: list[Record]) -> "RecordSet":
        return replace(self, records=records)


def spread(records: list[Record], most: int) -> list[Record]:
    """At most so many, from all over, with the first and the last. Even steps might meet one of a repeating pattern."""
    if len(records) <= most:
        return records
    step = (len(records) - 1) / (most - 1)
    inner = (int(step * n) + int(int(step) * (n * _GOLDEN % 1)) for n in range(1, most - 1))
    return [records[n] for n in (0, *inner, -1)]


def _says(names: list[Name], name: Name) -> bool:
    words = set(re.findall(r"[^\W\d]+", name.text.casefold()))
    return name in names or any(set() < words <= set(re.findall(r"[^\W\d]+", n.text.casefold())) for n in names)


class Pool:
    """Gathers candidates. A rule met in several records keeps the names that it had in all, and its usual traits."""

    def __init__(self) -> None:
        self._found: dict[str, list[Candidate]] = {}

    def add(self, candidate: Candidate) -> None:
        if candidate.seen:
            self._found.setdefault(candidate.rule.model_dump_json(), []).append(candidate)

    def all(self) -> list[Candidate]:
        return [met[0] if len(met) == 1 else _as_one(met) for met in self._found.values()]


def _form(text: str) -> tuple[bool, bool]:
    """An advert among the records may have a word where the others have a date."""
    return any(map(str.isdecimal, text[:40])), any(map(str.isalpha, text[:40]))


def _as_one(met: list[Candidate]) -> Candidate:
    names = dict.fromkeys(name for each in met for name in each.names)
    counts = Counter(trait for each in met for trait in each.traits)
    traits = {trait for trait, count in counts.items() if 2 * count >= len(met) or trait in ("titled", "page_title")}
    forms = Counter(_form(each.seen) for each in met)
    usual = max(met, key=lambda each: (-len(each.traits ^ traits), forms[_form(each.seen)]))
    kept = [name for name in names if all(_says(each.names, name) for each in met)]
    return replace(usual, names=kept, traits=traits, placement=median(each.placement for each in met))
