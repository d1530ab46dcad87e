"""The files, feeds and API documents that a page links to."""

import re

from gleanwell.agents.candidates.markup import sign
from gleanwell.extraction.page import Page
from gleanwell.extraction.selecting import xpath

FILE_ENDING = re.compile(r"\.(?:pdf|xlsx?|csv|ods|docx|zip)(?:$|\?)", re.IGNORECASE)


def is_file_url(url: str) -> bool:
    return bool(FILE_ENDING.search(url))


def feeds_of(page: Page) -> list[str]:
    hrefs = xpath(page.html, "//link[contains(@type, 'rss') or contains(@type, 'atom')]/@href")
    return [url for href in hrefs if (url := page.absolute(href))]


def api_documents(page: Page) -> list[str]:
    """The OpenAPI documents that a page links to, or that its script draws the API's manual from."""
    quoted = re.findall(r"""["']([^"'\s]{1,200}(?:\.json|api-docs))["']""", page.text)
    return list(dict.fromkeys(url for each in quoted if sign("api_docs").search(each) and (url := page.absolute(each))))
