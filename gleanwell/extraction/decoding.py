"""Bytes to text, as a browser does it, and the real charset of a document that declares a wrong one."""

import codecs
import re

from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding, read_bom, resolve_encoding

from gleanwell.schemas.documents import Document

# Single-byte and Chinese charsets accept almost any bytes, so the likeliest are tried, and judged by their text.
_LIKELY = ["gb18030", "big5hkscs", "shift_jis", "euc_kr", "cp1252", "cp1251"]
_HIGH_RUN = re.compile(rb"[\x80-\xff]{4,}")
_HIGH = re.compile(rb"[\x80-\xff]")


def _as_latin_1(error: UnicodeError) -> tuple[str, int]:
    """Browsers read the five bytes that windows-1252 leaves out as control characters."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("gleanwell-latin-1", _as_latin_1)


def declared_encoding(document: Document) -> str | None:
    header = http_content_type_encoding(document.headers.get("content-type"))
    if header:
        return header
    inside = html_body_declared_encoding(document.body)
    return "utf-8" if inside and inside.startswith("utf-16") else inside


def decode(document: Document, pinned: str | None = None) -> str:
    """A byte order mark wins, then the pinned charset where it fits, then the declared one, then UTF-8."""
    marked, mark = read_bom(document.body)
    if marked and mark:
        return document.body[len(mark) :].decode(marked, "replace")
    declared = declared_encoding(document)
    if pinned and not (declared in ("utf-8", None) and _fits(document.body, "utf-8")):
        real = resolve_encoding(pinned) or pinned
        if not declared or not _fits(document.body, declared) or _fits(document.body, real):
            return _decode(document.body, real)
    return _decode(document.body, declared or "utf-8")


def real_encoding(document: Document) -> str | None:
    """The charset to pin, or None where `decode` already gives the right text."""
    body, declared = document.body, declared_encoding(document) or "utf-8"
    if body.isascii() or read_bom(body)[0]:
        return None
    if _nearly_fits(body, "utf-8"):
        return None if declared == "utf-8" else "utf-8"
    high = len(_HIGH.findall(body))
    in_runs = sum(map(len, _HIGH_RUN.findall(body))) > high / 2
    if _nearly_fits(body, declared) and not (declared == "cp1252" and in_runs):
        return None
    inside = html_body_declared_encoding(body)
    if inside and inside != declared and _nearly_fits(body, inside):
        return inside
    if not in_runs:
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(b" ".join(re.findall(rb"[\x80-\xff][^<>]*", body))[:50_000], cp_isolation=_LIKELY).best()
    return best.encoding if best else next((name for name in _LIKELY if _nearly_fits(body, name)), None)


def _decode(body: bytes, encoding: str) -> str:
    return body.decode(encoding, "gleanwell-latin-1" if encoding == "cp1252" else "replace")


def _fits(body: bytes, encoding: str) -> bool:
    try:
        body.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def _nearly_fits(body: bytes, encoding: str) -> bool:
    """Sites cut excerpts in the middle of a character, so a few broken ones don't rule a charset out."""
    return _decode(body, encoding).count("\ufffd") <= len(_HIGH.findall(body)) / 100
