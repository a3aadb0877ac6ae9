"""The routers' input buffers, the packets in them, and their routes. Compiled module."""

import numpy as np

from aisim_gui.engine.packets.codes import (
    COIN,
    FLAG_BITS,
    FREE,
    HEAD,
    NEVER,
    STEP_ALTERNATIVE,
    STEP_RULE,
    STEP_WIDTH,
    VC,
)
from aisim_gui.engine.packets.links import Links
from aisim_gui.engine.packets.memory import doubled, integers, reals
from aisim_gui.engine.packets.stalls import Stalls
from aisim_gui.engine.packets.tables import Ports, RouteSteps

_RANDOM_MODULUS, _RANDOM_FACTOR = 2**31 - 1, 48271  # Park and Miller's generator, which is alike in C and in Python


class Buffers(Links):
    """A FIFO of flits for each VC, and the credits that its sender holds.

    Only the VCs with work to do are listed, so an idle router costs nothing. A VC is in `_routing` while a head at its
    front has no output VC, and in `_switching` while it has a flit and an output VC.

    A VC has the highest priority of the packets in it, since none of them can overtake. Its `_lender` is that packet.
    """

    def __init__(self, ports: Ports, with_loads: bool, seed: int) -> None:
        super().__init__(ports, with_loads)
        places, stride = len(ports.start), self.vc_stride
        size = places * stride
        self.stalls = Stalls()
        self._buffer_flits = ports.buffer_flits.astype(np.intc).data
        self._routing_cycles = ports.routing_cycles.astype(np.intc).data
        self._credit_cycles = ports.credit_cycles.astype(np.intc).data
        self._holds_vcs = ports.wait_for_tail_credit
        self._port = np.repeat(np.arange(places, dtype=np.intc), stride).data
        self.credits = np.repeat(ports.buffer_flits.astype(np.intc), stride).data
        self._owner, self._out_vc = integers(size, FREE), integers(size, -1)
        self._first, self._last, self._step = integers(size, -1), integers(size), integers(size)
        self._ready_at = integers(size, 0, np.longlong)
        self._record, self._blamed, self._stalled_at = (
            integers(size),
            integers(size),
            integers(size, -NEVER, np.longlong),
        )
        self._routing, self._routing_count = integers(size), 0
        self._switching, self._switching_count = integers(size), 0
        self._packet_message, self._packet_step, self._packet_record = integers(256), integers(256), integers(256)
        self._packet_flits, self._packet_last_record, self._packet_rule = integers(256), integers(256), integers(256)
        self._packet_arrived = integers(256, 0, np.longlong)
        self._packet_priority, self._has_priorities = integers(256), False
        self._priority, self._lender = integers(size), integers(size, -1)
        self._claim, self._claimed_in, self._pass = integers(places), integers(places, -1, np.longlong), 0
        self.buffered_flits = integers(size)
        self._packets_used, self._free_packet = 0, -1
        self._steps, self._step_count = integers(STEP_WIDTH), 0
        self._step_weight, self._has_weights = np.ones(1).data, False
        self._random = (seed + 1) * _RANDOM_FACTOR**2 % _RANDOM_MODULUS or 1
        self._wake_at, self._previous_cycle = NEVER, 0

    def add_steps(self, steps: RouteSteps) -> int:
        """Store routes. Return the number of their first row, to be added to the table's own row numbers."""
        first, end = self._step_count, self._step_count + len(steps.port)
        self._has_weights = self._has_weights or bool(np.not_equal(steps.weight, 1).any())
        self._step_count = end
        if not first:  # the table may be very large, and a load test gives it to many networks
            self._steps = steps.rows_from_zero.ravel().data
            self._step_weight = np.full(end, steps.weight).data if self._has_weights else reals(0)
            return first
        if end * STEP_WIDTH > len(self._steps):
            self._steps = np.pad(self._steps, (0, end * STEP_WIDTH)).data
        np.asarray(self._steps)[first * STEP_WIDTH : end * STEP_WIDTH] = steps.rows(first).ravel()
        if self._has_weights:
            if end > len(self._step_weight):
                self._step_weight = np.pad(self._step_weight, (0, 2 * end), constant_values=1.0).data
            np.asarray(self._step_weight)[first:end] = steps.weight
        return first

    def awaited_vcs(self) -> dict[int, list[int]]:
        """Map each buffer whose front flit cannot move to the buffers of which any one must make room first."""
        awaited = {}
        for position in range(self._switching_count):
            vc = self._switching[position]
            if self.credits[self._out_vc[vc]] == 0:
                awaited[vc] = [self._out_vc[vc]]
        for position in range(self._routing_count):
            vc = self._routing[position]
            awaited[vc], step = [], self._step[vc]
            while step >= 0:
                rule, base = self._steps[step * STEP_WIDTH + STEP_RULE], self._steps[step * STEP_WIDTH] * self.vc_stride
                awaited[vc].extend(range(base + (rule & 255), base + (rule >> 8 & 255)))
                step = -1 if rule & COIN else self._steps[step * STEP_WIDTH + STEP_ALTERNATIVE]
        return awaited

    def _new_packet(self, message: int) -> int:
        packet = self._free_packet
        if packet >= 0:
            self._free_packet = self._packet_message[packet]
        else:
            packet = self._packets_used
            self._packets_used += 1
            if packet == len(self._packet_step):
                self._packet_message, self._packet_step = doubled(self._packet_message), doubled(self._packet_step)
                self._packet_record, self._packet_arrived = doubled(self._packet_record), doubled(self._packet_arrived)
                self._packet_flits, self._packet_rule = doubled(self._packet_flits), doubled(self._packet_rule)
                self._packet_last_record = doubled(self._packet_last_record)
                self._packet_priority = doubled(self._packet_priority)
        self._packet_message[packet] = message
        return packet

    def _release_packet(self, packet: int) -> None:
        self._packet_message[packet] = self._free_packet
        self._free_packet = packet

    def _note_head(self, packet: int) -> None:
        """Note that a packet's head has reached the end of a hop. The extra hops of a detour share the last record."""
        if self._packet_record[packet] >= 0:
            self._packet_record[packet] = min(self._packet_record[packet] + 1, self._packet_last_record[packet])
            self._packet_arrived[packet] = self.now

    def _buffer(self, cell: int, vc: int) -> None:
        self._cell_next[cell] = -1
        self.buffered_flits[vc] += 1
        if self._cell_flit[cell] & HEAD:
            self._note_head(self._cell_flit[cell] >> FLAG_BITS)
            if self._has_priorities:
                self._lend_priority(self._cell_flit[cell] >> FLAG_BITS, vc)
        if self._first[vc] >= 0:
            self._cell_next[self._last[vc]] = cell
        else:
            self._first[vc] = cell
            if self._out_vc[vc] < 0:
                self._start_routing(vc, self.now)
            else:
                self._switching[self._switching_count] = vc
                self._switching_count += 1
        self._last[vc] = cell

    def _lend_priority(self, packet: int, vc: int) -> None:
        if self._lender[vc] < 0 or self._packet_priority[packet] >= self._priority[vc]:
            self._lender[vc], self._priority[vc] = packet, self._packet_priority[packet]

    def _find_lender(self, vc: int) -> None:
        """Give a VC the priority of the packets that remain in it."""
        self._lender[vc], cell = -1, self._first[vc]
        while cell >= 0:
            self._lend_priority(self._cell_flit[cell] >> FLAG_BITS, vc)
            cell = self._cell_next[cell]

    def _lay_claim(self, place: int, priority: int) -> None:
        """Keep lower priorities from a place in this pass."""
        if not self._is_outranked(place, priority):
            self._claim[place], self._claimed_in[place] = priority, self._pass

    def _is_outranked(self, place: int, priority: int) -> bool:
        return bool(self._claimed_in[place] == self._pass and self._claim[place] > priority)

    def _start_routing(self, vc: int, cycle: int) -> None:
        """Start on the head that reaches the front of a buffer in this cycle."""
        packet, port = self._cell_flit[self._first[vc]] >> FLAG_BITS, self._port[vc]
        step = self._packet_step[packet]
        if self._packet_rule[packet] & COIN:
            step = self._random_alternative(step)
        self._step[vc], self._ready_at[vc] = step, cycle + self._routing_cycles[port]
        self._routing[self._routing_count] = vc
        self._routing_count += 1
        record = self._record[vc] = self._packet_record[packet]
        if record >= 0:  # it may have waited behind another packet
            arrived = self._packet_arrived[packet]
            self.stalls.count(record, VC, self._blamed[vc] if self._stalled_at[vc] >= arrived else port, arrived, cycle)

    def _random_alternative(self, step: int) -> int:
        chosen, count = step, 1
        while (step := self._steps[step * STEP_WIDTH + STEP_ALTERNATIVE]) >= 0:
            count += 1
            self._random = self._random * _RANDOM_FACTOR % _RANDOM_MODULUS
            if count * self._random < _RANDOM_MODULUS:
                chosen = step
        return chosen

    def _is_free(self, vc: int, room_flits: int) -> bool:
        """Whether a packet that needs this much room may take an output VC. An empty buffer always has enough."""
        if self._owner[vc] != FREE:
            return False
        if self.credits[vc] >= room_flits and not self._holds_vcs:
            return True
        return bool(self.credits[vc] == self._buffer_flits[self._port[vc]])

    def _root_of_stall(self, vc: int, port: int) -> int:
        """Return the place that has lately held up this VC, or else `port`."""
        if vc >= 0 and self._stalled_at[vc] >= self._previous_cycle - self._credit_cycles[port]:
            port = self._blamed[vc]
        return port

    def _stall(self, vc: int, kind: int, blamed: int) -> None:
        self._blamed[vc], self._stalled_at[vc] = blamed, self.now
        self.stalls.note(self._record[vc], kind, blamed)

    def _wake(self, cycle: int) -> None:
        """Make sure that the loop does not skip this cycle."""
        self._wake_at = min(self._wake_at, cycle)
