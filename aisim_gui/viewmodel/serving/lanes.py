"""A served run as lanes of bars: a lane for each request, or for each part of one request's life."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from aisim_gui.serving.records import State
from aisim_gui.serving.served import Served
from aisim_gui.spec.core.columns import Floats, Ints, rows_of
from aisim_gui.spec.core.units import counted, format_bytes
from aisim_gui.viewmodel.operators import NS_PER_MS, format_ms
from aisim_gui.viewmodel.serving.wording import describe_request, describe_step

STATES_LANE, STEPS_LANE = 0, 1
_ROUNDING_MS = 1e-6


class Activity(IntEnum):
    """What a bar stands for. The first five are the states of a request."""

    QUEUED = State.QUEUED
    PREFILL = State.PREFILL
    TRANSFER = State.TRANSFER
    DECODE = State.DECODE
    PREEMPTED = State.PREEMPTED
    MIXED = 5
    OTHERS = 6


ACTIVITY_NAMES = {
    Activity.QUEUED: "queued",
    Activity.PREFILL: "prefill",
    Activity.TRANSFER: "KV transfer",
    Activity.DECODE: "decode",
    Activity.PREEMPTED: "pre-empted",
    Activity.MIXED: "decode beside a prompt",
    Activity.OTHERS: "others' step",
}


class Lanes:
    """Bars in the order of their lanes, and within a lane in the order of time. Every lane has a bar."""

    def __init__(self, lane: Ints, activity: Ints, start_ms: Floats, end_ms: Floats) -> None:
        self.lane, self.activity, self.start_ns, self.end_ns = lane, activity, start_ms * NS_PER_MS, end_ms * NS_PER_MS
        self._offsets = np.searchsorted(lane, np.arange(lane[-1] + 2))
        self.first_ns, self.last_ns = self.start_ns[self._offsets[:-1]], self.end_ns[self._offsets[1:] - 1]
        self.activities = [Activity(each) for each in np.flatnonzero(np.bincount(activity)).tolist()]

    def label(self, lane: int) -> tuple[str, str]:
        """Return a lane's name, and a short note."""
        raise NotImplementedError

    def tip(self, lane: int, time_ns: float) -> Sequence[str]:
        """Return the title and the lines of the tooltip at a time in a lane."""
        raise NotImplementedError

    def bars_of(self, lanes: Ints) -> tuple[Ints, Ints]:
        """Return the bars of these lanes, and for each bar its lane's position in `lanes`."""
        counts = self._offsets[lanes + 1] - self._offsets[lanes]
        owners = np.repeat(np.arange(len(lanes)), counts)
        return (self._offsets[lanes] - (np.cumsum(counts) - counts))[owners] + np.arange(len(owners)), owners

    def rows(self) -> Iterator[tuple[object, ...]]:
        for lane, activity, start_ns, end_ns in rows_of(self.lane, self.activity, self.start_ns, self.end_ns):
            yield self.label(lane)[0], ACTIVITY_NAMES[activity], start_ns / NS_PER_MS, end_ns / NS_PER_MS


class RequestLanes(Lanes):
    def __init__(self, served: Served) -> None:
        spans, order = served.spans, np.argsort(served.spans.request, kind="stable")
        super().__init__(spans.request[order], spans.state[order], spans.start_ms[order], spans.end_ms[order])
        self._served = served

    def label(self, lane: int) -> tuple[str, str]:
        return f"Request {lane:,}", ""

    def tip(self, lane: int, time_ns: float) -> Sequence[str]:
        return self.label(lane)[0], *describe_request(self._served, lane), "Click for its steps"


class Part(NamedTuple):
    """A part of a request's life: a step, or its time in one state."""

    activity: Activity
    start_ms: float
    end_ms: float
    step: int | None = None


class LifeLanes(Lanes):
    """One request, from its arrival.

    The first lane has its states. The second has every step that its rank ran meanwhile, since it waited for those of
    others. Each later lane has one of its own steps, waits or transfers.
    """

    def __init__(self, served: Served, request: int) -> None:
        self._served, self._request = served, request
        spans, own = served.spans, served.spans_of(request)
        rows = rows_of(spans.state[own], spans.start_ms[own], spans.end_ms[own])
        states = [Part(Activity(state), start_ms, end_ms) for state, start_ms, end_ms in rows]
        parts = list(_parts(served, request, states, spans.rank[own].tolist()))
        steps = [part for part in parts if part.step is not None]
        lanes = [states, steps, *([part] for part in parts if part.activity != Activity.OTHERS)]
        self._bars = [part for lane in lanes for part in lane]
        activity, start_ms, end_ms, _ = map(np.array, zip(*self._bars, strict=True))
        arrival_ms, lane = served.requests.arrival_ms[request], np.repeat(np.arange(len(lanes)), list(map(len, lanes)))
        super().__init__(lane, activity, start_ms - arrival_ms, end_ms - arrival_ms)

    def part_at(self, lane: int, time_ns: float = 0.0) -> Part:
        """Return the last part of a lane that has begun by this time, or else its first."""
        bars = self.bars_of(np.array([lane]))[0]
        begun = int(np.searchsorted(self.start_ns[bars], time_ns, side="right"))
        return self._bars[int(bars[max(begun - 1, 0)])]

    def label(self, lane: int) -> tuple[str, str]:
        if lane == STATES_LANE:
            return f"Request {self._request:,}", format_ms(float(self._served.requests.latency_ms[self._request]))
        return ("All steps meanwhile", "") if lane == STEPS_LANE else self._name_and_time(self.part_at(lane))

    def tip(self, lane: int, time_ns: float) -> Sequence[str]:
        part = self.part_at(lane, time_ns)
        heading = ", ".join(self._name_and_time(part))
        if part.step is not None:
            waited = "This request waited for it" * (part.activity == Activity.OTHERS)
            return heading, describe_step(self._served, part.step), waited, "Click for its operators"
        if part.activity != Activity.TRANSFER:
            return [heading]
        sizes = self._served.transfers.nbytes[self._served.transfers.request == self._request]
        return heading, f"{format_bytes(int(sizes.sum()))} in {counted(len(sizes), 'transfer')}", "Click for its links"

    def _name_and_time(self, part: Part) -> tuple[str, str]:
        if part.step is None:
            name = ACTIVITY_NAMES[part.activity]
            return name[0].upper() + name[1:], format_ms(part.end_ms - part.start_ms)
        steps = self._served.steps
        repeats, step_ms = int(steps.repeats[part.step]), float(steps.step_ms[part.step])
        return f"Step {part.step:,}", f"{repeats:,} × " * (repeats > 1) + format_ms(step_ms)


def _parts(served: Served, request: int, states: Sequence[Part], ranks: Sequence[int]) -> Iterator[Part]:
    steps, ends_ms, own = served.steps, served.steps.end_ms, set(served.steps_of(request).tolist())
    for state, rank in zip(states, ranks, strict=True):
        if state.activity not in (Activity.PREFILL, Activity.DECODE) and state.end_ms > state.start_ms:
            yield state
        if state.activity == Activity.TRANSFER:
            continue
        overlaps = (steps.start_ms < state.end_ms - _ROUNDING_MS) & (ends_ms > state.start_ms + _ROUNDING_MS)
        for step in np.flatnonzero(overlaps & (steps.rank == rank)).tolist():
            activity = state.activity if step in own else Activity.OTHERS
            if activity == Activity.DECODE and steps.prompt_tokens[step]:
                activity = Activity.MIXED
            start_ms, end_ms = max(steps.start_ms[step], state.start_ms), min(ends_ms[step], state.end_ms)
            yield Part(activity, float(start_ms), float(end_ms), step)
