"""A stored task's site changes, and `repair` brings back the right rows or refuses."""

import re

import pytest

from gleanwell.agents.drivers.builtin.repair.records import mined
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import records
from gleanwell.schemas.documents import Document
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.rules import CssRecords
from gleanwell.workflow.drafts.repairing import repair
from gleanwell.workflow.drafts.rounds import ROUNDS, Unrepaired
from gleanwell.workflow.runs import running
from tests.notices import NAMES, SITES, api, card, css, listing, notices, page, sheet, table
from tests.sites import Reply

OLD = notices()
ROWS = {"same rows": OLD, "new rows": notices(seed=1, first=100)}


def replaced(routes, *pairs):
    for old, new in pairs:
        routes = {path: re.sub(old, new, text) for path, text in routes.items()}
    return routes


def restyled(item):
    """Nothing in the markup says what a value is any more."""
    names = {name: f"x{number}q" for number, name in enumerate(["notice", *NAMES])}
    return re.sub(r'class="(\w+)"', lambda found: f'class="{names[found[1]]}"', card(item)).replace("h2", "h3")


def month_first(items):
    return [item | {"date": "{1}/{0}/{2}".format(*item["date"].split("/"))} for item in items]


CHANGES = {
    "a class that says nothing": ("list", lambda i: replaced(listing(i), ('"ward"', '"x7"'))),
    "a key that says nothing": ("api", lambda i: replaced(api(i), ('"author"', '"info"'))),
    "a header": ("file", lambda i: replaced(sheet(i), ("ward", "zone"))),
    "a label": ("detail", lambda i: replaced(listing(i), ("<dt>Author", "<dt>Officer"))),
    "columns swapped": ("table", lambda i: table(i, ["title", "ward", "author", "date", "fee"])),
    "the month first": ("list", lambda i: listing(month_first(i))),
    "all in new markup": ("list", lambda i: listing(i, restyled)),
    "half in new markup": ("list", lambda i: listing(i, lambda x: restyled(x) if x["id"] % 2 else card(x))),
    "the pager": ("list", lambda i: replaced(listing(i), (">Next<", ">Onwards<"))),
}


def stored(council, kind="list", **changes):
    assert council.describe(kind, **changes).run(SITES[kind](OLD)).passed
    return council


def repaired(council, **options):
    draft = repair(council.store, council.name, "ann", **options)
    running.publish(council.store, draft.report.run)
    council.version = draft.version
    return draft


def published(council):
    rows = council.store.rows.values(council.task.published_run_id)
    return [(row["title"], row["author"], row["ward"], row["date"], row["fee"]) for row in rows]


def as_rows(items):
    days = ("-".join(reversed(item["date"].split("/"))) for item in items)
    return [(i["title"], i["author"], i["ward"], day, float(i["fee"][1:])) for i, day in zip(items, days, strict=True)]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("rows", ROWS)
def test_a_change_is_healed_with_the_same_columns_and_key(council, change, rows):
    kind, site = CHANGES[change]
    before = stored(council, kind).version.config
    assert not council.run(site(ROWS[rows])).passed
    after = repaired(council).version.config
    assert published(council) == as_rows(ROWS[rows])
    assert (after.columns, after.key) == (before.columns, before.key)


def test_a_redesign_of_the_list_and_of_its_pages_is_healed_one_stage_after_the_other(council):
    stored(council, "detail").run(
        replaced(listing(OLD, restyled), ("<(/?)d[td]>", r"<\1p>"), ("<p>[AWDF]\\w+</p>", ""))
    )
    draft = repaired(council)
    assert published(council) == as_rows(OLD)
    assert [each.passed for each in draft.version.account.rounds] == [False, False, True]


def test_the_parts_of_a_record_are_not_taken_for_more_records(council):
    def site(box, heading):
        lines = (f"<{heading}>{i['title']}</{heading}><p>{i['author']}</p><p>{i['ward']}</p>" for i in OLD)
        return {"/list": page("".join(f'<div class="{box}">{line}</div>' for line in lines))}

    rules = {"title": {"source": css("h3")}, "author": {"source": css("p")}}
    first = {"records": css("div.entry"), "fields": rules, "paginator": None}
    columns = [{"name": name, "kind": "text"} for name in rules]
    assert council.describe("list", first=first, columns=columns, key=["title"]).run(site("entry", "h3")).passed
    council.run(site("x7", "h4"))
    draft = repaired(council)
    assert (draft.report.rows, len(draft.version.account.rounds)) == (len(OLD), 2)


def test_only_the_slot_at_fault_changes_and_no_page_is_fetched_twice(council, site):
    before = stored(council, "detail").version.config
    council.run(replaced(listing(OLD), ("<dt>Author", "<dt>Officer")))
    site.asked.clear()
    listed, detail = repaired(council).version.config.stages
    assert [name for name, rule in detail.fields.items() if rule != before.stages[1].fields[name]] == ["author"]
    assert (listed, site.hits()) == (before.stages[0], [])


def test_a_draft_changes_nothing_until_it_is_published(council):
    good = stored(council).task
    council.run(replaced(listing(OLD), ('"ward"', '"x7"')))
    assert repair(council.store, council.name, "ann").version.state == "draft"
    assert council.task == good


def test_a_task_that_passes_needs_no_repair(council):
    assert repair(stored(council).store, council.name, "ann") is None


@pytest.mark.parametrize("rows", ROWS)
def test_a_field_that_the_source_dropped_is_not_replaced_by_one_that_looks_like_it(council, rows):
    def with_editor(items):
        return api(
            [item | {"editor": other["author"] or "Bo Lee"} for item, other in zip(items, OLD[::-1], strict=True)]
        )

    assert council.describe("api").run(with_editor(OLD)).passed
    council.run(with_editor([item | {"author": None} for item in ROWS[rows]]))
    with pytest.raises(Unrepaired, match="`author` is blank"):
        repaired(council)
    assert len(council.store.versions.of_task(council.task.id)) == 1


def test_values_under_each_others_labels_are_not_guessed_back_without_known_rows(council):
    swapped = [item | {"author": item["ward"], "ward": item["author"]} for item in ROWS["new rows"]]
    stored(council, "api").run(api(swapped))
    with pytest.raises(Unrepaired, match="changed places"):
        repaired(council)


def test_a_renamed_field_is_not_confused_with_one_that_was_there_all_along(council):
    def with_posted(items):
        return api([{"posted": other["date"]} | item for item, other in zip(items, items[::-1], strict=True)])

    assert council.describe("api").run(with_posted(OLD)).passed
    council.run(replaced(with_posted(ROWS["new rows"]), ('"date"', '"x7"')))
    repaired(council)
    assert published(council) == as_rows(ROWS["new rows"])


def test_a_filter_whose_field_has_moved_is_healed(council):
    stored(council, first={"keep": [{"op": "text", "field": "ward", "any_of": ["Vale"]}]})
    assert not council.run(replaced(listing(ROWS["new rows"]), ('"ward"', '"x7"'))).passed
    repaired(council)
    assert published(council) == as_rows([item for item in ROWS["new rows"] if item["ward"] == "Vale"])


def test_a_wall_starts_no_round(council):
    stored(council).run(listing(OLD) | {"/list?page=2": Reply(status=403)})
    with pytest.raises(Unrepaired) as refusal:
        repaired(council)
    assert (len(refusal.value.rounds), council.store.tasks.blacklist(council.task.id)) == (1, [])


def test_a_repair_that_cannot_succeed_ends_with_an_account_and_the_site_can_change_back(council):
    routes = listing(OLD)
    stored(council).run(routes | {"/list?page=2": routes["/list"]})
    with pytest.raises(Unrepaired, match="round 1: this paginator stalls") as refusal:
        repaired(council)
    assert len(refusal.value.rounds) <= ROUNDS
    assert council.run(routes).passed


def test_a_ban_is_stored_for_one_structure_so_a_site_that_changes_back_is_repaired_again(council):
    first = stored(council).version.config
    for routes in (replaced(listing(OLD), ('"ward"', '"x7"')), listing(OLD)):
        assert not council.run(routes).passed
        last = repaired(council).version.config
    assert [ban.slot for ban in council.store.tasks.blacklist(council.task.id)] == ["field:ward"] * 2
    assert (published(council), last.columns) == (as_rows(OLD), first.columns)


def test_a_banned_choice_is_known_in_any_spelling(council):
    routes = listing(OLD, lambda item: restyled(item) if item["id"] % 2 else card(item))
    stored(council).run(routes)
    repaired(council)
    guidance = Guidance(council.store.tasks.blacklist(council.task.id))
    shown = Page(Document(f"{council.site.base}/list", routes["/list"].encode()))
    rules = [CssRecords(selector=each) for each in ("li.notice", "main li:has(h2)", "main li")]
    assert [guidance.allows(mined(rule, records(shown, rule))) for rule in rules] == [False, False, True]


def two_dates(items):
    routes = listing(items)
    for item in items:
        routes[f"/notice/{item['id']}"] = routes[f"/notice/{item['id']}"].replace(
            "</dl>", f"<dt>Published</dt><dd>2024-06-{item['id']:02}</dd></dl>"
        )
    return routes


@pytest.mark.parametrize(
    "correction",
    [
        {"hints": ["the date is the one after Published"]},
        {"examples": [{"title": OLD[0]["title"], "date": "2024-06-25"}]},
    ],
    ids=["hint", "example"],
)
def test_a_person_can_correct_a_field_although_the_gate_had_nothing_against_it(council, correction):
    assert council.describe("detail").run(two_dates(OLD)).passed
    repaired(council, **correction)
    assert [row[3] for row in published(council)] == [f"2024-06-{item['id']:02}" for item in OLD]


def test_a_repair_adds_no_column(council):
    with pytest.raises(Refusal, match="has no column “phone”"):
        repaired(stored(council), examples=[{"phone": "01632 960100"}])
