"""The outline of a page."""

from gleanwell.schemas.base import Model


class Link(Model):
    text: str
    url: str


class LinkGroup(Model):
    """Links that stand side by side, such as a menu, the letters of an index or the years of an archive."""

    selector: str
    count: int
    links: list[Link]
    """The first few, and the last."""


class Form(Model):
    action: str
    method: str
    search_field: str | None
    fields: dict[str, str] = {}
    """What it sends if nobody touches it, without its hidden fields."""
    has_hidden_fields: bool = False
    menus: dict[str, list[str]]
    """The options of each drop-down, by its name. An option that sends another value is `label=value`."""


class RecordSet(Model):
    id: str
    rule: str
    count: int
    title: str
    values: list[str]
    """The first records, each as one text."""


class Survey(Model):
    url: str
    format: str
    title: str = ""
    language: str = ""
    text: list[str] = []
    """The page's own lines, without its menus."""
    embedded: dict[str, str] = {}
    """What the page says of itself in JSON-LD and meta tags."""
    link_groups: list[LinkGroup] = []
    files: list[Link] = []
    frames: list[str] = []
    feeds: list[str] = []
    sitemaps: list[str] = []
    api_docs: list[str] = []
    forms: list[Form] = []
    paging: list[str] = []
    record_sets: list[RecordSet] = []
    page_set: str | None = None
    """The id of the page as one record."""
    needs_browser: bool = False
    json_calls: list[str] = []
    """What its scripts fetch, where they build the page."""
    requests: int = 0
