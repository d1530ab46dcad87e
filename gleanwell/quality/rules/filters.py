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
    earlier = evidence.baseline.stages if evidence.baseline else []
    for index, now in enumerate(evidence.profile.stages):
        for name, field in now.filtered.items():
            if field.seen < _ENOUGH_RECORDS:
                continue
            before = next((each for each in earlier if name in each.filtered), None)
            if _has_emptied(field, before.filtered[name] if before else None, evidence.limits.fill_drop):
                yield _about_blanks(evidence, index, name, before)
            elif before and _keeps_others(now, before) and resemblance(field, before.filtered[name]) < _UNLIKE:
                message = f"`{name}`, which a filter tests, holds other values than in the last good run."
                page = evidence.fetched[index].read.items[0].url
                yield Seen(message, stage=index, field=name, page=page, examples=list(field.choices))


def _about_blanks(evidence: Evidence, index: int, name: str, before: StageProfile | None) -> Seen:
    field = evidence.profile.stages[index].filtered[name]
    blanks = [each for each in evidence.inspector.specimens(index) if each.reading(name).value is None]
    places = {piece.place for each in blanks for piece in each.texts}
    moved = before is None or places - set(before.places) or any(each.reading(name).raw for each in blanks)
    return Seen(
        f"`{name}` is blank in {field.seen - field.filled} of {field.seen} records, and a filter tests it.",
        blame="config" if moved else "source",
        share=1 - field.filled / field.seen,
        stage=index,
        field=name,
        page=blanks[0].record.page.url,
    )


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
    """An element that gave a yes is now in no record, and the markup or a tag is new. It gives no blank, but a no."""
    assert evidence.baseline
    if not evidence.has_same_version:
        return
    for index, (before, now) in enumerate(zip(evidence.baseline.stages, evidence.profile.stages, strict=True)):
        novel = [place for place in now.places if place not in before.places]
        for name, share in before.flags.items():
            words = sorted(set(now.tags.get(name, ())) - set(before.tags.get(name, ())))
            if share and now.flags.get(name) == 0 and (novel or words):
                message = f"What `{name}` looks for was in {share:.0%} of the records. Now none has it, "
                message += "in new markup." if novel else f"and some say “{words[0]}”."
                page = evidence.fetched[index].read.items[0].url
                yield Seen(message, stage=index, field=name, page=page, examples=novel or words)
