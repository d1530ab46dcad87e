"""A model chooses a stage's records and each field's candidate. Every choice is tried before it is taken."""

from dataclasses import replace

from gleanwell.agents.candidates.candidate import Candidate, Offer
from gleanwell.agents.drivers.builtin.choosing.ranking import ENOUGH, SURE, Fit, holds
from gleanwell.agents.drivers.builtin.choosing.selection import Question, Selection, select
from gleanwell.agents.drivers.builtin.choosing.sets import best_first, is_fuller
from gleanwell.agents.drivers.builtin.choosing.shaping import then
from gleanwell.agents.drivers.builtin.planning.judging import is_eligible
from gleanwell.agents.drivers.model.client import Client, render
from gleanwell.agents.drivers.model.menu import Line, Shown, links_after, menu
from gleanwell.agents.requirement.addresses import without_urls
from gleanwell.extraction.records import records
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Model, Value
from gleanwell.schemas.errors import Unreadable, UsageError
from gleanwell.schemas.rules import Css, CssRecords, JsonPath, Match, Rule, ToUrl

# So much of a value has to be copied, to show that the model means the candidate whose id it gives.
_COPIED = 8
# Against a label that is the field's own name, a model's word makes a close call and no more.
_NAMED_OUTRIGHT = 0.95


class _Pick(Model):
    name: str
    candidate: str | None = None
    first_value: str | None = None
    selector: str | None = None
    attribute: str | None = None
    pattern: str | None = None


class Choices(Model):
    set: str | None
    records: str | None = None
    fields: list[_Pick]
    follow: str | None = None
    next_link: str | None = None


class _Fault(Exception):
    """What is wrong with an answer, in words for the model."""


class ByModel:
    def __init__(self, client: Client, description: str, hints: list[str]) -> None:
        self.client, self.hints = client, hints
        self.description = " ".join(without_urls(description).replace("⌂", " ").split())

    def decide(self, question: Question, sets: list[Offer], whole: Offer | None) -> list[Selection]:
        ranked, page = best_first(question, sets), select(question, whole) if whole else None
        if not ranked and page is None:
            return []
        shown: list[Shown] = []
        result: list[Selection] = []
        doubted: set[str] = set()

        def prompt(size: float) -> str:
            shown[:] = menu(ranked, page, size)
            first = shown[0].selection.whole
            fields = [
                aim.wanted.model_dump(include={"name", "kind", "unit"}, exclude_none=True) for aim in question.aims
            ]
            return render(
                "choose",
                description=self.description,
                hints=self.hints,
                fields=fields,
                examples=[{name: str(value)[:80] for name, value in row.items()} for row in question.examples[:2]],
                failed=[f"{ban.slot}: {ban.reason[:120]}" for ban in question.guidance.bans[-5:]],
                url=first.pages[0].url,
                linked=question.linked,
                sets=shown,
                links=[] if question.linked else links_after(first),
            )

        def check(answer: Choices) -> list[str]:
            try:
                result[:] = _tried(answer, question, shown)
            except (_Fault, UsageError, Unreadable) as fault:
                return [str(fault)]
            top = max((offer.prominence for offer in sets), default=0.0)
            doubts = [doubt for each in result for doubt in _doubts(each, shown, top) if doubt not in doubted]
            doubted.update(doubts)
            return doubts

        self.client.ask("choose", prompt, Choices, check)
        for selection in result:
            for name, other in _gainsaid(selection, shown).items():
                if other.signals["name"] >= _NAMED_OUTRIGHT and not self.hints:
                    selection.rivals[name] = [selection.fits[name], other]
        return result


def _tried(answer: Choices, question: Question, shown: list[Shown]) -> list[Selection]:
    chosen = next((each for each in shown if each.id == answer.set), None)
    if answer.set is None and not answer.records:
        return []
    if chosen is None and answer.set is not None:
        raise _Fault(f"There is no set {answer.set!r}.")
    offer = chosen.selection.whole if chosen else _own_records(str(answer.records), shown, question)
    lines = {line.id: line for line in chosen.lines} if chosen else {}
    names = [aim.wanted.name for aim in question.aims]
    if sorted(pick.name for pick in answer.fields) != sorted(names):
        raise _Fault(f"'fields' needs exactly one entry for each of {names!r}.")
    picks = {pick.name: found for pick in answer.fields if (found := _candidate(pick, lines, offer))}
    selection = select(replace(question, picks=picks), offer)
    for name in picks.keys() - selection.fits.keys() - question.spare:
        raise _Fault(
            f"The choice for {name!r} has no values of that field's kind, differs from the examples, or failed before."
        )
    if answer.follow:
        selection.follow = _link(answer.follow, lines, selection)
    selection.next_label = answer.next_link
    return [selection]


def _own_records(selector: str, shown: list[Shown], question: Question) -> Offer:
    rule, pages = CssRecords(selector=selector), shown[0].selection.whole.pages
    offer = Offer(rule, [record for page in pages if page.format == "html" for record in records(page, rule)], [])
    if not offer.records or not question.guidance.allows(offer):
        raise _Fault(f"{selector!r} finds no records, or the ones that failed before.")
    return offer


def _candidate(pick: _Pick, lines: dict[str, Line], offer: Offer) -> Candidate | None:
    if pick.candidate:
        if pick.candidate not in lines:
            raise _Fault(f"{pick.candidate!r} is not a candidate of the chosen set.")
        line = lines[pick.candidate]
        copied = fold(pick.first_value or "")[:_COPIED]
        if not copied or not any(copied in fold(value or "") for value in line.values):
            raise _Fault(f"{pick.first_value!r} is not how the first value of {pick.candidate} starts.")
        found = line.candidate
    elif pick.selector:
        is_json = offer.records[0].data is not None
        source = JsonPath(path=pick.selector) if is_json else Css(selector=pick.selector, attribute=pick.attribute)
        found = Candidate(Rule(source=source), "", [], {"link"} if pick.attribute in ("href", "src") else set())
    else:
        return None
    if pick.pattern:
        found = replace(found, rule=then(found.rule, Match(pattern=pick.pattern)), traits=found.traits - {"container"})
    seen = next((str(value) for value in offer.values(found.rule) if value is not None), None)
    if seen is None:
        raise _Fault(f"The choice for {pick.name!r} finds nothing in any record.")
    return found if found.seen and not pick.pattern else replace(found, seen=seen)


def _link(given: str, lines: dict[str, Line], selection: Selection) -> Fit:
    candidate = lines[given].candidate if given in lines else None
    if candidate is None or not ("link" in candidate.traits or candidate.seen.startswith(("http", "/"))):
        raise _Fault(f"'follow' has to be the id of a link in the chosen set, and {given!r} is not.")
    rule = Rule(source=candidate.rule.source, steps=[ToUrl()])
    return Fit(candidate, rule, "url", selection.offer.values(rule), 1.0, {"model": 1.0})


def _by_words(selection: Selection, shown: list[Shown]) -> Selection | None:
    return next((each.selection for each in shown if each.selection.whole is selection.whole), None)


def _gainsaid(selection: Selection, shown: list[Shown]) -> dict[str, Fit]:
    """For each choice that nothing on the page supports, the other candidate that the page's own naming points to."""
    by_words = _by_words(selection, shown)
    return {
        name: other
        for name, fit in selection.fits.items()
        if by_words and (other := by_words.fits.get(name)) and other.score >= SURE
        if max(fit.signals["name"], fit.signals["role"]) < ENOUGH and "examples" not in fit.signals
        if not _overlap(selection.offer.values(other.rule), fit.values)
    }


def _overlap(these: list[Value], those: list[Value]) -> bool:
    return these == those or holds(these, those) or holds(those, these)


def _doubts(selection: Selection, shown: list[Shown], top: float) -> list[str]:
    """Where the page's own labels or layout speak against a choice, the model has to make it twice."""
    by_words = _by_words(selection, shown)
    doubts = [
        f"For {name!r}, the page's own naming points to {other.candidate.seen[:60]!r}."
        for name, other in _gainsaid(selection, shown).items()
    ]
    if by_words and selection.offer.rule is not None and not is_eligible(by_words, top):
        doubts.append("The chosen set is a small part of the page, like a side box.")
    sets = [each for each in shown if each.selection.offer.rule is not None]
    if by_words and sets and (fuller := sets[0]).selection is not by_words and is_fuller(fuller.selection, by_words):
        doubts.append(f"Set {fuller.id} has the same rows and more of their kind.")
    return [f"{doubt} Keep your choice only if you are sure." for doubt in doubts]
