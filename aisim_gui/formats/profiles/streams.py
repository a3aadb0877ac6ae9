"""The dependencies among a GPU's streams, and the work that each blocking call waited for.

Most traces name neither the stream nor the event of a wait, so these are inferred from what had been launched and what
had ended. An edge only ever points to work that was issued earlier, which keeps the graph free of cycles.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable
from operator import attrgetter

from aisim_gui.formats.profiles.kineto_events import Call, Events, Work
from aisim_gui.spec.profile import Kind

# Work starts within this time of the last thing that it waits for. A longer gap has another cause.
LONGEST_LATENCY_NS = 20_000
# The host's and the GPU's clocks disagree by up to this much.
_CLOCK_SLACK_NS = 5_000
# A launch that lasts this long, with this much work still to run, found the queue full.
_SLOW_CALL_NS, _FULL_QUEUE = 50_000, 256
# A kernel that fills the GPU lets another start at most this share of the other's wait before its own end.
_TAIL_SHARE = 0.03
_WAITS_FOR_ALL = ("DeviceSynchronize", "CtxSynchronize", "ThreadSynchronize", "cudaFree", "hipFree")
_END = attrgetter("end_ns")


class _Stream:
    def __init__(self) -> None:
        self.work: list[Work] = []
        self.issued: list[int] = []
        self.ends_ns: list[int] = []

    def append(self, work: Work) -> None:
        work.issued = work.call.order if work.call else -1
        if self.work:
            # Stamps may overlap within a stream. The later work is waiting for the earlier meanwhile.
            work.after, work.issued = (self.work[-1],), max(work.issued, self.issued[-1])
            work.start_ns, work.end_ns = max(work.start_ns, self.ends_ns[-1]), max(work.end_ns, self.ends_ns[-1])
        self.work.append(work)
        self.issued.append(work.issued)
        self.ends_ns.append(work.end_ns)

    def last(self, before_call: int, ended_by_ns: int) -> Work | None:
        """Return the last work that was issued before a call and had ended by a time."""
        count = min(bisect_left(self.issued, before_call), bisect_right(self.ends_ns, ended_by_ns))
        return self.work[count - 1] if count else None


class Streams:
    """Fills in each work's `after`. `blocked_on` lists, for each call that blocks, the work that it waits for."""

    def __init__(self, events: Events) -> None:
        self._events, self._streams = events, dict[Hashable, _Stream]()
        for work in events.work:
            if work.stream not in self._streams:
                self._streams[work.stream] = _Stream()
            self._streams[work.stream].append(work)
        self.blocked_on: dict[Call, list[Work]] = {}
        self._by_end = sorted(events.work, key=_END)
        self._ends_ns, self._issued = list(map(_END, self._by_end)), sorted(work.issued for work in events.work)
        self._records = {call.correlation: call.order for call in events.calls if "EventRecord" in call.name}
        # By thread: the work that it launched last on each stream, with the latest last; and its last event record.
        self._launched: dict[Hashable, dict[Hashable, Work]] = {}
        self._last_record: dict[Hashable, int] = {}
        self._waited_for: dict[tuple[Hashable, Hashable], Work] = {}  # by the waiting stream and the other
        self._follow_calls()
        if len(self._streams) > 1:
            for work in events.work:
                self._explain_late_start(work)

    def _follow_calls(self) -> None:
        unnamed_waits = Counter[Hashable]()
        for call in self._events.calls:
            if work := call.first_work:
                if count := unnamed_waits.pop(call.thread, 0):
                    self._infer_waits(call, work, count)
                launched = self._launched.setdefault(call.thread, {})
                launched.pop(work.stream, None)
                launched[work.stream] = work
                if awaited := self._awaited_by_launch(call, work):
                    self.blocked_on[call] = [awaited]
            elif "StreamWaitEvent" in call.name:
                unnamed_waits[call.thread] += not self._add_named_wait(call)
            elif "EventRecord" in call.name:
                self._last_record[call.thread] = call.order
            elif "Synchronize" in call.name or call.name.endswith(_WAITS_FOR_ALL):
                self.blocked_on[call] = list(dict.fromkeys(filter(None, self._awaited_by_sync(call))))

    def _add_named_wait(self, call: Call) -> bool:
        """Add the edge that a `cuda_sync` event describes. Return False if the call has none, or it lacks the event."""
        if not (awaited := self._events.awaited.get(call.correlation)) or awaited.record not in self._records:
            return False
        waiting, recorded = self._streams.get(awaited.stream), self._streams.get(awaited.recorded_stream)
        if waiting and recorded and (at := bisect_right(waiting.issued, call.order)) < len(waiting.work):
            work, record = waiting.work[at], min(self._records[awaited.record], call.order)
            self._add_edge(recorded.last(record, work.start_ns + _CLOCK_SLACK_NS), work)
        return True

    def _infer_waits(self, call: Call, work: Work, count: int) -> None:
        """Give a thread's waits to the work that it launches next. One wait makes one edge, so overlap survives."""
        if work.kind == Kind.COMMUNICATION:  # it waits for its input, from the stream that the thread was using
            for earlier in reversed(self._launched.get(call.thread, {}).values()):
                if earlier.kind != Kind.COMMUNICATION and earlier.end_ns <= work.start_ns + _CLOCK_SLACK_NS:
                    self._add_edge(earlier, work)
                    return
        others = (stream.last(call.order, work.start_ns) for key, stream in self._streams.items() if key != work.stream)
        fresh = [each for each in others if each and self._waited_for.get((work.stream, each.stream)) is not each]
        for earlier in sorted(fresh, key=lambda each: (each.kind == Kind.COMMUNICATION, each.end_ns))[-count:]:
            self._add_edge(earlier, work)

    def _explain_late_start(self, work: Work) -> None:
        """Tie work that started later than it could to work on another stream that had just ended, or was about to."""
        ready_ns = max([work.call.end_ns if work.call else work.start_ns - 10**15, *map(_END, work.after)])
        if work.start_ns - ready_ns <= _CLOCK_SLACK_NS:
            return
        earliest_ns = max(ready_ns + _CLOCK_SLACK_NS, work.start_ns - LONGEST_LATENCY_NS)
        just_ended = self._by_end[bisect_left(self._ends_ns, earliest_ns) : bisect_right(self._ends_ns, work.start_ns)]
        for earlier in reversed(just_ended):
            if earlier.issued <= work.issued and earlier.start_ns < work.start_ns:
                self._add_edge(earlier, work)
                return
        if work.kind == Kind.KERNEL and work.call and work.start_ns - ready_ns > LONGEST_LATENCY_NS:
            self._add_edge(self._crowded_out_by(work, work.start_ns - ready_ns), work)

    def _crowded_out_by(self, work: Work, waited_ns: int) -> Work | None:
        """Return the kernel that filled the GPU during a wait. It makes room as its last blocks finish."""
        for stream in self._streams.values():
            at = bisect_right(stream.ends_ns, work.start_ns)
            if at < len(stream.work) and (other := stream.work[at]).kind == Kind.KERNEL:
                held_ns = min(waited_ns, work.start_ns - other.start_ns)
                if other is not work and other.end_ns - work.start_ns <= _TAIL_SHARE * held_ns:
                    return other
        return None

    def _add_edge(self, earlier: Work | None, work: Work) -> None:
        if earlier is None or earlier.stream == work.stream or earlier in work.after:
            return
        if (earlier.issued, earlier.start_ns) < (work.issued, work.start_ns):
            work.after += (earlier,)
            self._waited_for[work.stream, earlier.stream] = earlier

    def _awaited_by_launch(self, call: Call, work: Work) -> Work | None:
        """Return the work that a blocking copy waited for, or whose end made room in a full queue."""
        is_slow = call.end_ns - call.start_ns >= _SLOW_CALL_NS
        if "Memcpy" in call.name and work.issued == call.order:
            signs = work.kind in (Kind.COPY_IN, Kind.COPY_OUT), is_slow, "Async" not in call.name
            blocks = work.is_pageable or sum(signs) >= 2
            if blocks and work.end_ns <= call.end_ns + _CLOCK_SLACK_NS:
                return work
            # A copy to the GPU may return once it is staged, which is after the work before it.
            if blocks and (before := self._streams[work.stream].last(call.order, call.end_ns)):
                return before if before.end_ns > call.start_ns else None
        if is_slow and bisect_left(self._issued, call.order) - bisect_left(self._ends_ns, call.start_ns) >= _FULL_QUEUE:
            return self._ended_last_during(call, 0)
        return None

    def _awaited_by_sync(self, call: Call) -> Iterable[Work | None]:
        ended_by_ns, awaited = call.end_ns + _CLOCK_SLACK_NS, self._events.awaited.get(call.correlation)
        if call.name.endswith(_WAITS_FOR_ALL):
            return (stream.last(call.order, ended_by_ns) for stream in self._streams.values())
        is_event = "Event" in call.name
        if awaited and is_event and awaited.record in self._records:
            stream = self._streams.get(awaited.recorded_stream)
            return [stream.last(min(self._records[awaited.record], call.order), ended_by_ns) if stream else None]
        # A stream that waits for another holds the call up too, even with no work of its own to run.
        found = [self._ended_last_during(call, _CLOCK_SLACK_NS)]
        if found[0] and awaited and found[0].end_ns < call.end_ns - LONGEST_LATENCY_NS:
            found = []
        key = awaited.stream if awaited and not is_event else next(reversed(self._launched.get(call.thread, {})), None)
        if stream := self._streams.get(key):
            before = self._last_record.get(call.thread, call.order) if is_event else call.order
            if (last := stream.last(before, 2**62)) and last.end_ns <= ended_by_ns:
                found.append(last)
        return found

    def _ended_last_during(self, call: Call, slack_ns: int) -> Work | None:
        for at in range(bisect_right(self._ends_ns, call.end_ns + slack_ns) - 1, -1, -1):
            if (work := self._by_end[at]).end_ns <= call.start_ns:
                break
            if work.issued < call.order:
                return work
        return None
