"""Are these the rows that were asked for?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from gleanwell.collectors.patterns import has_days
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.walls import wall
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import text_of_value
from gleanwell.quality.inspection import Inspected, Specimen
from gleanwell.quality.rules.rule import Seen, counted, page_of, rule, values_of
from gleanwell.schemas.config import DetailStage, FileStage, SearchStage
from gleanwell.schemas.filters import Compare, DateRange

_MENU_WORD = re.compile(
    r"home|about( us)?|contact( us)?|log ?in|sign (in|up)|register|privacy( policy)?|terms( of \w+)?|site ?map|search"
    r"|首页|关于我们|联系我们|登录|注册|网站地图",
    re.I,
)
_ASKS_FOR_MENU = re.compile(r"menu|navigation|\blinks\b|categories|导航|栏目", re.I)
# One such word can be a title, and two a coincidence.
_MENU_WORDS = 3
# Two addresses can be aliases of one page.
_SAME_PAGES = 3


@rule("fitness")
def constraint_broken(evidence: Evidence) -> Iterator[Seen]:
    for index, unmet in evidence.tally.unmet.items():
        if rows := unmet.items:
            condition = evidence.conditions[index]
            yield Seen(
                f"{counted(unmet.count, 'row')} did not meet the condition on `{condition.field}`.",
                share=unmet.count / evidence.tally.rows,
                column=evidence.tally.columns.get(condition.field),
                page=page_of(rows),
                examples=values_of(rows, condition.field),
            )
    wanted = evidence.requirement.rows
    if wanted and evidence.tally.rows > wanted and evidence.run.kind == "full":
        yield Seen(f"The description asks for {counted(wanted, 'row')}, and there are {evidence.tally.rows:,}.")


@rule("fitness")
def requirement_unmet(evidence: Evidence) -> Iterator[Seen]:
    """The config lacks a column that was asked for, or any means of keeping to a limit on dates or numbers."""
    for wanted in evidence.requirement.fields:
        if wanted.name not in evidence.tally.columns:
            yield Seen(f"The config has no column `{wanted.name}`, which the description asks for.")
    checked = {condition.op for condition in evidence.conditions}
    first = evidence.config.stages[0]
    if has_days(first) or (isinstance(first, SearchStage) and first.time_range):
        checked.add("date_range")
    for constraint in evidence.requirement.constraints:
        if isinstance(constraint, DateRange | Compare) and constraint.op not in checked:
            limit = "dates" if isinstance(constraint, DateRange) else "a number"
            yield Seen(f"The description sets a limit on {limit}, and the config reads no field to check it by.")


@rule("fitness")
def wall_page(evidence: Evidence) -> Iterator[Seen]:
    """A login form, a challenge or an error page that came with status 200."""
    tally = evidence.tally
    suspects = [*tally.wall_like.items, *(row for column in tally.columns.values() for row in column.blank.items)]
    for index, stage in evidence.stages:
        pages = {each.page.url: each.page for each in evidence.inspector.pages(index) if _is_barren(each)}
        if isinstance(stage, DetailStage):
            pages |= {
                each.record.page.url: each.record.page for _, each in evidence.inspector.specimens_of(suspects, index)
            }
        walls = {url: found for url, page in pages.items() if (found := wall(page))}
        if walls:
            url, what = next(iter(walls.items()))
            message = f"The site answered with {what} in place of {counted(len(walls), 'page')}."
            share = len(walls) / evidence.fetched[index].read.count
            yield Seen(message, "access", share=share, stage=index, page=url, examples=list(walls))


@rule("fitness")
def stand_in_page(evidence: Evidence) -> Iterator[Seen]:
    """Several addresses give one and the same page: a wall, whatever its words, or a site that ignores the address."""
    for index, stage in evidence.stages:
        is_one_each = isinstance(stage, DetailStage) or (isinstance(stage, FileStage) and index > 0)
        pages = list(evidence.inspector.pages(index)) if is_one_each or stage.variables else []
        alike: dict[bytes, dict[str, Inspected]] = defaultdict(dict)
        for each in pages:
            alike[each.page.document.body][each.page.url] = each
        same = max(alike.values(), key=len, default={})
        if len(same) >= _SAME_PAGES and _stands_in(next(iter(same.values())), len(same) / len(pages), evidence):
            message = f"At least {len(same)} addresses answered with one and the same page."
            yield Seen(
                message, "access", share=len(same) / len(pages), stage=index, page=min(same), examples=list(same)
            )


def _stands_in(page: Inspected, share: float, evidence: Evidence) -> bool:
    """A few days may well have the same figures, and a site may attach the same file to everything."""
    stage, baseline = page.stage, evidence.baseline
    if isinstance(stage, DetailStage) and share < 1:
        return bool(baseline) or any(page.specimen(0).reading(name).value is None for name in stage.fields)
    if share <= 0.5 or not page.facts.records:
        return False
    known = [baseline.fields[name] for name in stage.fields if name in baseline.fields] if baseline else []
    return bool(stage.variables) or (not getattr(stage, "records", None) and any(each.distinct > 2 for each in known))


def _is_barren(page: Inspected) -> bool:
    return isinstance(page.stage, DetailStage) or len(page.records) < 2


@rule("fitness")
def navigation_rows(evidence: Evidence) -> Iterator[Seen]:
    if _ASKS_FOR_MENU.search(evidence.requirement.description):
        return
    for index, _ in evidence.pagers:
        names = [each.column.name for each in evidence.columns_of(index)]
        texts = {text_of_value(row.values.get(name)) for row in evidence.rows for name in names}
        words = sorted(text for text in texts if len(text) < 20 and _MENU_WORD.fullmatch(text))
        are_many = len(words) >= _MENU_WORDS and len(words) > len(evidence.rows) / 10
        if are_many or (words and any(map(_stands_in_a_menu, evidence.inspector.specimens(index)))):
            message = "Rows come from the site's navigation."
            yield Seen(message, stage=index, page=page_of(evidence.rows), examples=words)


def _stands_in_a_menu(specimen: Specimen) -> bool:
    anchor = specimen.record.anchor
    return anchor is not None and bool(xpath(anchor, "ancestor::*[self::nav or self::footer or @role = 'navigation']"))
