"""Finds what looks like a record, or like a field's value, in the parts of a page that the config does not read."""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from statistics import median

from lxml import etree

from gleanwell.extraction.adverts import says_advert
from gleanwell.extraction.cues import cue
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import text_of
from gleanwell.quality.forms import form_of, is_distinctive, text_of_value
from gleanwell.quality.inspection import Inspected, Specimen
from gleanwell.quality.record_texts import RecordText, element_texts
from gleanwell.schemas.config import Pager
from gleanwell.schemas.rules import CssRecords

# On one page, so many of the elements that stand between the records are looked at.
_MOST_NEIGHBOURS = 60
# On one page, so many records are compared with what stands outside them.
MOST_COMPARED = 300
# Sources that give a value for any element at all.
_ALWAYS = ("constant", "exists")


def written_form(specimen: Specimen, name: str) -> str:
    reading = specimen.reading(name)
    is_link = isinstance(reading.value, str) and reading.value.startswith("http")
    return form_of(text_of_value(reading.value) if is_link else reading.raw or "")


def count_outside(page: Inspected) -> int:
    """How many different texts and links outside the records have a form that nearly every record has."""
    if page.page.format != "html" or len(page.records) > MOST_COMPARED or not page.inside_records:
        return 0
    if not (forms := _common_forms(page.specimens)):
        return 0
    inside = {piece.text for record in page.records for piece in element_texts(record.element, page.page)}
    texts = {piece.text for piece in element_texts(page.page.html, page.page)} - inside
    return max(Counter(form for text in texts if (form := form_of(text)) in forms).values(), default=0)


def passed_over(page: Inspected) -> list[Specimen]:
    """The elements that stand among the records and say the same kinds of thing, but are not records."""
    rule = page.stage.records if isinstance(page.stage, Pager) else None
    if not isinstance(rule, CssRecords) or not page.records:
        return []
    specimens = page.specimens
    own = [name for name, rule in page.stage.fields.items() if rule.scope == "record" and rule.source.op not in _ALWAYS]
    steady = [name for name in own if all(each.reading(name).value is not None for each in specimens)]
    if rule.siblings:
        return [twin for each in specimens for twin in _swallowed(each, specimens, steady)]
    return _alike_neighbours(page, steady)


def _alike_neighbours(page: Inspected, steady: list[str]) -> list[Specimen]:
    """`steady` are the fields that every record has."""
    specimens = page.specimens
    forms = _common_forms(specimens)
    lengths = [len(text_of(each.record.element)) for each in specimens]
    usual_texts = median(map(_count_shown, specimens))
    found = []
    for element in _neighbours([record.element for record in page.records]):
        other = Specimen(Record(page.page, element, element), page.stage)
        if not min(lengths) / 2 <= len(text_of(element)) <= 2 * max(lengths) or _count_shown(other) < usual_texts / 2:
            continue
        same_forms = bool(forms) and forms <= {form_of(piece.text) for piece in other.texts}
        if (same_forms and usual_texts > 1) or (len(steady) > 1 and _reads_alike(other, specimens, steady)):
            found.append(other)
    return found


def _count_shown(specimen: Specimen) -> int:
    return sum(not piece.is_attribute for piece in specimen.texts)


def _swallowed(specimen: Specimen, specimens: list[Specimen], names: list[str]) -> Iterator[Specimen]:
    """The later parts of a record that would be records too, if they had the class of its first part."""
    first, *later = specimen.record.extent
    for part in later if len(names) > 1 else ():
        if part.tag == first.tag:
            holder = etree.Element("div")
            holder.append(copy := deepcopy(part))
            copy.set("class", first.get("class", ""))
            twin = Specimen(Record(specimen.record.page, holder, part), specimen.stage)
            differs = any(twin.reading(name).value != specimen.reading(name).value for name in names)
            is_typed = any(is_distinctive(written_form(twin, name)) for name in names)
            if differs and is_typed and _reads_alike(twin, specimens, names):
                yield twin


def _common_forms(specimens: list[Specimen]) -> set[str]:
    """The distinctive forms that nearly every record has, in texts that differ from record to record."""
    pieces: dict[str, list[RecordText]] = {}
    for specimen in specimens:
        for form, piece in {form_of(piece.text): piece for piece in specimen.texts}.items():
            pieces.setdefault(form, []).append(piece)
    return {
        form
        for form, found in pieces.items()
        if is_distinctive(form) and len(found) >= 0.9 * len(specimens) and len({piece.text for piece in found}) > 1
    }


def _neighbours(elements: list[Element]) -> list[Element]:
    """The records' siblings, and their cousins where each record has a wrapper of its own."""
    taken = {each for element in elements for each in (element, *element.iterancestors())}
    parents = _parents(elements)
    if len(parents) == len(elements) > 1:
        parents = _parents(parents)
    others = [child for parent in parents for child in parent if child not in taken and isinstance(child.tag, str)]
    return [element for element in others[:_MOST_NEIGHBOURS] if not _is_furniture(element)]


def _parents(elements: list[Element]) -> list[Element]:
    return list(dict.fromkeys(parent for element in elements if (parent := element.getparent()) is not None))


def _is_furniture(element: Element) -> bool:
    """It is a menu, an advert, a heading or a row of totals."""
    return bool(
        cue("furniture").search(f"{element.get('class', '')} {element.get('id', '')}")
        or says_advert(element)
        or element.tag in ("nav", "header", "footer", "thead")
        or xpath(element, "self::tr[not(td)]")
        or cue("total").fullmatch(str(next(iter(element.itertext()), "")))
    )


def _reads_alike(other: Specimen, specimens: list[Specimen], names: list[str]) -> bool:
    if any(other.reading(name).value is None for name in names):
        return False
    forms = [(written_form(other, name), {written_form(each, name) for each in specimens}) for name in names]
    is_header = xpath(other.record.element, "not(preceding-sibling::*)")[0] and all(f == "a" for f, _ in forms)
    return all(form in usual for form, usual in forms) and not is_header
