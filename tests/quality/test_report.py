import json
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from gleanwell.web.browser import PROGRAMS
from tests.notices import api, card, listing, notices

ITEMS = notices()


def test_the_report_puts_the_verdict_and_the_next_step_first_in_every_form(council, gleanwell, tmp_path):
    council.describe("api").run(api(ITEMS))
    report = council.run(api([{key.replace("author", "by"): value for key, value in i.items()} for i in ITEMS]))
    assert gleanwell("report", "notices").out.splitlines()[:2] == [report.verdict, report.next_step]
    gleanwell("report", "notices", "--out", str(tmp_path / "report.json"))
    written = json.loads((tmp_path / "report.json").read_text())
    assert [(run["passed"], run["fill"]["author"]) for run in written["past"]] == [(True, 1), (False, 0)]
    gleanwell("report", "notices", "--out", str(tmp_path / "report.html"))
    text = re.sub("<[^>]*>", "", (tmp_path / "report.html").read_text())
    assert text.index("Refused") < text.index("gleanwell repair notices") < text.index("Accuracy")


@pytest.mark.slow
def test_a_row_links_to_its_place_in_an_archived_page_that_runs_and_loads_nothing(
    council, site, gleanwell, chromium, tmp_path
):
    active = f'<script>document.title = "ran"</script><img src="{site.base}/pixel" onerror="document.title = `ran`">'
    items = [ITEMS[0] | {"title": active}, *ITEMS[1:]]
    council.describe("list").run(listing(items, lambda item: card(item).replace("</li>", f"{active}</li>")))
    gleanwell("report", "notices", "--out", str(tmp_path / "report.html"))
    # Without its policy, so that the copy has to be harmless by itself.
    html = re.sub("<meta http-equiv[^>]*>", "", (tmp_path / "report.html").read_text())
    (tmp_path / "report.html").write_text(html)
    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, PROGRAMS)), None)
        page, asked = playwright.chromium.launch(executable_path=program).new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.get_by_role("cell", name=active, exact=True).is_visible()
        page.get_by_role("row", name=ITEMS[-1]["title"]).last.get_by_role("link", name="list").click()
        assert ITEMS[-1]["title"] in page.locator(":target").inner_text()
        assert (page.locator(":target").is_visible(), page.title(), len(asked)) == (True, "notices: run 1", 1)
