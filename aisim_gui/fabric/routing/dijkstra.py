"""Dijkstra's search by head time and then hop count. It keeps ties, and can be resumed. Compiled module.

The search visits only forwarding nodes, which are few on a chip. The start node is not marked as visited, so a loopback
is found like any other route. States that are reached in order of cost, as on a regular mesh, wait in a FIFO queue and
skip the heap.
"""

from typing import Any

import numpy as np

from aisim_gui.fabric.routing.arcs import Adjacency, Arcs

# Values of `_slot` for states that are not in the heap.
_SETTLED, _IN_FIFO = -1, -2


class Direction:
    """The arcs for one direction of search: forward from a source, or backward from a target."""

    def __init__(self, arcs: Arcs, adjacency: Adjacency, levels_at_end: int) -> None:
        self.levels = arcs.levels
        self.levels_at_end = levels_at_end  # a route starts at the lowest level, and ends at any
        self.state_count = arcs.node_count * arcs.levels
        self.ticks: Any = arcs.ticks.data
        self.offsets: Any = adjacency.offsets.data
        self.arcs: Any = adjacency.arcs.data
        self.far: Any = adjacency.far.data
        self.root: Any = adjacency.root.data

    def only_arc(self, node: int) -> int:
        """Return an arc of the one hop that joins a node to a shared search, or -1 if it has its own search."""
        if self.root[node] >= self.state_count:
            return -1
        state = node * self.levels
        while self.offsets[2 * state] == self.offsets[2 * state + 1]:
            state += 1
        arc: int = self.arcs[self.offsets[2 * state]]
        return arc


class Search:
    """The state of one search.

    A state that has been reached has `hops` above 0. Its equally cheap incoming arcs form a linked list, from
    `first_tie` through `next_tie`.
    """

    def __init__(self, state_count: int, arc_count: int) -> None:
        self.ticks: Any = np.empty(state_count).data
        self.hops: Any = np.zeros(state_count, dtype=np.int32).data
        self.first_tie: Any = np.empty(state_count, dtype=np.int32).data
        self.next_tie: Any = np.empty(arc_count, dtype=np.int32).data
        # The heap fills `_states` from the front, and the settled states fill it from the back.
        self._states: Any = np.empty(state_count, dtype=np.int32).data
        self._slot: Any = np.empty(state_count, dtype=np.int32).data
        self._heap_size = 0
        self._settled_count = 0
        # A state enters the FIFO at most once. If it gets cheaper, it moves to the heap and the FIFO skips it.
        self._fifo: Any = np.empty(state_count, dtype=np.int32).data
        self._front = self._back = 0
        self._back_ticks, self._back_hops = 0.0, 0

    def start(self, direction: Direction, node: int) -> None:
        """Start a search from a node. A shared search omits the cost of its first arc.

        Only the states that the previous search reached are cleared, so clearing costs no more than that search did.
        """
        for slot in range(self._heap_size):
            self.hops[self._states[slot]] = 0
        for slot in range(len(self._states) - self._settled_count, len(self._states)):
            self.hops[self._states[slot]] = 0
        for slot in range(self._front, self._back):
            self.hops[self._fifo[slot]] = 0
        self._direction, self._heap_size, self._settled_count = direction, 0, 0
        self._front = self._back = 0
        arc = direction.only_arc(node)
        for level in range(direction.levels_at_end):
            self._expand(node * direction.levels + level, -direction.ticks[arc] if arc >= 0 else 0.0, 0)

    def is_settled(self, state: int) -> bool:
        return self.hops[state] > 0 and self._slot[state] == _SETTLED  # type: ignore[no-any-return]

    def settle_next(self, max_ticks: float, max_hops: int) -> int:
        """Settle and return the next state, whose cost and ties are now final. Return -1 if none is in the limits."""
        while self._front < self._back and self._slot[self._fifo[self._front]] != _IN_FIFO:
            self._front += 1
        state: int = self._fifo[self._front] if self._front < self._back else -1
        if self._heap_size > 0 and (state < 0 or self._precedes(self._states[0], state)):
            state = self._states[0]
        if state < 0:
            return -1
        if self.ticks[state] > max_ticks or (self.ticks[state] == max_ticks and self.hops[state] > max_hops):
            return -1
        if self._slot[state] >= 0:
            self._heap_size -= 1
            self._sift_down(self._states[self._heap_size])
        self._settled_count += 1
        self._states[len(self._states) - self._settled_count] = state
        self._slot[state] = _SETTLED
        self._expand(state, self.ticks[state], self.hops[state])
        return state

    def _expand(self, state: int, ticks: float, hops: int) -> None:
        direction = self._direction
        for position in range(direction.offsets[2 * state], direction.offsets[2 * state + 1]):
            arc = direction.arcs[position]
            far, total = direction.far[arc], ticks + direction.ticks[arc]
            is_new = self.hops[far] == 0
            if not is_new and total == self.ticks[far] and hops + 1 == self.hops[far]:
                self.next_tie[arc] = self.first_tie[far]
                self.first_tie[far] = arc
            elif is_new or total < self.ticks[far] or (total == self.ticks[far] and hops < self.hops[far]):
                self.ticks[far], self.hops[far] = total, hops + 1
                self.first_tie[far], self.next_tie[arc] = arc, -1
                self._queue(far, is_new)

    def _queue(self, state: int, is_new: bool) -> None:
        ticks, hops = self.ticks[state], self.hops[state]
        is_last = ticks > self._back_ticks or (ticks == self._back_ticks and hops >= self._back_hops)
        if is_new and (is_last or self._front == self._back):
            self._fifo[self._back], self._slot[state] = state, _IN_FIFO
            self._back, self._back_ticks, self._back_hops = self._back + 1, ticks, hops
            return
        if is_new or self._slot[state] == _IN_FIFO:
            self._slot[state] = self._heap_size
            self._heap_size += 1
        self._sift_up(state)

    def _precedes(self, first: int, second: int) -> bool:
        if self.ticks[first] == self.ticks[second]:
            return self.hops[first] < self.hops[second]  # type: ignore[no-any-return]
        return self.ticks[first] < self.ticks[second]  # type: ignore[no-any-return]

    def _sift_up(self, state: int) -> None:
        slot = self._slot[state]
        while slot > 0 and self._precedes(state, self._states[(slot - 1) >> 1]):
            self._put(self._states[(slot - 1) >> 1], slot)
            slot = (slot - 1) >> 1
        self._put(state, slot)

    def _sift_down(self, state: int) -> None:
        slot = 0
        while 2 * slot + 1 < self._heap_size:
            below = 2 * slot + 1
            if below + 1 < self._heap_size and self._precedes(self._states[below + 1], self._states[below]):
                below += 1
            if not self._precedes(self._states[below], state):
                break
            self._put(self._states[below], slot)
            slot = below
        self._put(state, slot)

    def _put(self, state: int, slot: int) -> None:
        self._states[slot] = state
        self._slot[state] = slot
