"""A trial as training data: each stage's ways to read its pages, with features, and how right each one is."""

import pickle
import random
from collections import Counter
from dataclasses import dataclass, replace

from benchmarks import replay
from benchmarks.ranker.fitting import SEED
from gleanwell.agents.candidates.candidate import spread
from gleanwell.agents.drivers.builtin.planning.queries import first_query
from gleanwell.agents.drivers.builtin.ranking import record_features, records
from gleanwell.agents.drivers.builtin.ranking.fields import answers, converted
from gleanwell.agents.drivers.builtin.ranking.selection import THOROUGH, gathered
from gleanwell.agents.drivers.builtin.ranking.shortlist import shortlist
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.understanding import read_words, with_examples
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.page import Page
from gleanwell.schemas.config import Access
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.requirement import Wanted
from gleanwell.web.session import Session

comparable, same = replay.scoring.comparable, replay.scoring.same
_FIELDS = """
salary phone judge colour isbn mileage bedrooms calories interest_rate closing_date postcode tonnage director warranty
germination_rate wingspan alcohol_content teacher docket_number birth_date shipping_cost fuel delivery_time population
vintage licence_number constituency battery_life deposit grape_variety translator floor expiry_date number_of_employees
blood_group wind_speed opponent registration_number contract_value allergens
""".split()


@dataclass
class Columns:
    """For each field, its answers, the share of cells that each has right, and whether examples led to them."""

    answers: dict
    accuracy: dict
    by_example: dict
    coverage: float = 0.0
    """The lesser of the precision and the recall of the records."""


@dataclass
class Way:
    rule: str
    facts: dict
    overlaps: list
    glance: Columns
    quality: float
    thorough: Columns | None = None
    is_right: bool = False
    absent: tuple = ()
    """The answers for fields that the page does not have."""


@dataclass
class Job:
    name: str
    site: str
    taught: bool
    understood: bool
    """The parser found the fields that the trial expects, and no others."""
    spare: frozenset
    stages: list

    @property
    def is_study(self):
        return self.name.startswith(("list-", "page-"))


def shown(case, base, count, at_random=False):
    rows = case.get("examples") or case["expected"][:count]
    if at_random:
        rows = random.Random(f"{SEED}{case['name']}").sample(case["expected"], min(count, len(case["expected"])))
    return [{k: base + v if v and case["fields"][k] == "url" else v for k, v in row.items()} for row in rows]


def stages_of(case, cache):
    """The address of the site, and for each stage its pages and the fields that it was asked for."""
    path = cache / "stages" / f"{case['name']}.pkl"
    if not path.exists():
        with replay.serving(case) as site:
            record_stages(case, site, cache)
    return pickle.loads(path.read_bytes())


def record_stages(case, site, cache):
    (cache / "stages").mkdir(parents=True, exist_ok=True)
    with Session(Access(hosts=[site.host], rate=500)) as web:
        (cache / "stages" / f"{case['name']}.pkl").write_bytes(
            pickle.dumps((site.base, _visit(case, site.base, Probe(web))))
        )


def _visit(case, base, probe):
    """A study case is its own pages. In any other, the planner finds the stages, with the first rows as examples."""
    from gleanwell.agents.repair.guidance import Guidance

    requirement = read_words(case["request"].replace("{base}", base))
    if case["name"].startswith(("list-", "page-")):
        pages = probe.pages(requirement.urls)
        return [{"pages": [(page.document, page.encoding) for page in pages], "names": None, "linked": False}] * bool(
            pages
        )
    from gleanwell.agents.drivers.builtin.planning.planner import Planner

    requirement = with_examples(requirement, shown(case, base, 2))
    try:
        stages = Planner(probe, requirement, Guidance(), requirement.examples, asks=False).stages()
    except GleanwellError:
        return []
    return [
        {
            "pages": [(page.document, page.encoding) for page in selection.whole.pages],
            "names": [target.name for target in selection.query.targets],
            "linked": selection.query.came_from is not None,
        }
        for stage in stages
        if (selection := stage.selection)
    ]


def jobs_of(case, cache):
    """A list of the study is also given with its first two rows as examples, and with two others."""
    base, stages = stages_of(case, cache)
    read = [[Page(document, encoding) for document, encoding in stage["pages"]] for stage in stages]
    is_study = case["name"].startswith(("list-", "page-"))
    is_list = case["name"].startswith("list-") and bool(read) and read[0][0].format == "html"
    for round_, taught in enumerate((False, True, True) if is_list else [bool(case.get("examples"))]):
        requirement = read_words(case["request"].replace("{base}", base))
        requirement = with_examples(requirement, shown(case, base, 2, round_ == 2) if taught else [])
        names = _expected_names(requirement.fields, list(case["fields"]))
        understood = len(names) == len(case["fields"]) and all(f.name in names or f.implied for f in requirement.fields)
        job = Job(
            case["name"],
            _site(case),
            taught,
            understood,
            frozenset(f.name for f in requirement.fields if f.implied),
            [],
        )
        for n, (stage, pages) in enumerate(zip(stages, read, strict=True)):
            query = first_query(requirement, requirement.examples, pages[0])[0]
            asked = [t for t in query.targets if t.name in names and (not stage["linked"] or t.name in stage["names"])]
            query = replace(query, targets=asked)
            if stage["linked"]:
                query = replace(query, many=False, came_from=read[n - 1][0])
            if asked:
                job.stages.append(_ways(query, pages, _Truth(case, names), is_study))
        yield job


def _site(case):
    """Cases of one publisher, and all the small sites that one program made, are never split between folds."""
    name = case["name"].split("-")
    return "quirk" + str(len(name[1]) % 5) if name[0] == "quirk" else name[1].rstrip("0123456789")


def _expected_names(fields, expected):
    names = {field.name: field.name for field in fields if field.name in expected}
    for field in sorted(fields, key=lambda field: field.implied):
        free = [each for each in expected if each not in names.values()]
        words = set(field.name.split("_"))
        best = max(
            free,
            key=lambda each: len(words & set(each.split("_"))) + (each in field.name or field.name in each),
            default="",
        )
        if (
            field.name not in names
            and best
            and (words & set(best.split("_")) or best in field.name or field.name in best)
        ):
            names[field.name] = best
    return names


def _ways(query, pages, truth, is_study):
    offers, ways = records.offers_for(query, pages), []
    for offer in offers:
        _, examples, found = gathered(query, offer, record_features.GLANCE)
        columns, quality = truth.judge(query, found, examples, offer)
        facts = record_features.facts_of(query, offer, examples) | {
            "examples_found": len(examples.found) if examples else 0
        }
        ways.append(Way(repr(offer.rule), facts, record_features.overlaps(offer, offers), columns, quality))
    # A glance may overlook a field, so a more prominent set of the very same rows is right too.
    top = max(
        ways, key=lambda way: (round(way.quality, 2), way.facts["is_page"], way.facts["prominence"]), default=None
    )
    best = top.quality if top else 0
    for way in ways:
        is_outer = way.facts["prominence"] > top.facts["prominence"] and way.facts["count"] <= top.facts["count"]
        if (
            way.glance.coverage >= top.glance.coverage
            and (is_outer or way.facts["is_page"])
            and way.quality > 0.6 * best
        ):
            way.quality = best
    for way, offer in sorted(
        zip(ways, offers, strict=True),
        key=lambda pair: (-round(pair[0].quality, 2), -pair[0].facts["is_page"], -pair[0].facts["prominence"]),
    ):
        way.is_right = way.quality >= best - (0.025 if is_study else 0.001) and best > 0
        way.is_right = way.is_right and (not is_study or way.glance.coverage >= 0.94)
        if way.is_right and not any(other.thorough for other in ways):
            way.thorough, way.absent = way.glance, () if query.examples else _absent(query, offer)
            if offer.rule is not None:
                _, examples, found = gathered(query, offer, THOROUGH)
                way.thorough = truth.judge(query, found, examples, offer)[0]
    return ways


def _absent(query, offer):
    """Fields of other jobs, where the page names nothing as they are named."""
    chance = random.Random(f"{SEED}{[target.name for target in query.targets]}")
    targets = [Target(Wanted(name=name, words=name.replace("_", " "))) for name in chance.sample(_FIELDS, 2)]
    seen = offer.over(spread(offer.records, record_features.GLANCE)) if offer.rule else offer
    found = (answers(each, seen, converted(each, seen, shortlist(each, seen)), query.targets) for each in targets)
    return tuple(_plain(each) for each in found if all(a.features["name"] < 0.7 for a in each))


def _plain(found):
    return [replace(answer, candidate=replace(answer.candidate, witness=None), twins=()) for answer in found]


class _Truth:
    def __init__(self, case, names):
        self.kinds = {name: case["fields"][own] for name, own in names.items()}
        self.rows = [
            {n: comparable(row.get(own), self.kinds[n], False) for n, own in names.items()} for row in case["expected"]
        ]
        self.index = {name: {} for name in names}
        for row in self.rows:
            for name in (name for name in names if row[name] is not None and self.kinds[name] != "long_text"):
                self.index[name].setdefault(row[name], []).append(row)

    def cells(self, name, values):
        return [comparable(value, self.kinds[name], True) for value in values]

    def matching(self, name, cell):
        if self.kinds[name] == "long_text":
            return [row for row in self.rows[:40] if same(row[name], cell)]
        return self.index[name].get(cell, [])

    def judge(self, query, found, examples, offer):
        """The answer that hits the most expected rows ties the records to them, and the others are held to that."""
        cells = {name: [self.cells(name, answer.values) for answer in answers] for name, answers in found.items()}
        hits = {
            (name, n): [self.matching(name, cell) for cell in column]
            for name, columns in cells.items()
            for n, column in enumerate(columns)
        }
        anchor = max(
            hits,
            key=lambda key: (len({id(rows[0]) for rows in hits[key] if rows}), self.kinds[key[0]] != "number"),
            default=None,
        )
        is_aligned = offer.rule is None and len(offer.records) == len(self.rows)
        tied = [[row] for row in self.rows] if is_aligned else hits.get(anchor, [])
        accuracy = {name: [self._accuracy(name, column, tied) for column in columns] for name, columns in cells.items()}
        plain = {name: _plain(each) for name, each in found.items()}
        columns = Columns(plain, accuracy, {t.name: bool(examples and examples.shows(t)) for t in query.targets})
        best = {name: max(range(len(each)), key=each.__getitem__) for name, each in accuracy.items() if any(each)}
        columns.coverage = float(is_aligned) or (self._coverage(anchor, best, found, offer) if best else 0.0)
        return columns, columns.coverage * sum(max(each, default=0) for each in accuracy.values()) / len(accuracy)

    def _accuracy(self, name, column, tied):
        pairs = [(cell, rows) for cell, rows in zip(column, tied, strict=True) if rows]
        right = sum(any(same(row[name], cell) for row in rows) for cell, rows in pairs)
        filled = sum(cell is not None or all(row[name] is not None for row in rows) for cell, rows in pairs)
        return right / max(filled, 1)

    def _coverage(self, anchor, best, found, offer):
        """The lesser of the precision and the recall of the rows."""
        name, n = anchor
        column = self.cells(name, offer.values(found[name][n].rule))
        own = [found[each][m] for each, m in best.items() if found[each][m].features["own"]]
        rows = zip(*(offer.values(answer.rule) for answer in own), strict=True)
        count = sum(any(value is not None for value in row) for row in rows) if own else len(offer.records)
        got = Counter(id(rows[0]) for cell in column if (rows := self.matching(name, cell)))
        sizes = {id(rows[0]): len(rows) for cell in column if (rows := self.matching(name, cell))}
        hit = sum(min(times, sizes[key]) for key, times in got.items())
        blank = sum(row[name] is None for row in self.rows)
        return hit / max(count - blank, len(self.rows) - blank, hit, 1)
