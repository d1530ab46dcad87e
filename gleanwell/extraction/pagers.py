"""The controls that lead to the next page of an HTML list."""

import re
from collections import Counter
from functools import lru_cache
from urllib.parse import parse_qsl, urldefrag, urlencode, urlsplit

from gleanwell.extraction.cues import cue
from gleanwell.extraction.forms import action_of, default_values
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold, one_line
from gleanwell.schemas.documents import Request

_POSTBACK = re.compile(r"""(?:__doPostBack\(|PostBackOptions\()\\?['"]([^'"\\]*)\\?['"],\s*\\?['"]([^'"\\]*)""")
_TRIM = " <>‹›«»→←⟩❯▶►()[]【】.…-|"
_DISABLED = re.compile(r"disabled", re.IGNORECASE)
_NEXT_CLASS = re.compile(r"(?:^|[\s_-])next(?:$|[\s_-]|page)", re.IGNORECASE)
_ARROW = re.compile(r"(?<!double-)(?:chevron|angle|arrow|caret)-right(?!-double)", re.IGNORECASE)
_NOT_A_PAGER = re.compile(r"carousel|slide|swiper|slick|calendar|datepicker|gallery", re.IGNORECASE)
_CALENDAR = "ancestor-or-self::table[1][count(.//tr[count(td) = 7]) > 2][not(.//table)]"
_WORDS = re.compile(r"\d+|[^\W\d_]+")
_PAGE_WORD = re.compile(r"p|pg|paged?|page(no|num|number|index)|part|seite|pagina|index|html?", re.IGNORECASE)
# A pager's numbers share an ancestor at most this far up.
_PAGER_DEPTH = 3


def names_of(control: Element) -> list[str]:
    """What a link or button is called: its text, and then what stands in for text."""
    text = one_line("".join(map(str, control.itertext())))
    others = [control.get(name, "") for name in ("aria-label", "title", "value")]
    others += [image.get("alt", "") for image in control.iter("img")]
    return [name.strip(_TRIM) or name for name in map(one_line, (text, *others)) if name]


def is_disabled(control: Element) -> bool:
    parent = control.getparent()
    classes = control.get("class", "") + (parent.get("class", "") if parent is not None else "")
    return (
        control.get("disabled") is not None or control.get("aria-disabled") == "true" or bool(_DISABLED.search(classes))
    )


def next_label(control: Element) -> str | None:
    """The label by which this control says that it leads to the next page, if it does."""
    names = names_of(control)
    worded = next((name for name in names if cue("next").fullmatch(name)), None)
    classed = _has_next_class(control) and not any(re.search(r"\w", name) for name in names[:1])
    classed = classed or (not names and _is_an_arrow(control))
    arrow = bool(names and cue("next_arrow").fullmatch(names[0])) and _is_among_numbers(control)
    if "next" in control.get("rel", "").split():
        return "next"
    if not (worded or classed or arrow) or any(_NOT_A_PAGER.search(c) for c in xpath(control, "(.|..|../..)/@class")):
        return None
    return worded or ("next" if classed else names[0])


def next_controls(page: Page) -> list[tuple[Element, str]]:
    """Enabled controls that say "next", with their labels. One in words goes before a bare arrow."""
    controls = page.html.iter("a", "link", "button", "input")
    found = [(control, label) for control in controls if (label := next_label(control)) and _leads_on(control, page)]
    return sorted(found, key=lambda pair: not re.search(r"\w", pair[1]))


def _leads_on(control: Element, page: Page) -> bool:
    """In a page's head, "next" may as well name the next chapter or section."""
    if control.tag == "link":
        return resembles(page.absolute(control.get("href", "")) or "", page.url)
    return not is_disabled(control)


def resembles(url: str, other: str) -> bool:
    """Whether two URLs could be pages of one list: they differ only in numbers, a page's word or the query."""

    def stem(address: str) -> str:
        return re.sub(r"(?:index|page|default|list|\bp|\.\w{3,5}$|[\d/_-])", "", urlsplit(address).path)

    return stem(url) == stem(other)


def is_next_chapter(control: Element, page: Page) -> bool:
    """A manual's "next" leads to a page of another name, beside this one or above it."""
    url = target_of(control, page)
    own = urlsplit(page.url).path.rstrip("/")
    return url is not None and not resembles(url, page.url) and not urlsplit(url).path.startswith(own)


def next_link(page: Page, label: str) -> str | None:
    return next((url for control in _labelled(page, label) if (url := target_of(control, page))), None)


def numbered_link(page: Page, number: int) -> str | None:
    return next((url for control in numbered_controls(page, number) if (url := target_of(control, page))), None)


def link_to_page(page: Page, number: int) -> str | None:
    """A link whose address is that of the list's own page with this number, whatever the link says."""
    numbered = re.compile(rf"\bpaged?(?:_?(?:no|num))?[/=_-]?{number}(?!\d)", re.IGNORECASE)
    urls = (page.absolute(href) for href in xpath(page.html, "//a/@href[contains(., $n)]", n=str(number)))
    own = dict(parse_qsl(urlsplit(page.url).query)).items()
    alike = (url for url in urls if url and numbered.search(url) and resembles(url, page.url))
    return next((url for url in alike if len(dict(parse_qsl(urlsplit(url).query)).items() - own) <= 1), None)


def numbered_controls(page: Page, number: int) -> list[Element]:
    """The pager's controls for a page number. At the end of a block of numbers, that is an ellipsis."""
    found = xpath(page.html, "//*[self::a or self::button][contains(., $n)]", n=str(number))
    named = re.compile(rf"(?:page |第)?{number}(?:页)?", re.IGNORECASE)
    controls = [c for c in found if named.fullmatch(names_of(c)[0]) and _is_among_numbers(c, number - 1)]
    return controls or xpath(
        page.html,
        "//a[normalize-space() = '...' or normalize-space() = '…']"
        "[normalize-space((preceding::text()[normalize-space()])[last()]) = $n]",
        n=str(number - 1),
    )


def continuation(page: Page, first_url: str, number: int) -> str | None:
    """The link to a later page of one text: a pager's control whose address is the first page's plus a number."""
    own = Counter(_WORDS.findall(re.sub(r"\bpage=1\b", "", urldefrag(first_url).url)))
    # Some publishing systems call the second page `_1`.
    numbers = [str(number), str(number - 1)]
    allowed = {*own, *numbers}
    hrefs = (href for href in xpath(page.html, "descendant::a/@href") if _telling_words(href) <= allowed)
    likely = dict.fromkeys(href for href in hrefs if numbers[0] in href or numbers[1] in href)
    for link in (link for href in likely for link in xpath(page.html, "//a[@href = $href]", href=href)):
        if not leads_to_page(link, number):
            continue
        url = target_of(link, page)
        words = Counter(_WORDS.findall(urldefrag(url or "").url))
        added = [word for word in (words - own).elements() if not _PAGE_WORD.fullmatch(word)]
        if not own - words and len(added) == 1 and added[0] in numbers:
            return url
    return None


def leads_to_page(link: Element, number: int) -> bool:
    """It says "next", or the page's number."""
    names = names_of(link)
    return bool(next_label(link) or (names and re.fullmatch(rf"(?i)(page |第)?{number}页?", names[0])))


@lru_cache(4096)
def _telling_words(href: str) -> frozenset[str]:
    """Those that a link's address will have for sure. A site's menus repeat, so they are worked out once."""
    is_plain = href.isascii() and ".." not in href and " " not in href
    words = _WORDS.findall(href.partition("#")[0]) if is_plain else []
    return frozenset(word for word in words if not _PAGE_WORD.fullmatch(word))


def target_of(control: Element, page: Page) -> str | None:
    url = page.absolute(control.get("href", ""))
    return url if url and urldefrag(url).url != urldefrag(page.url).url else None


def postback(page: Page, label: str | None, number: int) -> Request | None:
    """The request that the pager's script, or its submit button, would send."""
    for control in _labelled(page, label) if label else numbered_controls(page, number):
        forms = xpath(control, "ancestor::form[1]") or xpath(page.html, "//form[.//input[@name = '__VIEWSTATE']]")
        if script := _POSTBACK.search(control.get("href", "") + control.get("onclick", "")):
            pressed = {"__EVENTTARGET": script[1], "__EVENTARGUMENT": script[2]}
        elif control.get("name") and control.get("type", "submit") == "submit" and control.tag != "a":
            pressed = {control.get("name", ""): control.get("value", "")}
        else:
            continue
        for form in forms[:1]:
            query, action = urlencode(default_values(form) | pressed), action_of(form, page)
            if form.get("method", "").lower() == "post":
                return Request(action, "POST", query.encode(), "application/x-www-form-urlencoded")
            return Request(f"{urldefrag(action).url.partition('?')[0]}?{query}")
    return None


def _labelled(page: Page, label: str) -> list[Element]:
    wanted = fold(label)
    if wanted == "next" and (related := xpath(page.html, "//*[self::a or self::link][contains(@rel, 'next')]")):
        return [control for control in related if _leads_on(control, page)]
    found = [control for control, name in next_controls(page) if wanted in map(fold, (name, *names_of(control)))]
    if found or cue("next").fullmatch(label) or cue("next_arrow").fullmatch(label):
        return found
    return [
        c for c in page.html.iter("a", "button", "input") if wanted in map(fold, names_of(c)) and not is_disabled(c)
    ]


def _is_an_arrow(control: Element) -> bool:
    """A link with nothing but the icon of an arrow, in a box that is named as a pager."""
    icons = " ".join(xpath(control, ".//@class")) if control.get("href") else ""
    boxes = xpath(control, f"ancestor::*[position() <= {_PAGER_DEPTH}]/@class") if _ARROW.search(icons) else []
    return any(cue("pager").search(box) for box in boxes)


def _has_next_class(control: Element) -> bool:
    parent = control.getparent()
    own = f"{control.get('class', '')} {control.get('id', '')}"
    return control.tag != "link" and bool(
        _NEXT_CLASS.search(f"{own} {'' if parent is None else parent.get('class', '')}")
    )


def _is_among_numbers(control: Element, neighbour: int | None = None) -> bool:
    """A pager is mostly numbers. A month's calendar is too, but has a table of its own with several rows."""
    for ancestor in xpath(control, f"ancestor::*[position() <= {_PAGER_DEPTH}]")[::-1]:
        if xpath(ancestor, _CALENDAR) and xpath(control, "ancestor::tr[1][count(td) = 7]"):
            return False
        words = re.findall(r"\d+|[^\W\d]+", " ".join(map(str, ancestor.itertext())))
        numbers = [word for word in words if word.isdecimal()]
        if len(numbers) > 1 and (neighbour is None or str(neighbour) in numbers):
            return len(words) - len(numbers) <= 12
    return False
