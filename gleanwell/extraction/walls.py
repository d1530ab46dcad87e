"""Pages that stand in for the content: a login form, a challenge, or an error served with status 200."""

import re

from gleanwell.extraction.cues import cue
from gleanwell.extraction.page import Page
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import text_of

# A wall says little. A longer page that mentions one is content about it.
_LONGEST_WALL = 1500
# With the site's menus around it, a login page can be longer, but then it says so in its title.
_LONGEST_LOGIN = 400
NOT_FOUND = "an error page that says “not found”"
_GONE = re.compile(r"404|not found|不存在|未找到", re.IGNORECASE)


def wall(page: Page) -> str | None:
    """What stands in the way, as a noun phrase; None for an ordinary page."""
    if page.format != "html":
        return None
    titles = [text_of(element) for element in xpath(page.html, "//title | //h1")]
    own = sum(
        len(text.strip())
        for text in xpath(page.html, "//body//text()[not(ancestor::*[self::a or self::script or self::style])]")
    )
    if _is_login(page, titles, own):
        return "a login form"
    if own > _LONGEST_WALL:
        return None
    if any(cue("challenge").match(title) for title in titles) or (
        own < _LONGEST_LOGIN and len(xpath(page.html, "//a")) < 5 and cue("challenge").search(text_of(page.html))
    ):
        return "a challenge against robots"
    if any(cue("error").fullmatch(title) for title in titles):
        return NOT_FOUND if any(_GONE.search(title) for title in titles) else "an error page"
    return None


def _is_login(page: Page, titles: list[str], own: int) -> bool:
    """`own` is the length of the page's text outside its links."""
    if not xpath(page.html, "//input[translate(@type, 'PASWORD', 'pasword') = 'password']"):
        return False
    named = any(cue("login").search(title) for title in titles)
    is_bare = own < _LONGEST_LOGIN and len(xpath(page.html, "//a")) < 10 and len(xpath(page.html, "//th | //dt")) < 4
    return (named and own < 3 * _LONGEST_WALL) or is_bare
