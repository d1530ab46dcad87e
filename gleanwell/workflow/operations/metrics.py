"""Prometheus metrics. They are read from the store, so that work done by short-lived processes counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from gleanwell.schemas.runs import LATENCY_BUCKETS
from gleanwell.store import Store
from gleanwell.store.upkeep import statistics

_PLAIN_COUNTERS = {
    "retries": "Requests that were sent again.",
    "duplicates": "Records that were met again within a run.",
    "bytes": "Bytes of replies.",
}


class StoreCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._database = store.database

    def collect(self) -> Iterator[Metric]:
        sums: dict[str, dict[str, int]] = defaultdict(dict)
        for task, name, total in statistics.counter_sums(self._database):
            sums[task][name] = total
        yield _counter("requests", "Replies, by status.", ["status"], _with_prefix(sums, "status:"))
        yield _latency(sums)
        for name, meaning in _PLAIN_COUNTERS.items():
            yield _counter(name, meaning, [], {(task,): each.get(name, 0) for task, each in sums.items()})
        yield _counter(
            "row_changes", "Rows that publications changed, by change.", ["change"], _with_prefix(sums, "rows_")
        )
        verdicts: Counter[tuple[str, ...]] = Counter()
        for task, kind, passed, count in statistics.verdict_counts(self._database):
            verdicts[task, kind, "passed" if passed else "failed"] += count
        yield _counter("gate_verdicts", "Runs that the gate judged.", ["kind", "verdict"], verdicts)
        tokens: Counter[tuple[str, ...]] = Counter()
        for task, sent, received in statistics.model_tokens(self._database):
            tokens.update({(task, "input"): sent, (task, "output"): received})
        yield _counter("model_tokens", "Tokens used in authoring.", ["direction"], tokens)
        yield from self._gauges(dict.fromkeys(sums, 0))

    def _gauges(self, zeros: dict[str, int]) -> Iterator[Metric]:
        published = statistics.last_publications(self._database)
        yield _gauge("queue_depth", "Pages that wait to be read.", zeros | statistics.queue_depths(self._database))
        yield _gauge(
            "pending_deliveries", "Runs that wait for a sink.", zeros | statistics.pending_deliveries(self._database)
        )
        yield _gauge("rows", "Rows of the last published run.", {task: rows for task, rows, _ in published})
        times = {task: at.timestamp() for task, _, at in published}
        yield _gauge("last_published_timestamp_seconds", "When the last run was published.", times)


def exposition(store: Store) -> bytes:
    return generate_latest(StoreCollector(store))


def _with_prefix(sums: Mapping[str, Mapping[str, int]], prefix: str) -> dict[tuple[str, ...], int]:
    return {
        (task, name.removeprefix(prefix)): total
        for task, each in sums.items()
        for name, total in each.items()
        if name.startswith(prefix)
    }


def _counter(name: str, meaning: str, labels: list[str], values: Mapping[tuple[str, ...], int]) -> Metric:
    family = CounterMetricFamily(f"gleanwell_{name}", meaning, labels=["task", *labels])
    for key, value in sorted(values.items()):
        family.add_metric(key, value)
    return family


def _gauge(name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"gleanwell_{name}", meaning, labels=["task"])
    for task, value in sorted(values.items()):
        family.add_metric([task], value)
    return family


def _latency(sums: Mapping[str, Mapping[str, int]]) -> Metric:
    family = HistogramMetricFamily("gleanwell_request_seconds", "How long replies took.", labels=["task"])
    bounds = [*map(str, LATENCY_BUCKETS), "+Inf"]
    for task, each in sorted(sums.items()):
        counts = accumulate(each.get(f"latency:{bound}", 0) for bound in bounds)
        family.add_metric([task], list(zip(bounds, counts, strict=True)), each.get("latency_microseconds", 0) / 1e6)
    return family
