"""What makes two requests, or two rows, the same."""

import re
from collections.abc import Collection
from hashlib import blake2b
from urllib.parse import quote, unquote

from gleanwell.schemas.base import Row, Value
from gleanwell.schemas.config import Config
from gleanwell.schemas.documents import Request
from gleanwell.schemas.runs import SOURCE, VISIT
from gleanwell.store.encoding import digest

_ASCII = "".join(map(chr, range(33, 127)))
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_SESSION = re.compile(r"\w*sess(ion)?_?id|sid", re.IGNORECASE)


def canonical_url(url: str, volatile: Collection[str] = ()) -> str:
    """One spelling for an address, without the parameters that change between visits. The fragment stays."""
    if not url.isascii() or " " in url:
        url = quote(url, safe=_ASCII, errors="replace")
    url, hash_mark, fragment = url.partition("#")
    url, _, query = url.partition("?")
    scheme, _, rest = url.partition("://")
    host, _, path = rest.partition("/")
    host = host.lower().removesuffix(_DEFAULT_PORTS.get(scheme.lower(), ""))
    if volatile and ";" in path:
        path, *settings = path.split(";")
        path = ";".join([path, *(pair for pair in settings if _name(pair) not in volatile)])
    if query:
        query = "&".join(sorted((pair for pair in query.split("&") if pair and _name(pair) not in volatile), key=_name))
    return f"{scheme.lower()}://{host}/{path}{'?' if query else ''}{query}{hash_mark}{fragment}"


def request_digest(stage: int, request: Request, volatile: Collection[str] = ()) -> str:
    """A fragment never reaches the server, but in a browser it can choose the page."""
    url = canonical_url(request.url if request.method == VISIT else request.url.partition("#")[0], volatile)
    return blake2b(f"{stage} {request.method} {url}\n".encode() + request.body, digest_size=12).hexdigest()


def row_key(config: Config, row: Row) -> str:
    parts = [_steady(row.get(name), config.volatile_params) for name in config.key]
    return digest([row[SOURCE], *parts] if SOURCE in row else parts)


def without_session(value: Value, volatile: Collection[str]) -> Value:
    """A link as it is published: a visitor's session id is no part of it, and would be a change in every run."""
    if isinstance(value, list):
        return [str(without_session(member, volatile)) for member in value]
    if not isinstance(value, str):
        return value
    for name in filter(_SESSION.fullmatch, volatile):
        pair = re.escape(name) + "=[^&#;?/]*"
        value = re.sub(rf"[;?&]{pair}", "", re.sub(rf"(?<=[?&]){pair}&", "", value))
    return value


def _steady(value: Value, volatile: Collection[str]) -> object:
    if isinstance(value, str):
        return canonical_url(value, volatile) if value.startswith(("http://", "https://")) else value
    if isinstance(value, list):
        return [_steady(member, volatile) for member in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _name(pair: str) -> str:
    return unquote(pair.partition("=")[0])
