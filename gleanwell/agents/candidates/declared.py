"""Names for what a page declares of itself for machines: JSON-LD, microdata and meta tags."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

from gleanwell.agents.candidates.candidate import Name
from gleanwell.agents.candidates.data import key_names
from gleanwell.agents.candidates.markup import sign
from gleanwell.extraction.parsing import Element


@cache
def _meanings() -> list[tuple[re.Pattern[str], str]]:
    table = tomllib.loads(files(__package__).joinpath("declared.toml").read_text("utf-8"))
    return [(re.compile(path, re.IGNORECASE), words) for path, words in table.items()]


@lru_cache(5000)
def standard_names(path: str) -> tuple[Name, ...]:
    """What a property of the page's own item means, such as `offers[].price`. Other items' properties have none."""
    plain = re.sub(r'\[\d*\]|\.?"@value"', "", path)
    words = next((words for pattern, words in _meanings() if pattern.fullmatch(plain)), None)
    return tuple(Name(each, "schema") for each in words.split(", ")) if words else ()


def with_declared(names: list[Name], element: Element, scope: Element) -> list[Name]:
    """The names of an element that may be a meta tag or have a property. A company's `name` is not the row's."""
    tag = element.get("property") or element.get("name", "") if element.tag == "meta" else ""
    if pair := re.fullmatch(r"twitter:data(\d)", tag):
        labels = scope.iterfind(f".//meta[@name='twitter:label{pair[1]}']")
        return [*(Name(label.get("content", ""), "label") for label in labels), *names]
    if tag or not (own := element.get("itemprop", "").split()):
        return [*names, *standard_names(tag)]
    path, kind = _path_to(element, scope)
    if path:
        names = [*key_names((*path, own[-1])), *(name for name in names if name.text != element.get("itemprop"))]
    is_own = not sign("site_types").fullmatch(kind) or (kind == "WebPage" and own != ["name"])
    return [*names, *(name for each in own * is_own for name in standard_names(".".join([*path, each])))]


def _path_to(element: Element, scope: Element) -> tuple[list[str], str]:
    """The properties that lead from the outermost item to the element's own, and that item's type."""
    path: list[str] = []
    for item in element.iterancestors() if element is not scope else ():
        if item is scope:
            break
        if item.get("itemscope") is not None or item.get("itemtype"):
            if (step := item.get("itemprop", "mainEntity").strip()) in ("mainEntity", "itemListElement", "blogPost"):
                return path, item.get("itemtype", "").rpartition("/")[2]
            path.insert(0, step)
    return path, ""
