"""The five tools. Each gives a short text, and decides nothing."""

from collections.abc import Callable, Sequence
from urllib.parse import urljoin

from pydantic import TypeAdapter

from gleanwell.agents.candidates.candidate import Candidate
from gleanwell.agents.instantiation.slots import checked, try_stages
from gleanwell.agents.tools.arguments import FindText, Inspect, Json, OpenPage, TryConfig, TryStage
from gleanwell.agents.tools.catalogue import Catalogue, NamedSet, Opened
from gleanwell.agents.tools.paging import how_it_pages
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.quoting import quoted
from gleanwell.agents.tools.record_view import holders_of, record_view, value_lines
from gleanwell.agents.tools.rendering import render
from gleanwell.agents.tools.searching import around, places_of
from gleanwell.agents.tools.surveying import sets_of, survey_of
from gleanwell.agents.tools.trying import account_of
from gleanwell.collectors.requests import request_for, with_parameters
from gleanwell.extraction.page import Page
from gleanwell.schemas.config import ApiStage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.schemas.paging import Action
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import JsonRecords
from gleanwell.schemas.survey import Survey

Call = OpenPage | FindText | Inspect | TryStage | TryConfig


class Toolbox:
    """Remembers what was opened, so that ids stay good and no page is fetched or mined twice."""

    def __init__(self, probe: Probe, sample: Callable[[Json], str] | None = None) -> None:
        self.probe, self.catalogue = probe, Catalogue()
        self.sample = sample
        """Runs a sample of a config. It needs a store, and so comes from above."""
        self.fields: Sequence[Wanted] = ()
        """The columns, once they are known. Their kinds say how a field of that name is parsed."""
        self._opened: dict[str, Opened] = {}

    def use(self, call: Call) -> str:
        """What goes wrong is a result too, since the driver can act on it."""
        try:
            result: str = getattr(self, call.action)(call)
        except (Refusal, UsageError) as error:
            return f"That failed: {quoted(str(error), 600)}"
        return result

    def open_page(self, call: OpenPage) -> str:
        if call.set:
            return self.close_up(self.catalogue.set(call.set))
        opened = self.open(call)
        return render("outline", page=self.survey(opened), rendered=opened.actions is not None)

    def find_text(self, call: FindText) -> str:
        opened, lines = self._at(call.url), []
        for named in sets_of(opened, self.catalogue):
            if holders := holders_of(call.text, named.offer):
                lines += [f"In set {named.id}:", *value_lines(named.offer, holders, self.catalogue)]
            if len(lines) > 12:
                break
        places = places_of(call.text, opened.pages[0])
        return "\n".join([f"Places of {quoted(call.text)}:{' none' * (not places)}", *places, *lines])

    def inspect(self, call: Inspect) -> str:
        return around(call.place, self._at(call.url).pages[0])

    def try_stage(self, call: TryStage) -> str:
        """A stage whose page was opened in the browser is tried on the rendered page."""
        urls = call.stage.get("urls")
        last = self._last_at(urls[0]) if isinstance(urls, list) and urls and isinstance(urls[0], str) else None
        stages: list[Json] = [call.stage]
        if last and last.actions is not None:
            actions = [action.model_dump(mode="json") for action in last.actions]
            stages = [{"type": "interactive", "urls": urls, "actions": list(actions)}, call.stage | {"urls": []}]
        _, tried = try_stages(stages, self.probe, self.catalogue, self.fields)
        return account_of(tried[0], self.probe) if tried else "An interactive stage is tried through `open_page`."

    def try_config(self, call: TryConfig) -> str:
        if self.sample is None:
            raise UsageError("A config can be tried only once there is a plan.")
        return self.sample(call.config)

    def open(self, call: OpenPage, more_urls: Sequence[str] = ()) -> Opened:
        """`more_urls` are further pages of the same kind."""
        if self._opened and call.url:
            call = call.model_copy(update={"url": urljoin(self._at("").pages[0].url, call.url)})
        key = call.model_dump_json() + repr(more_urls)
        # The page that was asked for last stands last.
        self._opened[key] = self._opened.pop(key) if key in self._opened else self._fetch(call, more_urls)
        return self._opened[key]

    def adopt(self, opened: Opened) -> Opened:
        """Pages that were reached some other way."""
        self._opened[repr(opened.request)] = opened
        return opened

    def survey(self, opened: Opened) -> Survey:
        return survey_of(opened, self.catalogue)

    def close_up(
        self, named: NamedSet, first: Sequence[Candidate] = (), paged: bool = True, is_settled: bool = False
    ) -> str:
        paging = [how_it_pages(self.probe, named)] if paged and named.mined else []
        return "\n".join(filter(None, [record_view(named, self.catalogue, first, is_settled), *paging]))

    def _fetch(self, call: OpenPage, more_urls: Sequence[str]) -> Opened:
        request = _request(call)
        if call.browser or call.actions:
            actions = checked(TypeAdapter(list[Action]), call.actions, "actions")
            pages = [self.probe.rendered(url, actions, 2)[-1] for url in (request.url, *more_urls)]
            calls = self.probe.visit(request.url, actions, 2).calls
            return Opened(pages, request, actions, [sent for sent, reply in calls if Page(reply).format == "json"])
        if others := self.probe.pages(more_urls):
            pages = [*self.probe.pages([request]), *others]
            return Opened([page for page in pages if page.format == pages[0].format], request)
        if request.method == "GET":
            url, page = self.probe.entry(request.url)
            return Opened([page], Request(url))
        return Opened([self.probe.page(request)], request)

    def _last_at(self, url: str) -> Opened | None:
        at = (each for each in reversed(self._opened.values()) if url in ("", each.request.url, each.pages[0].url))
        return next(at, None)

    def _at(self, url: str) -> Opened:
        return self._last_at(url) or self.open(OpenPage(url=url))


def _request(call: OpenPage) -> Request:
    if not call.url:
        raise UsageError("No page is open yet, and no `url` is given.")
    if call.method == "GET" and call.body is None:
        return with_parameters(Request(call.url), call.form or {})
    posting = ApiStage(method="POST", form=call.form, body=call.body, records=JsonRecords(path="@"))
    return request_for(posting, call.url)
