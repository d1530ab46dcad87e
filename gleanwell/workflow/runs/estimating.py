"""How large and how long a full run will be, judged from its sample."""

import math
from typing import NamedTuple

from gleanwell.schemas.config import InteractiveStage
from gleanwell.store import Store


class Estimate(NamedTuple):
    pages: int
    seconds: float
    at_least: bool
    """A series goes on past the sample, and the site does not say how far."""

    def __str__(self) -> str:
        minutes = self.seconds / 60
        time = f"{math.ceil(self.seconds)} s" if minutes < 2 else f"{minutes:.0f} min" if minutes < 120 else ""
        pages = f"{self.pages:,} page{'s' * (self.pages != 1)}"
        return f"{'at least' if self.at_least else 'about'} {pages} and {time or f'{minutes / 60:.1f} h'}"


def estimate(store: Store, sample_id: int) -> Estimate:
    config = store.versions.get(store.runs.get(sample_id).version_id).config
    pages, growth, at_least = 0.0, 1.0, False
    for number, stage in enumerate(config.stages):
        if isinstance(stage, InteractiveStage):
            continue
        found = list(store.pages.of_run(sample_id, stage=number, state=None))
        read = [page for page in found if page.state == "done"]
        if not read:
            break
        stated = {page.series: page.total for page in read if page.total}
        cut = {page.series for page in read if page.ending == "sample"}
        at_least |= bool(cut - stated.keys())
        size = float(len(read))
        for series in cut & stated.keys():
            own = [page for page in read if page.series == series]
            length = math.ceil(stated[series] / max(1, *(page.records for page in own)))
            size += max(min(length, getattr(stage, "pages", None) or length) - len(own), 0)
        begun = max(sum(page.number == 1 for page in read), 1)
        growth *= max(sum(page.number == 1 for page in found), 1) / begun * size / len(read)
        pages += growth * len(read)
    if config.rows:
        pages = min(pages, config.rows * len(config.stages))
    counters = store.runs.counters(sample_id)
    latency = counters.get("latency_microseconds", 0) / 1e6 / max(counters.get("requests", 0), 1)
    return Estimate(round(pages), pages * max(1 / config.access.rate, latency / config.access.concurrency), at_least)
