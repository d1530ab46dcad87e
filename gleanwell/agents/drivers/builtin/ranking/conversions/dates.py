"""Reads texts as dates, in the likeliest order of day and month."""

import re
from collections.abc import Iterator
from functools import lru_cache

from gleanwell.agents.candidates.candidate import Name, RecordSet
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import (
    LONGEST_LINE,
    POINT_LANGUAGES,
    Conversion,
    texts_of,
    then,
)
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.extraction.dates import is_range, mentions, possible_orders
from gleanwell.extraction.page import Page
from gleanwell.extraction.steps import date_steps
from gleanwell.extraction.text import text_of
from gleanwell.schemas.rules import (
    Rule,
)

_ENOUGH_DAYS = 5


def dated(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    page, words = offer.pages[0], target.wanted.words
    time = "time" in target.terms or bool(re.search(r"(?i)timestamp|datetime|[ _]at\s*$", words))
    steps = date_steps(texts, page.now, time, page.language) if max(map(len, texts)) < 2 * LONGEST_LINE else []
    changes: dict[str, object] = {"zone": "UTC"} if target.wanted.unit in ("UTC", "GMT") else {}
    names: tuple[Name, ...] = ()
    if steps and 2 * sum(is_range(text, page.now) for text in texts[:10]) >= len(texts[:10]):
        changes["last"] = not {"end", "closing"}.isdisjoint(target.terms)
        names = (Name("end date" if changes["last"] else "start date", "markup"),)
    elif found := next(mentions(texts[0], page.now, page.language), None):
        names = tuple(
            Name(words, "before") for words in re.findall(r"(?:[^\W\d]+ ?){1,2}(?=\W*$)", texts[0][: found.start])[:1]
        )
    rules = [then(rule, step.model_copy(update=changes)) for step in steps]
    if rules := _in_likely_order(target, rules, offer):
        yield Conversion(rules[0], "date", names, other_orders=tuple(rules[1:]))


def _in_likely_order(target: Target, rules: list[Rule], offer: RecordSet) -> list[Rule]:
    """Those that are left by a hint, by the page's other dates, by the run of its rows and by its language."""
    page = offer.pages[0]

    def order(rule: Rule) -> str | None:
        return getattr(rule.steps[-1], "order", None)

    def runs(rule: Rule) -> bool:
        days = texts_of(rule, offer)
        is_long = offer.rule is not None and len(set(days)) >= _ENOUGH_DAYS
        return is_long and days in (sorted(days), sorted(days, reverse=True))

    language = page.language if page.format == "html" else None
    tests = (
        lambda rule: order(rule) == target.order,
        lambda rule: page.format == "html" and order(rule) in (_orders_in(page) or ()),
        lambda rule: page.format == "html" and offer.rule is None and texts_of(rule, offer)[0][:10] in page.text,
        lambda rule: (order(rule) == "ymd") == (language in POINT_LANGUAGES[2:] or not offer.title.isascii()),
        runs,
        lambda rule: order(rule) == "dmy" and language not in POINT_LANGUAGES,
    )
    for test in tests:
        rules = (len(rules) > 1 and [rule for rule in rules if test(rule)]) or rules
    return rules


@lru_cache(16)
def _orders_in(page: Page) -> list[str] | None:
    found = possible_orders(re.findall(r"\b\d\d?[/.-]\d\d?[/.-]\d{4}\b", text_of(page.html)), page.now)
    return None if found is None else list(found)
