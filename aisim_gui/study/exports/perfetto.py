"""A run in the Chrome trace format, which Perfetto opens. Its times are in µs."""

import heapq
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.experiments.simulation import transaction_results

_NS_PER_US = 1000
_MAX_COUNTERS, _MAX_SAMPLES = 12, 5000


def as_trace(result: Result) -> bytes:
    # Perfetto shows a \u escape as it is written, so the text goes in as UTF-8.
    encode = json.JSONEncoder(ensure_ascii=False).encode
    events = ",\n".join(map(encode, (*_transactions(result), *_loads(result))))
    return f'{{"displayTimeUnit": "ns", "traceEvents": [\n{events}\n]}}\n'.encode(errors="backslashreplace")


def _transactions(result: Result) -> Iterator[dict[str, Any]]:
    (tracks, names), on_path = _tracks(result), set(result.critical_chain)
    yield {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": result.fabric.topology.name}}
    for track, name in enumerate(names, start=1):
        yield {"ph": "M", "name": "thread_name", "pid": 1, "tid": track, "args": {"name": name}}
    for row, each in enumerate(transaction_results(result.fabric, result.trace)):
        times = {"ts": each["start_ns"] / _NS_PER_US, "dur": each["total_ns"] / _NS_PER_US}
        facts = each | {"path": " → ".join(each["path"]), "critical": row in on_path}
        yield {"ph": "X", "name": each["id"], "cat": each["type"], "pid": 1, "tid": tracks[row], **times, "args": facts}


def _tracks(result: Result) -> tuple[list[int], list[str]]:
    """Assign tracks so that events do not overlap, and name them. A profiler trace keeps its threads and streams.

    Perfetto rounds to whole ns, so other events are kept 1 ns apart.
    """
    table, replay = result.trace.transactions, result.replay
    if replay and replay.profile.span_ns and len(replay.profile) == len(table):
        names = [f"rank {lane.rank} {lane.name}" for lane in replay.profile.lanes]
        return (replay.profile.operations["lane"] + 1).tolist(), names
    start_ns, end_ns, tracks = table.start_ns.tolist(), table.end_ns.tolist(), [0] * len(table)
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for row in np.argsort(table.start_ns, kind="stable").tolist():
        while busy and busy[0][0] + 1 <= start_ns[row]:
            heapq.heappush(free, heapq.heappop(busy)[1])
        tracks[row] = heapq.heappop(free) if free else len(busy) + 1
        heapq.heappush(busy, (end_ns[row], tracks[row]))
    return tracks, ["transactions"] * max(tracks, default=0)


def _loads(result: Result) -> Iterator[dict[str, Any]]:
    """Yield load and queue counters for the leading hot spots."""
    yield {"ph": "M", "name": "process_name", "pid": 2, "args": {"name": "hot spots"}}
    for place in result.hot_spots.place[:_MAX_COUNTERS].tolist():
        load, _, queued = result.series_at(place)
        for unit, course in (("GB/s", load), ("queued", queued)):
            times_ns, values = course.times_ns, course.values
            if len(times_ns) > _MAX_SAMPLES:
                times_ns = np.linspace(times_ns[0], times_ns[-1], _MAX_SAMPLES)
                values = np.append(course.means_between(times_ns), 0)
            for time_ns, value in zip(times_ns.tolist(), values.tolist(), strict=True):
                name = result.fabric.names[place]
                yield {"ph": "C", "name": name, "pid": 2, "ts": time_ns / _NS_PER_US, "args": {unit: value}}
