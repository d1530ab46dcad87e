"""Completeness within the pages that were read: is every record a row?"""

from collections import Counter
from collections.abc import Iterator

from gleanwell.collectors.paginators import branch_urls
from gleanwell.extraction.filtering import holds, is_relative
from gleanwell.extraction.text import fold, text_of
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import text_of_value
from gleanwell.quality.inspection import Inspected, Specimen
from gleanwell.quality.lookalikes import MOST_COMPARED, passed_over
from gleanwell.quality.profile import StageProfile, digest
from gleanwell.quality.record_texts import place_of
from gleanwell.quality.rules.rule import Seen, counted, rule
from gleanwell.schemas.base import Row, Value
from gleanwell.schemas.config import FileStage, Pager, SearchStage
from gleanwell.schemas.filters import DateRange
from gleanwell.schemas.rules import XPath

# Sites list about this share of their items twice, in slightly different words.
_LISTED_TWICE = 0.03
# Above this share, the word that was taken for an advert's mark is more likely part of the list.
_MOSTLY_ADVERTS = 0.5
# A page that repeats an element this often, which no page with records has, holds a list in other markup.
_ANOTHER_LIST = 3
# Pages, and the whole list, that have shrunk to this share of their size have lost records.
_SMALLER = 2 / 3
# What stands around the records of a new design cannot be compared, so a new version is held closer to the count.
_SMALLER_IN_NEW_DESIGN = 0.85


@rule("completeness")
def no_rows(evidence: Evidence) -> Iterator[Seen]:
    """No rows are a success only where the source says that it has none, or the filters dropped them all."""
    if evidence.tally.rows or evidence.run.stop_reason not in ("complete", "scope", "sample"):
        return
    for index, stage in evidence.stages:
        counts = evidence.fetched[index]
        if counts.records and not counts.kept:
            if not stage.keep:
                yield Seen("No record has any children.", stage=index, page=counts.read.items[0].url)
            return
        if not counts.records:
            pages = list(evidence.inspector.pages(index))
            if not pages or not all(page.says_empty for page in pages):
                page = pages[0].page.url if pages else None
                yield Seen("No records were found, and the page does not say that it has none.", stage=index, page=page)
            return


@rule("completeness", "full runs")
def nothing_kept(evidence: Evidence) -> Iterator[Seen]:
    """Until a task has had rows, conditions that drop every record may be wrong. Only a moving window may be empty."""
    if evidence.tally.rows or evidence.has_same_version or evidence.run.stop_reason not in ("complete", "scope"):
        return
    conditions = [(index, each) for index, stage in evidence.stages for each in stage.keep]
    found = max(counts.records for counts in evidence.fetched)
    if conditions and found and not any(isinstance(each, DateRange) and is_relative(each) for _, each in conditions):
        (index, first), names = conditions[0], ", ".join(dict.fromkeys(f"`{each.field}`" for _, each in conditions))
        message = f"None of {counted(found, 'record')} meets the conditions on {names}."
        yield Seen(message, "source", stage=index, examples=_values_on_pages(evidence, index, first.field))


def _values_on_pages(evidence: Evidence, index: int, name: str) -> list[Value]:
    return [each.reading(name).value for each in evidence.inspector.specimens(index) if name in each.stage.fields]


@rule("completeness", "full runs")
def addresses_missing(evidence: Evidence) -> Iterator[Seen]:
    """A pattern has gaps, but one that misses most of its addresses is not the site's."""
    index = evidence.stages[0][0]
    if (counts := evidence.fetched[index]).gaps:
        share = counts.gaps / counts.starts
        message = f"{counts.gaps:,} of the pattern's {counts.starts:,} addresses do not exist."
        yield Seen(message, "source", blocks=share > evidence.limits.missing_addresses, share=share, stage=index)


@rule("completeness")
def empty_page(evidence: Evidence) -> Iterator[Seen]:
    """A page or file gave no records although others did, and it does not look empty."""
    for index, stage in evidence.stages:
        counts = evidence.fetched[index]
        if not counts.records:
            continue
        pages = [evidence.inspector.open(facts) for facts in counts.empty.items if facts.location]
        lost = [page for page in pages if not (page.says_empty or _is_an_index(page)) and _looks_filled(evidence, page)]
        if lost:
            share = counts.empty.count * len(lost) / len(pages) / counts.read.count
            is_attachment = isinstance(stage, FileStage) and index > 0 and not any(map(_has_tables, lost))
            yield Seen(
                f"No records were found in {counted(len(lost), 'page')} that seemed to have some.",
                blocks=share > (evidence.limits.dead_links if is_attachment else evidence.limits.missed_records),
                share=share,
                stage=index,
                page=lost[0].page.url,
            )


def _is_an_index(page: Inspected) -> bool:
    """It leads to further lists, and need have no records of its own."""
    if page.page.format == "xml":
        return bool(page.page.xml.tag == "sitemapindex")
    return isinstance(page.stage, Pager) and not page.facts.depth and bool(branch_urls(page.stage.branches, page.page))


def _has_tables(page: Inspected) -> bool:
    return page.page.format == "file" and bool(page.page.file.tables)


def _looks_filled(evidence: Evidence, page: Inspected) -> bool:
    """It is about as large as the pages with records are, or it is not in their format."""
    others = [each for each in evidence.inspector.pages(page.facts.stage) if each.records]
    if not others or page.page.format != "html" or others[0].page.format != "html":
        return page.page.format != "json" or len(page.page.document.body) > 200
    frame = min(len(text_of(each.page.html)) - sum(len(text_of(r.element)) for r in each.records) for each in others)
    record = min(len(text_of(each.records[0].element)) for each in others)
    is_large = len(text_of(page.page.html)) > frame + max(2 * record, 120)
    is_branch = page.facts.number == 1 and (page.facts.depth or evidence.config.stages[0].variables)
    return is_large and (not is_branch or _has_another_list(page, others))


def _has_another_list(page: Inspected, others: list[Inspected]) -> bool:
    """A town may have no dentist and a product no review, however much else its page says."""

    def places(each: Inspected) -> Counter[str]:
        root, links = each.page.html, getattr(each.stage, "branches", None)
        branches = set(branch_urls(links, each.page))
        leading_on = {a.getparent() for a in root.iter("a") if each.page.absolute(a.get("href", "")) in branches}
        return Counter(
            place_of(e, root) for e in root.iter() if isinstance(e.tag, str) and len(e) and e not in leading_on
        )

    usual = {place for each in others for place in places(each)}
    return any(count >= _ANOTHER_LIST and place not in usual for place, count in places(page).items())


@rule("completeness")
def records_passed_over(evidence: Evidence) -> Iterator[Seen]:
    for index, _ in evidence.pagers:
        pages = list(evidence.inspector.pages(index))
        others = [each for page in pages for each in passed_over(page)]
        if missed := [each for each in _without_repeats(others, pages) if _is_wanted(evidence, each)]:
            share = len(missed) / (len(missed) + sum(len(page.records) for page in pages))
            yield Seen(
                f"The records rule passed over {counted(len(missed), 'item')} that looked like the others.",
                blocks=share > evidence.limits.missed_records,
                share=share,
                stage=index,
                page=missed[0].record.page.url,
                examples=[each.gist for each in missed],
            )


def _without_repeats(others: list[Specimen], pages: list[Inspected]) -> list[Specimen]:
    """A pinned item is also among the records, with the same words or at least the same longest text."""
    if not others:
        return []
    gists = {page.specimen(at).gist for page in pages for at in range(min(len(page.records), MOST_COMPARED))}
    longest = {_longest_text(each) for page in pages for each in page.specimens}

    def is_repeat(other: Specimen) -> bool:
        long_texts = (piece.text for piece in other.texts if len(piece.text) > 20 and not piece.is_attribute)
        return other.gist in gists or not longest.isdisjoint(long_texts)

    return [each for each in others if not is_repeat(each)]


def _longest_text(specimen: Specimen) -> str:
    return max((piece.text for piece in specimen.texts), key=len, default="")


def _is_wanted(evidence: Evidence, specimen: Specimen) -> bool:
    """It meets the stage's filters, as far as its fields can be read."""
    row = {name: specimen.reading(name).value for name in specimen.stage.fields}
    return all(row.get(each.field) is None or holds(each, row, evidence.today) for each in specimen.stage.keep)


@rule("completeness", "runs with a baseline")
def records_outside(evidence: Evidence) -> Iterator[Seen]:
    """Pages give fewer records than they did, and have that many more texts like a record's outside them."""
    assert evidence.baseline
    stages, is_same = evidence.baseline.stages, evidence.has_same_version
    for index, _ in evidence.pagers if is_same else evidence.pagers[:1]:
        now, series = evidence.profile.stages[index], evidence.fetched[index].series.values()
        before = stages[index] if is_same else next((each for each in stages if each.pages), stages[0])
        if not now.pages or not before.pages or all(each.first.total == each.records for each in series):
            continue
        if _has_lost_records(evidence, now, before) or _gone_but_shown(evidence, index):
            message = "Pages give fewer records than in the last good run, and the rest seem to be in other markup."
            yield Seen(message, stage=index, page=evidence.fetched[index].read.items[0].url, share=0.5)


def _has_lost_records(evidence: Evidence, now: StageProfile, before: StageProfile) -> bool:
    """Pages are smaller and have more texts like a record's outside the records, or they are much smaller."""
    size = now.records / now.pages
    if now.page_size and before.page_size:
        shrunk = now.page_size < before.page_size
    else:
        shrunk = size < before.records / before.pages
    if evidence.has_same_version and shrunk and now.outside - before.outside >= max(2, size / 5):
        return True
    share = _SMALLER if evidence.has_same_version else _SMALLER_IN_NEW_DESIGN
    return evidence.is_whole and 0 < now.page_size <= before.page_size * share and now.records <= before.records * share


def _gone_but_shown(evidence: Evidence, index: int) -> bool:
    """Many known rows are missing, and the pages still show each of their texts."""
    assert evidence.baseline
    is_narrowed = evidence.config.rows or any(stage.keep for _, stage in evidence.stages)
    if is_narrowed or not evidence.is_whole or not evidence.tally.sample.is_whole:
        return False
    gone = _texts_of_missing_rows(evidence, index)
    if len(gone) < 2:
        return False
    pages = [page.page for page in evidence.inspector.pages(index)]
    shown = "".join(fold(text_of(page.html) if page.format == "html" else page.text) for page in pages)
    expected = len(gone) * len(pages) / evidence.fetched[index].read.count
    still_shown = sum(all(text in shown for text in texts) for texts in gone)
    return still_shown >= max(2, 0.8 * expected, len(evidence.baseline.known) / 10)


def _texts_of_missing_rows(evidence: Evidence, index: int) -> list[list[str]]:
    """The start of each text of the known rows that this run has neither by their key nor by their longest text."""
    assert evidence.baseline
    names = [each.column.name for each in evidence.columns_of(index) if each.column.kind == "text"]

    def texts_of(row: Row) -> list[str]:
        return [fold(text_of_value(row.get(name)))[:60] for name in names]

    present = {text for row in evidence.rows for text in texts_of(row.values)}
    met = {digest(row.key) for row in evidence.rows}
    missing = (texts_of(row) for key, row in evidence.baseline.known.items() if key not in met)
    return [each for each in missing if len(longest := max(each, key=len, default="")) > 8 and longest not in present]


@rule("completeness", "full runs")
def rows_merged(evidence: Evidence) -> Iterator[Seen]:
    """Different records share the link or id that is their key, so that only one of them became a row."""
    conflicts = evidence.counters.get("key_conflicts", 0)
    if not conflicts:
        return
    # A pinned item, or a result for two keywords, comes again with a new count of views or another excerpt.
    met_again = sum(series.repeats for counts in evidence.fetched for series in counts.series.values())
    searches = any(isinstance(stage, SearchStage) and len(stage.keywords) > 1 for stage in evidence.config.stages)
    share = conflicts / (conflicts + evidence.tally.rows)
    yield Seen(
        f"Another row with the same {', '.join(evidence.config.key)} took the place of {counted(conflicts, 'record')}.",
        blocks=not (searches or _has_branch_values(evidence))
        and conflicts - met_again > max(1, evidence.tally.rows * _LISTED_TWICE),
        share=share,
        stage=evidence.stages[0][0],
    )


def _has_branch_values(evidence: Evidence) -> bool:
    """Some column tells the branch that a row was found in, so that one item in two branches differs in it."""
    last, stage = evidence.pagers[-1] if evidence.pagers else (0, None)
    if any(column.stage is not None and column.stage < last for column in evidence.tally.columns.values()):
        return len(evidence.pagers) > 1
    if stage is None or not (stage.branches or stage.variables or len(evidence.pagers) > 1):
        return False
    rules = [rule for name, rule in stage.fields.items() if name in evidence.tally.columns]
    return any(rule.scope != "record" or isinstance(rule.source, XPath) for rule in rules)


@rule("completeness")
def adverts_left_out(evidence: Evidence) -> Iterator[Seen]:
    for index, _ in evidence.pagers:
        if count := (counts := evidence.fetched[index]).adverts:
            share = count / (count + counts.records)
            message = f"Left out as adverts: {counted(count, 'record')} that said so, and lacked a value."
            yield Seen(message, "source", blocks=share > _MOSTLY_ADVERTS, share=share, stage=index)
