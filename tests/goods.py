"""Small hand-written configs, and one call that takes a task through a whole run."""

import json

from gleanwell.schemas.validation import parse_config
from gleanwell.workflow.runs import running
from tests.shop import add_task, css, own_values

GOODS = [{"name": f"Lamp {chr(97 + n % 26)}{chr(97 + n // 26)}", "price": n * 7 % 90 + 0.5} for n in range(40)]
CARD = {"name": css("b"), "price": css("i", "number")}
LINK = css("a", "url", attribute="href")


def at(path, **more):
    return {"source": {"op": "json", "path": path}, **more}


def cards(goods, more=None, around=""):
    items = "".join(f"<li><b>{each['name']}</b> <i>{each['price']}</i></li>" for each in goods)
    return f"<!doctype html><html>{around}<ul>{items}</ul>{f'<a href={more!r}>Next</a>' if more else ''}</html>"


def paged(goods, asked, size=10):
    number = int(asked.params.get("page", 1))
    return cards(goods[(number - 1) * size : number * size], number * size < len(goods) and f"?page={number + 1}")


def listing(site=None, path="/", **changes):
    stage = {"type": "list", "records": {"op": "css", "selector": "li"}, "fields": CARD}
    return (
        stage
        | {"urls": [site.base + path] if site else [], "paginator": {"op": "next_link", "label": "Next"}}
        | changes
    )


def api(site, paginator, **changes):
    stage = {"type": "api", "urls": [f"{site.base}/api"], "records": {"op": "json", "path": "items"}}
    return stage | {"fields": {"name": at("name"), "price": at("price")}, "paginator": paginator} | changes


class Task:
    def __init__(self, store, site, *stages, columns=None, access=None, **changes):
        kinds = columns or {"name": "text", "price": "number"}
        config = {
            "stages": stages,
            "columns": [{"name": name, "kind": kind} for name, kind in kinds.items()],
            "key": ["name"],
            "access": {"hosts": [site.host], "rate": 5000} | (access or {}),
        }
        self.store, self.version = store, add_task(store, parse_config(json.loads(json.dumps(config | changes))))

    def run(self, kind="full", workers=1, **options):
        """Gives the report. A full run that passes is published."""
        run = running.start(self.store, self.version.id, kind, **options)
        running.collect(self.store, run, workers=workers)
        self.report = running.gate(self.store, run)
        if self.report.passed and kind == "full":
            running.publish(self.store, run)
        return self.report

    def rows(self):
        """Runs, and gives the published rows."""
        assert self.run().passed, self.report.verdict
        return own_values(running.published_rows(self.store, self.report.run))

    def blockers(self):
        return {finding.rule for finding in self.run().findings if finding.blocks}

    def changes(self):
        """Runs, and gives what changed."""
        assert self.run().passed, self.report.verdict
        changed = self.store.history.rows(self.version.task_id, "changes", self.report.run)
        return sorted((row["_change"], *own_values([row])[0].values()) for row in changed)
