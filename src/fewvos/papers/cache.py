"""A cache of bounded size that never evicts."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class BoundedCache(Generic[Value]):
    """Keeps values until their sizes add up to `capacity`, and computes later ones each time.

    Training and evaluation scan their data again and again. Once it outgrows the cache, evicting the least recently
    used value would miss every time.
    """

    def __init__(self, capacity: int) -> None:
        self._free = capacity
        self._values: dict[Hashable, Value] = {}

    def get(self, key: Hashable, compute: Callable[[], Value], size_of: Callable[[Value], int]) -> Value:
        if key in self._values:
            return self._values[key]
        value = compute()
        if (size := size_of(value)) <= self._free:
            self._values[key], self._free = value, self._free - size
        return value
