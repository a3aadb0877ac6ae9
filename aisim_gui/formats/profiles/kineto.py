"""Turns one rank's PyTorch profiler trace into a graph of operations."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from statistics import median

from aisim_gui.formats.profiles.kineto_events import Call, Events, Work, read_events
from aisim_gui.formats.profiles.kineto_json import Document, KinetoJson
from aisim_gui.formats.profiles.rank_graph import Message, RankGraph
from aisim_gui.formats.profiles.streams import LONGEST_LATENCY_NS, Streams
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.profile import NO_STEP, Kind
from aisim_gui.spec.system import MAX_GPUS

_USUAL_STREAM_GAP_NS = 1000
_PARSING_SHARE = 0.7  # of the time that reading takes


@dataclass(slots=True, eq=False)
class _Point:
    """A moment of a host thread that something depends on. The thread's time up to it becomes one operation."""

    call: Call
    at_ns: int
    name: str
    awaited: list[Work] | None = None
    row: int = -1


def read_kineto(content: bytearray, file: str, progress: Callable[[float], None]) -> RankGraph:
    """Read a trace, and empty `content` to free its memory. Raises InputError."""
    parsed = KinetoJson(content, file)
    events = read_events(parsed, lambda share: progress(share * _PARSING_SHARE))
    if not events.work:
        cause = "has no GPU kernels or copies; record it with PyTorch's profiler and ProfilerActivity.CUDA"
        raise InputError(Problem(file, 0, "traceEvents", cause))
    graph = _graph_for(parsed.document, events, file)
    del parsed
    content.clear()
    streams = Streams(events)
    progress((1 + _PARSING_SHARE) / 2)
    _Builder(events, streams, graph).build()
    return graph


def _graph_for(document: Document, events: Events, file: str) -> RankGraph:
    distributed = document.distributed_info or {}
    rank, world_size = (_count(distributed.get(key), key, file) for key in ("rank", "world_size"))
    devices = {work.stream[0] for work in events.work}
    listed = document.device_properties or [{}]
    used = next((each for each in listed if each.get("id") == events.work[0].stream[0]), listed[0])
    gpu = re.sub(r"[^\w ()-]", "", str(used.get("name") or ""), flags=re.ASCII)[:60]
    graph = RankGraph(rank, world_size or 0, gpu, events.origin_ns)
    graph.oddities["Further GPUs of one process, replayed as streams of its first"] = len(devices) - 1
    graph.oddities["Events with impossible times, which are left out"] = events.misdated
    unlaunched = sum(work.call is None for work in events.work)
    graph.oddities["GPU operations with no recorded launch, which follow only their streams"] = unlaunched
    return graph


def _count(written: object, key: str, file: str) -> int | None:
    """Read a rank or a number of ranks. A process outside any group gives -1."""
    if written in (None, -1):
        return None
    if not (digits := re.fullmatch(r"([0-9]{1,9})(\.0)?", str(written))) or int(digits[1]) > MAX_GPUS:
        cause = f"must be a whole number from 0 to {MAX_GPUS:,}; correct it"
        raise InputError(Problem(file, 0, f"distributedInfo.{key}", cause))
    return int(digits[1])


class _Builder:
    def __init__(self, events: Events, streams: Streams, graph: RankGraph) -> None:
        self._events, self._blocked_on, self._graph = events, streams.blocked_on, graph
        self._threads: dict[Hashable, list[_Point]] = {}
        self._launch_points: dict[Call, _Point] = {}
        self._used_streams = {(work.call.thread, work.stream) for work in events.work if work.call}
        queued_gaps_ns = [
            work.start_ns - ready_ns
            for work in events.work
            if work.call and work.after and (ready_ns := work.after[0].end_ns) > work.call.end_ns
        ]
        usual = [gap_ns for gap_ns in queued_gaps_ns if 0 <= gap_ns < LONGEST_LATENCY_NS]
        self._stream_gap_ns = round(median(usual)) if usual else _USUAL_STREAM_GAP_NS
        self._step_starts_ns = [start_ns for start_ns, _ in events.steps]

    def build(self) -> None:
        for call in self._events.calls:
            if call.first_work or call in self._blocked_on:
                self._threads.setdefault(call.thread, []).extend(self._points_of(call))
        self._add_last_call()
        row = 0
        for points in self._threads.values():
            for later, point in zip(reversed(points), reversed(points[:-1]), strict=False):
                point.at_ns = min(point.at_ns, later.at_ns)
            for point in points:
                point.row, row = row, row + 1
        for number, work in enumerate(self._events.work, row):
            work.row = number
        times_ns = {thread: [point.at_ns for point in points] for thread, points in self._threads.items()}
        for number, thread in enumerate(self._threads, 1):
            self._add_thread(thread, self._graph.lane(f"thread {number}", is_host=True), times_ns)
        self._add_work()

    def _points_of(self, call: Call) -> list[_Point]:
        work, awaited = call.first_work, self._blocked_on.get(call)
        name = call.name if re.fullmatch(r"(cu|hip)\w{1,60}", call.name, re.ASCII) else "call"
        done = _Point(call, call.end_ns, name, awaited)
        if work is None:
            return [_Point(call, call.start_ns, "host"), done]
        if awaited and awaited != [work]:
            self._launch_points[call] = done
            done.at_ns = max(min(call.end_ns, work.start_ns), call.start_ns)
            return [_Point(call, call.start_ns, "host"), done]
        # The launch's own latency counts as the host's time, so it vanishes if the stream becomes the limit.
        launched_ns = min(work.start_ns - self._stream_gap_ns, call.end_ns + LONGEST_LATENCY_NS)
        ready_ns = max((earlier.end_ns for earlier in work.after), default=call.start_ns)
        if awaited and ready_ns > call.start_ns:
            launched_ns = call.start_ns
        elif ready_ns >= min(call.end_ns, launched_ns):
            launched_ns = min(call.end_ns, ready_ns)
        launched_ns = max(launched_ns, call.start_ns)
        launch = self._launch_points[call] = _Point(call, launched_ns, name)
        return [launch, done] if awaited else [launch]

    def _add_last_call(self) -> None:
        """End the host's work with the last call of all, even if that one launches nothing."""
        if last := max(self._events.calls, key=lambda call: call.end_ns, default=None):
            latest = max(self._threads, key=lambda thread: self._threads[thread][-1].at_ns, default=last.thread)
            points = self._threads.setdefault(last.thread if last.thread in self._threads else latest, [])
            if not points or points[-1].at_ns < last.end_ns:
                points.append(_Point(replace(last, order=len(self._events.calls)), last.end_ns, "host"))

    def _add_thread(self, thread: Hashable, lane: int, times_ns: dict[Hashable, list[int]]) -> None:
        graph, previous = self._graph, None
        for point in self._threads[thread]:
            ends = [(previous.at_ns, previous.row)] if previous else []
            if point.awaited is not None:
                ends += [(work.end_ns, work.row) for work in point.awaited]
            elif len(self._threads) > 1 and (other := self._resumed_by(thread, previous, point, times_ns)):
                ends.append((other.at_ns, other.row))
            start_ns = min(max(ends)[0] if ends else self._events.calls[0].start_ns, point.at_ns)
            kind, step = Kind.HOST if point.awaited is None else Kind.SYNC, self._step_at(point.call.start_ns)
            graph.add(kind, lane, point.name, start_ns, point.at_ns - start_ns, step=step)
            for _, earlier in ends:
                graph.link(earlier, point.row)
            previous = point

    def _resumed_by(
        self, thread: Hashable, previous: _Point | None, point: _Point, times_ns: dict[Hashable, list[int]]
    ) -> _Point | None:
        """Return the last point of a thread that ran while this one was idle, as the backward pass does."""
        until_ns, found = min(point.call.start_ns, point.at_ns), []
        if previous and until_ns - previous.at_ns < LONGEST_LATENCY_NS:
            return None
        for other, points in self._threads.items():
            last = bisect_right(times_ns[other], until_ns) - 1
            if other == thread or last < 0 or points[last].call.order >= point.call.order:
                continue
            if previous:
                first = bisect_left(times_ns[other], previous.at_ns)
                busy_ns = points[last].at_ns - max(points[min(first, last)].call.start_ns, previous.at_ns)
                is_brief = 2 * busy_ns < until_ns - previous.at_ns
                if is_brief and not self._waits_for_kernels_of(thread, points[first : last + 1]):
                    continue
            found.append(points[last])
        return max(found, key=lambda each: each.at_ns, default=None)

    def _waits_for_kernels_of(self, thread: Hashable, points: list[_Point]) -> bool:
        """Tell whether another thread waits for a kernel on this thread's streams, which a data loader does not."""
        awaited = (work for point in points for work in point.awaited or ())
        return any(work.kind == Kind.KERNEL and (thread, work.stream) in self._used_streams for work in awaited)

    def _add_work(self) -> None:
        graph, lanes, steps = self._graph, dict[Hashable, int](), dict[Hashable, int]()
        for work in self._events.work:
            if work.stream not in lanes:
                name = f"stream {work.stream[1] if work.stream[1].isdecimal() else len(lanes)}"
                lanes[work.stream] = graph.lane(f"{name}.{len(lanes)}" if (name, False) in graph.lanes else name, False)
            ends = [(earlier.end_ns, earlier.row) for earlier in work.after]
            if work.call:
                point = self._launch_points[work.call]
                ends.append((point.at_ns, point.row))
                steps[work.stream] = self._step_at(work.call.start_ns)
            gap_ns = max(work.start_ns - max(ends)[0], 0) if ends else 0
            unexplained_ns = gap_ns - self._stream_gap_ns if gap_ns > LONGEST_LATENCY_NS else 0
            graph.add(
                *(work.kind, lanes[work.stream], work.name, work.start_ns, work.end_ns - work.start_ns),
                gap_ns=gap_ns - unexplained_ns,
                unexplained_ns=unexplained_ns,
                step=steps.get(work.stream, NO_STEP),
                nbytes=work.nbytes,
                is_pageable=work.is_pageable,
                gemm=work.gemm,
            )
            for _, earlier in ends:
                graph.link(earlier, work.row)
        self._add_messages()

    def _add_messages(self) -> None:
        """List the communications. Each process group has its own stream, which tells the group of an unnamed one."""
        found = [work for work in self._events.work if work.kind == Kind.COMMUNICATION]
        named = {work.stream: own for work in found if (own := work.message) and (own.ranks or own.group_size)}
        for work in sorted(found, key=lambda work: work.issued):
            message = work.message or Message()
            if not (message.ranks or message.group_size) and (known := named.get(work.stream)):
                message = replace(message, group=known.group, ranks=known.ranks, group_size=known.group_size)
            if message.peer is not None and message.peer < len(message.ranks):  # it counts within the group
                message = replace(message, peer=message.ranks[message.peer])
            self._graph.messages[work.row] = message

    def _step_at(self, time_ns: int) -> int:
        at = bisect_right(self._step_starts_ns, time_ns)
        return self._events.steps[at - 1][1] if at else NO_STEP
