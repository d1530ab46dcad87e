"""Tries the pagers of a set of records, and says which one leads to more of them."""

import json
from urllib.parse import parse_qsl

from gleanwell.agents.repair.guidance import Guidance
from gleanwell.agents.tools.catalogue import NamedSet
from gleanwell.agents.tools.entries import Entry
from gleanwell.agents.tools.pager import Pager, Paging
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.quoting import as_written, quoted
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import Refusal
from gleanwell.templates.filling import ApiCall


def proven_paging(probe: Probe, named: NamedSet) -> Paging:
    """Raises a Refusal where there seem to be more pages, and no way there."""
    opened, request = named.opened, named.opened.request
    entry = Entry([request.url], opened.pages, "", request=request, call=_call(request), actions=opened.actions)
    return Pager(probe, entry, named.offer, Guidance()).choose()


def how_it_pages(probe: Probe, named: NamedSet) -> str:
    opened = named.opened
    if opened.pages[0].format == "file":
        return ""
    try:
        paging = proven_paging(probe, named)
    except Refusal as refusal:
        return f"Paging: there seem to be more pages, and no usual way leads there. {quoted(refusal.cause)}"
    if paging.entry.actions and paging.entry.actions != opened.actions:
        actions = ",".join(map(as_written, paging.entry.actions))
        return f'Paging: only a browser turns the page, in an interactive stage with "actions":[{actions}]'
    if paging.paginator is None:
        return "Paging: no further page was found."
    if paging.stands_still:
        return f"Paging: {as_written(paging.paginator)} leads to a page on which these records are the same."
    outcome = "leads to more records" if paging.further else "leads to a page that cannot be read"
    return f"Paging: {as_written(paging.paginator)} {outcome}."


def _call(request: Request) -> ApiCall | None:
    if request.method != "POST":
        return None
    if "json" in request.content_type:
        return ApiCall(method="POST", body=json.loads(request.body))
    return ApiCall(method="POST", form=dict(parse_qsl(request.body.decode())))
