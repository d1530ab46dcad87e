"""A model reads the description. Whatever it says has to be quoted from the description, and has to cover it."""

import re
from datetime import date
from typing import Literal

from pydantic import ValidationError

from gleanwell.agents.drivers.builtin.planning.misses import not_understood
from gleanwell.agents.drivers.builtin.words.describing import column_name
from gleanwell.agents.drivers.model.client import Client, render
from gleanwell.agents.requirement.addresses import without_urls
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Kind, Model
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import Compare, DateRange, Filter, HasText
from gleanwell.schemas.requirement import Choice, Clause, Requirement, Wanted
from gleanwell.schemas.survey import Survey

_LIMITING = ("scope", "filter", "search", "choice", "section")
# The roles by which the built-in words know a phrase that limits the rows.
_LIMITING_PHRASES = {"pages", "one page", "rows", "recent", "period", "dates", "threshold", "text", "search", "choice"}
# The clauses may leave out this share of the description's letters: an "and" between two of them.
_UNCOVERED = 0.05


class _Clause(Model):
    text: str
    role: Literal["source", "fields", "scope", "filter", "search", "choice", "section", "output", "schedule",
                  "describes", "small_talk", "unsupported"]  # fmt: skip


class _Field(Model):
    words: str
    kind: Kind | None = None
    optional: bool = False
    unit: str | None = None


class _Condition(Model):
    field: str
    test: Literal["since", "until", "last_days", "next_days", "period", "<", "<=", "=", ">=", ">", "is", "is_not",
                  "contains", "lacks"]  # fmt: skip
    values: list[str]


class Understanding(Model):
    clauses: list[_Clause]
    fields: list[_Field]
    many: bool | None = None
    section: str | None = None
    keywords: list[str] = []
    choices: list[Choice] = []
    conditions: list[_Condition] = []
    pages: int | None = None
    rows: int | None = None
    totals: bool = False
    output: Literal["jsonl", "json", "csv", "xlsx", "parquet"] | None = None
    schedule: str | None = None


def understand(client: Client, by_words: Requirement, survey: Survey) -> Requirement:
    """URLs and the names of secrets come from `by_words` alone, so no answer can add one."""
    description = re.sub(r"⌂(?:[\s,;]*⌂)+", "⌂", without_urls(by_words.description))

    def prompt(size: float) -> str:
        links = [link.text for link in survey.sections[: int(size * len(survey.sections))]]
        sets = survey.record_sets[: round(size * 2)]
        return render(
            "understand",
            description=description,
            url_count=len(by_words.urls),
            today=date.today(),
            survey=survey,
            links=links,
            sets=sets,
        )

    answer = client.ask(
        "understand", prompt, Understanding, lambda given: _faults(given, description, by_words, survey)
    )
    for clause in answer.clauses:
        if clause.role == "unsupported":
            raise Refusal(not_understood(clause.text).cause, "Leave it out, and apply it to the rows afterwards.")
    noted = {wanted.name: wanted for wanted in by_words.fields}
    fields = {column_name(field.words): field for field in answer.fields}
    return Requirement(
        description=by_words.description,
        urls=by_words.urls,
        credentials=by_words.credentials,
        subject=by_words.subject,
        opens=by_words.opens,
        fields=[
            noted.get(name, Wanted(name=name, words=f.words)).model_copy(update=f.model_dump() | {"implied": False})
            for name, f in fields.items()
        ],
        constraints=[_filter(condition) for condition in answer.conditions],
        choices=answer.choices,
        clauses=[
            Clause(text=clause.text.replace("⌂", "URL"), role=clause.role.replace("_", " "))
            for clause in answer.clauses
        ],
        **answer.model_dump(include={"many", "section", "keywords", "pages", "rows", "totals", "output", "schedule"}),
    )


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", fold(text))


def _faults(answer: Understanding, description: str, by_words: Requirement, survey: Survey) -> list[str]:
    whole = _letters(description)
    on_site = _letters(survey.model_dump_json(include={"sections", "forms", "record_sets"}))
    quoted = [*(clause.text for clause in answer.clauses), *(field.words for field in answer.fields), *answer.keywords]
    faults = [f"{text!r} is not copied from the request." for text in quoted if _letters(text) not in whole]
    named = [*(choice.option for choice in answer.choices), *filter(None, [answer.section])]
    faults += [
        f"{text!r} is neither in the request nor on the page."
        for text in named
        if _letters(text) not in whole + on_site
    ]
    faults += [
        f"{text!r} is no name for a field."
        for text in (f.words for f in answer.fields)
        if not 0 < len(_letters(text)) < 50
    ]
    rest = whole
    for clause in answer.clauses:
        rest = rest.replace(_letters(clause.text), "", 1)
    if len(rest) > max(_UNCOVERED * len(whole), 3):
        faults.append("The clauses leave out part of the request.")
    return faults + _missing_effects(answer) + _dropped(answer, by_words) + _malformed(answer)


def _missing_effects(answer: Understanding) -> list[str]:
    """Each limit needs a clause that asks for it, and each such clause an effect."""
    roles = {clause.role for clause in answer.clauses}
    limits = [answer.pages, answer.rows, answer.conditions, answer.keywords, answer.choices, answer.section]
    narrows = any(limits[2:])
    effects = {
        "scope": any(limits),
        "filter": narrows,
        "search": answer.keywords,
        "choice": narrows,
        "section": narrows,
        "fields": answer.fields,
    }
    faults = [
        f"A clause has the role {role!r}, but no key says what it asks for."
        for role, effect in effects.items()
        if role in roles and not effect
    ]
    if any(limits) and roles.isdisjoint(_LIMITING):
        faults.append("The answer limits the rows, but no clause has a role that does.")
    return faults


def _dropped(answer: Understanding, by_words: Requirement) -> list[str]:
    """What the built-in words plainly recognise may be read another way, but not passed over."""
    weighed = _letters(
        "".join(clause.text for clause in answer.clauses if clause.role in (*_LIMITING, "describes", "unsupported"))
    )
    phrases = [clause.text for clause in by_words.clauses if clause.role in _LIMITING_PHRASES]
    faults = [
        f"{text!r} seems to limit the rows. Give it a clause of its own, with the role 'describes' if it does not."
        for text in phrases
        if _letters(max(text.replace("URL", "").split(), key=len, default="")) not in weighed
    ]
    if by_words.fields and not answer.fields:
        faults.append("The request names fields, and the answer has none.")
    return faults


def _malformed(answer: Understanding) -> list[str]:
    faults = [
        f"{name} has to be 1 or more, or null."
        for name in ("pages", "rows")
        if (getattr(answer, name) or 0) < 0 or getattr(answer, name) == 0
    ]
    for condition in answer.conditions:
        try:
            _filter(condition)
        except (ValidationError, IndexError):
            faults.append(f"{condition.values!r} are not values for the test {condition.test!r}.")
    return faults


def _filter(condition: _Condition) -> Filter:
    field, test, values = condition.field, condition.test, condition.values
    if test in ("is", "is_not", "contains", "lacks"):
        return HasText(field=field, any_of=values, whole=test.startswith("is"), negate=test in ("is_not", "lacks"))
    if test[0].isalpha():
        return DateRange.model_validate({"field": field, test: values[0]})
    return Compare.model_validate({"field": field, "relation": test, "value": values[0]})
