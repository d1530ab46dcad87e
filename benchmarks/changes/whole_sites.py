"""Changes to what only a whole site has: branches, children, patterns, sitemaps, cursors, attachments and sources."""

import json
import re

from benchmarks.stored import Unfit
from gleanwell.schemas.config import FileStage, Pager

_RESTING = b"<!doctype html><title>Sorry</title><p>Something went wrong. Please try again later.</p>"


def is_whole_site(config):
    """Its rows do not all come from one first list, or that list is paged by its own records."""
    first = config.stages[0]
    lists = [stage for stage in config.stages if getattr(stage, "records", None)]
    is_nested = getattr(getattr(first, "records", None), "children", None)
    is_sitemap = getattr(getattr(first, "records", None), "op", None) == "xml"
    spreads = getattr(first, "branches", None) or getattr(first, "more", None) or first.variables
    return bool(len(lists) > 1 or spreads or is_nested or is_sitemap)


def _parts(edition):
    """The first pages of the branches, the parents' pages or the sitemaps that hold the rows' records."""
    sources = edition.sources(edition.original.row_stage)
    parts = [each for each in sources if each.facts.depth and each.facts.number == 1 and each.facts.records]
    if not parts:
        raise Unfit("it has no parts")
    return parts


def _patterned(edition):
    if not edition.config.stages[0].variables:
        raise Unfit("it has no pattern")
    return edition.sources(0)


def _attachments(edition):
    stages = [at for at, stage in enumerate(edition.config.stages) if at and isinstance(stage, FileStage)]
    if not stages:
        raise Unfit("it has no attachments")
    return stages[0], edition.sources(stages[0])


def _one_source(edition, pick):
    if len(edition.config.chains) < 2:
        raise Unfit("it has one source")
    return edition.sources(pick.choice(list(edition.config.chains.values()))[0])


def _links_to(editor, sources):
    urls = {source.facts.request.url for source in sources}
    return [link for link in editor.page.html.iter("a") if editor.page.absolute(link.get("href", "")) in urls]


def _editing_links(edition, sources):
    """The links to these documents, on each page that has some."""
    for source in {each.file: each for each in edition.original.sources}.values():
        if edition.page(source).format == "html" and (links := _links_to(editor := edition.editor(source), sources)):
            yield links
            edition.bodies[source.file] = editor.body()


def gap_in_pattern(edition, pick):
    gone = pick.choice(_patterned(edition))
    edition.bodies[gone.file] = b""
    edition.rows = [row for row in edition.rows if row["_url"] != gone.facts.url]


def reordered_attachments(edition, pick):
    """Each of a page's links to files goes to the end of its box, from the last to the first."""
    for links in _editing_links(edition, _attachments(edition)[1]):
        files = [a for a in links[0].xpath("//a") if re.search(r"\.(pdf|xlsx?|docx|zip)\b", a.get("href", ""))]
        for link in reversed(files):
            item = link.getparent() if len(link.getparent()) == 1 else link
            item.getparent().append(item)


def moved_branch_links(edition, pick):
    """The links to the parts, and the boxes around them, get other classes."""
    for links in _editing_links(edition, _parts(edition)):
        for element in {each for link in links for each in (link, *list(link.iterancestors())[:2])}:
            element.attrib.pop("id", None)
            element.set("class", "browse")


def renamed_children(edition, pick):
    old = getattr(getattr(edition.config.stages[0], "records", None), "children", None)
    if not old:
        raise Unfit("its records are not nested")
    for source in edition.sources(0):
        edition.bodies[source.file] = edition.bodies[source.file].replace(f'"{old}"'.encode(), b'"offerings"')


def renamed_more_flag(edition, pick):
    if not isinstance(stage := edition.config.stages[0], Pager) or not stage.more:
        raise Unfit("it has no such flag")
    old = json.dumps(stage.more.source.path.rpartition(".")[2]).encode()
    for source in edition.sources(0):
        edition.bodies[source.file] = edition.bodies[source.file].replace(old, b'"has_next_page"')


def lost_part(edition, pick):
    edition.bodies[pick.choice(_parts(edition)).file] = b""


def error_in_part(edition, pick):
    edition.bodies[pick.choice(_parts(edition)).file] = _RESTING


def half_unlinked(edition, pick):
    for links in _editing_links(edition, _parts(edition)[::2]):
        for link in links:
            link.tag = "span"
            del link.attrib["href"]


def half_childless(edition, pick):
    """Half of the parts, or of the parents in a reply, no longer show their records."""
    if not is_whole_site(edition.config):
        raise Unfit("it is one list")
    for number, editor in enumerate(edition.editing(edition.original.row_stage)):
        is_one_of_many = len(edition.sources(edition.original.row_stage)) > 2
        gone = editor.records * (1 - number % 2) if is_one_of_many else editor.records[len(editor.records) // 2 :]
        for record in gone:
            editor.drop(record)


def most_of_pattern_gone(edition, pick):
    sources = _patterned(edition)
    edition.bodies |= dict.fromkeys((source.file for source in sources[len(sources) // 3 :]), b"")


def pattern_ignored(edition, pick):
    """Every address gives the same page."""
    first, *others = _patterned(edition)
    edition.bodies |= {source.file: edition.bodies[first.file] for source in others}


def attachments_are_errors(edition, pick):
    edition.bodies |= dict.fromkeys((source.file for source in _attachments(edition)[1][::2]), _RESTING)


def one_attachment_for_all(edition, pick):
    first, *others = _attachments(edition)[1]
    edition.bodies |= {source.file: edition.bodies[first.file] for source in others}


def source_down(edition, pick):
    edition.bodies |= dict.fromkeys((source.file for source in _one_source(edition, pick)), b"")


def source_emptied(edition, pick):
    empty = b"<!doctype html><title>Shop</title><h1>Our new shop opens soon</h1>"
    edition.bodies |= dict.fromkeys((source.file for source in _one_source(edition, pick)), empty)


def reworded_marker(edition, pick):
    """The letters that give an amount its sign are other ones."""
    rules = [rule for stage in edition.config.stages for rule in stage.fields.values()]
    marks = [word for rule in rules if rule.sign for word in rule.sign.negative]
    marks += [step.negative for rule in rules for step in rule.steps if step.op == "number" and step.negative]
    if not marks:
        raise Unfit("it has no signs")
    for source in edition.sources(0):
        edition.bodies[source.file] = re.sub(rf"\b{marks[0]}\b".encode(), b"Db", edition.bodies[source.file])


HARMLESS = (gap_in_pattern, reordered_attachments)
REPAIRABLE = (moved_branch_links, renamed_children, renamed_more_flag)
BEYOND_REPAIR = (
    lost_part, error_in_part, half_unlinked, half_childless, most_of_pattern_gone, pattern_ignored,
    attachments_are_errors, one_attachment_for_all, source_down, source_emptied, reworded_marker,
)  # fmt: skip
