"""Rows as JSON text, and the digests that stand for keys and values."""

import json
from base64 import b64decode, b64encode
from hashlib import blake2b
from typing import Any

import zstandard
from pydantic_core import PydanticSerializationError, from_json, to_json

_PACKED_FROM = 500


def dumps(value: object) -> str:
    return _encode(value).decode()


def loads(text: str) -> Any:
    return from_json(text)


def packed(values: list[Any]) -> str:
    """A list on one line. A long one is compressed, since the database's driver holds several copies of a text."""
    data = _encode(values)
    return (b64encode(zstandard.compress(data, 1)) if len(values) >= _PACKED_FROM else data).decode()


def unpacked(line: str) -> Any:
    return from_json(line if line.startswith("[") else zstandard.decompress(b64decode(line)))


def digest(value: object) -> str:
    """96 bits: among a billion values, the chance of any collision is below one in a hundred billion."""
    return blake2b(_encode(value), digest_size=12).hexdigest()


def storable(text: str | None) -> str | None:
    """PostgreSQL takes no NUL, and neither database half a surrogate pair."""
    return text and text.replace("\0", "%00").encode(errors="replace").decode()


def _encode(value: object) -> bytes:
    try:
        return to_json(value, inf_nan_mode="null")
    except (PydanticSerializationError, UnicodeError):
        # Sites that cut a text in the middle of an emoji leave half a surrogate pair in their JSON.
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
