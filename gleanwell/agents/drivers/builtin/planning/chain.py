"""Builds the chain: reads what a stage's pages have, and follows their links for the fields that they lack."""

import re
from dataclasses import replace

from gleanwell.agents.candidates.linked_sources import is_file_url
from gleanwell.agents.candidates.markup import sign
from gleanwell.agents.candidates.paginators import stated_paginators
from gleanwell.agents.candidates.record_sets import one_from_each
from gleanwell.agents.drivers.builtin.planning import questions
from gleanwell.agents.drivers.builtin.planning.api_calls import link_behind
from gleanwell.agents.drivers.builtin.planning.refusals import no_records
from gleanwell.agents.drivers.builtin.planning.stages import (
    ATTACHMENT,
    LINK,
    PlannedStage,
    file_link,
    is_one_of_several,
    own_link,
)
from gleanwell.agents.drivers.builtin.ranking.confidence import BAR
from gleanwell.agents.drivers.builtin.ranking.fields import Answer
from gleanwell.agents.drivers.builtin.ranking.naming import NAMED
from gleanwell.agents.drivers.builtin.ranking.records import choose
from gleanwell.agents.drivers.builtin.ranking.selection import Query, Selection, looked_over, select
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.tools.dead_ends import DeadEnd
from gleanwell.agents.tools.entries import Entry, has_scripts, is_shell
from gleanwell.agents.tools.pager import Pager
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.filtering import holds
from gleanwell.extraction.page import Page
from gleanwell.extraction.text import text_of
from gleanwell.schemas.config import CollectorType
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import HasText
from gleanwell.schemas.paging import Paginator
from gleanwell.templates.filling import Slots

# Linked pages are read in two goes: a few, and more if a field has not turned up. Rendering is slower.
_SAMPLES, _RENDERED = (4, 12), 3
_MOST_STAGES = 3
# A field that a list has less surely than this is looked for on the linked pages too. They take it over if they have
# it more surely by the margin.
_SURE, _MARGIN = 0.8, 0.1

Link = tuple[str, Answer]
"""The name that a link is read under, and the link."""


def collector_for(selection: Selection) -> CollectorType:
    page = selection.offer.pages[0]
    if page.format == "file":
        return "file"
    if selection.offer.rule is None:
        return "detail"
    return "list" if page.format == "html" or (page.format == "xml" and page.xml.tag == "urlset") else "api"


def encoding_of(pages: list[Page]) -> str | None:
    return next((page.encoding for page in pages if page.encoding), None)


class Chain:
    def __init__(self, probe: Probe, may_open: bool | None) -> None:
        self.probe, self.may_open = probe, may_open
        self.thorough = False
        """A remark is still to be placed, by a value that a few pages may not show."""

    def complete(self, stage: PlannedStage, depth: int = 1) -> list[PlannedStage]:
        """The stage and those that have to follow it. Raises a DeadEnd that names the fields which none of them has."""
        selection = stage.selection
        assert selection is not None
        missing, doubtful, links = self._open_fields(selection, depth)
        stage.fields = {name: a for name, a in selection.chosen.items() if name not in _names(missing)} | stage.fields
        failure = questions.not_found(selection, _names(missing)) if missing else None
        has_columns = not stage.fields.keys().isdisjoint(_names(selection.query.targets))
        for name, link in links:
            if not has_columns and is_one_of_several(link, selection.offer):
                continue
            try:
                way, later = self._follow(stage, link, missing, doubtful, depth)
            except Refusal as refusal:
                if missing and not isinstance(refusal, DeadEnd):
                    raise
                failure = _together(refusal, failure) if selection.chosen else failure
                continue
            if later:
                stage.follow = stage.read(name, way)
                return [stage, *later]
        if failure:
            raise failure
        return [stage]

    def _open_fields(self, selection: Selection, depth: int) -> tuple[list[Target], list[Target], list[Link]]:
        """The fields that a stage lacks, those that it may have wrong, and the links behind which to look for them."""
        is_file, targets = selection.offer.pages[0].format == "file", selection.query.targets
        missing = [each for each in targets if each.name in selection.missing or (each.wanted.in_file and not is_file)]
        doubtful = [each for each in targets if each not in missing and _is_doubtful(each, selection)]
        if is_file or depth >= _MOST_STAGES or self.may_open is False:
            return missing, doubtful, []
        return missing, *_with_links(selection, missing, doubtful)

    def _follow(
        self, stage: PlannedStage, link: Answer, missing: list[Target], doubtful: list[Target], depth: int
    ) -> tuple[Answer, list[PlannedStage]]:
        """The stages after this one, and the link that leads to them."""
        assert stage.selection is not None
        query = _query_behind(stage.selection, missing, doubtful)
        failure: Refusal | None = None
        for count in _SAMPLES[1:] if self.thorough else _SAMPLES if missing else _SAMPLES[:1]:
            urls = _sample(stage, link, count)
            results = self.probe.attempts(urls)
            pages = [result for result in results if isinstance(result, Page)]
            if not pages:
                raise DeadEnd(next((r.cause for r in results if isinstance(r, Refusal)), "No link leads on."))
            try:
                if not (has_scripts(pages[0]) and is_shell(pages[0]) and _are_the_same(pages)):
                    return link, self._read(stage, query, _readable(pages), depth)
            except DeadEnd as dead_end:
                failure = dead_end
            if has_scripts(pages[0]) and is_shell(pages[0]):
                return self._render(stage, link, query, urls[:_RENDERED], depth)
        assert failure is not None
        raise failure

    def _render(
        self, stage: PlannedStage, link: Answer, query: Query, urls: list[str], depth: int
    ) -> tuple[Answer, list[PlannedStage]]:
        """What the browser shows is the example for the call behind it, which spares every run the browser."""
        assert stage.selection is not None
        stages = self._read(stage, query, [self.probe.rendered(url, [], 1)[-1] for url in urls], depth)
        shown = stages[0].selection if len(stages) == 1 else None
        for rule in link_behind(self.probe, link.rule, urls[0]) if shown else ():
            assert shown is not None
            call = replace(link, rule=rule, values=stage.selection.offer.values(rule))
            pages = self.probe.pages(str(call.values[link.values.index(url)]) for url in urls if url in link.values)
            if pages and (offer := one_from_each(pages)):
                targets = [
                    replace(each, wanted=each.wanted.model_copy(update={"kind": shown.chosen[each.name].kind}))
                    for each in query.targets
                    if each.name in shown.chosen
                ]
                same = select(replace(query, targets=targets, examples=shown.rows()), offer)
                if same.rows() == shown.rows():
                    return call, [
                        PlannedStage("detail", "each page's script reads this JSON", Slots(), same, same.chosen)
                    ]
        return link, [*[PlannedStage("interactive", "scripts build each page", Slots())] * bool(stages), *stages]

    def _read(self, parent: PlannedStage, query: Query, pages: list[Page], depth: int) -> list[PlannedStage]:
        if not (options := choose(query, pages)):
            raise no_records(pages[0].url)
        selection = looked_over(options[0])
        for name in query.spare & selection.chosen.keys():
            if not _is_better(name, selection, parent):
                del selection.chosen[name]
        if not selection.chosen and not selection.missing:
            return []
        gives = ", ".join(selection.chosen) or "the link to its file"
        slots = Slots(records=selection.offer.rule, encoding=encoding_of(pages), paginator=self._paginator(selection))
        stages = self.complete(
            PlannedStage(collector_for(selection), f"each linked page gives {gives}", slots, selection), depth + 1
        )
        for name in selection.chosen:
            parent.fields.pop(name, None)
        return stages

    def _paginator(self, selection: Selection) -> Paginator | None:
        """Of lists behind links, where one of those that were read shows a pager."""
        offer = selection.whole
        paged = [page for page in offer.pages if page.format == "html" and next(stated_paginators(page), None)]
        if offer.rule is None or not paged:
            return None
        paging = Pager(self.probe, Entry([paged[0].url], paged, ""), offer, selection.query.guidance).choose()
        return None if paging.stands_still else paging.paginator


def _with_links(selection: Selection, missing: list[Target], doubtful: list[Target]) -> tuple[list[Target], list[Link]]:
    """In a list of files, several fields that are only guesses are in doubt too: the files may have the rows."""
    guessed = [each for each in selection.query.targets if _is_a_guess(each, selection)]
    if not (missing or doubtful or len(guessed) > 1):
        return doubtful, []
    link, files = own_link(selection), file_link(selection) if missing or guessed else None
    page = link if link and _leads_to_pages(link) else None
    if len(guessed) > 1 and selection.offer.rule and files and not page:
        doubtful = doubtful + [each for each in guessed if each not in (*missing, *doubtful)]
    if missing or any(each in guessed for each in doubtful):
        return doubtful, _links(page if files else link, files)
    return doubtful, _links(page) if doubtful else []


def _leads_to_pages(link: Answer) -> bool:
    return not any(is_file_url(str(url)) for url in link.values)


def _links(page: Answer | None, files: Answer | None = None) -> list[Link]:
    return [(name, link) for name, link in ((LINK, page), (ATTACHMENT, files)) if link]


def _query_behind(selection: Selection, missing: list[Target], doubtful: list[Target]) -> Query:
    """What the linked pages are asked for. They may have any field better than the list does."""
    asked, names = selection.query, set(_names([*missing, *doubtful]))
    found = [example for example, _ in selection.examples.found] if selection.examples else []
    also = [target for target in asked.targets if target.name not in names and target.kind != "url"]
    theirs = [row for row in asked.examples if row not in found and row.keys() <= names]
    return replace(
        asked,
        targets=[*missing, *doubtful, *also],
        spare=frozenset(_names([*doubtful, *also])),
        examples=[*found, *theirs] or asked.examples,
        examples_in_full=not found,
        many=False,
        count=None,
        came_from=selection.offer.pages[0],
    )


def _is_a_guess(target: Target, selection: Selection) -> bool:
    """Unsure, or neither a title nor named by the page, so that a linked file is worth opening for it."""
    if not (answer := selection.chosen.get(target.name)):
        return False
    is_unnamed = answer.features["name"] < NAMED and target.role != "title" and answer.kind in ("text", "number")
    return is_unnamed or selection.certainty(target.name) < BAR


def _is_doubtful(target: Target, selection: Selection) -> bool:
    """A list may show only the start of a text, or something else than what is meant."""
    answer = selection.chosen.get(target.name)
    if answer is None or selection.offer.rule is None or answer.by == "person":
        return False
    if answer.kind == "url" and not {"file", "pdf"}.isdisjoint(target.narrowing) and not _are_downloads(answer):
        return answer.by == "ranker"
    is_excerpt = target.concept == "body" and selection.offer.pages[0].format == "html"
    return (
        is_excerpt
        or (answer.features["cut_short"] == 1 and target.concept != "summary")
        or selection.certainty(target.name) < _SURE
    )


def _is_better(name: str, selection: Selection, parent: PlannedStage) -> bool:
    """Whether the linked pages have a field better than the list does."""
    assert parent.selection is not None
    if name not in parent.selection.chosen or any(condition.field == name for condition in parent.keep):
        return name not in parent.fields
    later, earlier = selection.chosen[name], parent.selection.chosen[name]
    if earlier.by != "ranker" and later.by == "ranker":
        return False
    if later.kind == "url" and _are_downloads(later) and not _are_downloads(earlier):
        return True
    if later.kind == "long_text" or earlier.features["cut_short"] == 1:
        return True
    if "wants_title" in later.features and later.features["heading"] and _only_numbers_items(earlier):
        return later.features["variety"] == 1
    gain = selection.certainty(name) * selection.probability - parent.selection.certainty(name)
    is_named = later.features["name_label"] > earlier.features["name"] + _MARGIN and later.features["name_exact"] == 1
    return is_named or gain > (-_MARGIN if earlier.gaps and not later.gaps else _MARGIN)


def _only_numbers_items(answer: Answer) -> bool:
    """Links such as "Item 1" and "Item 2", which nothing calls a title."""
    return not answer.features["name"] and len({re.sub(r"\d+", "", text) for text in answer.texts}) == 1


def _are_downloads(answer: Answer) -> bool:
    return all(sign("download").search(str(url)) for url in answer.values if url)


def _together(later: Refusal, earlier: DeadEnd | None) -> DeadEnd | None:
    """A field that neither a list nor its linked pages clearly have may be on either, so both offer their likeliest."""
    if earlier is None or not isinstance(later, DeadEnd) or not later.questions:
        return earlier
    own = {question.field: question.options for question in earlier.questions}
    asked = [
        each.model_copy(
            update={"options": [*each.options[:-1][:5], *own.get(each.field, [])[:-1][:3], *each.options[-1:]]}
        )
        if each.field
        else each
        for each in later.questions
    ]
    return DeadEnd(later.cause, later.advice, asked, max(later.promise, earlier.promise))


def _sample(stage: PlannedStage, link: Answer, count: int) -> list[str]:
    """The examples' own links, pages that went wrong before, and some from all over the list."""
    assert stage.selection is not None
    offer, examples = stage.selection.offer, stage.selection.examples
    tests, today = [each for each in stage.keep if isinstance(each, HasText)], offer.pages[0].now.date()
    links = {
        record: value[0] if isinstance(value, list) else str(value)
        for n, (record, value) in enumerate(zip(offer.records, link.values, strict=True))
        if value and all(holds(test, {test.field: stage.fields[test.field].values[n]}, today) for test in tests)
    }
    shown = [url for record, url in links.items() if examples and record in examples.records]
    if not (urls := list(dict.fromkeys(links.values()))):
        return []
    troubled = [url for stage, url in stage.selection.query.guidance.suspects if stage > 0]
    suspects = [url for url in troubled if is_file_url(url) == is_file_url(urls[0])]
    return list(dict.fromkeys([*shown[:3], urls[0], *suspects[-3:], *urls[:: max(len(urls) // count, 1)][:count]]))


def _are_the_same(pages: list[Page]) -> bool:
    return len(pages) > 1 and len({text_of(page.html) for page in pages}) == 1


def _names(targets: list[Target]) -> list[str]:
    return [target.name for target in targets]


def _readable(pages: list[Page]) -> list[Page]:
    """Those in the commonest format. Among several files, one that cannot be read is left to the run to mark."""
    formats = [page.format for page in pages]
    alike = [page for page in pages if page.format == max(formats, key=formats.count)]
    readable, failure = [], None
    for page in alike:
        try:
            readable.append(page) if page.format != "file" or page.file else None
        except Refusal as refusal:
            failure = refusal
    if not readable and failure:
        raise failure
    return readable
