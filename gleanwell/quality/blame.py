"""Reads the archived record behind a blank, to tell a value that we missed from one that the source lacks."""

import re
from collections import Counter
from typing import NamedTuple

from gleanwell.extraction.cues import cue
from gleanwell.extraction.dates import possible_orders
from gleanwell.extraction.numbers import possible_marks
from gleanwell.extraction.text import fold
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import form_of, is_distinctive, text_of_value
from gleanwell.quality.inspection import Specimen
from gleanwell.quality.profile import FieldProfile, digest
from gleanwell.quality.record_texts import AFTER, RecordText
from gleanwell.quality.tally import ColumnTally
from gleanwell.schemas.base import Kind
from gleanwell.schemas.runs import StagedRow

# Two texts that share this many characters at their start are the same text.
_LONG_START = 40


class Missed(NamedTuple):
    text: str
    page: str


def misread(specimen: Specimen, name: str, kind: Kind) -> bool:
    """The text that a step could not read is a good date or number, in another order or with another mark."""
    raw = specimen.reading(name).raw or ""
    if kind == "date":
        return bool(possible_orders([raw], specimen.record.page.now))
    return kind == "number" and any(map(str.isdigit, raw)) and bool(possible_marks([raw]))


class Blanks(NamedTuple):
    """What the records in which a field is blank turned out to hold."""

    read: int
    missed: list[Missed]
    """Values of the field that stand in them."""
    reshaped: bool
    """They say things in places where records with the field never did."""


def study_blanks(evidence: Evidence, column: ColumnTally) -> Blanks:
    name = column.column.name
    blanks = list(evidence.inspector.specimens_of(column.blank.items, column.stage))
    if not blanks or column.stage is None:
        return Blanks(0, [], False)
    specimens, usual = [specimen for _, specimen in blanks], _usual_places(evidence, name, column.stage)
    before = evidence.field_before(name)
    profile = before if before and before.filled else evidence.profile.fields[name]
    # A text that most blank records have, such as "Sold out", explains the blank.
    explaining = _common_texts(specimens) - set(profile.choices)
    new_places = _new_places(specimens, usual)

    def missed_in(row: StagedRow, specimen: Specimen) -> str | None:
        unread = _unread_texts(specimen)
        moved = [piece for piece in unread if usual and piece.place not in usual]
        alike = (
            piece.text
            for piece in moved
            if piece.text not in explaining and _resembles(column, profile, specimen, piece, new_places)
        )
        return (
            _known_value(evidence, row, name, moved if column.filled else unread)
            or next(alike, None)
            or _unmatched(specimen, name, column.column.kind)
        )

    missed = [Missed(text, each.record.page.url) for row, each in blanks if (text := missed_in(row, each))]
    return Blanks(len(blanks), missed, bool(new_places))


def _common_texts(specimens: list[Specimen]) -> set[str]:
    counts = Counter(text for specimen in specimens for text in {piece.text for piece in specimen.texts})
    return {text for text, count in counts.items() if count > len(specimens) / 2 + 0.5}


def _new_places(blanks: list[Specimen], usual: set[str]) -> set[str]:
    """The places in which most blank records have a text, and no filled record has."""
    places = Counter(place for specimen in blanks for place in {piece.place for piece in specimen.texts} - usual)
    return {place for place, count in places.items() if usual and count > max(1, len(blanks) / 2)}


def spare_link(specimen: Specimen, linked: list[Specimen], name: str) -> str | None:
    """A link like those that other records are followed by, in a place where they have none."""
    values = (each.reading(name).value for each in linked)
    forms = {form_of(str(value[0] if isinstance(value, list) else value)) for value in values}
    usual = {piece.place for each in linked for piece in each.texts}
    links = (piece for piece in specimen.texts if piece.place.endswith("@href") and piece.place not in usual)
    return next((piece.text for piece in links if form_of(piece.text) in forms), None)


def _usual_places(evidence: Evidence, name: str, stage: int) -> set[str]:
    """The places in which records that have the field have texts. A value that has moved stands somewhere else."""
    places = {piece.place for specimen in evidence.inspector.filled(stage, name) for piece in specimen.texts}
    baseline = evidence.baseline
    if baseline and len(baseline.stages) == len(evidence.config.stages) and (evidence.has_same_version or not places):
        places.update(baseline.stages[stage].places)
    return places


def _unread_texts(specimen: Specimen) -> list[RecordText]:
    """The texts that no field of the config reads."""
    readings = [specimen.reading(name) for name in specimen.stage.fields]
    taken = "\n".join(
        fold(f"{each.raw or ''} {text_of_value(each.value)}") for each in readings if each.value is not None
    )
    return [
        piece for piece in specimen.texts if fold(piece.text) not in taken and not cue("blank").fullmatch(piece.text)
    ]


def _known_value(evidence: Evidence, row: StagedRow, name: str, pieces: list[RecordText]) -> str | None:
    known = evidence.baseline.known.get(digest(row.key), {}).get(name) if evidence.baseline else None
    wanted = fold(text_of_value(known))
    is_long = len(wanted) > _LONG_START
    for piece in pieces if wanted else ():
        text = fold(piece.text)
        # Of a long text only the start is remembered, and a piece may be only its first paragraph.
        if text == wanted or (is_long and len(text) > _LONG_START / 2 and text[: len(wanted)] == wanted[: len(text)]):
            return piece.text
    return None


def _resembles(
    column: ColumnTally, profile: FieldProfile, specimen: Specimen, piece: RecordText, new_places: set[str]
) -> bool:
    """A text in an unusual place has the field's form, and its place has the field's name or is new to most records."""
    if not _has_form_of(piece, profile, column.column.kind):
        return False
    names = {word for word in re.split(r"[\W_]", column.column.name) if len(word) > 2}
    if not names.isdisjoint(re.split(r"[\W_]+", piece.place.rpartition(" ")[2].lower())):
        return True
    if column.column.optional:
        return False
    if specimen.record.anchor is None and piece.element is not None:
        # A whole page has texts of every form, so this one has to be a labelled value.
        return piece.place in new_places and AFTER in piece.place
    return piece.place in new_places or is_distinctive(form_of(piece.text)) or piece.element is None


def _has_form_of(piece: RecordText, profile: FieldProfile, kind: Kind) -> bool:
    form = form_of(piece.text)
    if form not in profile.written or (piece.is_attribute and not form.startswith("/")) or piece.text[-1] in ":：":
        return False
    return kind != "text" or not profile.span or profile.span[0] / 2 <= len(piece.text) <= profile.span[1] * 2


def _unmatched(specimen: Specimen, name: str, kind: Kind) -> str | None:
    """The source gave a text, and the rule's pattern did not find the date that is in it."""
    raw = specimen.reading(name).raw
    is_short = raw is not None and len(raw) < 40
    return raw if is_short and kind == "date" and misread(specimen, name, kind) else None
