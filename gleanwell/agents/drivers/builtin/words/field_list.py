"""Finds the list of fields in what is left of a description once its other phrases are taken out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from gleanwell.agents.drivers.builtin.words.lexicon import head, is_known, is_modifier, is_name, simplified, things
from gleanwell.agents.drivers.builtin.words.patterns import grammar, groups, is_chinese

GAP = "¦"
"""Stands where a phrase was taken out."""
NOTE = re.compile("[\ue000-\uf8ff]")
"""One private-use character stands for each note on a field."""

_SENTENCE = re.compile(
    r"(?:[^\n.!?;:。！？；：—]|(?<=\bno)\.(?=,| [a-z])|(?-i:(?<=\b[A-Z])\.(?= [a-z]))|\.(?=\w)|(?<=\d):(?=\d))+",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(
    r"(?:\s*(?:[,，、]|\b(?:and|plus|as well as|along with|together with)\b|\s[&+/]\s"
    r"|以及|还有|[和及与]|跟(?![踪进])))+\s*",
    re.IGNORECASE,
)
_ARTICLE = re.compile(
    r"\s*(?:(?:the|its|their|an?|his|her|any|also|then|each one['’]s)\b\s*|[-*•]\s*|\d[.)]\s+)*", re.I
)
_LIST_OF = re.compile(r"list of (?=\w+s\b(?! (?:at|on|in)\b))", re.IGNORECASE)
_QUANTITY = re.compile(r"\b(?:number|no\.?|count|amount|type) $", re.IGNORECASE)
_TERSE = re.compile(
    r"(?:^|[:—⌂>] ?)(?:(?:get|grab|scrape|need|want) )?(?P<list>[a-z]+(?: [a-z]+){2,}?)"
    r"(?= (?:from|of|for|at|on|pl[sz]|please)\b| ?[⌂.]|$)",
    re.IGNORECASE | re.MULTILINE,
)
_TAIL = re.compile(r"\w+(?: (?!and\b)\w+){0,2}?(?=,| and\b| (?:from|for|of|at) ⌂|\s*[.;]|\s*$)")
# With one of these between two names, the second starts a list or a clause of its own.
_STARTS_ANEW = re.compile(r"\b(?:with|which|is|are)\b")
_TRIM = "> \t\"'“”‘’「」-–*•"
# Longer runs of words are clauses, not the names of fields.
_MOST_WORDS, _MOST_CHARACTERS, _MOST_ASIDE_WORDS = 6, 14, 4

Span = tuple[int, int]


@dataclass
class _Run:
    sentence: Span
    items: list[Span] = field(default_factory=list)


def field_spans(text: str) -> list[Span]:
    """Where the name of each field stands, its notes included."""
    folded = _joined(simplified(text))
    runs = [run for sentence in _SENTENCE.finditer(folded) for run in _runs(folded, sentence.span())]
    scored = [(score, run) for run in runs if (score := _score(folded, run)) > 0]
    if not scored:
        return []
    best = max(scored, key=lambda pair: pair[0])[1]
    likely = [run for run in runs if _score(folded, run) > 0 or _is_an_afterthought(folded, run)]
    items = [item for run in likely if run is best or _adds_to(folded, run, best) for item in run.items]
    return _told_apart(folded, sorted({*items, *_rest_of_list(folded, best, runs)}))


def _rest_of_list(text: str, best: _Run, runs: list[_Run]) -> Iterator[Span]:
    """One item that we cannot read must not cut a list in two, or the fields beyond it would be lost unnoticed."""
    own = [run for run in runs if run.sentence == best.sentence]
    at = next(n for n, run in enumerate(own) if run is best)
    for side in (own[:at][::-1], own[at + 1 :]):
        for near, far in pairwise([best, *side]):
            start, end = min(near.items[-1][1], far.items[-1][1]), max(near.items[0][0], far.items[0][0])
            between = text[start:end]
            is_listed = _SEPARATOR.search(between) and not re.search(f"[⌂{GAP}，]", between)
            is_listed = is_listed and not (_STARTS_ANEW.search(between) or grammar("asks").search(between))
            if not is_listed or not any(_is_a_field(text[a:b]) for a, b in far.items):
                break
            yield from far.items
            yield from filter(None, (_opening(text, *piece) for piece, _ in _pieces(text, (start, end))[1:-1]))


def _is_a_field(words: str) -> bool:
    return is_known(words) and head(words) not in things() | {"pages", "file", "site"}


def _told_apart(text: str, items: list[Span]) -> list[Span]:
    """Beside "points against", "points for" needs its last word."""
    names = [text[start:end].strip().casefold() + " " for start, end in items]
    tails = (_TAIL.match(text, end) for _, end in items)
    return [
        (start, tail.end() if tail and sum(other.startswith(name) for other in names) > 1 else end)
        for (start, end), name, tail in zip(items, names, tails, strict=True)
    ]


def with_commas(text: str) -> str:
    """A terse list has only spaces between its fields: "title date author from …". Each has to be known to us."""
    for found in _TERSE.finditer(text):
        names, words = [""], found["list"].split()
        for word, following in zip(words, [*words[1:], ""], strict=True):
            names[-1] += f" {word}"
            if following and not is_modifier(word, following):
                names.append("")
        if len(names) > 2 and all(map(is_known, names)):
            return text[: found.start("list")] + ",".join(names).lstrip() + text[found.end("list") :]
    return text


def _joined(text: str) -> str:
    """Makes one word of a name whose small words would end it, such as "where it is held". Every place stays."""

    def join(found: re.Match[str]) -> str:
        after = groups(found).get("after")
        is_name = after is None or (is_known(after) and not grammar("lead").match(after))
        return re.sub(r"\W", "_", found[0]) if is_name else found[0]

    listed = re.sub(r"\b[^\W\d]+(?:/[^\W\d]+){2,}", lambda found: found[0].replace("/", ","), text)
    listed = re.sub(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])", "、", listed) if _is_spaced(listed) else listed
    return grammar("one_name").sub(join, grammar("zh_whole").sub(lambda word: "字" * len(word[0]), listed))


def _is_spaced(text: str) -> bool:
    """Whether a Chinese list has spaces between its items."""
    return "、" not in text and bool(re.search(r"[\u4e00-\u9fff] [\u4e00-\u9fff]{2,6} [\u4e00-\u9fff]", text))


def _runs(text: str, sentence: Span) -> list[_Run]:
    """Each stretch of items that nothing but separators divides."""
    runs = [_Run(sentence)]
    for (start, end), joined in _pieces(text, sentence):
        if runs[-1].items and not joined:
            runs.append(_Run(sentence))
        if runs[-1].items:
            item = _opening(text, start, end) or _wordy_item(text, start, end, runs[-1])
            if item:
                runs[-1].items.append(item)
                if not _may_open_a_list(text[item[1] : end]):
                    continue
                start = item[1]
            runs.append(_Run(sentence))
        if (item := _closing(text, start, end)) and not _introduces(text, start, item):
            runs[-1].items.append(item)
        elif item := _lone(text, start, end):
            runs += [_Run(sentence, [item]), _Run(sentence)]
    return [run for run in runs if run.items]


def _introduces(text: str, start: int, item: Span) -> bool:
    """As "For each post," does."""
    opening, words = text[start : item[0]], text[slice(*item)]
    is_about_rows = not _is_a_field(words) or opening.strip().casefold() == "both"
    return is_about_rows and bool(grammar("introduces").fullmatch(opening.rstrip()))


def _may_open_a_list(rest: str) -> bool:
    """What follows a name may only say more of it, as in "the summary under the headline", and the list goes on."""
    is_aside = len(rest.split() if rest.isascii() else rest) <= _MOST_ASIDE_WORDS and not re.search(
        f"[⌂{GAP}]|each|every|all", rest
    )
    return bool(rest.strip(_TRIM + GAP)) and not (is_aside and not grammar("asks").search(rest))


def _pieces(text: str, sentence: Span) -> list[tuple[Span, bool]]:
    """Each with whether it may carry on a list. Where 、 divides the items, a Chinese comma ends them."""
    start, end = sentence
    commas_divide = not re.search("、", text[start:end]) and (
        text.count("，", start, end) > 1 or not re.search("[和及与]", text[start:end])
    )
    pieces, joined = [], True
    for separator in _SEPARATOR.finditer(text, start, end):
        pieces.append(((start, separator.start()), joined))
        start, joined = separator.end(), commas_divide or separator[0].strip() != "，"
    return [*pieces, ((start, end), joined)]


def _opening(text: str, start: int, end: int) -> Span | None:
    """The name that a piece starts with."""
    if is_chinese(text[start:end]):
        stop = grammar("zh_trail").search(text, start, end)
        end = stop.start() if stop else end
        leads = [lead for lead in grammar("zh_lead").finditer(text, start, end) if _is_lead(text, lead, end)]
        return (
            None if any(lead[0] != "的" for lead in leads) else _named(text, leads[-1].end() if leads else start, end)
        )
    start = _skip_articles(text, start, end)
    start = listed.end() if (listed := _LIST_OF.match(text, start, end)) else start
    stops = [stop for stop in grammar("trail").finditer(text, start, end) if not _is_quantity(text, stop)]
    end = next((stop.start() for stop in stops if stop.start() > start or not stop[0].endswith("ed")), end)
    owned = re.search(r"['’]s ", text[start:end])
    start += owned.end() if owned and not _owns_a_field(text[start : start + owned.start()]) else 0
    # Within a name, "list" or "record" is a noun.
    name = grammar("verb_or_noun").sub("", re.sub(r"['’]s ", " ", text[start:end]))
    return None if grammar("lead").search(name) else _named(text, start, end)


def _wordy_item(text: str, start: int, end: int, run: _Run) -> Span | None:
    """What stands in a list of fields is one of them, whatever small words it has. It must not go unnoticed."""
    if pointer := re.search(rf"(?: (?:from|for|of|at|on|in|off))? ?[⌂{GAP}]", text[start:end]):
        end = start + pointer.start()
    is_last, start = bool(re.search(r"(?:\band|[、和及与])\s*$", text[:start])), _skip_articles(text, start, end)
    words = text[start:end].strip()
    if len(run.items) < 2 or grammar("asks").search(words.replace(" with ", " ")) or grammar("limits").search(words):
        return None
    is_name = is_known(words.split(" ")[0]) or words in ("when", "where", "who")
    is_name = is_name or ((is_last or is_known(words)) and not grammar("clause_start").match(words))
    return _named(text, start, end) if is_name and (is_last or _SEPARATOR.match(text, end)) else None


def _closing(text: str, start: int, end: int) -> Span | None:
    """The name that a piece ends with."""
    if is_chinese(text[start:end]):
        leads = [lead for lead in grammar("zh_lead").finditer(text, start, end) if _is_lead(text, lead, end)]
        start = leads[-1].end() if leads else start
        return None if grammar("zh_trail").search(text, start, end) else _named(text, start, end)
    leads = [
        lead
        for lead in grammar("lead").finditer(text[start:end])
        if not (lead[0][0] in "'’" and _owns_a_field(text[start : start + lead.start()]))
    ]
    start = _skip_articles(text, start + (leads[-1].end() if leads else 0), end)
    stops = [stop for stop in grammar("trail").finditer(text, start, end) if not _is_quantity(text, stop)]
    return (
        _known_ending(text, stops[-1].end(), end)
        if stops
        else _named(text, start, end) or _known_ending(text, start, end)
    )


def _known_ending(text: str, start: int, end: int) -> Span | None:
    """A piece whose opening we cannot read may still end in a field's name, where a list goes on from it."""
    words = list(re.finditer(r"\S+", text[start:end]))
    following = _SEPARATOR.match(text, end)
    if not words or not following or grammar("limits").search(text[:end].rpartition(",")[2]):
        return None
    if not _is_a_field(words[-1][0]):
        return None
    has_modifier = len(words) > 1 and is_known(words[-2][0])
    return start + words[-1 - has_modifier].start(), end


def _owns_a_field(before: str) -> bool:
    """ "The author's name" is the author. In "each author's name", the authors are the rows."""
    found = re.search(r"(?<!each )(?<!every )\b(\w+)$", before, re.IGNORECASE)
    return bool(found and is_name(head(found[1])) and head(found[1]) not in things())


def _lone(text: str, start: int, end: int) -> Span | None:
    """A single field in the middle of a piece: "get the price of each book"."""
    for lead in grammar("zh_lead" if is_chinese(text[start:end]) else "lead").finditer(text[start:end]):
        item = _opening(text, start + lead.end(), end)
        whose = item and re.match(r"\s*(?:of|for)\b|[\u4e00-\u9fff]", text[item[1] : end])
        if item and whose and (is_known(text[slice(*item)]) or _is_of_every(text, item)):
            return item
    return None


def _is_of_every(text: str, item: Span) -> bool:
    """In "the zork of every notice" and "for every notice, get the zork", zork is a field whatever it means."""
    before, after = text[: item[0]], text[item[1] :]
    is_last = re.search(r"(?i)\bfor (?:every|each)\b[^.]*$", before) and not after.strip(f"{_TRIM}{GAP}.")
    is_asked = re.search(r"(?i)\bthe $", before) and (is_last or re.match(r"\s*(?:of|for) (?:every|each)\b", after))
    return (
        bool(is_asked)
        and not grammar("many").search(text[slice(*item)])
        and text[slice(*item)].strip() not in ("data", "details", "contents")
    )


def _is_lead(text: str, lead: re.Match[str], end: int) -> bool:
    """要 ends 摘要 and 主要, and there it is no verb."""
    inside_word = lead[0] == "要" and text[lead.start() - 1 : lead.start()] in ("摘", "概", "纪", "主", "提", "重")
    return not inside_word and not text.startswith("要求", lead.start(), end)


def _is_quantity(text: str, stop: re.Match[str]) -> bool:
    bare = stop[0].lower() == "of" and _skip_articles(text, stop.end(), len(text)) <= stop.end() + 1
    return (
        bare
        and bool(_QUANTITY.search(text, 0, stop.start()))
        and not re.match(r" (?:every|each|all|⌂)", text[stop.end() :])
    )


def _skip_articles(text: str, start: int, end: int) -> int:
    found = _ARTICLE.match(text, start, end)
    return found.end() if found else start


def _named(text: str, start: int, end: int) -> Span | None:
    name = NOTE.sub("", text[start:end]).strip(_TRIM)
    short = len(name) <= _MOST_CHARACTERS if is_chinese(name) else len(name.split()) <= _MOST_WORDS
    return (start, end) if short and not name.endswith(" ones") and re.search(r"[^\W\d]", name) else None


def _score(text: str, run: _Run) -> float:
    """Above zero for a run that is likely to name fields: several items, known words, a verb that asks for them."""
    known = sum(is_known(text[start:end]) for start, end in run.items)
    before = text[run.sentence[0] : run.items[0][0]]
    asked = bool(grammar("asks").search(before))
    alone = not before.strip(_TRIM + GAP)
    if len(run.items) == 1:
        direct = re.search(r"(?:\b(?:the|its|their)|['’]s|的|要)\s*$", before, re.IGNORECASE)
        rest = text[run.items[0][1] : run.sentence[1]]
        owns = re.match(r"\s*(?:of|for) ", rest) or re.search(r"\b(?:its|their|with)\b|['’]s|的|要", before)
        return 0.5 if ((known and owns) or _is_of_every(text, run.items[0])) and asked and direct else 0
    return len(run.items) + known + asked + alone - 2 * (not (known or asked or alone))


def _is_an_afterthought(text: str, run: _Run) -> bool:
    start, end = run.items[0]
    return is_known(text[start:end]) and bool(grammar("also").search(text, max(start - 10, 0), start))


def _adds_to(text: str, run: _Run, best: _Run) -> bool:
    """A second list counts when it is asked for in so many words: "and from each PDF, the value and the date"."""
    before = text[run.sentence[0] : run.items[0][0]]
    known = all(is_known(text[start:end]) for start, end in run.items)
    if len(run.items) > 1 and known and grammar("asks").search(before):
        return True
    after_best = text[max(best.items[-1][1], run.sentence[0]) : run.items[0][0]]
    return run.items[0][0] > best.items[-1][1] and bool(
        grammar("also").search(after_best) or (known and len(run.items) > 1)
    )
