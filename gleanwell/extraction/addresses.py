"""Where a link leads, by the WHATWG URL standard, which is what browsers follow."""

import re
from urllib.parse import quote

from ada_url import join_url
from lxml import etree

from gleanwell.extraction.parsing import Element

_QUERY = re.compile(r"([^?#]*\?)([^#]*)(.*)", re.DOTALL)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_LINK_ATTRIBUTES = ("href", "src", "url")
_LINK_ELEMENTS = ("link", "loc", "uri", "icon", "logo")


def resolve(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """The http or https URL, if the link leads to one. Its query is sent in the encoding of the page that it is on."""
    if not href.isascii() and not encoding.startswith("utf") and (parts := _QUERY.match(href)):
        query = _NOT_ASCII.sub(lambda run: quote(run[0], "", encoding, "xmlcharrefreplace"), parts[2])
        href = parts[1] + query + parts[3]
    try:
        url: str = join_url(base, href)
    except ValueError:
        return None
    return url if url.startswith(("http://", "https://")) else None


def apply_xml_bases(root: Element, url: str) -> None:
    """Makes absolute each link that stands under an `xml:base`, whose prefix parsing has dropped."""
    bases: dict[Element | None, str] = {}
    for element in root.iter(etree.Element):
        base = bases.get(element.getparent())
        if (own := element.get("base")) is not None:
            base = resolve(base or url, own)
        if base is None:
            continue
        bases[element] = base
        for name in _LINK_ATTRIBUTES:
            if href := element.get(name):
                element.set(name, resolve(base, href) or href)
        if element.tag in _LINK_ELEMENTS and (href := (element.text or "").strip()):
            element.text = resolve(base, href) or href
