"""A list that is a few links away from the address that the user gave."""

import re
from collections import deque
from collections.abc import Iterator
from urllib.parse import urlsplit

from gleanwell.agents.candidates.linked_sources import is_file_url
from gleanwell.agents.drivers.builtin.planning.sections import links_of
from gleanwell.agents.drivers.builtin.sites.job import Job, words_in
from gleanwell.extraction.page import Page
from gleanwell.extraction.text import text_of

# So many pages are opened in the search, which leaves most of the probe's budget for the list itself.
_OPENED, _DEEPEST = 30, 3
_ROWS_NOUN = re.compile(
    r"\b(?:of|for) (?:all |every |each )?(?:of )?(?:the |their |its )?((?:[\w-]+ ){1,4}?)(?:listed |published |shown )?"
    r"(?:somewhere )?(?:on|at|from|in) (?:the (?:web)?site (?:at )?)?⌂",
    re.I,
)
_NEVER_ON_THE_WAY = re.compile(
    r"(?i)privacy|terms|cookie|contact|log ?in|sign ?(?:in|up)|accessibility|basket|cart|隐私|联系"
)
_IDLE = words_in("all every each the current latest recent new list listed item entry record")


def pages_named_for_rows(job: Job, start: Page) -> Iterator[str]:
    """Addresses whose link is in the description's words for the rows, the nearest first."""
    said = _ROWS_NOUN.search(job.text)
    wanted = words_in(said[1] if said else job.requirement.subject) - _IDLE
    spoken = words_in(" ".join(remark.text for remark in job.requirement.remarks)) - _IDLE
    # A page that is itself named for the rows is the one meant, whatever it lacks.
    own = words_in(" ".join([urlsplit(start.url).path, *map(text_of, start.html.iter("h1"))]))
    if wanted and wanted <= own:
        return
    # Without a noun for the rows, only a home page is searched, by the description's other words.
    if not wanted and (not spoken or urlsplit(start.url).path.strip("/")):
        return
    for url, text in _links_around(job, start, wanted or spoken):
        words = words_in(text) - _IDLE
        has_the_noun = set() < wanted <= words and len(words) <= len(wanted) + 2
        if has_the_noun or (len(words) > bool(wanted) and words <= spoken):
            yield url


def _links_around(job: Job, start: Page, wanted: frozenset[str]) -> Iterator[tuple[str, str]]:
    waiting, seen = deque([(start.url, 0)]), {start.url}
    for _ in range(_OPENED):
        if not waiting:
            return
        url, depth = waiting.popleft()
        page = job.probe.maybe(url)
        for link, text in sorted(links_of(page) if page and page.format == "html" else [], key=lambda e: len(e[1])):
            if link in seen:
                continue
            seen.add(link)
            yield link, text
            if depth + 1 < _DEEPEST and not is_file_url(link) and not _NEVER_ON_THE_WAY.search(text):
                # A link that has one of the words is the likeliest way there.
                (waiting.appendleft if wanted & words_in(text) else waiting.append)((link, depth + 1))
