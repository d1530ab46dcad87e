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
from gleanwell.quality.forms import form_of, is_telling, text_of_value
from gleanwell.quality.inspection import Inspected, Specimen
from gleanwell.quality.record_texts import RecordText, element_texts
from gleanwell.schemas.config import Pager
from gleanwell.schemas.rules import CssRecords

# Strangers among the records that are looked at, on one page.
_MOST_STRANGERS = 60
# Sources that give a value for any element at all.
_ALWAYS = ("constant", "exists")


def written_form(specimen: Specimen, name: str) -> str:
    reading = specimen.reading(name)
    is_link = isinstance(reading.value, str) and reading.value.startswith("http")
    return form_of(text_of_value(reading.value) if is_link else reading.raw or "")


def count_outside(page: Inspected) -> int:
    """How many different texts and links outside the records have a form that nearly every record has."""
    anchors = [record.anchor for record in page.records if record.anchor is not None]
    if not anchors or page.page.format != "html":
        return 0
    forms = _common_forms(page.specimens)
    inside = {piece.text for record in page.records[:300] for piece in element_texts(record.element, page.page)}
    if not forms or len(page.records) > 300:
        return 0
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
    return _alike_strangers(page, steady)


def _alike_strangers(page: Inspected, steady: list[str]) -> list[Specimen]:
    """`steady` are the fields that every record has."""
    specimens = page.specimens
    forms = _common_forms(specimens)
    lengths = [len(text_of(each.record.element)) for each in specimens]
    pieces = median(sum(not piece.is_attribute for piece in each.texts) for each in specimens)
    found = []
    for element in _strangers([record.element for record in page.records]):
        stranger = Specimen(Record(page.page, element, element), page.stage)
        said = sum(not piece.is_attribute for piece in stranger.texts)
        if not min(lengths) / 2 <= len(text_of(element)) <= 2 * max(lengths) or said < pieces / 2:
            continue
        same_forms = bool(forms) and forms <= {form_of(piece.text) for piece in stranger.texts}
        if (same_forms and pieces > 1) or (len(steady) > 1 and _reads_alike(stranger, specimens, steady)):
            found.append(stranger)
    return found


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
            is_typed = any(is_telling(written_form(twin, name)) for name in names)
            if differs and is_typed and _reads_alike(twin, specimens, names):
                yield twin


def _common_forms(specimens: list[Specimen]) -> set[str]:
    """The telling forms that nearly every record has, in texts that differ from record to record."""
    pieces: dict[str, list[RecordText]] = {}
    for specimen in specimens:
        for form, piece in {form_of(piece.text): piece for piece in specimen.texts}.items():
            pieces.setdefault(form, []).append(piece)
    return {
        form
        for form, found in pieces.items()
        if is_telling(form) and len(found) >= 0.9 * len(specimens) and len({piece.text for piece in found}) > 1
    }


def _strangers(elements: list[Element]) -> Iterator[Element]:
    """The records' siblings, and their cousins where each record has a wrapper of its own."""
    taken = {each for element in elements for each in (element, *element.iterancestors())}
    parents = {parent for element in elements if (parent := element.getparent()) is not None}
    if len(parents) == len(elements) > 1:
        parents = {above for parent in parents if (above := parent.getparent()) is not None}
    others = [child for parent in parents for child in parent if child not in taken and isinstance(child.tag, str)]
    for element in others[:_MOST_STRANGERS]:
        named = f"{element.get('class', '')} {element.get('id', '')}"
        is_furniture = cue("furniture").search(named) or says_advert(element)
        is_heading = element.tag in ("nav", "header", "footer", "thead") or xpath(element, "self::tr[not(td)]")
        if not is_furniture and not is_heading and not cue("total").fullmatch(str(next(iter(element.itertext()), ""))):
            yield element


def _reads_alike(stranger: Specimen, specimens: list[Specimen], names: list[str]) -> bool:
    if any(stranger.reading(name).value is None for name in names):
        return False
    forms = [(written_form(stranger, name), {written_form(each, name) for each in specimens}) for name in names]
    is_header = xpath(stranger.record.element, "not(preceding-sibling::*)")[0] and all(f == "a" for f, _ in forms)
    return all(form in usual for form, usual in forms) and not is_header
