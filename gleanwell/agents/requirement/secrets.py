"""The secrets that a description names. Only the description can name one, never a page or a model."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from gleanwell.agents.requirement.addresses import urls_in
from gleanwell.schemas.config import Credential, Login
from gleanwell.schemas.errors import UsageError

_PHRASES = (
    r"(?:(?:use|using|with|send) )?(?:my |the |our )?(?P<what>(?:api |access |bearer |session )?(?:key|token|cookie))"
    r"(?: is| that is)? (?:in|from) (?:the )?(?:env(?:ironment)?(?: var(?:iable)?)? )?"
    r"\$?(?P<secret>(?-i:[A-Z][A-Z0-9_]{2,}))(?: env(?:ironment)? var(?:iable)?)?"
    r"(?:,? (?:sent |send it )?(?:as|in) (?:the |a )?(?P<name>[\w-]+) (?P<place>header|cookie|(?:query )?parameter))?",
    r"(?P<what>密钥|令牌|cookie|token)在环境变量 ?(?P<secret>[A-Z][A-Z0-9_]+) ?[里中]?"
    r"(?:，放在 ?(?P<name>[\w-]+?) ?(?P<place>请求头|参数)[里中]?)?",
)
_NAME = r"(?:the )?(?:env(?:ironment)?(?: var(?:iable)?)? )?\$?(?P<{}>(?-i:[A-Z][A-Z0-9_]{{2,}}))\b"
_PLACE = r"(?: (?:at|on|to|through|via) (?P<{}>https?://\S+?))?(?P<{}> (?:in|with|using) (?:the|a) browser)?"
_VERB = r"(?:log(?:ging)?|sign(?:ing)?)[ -]?(?:in|on)\b"
_LOGS_IN = rf"(?:(?:and |after |first |by )*{_VERB}(?: first)?|(?:the |my )?login(?: page| form)? is)"
_LOGINS = (
    rf"{_LOGS_IN}{_PLACE.format('url', 'browser')},? (?:as|with|using) "
    r"(?:(?:the |my )?(?:user ?name|user|name|e-?mail(?: address)?|login) (?:in |from )?)?"
    rf"{_NAME.format('user')},? (?:and|with) (?:(?:the |my )?password (?:in |from )?)?{_NAME.format('password')}"
    rf"{_PLACE.format('later_url', 'later_browser')}(?=[,.;]?(?:\s|$))",
    r"(?:先)?(?:在 ?(?P<url>https?://[^\s，]+) ?)?登录[，, ]*"
    r"(?:用户名|账号)在(?:环境变量)? ?(?P<user>[A-Z][A-Z0-9_]+) ?[里中]?"
    r"[，, ]*密码在(?:环境变量)? ?(?P<password>[A-Z][A-Z0-9_]+) ?[里中]?",
)
_SPEAKS_OF_PASSWORD = re.compile(rf"\b{_VERB}[^\n]{{0,200}}?\bpassword\b", re.IGNORECASE)


@dataclass(frozen=True)
class NamedSecret:
    credential: Credential
    start: int
    end: int


def find_secrets(text: str, first_url: str) -> list[NamedSecret]:
    """Each is for the host of the first address."""
    found = [match for phrase in _PHRASES for match in re.finditer(phrase, text, re.IGNORECASE)]
    return [NamedSecret(_credential(match, urlsplit(first_url).netloc), *match.span()) for match in found]


def find_login(description: str) -> tuple[Login | None, str]:
    """The login that a description asks for, and the description without those words.

    Without an address of its own, the form is looked for where the first address leads a visitor who is not logged in.
    """
    found = next(filter(None, (re.search(phrase, description, re.IGNORECASE) for phrase in _LOGINS)), None)
    if found is None:
        if _SPEAKS_OF_PASSWORD.search(description):
            raise UsageError(
                "The description speaks of a login, and does not name two secrets for it. A description is stored, "
                "so it must not hold the password itself.",
                "Write “log in at URL with the username in SITE_USER and the password in SITE_PASSWORD”, and set those "
                "environment variables.",
            )
        return None, description
    said = found.groupdict()
    rest = re.sub(r"^\W*(?:(?:and|then) )*", "", description[: found.start()].rstrip(", ") + description[found.end() :])
    url = said["url"] or said.get("later_url")
    rest = rest if urls_in(rest) or not url else f"{rest.rstrip('. ')} at {url}"
    browser = bool(said.get("browser") or said.get("later_browser"))
    url = url or next(iter(urls_in(rest)), "")
    return Login(url=url, username=said["user"], password=said["password"], browser=browser), rest


def _credential(said: re.Match[str], host: str) -> Credential:
    place, secret = (said["place"] or "").lower(), said["secret"]
    if "param" in place or place == "参数":
        return Credential(host=host, secret=secret, place="query", name=said["name"])
    if place == "cookie":
        return Credential(host=host, secret=secret, place="cookie", name=said["name"])
    name = said["name"] or ("Cookie" if "cookie" in said["what"].lower() else "Authorization")
    return Credential(host=host, secret=secret, name=name, prefix="Bearer " if name.lower() == "authorization" else "")
