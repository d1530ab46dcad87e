"""CSS selectors, XPaths, JMESPaths and regular expressions: compiled once, with errors that name them."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from cssselect import HTMLTranslator, SelectorError
from lxml import etree

from gleanwell.extraction.parsing import Element
from gleanwell.schemas.errors import Unreadable, UsageError

if TYPE_CHECKING:
    import regex
    from jmespath.parser import ParsedResult

# Far above what a sound pattern needs on the longest page, and short enough to refuse a runaway one quickly.
REGEX_SECONDS = 1.0
_CACHED = 8192
_translator = HTMLTranslator()


@lru_cache(_CACHED)
def compile_css(selector: str) -> etree.XPath:
    if selector == ":scope":
        return compile_xpath(".")
    try:
        if selector.startswith(":scope > "):
            return compile_xpath(_translator.css_to_xpath(selector.removeprefix(":scope > "), prefix="./"))
        return compile_xpath(_translator.css_to_xpath(selector, prefix="descendant::"))
    except SelectorError as error:
        raise UsageError(f"`{selector}` is not a CSS selector: {error}.") from None


@lru_cache(_CACHED)
def compile_xpath(path: str) -> etree.XPath:
    try:
        return etree.XPath(path, regexp=False)
    except (etree.XPathError, ValueError) as error:
        raise UsageError(f"`{path}` is not an XPath: {error}.") from None


@lru_cache(_CACHED)
def compile_jmespath(path: str) -> "ParsedResult":
    import jmespath

    try:
        return jmespath.compile(path)
    except ValueError:
        raise UsageError(f"`{path}` is not a JMESPath.") from None


@lru_cache(_CACHED)
def compile_regex(pattern: str) -> "regex.Pattern[str]":
    import regex

    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise UsageError(f"`{pattern}` is not a regular expression: {error}.") from None


def select(element: Element, selector: str) -> list[Element]:
    found: Any = compile_css(selector)(element)
    return list(found)


def xpath(element: Element, path: str, **variables: str) -> list[Any]:
    try:
        found: Any = compile_xpath(path)(element, **variables)
    except etree.XPathError as error:
        raise UsageError(f"The XPath `{path}` cannot be evaluated: {error}.") from None
    return found if isinstance(found, list) else [found]


def json_at(data: Any, path: str) -> Any:
    if path.isidentifier():
        return data.get(path) if isinstance(data, dict) else None
    compiled = compile_jmespath(path)
    try:
        return compiled.search(data)
    except ValueError:
        return None  # A function met a value of another type, so the value is not there.


def too_slow(pattern: str) -> Unreadable:
    return Unreadable(f"The pattern `{pattern}` took more than {REGEX_SECONDS:g} s on one value.", "Simplify it.")
