"""A draft as someone works on it in the browser: what they asked, each correction, and what came of it."""

from typing import Annotated, Literal

from pydantic import Field

from gleanwell.schemas.base import Kind, Model, Value
from gleanwell.schemas.config import Stage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.paging import Action, Paginator
from gleanwell.schemas.questions import Option, Question
from gleanwell.schemas.requirement import Decider, Requirement
from gleanwell.schemas.rules import Records, Rule
from gleanwell.schemas.runs import Location
from gleanwell.schemas.tasks import Schedule


class Shown(Model):
    """A value that was clicked, which is an example of its column."""

    url: str
    record: int
    value: Value


class _Correction(Model):
    label: str
    """In plain words."""
    stage: int = 0
    """Counted among the stages that read, so without the interactive ones."""


class ReadColumn(_Correction):
    op: Literal["read"] = "read"
    column: str
    kind: Kind
    rule: Rule
    shown: list[Shown] = []


class ChangeColumn(_Correction):
    op: Literal["change"] = "change"
    column: str
    name: str
    kind: Kind


class DropColumn(_Correction):
    op: Literal["drop"] = "drop"
    column: str


class SetRecords(_Correction):
    op: Literal["records"] = "records"
    type: Literal["list", "api", "detail", "file"]
    records: Records | None
    paginator: Paginator | None = None


class SetPaging(_Correction):
    op: Literal["paging"] = "paging"
    paginator: Paginator | None = None
    action: Action | None = None
    """Where only a browser can turn the page."""


class FollowLink(_Correction):
    op: Literal["follow"] = "follow"
    rule: Rule
    type: Literal["detail", "file"] = "detail"


class SetCondition(_Correction):
    op: Literal["condition"] = "condition"
    condition: Filter
    holds: bool = True
    """False takes the condition away."""


class SetScope(_Correction):
    op: Literal["scope"] = "scope"
    pages: int | None = Field(default=None, ge=1)
    rows: int | None = Field(default=None, ge=1)


Correction = Annotated[
    ReadColumn | ChangeColumn | DropColumn | SetRecords | SetPaging | FollowLink | SetCondition | SetScope,
    Field(discriminator="op"),
]


class Sketch(Model):
    """A config that may still lack rules for some of its columns."""

    requirement: Requirement
    stages: list[Stage]
    key: list[str] = []
    deciders: dict[str, Decider] = {}


class Alternative(Model):
    """What a click may have meant. It is offered as a button, with the values that it gives."""

    corrections: list[Correction]
    values: list[str]


class SavedPage(Model):
    request: Request
    location: Location


class ShownPage(Model):
    stage: int
    url: str
    location: Location
    sheets: list[Location] = []
    """Its linked style sheets."""


class PreviewCell(Model):
    text: str
    page: int | None = None
    """Among the shown pages."""
    spot: str | None = None
    """Where it stands in that page's copy."""


class Outcome(Model):
    """All that the Draft page shows, so that looking at it fetches nothing."""

    base: Sketch | None = None
    """What the agents made, before any correction."""
    sketch: Sketch | None = None
    questions: list[Question] = []
    doubt: str = ""
    """What the alternatives are about."""
    alternatives: list[Alternative] = []
    replaces: int = 0
    """So many of the last corrections were only the likeliest alternative."""
    saved: list[SavedPage] = []
    pages: list[ShownPage] = []
    rows: list[dict[str, PreviewCell]] = []
    notice: str = ""
    """Why the last change was not taken."""


class Asked(Model, extra="ignore"):
    """A job's arguments. Those that an earlier release stored may have keys that are no longer used."""

    description: str = ""
    edit: bool = False
    """The description replaces that of an existing task."""
    as_it_is: bool = False
    """In place of a repair, the active config is run in full, so that its rows can be accepted."""
    hints: list[str] = []
    example: str = ""
    """One row, as JSON. It and the hints come from the DAG's own form."""
    answers: list[Option] = []
    corrections: list[Correction] = []
    zone: str | None = None
    """The browser's."""
    schedule: Schedule | Literal["none"] | None = None
    """As picked on the page. Without it, the description's."""
    once: str = ""
    """Tells a form that was sent twice from two that say the same."""
    dag_run: str | None = None
    """The DAG run that works on the job or waits for its approval, where that is not the job's first."""
    outcome: Outcome = Outcome()
