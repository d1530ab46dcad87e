"""Completeness behind the filters: a record that is dropped leaves no row for the other rules to look at."""

from collections.abc import Iterator

from gleanwell.quality.evidence import Evidence
from gleanwell.quality.likeness import resemblance
from gleanwell.quality.profile import FieldProfile, StageProfile
from gleanwell.quality.rules.rule import Seen, rule

# Fewer records than this may all lack a value by chance.
_ENOUGH_RECORDS = 4
# A field that was never blank may be so in this share of the records before that means a change.
_STRAY_BLANKS = 0.1
# Below this resemblance, a filter is looking at some other value.
_UNLIKE = 0.45


@rule("completeness")
def filter_blind(evidence: Evidence) -> Iterator[Seen]:
    """A filter drops records because its field is no longer read, and not because they fail it."""
    for index, _ in evidence.stages:
        now = evidence.profile.stages[index]
        for name, field in now.filtered.items():
            earlier = (each for each in evidence.baseline.stages if name in each.filtered) if evidence.baseline else ()
            before = next(iter(earlier), None)
            blanks = [each for each in evidence.inspector.specimens(index) if each.reading(name).value is None]
            if field.seen < _ENOUGH_RECORDS:
                continue
            if _has_emptied(field, before.filtered[name] if before else None, evidence.limits.fill_drop):
                places = {piece.place for each in blanks for piece in each.texts}
                moved = before is None or places - set(before.places) or any(e.reading(name).raw for e in blanks)
                message = (
                    f"`{name}` is blank in {field.seen - field.filled} of {field.seen} records, and a filter tests it."
                )
                page, share = blanks[0].record.page.url, 1 - field.filled / field.seen
                yield Seen(message, "config" if moved else "source", share=share, stage=index, field=name, page=page)
            elif before and _keeps_others(now, before) and resemblance(field, before.filtered[name]) < _UNLIKE:
                message = f"`{name}`, which a filter tests, holds other values than in the last good run."
                page = evidence.fetched[index].read.items[0].url
                yield Seen(message, stage=index, field=name, page=page, examples=list(field.choices))


def _has_emptied(now: FieldProfile, before: FieldProfile | None, fill_drop: float) -> bool:
    if before is None or not before.seen:
        return not now.filled
    was, blanks = before.filled / before.seen, now.seen - now.filled
    if was == 1:
        return blanks > max(1, _STRAY_BLANKS * now.seen)
    return was - now.filled / now.seen > fill_drop or (not now.filled and was * now.seen >= _ENOUGH_RECORDS)


def _keeps_others(now: StageProfile, before: StageProfile) -> bool:
    """The share of records that pass has halved or doubled."""
    shares = sorted(each.kept / max(each.records, 1) for each in (now, before))
    return shares[0] < shares[1] / 2


@rule("completeness", "runs with a baseline")
def flag_vanished(evidence: Evidence) -> Iterator[Seen]:
    """An element that some records always had is in none, and they have markup that is new. A "no" shows no blank."""
    assert evidence.baseline
    if evidence.baseline.version != evidence.run.version_id:
        return
    for index, (before, now) in enumerate(zip(evidence.baseline.stages, evidence.profile.stages, strict=True)):
        novel = [place for place in now.places if place not in before.places]
        for name, share in before.flags.items():
            if share and now.flags.get(name) == 0 and novel:
                message = f"What `{name}` looks for was in {share:.0%} of the records. Now none has it, in new markup."
                page = evidence.fetched[index].read.items[0].url
                yield Seen(message, stage=index, field=name, page=page, examples=novel)
