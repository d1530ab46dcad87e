"""Whether anything speaks for a value being a field, other than that it is what the page has left over.

People seldom ask for what a page lacks, so the weights alone would give such a field the next best value.
"""

from gleanwell.agents.drivers.builtin.ranking.weights import Features

# Below the first of these scores a name has nothing of the field's, and below the second only its head.
_UNNAMED, _HALF_NAMED = 0.3, 0.6
# Dates, links, images and articles are known by their form. These roles are not.
_BY_NAME = frozenset(f"wants_{role}" for role in ("text", "number", "person", "summary", "identifier", "list"))


def is_groundless(known: Features) -> bool:
    """A value needs a name like the field's, or else a form or a place that speaks for it and nothing against.

    Where the user has said which label it follows, only that label will do.
    """
    if known.get("kept"):
        return False
    if known["against_hint"]:
        return True
    if known["name"] >= _HALF_NAMED or known["name_spelling"] > 0.5 or known["name_words"] > 0.8:
        return False
    if known["name"] >= _UNNAMED:
        return _is_of_another_kind(known)
    if known.get("taken"):
        return True
    is_spoken_for = known.get("wants_title") or known["wants_first"] or known["says_itself"] or known["repeats_field"]
    return not is_spoken_for and not _BY_NAME.isdisjoint(known) and _lacks_the_form(known)


def _is_of_another_kind(known: Features) -> bool:
    """As "Harvest date" is for a sowing date, and a plain price for the cost of postage."""
    says_more = known.get("wants_money") or not known["label_says_no_more"]
    return bool(known["wants_narrowed"] and not known["name_narrows"] and says_more)


def _lacks_the_form(known: Features) -> bool:
    """An address or a phone number is known by its form. A heading in capitals looks like a person's name too."""
    is_heading, has_the_form = known["heading"] or known["page_title"], known["text_looks_right"] == 1
    if is_heading or has_the_form:
        return bool(is_heading and (known.get("wants_person") or not has_the_form))
    is_open = known.get("wants_number") or (known.get("wants_text") and not known["wants_known"])
    return bool(is_open or not known["name_ends_no_other"])
