"""The config: a chain of stages, the columns that they give, and the limits and thresholds of a run."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, model_validator

from gleanwell.schemas.base import Kind, Model
from gleanwell.schemas.filters import DateRange, Filter
from gleanwell.schemas.paging import Action, Paginator
from gleanwell.schemas.patterns import Variable
from gleanwell.schemas.rules import ADVERT_WORDS, FileRecords, PluginCall, Records, Rule
from gleanwell.schemas.thresholds import FORMAT_1_DEFAULTS, Thresholds

CollectorType = Literal["search", "list", "detail", "api", "interactive", "file"]


SecretName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Start(Model):
    """What every stage has, since any may start a chain."""

    source: str | None = Field(default=None, min_length=1)
    """In a task with several sources, the name of the one whose chain starts here. Its rows have it as `_source`."""
    urls: list[str] = []
    """Where a chain starts. A later stage takes what the one before it follows."""
    variables: dict[str, Variable] = {}
    """What each `{name}` in the URLs stands for. An address of such a pattern may be missing."""


class Reader(Start):
    """What every stage that reads documents has."""

    encoding: str | None = None
    """The real charset, where the declared one garbles the text."""
    fields: dict[str, Rule] = {}
    """A field that is not among the config's columns serves only `keep`, `follow` or the key."""
    keep: list[Filter] = []
    """A row that fails one of these is dropped before anything is followed from it."""
    follow: str | None = None
    """The field that holds the URL, or URLs, for the next stage."""
    modified: str | None = None
    """The field that says when the followed page last changed, such as a sitemap's `lastmod`. While it stays the
    same, that page is read from the archive, for up to a week."""


class Pager(Reader):
    """What every stage that reads many records from a series of pages has."""

    records: Records
    paginator: Paginator | None = None
    pages: int | None = Field(default=None, ge=1)
    """The user's scope: this many pages are a true end."""
    total: Rule | None = None
    """Reads the number of records that the site states, from the first page."""
    more: Rule | None = None
    """Reads whether further pages follow, such as an API's `has_more`."""
    adverts: list[str] = ADVERT_WORDS
    """A record that lacks a value and calls itself one of these, by a text or a class, is left out and counted."""
    branches: Rule | None = None
    """In a chain's first stage, reads links to further lists of the same kind, to any depth: subcategories, letters,
    years, or the sitemaps of an index."""


class TimeRange(Model):
    """A range of dates sent in a search form."""

    window: DateRange
    since_param: str | None = None
    until_param: str | None = None
    format: str = "%Y-%m-%d"


class SearchStage(Pager):
    """Submits a form once for each keyword, and reads the results. `urls` holds the form's action."""

    type: Literal["search"] = "search"
    method: Literal["GET", "POST"] = "GET"
    keyword_param: str
    keywords: list[str] = Field(min_length=1)
    params: dict[str, str] = {}
    form_page: str | None = None
    """A page to read first on every run, for its cookies and the form's hidden fields."""
    form_encoding: str = "utf-8"
    time_range: TimeRange | None = None


class ListStage(Pager):
    """Reads the items of a page and of the pages after it."""

    type: Literal["list"] = "list"


class ApiStage(Pager):
    """Reads the records of a JSON, XML, RSS or Atom endpoint."""

    type: Literal["api"] = "api"
    method: Literal["GET", "POST"] = "GET"
    form: dict[str, str] | None = None
    body: dict[str, JsonValue] | None = None
    """Sent as JSON."""


class DetailStage(Reader):
    """Reads one row from each page, HTML or JSON."""

    type: Literal["detail"] = "detail"
    continued: bool = True
    """A long text goes on where the page links to a next page of its own address."""


class FileStage(Reader):
    """Reads the rows of a table in each file or, without `records`, one row from each file."""

    type: Literal["file"] = "file"
    records: FileRecords | None = None
    attachments: Literal["each", "first"] = "each"
    """Whether a row with several files gives a row for each, or only reads the first."""


class InteractiveStage(Start):
    """Opens pages in a browser, acts on them, and hands the rendered documents to the next stage."""

    type: Literal["interactive"] = "interactive"
    actions: list[Action] = []
    pages: int | None = Field(default=None, ge=1)
    """The user's scope: this many states of a page are a true end."""


ReadingStage = SearchStage | ListStage | ApiStage | DetailStage | FileStage
Stage = Annotated[ReadingStage | InteractiveStage, Field(discriminator="type")]


class Column(Model):
    name: str = Field(pattern=r"^[^_]")
    kind: Kind
    optional: bool = False
    """The source leaves it out of some records, or the user said that it may."""


class Credential(Model):
    """A secret that is sent to one host. The config holds only its name."""

    host: str
    secret: SecretName
    """An environment variable, or an Airflow connection."""
    place: Literal["header", "cookie", "query"] = "header"
    name: str = "Authorization"
    prefix: str = ""


class Login(Model):
    """A form that is filled in before the first request, and again when the session lapses."""

    url: str
    """The page that shows the form."""
    username: SecretName
    """The secret that holds the user's name or email address."""
    password: SecretName
    """The secret that holds the password."""
    fields: dict[str, str] = {}
    """Values for further fields of the form, by their names."""
    browser: bool = False
    """The form needs its page's scripts."""


class Access(Model):
    """Where a run may go, and how fast."""

    hosts: list[str]
    """The `host` or `host:port` of each URL that the user named. Only these may be private addresses."""
    domains: list[str] = []
    """Further public domains that links may lead to, with their subdomains."""
    rate: float = Field(default=2, gt=0)
    """Requests a second, for each host."""
    concurrency: int = Field(default=8, ge=1, le=256)
    credentials: list[Credential] = []
    login: Login | None = None
    hooks: list[PluginCall] = []


class Budget(Model):
    """A run that exhausts one of these is incomplete."""

    pages: int = Field(default=100_000, ge=1)
    depth: int = Field(default=10_000, ge=1)
    """Links followed in a row, page breaks included."""
    seconds: int = Field(default=86_400, ge=1)


class Incremental(Model):
    """Stop after a whole page of known rows, on a list that is newest first."""

    date_field: str
    """The field that shows the order."""
    sweep_days: int = Field(default=7, ge=1)
    """A full run is made when the last one is this old."""


class Config(Model):
    """Everything that a run needs. It holds no code and no secret."""

    format: Literal[1, 2] = 2
    stages: list[Stage] = Field(min_length=1)
    """One chain or, where stages name a `source`, several chains one after another."""
    columns: list[Column] = Field(min_length=1)
    key: list[str] = Field(min_length=1)
    """The fields that identify a row across pages and runs. `_url` is the page that the row came from. They need not
    be unique, since namesakes are told apart, and must not hold a value that changes."""
    volatile_params: list[str] = []
    """Query parameters that change between visits, and are left out of a URL in the key."""
    rows: int | None = Field(default=None, ge=1)
    """The user's scope: this many rows are a true end."""
    timezone: str = "UTC"
    """The source's time zone."""
    access: Access
    budget: Budget = Budget()
    incremental: Incremental | None = None
    quality: Thresholds = Thresholds()

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, data: Any) -> Any:
        """Format 1 spelled out its default thresholds. Only those that a person had changed are kept."""
        if not isinstance(data, dict) or data.get("format") != 1:
            return data
        quality = data.get("quality", {})
        if isinstance(quality, dict):
            quality = {name: value for name, value in quality.items() if FORMAT_1_DEFAULTS.get(name) != value}
        return data | {"format": 2, "quality": quality}

    @property
    def chains(self) -> dict[str | None, range]:
        """The indexes of each source's stages. A task with one source need not name it."""
        starts = [index for index, stage in enumerate(self.stages) if stage.source or not index]
        ends = [*starts[1:], len(self.stages)]
        return {self.stages[start].source: range(start, end) for start, end in zip(starts, ends, strict=True)}
