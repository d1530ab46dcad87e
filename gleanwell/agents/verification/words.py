"""Every word is used: what might limit the rows is held by the config, or the sample shows it to be harmless."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gleanwell.agents.candidates.candidate import spread
from gleanwell.agents.requirement.addresses import without_urls
from gleanwell.agents.tools.quoting import written
from gleanwell.agents.verification.sample import Sample
from gleanwell.agents.verification.waivers import unlimiting
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold, text_of
from gleanwell.schemas.questions import Objection, Option

# A clause of one of these roles has become no part of the config.
_IDLE_ROLES = frozenset({"unplaced", "background", "subject", "source", "set aside", "unsupported"})
_RECORDS, _LONGEST_TAG = 120, 30
_CHINESE = re.compile(r"[\u4e00-\u9fff]")


@cache
def _vocabulary(name: str) -> str:
    return str(tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[name])


@cache
def _empty() -> frozenset[str]:
    return frozenset(_vocabulary("empty").split())


def _stems(text: str) -> set[str]:
    """The content words, cut so that a plural or a participle is the same as its root."""
    words = re.findall(r"[\u4e00-\u9fff]+|[^\W\d_\u4e00-\u9fff]+|\d+", re.sub(_vocabulary("empty_chinese"), " ", text))
    content = (word for word in map(str.casefold, words) if word not in _empty())
    return {re.sub(r"(?<=...)(?:ies|ing|ed|es|[esy])$", "", word) for word in content if len(word.encode()) > 2}


def _has(text: str, stem: str) -> bool:
    return bool(re.search(("" if _CHINESE.match(stem) else r"(?<![^\W\d_])") + re.escape(stem), text))


class _Evidence:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.records = {stage: spread(sample.records(stage), _RECORDS) for stage in sample.pages}

    @cached_property
    def held(self) -> str:
        """The words that the config itself acts on, and those that name its columns."""
        config, asked = self.sample.config, self.sample.requirement
        parts = [
            getattr(stage, key, None) for stage in config.stages for key in ("keep", "keywords", "actions", "params")
        ]
        names = [
            words for each in asked.fields for words in (each.name, each.words, each.unit, *each.also, *each.without)
        ]
        return repr([written(parts), names, asked.section]).casefold()

    @cached_property
    def subject(self) -> str:
        """What the pages say that they are about."""
        said = []
        for page in (*self.sample.named_pages, *(pages[0] for pages in self.sample.pages.values() if pages)):
            said.append(unquote(" ".join(urlsplit(page.url)[1:4])))
            if page.format == "html":
                said += map(text_of, xpath(page.html, "//head/title | //h1 | //caption")[:6])
                said += xpath(page.html, "//meta[@name = 'description']/@content")
            elif page.format == "file":
                said += [f"{table.name} {table.title}" for table in page.file.tables]
            elif page.format == "xml":
                said += xpath(page.xml, "/*/title/text() | /*/channel/title/text()")
        for record in (records[0] for records in self.records.values() if records):
            headings = "preceding::*[self::h1 or self::h2 or self::h3][1]"
            said += map(text_of, xpath(record.anchor, headings)) if record.anchor is not None else ()
        return " ".join(said).casefold()

    @cached_property
    def is_foreign(self) -> bool:
        """The page is not in the description's language, so a word's absence from it says nothing."""
        page = next((pages[0] for pages in self.sample.pages.values() if pages), None)
        language = "zh" if _CHINESE.search(without_urls(self.sample.requirement.description)) else "en"
        return page is not None and (page.language or language)[:2] != language

    @cached_property
    def texts(self) -> list[list[str]]:
        return [[" ".join(_parts(record, marks=True)).casefold() for record in each] for each in self._lists]

    @cached_property
    def tags(self) -> list[list[set[str]]]:
        """For each record, the words that are a whole cell, tag or badge of it. Of two, both have to be said."""
        said = _stems(without_urls(self.sample.requirement.description))

        def tags(record: Record) -> set[str]:
            short = (_stems(part) for part in _parts(record, marks=False) if len(part) <= _LONGEST_TAG)
            return {stem for stems in short if len(stems) == 1 or (len(stems) == 2 and stems <= said) for stem in stems}

        return [list(map(tags, records)) for records in self._lists]

    @property
    def _lists(self) -> list[list[Record]]:
        found = self.records.values()
        return [each for each in found if len(each) > 1 and (each[0].node is not None or each[0].data or each[0].cells)]

    def shares(self, stem: str) -> list[float]:
        """For each list, the share of its records that mention the word."""
        return [sum(_has(text, stem) for text in texts) / len(texts) for texts in self.texts]

    def tests_a_column(self, text: str) -> bool:
        """As "those without a price" does, where no condition reads that column."""
        tested = {each.field for stage in self.sample.config.stages for each in getattr(stage, "keep", ())}
        said = {stem for found in re.findall(_vocabulary("tested"), text) for stem in _stems(found)}
        return any(each.name not in tested and said & _stems(each.words) for each in self.sample.requirement.fields)

    def tells_apart(self, stem: str) -> bool:
        return any(1 < sum(stem in tags for tags in each) < len(each) for each in self.tags)

    def is_owner(self, name: str) -> bool:
        """As in "all the Supreme Court opinions": a name that the page shows outside its records, links and filters."""
        if not name.istitle() or any(any(self.shares(stem)) for stem in self.open_words(name)):
            return False
        pages = (pages[0] for pages in self.sample.pages.values() if pages and pages[0].format == "html")
        plain = "//body//text()[not(ancestor::a | ancestor::label | ancestor::select | ancestor::script)]"
        return any(fold(name) in fold(text) for page in pages for text in xpath(page.html, f"{plain} | //img/@alt"))

    def open_words(self, text: str) -> set[str]:
        """Those that the config does not hold, and that neither name the page nor fit every record."""
        stems = (stem for stem in _stems(text) if not _has(self.held, stem) and not _has(self.subject, stem))
        return {stem for stem in stems if 1 not in self.shares(stem) and stem != self._count}

    @cached_property
    def _count(self) -> str | None:
        """The number of records on the only page that is read. A description may well mention it."""
        is_one_page = self.sample.is_whole and len(self.sample.pages.get(0, ())) == 1
        return str(len(self.sample.records(0))) if is_one_page else None


def _parts(record: Record, marks: bool) -> list[str]:
    if record.node is not None:
        elements = [each for each in record.node.iter() if isinstance(each.tag, str)]
        found = [text.strip() for each in elements for text in (each.text, each.tail, each.get("title")) if text]
        return found + [each.get("class", "") for each in elements if marks]
    values = record.cells.values() if record.cells else _scalars(record.data)
    return [text_of(value) if isinstance(value, Element) else str(value) for value in values]


def _scalars(data: object) -> list[object]:
    members = data.values() if isinstance(data, dict) else data if isinstance(data, list) else None
    return [data] if members is None else [scalar for member in members for scalar in _scalars(member)]


def unused_words(sample: Sample) -> Iterator[Objection]:
    evidence = _Evidence(sample)
    found = dict.fromkeys([*_unplaced(evidence), *_passed_over(evidence)])
    yield from _unread_files(sample)
    for words in (words for words in found if not any(words != other and words in other for other in found)):
        yield Objection(
            check="words",
            text=f"The description says “{words}”, which might limit the rows, and no condition holds it. "
            "If the site shows it, say it as in “where status is Open”.",
            options=[Option(label=f"Collect the rows without regard to “{words}”", hint=unlimiting(words))],
        )


def _unread_files(sample: Sample) -> Iterator[Objection]:
    config, said = sample.config, re.search(_vocabulary("in_file"), without_urls(sample.requirement.description))
    has_files = any(stage.type == "file" for stage in config.stages) or any(c.kind == "url" for c in config.columns)
    if said and not has_files:
        yield Objection(
            check="words",
            text=f"The description says “{said[0]}”, and the config reads no file. "
            "Name the value as in “the deposit, which is in the PDF”.",
            options=[Option(label="No value from a file is wanted", hint=unlimiting(said[0]))],
        )


def _unplaced(evidence: _Evidence) -> Iterator[str]:
    """The clauses that a driver could not place, or called conditions without writing one."""
    config, asked = evidence.sample.config, evidence.sample.requirement
    narrows = any(
        getattr(stage, key, None) for stage in config.stages for key in ("keep", "keywords", "actions", "variables")
    )
    for clause in asked.clauses:
        is_open = clause.role == "unplaced" or (clause.role == "condition" and not narrows)
        if clause.role == "unsupported" or (is_open and _may_limit(clause.text, evidence)):
            yield clause.text


def _may_limit(text: str, evidence: _Evidence) -> bool:
    words, rules_out = evidence.open_words(text), re.search(_vocabulary("rules_out"), text)
    places = {number for pair in re.findall(_vocabulary("places"), text) for number in pair if number}
    if evidence.tests_a_column(text) or (not rules_out and not places <= set(re.findall(r"\d+", evidence.subject))):
        return True
    is_absent = not any(share for stem in words for share in evidence.shares(stem))
    return bool(words) and not (rules_out and is_absent and not re.search(_vocabulary("kind_of_row"), text))


def _passed_over(evidence: _Evidence) -> Iterator[str]:
    """Whatever role a driver gave them: words that qualify the rows' noun, and words that only some records carry."""
    asked = evidence.sample.requirement
    text = without_urls(asked.description)
    for clause in asked.clauses:
        text = text if clause.role in _IDLE_ROLES else text.replace(clause.text.replace("URL", "⌂"), " ; ")
    if not evidence.tags:
        return
    for pattern in ("qualified", "restricted"):
        for found in re.finditer(_vocabulary(pattern), text):
            if evidence.open_words(found[1]) and not evidence.is_foreign and not evidence.is_owner(found[1]):
                yield found[1].strip()
    for word in re.findall(r"[^\W\d_]+", text):
        if any(evidence.tells_apart(stem) for stem in evidence.open_words(word)):
            yield word
