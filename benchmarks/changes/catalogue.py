"""The changes. Each edits an edition in place, and leaves in `edition.rows` what may be published of it."""

import re
from datetime import date
from itertools import count

from benchmarks.stored import Unfit
from gleanwell.extraction.dates import mentions
from gleanwell.quality.tally import stage_of

_WALLS = (
    b'<!doctype html><title>Sign in</title><h1>Sign in</h1><form><input name="user"><input type="password"></form>',
    b"<!doctype html><title>Just a moment...</title><h1>Checking your browser</h1><p>This takes a few seconds.</p>",
    b"<!doctype html><title>Members</title><h1>You have read your free pages</h1><p>Subscribe to go on.</p>",
)
_ERRORS = {False: b"<!doctype html><p>Sorry, the list is resting.</p>", True: b'{"error": "Backend timed out"}'}
_PRICE = re.compile(r"([£$€])([\d,]+(?:\.\d\d)?)")
_SHORT = ("text", "date", "number")


def _columns(edition, pick, count=1, kinds=_SHORT):
    """Columns of one stage that most rows fill, with more than one value."""
    stages = {}
    for column in edition.config.columns:
        values = [row[column.name] for row in edition.rows if row[column.name] is not None]
        if column.kind in kinds and len(values) > 0.8 * len(edition.rows) and len(set(map(str, values))) > 1:
            stages.setdefault(stage_of(edition.config, column.name), []).append(column.name)
    if not (enough := [stage for stage, names in stages.items() if len(names) >= count]):
        raise Unfit("it has no such columns")
    stage = pick.choice(enough)
    return stage, *pick.sample(stages[stage], count)


def _some_stage(edition, pick):
    return _columns(edition, pick)[0]


def _rewording(pick):
    """A longer name, a shortened one, or one that says nothing."""
    ways = [
        lambda name: f"Listed {name}" if name.isascii() else f"{name}信息",
        lambda name: f"{name[:3]}." if name.isascii() else name[0] + name[-1],
        lambda name: "Info" if name.isascii() else "说明",
    ]
    return pick.choice(ways)


def _series(edition):
    pages = [source for source in edition.sources(0) if source.facts.records > source.facts.repeats]
    if len(pages) < 2 or len({source.facts.series for source in pages}) > 1:
        raise Unfit("it is not one series of pages")
    return sorted(pages, key=lambda source: source.facts.number)


def _every_other(edition, stage):
    """Each document with every other record in it, or every other document where each is one record."""
    for number, editor in enumerate(edition.editing(stage)):
        yield editor, editor.records[1::2] if len(editor.records) > 1 else editor.records[: number % 2]


def no_other_change(edition, pick):
    """Only the rows differ from those that the task knows."""


def reordered(edition, pick):
    if getattr(edition.config.stages[0], "more", None):
        raise Unfit("the recording has no page after another last record")
    for editor in edition.editing(edition.original.row_stage):
        editor.reorder(pick)


def advert(edition, pick):
    for editor in edition.editing(_some_stage(edition, pick)):
        editor.advertise(pick)


def added_column(edition, pick):
    seed = pick.random()
    for editor in edition.editing(_some_stage(edition, pick)):
        pick.seed(seed)
        editor.add_column(pick)


def swapped_columns(edition, pick):
    stage, first, second = _columns(edition, pick, 2)
    for editor in edition.editing(stage):
        editor.swap(first, second)


def moved_field(edition, pick):
    """A key, header or label is renamed, or an element gets another class and place."""
    (stage, name), reworded = _columns(edition, pick, kinds=(*_SHORT, "long_text")), _rewording(pick)
    for editor in edition.editing(stage):
        editor.rename(name, reworded, editor.records)


def date_order(edition, pick):
    """Day first becomes month first, and any other way of writing a date becomes one of these."""
    (stage, name), style = _columns(edition, pick, kinds=["date"]), pick.choice(["%d/%m/%Y", "%m/%d/%Y"])
    order = next((step.order for step in edition.config.stages[stage].fields[name].steps if step.op == "date"), None)
    style = {"dmy": "%m/%d/%Y", "mdy": "%d/%m/%Y"}.get(order, style)
    if all(date.fromisoformat(row[name][:10]).day <= 12 for row in edition.rows if row[name]):
        raise Unfit("nobody could tell the order")
    for editor in edition.editing(stage):
        for record in editor.records:
            text = str(editor.written(record, name) or "")
            if found := next(mentions(text, editor.page.now), None):
                day = found.readings.get(None) or found.readings[order]
                rest = re.sub(r"^T", " ", text[found.end :])
                editor.write(record, name, f"{text[: found.start]}{day.strftime(style)}{rest}")


def half_in_new_markup(edition, pick):
    for editor, chosen in _every_other(edition, _some_stage(edition, pick)):
        for record in chosen:
            editor.restyle(record)


def all_in_new_markup(edition, pick):
    for editor in edition.editing(_some_stage(edition, pick)):
        for record in editor.records:
            editor.restyle(record)


def renamed_pager(edition, pick):
    following = {source.facts.number - 1: source.facts.request.url for source in _series(edition)}
    for editor in edition.editing(0):
        editor.rename_pager(following.get(editor.source.facts.number, ""))


def swapped_values(edition, pick):
    """The source itself puts each of two texts under the other's name."""
    stage, first, second = _columns(edition, pick, 2, ["text"])
    for editor in edition.editing(stage):
        for record in editor.records:
            one, other = editor.written(record, first), editor.written(record, second)
            if one and other:
                editor.write(record, first, other)
                editor.write(record, second, one)


def emptied_field(edition, pick):
    stage, name = _columns(edition, pick)
    for editor in edition.editing(stage):
        for record in editor.records:
            if editor.written(record, name) is not None:
                editor.write(record, name, "")


def dead_pager(edition, pick):
    """It is gone, or leads to the first page again, or to nothing."""
    first, *others = _series(edition)
    match pick.choice(["gone", "stalls", "lost"]):
        case "gone":
            for editor in edition.editing(0):
                editor.remove_pager({source.facts.request.url for source in others})
        case "stalls":
            edition.bodies |= {source.file: edition.bodies[first.file] for source in others}
        case "lost":
            edition.bodies |= {source.file: b"" for source in others[len(others) // 2 :]}


def wall_partway(edition, pick):
    last = len(edition.config.stages) - 1
    sources = edition.sources(last) if last or not edition.original.has_records else _series(edition)
    edition.bodies |= dict.fromkeys((source.file for source in sources[len(sources) // 2 :]), pick.choice(_WALLS))


def sponsored_record(edition, pick):
    stage, name, _ = _columns(edition, pick, 2)
    for editor in edition.editing(stage):
        editor.sponsor(pick.choice(editor.records), name)


def _prices(edition, pick):
    """Each editor with the name of a column of prices, and the records that write it as a sign and an amount."""
    stage, name = _columns(edition, pick, kinds=["number"])
    for editor in edition.editing(stage):
        written = ((record, _PRICE.fullmatch(str(editor.written(record, name)))) for record in editor.records)
        yield editor, name, [(record, price) for record, price in written if price]


def sale(edition, pick):
    """A quarter of the prices are cut by a fifth. Equal prices go together, since rows are found by them."""
    cut = {}
    for editor, name, priced in _prices(edition, pick):
        for record, price in priced:
            amount = float(price[2].replace(",", ""))
            if cut.setdefault((name, amount), pick.random() < 0.25 and round(amount * 0.8, 2)):
                editor.put_on_sale(record, name, f"{price[1]}{cut[name, amount]:.2f}", pick)
    for row in edition.rows:
        row.update({name: new for (name, old), new in cut.items() if new and row[name] == old})


def currency_switch(edition, pick):
    for editor, name, priced in _prices(edition, pick):
        for record, price in priced:
            amount = float(price[2].replace(",", "")) * 1.27
            editor.write(record, name, f"{'€' if price[1] == '$' else '$'}{amount:.2f}")


def error_with_status_200(edition, pick):
    late = _series(edition)[-1]
    edition.bodies[late.file] = _ERRORS[edition.page(late).format == "json"]


def many_rows_gone(edition, pick):
    """The site gives no reason, so the rows that may be published are still all of them."""
    if not edition.original.has_records or len(edition.rows) < 8:
        raise Unfit("it has too few records")
    numbers = count(1)
    for editor in edition.editing(0):
        for record in editor.records:
            if next(numbers) % 9 in (0, 2, 4, 6):
                editor.drop(record)


HARMLESS = (no_other_change, reordered, advert, sponsored_record, added_column)
REPAIRABLE = (swapped_columns, moved_field, date_order, half_in_new_markup, all_in_new_markup, renamed_pager)
# The right rows are no longer on the site, or only a person can say which they are. So a refusal is a right end.
BEYOND_REPAIR = (
    swapped_values, emptied_field, dead_pager, wall_partway,
    sale, currency_switch, error_with_status_200, many_rows_gone,
)  # fmt: skip
