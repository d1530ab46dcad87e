from bisect import bisect_left
from contextlib import ExitStack

import pytest

from gleanwell.store import Store
from tests.servers import wait_until
from tests.terminal import started

RATE, WINDOW_SECONDS = 20, 4
# Requests that were sent on time can reach a site on a busy machine together: one for each connection.
CONNECTIONS = 2


@pytest.mark.slow
def test_three_processes_stay_within_the_lowest_of_their_rates_by_the_sites_own_count(site, shop, any_store):
    shop.stock(2000, per_page=500)
    for name, rate in (("a", RATE), ("b", RATE * 2), ("c", RATE * 2)):
        hook = {"op": "plugin", "name": "language", "options": {"language": name}}
        shop.task(any_store, name, access={"rate": rate, "concurrency": CONNECTIONS, "hooks": [hook]})

    def senders(asked):
        return {each.headers["Accept-Language"] for each in asked}

    with ExitStack() as stack:
        stack.enter_context(started("run", "a"))
        wait_until(site.hits, "the slowest task")
        for name in "bc":
            stack.enter_context(started("run", name))
        wait_until(lambda: len(senders(site.asked)) == 3, "all three")
        begun = len(site.asked)
        wait_until(lambda: len(site.asked) > begun + RATE * (WINDOW_SECONDS + 2), "enough requests")

    times = sorted(asked.time for asked in site.asked)
    busiest = max(bisect_left(times, time + WINDOW_SECONDS) - index for index, time in enumerate(times))
    assert busiest <= RATE * WINDOW_SECONDS + 3 * CONNECTIONS
    assert senders(site.asked[begun:]) == set("abc")


def test_reserved_times_are_evenly_spaced_and_a_pause_holds_for_all(any_store):
    with Store() as other:
        slow, interval, count = any_store.rates.reserve("host", 0.01, 3, 1000)
        fast, shared_interval, _ = other.rates.reserve("host", 50, 1, 1000)
        assert (interval, shared_interval, count) == (100, 100, 3)
        assert fast - slow == pytest.approx(300, abs=5)
        other.rates.pause("host", 10_000)
        assert any_store.rates.reserve("host", 1, 1, 1)[0] - slow > 9_990
        assert other.rates.reserve("elsewhere", 50, 1, 1)[1] == 1 / 50
