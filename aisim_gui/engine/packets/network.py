"""The router loop, which advances the whole network cycle by cycle and skips idle time. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.engine.packets.codes import CREDIT, EJECTS, NEVER
from aisim_gui.engine.packets.memory import integers
from aisim_gui.engine.packets.pacing import Pacing
from aisim_gui.engine.packets.tables import Ports
from aisim_gui.spec.core.columns import Ints


class Network(Pacing):
    """A network of input-queued routers. Give it routes with `add_steps` and messages with `send` or `offer`.

    A cycle has two halves. First, flits and credits arrive. Then sources send and routers allocate. `run` always stops
    between the halves of cycle `now`, so a message that waited for another can start in the cycle of its arrival.

    `is_deadlocked` is set when messages are under way but nothing can ever move. `awaited_vcs` then shows why.
    """

    def __init__(self, ports: Ports, with_loads: bool = False, seed: int = 0) -> None:
        super().__init__(ports, with_loads, seed)
        self.is_deadlocked = False
        self._offer_cycle, self._offer_step = integers(0, 0, np.longlong), integers(0)
        self._offer_tag = integers(0, 0, np.longlong)
        self._offers_taken = self._offer_flits = 0

    def offer(self, cycles: Ints, steps: Ints, tags: Ints, flits: int) -> None:
        """Schedule one-packet messages, in the order of their cycles. They replace any that are not yet queued."""
        self._offer_cycle, self._offer_step = cycles.astype(np.longlong).data, steps.astype(np.intc).data
        self._offers_taken, self._offer_tag, self._offer_flits = 0, tags.astype(np.longlong).data, flits

    def has_arrivals(self) -> bool:
        return self.arrived.size > 0

    def take_arrived(self) -> Any:
        """Return the tags of the messages that have arrived since the last call, and their cycles."""
        columns = self.arrived.columns().astype(np.int64)
        self.arrived.size = 0
        return columns

    def run(self, until: int, work: int = NEVER, stops_on_arrival: bool = False) -> None:
        """Advance to cycle `until`, or until about `work` VCs have been visited, or a deadlock."""
        self.is_deadlocked = False
        while self.now < until and work > 0 and not (stops_on_arrival and self.arrived.size):
            work -= 1 + self._routing_count + self._switching_count + self._source_count
            offered_at = self._take_offers()
            self._send_and_allocate()
            cycle = self._next_arrival(min(self._wake_at, offered_at, until))
            if self.messages_under_way and self._cells_due == 0 and min(self._wake_at, offered_at) == NEVER:
                self.is_deadlocked = True
                return
            self.stalls.count_noted(self.now, cycle)
            self._previous_cycle, self.now, self._wake_at = self.now, cycle, NEVER
            self._deliver()

    def _take_offers(self) -> int:
        """Queue the offers that are due, and return the cycle of the next one."""
        while self._offers_taken < len(self._offer_cycle):
            offer = self._offers_taken
            cycle: int = self._offer_cycle[offer]
            if cycle > self.now:
                return cycle
            flits = self._offer_flits
            self.send(self.message(self._offer_tag[offer], self._offer_step[offer], flits, flits))
            self._offers_taken += 1
        return NEVER

    def _send_and_allocate(self) -> None:
        is_first_pass = True
        while is_first_pass or self._may_repeat:
            self._may_repeat, moved = False, self.flit_hops + self.flits_injected
            if self._first_resting >= 0 or self._window_count:
                self._open_gates()
            if self._has_priorities:
                self._pass += 1
                self._claim_for_terminals()
                self._claim_for_switches()
            self._inject(True, is_first_pass)
            if is_first_pass:
                self._allocate_vcs()
            self._allocate_switches(is_first_pass)
            self._inject(False, is_first_pass)
            is_first_pass = False
            if self._has_priorities and self.flit_hops + self.flits_injected > moved:
                self._may_repeat = True  # lower priorities may use what the higher ones left

    def _deliver(self) -> None:
        slot = self.now & self._wheel_mask
        cell, self._due_first[slot] = self._due_first[slot], -1
        while cell >= 0:
            following, flit, vc = self._cell_next[cell], self._cell_flit[cell], self._cell_vc[cell]
            self._cells_due -= 1
            if flit == CREDIT:
                self.credits[vc] += 1
                self._release_cell(cell)
            elif flit & EJECTS:
                self._receive(cell, vc)
            else:
                self._buffer(cell, vc)
            cell = following
        self._drain_sinks()
