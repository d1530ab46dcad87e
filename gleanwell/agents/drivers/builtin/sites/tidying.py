"""Columns that the description shapes: a constant, a map to the user's words, and a yes or no from a tag."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from gleanwell.agents.candidates.markup import own_selectors, tag_of
from gleanwell.agents.drivers.builtin.sites.job import Job, accounted_for, words_in
from gleanwell.agents.drivers.builtin.sites.tidy_words import Asked, AskedConstant, AskedFlag, AskedMap, tidying_in
from gleanwell.agents.drivers.builtin.words.describing import describe
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.requirement.column_names import column_name
from gleanwell.agents.requirement.secrets import find_login
from gleanwell.agents.tools.trying import Tried, on_pages
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.sources import look
from gleanwell.extraction.text import fold, is_unseen, text_of
from gleanwell.schemas.base import Kind, Scalar
from gleanwell.schemas.config import Column, InteractiveStage, Reader
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import Filter, HasText
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import Constant, Exists, Map, Rule

# The stages of one source, by their places in the config, each on a few of its pages.
_Chain = dict[int, Tried]
_ANSWER = re.compile(r"\W*(?:yes|no|true|false|y|n)\b", re.IGNORECASE)


def with_tidying(job: Job, plan: Callable[[Job], Proposal]) -> Proposal:
    """Words that the pages do not bear out are left to be read like any others."""
    asked = tidying_in(job.requirement.description)
    proposal = _planned(job, plan, asked)
    named = words_in(" ".join(column.name for column in proposal.config.columns))
    for flag in (each for each in asked if isinstance(each, AskedFlag) and not words_in(each.name) <= named):
        raise Refusal(
            f"Found no tag “{flag.tag}” that some of the records have and others lack.",
            "Spell it as the site does, or give the address of a page that shows it.",
        )
    return proposal


def _planned(job: Job, plan: Callable[[Job], Proposal], asked: list[Asked]) -> Proposal:
    while asked:
        proposal = plan(_without(job, asked))
        chains = _tried(job, proposal) if any(not isinstance(each, AskedConstant) for each in asked) else []
        borne_out = []
        for each in asked:
            if tidied := _applied(each, proposal, chains):
                proposal = accounted_for(tidied, each.words.strip(",; "), "tidying")
                borne_out.append(each)
        if borne_out == asked:
            return proposal
        asked = borne_out
    return plan(job)


def _without(job: Job, asked: list[Asked]) -> Job:
    """As if the description had lacked those words. What hints, examples and earlier versions said of a field stays."""
    old, text = job.requirement, job.requirement.description
    for each in asked:
        text = text.replace(each.words, "")
    text = re.sub(r"([.;!?])\s*[.;,]", r"\1", text)
    new = describe(find_login(text)[1], old.urls)
    added = {column_name(each.name) for each in asked if not isinstance(each, AskedMap)}
    known = {each.name: each for each in old.fields}
    shown = [known[name] for name in known if any(name in row for row in old.examples)]
    fields = {each.name: known.get(each.name, each) for each in (*new.fields, *shown) if each.name not in added}
    ours = {fold(str(word)) for each in asked if isinstance(each, AskedMap) for word in each.values.values()}
    examples = [{n: v for n, v in row.items() if n in fields and fold(str(v)) not in ours} for row in old.examples]
    kept = {"fields": list(fields.values()), "examples": list(filter(None, examples)), "hints": old.hints}
    return replace(job, requirement=new.model_copy(update=kept))


def _tried(job: Job, proposal: Proposal) -> list[_Chain]:
    chains, stages = [], proposal.config.stages
    for places in proposal.config.chains.values():
        chain: _Chain = {}
        for at in places:
            if not isinstance(stage := stages[at], InteractiveStage):
                chain[at] = on_pages(job.probe, stage, stages[places[0] : at], list(chain.values()))
        chains.append(chain)
    return chains


def _applied(asked: Asked, proposal: Proposal, chains: list[_Chain]) -> Proposal | None:
    match asked:
        case AskedConstant():
            rules = {places[-1]: Rule(source=Constant(value=asked.value)) for places in proposal.config.chains.values()}
            return _with_column(proposal, asked.name, _kind_of([asked.value]), rules)
        case AskedFlag():
            found = [next(_flag_rules(asked.tag, chain), None) for chain in chains]
            return _with_column(proposal, asked.name, "boolean", dict(filter(None, found))) if all(found) else None
        case AskedMap():
            return _with_map(asked, proposal, chains)


def _kind_of(values: list[Scalar]) -> Kind:
    types = set(map(type, values))
    return "boolean" if types == {bool} else "number" if types <= {int, float} else "text"


def _with_column(proposal: Proposal, words: str, kind: Kind, rules: dict[int, Rule]) -> Proposal:
    name, config, asked = column_name(words), proposal.config, proposal.requirement
    stages = [
        stage.model_copy(update={"fields": stage.fields | {name: rules[at]}})
        if at in rules and isinstance(stage, Reader)
        else stage
        for at, stage in enumerate(config.stages)
    ]
    columns = [*(each for each in config.columns if each.name != name), Column(name=name, kind=kind)]
    fields = [*(each for each in asked.fields if each.name != name), Wanted(name=name, words=words, kind=kind)]
    return replace(
        proposal,
        config=config.model_copy(update={"stages": stages, "columns": columns}),
        requirement=asked.model_copy(update={"fields": fields}),
    )


def _flag_rules(tag: str, chain: _Chain) -> Iterator[tuple[int, Rule]]:
    """Rules that say yes for just the records that show the tag, where some do and some do not."""
    for at, tried in reversed(chain.items()):
        records = [record for record in tried.records if record.page.format == "html" and record.data is None]
        tags = [list(_tags_in(record, tag)) for record in records]
        truth = list(map(bool, tags))
        if any(truth) and not all(truth):
            sources = Counter(source for found in tags for element in found for source in _sources_for(element, tag))
            fitting = (each for each, _ in sources.most_common() if [look(each, one) for one in records] == truth)
            yield from ((at, Rule(source=source)) for source in fitting)


def _tags_in(record: Record, tag: str) -> Iterator[Element]:
    """Elements that say the tag and no more. A label with its own yes or no beside it is none."""
    for element in record.element.iterdescendants("*"):
        said = text_of(element) or element.get("alt") or element.get("title") or element.get("aria-label") or ""
        if _plain(said) == _plain(tag) and not is_unseen(element) and not said.endswith(":"):
            beside = element.getnext()
            after = (element.tail or "").strip() or (text_of(beside) if beside is not None else "")
            if element.tag not in ("dt", "th") and not _ANSWER.fullmatch(after):
                yield element


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", fold(re.sub(r"(?i)^on ", "", text)))


def _sources_for(element: Element, tag: str) -> Iterator[Exists]:
    """A class that is named for the tag goes last, since the word that people see outlives it."""
    selectors = [selector for selector, _ in own_selectors(element)]
    if text := text_of(element):
        parent = element.getparent()
        above = [f"{each} > {tag_of(element)}" for each, _ in ([] if parent is None else own_selectors(parent))]
        selectors.sort(key=lambda each: bool(words_in(tag) & words_in(each)))
        yield from (Exists(selector=each, text=text) for each in (*selectors, *above[:1], tag_of(element)))
        return
    for name in ("alt", "title", "aria-label"):
        if (said := element.get(name)) and '"' not in said and "\\" not in said:
            yield Exists(selector=f'{tag_of(element)}[{name}="{said}"]')


def _with_map(asked: AskedMap, proposal: Proposal, chains: list[_Chain]) -> Proposal | None:
    name = _mapped_column(asked, proposal, chains)
    if name is None:
        if asked.is_quoted:
            raise Refusal(
                f"No one column has the values that “{asked.words.strip(',; ')}” speaks of.",
                "Spell them as the site does, and name the column, as in “in the status column, write … as …”.",
            )
        return None
    kind = _kind_of(list(asked.values.values()))
    values = asked.values if kind != "text" else {theirs: str(ours) for theirs, ours in asked.values.items()}
    # Among figures, or among yes and no, a word of the site's would pass for a value that it is not.
    is_closed = kind != "text" or all(_ANSWER.fullmatch(str(ours)) for ours in values.values())
    # So it would where the user has named every word that the pages show.
    is_closed = is_closed or _words_of(name, chains) <= set(map(fold, values))
    step, config = Map(values=values, others="block" if is_closed else "keep"), proposal.config
    stages = [_with_step(stage, name, step) if isinstance(stage, Reader) else stage for stage in config.stages]
    columns = [
        c.model_copy(update={"kind": kind}) if c.name == name and c.kind != "list" else c for c in config.columns
    ]
    conditions = [_reworded(each, step) for each in proposal.requirement.constraints]
    return replace(
        proposal,
        config=config.model_copy(update={"stages": stages, "columns": columns}),
        requirement=proposal.requirement.model_copy(update={"constraints": conditions}),
    )


def _mapped_column(asked: AskedMap, proposal: Proposal, chains: list[_Chain]) -> str | None:
    """The one column that has any of the site's words, or the one that the user named, if it has."""
    theirs = set(map(fold, asked.values))
    names = {column.name for column in proposal.config.columns if theirs & _words_of(column.name, chains)}
    names = {name for name in names if words_in(name) & words_in(asked.name)} or names if asked.name else names
    return names.pop() if len(names) == 1 else None


def _words_of(name: str, chains: list[_Chain]) -> set[str]:
    values = (each.value for chain in chains for tried in chain.values() for each in tried.readings.get(name, ()))
    members = (member for value in values for member in (value if isinstance(value, list) else [value]))
    return {fold(str(member)) for member in members if member is not None}


def _with_step(stage: Reader, name: str, step: Map) -> Reader:
    def mapped(rule: Rule) -> Rule:
        other = rule.otherwise and mapped(rule.otherwise)
        return rule.model_copy(update={"steps": [*rule.steps, step], "otherwise": other})

    fields = {each: mapped(rule) if each == name else rule for each, rule in stage.fields.items()}
    keep = [_reworded(each, step) if each.field == name else each for each in stage.keep]
    return stage.model_copy(update={"fields": fields, "keep": keep})


def _reworded(condition: Filter, step: Map) -> Filter:
    """A condition is tested after the map, so it needs the user's words too."""
    if not isinstance(condition, HasText):
        return condition

    def is_meant(theirs: str) -> bool:
        return any(fold(each) == fold(theirs) if condition.whole else fold(each) in fold(theirs) for each in any_of)

    any_of = condition.any_of
    ours = [str(word) for theirs, word in step.values.items() if is_meant(theirs)]
    return condition.model_copy(update={"any_of": list(dict.fromkeys([*any_of, *ours]))})
