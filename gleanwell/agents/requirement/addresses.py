"""The URLs in a description."""

import re
from collections.abc import Sequence

from gleanwell.schemas.errors import UsageError

_URL = re.compile(
    r"""(?:https?://|(?<![\w@./-])www\.)(?:[^\s<>"“”‘’「」，。、；：！？（）【】\u4e00-\u9fff]|(?<=[/=])[\u4e00-\u9fff]+(?=[/&.?]|\s|$))+""",
    re.IGNORECASE,
)
_MANUAL = re.compile(r"(?i)[/.-](?:docs?|documentation|manual|guide|reference|swagger\S*|developers?)(?:[/.#]|$)")
_DATA = re.compile(r"(?i)\bapi[/.]|/api$|/v\d|\.json|graphql")
# Far longer than anyone types, and short enough for the parser's patterns to stay quick.
_LONGEST_DESCRIPTION = 5000
_CLOSERS = {")": "(", "]": "["}


def _trimmed(url: str) -> str:
    """Without the punctuation of the sentence around it."""
    while url[-1] in ".,;:!?'" or (url[-1] in _CLOSERS and url.count(url[-1]) > url.count(_CLOSERS[url[-1]])):
        url = url[:-1]
    return url


def urls_in(description: str) -> list[str]:
    found = [_trimmed(url) for run in _URL.findall(description) for url in re.split(r"(?<=[,;])(?=https?://)", run)]
    return list(dict.fromkeys(url if "://" in url[:8] else f"https://{url}" for url in found))


def addresses_of(description: str, more_urls: Sequence[str] = ()) -> list[str]:
    """Where to collect from. Raises a UsageError for a description that has none, or is too long to be read."""
    if not (urls := list(dict.fromkeys([*_sources_in(description), *more_urls]))):
        raise UsageError("The description has no URL.", "Add the site's address, starting with http:// or https://.")
    if len(description) - sum(len(url) + 2 for url in urls_in(description)) > _LONGEST_DESCRIPTION:
        raise UsageError(f"The description is longer than {_LONGEST_DESCRIPTION:,} characters.", "Shorten it.")
    return urls


def _sources_in(description: str) -> list[str]:
    """Without the manual that is given beside an API's address."""
    urls = urls_in(description)
    own = [url for url in urls if not _MANUAL.search(url)]
    return own if len(own) == 1 and _DATA.search(own[0]) and not any(map(_DATA.search, {*urls} - {*own})) else urls


def without_urls(description: str) -> str:
    """With ⌂ in the place of each."""
    return _URL.sub(lambda found: "⌂" + found[0][len(_trimmed(found[0])) :], description)
