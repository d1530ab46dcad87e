"""Tells a file's format from its content, since names and content types lie."""

import io
import re
import zipfile
from typing import Literal

from gleanwell.decoding import decode

Format = Literal["pdf", "xlsx", "xls", "ods", "csv", "docx", "zip"]

SEPARATORS = ",;\t|"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
# Enough for title rows, a header and some records.
_HEAD_BYTES = 16_384
_MARKUP_OR_JSON = re.compile(r"""\s*(<[!?a-zA-Z]|\{|\[\s*([\[{"\]\d-]|$)|\)\]\}'|[\w$.]+\(\s*[\[{])""")
_TAG = re.compile(r"<(html|body|head|table|script)\b", re.I)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


def sniff(body: bytes) -> Format | None:
    """The format of a file, or None for HTML, JSON, XML and whatever else is not one."""
    if b"%PDF-" in body[:1024] and not body.lstrip().startswith((b"<", b"{")):
        return "pdf"
    if body.startswith(b"PK\x03\x04"):
        if b"opendocument.spreadsheet" in body[:200]:
            return "ods"
        return _zipped_format(body)
    if body.startswith(OLE_SIGNATURE):
        streams = (name.encode("utf-16-le") for name in ("Workbook\0", "Book\0", "EncryptedPackage"))
        is_word = "WordDocument".encode("utf-16-le") in body
        return "xls" if not is_word and any(stream in body for stream in streams) else None
    # Separators are ASCII, so any charset of single bytes will do here.
    head = decode(body[:_HEAD_BYTES], "windows-1252").text
    return "csv" if not is_binary(head) and _is_delimited(head.replace("\0", "")) else None


def _zipped_format(body: bytes) -> Format | None:
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return "xlsx" if b"xl/workbook." in body else "zip"  # Its reader says what is wrong with it.
    if any(name.startswith("xl/workbook.") for name in names):
        return "xlsx"
    if any(name.startswith("word/document") for name in names):
        return "docx"
    # The other office formats are zip files too, but not of files that anyone means to read.
    return None if {"[Content_Types].xml", "mimetype"} & set(names) else "zip"


def is_binary(text: str) -> bool:
    """An export from a database may hold a stray NUL, but no text is full of them."""
    return text.rstrip("\0").count("\0") > max(len(text) / 10, 1)


def _is_delimited(text: str) -> bool:
    if _MARKUP_OR_JSON.match(text) or _CONTROL.search(text) or _TAG.search(text[:300]):
        return False
    lines = [line for line in re.split(r"[\r\n]+", re.sub(r'"[^"]*"', "q", text)) if line.strip()]
    for separator in SEPARATORS:
        counts = [line.count(separator) for line in lines if separator in line]
        steady = max(map(counts.count, set(counts)), default=0)
        # Prose has commas too, but not the same number in most of its lines.
        if steady >= min(2, len(lines)) and steady > 0.4 * len(lines):
            return True
    return False
