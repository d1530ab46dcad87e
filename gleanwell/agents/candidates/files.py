"""Offers from PDFs, workbooks and CSV files: the rows of each table, or one record for each file."""

from collections.abc import Iterator

from gleanwell.agents.candidates.candidate import Candidate, Name, Pool, RecordSet
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import Record, records
from gleanwell.extraction.tables import Table, is_named
from gleanwell.schemas.rules import About, Cell, FileRecords, Labelled, Rule

# A file's properties are set by whatever program saved it, so what it prints goes first.
_METADATA = 0.8


def table_offers(page: Page) -> Iterator[RecordSet]:
    """Tables with the same headers are offered one by one, and together."""
    tables = [table for table in page.file.tables if table.rows]
    cells = sum(len(table.rows) * len(table.headers) for table in tables)
    met: set[str] = set()
    for table in tables:
        twins = [other for other in tables if other.headers == table.headers]
        headers = [header for header in table.headers if "#" not in header] or table.headers
        rules = [FileRecords(headers=headers)] if table is twins[0] else []
        if table.name and len(tables) > 1:
            rules.append(FileRecords(name=table.name, headers=headers))
        for rule in rules:
            if repr(rule) not in met and (members := records(page, rule)):
                met.add(repr(rule))
                title = f"{table.name} {table.title}" if rule.name or len(twins) == 1 else ""
                yield RecordSet(
                    rule, members, _columns(table), len(members) * len(table.headers) / cells, title.strip()
                )


def _columns(table: Table) -> list[Candidate]:
    found = []
    for n, header in enumerate(table.headers):
        seen = next((str(row.cells[n]) for row in table.rows if row.cells[n] not in (None, "")), "-")
        names = [Name(header, "label")] if is_named(header) else []
        found.append(Candidate(Rule(source=Cell(header=header)), seen, names, {"first_column"} if n == 0 else set()))
    return found


def file_offer(pages: list[Page]) -> RecordSet:
    pool = Pool()
    for page in pages:
        for label, value in page.file.labels.items():
            pool.add(Candidate(Rule(source=Labelled(label=label)), value, [Name(label, "label")]))
        for fact, value in page.file.metadata.items():
            pool.add(
                Candidate(Rule(source=About(fact=fact)), value, [Name(fact, "markup")], {"unseen"}, placement=_METADATA)
            )
        pool.add(Candidate(Rule(source=About(fact="text")), page.file.text, [], {"article"}))
        pool.add(Candidate(Rule(source=About(fact="url")), page.url, [], {"link", "page_title"}))
    return RecordSet(None, [Record(page) for page in pages], pool.all())
