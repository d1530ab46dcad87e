"""The English and Chinese phrases that a schedule is made of, and the numbers in them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve".split()
_NUMBERS = {word: number for number, word in enumerate(_SMALL)} | {
    "fifteen": 15, "twenty": 20, "thirty": 30, "forty-five": 45, "sixty": 60,
    "once": 1, "twice": 2, "other": 2, "first": 1, "second": 2, "third": 3, "fourth": 4,
}  # fmt: skip
_HAN = "零一二三四五六七八九"

HAN = r"(?:\d{1,3}|[零一二两三四五六七八九十]{1,3})"
_COUNT = rf"(?:\d{{1,4}}|{'|'.join(_SMALL)}|fifteen|twenty|thirty|forty-five|sixty)"
DAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?\b"
_DAY_GROUP = rf"(?:{DAY}|(?:week ?|work(?:ing)? ?|business )days?\b|weekends?\b|weeknights?\b)"
UNTIL = r"(?: ?[-–—~到至] ?| (?:to|through|thru|until|till) )"
_AND = r"(?:,? and |, ?| ?[&/] ?)"
_DAYS = rf"{_DAY_GROUP}(?:(?:{UNTIL}|{_AND})(?:every |on )?{_DAY_GROUP})*"
_WEEK = "(?:周|星期|礼拜)"
_HAN_DAY = r"(?:[一二三四五六日天](?![次点:：])|[1-7](?![次点:：\d]))"
_HAN_DAYS = rf"(?:工作日|周末|{_WEEK}{_HAN_DAY}(?:[到至~、,，和与及-]?(?:每?{_WEEK})?(?<![每]){_HAN_DAY})*)"
_ORDINAL = r"(?:\d\d?(?:st|nd|rd|th)|first|second|third|fourth|last)"
PERIOD = (
    "morning|afternoon|evening|night"
    "|早上|早晨|清晨|上午|中午|下午|傍晚|晚上|晚间|夜里|夜间|深夜|半夜|午夜|凌晨|早|晚|夜"
)

CLOCK = rf"""(?:(?:12\ )?(?P<named>noon|midday|midnight)\b
    |(?:(?P<part>half\ past|(?:a\ )?quarter\ (?:past|to))\ )?(?P<hour>\d\d?|{"|".join(_SMALL)})
       (?:[:.h]?(?P<minute>(?<=[:.h])\d\d|(?<=\d\d)\d\d))?(?:\ ?(?P<half>[ap])\.?m\b\.?|\ o['’]clock|h\b|\b)
       (?:\ (?:in\ the|at)\ (?P<after>morning|afternoon|evening|night))?)"""
HAN_CLOCK = rf"""(?:(?P<before>{PERIOD})\ ?)?(?P<hour>{HAN})\ ?
    (?:(?:[点时]|[:：](?=\d\d))(?:(?P<minute>半|一刻|三刻|{HAN}(?![次页条个点]))分?)?[整钟]?|(?=[、和]{HAN}[点、和]))"""


def _unnamed(pattern: str) -> str:
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)


# A bare number before a plural counts something else, as in "at 8, 10 pages at most".
_CLOCK = rf"{_unnamed(CLOCK)}(?!%|[.,:]?\d|(?<=\d)\ (?!\w*days\b|weekends|hours|hrs|pls)[a-z]+s\b)"
_PLAIN_CLOCK = rf"(?=\d\d?(?::\d\d|(?:\.\d\d)?\ ?[ap]\.?m\b)|noon|midnight){_CLOCK}"
_HAN_CLOCK = _unnamed(HAN_CLOCK)


def _spaced(pattern: str) -> str:
    """For a pattern with plain spaces, inside a verbose one."""
    return pattern.replace(" ", r"\ ")


# Where several kinds match at one place, the first is taken.
_KINDS = {
    "cron": _spaced(r"\bcron(?: expression| schedule)?:? [`\"']?[\d*][\d*/,-]*(?: [\w*/,#-]+){4}[`\"']?"),
    "uneven": _spaced(
        r"\b(?:fortnightly|bi-?(?:weekly|monthly)|every (?:fortnight|(?:few|couple of) \w+))\b"
        r"|每?隔[天日周]|每半个?月"
    ),
    "interval": _spaced(
        rf"\b(?:once )?every (?:(?:{_COUNT}(?:\.\d+)?|other)[ -]?"
        r"(?:seconds?|min(?:ute)?s?|h(?:(?:ou)?rs?)?|days?|weeks?|months?)"
        rf"|(?:half|quarter)(?: of)?(?: an)?[ -]hour|minute)\b"
        rf"|每隔? ?(?:{HAN}|半) ?个?(?:秒钟?|分钟|小时|钟头|天|{_WEEK}|月)(?![一二三四五六日])"
        r"|每分钟"
    ),
    "month_days": _spaced(
        rf"\b(?:on |every )?(?:the )?{_ORDINAL}(?:{_AND}(?:the )?{_ORDINAL})*(?: day| {_DAY_GROUP})?"
        r" of (?:each|every|the) month\b"
        rf"|\bon (?:the {_ORDINAL}(?:{_AND}(?:the )?{_ORDINAL})*(?: day| {_DAY_GROUP})?(?! page)|day \d\d?)\b"
        rf"|每个?月的? ?(?:最后一天|月?[底末初]|第一天|{HAN} ?[号日]?(?:[、和,，]{HAN}[号日]?)*(?<=[号日]))"
    ),
    "except": _spaced(
        rf"\b(?:except|but not|excluding|apart from|not)(?: on| for| at)? {_DAYS}"
        rf"|{_HAN_DAYS}除外|除了?{_HAN_DAYS}(?:以?外)?"
    ),
    "days": _spaced(rf"\b(?:(?:every|each|on|from|at) )?(?:other )?{_DAYS}(?: only)?|每?个?{_HAN_DAYS}"),
    "repeats": _spaced(
        rf"\b(?:once|twice|(?:{_COUNT}|several|a few) times) "
        r"(?:(?:an?|per|each|every) (?:hour|day|night|week|month|quarter|year)|daily|weekly|monthly)\b"
        rf"|一(?:天|日|周|个?月|小时){HAN}次"
    ),
    "every": _spaced(
        r"\b(?:(?:every|each) (?:single )?(?:hour|day|morning|afternoon|evening|night|week|month|quarter|year)|everyday"
        r"|every(?= (?:noon|midday|midnight))|(?:morning|afternoon|evening|night)s(?= at )"
        r"|hourly|daily|nightly|weekly|monthly|quarterly|yearly|annually)\b(?!['’]s)"
        rf"|每个?(?:小时|整点|天|日|{_WEEK}|月|季度|年|(?=[早晚夜]))|天天"
    ),
    "window": rf"""\b(?:between|from)\ {_unnamed(CLOCK)}(?:\ and\ |{_spaced(UNTIL)}){_CLOCK}
        |\b{_unnamed(CLOCK)}{_spaced(UNTIL)}{_PLAIN_CLOCK}|从?{_HAN_CLOCK}[到至~-]{_HAN_CLOCK}(?:之间)?""",
    "past": _spaced(
        r"\bat (?::\d\d|(?:\d\d?(?: minutes)?|half|(?:a )?quarter) past(?: the hour)?"
        rf"(?! \w*\d| (?:{'|'.join(_SMALL)})\b)|minute \d\d?)|\bon the hour|的?第\d\d?分钟?|整点"
    ),
    "times": rf"""(?:\b(?:at|around|by)\ (?:about\ |around\ )?{_CLOCK}|\b{_PLAIN_CLOCK})
        (?:{_spaced(_AND)}(?:again\ |then\ )?(?:at\ )?{_CLOCK})*(?![点时])
        |{_HAN_CLOCK}(?:\ ?(?:[、,，和与及]|以及)?\ ?{_HAN_CLOCK})*""",
    "period": _spaced(rf"\b(?:in the |at )?(?:morning|afternoon|evening|night)s?\b|(?![a-z])(?:{PERIOD})"),
    "count": rf"各?{HAN}次|\b(?:once|twice)\b",
    "zone": _spaced(
        r"\b(?:utc|gmt) ?[+-]\d[\d:]*|\b(?-i:[A-Z][A-Za-z]+/[A-Z][\w/-]+)"
        r"|\b(?!(?:at|in|on|and|the|a|each|every|same)\b)"
        r"(?:(?:new|us|los|san|sao|hong|east|west|central|eastern|australian|buenos|kuala|mexico) )?"
        r"[a-z]+(?: (?:standard|daylight|summer))? time(?: ?zone)?\b"
        r"|\b(?:utc|gmt|[ecmp][sd]t|ces?t|bst|jst|eastern|pacific|(?-i:[ECMP]T|MSK|[A-Z]{1,2}[SDEKG]T))\b(?!时间)|东八区"
        r"|(?:北京|美东|美西|当地|本地|utc ?|(?![按以用在的，])[\u4e00-\u9fff]{2,4}?)(?:标准)?时间"
    ),
    "verb": _spaced(
        r"\b(?:(?:re-?)?run|repeat|refresh|update|check|schedule|do)(?: (?:it|this|that))?(?: again)?\b"
        r"|(?:自动|定时)?(?:运行|执行|跑|更新|刷新)|自动|定时"
    ),
}
_PATTERNS = {kind: re.compile(pattern, re.IGNORECASE | re.VERBOSE) for kind, pattern in _KINDS.items()}


class Phrase(NamedTuple):
    kind: str
    text: str
    """In lower case."""
    start: int
    end: int


def phrases_in(text: str) -> Iterator[Phrase]:
    at = 0
    while at < len(text):
        matches = ((kind, pattern.match(text, at)) for kind, pattern in _PATTERNS.items())
        kind, found = next(((kind, found) for kind, found in matches if found and found[0]), ("", None))
        if found and not (kind == "zone" and "每" in found[0]):
            yield Phrase(kind, found[0].lower(), at, found.end())
            at = found.end()
        else:
            at += 1


def number_of(word: str) -> int:
    if digits := re.match(r"\d+", word):
        return int(digits[0])
    if word in _NUMBERS:
        return _NUMBERS[word]
    tens, ten, ones = word.replace("两", "二").rpartition("十")
    return (_HAN.find(tens[-1:] or "一") * 10 if ten else 0) + _HAN.find(ones[-1:] or "零")


def count_in(text: str) -> int | None:
    found = re.search(rf"\b(?:{_COUNT}(?![a-z]{{5}})|once|twice|other)|{HAN}", text)
    return number_of(found[0]) if found else None
