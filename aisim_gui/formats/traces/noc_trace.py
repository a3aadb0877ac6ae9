"""Replays a Tenstorrent NoC trace as transactions, at the recorded times or in closed loop.

In closed loop, the events after a barrier start from the barrier's simulated end, not from its recorded end.
"""

import math
from bisect import bisect_left
from collections import Counter, deque
from dataclasses import dataclass
from typing import Any, NamedTuple

from aisim_gui.formats.raw_file import RawFile
from aisim_gui.formats.traces.noc_events import NocEvent, Processor, Recording, read_recording
from aisim_gui.formats.traces.tiles import TileWorkloadBuilder, tile_name
from aisim_gui.spec.core.errors import Problems
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.workload import Workload

# Cycles from a barrier's end to the processor's next read. All 432 cases in tt-npe's Wormhole traces show this gap.
RESUME_CYCLES = 94
_MOVES_DATA = ("transfer", "multicast", "with_state")
_BARRIERS = ("barrier_start", "wait")
# The profiler stores a payload's size as a count of 32 B chunks. The count has 8 bits, or 12 in newer versions.
_SATURATED_SIZES = (255 * 32, 4095 * 32)
# These estimate the end of a wait that has no END stamp: the latency of a DRAM read across the chip, and a worker's
# rate in bytes per cycle.
_FAR_READ_CYCLES = 400
_WORMHOLE_COLUMNS, _WORMHOLE_RATE, _BLACKHOLE_RATE = 10, 28.1, 60.9


@dataclass(frozen=True, eq=False)
class NocTrace:
    file: str
    recording: Recording
    format_name: str = "Tenstorrent NoC trace"

    @property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if line := self.recording.cut_at_line:
            notes.append(f"the file is cut short on line {line}, so only the complete events before it are used")
        if (largest := max(self.recording.sizes, default=0)) in _SATURATED_SIZES:
            events = counted(self.recording.sizes[largest], "event")
            notes.append(
                f'num_bytes is {largest} in {events}, which the profiler writes for "{largest} or more"; '
                "correct any that were larger, or the run is too short"
            )
        if skipped := self.recording.not_simulated:
            notes.append("not simulated: " + ", ".join(f"{count:,} {name}" for name, count in skipped.most_common()))
        return tuple(notes)

    def workload(self, topology: Topology, closed_loop: bool = False) -> Workload:
        builder, problems = TileWorkloadBuilder(self.file, topology), Problems()
        if not any(event.action in _MOVES_DATA for events in self.recording.issued.values() for event in events):
            raise builder.error(1, "", "; ".join(("this trace holds no read or write", *self.notes)))
        for processor in sorted(self.recording.issued):
            with problems.gathered():
                _ProcessorReplay(builder, self.recording, processor, closed_loop).run()
        problems.raise_if_any()
        mode = "in closed loop" if closed_loop else "at its recorded issue times"
        return builder.workload(f"A {self.format_name}, {mode}", self.notes)


def read(file: RawFile) -> NocTrace:
    return NocTrace(file.source.file, read_recording(file.source))


class _Outstanding(NamedTuple):
    """A transfer that no barrier has waited for yet. `batch` counts the transaction ids that were set before it."""

    name: str
    event: NocEvent
    batch: int


class _ProcessorReplay:
    """Converts one processor's events to transactions.

    An event starts `stamp − _origin` cycles after the barrier `_anchor` ends. With no anchor, the count is from time 0.
    """

    def __init__(
        self, builder: TileWorkloadBuilder, recording: Recording, processor: Processor, closed_loop: bool
    ) -> None:
        self._builder, self._recording, self._processor, self._closed_loop = builder, recording, processor, closed_loop
        self._events = recording.issued[processor]
        self._anchor: str | None = None
        self._origin: float = recording.first_stamp
        self._outstanding: dict[str, deque[_Outstanding]] = {"read": deque(), "write": deque()}
        self._batches: Counter[str] = Counter()
        self._totals = Counter((event.action, event.direction) for event in self._events)
        self._states: dict[str, NocEvent] = {}
        self._counts: Counter[str] = Counter()

    def run(self) -> None:
        events = self._events
        last_transfer = max((at for at, event in enumerate(events) if event.action in _MOVES_DATA), default=-1)
        for position, event in enumerate(events):
            if event.action == "set_state":
                self._states[event.direction] = event
            elif event.action == "set_id":
                self._batches[event.direction] += 1
            elif event.action in _MOVES_DATA:
                self._transfer(self._with_state(event) if event.action == "with_state" else event)
            elif event.action in _BARRIERS and (awaited := self._take_awaited(event)):
                transfers_follow = position < last_transfer
                barrier = self._barrier(position, awaited, transfers_follow)
                if self._closed_loop and transfers_follow:
                    self._anchor, self._origin = barrier, self._resumed_at(position, awaited)

    def _with_state(self, event: NocEvent) -> NocEvent:
        state = self._states.get(event.direction, event)
        merged = event._replace(
            target=state.target or event.target,
            network=event.network or state.network,
            nbytes=state.nbytes or event.nbytes,
            posted=state.posted or event.posted,
        )
        if merged.target is None or merged.network is None:
            cause = f"no {event.direction.upper()}_SET_STATE of this processor has given its target and network"
            raise self._builder.error(event.line, "type", cause)
        return merged

    def _transfer(self, event: NocEvent) -> None:
        builder, tile = self._builder, self._processor.tile
        own = builder.endpoint(tile, event.line, "sx")
        ends: dict[str, Any]
        if event.corners:
            kind, ends = "multicast", {"src": own, "dst": builder.workers_between(event.corners, tile, event.line)}
            ends["linked"] = self._is_linked(event) or None
        else:
            assert event.target is not None
            other = builder.endpoint(event.target, event.line, "dx")
            reads = event.direction == "read"
            kind, ends = ("dma_read", {"src": other, "dst": own}) if reads else ("dma", {"src": own, "dst": other})
        name = self._next_id("multicast" if event.corners else event.direction)
        ends["posted"] = (event.posted and event.direction == "write") or None
        # The recorded times already hold the time to issue, and a tile's processors do not wait for each other.
        options = {"nbytes": event.nbytes, "network": event.network, "issue_ns": 0.0}
        builder.add(name, kind, event.line, **ends, **options, **self._timing(event))
        self._outstanding[event.direction].append(_Outstanding(name, event, self._batches[event.direction]))

    def _is_linked(self, multicast: NocEvent) -> bool:
        """Tell whether a multicast follows the path of the processor's last write, which no barrier has waited for.

        If the trace does not say that this write was linked, assume so. An unlinked write held up the processor during
        its set-up, so the recorded times hold that already.
        """
        if not (writes := self._outstanding["write"]):
            return False
        last = writes[-1].event
        return (last.corners, last.network) == (multicast.corners, multicast.network) and last.linked is not False

    def _take_awaited(self, barrier: NocEvent) -> list[_Outstanding]:
        """Remove and return the outstanding transfers that a barrier waits for."""
        awaited = []
        for direction, queue in self._outstanding.items():
            if not queue or barrier.direction not in (direction, "full"):
                continue
            last_batch = math.inf
            if barrier.action == "wait" and (ids := self._totals["set_id", barrier.direction]):
                # The trace omits which id is waited for. Kernels use ids to pipeline, so they wait for the oldest.
                last_batch = queue[0].batch + math.ceil(ids / self._totals["wait", direction]) - 1
            while queue and queue[0].batch <= last_batch:
                awaited.append(queue.popleft())
        return sorted(awaited, key=lambda each: each.event.stamp)

    def _barrier(self, position: int, awaited: list[_Outstanding], transfers_follow: bool) -> str:
        """Add the transaction that stands for a barrier, and return its id."""
        event, builder, after = self._events[position], self._builder, [each.name for each in awaited]
        name, at_ns = self._next_id(f"{event.direction}_barrier"), None
        # The time of a START after the last transfer may depend on a measured completion. It must not set the makespan.
        if transfers_follow and self._anchor:
            after.append(builder.add(f"{name}.start", "barrier", event.line, **self._timing(event)))
        elif transfers_follow:
            at_ns = builder.ns(event.stamp - self._origin)
        first_stamp, end_stamp = self._recording.first_stamp, self._end_stamp(position)
        return builder.add(
            name,
            "barrier",
            event.line,
            node=tile_name(self._processor.tile),
            at_ns=at_ns,
            after=after,
            measured_start_ns=builder.ns(awaited[0].event.stamp - first_stamp),
            measured_end_ns=None if end_stamp is None else builder.ns(end_stamp - first_stamp),
        )

    def _end_stamp(self, position: int) -> int | None:
        """Find the first END stamp between this START and the processor's next event."""
        start, following = self._events[position], self._events[position + 1 : position + 2]
        stamps = self._recording.completions.get((self._processor, start.direction), [])
        index = bisect_left(stamps, start.stamp)
        if start.action == "wait" or index == len(stamps) or (following and stamps[index] > following[0].stamp):
            return None
        return stamps[index]

    def _resumed_at(self, position: int, awaited: list[_Outstanding]) -> float:
        """Find or estimate the stamp at which the hardware left a barrier. The time to the next event is compute."""
        if (end_stamp := self._end_stamp(position)) is not None:
            return end_stamp
        barrier, following = self._events[position : position + 2]
        # Choose the rate by the chip's width, because the user may have changed its parameters since the recording.
        rate, arrived = _WORMHOLE_RATE if self._builder.columns <= _WORMHOLE_COLUMNS else _BLACKHOLE_RATE, 0.0
        for each in awaited:
            arrived = max(arrived, each.event.stamp + _FAR_READ_CYCLES) + each.event.nbytes / rate
        return max(min(following.stamp - RESUME_CYCLES, arrived), barrier.stamp)

    def _timing(self, event: NocEvent) -> dict[str, Any]:
        time_ns = self._builder.ns(event.stamp - self._origin)
        return {"after": [self._anchor], "delay_ns": time_ns} if self._anchor else {"at_ns": time_ns}

    def _next_id(self, stem: str) -> str:
        self._counts[stem] += 1
        tile, name = self._processor
        return f"{tile_name(tile)}.{name or 'unnamed'}.{stem}{self._counts[stem] - 1}"
