"""Looks at a site for the agents, within a budget of requests, and never asks for one page twice."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gleanwell.extraction.page import Page
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.walls import wall
from gleanwell.schemas.documents import Document, Request, Visit
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.paging import Action
from gleanwell.web.replies import answers, leads_home
from gleanwell.web.session import Session

BUDGET = 80
"""The most pages that authoring reads, over all its rounds. A visit in the browser counts as one."""
# A page that only sends the browser on is this short.
_LONGEST_FORWARD = 2000


@dataclass
class Memory:
    """What one probe can hand to the next, so that a correction fetches and parses nothing twice."""

    known: dict[Request, Document] = field(default_factory=dict)
    parsed: dict[tuple[str, bytes], Page] = field(default_factory=dict)
    visits: dict[str, Visit] = field(default_factory=dict)


class Probe:
    def __init__(self, web: Session, timezone: str = "UTC", memory: Memory | None = None) -> None:
        self.web = web
        self.documents: dict[Request, Document] = {}
        """Every page that was used, so that the sample need not fetch it again."""
        self.timezone = timezone
        memory = memory or Memory()
        self._known, self._parsed, self._visits = memory.known, memory.parsed, memory.visits
        self._pages: dict[Request, Page | Refusal] = {}
        self._spent = 0

    @property
    def is_spent(self) -> bool:
        return self._spent >= BUDGET

    @property
    def remembered(self) -> dict[Request, Document]:
        return {request: document for request, document in self._known.items() if document.status < 400}

    def remember(self, documents: Mapping[Request, Document]) -> None:
        """Pages that a run has just fetched, which need not be asked for again."""
        self._known |= documents

    def page(self, target: str | Request) -> Page:
        """Raises a Refusal that names what stands in the way."""
        result = self.attempts([target])[0]
        if isinstance(result, Refusal):
            raise result
        return result

    def maybe(self, target: str | Request) -> Page | None:
        return next(iter(self.pages([target])), None)

    def pages(self, targets: Iterable[str | Request]) -> list[Page]:
        """Those that can be read."""
        return [result for result in self.attempts(targets) if isinstance(result, Page)]

    def linked(self, targets: Sequence[str | Request]) -> list[Page | Refusal]:
        """As `attempts`, for links that records hold. One that is sent on to the front page is gone."""
        urls = [target if isinstance(target, str) else target.url for target in targets]
        return [
            Refusal(f"{url} is gone: it leads to the front page.")
            if isinstance(result, Page) and leads_home(url, result.document)
            else result
            for url, result in zip(urls, self.attempts(targets), strict=True)
        ]

    def attempts(self, targets: Iterable[str | Request]) -> list[Page | Refusal]:
        requests = [Request(target) if isinstance(target, str) else target for target in targets]
        for request in requests:
            if request not in self._pages and (document := self._known.get(request)) and document.status < 400:
                self._keep(request, document)
        new = [request for request in dict.fromkeys(requests) if request not in self._pages][: BUDGET - self._spent]
        self._spent += len(new)
        for request, result in zip(new, self.web.fetch_all(new), strict=True):
            self._keep(request, result)
        spent = Refusal(f"The probe has used its {BUDGET} requests.", "Give the address of the list itself.")
        return [self._pages.get(request, spent) for request in requests]

    def entry(self, url: str) -> tuple[str, Page]:
        """The page at an address that the user gave, past any `<meta refresh>`, and its own address."""
        page = self.page(url)
        if page.format == "html" and len(page.document.body) < _LONGEST_FORWARD:
            for content in xpath(page.html, "//meta[translate(@http-equiv, 'REFSH', 'refsh') = 'refresh']/@content"):
                if (target := page.absolute(content.partition("=")[2].strip("'\" "))) and target != page.url:
                    return target, self.page(target)
        return url, page

    def visit(self, url: str, actions: Sequence[Action] = (), states: int | None = None) -> Visit:
        key = repr((url, actions, states))
        if key not in self._visits:
            self._spent = min(self._spent + 1, BUDGET)
            self._visits[key] = self.web.visit(url, actions, states)
        return self._visits[key]

    def rendered(self, url: str, actions: Sequence[Action] = (), states: int | None = None) -> list[Page]:
        if not (documents := self.visit(url, actions, states).documents):
            raise Refusal(
                f"In a browser, {url} leads to a page that cannot be loaded.", "Check it in your own browser."
            )
        return [self.checked(document) for document in documents]

    def read(self, document: Document) -> Page:
        """The same content is parsed once, also where it comes back from a run's archive."""
        if (key := (document.url, document.body)) not in self._parsed:
            self._parsed[key] = Page(document, timezone=self.timezone)
        return self._parsed[key]

    def checked(self, document: Document) -> Page:
        if not 200 <= document.status < 300:
            raise _refusal(document)
        page = self.read(document)
        if obstacle := wall(page):
            raise Refusal(f"{document.url} shows {obstacle} instead of its content.", _WALL_ADVICE)
        return page

    def _keep(self, request: Request, result: Document | Refusal) -> None:
        try:
            if isinstance(result, Refusal):
                raise result
            self._pages[request] = self.checked(result)
            self.documents[request] = self._known[request] = result
        except Refusal as refusal:
            self._pages[request] = refusal


_WALL_ADVICE = (
    "Gleanwell does not get round logins or challenges. If you have access, put your secrets in environment variables, "
    "and add “log in with the username in USER and the password in PASSWORD”, or “using the cookie in NAME”."
)


def _refusal(document: Document) -> Refusal:
    cause = answers(document.url, document)
    if document.status in (401, 403):
        return Refusal(cause, _WALL_ADVICE)
    return Refusal(cause, "Check the address." if document.status < 500 else "Try again later.")
