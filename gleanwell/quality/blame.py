"""Reads the archived record behind a blank, to tell a value that we missed from one that the source lacks."""

import re
from collections import Counter
from typing import NamedTuple

from gleanwell.extraction.cues import cue
from gleanwell.extraction.dates import possible_orders
from gleanwell.extraction.numbers import possible_marks
from gleanwell.extraction.text import fold
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import form_of, is_telling, text_of_value
from gleanwell.quality.inspection import Specimen
from gleanwell.quality.pieces import Piece
from gleanwell.quality.profile import FieldProfile, digest
from gleanwell.quality.tally import ColumnTally
from gleanwell.schemas.base import Kind
from gleanwell.schemas.config import DetailStage
from gleanwell.schemas.rules import Cell, JsonPath
from gleanwell.schemas.runs import StagedRow


class Missed(NamedTuple):
    text: str
    page: str


def misread(specimen: Specimen, name: str, kind: Kind) -> bool:
    """The text that a step could not read is a good date or number, in another order or with another mark."""
    raw = specimen.reading(name).raw or ""
    if kind == "date":
        return bool(possible_orders([raw], specimen.record.page.now))
    return kind == "number" and any(map(str.isdigit, raw)) and bool(possible_marks([raw]))


def missed_values(evidence: Evidence, column: ColumnTally) -> tuple[list[Missed], int]:
    """The values that stand in records where the field is blank, and how many such records were read."""
    name = column.column.name
    blanks = list(evidence.inspector.behind(column.blank.items, column.stage))
    if not blanks or column.stage is None:
        return [], 0
    usual = _usual_places(evidence, name, column.stage)
    before = evidence.baseline.fields.get(name) if evidence.baseline else None
    profile = before if before and before.filled else evidence.profile.fields[name]
    # A text that every blank record has, such as "Sold out", explains the blank.
    repeated = Counter(text for _, specimen in blanks for text in {piece.text for piece in specimen.pieces})
    found = []
    for row, specimen in blanks:
        spare = _spare(specimen)
        novel = [piece for piece in spare if piece.place not in usual]
        varied = [piece for piece in novel if repeated[piece.text] == 1 or piece.text in profile.choices]
        text = _known_value(evidence, row, name, novel) or _lookalike(column, profile, specimen, varied, bool(usual))
        if text := text or _unmatched(specimen, name, column.column.kind):
            found.append(Missed(text, specimen.record.page.url))
    return found, len(blanks)


def spare_link(specimen: Specimen, linked: list[Specimen], name: str) -> str | None:
    """A link like those that other records are followed by, in a place where they have none."""
    values = (each.reading(name).value for each in linked)
    forms = {form_of(str(value[0] if isinstance(value, list) else value)) for value in values}
    usual = {piece.place for each in linked for piece in each.pieces}
    links = (piece for piece in specimen.pieces if piece.place.endswith("@href") and piece.place not in usual)
    return next((piece.text for piece in links if form_of(piece.text) in forms), None)


def _usual_places(evidence: Evidence, name: str, stage: int) -> set[str]:
    """Where records that have the field say things. A value that moved stands somewhere else."""
    filled = (each for each in evidence.inspector.specimens(stage) if each.reading(name).value is not None)
    places = {piece.place for specimen in filled for piece in specimen.pieces}
    if evidence.baseline and evidence.baseline.version == evidence.run.version_id:
        places |= set(evidence.baseline.stages[stage].places)
    return places


def _spare(specimen: Specimen) -> list[Piece]:
    """The pieces that no field of the config reads."""
    readings = [specimen.reading(name) for name in specimen.stage.fields]
    taken = "\n".join(
        fold(f"{each.raw or ''} {text_of_value(each.value)}") for each in readings if each.value is not None
    )
    return [
        piece for piece in specimen.pieces if fold(piece.text) not in taken and not cue("blank").fullmatch(piece.text)
    ]


def _known_value(evidence: Evidence, row: StagedRow, name: str, pieces: list[Piece]) -> str | None:
    known = evidence.baseline.known.get(digest(row.key), {}).get(name) if evidence.baseline else None
    wanted = fold(text_of_value(known))
    return next((piece.text for piece in pieces if wanted and fold(piece.text)[: len(wanted) + 1] == wanted), None)


def _lookalike(
    column: ColumnTally, profile: FieldProfile, specimen: Specimen, pieces: list[Piece], compared: bool
) -> str | None:
    """A piece in an unusual place that has the field's form or name. Mere words count only in a small record."""
    source = specimen.stage.fields[column.column.name].source
    whole_page = isinstance(specimen.stage, DetailStage) and specimen.record.page.format == "html"
    by_key = isinstance(source, JsonPath | Cell) and specimen.record.node is None
    names = {word for word in re.split(r"\W|_", column.column.name) if len(word) > 2}
    for piece in pieces if compared else ():
        form = form_of(piece.text)
        if form not in profile.written or (piece.is_attribute and not form.startswith("/")):
            continue
        named = not names.isdisjoint(re.split(r"[\W_]+", piece.place.rpartition(" ")[2].lower()))
        fits = (
            column.column.kind != "text"
            or not profile.span
            or profile.span[0] / 2 <= len(piece.text) <= profile.span[1] * 2
        )
        expected = not column.column.optional
        if (named and fits) or (expected and is_telling(form) and not whole_page) or (expected and fits and by_key):
            return piece.text
        if expected and fits and not whole_page and not piece.text.endswith((":", "：")) and column.blank.count > 1:
            return piece.text
    return None


def _unmatched(specimen: Specimen, name: str, kind: Kind) -> str | None:
    """The source gave a text, and the rule's pattern did not find the date that is in it."""
    raw = specimen.reading(name).raw
    is_short = raw is not None and len(raw) < 40
    return raw if is_short and kind == "date" and misread(specimen, name, kind) else None
