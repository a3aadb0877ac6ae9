"""Collective times on a system's graph. They come from the engine's planner, so a price agrees with a simulation."""

import math

from aisim_gui.engine.collective_fit import alone_ns, as_calibrated
from aisim_gui.engine.planning.collectives.algorithm_choice import Chooser
from aisim_gui.engine.planning.collectives.algorithms import Task
from aisim_gui.engine.planning.collectives.choice import Choice
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.team import Team, wiring_of
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.fabric.system_topology import system_topology
from aisim_gui.operators.calibration import NS_PER_MS
from aisim_gui.operators.cost import Cost
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.operators import GroupOperator
from aisim_gui.spec.system import System
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.collectives import CollectiveType, bus_factor

# Planning a larger group takes seconds, and each of its GPUs sends hardly any more bytes.
_MAX_GPUS_PLANNED = 2048
_MAX_TRANSFERS_SIMULATED = 20_000


class Network:
    """A system's graph, on which a collective of N GPUs is planned among the first N."""

    def __init__(self, system: System, calibration: tuple[CollectiveCalibration, ...]) -> None:
        self._system = system
        self.calibration = calibration
        self._layouts: dict[int, RingLayouts] = {}
        self._choosers: dict[tuple[CollectiveType, int], Chooser] = {}
        self._drain_ratios: dict[object, float] = {}

    def cost(self, operator: GroupOperator) -> Cost:
        """Price a collective on the idle graph, with `algorithm: auto`."""
        gpus, nbytes = min(operator.gpus, _MAX_GPUS_PLANNED), math.ceil(operator.buffer_bytes)
        choice = self._choice(operator.collective, gpus, nbytes)
        start_up_ns, time_ns = choice.estimate_ns(0), choice.estimate_ns(nbytes)
        if choice.routed.transfer_count <= _MAX_TRANSFERS_SIMULATED:
            time_ns = self._simulated_ns(choice, operator.collective, nbytes)
        growth = bus_factor(operator.collective, operator.gpus) / bus_factor(operator.collective, gpus)
        calibration = choice.calibration
        links = f"calibrated on {counted(calibration.ranks, 'GPU')}" if calibration else "at the stated link bandwidths"
        return Cost(
            (start_up_ns + (time_ns - start_up_ns) * growth) / NS_PER_MS,
            source="estimated" if calibration else "empirical",
            basis="extrapolated" if calibration else "formula",
            notes=(f"{choice.routed.algorithm} algorithm on {counted(gpus, 'GPU')}, {links}",),
            start_up_ms=start_up_ns / NS_PER_MS,
        )

    def parameters_for(self, operator: GroupOperator, cost: Cost) -> CollectiveCalibration | None:
        """Find the collective parameters that make a simulation of `operator` take `cost`.

        Returns None if the system's calibration already gives that time, or if the group is too large to plan.
        """
        if math.isclose(self.cost(operator).latency_ms, cost.latency_ms) or operator.gpus > _MAX_GPUS_PLANNED:
            return None
        nbytes = math.ceil(operator.buffer_bytes)
        algorithm = self._choice(operator.collective, operator.gpus, nbytes).routed.algorithm
        routed = as_calibrated(self._layouts[operator.gpus], operator.collective, algorithm)
        start_up_ns, share = split_start_up(cost, nbytes * routed.byte_ns)
        longest_ns, route_bw_gbs = float(routed.connections.heads_ns.max()), self._system.node.intra_node_bw / 1e9
        return CollectiveCalibration(
            type=operator.collective,
            ranks=operator.gpus,
            algorithm=routed.algorithm,
            steps=routed.step_count,
            usable_bw_gbs=route_bw_gbs * share,
            step_latency_ns=start_up_ns / routed.step_count,
            route_bw_gbs=route_bw_gbs,
            route_latency_ns=longest_ns,
        )

    def _simulated_ns(self, choice: Choice, collective: CollectiveType, nbytes: int) -> float:
        """Return a run's time. It differs from the estimate where ranks fall out of step, or links are shared unevenly.

        A pipelined plan's drain time is proportional to its size, so one run serves every size.
        """
        routed = choice.routed
        key = routed, choice.calibration, choice.protocol, None if routed.is_pipelined else nbytes
        head_ns, drain_ns = choice.head_ns(nbytes), choice.drain_ns(nbytes)
        if not drain_ns:
            return head_ns
        if key not in self._drain_ratios:
            time_ns = alone_ns(routed.team.router, {"type": collective, "nbytes": nbytes})
            self._drain_ratios[key] = (time_ns - head_ns) / drain_ns
        return head_ns + drain_ns * self._drain_ratios[key]

    def _choice(self, collective: CollectiveType, gpus: int, nbytes: int) -> Choice:
        if gpus not in self._layouts:
            wiring = wiring_of(Router(Fabric(system_topology(self._system, gpus, self.calibration))))
            self._layouts[gpus] = RingLayouts(Team(wiring, wiring.accelerators))
        if (collective, gpus) not in self._choosers:
            self._choosers[collective, gpus] = Chooser(self._layouts[gpus], Task(collective), self.calibration)
        return self._choosers[collective, gpus].fastest(nbytes)


def split_start_up(cost: Cost, least_drain_ns: float) -> tuple[float, float]:
    """Split a cost into a start-up time in ns, and the share of the links' bandwidth at which the bytes then move."""
    time_ns = cost.latency_ms * NS_PER_MS
    start_up_ns = max(0.0, min(cost.start_up_ms * NS_PER_MS, time_ns - least_drain_ns))
    return start_up_ns, min(1.0, least_drain_ns / max(time_ns - start_up_ns, least_drain_ns))
