"""For a field that no name fits: the one labelled value, of those that are left, that is akin to it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from statistics import mean

from gleanwell.agents.candidates.candidate import Candidate, Offer
from gleanwell.agents.drivers.builtin.choosing.ranking import ENOUGH, Fit, rank, weigh
from gleanwell.agents.drivers.builtin.choosing.shaping import shapes
from gleanwell.agents.drivers.builtin.choosing.signals import FLAWS, Aim
from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.agents.drivers.builtin.words.lexicon import Terms, closeness, terms
from gleanwell.extraction.text import fold

# These say only what sort of value it is. The words before them say what it is.
_CLASSIFIERS = frozenset({"name", "title", "number", "id", "code", "count"})
_GROUPED_BY = ("category", "region", "district", "county", "state", "country", "city", "department", "committee")
_ROW_NAMES = ("model", "role", "species", "school", "hospital", "station", "library", "park", "medicine", "vehicle")
_SOMEBODY = ("person", "company", "organisation")
_UNIT = re.compile(r"\s*[(（\[].*")
# So many of a column's values have to have a look, or differ from each other, for the column to.
_MOST = 0.8
_GOOD_FORM = 0.85
# How near a kinship is. Only the nearest counts, and only if one value alone has it.
_BY_WORDS, _BY_LOOKS, _BY_PLACE = 2, 2, 1


def in_second_sense(aim: Aim, offer: Offer, taken: list[Fit], only_filters: bool) -> Fit | None:
    """A range of dates can also be tested on a year."""
    sense, kind = lexicon.second_sense(aim.wanted.words), aim.wanted.kind
    if only_filters and kind == "date":
        sense, kind = aim.wanted.words.replace("date", "year"), None
    if aim.wanted.label or not sense:
        return None
    fits = rank(Aim(aim.wanted.model_copy(update={"words": sense, "kind": kind}), aim.slight), offer)
    fits = [fit for fit in fits if fit.signals["name"] >= ENOUGH]
    free = [fit for fit in fits if fit.score >= ENOUGH and _is_free(fit, taken)]
    return free[0] if free and not any(map(free[0].is_rival, free[1:])) else None


def _is_free(fit: Fit, taken: list[Fit]) -> bool:
    return not any(other.rule.source == fit.rule.source or fit.agreement(other) == 1 for other in taken)


def nearest_kin(aim: Aim, offer: Offer, taken: list[Fit], asked_first: bool) -> Fit | None:
    """Its score is the least that is accepted, so that a later stage which names the field outright takes it over."""
    if aim.wanted.label or aim.kind == "url":
        return None
    found: dict[str, tuple[int, Fit]] = {}
    leading = _leading(offer)
    for label, candidate in (*_labelled(offer), *_group_headings(aim, offer)):
        for fit in _fits(aim, candidate, offer):
            if _is_free(fit, taken) and (nearness := _nearness(aim, label, fit, candidate is leading, asked_first)):
                found.setdefault(repr(fit.values), (nearness, fit))
    for candidate in _unlabelled(offer) if not found else ():
        is_name = asked_first and (_is_unknown(aim) or aim.concept in _ROW_NAMES) and "heading" in candidate.traits
        for fit in _fits(aim, candidate, offer) if is_name or lexicon.looks(aim.concept) else ():
            if _is_free(fit, taken) and not fit.gaps and (is_name or _has_the_looks(aim, fit)):
                found.setdefault(repr(fit.values), (_BY_PLACE, fit))
    most = max((nearness for nearness, _ in found.values()), default=0)
    nearest = [fit for nearness, fit in found.values() if nearness == most]
    if len(nearest) != 1:
        return None
    return replace(nearest[0], score=ENOUGH, signals=nearest[0].signals | {"role": 0.0, "kinship": 1.0})


def _labelled(offer: Offer) -> Iterator[tuple[str, Candidate]]:
    for candidate in offer.candidates:
        label = next((name.text for name in candidate.names if name.origin in ("label", "key")), None)
        if label and not candidate.traits & {*FLAWS, "link", "image", "file_name"} and candidate.placement > 0.8:
            yield label, candidate


def _unlabelled(offer: Offer) -> Iterator[Candidate]:
    for candidate in offer.candidates if offer.rule else ():
        is_plain = not candidate.traits & {*FLAWS, "link", "image", "file_name", "group"}
        if is_plain and not any(name.origin in ("label", "key") for name in candidate.names) and candidate.is_sound:
            yield candidate


def _group_headings(aim: Aim, offer: Offer) -> Iterator[tuple[str, Candidate]]:
    """Headings over runs of rows carry no label. They are taken to be the sort of thing that rows are grouped by."""
    for candidate in offer.candidates if any(_akin(aim.concept, sort) for sort in _GROUPED_BY) else ():
        if candidate.traits == {"group"}:
            values = offer.values(candidate.rule)
            are_words = all(value and not re.search(r"\d", str(value)) for value in values)
            if are_words and 1 < len(set(map(str, values))) <= len(values) / 2:
                yield aim.wanted.words, candidate


def _leading(offer: Offer) -> Candidate | None:
    """The first column of words that differ from row to row, which is what the rows are called."""
    for _, candidate in _labelled(offer) if offer.rule else ():
        texts = [str(value) for value in offer.values(candidate.rule) if value is not None]
        if texts and mean(len(re.findall(r"[^\W\d]", text)) > len(text) / 2 for text in texts) >= _MOST:
            is_slug = all(re.fullmatch(r"[a-z\d_/:.-]+", text) for text in texts)
            if len(set(texts)) >= len(offer.records) / 2 and not is_slug:
                return candidate
    return None


def _fits(aim: Aim, candidate: Candidate, offer: Offer) -> list[Fit]:
    fits = [weigh(aim, candidate, shape, offer, 0.0) for shape in shapes(aim.wanted, candidate, offer)]
    kinds = (None, "long_text", "number") if not aim.wanted.kind else ()
    suits = [fit for fit in fits if aim.kind in (fit.kind, *kinds) and fit.signals["form"] >= _GOOD_FORM]
    return suits if suits and suits[0].undecided else suits[:1]


def _nearness(aim: Aim, label: str, fit: Fit, is_leading: bool, asked_first: bool) -> int:
    label, is_percentage = _UNIT.sub("", label) or label, "%" in label
    said, its_head = terms(label), lexicon.head(label)
    if not said or _is_ruled_out(aim.terms, said):
        return 0
    by_words = _is_akin_in_words(aim, label, fit) or _is_short_for(aim.wanted.words, label)
    is_open = not lexicon.is_name(its_head) or lexicon.is_slight(its_head, aim.slight)
    is_general = (
        not set(aim.narrowing) - {aim.concept} or aim.kind == "number" or aim.wanted.words.isascii() != label.isascii()
    )
    by_looks = (by_words or (is_general and (is_open or _akin(aim.concept, its_head)))) and _has_the_looks(aim, fit)
    by_looks = by_looks or (aim.concept == "rate" and is_percentage)
    by_place = is_leading and fit.kind == "text" and _is_the_rows_name(aim, said, fit, asked_first)
    return _BY_WORDS * by_words + _BY_LOOKS * by_looks + _BY_PLACE * by_place


def _is_akin_in_words(aim: Aim, label: str, fit: Fit) -> bool:
    head, its_head, said = lexicon.head(aim.wanted.words), lexicon.head(label), terms(label)
    asked, offered = _narrowing(aim.terms, head, aim), _narrowing(said, its_head, aim)
    if label.casefold().endswith(" by") and (aim.wanted.words.startswith("who ") or head in _SOMEBODY):
        return fit.kind == "text"
    if head not in _CLASSIFIERS:
        if fit.kind == "text" and aim.kind == "number":
            return set(said) <= set(asked)
        is_open = not any(lexicon.is_concept(term) or term.isdecimal() for term in set(said) - set(asked))
        is_part = not set(said).isdisjoint(asked) and (set(said) <= set(asked) or (is_open and fit.kind == "number"))
        return is_part or (_akin(head, its_head) and not _clash(aim, label, asked, offered))
    if fit.kind != ("number" if head == "count" else "text"):
        return False
    if _related(tuple(set(aim.terms) - _CLASSIFIERS), said):
        return len(said) == 1 or _akin(head, its_head)
    # A bare "Name", "ID" or "#" is the row's own, unless it only counts the rows.
    is_own = not offered and not any(lexicon.is_name(term) or lexicon.is_identifier(term) for term in asked)
    is_serial = [str(value) for value in fit.values[:3]] == ["1", "2", "3"]
    return head != "count" and _akin(head, its_head) and is_own and not is_serial


def _is_short_for(words: str, label: str) -> bool:
    """One is the other with some of it left out: 最低月费 for 最低月收费, "DOB" for "date of birth", "Amt"."""
    short, long = sorted((fold(re.sub(r"\W", "", words)), fold(re.sub(r"\W", "", label))), key=len)
    if not re.search(".*".join(map(re.escape, short)), long) or not short:
        return False
    if not short.isascii():
        return len(short) >= max(len(long) / 2, 2) and short[-1] == long[-1]
    initials = "".join(word[0] for word in max(words, label, key=len).casefold().split())
    is_contracted = short[0] == long[0] and not re.search("[aeiou]", short[1:]) and " " not in words + label
    is_cut = len(short) > 2 and long.startswith(short) and " " not in words + label and not lexicon.is_known(short)
    return short == initials or is_cut or (is_contracted and len(short) > 2 and not lexicon.is_known(short))


def _has_the_looks(aim: Aim, fit: Fit) -> bool:
    look = lexicon.looks(aim.concept)
    texts = [str(value) for value in fit.values if value is not None] if fit.kind == "text" else [fit.candidate.seen]
    return look is not None and mean(bool(look.search(text)) for text in texts) >= _MOST


def _is_ruled_out(asked: Terms, said: Terms) -> bool:
    lacks_figure = any(term.isdecimal() and term not in said for term in asked)
    return lacks_figure or lexicon.conflicts(asked, said) or lexicon.is_marked(asked) != lexicon.is_marked(said)


def _narrowing(words: Terms, head: str, aim: Aim) -> Terms:
    return tuple(term for term in words if term != head and not lexicon.is_slight(term, aim.slight))


def _akin(one: str, other: str) -> bool:
    return bool(closeness(one, other)) or lexicon.are_kin(one, other)


def _related(these: Terms, those: Terms) -> bool:
    return any(_akin(one, other) or _is_short_for(one, other) for one in these for other in those)


def _clash(aim: Aim, label: str, asked: Terms, offered: Terms) -> bool:
    """Both say which one they are, and differently. Across languages, only words that we know can be seen to differ."""
    if aim.wanted.words.isascii() != label.isascii():
        asked, offered = (tuple(filter(lexicon.is_concept, words)) for words in (asked, offered))
    return bool(asked and offered) and not _related(asked, offered)


def _is_the_rows_name(aim: Aim, said: Terms, fit: Fit, asked_first: bool) -> bool:
    """Whether the field is "the drug name" or "the reservoir" of rows that are drugs or reservoirs."""
    asked = [term for term in aim.terms if term not in ("name", "title")]
    words = fold(re.sub(r"(?i)\b(?:name|title)\b|名[称字]?$", "", aim.wanted.words))
    in_values = words and mean(words in fold(str(value)) for value in fit.values) >= 0.5
    is_bare = all(lexicon.is_slight(term, aim.slight) or not lexicon.is_concept(term) for term in said)
    is_spoken_of = set(asked) <= aim.slight or not any(map(lexicon.is_name, asked))
    is_name = lexicon.head(aim.wanted.words) in ("name", "title") or (asked_first and _is_unknown(aim))
    return bool(in_values) or (is_name and is_bare and is_spoken_of)


def _is_unknown(aim: Aim) -> bool:
    """People ask first for what a row is, and in a word of their own field, which no list of words can have."""
    words = aim.wanted.words
    is_compound = not words.isascii() and 1 < len(words) < 4 and not all(map(lexicon.is_concept, aim.terms))
    if lexicon.unit_of(words.partition(" ")[0]) or " of " in words or " per " in words:
        return False
    return aim.kind is None and len(words) > 1 and (is_compound or not any(map(lexicon.is_concept, aim.terms)))
