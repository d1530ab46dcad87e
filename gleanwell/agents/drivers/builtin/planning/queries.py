"""A requirement → what the first stage is asked for, and the conditions that its rows have to meet."""

from gleanwell.agents.drivers.builtin import hints
from gleanwell.agents.drivers.builtin.planning import constraints
from gleanwell.agents.drivers.builtin.planning.sections import headlines
from gleanwell.agents.drivers.builtin.ranking.examples import kind_shown
from gleanwell.agents.drivers.builtin.ranking.selection import Query
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.words.lexicon import is_slight, terms
from gleanwell.agents.drivers.builtin.words.patterns import grammar
from gleanwell.extraction.page import Page
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Row
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.requirement import Requirement, Wanted


def first_query(requirement: Requirement, examples: list[Row], page: Page) -> tuple[Query, list[Filter]]:
    """A condition on something that is no column adds a field, which is read and not published."""
    about = " ".join(remark.text for remark in requirement.remarks if not remark.negates)
    # In "the modules at URL: module, stars", the first field is what the rows are. A page may say so too.
    said = fold(about) + headlines(page)
    first = _naming_field(requirement.fields)
    named = [wanted.words for wanted in first if fold(f"{wanted.words}s") in said]
    subject = frozenset(terms(" ".join([requirement.subject, *named])))

    def target(wanted: Wanted) -> Target:
        shown = kind_shown([example.get(wanted.name) for example in examples])
        order = hints.date_order(requirement.hints)
        is_first = wanted in first and not _is_a_property(wanted, requirement)
        return Target(wanted.model_copy(update={"kind": wanted.kind or shown}), subject, order, is_first)

    targets = list(map(target, requirement.fields))
    asked = [each for each in requirement.constraints if not constraints.names_a_column(each, page)]
    span = requirement.subject_dates
    if span and not (constraints.names_the_page(span, page) or constraints.names_a_column(span, page)):
        asked.append(span)
    bound = [constraints.bind(constraint, targets) for constraint in asked]
    hidden = {wanted.name: target(wanted) for _, wanted in bound if wanted}
    query = Query(
        [*targets, *hidden.values()],
        examples,
        many=requirement.many,
        spare=frozenset(wanted.name for wanted in requirement.fields if wanted.implied),
        shared=frozenset(hidden),
        about=about,
        count=hints.row_count(requirement.hints),
    )
    return query, [condition for condition, _ in bound]


def _naming_field(fields: list[Wanted]) -> list[Wanted]:
    """The first, unless another is a title. In "date, film and takings" it is the second."""
    targets = list(map(Target, fields))
    if any(each.role == "title" and not each.wanted.implied for each in targets[1:]) and not fields[0].implied:
        return fields[:1] * (targets[0].role == "title")
    return fields[1:2] if len(fields) > 2 and targets[0].kind == "date" else fields[:1]


def _is_a_property(wanted: Wanted, requirement: Requirement) -> bool:
    """In "the grower of every seed" the rows are seeds, so the first field is not what a row is."""
    said = requirement.description.casefold()
    owners = (said[each.end() :] for each in grammar("owner").finditer(said))
    is_owned = any(each.startswith(requirement.subject.casefold()) for each in owners)
    subject = frozenset(terms(requirement.subject))
    names_it = wanted.implied or any(term == "title" or is_slight(term, subject) for term in terms(wanted.words))
    return bool(subject and is_owned and not names_it)
