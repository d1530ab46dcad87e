"""Narrows a stage to the section that the user named, and to what their remarks ask for."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urljoin

from gleanwell.agents.candidates.candidate import Offer
from gleanwell.agents.candidates.html_groups import title_above
from gleanwell.agents.candidates.html_lists import Telling
from gleanwell.agents.candidates.markup import sign
from gleanwell.agents.drivers.builtin.choosing.ranking import Fit
from gleanwell.agents.drivers.builtin.choosing.shaping import then
from gleanwell.agents.drivers.builtin.planning import misses
from gleanwell.agents.drivers.builtin.planning.constraints import ground, hidden_name, is_harmless, singles_out
from gleanwell.agents.drivers.builtin.planning.entries import Entry
from gleanwell.agents.drivers.builtin.planning.legs import Leg
from gleanwell.agents.drivers.builtin.planning.misses import Miss
from gleanwell.agents.drivers.builtin.planning.paging import gists
from gleanwell.agents.drivers.builtin.planning.sections import FORMATS, headlines, is_file_url
from gleanwell.extraction.records import records
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold
from gleanwell.schemas.filters import DateRange, Filter, HasText, Present
from gleanwell.schemas.requirement import Remark
from gleanwell.schemas.rules import FileName, ToDate

# With fewer different days than this, a list runs by chance.
_ENOUGH_DAYS = 5


def sets_within(entry: Entry) -> Callable[[list[Offer]], list[Offer]]:
    """Leaves out the sets that stood on the page before a search, and those outside the named section."""

    def keep(offers: list[Offer]) -> list[Offer]:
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


def records_within(entry: Entry) -> Telling | None:
    """The named section may be a small part of its page, and is mined all the same."""
    section = entry.section
    return (lambda members: members[:1] * _holds(title_above(members), section)) if section else None


def _holds(title: str, section: str) -> bool:
    """“Table 7.5” is not in “Table 7.51”."""
    _, found, rest = fold(title).partition(fold(section))
    return bool(found) and not (found[-1].isdecimal() and rest[:1].isdecimal() and not title.count(section + " "))


def narrow(leg: Leg, section: str | None, remarks: list[Remark]) -> list[Remark]:
    """Adds the filters that the leg's own values allow, and gives the remarks that are still open."""
    assert leg.selection is not None
    offer = leg.selection.offer
    asked = list(remarks)
    is_here = section and (_holds(offer.title, section) or fold(section) in headlines(offer.pages[0]))
    if section and not _narrow_to_group(leg, section) and not is_here:
        asked.append(Remark(text=section, limits=True))
    return [remark for remark in asked if not _place(leg, remark)]


def _narrow_to_group(leg: Leg, section: str) -> bool:
    """Where the records run on under other headings, only those under the named one are kept."""
    assert leg.selection is not None
    offer = leg.selection.offer
    for candidate in offer.candidates:
        values = offer.values(candidate.rule) if "group" in candidate.traits else []
        inside = [_holds(str(value), section) for value in values]
        if any(inside) and not all(inside):
            name = leg.read(hidden_name("section"), Fit(candidate, candidate.rule, "text", values, 1.0, {}))
            leg.keep.append(HasText(field=name, any_of=[section]))
            return True
    return False


def _place(leg: Leg, remark: Remark) -> bool:
    grounding = leg.selection and ground(remark, leg.selection)
    if grounding:
        leg.fits.setdefault(grounding.condition.field, grounding.fit)
        leg.keep.append(condition := grounding.condition)
        leg.placed[remark.text] = f"{'without' if condition.negate else 'only'} {', '.join(condition.any_of)}"
    return bool(grounding)


def by_file_names(leg: Leg, condition: Filter) -> None:
    """A month's file is put up in a later month. So where files are named for months, those are their dates."""
    link, offer = leg.fits.get(leg.follow or ""), leg.selection and leg.selection.offer
    if link and offer and isinstance(condition, DateRange) and condition.field == hidden_name("date"):
        rule = then(link.rule, FileName(), ToDate(order="ym"))
        values = offer.values(rule)
        months = [month for month, url in zip(values, link.values, strict=True) if is_file_url(str(url))]
        if months and None not in months:
            leg.fits[condition.field] = replace(link, rule=rule, kind="date", values=values)


def settle(legs: list[Leg], first: Leg, remarks: list[Remark], subject: str) -> None:
    """Once the chain is known: every remark that might limit the rows is placed, and no doubt is left open."""
    readers = [leg for leg in legs if leg.selection]
    for remark in remarks:
        if any(_place(leg, remark) for leg in readers if leg is not first):
            continue
        read = [leg.selection for leg in readers if leg.selection]
        is_open = remark.limits and not any(is_harmless(remark, selection, subject) for selection in read)
        if is_open or any(singles_out(remark, selection) for selection in read):
            raise misses.not_understood(remark.text)
    for leg in readers:
        assert leg.selection is not None
        for name, fit in leg.fits.items():
            if name in leg.selection.rivals and name not in leg.selection.question.spare:
                raise misses.close_call(name, leg.selection.rivals[name])
            if fit.undecided:
                leg.fits[name] = _by_order_of_rows(name, fit, leg)
        _drop_non_records(leg)
        _drop_pointers_into_results(leg)
        _drop_way_up(leg)
        _drop_notes_among_files(leg)
        _drop_other_formats(leg)


def _by_order_of_rows(name: str, fit: Fit, leg: Leg) -> Fit:
    """Lists run by date, so an order that makes a long list run is the right one if the other does not."""
    assert leg.selection is not None
    options = [
        other for other in leg.selection.ranked[name] if other.undecided and other.rule.source == fit.rule.source
    ]
    days = {option: [str(value) for value in option.values if value] for option in options}
    running = [option for option, values in days.items() if values in (sorted(values), sorted(values, reverse=True))]
    if len(running) != 1 or len(set(days[running[0]])) < _ENOUGH_DAYS or leg.selection.offer.rule is None:
        raise misses.unknown_date_order(name, fit)
    return running[0]


def _drop_pointers_into_results(leg: Leg) -> None:
    """A search may list a page and then each of its matching sections, which all lead to the same row."""
    links = {str(link) for link in leg.fits[leg.follow].values if link} if leg.follow else set()
    pointers = {link.partition("#")[0] for link in links if "#" in link}
    if leg.follow and pointers and pointers <= links:
        leg.keep.append(HasText(field=leg.follow, any_of=["#"], negate=True))


def _drop_way_up(leg: Leg) -> None:
    """A directory listing starts with a link to the folder above, at most after a line of headings."""
    assert leg.selection is not None
    offer = leg.selection.offer
    for n, record in enumerate(offer.records[:2]):
        links = xpath(record.node, "descendant-or-self::a/@href") if record.node is not None else []
        if links and {record.page.absolute(link) for link in links} == {urljoin(record.page.url, "..")}:
            for name, fit in leg.fits.items():
                if isinstance(value := fit.values[n], str) and fit.values.count(value) == len(offer.pages):
                    leg.keep.append(HasText(field=name, any_of=[value], whole=True, negate=True))
                    return


def _drop_notes_among_files(leg: Leg) -> None:
    """A folder of files that are to be read may also hold a README or a list of checksums."""
    links = [str(link) for link in leg.fits[leg.follow].values if link] if leg.follow else []
    notes = [link for link in links if not is_file_url(link) and sign("folder_note").search(link)]
    if leg.follow and notes and sum(map(is_file_url, links)) > len(links) / 2:
        leg.keep.append(HasText(field=leg.follow, any_of=notes, whole=True, negate=True))


def _drop_other_formats(leg: Leg) -> None:
    """The same table may be offered in several formats, and is read in one."""
    links = [link for link in leg.fits[leg.follow].values if isinstance(link, str)] if leg.follow else []
    stems = {each: {link.removesuffix(each) for link in links if link.endswith(each)} for each in FORMATS}
    for n, extension in enumerate(FORMATS):
        if leg.follow and stems[extension] and stems[extension] <= set().union(*map(stems.__getitem__, FORMATS[:n])):
            leg.keep.append(HasText(field=leg.follow, any_of=[extension], negate=True))


def _drop_non_records(leg: Leg) -> None:
    """A heading, a spacer or an advert among the records has none of their fields, or only a stray text."""
    assert leg.selection is not None
    columns = {aim.wanted.name for aim in leg.selection.question.aims}
    if leg.follow and leg.fits[leg.follow].gaps and columns.isdisjoint(leg.fits) and leg.selection.offer.rule:
        leg.keep.append(Present(field=leg.follow))
        return
    own = {name: fit for name, fit in leg.fits.items() if "group" not in fit.candidate.traits}
    if leg.selection.offer.rule is None or not own:
        return
    filled = [
        sum(value is not None for value in row) for row in zip(*(fit.values for fit in own.values()), strict=True)
    ]
    is_table = leg.selection.offer.records[0].node is None
    strays = [count == 0 or (count == 1 and len(own) > 2 and not is_table) for count in filled]
    if lesson := leg.selection.lesson:
        odd = zip(strays, filled, lesson.strangers(leg.selection.offer), strict=True)
        strays = [stray or (stranger and count < len(own)) for stray, count, stranger in odd]
    if not any(strays) or sum(strays) > len(strays) / 2:
        if all(strays):
            raise Miss(f"The records at {leg.selection.offer.pages[0].url} each have only one of the fields.")
        return
    for name, fit in own.items():
        if [value is None for value in fit.values] == strays:
            leg.keep.append(Present(field=name))
            return
