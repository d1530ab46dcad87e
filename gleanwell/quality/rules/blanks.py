"""Completeness within the records: does each row have all that its record says?"""

import math
from collections.abc import Iterator

from gleanwell.quality.blame import spare_link, study_blanks
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.rules.rule import Seen, counted, page_of, rule
from gleanwell.quality.tally import ColumnTally
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Column
from gleanwell.schemas.runs import MARK

# In standard errors: a fall in the fill rate this large is chance about once in a thousand runs.
_SIGNIFICANT = 3.0
# A field that was often blank is taken to be gone when blanks in every row would be less likely than this.
_BY_CHANCE = 0.02


@rule("completeness")
def blank_values(evidence: Evidence) -> Iterator[Seen]:
    for name, column in evidence.tally.columns.items():
        if not column.blank.count:
            continue
        share = column.blank.count / column.seen
        looked_at, missed, reshaped = study_blanks(evidence, column)
        counts = f"`{name}` is blank in {column.blank.count:,} of {counted(column.seen, 'row')}"
        if missed:
            blocks = share * len(missed) / looked_at > evidence.limits.missed_values
            message, examples = f"{counts}, although the page has a value.", [each.text for each in missed]
            yield Seen(message, blocks=blocks, share=share, column=column, page=missed[0].page, examples=examples)
            continue
        fallen = fall_in_fill(evidence, column)
        is_new = evidence.field_before(name) is None
        too_many = is_new and not column.column.optional and share > evidence.limits.blank_values
        yield Seen(
            f"{counts}{fallen}, and no value for it was found in the page.",
            blame="config" if too_many or (fallen and reshaped) else "source",
            blocks=too_many or bool(fallen),
            share=share,
            column=column,
            page=page_of(column.blank.items),
        )


def fall_in_fill(evidence: Evidence, column: ColumnTally) -> str:
    """Words on how much fuller the column was in the last good run, if that is beyond chance."""
    before = evidence.field_before(column.column.name)
    if before is None or not before.seen:
        return ""
    was, pooled = before.filled / before.seen, (before.filled + column.filled) / (before.seen + column.seen)
    error = math.sqrt(pooled * (1 - pooled) * (1 / before.seen + 1 / column.seen))
    is_sure = was - column.fill > _SIGNIFICANT * error or (
        was == 1 and not column.column.optional and column.seen - column.filled > 1
    )
    emptied = not column.filled and (1 - was) ** column.seen < _BY_CHANCE and (evidence.run.kind == "full" or was == 1)
    fell = was - column.fill > evidence.limits.fill_drop and is_sure
    return f" (it was {was:.0%} filled in the last good run)" if emptied or fell else ""


@rule("completeness")
def link_missing(evidence: Evidence) -> Iterator[Seen]:
    """Rows have no link to the page or file that holds the rest of their fields."""
    rows, share = evidence.tally.unlinked.items, evidence.profile.unlinked
    if not rows:
        return
    index = rows[0].origins[-1].stage
    follow = dict(evidence.stages)[index].follow or ""
    linked = [each for each in evidence.inspector.specimens(index) if each.reading(follow).value]
    missed = [
        text for _, each in evidence.inspector.specimens_of(rows, index) if (text := spare_link(each, linked, follow))
    ]
    blocks = bool(missed) or share > _most_unlinked(evidence, index)
    yield Seen(
        f"There is no `{follow}` to follow in {counted(evidence.tally.unlinked.count, 'row')}"
        + (", although the page has such a link." if missed else "."),
        blame="config" if blocks else "source",
        blocks=blocks,
        share=share,
        stage=index,
        field=follow,
        page=page_of(rows),
        examples=missed,
    )


def _most_unlinked(evidence: Evidence, index: int) -> float:
    """The share of a stage's rows that may lack their link."""
    if evidence.baseline:
        return evidence.baseline.unlinked + evidence.limits.fill_drop
    later = [each.column for each in evidence.tally.columns.values() if (each.stage or 0) > index]
    return 1 if all(column.optional for column in later) else evidence.limits.blank_values


@rule("completeness")
def hollow_rows(evidence: Evidence) -> Iterator[Seen]:
    """A record that lacks most of its fields is something else, or is in a layout that the config does not know."""
    for index, _ in evidence.stages:
        columns = evidence.columns_of(index)
        suspects = {row.position: row for each in columns for row in each.blank.items if MARK not in row.values}
        hollow = [
            specimen
            for row, specimen in evidence.inspector.specimens_of(suspects.values(), index)
            if specimen.record.cells is None and _is_hollow(row.values, columns, evidence.config.columns)
        ]
        if hollow:
            share = len(hollow) / len(evidence.rows)
            yield Seen(
                f"Most fields are blank in at least {counted(len(hollow), 'row')}.",
                blocks=share > evidence.limits.missed_values,
                share=share,
                stage=index,
                page=hollow[0].record.page.url,
                examples=[specimen.gist for specimen in hollow],
            )


def _is_hollow(row: Row, of_stage: list[ColumnTally], every: list[Column]) -> bool:
    needed = [each.column.name for each in of_stage if not each.column.optional]
    lacks_most = sum(row.get(name) is None for name in needed) > max(len(needed) / 2, 1)
    return lacks_most or (len(every) > 1 and all(row.get(column.name) is None for column in every))
