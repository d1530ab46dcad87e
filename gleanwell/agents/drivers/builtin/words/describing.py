"""A description in English or Chinese → a Requirement, with every clause accounted for."""

import re
from collections.abc import Iterable

from gleanwell.agents.drivers.builtin.words.around_conditions import altering, leaving_out, opposite
from gleanwell.agents.drivers.builtin.words.field_list import GAP, NOTE, Span, with_commas
from gleanwell.agents.drivers.builtin.words.field_notes import (
    meaning_of,
    notes_in,
    take_notes,
    with_later_notes,
    with_parts_left_out,
    with_shared_units,
)
from gleanwell.agents.drivers.builtin.words.lexicon import (
    head,
    is_identifier,
    kind_of,
    plainly,
    similarity,
    simplified,
    terms,
    things,
)
from gleanwell.agents.drivers.builtin.words.meanings import MEANINGS, count_of
from gleanwell.agents.drivers.builtin.words.mentions import PLURAL
from gleanwell.agents.drivers.builtin.words.one_page import CLAUSE, means_one_page
from gleanwell.agents.drivers.builtin.words.patterns import grammar, groups, in_english, is_chinese, phrases
from gleanwell.agents.drivers.builtin.words.tagger import tagged
from gleanwell.agents.requirement.addresses import without_urls
from gleanwell.agents.requirement.column_names import column_name
from gleanwell.agents.requirement.schedules import find_schedule
from gleanwell.agents.requirement.secrets import find_secrets
from gleanwell.schemas.filters import DateRange, HasText
from gleanwell.schemas.requirement import Choice, Clause, Remark, Requirement, Wanted

_BULLET = re.compile(r"\n\s*(?:[-*•]|\d+[.)])\s+(?!⌂)")
_CLAUSE_END = re.compile(r"[\n!?;:。！？；：，]|[.,](?!\w)|\bbut\b|[()（）]")
_SEMICOLONS = re.compile(r"(?:\b\w+(?: [\w()]+){0,3}; ){2,}")
_NO_NAME = re.compile(r"(?i)how|which|(?:is )?it|th[eo]se|one (?:row|line)")
_PADDED = r"how many it |\w+ of (?:each|its) |\w+ it(?: is|.s) "
# With one of these among the fields, the rows have their name.
_NAMING = ("title", "name", "subject", "message")
_TELLING = ("link", "file", "body", "description", "summary", "address", "company", "organisation")


def describe(description: str, urls: list[str]) -> Requirement:
    """What is neither a known phrase nor a field is kept as a remark, which has to be placed against the page."""
    whole = plain(description)
    text, requirement, blanks, noted = without_phrases(description, urls)
    found = tagged(text)
    if _may_mean_one_page(whole, requirement, bool(found.paging)):
        text, requirement = _as_one_page(text, found.paging, requirement)
    spans = sorted([*found.fields, *found.perhaps_fields])
    spoken = [*requirement.constraints, requirement.subject_dates]
    years = [year for each in spoken if isinstance(each, DateRange) and (year := each.year)]
    fields, unread = _fields(text, spans, noted, blanks, years)
    sure = {each.name for each in _fields(text, found.fields, noted, blanks, years)[0]}
    fields = _with_doubts(fields, sure, whole) if sure else fields
    remarks = _remarks(_outside(text, found.fields, noted)) + [remark for note in unread for remark in _remarks(note)]
    fields, remarks = with_parts_left_out(with_later_notes(with_shared_units(fields), text, spans, noted), remarks)
    requirement, remarks = _weighed(remarks, requirement)
    about = _without_fields(whole, [each for each in fields if not each.implied])
    subject = grammar("subject").search(whole) or grammar("plural").search(about)
    listed = [Clause(text=", ".join(field.words for field in fields), role="fields")] if fields else []
    return requirement.model_copy(
        update={
            "fields": _implied(whole, fields) + fields,
            "subject": groups(subject)["subject"] if subject else "",
            "many": _many(simplified(about), requirement),
            "remarks": remarks,
            "clauses": listed + requirement.clauses,
        }
    )


def _with_doubts(fields: list[Wanted], sure: set[str], text: str) -> list[Wanted]:
    """The rows' own noun goes first, unless a field names the rows already. Other doubtful fields go last."""
    named = [each for each in fields if each.name in sure]
    doubtful = [each.model_copy(update={"implied": True}) for each in fields if each.name not in sure]
    nouns = [each for each in doubtful if _is_the_rows(each.words, text)]
    first = [] if any(head(each.words) in _NAMING for each in named) else nouns[:1]
    return [*first, *named, *(each for each in doubtful if each not in nouns)]


def _is_the_rows(words: str, text: str) -> bool:
    is_subject = any(groups(each)["subject"] == words for each in grammar("subject").finditer(text))
    return is_subject or head(words) in things() or (bool(PLURAL.search(words)) and not kind_of(words))


def without_phrases(description: str, urls: list[str]) -> tuple[str, Requirement, list[str], list[str]]:
    """The text that the tagger reads, what the phrases have said, the fields that may be blank, and the notes."""
    text = grammar("conditions").sub(lambda found: "only " if found[0].isascii() else "只要", plain(description))
    text = grammar("zh_leaves_out").sub(r"\g<0> ", text) if is_chinese(text) else text
    text, requirement = _take_secrets_and_schedule(text, Requirement(description=description, urls=urls))
    text, requirement, blanks = _take_phrases(text, requirement)
    text, noted = take_notes(text if "," in text else with_commas(text))
    return text, requirement, blanks, noted


def plain(description: str) -> str:
    """In English or Chinese, with ⌂ for each address, "get" for every way to ask, and commas between the fields."""
    text = in_english(grammar("pointer").sub("", _BULLET.sub(", ", without_urls(description))))
    text = grammar("verbs").sub("get", grammar("one_column").sub(r"\1_and_\2", text))
    text = grammar("asking").sub(lambda found: "get " * (not re.search(r"[,\w]\s*$", text[: found.start()])), text)
    text = re.sub(r"(?i)\b(all|everything) but\b", r"\1 except", text)
    text = " ".join(re.split(r"[ \t]+", text.replace(" | ", ", ").replace("(s)", "s")))
    return _SEMICOLONS.sub(lambda found: found[0].replace(";", ","), text).replace(" - ", " — ")


def _take_secrets_and_schedule(text: str, requirement: Requirement) -> tuple[str, Requirement]:
    for secret in sorted(find_secrets(text, requirement.urls[0]), key=lambda each: -each.start):
        clauses = [Clause(text=text[secret.start : secret.end], role="credential"), *requirement.clauses]
        credentials = [secret.credential, *requirement.credentials]
        requirement = requirement.model_copy(update={"credentials": credentials, "clauses": clauses})
        text = f"{text[: secret.start]}{GAP}{text[secret.end :]}"
    if when := find_schedule(text):
        clauses = [*requirement.clauses, Clause(text=text[when.start : when.end], role="schedule")]
        change = {"schedule": when.cron, "schedule_zone": when.zone, "clauses": clauses}
        return f"{text[: when.start]}{GAP}{text[when.end :]}", requirement.model_copy(update=change)
    return text, requirement


def _take_phrases(text: str, requirement: Requirement) -> tuple[str, Requirement, list[str]]:
    """Also gives the fields that may be blank."""
    blanks: list[str] = []
    for role, pattern in phrases(simplified(text)):
        at = 0
        while found := pattern.search(simplified(text), at):
            said, ruled_out = groups(found, text), leaving_out(role, found.string, *found.span())
            if ruled_out and role == "section":
                at = found.end()  # It stays a remark, which a tag or a heading may settle.
                continue
            start, end = ruled_out or found.span()
            requirement = _with_phrase(requirement, role, said, text, (start, end), bool(ruled_out))
            blanks += [said.get("field", "")] * (role == "blanks are fine")
            text = f"{text[:start]}{said.get('keep', '')}{GAP}{text[end:]}"
    return text, requirement, blanks


def _with_phrase(
    so_far: Requirement, role: str, said: dict[str, str], text: str, span: Span, is_ruled_out: bool
) -> Requirement:
    words, change = text[slice(*span)], MEANINGS[role](said, so_far) if role in MEANINGS else {}
    if is_ruled_out:
        new = [*change.get("constraints", ())[len(so_far.constraints) :], change.get("subject_dates")]
        change = {"constraints": [*so_far.constraints, opposite(list(filter(None, new)), words, text[span[1] :])]}
    clauses = [*so_far.clauses, Clause(text=words.replace("⌂", "URL").strip(), role=role)]
    if altered := altering(role, text, *span):
        clauses.append(Clause(text=altered, role="unsupported"))
    return so_far.model_copy(update=change | {"clauses": clauses})


def _may_mean_one_page(text: str, requirement: Requirement, is_tagged: bool) -> bool:
    """Not by a clause that has a condition. And "back to 2022, nothing older" is about dates, on however many pages."""
    is_settled = requirement.pages or any(clause.role == "all pages" for clause in requirement.clauses)
    if is_settled or any(isinstance(each, DateRange) for each in requirement.constraints):
        return False
    said = [each.text for each in requirement.clauses if each.role in ("threshold", "text")]
    free = (each for each in CLAUSE.findall(text) if not re.search(r"(?i)\bwh(?:ere|ose) \w+ \w", each))
    return means_one_page(", ".join(each for each in free if not any(words in each for words in said)), is_tagged)


def _as_one_page(text: str, said: list[Span], requirement: Requirement) -> tuple[str, Requirement]:
    """The words that say so are blanked out. Every other word keeps its place."""
    clauses = [Clause(text=text[start:end].replace("⌂", "URL"), role="one page") for start, end in said]
    for start, end in said:
        text = text[:start] + GAP.ljust(end - start) + text[end:]
    return text, requirement.model_copy(update={"pages": 1, "clauses": [*requirement.clauses, *clauses]})


def _weighed(remarks: list[Remark], requirement: Requirement) -> tuple[Requirement, list[Remark]]:
    """A remark may ask for a form or a search that nothing else does, or only say again what a condition says."""
    if not (requirement.keywords or requirement.choices) and any(grammar("form").search(r.text) for r in remarks):
        requirement = _as_choices(requirement)
    has_search = requirement.keywords or requirement.choices or re.search(r"\?|search", " ".join(requirement.urls))

    def limits(remark: Remark) -> bool:
        is_unmet = not has_search and bool(grammar("searches").search(remark.text))
        return (remark.limits or is_unmet) and not _is_restated(remark, requirement)

    return requirement, [remark.model_copy(update={"limits": limits(remark)}) for remark in remarks]


def _as_choices(requirement: Requirement) -> Requirement:
    """In "use the search form with City = Harlow", the condition is what to fill in."""
    filled = [
        c for c in requirement.constraints if isinstance(c, HasText) and c.whole and not c.negate and len(c.any_of) == 1
    ]
    choices = [Choice(control=each.field, option=each.any_of[0]) for each in filled]
    rest = [each for each in requirement.constraints if each not in filled]
    return requirement.model_copy(update={"choices": choices, "constraints": rest})


def _fields(
    text: str, spans: list[Span], noted: list[str], blanks: list[str], years: list[int]
) -> tuple[list[Wanted], list[str]]:
    """Also gives the notes that mean nothing to us."""
    fields: dict[str, Wanted] = {}
    unread: list[str] = []
    for start, end in spans:
        words = NOTE.sub("", text[start:end]).strip(" \"'“”‘’「」-–*•>")
        short = words if plainly(words) != words and not re.match(_PADDED, words) else grammar("padding").sub("", words)
        doers = [f"{deed} by" for deed in re.findall(r"(?i)\bwho (\w+)", words)]
        wanted = Wanted(name=column_name(short), words=short, also=[*doers, *(f"{short} {year}" for year in years)])
        if "minutes" in short.split() and head(plainly(short)) == "time":
            wanted = wanted.model_copy(update={"kind": "number", "unit": "minutes"})
        if any(not blank or similarity(terms(blank), terms(words)) > 0.5 for blank in blanks):
            wanted = wanted.model_copy(update={"optional": True})
        several = grammar("several").search(words)
        for note in notes_in(text[start:end], noted):
            change = meaning_of(note)
            unread += [note] * (change is None)
            wanted = wanted.model_copy(update=change)
            for name in list(fields)[-count_of(groups(several).get("count", "2")) :] if several else ():
                fields[name] = fields[name].model_copy(update=change)
        if not several and not _NO_NAME.fullmatch(short):
            fields.setdefault(wanted.name, wanted)
    return [_beside_a_title(each, fields.values()) for each in fields.values()], unread


def _beside_a_title(wanted: Wanted, fields: Iterable[Wanted]) -> Wanted:
    """In "the headline and the article", the article is its text."""
    is_text = wanted.name in ("article", "story", "post") and any(head(each.words) == "title" for each in fields)
    return wanted.model_copy(update={"words": f"{wanted.words} text"}) if is_text else wanted


def _outside(text: str, spans: list[Span], noted: list[str]) -> str:
    """The description without its fields. Notes on nothing in particular are put back, unless we know them."""
    for start, end in reversed(spans):
        text = text[:start] + GAP + text[end:]

    def restore(marker: re.Match[str]) -> str:
        change = meaning_of(note := notes_in(marker[0], noted)[0])
        return f" ({note}) " if change is None or {"also", "without"} & set(change) else " "

    return NOTE.sub(restore, text)


def _remarks(text: str) -> list[Remark]:
    remarks = []
    for clause in _CLAUSE_END.split(re.sub(rf"{GAP}(?:\s*(?:[,，、和及与跟]|and|plus|the|its)?\s*{GAP})+", GAP, text)):
        words = " ".join(clause.replace(GAP, " … ").replace("⌂", " … ").split()).strip(" …")
        if not re.search(r"[^\W\d]", words):
            continue
        parts = [grammar("purpose").sub("", part).strip() for part in simplified(words).split("…")]
        limits = any(grammar("limits").search(part) and not grammar("chat").search(part) for part in parts)
        limits = limits or bool(grammar("singles_out").search(words))
        remarks.append(Remark(text=words, limits=limits, negates=limits and bool(grammar("negates").search(words))))
    return remarks


def _is_restated(remark: Remark, requirement: Requirement) -> bool:
    """A question such as "Which courses still have places?" is settled by a constraint on what it asks about."""
    about = {term for constraint in requirement.constraints for term in terms(constraint.field)}
    is_question = re.search(rf"{re.escape(remark.text)}\s*[?？]", requirement.description)
    return bool(is_question) and not remark.negates and not about.isdisjoint(terms(remark.text))


def _implied(text: str, fields: list[Wanted]) -> list[Wanted]:
    """In "each school with its area", the school is a column too. So it is where no field would tell the rows apart."""
    heads = [head(field.words) for field in fields]
    are_figures = all("number" in (kind_of(each.words), each.kind) or heads[0] == "status" for each in fields[:1])
    are_bare = are_figures and not any(is_identifier(each) or each in _TELLING for each in heads)
    found = grammar("implied").search(text) or (grammar("each").search(simplified(text)) if are_bare else None)
    if not found or not fields or any(each in _NAMING for each in heads):
        return []
    subject = groups(found, text)["subject"]
    taken = any(field.name == column_name(subject) for field in fields)
    return [] if taken else [Wanted(name=column_name(subject), words=subject, implied=True)]


def _without_fields(text: str, fields: list[Wanted]) -> str:
    for wanted in fields:
        text = text.replace(wanted.words, GAP)
    return text


def _many(text: str, requirement: Requirement) -> bool | None:
    if requirement.keywords or requirement.choices or requirement.rows or (requirement.pages or 0) > 1:
        return True
    if (requirement.constraints or requirement.section) and len(requirement.urls) == 1:
        return True
    if grammar("single").search(text) and not requirement.pages:
        return False
    return True if (requirement.pages or grammar("many").search(text)) and len(requirement.urls) == 1 else None
