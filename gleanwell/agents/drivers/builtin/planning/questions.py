"""Puts the ranker's doubts to the user, as questions whose options work when they are given back."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from gleanwell.agents.drivers.builtin.planning.refusals import brief, on_offer
from gleanwell.agents.drivers.builtin.planning.stages import PlannedStage
from gleanwell.agents.drivers.builtin.ranking.confidence import BAR
from gleanwell.agents.drivers.builtin.ranking.fields import Answer
from gleanwell.agents.drivers.builtin.ranking.records import rows_on_first_page
from gleanwell.agents.drivers.builtin.ranking.selection import Selection
from gleanwell.agents.tools.dead_ends import DeadEnd
from gleanwell.extraction.text import text_of
from gleanwell.schemas.base import Row
from gleanwell.schemas.questions import Option, Question

_MOST_OPTIONS, _MOST_SETS = 8, 5
# An answer less likely than this is offered only to make up so many options.
_UNLIKELY, _FEWEST_OPTIONS = 0.003, 4
# A longer value is too long to type as an example, so its option goes by its id.
_LONGEST_EXAMPLE = 200
# Answers shift the other decisions a little, so enough is asked to leave the job well above the bar.
_WELL_ABOVE = 0.85
# An example settles a field where the other answers that give it have at most this share of its answer's probability.
_UNSETTLED = 0.1
_FEW_ROWS = 15
_ADVICE = "Pick an option, or show a row with --example."


@dataclass(frozen=True)
class Doubt:
    """One of a job's decisions: a field, or without a name, the set of records."""

    selection: Selection
    name: str | None
    certainty: float

    @property
    def words(self) -> str:
        return next(target.wanted.words for target in self.selection.query.targets if target.name == self.name)


def doubts_of(stages: Sequence[PlannedStage]) -> list[Doubt]:
    """The least sure first."""
    found = []
    for stage, selection in ((stage, stage.selection) for stage in stages if stage.selection):
        found.append(Doubt(selection, None, selection.probability))
        found += [
            Doubt(selection, name, selection.certainty(name)) for name in selection.chosen if name in stage.fields
        ]
    return sorted(found, key=lambda doubt: doubt.certainty)


def score_of(stages: Sequence[PlannedStage]) -> float:
    return prod(doubt.certainty for doubt in doubts_of(stages))


def check(stages: Sequence[PlannedStage]) -> None:
    """Raises the questions that would lift a job over the bar, if it is below."""
    doubts, score = doubts_of(stages), score_of(stages)
    if score < BAR:
        questions = _questions(_below(doubts, _WELL_ABOVE), any(stage.keep for stage in stages))
        raise DeadEnd(" ".join(question.text for question in questions), _ADVICE, questions, 0.5 + score / 2)
    for doubt in doubts:
        if doubt.name and (answer := doubt.selection.chosen[doubt.name]).other_orders:
            question = _about_date_order(doubt, answer)
            raise DeadEnd(question.text, _ADVICE, [question], 1.0)


def not_found(selection: Selection, names: Sequence[str]) -> DeadEnd:
    """With questions about the missing fields, and about the others that would be asked next."""
    missing = [Doubt(selection, name, 0.0) for name in names]
    others = [Doubt(selection, name, selection.certainty(name)) for name in selection.chosen if name not in names]
    others = sorted(
        [*others, Doubt(selection, None, selection.probability if others else 1.0)], key=lambda d: d.certainty
    )
    cause = f"Found no {' and no '.join(f'“{each.words}”' for each in missing)} at {selection.offer.pages[0].url}."
    cause += f" It offers: {'; '.join(offered)}." if (offered := on_offer(selection.offer)) else ""
    nearness = [sum(answer.probability for answer in ranked) for ranked in selection.ranked.values()]
    questions = _questions([*missing, *_below(others, BAR)], bool(selection.query.shared))
    return DeadEnd(cause, _ADVICE, questions, 0.01 + 0.49 * sum(nearness) / max(len(nearness), 1))


def _below(doubts: list[Doubt], least: float) -> list[Doubt]:
    """The fewest without which the rest reach the bar."""
    return doubts[: next(n for n in range(len(doubts) + 1) if prod(d.certainty for d in doubts[n:]) >= least)]


def _questions(doubts: list[Doubt], is_filtered: bool) -> list[Question]:
    """The rows or the least sure field have a question. The other fields share one, so that two answers settle all."""
    fields = [doubt for doubt in doubts if doubt.name]
    alone = max(sum(not doubt.certainty for doubt in fields), len(fields) == len(doubts))
    shared = [
        [d for d in fields[alone:] if d.selection is each]
        for each in dict.fromkeys(d.selection for d in fields[alone:])
    ]
    groups = [*([doubt] for doubt in fields[:alone]), *shared]
    return [_about_records(doubt.selection) for doubt in doubts if not doubt.name] + [
        _about_fields(group, is_filtered) for group in groups
    ]


def _about_records(selection: Selection) -> Question:
    options: dict[int, Option] = {}
    for each in (selection, *(rival for rival in selection.rivals if len(rival.chosen) >= len(selection.chosen) / 2)):
        count, rows = rows_on_first_page(each), [row for row in each.rows() if any(row.values())]
        ends = dict.fromkeys(
            " | ".join(brief(v) for v in row.values() if v is not None) for row in (*rows[:1], *rows[-1:])
        )
        ends = ends or {
            brief(text_of(record.element)): None for record in each.whole.records[:1] if record.node is not None
        }
        amount = f"{count} row{'s' * (count != 1)}"
        options.setdefault(count, Option(label=f"{amount}: {' … '.join(ends)}", hint=f"the page has {amount}"))
    text = f"Which rows of {selection.offer.pages[0].url} are meant?"
    return Question(text=text, options=list(options.values())[:_MOST_SETS])


def _together(names: list[str], answers: Sequence[Answer], ranked: list[list[Answer]], is_filtered: bool) -> Option:
    """One option that gives an answer for each of the fields."""
    parts = [_given_back(*each, is_filtered) for each in zip(names, answers, ranked, strict=True)]
    labels = (f"{name}: " * (len(names) > 1) + part.label for name, part in zip(names, parts, strict=True))
    hint = "; ".join(part.hint for part in parts if part.hint) or None
    return Option(label="; ".join(labels), examples=[row for part in parts for row in part.examples], hint=hint)


def _about_fields(doubts: list[Doubt], is_filtered: bool) -> Question:
    """`is_filtered`: a condition may leave an example's row out, so the options go by their ids."""
    selection, names = doubts[0].selection, [str(doubt.name) for doubt in doubts]
    ranked = [selection.ranked[name] for name in names]
    combinations = product(*(_offered(each)[: _MOST_OPTIONS if len(names) < 4 else 3] for each in ranked))
    likeliest = sorted(combinations, key=lambda each: -prod(a.probability for a in each))[:_MOST_OPTIONS]
    options = [_together(names, answers, ranked, is_filtered) for answers in likeliest]
    words = " and ".join(f"“{doubt.words}”" for doubt in doubts)
    if not doubts[0].certainty and names[0] not in selection.query.shared and len(selection.query.targets) > 1:
        options.append(Option(label="None: do without this column", hint=f"leave out {names[0]}"))
    return Question(
        text=f"Which of these {'are' if len(names) > 1 else 'is'} {words}?",
        field=names[0] if len(names) == 1 else None,
        options=options,
    )


def _offered(ranked: list[Answer]) -> list[Answer]:
    found: list[Answer] = []
    for answer in ranked:
        is_wanted = len(found) < (
            _FEWEST_OPTIONS if answer.probability < _UNLIKELY * ranked[0].probability else _MOST_OPTIONS
        )
        found += [answer] * (is_wanted and not any(map(answer.is_like, found)))
    return found


def _given_back(name: str, answer: Answer, ranked: list[Answer], by_id: bool) -> Option:
    """Its example is a value that no other likely answer has in any row."""
    others = [(set(other.texts), other.probability) for other in ranked if not answer.is_like(other)]
    filled = [n for n, text in enumerate(answer.texts) if text]
    shared = {n: sum(probability for texts, probability in others if answer.texts[n] in texts) for n in filled}
    row = min(filled, key=shared.__getitem__)
    shown = dict.fromkeys(_quoted(answer.values[n]) for n in (row, *filled[:2]))
    source = next((f" ({each.text})" for each in answer.candidate.names if each.origin != "context"), "")
    label = (
        ", ".join(list(shown)[:2]) + source + f", blank in {answer.gaps} of {len(answer.values)}" * bool(answer.gaps)
    )
    # Among many rows, a figure alone does not say which record it is of.
    is_shared = shared[row] > _UNSETTLED * answer.probability or (answer.kind == "number" and len(filled) > _FEW_ROWS)
    if by_id or is_shared or answer.other_orders or len(str(answer.values[row])) > _LONGEST_EXAMPLE:
        return Option(label=label, hint=f"{name} is choice {answer.id}")
    example: Row = {name: answer.values[row]}
    return Option(label=label, examples=[example])


def _quoted(value: object) -> str:
    """A long text shows how it ends too, as that is often where two differ."""
    text = " ".join((" ".join(value) if isinstance(value, list) else str(value)).split())
    return (
        f"“{brief(value)}{text[-30:]}” ({len(text):,} characters)"
        if len(text) > _LONGEST_EXAMPLE
        else f"“{brief(value)}”"
    )


def _about_date_order(doubt: Doubt, answer: Answer) -> Question:
    said = {"dmy": "day-first", "mdy": "month-first", "ymd": "year-first"}
    columns = {
        getattr(rule.steps[-1], "order", None): doubt.selection.offer.values(rule)
        for rule in (answer.rule, *answer.other_orders)
    }
    row = next(
        n
        for n, values in enumerate(zip(*columns.values(), strict=True))
        if len(set(values)) > 1 or n == len(answer.values) - 1
    )
    text = brief(doubt.selection.offer.values(answer.candidate.rule)[row])
    options = [
        Option(
            label=f"{said[order].replace('-', ' ').capitalize()}: {values[row]}", hint=f"the dates are {said[order]}"
        )
        for order, values in columns.items()
        if order in said
    ]
    return Question(
        text=f"The dates in “{doubt.words}”, such as “{text}”, could be day-first or month-first.",
        field=doubt.name,
        options=options,
    )
