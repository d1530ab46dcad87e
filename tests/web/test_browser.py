import json
import re
import threading

import psutil
import pytest
from pydantic import TypeAdapter

from gleanwell.schemas.paging import Action
from gleanwell.web import actions
from gleanwell.web.browser import BrowserError
from gleanwell.web.outcomes import FetchFailure
from tests.servers import wait_until
from tests.shop import add_task, css
from tests.sites import Reply, Site, redirect
from tests.terminal import started

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("chromium")]

# Draws ten of thirty records from /data, in place of the list's or after them, and says whether more are left.
LOAD = """<script>let page = 0;
async function load(append) {
  const reply = await fetch('/data?page=' + page++), list = document.querySelector('ul');
  list.innerHTML = (append ? list.innerHTML : '') + (await reply.json()).map(n => `<li>Item ${n}</li>`).join('');
  return page < 3;
}</script><style>li {height: 200px}</style><ul></ul>"""
NEXT = LOAD + '<button onclick="load().then(more => this.disabled = !more)">Next</button><script>load()</script>'
MORE = LOAD + '<button onclick="load(1).then(more => this.hidden = !more)">More</button><script>load()</script>'
INFINITE = (
    LOAD
    + """<script>let ready; load().then(more => ready = more);
onscroll = async () => { if (ready) { ready = false; ready = await load(1); } }</script>"""
)
VIRTUAL = """<div id=box style="height:200px;overflow:auto"><ul style="height:1200px;margin:0;position:relative"></ul>
</div><script>(box.onscroll = () => { const first = Math.floor(box.scrollTop / 40);
  box.firstChild.innerHTML = [0, 1, 2, 3, 4, 5].map(n => n + first).filter(n => n < 30)
    .map(n => `<li style="position:absolute;top:${n * 40}px">Item ${n}</li>`).join(''); })()</script>"""
CLICK_THROUGH = {"op": "click_through", "selector": "button"}


def ten(page):
    return list(range(int(page) * 10, int(page) * 10 + 10))


@pytest.fixture(autouse=True)
def data(site):
    site.routes["/data"] = lambda asked: ten(asked.params["page"])


def visit(session, site, *steps, pages=None):
    return session.visit(site.base + "/", TypeAdapter(list[Action]).validate_python(steps), pages)


def states(seen):
    return [[int(n) for n in re.findall(rb">Item (\d+)<", document.body)] for document in seen.documents]


def browsers(process):
    return [child for child in process.children(recursive=True) if "chrom" in child.name()]


def are_gone(processes):
    return not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes)


def test_a_form_is_filled_and_its_late_answer_is_waited_for(site, web):
    site.routes["/"] = """<input id=q><select id=s><option>All<option value=2>Lamps</select><p></p>
      <button onclick="setTimeout(async () => document.querySelector('p').innerHTML =
        await (await fetch(`/find?q=${encodeURIComponent(q.value)}&s=${s.value}`)).text(), 400)">Go</button>"""
    site.routes["/find"] = Reply("<b>Item 7</b>", drip=0.05)
    fill = {"op": "fill", "selector": "#q", "text": "台灯 & 'co'"}
    select = {"op": "select", "selector": "#s", "option": "Lamps"}
    seen = visit(web(), site, fill, select, {"op": "click", "selector": "button"}, {"op": "wait", "selector": "b"})
    assert states(seen) == [[7]]
    assert site.asked[-1].params == {"q": "台灯 & 'co'", "s": "2"}
    assert [document.body for _, document in seen.calls] == [b"<b>Item 7</b>"]


def test_a_search_in_a_web_worker_is_waited_for_and_its_script_is_fetched_once(site, web):
    site.routes["/"] = '<p>Searching…</p><script src="/app.js"></script>'
    site.routes["/app.js"] = """new Worker(URL.createObjectURL(new Blob(["setTimeout(() => postMessage(4), 1000)"])))
      .onmessage = found => document.body.innerHTML = `<b>Item ${found.data}</b>`"""
    session = web()
    assert [states(visit(session, site)) for _ in range(2)] == [[[4]], [[4]]]
    assert site.hits() == ["/", "/app.js", "/"]


@pytest.mark.parametrize(
    ("page", "step", "expected"),
    [
        (NEXT, CLICK_THROUGH, [ten(0), ten(1), ten(2)]),
        (MORE, CLICK_THROUGH | {"appends": True}, [list(range(30))]),
        (INFINITE, {"op": "scroll"}, [list(range(30))]),
    ],
    ids=["next", "load more", "infinite scroll"],
)
def test_a_series_is_read_to_its_end(site, web, page, step, expected):
    site.routes["/"] = page
    seen = visit(web(), site, step)
    assert (states(seen), seen.ending) == (expected, "no_next")


def test_postbacks_keep_the_forms_state_and_the_session(site, web):
    def form(asked):
        page = int(asked.params.get("state", -1)) + 1
        if page and asked.headers["Cookie"] != "session=1":
            return Reply(status=403)
        more = '<a id=next href="javascript:document.forms[0].submit()">Next</a>' * (page < 2)
        body = f"<form method=post><input type=hidden name=state value={page}><b>Item {page}</b>{more}</form>"
        return Reply(body, headers={"Set-Cookie": "session=1"})

    site.routes["/"] = form
    assert states(visit(web(), site, {"op": "click_through", "selector": "#next"})) == [[0], [1], [2]]


def test_a_virtual_list_gives_each_record_once_and_again_from_the_archive(site, store, gleanwell):
    site.routes["/"] = VIRTUAL
    browse(store, site, {"op": "scroll", "selector": "#box", "virtual": True})
    for options in ([], ["--from-archive", 1]):
        rows = gleanwell("run", "shop", "--out", "-", *options).rows
        assert [row["title"] for row in rows] == [f"Item {n}" for n in range(30)]
    assert site.hits() == ["/"]
    assert browsers(psutil.Process()) == []


def browse(store, site, step):
    listing = {"type": "list", "records": {"op": "css", "selector": "li"}, "fields": {"title": css(":scope")}}
    config = {
        "stages": [{"type": "interactive", "urls": [site.base + "/"], "actions": [step]}, listing],
        "columns": [{"name": "title", "kind": "text"}],
        "key": ["title"],
        "access": {"hosts": [site.host], "rate": 5000},
    }
    add_task(store, config)


def test_the_users_number_of_pages_is_an_end_and_a_failed_call_is_not(site, web):
    site.routes |= {"/": NEXT, "/data?page=2": Reply(status=500)}
    session = web()
    two, whole = visit(session, site, CLICK_THROUGH, pages=2), visit(session, site, CLICK_THROUGH)
    assert (states(two), two.ending) == ([ten(0), ten(1)], "scope")
    assert (whole.ending, whole.failures) == ("lost", [f"{site.base}/data?page=2 answers 500."])


def test_a_pages_requests_obey_robots_txt_and_the_rate(site, web):
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /private"
    site.routes["/"] = "<script>fetch('/private'); for (let n = 0; n < 5; n++) fetch('/data?page=' + n)</script>"
    seen = visit(web(rate=2), site)
    assert (len(seen.calls), site.hits("/private")) == (5, [])
    assert site.asked[-1].time - site.asked[-5].time > 3 / 2


def test_a_page_cannot_reach_a_private_host_that_was_not_named(site, web):
    with Site({"*": "internal"}) as inside:
        site.routes["/hop"] = redirect(inside.base)
        site.routes["/"] = f"""<iframe src="{inside.base}/f"></iframe><script src="{inside.base}/s"></script>
          <link rel=prefetch href="{inside.base}/p"><img src="{inside.base}/i"><script>
          fetch('{inside.base}/x'); fetch('/hop'); navigator.sendBeacon('{inside.base}/b');
          new Worker(URL.createObjectURL(new Blob(["fetch('{inside.base}/w')"])));
          new WebSocket('ws://{inside.host}/').onclose = () => document.body.innerHTML += `<b>Item ${{1}}</b>`
          </script>"""
        assert states(visit(web(), site, {"op": "wait", "selector": "b"})) == [[1]]
        site.routes["/"] = f"<script>location = '{inside.base}'</script>"
        with pytest.raises(FetchFailure, match="private address"):
            visit(web(), site)
        assert inside.asked == []


def test_an_action_that_finds_nothing_is_named_and_the_browser_goes_on(site, web, monkeypatch):
    site.routes["/"] = "<b>Item 1</b>"
    session = web()
    assert states(visit(session, site)) == [[1]]
    monkeypatch.setattr(actions, "ELEMENT_SECONDS", 1)
    with pytest.raises(FetchFailure, match="`click` found nothing at `#gone`"):
        visit(session, site, {"op": "click", "selector": "#gone"})
    assert states(visit(session, site)) == [[1]]


def test_a_missing_browser_is_named_with_how_to_get_one(site, store, gleanwell, monkeypatch, tmp_path):
    site.routes["/"] = NEXT
    browse(store, site, CLICK_THROUGH)
    monkeypatch.setenv("GLEANWELL_BROWSER", str(tmp_path / "absent"))
    assert re.search("Chromium did not start.*\n.*playwright install", gleanwell("run", "shop", status=1).err)


def test_a_browser_that_dies_is_not_blamed_on_the_site(site, web):
    def kill(asked):
        for process in browsers(psutil.Process()):
            if "chrom" not in process.parent().name():
                process.kill()
                break
        return ten(1)

    site.routes |= {"/": NEXT, "/data?page=1": kill}
    with pytest.raises(BrowserError, match="Chromium ended"):
        visit(web(), site, CLICK_THROUGH)


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_the_browser_is_closed_when_the_run_is_stopped_and_the_visit_is_replayed(site, store, gleanwell, stop):
    go_on = threading.Event()
    site.routes |= {"/": NEXT, "/data?page=1": lambda asked: go_on.wait(120) and ten(1)}
    browse(store, site, CLICK_THROUGH)
    with started("run", "shop") as process:
        wait_until(lambda: site.hits("/data?page=1"), "the second click")
        running = browsers(psutil.Process(process.pid))
        getattr(process, stop)()
        process.wait(120)
        wait_until(lambda: are_gone(running), "the browser to close")
    go_on.set()
    assert running and len(gleanwell("run", "shop", "--out", "-").rows) == 30


@pytest.mark.parametrize("failure", [Reply(status=403), {"error": "Backend timed out"}], ids=["403", "error with 200"])
def test_a_batch_that_fails_on_another_host_is_no_end(site, web, failure):
    def batch(asked):
        reply = failure if asked.params["page"] == "2" else ten(asked.params["page"])
        reply = reply if isinstance(reply, Reply) else Reply(json.dumps(reply, indent=1))
        return Reply(reply.body, reply.status, {"Access-Control-Allow-Origin": "*"})

    with Site({"/data": batch}) as other:
        site.routes["/"] = MORE.replace("'/data", f"'{other.base}/data")
        assert visit(web(hosts=[site.host, other.host]), site, CLICK_THROUGH | {"appends": True}).ending == "lost"


def test_a_tracker_that_fails_does_not_cut_a_list_short(site, web):
    with Site() as tracker:
        site.routes["/"] = MORE + f"<script>onclick = () => fetch('{tracker.base}/hit')</script>"
        seen = visit(web(hosts=[site.host, tracker.host]), site, CLICK_THROUGH | {"appends": True})
        assert (states(seen), seen.ending, len(tracker.hits())) == ([list(range(30))], "no_next", 2)


@pytest.mark.parametrize("mode", ["open", "closed"])
def test_shadow_dom_is_read_as_it_is_shown(site, web, mode):
    site.routes["/"] = f"""<div id=host><b slot=last>Item 3</b><b>Item 9</b></div><script>
      const root = host.attachShadow({{mode: '{mode}'}});
      root.innerHTML = '<b>Item 1</b><p></p><slot name=last></slot>';
      root.querySelector('p').attachShadow({{mode: '{mode}'}}).innerHTML = '<b>Item 2</b>';
      document.currentScript.remove()</script>"""
    assert states(visit(web(), site)) == [[1, 2, 3]]


def test_a_cookie_that_a_redirect_sets_reaches_the_pages_script(site, web):
    site.routes["/"] = Reply(status=302, headers={"Location": "/list", "Set-Cookie": "visit=7; Path=/"})
    site.routes["/list"] = "<body><script>document.body.innerHTML = `<b>Item ${document.cookie.slice(6)}</b>`</script>"
    assert states(visit(web(), site)) == [[7]]
