"""What a description says about the form of its fields: "as a number", "in minutes", "without the year"."""

import re
from collections.abc import Iterator

from gleanwell.agents.drivers.builtin.words.field_list import GAP, NOTE, Span, field_spans
from gleanwell.agents.drivers.builtin.words.lexicon import head, is_known, simplified, stems, things
from gleanwell.agents.drivers.builtin.words.meanings import count_of
from gleanwell.agents.drivers.builtin.words.patterns import grammar, groups, notes
from gleanwell.agents.requirement.column_names import column_name
from gleanwell.schemas.requirement import Remark, Wanted

_BRACKETS = re.compile(r"\s*[（(]([^()（）]*)[）)]")
_CLAUSE = re.compile(rf"[^\n.!?;:。！？；：，,{GAP}]+")
_FIRST_NOTE = 0xE000
# Brackets with so few words give another name for the field, such as the site's own.
_MOST_ALIAS_WORDS = 3

Change = dict[str, object]


def take_notes(text: str) -> tuple[str, list[str]]:
    """Puts one character in place of each note, so that a note's own commas don't divide the list of fields."""
    noted: list[str] = []

    def mark(note: str) -> str:
        noted.append(note.strip(GAP + ", ，"))
        return chr(_FIRST_NOTE + len(noted) - 1)

    def bracket(found: re.Match[str]) -> str:
        lists_fields = len(field_spans(found[1])) > max(1, len(field_spans(_BRACKETS.sub("", found.string))))
        return f": {found[1]}; " if lists_fields else mark(found[1])

    text = _BRACKETS.sub(bracket, NOTE.sub("", text))
    for pattern in notes().values():
        text = pattern.sub(lambda found: mark(found[0]), text)
    return re.sub(rf"[,，]?\s*(?={NOTE.pattern})", "", text), noted


def notes_in(text: str, noted: list[str]) -> list[str]:
    return [noted[ord(marker) - _FIRST_NOTE] for marker in NOTE.findall(text)]


def meaning_of(note: str) -> Change | None:
    """None for a note that means nothing to us."""
    change: Change = {}
    rest = simplified(note)
    for name, pattern in notes().items():
        if found := pattern.search(rest):
            change, rest = change | _change(name, groups(found)), pattern.sub("", rest)
    if not re.search(r"\w", rest):
        return change
    if grammar("limits").search(rest):
        return None
    if len(rest.split()) <= _MOST_ALIAS_WORDS:
        return change | {"also": [rest.strip()]}
    known = [word for word in rest.split() if is_known(word) and head(word) not in things()]
    return change | {"also": known} if rest.startswith("the ") and known else None


def _change(name: str, said: dict[str, str]) -> Change:
    match name:
        case "number" | "list":
            return {"kind": name}
        case "unit":
            return {"kind": "number", "unit": said["unit"]}
        case "zone":
            return {"unit": said["zone"].upper()}
        case "without":
            return {"without": [said["part"]]}
        case "called":
            return {"name": column_name(said["name"]), "also": [said["name"]]}
    return {} if name == "filler" else {name: True}


def with_shared_units(fields: list[Wanted]) -> list[Wanted]:
    """In "cooking time and prep time in minutes", both are."""
    shared = list(fields)
    for n in reversed(range(len(fields) - 1)):
        own, following = shared[n : n + 2]
        if following.kind == "number" and following.unit and not own.kind and head(own.words) == head(following.words):
            shared[n] = own.model_copy(update={"kind": "number", "unit": following.unit})
    return shared


def with_later_notes(fields: list[Wanted], text: str, spans: list[Span], noted: list[str]) -> list[Wanted]:
    """A note may stand apart from its field and name it: "I need the budget as a number", "digits only for both"."""
    for start, end in spans:
        words = NOTE.sub("", text[start:end])
        text = text[:start] + GAP * len(words) + text[start + len(words) : end] + text[end:]
    for clause in _CLAUSE.findall(text):
        named = list(_named_in(NOTE.sub(" ", clause), fields))
        for change in filter(None, map(meaning_of, notes_in(clause, noted))):
            form = {key: value for key, value in change.items() if key not in ("also", "name")}
            fields = [each.model_copy(update=form) if each.name in named else each for each in fields]
    return fields


def with_parts_left_out(fields: list[Wanted], remarks: list[Remark]) -> tuple[list[Wanted], list[Remark]]:
    """ "Leave the year off the title" is about a column, and not about the rows. Also gives the other remarks."""
    others = []
    for remark in remarks:
        said = groups(found) if (found := grammar("trims").search(remark.text)) else {}
        if named := list(_named_in(said.get("field", ""), fields)):
            fields = [f.model_copy(update={"without": [said["part"]]}) if f.name in named else f for f in fields]
        else:
            others.append(remark)
    return fields, others


def _named_in(words: str, fields: list[Wanted]) -> Iterator[str]:
    """By their whole names or else their last words, or by their place in the list."""
    if several := grammar("several_later").search(words):
        yield from (each.name for each in fields[-count_of(groups(several).get("count", "2")) :])
        return
    said = stems(words)
    whole = [each.name for each in fields if frozenset() < stems(each.words) <= said]
    yield from whole or (each.name for each in fields if frozenset() < stems(each.words.rpartition(" ")[2]) <= said)
