"""Counting the cycles for which each message stalled, hop by hop. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.engine.packets.codes import BLAMED, GRANTED_AT, HELD, LEFT_AT, OUT_VC
from aisim_gui.engine.packets.memory import doubled, integers

_VOTES, _COUNTED_UNTIL, _WIDTH = 9, 10, 11


class Stalls:
    """A message has a record for its source, and one for the end of each hop. All of its packets share them.

    A record counts a cycle at most once, however many of the message's flits stalled there in it. `BLAMED` is the place
    at the root of most of those stalls: back-pressure passes the blame upstream.

    `HELD` counts the cycles for which the source waited for its bytes in flight.

    The other columns follow the message's first flit: the VC that it took onward, and when it got that VC and left.
    """

    def __init__(self) -> None:
        self._values = integers(1024, 0, np.longlong)
        self._used = 0
        self._spare: dict[int, list[int]] = {}
        self._noted, self._noted_count = integers(1024), 0

    def reserve(self, count: int) -> int:
        """Return the first of `count` blank records."""
        if spare := self._spare.get(count):
            return spare.pop()
        while (self._used + count) * _WIDTH > len(self._values):
            self._values = doubled(self._values)
        self._used += count
        return self._used - count

    def take(self, first: int, count: int) -> Any:
        """Return a message's records as rows, and free them."""
        rows = np.asarray(self._values)[first * _WIDTH : (first + count) * _WIDTH].reshape(count, _WIDTH)
        taken = rows[:, :_VOTES].tolist()
        rows[:] = 0
        self._spare.setdefault(count, []).append(first)
        return taken

    def note_grant(self, record: int, vc: int, cycle: int) -> None:
        self._values[record * _WIDTH + OUT_VC], self._values[record * _WIDTH + GRANTED_AT] = vc, cycle

    def note_departure(self, record: int, cycle: int) -> None:
        self._values[record * _WIDTH + LEFT_AT] = cycle

    def count_held(self, record: int, cycles: int) -> None:
        self._values[record * _WIDTH + HELD] += cycles

    def note(self, record: int, kind: int, blamed: int) -> None:
        """Note a stall in this cycle. It lasts until the next cycle in which anything can change."""
        at = self._noted_count
        if at + 3 > len(self._noted):
            self._noted = doubled(self._noted)
        self._noted[at], self._noted[at + 1], self._noted[at + 2] = record, kind, blamed
        self._noted_count = at + 3

    def count_noted(self, begin: int, end: int) -> None:
        for at in range(0, self._noted_count, 3):
            self.count(self._noted[at], self._noted[at + 1], self._noted[at + 2], begin, end)
        self._noted_count = 0

    def count(self, record: int, kind: int, blamed: int, begin: int, end: int) -> None:
        row = record * _WIDTH
        cycles = end - max(begin, self._values[row + _COUNTED_UNTIL])
        if cycles <= 0:
            return
        self._values[row + _COUNTED_UNTIL] = end
        self._values[row + kind] += cycles
        # Boyer and Moore's majority vote, which needs no table of candidates.
        votes = self._values[row + _VOTES] + (cycles if blamed == self._values[row + BLAMED] else -cycles)
        if votes < 0:
            self._values[row + BLAMED] = blamed
        self._values[row + _VOTES] = abs(votes)
