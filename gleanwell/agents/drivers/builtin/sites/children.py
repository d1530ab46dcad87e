"""One row for each child, with its parent's fields: a tender's lots, a product's reviews or variants."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.record_sets import many_from
from gleanwell.agents.drivers.builtin.planning import questions
from gleanwell.agents.drivers.builtin.planning.queries import first_query
from gleanwell.agents.drivers.builtin.planning.stages import LINK, PlannedStage, identifier, own_link
from gleanwell.agents.drivers.builtin.proposing import contenders_of
from gleanwell.agents.drivers.builtin.ranking.selection import Selection, select
from gleanwell.agents.drivers.builtin.sites.job import Job, preceded_by, restarted, with_columns, with_key, words_in
from gleanwell.agents.drivers.builtin.words.lexicon import is_changing, is_identifier
from gleanwell.agents.instantiation.carrying_over import rules_of
from gleanwell.agents.instantiation.pinning import pinned
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.sources import element_of
from gleanwell.quality.forms import link_form
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import ApiStage, Column, DetailStage, ListStage, Pager
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import JsonRecords, Rule
from gleanwell.templates.filling import Slots

_SAMPLED = 6
_PER_CHILD = re.compile(
    r"\b(?:rows?|lines?|records?|entry|entries) (?:per|for (?:each|every)) "
    r"(?:individual |single )?(?P<a>[\w-]+(?: (?:item|line)s?\b)?)"
    r"|\b(?:every|each|all(?: of)?(?: the)?) (?P<b>[\w-]+) "
    r"(?:of|for|on|in|from) (?:every|each|all(?: of)?(?: the)?) [\w-]+"
    r"|\b(?:each|every) (?P<c>[\w-]+) (?:\w+ ){0,2}?(?:as|on|in|gets?|is|be|becomes?) "
    r"(?:its own|a separate|a|one) (?:row|line)"
    r"|\b(?:each|every) (?P<e>[\w-]+(?: item)?) separately"
    r"|每个?(?P<d>[\u4e00-\u9fff]{1,4}?)一行",
    re.I,
)
_LINK = Wanted(name=LINK, words="link", kind="url")


def by_children(job: Job, start: Page) -> Proposal | None:
    """None where the description asks for no row per child, or the site has no such children."""
    said = _PER_CHILD.search(job.text)
    return _of(job, start, words_in(next(filter(None, said.groups()))), True) if said else None


def by_children_spoken_of(job: Job, start: Page) -> Proposal | None:
    """The description only mentions them, as in "for each appeal, its donations", and they have several fields."""
    plurals = re.findall(r"[^\W\d]{3,}s\b", " ".join(each.text for each in job.requirement.remarks))
    noun = words_in(" ".join([job.requirement.subject, *plurals])) - words_in(urlsplit(start.url).path)
    return _of(job, start, noun, False) if noun and not _PER_CHILD.search(job.text) else None


def _of(job: Job, start: Page, noun: frozenset[str], is_asked: bool) -> Proposal | None:
    if not job.requirement.fields:
        return None
    # With a row for each ingredient, "ingredient" is one of them, however such a word is read elsewhere.
    fields = [
        each.model_copy(update={"kind": "text"})
        if words_in(each.words) == noun and each.kind in (None, "list")
        else each
        for each in job.requirement.fields
    ]
    job = replace(job, requirement=job.requirement.model_copy(update={"fields": fields}))
    if start.format == "json":
        return _nested(job, start, noun)
    return _on_linked_pages(job, start, noun, is_asked) if start.format == "html" else None


def _chosen(job: Job, offer: RecordSet, fields: list[Wanted], shown: Sequence[Row] = ()) -> Selection:
    names = {wanted.name for wanted in fields}
    rows = [part for row in shown if (part := {name: row[name] for name in names & row.keys()})]
    asked = job.requirement.model_copy(update={"fields": fields, "constraints": [], "subject_dates": None})
    return select(first_query(asked, rows, offer.pages[0])[0], offer)


def _split(
    job: Job, children: RecordSet, noun: frozenset[str], parent: frozenset[str]
) -> tuple[list[Wanted], list[Wanted]]:
    """The children's fields and the parent's. A field that is named for neither is the children's if they have it."""
    fields = [wanted for wanted in job.requirement.fields if not wanted.implied]
    of_parent = [each for each in fields if words_in(each.words) & parent and not words_in(each.words) & noun]
    found = _chosen(job, children, [each for each in fields if each not in of_parent]).chosen
    own = [each for each in fields if each.name in found and found[each.name].features["own"]]
    own += [each for each in fields if each not in own and words_in(each.words) & noun]
    return own, [each for each in fields if each not in own]


def _parent_words(job: Job, noun: frozenset[str], place: str) -> frozenset[str]:
    """The description's words that stand for the parent: they come before its address, or name its list."""
    said = re.findall(r"([\w-]+) (?:listed )?(?:at|on|in|from) ⌂|(?:its|their|each|every) ([\w-]+)", job.text)
    return (
        words_in(" ".join([*(word for pair in said for word in pair), job.requirement.subject, place]))
        - noun
        - words_in("name title row")
    )


def _nested(job: Job, start: Page, noun: frozenset[str]) -> Proposal | None:
    path, children = next(_nested_sets(start, noun, job.shown), ("", None))
    if children is None:
        return None
    outer, _, inner = path.rpartition("[].")
    own, inherited = _split(job, children, noun, _parent_words(job, noun, f"{outer} {urlsplit(start.url).path}"))
    selection = _chosen(job, children, own, job.shown)
    if selection.missing:
        raise questions.not_found(selection, selection.missing)
    questions.check([PlannedStage("api", "", Slots(), selection, selection.chosen)])
    proposal = job.on(
        [start], inherited or [Wanted(name="parent_id", words="id")], many=True, subject=outer, remarks=[]
    )
    stage = proposal.config.stages[0]
    if len(proposal.config.stages) > 1 or not isinstance(stage, ApiStage) or not isinstance(stage.records, JsonRecords):
        return None
    if stage.records.path.removesuffix("[]").strip("@") != outer.removesuffix("[]").strip("@"):
        return None
    fields = {name: rule.model_copy(update={"scope": "parent"}) for name, rule in stage.fields.items()}
    fields |= {name: answer.rule for name, answer in selection.chosen.items()}
    key = [*proposal.config.key, *_steady(own, {name: answer.kind for name, answer in selection.chosen.items()})]
    if found := identifier(selection):
        fields["child_id"], key = found.rule, ["child_id"]
    rule = stage.records.model_copy(update={"children": inner.removesuffix("[]")})
    proposal = restarted(proposal, f"each record has its `{rule.children}`", records=rule, fields=fields)
    columns = [Column(name=name, kind=each.kind, optional=each.gaps > 0) for name, each in selection.chosen.items()]
    contenders = {name: contenders_of(selection.ranked[name]) for name in selection.chosen}
    proposal = replace(proposal, config=pinned(proposal.config, [[start]]), contenders=proposal.contenders | contenders)
    return with_key(with_columns(proposal, job, columns), key)


def _nested_sets(start: Page, noun: frozenset[str], shown: Sequence[Row]) -> Iterator[tuple[str, RecordSet]]:
    """The arrays inside records that have the children's name, and then those that have the values shown."""
    paths = {each.rule.path: each for each in many_from([start]) if isinstance(each.rule, JsonRecords)}
    inner = [(path, offer) for path, offer in paths.items() if "[]." in path]
    yield from ((path, offer) for path, offer in inner if words_in(path.rpartition("[].")[2]) & noun)
    yield from ((path, offer) for path, offer in inner if _holds(offer, shown))


def _holds(offer: RecordSet, rows: Sequence[Row]) -> bool:
    """Most of the rows have a text that stands in one of these records."""
    texts = {v for each in offer.records if isinstance(each.data, dict) for v in each.data.values() if type(v) is str}
    return 2 * sum(any(type(value) is str and value in texts for value in row.values()) for row in rows) > len(rows)


def _on_linked_pages(job: Job, start: Page, noun: frozenset[str], is_asked: bool) -> Proposal | None:
    lists = sorted(many_from([start]), key=lambda offer: -offer.prominence)[:2]
    if not lists:
        return None
    # The list itself may have the rows. Those behind it then have to have more of the fields.
    is_open = not is_asked or (_is_named(lists[0], noun) and not _is_counted(lists[0], noun))
    least = max(_fields_in(job, lists[0]), 1) + 1 if is_open else 0
    for parents in lists if least <= len(job.requirement.fields) else ():
        link = own_link(_chosen(job, parents, [_LINK]))
        urls = [str(url) for url in link.values if url] if link else []
        pages = [page for page in job.sample(urls, _SAMPLED) if page.format == "html"]
        pages.sort(key=lambda page: -len(page.document.body))
        children = _children_on(job, pages, noun)
        if children and _fields_in(job, children) >= least and not (is_open and _link_to(children, urls)):
            return _chain(job, start, children, pages, noun)
    return None


def _children_on(job: Job, pages: list[Page], noun: frozenset[str]) -> RecordSet | None:
    names = "//body//@class | //body//@id | (//h2 | //h3 | //h4 | //caption | //th)//text()"
    if not any(noun & words_in(" ".join(set(xpath(page.html, names)))) for page in pages):
        return None
    offers = (offer for offer in many_from(pages) if _is_named(offer, noun))
    return max(offers, key=lambda offer: (_fields_in(job, offer), offer.prominence), default=None)


def _link_to(records: RecordSet, parents: list[str]) -> bool:
    """Related products lead to pages like the one that shows them, and are not its children."""
    anchors = ((each.page, a) for each in records.records for part in each.extent for a in part.iter("a"))
    urls = (url for page, a in anchors if (url := page.absolute(a.get("href", ""))) and not url.startswith(page.url))
    return any(link_form(url) == link_form(parents[0]) for url in urls)


def _fields_in(job: Job, offer: RecordSet) -> int:
    """How many of the fields its records name themselves. A table's single cells may well be more prominent."""
    chosen = _chosen(job, offer, job.requirement.fields).chosen
    return sum(bool(answer.features["own"] and answer.features["name"] > 0.5) for answer in chosen.values())


def _chain(job: Job, start: Page, children: RecordSet, pages: list[Page], noun: frozenset[str]) -> Proposal | None:
    own, inherited = _split(job, children, noun, _parent_words(job, noun, ""))
    found = {wanted.name: part for wanted in inherited if (part := _on_own_page(job, pages, wanted))}
    # What the page shows only inside a child is that child's, however doubtful the first look at the children was.
    own += [each for each in inherited if each.name in found and _is_in_child(found[each.name], children)]
    inherited = [each for each in inherited if each not in own]
    # With a row for each violation, "violation" is what names the row.
    subject = next((each.words for each in own if words_in(each.words) == noun), job.requirement.subject)
    proposal = job.on(children.pages, own, many=True, opens=False, pages=None, subject=subject)
    stage = proposal.config.stages[0]
    if not isinstance(stage, ListStage):
        return None
    on_page = [found[each.name] for each in inherited if each.name in found]
    on_page = [part for part in on_page if not _repeats_children(part, pages, stage)]
    return _below_parents(job, start, proposal, own, inherited, on_page)


def _below_parents(
    job: Job, start: Page, proposal: Proposal, own: list[Wanted], inherited: list[Wanted], on_page: list[Proposal]
) -> Proposal | None:
    """The children's plan behind the list of their parents, which gives what the parents' own pages do not."""
    of_page = {name: _of_page(rule) for part in on_page for name, rule in rules_of(part.config).items()}
    on_list = [each for each in inherited if each.name not in of_page]
    above = job.on(
        [start], [*on_list, _LINK], many=True, opens=False, constraints=[], rows=None, remarks=[], subject=""
    )
    parents = above.config.stages[-1]
    stage = proposal.config.stages[0]
    if not (isinstance(parents, Pager) and isinstance(stage, ListStage)):
        return None
    # A child's own link must not take the place of its parent's in the key.
    fields = {name: rule for name, rule in stage.fields.items() if name != LINK} | of_page
    proposal = restarted(proposal, "each linked page lists its own", fields=fields, total=None)
    way = [*above.config.stages[:-1], parents.model_copy(update={"follow": LINK})]
    key = [LINK, *_steady(own, {column.name: column.kind for column in proposal.config.columns})]
    return with_key(with_columns(preceded_by(way, "it lists the parents", proposal), job, [], above, *on_page), key)


def _on_own_page(job: Job, pages: list[Page], wanted: Wanted) -> Proposal | None:
    """A plan that reads this one field from the parent's page."""
    with suppress(Refusal):
        part = job.on(pages, [wanted], many=False, opens=False, constraints=[], remarks=[], pages=None)
        return part if isinstance(part.config.stages[0], DetailStage) else None
    return None


def _is_in_child(part: Proposal, children: RecordSet) -> bool:
    members = {element for record in children.records for element in record.extent}
    rules = rules_of(part.config).values()
    found = [element_of(rule.source, page) for rule in rules for page in records_of(children.pages, None)]
    return any(each is not None and not members.isdisjoint((each, *each.iterancestors())) for each in found)


def _repeats_children(part: Proposal, pages: list[Page], children: ListStage) -> bool:
    def values(rules: Iterable[Rule], found: list[Record]) -> set[str]:
        return {str(read(rule, record).value) for rule in rules for record in found}

    theirs = values(children.fields.values(), records_of(pages, children.records))
    return values(rules_of(part.config).values(), records_of(pages, None)) <= theirs


def _of_page(rule: Rule) -> Rule:
    return rule.model_copy(update={"scope": "page", "otherwise": rule.otherwise and _of_page(rule.otherwise)})


def _steady(fields: list[Wanted], kinds: Mapping[str, str]) -> list[str]:
    names = [
        each.name for each in fields if kinds.get(each.name) in ("text", "date", "url") and not is_changing(each.name)
    ]
    return [name for name in names if is_identifier(name)][:1] or names


def _is_named(offer: RecordSet, noun: frozenset[str]) -> bool:
    """The records' heading, their headers or their markup has the word."""
    first = offer.records[0]
    marks = (
        xpath(first.anchor, "ancestor-or-self::*[position() <= 3]/@*[name() = 'class' or name() = 'id']")
        if first.anchor is not None
        else []
    )
    return bool(noun & words_in(" ".join([offer.title, *marks, *(first.cells or {})])))


def _is_counted(offer: RecordSet, noun: frozenset[str]) -> bool:
    """A column such as "Lots", full of small numbers, only says how many children there are."""
    return any(
        noun & words_in(header) and "".join(map(str, cell.itertext())).strip().isdecimal()
        for header, cell in (offer.records[0].cells or {}).items()
        if hasattr(cell, "itertext")
    )
