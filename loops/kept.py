"""What a process keeps because it is costly to make: prepared lorebooks, memory indexes, rendered messages."""

import threading
from collections import OrderedDict
from collections.abc import Sized


class Kept[K, T: Sized]:
    """Once the values' lengths add up to `room`, the least recently used goes. Threads share the values."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._values: OrderedDict[K, T] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: K) -> T | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: K, value: T) -> T:
        with self._lock:
            if key in self._values:
                self._room += len(self._values.pop(key)) + 1
            self._values[key] = value
            self._room -= len(value) + 1
            while self._room < 0 and len(self._values) > 1:
                self._room += len(self._values.popitem(last=False)[1]) + 1
        return value
