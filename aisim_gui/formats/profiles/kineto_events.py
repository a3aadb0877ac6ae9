"""The events of a PyTorch profiler trace that matter to a replay: calls to the GPU's runtime, and the GPU's work."""

import re
import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from operator import attrgetter
from statistics import median_low
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from aisim_gui.formats.profiles import torch_arguments
from aisim_gui.formats.profiles.kineto_json import Event, KinetoJson, arguments_of
from aisim_gui.formats.profiles.rank_graph import Message, copy_kind, copy_name, kernel_name
from aisim_gui.spec.profile import GemmShape, Kind

_CALLS = frozenset({"cuda_runtime", "cuda_driver", "Runtime"})
_KERNELS = frozenset({"kernel", "Kernel"})
_COPIES = frozenset({"gpu_memcpy", "gpu_memset", "Memcpy", "Memset"})
_SPANS = frozenset({"cpu_op", "user_annotation", "Operator"})
_COMMUNICATES = re.compile(r"(nccl|rccl|msccl)\w*Kernel|cross_device_reduce", re.IGNORECASE)
_STEP = re.compile(r"ProfilerStep#([0-9]{1,9})")
_LATEST_US = 2**53
_LONGEST_NS = 86_400 * 10**9  # no trace lasts for days


class _Arguments(msgspec.Struct, gc=False):
    correlation: int | None = None
    stream: int | str | None = None
    bytes: int | None = None
    size: int | str | None = None  # AMD gives a copy's bytes only here, on its call
    wait_on_stream: int = -1
    wait_on_cuda_event_record_corr_id: int = -1


class _Shapes(msgspec.Struct, gc=False):
    dims: Raw = msgspec.field(default=Raw(), name="Input Dims")
    types: Raw = msgspec.field(default=Raw(), name="Input type")


@dataclass(slots=True, eq=False)
class Call:
    """A call to the GPU's runtime. `order` is its position among all the calls, by their starts."""

    name: str
    thread: Hashable
    start_ns: int
    end_ns: int
    correlation: int | None
    nbytes: int = 0
    order: int = 0
    first_work: "Work | None" = None


@dataclass(slots=True, eq=False)
class Work:
    """A kernel or a copy. `issued` is the order of the call by which it was in its stream, or -1."""

    kind: Kind
    name: str
    stream: tuple[Hashable, str]
    start_ns: int
    end_ns: int
    correlation: int | None
    nbytes: int = 0
    is_pageable: bool = False
    message: Message | None = None
    gemm: GemmShape | None = None
    call: Call | None = None
    issued: int = -1
    after: "tuple[Work, ...]" = ()
    row: int = -1


class Awaited(NamedTuple):
    """What a `cuda_sync` event says of a call: the stream that it names, and the record that it waits for."""

    stream: tuple[Hashable, str]
    recorded_stream: tuple[Hashable, str]
    record: int


class _Span(NamedTuple):
    start_ns: int
    end_ns: int
    says: Any


@dataclass
class Events:
    """Times count from `origin_ns`. `awaited` is by a call's correlation, and `steps` lists (start, number)."""

    origin_ns: int = 0
    misdated: int = 0  # how many events were dropped
    calls: list[Call] = field(default_factory=list)
    work: list[Work] = field(default_factory=list)
    awaited: dict[int | None, Awaited] = field(default_factory=dict)
    steps: list[tuple[int, int]] = field(default_factory=list)


def read_events(parsed: KinetoJson, progress: Callable[[float], None]) -> Events:
    """Collect the events, with the calls in order and each piece of work tied to its call. Raises InputError."""
    collector = _Collector(torch_arguments.groups_of(parsed.document.distributed_info or {}))
    for event, text in parsed.events(progress):
        try:
            collector.add(event)
        except (ValueError, OverflowError, msgspec.DecodeError) as error:
            raise parsed.error(text, f"has an event that cannot be read ({error})") from None
    return collector.finish(parsed.document.base_time_nanoseconds)


class _Collector:
    def __init__(self, groups: torch_arguments.Groups) -> None:
        self._events, self._groups = Events(), groups
        self._decode = msgspec.json.Decoder(_Arguments, strict=False).decode
        self._decode_shapes = msgspec.json.Decoder(_Shapes).decode
        self._shapes: dict[tuple[str, bytes, bytes], GemmShape | None] = {}
        self._shared: dict[Hashable, Any] = {}  # one object for each distinct thread, stream and shape
        # By thread: GEMM operators, `record_param_comms`, and `nccl:…` annotations.
        self._gemms, self._described, self._annotated = (defaultdict[Hashable, list[_Span]](list) for _ in range(3))

    def add(self, event: Event) -> None:
        category, name = event.cat, event.name or ""
        if category in _SPANS:
            self._add_span(event, name)
        elif category in _CALLS:
            thread = self._once((event.pid, event.tid))
            own = self._decode(event.args)
            nbytes = int(own.size) if own.size and re.fullmatch("[0-9]{1,15}", str(own.size)) else 0
            self._events.calls.append(Call(sys.intern(name), thread, *_times_ns(event), own.correlation, nbytes))
        elif category in _KERNELS or category in _COPIES:
            self._events.work.append(self._work(event, name))
        elif category == "cuda_sync":
            own = self._decode(event.args)
            streams = (event.pid, str(own.stream)), (event.pid, str(own.wait_on_stream))
            self._events.awaited[own.correlation] = Awaited(*streams, own.wait_on_cuda_event_record_corr_id)

    def finish(self, base_ns: int) -> Events:
        events = self._events
        _drop_misdated(events)
        events.steps.sort()
        events.calls.sort(key=lambda call: (call.start_ns, call.correlation or 0))
        events.work.sort(key=attrgetter("start_ns", "end_ns"))
        for order, call in enumerate(events.calls):
            call.order = order
        launchers = {call.correlation: call for call in events.calls if call.correlation is not None}
        for work in events.work:
            if work.correlation is not None and (launcher := launchers.get(work.correlation)):
                work.call, launcher.first_work = launcher, launcher.first_work or work
                work.nbytes = work.nbytes or launcher.nbytes
        for work, gemm in self._launched_in(self._gemms, Kind.KERNEL):
            work.gemm = gemm
        for spans in (self._described, self._annotated):
            for work, message in self._launched_in(spans, Kind.COMMUNICATION):
                work.message = _combined(work.message, message)
        origin_ns = events.work[0].start_ns if events.work else 0
        events.origin_ns, events.steps = (
            base_ns + origin_ns,
            [(at_ns - origin_ns, step) for at_ns, step in events.steps],
        )
        for each in _timed(events):
            each.start_ns, each.end_ns = each.start_ns - origin_ns, each.end_ns - origin_ns
        return events

    def _work(self, event: Event, name: str) -> Work:
        own = self._decode(event.args)
        number = str(event.tid).removeprefix("stream ") if own.stream is None else str(own.stream)
        work = Work(Kind.KERNEL, "", self._once((event.pid, number)), *_times_ns(event), own.correlation)
        if event.cat in _COPIES:
            if not 0 <= (own.bytes or 0) < 2**60:
                raise ValueError("its bytes are negative or too many")
            work.kind, work.name, work.nbytes = copy_kind(name), sys.intern(copy_name(name)), own.bytes or 0
            work.is_pageable = "Pageable" in name
            return work
        work.name = kernel_name(name)
        if _COMMUNICATES.match(work.name) or b'"Collective name"' in bytes(event.args):
            work.kind = Kind.COMMUNICATION
            work.message = torch_arguments.message_of(arguments_of(event), self._groups)
        return work

    def _add_span(self, event: Event, name: str) -> None:
        says: object
        if name in torch_arguments.GEMM_OPERATORS:
            spans, says = self._gemms, self._gemm(event, name)
        elif name == "record_param_comms":
            spans, says = self._described, torch_arguments.message_of(arguments_of(event), self._groups)
        elif name.startswith("nccl:"):
            spans, says = self._annotated, torch_arguments.message_of_span(name, arguments_of(event))
        else:
            if name.startswith("Prof") and (step := _STEP.fullmatch(name)):
                self._events.steps.append((_times_ns(event)[0], int(step[1])))
            return
        if says:
            spans[event.pid, event.tid].append(_Span(*_times_ns(event), self._once(says)))

    def _gemm(self, event: Event, name: str) -> GemmShape | None:
        """Read an operator's shape. A job repeats a few shapes, so each is decoded only once."""
        shapes = self._decode_shapes(event.args)
        if (key := (name, bytes(shapes.dims), bytes(shapes.types))) not in self._shapes:
            self._shapes[key] = torch_arguments.gemm_of(name, arguments_of(event))
        return self._shapes[key]

    def _launched_in(self, spans: dict[Hashable, list[_Span]], kind: Kind) -> list[tuple[Work, Any]]:
        """Pair what each span says with the longest work of a kind that was launched inside it."""
        for own in spans.values():
            own.sort(key=attrgetter("start_ns"))
        starts_ns = {thread: [span.start_ns for span in own] for thread, own in spans.items()}
        longest: dict[tuple[Hashable, int], Work] = {}
        for work in self._events.work if spans else ():
            if work.kind == kind and (call := work.call) and call.thread in starts_ns:
                at = bisect_right(starts_ns[call.thread], call.start_ns) - 1
                if at >= 0 and call.start_ns <= spans[call.thread][at].end_ns:
                    other = longest.setdefault((call.thread, at), work)
                    if work.end_ns - work.start_ns > other.end_ns - other.start_ns:
                        longest[call.thread, at] = work
        return [(work, spans[thread][at].says) for (thread, at), work in longest.items()]

    def _once(self, value: Hashable) -> Any:
        return self._shared.setdefault(value, value)


def _times_ns(event: Event) -> tuple[int, int]:
    """Scale the whole microseconds as an integer, since a float has no digits to spare for nanoseconds since 1970."""
    start_us, duration_us = float(event.ts) if isinstance(event.ts, str) else event.ts, event.dur or 0.0
    if start_us is None or not (abs(start_us) < _LATEST_US and abs(duration_us) < _LATEST_US):
        raise ValueError("its ts or dur is missing or too large")
    start_ns = 1000 * (whole_us := int(start_us)) + round(1000 * (start_us - whole_us))
    return start_ns, start_ns + round(1000 * duration_us)


def _timed(events: Events) -> list[Call | Work]:
    return [*events.calls, *events.work]


def _drop_misdated(events: Events) -> None:
    """Drop the events whose record the profiler lost. Such an event starts at 0, or ends before it starts."""
    if timed := _timed(events):
        middle_ns = median_low(each.start_ns for each in timed[:: len(timed) // 1000 + 1])
        first_ns, last_ns = middle_ns - _LONGEST_NS, middle_ns + _LONGEST_NS
        events.calls = [each for each in events.calls if first_ns < each.start_ns <= each.end_ns < last_ns]
        events.work = [each for each in events.work if first_ns < each.start_ns <= each.end_ns < last_ns]
        events.misdated = len(timed) - len(events.calls) - len(events.work)


def _combined(known: Message | None, further: Message) -> Message:
    """Fill in what the better source left out."""
    if known is None:
        return further
    if known.nbytes is None:
        known = replace(known, nbytes=further.nbytes, is_share=further.is_share)
    peer, group_size = further.peer if known.peer is None else known.peer, known.group_size or further.group_size
    return replace(known, ranks=known.ranks or further.ranks, peer=peer, group_size=group_size)
