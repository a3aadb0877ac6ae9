"""Holds a message's packets back, to keep within its own rate or its starter's bytes in flight. Compiled module."""

from aisim_gui.engine.packets.memory import doubled, integers, reals
from aisim_gui.engine.packets.tables import Ports
from aisim_gui.engine.packets.terminals import Terminals

_ROUNDING_CYCLES = 1e-9


class Pacing(Terminals):
    """A paced message passes two gates before each of its packets joins the source queue.

    It first waits for its own rate. It then queues for its window, which stands for a node's bytes in flight. Each
    packet keeps the window shut for its share of a round trip.
    """

    def __init__(self, ports: Ports, with_loads: bool, seed: int) -> None:
        super().__init__(ports, with_loads, seed)
        places = len(ports.start)
        self._is_paced, self._message_window = integers(256), integers(256)
        self._own_cycles, self._window_cycles = reals(256), reals(256)  # for each flit
        self._rested_at, self._due_at = reals(256), reals(256)  # when its last packet cleared each of the two gates
        self._first_resting = -1
        self._window_first, self._window_last = integers(places, -1), integers(places)
        self._window_opens_at = reals(places)
        self._windows, self._window_count = integers(places), 0  # the windows that have a queue

    def send_paced(self, message: int, own_cycles: float, window: int, window_cycles: float) -> None:
        """Send a new message. Each flit takes `own_cycles`, and `window_cycles` of a node's `window` (-1 for none)."""
        while message >= len(self._is_paced):
            self._is_paced, self._message_window = doubled(self._is_paced), doubled(self._message_window)
            self._own_cycles, self._window_cycles = doubled(self._own_cycles), doubled(self._window_cycles)
            self._rested_at, self._due_at = doubled(self._rested_at), doubled(self._due_at)
        self._is_paced[message], self._message_window[message] = True, window
        self._own_cycles[message], self._window_cycles[message] = own_cycles, window_cycles
        self._rested_at[message] = self._due_at[message] = self.now
        self._queue_at_window(message)

    def _queue_again(self, port: int, message: int) -> None:
        if message < len(self._is_paced) and self._is_paced[message]:
            self._message_next[message], self._first_resting = self._first_resting, message
        else:
            self._enqueue(port, message, self.now + 1)

    def _open_gates(self) -> None:
        message, self._first_resting = self._first_resting, -1
        while message >= 0:
            following = self._message_next[message]
            if self._has_come(self._rested_at[message]):
                self._queue_at_window(message)
            else:
                self._message_next[message], self._first_resting = self._first_resting, message
            message = following
        kept = 0
        for position in range(self._window_count):
            window = self._windows[position]
            while self._window_first[window] >= 0 and self._has_come(self._window_opens_at[window]):
                message = self._window_first[window]
                self._window_first[window] = self._message_next[message]
                self._pass_window(message, window)
            if self._window_first[window] >= 0:
                self._windows[kept] = window
                kept += 1
        self._window_count = kept

    def _has_come(self, time_cycles: float) -> bool:
        """Whether this time is before the next cycle. If it is not, the loop wakes for it."""
        cycle = int(time_cycles + _ROUNDING_CYCLES)
        if cycle > self.now:
            self._wake(cycle)
        return cycle <= self.now

    def _queue_at_window(self, message: int) -> None:
        window = self._message_window[message]
        if window < 0:
            self._release(message)
        else:
            if self._window_first[window] < 0:
                self._windows[self._window_count] = window
                self._window_count += 1
            self._message_queued_at[message] = self.now
            self._insert(self._window_first, self._window_last, window, message, -1)

    def _pass_window(self, message: int, window: int) -> None:
        begin = max(self._window_opens_at[window], float(self.now))
        # Alone, the message would have waited for its own previous packet too. Only the rest is a stall.
        alone_cycle = max(self._message_queued_at[message], int(self._due_at[message] + _ROUNDING_CYCLES))
        if self._message_record[message] >= 0 and self.now > alone_cycle:
            self.stalls.count_held(self._message_record[message], self.now - alone_cycle)
        self._due_at[message] = begin + self._next_packet_flits(message) * self._window_cycles[message]
        self._window_opens_at[window] = self._due_at[message]
        self._release(message)

    def _release(self, message: int) -> None:
        begin = max(self._rested_at[message], float(self.now))
        self._rested_at[message] = begin + self._next_packet_flits(message) * self._own_cycles[message]
        self._is_paced[message] = self._message_flits[message] > self._message_packet_flits[message]
        self.send(message)

    def _next_packet_flits(self, message: int) -> float:
        """Return the flits of payload in the message's next packet. The last flit of all may be partly padding."""
        flits: float = self._message_flits[message] - 1 + self._message_fill[message]
        return min(flits, float(self._message_packet_flits[message]))
