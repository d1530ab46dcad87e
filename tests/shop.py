"""A made-up shop of any size, with a list and a page for each item, and a task that collects it."""

from datetime import date, timedelta
from hashlib import md5
from html import escape

from gleanwell.schemas.config import Config
from gleanwell.workflow.files import importing
from gleanwell.workflow.runs import running
from tests.sites import Reply

NAME = "shop"


def item(number):
    day = date(2020, 1, 1) + timedelta(number)
    return {"title": f"Lamp no. {number}", "price": number * 7 % 90 + 0.5, "added": str(day)}


def css(selector, *steps, **more):
    return {"source": {"op": "css", "selector": selector, **more}, "steps": [{"op": step} for step in steps]}


def own_values(rows):
    return [{name: value for name, value in row.items() if name[0] != "_"} for row in rows]


class Shop:
    """Newest first. A route that a test adds to the site wins over the shop's own page."""

    def __init__(self, site):
        self.site, self.etags = site, False
        self.stock(12)
        site.routes["*"] = self.answer

    def stock(self, count, per_page=5):
        self.items, self.per_page = {number: item(number) for number in range(1, count + 1)}, per_page

    @property
    def rows(self):
        return [self.items[number] for number in sorted(self.items, reverse=True)]

    def answer(self, asked):
        kind, _, number = asked.path[1:].partition("/")
        body = {"list": self._list, "item": self._item}.get(kind, lambda _: None)(int(number or 1))
        if body is None or not self.etags:
            return body
        etag = f'"{md5(body.encode()).hexdigest()}"'
        return Reply(status=304) if asked.headers["If-None-Match"] == etag else Reply(body, headers={"ETag": etag})

    def config(self, access=None, first=None, **changes):
        """`first` changes the first stage."""
        listing = {
            "type": "list",
            "urls": [f"{self.site.base}/list"],
            "records": {"op": "css", "selector": "li"},
            "paginator": {"op": "next_link", "label": "Next"},
            "fields": {"link": css("a", "url", attribute="href"), "added": css("time", "date")},
            "follow": "link",
        }
        detail = {"type": "detail", "fields": {"title": css("h1"), "price": css(".price", "number")}}
        kinds = {"title": "text", "price": "number", "added": "date"}
        config = {
            "stages": [listing | (first or {}), detail],
            "columns": [{"name": name, "kind": kind} for name, kind in kinds.items()],
            "key": ["link"],
            "access": {"hosts": [self.site.host], "rate": 5000} | (access or {}),
        }
        return Config.model_validate(config | changes)

    def task(self, store, name=NAME, **changes):
        return add_task(store, self.config(**changes), name)

    def _list(self, page):
        numbers = sorted(self.items, reverse=True)
        shown = numbers[(page - 1) * self.per_page : page * self.per_page]
        cards = "".join(
            f'<li><a href="/item/{n}">Item {n}</a> <time>{self.items[n]["added"]}</time></li>' for n in shown
        )
        more = f'<a href="/list/{page + 1}">Next</a>' if page * self.per_page < len(numbers) else ""
        return f"<!doctype html><title>Lamps</title><p id=count>{len(numbers)} results</p><ul>{cards}</ul>{more}"

    def _item(self, number):
        found = self.items.get(number)
        return found and f'<!doctype html><h1>{escape(found["title"])}</h1><p class="price">£{found["price"]}</p>'


def add_task(store, config, name=NAME):
    """Gives its active version."""
    version = importing.import_config(store, name, Config.model_validate(config), "test")
    store.versions.activate(version.id)
    return version


def collected(store, version, **options):
    """A full run that the gate has not seen."""
    return running.collect(store, running.start(store, version.id, **options))


def published(store, version, **options):
    run = collected(store, version, **options)
    report = running.gate(store, run.id)
    assert report.passed, report.verdict
    return running.publish(store, run.id)
