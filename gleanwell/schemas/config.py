"""The config: a chain of stages, the columns that they give, and the limits and thresholds of a run."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from gleanwell.schemas.base import Kind, Model
from gleanwell.schemas.filters import DateRange, Filter
from gleanwell.schemas.paging import Action, Paginator
from gleanwell.schemas.rules import FileRecords, PluginCall, Records, Rule
from gleanwell.schemas.thresholds import Thresholds

CollectorType = Literal["search", "list", "detail", "api", "interactive", "file"]


class Reader(Model):
    """What every stage that reads documents has."""

    urls: list[str] = []
    """Where the first stage starts. A later stage takes what the one before it follows."""
    encoding: str | None = None
    """The real charset, where the declared one garbles the text."""
    fields: dict[str, Rule] = {}
    """A field that is not among the config's columns serves only `keep`, `follow` or the key."""
    keep: list[Filter] = []
    """A row that fails one of these is dropped before anything is followed from it."""
    follow: str | None = None
    """The field that holds the URL, or URLs, for the next stage."""


class Pager(Reader):
    """What every stage that reads many records from a series of pages has."""

    records: Records
    paginator: Paginator | None = None
    pages: int | None = Field(default=None, ge=1)
    """The user's scope: this many pages are a true end."""
    total: Rule | None = None
    """Reads the number of records that the site states, from the first page."""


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


class FileStage(Reader):
    """Reads the rows of a table in each file or, without `records`, one row from each file."""

    type: Literal["file"] = "file"
    records: FileRecords | None = None
    attachments: Literal["each", "first"] = "each"
    """Whether a row with several files gives a row for each, or only reads the first."""


class InteractiveStage(Model):
    """Opens pages in a browser, acts on them, and hands the rendered documents to the next stage."""

    type: Literal["interactive"] = "interactive"
    urls: list[str] = []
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
    secret: str = Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """An environment variable, or an Airflow connection."""
    place: Literal["header", "cookie", "query"] = "header"
    name: str = "Authorization"
    prefix: str = ""


class Access(Model):
    """Where a run may go, and how fast."""

    hosts: list[str] = Field(min_length=1)
    """The `host` or `host:port` of each URL that the user named. Only these may be private addresses."""
    domains: list[str] = []
    """Further public domains that links may lead to, with their subdomains."""
    rate: float = Field(default=2, gt=0)
    """Requests a second, for each host."""
    concurrency: int = Field(default=8, ge=1, le=256)
    credentials: list[Credential] = []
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

    format: Literal[1] = 1
    stages: list[Stage] = Field(min_length=1)
    columns: list[Column] = Field(min_length=1)
    key: list[str] = Field(min_length=1)
    """The fields that identify a row across pages and runs. `_url` is the page that the row came from."""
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
