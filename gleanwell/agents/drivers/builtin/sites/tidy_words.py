"""The words by which a description asks for a constant, a map to the user's words, or a yes or no."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gleanwell.schemas.base import Scalar

_QUOTED = r"""(?:"[^"]+"|“[^”]+”|‘[^’]+’|(?<!\w)'[^']+'(?!\w))"""
_JOINING = r"(?-i:and|or|as|to|for|in|on|of|at|from|with|instead|the|an?)(?![\w-])"
_WORD = rf"(?<!\w)(?!https?://|{_JOINING})[\w£€$%&/+-]+(?![\w£€$%&/+-])"
_NAME = rf"(?:{_QUOTED}|{_WORD}(?: {_WORD}){{0,2}}?)"
_TERM = rf"(?:{_QUOTED}|{_WORD}(?:(?: of)? {_WORD}){{0,2}})"
# What joins the phrase to the words before it goes with it.
_LEAD = r"(?:[,;]\s*)?(?:\b(?:and|also|plus|then|please|but|with)\s+)*\b"
_ADD = r"(?:(?:add|include|append|make|give me)\s+)?"
_ALL_ROWS = r"(?:for|in|on|to) (?:every|each|all)(?: the)? (?:row|record|line)s?"
_COLUMN = (
    rf"(?:an?|one)(?: extra| new| constant| fixed| more)? "
    rf"(?:(?:column|field)(?: called| named)? (?P<name>{_NAME})|(?P<name2>{_NAME}) (?:column|field))"
)
_HOLDS = (
    r",? (?:(?:that|which) )?(?:always )?(?:is always|is set to|set to|fixed to|filled with|equal to|is|=|says|saying"
    r"|reads|with|holds|holding|contains|containing)"
)
# Without quotes, only a name or a figure is surely meant as it stands. "Today" and "the price" are not.
_LITERAL = (
    rf"(?:(?:the )?(?:fixed |constant )?(?:value|text|word) (?P<value>{_TERM})"
    rf"|(?P<value2>{_QUOTED}|(?-i:(?!Today)[A-Z\d][\w&-]*(?:\.\d+)?(?: [A-Z\d][\w&-]*){{0,3}})))"
    rf"(?=\s*(?:$|[,.;)]|(?:and|for|in|on|to)\b))"
)
_CONSTANTS = (
    rf"{_ADD}{_COLUMN}{_HOLDS} {_LITERAL}(?: {_ALL_ROWS})?",
    rf"set (?:the )?(?P<name>{_NAME})(?: column)? to {_LITERAL} {_ALL_ROWS}",
    rf"put {_LITERAL} in {_COLUMN}(?=\s*(?:$|[,.;]|{_ALL_ROWS}))(?: {_ALL_ROWS})?",
    rf"(?:the )?(?P<name>{_NAME})(?: column)? (?:should always be|is always) {_LITERAL}",
)

_YES_NO = r"(?:yes ?(?:/|or|-or-) ?no|y/n|true ?(?:/|or) ?false|boolean)"
_BADGE = r"(?:badge|tag|label|flag|icon|ribbon|sticker|marker)"
_THE_ROW = r"(?:it|they|(?:the|each|an?|this) \w+)"
_FLAG_COLUMN = (
    rf"(?:an? )?(?:{_YES_NO} )?(?:(?:column|field)(?:(?: called| named)? (?P<name>{_NAME}))??"
    rf"|(?P<name2>{_NAME}) (?:column|field))(?: \({_YES_NO}\))?,? "
    r"(?:for|saying|showing|that says|that shows|to show|on)"
)
_HAS_TAG = (
    rf"(?:(?:has|have|carries|carry|shows?) (?:an?|the) (?P<tag>{_NAME}) {_BADGE}"
    rf"|(?:has|have|carries|carry|shows?) (?:an?|the) {_BADGE} (?P<tag2>{_TERM})"
    rf"|(?:is|are) (?:(?:tagged|marked|labell?ed|flagged|badged)(?: as)? )?"
    rf"(?P<tag3>(?:on |in )?{_TERM}))"
)
_AS_YES_NO = rf"(?: or not)?(?: \({_YES_NO}\)|,? as (?:a )?{_YES_NO})?"
_FLAGS = (
    rf"{_ADD}{_FLAG_COLUMN} (?:whether|if)(?: or not)? {_THE_ROW} {_HAS_TAG}{_AS_YES_NO}",
    rf"(?:(?:say|show|tell me) )?whether(?: or not)? {_THE_ROW} {_HAS_TAG}{_AS_YES_NO}",
    rf"{_ADD}an? {_YES_NO} (?:column|field)(?:(?: called| named)? (?P<name>{_NAME}))?? (?:for|from) "
    rf"(?:the )?(?P<tag>{_NAME})(?: {_BADGE})?(?=\s*(?:$|[,.;]|(?:and|of|at|for|from)\b))",
    rf"(?:(?<=, )|(?<=and ))(?P<tag>{_NAME}) \({_YES_NO}\)",
)

_IN_COLUMN = rf"(?:in|for) the (?P<name>{_NAME})(?: column| field)?"
# Each way of saying it: the verbs, the word between the two terms, and whether the site's term comes first.
_RENAMINGS = (
    ("write|show|give|report|record|spell|translate|map|convert|change|turn|rename", "as|to|into", True),
    ("replace", "with|by", True),
    ("write|use|put|say", "instead of|in place of|rather than|for", False),
    ("map|mapping|translate|where", "=|->|→|means", True),
)


class AskedConstant(NamedTuple):
    words: str
    name: str
    value: Scalar


class AskedFlag(NamedTuple):
    words: str
    name: str
    tag: str


class AskedMap(NamedTuple):
    words: str
    name: str | None
    """The column, where the user named it."""
    values: dict[str, Scalar]
    is_quoted: bool
    """Without quotes, the same words may well mean something else, as in "give price as number"."""


Asked = AskedConstant | AskedFlag | AskedMap


def tidying_in(description: str) -> list[Asked]:
    """No two of them share words."""
    found: list[Asked] = []
    for finder in (_flags, _constants, _maps):
        while asked := next(finder(description), None):
            found.append(asked)
            description = description.replace(asked.words, " … ")
    return found


def _matches(patterns: tuple[str, ...], cue: str, text: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The words, and the groups that matched. `name2` is another place for `name`.

    The patterns are slow to compile, and none matches a text without the `cue`.
    """
    for pattern in patterns if re.search(cue, text, re.IGNORECASE) else ():
        for found in re.finditer(_LEAD + pattern, text, re.IGNORECASE):
            yield found[0], {name.rstrip("23"): said for name, said in found.groupdict().items() if said}


def _bare(term: str) -> str:
    return term[1:-1] if re.fullmatch(_QUOTED, term) else term


def _scalar(term: str) -> Scalar:
    """A term in quotes is text, whatever it says."""
    if re.fullmatch(r"(?:0|[1-9]\d*)(?:\.\d+)?", term):
        return float(term) if "." in term else int(term)
    return {"true": True, "false": False}.get(term.lower(), _bare(term))


def _constants(text: str) -> Iterator[AskedConstant]:
    for words, said in _matches(_CONSTANTS, "column|field|set |always", text):
        yield AskedConstant(words, _bare(said["name"]), _scalar(said["value"]))


def _flags(text: str) -> Iterator[AskedFlag]:
    for words, said in _matches(_FLAGS, f"whether|column|field|{_YES_NO}", text):
        yield AskedFlag(words, _bare(said.get("name", said["tag"])), _bare(said["tag"]))


def _maps(text: str) -> Iterator[AskedMap]:
    for verbs, between, is_forward in _RENAMINGS:
        pair = rf"({_TERM})\s*(?<![^\W_])(?:{between})(?![^\W_])\s*({_TERM})"
        pairs = rf"(?:{verbs}) (?P<pairs>{pair}(?:(?:,|,? and) {pair})*)"
        patterns = rf"{_IN_COLUMN},? {pairs}", rf"{pairs}(?: {_IN_COLUMN} (?:column|field))?"
        for words, said in _matches(patterns, rf"(?s)\b(?:{verbs}) .*(?:{between})", text):
            terms = [each if is_forward else each[::-1] for each in re.findall(pair, said["pairs"], re.IGNORECASE)]
            is_quoted = all(re.fullmatch(_QUOTED, theirs) for theirs, _ in terms)
            values = {_bare(theirs): _scalar(ours) for theirs, ours in terms}
            yield AskedMap(words, _bare(said["name"]) if "name" in said else None, values, is_quoted)
