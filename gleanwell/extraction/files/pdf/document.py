"""Reads a whole PDF: its tables with their captions, its text, labelled values and metadata."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
import pypdfium2.raw as pdfium

from gleanwell.extraction.files.labels import labelled_values
from gleanwell.extraction.files.limits import PDF_PAGES
from gleanwell.extraction.files.pdf.block import Block
from gleanwell.extraction.files.pdf.continuing import continue_table
from gleanwell.extraction.files.pdf.layout import lay_out
from gleanwell.extraction.files.pdf.page_content import PageContent, read_content
from gleanwell.extraction.files.shaping import shape
from gleanwell.extraction.tables import FileContent
from gleanwell.schemas.errors import Unreadable

# PDFium is not safe to call from two threads.
_LOCK = threading.Lock()
# A scan may carry a stamp or a page number as real text, but no more.
_WORDS_ON_A_SCAN = 8
_UNMAPPED = re.compile("[\ufffd\ue000-\uf8ff\x00-\x08\x80-\x9f]")
_FILLER = frozenset({"", "untitled", "(anonymous)", "anonymous", "unspecified", "(unspecified)"})


def read_pdf(body: bytes) -> FileContent:
    try:
        with _LOCK, closing(pypdfium2.PdfDocument(body)) as document:
            if len(document) > PDF_PAGES:
                raise Unreadable(
                    f"The PDF has {len(document):,} pages, and the limit is {PDF_PAGES:,}.", "Collect it in parts."
                )
            return _content(_pages(document), _metadata(document))
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise Unreadable("The PDF is locked with a password.", "Ask the publisher for an open copy.") from error
        raise Unreadable("The PDF is broken or cut short.", "Check that it opens in a PDF viewer.") from error


def _pages(document: pypdfium2.PdfDocument) -> Iterator[PageContent]:
    for index in range(len(document)):
        with closing(document[index]) as page:
            yield read_content(page)


def _content(pages: Iterator[PageContent], metadata: dict[str, str]) -> FileContent:
    tables: list[Block] = []
    texts: list[str] = []
    pieces: list[list[str]] = []
    last: Block | None = None
    scans = 0
    for number, drawn in enumerate(pages, 1):
        if drawn.pictured and len(drawn.words) <= _WORDS_ON_A_SCAN:
            scans += 1
            if last:
                last.grid.doubt = f"it may go on at page {number}, which is a scanned image"
        page = lay_out(drawn, f"page {number}", last.columns if last else [])
        texts.append(page.text)
        pieces += page.pieces
        blocks = page.blocks[1:] if last and page.blocks and continue_table(last, page.blocks[0]) else page.blocks
        tables += blocks
        last = tables[-1] if page.blocks else None
    text = "\n\n".join(filter(None, texts))
    _check_legible(text, all_scans=scans == len(texts))
    shaped = [table for block in tables for table in shape(block.grid) if table.rows]
    return FileContent("pdf", shaped, text, labelled_values(pieces), metadata)


def _check_legible(text: str, all_scans: bool) -> None:
    advice = "Put it through OCR, or ask the publisher for a copy with text."
    if all_scans or not text:
        raise Unreadable("The PDF has no text: its pages are scanned images, or empty.", advice)
    if len(_UNMAPPED.findall(text)) > len(text) / 5:
        raise Unreadable("The PDF's fonts do not say which letters they draw, so its text is garbled.", advice)


def _metadata(document: pypdfium2.PdfDocument) -> dict[str, str]:
    found = {key.lower(): document.get_metadata_value(key).strip() for key in ("Title", "Author", "Subject")}
    if created := re.match(r"(?:D:)?(\d{4})(\d\d)(\d\d)", document.get_metadata_value("CreationDate")):
        found["created"] = "-".join(created.groups())
    return {key: value for key, value in found.items() if value.lower() not in _FILLER} | {"pages": str(len(document))}
