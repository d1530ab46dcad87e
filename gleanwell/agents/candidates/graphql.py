"""The cursor of a GraphQL connection, which goes back in one of the query's variables."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl, urlsplit

from gleanwell.agents.candidates.data import leaves
from gleanwell.extraction.page import Page
from gleanwell.schemas.paging import Cursor
from gleanwell.schemas.rules import JsonPath, Rule

_AFTER = re.compile(r"\b(?:after|cursor)\s*:\s*\$(\w+)")
_END_CURSOR = re.compile(r"(?:end|next)_?cursor", re.IGNORECASE)


def graphql_cursors(page: Page, body: Mapping[str, str]) -> Iterator[Cursor]:
    """`body` is that of a POST. A stored query does not show its variables, so the usual names are tried."""
    sent = dict(parse_qsl(urlsplit(page.url).query)) | dict(body)
    if page.format != "json" or "variables" not in sent:
        return
    paths = [path for path, _, _ in leaves(page.json) if "[" not in path]
    for path in (path for path in paths if _END_CURSOR.fullmatch(path.rpartition(".")[2])):
        for name in dict.fromkeys(_AFTER.findall(sent.get("query", "")) or ("after", "cursor")):
            yield Cursor(params={f"variables.{name}": Rule(source=JsonPath(path=path))})
