"""Turns a tiled kernel's traffic into steps: a first load, and then each phase's streams and computations at once."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from aisim_gui.engine.planning.steps import Compute, OnChannel, OnPe, Parallel, Send, Series, Step
from aisim_gui.engine.planning.tiling.traffic import Phase, Traffic
from aisim_gui.engine.planning.transfers import equal_shares, in_window, with_losses
from aisim_gui.fabric.routing.router import Router

# Streams end this share of a phase early, so that a tie does not hide the computation from the critical path.
_LEAD = 1e-6


def kernel_step(router: Router, traffic: Traffic, flops: float) -> Step:
    """Return the steps of a kernel that does `flops` of useful work."""
    phases = [_PhaseBuilder(router, traffic, phase).step(flops) for phase in traffic.phases]
    return Series((_first_load(router, traffic), *phases))


def _first_load(router: Router, traffic: Traffic) -> Step:
    """Return the longest round trip from a PE to an operand. Later loads are fetched ahead."""
    machine, is_busy = traffic.machine, traffic.waves.tiles_by_pe > 0
    trips = (machine.supplies[operand.memory_key].longest_trip(is_busy) for operand in traffic.tiles.operands)
    _, pe, stops = max(trips)
    request, answer = router.through(stops[::-1]), router.through(stops)
    return OnPe(machine.pes[pe], Series((Send(request, 0, "request"), Send(answer, 0, "first load", continues=True))))


class _PhaseBuilder:
    """Every stream of a phase keeps pace with its busiest resource, since PEs and their data advance together."""

    def __init__(self, router: Router, traffic: Traffic, phase: Phase) -> None:
        self._router, self._traffic, self._machine, self._phase = router, traffic, traffic.machine, phase
        self._is_main = phase is traffic.phases[0]
        is_compute_bound = self._is_main and bool(traffic.compute_ns.max() >= phase.duration_ns)
        self._pace_ns = phase.duration_ns * (1 - _LEAD * is_compute_bound)
        self._limits, self._next_limit = set(phase.limited_by), cycle(phase.limited_by)

    def step(self, flops: float) -> Step:
        machine, by_pe, by_cache = self._machine, defaultdict[int, list[Step]](list), defaultdict[int, list[Step]](list)
        for pe in np.flatnonzero(self._traffic.waves.tiles_by_pe).tolist() if self._is_main else ():
            by_pe[pe] += self._local_work(pe, flops)
        for stream in np.flatnonzero(self._phase.stream_bytes).tolist():
            if (pe := int(machine.pe_of_hop[stream // 2])) >= 0:
                by_pe[pe] += self._feeds(stream, pe)
            else:
                by_cache[int(machine.streams.ends[1, stream // 2])] += self._fills(stream)
        return Parallel(
            (
                *(
                    OnPe(machine.pes[pe], OnChannel(int(machine.dmas[pe]), Parallel(tuple(own))))
                    for pe, own in by_pe.items()
                ),
                *(OnPe(machine.fabric.names[cache], Parallel(tuple(own))) for cache, own in by_cache.items()),
            )
        )

    def _local_work(self, pe: int, flops: float) -> Iterator[Step]:
        """Yield a PE's computation, and the operands that pass through its SRAM."""
        traffic, unit, sram = self._traffic, int(self._machine.units[pe]), int(self._machine.srams[pe])
        if traffic.tiles.tile_flops:
            # The step itself pays the compute unit's overhead for the first tile.
            compute_ns = float(traffic.compute_ns[pe] - self._machine.tile_overhead_ns[pe])
            yield Compute(unit, compute_ns, flops * int(traffic.waves.tiles_by_pe[pe]) / traffic.tiles.count)
        if sram >= 0 and (nbytes := math.ceil(traffic.sram_bytes[pe])):
            yield Send(self._router.along([sram]), nbytes, "read SRAM", head_ns=0.0, pace=self._pace(sram, unit))

    def _feeds(self, stream: int, pe: int) -> Iterator[Send]:
        fabric, dma = self._machine.fabric, int(self._machine.dmas[pe])
        for send in self._sends(
            stream, self._phase.role or ("load", "store")[stream % 2], int(self._machine.units[pe])
        ):
            yield in_window(fabric, with_losses(fabric, send), dma, float(self._traffic.round_trips_ns[stream]))

    def _fills(self, stream: int) -> Iterator[Send]:
        fabric, cache = self._machine.fabric, self._machine.streams.free_place(stream)
        for send in self._sends(stream, ("fill", "write back")[stream % 2]):
            narrowest_gbs = min(fabric.bw_gbs[place] for place in send.route.places if place != cache)
            lossy = with_losses(fabric, replace(send, route=replace(send.route, narrowest_gbs=narrowest_gbs)))
            yield replace(lossy, surcharges=(*lossy.surcharges, (cache, -1.0))) if cache is not None else lossy

    def _sends(self, stream: int, role: str, *own: int) -> Iterator[Send]:
        """Yield a stream's transfer on each of its routes. In the main phase, fetching ahead hides their head times."""
        routes, nbytes = self._machine.streams.routes[stream], int(self._phase.stream_bytes[stream])
        for route, share_bytes in equal_shares(routes, nbytes):
            head_ns, pace = 0.0 if self._is_main else None, self._pace(*route.places, *own)
            yield Send(route, share_bytes, role, head_ns=head_ns, pace=pace)

    def _pace(self, *own: int) -> tuple[int, float] | None:
        """Charge a stream's pace to a limit among its own places, or else to each of the phase's limits in turn."""
        if not self._pace_ns:
            return None
        limit = next((place for place in own if place in self._limits), None)
        return next(self._next_limit) if limit is None else limit, self._pace_ns
