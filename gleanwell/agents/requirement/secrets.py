"""The secrets that a description names. Only the description can name one, never a page or a model."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from gleanwell.schemas.config import Credential

_PHRASES = (
    r"(?:(?:use|using|with|send) )?(?:my |the |our )?(?P<what>(?:api |access |bearer |session )?(?:key|token|cookie))"
    r"(?: is| that is)? (?:in|from) (?:the )?(?:env(?:ironment)?(?: var(?:iable)?)? )?"
    r"\$?(?P<secret>(?-i:[A-Z][A-Z0-9_]{2,}))(?: env(?:ironment)? var(?:iable)?)?"
    r"(?:,? (?:sent |send it )?(?:as|in) (?:the |a )?(?P<name>[\w-]+) (?P<place>header|cookie|(?:query )?parameter))?",
    r"(?P<what>密钥|令牌|cookie|token)在环境变量 ?(?P<secret>[A-Z][A-Z0-9_]+) ?[里中]?"
    r"(?:，放在 ?(?P<name>[\w-]+?) ?(?P<place>请求头|参数)[里中]?)?",
)


@dataclass(frozen=True)
class NamedSecret:
    credential: Credential
    start: int
    end: int


def find_secrets(text: str, first_url: str) -> list[NamedSecret]:
    """Each is for the host of the first address."""
    found = [match for phrase in _PHRASES for match in re.finditer(phrase, text, re.IGNORECASE)]
    return [NamedSecret(_credential(match, urlsplit(first_url).netloc), *match.span()) for match in found]


def _credential(said: re.Match[str], host: str) -> Credential:
    place, secret = (said["place"] or "").lower(), said["secret"]
    if "param" in place or place == "参数":
        return Credential(host=host, secret=secret, place="query", name=said["name"])
    if place == "cookie":
        return Credential(host=host, secret=secret, place="cookie", name=said["name"])
    name = said["name"] or ("Cookie" if "cookie" in said["what"].lower() else "Authorization")
    return Credential(host=host, secret=secret, name=name, prefix="Bearer " if name.lower() == "authorization" else "")
