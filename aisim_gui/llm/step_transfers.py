"""Turning a step's communication into transactions. On idle links, each takes exactly its priced time."""

import glob
import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from aisim_gui.operators import Cost, PricedOperator, Pricer
from aisim_gui.operators.calibration import NS_PER_MS
from aisim_gui.operators.formulas import exchange_blocks, exchange_tiers_ms
from aisim_gui.operators.network import split_start_up
from aisim_gui.spec.operators import P2P, GroupOperator, MoeExchange
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.topology import Topology


class Transfers:
    """Makes the requests for a step's communication operators.

    If the topology is the pricer's own system, each collective carries the parameters that reproduce its price. On any
    other topology, or with another calibration, the topology's links decide.
    """

    def __init__(self, pricer: Pricer, topology: Topology) -> None:
        self._pricer = pricer
        is_system = bool(topology.gpu_parameters or topology.collectives)
        self._is_as_priced = is_system and pricer.mode != "sol" and topology.collectives == pricer.network.calibration
        self._calibrations: dict[GroupOperator, CollectiveCalibration | None] = {}

    def requests(self, priced: PricedOperator, names: list[str]) -> Iterator[dict[str, Any]]:
        """Yield the concurrent requests for one run of an operator among these nodes."""
        operator, cost = priced.operator, priced.cost * (1 / priced.count)
        if isinstance(operator, P2P):
            yield {"type": "dma", "src": names[0], "dst": names[1], "nbytes": math.ceil(operator.moved_bytes())}
        elif isinstance(operator, MoeExchange):
            yield from self._exchange(operator, cost, names)
        elif isinstance(operator, GroupOperator):
            if self._is_as_priced and len(names) > 1 and operator not in self._calibrations:
                self._calibrations[operator] = self._pricer.network.parameters_for(operator, cost)
            yield _collective(operator.collective, names, operator.buffer_bytes, self._calibrations.get(operator))

    def _exchange(self, exchange: MoeExchange, cost: Cost, names: list[str]) -> Iterator[dict[str, Any]]:
        """Route tokens as DeepEP does: along a rail to another node or rack, and then within it."""
        system = self._pricer.system
        start_up_ns, share = split_start_up(cost, max(exchange_tiers_ms(system, exchange)) * NS_PER_MS)
        for block, whole in pairwise((*exchange_blocks(system), len(names))):
            rails = (
                names[first + seat : first + whole : block]
                for first in range(0, len(names), whole)
                for seat in range(min(block, whole))
            )
            for members in (rail for rail in rails if len(rail) > 1):
                bw_gbs = system.bandwidth_bytes_per_s(block + 1) / 1e9
                calibration = CollectiveCalibration(
                    type="alltoall",
                    ranks=len(members),
                    algorithm="direct",
                    usable_bw_gbs=bw_gbs * share,
                    step_latency_ns=start_up_ns,
                    route_bw_gbs=bw_gbs,
                    route_latency_ns=system.node.p2p_latency * 1e9,
                )
                nbytes = exchange.bytes_leaving(block) * len(members) / (len(members) - 1)
                yield _collective("alltoall", members, nbytes, calibration if self._is_as_priced else None)


def _collective(
    kind: str, names: list[str], nbytes: float, calibration: CollectiveCalibration | None
) -> dict[str, Any]:
    request = {"type": kind, "ranks": list(map(glob.escape, names)), "nbytes": math.ceil(nbytes)}
    return request | ({"figures": calibration.model_dump()} if calibration else {})
