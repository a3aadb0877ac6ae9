"""Timing an operator by simulating it on a chip's PEs. No measured table is read."""

import glob
from collections.abc import Sequence
from typing import Any

from aisim_gui.engine.simulation import Simulation
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.operators.calibration import NS_PER_MS
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.four_times import Estimate
from aisim_gui.spec.mapping import AUTO
from aisim_gui.spec.operators import Operator
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.demand import demand_of
from aisim_gui.spec.workload.entries import Entries, read_entry
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import Workload


def tiled_launch(fabric: Fabric, operator: Operator, pes: Sequence[str] | None = None) -> dict[str, Any]:
    """Return the keys of a launch that tiles an operator over these PEs, or over all."""
    mapping: dict[str, Any] = {"memory": "hbm"} if _has_local_memories(fabric) else {}
    if pes:
        mapping["pes"] = list(map(glob.escape, pes))
    return {"type": "kernel_launch", "operator": operator.model_dump(), "mapping": mapping or AUTO}


def _has_local_memories(fabric: Fabric) -> bool:
    """Whether groups of PEs have HBM of their own, which nothing interleaves. Operands then lie in the nearest."""
    first = next(iter(fabric.nodes_of_kind.get("pe_dma", ())), None)
    if fabric.memories or first is None:
        return False
    return len(fabric.closest_in_hierarchy("hbm", fabric.names[first])) < len(fabric.nodes_of_kind.get("hbm", ()))


class Die:
    """An idle chip that runs one operator at a time. Each distinct operator is simulated once."""

    def __init__(self, topology: Topology) -> None:
        self.name, self.fabric = topology.name, Fabric(topology)
        self._router = Router(self.fabric)
        self._known: dict[Operator, Estimate] = {}

    def time(self, operator: Operator) -> Estimate:
        """Time one run of an operator, or say why the chip cannot run it."""
        if operator.communicates:
            return Estimate(None, "it runs between chips, not on a die")
        if operator not in self._known:
            try:
                self._known[operator] = self._simulate(operator)
            except InputError as error:
                self._known[operator] = Estimate.refused(error)
        return self._known[operator]

    def _simulate(self, operator: Operator) -> Estimate:
        entry = read_entry(
            as_record({"id": operator.op, **tiled_launch(self.fabric, operator)}, self.name), operator.op
        )
        workload, topology = Workload(operator.op, Entries((entry,))), self.fabric.topology
        simulation = Simulation(self._router, with_loads=False)
        simulation.add(demand_of(workload, topology.nodes, memories=topology.memories))
        return Estimate(
            simulation.run().transactions.total_ns.item(0) / NS_PER_MS, f"tiled over the PEs of {self.name}"
        )
