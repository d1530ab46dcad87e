"""Below the bar the built-in driver asks, and every option works when it is given back."""

import re

import pytest

import gleanwell as api
from gleanwell.agents.drivers.builtin.ranking.confidence import BAR
from gleanwell.schemas.questions import Unsettled
from tests.agents.pages import NOTICES, PLACES, each, items, only, page, table


@pytest.fixture
def ask(site, store):
    """The questions that a description leads to, with these options given as answers."""

    def run(description, *options):
        examples = [row for option in options for row in option.examples]
        hints = [option.hint for option in options if option.hint]
        with pytest.raises(Unsettled) as raised:
            api.collect(description.replace("URL", site.base), name="task", rate=500, examples=examples, hints=hints)
        return raised.value.questions

    return run


def answered(collect, description, *options):
    hints = [part for option in options if option.hint for part in ("--hint", option.hint)]
    return collect(description, *hints, examples=[row for option in options for row in option.examples])


def showing(question, text):
    return next(option for option in question.options if text in option.label)


def test_answers_to_separate_questions_add_up(ask, collect, site):
    rows = [{"name": place, "zork": 310 + 7 * n, "blip": 5200 - 9 * n} for n, place in enumerate(PLACES)]
    site.routes["/"] = page(table(["Name", "Qx", "Wv"], [row.values() for row in rows]))
    description = "From URL/ take: name, zork, blip"
    questions = {question.field: question for question in ask(description)}
    assert answered(collect, description, showing(questions["zork"], "310"), showing(questions["blip"], "5200")) == rows


@pytest.mark.parametrize(("label", "first"), [("Day first", "2025-02-01"), ("Month first", "2025-01-02")])
def test_the_order_of_a_date_is_asked(ask, collect, site, label, first):
    site.routes["/"] = page(
        table(["Title", "Date"], [(row["title"], f"0{n + 1}/02/2025") for n, row in enumerate(NOTICES[:3])])
    )
    (question,) = ask("Title and date of every notice at URL/")
    assert answered(collect, "Title and date of every notice at URL/", showing(question, label))[0]["date"] == first


def test_a_column_that_the_page_lacks_can_be_left_out(ask, collect, site):
    site.routes["/"] = page(items())
    description = "Title, date and salary of every notice at URL/"
    question = next(each for each in ask(description) if each.field == "salary")
    assert answered(collect, description, question.options[-1]) == only("title", "date")


def test_a_count_of_rows_picks_one_of_two_lists(collect, site):
    others = each("<div class=card><h3><a href={link}>{title}</a></h3><time>{date}</time></div>", NOTICES[5:])
    site.routes["/"] = page(items(NOTICES[:5]) + others)
    assert collect("Title and date at URL/", "--hint", "the page has 5 rows") == only("title", "date", rows=NOTICES[:5])


def test_a_published_job_shows_its_confidence_and_the_features_that_decided(collect, site, store):
    site.routes["/"] = page(table(["Title", "Cost"], [row.values() for row in only("title", "cost")]))
    collect("Title and cost of every notice at URL/")
    account = store.versions.active(store.tasks.named("task")).account
    chosen = account.contenders["cost"][0]
    assert BAR <= account.plan.confidence < 1
    assert chosen.by == "ranker" and any("name" in feature and share > 0 for feature, share in chosen.signals.items())


def test_two_fields_that_were_both_picked_by_id_are_not_asked_about_again(collect, site):
    rows = [(f"Team {chr(65 + n)}", 100 + n * 7 % 23, 90 + n * 5 % 19) for n in range(20)]
    site.routes["/"] = page(table(["Name", "Xq", "Zq"], rows))
    asked = "Name, scored and allowed of every team at URL/"
    said = collect(asked, status=3)
    hints = [
        re.search(rf"“{first}”[^“]*(?:“[^“]*)?'({name} is choice \w+)'", said)[1]
        for name, first in (("scored", 100), ("allowed", 90))
    ]
    got = collect(asked, *(part for hint in hints for part in ("--hint", hint)))
    assert [tuple(row.values()) for row in got] == rows


@pytest.mark.parametrize("has_the_label", [True, False])
def test_a_value_without_the_label_of_a_hint_is_not_taken(collect, site, has_the_label):
    site.routes["/"] = page(
        "<ul>" + each('<li><a href="{link}">{title}</a> <span class=date>{date}</span></li>') + "</ul>"
    )
    dates = [f"2024-06-{n + 1:02}" for n in range(len(NOTICES))]
    for row, date in zip(NOTICES, dates, strict=True):
        labelled = f"<dl><dt>Published</dt><dd>{date}</dd></dl>" * has_the_label
        site.routes[row["link"]] = page(f"<h1>{row['title']}</h1>{labelled}<p>{row['body']}</p>")
    asked = "Title and date of every notice at URL/", "--hint", "the date is the one after Published"
    if has_the_label:
        assert [row["date"] for row in collect(*asked)] == dates
    else:
        assert "date" in collect(*asked, status=3)
