"""Pagers that do not say "next"."""

import json

import pytest

from tests.agents.pages import NOTICES, items, only, page

ASK = "Title and date of every notice at URL/"
PARTS = [NOTICES[:5], NOTICES[5:10], NOTICES[10:]]
ONWARDS = {
    "an icon": '<div class=pagination><a href="/?from={n}"><i class="bi bi-chevron-right"></i></a></div>',
    "an address": '<p><a href="/?page={n}">Back in time</a></p>',
    "its place and number": '<p><a href="/?from={n}">Dig deeper</a></p>',
    "a button": "<form action=/><button name=from value={n}>Next</button></form>",
}


@pytest.mark.parametrize("control", ONWARDS)
def test_the_way_on_is_known_by(collect, site, control):
    def listing(asked):
        n = int(asked.params.get("from") or asked.params.get("page") or 1)
        return page(items(PARTS[n - 1]) + ONWARDS[control].format(n=n + 1) * (n < 3) if n <= 3 else "")

    site.routes["/"] = listing
    assert collect(ASK) == only("title", "date")


@pytest.mark.slow
def test_numbers_that_only_a_script_works(collect, site, chain, chromium):
    script = """<div id=list></div><div id=numbers class=pagination></div><script>
    function show(n) {
      list.innerHTML = PARTS[n]
      numbers.innerHTML = PARTS.map(
        (_, k) => `<button class="${k == n ? 'on' : ''}" onclick=show(${k})>${k + 1}</button>`).join(' ')
    }
    show(0)</script>"""
    site.routes["/"] = page(f"<script>PARTS = {json.dumps([items(part) for part in PARTS])}</script>{script}")
    assert collect(ASK) == only("title", "date")
    assert chain() == ["interactive", "list"]


def test_the_next_chapter_is_not_the_next_page(collect, site, chain):
    site.routes["/notices/"] = page("<a rel=next href=/policies/>Next</a>" + items())
    site.routes["/policies/"] = page("<p>We keep notices for a year.</p>", "Policies")
    assert (collect(ASK + "notices/"), chain()) == (only("title", "date"), ["list"])
