"""Can a person get the right rows by clicks alone? `python -m benchmarks.clicks [COUNT] [PATTERNS]`.

It takes the study cases in a seeded order, and keeps the first COUNT that the built-in driver refuses. A script then
stands in for a person who knows the right rows. It does only what the Draft page offers: it clicks on a value where it
is shown, picks among the alternatives by their values, and sets a column's kind and the number of pages.
"""

import random
import sys
import time
from contextlib import suppress
from statistics import median
from urllib.parse import unquote

from benchmarks import stored
from benchmarks.replay import TRIALS, cases, runner, serving
from gleanwell.agents.drivers.person import corrected
from gleanwell.agents.tools import spots
from gleanwell.extraction.dates import mentions
from gleanwell.extraction.text import SILENT, fold, text_of
from gleanwell.schemas import drafts
from gleanwell.schemas.errors import GleanwellError
from gleanwell.workflow.review import correcting, drafting, jobs
from gleanwell.workflow.review.alternatives import Click
from gleanwell.workflow.review.draft_pages import pages_of
from gleanwell.workflow.review.previewing import tried_on_pages
from gleanwell.workflow.runs import running

# The person gives up on a value after so many clicks on places that show it.
PLACES = 4
score = sys.modules["trials_score"]


class Person:
    def __init__(self, store, case, site):
        self.store, self.case, self.seconds = store, case, []
        asked = drafts.Asked(description=case["request"].replace("{base}", site.base))
        self.id = jobs.submit(store, "author", "", asked, "person")[0].id
        with suppress(GleanwellError):
            drafting.carry_out(store, self.id)

    @property
    def job(self):
        return self.store.jobs.get(self.id)

    @property
    def asked(self):
        return jobs.asked_of(self.job)

    def do(self, change):
        job, started = self.job, time.monotonic()
        correcting.begin(self.store, job)
        correcting.carry_out(self.store, job, change)
        self.seconds.append(time.monotonic() - started)

    def rightness(self, name, corrections):
        """The share of the expected values that the column then shows, less a little for each other value."""
        kind, sketch = self.case["fields"][name], corrected(self.asked.outcome.base, corrections)
        with drafting.Drafting(self.store, self.job, self.asked).probing() as probe:
            got = [row.get(name) for tried in tried_on_pages(sketch, probe) for row in tried.rows]
        if kind == "number" and any(isinstance(value, str) for value in got):
            # Its decimal mark will be asked about. Until then the page shows the texts, which a person reads by eye.
            figures = [row[name] for row in self.case["expected"] if row[name] is not None]
            found = sum(any(shows(str(each), want, kind, None) for each in got) for want in figures)
            return 0.99 * found / max(len(figures), len(got))
        got = [score.comparable(value, kind, True) for value in got if value is not None]
        wanted = [score.comparable(row[name], kind, False) for row in self.case["expected"] if row[name] is not None]
        found = sum(any(score.same(want, each) for each in got) for want in wanted)
        return found / max(len(wanted), len(got), 1)

    def click(self, click, name):
        """Takes the best of what the click offers, and undoes it if the column is no better for it."""
        before = self.asked.corrections
        was = self.rightness(name, before)
        self.do(correcting.point(click))
        taken = self.asked.corrections
        if taken != before and self.rightness(name, taken) < 1:
            offered = [[*before, *each.corrections] for each in self.asked.outcome.alternatives]
            shares = [self.rightness(name, each) for each in (taken, *offered)]
            if max(shares) > shares[0]:
                self.do(correcting.choose(shares.index(max(shares)) - 1))
        self.settle_readings()
        while len(self.asked.corrections) > len(before) and self.rightness(name, self.asked.corrections) <= was:
            self.do(correcting.undo_correction(len(self.asked.corrections) - 1))

    def settle_readings(self):
        """Day-first or month-first and the like, which are asked one column at a time."""
        cells = [value for row in self.case["expected"] for value in row.values()]
        known = {f"{value:g}" if isinstance(value, float) else str(value) for value in cells}
        for _ in self.case["fields"]:
            if (offered := self.asked.outcome.alternatives) and not self.asked.outcome.replaces:
                hits = [sum(text.rpartition(" is ")[2] in known for text in each.values) for each in offered]
                self.do(correcting.choose(hits.index(max(hits))))

    def places(self, name, row):
        """Where the row's value is shown: the innermost elements, and then the cells of the grids."""
        kind, value = self.case["fields"][name], row[name]
        for number, shown in enumerate(self.asked.outcome.pages):
            page = pages_of(self.store, self.job).page(shown.location)
            if page.format == "html":
                body = [
                    e
                    for e in page.html.iter()
                    if isinstance(e.tag, str) and SILENT.isdisjoint(a.tag for a in (e, *e.iterancestors()))
                ]
                own = [e for e in body if len(e) < 6 and shows(shown_by(e, kind, page), value, kind, page)]
                inner = [e for e in own if not any(child in own for child in e)]
                inner.sort(key=lambda e: kind != "long_text" and len(text_of(e)) > len(str(value)) + 2)
                yield from ((number, spots.numbers_of(page)[e]) for e in inner[:PLACES])
            for g, grid in enumerate(spots.grids_of(page)):
                cells = [
                    (r, c)
                    for r, line in enumerate(grid.rows)
                    for c, cell in enumerate(line)
                    if shows(str(cell), value, kind, page)
                ]
                yield from ((number, spots.cell_spot(g, r, c)) for r, c in cells[:PLACES])

    def show_records(self):
        """By the first row's first value, where it stands by the others. The person knows how many items there are."""
        rows, (name, *others) = self.case["expected"], self.case["fields"]
        shown = (self.places(other, rows[0]) for other in others if rows[0][other] is not None)
        beside = [[int(spot) for _, spot in places if spot.isdecimal()] for places in shown]

        def distance(place):
            own = int(place[1]) if place[1].isdecimal() else 0
            return sum(min(abs(own - each) for each in spots) for spots in beside if spots)

        places = sorted(self.places(name, rows[0]), key=distance) if self.case["name"].startswith("list") else []
        for page, spot in places[:1]:
            self.do(correcting.point(Click("records", page, spot)))
            offered = [self.asked.corrections[-1:], *(each.corrections for each in self.asked.outcome.alternatives)]
            misses = [
                abs(int("0" + "".join(filter(str.isdecimal, each[0].label))) - len(rows)) for each in offered if each
            ]
            if misses and min(misses) < misses[0]:
                self.do(correcting.choose(misses.index(min(misses)) - 1))

    def work(self):
        fields = self.case["fields"]
        for wanted in self.asked.outcome.sketch.requirement.fields:
            name = wanted.name
            change = drafts.ChangeColumn(label="", column=name, name=name, kind=fields.get(name, "text"))
            if name not in fields or wanted.kind != fields[name]:
                self.do(correcting.correct(change if name in fields else drafts.DropColumn(label="", column=name)))
        if self.case["name"].startswith("list") and len(self.asked.outcome.sketch.requirement.urls) == 1:
            self.do(correcting.correct(drafts.SetScope(label="", pages=1)))
        if not any(self.rightness(name, self.asked.corrections) == 1 for name in fields):
            self.show_records()
        for name in fields:
            for row in [row for row in self.case["expected"] if row[name] is not None][:3]:
                for page, spot in self.places(name, row):
                    if self.rightness(name, self.asked.corrections) == 1:
                        break
                    self.click(Click("column", page, spot, name), name)
                    self.set_kind(name)
        for question in self.asked.outcome.questions:
            for option in [each for each in question.options if (each.hint or "").startswith("accept")][:1]:
                self.do(correcting.answer(option, self.job))

    def set_kind(self, name):
        kinds = {each.name: each.kind for each in self.asked.outcome.sketch.requirement.fields}
        if name in kinds and kinds[name] != (kind := self.case["fields"][name]):
            self.do(correcting.correct(drafts.ChangeColumn(label="", column=name, name=name, kind=kind)))

    def outcome(self):
        if self.job.state != "review":
            return "refused", self.job.message
        jobs.approve(self.store, job := self.job, "person")
        report = stored.run(self.store, job.version_id)
        if not report.passed:
            return "refused", report.verdict
        rows = list(running.published_rows(self.store, running.publish(self.store, report.run).id))
        return runner.judge(self.case, 0, rows, "")[::2]


def shown_by(element, kind, page):
    if kind == "url":
        return (element.get("href") and page.absolute(element.get("href"))) or ""
    return text_of(element)


def shows(text, value, kind, page):
    if kind == "date":
        year, _, day = value.split("-")
        return len(text) < 200 and any(mentions(text, page.now)) and str(int(day)) in text and year[2:] in text
    if kind == "number":
        digits = "".join(filter(str.isdecimal, f"{value:f}".rstrip("0").rstrip(".")))
        return len(text) < 60 and digits in "".join(filter(str.isdecimal, text))
    start = fold(str(value[0] if kind == "list" else value))[:30]
    return start in fold(unquote(text)) and (kind == "long_text" or len(text) < 4 * len(str(value)) + 80)


def main():
    count, chosen = int(sys.argv[1]) if sys.argv[1:] else 20, cases(*sys.argv[2:] or ["*"], root=TRIALS / "study")
    random.Random(1).shuffle(chosen)
    outcomes, seconds = [], []
    for case in (case for case in chosen if case["expected"] != "refuse" and len(outcomes) < count):
        with serving(case) as site, stored.new_store() as store:
            person = Person(store, case, site)
            if person.job.state == "review":
                continue
            if person.asked.outcome.sketch:
                person.work()
            outcome, note = person.outcome()
        outcomes.append(outcome)
        seconds += person.seconds
        print(f"{outcome:8}{case['name']:36}{len(person.seconds):3} clicks  {note[:200]}", flush=True)
    print(f"{outcomes.count('right')} of {len(outcomes)} right. A click took a median of {median(seconds):.2f} s.")


if __name__ == "__main__":
    with stored.cut_off():
        main()
