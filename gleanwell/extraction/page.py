"""A document, with each way of reading it worked out once and only when asked for."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, Literal
from zoneinfo import ZoneInfo

from gleanwell.decoding import Decoded, decode
from gleanwell.extraction.addresses import apply_xml_bases, resolve
from gleanwell.extraction.html_tables import HtmlTable, read_across, read_table
from gleanwell.extraction.linked_data import linked_items
from gleanwell.extraction.parsing import Element, parse_html, parse_json, parse_xml
from gleanwell.extraction.selecting import select
from gleanwell.extraction.styles import apply_styles, own_sheets
from gleanwell.extraction.tables import FileContent
from gleanwell.schemas.documents import Document
from gleanwell.schemas.errors import Unreadable

Format = Literal["html", "json", "xml", "file"]

_HTML_TAG = re.compile(r"<(?:!doctype html|html|body|div|table|p|h1|ul)\b", re.IGNORECASE)
_FIRST_TAG = re.compile(r"<([A-Za-z][\w:.-]*)")
_CALLBACK = re.compile(r"(?:/\*\*/\s*|var |\)\]\}')?[\w.$]*\s*[(=\n]\s*[\[{]")


class Page:
    def __init__(self, document: Document, encoding: str | None = None, timezone: str = "UTC") -> None:
        self.document = document
        self.url = document.url
        self.encoding = encoding
        self.timezone = timezone
        self._scripts: dict[str, Any] = {}
        self._tables: dict[tuple[Element, bool], HtmlTable] = {}

    def with_markup(self, text: str) -> "Page":
        """The same HTML page, with this text in place of its own."""
        page = Page(self.document, self.encoding, self.timezone)
        page.__dict__.update(format="html", _decoded=Decoded(self.charset, text))
        return page

    @cached_property
    def format(self) -> Format:
        """By content, because names and content types lie."""
        if self.document.body[:14].lower() == b"<!doctype html":
            return "html"
        start = self._decode(self.document.body[:4096]).text.lstrip()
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

    def _decode(self, content: bytes) -> Decoded:
        return decode(content, self.encoding, self.document.headers.get("content-type"), self.url)

    @cached_property
    def _decoded(self) -> Decoded:
        return self._decode(self.document.body)

    @property
    def text(self) -> str:
        return self._decoded.text

    @property
    def charset(self) -> str:
        """The encoding that the text was read in. A browser sends the page's forms and queries in it too."""
        return self._decoded.encoding

    @cached_property
    def html(self) -> Element:
        root = parse_html(self.text)
        apply_styles(root, own_sheets(root))
        return root

    @cached_property
    def xml(self) -> Element:
        root = parse_xml(self.text)
        if "xml:base" in self.text:
            apply_xml_bases(root, self.url)
        return root

    @cached_property
    def json(self) -> Any:
        return parse_json(self.text)

    @cached_property
    def file(self) -> FileContent:
        from gleanwell.extraction.files.reader import read_file

        return read_file(self.document.body, self.encoding, self.url)

    @cached_property
    def linked_data(self) -> dict[str, dict[str, Any]]:
        """The page's first JSON-LD item of each type."""
        return linked_items(self.html)

    def table(self, element: Element, *, across: bool = False) -> HtmlTable:
        """One of the page's tables. `across` reads one that lies on its side."""
        if (element, across) not in self._tables:
            self._tables[element, across] = read_across(element) if across else read_table(element)
        return self._tables[element, across]

    def script_data(self, selector: str) -> Any:
        """The JSON in the first script that matches, or None if there is none that can be read."""
        if selector not in self._scripts:
            self._scripts[selector] = None
            with suppress(Unreadable):
                for script in select(self.html, selector)[:1]:
                    self._scripts[selector] = parse_json(script.text or "")
        return self._scripts[selector]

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
                    return resolve(self.url, href) or self.url
        return self.url

    def absolute(self, href: str) -> str | None:
        """The http or https URL that a link leads to, if it leads to one."""
        href = href.strip()
        if not href or href[0] == "#":
            return None
        is_legacy = not href.isascii() and self.format == "html"
        return resolve(self.base, href, self.charset if is_legacy else "utf-8")
