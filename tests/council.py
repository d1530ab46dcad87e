"""One task that collects the made-up notices from a site."""

from gleanwell.schemas.requirement import Requirement
from gleanwell.workflow.runs import running
from tests import notices


class Council:
    def __init__(self, store, site, name="notices"):
        self.store, self.site, self.name = store, site, name

    @property
    def task(self):
        return self.store.tasks.named(self.name)

    def describe(self, kind, requirement=None, **changes):
        """Adds an active version with the config for that kind of source."""
        config = notices.config(kind, self.site.base, **changes)
        said = {"description": "Notices", "urls": config.stages[0].urls}
        asked = Requirement.model_validate(said | (requirement or {}))
        task = self.store.tasks.find(self.name) or self.store.tasks.create(self.name, asked)
        self.version = self.store.versions.add(task.id, config, author="test", requirement=asked)
        self.store.versions.activate(self.version.id)
        return self

    def run(self, routes, kind="full", **options):
        self.site.routes = routes
        run = running.start(self.store, self.version.id, kind, **options)
        running.collect(self.store, run)
        report = running.gate(self.store, run)
        if report.passed and kind == "full":
            running.publish(self.store, run)
        return report
