"""Everything that persists: a SQL database, and the archive of fetched pages."""

from typing import Self

from gleanwell.settings import Settings, load_settings
from gleanwell.store.alerts import Alerts
from gleanwell.store.archive import Archive
from gleanwell.store.crawl.rates import Rates
from gleanwell.store.database import Database
from gleanwell.store.jobs import Jobs
from gleanwell.store.pages import Pages
from gleanwell.store.published.deliveries import Deliveries
from gleanwell.store.published.history import History
from gleanwell.store.rows import Rows
from gleanwell.store.runs import Runs
from gleanwell.store.schema import bring_to_head
from gleanwell.store.tasks import Tasks
from gleanwell.store.upkeep.privacy import make_private
from gleanwell.store.versions import Versions


class Store:
    """Opens the store that the settings name, and creates or upgrades it. Safe to share between threads."""

    def __init__(self, settings: Settings | None = None, archive: Archive | None = None) -> None:
        self.settings = settings = settings or load_settings()
        self.database = Database(settings.database or f"sqlite:///{settings.home / 'gleanwell.db'}", settings)
        bring_to_head(self.database)
        make_private(settings.home)
        self.archive = archive or Archive(settings.archive or str(settings.home / "archive"), settings)
        self.tasks = Tasks(self.database)
        self.versions = Versions(self.database)
        self.runs = Runs(self.database)
        self.pages = Pages(self.database, self.archive)
        self.rows = Rows(self.database)
        self.history = History(self.database)
        self.deliveries = Deliveries(self.database)
        self.alerts = Alerts(self.database)
        self.jobs = Jobs(self.database)
        self.rates = Rates(self.database, settings)

    def close(self) -> None:
        self.rates.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
