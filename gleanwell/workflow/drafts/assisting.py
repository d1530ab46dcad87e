"""What an MCP client can do: use the five tools, and make, run and read tasks within its allowance."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any, Self

from gleanwell.agents.drivers.driver import Attempts
from gleanwell.agents.drivers.outside import OutsideDriver
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.agents.requirement.agent import brief_of
from gleanwell.agents.tools.arguments import FindText, Inspect, Json, OpenPage, TryStage
from gleanwell.agents.tools.catalogue import Catalogue
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.toolbox import Toolbox
from gleanwell.schemas.base import Kind, Row
from gleanwell.schemas.config import Access
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.schemas.report import Report
from gleanwell.schemas.sinks import View
from gleanwell.store import Store
from gleanwell.web.credentials import Secrets
from gleanwell.workflow.drafts import authoring
from gleanwell.workflow.drafts.allowance import Allowance
from gleanwell.workflow.drafts.workbench import Workbench, probing, try_config
from gleanwell.workflow.runs import running, shipments

AUTHOR = "mcp"
MOST_ROWS = 200
"""In one reply."""
_FIRST_ROWS = 5


class Assistance:
    def __init__(self, store: Store, allowance: Allowance) -> None:
        self._store, self._allowance = store, allowance
        self._catalogue, self._session = Catalogue(), ExitStack()
        self._access: Access | None = None
        self._tools: Toolbox | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._session.close()

    def use(self, call: OpenPage | FindText | Inspect | TryStage, secret: str = "") -> str:
        """`secret` is a phrase such as "using the cookie in NAME"."""
        given = call.stage.get("urls") if isinstance(call, TryStage) else [call.url]
        urls = [url for url in given if isinstance(url, str) and url] if isinstance(given, list) else []
        result: str = getattr(self._tools_for(urls, secret), call.action)(call)
        return result

    def try_config(self, description: str, columns: dict[str, Kind], config: Json) -> str:
        brief = brief_of(description)
        access = self._allowance.for_new_work(authoring.access_for(brief, None))
        with probing(self._store, access, "UTC") as probe:
            driver, attempts = OutsideDriver(config, columns, probe, self._catalogue, access), Attempts(Guidance())
            return try_config(self._store, probe, None, driver.fill(*driver.understand(brief, attempts), attempts))

    def collect(
        self,
        description: str,
        name: str | None,
        examples: Sequence[Row] = (),
        hints: Sequence[str] = (),
        written: tuple[dict[str, Kind], Json] | None = None,
        replaces: bool = False,
    ) -> dict[str, Any]:
        """With `written` columns and config, the client is the driver. Else it is the one that `collect` would have."""

        def outside(store: Store, probe: Probe, access: Access, secrets: Secrets | None) -> Workbench:
            assert written
            return Workbench(store, probe, OutsideDriver(written[1], written[0], probe, self._catalogue, access))

        order = authoring.Order(
            description,
            name,
            AUTHOR,
            examples=[authoring.checked_example(row) for row in examples],
            hints=hints,
            replaces=replaces,
            bounds=self._allowance.for_new_work,
            workbench=outside if written else None,
        )
        self._check_owner(name if replaces else None)
        draft = authoring.draft(self._store, order, full=True)
        authoring.adopt(self._store, draft, AUTHOR)
        return self._outcome(draft.task.name, draft.report)

    def run_task(self, name: str) -> dict[str, Any]:
        store = self._store
        version = store.versions.active(store.tasks.named(name))
        self._allowance.check_stored(version.config.access)
        run_id = running.start(store, version.id)
        running.collect(store, run_id)
        if not (report := running.gate(store, run_id)).passed:
            raise Refusal(report.verdict, report.next_step)
        running.publish(store, run_id)
        return self._outcome(name, report)

    def list_tasks(self) -> list[dict[str, Any]]:
        return [
            {
                "name": task.name,
                "description": task.requirement.description,
                "columns": [wanted.name for wanted in task.requirement.fields],
                "schedule": task.schedule and task.schedule.cron,
                "last_published_run": task.published_run_id,
            }
            for task in self._store.tasks.all()
        ]

    def get_rows(self, name: str, view: View = "current", offset: int = 0, limit: int = MOST_ROWS) -> dict[str, Any]:
        run_id, since_run = shipments.span(self._store, self._store.tasks.named(name), None, None)
        limit = min(limit, MOST_ROWS)
        rows = list(islice(shipments.shipment(self._store, run_id, view, since_run).rows(), offset, offset + limit + 1))
        return {"rows": rows[:limit], "next_offset": offset + limit if rows[limit:] else None}

    def get_report(self, name: str) -> dict[str, Any]:
        runs = self._store.runs.of_task(self._store.tasks.named(name).id, limit=20)
        if report := next((run.report for run in runs if run.report), None):
            return report.model_dump(mode="json", exclude={"rules"})
        raise UsageError(f"No run of `{name}` has been judged yet.")

    def _outcome(self, name: str, report: Report) -> dict[str, Any]:
        """Sinks have addresses and secrets of their own, so their deliveries are left to the user's own commands."""
        counts = self._store.runs.counters(report.run)
        return {
            "task": name,
            "verdict": report.verdict,
            "rows": report.rows,
            **{change: counts[f"rows_{change}"] for change in ("new", "changed", "removed")},
            "first_rows": self.get_rows(name, limit=_FIRST_ROWS)["rows"],
            "sinks_waiting": bool(self._store.tasks.named(name).options.sinks),
        }

    def _check_owner(self, name: str | None) -> None:
        if name and self._store.versions.active(self._store.tasks.named(name)).author != AUTHOR:
            raise Refusal(f"`{name}` was made or last changed by a person.", "Save it under another name.")

    def _tools_for(self, urls: list[str], secret: str) -> Toolbox:
        """The pages that are open stay so while the client keeps to one site, and has budget left there."""
        if not urls and self._tools:
            return self._tools
        access = self._allowance.for_new_work(authoring.access_for(brief_of(secret, urls), None))
        is_same_site = self._access and _reach(self._access) == _reach(access)
        if self._tools is None or not is_same_site or self._tools.probe.is_spent or (secret and access != self._access):
            self._session.close()
            self._access, self._tools = (
                access,
                Toolbox(self._session.enter_context(probing(self._store, access, "UTC"))),
            )
            self._tools.catalogue = self._catalogue
        return self._tools


def _reach(access: Access) -> tuple[list[str], list[str]]:
    return access.hosts, access.domains
