"""A document, with each way of reading it worked out once and only when asked for."""

import re
from datetime import datetime
from functools import cached_property
from typing import Any, Literal
from urllib.parse import urljoin
from zoneinfo import ZoneInfo

from gleanwell.extraction.decoding import decode
from gleanwell.extraction.parsing import Element, parse_html, parse_json, parse_xml
from gleanwell.extraction.tables import FileContent
from gleanwell.schemas.documents import Document
from gleanwell.schemas.errors import Unreadable

Format = Literal["html", "json", "xml", "file"]

_HTML_TAG = re.compile(r"<(?:!doctype html|html|body|div|table|p|h1|ul)\b", re.IGNORECASE)
_FIRST_TAG = re.compile(r"<([A-Za-z][\w:.-]*)")
_CALLBACK = re.compile(r"(?:/\*\*/\s*|var |\)\]\}')?[\w.$]*\s*[(=\n]\s*[\[{]")
_STRAY = str.maketrans("", "", "\t\r\n")


class Page:
    def __init__(self, document: Document, encoding: str | None = None, timezone: str = "UTC") -> None:
        self.document = document
        self.url = document.url
        self.encoding = encoding
        self.timezone = timezone

    @cached_property
    def format(self) -> Format:
        """By content, because names and content types lie."""
        start = decode(Document(self.url, self.document.body[:4096], headers=self.document.headers)).lstrip()
        if start[:1] in ("{", "[") or _CALLBACK.match(start):
            return "json"
        from gleanwell.extraction.files.formats import sniff

        if sniff(self.document.body):
            return "file"
        first = _FIRST_TAG.search(start)
        if not first or _HTML_TAG.match(first[0]) or "<!doctype html" in start[:200].lower():
            return "html"
        declared = start.startswith("<?xml") or "xml" in self.document.headers.get("content-type", "")
        return "xml" if declared or first[1] in ("rss", "feed", "urlset", "sitemapindex") else "html"

    @cached_property
    def text(self) -> str:
        return decode(self.document, self.encoding)

    @cached_property
    def html(self) -> Element:
        return parse_html(self.text)

    @cached_property
    def xml(self) -> Element:
        return parse_xml(self.text)

    @cached_property
    def json(self) -> Any:
        return parse_json(self.text)

    @cached_property
    def file(self) -> FileContent:
        from gleanwell.extraction.files.reader import read_file

        return read_file(self.document.body, self.encoding)

    @cached_property
    def linked_data(self) -> dict[str, dict[str, Any]]:
        """The page's first JSON-LD item of each type."""
        items: dict[str, dict[str, Any]] = {}
        for script in self.html.iter("script"):
            if "ld+json" in script.get("type", ""):
                try:
                    _gather_items(parse_json(script.text or ""), items)
                except Unreadable:
                    continue  # One broken block is common, and says nothing about the others.
        return items

    @property
    def language(self) -> str | None:
        """The code of the language that an HTML page says it is in, without its region."""
        stated = self.html.get("lang", "") if "html" in self.__dict__ else ""
        return stated[:3].lower().rstrip("-_ ") or None

    @cached_property
    def now(self) -> datetime:
        """When the page was fetched, at the source."""
        return self.document.fetched_at.astimezone(ZoneInfo(self.timezone))

    @cached_property
    def base(self) -> str:
        if "html" in self.__dict__:
            for element in self.html.iter("base"):
                if href := element.get("href"):
                    return _join(self.url, href) or self.url
        return self.url

    def absolute(self, href: str) -> str | None:
        """The http or https URL that a link leads to, if it leads to one."""
        href = href.strip()
        return None if not href or href[0] == "#" else _join(self.base, href)


def _join(base: str, href: str) -> str | None:
    path, mark, query = href.translate(_STRAY).partition("?")
    try:
        url = urljoin(base, path.replace("\\", "/") + mark + query)
    except ValueError:
        return None
    return url.replace(" ", "%20") if url.startswith(("http://", "https://")) else None


def _gather_items(data: Any, items: dict[str, dict[str, Any]]) -> None:
    if isinstance(data, list):
        for member in data:
            _gather_items(member, items)
    elif isinstance(data, dict):
        types = data.get("@type", [])
        for name in types if isinstance(types, list) else [types]:
            items.setdefault(str(name), data)
        _gather_items([data.get("@graph"), data.get("mainEntity")], items)
