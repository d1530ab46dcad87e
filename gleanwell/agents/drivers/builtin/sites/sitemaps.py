"""The pages of one kind, out of a sitemap or an index of sitemaps."""

import re
from urllib.parse import urlsplit

from gleanwell.agents.drivers.builtin.sites.job import Job, accounted_for, preceded_by, spread, with_key, words_in
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.extraction.page import Page
from gleanwell.extraction.selecting import xpath
from gleanwell.schemas.config import ListStage
from gleanwell.schemas.filters import Filter, HasText
from gleanwell.schemas.rules import Rule, ToUrl, XmlRecords, XPath

_SAMPLED = 6
_OF_INDEX = "/sitemapindex/sitemap/loc"
# What the sitemap itself says of a page. A description that asks for no more needs none of the pages.
_OWN_FIELDS = re.compile(
    r"(?i)\b(?:url|link|address|loc|location|last ?mod\w*|modified|updated|priority|change ?freq\w*)\b"
)
_IDLE = words_in("page pages sitemap sitemaps map url index site xml gz all every the")
# A sitemap of the categories or tags of a kind is not one of that kind.
_TAXONOMY = re.compile(r"(?i)(?<![a-z])(?:cat|category|categories|tags?|taxonom\w+|brands?|attributes?)(?![a-z])")


def by_sitemap(job: Job, start: Page) -> Proposal | None:
    """None where the description names no kind of page that the sitemap tells apart."""
    asked = job.requirement
    is_sitemap = start.format == "xml" and start.xml.tag in ("sitemapindex", "urlset")
    if not is_sitemap or all(_OWN_FIELDS.search(wanted.words) for wanted in asked.fields):
        return None
    return _through_sitemap(job, start)


def _through_sitemap(job: Job, start: Page) -> Proposal | None:
    asked = job.requirement
    kind = words_in(asked.subject or " ".join(re.findall(r"(\w+) (?:pages|urls|name|title)\b", job.text))) - _IDLE
    maps = _locations(start, _OF_INDEX)
    branches, maps = _narrowed_index(maps, kind) if maps else (None, [])
    parts = job.sample(maps, 3) if maps else [start]
    urls = [url for part in parts if part.format == "xml" for url in _locations(part, "/urlset/url/loc")]
    is_narrowed = branches not in (None, _OF_INDEX)
    folder = None if is_narrowed else _folder_of(urls, kind)
    pages = job.sample([url for url in urls if not folder or _is_inside(url, folder)], _SAMPLED)
    if not pages:
        return None
    # The front page of a shop or a blog is often listed first among its items.
    fronts = _fronts(urls, folder)
    pages = [page for page in pages if page.url not in fronts]
    stage = _stage(asked.urls, parts, branches, folder, fronts)
    # The word would send the planner from these pages back to the sitemap.
    for word in set(re.findall(r"(?i)site ?maps?|站点地图", job.text)):
        job = job.without(word)
    proposal = with_key(preceded_by([stage], "the sitemap lists the pages", job.on(pages, many=False)), ["page_link"])
    return accounted_for(proposal, asked.subject, "scope") if is_narrowed or folder else proposal


def _locations(page: Page, path: str) -> list[str]:
    return [url for text in xpath(page.xml, f"{path}/text()") if (url := page.absolute(str(text)))]


def _narrowed_index(maps: list[str], kind: frozenset[str]) -> tuple[str, list[str]]:
    """An XPath for the sitemaps that are named for the kind, even those added later, and their addresses."""
    for url in maps:
        path = urlsplit(url).path
        for word in re.findall(r"[A-Za-z]+", path):
            if words_in(word) & kind and not _TAXONOMY.search(path):
                named = [each for each in maps if word in urlsplit(each).path]
                others = {
                    found[0]
                    for each in named
                    if (found := re.search(rf"{word}[\w-]*?{_TAXONOMY.pattern[4:]}", each, re.I))
                }
                own = "substring-after(substring-after(., '//'), '/')"
                tests = [f"contains({own}, '{word}')", *(f"not(contains(., '{other}'))" for other in sorted(others))]
                return f"{_OF_INDEX}[{' and '.join(tests)}]", [e for e in named if not any(o in e for o in others)]
    return _OF_INDEX, maps


def _folder_of(urls: list[str], kind: frozenset[str]) -> str | None:
    """The folder that is named for the kind, where not all the pages are in it."""
    folders = dict.fromkeys(f"/{name}/" for url in urls for name in urlsplit(url).path.split("/")[1:-1])
    named = (folder for folder in folders if set() < words_in(folder) <= kind)
    return next((each for each in named if any(_is_inside(url, each) for url in urls)), None)


def _is_inside(url: str, folder: str) -> bool:
    return bool(url.partition(folder)[2])


def _fronts(urls: list[str], folder: str | None) -> list[str]:
    """Addresses that others lie below."""
    paths = {url: urlsplit(url).path for url in spread(urls, 2000) + urls[:3] if not folder or folder in url}
    first = [url for url in urls[:3] if url in paths] + [url for url in paths if folder and url.endswith(folder)]
    below = {url: sum(other.startswith(paths[url].rstrip("/") + "/") for other in paths.values()) for url in first}
    return sorted(url for url, count in below.items() if count > max(len(paths) / 2, 1))


def _stage(
    urls: list[str], parts: list[Page], branches: str | None, folder: str | None, fronts: list[str]
) -> ListStage:
    keep: list[Filter] = [HasText(field="page_link", any_of=[folder])] if folder else []
    if fronts:
        keep.append(HasText(field="page_link", any_of=fronts, whole=True, negate=True))
    has_dates = any(xpath(part.xml, "/urlset/url/lastmod") for part in parts)
    fields = {"page_link": Rule(source=XPath(path="loc"), steps=[ToUrl()])}
    return ListStage(
        urls=urls,
        records=XmlRecords(path="/urlset/url"),
        branches=Rule(source=XPath(path=branches, many=True)) if branches else None,
        fields=fields | ({"page_modified": Rule(source=XPath(path="lastmod"))} if has_dates else {}),
        keep=keep,
        follow="page_link",
        modified="page_modified" if has_dates else None,
    )
