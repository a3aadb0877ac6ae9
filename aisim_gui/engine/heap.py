"""An indexed binary heap, in which an item's key can be changed. Compiled module."""

from typing import Any


class Ranked:
    """A heap item, ordered by `key` and then `order`. `slot` is its index in its one heap, or -1 if it is in none."""

    key: float
    order: int
    slot: int


class Heap:
    """The first `size` of `items` form the heap. The list never shrinks, since resizing it is slow."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self.size = 0
        self.least_key = _NEVER

    def put(self, item: Ranked, key: float) -> None:
        """Add an item, or change the key of an item that is already in the heap."""
        item.key = key
        if item.slot < 0:
            if self.size == len(self.items):
                self.items.append(None)
            item.slot = self.size
            self.size += 1
        self._sift(item, item.slot)

    def pop(self) -> Any:
        self.size -= 1
        first: Ranked = self.items[0]
        last: Ranked = self.items[self.size]
        self.items[self.size], self.least_key = None, _NEVER
        if last is not first:
            self._sift(last, 0)
        first.slot = -1
        return first

    def remove(self, item: Ranked) -> None:
        """Take out an item, if it is in the heap. Its key is lost."""
        self.put(item, -_NEVER)
        self.pop()

    def _sift(self, item: Ranked, slot: int) -> None:
        items, was_first = self.items, slot == 0
        while slot > 0:
            above = (slot - 1) >> 1
            other = items[above]
            if not _precedes(item, other):
                break
            items[slot] = other
            other.slot = slot
            slot = above
        while 2 * slot + 1 < self.size:
            below = 2 * slot + 1
            if below + 1 < self.size and _precedes(items[below + 1], items[below]):
                below += 1
            other = items[below]
            if not _precedes(other, item):
                break
            items[slot] = other
            other.slot = slot
            slot = below
        items[slot] = item
        item.slot = slot
        if was_first or slot == 0:
            other = items[0]
            self.least_key = other.key


_NEVER = float("inf")


def _precedes(first: Ranked, second: Ranked) -> bool:
    return first.key < second.key or (first.key == second.key and first.order < second.order)
