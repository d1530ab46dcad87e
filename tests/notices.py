"""A made-up council's notices, in each of the forms that the collector types read, and configs for them."""

import json
import random
from datetime import date, timedelta
from html import escape

from gleanwell.schemas.config import Config

WORDS = "road bridge library market school harbour footpath budget drainage lighting playground allotment".split()
ACTS = "closure repairs consultation reopening survey licence hearing tender".split()
PEOPLE = [f"{a} {b}" for a in ("Ann", "Bo", "Cyrus", "Dee", "Elias") for b in ("Lee", "Marsh", "Okafor", "Quill")]
WARDS = ["North", "Old Town", "Harbourside", "Vale"]
NAMES = ["title", "author", "ward", "date", "fee"]
PAGE_SIZE = 10


def notices(count=25, seed=0, first=1):
    pick = random.Random(seed)
    return [
        {
            "id": number,
            "title": "{} {} near the {} {}".format(*map(pick.choice, (WORDS, ACTS, WORDS, WORDS))).capitalize(),
            "author": pick.choice(PEOPLE),
            "ward": pick.choice(WARDS),
            "date": f"{date(2025, 1, 1) + timedelta(3 * number):%d/%m/%Y}",
            "fee": f"£{pick.randrange(20, 900)}.50",
        }
        for number in reversed(range(first, first + count))
    ]


def page(body, title="Notices"):
    menu = '<nav><a href="/">Home</a> <a href="/about">About</a> <a href="/contact">Contact</a></nav>'
    return f"<!doctype html><html><title>{title}</title><body>{menu}<main>{body}</main></body></html>"


def card(item):
    spans = "".join(f'<span class="{n}">{escape(item[n])}</span> ' for n in NAMES[1:] if item.get(n))
    return f'<li class="notice"><h2><a href="/notice/{item["id"]}">{escape(item["title"])}</a></h2>{spans}</li>'


def detail(item):
    terms = "".join(f"<dt>{n.title()}</dt><dd>{escape(item[n])}</dd>" for n in NAMES[1:] if item.get(n))
    return page(f"<h1>{escape(item['title'])}</h1><dl>{terms}</dl>", escape(item["title"]))


def listing(items, render=card, total=None, pager=True):
    """Routes for the pages of the list and for each notice."""
    routes = {f"/notice/{item['id']}": detail(item) for item in items}
    for start in range(0, max(len(items), 1), PAGE_SIZE):
        number = start // PAGE_SIZE + 1
        more = f'<a href="/list?page={number + 1}">Next</a>' if pager and start + PAGE_SIZE < len(items) else ""
        count = f'<p id="count">{total} notices</p>' if total is not None else ""
        cards = "".join(map(render, items[start : start + PAGE_SIZE]))
        routes["/list" if number == 1 else f"/list?page={number}"] = page(f"{count}<ul>{cards}</ul>{more}")
    return routes


def table(items, names=NAMES):
    head = "".join(f"<th>{name.title()}</th>" for name in names)
    rows = "".join("<tr>" + "".join(f"<td>{escape(i.get(n) or '')}</td>" for n in names) + "</tr>" for i in items)
    return {"/table": page(f"<table><tr>{head}</tr>{rows}</table>")}


def api(items, **envelope):
    return {"/api": json.dumps({"items": items, **envelope})}


def sheet(items, names=NAMES):
    return {"/file.csv": "\n".join(",".join(r) for r in [names, *([i.get(n) or "" for n in names] for i in items)])}


def search(items):
    return {"/search": page(f"<ul>{''.join(map(card, items))}</ul>")}


def app(items):
    script = f"document.querySelector('ul').innerHTML = {json.dumps(''.join(map(card, items)))}"
    return {"/app": page(f'<button onclick="{escape(script)}">Show</button><ul></ul>')}


def fields(source):
    steps = {"date": [{"op": "date", "order": "dmy"}], "fee": [{"op": "number"}]}
    return {name: {"source": source(name), "steps": steps.get(name, [])} for name in NAMES}


def css(selector, **more):
    return {"op": "css", "selector": selector, **more}


def stages(kind, base):
    cards = {
        "type": "list",
        "urls": [f"{base}/list"],
        "records": css("li.notice"),
        "paginator": {"op": "next_link", "label": "Next"},
    }
    link = {"link": {"source": css("a", attribute="href"), "steps": [{"op": "url"}]}}
    by_label = fields(lambda n: css("h1") if n == "title" else {"op": "label", "label": n.title()})
    by_position = fields(lambda n: css(f"td:nth-child({NAMES.index(n) + 1})"))
    by_key, by_header = fields(lambda n: {"op": "json", "path": n}), fields(lambda n: {"op": "cell", "header": n})
    listed = cards | {"fields": fields(lambda n: css("h2" if n == "title" else f".{n}"))}
    opened = {"type": "interactive", "urls": [f"{base}/app"], "actions": [{"op": "click", "selector": "button"}]}
    return {
        "list": [listed],
        "search": [listed | {"type": "search", "urls": [f"{base}/search"], "keyword_param": "q", "keywords": ["near"]}],
        "interactive": [opened, listed | {"urls": [], "paginator": None}],
        "detail": [cards | {"fields": link, "follow": "link"}, {"type": "detail", "fields": by_label}],
        "table": [{"type": "list", "urls": [f"{base}/table"], "records": css("tr:has(td)"), "fields": by_position}],
        "api": [{"type": "api", "urls": [f"{base}/api"], "records": {"op": "json", "path": "items"}, "fields": by_key}],
        "file": [{"type": "file", "urls": [f"{base}/file.csv"], "records": {"op": "file_table"}, "fields": by_header}],
    }[kind]


def config(kind, base, first=None, optional=(), **more):
    """`first` changes the first stage."""
    chain = stages(kind, base)
    kinds = {"date": "date", "fee": "number"}
    return Config.model_validate(
        {
            "stages": [chain[0] | (first or {}), *chain[1:]],
            "columns": [{"name": n, "kind": kinds.get(n, "text"), "optional": n in optional} for n in NAMES],
            "key": ["_url"] if kind == "detail" else ["title", "date"],
            "access": {"hosts": [base.removeprefix("http://")], "rate": 5000},
        }
        | more
    )


SITES = {"list": listing, "detail": listing, "table": table, "api": api, "file": sheet}
