"""Completeness within the pages that were read: is every record a row?"""

from collections import Counter
from collections.abc import Iterator

from gleanwell.collectors.paginators import branch_urls
from gleanwell.extraction.endings import says_no_results
from gleanwell.extraction.filtering import holds, is_relative
from gleanwell.extraction.selecting import json_at
from gleanwell.extraction.text import fold, text_of
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import text_of_value
from gleanwell.quality.inspection import Inspected, Specimen
from gleanwell.quality.lookalikes import passed_over
from gleanwell.quality.profile import digest
from gleanwell.quality.record_texts import place_of
from gleanwell.quality.rules.rule import Seen, counted, rule
from gleanwell.schemas.config import DetailStage, FileStage, Pager, SearchStage
from gleanwell.schemas.filters import DateRange
from gleanwell.schemas.rules import JsonRecords, XmlRecords, XPath

# Sites list about this share of their items twice, in slightly different words.
_LISTED_TWICE = 0.03
# Above this share, the word that was taken for an advert's mark is more likely part of the list.
_MOSTLY_ADVERTS = 0.5
# A page that repeats an element this often, which no page with records has, holds a list in other markup.
_ANOTHER_LIST = 3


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
            if not pages or not all(map(_says_empty, pages)):
                page = pages[0].page.url if pages else None
                yield Seen("No records were found, and the page does not say that it has none.", stage=index, page=page)
            return


@rule("completeness", "full runs")
def nothing_kept(evidence: Evidence) -> Iterator[Seen]:
    """Until a task has had rows, conditions that drop every record may be wrong. Only a moving window may be empty."""
    conditions = [(index, each) for index, stage in evidence.stages for each in stage.keep]
    found = max((counts.records for counts in evidence.fetched), default=0)
    if evidence.tally.rows or not conditions or not found or evidence.run.stop_reason not in ("complete", "scope"):
        return
    has_worked = evidence.baseline is not None and evidence.baseline.version == evidence.run.version_id
    if not has_worked and not any(isinstance(each, DateRange) and is_relative(each) for _, each in conditions):
        index, names = conditions[0][0], ", ".join(dict.fromkeys(f"`{each.field}`" for _, each in conditions))
        seen = [
            each.reading(conditions[0][1].field).value
            for each in evidence.inspector.specimens(index)
            if conditions[0][1].field in each.stage.fields
        ]
        yield Seen(
            f"None of {counted(found, 'record')} meets the conditions on {names}.", "source", stage=index, examples=seen
        )


@rule("completeness", "full runs")
def addresses_missing(evidence: Evidence) -> Iterator[Seen]:
    """A pattern has gaps, but one that misses most of its addresses is not the site's."""
    index = evidence.stages[0][0]
    if (counts := evidence.fetched[index]).gaps:
        share = counts.gaps / counts.starts
        message = f"{counts.gaps:,} of the pattern's {counts.starts:,} addresses do not exist."
        yield Seen(message, "source", blocks=share > evidence.limits.missing_addresses, share=share, stage=index)


def _says_empty(page: Inspected) -> bool:
    records = None if isinstance(page.stage, DetailStage) else page.stage.records
    if page.facts.total is not None:
        return page.facts.total == 0
    if isinstance(records, JsonRecords) and records.script is None:
        return json_at(page.page.json, records.path) in ([], {})
    if isinstance(records, XmlRecords):
        return page.page.xml.tag in ("rss", "feed") and not any(True for _ in page.page.xml.iter("item", "entry"))
    if page.page.format == "file":
        return any(not table.rows for table in page.page.file.tables)
    return says_no_results(page.page)


@rule("completeness")
def empty_page(evidence: Evidence) -> Iterator[Seen]:
    """A page or file gave no records although others did, and it does not look empty."""
    for index, stage in evidence.stages:
        counts = evidence.fetched[index]
        if not counts.records:
            continue
        pages = [evidence.inspector.open(facts) for facts in counts.empty.items if facts.location]
        lost = [
            page for page in pages if not (_says_empty(page) or _is_an_index(page)) and _looks_filled(evidence, page)
        ]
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
        # A pinned item stands again among the records of its own page.
        taken = {page.specimen(at).gist for page in pages for at in range(min(len(page.records), 300))}
        longest = {
            max((piece.text for piece in each.texts), key=len, default="") for page in pages for each in page.specimens
        }
        missed = [
            each
            for page in pages
            for each in passed_over(page)
            if each.gist not in taken
            and longest.isdisjoint(p.text for p in each.texts if len(p.text) > 20 and not p.is_attribute)
            and _is_wanted(evidence, each)
        ]
        if missed:
            share = len(missed) / (len(missed) + sum(len(page.records) for page in pages))
            yield Seen(
                f"The records rule passed over {counted(len(missed), 'item')} that looked like the others.",
                blocks=share > evidence.limits.missed_records,
                share=share,
                stage=index,
                page=missed[0].record.page.url,
                examples=[each.gist for each in missed],
            )


def _is_wanted(evidence: Evidence, specimen: Specimen) -> bool:
    """It meets the stage's filters, as far as its fields can be read."""
    row = {name: specimen.reading(name).value for name in specimen.stage.fields}
    return all(row.get(each.field) is None or holds(each, row, evidence.today) for each in specimen.stage.keep)


@rule("completeness", "runs with a baseline")
def records_outside(evidence: Evidence) -> Iterator[Seen]:
    """Pages give fewer records than they did, and have that many more texts like a record's outside them."""
    assert evidence.baseline
    is_same = evidence.baseline.version == evidence.run.version_id
    for index, _ in evidence.pagers if is_same else evidence.pagers[:1]:
        stages, now = evidence.baseline.stages, evidence.profile.stages[index]
        before = stages[index] if is_same else next((each for each in stages if each.pages), stages[0])
        series = evidence.fetched[index].series.values()
        if not now.pages or not before.pages or all(each.first.total == each.records for each in series):
            continue
        size, gained = now.records / now.pages, now.outside - before.outside
        shrunk = (
            now.page_size < before.page_size
            if now.page_size and before.page_size
            else size < before.records / before.pages
        )
        # What stands around the records in a new design says nothing, so a new version is held closer to the count.
        least = before.records * (2 / 3 if is_same else 0.85)
        halved = 0 < now.page_size <= before.page_size * (2 / 3 if is_same else 0.85) and now.records <= least
        if (
            (is_same and shrunk and gained >= max(2, size / 5))
            or (halved and evidence.is_whole)
            or _gone_but_shown(evidence, index)
        ):
            message = "Pages give fewer records than in the last good run, and the rest seem to be in other markup."
            yield Seen(message, stage=index, page=evidence.fetched[index].read.items[0].url, share=0.5)


def _gone_but_shown(evidence: Evidence, index: int) -> bool:
    """Many known rows are missing, and the pages still show each of their texts."""
    assert evidence.baseline
    if not evidence.is_whole or not evidence.tally.sample.is_whole or any(stage.keep for _, stage in evidence.stages):
        return False
    names = [
        name for name, each in evidence.tally.columns.items() if each.stage == index and each.column.kind == "text"
    ]
    present = {fold(text_of_value(row.values.get(name)))[:60] for row in evidence.rows for name in names}
    met = {digest(row.key) for row in evidence.rows}
    gone = [
        texts
        for key, row in evidence.baseline.known.items()
        if key not in met
        and (texts := [fold(text_of_value(row.get(name)))[:60] for name in names])
        and max(map(len, texts)) > 8
        and max(texts, key=len) not in present
    ]
    if len(gone) < 2 or evidence.config.rows:
        return False
    pages = [page.page for page in evidence.inspector.pages(index)]
    shown = "".join(fold(text_of(page.html) if page.format == "html" else page.text) for page in pages)
    return sum(all(text in shown for text in texts) for texts in gone) >= max(
        2, 0.8 * len(gone) * len(pages) / evidence.fetched[index].read.count, len(evidence.baseline.known) / 10
    )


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
