"""Keeps an evenly spread few of a stream whose length is not known."""

from collections.abc import Sequence
from typing import Generic, TypeVar

T = TypeVar("T")


class Spread(Generic[T]):
    """Holds every item up to `most`, and from then on between a half of that many and all."""

    def __init__(self, most: int) -> None:
        self.items: list[T] = []
        self.count = 0
        self._most = most
        self._stride = 1

    def add(self, item: T) -> None:
        if self.count % self._stride == 0:
            self.items.append(item)
            if len(self.items) > self._most:
                del self.items[1::2]
                self._stride *= 2
        self.count += 1

    @property
    def is_whole(self) -> bool:
        return self._stride == 1


def spread(items: Sequence[T], most: int) -> list[T]:
    if len(items) <= most:
        return list(items)
    return [items[index * (len(items) - 1) // (most - 1)] for index in range(most)]
