"""A trial's site in editions that show some of its records, so that "new" rows are real ones that were held back."""

from base64 import b64encode
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, unquote, urlsplit

from benchmarks.changes.data import Csv, Json
from benchmarks.changes.markup import Markup
from benchmarks.changes.whole_sites import is_whole_site
from benchmarks.stored import Unfit
from gleanwell.extraction.page import Page
from gleanwell.schemas.documents import Document
from gleanwell.schemas.runs import PageFacts

_EDITORS = {"html": Markup, "json": Json, "file": Csv}
_SCRIPT = (
    '<!doctype html><meta charset="utf-8"><div id="app"></div><script>document.getElementById("app").innerHTML = '
    'new TextDecoder().decode(Uint8Array.from(atob("%s"), c => c.charCodeAt(0)))</script>'
)


@dataclass(frozen=True)
class Source:
    """A document that the first run read, and its place in the recording."""

    facts: PageFacts
    document: Document
    file: str


class Original:
    """What a right run of the whole site read and gave."""

    def __init__(self, store, draft, site):
        recording, self.visited = site.recording, {unquote(urlsplit(target).path) for target in site.hits}
        self.version, self.config, self.recording = draft.version, draft.version.config, recording
        if self.config.rows or self.config.stages[0].type == "interactive":
            raise Unfit("its rows depend on their places, or on a script")
        read = [facts for facts in store.pages.of_run(draft.report.run) if facts.outcome == "ok" and facts.number]
        self.sources = [self._source(facts, store.pages.document(facts)) for facts in read]
        lists = [at for at, stage in enumerate(self.config.stages) if getattr(stage, "records", None)]
        self.row_stage = max(lists, default=0)
        """The last stage that reads many records from a document."""
        self.has_records = 0 in lists and not is_whole_site(self.config)
        """Its rows are those of its first list, so that some can be held back."""
        if not self.has_records:
            self.gists, self.rows = [None], [(None, row.values) for row in store.rows.of_run(draft.report.run)]
            return
        whole, gists = Edition(self), {}
        for source in whole.sources(0):
            editor = whole.editor(source)
            gists |= {(source.facts.id, at): editor.gist(record) for at, record in enumerate(editor.records)}
        self.gists = list(dict.fromkeys(gists.values()))
        self.rows = [(gists[row.origins[0][1:]], row.values) for row in store.rows.of_run(draft.report.run)]

    def _source(self, facts, document):
        address = urlsplit(document.url)
        params = parse_qsl(f"{address.query}&{facts.request.body.decode()}", errors="backslashreplace")
        route = self.recording.find(facts.request.method, unquote(address.path), params)
        if not route or not route.get("file"):
            raise Unfit("a page cannot be found in the recording")
        return Source(facts, document, route["file"])

    def showing(self, gists):
        edition, gists = Edition(self), set(gists)
        edition.rows = [values for gist, values in self.rows if gist in gists]
        if self.has_records:
            first = self.sources[0].facts
            total = first.total or len(self.gists)
            edition.count = total, total - len(self.gists) + len(gists)
            for editor in edition.editing(0):
                for record in [record for record in editor.records if editor.gist(record) not in gists]:
                    editor.drop(record)
                editor.restate(*edition.count)
        return edition


class Edition:
    def __init__(self, original):
        self.original, self.config = original, original.config
        self.bodies = {source.file: source.document.body for source in original.sources}
        self.rows = []
        """Those that a right run of this edition gives."""
        self.count = 0, 0
        """The number of records that the whole site states, and this edition's."""

    def copy(self):
        other = Edition(self.original)
        other.bodies, other.rows, other.count = dict(self.bodies), deepcopy(self.rows), self.count
        return other

    def sources(self, stage):
        return list({each.file: each for each in self.original.sources if each.facts.stage == stage}.values())

    def page(self, source):
        stage = self.config.stages[source.facts.stage]
        return Page(replace(source.document, body=self.bodies[source.file]), stage.encoding)

    def editor(self, source):
        page = self.page(source)
        if page.format not in _EDITORS or page.document.body.startswith((b"%PDF", b"PK", b"\xd0\xcf")):
            raise Unfit("this format cannot be edited")
        return _EDITORS[page.format](page, self.config.stages[source.facts.stage])

    def editing(self, stage):
        """Each of the stage's documents, which is saved when the next is asked for."""
        for source in self.sources(stage):
            if (editor := self.editor(source)).records:
                editor.source = source
                yield editor
                self.bodies[source.file] = editor.body()

    @contextmanager
    def served(self, site, scripted=False):
        """Feeds, APIs and other lists that the task never read are left out, since they would show all rows."""
        whole, (old, new) = self.original.recording, map(str, self.count)
        site.recording = recording = deepcopy(whole)
        recording.files |= {name: body for name, body in self.bodies.items() if body}
        for key, route in whole.routes.items():
            is_data = any(word in route.get("type", "") for word in ("json", "xml", "csv"))
            is_unseen = (
                "html" in route.get("type", "") and key[1].removesuffix("index.html") not in self.original.visited
            )
            if not self.bodies.get(route.get("file"), not is_data and not is_unseen):
                del recording.routes[key]
            elif headers := route.get("headers"):
                recording.routes[key]["headers"] = {k: new if v == old else v for k, v in headers.items()}
        for source in self.sources(0) if scripted else ():
            if self.bodies[source.file]:
                recording.files[source.file] = (_SCRIPT % b64encode(self.page(source).text.encode()).decode()).encode()
        yield
        site.recording = whole
