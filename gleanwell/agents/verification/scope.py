"""The scope is covered: "all" is not met while sibling categories, letters or years stand unvisited."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from gleanwell.agents.candidates.link_groups import LinkGroup, link_groups
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.trying import today_at
from gleanwell.agents.verification.sample import Sample
from gleanwell.agents.verification.waivers import waiver
from gleanwell.collectors.harvest import Setting, harvest
from gleanwell.extraction.page import Page
from gleanwell.schemas.config import ListStage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import Unreadable
from gleanwell.schemas.questions import Objection, Option

# So many groups of links are looked into, by so many of their links each.
_GROUPS, _LINKS = 3, 3
_INDEX_ENTRY = re.compile(r"(?:[A-Z]|[A-Z] ?[-–] ?[A-Z]|(?:19|20)\d\d年?)(?: ?\(\d+\))?")
_HOME = re.compile(r"/?(?:(?:index|default|home)\.\w+)?")


def unvisited_lists(sample: Sample, probe: Probe) -> Iterator[Objection]:
    """Opens a few links that look like parts of the list, and objects if they have records that the sample lacks."""
    requirement, stage = sample.requirement, sample.config.stages[0]
    is_limited = requirement.pages or requirement.rows or requirement.section or len(requirement.urls) > 1
    if is_limited or not isinstance(stage, ListStage) or stage.branches or stage.variables:
        return
    pages = [page for page in sample.pages.get(0, []) if page.format == "html"]
    groups = _parts_of_list(sample, pages[0], stage.paginator is not None)[:_GROUPS] if pages else []
    setting = Setting(today_at(probe), probe.timezone)
    known = {row for page in pages for row in _rows(stage, page, setting)} if groups else set()
    for group in groups:
        found = {page.url: _rows(stage, page, setting) for page in _some_of(group, pages, probe)}
        if objection := _against(group, found, known, stage.paginator is not None):
            yield objection
            return


def _some_of(group: LinkGroup, read: list[Page], probe: Probe) -> list[Page]:
    urls = [url for url in group.links if url not in {page.url for page in read}]
    return [page for page in probe.pages(urls[:: max(len(urls) // _LINKS, 1)][:_LINKS]) if page.format == "html"]


def _against(group: LinkGroup, found: dict[str, set[str]], known: set[str], is_paged: bool) -> Objection | None:
    # Where the sample has not reached the last page, a part that overlaps it is only a view of the same list.
    is_view = is_paged and any(rows & known and not rows <= known for rows in found.values())
    url = next((url for url, rows in found.items() if rows - known), None)
    if is_view or url is None:
        return None
    names = ", ".join(f"“{text}”" for text in list(group.links.values())[:5])
    return Objection(
        check="scope",
        text=f"The page links to further lists, such as {names} (`{group.selector}`), and the config reads "
        f"none of them. {url} alone has {len(found[url] - known)} records that the rows lack.",
        options=[
            Option(label="Collect the rows of those lists too", hint="read all the further lists"),
            Option(label="Only this list is meant", hint=waiver("the further lists are left out")),
        ],
    )


def _rows(stage: ListStage, page: Page, setting: Setting) -> set[str]:
    with suppress(Unreadable):
        rows = harvest(stage, Request(page.url), page.document, setting).rows
        identities = ([row.values[stage.follow]] if stage.follow else list(row.values.values()) for row in rows)
        return {repr(values) for values in identities if 2 * values.count(None) < len(values)}
    return set()


def _parts_of_list(sample: Sample, page: Page, is_paged: bool) -> list[LinkGroup]:
    """An index of letters or years; and, beside a list that ends on its page, links to addresses below its own."""
    inside = {anchor for record in sample.records(0) for part in record.extent for anchor in part.iter("a")}
    groups = [each for each in link_groups(page) if len(each.links) > 1 and inside.isdisjoint(each.anchors)]
    indexes = [each for each in groups if _is_index(each, page, sample.requirement.description)]
    below = [each for each in groups if sum(_is_below(url, page.url) for url in each.links) > len(each.links) / 2]
    return indexes + [each for each in below if not is_paged and each not in indexes]


def _is_index(group: LinkGroup, page: Page, description: str) -> bool:
    """Not where the address that the user gave is itself one of its entries."""
    entries = [text for text in group.links.values() if _INDEX_ENTRY.fullmatch(text)]
    named = re.search(r"(?:19|20)\d\d|[/=][A-Za-z](?:/|$|&)", "".join(urlsplit(page.url)[2:4]))
    return len(entries) > len(group.links) / 2 and not (named and page.url.partition("://")[2] in description)


def _is_below(url: str, start: str) -> bool:
    here, there = urlsplit(start), urlsplit(url)
    if there.path == here.path:
        return there.query.startswith(here.query) and there.query != here.query
    folder = re.sub(r"/(?:index|default)\.\w+$", "", here.path).rstrip("/")
    return not here.query and (bool(_HOME.fullmatch(here.path)) or there.path.startswith(f"{folder}/"))
