"""What a page's style sheets hide or strike out, written into the elements' own `style`."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import cssselect

from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import select
from gleanwell.schemas.errors import UsageError

_MAY_MATTER = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.IGNORECASE)
# Each property that is followed, with the value that takes its element's text away.
_EFFECTS = {"display": "none", "visibility": "hidden", "text-decoration": "line-through"}
_NEEDED_NAME = re.compile(r"[.#]([\w-]+)(?![\w\\-])")
_WIDTH = re.compile(r"\(\s*(?:(min|max)-width\s*:|width\s*([<>])=?)\s*([\d.]+)(px|r?em)\s*\)")
# Pages are read as they look on a desktop's screen.
_SCREEN_PIXELS = 1280
_PIXELS_IN_EM = 16


class StyleRule(NamedTuple):
    weight: tuple[bool, tuple[int, int, int]]
    """Whether it is `!important`, and its selector's specificity."""
    selector: str
    names: frozenset[str]
    """Classes and ids that a page must have for the selector to match."""
    property: str
    takes_away: bool


def own_sheets(root: Element) -> list[str]:
    styles = (style for style in root.iter("style") if next(style.iterancestors("noscript", "template"), None) is None)
    return [style.text for style in styles if style.text and is_for_screen(style.get("media", ""))]


def apply_styles(root: Element, sheets: list[str]) -> None:
    for (element, name), rule in winning_rules(root, sheets).items():
        own = element.get("style", "")
        if name not in own or rule.weight[0]:
            element.set("style", f"{own};{name}:{_EFFECTS[name]}".lstrip(";"))


def winning_rules(root: Element, sheets: list[str]) -> dict[tuple[Element, str], StyleRule]:
    """For each element and property, the rule that hides or strikes it, unless the cascade overrules that."""
    if not any(map(_MAY_MATTER.search, sheets)):
        return {}
    present = set(" ".join(f"{each.get('class', '')} {each.get('id', '')}" for each in root.iter("*")).split())
    rules = [rule for sheet in sheets for rule in _rules(sheet) if rule.names <= present]
    contested = {rule.property for rule in rules if rule.takes_away and _matches(root, rule.selector)}
    winners: dict[tuple[Element, str], StyleRule] = {}
    for rule in sorted((rule for rule in rules if rule.property in contested), key=lambda rule: rule.weight):
        winners |= {(element, rule.property): rule for element in _matches(root, rule.selector)}
    return {place: rule for place, rule in winners.items() if rule.takes_away}


def is_for_screen(media: str) -> bool:
    return any(map(_holds, media.lower().split(",")))


def _holds(query: str) -> bool:
    for bound, sign, size, unit in _WIDTH.findall(query):
        pixels = float(size.strip(".") or 0) * (1 if unit == "px" else _PIXELS_IN_EM) if size.count(".") < 2 else 0
        if (pixels <= _SCREEN_PIXELS) != (bound == "min" or sign == ">"):
            return False
    return set(_WIDTH.sub("", query).split()) <= {"only", "screen", "all", "and"}


def _matches(root: Element, selector: str) -> list[Element]:
    try:
        return select(root, selector)
    except UsageError:
        return []  # A browser also passes over a selector that it does not know.


@lru_cache(64)
def _rules(sheet: str) -> list[StyleRule]:
    import tinycss2

    try:
        return list(_flattened(tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True)))
    except RecursionError:
        return []


def _flattened(nodes: Iterable[Any]) -> Iterator[StyleRule]:
    import tinycss2

    for node in nodes:
        if node.type == "at-rule" and node.content:
            is_media = node.lower_at_keyword == "media" and is_for_screen(tinycss2.serialize(node.prelude))
            if is_media or node.lower_at_keyword == "layer":
                yield from _flattened(tinycss2.parse_rule_list(node.content, True, True))
        elif node.type == "qualified-rule":
            for each in tinycss2.parse_blocks_contents(node.content, True, True):
                if each.type == "declaration" and (name := each.lower_name.removesuffix("-line")) in _EFFECTS:
                    takes_away = _EFFECTS[name] in tinycss2.serialize(each.value).lower()
                    for selector, specificity in _selectors(tinycss2.serialize(node.prelude)):
                        needed = frozenset(_NEEDED_NAME.findall(re.sub(r"\(.*\)|\[.*\]", "", selector)))
                        yield StyleRule((each.important, specificity), selector, needed, name, takes_away)


def _selectors(group: str) -> Iterator[tuple[str, tuple[int, int, int]]]:
    for text in re.split(r",(?![^(\[]*[)\]])", group):
        try:
            (selector,) = cssselect.parse(text)
        except (cssselect.SelectorError, ValueError):
            continue
        if selector.pseudo_element is None:
            yield text.strip(), selector.specificity()
