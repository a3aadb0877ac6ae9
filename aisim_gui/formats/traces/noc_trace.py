"""Replaying a NoC trace: its events as transactions, at their recorded times or in closed loop."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from typing import Any

from aisim_gui.formats.traces.noc_events import Event, Processor, Recording
from aisim_gui.formats.traces.tiles import TiledWorkload, tile_name
from aisim_gui.spec.errors import Problems
from aisim_gui.spec.topology import Topology
from aisim_gui.spec.workload import Workload

# From a barrier's end to the processor's next read: the same at all 432 such places in tt-npe's Wormhole traces.
RESUME_CYCLES = 94
_MOVES_DATA = ("transfer", "multicast", "with_state")


@dataclass(frozen=True, eq=False)
class NocTrace:
    file: str
    recording: Recording
    format_name: str = "Tenstorrent NoC trace"

    @property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if line := self.recording.cut_at_line:
            notes.append(f"the file is cut short on line {line}, and the whole events before that are used")
        if skipped := self.recording.not_simulated:
            notes.append("not simulated: " + ", ".join(f"{count:,} {name}" for name, count in skipped.most_common()))
        return tuple(notes)

    def workload(self, topology: Topology, closed_loop: bool = False) -> Workload:
        made, problems = TiledWorkload(self.file, topology), Problems()
        if not any(event.action in _MOVES_DATA for events in self.recording.issued.values() for event in events):
            raise made.error(1, "", "; ".join(("this trace holds no read or write", *self.notes)))
        for processor in sorted(self.recording.issued):
            with problems.gathered():
                _Replay(made, self.recording, processor, closed_loop).run()
        problems.raise_if_any()
        mode = "in closed loop" if closed_loop else "at its recorded issue times"
        return made.workload(f"A {self.format_name}, {mode}", self.notes)


class _Replay:
    """One processor. An event comes `stamp − origin` cycles after the end of `anchor`, or after time 0 if none."""

    def __init__(self, made: TiledWorkload, recording: Recording, processor: Processor, closed_loop: bool) -> None:
        self._made, self._recording, self._processor, self._closed_loop = made, recording, processor, closed_loop
        self._events = recording.issued[processor]
        self._anchor: str | None = None
        self._origin = recording.first_stamp
        self._outstanding: dict[str, list[str]] = {"read": [], "write": []}
        self._opened_at: dict[str, int] = {}  # the stamp of the first outstanding transfer
        self._states: dict[str, Event] = {}
        self._counts: Counter[str] = Counter()

    def run(self) -> None:
        events = self._events
        last_transfer = max((at for at, event in enumerate(events) if event.action in _MOVES_DATA), default=-1)
        for position, event in enumerate(events):
            if event.action == "set_state":
                self._states[event.direction] = event
            elif event.action in _MOVES_DATA:
                self._transfer(self._with_state(event) if event.action == "with_state" else event)
            elif event.action == "barrier_start":
                transfers_follow = position < last_transfer
                barrier = self._barrier(position, transfers_follow)
                if self._closed_loop and transfers_follow:
                    # An empty barrier ends as it starts.
                    ended_cycles = 0 if barrier else event.stamp - self._origin
                    self._anchor = barrier or self._anchor
                    self._origin = events[position + 1].stamp - RESUME_CYCLES - ended_cycles

    def _with_state(self, event: Event) -> Event:
        state = self._states.get(event.direction, event)
        whole = event._replace(
            target=state.target or event.target,
            network=event.network or state.network,
            nbytes=state.nbytes or event.nbytes,
        )
        if whole.target is None or whole.network is None:
            cause = f"no {event.direction.upper()}_SET_STATE of this processor has given its target and network"
            raise self._made.error(event.line, "type", cause)
        return whole

    def _transfer(self, event: Event) -> None:
        made, tile = self._made, self._processor.tile
        own = made.endpoint(tile, event.line, "sx")
        ends: dict[str, Any]
        if event.corners:
            kind, ends = "multicast", {"src": own, "dst": made.workers_between(event.corners, tile, event.line)}
        else:
            assert event.target is not None
            other = made.endpoint(event.target, event.line, "dx")
            reads = event.direction == "read"
            kind, ends = ("dma_read", {"src": other, "dst": own}) if reads else ("dma", {"src": own, "dst": other})
        name = self._next_id("multicast" if event.corners else event.direction)
        made.add(name, kind, event.line, **ends, nbytes=event.nbytes, network=event.network, **self._timing(event))
        self._outstanding[event.direction].append(name)
        self._opened_at.setdefault(event.direction, event.stamp)

    def _barrier(self, position: int, transfers_follow: bool) -> str | None:
        """The id of the transaction that stands for it, unless it has nothing to wait for."""
        event, made = self._events[position], self._made
        after, self._outstanding[event.direction] = self._outstanding[event.direction], []
        if not after:
            return None
        name, at_ns = self._next_id(f"{event.direction}_barrier"), None
        # A START after the last transfer may follow a measured completion, and must not set the makespan.
        if transfers_follow and self._anchor:
            after.append(made.add(f"{name}.start", "barrier", event.line, **self._timing(event)))
        elif transfers_follow:
            at_ns = made.ns(event.stamp - self._origin)
        return made.add(
            name,
            "barrier",
            event.line,
            node=tile_name(self._processor.tile),
            at_ns=at_ns,
            after=after,
            measured_start_ns=made.ns(self._opened_at.pop(event.direction) - self._recording.first_stamp),
            measured_end_ns=self._measured_end_ns(position),
        )

    def _measured_end_ns(self, position: int) -> float | None:
        """The first END stamp between this START and the processor's next event. It is only ever shown."""
        start, following = self._events[position], self._events[position + 1 : position + 2]
        stamps = self._recording.completions.get((self._processor, start.direction), [])
        index = bisect_left(stamps, start.stamp)
        if index == len(stamps) or (following and stamps[index] > following[0].stamp):
            return None
        return self._made.ns(stamps[index] - self._recording.first_stamp)

    def _timing(self, event: Event) -> dict[str, Any]:
        time_ns = self._made.ns(event.stamp - self._origin)
        return {"after": [self._anchor], "delay_ns": time_ns} if self._anchor else {"at_ns": time_ns}

    def _next_id(self, stem: str) -> str:
        self._counts[stem] += 1
        tile, name = self._processor
        return f"{tile_name(tile)}.{name or 'unnamed'}.{stem}{self._counts[stem] - 1}"
