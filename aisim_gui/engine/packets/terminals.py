"""Where messages enter the network as packets, and where they leave it. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.engine.packets.allocators import Allocators
from aisim_gui.engine.packets.codes import (
    CREDIT,
    CREDIT_WAIT,
    EJECTS,
    FIRST,
    FLAG_BITS,
    FREE,
    HEAD,
    LAST,
    NEEDS_ROOM,
    NEVER,
    SOURCE,
    SOURCE_QUEUE,
    STEP_NEXT,
    STEP_PORT,
    STEP_RULE,
    STEP_WIDTH,
    SWITCH,
    TAIL,
    VC,
)
from aisim_gui.engine.packets.memory import doubled, integers
from aisim_gui.engine.packets.tables import Ports
from aisim_gui.engine.rows import Rows


class Terminals(Allocators):
    """Each port has an endless source queue. It sends one packet at a time, and its messages take turns by packet.
    Every queue here is in order of priority.

    A destination takes each flit as it arrives, unless the node has a bandwidth of its own. Flits then queue for the
    node, and hold their credits meanwhile. `arrived` gains a row (tag, cycle) as the last flit of a message is taken.
    """

    def __init__(self, ports: Ports, with_loads: bool, seed: int) -> None:
        super().__init__(ports, with_loads, seed)
        places = len(ports.start)
        self.arrived = Rows(2)
        self.messages_under_way = self.flits_injected = self.flits_ejected = 0
        self._inject_cycles = ports.inject_cycles.astype(np.intc).data
        self._message_step, self._message_record, self._message_next = integers(256), integers(256), integers(256)
        self._message_packet_flits, self._message_packets = integers(256), integers(256)
        self._message_flits, self._message_tag = integers(256, 0, np.longlong), integers(256, 0, np.longlong)
        self._message_queued_at = integers(256, 0, np.longlong)
        self._message_records, self._message_flag = integers(256), integers(256)  # the flag is for its next flit
        self._message_priority, self._message_free_node = integers(256), integers(256)
        self._messages_used, self._free_message = 0, -1
        # At a port, these queue messages. At a node, they queue the cells that wait for its bandwidth.
        self._queue_first, self._queue_last = integers(places, -1), integers(places)
        self._sources, self._source_count, self._sinks, self._sink_count = integers(places), 0, integers(places), 0
        self._source_packet, self._source_vc = integers(places, -1), integers(places, -1)
        self._source_flits, self._source_next_vc = integers(places), integers(places)
        self._source_blamed, self._source_stalled_at = integers(places), integers(places, -NEVER, np.longlong)
        self._source_pass = integers(places)  # whether the source has had its turn before the switch

    def message(
        self,
        tag: int,
        step: int,
        flits: int,
        packet_flits: int,
        record: int = -1,
        records: int = 0,
        fill: float = 1.0,
        priority: int = 0,
        free_node: int = -1,
    ) -> int:
        """Make a message for the route that starts with `step`, and return its number for `send`.

        `record` is the first of its `records` in `stalls`, one more than it has hops. `fill` is the share of its last
        flit that is payload. `free_node` is an end of its route whose bandwidth it does not use.
        """
        message = self._new_message()
        self._message_tag[message], self._message_step[message], self._message_record[message] = tag, step, record
        self._message_flits[message], self._message_packet_flits[message] = flits, packet_flits
        self._message_packets[message], self._message_fill[message] = 0, fill
        self._message_records[message], self._message_flag[message] = records, FIRST if records else 0
        self._message_priority[message], self._message_free_node[message] = priority, free_node
        self._has_priorities = self._has_priorities or priority != 0
        self.messages_under_way += 1
        return message

    def send(self, message: int) -> None:
        """Queue a message at its source in this cycle."""
        port = self._steps[self._message_step[message] * STEP_WIDTH + STEP_PORT]
        if self._queue_first[port] < 0:
            self._sources[self._source_count] = port
            self._source_count += 1
        self._enqueue(port, message, self.now)

    def _new_message(self) -> int:
        message = self._free_message
        if message >= 0:
            self._free_message = self._message_next[message]
            return message
        if self._messages_used == len(self._message_step):
            self._message_step, self._message_record = doubled(self._message_step), doubled(self._message_record)
            self._message_next, self._message_packets = doubled(self._message_next), doubled(self._message_packets)
            self._message_flits, self._message_tag = doubled(self._message_flits), doubled(self._message_tag)
            self._message_queued_at, self._message_fill = doubled(self._message_queued_at), doubled(self._message_fill)
            self._message_packet_flits = doubled(self._message_packet_flits)
            self._message_priority = doubled(self._message_priority)
            self._message_free_node = doubled(self._message_free_node)
            self._message_records, self._message_flag = doubled(self._message_records), doubled(self._message_flag)
        self._messages_used += 1
        return self._messages_used - 1

    def _enqueue(self, port: int, message: int, cycle: int) -> None:
        self._message_queued_at[message] = cycle
        sending = self._queue_first[port] if self._source_packet[port] >= 0 else -1
        self._insert(self._queue_first, self._queue_last, port, message, sending)

    def _queue_again(self, port: int, message: int) -> None:
        """Queue a message for its next packet."""
        self._enqueue(port, message, self.now + 1)

    def _insert(self, first: Any, last: Any, queue: int, message: int, before: int) -> None:
        """Put a message behind those of at least its priority in one of these queues, and behind `before` if not -1."""
        priority = self._message_priority[message]
        if first[queue] >= 0 and self._message_priority[last[queue]] >= priority:
            before = last[queue]
        after = first[queue] if before < 0 else self._message_next[before]
        while after >= 0 and self._message_priority[after] >= priority:
            before, after = after, self._message_next[after]
        self._message_next[message] = after
        if before < 0:
            first[queue] = message
        else:
            self._message_next[before] = message
        if after < 0:
            last[queue] = message

    def _claim_for_terminals(self) -> None:
        """Claim the link and the node's bandwidth for each flit that lacks nothing else."""
        for position in range(self._source_count):
            port = self._sources[position]
            vc = self._prepare_source(port)
            if vc >= 0 and self.credits[vc] > 0 and self._free_cycle(port) <= self.now:
                self._claim_way_out(port, self._source_priority(port))
        for position in range(self._sink_count):
            self._lay_claim(self._sinks[position], self._cell_priority(self._queue_first[self._sinks[position]]))

    def _source_priority(self, port: int) -> int:
        """Return the priority of the packet that is being sent, or of the next message if that is higher."""
        message = self._queue_first[port]
        priority: int = self._message_priority[message]
        if self._message_next[message] >= 0:
            priority = max(priority, self._message_priority[self._message_next[message]])
        return priority

    def _cell_priority(self, cell: int) -> int:
        priority: int = self._packet_priority[self._cell_flit[cell] >> FLAG_BITS]
        return priority

    def _inject(self, before_switch: bool, is_first_pass: bool) -> None:
        """Send a flit from each source. It goes before the switch if its port last served the switch, else after."""
        kept = 0
        for position in range(self._source_count):
            port = self._sources[position]
            goes_now = self._carried_through[port] if before_switch else not self._source_pass[port]
            self._source_pass[port] = goes_now
            if goes_now:
                self._try_source(port, is_first_pass)
            if self._queue_first[port] >= 0:
                self._sources[kept] = port
                kept += 1
        self._source_count = kept

    def _prepare_source(self, port: int) -> int:
        """Give a source a packet to send, and return its VC, or -1 if none is free."""
        message = self._queue_first[port]
        if self._source_packet[port] < 0:
            self._start_packet(port, message)
        if self._source_vc[port] < 0:
            self._source_vc[port] = self._take_vc(port, self._message_step[message])
        vc: int = self._source_vc[port]
        return vc

    def _try_source(self, port: int, is_first_pass: bool) -> None:
        message, vc = self._queue_first[port], self._prepare_source(port)
        node, kind, blamed = self._start[port], -1, port
        if vc < 0:
            vc = port * self.vc_stride + (self._steps[self._message_step[message] * STEP_WIDTH + STEP_RULE] & 255)
            is_owned = self._owner[vc] != FREE
            kind, blamed = (
                VC if is_owned else CREDIT_WAIT,
                self._root_of_stall(self._owner[vc] if is_owned else vc, port),
            )
        elif self.credits[vc] == 0:
            kind, blamed = CREDIT_WAIT, self._root_of_stall(vc, port)
        elif self._free_cycle(port) > self.now:
            kind, blamed = SWITCH, port
            self._wake(self._free_cycle(port))
        elif self._has_priorities and self._outranked_at(port, self._source_priority(port)) >= 0:
            kind, blamed = SWITCH, self._outranked_at(port, self._source_priority(port))
        elif self._uses_bandwidth(node, message) and not self._node_admits(self._account[node], is_first_pass):
            kind, blamed = SWITCH, node
            self._wake(self._free_cycle(self._account[node]))
        else:
            self._send_flit(port, message, vc, node)
        if kind >= 0 and is_first_pass and self._message_record[message] >= 0:
            self._source_blamed[port], self._source_stalled_at[port] = blamed, self.now
            self.stalls.note(self._message_record[message], kind, blamed)

    def _start_packet(self, port: int, message: int) -> None:
        packet = self._source_packet[port] = self._new_packet(message)
        record = self._packet_record[packet] = self._message_record[message]
        self._packet_step[packet] = self._steps[self._message_step[message] * STEP_WIDTH + STEP_NEXT]
        self._packet_rule[packet] = self._steps[max(self._packet_step[packet], 0) * STEP_WIDTH + STEP_RULE]
        self._packet_flits[packet] = min(self._message_flits[message], self._message_packet_flits[message])
        self._packet_priority[packet] = self._message_priority[message]
        self._source_flits[port] = -self._packet_flits[packet]
        self._message_packets[message] += 1
        if record >= 0:
            queued_at = self._message_queued_at[message]
            blamed = self._source_blamed[port] if self._source_stalled_at[port] >= queued_at else port
            self.stalls.count(record, SOURCE_QUEUE, blamed, queued_at, self.now)
            self._packet_last_record[packet] = record + self._message_records[message] - 1

    def _take_vc(self, port: int, step: int) -> int:
        """Take the next free VC that has a credit, in turn. Return -1 if there is none."""
        rule, best, best_turn = self._steps[step * STEP_WIDTH + STEP_RULE], -1, 2 * self._vc_count
        room_flits = self._packet_flits[self._source_packet[port]] if rule & NEEDS_ROOM else 0
        for vc in range(port * self.vc_stride + (rule & 255), port * self.vc_stride + (rule >> 8 & 255)):
            turn = self._turn(vc, self._source_next_vc[port])
            if self._has_priorities and self._has_lower_priority(vc, self._source_priority(port)):
                turn += self._vc_count
            if turn < best_turn and self.credits[vc] > 0 and self._is_free(vc, room_flits):
                best, best_turn = vc, turn
        if best >= 0:
            self._owner[best], self._source_next_vc[port] = SOURCE, best + 1
            self._taken_with[best] = self._packet_priority[self._source_packet[port]]
        return best

    def _send_flit(self, port: int, message: int, vc: int, node: int) -> None:
        step, left = self._message_step[message], self._source_flits[port]  # negative until the head has gone
        flit = self._source_packet[port] << FLAG_BITS | (HEAD if left < 0 else 0)
        if self._message_flag[message]:
            flit |= FIRST
            self._message_flag[message] = 0
            self.stalls.note_grant(self._message_record[message], vc, self.now)
            self.stalls.note_departure(self._message_record[message], self.now)
        self._source_flits[port] = abs(left) - 1
        self._message_flits[message] -= 1
        flit |= (TAIL if abs(left) == 1 else 0) | (LAST if self._message_flits[message] == 0 else 0)
        flit |= EJECTS if self._steps[step * STEP_WIDTH + STEP_NEXT] < 0 else 0
        self._post_flit(self._new_cell(flit, vc), vc, self._inject_cycles[port])
        self.credits[vc] -= 1
        self.flits_injected += 1
        self._carried_through[port] = False
        weight = self._step_weight[step] if self._has_weights else 1.0
        self._occupy(port, self._flit_cycles[port] * weight, self._fill_of(flit))
        if self._uses_bandwidth(node, message):
            self._occupy(self._account[node], self._flit_cycles[node], self._fill_of(flit))
        self._wake(self.now + 1)
        if self._lanes[port] > 1:
            self._may_repeat = True
        if flit & TAIL:
            self._owner[vc], self._source_vc[port], self._source_packet[port] = FREE, -1, -1
            self._queue_first[port] = self._message_next[message]
            if not flit & LAST:
                self._queue_again(port, message)

    def _receive(self, cell: int, vc: int) -> None:
        """Take a flit at its destination, or queue it for the node's bandwidth."""
        node = self._end[self._port[vc]]
        if self._uses_bandwidth(node, self._packet_message[self._cell_flit[cell] >> FLAG_BITS]):
            self._queue_for_node(cell, vc, node)
        else:
            self._eject(cell, vc)

    def _uses_bandwidth(self, node: int, message: int) -> bool:
        return bool(self._flit_cycles[node] > 0 and self._message_free_node[message] != node)

    def _queue_for_node(self, cell: int, vc: int, node: int) -> None:
        self.buffered_flits[vc] += 1
        sink = self._account[node]  # the ports of a controller share one queue
        if self._queue_first[sink] >= 0 or self._free_cycle(sink) > self.now:
            self._blamed[vc], self._stalled_at[vc] = node, max(self.now, self._free_cycle(sink))
        if self._cell_flit[cell] & HEAD:
            self._note_head(self._cell_flit[cell] >> FLAG_BITS)
        self._cell_next[cell] = -1
        if self._queue_first[sink] < 0:
            self._queue_first[sink], self._sinks[self._sink_count] = cell, sink
            self._sink_count += 1
        elif self._has_priorities and self._cell_priority(cell) > self._cell_priority(self._queue_last[sink]):
            self._overtake(cell, sink)
        else:
            self._cell_next[self._queue_last[sink]] = cell
        if self._cell_next[cell] < 0:
            self._queue_last[sink] = cell

    def _overtake(self, cell: int, sink: int) -> None:
        """Put a flit ahead of the lower priorities in a sink's queue, which has at least one."""
        before, after = -1, self._queue_first[sink]
        while self._cell_priority(after) >= self._cell_priority(cell):
            before, after = after, self._cell_next[after]
        self._cell_next[cell] = after
        if before < 0:
            self._queue_first[sink] = cell
        else:
            self._cell_next[before] = cell

    def _drain_sinks(self) -> None:
        kept = 0
        for position in range(self._sink_count):
            sink = self._sinks[position]
            cell = self._queue_first[sink]
            # The claims are those that the previous cycle left waiting.
            while (
                cell >= 0 and not self._is_outranked(sink, self._cell_priority(cell)) and self._node_admits(sink, False)
            ):
                self._queue_first[sink] = self._cell_next[cell]
                self._occupy(sink, self._flit_cycles[self._destination(cell)], self._fill_of(self._cell_flit[cell]))
                self.buffered_flits[self._cell_vc[cell]] -= 1
                self._eject(cell, self._cell_vc[cell])
                cell = self._queue_first[sink]
            if cell >= 0:
                self._stall_at_sink(cell, sink)
                self._sinks[kept] = sink
                kept += 1
        self._sink_count = kept

    def _destination(self, cell: int) -> int:
        node: int = self._end[self._port[self._cell_vc[cell]]]
        return node

    def _stall_at_sink(self, cell: int, sink: int) -> None:
        record = self._packet_record[self._cell_flit[cell] >> FLAG_BITS]
        if record >= 0:
            self.stalls.note(record, SWITCH, self._destination(cell))
        self._wake(max(self._free_cycle(sink), self.now + 1))

    def _eject(self, cell: int, vc: int) -> None:
        flit = self._cell_flit[cell]
        self._cell_flit[cell] = CREDIT
        self._post(cell, self._credit_cycles[self._port[vc]])
        self.flits_ejected += 1
        if flit & TAIL:
            self._end_packet(flit >> FLAG_BITS)

    def _end_packet(self, packet: int) -> None:
        message = self._packet_message[packet]
        self._release_packet(packet)
        self._message_packets[message] -= 1
        if self._message_packets[message] == 0 and self._message_flits[message] == 0:
            self.arrived.put(self._message_tag[message])
            self.arrived.put(self.now)
            self.messages_under_way -= 1
            self._message_next[message] = self._free_message
            self._free_message = message
