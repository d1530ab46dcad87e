"""Edits an HTML page. The stored config only tells where its records and values are."""

import re
from copy import deepcopy
from hashlib import sha256

from lxml import etree

from benchmarks.stored import Unfit
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import records
from gleanwell.extraction.text import SILENT, fold, one_line, text_of
from gleanwell.quality.marks import element_of

_OTHER_TAGS = {"span": "div", "p": "div", "h2": "h3", "h3": "h4", "h4": "h5", "b": "strong", "strong": "b", "em": "i"}
_ADVERT = '<a href="/offers/spring">Spring sale at the garden centre</a> <small>Sponsored</small> From £5.00'


class Markup:
    def __init__(self, page, stage):
        self.page, self.stage = page, stage
        if stage.type == "file" or getattr(getattr(stage, "records", None), "op", None) == "xml":
            raise Unfit("the stage does not read pages")
        self.records = records(page, getattr(stage, "records", None))
        if any(record.node is not record.anchor or record.data is not None for record in self.records):
            raise Unfit("a record is not one element")
        self._readings = {(r, name): read(rule, r) for r in self.records for name, rule in stage.fields.items()}
        self._holders = {key: self._find(*key) for key, reading in self._readings.items() if reading.value is not None}

    def body(self):
        text = etree.tostring(self.page.html, method="html", encoding="unicode", doctype="<!doctype html>")
        return text.encode(self.page.charset, "xmlcharrefreplace")

    def gist(self, record):
        return text_of(record.element) + "".join(record.element.xpath("descendant-or-self::a[1]/@href"))

    def drop(self, record):
        if record.anchor is None:
            raise Unfit("the record is the whole page")
        if record.element.xpath("*[@rowspan > 1]"):
            raise Unfit("rows share cells")
        _remove(record.element)

    def reorder(self, pick):
        if self.records[0].anchor is None:
            raise Unfit("the record is the whole page")
        elements = [record.element for record in self.records]
        for one, other in zip(elements, pick.sample(elements, len(elements)), strict=True):
            if one.getparent() is other.getparent():
                _exchange(one, other)

    def restate(self, old, new):
        """The count of records, wherever the page states it."""
        inside = {each for record in self.records for each in record.element.iter()}
        for node in self.page.html.xpath("//body//text()"):
            if node.getparent() not in inside:
                _set(node, re.sub(rf"(?<![\d,.]){old}(?!\d|[,.]\d)", str(new), node))

    def written(self, record, name):
        """The value as the page shows it."""
        reading = self._readings[record, name]
        if self._holders.get((record, name)) is None:
            return None
        return (
            reading.value if isinstance(reading.value, str) and reading.value in reading.raw else one_line(reading.raw)
        )

    def write(self, record, name, text):
        holder, old = self._holders[record, name], self.written(record, name)
        for attribute in ("title", "datetime"):
            holder.attrib.pop(attribute, None)
        node = next((each for each in holder.xpath(".//text()") if old in one_line(each)), None)
        if node is not None:
            _set(node, re.sub(r"\s+", " ", node).replace(old, text, 1))
        else:
            holder[:], holder.text = [], text

    def rename(self, name, reworded, chosen):
        """Gives the field another header or label, or else another tag, class and place."""
        source = self.stage.fields[name].source
        if label := getattr(source, "header", None) or getattr(source, "label", None):
            scopes = {r.element.xpath("ancestor::table[1]")[0] if r.cells else r.element for r in chosen}
            for node in (node for scope in scopes for node in scope.xpath(".//text()")):
                if fold(node).strip(":") == fold(label) or fold(node).startswith(f"{fold(label)}:"):
                    _set(node, node.replace(label, reworded(label)))
            return
        for record, part in self._parts(name, chosen):
            for element in part.iter(etree.Element):
                element.tag = _OTHER_TAGS.get(element.tag, element.tag)
                for attribute in ("class", "id", "itemprop"):
                    element.attrib.pop(attribute, None)
            part.set("class", re.sub(r"\W+", "-", reworded(name).lower()))
            if record.anchor in part.iterancestors() and record.anchor.tag != "tr":
                _remove(part)
                etree.SubElement(record.anchor, "div").append(part)

    def swap(self, first, second):
        """The two values change places with all that names them: their classes, or their headers."""
        ones, others = dict(self._parts(first, self.records)), dict(self._parts(second, self.records))
        pairs = [(one, others[record]) for record, one in ones.items() if record in others]
        if not pairs or any(a is b or a in b.iterancestors() or b in a.iterancestors() for a, b in pairs):
            raise Unfit("the values are not apart")
        one, other = pairs[0]
        if one.tag == other.tag == "td" and one.getparent() is other.getparent():
            at = one.getparent().index(one), one.getparent().index(other)
            pairs = [(row[at[0]], row[at[1]]) for row in self._table_rows()]
        elif any(self.stage.fields[name].source.op == "label" for name in (first, second)) or not one.get("class"):
            raise Unfit("nothing that names the values would go with them")
        for one, other in pairs:
            _exchange(one, other)

    def add_column(self, pick):
        if self.records[0].cells:
            rows = self._table_rows()
            at, filled = pick.randrange(len(rows[0]) + 1), {record.element for record in self.records}
            for number, row in enumerate(rows):
                row.insert(at, cell := etree.Element(row[0].tag if not number else "td"))
                cell.text = str(pick.randrange(900)) if row in filled else "" if number else "Views"
            return
        for record in self.records:
            scope = record.anchor if record.anchor is not None else record.element.find("body")
            scope.append(etree.XML(f'<span class="views">{pick.randrange(900)} views</span>'))

    def advertise(self, pick):
        beside = pick.choice(self.records).anchor
        if beside is None:
            self.page.html.find("body").insert(0, etree.XML(f'<div class="banner">{_ADVERT}</div>'))
        else:
            content = f'<td colspan="{len(beside)}">{_ADVERT}</td>' if beside.tag == "tr" else _ADVERT
            beside.addnext(etree.XML(f'<{beside.tag} class="banner">{content}</{beside.tag}>'))

    def sponsor(self, record, name):
        """Puts a paid copy after a record, in the records' own markup but without one of their values."""
        holder = self._holders.get((record, name))
        if holder is None or record.anchor is None or holder is record.anchor:
            raise Unfit("the value is no part of a record")
        copy = deepcopy(record.anchor)
        part = list(copy.iter())[list(record.anchor.iter()).index(holder)]
        part.clear(keep_tail=True)
        copy.set("class", f"{copy.get('class', '')} sponsored")
        copy.tail = None
        record.anchor.addnext(copy)

    def put_on_sale(self, record, name, text, pick):
        """The old price stays, struck out or merely in a box of another name."""
        holder = self._holders[record, name]
        if holder is record.element or len(holder):
            raise Unfit("the price has no element of its own")
        old = holder.text
        if holder.tag == "td" or pick.random() < 0.5:
            holder.text = None
            etree.SubElement(holder, "del").text, etree.SubElement(holder, "ins").text = old, text
            return
        holder.addnext(new := deepcopy(holder))
        new.text, holder.tail = text, " "
        holder.set("class", f"{holder.get('class', '')} old-price")

    def restyle(self, record):
        """As by a new theme whose class names are generated."""
        for element in record.element.iter(etree.Element):
            if element.get("class"):
                element.set("class", "css-" + sha256(element.get("class").split()[0].encode()).hexdigest()[:6])
            if element.tag in ("span", "h2", "h3", "h4", "b", "em") and element is not record.element:
                element.tag = _OTHER_TAGS[element.tag]

    def rename_pager(self, following):
        for link in self._links_to({following}):
            if link.tag == "link":
                _remove(link)
            elif not text_of(link).isdecimal():
                href = link.get("href")
                link.clear(keep_tail=True)
                link.getparent().attrib.pop("class", None)
                link.text = "More results"
                link.set("href", href)

    def remove_pager(self, others):
        for link in self._links_to(others):
            _remove(link)

    def _links_to(self, urls):
        return [e for e in self.page.html.iter("a", "link") if self.page.absolute(e.get("href", "")) in urls]

    def _find(self, record, name):
        """The innermost element that shows the value."""
        source, wanted = self.stage.fields[name].source, fold(self._readings[record, name].raw)
        start = element_of(source, record)
        scope = record.element if start is None or wanted not in fold(text_of(start)) else start
        showing = scope.xpath(
            "descendant-or-self::*[not(ancestor-or-self::head)][string-length() >= $n]", n=len(wanted)
        )
        found = None
        for element in showing:
            is_within = found is None or found in element.iterancestors()
            if is_within and element.tag not in SILENT and wanted in fold("".join(element.itertext())):
                found = element
        return found

    def _parts(self, name, chosen):
        """For each record, the outermost element within it that shows nothing but the value."""
        for record in chosen:
            part = self._holders.get((record, name))
            if part is None or part is record.element or part.tag == "body":
                continue
            while (parent := part.getparent()) is not record.element and text_of(parent) == text_of(part):
                part = parent
            yield record, part

    def _table_rows(self):
        tables = {table for record in self.records for table in record.element.xpath("ancestor::table[1]")}
        rows = [row for table in tables for row in table.xpath("tr | */tr")]
        if len(tables) != 1 or len({len(row) for row in rows}) != 1:
            raise Unfit("not one plain table")
        return rows


def _set(node, text):
    setattr(node.getparent(), "tail" if node.is_tail else "text", text)


def _remove(element):
    """Leaves the text that follows it."""
    parent, before, tail = element.getparent(), element.getprevious(), element.tail or ""
    element.tail = None
    if before is None:
        parent.text = (parent.text or "") + tail
    else:
        before.tail = (before.tail or "") + tail
    parent.remove(element)


def _exchange(one, other):
    if one is not other:
        marker, tails = deepcopy(one), (one.tail, other.tail)
        one.getparent().replace(one, marker)
        other.getparent().replace(other, one)
        marker.getparent().replace(marker, other)
        other.tail, one.tail = tails
