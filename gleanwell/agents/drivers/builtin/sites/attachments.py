"""The one attachment, of several, that the description names."""

import re
from collections import Counter
from urllib.parse import urlsplit

from gleanwell.agents.drivers.builtin.planning.stages import ATTACHMENT, LINK
from gleanwell.agents.drivers.builtin.sites.job import Job, accounted_for, preceded_by, with_columns, with_key, words_in
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import text_of
from gleanwell.schemas.config import DetailStage, FileStage, Pager, Stage
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import Rule, ToUrl, XPath

_SAMPLED = 5
_SUFFIXES = {
    "pdf": (".pdf",),
    "word": (".docx",),
    "docx": (".docx",),
    "zip": (".zip",),
    "csv": (".csv",),
    **dict.fromkeys(("workbook", "spreadsheet", "excel", "xlsx"), (".xlsx", ".xls", ".ods")),
}
_ANY_SUFFIX = tuple({suffix for suffixes in _SUFFIXES.values() for suffix in suffixes})
_IN_FILE = re.compile(
    r"\b(?:in|inside|within|from|out of) (?:the|its|their|each|every|an?) (?P<name>(?:[\w'’-]+ ){0,4}?)"
    rf"(?P<format>{'|'.join(_SUFFIXES)}|document|attachment|file)s?\b"
    r"(?: (?:file|document|attachment)|(?P<after> [a-z]+(?=\W*(?:$|[,.;)]))))?(?! (?:at |on )?⌂)",
    re.I,
)
_HAS_FILE = re.compile(
    rf"\b(?:has|have|with|links? to) (?:an?|its own) (?P<name>(?:[\w'’-]+ ){{0,4}}?)"
    rf"(?P<format>{'|'.join(_SUFFIXES)})\b(?P<after> (?!(?:and|with|that|which)\b)[a-z]+)?",
    re.I,
)
_IN_THAT = re.compile(r"\b(?:in|inside|from) (?:that \w+|it|there)\b", re.I)
_IDLE = words_in("attached linked own s download file document")
_LOWER = "translate({}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')"


def by_attachment(job: Job, start: Page) -> Proposal | None:
    """None where the description names no attachment, or no record has several to choose from."""
    place = _IN_FILE.search(job.text)
    said = _HAS_FILE.search(job.text) or place
    place = place or (said and _IN_THAT.search(job.text, said.end()))
    if not (said and place and start.format == "html" and (inside := _fields_inside(job, place))):
        return None
    others = [each.model_copy(update={"in_file": False}) for each in job.requirement.fields if each not in inside]
    remarks = [
        remark for remark in job.requirement.remarks if said[0] not in remark.text and place[0] not in remark.text
    ]
    try:
        above = job.on([start], [*others, Wanted(name=LINK, words="link", kind="url")], remarks=remarks)
    except Refusal:
        return None
    return _below(job, start, above, said, inside)


def _below(job: Job, start: Page, above: Proposal, said: re.Match[str], inside: list[Wanted]) -> Proposal | None:
    """The plan for the other fields, with the attachment that is named after it."""
    stages = list(above.config.stages)
    listing = stages[0]
    if not isinstance(listing, Pager) or LINK not in listing.fields or isinstance(stages[-1], FileStage):
        return None
    holders = records_of([start], listing.records)
    is_on_list = any(map(_files_of, holders))
    if not is_on_list:
        holders = records_of(
            job.sample([str(read(listing.fields[LINK], each).value) for each in holders], _SAMPLED), None
        )
    name = words_in(re.sub(r"\w+['’]s\b", "", said["name"]) + (said["after"] or "")) - _IDLE
    rule = _choosing(holders, name, _SUFFIXES.get(said["format"].lower(), _ANY_SUFFIX))
    if rule is None or (is_on_list and len(stages) > 1):
        return None
    files = job.sample([str(url) for each in holders if (url := read(rule, each).value)], _SAMPLED)
    proposal = job.on(files, inside, many=False, remarks=[], constraints=[], pages=None)
    if not isinstance(proposal.config.stages[0], FileStage):
        return None
    if not is_on_list and len(stages) == 1:
        stages = [listing.model_copy(update={"follow": LINK}), DetailStage()]
    last: Stage = stages.pop()
    stages.append(
        last.model_copy(update={"fields": getattr(last, "fields", {}) | {ATTACHMENT: rule}, "follow": ATTACHMENT})
    )
    whole = with_columns(preceded_by(stages, "it leads to the attachment that is named", proposal), job, [], above)
    key = [*above.config.key, *(name for name in proposal.config.key if name != "_url")]
    return accounted_for(with_key(whole, key), said[0], "attachment")


def _fields_inside(job: Job, said: re.Match[str]) -> list[Wanted]:
    """Those that the parser found to be in a file, or else the last that is named before the words."""
    fields = [wanted for wanted in job.requirement.fields if not wanted.implied]
    before = job.text[: said.start()].casefold()
    named = [wanted for wanted in fields if wanted.words.casefold() in before]
    last = sorted(named, key=lambda wanted: before.rindex(wanted.words.casefold()))[-1:]
    marked = [wanted for wanted in fields if wanted.in_file]
    # In "the title of each class at URL and the deposit from its form", the words after the address stand apart.
    apart = [wanted for wanted in marked if wanted.words.casefold() in before.rpartition("⌂")[2]]
    return apart or marked or last


def _files_of(record: Record) -> list[tuple[str, str]]:
    """The path and the text of each link to a file."""
    links = (
        (urlsplit(each.get("href")).path, text_of(each))
        for each in xpath(record.element, "descendant-or-self::a[@href]")
    )
    return [(path.lower(), text.lower()) for path, text in links if path.lower().endswith(_ANY_SUFFIX)]


def _choosing(holders: list[Record], name: frozenset[str], suffixes: tuple[str, ...]) -> Rule | None:
    """By the file's type and the fewest of the description's words that leave one link in each record."""
    files = [_files_of(record) for record in holders]
    if not any(len(each) > 1 for each in files):
        return None
    typed = " or ".join(f"contains({_LOWER.format('@href')}, '{suffix}')" for suffix in sorted(suffixes))
    tests = [""]
    for place, column in ((".", 1), ("@href", 0)):
        words = Counter(
            w for each in files for link in each for w in re.findall(r"[^\W\d_]+", link[column]) if words_in(w) & name
        )
        each_word = [f"[contains({_LOWER.format(place)}, '{word}')]" for word in words]
        tests += [*sorted(each_word, reverse=True), "".join(each_word)] if words else []
    for test in [*tests[1:], ""] if name else tests:
        path = f"descendant-or-self::a[{typed}]{test}/@href"
        counts = [len(set(xpath(record.element, path))) for record in holders]
        if max(counts) == 1 and 2 * sum(counts) > len(counts):
            return Rule(source=XPath(path=path), steps=[ToUrl()])
    return None
