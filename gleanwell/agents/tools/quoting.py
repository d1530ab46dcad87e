"""Text from a site, as a driver is shown it: always a JSON string, so that it cannot pass for an instruction."""

import json

from gleanwell.extraction.text import one_line
from gleanwell.schemas.base import Model

WHOLE = 200
"""A value is shown whole up to this length, which few titles or addresses pass."""
# So many members of a list are shown, the last among them.
_MEMBERS = 5


def shortened(text: str, most: int = WHOLE) -> str:
    """A long text keeps its start and its end, which is where stray parts show."""
    text = one_line(text)
    if len(text) <= most + 30:
        return text
    return f"{text[: 2 * most // 3]} […{len(text) - most:,} more…] {text[-(most // 3) :]}"


def quoted(value: object, most: int = WHOLE) -> str:
    return json.dumps(_short(value, most), ensure_ascii=False, default=str)


def _short(value: object, most: int) -> object:
    if isinstance(value, str):
        return shortened(value, most)
    if isinstance(value, list):
        left_out = [f"[…{len(value) - _MEMBERS} more…]"]
        shown = value if len(value) <= _MEMBERS + 1 else [*value[: _MEMBERS - 1], *left_out, value[-1]]
        return [_short(member, most // 2) for member in shown]
    return {name: _short(each, most) for name, each in value.items()} if isinstance(value, dict) else value


def as_written(fragment: object) -> str:
    """A part of a config as one would write it, without its defaults."""
    return json.dumps(written(fragment), ensure_ascii=False, separators=(",", ":"))


def written(value: object) -> object:
    if isinstance(value, Model):
        fields = type(value).model_fields
        kept = [
            name for name, field in fields.items() if name in ("op", "type") or getattr(value, name) != field.default
        ]
        kept.sort(key=lambda name: name not in ("op", "type"))
        return {name: written(getattr(value, name)) for name in kept}
    if isinstance(value, dict):
        return {name: written(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(written, value))
    return value if isinstance(value, str | int | float | None) else str(value)
