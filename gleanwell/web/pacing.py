"""Spaces the requests to one host evenly, and further apart while the host struggles."""

import asyncio
import time
from collections import deque
from typing import Protocol

# A reservation covers at most this long, so that other processes get their turn and a lower rate takes hold soon.
BLOCK_SECONDS = 0.2
# A reserved time that has passed by more than this is dropped: using it would crowd another process's requests.
STALE_SECONDS = 0.1
# The event loop cannot sleep for less.
TIMER_SECONDS = 0.001
# Each sign of overload doubles the interval, up to this factor, and each good reply wins a little back.
MOST_SLOWDOWN = 32
RECOVERY = 0.8
# Slowing down starts from no more than this rate, or it would not be felt where the rate is set very high.
FASTEST_SLOWED_RATE = 200


class SharedRates(Protocol):
    """Hands out a host's send times among all the processes that share a store."""

    def reserve(self, host: str, rate: float, wanted: int, span: float) -> tuple[float, float, int]:
        """Up to `wanted` times within `span` seconds: the first on the monotonic clock, the interval, the count."""

    def pause(self, host: str, seconds: float) -> None: ...


class Pace:
    def __init__(self, host: str, rate: float, shared: SharedRates | None) -> None:
        self._host, self._rate, self._shared = host, rate, shared
        self.closed_until = 0.0
        """The end of a pause that is too long to wait for."""
        self._slowdown = 1.0
        self._interval = 0.0
        self._free_at = self._paused_until = 0.0
        self._reserved: deque[float] = deque()
        self._reserving: asyncio.Task[None] | None = None
        self._used = self._waiting = 0
        self._turn = asyncio.Lock()

    @property
    def rate(self) -> float:
        return self._rate if self._slowdown == 1 else min(self._rate, FASTEST_SLOWED_RATE) / self._slowdown

    async def wait(self) -> None:
        """Return when the next request may be sent."""
        self._waiting += 1
        try:
            async with self._turn:
                while True:
                    due = await self._next_time()
                    if (delay := due - time.monotonic()) > TIMER_SECONDS:
                        await asyncio.sleep(delay)
                    if self._paused_until <= due:
                        break
                self._free_at = max(due, time.monotonic() - 2 * TIMER_SECONDS) + self._interval
        finally:
            self._waiting -= 1

    def obey_crawl_delay(self, seconds: float) -> None:
        self._rate = min(self._rate, 1 / seconds)
        self._free_at = max(self._free_at, time.monotonic() + seconds)
        self._reserved.clear()

    def slow_down(self) -> None:
        self._slowdown = min(self._slowdown * 2, MOST_SLOWDOWN)
        self._reserved.clear()

    def recover(self) -> None:
        self._slowdown = max(self._slowdown * RECOVERY, 1.0)

    async def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)
        if self._shared:
            await asyncio.to_thread(self._shared.pause, self._host, seconds)

    async def _next_time(self) -> float:
        earliest = max(self._free_at, self._paused_until)
        if self._shared is None:
            self._interval = 1 / self.rate
            return earliest
        if (delay := earliest - time.monotonic()) > BLOCK_SECONDS:
            await asyncio.sleep(delay - STALE_SECONDS)
        while self._reserved and self._reserved[0] < max(earliest, time.monotonic()) - STALE_SECONDS:
            self._reserved.popleft()
        while not self._reserved:
            await self._next_block(self._shared)
        due = self._reserved.popleft()
        self._used += 1
        if self._reserved and self._reserved[-1] < time.monotonic() - STALE_SECONDS / 2:
            # The rate is not what holds us back, so waiting for the next block would be pure loss.
            self._next_block(self._shared)
        return max(due, earliest)

    def _next_block(self, shared: SharedRates) -> asyncio.Task[None]:
        if self._reserving and not self._reserving.done():
            return self._reserving
        self._reserving = asyncio.create_task(self._reserve(shared))
        # A store that has failed fails the next reservation too, which somebody waits for.
        self._reserving.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._reserving

    async def _reserve(self, shared: SharedRates) -> None:
        wanted, self._used = max(self._waiting, 2 * self._used), 0
        first, interval, count = await asyncio.to_thread(shared.reserve, self._host, self.rate, wanted, BLOCK_SECONDS)
        self._interval = interval
        self._reserved.extend(first + index * interval for index in range(count))
