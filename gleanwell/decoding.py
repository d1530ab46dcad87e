"""The one place where bytes become text."""

from typing import NamedTuple

from w3lib.encoding import html_to_unicode


class Decoded(NamedTuple):
    encoding: str
    text: str


def decode(
    content: bytes, encoding: str | None = None, content_type: str | None = None, url: str | None = None
) -> Decoded:
    """As a browser does it. `encoding` takes the place of the charset that `content_type` names."""
    label = f"text/plain; charset={encoding}" if encoding else content_type
    return Decoded(*html_to_unicode(label, content, url=url))
