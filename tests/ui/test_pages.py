"""The pages in Chromium, on one `gleanwell serve`. To save time, drafts and runs are mostly made in this process."""

import csv
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from gleanwell.schemas.drafts import Asked
from gleanwell.schemas.errors import GleanwellError
from gleanwell.settings import Settings
from gleanwell.store import Store
from gleanwell.store.tables import jobs as jobs_table
from gleanwell.workflow.operations import scheduling, tasks
from gleanwell.workflow.review import drafting, jobs
from tests import notices
from tests.council import Council
from tests.scripted_model import ScriptedModel, plan, submit, value_id
from tests.servers import wait_until
from tests.sites import Reply, Site

pytestmark = pytest.mark.slow

ITEMS = notices.notices()
TITLES = [item["title"] for item in ITEMS]


class Analyst:
    def __init__(self, page, store, site):
        self.page, self.store, self.site = page, store, site
        self.name = f"task-{uuid4().hex[:6]}"
        self.copy = page.frame_locator("#site")

    def draft(self, description="", name=None, kind="author", **asked):
        asked = Asked(description=description.replace("URL", self.site.base), **asked)
        job, _ = jobs.submit(self.store, kind, self.name if name is None else name, asked, "ann")
        with suppress(GleanwellError):
            drafting.carry_out(self.store, job.id)
        self.open(f"jobs/{job.id}")
        return self.store.jobs.get(job.id)

    def council(self, kind="list", routes=None, description="Collect the title, author, ward, date and fee"):
        made = Council(self.store, self.site, self.name)
        said = f"{description} of every notice at {self.site.base}/{kind}"
        fields = [{"name": name, "words": name} for name in notices.NAMES]
        assert made.describe(kind, {"description": said, "fields": fields}).run(routes or notices.listing(ITEMS)).passed
        return made

    def open(self, path=None):
        self.page.goto(f"/gleanwell/{f'tasks/{self.name}' if path is None else path}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=isinstance(name, str)).first

    def press(self, name):
        with self.page.expect_response(lambda reply: reply.request.method == "POST"):
            self.button(name).click()

    def settled(self, action):
        """Does something that changes the draft, and waits until the page shows the result."""
        self.page.evaluate("document.querySelector('#panel').dataset.old = 1")
        action()
        expect(self.page.locator("#panel:not([data-old], [hx-get], .htmx-settling, .htmx-added)")).to_be_attached()

    def change(self, name):
        self.settled(self.button(name).click)

    def point(self, aim, text, new_column=""):
        self.page.get_by_role("radio", name=aim, exact=True).check()
        self.page.locator("[name=new_column]").fill(new_column) if new_column else None
        self.settled(self.copy.get_by_text(text, exact=True).first.click)

    def unfold(self, part):
        self.page.locator(f"#{part}").evaluate("details => details.open = true")
        return self.page.locator(f"#{part}")

    def column(self, name):
        place = self.page.locator("#sample th").all_inner_texts().index(name) + 1
        return self.page.locator(f"#sample td:nth-child({place})").all_inner_texts()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def downloaded(self):
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name="CSV").click()
        with open(download.value.path(), encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    @property
    def task(self):
        return self.store.tasks.named(self.name)


@pytest.fixture
def ann(browser, served, site):
    site.routes = notices.listing(ITEMS) | notices.table(ITEMS) | notices.api(ITEMS)
    with Store(Settings(home=served.home)) as store:
        yield Analyst(browser, store, site)


def test_pointing_at_a_list_its_pager_and_its_detail_pages(ann, site):
    site.routes = notices.listing(ITEMS, lambda item: notices.card(item | {"fee": "", "date": ""}))
    job = ann.draft("Collect the zork and blip of every notice at URL/list, this page only")
    assert job.state == "refused"
    site.asked.clear()
    ann.point("zork", TITLES[1])
    ann.point("blip", ITEMS[2]["author"])
    assert ann.column("zork") == TITLES[:10] and ann.column("blip") == [item["author"] for item in ITEMS[:10]]
    assert site.hits() == []

    ann.page.locator("#sample td").nth(2).hover()
    expect(ann.copy.locator("[data-lit]")).to_have_text(TITLES[1])
    ann.point("the next page's link", "Next")
    ann.point("a link to details", TITLES[0])
    ann.button("Details 1").click()
    ann.point("a new column", ITEMS[0]["fee"], "cost")
    assert ann.column("cost")[0] == ITEMS[0]["fee"][1:-1]
    assert "From beside the label “Fee”" in ann.unfold("columns").inner_text()

    ann.press("Approve")
    ann.sees("25 rows")
    assert [(row["zork"], row["cost"]) for row in ann.downloaded()] == [(i["title"], i["fee"][1:-1]) for i in ITEMS]


def test_pointing_at_a_table_by_keyboard_and_changing_what_was_understood(ann):
    ann.draft("Collect the title and author of every notice at URL/table")
    ann.page.get_by_role("radio", name="author").check()
    ann.settled(lambda: ann.copy.get_by_text(ITEMS[0]["ward"]).first.press("Enter"))
    assert ann.column("author")[:3] == [item["ward"] for item in ITEMS[:3]]
    ann.unfold("columns").get_by_label("Name of author").fill("area")
    ann.settled(ann.page.get_by_role("button", name="Change").nth(1).click)
    conditions = ann.unfold("conditions")
    conditions.get_by_label("Column").select_option("area")
    conditions.get_by_label("Value").fill("Vale")
    ann.change("Add")
    assert set(ann.column("area")) == {"Vale"}
    ann.change(re.compile("^Undo Only where"))
    ann.unfold("conditions").get_by_label("How much").select_option("rows")
    ann.page.get_by_label("How many").fill("7")
    ann.change("Set")
    ann.unfold("schedule").locator("[name=rhythm]").select_option(label="Every weekday")
    expect(ann.page.locator(".next-times time")).to_have_count(3)
    ann.change("Save schedule")
    ann.press("Approve")
    ann.sees("7 rows")
    assert (ann.task.schedule.cron, ann.task.schedule.timezone) == ("0 7 * * 1-5", "Europe/Berlin")
    expect(ann.page.locator(".tiles time").last).to_contain_text("07:00")


def test_pointing_at_json_and_choosing_another_reading(ann):
    ann.draft("Collect the zork and title of every notice at URL/api")
    ann.point("title", TITLES[0])
    ann.point("zork", ITEMS[0]["author"])
    assert ann.column("zork")[:2] == [item["author"] for item in ITEMS[:2]]
    ann.unfold("alternatives")
    ann.change(re.compile(f"^{ITEMS[0]['author'].split()[1]} "))
    assert ann.column("zork")[:2] == [item["author"].split()[1] for item in ITEMS[:2]]


def test_the_copy_keeps_the_look_and_runs_and_loads_nothing(ann, site):
    with Site({"*": "x"}) as other:
        lure = f"""<link rel=stylesheet href=/look.css>
        <style>@import "{other.base}/a"; td {{ background: url({other.base}/b) }}</style>
        <script>fetch("{other.base}/c")</script><img src="{other.base}/d" onerror="fetch('{other.base}/e')">
        <iframe src="{other.base}/f"></iframe><meta http-equiv=refresh content="99;{other.base}/g">"""
        site.routes["/table"] = site.routes["/table"].replace("<main>", f"<main>{lure}")
        site.routes["/look.css"] = Reply(
            "th { color: rgb(1, 2, 3) } </style><script>1</script>", headers={"Content-Type": "text/css"}
        )
        ann.draft("Collect the title and author of every notice at URL/table")
        expect(ann.copy.locator("th").first).to_have_css("color", "rgb(1, 2, 3)")
        assert ann.copy.locator("script, img, iframe, [href], [src], [onerror]").count() == 0 and other.asked == []


@pytest.mark.parametrize("column", ["date", "zork"])
def test_day_first_or_month_first_is_a_question_with_buttons(ann, site, column):
    days = [(3, 4), (1, 2), (7, 5), (2, 9), (11, 6), (4, 1)]
    site.routes = notices.table(
        [item | {"date": f"{d:02}/{m:02}/2025"} for item, (d, m) in zip(ITEMS, days, strict=False)]
    )
    ann.draft(f"Collect the title and {column} of every notice at URL/table")
    if column == "zork":
        ann.point("title", TITLES[0])
        ann.point("zork", "03/04/2025")
    ann.change(re.compile("day.first", re.IGNORECASE))
    assert ann.column(column)[:2] == ["2025-04-03", "2025-02-01"]
    expect(ann.button("Approve")).to_be_visible()


def test_a_bad_hint_leaves_the_good_draft_open_and_does_not_stick(ann):
    ann.draft("Collect the title and author of every notice at URL/table")
    ann.unfold("words").get_by_label("A hint").fill("Use the updated date please")
    ann.change("Add the hint")
    ann.sees("That change was not taken")
    expect(ann.button("Approve")).to_be_visible()
    ann.unfold("words").get_by_label("A hint").fill("The author is the one under Ward")
    ann.change("Add the hint")
    assert ann.column("author")[0] == ITEMS[0]["ward"] and "updated" not in ann.page.inner_text("#in-force")
    ann.change(re.compile("^Undo"))
    assert ann.column("author")[0] == ITEMS[0]["author"]


def test_a_condition_or_an_example_that_nothing_meets_does_not_pass(ann):
    ann.draft("Collect the title and ward of every notice at URL/table where ward is Vael")
    ann.sees("None of 25 records meets")
    assert ann.page.get_by_role("button", name="Approve").count() == 0
    job = ann.draft("Collect the title and ward of every notice at URL/table", example='{"title": "Not on the site"}')
    expect(ann.button("Dismiss")).to_be_visible()
    assert job.state == "refused"


def test_drafts_do_not_stand_in_each_others_way(ann):
    first, second = (ann.draft(f"Collect the {name} of every notice at URL/table") for name in ("title", "author"))
    unnamed = [ann.draft("Collect the title of every notice at URL/table", "") for _ in range(2)]
    assert len({job.name for job in unnamed}) == 2 and {job.state for job in (first, second, *unnamed)} == {"review"}
    jobs.approve(ann.store, first, "ann")
    ann.open(f"jobs/{second.id}")
    ann.press("Approve")
    ann.sees(f"Choose another, such as “{ann.name}-2”")
    ann.page.get_by_label("The task's name").fill(f"{ann.name}-2")
    ann.button("Approve").dblclick()
    expect(ann.page.locator("h1")).to_have_text(f"{ann.name}-2")
    assert [column.name for column in ann.store.versions.active(ann.task).config.columns] == ["title"]


def test_an_open_draft_stays_listed_and_one_that_was_cut_off_says_so(ann):
    job = ann.draft("Collect the title of every notice at URL/table")
    for _ in range(60):
        jobs.reject(ann.store, jobs.submit(ann.store, "author", "", Asked(description="x"), "bo")[0], "bo")
    with ann.store.database.write() as connection:
        silent = {"state": "running", "updated_at": datetime.now(UTC) - timedelta(minutes=5)}
        connection.execute(jobs_table.update().where(jobs_table.c.id == job.id).values(silent))
    ann.open("")
    expect(ann.page.get_by_role("row", name=ann.name)).to_contain_text("Interrupted")
    ann.page.get_by_role("link", name=ann.name).click()
    ann.sees("was cut off")
    assert ann.store.jobs.get(job.id).state == "running"
    ann.change("Try again")
    expect(ann.button("Approve")).to_be_visible()


def test_a_bad_name_or_zone_keeps_what_was_typed_and_a_form_sent_twice_is_one_draft(ann, served):
    ann.council()
    ann.open("")
    ann.page.locator("[name=description]").fill(typed := f"Titles at {ann.site.base}/gone")
    ann.page.locator("[name=name]").fill("no good!")
    ann.press("Draft it")
    ann.sees("cannot name a task")
    expect(ann.page.locator("[name=description]")).to_have_value(typed)
    form = ann.page.evaluate("Object.fromEntries(new FormData(document.forms[0]))") | {"name": ""}
    for path in ("jobs", f"tasks/{ann.name}/repair"):
        assert len({served.client().post(f"/gleanwell/{path}", data=form).headers["location"] for _ in range(2)}) == 1

    ann.open(f"tasks/{ann.name}/settings")
    ann.page.locator("[name=rhythm]").select_option(label="Every day")
    ann.page.locator("#schedule [name=zone]").fill("Mars/Olympus")
    ann.press("Save schedule")
    ann.sees("is not a time zone")
    expect(ann.page.locator("#schedule [name=zone]")).to_have_value("Mars/Olympus")


def test_rows_changes_and_history(ann):
    council = ann.council()
    later = [*notices.notices(1, 9, 26), ITEMS[0] | {"fee": "£19.50"}, *ITEMS[1:-1]]
    assert council.run(notices.listing(later) | {"/notice/1": Reply(status=404)}).passed
    ann.open()
    ann.page.get_by_role("link", name="fee").click()
    expect(ann.page.locator("#rows td.number").first).to_have_text("19.5")
    ann.page.get_by_label("Search the rows").fill("vale")
    in_vale = [item["title"] for item in later if item["ward"] == "Vale"]
    ann.sees(re.compile(f"^{len(in_vale)} rows"))
    assert sorted(row["title"] for row in ann.downloaded()) == sorted(in_vale)

    ann.page.get_by_role("link", name="Runs and changes").click()
    ann.page.get_by_role("link", name="1 new, 1 changed, 1 removed").click()
    ann.page.get_by_role("link", name="1 changed").click()
    assert (ann.page.inner_text("del"), ann.page.inner_text("ins")) == (ITEMS[0]["fee"][1:-1], "19.5")
    assert [row["_change"] for row in ann.downloaded()] == ["changed"]
    ann.page.get_by_role("link", name="History").click()
    expect(ann.page.get_by_role("img", name="fee over time")).to_be_visible()
    assert [row["fee"] for row in ann.downloaded()] == [ITEMS[0]["fee"][1:-1], "19.5"]


def test_an_edit_keeps_its_zone_runs_at_once_and_can_be_rolled_back(ann):
    jobs.approve(ann.store, ann.draft("Collect the title of every notice at URL/table"), "ann")
    scheduling.set_schedule(ann.store, ann.task, "0 3 1 1 *", "Asia/Tokyo")
    ann.draft("Collect the title and ward of every notice at URL/table, every day at 6", edit=True)
    ann.sees("At 06:00, in Asia/Tokyo")
    ann.press("Approve")
    expect(ann.page.get_by_role("link", name="ward")).to_be_visible()
    ann.sees("Healthy")
    assert ann.downloaded()[0]["ward"] == ITEMS[0]["ward"] and ann.task.schedule.timezone == "Asia/Tokyo"

    ann.open(f"tasks/{ann.name}/settings")
    ann.press("Go back to this")
    ann.sees("These rows are from the version before")
    ann.sees("Healthy")
    expect(ann.page.get_by_role("link", name="ward")).to_have_count(0)


def test_approving_a_draft_does_not_bring_a_removed_task_back(ann):
    ann.council("table", notices.table(ITEMS))
    ann.draft("Collect the title and date of every notice at URL/table", edit=True)
    tasks.remove(ann.store, ann.task, "bo")
    ann.press("Approve")
    ann.sees("was removed after this draft was made")
    assert ann.store.tasks.find(ann.name).removed_at


def test_a_repair_that_another_run_has_overtaken_still_ends_in_rows(ann, site):
    council = ann.council()
    redesigned = notices.listing(ITEMS, lambda item: notices.card(item).replace('"author"', '"byline"'))
    assert not council.run(redesigned).passed
    ann.open()
    expect(ann.page.locator("button.main")).to_have_text("Repair")
    ann.draft(kind="repair")
    overtaking = council.run(notices.listing(ITEMS)).run
    site.routes = redesigned
    ann.press("Approve")
    ann.sees("Healthy")
    assert ann.task.published_run_id > overtaking


def test_an_outage_is_tried_again_and_an_accepted_run_says_the_same_everywhere(ann):
    council = ann.council()
    assert not council.run({"*": Reply(status=403)}).passed
    ann.open()
    expect(ann.page.locator("button.main")).to_have_text("Try again")
    report = council.run(notices.listing(ITEMS) | {"/list?page=2": Reply(status=404)})
    ann.open(f"runs/{report.run}/report")
    assert "gleanwell " not in ann.page.inner_text("main")
    assert "changed nothing" in ann.page.request.get(f"/gleanwell/runs/{report.run}/changes").text()
    ann.press("Accept 10 rows")
    ann.sees("Healthy")
    assert ann.page.inner_text(".tiles b") == str(len(ann.downloaded()))
    ann.open(f"runs/{report.run}/report")
    assert "Accepted by admin" in ann.page.inner_text("main") and "Refused" not in ann.page.inner_text("main")


def test_a_real_shrink_is_accepted_and_its_repair_bans_nothing(ann):
    many = notices.notices(120)
    council = ann.council(routes=notices.listing(many))
    assert not council.run(notices.listing(many[:15])).passed
    ann.draft(kind="repair")
    assert ann.store.tasks.blacklist(ann.task.id) == []
    ann.open()
    expect(ann.page.locator("button.main")).to_have_text("Accept 15 rows")


def test_a_source_that_failed_beside_others_is_not_called_a_refused_run(ann, site):
    chains = [notices.stages(kind, site.base)[0] | {"source": kind} for kind in ("api", "table")]
    council = Council(ann.store, site, ann.name).describe("api", stages=chains)
    assert council.run(notices.api(ITEMS) | notices.table(ITEMS)).passed
    assert council.run(notices.api(ITEMS)).failed_sources == ["table"]
    ann.open()
    ann.sees("The other sources were published")
    assert ann.page.get_by_role("button", name="Accept").count() == 0


def test_a_refused_sample_with_no_rows_can_be_accepted(ann):
    assert not ann.council().run({"/list": notices.page("<ul></ul>")}, "sample").passed
    ann.open()
    ann.press("Collect all, to accept them")
    ann.press("Accept these rows")
    ann.sees("The last good run gave no rows")


def test_a_run_in_a_paused_dag_says_so_and_typing_survives_a_run(ann, served):
    ann.council()
    api = served.client()
    wait_until(
        lambda: not api.get("/api/v2/dags/gleanwell_collect/dagRuns?state=running").json()["dag_runs"], "a lull", 240
    )
    ann.open()
    ann.press("Run now")
    ann.sees("Running")
    api.patch("/api/v2/dags/gleanwell_collect?update_mask=is_paused", json={"is_paused": True}).raise_for_status()
    ann.sees("its DAG was paused in Airflow")
    ann.press("Resume")
    ann.sees("Running")
    ann.open(f"tasks/{ann.name}/settings")
    ann.page.locator("[name=description]").fill("half a thought")
    ann.sees("Healthy")
    expect(ann.page.locator("[name=description]")).to_have_value("half a thought")


def test_pause_sinks_alerts_and_the_search_for_tasks(ann, served):
    ann.council()
    scheduling.set_schedule(ann.store, ann.task, "0 3 1 1 *")
    ann.open(f"tasks/{ann.name}/settings")
    for target, said in (("../rows.csv", "neither a file's name"), ("rows.csv", "outputs/rows.csv")):
        ann.page.locator("[name=target]").fill(target)
        ann.press("Send rows there")
        ann.sees(said)
    assert TITLES[0] in (served.home / "outputs" / "rows.csv").read_text()
    ann.page.get_by_label("Tell me when").fill("fee fell below 20")
    ann.press("Add the alert")
    ann.sees("When fee fell below 20")
    ann.press("Pause")
    expect(ann.button("Resume")).to_be_visible()
    ann.open("")
    ann.page.get_by_label("Search the tasks").fill(f"paused {ann.name}")
    expect(ann.page.locator("#tasks tr")).to_have_count(2)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_page_is_wider_than_a_phone(ann, scheme):
    run = ann.council("table", notices.table(ITEMS)).task.published_run_id
    job = ann.draft("Collect the title and author of every notice at URL/table", edit=True)
    ann.page.set_viewport_size({"width": 380, "height": 800})
    ann.page.emulate_media(color_scheme=scheme)
    own = [f"tasks/{ann.name}{tab}" for tab in ("", "/runs", "/settings", "/versions/1")]
    for path in ("", *own, f"runs/{run}/changes", f"runs/{run}/report", f"jobs/{job.id}"):
        ann.open(path)
        assert ann.page.evaluate("document.documentElement.scrollWidth") <= 380, path


def test_a_model_drafts_from_the_page_and_a_click_needs_none(ann, served):
    def config(prompt):
        fields = {"titel": value_id(prompt, TITLES[0])}
        return submit({"type": "list", "urls": "given", "records": "S1", "fields": fields})

    model = ScriptedModel()
    model.server_close()
    model.script |= {"requirement": [lambda prompt: plan(prompt, {"Titel": "text"})], "instantiation": [config]}
    served.model.routes["*"] = model.answer
    (served.home / "settings.toml").write_text('model = "scripted"')
    ann.open("")
    ann.page.locator("[name=description]").fill(f"Titel aller Meldungen auf {ann.site.base}/table")
    ann.press("Draft it")
    expect(ann.button("Approve")).to_be_visible()
    ann.point("a new column", ITEMS[0]["author"])
    assert (ann.column("titel")[0], ann.column("author")[0]) == (TITLES[0], ITEMS[0]["author"])
    assert len(served.model.asked) == 3
