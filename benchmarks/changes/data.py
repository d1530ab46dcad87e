"""Edits a JSON answer or a CSV file, in the same ways as `markup` edits a page."""

import csv
import io
import json

from benchmarks.stored import Unfit
from gleanwell.extraction.selecting import json_at
from gleanwell.extraction.text import fold


class _Keyed:
    """Records are dictionaries, and `_place` finds the one that holds a field, with its key."""

    def gist(self, record):
        return json.dumps(record)

    def drop(self, record):
        self._rows[:] = [row for row in self._rows if row is not record]

    def reorder(self, pick):
        pick.shuffle(self._rows)

    def written(self, record, name):
        holder, key = self._place(record, name)
        return holder.get(key) if holder.get(key) != "" else None

    def write(self, record, name, text):
        holder, key = self._place(record, name)
        holder[key] = text

    def rename(self, name, reworded, chosen):
        for holder, key in [self._place(record, name) for record in chosen]:
            _set_items(holder, [(self._spelt(reworded(k)) if k == key else k, v) for k, v in holder.items()])

    def add_column(self, pick):
        at = pick.randrange(len(self.records[0]) + 1)
        for record in self.records:
            items = list(record.items())
            _set_items(record, [*items[:at], ("views", pick.randrange(900)), *items[at:]])

    def advertise(self, pick):
        raise Unfit("only pages have adverts")

    def sponsor(self, record, name):
        raise Unfit("only pages have adverts")

    def put_on_sale(self, record, name, text, pick):
        raise Unfit("data has one price")


class Json(_Keyed):
    def __init__(self, page, stage):
        self.page, self.stage = page, stage
        self._rows = json_at(page.json, stage.records.path) if hasattr(stage, "records") else [page.json]
        if not isinstance(self._rows, list) or not all(isinstance(row, dict) for row in self._rows):
            raise Unfit("the records are not objects")
        nested = getattr(getattr(stage, "records", None), "children", None)
        self._lists = [json_at(row, nested) or [] for row in self._rows] if nested else [self._rows]
        self.records = [row for rows in self._lists for row in rows]

    def drop(self, record):
        for rows in self._lists:
            rows[:] = [row for row in rows if row is not record]

    def body(self):
        return json.dumps(self.page.json).encode()

    def restate(self, old, new):
        for holder in self._envelope():
            holder.update({key: new for key, value in holder.items() if value == old})

    def swap(self, first, second):
        raise Unfit("keys have no order")

    def restyle(self, record):
        _set_items(record, [(f"item_{key}", value) for key, value in record.items()])

    def rename_pager(self, following):
        for holder in self._envelope():
            _set_items(holder, [(f"{k}_page" if k.startswith("next") else k, v) for k, v in holder.items()])

    def remove_pager(self, others):
        for holder in self._envelope():
            holder.update({key: None for key in holder if key.startswith(("next", "continue"))})

    def _envelope(self):
        top = self.page.json
        holders = [top, *top.values()] if isinstance(top, dict) else []
        return [holder for holder in holders if isinstance(holder, dict)]

    def _place(self, record, name):
        if self.stage.fields[name].scope != "record":
            raise Unfit("the value is not the record's own")
        *above, key = (step.strip('"') for step in getattr(self.stage.fields[name].source, "path", "[").split("."))
        for step in above:
            record = record.get(step) or {}
        if "[" in "".join([*above, key]):
            raise Unfit("the value is not under a plain key")
        return record, key

    def _spelt(self, words):
        return words.lower().replace(" ", "_").strip(".")


class Csv(_Keyed):
    def __init__(self, page, stage):
        self.page, self.stage = page, stage
        try:
            self._separator = csv.Sniffer().sniff(page.text.partition("\n")[0], ",;\t").delimiter
            self._rows = list(csv.DictReader(io.StringIO(page.text), delimiter=self._separator))
        except csv.Error:
            raise Unfit("not a CSV file") from None
        if len(page.file.tables) != 1 or len(self._rows) != len(page.file.tables[0].rows):
            raise Unfit("not one plain table")
        self.records = list(self._rows)

    def body(self):
        text = io.StringIO()
        csv.writer(text, delimiter=self._separator).writerows([self._rows[0], *(row.values() for row in self._rows)])
        return text.getvalue().encode(self.page.charset)

    def restate(self, old, new):
        """A file states no count."""

    def swap(self, first, second):
        for record in self.records:
            one, other = (self._place(record, name)[1] for name in (first, second))
            _set_items(record, [(key, record[key]) for key in ({one: other, other: one}.get(k, k) for k in record)])

    def restyle(self, record):
        raise Unfit("a file has no markup")

    def _place(self, record, name):
        header = fold(getattr(self.stage.fields[name].source, "header", ""))
        return record, next((key for key in record if fold(key) == header), None)

    def _spelt(self, words):
        return words


def _set_items(holder, items):
    holder.clear()
    holder.update(items)
