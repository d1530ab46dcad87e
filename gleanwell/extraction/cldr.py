"""Month names, multipliers, ages and currencies in the languages of the Unicode CLDR.

Loading every locale from Babel takes most of a second, so the words are kept in cldr.json, which also keeps a stored
task's rows the same when Babel changes. `python -m gleanwell.extraction.cldr` writes that file again.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

Topic = Literal["months", "multipliers", "ages"]

_FILE = Path(__file__).with_name("cldr.json")
# Most of the web is in these. Their reading of a word goes before that of a language that shares it by chance.
COMMON = frozenset(
    """ar bg bn ca cs da de el en es et fa fi fr he hi hr hu id it ja ko lt lv ms nl no pl pt ro ru sk sl sr sv th tr
    uk vi zh""".split()
)
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_PUNCTUATION = re.compile(r"[\s.,،/()'’׳״॰་།:\u200c-\u200f-]+")


def phrase(text: str) -> str:
    """The form in which words are looked up: without case or punctuation."""
    return _PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", text).casefold()).strip()


def meanings(topic: Topic, words: str, language: str | None = None) -> list[int]:
    """What a phrase stands for. There are several meanings where languages disagree and `language` is none of them."""
    known = languages(topic, words)
    if language in known:
        return [known[language]]
    return sorted({number for name, number in known.items() if name in COMMON} or set(known.values()))


def languages(topic: Topic, words: str) -> dict[str, int]:
    """Each language that has the phrase, with its meaning there."""
    entry = _data()[topic].get(words)
    return {name: int(number) for number, names in entry.items() for name in names.split()} if entry else {}


@cache
def listed(name: Literal["date_fillers", "currency_codes"]) -> frozenset[str]:
    return frozenset(_data()[name].split())


@cache
def _data() -> dict[str, Any]:
    data: dict[str, Any] = json.loads(_FILE.read_bytes())
    return data


def _months(locale: Any) -> Iterator[tuple[str, int]]:
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            yield from ((name, month) for month, name in locale.months[context][width].items())


def _multipliers(locale: Any) -> Iterator[tuple[str, int]]:
    for by_plural in locale.compact_decimal_formats.values():
        for by_size in by_plural.values():
            for size, form in by_size.items():
                if found := re.fullmatch(r"(0+)([^0;]+)", form.pattern):
                    yield found[2], int(size) // 10 ** (len(found[1]) - 1)


def _ages(locale: Any) -> Iterator[tuple[str, int]]:
    for field, tenses in locale._data["date_fields"].items():
        if seconds := _SECONDS.get(field.partition("-")[0]):
            forms = (form for form in tenses.get("past", {}).values() if "{0}" in form and form[0] not in "-−")
            yield from ((form.replace("{0}", " 0 "), seconds) for form in forms)


def _fillers(locale: Any) -> Iterator[str]:
    """The words that stand between a date's parts, such as the Spanish "de"."""
    for width in ("long", "medium"):
        parts = locale.date_formats[width].pattern.split("'")
        text = " ".join(part if at % 2 else re.sub("[a-zA-Z]", " ", part) for at, part in enumerate(parts))
        yield from phrase(text).split()


def _write() -> None:
    from babel import Locale, core, localedata, numbers

    names = [name for name in localedata.locale_identifiers() if name != "root"]
    locales = [Locale.parse(name) for name in sorted(names)]
    codes = {code for each in locales if each.territory for code in numbers.get_territory_currencies(each.territory)}
    data: dict[str, Any] = {
        "source": f"Unicode CLDR {core.get_cldr_version()}, © Unicode, Inc., under the Unicode License v3",
        "date_fillers": " ".join(sorted({word for locale in locales for word in _fillers(locale)})),
        "currency_codes": " ".join(sorted(codes)),
    }
    for topic, entries in (("months", _months), ("multipliers", _multipliers), ("ages", _ages)):
        found: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for locale in locales:
            for words, number in entries(locale):
                if topic == "ages" or not re.search(r"\d", words):
                    found[phrase(words)][number].add(locale.language)
        data[topic] = {
            words: {number: " ".join(sorted(speakers)) for number, speakers in sorted(entry.items())}
            for words, entry in sorted(found.items())
            if words
        }
    _FILE.write_text(json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("},", "},\n") + "\n", "utf-8")


if __name__ == "__main__":
    _write()
