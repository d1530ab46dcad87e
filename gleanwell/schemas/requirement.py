"""The description as data, and the plan made for it."""

from typing import Literal

from gleanwell.schemas.base import Kind, Model, Row
from gleanwell.schemas.config import CollectorType, Config, Credential, Login
from gleanwell.schemas.filters import DateRange, Filter

Decider = Literal["example", "person", "model", "ranker", "client"]
"""Where a decision came from. `client` is an MCP client."""


class Wanted(Model):
    """A column that the user asked for."""

    name: str
    words: str
    """The user's own words for it."""
    kind: Kind | None = None
    """Set when the description or an earlier version settles it."""
    optional: bool = False
    unit: str | None = None
    also: list[str] = []
    """Other words for it, such as the site's own."""
    label: str | None = None
    """The label that a hint says it stands by. Nothing else is then taken for it."""
    without: list[str] = []
    """Words for parts that are to be left out of the value."""
    verbatim: bool = False
    in_file: bool = False
    corrected: bool = False
    """A person has just said what it should be, so its earlier values are no measure of it."""
    implied: bool = False
    """Not named as a field, but as what each row is about. It is left out if the page has no such value."""


class Choice(Model):
    """An option to pick in a form."""

    control: str
    option: str


class Clause(Model):
    """A part of the description, and what became of it."""

    text: str
    role: str


class Remark(Model):
    """Words that the vocabulary could not read by themselves. They are placed against the page, or set aside."""

    text: str
    limits: bool = False
    """They might limit the rows, so they cannot be set aside."""
    negates: bool = False


class Requirement(Model):
    description: str
    urls: list[str]
    subject: str = ""
    """What one row stands for."""
    subject_dates: DateRange | None = None
    """As in "the 2025 reports": a constraint, unless it only names the page."""
    many: bool | None = None
    """Whether each URL holds many rows rather than one, where the user said."""
    fields: list[Wanted] = []
    section: str | None = None
    """A part of the site, page or file that the user named."""
    keywords: list[str] = []
    choices: list[Choice] = []
    constraints: list[Filter] = []
    """A constraint's `field` is a column's name, other words for a field, or empty when the user named none."""
    pages: int | None = None
    rows: int | None = None
    totals: bool | None = None
    opens: bool | None = None
    """Whether each item is to be opened, where the user said."""
    credentials: list[Credential] = []
    login: Login | None = None
    output: Literal["jsonl", "json", "csv", "xlsx", "parquet"] | None = None
    schedule: str | None = None
    """A cron expression."""
    schedule_zone: str | None = None
    """The time zone that the description names for the schedule."""
    examples: list[Row] = []
    hints: list[str] = []
    """With the examples, the answers that a person has given. They outlive `edit` and `repair`."""
    earlier_examples: list[Row] = []
    """Examples that were given for an earlier version. The site may no longer show them."""
    remarks: list[Remark] = []
    clauses: list[Clause] = []


class Plan(Model):
    chain: list[CollectorType]
    confidence: float | None = None
    """The measured share of such jobs that are right. None where nobody has measured it, as for a model."""
    reasons: list[str]


class Contender(Model):
    """A candidate for a field, as `explain` and the review page show it."""

    id: str
    summary: str
    values: list[str]
    score: float | None = None
    signals: dict[str, float] = {}
    by: Decider | None = None
    """Who chose it. A runner-up has none."""


class ModelCall(Model):
    purpose: str
    prompt: str
    answer: str
    input_tokens: int
    output_tokens: int
    seconds: float


class Step(Model):
    """One thing that an agent or the verifier did."""

    agent: Literal["requirement", "instantiation", "verifier"]
    action: str
    detail: str = ""


class Round(Model):
    """One attempt of the feedback loop."""

    number: int
    chain: list[CollectorType]
    passed: bool
    score: float
    faults: list[str]
    feedback: list[str]


class Account(Model):
    """How a config version came to be. It is stored with the version."""

    plan: Plan
    evidence: list[Literal["model", "examples", "words", "client", "person"]]
    contenders: dict[str, list[Contender]] = {}
    """For each column, the chosen candidate and then its runners-up."""
    rounds: list[Round] = []
    steps: list[Step] = []
    calls: list[ModelCall] = []
    unedited: Config | None = None
    """The config as the agents wrote it, where a person's edits were carried over into the version."""


class Ban(Model):
    """An entry of a task's blacklist: a choice that failed on one version of a page's structure."""

    slot: str
    """`records`, `paginator`, `chain` or `field:NAME`."""
    choice: str
    fingerprint: str
    """Of the choice as it is spelt. Another spelling is recognised by what it picks out of the page."""
    structure: str
    reason: str
