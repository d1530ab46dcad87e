"""Finds the JSON call behind a rendered page, so that runs need no browser."""

import json
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from gleanwell.agents.candidates.markup import sign
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import then
from gleanwell.agents.tools.entries import Entry
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.page import Page
from gleanwell.schemas.documents import Request
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.rules import Match, Rule, ToUrl
from gleanwell.templates.filling import ApiCall

_MOST_CALLS = 4


def calls_behind(probe: Probe, entry: Entry, requirement: Requirement) -> Iterator[Entry]:
    """Each JSON call that carries all the user's keywords and choices, and answers without the browser too."""
    inputs = [*requirement.keywords, *(choice.option for choice in requirement.choices)]
    calls = probe.visit(entry.urls[0], entry.actions or [], 1).calls if len(entry.urls) == 1 else []
    for request, document in sorted(calls, key=lambda call: -len(call[1].body))[:_MOST_CALLS]:
        sent = unquote_plus(request.url) + unquote_plus(request.body.decode(errors="replace"))
        if Page(document).format != "json" or not all(text in sent for text in inputs):
            continue
        address = urlsplit(request.url)
        steady = [pair for pair in address.query.split("&") if not sign("volatile").fullmatch(pair.partition("=")[0])]
        request = Request(
            address._replace(query="&".join(steady)).geturl(), request.method, request.body, request.content_type
        )
        call = _call(request)
        if (call or request.method == "GET") and (page := probe.maybe(request)):
            yield Entry([request.url], [page], "the page's script reads this JSON", request=request, call=call)


def _call(request: Request) -> ApiCall | None:
    text = request.body.decode(errors="replace")
    if request.method != "POST":
        return None
    if "json" not in request.content_type:
        return ApiCall(method="POST", form=dict(parse_qsl(text, keep_blank_values=True)))
    try:
        body = json.loads(text)
    except ValueError:
        return None
    return ApiCall(method="POST", body=body) if isinstance(body, dict) else None


def link_behind(probe: Probe, link: Rule, url: str) -> Iterator[Rule]:
    """Rules that lead from a record to a JSON call of its page, which has the page's own id in its address."""
    address = urlsplit(url)
    for request, document in probe.visit(url, [], 1).calls:
        if request.method != "GET" or Page(document).format != "json":
            continue
        for found in re.finditer(r"(\w*[/=])([\w-]*\d[\w-]*)", url[url.index(address.netloc) + len(address.netloc) :]):
            before, *after = re.split(rf"(?<=[/=]){re.escape(found[2])}(?![\w-])", request.url)
            if len(after) == 1:
                own_id = Match(pattern=rf"{re.escape(found[1])}([\w-]+)")
                yield then(link, own_id, ToUrl(template=f"{before}{{value}}{after[0]}"))
