"""What the probe saw."""

from gleanwell.schemas.base import Model


class Link(Model):
    text: str
    url: str


class Form(Model):
    action: str
    method: str
    search_field: str | None
    menus: dict[str, list[str]]
    """The options of each drop-down, by its label."""


class RecordSet(Model):
    rule: str
    count: int
    title: str
    values: list[str]
    """What one record offers."""


class Survey(Model):
    url: str
    format: str
    title: str = ""
    encoding: str | None = None
    """Set where the declared charset is wrong."""
    sections: list[Link] = []
    feeds: list[str] = []
    sitemaps: list[str] = []
    api_docs: list[str] = []
    forms: list[Form] = []
    paging: list[str] = []
    record_sets: list[RecordSet] = []
    page_values: list[str] = []
    """What the page offers as one record."""
    needs_browser: bool = False
    json_calls: list[str] = []
    """What its scripts fetch, where they build the page."""
    requests: int = 0
