"""Names as sets of concepts, and how well one name describes what another names."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from itertools import combinations

from gleanwell.schemas.base import Kind

_DATA = tomllib.loads(files(__package__).joinpath("concepts.toml").read_text("utf-8"))
_FOREIGN = tomllib.loads(files(__package__).joinpath("languages.toml").read_text("utf-8"))
_CONCEPTS = frozenset(_DATA["concepts"]) | frozenset(_FOREIGN["concepts"])
_SIMPLIFIED = {ord(pair[0]): pair[1] for pair in _DATA["variants"].split()}
_TOKEN = re.compile(r"[\u3400-\u9fff]+|\d+|[#%]|mp[34]|[^\W\d_\u3400-\u9fff]+")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNIT = re.compile(
    r"(?<=\S)(?: ?[(\[](?P<bracketed>[^()/]+)(?:/\w+)?[)\]]"
    r"|[ _](?P<bare>gbp|usd|eur|cny|rmb|wan|yuan|[kcm]?m|kg|ha|m2|mins))$"
)
_QUALIFIER = re.compile(r"[ _](?:of|per|to|for|in|as|after|before|since|under|(?:in|ex)cl\w*\.?|ex|with(?:out)?)[ _]")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|ion|e)$")
# Here a day is how long, and not when.
_SPAN_OF_DAYS = re.compile(
    r"^(?!.*(?:date|日期)).*(?:\bdays\b|\bday[ _](?:rate|pass|price|ticket)|日(?![子程]).)", re.IGNORECASE
)
_HEADS = {
    r"when |what (?:day|date)|\w+ed[ _](?:at|on)$": "date",
    r"(?:(?:kilo|milli)?grams|(?:milli)?lit(?:re|er)s|ounces|ton(?:ne)?s) of ": "amount",
}
_LONGEST_CHINESE_WORD = 5
# The time of one of these is a date and time, not a time of day.
_MOMENTS = frozenset({"published", "modified", "closing", "created", "measured"})

NEAR = 0.75
"""How much a related concept counts for, against the same one."""
# A word for the row itself, as "meeting" in "meeting date", hardly narrows the name.
_THING_WEIGHT = 0.3
_MODIFIER_WEIGHT = 0.7
# "Plan type" shares a word with "plan name", but is about something else.
_OTHER_HEAD = 0.7
# A name that says more than was asked is a little less likely to be the one meant.
_SURPLUS_COST = 0.3
# An old price or a closing date is less likely still to be plain "price" or "date".
_UNASKED = 0.85

Terms = tuple[str, ...]


def simplified(text: str) -> str:
    """Each character keeps its place, so that a span found here is a span of the original."""
    return text.translate(_SIMPLIFIED)


def _stem(word: str) -> str:
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    return _SUFFIX.sub("", re.sub(r"(?<=\w[^siu\W])s$", "", word))


def stems(name: str) -> frozenset[str]:
    """The same for "filing date" and "File Date", whatever each word is taken to mean."""
    return frozenset(_stem(word) for word in _TOKEN.findall(name.casefold()) if word not in _idle())


@cache
def _concepts() -> dict[str, str]:
    listed = (*_FOREIGN["concepts"].items(), *_DATA["concepts"].items())
    table = {simplified(word).casefold(): concept for concept, words in listed for word in words.split()}
    table = {unaccented(word): concept for word, concept in table.items() if len(word) > 3} | table
    return table | {word: word for word in _DATA["things"]["words"].split() if word not in table and not word.isascii()}


def unaccented(word: str) -> str:
    """As keys and class names spell it."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word.replace("ł", "l").replace("ø", "o")))


@lru_cache(50_000)
def _concept(word: str) -> str:
    table = _concepts()
    forms = [
        word,
        re.sub(r"ies$", "y", word),
        word.removesuffix("s"),
        re.sub(r"(?<=[sxzho])es$|(?<=\w{4})es$", "", word),
    ]
    # Other languages add an ending or two for a case or a plural.
    forms += [form for form in (word[:-1], word[:-2]) if len(form) > 5 and form not in _english()]
    return next((table[form] for form in forms if form in table), None) or _stem(word)


def _chinese_words(run: str) -> list[str]:
    """Longest match from the right, where the head of a name stands. Unknown characters stay together."""
    known, words, unknown = _known_words(), [], ""
    while run:
        size = next((n for n in range(_LONGEST_CHINESE_WORD, 0, -1) if run[-n:] in known and len(run) >= n), 0)
        if size == 1 and unknown:
            size = 0
        if size:
            words += [unknown, run[-size:]]
        unknown, run = ("" if size else run[-1] + unknown), run[: -(size or 1)]
    return [word for word in reversed([*words, unknown]) if word]


@cache
def _idle(markup: bool = False) -> frozenset[str]:
    return frozenset(f"{_DATA['idle']} {_FOREIGN['idle']} {_DATA['markup'] * markup}".split())


def _without_unit(name: str) -> tuple[str, str | None]:
    """The name in folded form, and what its unit measures. "Salary min" has none: without brackets, few words are."""
    text = simplified(_CAMEL.sub(" ", unicodedata.normalize("NFKC", name)).casefold())
    found = _UNIT.search(text)
    measure = _units().get(found["bracketed"] or found["bare"]) if found else None
    return (text[: found.start()], measure) if found and measure else (text, None)


@cache
def _units() -> dict[str, str]:
    return {unit: concept for concept, units in _DATA["units"].items() for unit in units.split()}


def unit_of(word: str) -> str | None:
    """What the word measures, if it is a unit."""
    return _units().get(unicodedata.normalize("NFKC", word).casefold().strip(" ."))


def measured_in(name: str) -> str | None:
    return _without_unit(name)[1]


@lru_cache(50_000)
def words_of(name: str, markup: bool = False) -> tuple[str, ...]:
    """Those that say something, as they are spelt."""
    tokens = _TOKEN.findall(_without_unit(name)[0])
    return tuple(each for each in tokens if each not in _idle(markup) and not (markup and _is_a_prefix(each)))


@lru_cache(50_000)
def terms(name: str, markup: bool = False) -> Terms:
    """The concepts of a name, in order. `markup` is for class names and ids."""
    text, _ = _without_unit(name)
    words = [w for token in _TOKEN.findall(text) for w in (_chinese_words(token) if token >= "\u3400" else [token])]
    found: list[str] = []
    while words:
        size = 2 if "_".join(words[:2]) in _concepts() and len(words) > 1 else 1
        word, words = "_".join(words[:size]), words[size:]
        if size == 1 and word.endswith("ed") and words[:1] == ["by"]:
            words = words[1:]  # Whoever approved a thing did not write it.
        if word not in _idle(markup) and not (markup and _is_a_prefix(word)):
            found += [term for each in _compound(word) for term in each.split("+")]
    return tuple(dict.fromkeys(found))


def _is_a_prefix(word: str) -> bool:
    """Class names carry numbers, and the initials of their theme."""
    return word.isdecimal() or (len(word) <= 2 and word.isascii() and word not in _concepts())


@lru_cache(50_000)
def _compound(word: str) -> list[str]:
    """Keys, class names and German run words together, as in `pageid` and Kaufpreis."""
    known = _known_words()
    if word < "\u3400" and len(word) > 5 and _concept(word) not in _CONCEPTS:
        for cut in range(3, len(word) - 1):
            ends_in_one = len(word) - cut > 4 and word[cut:] in _concepts() and word[cut:] not in _english()
            if ends_in_one or (
                word[:cut] in known and word[cut:] in known and _idle().isdisjoint((word[:cut], word[cut:]))
            ):
                return [_concept(word[:cut]), _concept(word[cut:])]
    return [_concept(word)]


@cache
def _english() -> frozenset[str]:
    return frozenset(word for words in _DATA["concepts"].values() for word in words.split())


@cache
def _known_words() -> frozenset[str]:
    return frozenset(_concepts()) | _thing_words() | _idle()


@lru_cache(5000)
def plainly(name: str) -> str:
    """The usual name for what someone asks for in everyday words: "price" for "what it sells for"."""
    said = simplified(name).replace("_", " ").strip()
    for pattern, plain in _DATA["paraphrases"].items():
        if found := re.fullmatch(pattern, said, re.IGNORECASE):
            return found.expand(plain)
    rest = re.sub(rf"(?i)(?: (?:{'|'.join(_DATA['light'].split())}))+$", "", said)
    rest = plainly(rest) if rest != said else ""
    return rest if is_concept(head(rest)) and head(rest) not in things() else name


@cache
def _thing_words() -> frozenset[str]:
    return frozenset(_DATA["things"]["words"].split())


@cache
def things() -> frozenset[str]:
    return frozenset(map(_concept, _thing_words())) - {"published", "file"}


@cache
def _pairs(table: str) -> frozenset[frozenset[str]]:
    return frozenset(frozenset(pair) for group in _DATA[table]["groups"] for pair in combinations(group.split(), 2))


def is_known(name: str) -> bool:
    return any(term in _CONCEPTS for term in terms(plainly(name)))


def is_word(word: str) -> bool:
    return word in _known_words()


def is_concept(term: str) -> bool:
    return term in _CONCEPTS


def has_a_name(concept: str) -> bool:
    """An author or a school has one. In "release name" or "video name", the word only says what the row is."""
    is_a_value = any(concept in concepts.split() for concepts in _DATA["kinds"].values())
    return is_concept(concept) and not is_a_value and concept not in ("video", "audio", "sale", "result", "subject")


def is_identifier(name: str) -> bool:
    """Identifiers stay text, even where they are all digits."""
    return head(name) in _DATA["identifiers"]["concepts"].split() or "isbn" in terms(name)


@cache
def is_name(concept: str) -> bool:
    """Whether such a value is a few words, with no date among them."""
    return concept in _DATA["names"]["concepts"].split()


def is_changing(name: str) -> bool:
    """Whether a row keeps being the same row while such a value of it changes."""
    return not set(terms(plainly(name))).isdisjoint(_DATA["changing"]["concepts"].split())


@lru_cache(5000)
def is_plural(name: str) -> bool:
    are_names = name.endswith("es") and is_name(head(name.removesuffix(" names")))
    has_ending = are_names or re.search(r"[a-z]{2}[^suie\W]s$|ies$", name)
    return bool(has_ending) and head(name) not in _DATA["singular"]["concepts"].split()


@lru_cache(50_000)
def is_marked(wanted: Terms) -> bool:
    return not set(wanted).isdisjoint(_DATA["marked"]["concepts"].split())


def is_modifier(word: str, following: str) -> bool:
    """Whether two words that stand side by side are one name: "closing date", "post title", "phone number"."""
    both, own = terms(f"{word} {following}"), terms(word)
    if len(both) == 1 or is_marked(own) or not is_known(word) or set(own) <= things() | _MOMENTS | {"start"}:
        return True
    return terms(following) in (("name",), ("number",), ("code",)) and kind_of(word) is None and own != ("title",)


def usual_dates(subject: frozenset[str]) -> frozenset[str]:
    """What "the date" of such a thing is the date of."""
    table = _DATA["usual_dates"]
    named = [concepts for things, concepts in table.items() if not subject.isdisjoint(map(_concept, things.split()))]
    return frozenset((named[0] if named else table[""]).split())


@lru_cache(5000)
def head(name: str) -> str:
    """The concept that says what the value is: `date` in "closing date", "date decided" and "date of issue"."""
    found = terms(_QUALIFIER.split(name)[0]) or terms(name)
    if deed := re.match(r"who (\w+)", name, re.IGNORECASE):
        return _concepts().get(f"{deed[1].lower()}_by") or (found[-1] if found else "")
    if re.match(r"how many ", name, re.IGNORECASE) and _CONCEPTS.isdisjoint(found[1:]):
        return "count"
    by_form = (concept for pattern, concept in _HEADS.items() if re.match(pattern, name, re.IGNORECASE))
    return next(by_form, None) or _head_in_time(name, found) or _last_concept(name, found)


def _head_in_time(name: str, found: Terms) -> str | None:
    if "year" in found and set(found) <= {"year", "published", "created", "birth", "start", "end", "built"}:
        return "year"
    if "date" in found and _SPAN_OF_DAYS.search(name):
        return found[-1] if found[-1] not in ("date", *_MOMENTS) else "duration"
    if "date" in found or (found and found[-1] == "time" and not _MOMENTS.isdisjoint(found)):
        return "date"
    return None


def _last_concept(name: str, found: Terms) -> str:
    if re.search(r"(?:ed|due|paid|sold)$", name) and len(found) > 1 and found[-2] in _DATA["kinds"]["number"].split():
        return found[-2]  # An amount due, or a sum awarded.
    if found[-2:] in (("phone", "number"), ("fax", "number")):
        return found[-2]
    if found[-1:] == ("number",) and re.search(r"\b(?:number|no\.?) of\b", name, re.IGNORECASE):
        return "count"
    return next((term for term in reversed(found) if not term.isdecimal()), "")


@lru_cache(5000)
def kind_of(name: str) -> Kind | None:
    concept = head(name)
    kinds: dict[Kind, str] = _DATA["kinds"]
    return next((kind for kind, concepts in kinds.items() if concept in concepts.split()), None)


@lru_cache(50_000)
def closeness(one: str, other: str) -> float:
    if one == other:
        return 1.0
    if frozenset((one, other)) in _pairs("near"):
        return NEAR
    short, long = sorted((one, other), key=len)
    if short.isdecimal() or (short in _CONCEPTS and long in _CONCEPTS):
        return 0.0
    if short.isascii():
        return 0.85 if len(short) >= 4 and long.startswith(short) and len(long) - len(short) <= 4 else 0.0
    return 0.85 if len(short) >= 2 and short in long else 0.0


def conflicts(wanted: Terms, offered: Terms) -> bool:
    """Whether the offered name says that the value is another thing: an end for a start, 2001 for 1951."""
    asked, said = set(wanted) - set(offered), set(offered) - set(wanted)
    if any(term.isdecimal() for term in asked) and any(term.isdecimal() for term in offered):
        return True
    return any(frozenset((one, other)) in _pairs("exclusive") for one in asked for other in said)


@cache
def has_opposites(term: str) -> bool:
    return any(term in pair for pair in _pairs("exclusive"))


def similarity(wanted: Terms, offered: Terms, slight: frozenset[str] = frozenset()) -> float:
    """From 0 to 1. `slight` are further terms that hardly narrow a name, such as the description's subject."""
    if not wanted or not offered or conflicts(wanted, offered):
        return 0.0
    met = _share(wanted, offered, slight)
    if not met or (is_marked(wanted) and not is_marked(offered)):
        return 0.0
    is_partial = met < 1
    if is_marked(offered) and not is_marked(wanted):
        met *= _UNASKED
    if name_other_things(wanted, offered, slight):
        met *= _OTHER_HEAD
    other_head = offered[-1] in _CONCEPTS and not is_slight(offered[-1], slight)
    if other_head and is_partial and not any(closeness(offered[-1], term) for term in wanted):
        met *= _OTHER_HEAD
    return met * (1 - _SURPLUS_COST * (1 - _share(offered, wanted, slight)))


def name_other_things(wanted: Terms, offered: Terms, slight: frozenset[str]) -> bool:
    """Both say whose value it is, in words that we know to differ: the count of teachers is not that of pupils."""
    asked, said = ([t for t in name[:-1] if is_concept(t) and not is_slight(t, slight)] for name in (wanted, offered))
    return bool(asked and said) and not any(closeness(one, other) for one in asked for other in offered)


def is_slight(term: str, slight: frozenset[str]) -> bool:
    return term in slight or term in things() or term == "name"


def _share(these: Terms, those: Terms, slight: frozenset[str]) -> float:
    """How much of one name the other has. The last term is the head, and counts most."""
    weights = [
        _THING_WEIGHT if is_slight(term, slight) else 1.0 if term == these[-1] else _MODIFIER_WEIGHT for term in these
    ]
    free = [other for other in those if other not in these]
    met = [1.0 if term in those else max((closeness(term, other) for other in free), default=0.0) for term in these]
    return sum(weight * close for weight, close in zip(weights, met, strict=True)) / sum(weights)


@lru_cache(50_000)
def are_kin(one: str, other: str) -> bool:
    """Whether one is a general word for the other, as "company" is for a supplier."""
    families = ((set(general.split()), set(members.split())) for general, members in _DATA["families"].items())
    return any({one, other} <= general | members and general & {one, other} for general, members in families)


@cache
def looks(concept: str) -> re.Pattern[str] | None:
    return re.compile(_DATA["looks"][concept], re.IGNORECASE) if concept in _DATA["looks"] else None


def bare_label(label: str) -> Terms:
    concept = _DATA["bare_labels"].get(label.casefold())
    return (concept,) if concept else ()


def second_sense(name: str) -> str | None:
    sense: str | None = _DATA["second_senses"].get(name.casefold().removesuffix("s"))
    return sense


@cache
def is_count(concept: str) -> bool:
    return concept in _DATA["counts"]["concepts"].split()


def is_plausible(concept: str, number: float) -> bool:
    least, most = _DATA["ranges"].get(concept, (number, number))
    return bool(least <= number <= most) and not (is_count(concept) and number % 1)


@cache
def measure_of(concept: str) -> str | None:
    """What the units of such a value measure: a salary is in the units of a price."""
    return next((measure for measure in _DATA["units"] if concept in measured_as(measure)), None)


def measured_as(concept: str) -> list[str]:
    return [concept, *_DATA["measured_as"].get(concept, "").split()]
