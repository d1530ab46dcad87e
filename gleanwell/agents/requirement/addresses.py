"""The URLs in a description."""

import re

_URL = re.compile(
    r"""(?:https?://|(?<![\w@./-])www\.)(?:[^\s<>"“”‘’「」，。、；：！？（）【】\u4e00-\u9fff]|(?<=[/=])[\u4e00-\u9fff]+(?=[/&.?]|\s|$))+""",
    re.IGNORECASE,
)
_CLOSERS = {")": "(", "]": "["}


def _trimmed(url: str) -> str:
    """Without the punctuation of the sentence around it."""
    while url[-1] in ".,;:!?'" or (url[-1] in _CLOSERS and url.count(url[-1]) > url.count(_CLOSERS[url[-1]])):
        url = url[:-1]
    return url


def urls_in(description: str) -> list[str]:
    found = [_trimmed(url) for run in _URL.findall(description) for url in re.split(r"(?<=[,;])(?=https?://)", run)]
    return list(dict.fromkeys(url if "://" in url[:8] else f"https://{url}" for url in found))


def without_urls(description: str) -> str:
    """With ⌂ in the place of each."""
    return _URL.sub(lambda found: "⌂" + found[0][len(_trimmed(found[0])) :], description)
