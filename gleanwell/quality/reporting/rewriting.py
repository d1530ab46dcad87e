"""Writes a parsed page out afresh, so that nothing of the page's own markup reaches a browser unless it is chosen."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from markupsafe import Markup, escape

from gleanwell.extraction.parsing import Element

_VOID = frozenset(["br", "hr", "col", "wbr"])


class Tag(NamedTuple):
    """What is written for one element. The attributes' values and the text are escaped, and the names are not."""

    name: str
    attributes: dict[str, str]
    text: str


def rewritten(root: Element, tag_for: Callable[[Element], Tag | None]) -> Markup:
    """An element for which `tag_for` gives None is left out with all that is in it, and so are comments."""
    return Markup("".join(_parts(root, tag_for)))


def _parts(root: Element, tag_for: Callable[[Element], Tag | None]) -> Iterator[str]:
    # Pages can be nested deeper than Python can recurse.
    pending: list[Element | str] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
            continue
        if node is not root:
            pending.append(str(escape(node.tail or "")))
        if isinstance(node.tag, str) and (tag := tag_for(node)):
            attributes = "".join(f' {name}="{escape(value)}"' for name, value in tag.attributes.items())
            yield f"<{tag.name}{attributes}>{escape(tag.text)}"
            if tag.name not in _VOID:
                pending += [f"</{tag.name}>", *reversed(node)]
