"""The text of an element as a reader sees it, with a line for each block and line break."""

import re
import unicodedata
from collections.abc import Callable

from gleanwell.extraction.cues import cue
from gleanwell.extraction.parsing import Element

BLOCKS = frozenset(
    """address article aside blockquote body br caption center dd details div dl dt fieldset figcaption figure footer
    form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section summary table tbody td tfoot th thead tr
    ul""".split()
)
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
SILENT = frozenset(["script", "style", "noscript", "template", "svg", "head", "select", "textarea", "iframe"])

_INVISIBLE = re.compile("[\u200b\ufeff\xad]")
_BREAK = "\x00"
_INLINE = frozenset("span font i b em small strong u sub abbr code bdi del s".split())
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_HIDING = frozenset(["hidden", "d-none", "is-hidden"])
_FOOTNOTE = re.compile(r"\[.{1,12}\]|\(\w\)|[*†‡]+")


def one_line(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join((text if text.isascii() else _INVISIBLE.sub("", text)).split())


def fold(text: str) -> str:
    """The form in which two texts are compared: without case, width or white space."""
    if text.isascii():
        return "".join(text.lower().split())
    return "".join(one_line(unicodedata.normalize("NFKC", text)).casefold().split())


def is_unseen(element: Element) -> bool:
    if element.tag in SILENT:
        return True
    if element.tag == "sup":
        return _is_footnote(element) or is_hidden(element)
    if not len(element.attrib):
        return False
    # A hidden block is a closed tab or panel, and is content. A hidden span is a sort key or a trap.
    classes = element.get("class", "")
    return (element.tag in _INLINE and is_hidden(element)) or bool(classes and cue("unseen").search(classes))


def is_hidden(element: Element) -> bool:
    if element.get("hidden") is not None or _HIDDEN.search(element.get("style", "")):
        return True
    return _is_classed_hidden(element.get("class", ""))


def _is_classed_hidden(classes: str) -> bool:
    """Not where another class shows it again on a wider screen."""
    return not _HIDING.isdisjoint(classes.split()) and not re.search("inline|block|flex", classes)


def _is_footnote(raised: Element) -> bool:
    """A mark, a link into the page, or a digit after a figure. The 2 of m² is none of those."""
    text = "".join(map(str, raised.itertext())).strip()
    if _FOOTNOTE.fullmatch(text) or any(link.get("href", "").startswith("#") for link in raised.iter("a")):
        return True
    return len(text) == 1 and text.isalnum() and _text_before(raised)[-1:].isdecimal()


def _text_before(element: Element) -> str:
    previous, parent = element.getprevious(), element.getparent()
    if previous is not None:
        return previous.tail or "".join(map(str, previous.itertext()))
    return (parent.text or "") if parent is not None else ""


def _point(element: Element) -> str:
    """Shops raise a price's cents and leave out the point."""
    if re.fullmatch(r"\d\d", element.text or ""):
        return "." * bool(re.search(r"(?<![\d.,])\d+(?:,\d{3})*$", _text_before(element)))
    return ""


def lines_of(element: Element, skip: Callable[[Element], bool] = is_unseen) -> list[str]:
    if not len(element):
        return [line] if (line := one_line(element.text or "")) else []
    parts = [element.text or ""]
    pending: list[Element | str] = list(reversed(element))
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            parts.append(node)
            continue
        edge = _BREAK if node.tag in BLOCKS else ""
        pending.append(edge + (node.tail or ""))
        if isinstance(node.tag, str) and not skip(node):
            parts.append((_point(node) if node.tag == "sup" else edge) + (node.text or ""))
            pending.extend(reversed(node))
    return [line for part in "".join(parts).split(_BREAK) if (line := one_line(part))]


def text_of(element: Element) -> str:
    return " ".join(lines_of(element)) if len(element) else one_line(element.text or "")


def is_bold(element: Element) -> bool:
    bolds = element.iter("b", "strong", "h3", "h4")
    return element.tag == "th" or any(text_of(bold) == text_of(element) for bold in bolds)
