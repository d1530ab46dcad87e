"""Ties the description's constraints and remarks to fields, so that each becomes a filter or a refusal."""

import re
from dataclasses import dataclass

from gleanwell.agents.candidates.candidate import Candidate
from gleanwell.agents.drivers.builtin.planning.sections import headlines
from gleanwell.agents.drivers.builtin.ranking.examples import shown_in
from gleanwell.agents.drivers.builtin.ranking.fields import Answer
from gleanwell.agents.drivers.builtin.ranking.selection import Selection
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.words.field_list import GAP
from gleanwell.agents.drivers.builtin.words.lexicon import (
    are_kin,
    is_marked,
    measured_as,
    similarity,
    simplified,
    terms,
    things,
)
from gleanwell.agents.drivers.builtin.words.patterns import grammar, is_chinese
from gleanwell.extraction.html_tables import read_table
from gleanwell.extraction.page import Page
from gleanwell.extraction.text import fold, text_of
from gleanwell.schemas.base import Kind
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import Compare, DateRange, Filter, HasText
from gleanwell.schemas.requirement import Remark, Wanted
from gleanwell.schemas.rules import Match, Rule

# A column with more distinct values than this share of its rows holds names, not categories.
_CATEGORY = 0.5
_LONGEST_CATEGORY, _NEARLY_ALL = 40, 0.8
# A condition is about a column whose name is as like its words as this.
_SAME_FIELD = 0.55
_KINDS: dict[type, Kind] = {DateRange: "date", Compare: "number"}
_EXTENSION = r"\.(\w{3,4})(?:$|[?#])"


def bind(constraint: Filter, targets: list[Target]) -> tuple[Filter, Wanted | None]:
    """The constraint with its field set to a column, or to a further field that has to be read for it."""
    if any(target.name == constraint.field for target in targets):
        return constraint, None
    kind: Kind | None = _KINDS.get(type(constraint))
    words = constraint.field or ("" if kind else "title")
    if kind == "date" and "date" not in terms(words):
        words = f"{words} date".strip()
    column = _only_measure(words, targets) if kind == "number" else None
    words = {"%": "percent"}.get(words, words if re.search(r"\w", words) else "price")
    if column := column or _column_called(words, kind, targets):
        return constraint.model_copy(update={"field": column.name}), None
    name = hidden_name(words)
    return constraint.model_copy(update={"field": name}), Wanted(name=name, words=words, kind=kind)


def _only_measure(words: str, targets: list[Target]) -> Target | None:
    """The one column that a comparison can be about, where it gives only a unit, a currency or nothing."""
    numeric = [target for target in targets if target.kind == "number"]
    if not words and len(numeric) != 1:
        raise Refusal("The description does not say which value is compared.", "Write it as “with price over 5”.")
    if words == "price" or not re.search(r"[\w%]", words):
        fitting = [target for target in numeric if not words or are_kin(target.concept, "amount")]
    else:
        fitting = [target for target in targets if target.concept in measured_as(words)]
    return fitting[0] if len(fitting) == 1 else None


def _column_called(words: str, kind: Kind | None, targets: list[Target]) -> Target | None:
    def fitness(target: Target) -> float:
        said, own = terms(words), terms(f"{target.wanted.words} {target.wanted.unit or ''}")
        is_date = kind == "date" == target.kind and not is_marked((*target.terms, *said))
        is_usual = (is_date and len(target.terms) <= len(said)) or words == "title" == target.concept
        return max(similarity(said, own, target.subject), 0.6 * is_usual)

    able = (target for target in targets if kind is None or target.kind in (kind, None) or target.concept == "time")
    best = max(able, key=fitness, default=None)
    return best if best and fitness(best) >= _SAME_FIELD else None


def hidden_name(words: str) -> str:
    return "filter_" + re.sub(r"\W+", "_", words.casefold()).strip("_")


def names_the_page(span: DateRange, page: Page) -> bool:
    """In "the 2014 opinions at …/2014/", the year tells which page is meant."""
    return span.year is not None and str(span.year) in headlines(page)


def names_a_column(constraint: Filter, page: Page) -> bool:
    """In "the population for 2020", the year tells which of a table's columns is meant."""
    if not isinstance(constraint, DateRange) or constraint.year is None or page.format not in ("html", "file"):
        return False
    tables = page.file.tables if page.format == "file" else map(read_table, page.html.iter("table"))
    years = [[header for header in table.headers if re.search(r"\b(?:19|20)\d\d\b", header)] for table in tables]
    return any(len(headers) > 1 and any(str(constraint.year) in header for header in headers) for headers in years)


@dataclass(frozen=True)
class Grounding:
    """A remark, placed: the filter that it stands for and the field that the filter reads."""

    condition: HasText
    answer: Answer


def ground(remark: Remark, selection: Selection) -> Grounding | None:
    """A remark that holds one of a column's own values speaks of that column."""
    offer, said = selection.offer, simplified(remark.text)
    labels = {
        fold(name.text).rstrip(":?") for each in offer.candidates for name in each.names if name.origin == "label"
    }
    found = []
    for candidate in offer.candidates:
        rule = _category_rule(candidate)
        if rule is None or (not remark.limits and offer.rule is None and not _is_labelled(candidate, selection)):
            continue
        answer = Answer(candidate, rule, "text", offer.values(rule), {})
        if spoken := _spoken(remark, candidate, _categories(remark, answer, selection, labels), offer.pages[0]):
            weight = (sum(map(len, spoken)), -answer.gaps, bool(candidate.names), candidate.sturdiness)
            found.append((weight, spoken, answer))
    if not found:
        return None
    _, spoken, answer = max(found, key=lambda entry: entry[0])
    if not _is_all_said(said, spoken, answer.candidate):
        return None
    name = next(
        (name for name, other in selection.chosen.items() if other.values == answer.values), hidden_name(spoken[0])
    )
    return Grounding(HasText(field=name, any_of=spoken, whole=True, negate=remark.negates), answer)


def _categories(remark: Remark, answer: Answer, selection: Selection, labels: set[str]) -> set[str]:
    """A column's different values, if they are so few that a remark could part the rows by them."""
    members = (value if isinstance(value, list) else [value] for value in answer.values if value is not None)
    distinct = {str(member) for each in members for member in each}
    if any(value[:1] in ",;|" for value in distinct):
        return set()
    if len(distinct) > max(_CATEGORY * len(answer.values), 3) and not remark.negates:
        return set()
    may_part = remark.limits or ("link" in answer.candidate.traits and answer.gaps and not selection.chosen)
    is_a_label = {fold(value).rstrip(":?") for value in distinct} <= labels
    return set() if len(distinct) < 2 and (not may_part or is_a_label) else distinct


def _spoken(remark: Remark, candidate: Candidate, values: set[str], page: Page) -> list[str]:
    """Those of a column's values that the remark speaks of."""
    if not values:
        return []
    heads, said = "group" in candidate.traits, simplified(remark.text)
    meant = remark.model_copy(update={"limits": True}) if _equates(remark, candidate) else remark
    spoken = sorted(value for value in values if _speaks_of(meant, said, value, page, heads))
    spoken = spoken or _answers(remark, candidate, values) or (_told_apart(remark, values) if heads else [])
    # 合格 is in 不合格, and "Allowed" in "Not allowed".
    spoken = [v for v in spoken if not any(v != other and fold(v) in fold(other) for other in spoken)]
    return [] if remark.negates and len(spoken) == len(values) else spoken


def _equates(remark: Remark, candidate: Candidate) -> bool:
    """ "Status is paid" needs no "only"."""
    found = grammar("equates").search(simplified(remark.text))
    said = set(terms(remark.text[: found.start()] if found else ""))
    return any(name.origin in ("label", "key") and set() < set(terms(name.text)) <= said for name in candidate.names)


def _is_labelled(candidate: Candidate, selection: Selection) -> bool:
    return selection.query.came_from is not None and any(name.origin in ("label", "key") for name in candidate.names)


def _answers(remark: Remark, candidate: Candidate, values: set[str]) -> list[str]:
    """A remark that has the words of a yes-or-no column's label speaks of the rows that say yes."""
    yes = sorted(value for value in values if grammar("yes").fullmatch(value))
    if not yes or not all(grammar("no").fullmatch(value) for value in values.difference(yes)):
        return []
    labels = [
        set(terms(re.sub(r"(?i)^(is|has)[ _]|是否", "", n.text)))
        for n in candidate.names
        if n.origin in ("label", "key", "caption", "markup", "address")
    ]
    return yes if any(label and label <= set(terms(remark.text)) for label in labels) else []


def _told_apart(remark: Remark, headings: set[str]) -> list[str]:
    """Of "Open tenders" and "Closed tenders", "the closed ones" are the second."""
    words = {heading: set(re.findall(r"\w+", heading.casefold())) for heading in headings}
    shared, said = set.intersection(*words.values()), set(re.findall(r"\w+", remark.text.casefold()))
    is_about_rows = remark.limits or "ones" in said
    said = {word for word in said if not word.isdecimal()}  # A year may as well be where a range starts.
    return sorted(h for h in headings if is_about_rows and shared and set() < words[h] - shared <= said)


def _category_rule(candidate: Candidate) -> Rule | None:
    if "link" in candidate.traits and re.search(_EXTENSION, candidate.seen):
        return Rule(source=candidate.rule.source, steps=[Match(pattern=_EXTENSION)])
    plain = not candidate.traits & {"link", "image", "container", "article", "file_name", "tooltip", "script"}
    return candidate.rule if plain and len(candidate.seen) <= _LONGEST_CATEGORY else None


def _speaks_of(remark: Remark, said: str, value: str, page: Page, heads: bool) -> bool:
    """Without a word such as "only", a value counts where it qualifies or heads rows and is not the page's name."""
    words = re.findall(r"[^\W\d]+", simplified(value))
    if len("".join(words).encode()) < 3 or not terms(value):
        return False
    edge = "" if is_chinese(value) else r"\b"
    spelt = re.sub("y$", "(?:y|ie)", r"\W*".join(map(re.escape, re.findall(r"\w+", simplified(value)))))
    found = re.search(f"{edge}{spelt}s?{edge}", said, re.IGNORECASE)
    if not found or set(terms(value)) <= things() or grammar("asks").fullmatch(value):
        return False
    if remark.limits:
        return not (heads and fold(value) == fold(" ".join(map(text_of, page.html.iter("h1")))))
    qualifies = re.match(
        r"的|\s(?!(?:at|on|in|from|of|with|and|listed|for|is|are|has|have|that|to)\b)[a-z]", said[found.end() :]
    )
    proper = found[0][0].isupper() and found.start() > 0
    return bool(qualifies or proper or (heads and len(words) > 1) or is_chinese(value)) and fold(
        value
    ) not in headlines(page)


def _is_all_said(said: str, spoken: list[str], candidate: Candidate) -> bool:
    """Whether the remark has no second condition beside the values that were placed."""
    for value in spoken:
        said = re.sub(re.escape(simplified(value)), f" {GAP} ", said, flags=re.IGNORECASE)
    labels = {term for name in candidate.names for term in terms(name.text)}
    clauses = (each[0] for each in grammar("restricts").finditer(said) if terms(each[0].partition(" ")[2]))
    if any(GAP not in clause and labels.isdisjoint(terms(clause)) for clause in clauses) and GAP in said:
        return False
    rest = grammar("restricts").sub(lambda clause: clause[0].partition(" ")[2], said)
    return len(grammar("limits").findall(grammar("only").sub(" ", rest))) <= 1


def singles_out(remark: Remark, selection: Selection) -> bool:
    """Whether a remark has a name, year or quotation that only some records mention, and the page's title does not."""
    offer = selection.whole
    if len(offer.records) < 2 or (offer.rule is None and selection.query.came_from is None):
        return False
    named = re.findall(r"""["“「]([^"”」]+)["”」]|(?<=[a-z] )([A-Z][a-z]{2,})\b|(?<!\d)(20\d\d)(?!\d)""", remark.text)
    about = headlines(offer.pages[0]) + fold(offer.title)
    names = [name for groups in named for name in groups if name and fold(name) not in about]
    counts = (sum(shown_in({"": name}, record) for record in offer.records) for name in names)
    return any(0 < count < _NEARLY_ALL * len(offer.records) for count in counts)
