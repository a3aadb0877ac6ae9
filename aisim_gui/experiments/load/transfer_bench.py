"""Offers random transfers to a whole simulation: any traffic as flows, or a run's own transfers as packets."""

import math
from typing import TYPE_CHECKING

import numpy as np

from aisim_gui.analysis.explanations.resources import Resource, utilisations
from aisim_gui.analysis.result import Result
from aisim_gui.engine.controllers import controller_accounts
from aisim_gui.engine.packets.deadlock import DeadlockError
from aisim_gui.engine.packets.wiring import Wiring
from aisim_gui.engine.simulation import Simulation
from aisim_gui.engine.trace import Cause, Trace
from aisim_gui.experiments.load.results import KEEPS_UP, WARM_UP_SHARE, LoadPoint, nothing_measured_error
from aisim_gui.experiments.load.traffic import Traffic
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.topology.routers import EngineName
from aisim_gui.spec.workload.demand import Demand
from aisim_gui.spec.workload.entry_reader import MAX_TRANSACTIONS
from aisim_gui.spec.workload.requests import REQUEST_TYPES
from aisim_gui.workers.worker_process import check_stopped

if TYPE_CHECKING:
    from aisim_gui.spec.workload.requests import Request

_PACKETS, _TRANSFERS = 20_000, 2000
_MAX_ROUTED_ROWS = 65_536
_MAX_BACKLOG = 2000  # sharing bandwidth among more flows than this is slow
_MAX_FLITS = 2_000_000
_MIN_TRANSFERS = 100
_SATURATED = 0.95


class TransferBench:
    """Transfers arrive at random (Poisson), and those after the warm-up are measured. `effort` scales their number."""

    def __init__(
        self, router: Router, wiring: Wiring, traffic: Traffic, engine: EngineName, cycles: int | None, effort: float
    ) -> None:
        self._router, self._wiring, self._traffic, self._engine, self._cycles = router, wiring, traffic, engine, cycles
        fabric, payloads = router.fabric, traffic.payloads
        self._nbytes = traffic.sizes_bytes(wiring)
        self._rows, self._per_ns = np.arange(len(traffic.gbs)), traffic.gbs / self._nbytes  # transfers at rate 1
        if len(self._rows) > _MAX_ROUTED_ROWS:
            self._rows = self._sample(_MAX_ROUTED_ROWS)
            self._per_ns = np.full(_MAX_ROUTED_ROWS, self._per_ns.sum() / _MAX_ROUTED_ROWS)
        routes, numbers = router.route_table(traffic.source[self._rows], traffic.target[self._rows])
        if not (is_routed := numbers >= 0).any():
            raise traffic.unroutable_error(fabric)
        self._rows, self._per_ns, numbers = self._rows[is_routed], self._per_ns[is_routed], numbers[is_routed]
        gbs = self._per_ns * self._nbytes[self._rows]
        carried_gbs = None
        if payloads:
            carried_gbs = payloads.carried_bytes * gbs.sum() / payloads.nbytes.sum(dtype=np.float64)
        elif fabric.topology.routing not in ("hashed", "sprayed") and not fabric.packet_overhead_bytes:
            by_route = np.bincount(numbers, gbs, len(routes))
            carried_gbs = np.bincount(routes.places, by_route.repeat(np.diff(routes.offsets))).astype(np.float64)

        rows = self._sample(_TRANSFERS)
        burst = Result(fabric, self._simulation(rows, np.zeros(len(rows)), "flows", with_loads=True).run())
        self.capacity = self._capacity(burst, float(gbs.sum()), carried_gbs) if traffic.active is None else math.inf
        self.zero_load_ns, self.warning = float(burst.trace.transactions.formula_ns.mean()), ""
        if not payloads and carried_gbs is not None:  # every route is known, so no sample is needed
            head_ns, narrowest_gbs = routes.sum_along(fabric.head_ns), routes.least_along(fabric.bw_gbs)
            self.zero_load_ns = float(np.average((head_ns + wiring.packet_bytes / narrowest_gbs)[numbers], weights=gbs))
        self._count = _TRANSFERS if payloads else max(round(_PACKETS * effort), _TRANSFERS)
        if engine == "packets":
            self._fit_to_packets(rows, effort)

    def run(self, rate: float, give_up_ns: float | None = None) -> LoadPoint | None:
        per_ns, count = rate * float(self._per_ns.sum()), self._count
        if self._cycles:
            count = min(max(round(per_ns * self._cycles * self._wiring.cycle_ns), 1), MAX_TRANSACTIONS)
        if rate > self.capacity:
            count = min(count, round(_MAX_BACKLOG / (1 - self.capacity / rate)))
        rows, gaps = self._sample(count), self._random(1).exponential(size=count)
        at_ns = np.cumsum(gaps) / gaps.mean() / per_ns
        kept = self._traffic.is_active(rows, (at_ns / self._wiring.cycle_ns).astype(np.int64))
        if not (is_measured := (at_ns >= at_ns[-1] * WARM_UP_SHARE)[kept]).any():
            raise nothing_measured_error(rate)
        try:
            table = self._run(self._simulation(rows[kept], at_ns[kept], self._engine)).transactions
        except DeadlockError as error:
            return LoadPoint.stuck(rate, 0.0, error.time_ns, error.links)
        begin_ns, end_ns = at_ns[-1] * WARM_UP_SHARE + self.zero_load_ns, at_ns[-1] + self.zero_load_ns
        delivered = table.nbytes[(begin_ns <= table.end_ns) & (table.end_ns <= end_ns)].sum(dtype=np.float64)
        share, times_ns = (
            float(delivered / table.nbytes[is_measured].sum(dtype=np.float64)),
            table.total_ns[is_measured],
        )
        accepted, is_overloaded = rate * share, rate > self.capacity
        if self._engine == "flows" and self.capacity < math.inf:
            accepted = min(rate, self.capacity)  # flows that share a full link all end late, which would understate it
        else:
            is_overloaded |= share < KEEPS_UP - 3 / math.sqrt(len(times_ns))
        p50_ns, p99_ns = np.percentile(times_ns, (50, 99)).tolist()
        return LoadPoint(rate, accepted, float(times_ns.mean()), p50_ns, p99_ns, is_overloaded)

    def _fit_to_packets(self, rows: Ints, effort: float) -> None:
        """Keep the runs short enough to move flit by flit, and add the stalls of a transfer alone to the zero load."""
        flits = float(self._nbytes[rows].mean()) / self._wiring.flit_bytes
        self._count = min(self._count, max(int(_MAX_FLITS * effort / flits), _MIN_TRANSFERS))
        if flits * _MIN_TRANSFERS > 4 * _MAX_FLITS * effort:
            cause = (
                f"these transfers average {flits:,.0f} flits, which is too long for a load test on the packet engine"
            )
            raise InputError(Problem("", 0, "traffic", f"{cause}; choose a pattern, or make them smaller"))
        rows = rows[:_MIN_TRANSFERS]
        simulation = self._simulation(rows, np.zeros(len(rows)), "packets", in_series=True)
        alone, self.warning = self._run(simulation).transactions, simulation.warning()
        self.zero_load_ns *= float(alone.total_ns.sum() / (alone.formula_ns.sum() or 1))

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self._router.fabric.topology.routers.seed, stream])

    def _sample(self, count: int) -> Ints:
        """Draw rows in a random order, each as often as its share says."""
        edges = np.cumsum(self._per_ns)
        marks = (np.arange(count) + self._random(0).random(count)) * edges[-1] / count
        return self._random(2).permutation(self._rows[np.searchsorted(edges, marks).clip(max=len(edges) - 1)])

    def _run(self, simulation: Simulation) -> Trace:
        return simulation.run(lambda _: check_stopped())

    def _simulation(
        self, rows: Ints, at_ns: Floats, engine: EngineName, with_loads: bool = False, in_series: bool = False
    ) -> Simulation:
        traffic, names, count = self._traffic, self._router.fabric.names, len(rows)
        reads = traffic.payloads.is_read[rows].tolist() if traffic.payloads else [False] * count
        ids, types = [f"t{row}" for row in range(count)], ["dma_read" if each else "dma" for each in reads]
        src, dst, nbytes = traffic.source[rows], traffic.target[rows], self._nbytes[rows]

        def request(row: int) -> tuple["Request", Record]:
            keys = {"type": types[row], "src": names[src[row]], "dst": names[dst[row]], "nbytes": int(nbytes[row])}
            return REQUEST_TYPES[types[row]].model_validate(keys), Record(keys, traffic.name)

        after: dict[int, tuple[int, ...]] = {row: (row - 1,) for row in range(1, count * in_series)}
        unmeasured = np.full(count, np.nan)
        times_ns = at_ns, np.zeros(count), unmeasured, unmeasured
        simulation = Simulation(self._router, with_loads=with_loads, engine=engine)
        simulation.add(Demand(ids, types, np.arange(count), *times_ns, src, dst, nbytes, after, request))
        return simulation

    def _capacity(self, burst: Result, full_gbs: float, carried_gbs: Floats | None) -> float:
        """Find the steady rate at which the traffic fills its busiest link, or exhausts some resource of a node.

        A burst's own rate is lower, because it pays a latency at the start and its sample is uneven.
        """
        table = burst.trace.transactions
        if np.allclose(table.total_ns, table.formula_ns):
            return math.inf
        loads, burst_rate = (
            utilisations(burst),
            float(table.nbytes.sum(dtype=np.float64)) / burst.makespan_ns / full_gbs,
        )
        by_bandwidth = loads[Resource.BANDWIDTH].max()
        by_nodes = max(loads[resource].max() for resource in (Resource.SLOTS, Resource.OUTSTANDING, Resource.ISSUE))
        limits = [burst_rate / share for share in (by_bandwidth, by_nodes) if share]
        if carried_gbs is not None:
            account = controller_accounts(burst.fabric)[0][: len(carried_gbs)]
            if busiest := np.bincount(account, carried_gbs / burst.timing.bw_gbs[: len(account)]).max(initial=0):
                limits[: bool(by_bandwidth)] = [1 / busiest]
        is_queued = np.isin(burst.trace.delays.cause, (Cause.CHANNEL, Cause.LIVE_LIMIT, Cause.BLOCKED)).any()
        moving = 1 - burst.timing.head_ns.max() / burst.makespan_ns
        if not limits or (is_queued and max(by_bandwidth, by_nodes) < _SATURATED * moving):
            limits.append(burst_rate)
        achieved_gbs = self._traffic.payloads.achieved_gbs if self._traffic.payloads else 0.0
        return max(float(min(limits)), achieved_gbs / full_gbs)
