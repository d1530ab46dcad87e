"""The registry of extraction operations: where records are, where a value is, and how it is normalised."""

from __future__ import annotations

from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, JsonValue, field_validator

from gleanwell.schemas.base import Model, Scalar

# What a record calls itself when it is an advert. A config that names no words has these, so they must not change.
ADVERT_WORDS = [
    "ad", "ads", "advert", "adverts", "advertisement", "advertising", "sponsored", "promoted",
    "anzeige", "publicité", "publicidad", "广告", "廣告", "推广",
]  # fmt: skip


class PluginCall(Model):
    """An operation from an installed plugin. The plugin's own model checks `options`."""

    op: Literal["plugin"] = "plugin"
    name: str
    options: dict[str, JsonValue] = {}


class CssRecords(Model):
    """One record for each matching HTML element."""

    op: Literal["css"] = "css"
    selector: str
    siblings: bool = False
    """A record also holds the siblings that follow it, up to the next record."""


class TableRecords(Model):
    """One record for each data row of the matching HTML tables, with spans spread over the cells they cover."""

    op: Literal["table"] = "table"
    selector: str = "table"
    headers: list[str] = []
    """Only tables that have all these columns."""
    totals: bool = False
    """Keep rows of totals."""
    across: bool = False
    """The table lies on its side: its first column has the headers, and each further column is a record."""


class JsonRecords(Model):
    """One record for each member of the array, or each value of the object, at a JMESPath."""

    op: Literal["json"] = "json"
    path: str
    script: str | None = None
    """In an HTML page, the selector of the script that holds the JSON."""
    children: str | None = None
    """A JMESPath from each member to its own array, whose members are then the records: a product's variants."""


class XmlRecords(Model):
    """One record for each XML element at an XPath. Namespaces are left out of names."""

    op: Literal["xml"] = "xml"
    path: str


class FileRecords(Model):
    """One record for each data row of the tables in a PDF, a workbook, or a Word, CSV or zip file."""

    op: Literal["file_table"] = "file_table"
    name: str | None = None
    """Only the sheet of this name, or the table whose caption or zipped file's name holds it."""
    headers: list[str] = []
    """Only tables that have all these columns."""
    totals: bool = False
    """Keep rows of totals."""


Records = Annotated[CssRecords | TableRecords | JsonRecords | XmlRecords | FileRecords, Field(discriminator="op")]


class Css(Model):
    """The text or an attribute of the first match inside the record. `:scope` is the record itself."""

    op: Literal["css"] = "css"
    selector: str
    attribute: str | None = None
    many: bool = False
    """Every match, as a list."""
    without: list[str] = []
    """Selectors of descendants whose text is left out."""


class XPath(Model):
    """What an XPath finds from the record: XML children, bare text nodes, a heading above a group."""

    op: Literal["xpath"] = "xpath"
    path: str
    many: bool = False


class Cell(Model):
    """The cell of a table row under a header. It follows its header when columns move."""

    op: Literal["cell"] = "cell"
    header: str
    """Stacked headers are joined with a space. A column with no header is `#1`, `#2`, and so on."""
    selector: str | None = None
    """In an HTML table, an element inside the cell."""
    attribute: str | None = None
    many: bool = False
    without: list[str] = []


class Labelled(Model):
    """The value that stands beside a label, in HTML or in a file's text."""

    op: Literal["label"] = "label"
    label: str
    selector: str | None = None
    """In HTML, an element inside the value."""
    attribute: str | None = None
    many: bool = False


class JsonPath(Model):
    """The value at a JMESPath from a JSON record."""

    op: Literal["json"] = "json"
    path: str
    script: str | None = None
    """In an HTML page, the selector of the script that holds the JSON."""


class LinkedData(Model):
    """The value at a JMESPath in the page's JSON-LD item of a type."""

    op: Literal["json_ld"] = "json_ld"
    type: str
    path: str


class Article(Model):
    """The paragraphs of the matching element, without captions, share buttons and other furniture."""

    op: Literal["article"] = "article"
    selector: str
    many: bool = False
    """Every match, for an article that is cut into parts."""


class About(Model):
    """A fact about the document: its `url`, a `header:NAME`, or a file's `text`, `title`, `author`, `pages`."""

    op: Literal["document"] = "document"
    fact: str


class Constant(Model):
    """The same value in every row."""

    op: Literal["constant"] = "constant"
    value: Scalar


class Exists(Model):
    """Yes if the record has a matching element, such as a badge, and otherwise no."""

    op: Literal["exists"] = "exists"
    selector: str
    text: str | None = None
    """Only an element whose text holds this. Case is ignored."""


Source = Annotated[
    Css | XPath | Cell | Labelled | JsonPath | LinkedData | Article | About | Constant | Exists,
    Field(discriminator="op"),
]


class Match(Model):
    """Keep the first group of a regular expression, or the whole match if it has none."""

    op: Literal["match"] = "match"
    pattern: str


class Split(Model):
    """Cut a text into a list at a regular expression."""

    op: Literal["split"] = "split"
    pattern: str


class Join(Model):
    """Make one text of a list."""

    op: Literal["join"] = "join"
    separator: str = "\n\n"


class StripMarkup(Model):
    """Read a value that holds HTML as the text that a browser would show."""

    op: Literal["strip_markup"] = "strip_markup"


class FileName(Model):
    """Keep the last part of a URL's path, without its percent-encoding."""

    op: Literal["file_name"] = "file_name"


class ToDate(Model):
    """Read the first date in the text as ISO."""

    op: Literal["date"] = "date"
    order: Literal["dmy", "mdy", "ymd", "ym"] | None = None
    """For dates written in digits alone. Without it, such a date is a fault unless it starts with its year. `ym` reads
    a year and a month, as in a file's name, and gives that month's first day."""
    count: Literal["epoch_seconds", "epoch_milliseconds", "excel_serial"] | None = None
    """For dates given as one number."""
    time: bool = False
    """Keep the time of day."""
    last: bool = False
    """Read the last date instead, which ends a range."""
    language: str | None = None
    """A code such as `pl`, for a month's name that means different months in different languages."""
    zone: str | None = None
    """The time zone to give the date in, such as UTC. Without it, the date is given as the page has it."""

    @field_validator("zone")
    @classmethod
    def _is_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("expected a time zone such as Europe/Paris") from None


class WithYear(Model):
    """Of a heading and a text after it, make a date: the text's day and month, and the heading's year."""

    op: Literal["with_year"] = "with_year"


class ToNumber(Model):
    """Read the number in the text, with its sign and multiplier. A text that could mean another number is a fault."""

    op: Literal["number"] = "number"
    decimal: Literal[".", ","] = "."
    unit: str | None = None
    """The unit to give the number in, such as 万, km or minutes."""
    currencies: list[str] | None = None
    """The currencies that the site was seen to use, such as `GBP` or `$`. Any other is a fault."""
    units: list[str] | None = None
    """The units that the site was seen to use, such as `kg` or `/month`. Any other is a fault, unless it belongs to
    the same system as one of these and can be converted to `unit`."""
    brackets: Literal["negative", "plain"] = "negative"
    """Whether (300) is minus 300, as in accounts, or just 300, as in a count of reviews."""
    negative: Literal["CR", "DR"] | None = None
    """Which of a ledger's two marks makes an amount negative. Without it, an amount with either is a fault."""
    language: str | None = None
    """A code such as `es`, for a multiplier that means different amounts in different languages."""
    faults: list[Literal["struck_out", "lower_price_beside"]] = []
    """Signs that the value is no longer the price to pay, each of which makes it a fault."""


class ToUrl(Model):
    """Make an absolute URL, against the document's base."""

    op: Literal["url"] = "url"
    template: str | None = None
    """A URL with `{value}` where the value goes."""


class Map(Model):
    """Put the user's word in place of the site's. Case and spacing are ignored."""

    op: Literal["map"] = "map"
    values: dict[str, Scalar | None] = Field(min_length=1)
    others: Literal["block", "keep", "blank"] = "block"
    """What becomes of a text that is not listed."""


Step = Annotated[
    Match | Map | Split | Join | StripMarkup | FileName | WithYear | ToDate | ToNumber | ToUrl | PluginCall,
    Field(discriminator="op"),
]


class Sign(Model):
    """A marker apart from a number, such as a column of `Debit` and `Credit`, that says whether it is negative."""

    source: Source
    negative: list[str] = Field(min_length=1)
    positive: list[str] = []
    """A marker that is in neither list blocks the run. Only where this list is empty does no marker mean positive."""


class Rule(Model):
    """How one value is read."""

    source: Source
    steps: list[Step] = []
    scope: Literal["record", "parent", "page"] = "record"
    """Where the source looks: in the record, in the JSON object that holds it as one of its `children`, or in the
    whole page."""
    sign: Sign | None = None
    otherwise: Rule | None = None
    """Tried when this rule gives nothing, for sites with several layouts."""

    def or_else(self, other: Rule) -> Rule:
        return self.model_copy(update={"otherwise": self.otherwise.or_else(other) if self.otherwise else other})
