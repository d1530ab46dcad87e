"""One site's robots.txt, read as RFC 9309 has it."""

import posixpath

from yarl import URL

from gleanwell.schemas.documents import Document
from gleanwell.web.outcomes import FetchFailure, outcome_of

PRODUCT = "gleanwell"
# The RFC asks crawlers to read at least 500 KiB, and to keep a copy for at most a day.
READ_BYTES = 512 * 1024
FRESH_SECONDS = 86_400
# A longer Crawl-delay is a way of saying no, and waiting for it would look like a hang.
LONGEST_DELAY_SECONDS = 600
_ADVICE = "Ask the site's owner for access, or look for an API or a download that it offers."


class Robots:
    def __init__(self, text: str = "") -> None:
        from protego import Protego

        self._rules = Protego.parse(text)
        self.sitemaps: list[str] = list(self._rules.sitemaps)
        self.crawl_delay = float(self._rules.crawl_delay(PRODUCT) or 0)

    @classmethod
    def read(cls, document: Document) -> "Robots":
        """A 4xx means that there are no rules. A 5xx or 429 means that they are unknown, so nothing may be fetched."""
        outcome = outcome_of(document.status)
        if outcome in ("server_error", "throttled"):
            cause = f"{document.url} answers {document.status}, so the site's rules for crawlers are unknown."
            raise FetchFailure(outcome, cause, "Try again later.")
        return cls(document.body[:READ_BYTES].decode("utf-8-sig", "replace") if outcome == "ok" else "")

    def check(self, url: URL) -> None:
        """Many servers decode a path and fold its dots and slashes before they look it up, so that form counts too."""
        spellings = [str(url)]
        if "%" in url.raw_path or "//" in url.raw_path:
            folded = posixpath.normpath("/" + url.path.replace("\\", "/").lstrip("/"))
            ending = "/" if url.path.endswith("/") and folded != "/" else ""
            spellings.append(str(url.with_path(folded + ending, keep_query=True)))
        if not all(self._rules.can_fetch(spelling, PRODUCT) for spelling in spellings):
            raise FetchFailure("robots", f"The site's robots.txt forbids {url}.", _ADVICE)
        if self.crawl_delay > LONGEST_DELAY_SECONDS:
            cause = f"The site's robots.txt asks for {self.crawl_delay:g} s between requests, so {url} is left alone."
            raise FetchFailure("robots", cause, _ADVICE)
