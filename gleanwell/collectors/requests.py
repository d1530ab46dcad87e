"""The requests that a stage starts with, and the parameters of a request."""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any
from urllib.parse import parse_qsl, quote_plus, unquote_plus

from gleanwell.collectors.patterns import addresses
from gleanwell.extraction.filtering import window
from gleanwell.schemas.base import Scalar
from gleanwell.schemas.config import ApiStage, ReadingStage, SearchStage
from gleanwell.schemas.documents import Request

FORM = "application/x-www-form-urlencoded"
JSON = "application/json"


def first_requests(stage: ReadingStage, today: date) -> list[Request]:
    """For a search with a form page, that page: harvesting it gives the searches."""
    if isinstance(stage, SearchStage):
        return [Request(stage.form_page)] if stage.form_page else searches(stage, {}, today)
    return [request_for(stage, url) for url in addresses(stage, today)]


def request_for(stage: ReadingStage, url: str) -> Request:
    if not isinstance(stage, ApiStage) or stage.method == "GET":
        return Request(url)
    if stage.body is not None:
        return Request(url, "POST", json.dumps(stage.body).encode(), JSON)
    return Request(url, "POST", _set_pairs("", stage.form or {}, "utf-8").encode(), FORM)


def searches(stage: SearchStage, hidden: Mapping[str, str], today: date) -> list[Request]:
    fixed = {**hidden, **stage.params}
    if span := stage.time_range:
        for name, day in zip((span.since_param, span.until_param), window(span.window, today), strict=True):
            if name and day:
                fixed[name] = day.strftime(span.format)
    urls = addresses(stage, today)
    blanks = [Request(url) if stage.method == "GET" else Request(url, "POST", b"", FORM) for url in urls]
    return [
        with_parameters(blank, fixed | {stage.keyword_param: keyword}, stage.form_encoding)
        for blank in blanks
        for keyword in stage.keywords
    ]


def with_parameters(request: Request, values: Mapping[str, Scalar], encoding: str = "utf-8") -> Request:
    """Set each parameter where the request has it; else in the body of a POST, or in the query. The rest stay as is."""
    address, hash_mark, fragment = request.url.partition("#")
    path, _, query = address.partition("?")
    in_query = dict(parse_qsl(query, keep_blank_values=True))
    values = _inside_json(in_query, values)
    for_query = {name: value for name, value in values.items() if request.method != "POST" or name in in_query}
    for_body = {name: value for name, value in values.items() if name not in for_query}
    if for_query:
        request = replace(request, url=f"{path}?{_set_pairs(query, for_query, encoding)}{hash_mark}{fragment}")
    if for_body and request.content_type == JSON:
        return replace(request, body=_set_members(request.body, for_body))
    if for_body:
        return replace(request, body=_set_pairs(request.body.decode(), for_body, encoding).encode(), content_type=FORM)
    return request


def _inside_json(query: Mapping[str, str], values: Mapping[str, Scalar]) -> dict[str, Scalar]:
    """A dotted name reaches into a parameter that holds a JSON object, as GraphQL's `variables` does in a GET."""
    result: dict[str, Scalar] = {}
    for name, value in values.items():
        head, dot, rest = name.partition(".")
        try:
            holder = json.loads(str(result.get(head, query[head]))) if dot and head in query else None
        except ValueError:
            holder = None
        if isinstance(holder, dict):
            result[head] = _set_members(json.dumps(holder).encode(), {rest: value}).decode()
        else:
            result[name] = value
    return result


def parameter(request: Request, name: str) -> object:
    query = dict(parse_qsl(request.url.partition("#")[0].partition("?")[2]))
    if name in query or not request.body:
        return query.get(name)
    if request.content_type != JSON:
        return dict(parse_qsl(request.body.decode())).get(name)
    holder, member = _place(json.loads(request.body), name)
    return holder.get(member)


def _set_pairs(text: str, values: Mapping[str, Scalar], encoding: str) -> str:
    def encode(value: Scalar) -> str:
        # A browser sends what the form's charset lacks as a character reference.
        return quote_plus(str(value), encoding=encoding, errors="xmlcharrefreplace")

    left = {name: f"{encode(name)}={encode(value)}" for name, value in values.items()}
    pairs = []
    for pair in filter(None, text.split("&")):
        name = unquote_plus(pair.partition("=")[0])
        if name not in values or name in left:
            pairs.append(left.pop(name, pair))
    return "&".join([*pairs, *left.values()])


def _set_members(body: bytes, values: Mapping[str, Scalar]) -> bytes:
    data = json.loads(body)
    for name, value in values.items():
        holder, member = _place(data, name)
        holder[member] = str(value) if isinstance(holder.get(member), str) else value
    return json.dumps(data).encode()


def _place(data: dict[str, Any], name: str) -> tuple[dict[str, Any], str]:
    """A dotted name reaches into nested objects."""
    head, dot, rest = name.partition(".")
    return _place(data[head], rest) if dot and isinstance(data.get(head), dict) else (data, name)
