"""The preview of a transaction before it is injected: its picked ends, its route and its zero-load time."""

import math
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from aisim_gui.design.chip import Chip
from aisim_gui.events import Event
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import counted, format_bandwidth, format_bytes, format_time
from aisim_gui.spec.topology.topology import matching
from aisim_gui.spec.workload.entries import read_entry
from aisim_gui.spec.workload.generators import Generator, Traffic
from aisim_gui.spec.workload.replay import Replay
from aisim_gui.spec.workload.requests import Collective, as_record, read_request

# A preview is made at every keystroke, and a collective's plan grows with the square of its ranks.
_MAX_PREVIEWED_RANKS = 16


@dataclass(frozen=True)
class Preview:
    """A transaction's preview. `parts` breaks down `headline`, and `places` are the nodes and links on its route."""

    headline: str
    parts: str
    places: tuple[int, ...]


class RoutePreview:
    """The ends picked on the canvas.

    The first click picks the source. The target follows the pointer until a second click pins it.
    """

    def __init__(self) -> None:
        self.ends_changed, self.preview_changed = Event(), Event()
        self.source: int | None = None
        self.target: int | None = None
        self.pinned = False
        self.tags = ("from", "to")  # the labels of the two ends, which depend on the transaction type
        self.preview: Preview | None = None

    @property
    def seeking(self) -> bool:
        return self.source is not None and not self.pinned

    def pick(self, place: int) -> None:
        if self.seeking and place != self.source:
            self.set_ends(self.source, place, pinned=True)
        else:
            self.set_ends(place, None)

    def point_at(self, place: int | None) -> None:
        if self.seeking:
            self.set_ends(self.source, None if place == self.source else place)

    def set_ends(self, source: int | None = None, target: int | None = None, pinned: bool = False) -> None:
        if (source, target, pinned) != (self.source, self.target, self.pinned):
            self.source, self.target, self.pinned = source, target, pinned
            self.ends_changed.announce()

    def show(self, preview: Preview | None) -> None:
        if preview != self.preview:
            self.preview = preview
            self.preview_changed.announce()


def preview_of(chip: Chip, keys: dict[str, Any]) -> Preview:
    """Preview a workload entry with these keys on an idle chip. Raises InputError if the entry cannot run."""
    from aisim_gui.engine.planning.steps import Fork, OnPe, Send, steps_in, zero_load_ns

    entry, count = read_entry(as_record(keys, ""), "new"), 1
    request, written = entry.spec, entry.written
    if isinstance(request, Replay):
        raise written.error("type", "comes only with a profiler trace; open one instead")
    if isinstance(request, Generator):
        traffic = Traffic(request, written, chip.topology.nodes, chip.topology.memories)
        count, written = traffic.size, as_record(traffic.series(entry.id, most=1).keys(0), "")
        request = read_request(written)
    if isinstance(request, Collective) and len(ranks := _estimate_ranks(chip, request)) > _MAX_PREVIEWED_RANKS:
        return Preview(counted(len(ranks), "rank"), "too many to preview; inject to see the time", ranks)
    planned = chip.planner.plan(request, written, entry.id)
    steps = list(steps_in(planned.step))
    sends, pes = (
        [step for step in steps if isinstance(step, Send)],
        {step.pe for step in steps if isinstance(step, OnPe)},
    )
    branches = [step.branches.routes for step in steps if isinstance(step, Fork)]
    formula_ns = zero_load_ns(planned.step, chip.fabric.head_ns)
    headline = f"Formula {format_time(formula_ns, 4)}"
    if isinstance(entry.spec, Generator):
        headline = f"{counted(count, 'transaction')}; the first takes {format_time(formula_ns, 4)} alone"
    if isinstance(request, Collective) and planned.details:
        ends = {end for send in sends for end in (send.route.places[0], send.route.places[-1])}
        rank_count = len(ends) - (planned.details["algorithm"] == "in_switch") or 1
        parts = f"{counted(rank_count, 'rank')}, {planned.details['algorithm']}"
    elif planned.path is None or len(sends) > 2:
        workers = counted(len(pes), "PE") if pes else ""
        details = planned.details or {}
        moves = "" if "stripes" in details else counted(len(sends) + sum(map(len, branches)), "transfer")
        parts = ", ".join(filter(None, (workers, moves, *details.values())))
        if "stripes" in details and any(send.window for send in sends):
            parts += "; they share the bytes in flight, so it may take longer"
    else:
        payload = max(sends, key=lambda send: send.nbytes)
        wire_ns = sum(send.route.wire_ns for send in sends if send.head_ns is None)
        overhead_ns = round(formula_ns - wire_ns - payload.drain_ns, 6)
        parts = (
            f"{format_time(wire_ns)} wire + {format_time(overhead_ns)} overhead + {format_time(payload.drain_ns)} drain"
        )
        parts += f" at {format_bandwidth(payload.route.narrowest_gbs)}" if payload.drain_ns else ""
        if payload.window:
            node, round_trip_ns = payload.window
            window_bytes = chip.fabric.nodes[node].spec.outstanding_bytes or 0
            if math.isclose(payload.route.narrowest_gbs * round_trip_ns, window_bytes):
                parts += f", set by {format_bytes(window_bytes)} in flight"
        parts += "".join(f"; {text}" for text in (planned.details or {}).values())
    passed = chain(*(send.route.places for send in sends), *(routes.places.tolist() for routes in branches))
    return Preview(headline, parts, tuple(dict.fromkeys(passed)))


def warm_up(chip: Chip) -> None:
    """Make a dummy preview, so that the first real one does not wait for imports."""
    node = chip.fabric.names[0]
    with suppress(InputError):
        preview_of(chip, {"src": node, "dst": node, "nbytes": 0})


def _estimate_ranks(chip: Chip, request: Collective) -> tuple[int, ...]:
    """Estimate which nodes take part in a collective. The planner later reports any names that match nothing."""
    from aisim_gui.engine.planning.collectives.team import accelerators

    all_ranks, place_of = accelerators(chip.fabric), chip.fabric.place_of_node
    if request.ranks is None:
        return tuple(all_ranks)
    named = {place_of[name] for pattern in request.ranks for name in matching(pattern, chip.topology.nodes)}
    return tuple(sorted(named.intersection(all_ranks) or named))
