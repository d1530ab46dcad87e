"""What markup says about an element: its selectors, its names, and whether it is part of the site's frame."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from urllib.parse import urlsplit

from gleanwell.agents.candidates.candidate import Name
from gleanwell.extraction.parsing import Element

_DATA = tomllib.loads(files(__package__).joinpath("markup.toml").read_text("utf-8"))
_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]*")
_GENERATED = re.compile(r"\d{2}|\d[a-zA-Z]+\d|^(?:css|sc|jsx)-")
KEY_ATTRIBUTES = (
    "itemprop",
    "property",
    "data-field",
    "data-label",
    "data-title",
    "data-testid",
    "data-test",
    "data-qa",
    "data-cy",
    "data-test-id",
    "data-automation",
)
_MOST_CLASSES, _LONG_ROW = 3, 15

NAMED, GENERATED, BY_TAG, BY_POSITION = 0.9, 0.65, 0.7, 0.4
"""The sturdiness of a selector, by what it rests on."""

Selector = tuple[str, float]


@cache
def sign(name: str) -> re.Pattern[str]:
    return re.compile(_DATA[name], re.IGNORECASE)


def tag_of(element: Element) -> str:
    return element.tag if _IDENTIFIER.fullmatch(element.tag) else "*"


def nth_step(element: Element) -> str:
    """The selector that tells an element from its siblings by its place."""
    if tag_of(element) == "*":
        return f"*:nth-child({sum(isinstance(e.tag, str) for e in element.itersiblings(preceding=True)) + 1})"
    return f"{element.tag}:nth-of-type({sum(1 for _ in element.itersiblings(element.tag, preceding=True)) + 1})"


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\a ") + '"'


@lru_cache(20_000)
def _classes(attribute: str) -> list[str]:
    usable = [name for name in attribute.split() if _IDENTIFIER.fullmatch(name) and not sign("passing").fullmatch(name)]
    return sorted(dict.fromkeys(usable), key=lambda name: bool(_GENERATED.search(name)))


def classes(element: Element) -> list[str]:
    return _classes(element.get("class", ""))


def own_selectors(element: Element) -> list[Selector]:
    """Simple selectors that match the element, the sturdiest first and its bare tag left out."""
    if not element.attrib:
        return []
    tag = tag_of(element)
    keys = (*KEY_ATTRIBUTES, "name") if tag in ("meta", "input") else (*KEY_ATTRIBUTES, "rel")
    found = [(f"{tag}[{key}={quoted(value)}]", NAMED) for key in keys if 0 < len(value := element.get(key, "")) < 50]
    found += [(f"{tag}.{name}", _trust(name)) for name in classes(element)[:_MOST_CLASSES]]
    if len(classes(element)) > _MOST_CLASSES:
        found.append((f"{tag}.{classes(element)[-1]}", _trust(classes(element)[-1])))
    if _IDENTIFIER.fullmatch(name := element.get("id", "")):
        if not re.search(r"\d", name):
            found.append((f"{tag}#{name}", NAMED))
        elif part := max(re.findall(r"[A-Za-z]{6,}", name)[-1:], default=""):
            found.append((f"{tag}[id*={quoted(part)}]", GENERATED))
    return sorted(found, key=lambda selector: -selector[1])


def _trust(name: str) -> float:
    return GENERATED if _GENERATED.search(name) else NAMED


def link_marks(href: str) -> list[str]:
    """The parts of a URL that say what kind of thing it leads to: its scheme, first folders and extension."""
    try:
        parts = urlsplit(href)
    except ValueError:
        return []
    if parts.scheme in ("mailto", "tel"):
        return [parts.scheme + ":"]
    folders = [f"{word}/" for word in parts.path.split("/")[:-1] if re.fullmatch(r"[A-Za-z_-]{3,}", word)]
    script = re.findall(r"[A-Za-z]{3,}(?:\.\w+)?$", parts.path) if parts.query else []
    keys = [f"{key}=" for key in re.findall(r"(?:^|&)([a-z]{5,})=", parts.query)]
    return [*re.findall(r"\.[a-zA-Z]\w{2,3}$", parts.path), *folders[-2:], *script, *keys[:1]]


def names_of(element: Element) -> list[Name]:
    if not element.attrib:
        return []
    keys = (*KEY_ATTRIBUTES, "name") if element.tag in ("meta", "input") else KEY_ATTRIBUTES
    found = [Name(value, "key") for key in keys if 0 < len(value := element.get(key, "")) < 50]
    marks = [*classes(element), element.get("id", ""), element.get("rel", "")]
    marks += [said for key in ("aria-label", "title") if len(said := element.get(key, "")) < 25 and element.tag != "a"]
    marks += [re.split(r"__|--|_(?=[a-z]+[A-Z])", mark)[-1] for mark in marks]
    return found + [Name(mark, "markup") for mark in dict.fromkeys(marks) if mark]


def is_frame(element: Element) -> bool:
    """Whether the element is a menu, a side box, a footer or the like."""
    if element.tag in ("nav", "aside", "dialog") or element.get("role") in (
        "navigation",
        "complementary",
        "contentinfo",
        "banner",
        "dialog",
    ):
        return True
    if element.tag in ("header", "footer"):
        return not any(ancestor.tag in ("article", "main", "section", "li") for ancestor in element.iterancestors())
    if element.tag in ("html", "body", "main", "article"):
        return False
    if element.attrib and _says_frame(f"{element.get('class', '')} {element.get('id', '')}"):
        # A long row of boxes called "ad" or "comment" is what a page of adverts or comments is there for.
        parent = element.getparent()
        return parent is None or sum(each.get("class") == element.get("class", "-") for each in parent) < _LONG_ROW
    return len(element) == 2 and element.tag in ("div", "section") and _is_a_side_heading(element[0])


def _is_a_side_heading(element: Element) -> bool:
    text = next((text for text in map(str, element.itertext()) if text.strip()), "") if element.tag != "h1" else ""
    return len(element) < 3 and bool(sign("side_heading").fullmatch(text.strip()))


@lru_cache(20_000)
def _says_frame(marks: str) -> bool:
    return bool(
        sign("chrome").search(" ".join(word for word in marks.split() if not sign("not_chrome").fullmatch(word)))
    )
