"""The registry of paginators, and of the actions that a browser can take."""

from typing import Annotated, Literal

from pydantic import Field

from gleanwell.schemas.base import Model
from gleanwell.schemas.rules import PluginCall, Rule


class NextLink(Model):
    """Follow the link whose text or `rel` is `label`, until a page has none."""

    op: Literal["next_link"] = "next_link"
    label: str


class NextUrl(Model):
    """Follow the URL, or each of the URLs, that a rule reads from the document, until there is none."""

    op: Literal["next_url"] = "next_url"
    rule: Rule


class NumberedLinks(Model):
    """Follow the pager's link to the next page number, until it has none."""

    op: Literal["numbered_links"] = "numbered_links"


class LinkHeader(Model):
    """Follow the response's `Link: rel="next"`."""

    op: Literal["link_header"] = "link_header"


class PageNumber(Model):
    """Count pages in a parameter or a URL, until the last page, an empty one or a repeated one."""

    op: Literal["page_number"] = "page_number"
    param: str | None = None
    """A parameter of the query, form or JSON body."""
    template: str | None = None
    """Or a URL with `{page}`, which may be relative to the first page."""
    second: int = 2
    """The number of the second page."""
    step: int = 1
    last: Rule | None = None
    """Reads how many pages there are from the first page."""


class Offset(Model):
    """Advance a parameter by the number of records read, until a page is empty or repeated."""

    op: Literal["offset"] = "offset"
    param: str


class Cursor(Model):
    """Send back the tokens that each response gives, until it gives none."""

    op: Literal["cursor"] = "cursor"
    params: dict[str, Rule]


class Postback(Model):
    """Post the page's form back as its pager's script would, without a browser."""

    op: Literal["postback"] = "postback"
    label: str | None = None
    """The text of the next link. Without it, the link to the next page number."""


Paginator = Annotated[
    NextLink | NextUrl | NumberedLinks | LinkHeader | PageNumber | Offset | Cursor | Postback | PluginCall,
    Field(discriminator="op"),
]


class Fill(Model):
    """Type a text into a field."""

    op: Literal["fill"] = "fill"
    selector: str
    text: str
    enter: bool = False
    """Press Enter afterwards."""


class Select(Model):
    """Choose the option with this label."""

    op: Literal["select"] = "select"
    selector: str
    option: str


class Click(Model):
    """Click once, and wait for the page to settle."""

    op: Literal["click"] = "click"
    selector: str


class Wait(Model):
    """Wait until an element is there."""

    op: Literal["wait"] = "wait"
    selector: str


class ClickThrough(Model):
    """Click until the control is gone or disabled: a next button, or load more."""

    op: Literal["click_through"] = "click_through"
    selector: str
    appends: bool = False
    """Each click adds to the page, so only its last state is a document."""


class Scroll(Model):
    """Scroll until nothing more appears."""

    op: Literal["scroll"] = "scroll"
    selector: str | None = None
    """The element that scrolls. Without it, the window."""
    virtual: bool = False
    """Records leave the page as it scrolls, so each state is a document."""


Action = Annotated[Fill | Select | Click | Wait | ClickThrough | Scroll, Field(discriminator="op")]
