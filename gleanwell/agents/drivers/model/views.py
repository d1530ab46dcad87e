"""What the instantiation agent is shown at the start, so that a plain job needs no further look."""

from collections.abc import Sequence
from urllib.parse import urljoin

from gleanwell.agents.candidates.candidate import Candidate
from gleanwell.agents.drivers.builtin.proposing import likeliest
from gleanwell.agents.drivers.driver import Attempts
from gleanwell.agents.drivers.model.plans import seen_in
from gleanwell.agents.drivers.model.steps import StatedPlan, StatedStage
from gleanwell.agents.requirement.addresses import urls_in
from gleanwell.agents.tools.arguments import OpenPage
from gleanwell.agents.tools.catalogue import NamedSet, Opened
from gleanwell.agents.tools.quoting import as_written, quoted, written
from gleanwell.agents.tools.record_view import holders_of
from gleanwell.agents.tools.rendering import render
from gleanwell.agents.tools.searching import places_of
from gleanwell.agents.tools.surveying import sets_of
from gleanwell.agents.tools.toolbox import Toolbox
from gleanwell.agents.tools.trying import account_of, walk
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Config
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.schemas.requirement import Requirement

_ADDRESSES_SHOWN, _FINDINGS_SHOWN = 4, 6


def with_few_addresses(requirement: Requirement) -> tuple[str, int]:
    """The description without most of a long list of addresses, and how many are not in it."""
    description, named = requirement.description, urls_in(requirement.description)
    for url in sorted(named[_ADDRESSES_SHOWN:], key=len, reverse=True):
        description = description.replace(url, "")
    return " ".join(description.split()), len(set(requirement.urls) - set(named[:_ADDRESSES_SHOWN]))


def columns(requirement: Requirement, seen: dict[str, str]) -> str:
    return "; ".join(
        f"{quoted(each.name)} ({each.kind}{f', first seen as {quoted(seen[each.name])}' if each.name in seen else ''})"
        for each in requirement.fields
    )


def setback(attempts: Attempts) -> str:
    if not attempts.failures:
        return ""
    last = attempts.failures[-1]
    findings = [
        f"- {quoted(each.message, 400)}" + f" Such as {quoted(each.examples[:2])}." * bool(each.examples)
        + f" At {quoted(each.page, 300)}." * bool(each.page)
        for each in last.report.findings if each.blocks
    ]  # fmt: skip
    lines = [*findings[:_FINDINGS_SHOWN], *(f"- {quoted(each.text, 700)}" for each in last.objections)]
    who = "THE VERIFIER OBJECTS to" if last.objections else "THE GATE REFUSED"
    return "\n".join([f"{who} that config's rows. Mend the cause, or ask the user.", *lines])


def of_plan(stated: StatedPlan, requirement: Requirement, tools: Toolbox) -> str:
    """Each stage's set up close. The values that the plan expects and the ranker's favourites come first."""
    texts = [*seen_in(stated).values(), *_example_texts(requirement.examples)]
    parts, sets = [], list[NamedSet]()
    for stage in (stage for stage in stated.chain if stage.type != "interactive"):
        try:
            named, outline = _set_for(stage, sets[-1] if sets else None, tools)
        except (Refusal, UsageError) as error:
            parts.append(f"The {stage.type} stage's page cannot be opened: {quoted(error.cause, 400)}")
            continue
        if named and named not in sets:
            sets.append(named)
            parts += [outline, _how_opened(named.opened), _close_up(named, texts, requirement, tools)]
    # A list's first member may stand in several lists, of which a candidate holds only one.
    members = [each.seen for each in stated.fields if each.kind == "list"]
    for text in (t for t in texts[:8] if t in members or not any(holders_of(t, named.offer) for named in sets)):
        places = [place for named in sets for place in places_of(text, named.opened.pages[0])][:3]
        parts += [f"{quoted(text)} stands at: {'; '.join(places)}"] * bool(places)
    return "\n".join(filter(None, parts))


def _example_texts(rows: Sequence[Row]) -> list[str]:
    values = [value for row in rows[:1] for value in row.values() if value not in (None, [])]
    return [str(value[0] if isinstance(value, list) else value) for value in values]


def _close_up(named: NamedSet, texts: list[str], requirement: Requirement, tools: Toolbox) -> str:
    offer = named.offer
    holders = [holders_of(text, offer) for text in texts]
    first: list[Candidate] = [candidate for each in holders for candidate in each]
    first += likeliest(offer, requirement.fields) if offer.candidates else []
    is_settled = sum(map(bool, holders)) >= len(requirement.fields)
    return tools.close_up(named, list(dict.fromkeys(first)), requirement.pages != 1, is_settled)


def _set_for(stage: StatedStage, before: NamedSet | None, tools: Toolbox) -> tuple[NamedSet | None, str]:
    """With the outline of a page that the plan did not open."""
    named = tools.catalogue.set(stage.set) if stage.set else None
    url = named.opened.request.url if named else stage.url
    is_one_row = stage.type == "detail" or (named is not None and named.mined is None)
    if named and not (is_one_row and before and named.opened.actions is None):
        return sets_of(named.opened, tools.catalogue)[-1] if is_one_row else named, ""
    if not url:
        return None, ""
    url = urljoin(before.opened.pages[0].url, url) if before else url
    opened = tools.open(OpenPage(url=url), _others_like(url, before) if is_one_row and before else ())
    sets = sets_of(opened, tools.catalogue)
    if is_one_row and opened.pages[0].format != "file":
        return sets[-1], ""
    return sets[0], render("outline", page=tools.survey(opened), rendered=False)


def _others_like(url: str, before: NamedSet) -> list[str]:
    """The same link of two other records, since one page does not show what changes from row to row."""
    offer = before.offer
    for candidate in (each for each in offer.candidates if "link" in each.traits):
        pairs = zip(offer.values(candidate.rule), offer.records, strict=True)
        urls = [record.page.absolute(value) for value, record in pairs if isinstance(value, str)]
        if url in urls:
            others = [each for each in dict.fromkeys(urls) if each and each != url]
            return list(dict.fromkeys([*others[len(others) // 2 :][:1], *others[-1:]]))
    return []


def _how_opened(opened: Opened) -> str:
    if opened.actions is not None:
        return f"Rendered in a browser, after the actions [{','.join(map(as_written, opened.actions))}]:"
    request = opened.request
    sent = quoted(request.body.decode(errors="replace"), 1500)
    return f"The reply to a POST to {quoted(request.url, 400)} of {sent}:" if request.method == "POST" else ""


def of_config(config: Config, requirement: Requirement, attempts: Attempts, tools: Toolbox) -> str:
    """For a repair: what the config gives on the site as it is now, and each stage's page up close."""
    texts = [*_example_texts(requirement.examples), *_example_texts(attempts.known_rows)]
    parts = []
    try:
        walked = walk(tools.probe, config.stages)
    except Refusal as error:
        return f"The config's pages cannot be opened: {quoted(error.cause, 400)}"
    for tried in (each for each in walked if each.pages):
        rule, pages = getattr(tried.stage, "records", None), list(tried.pages.values())
        opened = tools.adopt(Opened(pages[: 1 if rule else 3], next(iter(tried.pages))))
        *sets, whole = sets_of(opened, tools.catalogue)
        same = [each for each in sets if written(each.offer.rule) == written(rule)]
        named = next(iter(same or sets), whole) if rule else whole
        outline = render("outline", page=tools.survey(opened), rendered=False) if rule and not same else ""
        parts += [f"Its {account_of(tried, tools.probe)}", outline, _close_up(named, texts, requirement, tools)]
    return "\n".join(filter(None, parts))
