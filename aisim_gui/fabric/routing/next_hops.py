"""Routing tables: for one target, the hops that lead on from each node. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.fabric.routing.arcs import Arcs
from aisim_gui.fabric.routing.dijkstra import Direction, Search

_NEVER = float("inf")
_MANY_HOPS = 2**30


class NextHops:
    """A writer of routing tables, as rows (place, next, alternative) that refer to each other by number, or -1.

    `next` is the first row at the hop's end, and `alternative` is another row at its start. Of equally cheap hops, the
    table has the first of the widest, and any others that are in the same `group`. That has a number for each place,
    and a negative number means no group.
    """

    def __init__(self, arcs: Arcs, group: Any) -> None:
        states = arcs.node_count * arcs.levels
        self.count = 0
        self._levels, self._group = arcs.levels, group.astype(np.intc).data
        self._backward = Direction(arcs, arcs.entering, arcs.levels)
        self._onward = Direction(arcs, arcs.leaving, 1)
        self._search = Search(states, len(arcs.place))
        self._place: Any = arcs.place.data
        self._arc_gbs: Any = arcs.gbs.data
        self._onward_gbs: Any = np.empty(states).data
        self._row_of: Any = np.empty(states, dtype=np.intc).data
        self._written_in: Any = np.zeros(states, dtype=np.intc).data  # the table in which `_row_of` was set
        self._ties: Any = np.empty(len(arcs.place) + 1, dtype=np.intc).data
        self._rows: Any = np.empty(3 * 1024, dtype=np.intc).data
        self._table, self._target, self._unpaid_ticks = 0, 0, 0.0

    def rows(self) -> Any:
        return np.asarray(self._rows)[: 3 * self.count].reshape(-1, 3)

    def write(self, target: int, sources: Any, first_rows: Any) -> None:
        """Write the rows that lead from the sources to the target. Give each source's first row, or else -1."""
        self._table, self._target, row = self._table + 1, target, self.count
        arc = self._backward.only_arc(target)
        self._unpaid_ticks = self._backward.ticks[arc] if arc >= 0 else 0.0
        self._search.start(self._backward, target)
        while (state := self._search.settle_next(_NEVER, _MANY_HOPS)) >= 0:
            arc, self._onward_gbs[state] = self._search.first_tie[state], 0.0
            while arc >= 0:
                self._onward_gbs[state] = max(self._onward_gbs[state], self._gbs_via(arc))
                arc = self._search.next_tie[arc]
        for position in range(len(sources)):
            first_rows[position] = self._first_row(sources[position] * self._levels)
        while row < self.count:  # until now, `next` has held the state at the hop's end
            state = self._rows[3 * row + 1]
            following = -1 if state // self._levels == target else self._first_row(state)
            self._rows[3 * row + 1] = following
            row += 1

    def _gbs_via(self, arc: int) -> float:
        state = self._onward.far[arc]
        onward_gbs: float = _NEVER if state // self._levels == self._target else self._onward_gbs[state]
        arc_gbs: float = self._arc_gbs[arc]
        return min(arc_gbs, onward_gbs)

    def _first_row(self, state: int) -> int:
        if self._written_in[state] != self._table:
            self._written_in[state] = self._table
            self._row_of[state] = self._write_ties(self._find_ties(state))
        row: int = self._row_of[state]
        return row

    def _find_ties(self, state: int) -> int:
        """Put the state's cheapest arcs in `_ties`, in order, and return their number."""
        onward, count, best_ticks, best_hops = self._onward, 0, _NEVER, 0
        for position in range(onward.offsets[2 * state], onward.offsets[2 * state + 2]):
            arc = onward.arcs[position]
            far = onward.far[arc]
            if far // self._levels == self._target:
                ticks, hops = onward.ticks[arc] - self._unpaid_ticks, 0
            elif self._search.is_settled(far):
                ticks, hops = onward.ticks[arc] + self._search.ticks[far], self._search.hops[far]
            else:
                continue
            if ticks < best_ticks or (ticks == best_ticks and hops < best_hops):
                count, best_ticks, best_hops = 0, ticks, hops
            if ticks == best_ticks and hops == best_hops:
                self._ties[count] = arc
                count += 1
        return count

    def _write_ties(self, count: int) -> int:
        if count == 0:
            return -1
        best, first = self._ties[0], self.count
        for position in range(1, count):
            if self._gbs_via(self._ties[position]) > self._gbs_via(best):
                best = self._ties[position]
        self._write_row(best)
        group = self._group[self._place[best]]
        for position in range(count):
            arc = self._ties[position]
            if arc != best and group >= 0 and self._group[self._place[arc]] == group:
                self._rows[3 * self.count - 1] = self.count
                self._write_row(arc)
        return first

    def _write_row(self, arc: int) -> None:
        at = 3 * self.count
        if at == len(self._rows):
            larger = np.empty(2 * at, dtype=np.intc)
            larger[:at] = self._rows
            self._rows = larger.data
        self._rows[at], self._rows[at + 1], self._rows[at + 2] = self._place[arc], self._onward.far[arc], -1
        self.count += 1
