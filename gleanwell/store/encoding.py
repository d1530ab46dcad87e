"""Rows as JSON text, and the digests that stand for keys and values."""

import json
from hashlib import blake2b
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json


def dumps(value: object) -> str:
    return _encode(value).decode()


def loads(text: str) -> Any:
    return from_json(text)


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
