"""Marked descriptions as training data: [ ] stand round a field, and { } round words that mean one page.

A language model wrote and marked them all.
"""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from gleanwell.agents.drivers.builtin.words import tagger
from gleanwell.agents.drivers.builtin.words.describing import plain, without_phrases
from gleanwell.agents.drivers.builtin.words.field_list import field_spans
from gleanwell.agents.drivers.builtin.words.one_page import CLAUSE

URL = "https://example.org/a"
FIELD = re.compile(r"\[([^][]*)]")


@dataclass
class Wording:
    marked: str
    text: str
    """As the tagger reads it."""
    tags: list[str]
    clauses: list[tuple[str, bool]]
    """Each with whether it says that one page is enough."""


def lines_of(path):
    return [line.replace("\\n", "\n") for line in path.read_text("utf-8").splitlines()]


def unmarked(marked):
    return re.sub(r"[][{}]", "", marked).replace("⌂", f" {URL} ").replace("  ", " ")


def fields_of(marked):
    return FIELD.findall(marked)


def wording(marked):
    bare, marks = "", []
    for n, part in enumerate(re.split(r"(\[[^][]*]|\{[^{}]*})", marked)):
        mark = {"[": n, "{": tagger.ONE_PAGE}[part[0]] if n % 2 else None
        part = part[1:-1] if n % 2 else part
        bare, marks = bare + part, marks + [mark] * len(part)
    text, whole = without_phrases(unmarked(marked), [URL])[0], plain(unmarked(marked))
    said = _carried(marks, bare, whole)
    clauses = [(each[0], said[slice(*each.span())].count(tagger.ONE_PAGE) > 1) for each in CLAUSE.finditer(whole)]
    return Wording(marked, text, _tags(text, _carried(marks, bare, text)), clauses)


def by_the_rules(description):
    """The rules were written with the trials in view, and read them rightly."""
    text, requirement, *_ = without_phrases(description, [URL])
    clauses = [] if requirement.pages else [(each, False) for each in CLAUSE.findall(plain(description))]
    return Wording(description, text, tagger.tags_of(text, field_spans(text)), clauses)


def with_other_fields(lines, chance):
    """The same sentences with each other's fields, so that the tagger learns where a field stands and not its words."""
    fields = [field for line in lines for field in fields_of(line)]
    return [FIELD.sub(lambda _: f"[{chance.choice(fields)}]", line) for line in lines]


def _carried(marks, bare, text):
    """Each character's mark, after phrases have been taken out of the text and some words replaced."""
    carried = [None] * len(text)
    for change, a, b, start, end in SequenceMatcher(None, bare, text, autojunk=False).get_opcodes():
        if change == "equal":
            carried[start:end] = marks[a:b]
        elif a and b < len(marks) and marks[a - 1] == marks[b]:
            carried[start:end] = [marks[b]] * (end - start)
    return carried


def _tags(text, marks):
    own = [None if text[start:end] == tagger.GAP else marks[(start + end) // 2] for start, end in tagger.tokens(text)]
    plain_tags = {None: tagger.OUTSIDE, tagger.ONE_PAGE: tagger.ONE_PAGE}
    pairs = pairwise([None, *own])
    return [plain_tags.get(mark, tagger.CONTINUES if mark == before else tagger.OPENS) for before, mark in pairs]
