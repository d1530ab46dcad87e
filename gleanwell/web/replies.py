"""What a reply says of itself, beyond its status."""

import json
import re
from urllib.parse import urlsplit

from gleanwell.schemas.documents import Document

# An error is told in few words, so a longer reply is not parsed to look for one.
_LONGEST_ERROR_BYTES = 64 * 1024
_LONGEST_MESSAGE = 300
_ERROR_KEYS = re.compile(r"err(or)?s?|error_?(message|msg|description|text)|err_?msg|exception|fault", re.I)
_MESSAGE_KEYS = re.compile(r"message|msg|detail|description|reason|info|title|note|status_?message", re.I)
_VERDICT_KEYS = re.compile(r"success|ok|status|stat|result|code|status_?code", re.I)
_FAILED = re.compile(r"false|error|fail(ed|ure)?|[45]\d\d", re.I)
_ALL_WELL = re.compile(r"ok|success(ful)?|none|no errors?|0|成功", re.I)
_PAST_THE_END = re.compile(
    r"out.of.(range|bounds)|no (more|data|results?|records?|items?)|nothing (here|found)|end of|last page"
    r"|invalid.(page|offset)|(page|offset).{0,30}(exceeds|larger|too (large|high)|not (exist|found)|invalid)"
    r"|没有更多|无数据|暂无",
    re.I,
)
_LANDING = re.compile(
    r"(/[a-z]{2}([-_][a-z]{2})?)?(/(index|default|home|404|error|errors?/404|(page-)?not-?found)(\.\w{3,4})?)?/?", re.I
)


def stated_error(document: Document) -> str | None:
    """The site's own words for what went wrong, on one line, from a JSON reply or a short plain text."""
    if len(document.body) > _LONGEST_ERROR_BYTES:
        return None
    try:
        said = _json_error(json.loads(document.body), document.status >= 400)
    except (ValueError, RecursionError):
        is_plain = document.status >= 400 and document.headers.get("content-type", "").startswith("text/plain")
        said = document.body.decode(errors="replace") if is_plain else None
    printable = "".join(each if each.isprintable() else " " for each in (said or "")[: 2 * _LONGEST_MESSAGE])
    return " ".join(printable.split())[:_LONGEST_MESSAGE].rstrip(".") or None


def means_the_end(message: str) -> bool:
    """Whether an API's error only says that there is nothing further."""
    return _PAST_THE_END.search(message) is not None


def answers(url: str, document: Document) -> str:
    """A sentence on a reply that is no success."""
    said = stated_error(document)
    return f"{url} answers {document.status}" + (f": “{said}”." if said else ".")


def leads_home(asked: str, document: Document) -> bool:
    """The site redirected to its front page, its error page or the page's folder, as for a page that is gone."""
    if asked == document.url:
        return False
    before, after = urlsplit(asked), urlsplit(document.url)
    if (before.hostname or "").removeprefix("www.") != (after.hostname or "").removeprefix("www."):
        return False
    if _LANDING.fullmatch(before.path):
        return bool(before.query and not after.query and _LANDING.fullmatch(after.path))
    folder, _, name = before.path.rstrip("/").rpartition("/")
    names_item = not name.startswith(("index.", "default.")) and not re.search(r"\d", folder.rpartition("/")[2])
    if after.path.rstrip("/") == folder and names_item:
        return not re.search(rf"=({re.escape(name.partition('.')[0])})(&|$)", after.query)
    is_error_page = re.search("404|error|found", after.path, re.I) is not None
    return bool(_LANDING.fullmatch(after.path)) and (is_error_page or not re.search(r"\d", after.query))


def shows_its_end(body: bytes) -> bool:
    """A page with its last end tag, or JSON that is closed. A cut between two lines of a table leaves no trace."""
    start = body[:200].lstrip(b"\xef\xbb\xbf \t\r\n")
    if start.startswith((b"{", b"[")):
        return body.count(b"{") == body.count(b"}") and body.count(b"[") == body.count(b"]") and b"}\n{" not in body
    return start.startswith(b"<") and has_closing(body)


def has_closing(body: bytes) -> bool:
    """It ends as a whole text does: a page with its last end tag, and any other text with a line break."""
    if body[:200].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return re.search(rb"(?i)</(html|body|rss|feed|urlset|sitemapindex)\s*>", body[-4096:]) is not None
    return body.endswith((b"\n", b"}", b"]"))


def _json_error(data: object, failed: bool) -> str | None:
    if isinstance(data, list) and failed:
        return _words(data)
    if not isinstance(data, dict):
        return None
    verdicts = [f"{k}: {v}" for k, v in data.items() if _VERDICT_KEYS.fullmatch(k) and _FAILED.fullmatch(str(v))]
    errors = [v for k, v in data.items() if _ERROR_KEYS.fullmatch(k) and v and not _ALL_WELL.fullmatch(str(v))]
    if not (failed or verdicts or errors):
        return None
    said = dict.fromkeys(filter(None, (_words(errors), _words(data))))
    return ": ".join(said) or (json.dumps(data, ensure_ascii=False) if data else None)


def _words(value: object) -> str | None:
    if isinstance(value, dict):
        value = [member for key, member in value.items() if _MESSAGE_KEYS.fullmatch(key)]
    if isinstance(value, list):
        return "; ".join(filter(None, map(_words, value[:3]))) or None
    return value if isinstance(value, str) else None
