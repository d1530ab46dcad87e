"""Takes secrets out of replies, in whatever way a site has escaped them."""

import base64
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from html.entities import html5
from urllib.parse import unquote

from gleanwell.schemas.documents import Document

MASK = "REDACTED"
# A shorter secret would also match ordinary text, and masking that would corrupt the rows.
SHORTEST_SECRET = 8
# A part of a secret that has no digit, such as a cookie's `Europe/London`, is taken for a setting up to this length.
_LONGEST_SETTING = 15


class Masker:
    def __init__(self) -> None:
        self._secrets: set[str] = set()
        self._pattern: re.Pattern[bytes] | None = None

    def add(self, secret: str) -> None:
        forms = {secret, *parts_of(secret)}
        self._secrets |= forms | {encoded for form in forms for encoded in _in_base64(form)}
        longest_first = sorted(self._secrets, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(b"".join(map(_spellings, each)) for each in longest_first))

    def scrub(self, document: Document) -> Document:
        """The document without the secrets that the site echoed, as APIs do in their next links."""
        if (pattern := self._pattern) is None:
            return document
        mask = MASK.encode()
        headers = {name: pattern.sub(mask, value.encode()).decode() for name, value in document.headers.items()}
        return replace(document, body=pattern.sub(mask, document.body), headers=headers)


def parts_of(secret: str) -> set[str]:
    """What a site may echo of a secret: a cookie's value, the token after a scheme, or Basic's password."""
    parts = {pair.partition("=")[2].strip(' "') for pair in secret.split(";")} | set(secret.split()[1:][-1:])
    with suppress(ValueError):
        plain = base64.b64decode(secret.split()[-1], validate=True).decode()
        parts |= {plain, *plain.split(":", 1)[1:]} if plain.isprintable() else set()
    parts |= set(map(unquote, parts))
    telling = (part for part in parts if len(part) > _LONGEST_SETTING or any(map(str.isdigit, part)))
    return {part for part in telling if len(part) >= SHORTEST_SECRET}


def _in_base64(text: str) -> set[str]:
    """The characters that stand for the text alone, wherever in a longer text it starts."""
    raw = text.encode()
    cores = (raw[skip : skip + (len(raw) - skip) // 3 * 3] for skip in range(3))
    encoded = {encode(core).decode() for core in cores for encode in (base64.b64encode, base64.urlsafe_b64encode)}
    return {each for each in encoded if len(each) >= SHORTEST_SECRET}


@cache
def _spellings(character: str) -> bytes:
    """A pattern for one character as it is, and as URLs, JSON, scripts and HTML escape it, also twice over."""
    code = ord(character)
    percent = "".join(f"%(?:25)*{byte:02x}" for byte in character.encode())
    units = character.encode("utf-16-be").hex()
    unicode = "".join(rf"\\+u{units[at : at + 4]}" for at in range(0, len(units), 4))
    escapes = [percent, unicode, rf"\\+x{code:02x}", rf"&(?:amp;)?#(?:0*{code}|x0*{code:x});"]
    if character.isascii() and character.isalnum():
        return f"(?:{character}|(?i:{'|'.join(escapes)}))".encode()
    escapes += [f"&(?:amp;)?{name}" for name, meant in html5.items() if meant == character and name.endswith(";")]
    # A form's encoding turns a space into a plus, and its decoding a plus into a space.
    escapes += ["[ +]"] if character in " +" else []
    return f"(?:(?i:{'|'.join(escapes)})|\\\\{{0,3}}{re.escape(character)})".encode()
