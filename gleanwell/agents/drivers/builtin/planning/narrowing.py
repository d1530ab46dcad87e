"""Narrows a stage to the section that the user named, and to what their remarks ask for."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urljoin

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.html_groups import title_above
from gleanwell.agents.candidates.html_lists import RecordPicker
from gleanwell.agents.candidates.linked_sources import is_file_url
from gleanwell.agents.candidates.markup import sign
from gleanwell.agents.drivers.builtin.planning.constraints import ground, hidden_name, singles_out
from gleanwell.agents.drivers.builtin.planning.sections import FORMATS, headlines
from gleanwell.agents.drivers.builtin.planning.stages import PlannedStage
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import then
from gleanwell.agents.drivers.builtin.ranking.fields import Answer
from gleanwell.agents.drivers.builtin.ranking.selection import Selection
from gleanwell.agents.tools.dead_ends import DeadEnd
from gleanwell.agents.tools.entries import Entry
from gleanwell.agents.tools.pager import gists
from gleanwell.extraction.records import records
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold
from gleanwell.schemas.filters import DateRange, Filter, HasText, Present
from gleanwell.schemas.requirement import Remark
from gleanwell.schemas.rules import FileName, ToDate


def sets_within(entry: Entry) -> Callable[[list[RecordSet]], list[RecordSet]]:
    """Leaves out the sets that stood on the page before a search, and those outside the named section."""

    def keep(offers: list[RecordSet]) -> list[RecordSet]:
        if before := entry.before:
            offers = [
                o
                for o in offers
                if o.pages[0].format != before.format or gists(o.records) != gists(records(before, o.rule))
            ]
        named = [offer for offer in offers if entry.section and _holds(offer.title, entry.section)]
        for offer in named:
            offer.prominence = offer.prominence / max(other.prominence for other in named)
        return named or offers

    return keep if entry.before or entry.section else list


def records_within(entry: Entry) -> RecordPicker | None:
    """The named section may be a small part of its page, and is mined all the same."""
    section = entry.section
    return (lambda members: members[:1] * _holds(title_above(members), section)) if section else None


def _holds(title: str, section: str) -> bool:
    """“Table 7.5” is not in “Table 7.51”."""
    _, found, rest = fold(title).partition(fold(section))
    return bool(found) and not (found[-1].isdecimal() and rest[:1].isdecimal() and not title.count(section + " "))


def narrow(stage: PlannedStage, section: str | None, remarks: list[Remark]) -> list[Remark]:
    """Adds the filters that the stage's own values allow, and gives the remarks that are still open."""
    assert stage.selection is not None
    offer = stage.selection.offer
    asked = list(remarks)
    is_here = section and (_holds(offer.title, section) or fold(section) in headlines(offer.pages[0]))
    if section and not _narrow_to_group(stage, section) and not is_here:
        asked.append(Remark(text=section, limits=True))
    return [remark for remark in asked if not _place(stage, remark)]


def _narrow_to_group(stage: PlannedStage, section: str) -> bool:
    """Where the records run on under other headings, only those under the named one are kept."""
    assert stage.selection is not None
    offer = stage.selection.offer
    for candidate in offer.candidates:
        values = offer.values(candidate.rule) if "group" in candidate.traits else []
        inside = [_holds(str(value), section) for value in values]
        if any(inside) and not all(inside):
            name = stage.read(hidden_name("section"), Answer(candidate, candidate.rule, "text", values, {"own": 0.0}))
            stage.keep.append(HasText(field=name, any_of=[section]))
            return True
    return False


def _place(stage: PlannedStage, remark: Remark) -> bool:
    grounding = stage.selection and ground(remark, stage.selection)
    if grounding:
        stage.fields.setdefault(grounding.condition.field, grounding.answer)
        stage.keep.append(condition := grounding.condition)
        stage.placed[remark.text] = f"{'without' if condition.negate else 'only'} {', '.join(condition.any_of)}"
    return bool(grounding)


def by_file_names(stage: PlannedStage, condition: Filter) -> None:
    """A month's file is put up in a later month. So where files are named for months, those are their dates."""
    link, offer = stage.fields.get(stage.follow or ""), stage.selection and stage.selection.offer
    if link and offer and isinstance(condition, DateRange) and condition.field == hidden_name("date"):
        rule = then(link.rule, FileName(), ToDate(order="ym"))
        values = offer.values(rule)
        months = [month for month, url in zip(values, link.values, strict=True) if is_file_url(str(url))]
        if months and None not in months:
            stage.fields[condition.field] = replace(link, rule=rule, kind="date", values=values)


def settle(stages: list[PlannedStage], first: PlannedStage, remarks: list[Remark]) -> list[Remark]:
    """Once the chain is known: drops what is no record, and gives the unplaced remarks that might limit the rows."""
    readers = [stage for stage in stages if stage.selection]
    unplaced = [
        remark for remark in remarks if not any(_place(stage, remark) for stage in readers if stage is not first)
    ]
    for stage in readers:
        _drop_non_records(stage)
        _drop_pointers_into_results(stage)
        _drop_way_up(stage)
        _drop_notes_among_files(stage)
        _drop_other_formats(stage)
    read = [stage.selection for stage in readers if stage.selection]
    return [remark for remark in unplaced if remark.limits or any(singles_out(remark, each) for each in read)]


def _drop_pointers_into_results(stage: PlannedStage) -> None:
    """A search may list a page and then each of its matching sections, which all lead to the same row."""
    links = {str(link) for link in stage.fields[stage.follow].values if link} if stage.follow else set()
    pointers = {link.partition("#")[0] for link in links if "#" in link}
    if stage.follow and pointers and pointers <= links:
        stage.keep.append(HasText(field=stage.follow, any_of=["#"], negate=True))


def _drop_way_up(stage: PlannedStage) -> None:
    """A directory listing starts with a link to the folder above, at most after a line of headings."""
    assert stage.selection is not None
    offer = stage.selection.offer
    for n, record in enumerate(offer.records[:2]):
        links = xpath(record.node, "descendant-or-self::a/@href") if record.node is not None else []
        if links and {record.page.absolute(link) for link in links} == {urljoin(record.page.url, "..")}:
            for name, answer in stage.fields.items():
                if isinstance(value := answer.values[n], str) and answer.values.count(value) == len(offer.pages):
                    stage.keep.append(HasText(field=name, any_of=[value], whole=True, negate=True))
                    return


def _drop_notes_among_files(stage: PlannedStage) -> None:
    """A folder of files that are to be read may also hold a README or a list of checksums."""
    links = [str(link) for link in stage.fields[stage.follow].values if link] if stage.follow else []
    notes = [link for link in links if not is_file_url(link) and sign("folder_note").search(link)]
    if stage.follow and notes and sum(map(is_file_url, links)) > len(links) / 2:
        stage.keep.append(HasText(field=stage.follow, any_of=notes, whole=True, negate=True))


def _drop_other_formats(stage: PlannedStage) -> None:
    """The same table may be offered in several formats, and is read in one."""
    links = [link for link in stage.fields[stage.follow].values if isinstance(link, str)] if stage.follow else []
    stems = {each: {link.removesuffix(each) for link in links if link.endswith(each)} for each in FORMATS}
    for n, extension in enumerate(FORMATS):
        if stage.follow and stems[extension] and stems[extension] <= set().union(*map(stems.__getitem__, FORMATS[:n])):
            stage.keep.append(HasText(field=stage.follow, any_of=[extension], negate=True))


def _drop_non_records(stage: PlannedStage) -> None:
    """A heading, a spacer or an advert among the records has none of their fields, or only a stray text."""
    assert stage.selection is not None
    selection = stage.selection
    own = {name: answer for name, answer in stage.fields.items() if "group" not in answer.candidate.traits}
    if selection.offer.rule is None:
        return
    if stage.follow and stage.fields[stage.follow].gaps and stage.fields.keys().isdisjoint(selection.ranked):
        stage.keep.append(Present(field=stage.follow))
    elif own and all(strays := _strays(list(own.values()), selection)):
        raise DeadEnd(f"The records at {selection.offer.pages[0].url} each have only one of the fields.")
    elif own and 0 < sum(strays) <= len(strays) / 2:
        telling = [name for name, answer in own.items() if [value is None for value in answer.values] == strays]
        stage.keep += [Present(field=name) for name in telling[:1]]


def _strays(columns: list[Answer], selection: Selection) -> list[bool]:
    """For each record, whether it has too few of the fields to be one."""
    filled = [len(row) - row.count(None) for row in zip(*(answer.values for answer in columns), strict=True)]
    least = 2 if len(columns) > 2 and selection.offer.records[0].node is not None else 1
    strangers = selection.examples.strangers(selection.offer) if selection.examples else [False] * len(filled)
    return [
        count < (len(columns) if is_stranger else least) for count, is_stranger in zip(filled, strangers, strict=True)
    ]
