"""Reads a file of URLs, as a text editor or a spreadsheet saves it."""

from pathlib import Path

from gleanwell.agents.requirement.addresses import urls_in
from gleanwell.decoding import decode
from gleanwell.schemas.errors import UsageError


def read_urls(path: Path) -> list[str]:
    """Blank lines, `#` comments and a header above the first URL are passed over. Any other line needs a URL."""
    try:
        text = decode(path.read_bytes()).text
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.", "Check the path after --urls.") from None
    urls: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        found = urls_in(line) if not line.lstrip().startswith("#") else None
        if found == [] and urls and line.strip(" \t,;\"'\x1a"):
            raise UsageError(f"Line {number} of {path} has no URL: {line[:60]}", "Start it with http:// or https://.")
        urls += found or []
    if not urls:
        raise UsageError(f"{path} has no URL.", "Put one on each line, starting with http:// or https://.")
    return urls
