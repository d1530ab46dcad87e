"""The features that set each answer against its rivals, and those that join several others into one judgement."""

from __future__ import annotations

from collections.abc import Sequence
from math import log1p
from typing import TYPE_CHECKING

from gleanwell.agents.drivers.builtin.ranking.naming import NAMED
from gleanwell.agents.drivers.builtin.ranking.weights import Features, lead, mean
from gleanwell.extraction.matching import shared_words

if TYPE_CHECKING:
    from gleanwell.agents.drivers.builtin.ranking.fields import Answer

# Answers are compared with each other on so many rows.
_ROWS = 5
_LEADS = "name trusted_name name_spelling name_words name_covers name_schema sources second_opinion in_title in_link like_examples".split()  # noqa: E501
_FIRM = ("label", "caption", "key", "schema", "markup")
# A number that nothing names, in a text longer than this, is just a number in a sentence.
_PROSE = 60
_HALF_NAMED = 0.6


def compared(found: Sequence[Answer]) -> list[Features]:
    """All the features of each answer."""
    rows = [n for n in range(len(found[0].values) if found else 0) if any(each.texts[n] for each in found)][:_ROWS]
    fitting = [each for each in found if each.features["misfit"] < 0.5 and not each.features["implausible"]]
    result = []
    for answer in found:
        rivals = [other for other in fitting if other is not answer]
        known = answer.features | _leads(answer, rivals) | _among_peers(answer, rivals, rows[0])
        known |= _outranked(answer, rivals) | _nesting(answer, [other for other in found if other is not answer], rows)
        result.append(known | _joined(known) | _ruled_out(known))
    return result


def _leads(answer: Answer, rivals: list[Answer]) -> Features:
    others = [other.features for other in rivals]
    return {f"{name}_lead": lead(name, answer.features, others) for name in _LEADS}


def _among_peers(answer: Answer, rivals: list[Answer], row: int) -> Features:
    """Its peers are named at least as well."""
    own = answer.features
    peers = [other for other in rivals if other.features["name"] >= own["name"] - 0.1]
    texts = [str(each.values[row]) for each in peers if each.kind == answer.kind == "long_text"]
    return {
        "peers": log1p(len(peers)),
        "nearer_peers": log1p(sum(other.features["nearness"] > own["nearness"] for other in peers)),
        "longer_peers": log1p(sum(other.features["length"] > own["length"] for other in peers)),
        "earlier_peers": log1p(sum(other.texts[row] < answer.texts[row] for other in peers if other.kind == "date")),
        "larger_peers": log1p(sum(other.features["magnitude"] > own["magnitude"] for other in peers)),
        "like_peers": mean([shared_words(str(answer.values[row]), text) for text in texts]),
    }


def _outranked(answer: Answer, rivals: list[Answer]) -> Features:
    """Another has the field's very label, is the plain date where this is a closing one, or is this link's title."""
    own, others = answer.features, [other.features for other in rivals]
    titles = (other for other in others if "gives_text" in other and other["titled"] and other["variety"] > 0.5)
    has_heading = any((each["heading"] or each["titled"]) and each["own"] for each in (own, *others))
    is_opening = own["opening"] and _is_plain(own) and own["has_digit"] < 0.5
    is_unasked_link = answer.kind == "url" and "wants_url" not in own
    return {
        "label_elsewhere": not own["own_label"] and any(map(_is_settled, others)),
        "other_kind": not own["name_unmarked"] and any(o["name_unmarked"] and o["name"] >= NAMED for o in others),
        "opens_the_row": own["wants_heading"] and is_opening and not has_heading,
        "link_for_title": is_unasked_link and any(other["name"] >= max(own["name"], NAMED) for other in titles),
    }


def _is_settled(known: Features) -> bool:
    return bool(known["own_label"] and known["uncut"] and known["whole"] and known["misfit"] < 0.5)


def _nesting(answer: Answer, rivals: list[Answer], rows: list[int]) -> Features:
    """Whether it holds other answers, is held by them, or is one of them with gaps."""
    inner = [other for other in rivals if _holds(answer, other, rows)]
    holders = [other for other in rivals if _holds(other, answer, rows)]
    is_declared = any(map(_is_declared, (answer, *inner, *holders)))
    features: Features = {"declared_elsewhere": not is_declared and any(map(_is_declared, rivals))}
    return features | _as_holder(answer, inner) | _as_held(answer, holders) | _as_variant(answer, rivals, rows[0])


def _as_holder(answer: Answer, inner: list[Answer]) -> Features:
    name = answer.features["name"]
    apart = [other for other in inner if other.features["untrimmed"] and other.features["uncut"]]
    return {
        "wraps_heading": not answer.features["single"] and any(map(_is_a_heading, inner)),
        "holds_as_named": any(other.features["name"] >= name - 0.1 for other in apart),
        "holds_named": max((other.features["name"] for other in apart), default=-1),
        "holds_piece": any(other.features["name"] >= name - 0.1 for other in inner if other not in apart),
        "holds_plain": log1p(sum(other.features["uncut"] and other.features["whole"] for other in inner)),
    }


def _as_held(answer: Answer, holders: list[Answer]) -> Features:
    own, outer = answer.features, [other.features for other in holders]
    return {
        "part_of_heading": not own["shown"] and any(each["page_title"] and each["single"] for each in outer),
        "held_by_named": max((each["name"] for each in outer), default=-1),
        "spells_a_link": answer.kind != "url" and _wants_any_link(own) and any("gives_url" in each for each in outer),
        "trims_a_link": not _is_an_element(answer) and any(_is_plain(each) and each["link_text"] for each in outer),
        "held_by_list": any(each["members_differ"] and each["name"] >= own["name"] - 0.1 for each in outer),
    }


def _as_variant(answer: Answer, rivals: list[Answer], row: int) -> Features:
    """Whether another has the same values, more or less fully."""
    fuller = [other for other in rivals if other.gaps < answer.gaps and other.agreement(answer) == 1]
    return {
        "first_of_many": any(_is_first_of(answer, other) for other in rivals),
        "has_extras": any(_adds_to_some(answer, other) for other in rivals),
        "completes_cut": any(_completes(answer, other, row) for other in rivals),
        "is_completed": any(_completes(other, answer, row) for other in rivals),
        "drops_decimals": any(_drops_decimals(answer, other) for other in rivals),
        "has_fuller": max((other.features["name"] - answer.features["name"] for other in fuller), default=-2),
    }


def _wants_any_link(known: Features) -> bool:
    return "wants_url" in known and not known["wants_narrowed"]


def _is_declared(answer: Answer) -> bool:
    """The page says for machines that this is the field."""
    return answer.features["name_schema"] >= NAMED and answer.features["misfit"] < 0.5


def _adds_to_some(answer: Answer, plain: Answer) -> bool:
    """It has the same texts as one plain element, with a mark such as "Sticky:" on a few of them."""
    pairs = [(a, b) for a, b in zip(answer.texts, plain.texts, strict=True) if a != b]
    is_rare = 0 < len(pairs) < len(answer.texts) / 2 and answer.kind == "text"
    return is_rare and _is_an_element(plain) and all(b and b in a for a, b in pairs)


def _drops_decimals(whole: Answer, exact: Answer) -> bool:
    """Shops often set a price's cents in an element of their own, beside the whole units."""
    if not whole.kind == exact.kind == "number":
        return False
    pairs = [(a, b) for a, b in zip(whole.values, exact.values, strict=True) if a != b]
    return bool(pairs) and all(isinstance(b, float) and b > 1 and a == int(b) for a, b in pairs)


def _is_first_of(one: Answer, every: Answer) -> bool:
    """A text that is cut into like parts, of which this is the first."""
    these, those = one.rule.source, every.rule.source
    is_same_place = getattr(these, "selector", "") == getattr(those, "selector", None) and one.kind == every.kind
    return is_same_place and getattr(those, "many", False) > getattr(these, "many", False)


def _completes(whole: Answer, cut: Answer, row: int) -> bool:
    opening = cut.texts[row].rstrip(".…")
    return cut.features["cut_short"] > whole.features["cut_short"] == 0 and whole.texts[row].startswith(opening or "…")


def _is_a_heading(answer: Answer) -> bool:
    return bool(answer.features["heading"]) and _is_plain(answer.features)


def _is_plain(known: Features) -> bool:
    """It is all of one element."""
    return all(known[name] for name in ("single", "whole", "uncut", "untrimmed"))


def _is_an_element(answer: Answer) -> bool:
    """A link in a table's cell is only a part of its column, and still all of that link."""
    known = answer.features
    return _is_plain(known) or bool(known["link_text"] and known["untrimmed"] and not answer.rule.steps)


def _holds(whole: Answer, part: Answer, rows: list[int]) -> bool:
    if whole.kind == "number":
        return False
    pairs = [(whole.texts[n], part.texts[n]) for n in rows if whole.texts[n] and part.texts[n]]
    return any(a != b for a, b in pairs) and all(b[:300] in a for a, b in pairs)


def _joined(known: Features) -> Features:
    is_whole = known["uncut"] * known["whole"]
    is_titled = max(known[name] for name in ("heading", "page_title", "titled", "named_title", "first_column"))
    is_plain_name = known["wants_a_name"] * known["single"] * (not known["has_label"])
    is_plain_link = _wants_any_link(known)
    is_headline = known["page_title"] and known["heading"] and is_whole and known["single"]
    is_named_otherwise = known["label_elsewhere"] or known["name_schema_lead"] < -0.1
    return {
        "named_fill": known["name"] * known["fill"],
        "named_whole": known["trusted_name"] * is_whole,
        "has_its_form": known["wants_a_form"] * known["single"] * (known["text_looks_right"] > 0.7),
        "settled_by_label": _is_settled(known),
        "heads_the_row": known["wants_heading"] * is_titled * (known["variety"] != 0),
        "only_heading": known["wants_the_row"] * known["heading"] * known["own"] * (known["name_lead"] > -_HALF_NAMED),
        "same_in_every_row": known["variety"] == 0 and max(known[f"name_{each}"] for each in _FIRM) < NAMED,
        "kind_in_value": is_plain_name * known["repeats_field"] * (known["variety"] > 0),
        "own_link": is_plain_link * max(known["variety"], 0),
        "titled_link": is_plain_link * max(known["heading"], known["titled"]),
        "one_of_several": known["wants_several"] * known["held_by_list"] * (not known["members"]),
        "has_what_is_unwanted": known["wants_less"] * (known["holds_as_named"] or known["holds_piece"]),
        "is_the_headline": known["wants_heading"] and is_headline and not is_named_otherwise,
        "declared_and_shown": known["shown"] and known["name_schema"] >= NAMED,
        "declared_heading": known["wants_heading"] and known["heading"] and known["name_schema"] >= NAMED,
        "labelled_exactly": known["name_exact"] == 1 and is_whole and known["misfit"] < 0.5,
        "text_above_all": known.get("gives_text", 0) * (not known["own"]) * (known["variety"] == 0),
        "page_left_blank": known["whole_page"] * (1 - known["fill"]),
    }


def _ruled_out(known: Features) -> Features:
    """What the page's own words say against a value, such as its silence on a closing date or an old price."""
    is_named, is_nameless = known["name"] >= NAMED, not known["name"] and known["name_spelling"] <= 0.5
    is_bare_number = known.get("gives_number", 0) and is_nameless and not known["its_unit"]
    return {
        "named_otherwise": known["contradicted"],
        "against_hint": known["is_hinted"] and not is_named,
        "unmarked": known["wants_marked"] and is_nameless,
        "number_in_prose": is_bare_number and known["brevity"] < -log1p(_PROSE),
        "padded_title": known.get("wants_title", 0)
        and known["wraps_heading"]
        and not (known["whole_page"] or is_named),
    }
