"""The flows that are draining, and their uses of places, as columns. Compiled module."""

from aisim_gui.engine.flow.places import Places
from aisim_gui.engine.flow.row_sets import RowSet, floats, grown, integers

_UNLIMITED = float("inf")
FIRST_CAPACITY = 256


class Flows:
    """A row for each flow, and a row for each use of a place by a flow.

    A flow's uses are the rows from its `start` to its `end`, so that a change of rate reads adjacent memory. They lie
    in a block of 2 ** `_block_log` rows. A place's uses form a linked list. Rows and blocks are reused.
    """

    def __init__(self, places: Places) -> None:
        self.places = places
        self._flows = self._uses = 0
        self._free_flow, self._free_block = -1, integers(32, -1)  # chained through `start`, and `next_at_place`
        size = FIRST_CAPACITY
        self.start, self.end, self._block_log = integers(size), integers(size), integers(size)
        self.rate_gbs, self.bottlenecks_moved = floats(size), integers(size)
        self.changed = RowSet(size)
        # The columns of the uses.
        self.flow, self.place = integers(size), integers(size)
        self.next_at_place, self.previous_at_place = integers(size), integers(size)
        self.weight = floats(size)  # the bytes that each byte of the flow costs the place
        self.on_top = integers(size)  # whether the place is a bottleneck of the flow
        self.count = integers(size)  # the payloads that the use stands for; only a `Bundle` has several
        self.blamed, self.lost_ns = integers(size), floats(size)  # for `Drain`

    def add(self, expected_uses: int) -> int:
        """Add a flow that has no uses and no rate yet."""
        flow = self._free_flow
        if flow >= 0:
            self._free_flow = self.start[flow]
        else:
            flow, self._flows = self._flows, self._flows + 1
            if flow == len(self.start):
                self._grow_flows(2 * flow)
        block_log = 0
        while 1 << block_log < expected_uses:
            block_log += 1
        start = self._take_block(block_log)
        self.start[flow], self.end[flow], self._block_log[flow] = start, start, block_log
        self.rate_gbs[flow], self.bottlenecks_moved[flow] = _UNLIMITED, True
        return flow

    def remove(self, flow: int) -> None:
        """Free a flow whose uses are on no place's list."""
        self._free_block_of(flow)
        self.start[flow], self._free_flow = self._free_flow, flow

    def add_use(self, flow: int, place: int, weight: float) -> int:
        """Add a use to a flow, and to a place's list. The flow's other uses may move. The caller updates the totals."""
        if self.end[flow] - self.start[flow] == 1 << self._block_log[flow]:
            self._double_block(flow)
        use: int = self.end[flow]
        self.end[flow] += 1
        self.flow[use], self.place[use], self.weight[use], self.count[use] = flow, place, weight, 1
        self.on_top[use], self.blamed[use], self.lost_ns[use] = True, False, 0.0
        self.link(use)
        return use

    def remove_use(self, use: int) -> None:
        """Remove a use from its flow and its place's list. The flow's last use takes its row."""
        flow = self.flow[use]
        self.unlink(use)
        self.end[flow] -= 1
        if use < self.end[flow]:
            self._move(self.end[flow], use)

    def link(self, use: int) -> None:
        self.next_at_place[use], self.previous_at_place[use] = self.places.first_use[self.place[use]], -1
        self._point_neighbours_at(use)

    def unlink(self, use: int) -> None:
        place, previous, following = self.place[use], self.previous_at_place[use], self.next_at_place[use]
        if following >= 0:
            self.previous_at_place[following] = previous
        if previous >= 0:
            self.next_at_place[previous] = following
        else:
            self.places.first_use[place] = following
            if following < 0:
                self.places.reset(place)

    def add_to_totals(self, use: int, rate_gbs: float, sign: float) -> None:
        if self.on_top[use]:
            self.places.top_weight[self.place[use]] += sign * self.weight[use]
        else:
            self.places.below_gbs[self.place[use]] += sign * self.weight[use] * rate_gbs

    def bottlenecks(self, flow: int) -> frozenset[int]:
        return frozenset([self.place[use] for use in range(self.start[flow], self.end[flow]) if self.on_top[use]])

    def _point_neighbours_at(self, use: int) -> None:
        if self.next_at_place[use] >= 0:
            self.previous_at_place[self.next_at_place[use]] = use
        if self.previous_at_place[use] >= 0:
            self.next_at_place[self.previous_at_place[use]] = use
        else:
            self.places.first_use[self.place[use]] = use

    def _move(self, old: int, new: int) -> None:
        self.flow[new], self.place[new], self.weight[new] = self.flow[old], self.place[old], self.weight[old]
        self.on_top[new], self.count[new] = self.on_top[old], self.count[old]
        self.blamed[new], self.lost_ns[new] = self.blamed[old], self.lost_ns[old]
        self.next_at_place[new], self.previous_at_place[new] = self.next_at_place[old], self.previous_at_place[old]
        self._point_neighbours_at(new)

    def _double_block(self, flow: int) -> None:
        start, count = self._take_block(self._block_log[flow] + 1), self.end[flow] - self.start[flow]
        for offset in range(count):
            self._move(self.start[flow] + offset, start + offset)
        self._free_block_of(flow)
        self.start[flow], self.end[flow] = start, start + count
        self._block_log[flow] += 1

    def _take_block(self, block_log: int) -> int:
        start: int = self._free_block[block_log]
        if start >= 0:
            self._free_block[block_log] = self.next_at_place[start]
            return start
        start, self._uses = self._uses, self._uses + (1 << block_log)
        if self._uses > len(self.place):
            self._grow_uses(self._uses * 3 // 2)
        return start

    def _free_block_of(self, flow: int) -> None:
        self.next_at_place[self.start[flow]] = self._free_block[self._block_log[flow]]
        self._free_block[self._block_log[flow]] = self.start[flow]

    def _grow_flows(self, size: int) -> None:
        self.start, self.end = grown(self.start, size), grown(self.end, size)
        self._block_log, self.rate_gbs = grown(self._block_log, size), grown(self.rate_gbs, size)
        self.bottlenecks_moved = grown(self.bottlenecks_moved, size)
        self.changed.grow(size)

    def _grow_uses(self, size: int) -> None:
        self.flow, self.place = grown(self.flow, size), grown(self.place, size)
        self.next_at_place = grown(self.next_at_place, size)
        self.previous_at_place = grown(self.previous_at_place, size)
        self.weight, self.on_top = grown(self.weight, size), grown(self.on_top, size)
        self.count, self.blamed = grown(self.count, size), grown(self.blamed, size)
        self.lost_ns = grown(self.lost_ns, size)
