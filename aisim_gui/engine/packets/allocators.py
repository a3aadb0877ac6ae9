"""The routers' VC and switch allocators. Compiled module.

Both are separable, and make one pass. Each input picks an output that it wants, in turn. Each output then picks one
of the inputs that picked it, in turn. Only a winner moves the two pointers on. iSLIP takes the outputs first.
A higher priority wins whatever the turn.
"""

import numpy as np

from aisim_gui.engine.packets.buffers import Buffers
from aisim_gui.engine.packets.codes import (
    COIN,
    CREDIT,
    CREDIT_WAIT,
    EJECTS,
    ESCAPE,
    FIRST,
    FLAG_BITS,
    FREE,
    LAST,
    NEEDS_ROOM,
    STEP_ALTERNATIVE,
    STEP_NEXT,
    STEP_PORT,
    STEP_RULE,
    STEP_WIDTH,
    SWITCH,
    TAIL,
    VC,
)
from aisim_gui.engine.packets.memory import integers, reals
from aisim_gui.engine.packets.tables import Ports

_PICK, _BID_FOR_ALL, _ACCEPT = 0, 1, 2
_UNLIMITED_LANES = 1024


class Allocators(Buffers):
    """All routers allocate together, since no two share a port.

    An arbiter keeps the best bid of the current round. A bid is the round's base less the bidder's turn, so a bid from
    an earlier round always loses, and nothing needs clearing.
    """

    def __init__(self, ports: Ports, with_loads: bool, seed: int) -> None:
        super().__init__(ports, with_loads, seed)
        places, size = len(ports.start), len(self.credits)
        self.flit_hops = 0
        self._islip_vcs, self._islip_switch = ports.islip_vcs, ports.islip_switch
        self._forward_cycles = ports.forward_cycles.astype(np.intc).data
        self._vc_alloc_cycles = ports.vc_alloc_cycles.astype(np.intc).data
        lanes = np.ceil(1 / np.maximum(ports.flit_cycles, 1 / _UNLIMITED_LANES) - 1e-9)
        self._lanes = lanes.astype(np.intc).data  # the flits that an input may send in one cycle
        self._sent_in, self._sent_count = integers(places, -1, np.longlong), integers(places)
        self._carried_through = integers(places)  # whether a port's last flit came through the switch
        self._base, self._turns, self._vc_count = 0, 2 * size * self.vc_stride, size
        self._vc_bid, self._vc_bidder = integers(size, 0, np.longlong), integers(size)
        self._picked, self._next_output_vc, self._next_input_vc = integers(size), integers(size), integers(size)
        self._input_bid, self._input_bidder = integers(places, 0, np.longlong), integers(places)
        self._output_bid, self._output_bidder = integers(places, 0, np.longlong), integers(places)
        self._next_output, self._next_input, self._next_vc = integers(places), integers(places), integers(places)
        self._requests, self._out_port, self._out_flags = integers(size), integers(size), integers(size)
        self._out_cycles = reals(size)
        self._taken_with = integers(size)  # the priority of the last packet to take an output VC
        self._message_fill = reals(256, 1.0)  # the share of each message's last flit that is payload
        self._may_repeat = False
        is_hop = ports.start != ports.end
        # If every link takes exactly one flit in a cycle, winning the switch is all that a flit needs.
        self._is_lockstep = not (with_loads or ports.sources_forward) and bool((ports.flit_cycles == is_hop).all())

    def _turn(self, number: int, pointer: int) -> int:
        """Return how long a round-robin arbiter takes to reach `number` from `pointer`."""
        return number - pointer if number >= pointer else number - pointer + self._vc_count

    def _allocate_vcs(self) -> None:
        self._base += self._turns
        count, kept = self._routing_count, 0
        for position in range(count):
            vc = self._routing[position]
            if self._ready_at[vc] > self.now:
                continue
            if self._islip_vcs:
                self._scan_outputs(vc, _BID_FOR_ALL)
            else:
                out = self._picked[vc] = self._scan_outputs(vc, _PICK)
                if out >= 0:
                    self._bid_for_vc(out, vc)
        for position in range(count):
            vc = self._routing[position]
            if self._ready_at[vc] > self.now:
                self._wake(self._ready_at[vc])
            else:
                out = self._scan_outputs(vc, _ACCEPT) if self._islip_vcs else self._picked[vc]
                if out >= 0 and self._vc_bidder[out] == vc:
                    self._grant_vc(vc, out)
                    continue
                if self._record[vc] >= 0:
                    self._stall_for_vc(vc)
            self._routing[kept] = vc
            kept += 1
        self._routing_count = kept

    def _scan_outputs(self, vc: int, purpose: int) -> int:
        """Go through the free output VCs that a head may take. Bid for them all, or return the first in turn."""
        step, best, best_turn, has_free = self._step[vc], -1, 2 * self._vc_count, False
        while step >= 0:
            rule = self._steps[step * STEP_WIDTH + STEP_RULE]
            if has_free and rule & ESCAPE:
                break
            base = self._steps[step * STEP_WIDTH + STEP_PORT] * self.vc_stride
            room_flits = self._packet_flits[self._cell_flit[self._first[vc]] >> FLAG_BITS] if rule & NEEDS_ROOM else 0
            for out in range(base + (rule & 255), base + (rule >> 8 & 255)):
                if self._owner[out] != FREE or not self._is_free(out, room_flits):
                    continue
                has_free = True
                if purpose == _BID_FOR_ALL:
                    self._bid_for_vc(out, vc)
                elif purpose == _PICK or (self._vc_bidder[out] == vc and self._vc_bid[out] > self._base - self._turns):
                    turn = self._turn(out, self._next_output_vc[vc])
                    if self._has_priorities and self._has_lower_priority(out, self._priority[vc]):
                        turn += self._vc_count
                    if turn < best_turn:
                        best, best_turn = out, turn
            step = -1 if rule & COIN else self._steps[step * STEP_WIDTH + STEP_ALTERNATIVE]
        return best

    def _bid_for_vc(self, out: int, vc: int) -> None:
        bid = self._base - self._turn(vc, self._next_input_vc[out])
        if self._outbids(vc, bid, self._vc_bidder[out], self._vc_bid[out]):
            self._vc_bid[out], self._vc_bidder[out] = bid, vc

    def _outbids(self, vc: int, bid: int, rival: int, rival_bid: int) -> bool:
        if (
            self._has_priorities
            and rival_bid > self._base - self._turns
            and self._priority[vc] != self._priority[rival]
        ):
            return bool(self._priority[vc] > self._priority[rival])
        return bid > rival_bid

    def _has_lower_priority(self, out: int, priority: int) -> bool:
        """Whether a packet on this output VC would queue behind a lower priority."""
        is_empty = self.credits[out] == self._buffer_flits[self._port[out]]
        return bool(not is_empty and self._taken_with[out] < priority)

    def _grant_vc(self, vc: int, out: int) -> None:
        port, step = self._port[out], self._step[vc]
        while not self._step_has(step, out):
            step = self._steps[step * STEP_WIDTH + STEP_ALTERNATIVE]
        following = self._steps[step * STEP_WIDTH + STEP_NEXT]
        packet = self._cell_flit[self._first[vc]] >> FLAG_BITS
        self._packet_step[packet] = following
        # Nothing waits for this read, so a large table's cache miss overlaps with other work.
        self._packet_rule[packet] = self._steps[max(following, 0) * STEP_WIDTH + STEP_RULE]
        self._owner[out], self._out_vc[vc], self._out_port[vc] = vc, out, port
        self._out_flags[vc] = EJECTS if following < 0 else 0
        if self._has_priorities:
            self._taken_with[out] = self._packet_priority[packet]
        if self._has_weights or not self._is_lockstep:
            self._out_cycles[vc] = self._flit_cycles[port] * (self._step_weight[step] if self._has_weights else 1.0)
        self._next_output_vc[vc], self._next_input_vc[out] = out + 1, vc + 1
        self._ready_at[vc] = self.now + self._vc_alloc_cycles[self._port[vc]]
        self._switching[self._switching_count] = vc
        self._switching_count += 1
        self._wake(self.now + 1)
        if self._cell_flit[self._first[vc]] & FIRST:
            self.stalls.note_grant(self._record[vc], out, self.now)

    def _step_has(self, step: int, out: int) -> bool:
        rule = self._steps[step * STEP_WIDTH + STEP_RULE]
        number = out - self._steps[step * STEP_WIDTH + STEP_PORT] * self.vc_stride
        return bool(rule & 255 <= number < rule >> 8 & 255)

    def _stall_for_vc(self, vc: int) -> None:
        row = self._step[vc] * STEP_WIDTH
        port = self._steps[row + STEP_PORT]
        out = port * self.vc_stride + (self._steps[row + STEP_RULE] & 255)
        self._stall(vc, VC, self._root_of_stall(out if self._owner[out] == FREE else self._owner[out], port))

    def _claim_for_switches(self) -> None:
        """Claim the link and the node's bandwidth for each flit that lacks nothing else."""
        for position in range(self._switching_count):
            vc = self._switching[position]
            port, out_port = self._port[vc], self._out_port[vc]
            is_ready = self._ready_at[vc] <= self.now and self.credits[self._out_vc[vc]] > 0
            if is_ready and self._has_lane(port) and self._free_cycle(out_port) <= self.now:
                self._claim_way_out(out_port, self._priority[vc])

    def _claim_way_out(self, port: int, priority: int) -> None:
        self._lay_claim(port, priority)
        if self._flit_cycles[self._start[port]] > 0:
            self._lay_claim(self._account[self._start[port]], priority)

    def _outranked_at(self, port: int, priority: int) -> int:
        """Return the output port, or the node at its start, if a higher priority has claimed it, or else -1."""
        node: int = self._start[port]
        if self._is_outranked(self._account[node], priority):
            return node
        return port if self._is_outranked(port, priority) else -1

    def _has_lane(self, port: int) -> bool:
        return bool(self._sent_in[port] < self.now or self._sent_count[port] < self._lanes[port])

    def _allocate_switches(self, is_first_pass: bool) -> None:
        """Let each input send one flit, and each output take one. Ports wider than a flit set `_may_repeat`."""
        self._base += self._turns
        count = 0
        if self._has_priorities and is_first_pass:  # a head may ask in the cycle in which it got its VC
            self._claim_for_switches()
        for position in range(self._switching_count):
            vc = self._switching[position]
            if self._can_request(vc, is_first_pass):
                self._requests[count] = vc
                count += 1
                if self._islip_switch:
                    self._bid_at_output(vc)
                else:
                    self._bid_at_input(vc)
        for position in range(count):
            vc = self._requests[position]
            if self._islip_switch:
                if self._output_bidder[self._out_port[vc]] == vc:
                    self._bid_at_input(vc)
            elif self._input_bidder[self._port[vc]] == vc:
                self._bid_at_output(vc)
        floor = self._base - self._turns
        for position in range(count):
            vc = self._requests[position]
            port, out_port = self._port[vc], self._out_port[vc]
            has_input = self._input_bidder[port] == vc and self._input_bid[port] > floor
            if has_input and self._output_bidder[out_port] == vc and self._output_bid[out_port] > floor:
                self._cross(vc, port, out_port)
            elif is_first_pass and self._record[vc] >= 0:
                self._stall(vc, SWITCH, out_port if has_input or self._islip_switch else port)
        if count:
            self._wake(self.now + 1)
            self._drop_idle_vcs()

    def _can_request(self, vc: int, is_first_pass: bool) -> bool:
        if self._ready_at[vc] > self.now:
            self._wake(self._ready_at[vc])
            return False
        out, busy = self._out_vc[vc], self._out_port[vc]
        if self.credits[out] == 0:
            if is_first_pass and self._record[vc] >= 0:
                self._stall(vc, CREDIT_WAIT, self._root_of_stall(out, busy))
            return False
        if self._is_lockstep and not self._has_weights:
            return True
        port = self._port[vc]
        if self._free_cycle(busy) > self.now:
            self._wake(self._free_cycle(busy))
        elif self._has_priorities and self._outranked_at(busy, self._priority[vc]) >= 0:
            busy = self._outranked_at(busy, self._priority[vc])
        else:
            busy = self._end[port]
            if self._flit_cycles[busy] == 0 or self._node_admits(self._account[busy], is_first_pass):
                return is_first_pass or self._has_lane(port)
            self._wake(self._free_cycle(self._account[busy]))
        if is_first_pass and self._record[vc] >= 0:
            self._stall(vc, SWITCH, busy)
        return False

    def _bid_at_input(self, vc: int) -> None:
        port = self._port[vc]
        bid = self._base - self._turn(self._out_port[vc], self._next_output[port]) * self.vc_stride - self._vc_turn(vc)
        if self._outbids(vc, bid, self._input_bidder[port], self._input_bid[port]):
            self._input_bid[port], self._input_bidder[port] = bid, vc

    def _bid_at_output(self, vc: int) -> None:
        port = self._out_port[vc]
        bid = self._base - self._turn(self._port[vc], self._next_input[port]) * self.vc_stride - self._vc_turn(vc)
        if bid > self._output_bid[port]:
            self._output_bid[port], self._output_bidder[port] = bid, vc

    def _vc_turn(self, vc: int) -> int:
        """Order the VCs of one input that want the same output."""
        port = self._port[vc]
        turn: int = vc - port * self.vc_stride - self._next_vc[port]
        return turn if turn >= 0 else turn + self.vc_stride

    def _cross(self, vc: int, port: int, out_port: int) -> None:
        """Send the flit at the front of a buffer through the switch, and its credit back."""
        cell, out = self._first[vc], self._out_vc[vc]
        flit = self._cell_flit[cell]
        self._first[vc] = self._cell_next[cell]
        self._cell_flit[cell], self._cell_vc[cell] = flit | self._out_flags[vc], out
        if self._is_lockstep and not self._has_weights:
            self._post(cell, self._forward_cycles[out_port])
        else:
            self._post_flit(cell, out, self._forward_cycles[out_port])
            self._use_bandwidth(vc, port, out_port, self._fill_of(flit))
        self._post(self._new_cell(CREDIT, vc), self._credit_cycles[port])
        self.credits[out] -= 1
        self.buffered_flits[vc] -= 1
        if flit & FIRST:
            self.stalls.note_departure(self._record[vc], self.now)
        self.flit_hops += 1
        self._next_output[port], self._next_input[out_port] = out_port + 1, port + 1
        self._next_vc[port] = vc - port * self.vc_stride + 1
        if flit & TAIL:
            self._owner[out], self._out_vc[vc] = FREE, -1
            if self._has_priorities and self._lender[vc] == flit >> FLAG_BITS:
                self._find_lender(vc)
            if self._first[vc] >= 0:
                self._start_routing(vc, self.now + 1)

    def _use_bandwidth(self, vc: int, port: int, out_port: int, fill: float) -> None:
        node = self._end[port]
        self._carried_through[out_port] = True
        self._occupy(out_port, self._out_cycles[vc], fill)
        if self._flit_cycles[node] > 0:
            self._occupy(self._account[node], self._flit_cycles[node], fill)
        self._sent_count[port] = self._sent_count[port] + 1 if self._sent_in[port] == self.now else 1
        self._sent_in[port] = self.now
        if self._lanes[port] > 1 or self._lanes[out_port] > 1:
            self._may_repeat = True

    def _fill_of(self, flit: int) -> float:
        fill: float = self._message_fill[self._packet_message[flit >> FLAG_BITS]] if flit & LAST else 1.0
        return fill

    def _drop_idle_vcs(self) -> None:
        kept = 0
        for position in range(self._switching_count):
            vc = self._switching[position]
            if self._first[vc] >= 0 and self._out_vc[vc] >= 0:
                self._switching[kept] = vc
                kept += 1
        self._switching_count = kept
