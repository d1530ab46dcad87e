"""Candidates for a field, and the set of records that they are read from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from gleanwell.agents.words.lexicon import Terms, terms
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import normalise
from gleanwell.extraction.records import Record
from gleanwell.extraction.sources import look
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import Records, Rule

Origin = Literal["label", "key", "markup", "context"]
"""Where a name comes from: the page's visible text, a data key, a class or id, or something close by."""

Trait = Literal[
    "heading",  # the text of a heading, or a link in one
    "page_title",  # repeated in the page's <title>
    "link_text",
    "titled",  # a link whose text is long enough to be a title
    "emphasis",
    "tooltip",  # a title attribute
    "link",
    "image",
    "file_name",
    "article",
    "first_column",
    "group",  # stands above the record, and is shared with its neighbours
    "container",  # holds several values
    "part",  # cut out of a longer text
    "trimmed",  # an element without some of its children
    "unseen",  # in an attribute or in embedded data
]


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    origin: Origin

    @property
    def terms(self) -> Terms:
        return terms(self.text, self.origin != "label") or terms(self.text if self.origin == "key" else "")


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


@dataclass(eq=False)
class Offer:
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

    @cached_property
    def pages(self) -> list[Page]:
        return list(dict.fromkeys(record.page for record in self.records))

    def values(self, rule: Rule) -> list[Value]:
        """What the rule gives for each record, by the code that will run it."""
        if (key := rule.model_dump_json()) not in self._values:
            if (source := rule.source.model_dump_json()) not in self._looks:
                self._looks[source] = [look(rule.source, record) for record in self.records]
            pairs = zip(self._looks[source], self.records, strict=True)
            values = [normalise(rule, value, record.page).value for value, record in pairs]
            if rule.otherwise and None in values:
                values = [b if a is None else a for a, b in zip(values, self.values(rule.otherwise), strict=True)]
            self._values[key] = values
        return self._values[key]

    def over(self, records: list[Record]) -> "Offer":
        return replace(self, records=records)


def spread(records: list[Record], most: int) -> list[Record]:
    """At most so many, evenly spaced, with the first and the last among them."""
    if len(records) <= most:
        return records
    return [records[round(n * (len(records) - 1) / (most - 1))] for n in range(most)]


class Pool:
    """Gathers candidates. One rule met in several records is one candidate, with all the names that it was met by."""

    def __init__(self) -> None:
        self._found: dict[str, Candidate] = {}

    def add(self, candidate: Candidate) -> None:
        if not candidate.seen:
            return
        known = self._found.setdefault(candidate.rule.model_dump_json(), candidate)
        if known is not candidate:
            known.names = list(dict.fromkeys([*known.names, *candidate.names]))
            known.traits |= candidate.traits & {"titled", "page_title"}

    def all(self) -> list[Candidate]:
        return list(self._found.values())
