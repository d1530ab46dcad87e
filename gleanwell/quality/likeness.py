"""How much a set of values looks like a field's earlier ones, when no row is the same."""

from gleanwell.quality.forms import Shares, common_share
from gleanwell.quality.profile import FieldProfile

# Where less than this share of forms or words ever came twice, new ones are no surprise.
_REPEATING = 0.25
# What is left of the resemblance when no form, or no word, is a known one.
_OTHER_FORMS, _OTHER_WORDS = 0.25, 0.4
# The share of distinct values differs this much between two small samples of one field.
_VARIETY_NOISE = 0.4


def likeness(now: FieldProfile, before: FieldProfile) -> float:
    """How much two distributions coincide. It tells which of two earlier columns a column is more like."""
    parts = [common_share(now.forms, before.forms), common_share(now.sizes, before.sizes)]
    if now.words or before.words:
        parts += [common_share(now.words, before.words)] * 2
    return sum(parts) / len(parts)


def resemblance(now: FieldProfile, before: FieldProfile) -> float:
    """Near 1 for further values of the same field, however few. Each kind of difference takes a share away."""
    if not now.sampled or not before.sampled:
        return 0.0
    forms = _OTHER_FORMS + (1 - _OTHER_FORMS) * _familiar(now.forms, before.forms)
    return forms * _by_words(now, before) * _by_size(now, before) * _by_variety(now, before)


def _by_words(now: FieldProfile, before: FieldProfile) -> float:
    is_wordy = sum(share for form, share in before.forms.items() if "a" in form or form.startswith("/")) > 0.5
    return _OTHER_WORDS + (1 - _OTHER_WORDS) * _familiar(now.words, before.words) if is_wordy and before.words else 1


def _by_size(now: FieldProfile, before: FieldProfile) -> float:
    if not now.span or not before.span:
        return 1
    small, large = sorted(abs(sum(span)) / 2 + 1 for span in (now.span, before.span))
    overlap = max(now.span[0], before.span[0]) <= min(now.span[1], before.span[1])
    return float((small / large) ** (0.25 if overlap else 0.5))


def _by_variety(now: FieldProfile, before: FieldProfile) -> float:
    if now.distinct == 1 < before.distinct and now.sampled > 3:
        return 1 / 3
    difference = abs(now.distinct / now.sampled - before.distinct / before.sampled)
    is_comparable = max(now.sampled, before.sampled) <= 3 * min(now.sampled, before.sampled)
    return 1 - max(difference - _VARIETY_NOISE, 0) if is_comparable else 1


def _familiar(now: Shares, before: Shares) -> float:
    """The share that was seen before, out of the share that could be expected to be."""
    if not before:
        return 0.0 if now else 1.0
    rarest = min(before.values())
    expected = sum(share for share in before.values() if share > rarest or len(before) < 4)
    seen = sum(share for item, share in now.items() if item in before)
    return 1.0 if expected < _REPEATING else min(seen / expected, 1.0)
