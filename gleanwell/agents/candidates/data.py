"""Offers from JSON and XML: each array or repeated element is a set of records, and each leaf a candidate."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gleanwell.agents.candidates.candidate import Candidate, Name, Pool, RecordSet, spread
from gleanwell.agents.candidates.markup import own_selectors
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element, parse_json
from gleanwell.extraction.records import Record, records
from gleanwell.extraction.selecting import json_at, select
from gleanwell.extraction.text import text_of
from gleanwell.schemas.errors import Unreadable
from gleanwell.schemas.rules import JsonPath, JsonRecords, Rule, XmlRecords, XPath

_DEEPEST, _DEEPEST_RECORDS, _MINED_RECORDS = 5, 7, 25
_MOST_ARRAYS = 12
# Each level down makes a leaf less likely to be about the record itself, and an array to be the records.
_PER_LEVEL = 0.93
_WRAPPER_KEYS = frozenset("fields attributes properties data node _source value rendered @value".split())
# Under another key, these only say which side of it they give: `operator.name` is the operator.
_PLAIN_KEYS = frozenset("name id url title text label display formatted amount raw".split())
_KEY_ATTRIBUTES = ("name", "key", "rel")
_PAIR_NAMES = ("name", "label", "key")

Leaf = tuple[str, list[Name], str]
"""A JMESPath, its names, and a value."""


def _step(path: str, key: str) -> str:
    name = key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key, ensure_ascii=False)
    return f"{path}.{name}" if path else name


def leaves(data: Any, path: str = "", keys: tuple[str, ...] = (), deepest: int = _DEEPEST) -> Iterator[Leaf]:
    if isinstance(data, dict) and len(keys) < deepest:
        for key, value in data.items():
            is_wrapper = key in _WRAPPER_KEYS and (keys or isinstance(value, dict))
            yield from leaves(value, _step(path, key), keys if is_wrapper else (*keys, key), deepest)
    elif isinstance(data, list) and data:
        yield from _members(data, path, keys, deepest)
    elif isinstance(data, str | int | float) and path:
        yield path, key_names(keys), str(data)


def _members(data: list[Any], path: str, keys: tuple[str, ...], deepest: int) -> Iterator[Leaf]:
    if not path:
        for n, value in enumerate(data):
            yield from leaves(value, f"[{n}]")
    elif isinstance(data[0], dict):
        builds = {tuple(member): member for member in reversed(data[:_MINED_RECORDS]) if isinstance(member, dict)}
        for member in list(builds.values())[-2:]:
            yield from leaves(member, f"{path}[]", keys, deepest)
        yield from _pairs(data, path)
    elif path.endswith("coordinates") and len(data) in (2, 3):
        for n, name in enumerate(("longitude", "latitude")):  # GeoJSON's order.
            yield from leaves(data[n], f"{path}[{n}]", (name,))
    elif not isinstance(data[0], list):
        yield path, key_names(keys), str(data[0])


def _pairs(data: list[Any], path: str) -> Iterator[Leaf]:
    """An array of names with values, as schema.org's `additionalProperty` is, holds labelled values."""
    for member in data[:_MINED_RECORDS] if "[]" not in path else ():
        key = next((k for k in _PAIR_NAMES if isinstance(member, dict) and isinstance(member.get(k), str)), None)
        if key and isinstance(member.get("value"), str | int | float) and re.fullmatch(r"[^'\\]{1,40}", member[key]):
            yield f"{path}[?{key} == '{member[key]}'].value | [0]", [Name(member[key], "label")], str(member["value"])


def key_names(keys: tuple[str, ...]) -> list[Name]:
    if len(keys) < 2:
        return [Name(key, "key") for key in keys]
    own = Name(keys[-2], "markup") if keys[-1] in _PLAIN_KEYS else Name(keys[-1], "markup")
    return [Name(" ".join(keys[-2:]), "key"), own, *(Name(key, "context") for key in keys[-4:-2])]


def _file_type(value: str) -> list[Name]:
    found = re.fullmatch(r"(?:https?://[^/]+)?/\S*\.([a-zA-Z]\w{2,3})(?:\?\S*)?", value)
    return [Name(found[1], "markup")] if found else []


def json_offers(page: Page, script: str | None = None, data: Any = None) -> list[RecordSet]:
    data = page.json if script is None else data
    arrays, whole = dict(_arrays(data, "")), len(json.dumps(data))
    shares = {path: len(json.dumps(json_at(data, path))) / whole for path in arrays}
    offers = []
    for path in sorted(shares, key=lambda path: -shares[path])[:_MOST_ARRAYS]:
        rule = JsonRecords(path=path, script=script)
        if members := records(page, rule):
            prominence = shares[path] * len(members) / (len(members) + 1) * _PER_LEVEL ** (3 * path.count("[]."))
            offers.append(RecordSet(rule, members, _json_candidates(members, arrays[path]), prominence, path))
    return offers


def embedded_data(page: Page) -> Iterator[tuple[str, Any]]:
    """The JSON that a page carries for its own script, with the selector of each script."""
    for script in page.html.iter("script"):
        text = script.text or ""
        if len(text) < 100 or "ld+json" in script.get("type", "") or not re.search(r'\{\s*"', text[:400]):
            continue
        opening = re.match(r"\s*([\w. ]+=)", text)
        options = [selector for selector, _ in own_selectors(script)]
        options += [f'script:contains("{opening[1]}")'] if opening else ['script[type*="json"]']
        if selector := next((each for each in options if select(page.html, each)[:1] == [script]), None):
            with suppress(Unreadable):
                yield selector, parse_json(text)


def embedded_offers(page: Page) -> Iterator[RecordSet]:
    for selector, data in embedded_data(page):
        for offer in json_offers(page, selector, data):
            offer.prominence *= 0.3
            yield offer


def json_document_offer(pages: list[Page]) -> RecordSet:
    members = [Record(page, data=page.json) for page in pages]
    return RecordSet(None, members, _json_candidates(members, []))


def _arrays(data: Any, path: str, columns: list[str] | None = None) -> Iterator[tuple[str, list[str]]]:
    """The path of each array of records, and the names of the columns where its records are positional."""
    if path.count(".") > _DEEPEST_RECORDS:
        return
    if isinstance(data, dict) and _are_alike(list(data.values())):
        yield path or "@", []
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from _arrays(value, _step(path, key), _column_names(data, value) or columns)
    elif isinstance(data, list) and data and isinstance(data[0], dict | list):
        yield from _in_array(data, path, columns)


def _are_alike(members: list[Any]) -> bool:
    return len(members) > 2 and all(isinstance(each, dict) and each.keys() & members[0].keys() for each in members)


def _in_array(data: list[Any], path: str, columns: list[str] | None) -> Iterator[tuple[str, list[str]]]:
    if len(data) > 1 and not columns and _is_header(data[0], data[1:]):
        yield f"{path}[1:]", list(data[0])
    else:
        yield (path + "[]" * ("[]" in path)) or "@", columns or []
    for member in data[:5]:
        if isinstance(member, dict):
            yield from _arrays(member, f"{path}[]")
        elif isinstance(member, list):
            yield from _arrays(member, f"{path}[{data.index(member)}]")


def _is_header(first: Any, rest: list[Any]) -> bool:
    if not (isinstance(first, list) and all(isinstance(cell, str) and not re.match(r"\d|$", cell) for cell in first)):
        return False
    return any(re.match(r"[-\d]", str(cell)) for cell in rest[0])


def _column_names(holder: dict[str, Any], rows: Any, depth: int = 0) -> list[str]:
    """A list elsewhere in the reply that has a name for each position of a row."""
    if not (isinstance(rows, list) and rows and isinstance(rows[0], list)):
        return []
    for value in holder.values():
        if isinstance(value, dict) and depth < 2 and (found := _column_names(value, rows, depth + 1)):
            return found
        if isinstance(value, list) and value is not rows and len(value) == len(rows[0]):
            names = [
                m.get("name") or m.get("title") or m.get("label") or m.get("id") if isinstance(m, dict) else m
                for m in value
            ]
            if all(isinstance(name, str) for name in names):
                return list(map(str, names))
    return []


def _json_candidates(members: list[Record], columns: list[str]) -> list[Candidate]:
    pool = Pool()
    for record in spread(members, _MINED_RECORDS):
        for path, names, seen in leaves(record.data):
            if (position := re.fullmatch(r"\[(\d+)\]", path)) and int(position[1]) < len(columns):
                names = [Name(columns[int(position[1])], "key")]
            placement = _PER_LEVEL ** (len(re.findall(r"\.(?!rendered|value)|\[\]", path)))
            pool.add(Candidate(Rule(source=JsonPath(path=path)), seen, names + _file_type(seen), set(), 1.0, placement))
    return pool.all()


def xml_offers(page: Page) -> list[RecordSet]:
    whole = _text_length(page.xml) or 1
    paths = Counter(_path(element) for element in page.xml.iter() if len(element) or element.attrib)
    offers = []
    for path, count in paths.items():
        if path.count("/") in range(2, _DEEPEST_RECORDS) and (count > 1 or path.endswith(("/item", "/entry"))):
            members = records(page, rule := XmlRecords(path=path))
            share = sum(_text_length(record.element) for record in members) / whole
            pool = Pool()
            for record in spread(members, _MINED_RECORDS):
                for candidate in _xml_candidates(record.element, "", ()):
                    pool.add(candidate)
            offers.append(RecordSet(rule, members, pool.all(), share * _PER_LEVEL ** (3 * path.count("/") - 6), path))
    return offers


def _path(element: Element) -> str:
    return "".join(f"/{e.tag}" for e in reversed([element, *element.iterancestors()]))


def _text_length(element: Element) -> int:
    return sum(len((e.text or "").strip()) + sum(map(len, e.attrib.values())) for e in element.iter())


def _xml_candidates(element: Element, path: str, keys: tuple[str, ...]) -> Iterator[Candidate]:
    placement = _PER_LEVEL ** max(len(keys) - 1, 0)
    for name, value in element.attrib.items():
        names = key_names(keys if name in ("href", "term", "value") and keys else (*keys, str(name)))
        names += _file_type(str(value))
        yield Candidate(Rule(source=XPath(path=f"{path}@{name!s}")), str(value), names, set(), 1.0, placement * 0.97)
    is_marked_up = element.get("type") == "xhtml"
    if keys and (text := text_of(element) if is_marked_up else (element.text or "").strip()):
        yield Candidate(Rule(source=XPath(path=path.rstrip("/"))), text, key_names(keys), set(), 1.0, placement)
    for child in element if len(keys) < 3 and not is_marked_up else ():
        key = next((key for key in _KEY_ATTRIBUTES if re.fullmatch(r"[\w .-]+", child.get(key, ""))), None)
        if key is None or child.get(key) == "alternate":
            plain = "[not(@rel) or @rel = 'alternate']" if child.tag == "link" and child.get("href") else ""
            yield from _xml_candidates(child, f"{path}{child.tag}{plain}/", (*keys, child.tag))
        else:
            told = f"{path}{child.tag}[@{key} = '{child.get(key)}']/"
            yield from _xml_candidates(child, told, (*keys, child.get(key, "")))
