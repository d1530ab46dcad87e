"""Builds the chain: reads what a stage's pages have, and follows their links for the fields that they lack."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gleanwell.agents.candidates.candidate import Offer
from gleanwell.agents.candidates.html_lists import Telling
from gleanwell.agents.candidates.offers import many_from, one_from_each
from gleanwell.agents.drivers.builtin.choosing.examples import holders_of
from gleanwell.agents.drivers.builtin.choosing.ranking import SURE, Fit
from gleanwell.agents.drivers.builtin.choosing.selection import Question, Selection, select
from gleanwell.agents.drivers.builtin.choosing.signals import Aim
from gleanwell.agents.drivers.builtin.planning import misses
from gleanwell.agents.drivers.builtin.planning.behind import link_behind, shown_rows
from gleanwell.agents.drivers.builtin.planning.entries import has_scripts, is_shell
from gleanwell.agents.drivers.builtin.planning.judging import Judge, lists_files
from gleanwell.agents.drivers.builtin.planning.legs import ATTACHMENT, LINK, Leg, file_link, is_one_of_several, own_link
from gleanwell.agents.drivers.builtin.planning.misses import Miss
from gleanwell.agents.drivers.builtin.planning.sections import is_file_url
from gleanwell.agents.drivers.builtin.planning.takeover import is_better, is_doubtful, is_weak
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.filtering import holds
from gleanwell.extraction.page import Page
from gleanwell.extraction.text import text_of
from gleanwell.schemas.config import CollectorType
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import HasText
from gleanwell.templates.filling import Slots

# Linked pages are read in two goes: a few, and more if a field has not turned up. Rendering is slower.
_SAMPLES, _RENDERED = (4, 12), 3
_MOST_STAGES = 3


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
    def __init__(self, probe: Probe, judge: Judge, may_open: bool | None) -> None:
        self.probe, self.judge, self.may_open = probe, judge, may_open
        self.thorough = False
        """A remark is still to be placed, by a value that a few pages may not show."""

    def options(
        self,
        question: Question,
        pages: list[Page],
        keep: Callable[[list[Offer]], list[Offer]] = list,
        least: int = 2,
        within: Telling | None = None,
    ) -> list[Selection]:
        telling = partial(holders_of, question.examples) if question.examples else None
        wants_whole = not question.many or pages[0].format == "file"
        whole = one_from_each(pages) if wants_whole else None
        if whole and question.many is False and pages[0].format == "html":
            page = select(question, whole)
            if not page.missing and not lists_files(page):
                return self.judge.decide(question, [], whole)
        sets = keep(many_from(pages, telling or within, least))
        return self.judge.decide(question, sets, whole or (None if sets else one_from_each(pages)))

    def complete(self, leg: Leg, depth: int = 1) -> list[Leg]:
        """The leg and those that have to follow it. Raises a Miss that names the fields which none of them has."""
        selection = leg.selection
        assert selection is not None
        is_file = selection.offer.pages[0].format == "file"
        aims = selection.question.aims
        missing = [aim for aim in aims if aim.wanted.name in selection.missing or (aim.wanted.in_file and not is_file)]
        doubtful = [aim for aim in aims if aim not in missing and is_doubtful(aim, selection)]
        leg.fits = {name: fit for name, fit in selection.fits.items() if name not in _names(missing)} | leg.fits
        failure: Refusal = misses.not_found(
            [aim.wanted.words for aim in missing], selection.offer.pages[0].url, selection
        )
        can_go_on = depth < _MOST_STAGES and self.may_open is not False and not is_file
        for name, link in self._links(selection, bool(missing)) if can_go_on and (missing or doubtful) else ():
            if not leg.fits.keys() & set(_names(aims)) and is_one_of_several(link, selection.offer):
                continue
            try:
                way, later = self._follow(leg, link, missing, doubtful, depth)
            except Refusal as refusal:
                if missing and not isinstance(refusal, Miss):
                    raise
                failure = refusal if missing and len(selection.fits) > 0 and "It offers" in refusal.cause else failure
                continue
            if later:
                leg.follow = leg.read(name, way)
                return [leg, *later]
        if missing:
            raise failure
        return [leg]

    def _links(self, selection: Selection, to_files: bool) -> list[tuple[str, Fit]]:
        if selection.follow:
            named, own = selection.follow, own_link(selection)
            return [(LINK, own if own and own.gaps < named.gaps and own.agreement(named) == 1 else named)]
        page, files = own_link(selection), file_link(selection) if to_files else None
        is_page = page is not None and not any(is_file_url(str(url)) for url in page.values)
        found = [(LINK, page)] if page and (is_page or (to_files and files is None)) else []
        return found + ([(ATTACHMENT, files)] if files else [])

    def _follow(
        self, leg: Leg, link: Fit, missing: list[Aim], doubtful: list[Aim], depth: int
    ) -> tuple[Fit, list[Leg]]:
        """The legs after this one, and the link that leads to them."""
        assert leg.selection is not None
        lesson, asked = leg.selection.lesson, leg.selection.question
        found = [example for example, _ in lesson.found] if lesson else []
        also = [
            aim
            for aim in asked.aims
            if aim not in (*missing, *doubtful) and is_weak(aim, leg.fits.get(aim.wanted.name), link)
        ]
        spare = frozenset(_names([*doubtful, *also]))
        question = replace(asked, aims=[*missing, *doubtful, *also], many=False, linked=True, spare=spare, picks=None)
        question = replace(question, examples=found or asked.examples, whole_examples=not found)
        question = replace(question, came_from=leg.selection.offer.pages[0])
        failure: Refusal | None = None
        for count in _SAMPLES[1:] if self.thorough else _SAMPLES if missing else _SAMPLES[:1]:
            urls = _sample(leg, link, count)
            results = self.probe.attempts(urls)
            pages = [result for result in results if isinstance(result, Page)]
            if not pages:
                raise Miss(next((r.cause for r in results if isinstance(r, Refusal)), "No link leads on."))
            try:
                if not (has_scripts(pages[0]) and is_shell(pages[0]) and _are_the_same(pages)):
                    return link, self._read(leg, question, _readable(pages), depth)
            except Miss as miss:
                failure = miss
            if has_scripts(pages[0]) and is_shell(pages[0]):
                return self._render(leg, link, question, urls[:_RENDERED], depth)
        assert failure is not None
        raise failure

    def _render(self, leg: Leg, link: Fit, question: Question, urls: list[str], depth: int) -> tuple[Fit, list[Leg]]:
        """What the browser shows is the example for the call behind it, which spares every run the browser."""
        assert leg.selection is not None
        legs = self._read(leg, question, [self.probe.rendered(url, [], 1)[-1] for url in urls], depth)
        shown = legs[0].selection if len(legs) == 1 else None
        for rule in link_behind(self.probe, link.rule, urls[0]) if shown else ():
            assert shown is not None
            call = replace(link, rule=rule, values=leg.selection.offer.values(rule))
            pages = self.probe.pages(str(call.values[link.values.index(url)]) for url in urls if url in link.values)
            if pages and (offer := one_from_each(pages)):
                aims = [
                    replace(a, wanted=a.wanted.model_copy(update={"kind": shown.fits[a.wanted.name].kind}), namings={})
                    for a in question.aims
                    if a.wanted.name in shown.fits
                ]
                same = select(replace(question, aims=aims, examples=shown_rows(shown), picks=None), offer)
                if shown_rows(same) == shown_rows(shown) and not same.rivals:
                    return call, [Leg("detail", "each page's script reads this JSON", Slots(), same, same.fits)]
        return link, [*[Leg("interactive", "scripts build each page", Slots())] * bool(legs), *legs]

    def _read(self, parent: Leg, question: Question, pages: list[Page], depth: int) -> list[Leg]:
        options = self.options(question, pages)
        if not options:
            raise misses.not_found([aim.wanted.words for aim in question.aims], pages[0].url, None)
        selection = (
            select(options[0].question, options[0].whole) if options[0].offer is not options[0].whole else options[0]
        )
        selection.follow = options[0].follow
        for name in question.spare & selection.fits.keys():
            fit = selection.fits[name]
            unsure = selection.offer.rule is not None and fit.signals["name"] < SURE and fit.kind != "url"
            if unsure or not is_better(fit, parent, name):
                del selection.fits[name]
        if not selection.fits and not selection.missing:
            return []
        gives = ", ".join(selection.fits) or "the link to its file"
        slots = Slots(records=selection.offer.rule, encoding=encoding_of(pages))
        legs = self.complete(
            Leg(collector_for(selection), f"each linked page gives {gives}", slots, selection), depth + 1
        )
        for name in selection.fits:
            parent.fits.pop(name, None)
        return legs


def _sample(leg: Leg, link: Fit, count: int) -> list[str]:
    """The examples' own links, pages that went wrong before, and some from all over the list."""
    assert leg.selection is not None
    offer, lesson = leg.selection.offer, leg.selection.lesson
    tests, today = [each for each in leg.keep if isinstance(each, HasText)], offer.pages[0].now.date()
    links = {
        record: value[0] if isinstance(value, list) else str(value)
        for n, (record, value) in enumerate(zip(offer.records, link.values, strict=True))
        if value and all(holds(test, {test.field: leg.fits[test.field].values[n]}, today) for test in tests)
    }
    shown = [url for record, url in links.items() if lesson and record in lesson.records]
    if not (urls := list(dict.fromkeys(links.values()))):
        return []
    troubled = [url for stage, url in leg.selection.question.guidance.suspects if stage > 0]
    suspects = [url for url in troubled if is_file_url(url) == is_file_url(urls[0])]
    return list(dict.fromkeys([*shown[:3], urls[0], *suspects[-3:], *urls[:: max(len(urls) // count, 1)][:count]]))


def _are_the_same(pages: list[Page]) -> bool:
    return len(pages) > 1 and len({text_of(page.html) for page in pages}) == 1


def _names(aims: list[Aim]) -> list[str]:
    return [aim.wanted.name for aim in aims]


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
