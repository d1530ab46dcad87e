"""Are the values what the page says?"""

import json
import re
from collections.abc import Iterable, Iterator

from gleanwell.collectors.identity import without_session
from gleanwell.decoding import decode
from gleanwell.extraction.matching import same_value
from gleanwell.extraction.records import doubt_about
from gleanwell.extraction.text import fold
from gleanwell.quality.blame import misread
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import text_of_value
from gleanwell.quality.inspection import Inspected, Specimen
from gleanwell.quality.marks import marks_of
from gleanwell.quality.rules.blanks import fall_in_fill
from gleanwell.quality.rules.rule import Seen, counted, page_of, rule, values_of
from gleanwell.quality.sampling import spread
from gleanwell.quality.tally import GARBLED, ColumnTally
from gleanwell.schemas.base import Row, Value
from gleanwell.schemas.config import FileStage
from gleanwell.schemas.rules import Cell, JsonPath, Rule, XPath
from gleanwell.schemas.runs import MARK

# Rows that are read again from the archive, and cut values that are looked into.
_REREAD_ROWS = 12
# In this many rows, one value that cannot be read is a slip of the source's.
_ROWS_FOR_A_TYPO = 20
_MARKUP = re.compile(r"</(?:p|div|span|a|li|b|i|em|strong|h\d)>|<br ?/?>")
_ELLIPSIS = re.compile(r"(?<=\S)\s?(?:\.\.\.|…+|\[…\])$")


@rule("accuracy")
def wrong_type(evidence: Evidence) -> Iterator[Seen]:
    for name, column in evidence.tally.columns.items():
        if rows := column.mistyped.items:
            message = f"`{name}` is not of type {column.column.kind} in {counted(column.mistyped.count, 'row')}."
            share = column.mistyped.count / column.seen
            yield Seen(message, share=share, column=column, page=page_of(rows), examples=values_of(rows, name))


@rule("accuracy")
def meaning_changed(evidence: Evidence) -> Iterator[Seen]:
    """A value has a currency, a unit or a word that the config does not list, or a sale price stands beside it."""
    for name, column in evidence.tally.columns.items():
        found = _unread(evidence, column)
        if changed := [specimen for specimen in found if specimen.reading(name).contradicts]:
            problem = changed[0].reading(name).problem or ""
            yield Seen(
                f"`{name}` no longer means what it did: {problem}.",
                # Another rule can find a sale price. None can turn dollars into pounds, so repair must not try.
                blame="source" if problem.startswith(("the currency", "the unit", "the config")) else "config",
                share=column.unread.count * len(changed) / len(found) / column.seen,
                column=column,
                page=changed[0].record.page.url,
                examples=[specimen.reading(name).raw for specimen in changed],
            )


@rule("accuracy")
def unreadable_value(evidence: Evidence) -> Iterator[Seen]:
    """A text that could not be read as the date or number that its field holds."""
    for name, column in evidence.tally.columns.items():
        found = _unread(evidence, column)
        if not found or any(specimen.reading(name).contradicts for specimen in found):
            continue
        share = column.unread.count / column.seen
        ours = [specimen for specimen in found if misread(specimen, name, column.column.kind)]
        shown = ours or found
        texts = [specimen.reading(name).raw or "" for specimen in shown]
        too_many = _are_too_many(evidence, column, texts)
        yield Seen(
            f"{counted(column.unread.count, 'value')} of `{name}` could not be read: {shown[0].reading(name).problem}.",
            blame="config" if ours or too_many else "source",
            blocks=too_many or share * len(ours) / len(found) > evidence.limits.missed_values,
            share=share,
            column=column,
            page=shown[0].record.page.url,
            examples=texts,
        )


def _unread(evidence: Evidence, column: ColumnTally) -> list[Specimen]:
    return [specimen for _, specimen in evidence.inspector.specimens_of(column.unread.items, column.stage)]


def _are_too_many(evidence: Evidence, column: ColumnTally, texts: list[str]) -> bool:
    """Unreadable texts with digits count as typing errors, and those without, such as "On request", as blanks."""
    share, limits = column.unread.count / column.seen, evidence.limits
    with_digits = share * sum(any(map(str.isdigit, text)) for text in texts) / len(texts)
    is_one_slip = column.unread.count == 1 and limits.unreadable_values > 0 and column.seen >= _ROWS_FOR_A_TYPO
    return (
        (with_digits > limits.unreadable_values and not is_one_slip)
        or bool(fall_in_fill(evidence, column))
        or (share > limits.blank_values and not column.column.optional)
    )


@rule("accuracy")
def not_in_page(evidence: Evidence) -> Iterator[Seen]:
    """A value that the archived record does not give when it is read again."""
    rows = [row for row in spread(evidence.rows, _REREAD_ROWS) if MARK not in row.values]
    for name, column in evidence.tally.columns.items():
        pairs = [
            (row, specimen.reading(name).value)
            for row, specimen in evidence.inspector.specimens_of(rows, column.stage)
            if row.values.get(name) is not None
        ]
        readers = sum(name in stage.fields for _, stage in evidence.stages)
        wrong = [
            row
            for row, value in pairs
            if not _gave(evidence, value, row.values[name]) and (value is not None or readers == 1)
        ]
        if wrong:
            message = f"`{name}` has values that are not in the archived page."
            share = len(wrong) / len(pairs)
            yield Seen(message, share=share, column=column, page=page_of(wrong), examples=values_of(wrong, name))


def _gave(evidence: Evidence, read: Value, published: Value) -> bool:
    """A long text may go on over further pages, and a link loses its session id."""
    goes_on = isinstance(read, str) and isinstance(published, str) and published.startswith(read + "\n\n")
    return goes_on or published in (read, without_session(read, evidence.config.volatile_params))


@rule("accuracy", "a version's first full run")
def example_missing(evidence: Evidence) -> Iterator[Seen]:
    """Once a task has had a good run its examples may have left the site, so then they count only if still on it."""
    for example in evidence.tally.unmatched:
        if evidence.baseline and not _is_on_site(evidence, example):
            continue
        column = _odd_one_out(evidence, example)
        shown = json.dumps(example, ensure_ascii=False)
        where = f" The nearest row differs in `{column.column.name}`." if column else ""
        share = 1 / len(evidence.requirement.examples)
        yield Seen(f"No row matches an example.{where}", share=share, column=column, examples=[shown])


def _is_on_site(evidence: Evidence, example: Row) -> bool:
    longest = fold(max(map(text_of_value, example.values()), key=len, default=""))
    if any(longest == fold(text_of_value(value)) for row in evidence.rows for value in row.values.values()):
        return False  # Its row is there, and has changed since.
    specimens = (specimen for index, _ in evidence.stages for specimen in evidence.inspector.specimens(index))
    return len(longest) > 12 and any(fold(piece.text) == longest for each in specimens for piece in each.texts)


def _odd_one_out(evidence: Evidence, example: Row) -> ColumnTally | None:
    columns = evidence.tally.columns
    names = [name for name in example if name in columns]
    differences = ([n for n in names if not same_value(example[n], row.values.get(n))] for row in evidence.rows)
    fewest = min(differences, key=len, default=[])
    return columns[fewest[0]] if 0 < len(fewest) <= len(names) / 2 else None


@rule("accuracy")
def garbled_text(evidence: Evidence) -> Iterator[Seen]:
    for name, column in evidence.tally.columns.items():
        if not (rows := column.garbled.items):
            continue
        pages = [specimen.record.page for _, specimen in evidence.inspector.specimens_of(rows[:3], column.stage)]
        ours = any(page.format != "file" and decode(page.document.body).text != page.text for page in pages)
        share = column.garbled.count / column.seen
        cause = (
            "the stage's `encoding` is not the page's"
            if ours
            else "the source has it so, or the stage needs an `encoding`"
        )
        yield Seen(
            f"`{name}` is garbled in {counted(column.garbled.count, 'row')}: {cause}.",
            blame="config" if ours else "source",
            blocks=ours or (share > evidence.limits.garbled_values and not _is_one_slip(evidence, column)),
            share=share,
            column=column,
            page=page_of(rows),
            examples=values_of(rows, name),
        )


def _is_one_slip(evidence: Evidence, column: ColumnTally) -> bool:
    """One value, however often it stands there. A wrong charset would leave no accented text intact beside it."""
    name = column.column.name
    texts = (str(value) for value in values_of(evidence.rows, name))
    is_repeated = len(set(map(str, values_of(column.garbled.items, name)))) == 1
    has_intact = any(not text.isascii() and not GARBLED.search(text) for text in texts)
    return column.garbled.count == 1 or (is_repeated and has_intact)


@rule("accuracy")
def markup_in_text(evidence: Evidence) -> Iterator[Seen]:
    """Feeds and APIs carry HTML inside their texts. On an HTML page, such a text is about markup."""
    verbatim = {wanted.name for wanted in evidence.requirement.fields if wanted.verbatim or "html" in wanted.name}
    for index, stage in evidence.stages:
        for name, column in evidence.tally.columns.items():
            if column.stage != index or name in verbatim or not isinstance(stage.fields[name].source, JsonPath | XPath):
                continue
            rows = [row for row in evidence.rows if _MARKUP.search(text_of_value(row.values.get(name)))]
            if len(rows) > len(values_of(evidence.rows, name)) / 2:
                share, examples = len(rows) / len(evidence.rows), values_of(rows, name)
                yield Seen(f"`{name}` holds HTML.", share=share, column=column, page=page_of(rows), examples=examples)


@rule("accuracy")
def cut_short(evidence: Evidence) -> Iterator[Seen]:
    for name, column in evidence.tally.columns.items():
        rows = [row for row in evidence.rows if _ELLIPSIS.search(text_of_value(row.values.get(name))[-8:])]
        if not rows:
            continue
        behind = evidence.inspector.specimens_of(spread(rows, _REREAD_ROWS), column.stage)
        whole = [row for row, specimen in behind if _has_whole_text(specimen, text_of_value(row.values[name]))]
        is_excerpt = re.search("summary|excerpt|snippet|teaser|摘要", name) is not None
        if whole or len(rows) > len(evidence.rows) / 5:
            where = "and the page has the whole text" if whole else "as the source shows them"
            yield Seen(
                f"Values of `{name}` end in an ellipsis, {where}.",
                blame="config" if whole else "source",
                blocks=bool(whole) and not is_excerpt,
                share=len(rows) / len(evidence.rows),
                column=column,
                page=page_of(whole or rows),
                examples=values_of(whole or rows, name),
            )


def _has_whole_text(specimen: Specimen, value: str) -> bool:
    start = fold(_ELLIPSIS.sub("", value))
    texts = (fold(piece.text) for piece in specimen.texts if not _ELLIPSIS.search(piece.text[-8:]))
    return len(start) > 5 and any(
        text.startswith(start) and not text[len(start) :].startswith(".") and text != start for text in texts
    )


@rule("accuracy")
def label_moved(evidence: Evidence) -> Iterator[Seen]:
    """The label or class that used to stand with a field's values stands elsewhere, or another field's has come."""
    every_mark = {mark for field in evidence.profile.fields.values() for mark in field.marks}
    for name, column in evidence.tally.columns.items():
        now, before = evidence.profile.fields[name], evidence.field_before(name)
        usual = set(before.marks if before and before.rule == now.rule else now.marks)
        if not usual or column.stage is None:
            continue
        specimens, theirs = (
            spread(evidence.inspector.filled(column.stage, name), 200),
            every_mark - {*usual, *now.marks},
        )
        if moved := [each for each in specimens if _has_moved(each, name, usual, theirs)]:
            yield Seen(
                f"`{name}` is read from the wrong place: its usual {' and '.join(sorted(usual))} is not with it.",
                share=len(moved) / len(specimens),
                column=column,
                page=moved[0].record.page.url,
                examples=[each.reading(name).value for each in moved],
            )


def _has_moved(specimen: Specimen, name: str, usual: set[str], theirs: set[str]) -> bool:
    source = specimen.stage.fields[name].source
    if specimen.stage.fields[name].scope != "record" or (isinstance(source, Cell) and source.header[0] != "#"):
        return False
    marks = marks_of(source, specimen.record, specimen.texts)
    if marks is None:
        return False
    return bool(usual & marks.elsewhere or (marks.own & theirs and not marks.own & usual))


@rule("accuracy")
def label_missing(evidence: Evidence) -> Iterator[Seen]:
    """A table no longer has the header that a field is read by."""
    for index, stage in evidence.stages:
        for column in evidence.columns_of(index):
            name = column.column.name
            header = _header_of(stage.fields[name]) if column.blank.count else None
            if header and (page := _page_without(header, evidence.inspector.pages(index))):
                yield Seen(
                    f"The table has no column “{header}”, which `{name}` is read from.",
                    blocks=not column.column.optional or not column.filled,
                    share=column.blank.count / column.seen,
                    column=column,
                    page=page.page.url,
                    examples=[", ".join(page.records[0].cells or {})],
                )


def _header_of(field: Rule) -> str | None:
    """The header that a field depends on. `#1` is a position, and a field with a second rule depends on none."""
    source = field.source
    return source.header if isinstance(source, Cell) and source.header[0] != "#" and not field.otherwise else None


def _page_without(header: str, pages: Iterable[Inspected]) -> Inspected | None:
    folded = fold(header)
    return next((p for p in pages if p.records and not any(folded in (r.cells or {}) for r in p.records)), None)


@rule("accuracy")
def table_in_doubt(evidence: Evidence) -> Iterator[Seen]:
    """Rows come from a file's table whose cells its reader does not vouch for."""
    for index, stage in evidence.stages:
        for page in evidence.inspector.pages(index) if isinstance(stage, FileStage) and stage.records else ():
            if page.records and (doubt := doubt_about(page.page, getattr(stage, "records", None))):
                message = f"A table that rows come from cannot be trusted: {doubt}."
                yield Seen(message, "source", stage=index, page=page.page.url)
                break
