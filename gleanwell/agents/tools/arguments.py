"""The arguments of the five tools. A model's steps and the MCP server's tools are both made from these."""

from typing import Literal

from pydantic import Field, JsonValue

from gleanwell.schemas.base import Model

Json = dict[str, JsonValue]


class OpenPage(Model):
    """The outline of a page: its sets of records, text, links, forms, pagers, feeds, embedded data and API calls."""

    action: Literal["open_page"] = "open_page"
    url: str = ""
    set: str | None = None
    """In place of a URL, the id of a set of records: shows it up close, with an id for each value, and how it pages."""
    browser: bool = False
    """Render the page in a browser, and list the JSON that its scripts fetch."""
    actions: list[Json] = []
    """What to do in the browser first, as in an interactive stage."""
    method: Literal["GET", "POST"] = "GET"
    form: dict[str, str] | None = None
    """Fields to send, as a form would."""
    body: Json | None = None
    """JSON to post."""


class FindText(Model):
    """Where a word or value stands in an opened page, with the ids of the values that yield it."""

    action: Literal["find_text"] = "find_text"
    text: str = Field(min_length=1)
    url: str = ""
    """By default, the page that was opened last."""


class Inspect(Model):
    """The trimmed HTML, XML or JSON at one place of an opened page."""

    action: Literal["inspect"] = "inspect"
    place: str
    """A CSS selector, an XPath or a JMESPath; in a file, a word of a table's name."""
    url: str = ""
    """By default, the page that was opened last."""


class TryStage(Model):
    """One stage on real pages: its rows, each value beside its text, the next page, and every error with its cause."""

    action: Literal["try_stage"] = "try_stage"
    stage: Json
    """With `urls`, even if an earlier stage will supply them."""


class TryConfig(Model):
    """A sample run of a whole config, with the gate's findings and the verifier's objections."""

    action: Literal["try_config"] = "try_config"
    config: Json


Look = OpenPage | FindText | Inspect
