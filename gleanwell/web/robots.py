"""One site's robots.txt, read as RFC 9309 has it."""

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

    def check(self, url: str) -> None:
        if not self._rules.can_fetch(url, PRODUCT):
            raise FetchFailure("robots", f"The site's robots.txt forbids {url}.", _ADVICE)
        if self.crawl_delay > LONGEST_DELAY_SECONDS:
            cause = f"The site's robots.txt asks for {self.crawl_delay:g} s between requests, so {url} is left alone."
            raise FetchFailure("robots", cause, _ADVICE)
