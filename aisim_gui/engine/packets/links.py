"""Flits and credits on their way, and the time for which flits occupy each place. Compiled module."""

import numpy as np

from aisim_gui.engine.packets.codes import CREDIT
from aisim_gui.engine.packets.memory import doubled, integers, reals
from aisim_gui.engine.packets.tables import Ports
from aisim_gui.engine.rows import Rows

_ROUNDING_CYCLES = 1e-9
_FIRST_SPAN_CYCLES = 16.0
_SPANS_PER_DOUBLING = 100_000


class Links:
    """The base of the router loop. Flits and credits are cells of one pool, and every queue is a linked list of cells.

    Memory therefore follows the flits under way, whatever the depth of the buffers. VC number `port * vc_stride + n` is
    both an output VC of the node at the port's start, and the buffer at its end.

    With `with_loads`, `spans` gains a row (place, from, to, busy cycles) for each stretch in which a place was in use.
    """

    def __init__(self, ports: Ports, with_loads: bool) -> None:
        places = len(ports.start)
        self.now = 0
        self.vc_stride = max(int(ports.vcs.max(initial=1)), 1)
        self.spans = Rows(4)
        self._start, self._end = ports.start.astype(np.intc).data, ports.end.astype(np.intc).data
        self._flit_cycles = ports.flit_cycles.astype(np.float64).data
        self._account = ports.account.astype(np.intc).data
        self._free_at, self._opened_at = reals(places), integers(places, -1, np.longlong)
        self._with_loads, self._span_cycles = with_loads, _FIRST_SPAN_CYCLES
        self._span_start, self._span_busy = reals(places), reals(places)
        self._cell_flit, self._cell_vc, self._cell_next = integers(1024), integers(1024), integers(1024)
        self._cells_used, self._free_cell, self._cells_due = 0, -1, 0
        delays = ports.forward_cycles, ports.inject_cycles, ports.credit_cycles
        slots = 2 << max(int(each.max(initial=1)) for each in delays).bit_length()
        self._last_arrival = integers(places * self.vc_stride, 0, np.longlong)
        self._wheel_mask = slots - 1
        self._due_first, self._due_last = integers(slots, -1), integers(slots)

    def under_way(self) -> list[tuple[int, bool]]:
        """List the VC of each flit or credit that is on a link, and whether it is a credit."""
        found = []
        for slot in range(self._wheel_mask + 1):
            cell = self._due_first[slot]
            while cell >= 0:
                found.append((self._cell_vc[cell], self._cell_flit[cell] == CREDIT))
                cell = self._cell_next[cell]
        return found

    def close_spans(self) -> None:
        for place in range(len(self._span_busy)):
            self._close_span(place)

    def _new_cell(self, flit: int, vc: int) -> int:
        cell = self._free_cell
        if cell >= 0:
            self._free_cell = self._cell_next[cell]
        else:
            cell = self._cells_used
            self._cells_used += 1
            if cell == len(self._cell_next):
                self._cell_flit, self._cell_vc = doubled(self._cell_flit), doubled(self._cell_vc)
                self._cell_next = doubled(self._cell_next)
        self._cell_flit[cell], self._cell_vc[cell] = flit, vc
        return cell

    def _release_cell(self, cell: int) -> None:
        self._cell_next[cell] = self._free_cell
        self._free_cell = cell

    def _post(self, cell: int, delay_cycles: int) -> None:
        """Make a cell arrive after a delay of at least one cycle. Cells that arrive together keep their order."""
        slot = (self.now + delay_cycles) & self._wheel_mask
        self._cell_next[cell] = -1
        if self._due_first[slot] < 0:
            self._due_first[slot] = cell
        else:
            self._cell_next[self._due_last[slot]] = cell
        self._due_last[slot] = cell
        self._cells_due += 1

    def _post_flit(self, cell: int, vc: int, delay_cycles: int) -> None:
        """Post a flit behind the others on its VC. A node's own flits could overtake those that it forwards."""
        self._last_arrival[vc] = max(self._last_arrival[vc], self.now + delay_cycles)
        self._post(cell, self._last_arrival[vc] - self.now)

    def _next_arrival(self, latest: int) -> int:
        """Return the next cycle in which a cell arrives, or `latest` if that is sooner."""
        cycle = self.now + 1
        if self._cells_due == 0:
            return latest
        while cycle < latest and self._due_first[cycle & self._wheel_mask] < 0:
            cycle += 1
        return cycle

    def _free_cycle(self, place: int) -> int:
        """Return the first cycle in which the place can start on another flit."""
        return int(self._free_at[place] + _ROUNDING_CYCLES)

    def _node_admits(self, node: int, is_first_pass: bool) -> bool:
        """Whether a node's own bandwidth lets a flit through.

        Once it does, each port may pass one flit in that cycle, on credit. That shares the bandwidth evenly.
        """
        if self._free_cycle(node) <= self.now:
            self._opened_at[node] = self.now
            return True
        return is_first_pass and self._opened_at[node] == self.now

    def _occupy(self, place: int, cycles: float, fill: float) -> None:
        """Make the place busy with one flit. `fill` is the share of the flit that is payload.

        A place that is narrower than a flit skips the cycles in which it would carry only padding.
        """
        begin = max(self._free_at[place], float(self.now))
        if self._with_loads:
            has_rested = begin - self._free_at[place] > self._span_cycles / 4
            if has_rested or begin - self._span_start[place] >= self._span_cycles:
                self._close_span(place)
            if self._span_busy[place] == 0:
                self._span_start[place] = begin
            self._span_busy[place] += cycles * fill
        self._free_at[place] = begin + (cycles if fill == 1 else max(cycles * fill, min(cycles, 1.0)))

    def _close_span(self, place: int) -> None:
        if self._span_busy[place] > 0:
            self.spans.put(place)
            self.spans.put(self._span_start[place])
            self.spans.put(self._free_at[place])
            self.spans.put(self._span_busy[place])
            self._span_busy[place] = 0
            if self.spans.count() % _SPANS_PER_DOUBLING == 0:  # so that a long run's memory stays level
                self._span_cycles *= 2
