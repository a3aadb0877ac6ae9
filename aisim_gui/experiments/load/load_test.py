"""`LoadTest`: a chip, a traffic and an engine, ready to be run at any rate in any process."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aisim_gui.engine.packets.wiring import Wiring, wiring_of
from aisim_gui.experiments.load.patterns import default_pattern, traffic_of_pattern
from aisim_gui.experiments.load.results import Bench, LoadCurve, LoadPoint
from aisim_gui.experiments.load.traffic import Payloads, Traffic, default_ends, traffic_of_payloads, traffic_of_table
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.topology.routers import EngineName
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.topology.traffic import Pattern

if TYPE_CHECKING:
    from aisim_gui.formats.source import Source

MIN_CYCLES, MAX_CYCLES = 100, 10**8
_NO_QUEUES = dict.fromkeys(("channels", "slots", "live_transfers", "outstanding_bytes", "read_issue_ns"))
_NO_QUEUES |= {"issue_ns": 0.0, "acknowledged_writes": False}


@dataclass(frozen=True, eq=False)
class LoadTest:
    """`offered` is a pattern, the text of a Noxim table, the transfers of a run, or None for the chip's own pattern.

    `cycles` is the length of each run. Without it, `effort` scales a default that suits the chip.
    """

    topology: Topology
    engine: EngineName
    offered: "Pattern | Source | Payloads | None" = None
    cycles: int | None = None
    effort: float = 1.0

    def __post_init__(self) -> None:
        if self.cycles is not None and not MIN_CYCLES <= self.cycles <= MAX_CYCLES:
            cause = f"must be from {MIN_CYCLES} to {MAX_CYCLES:,}, found {self.cycles:,}"
            raise InputError(Problem("", 0, "cycles", cause))

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def fabric(self) -> Fabric:
        """The chip. Single packets test its network alone, so they skip the queues and rules for whole transfers."""
        topology = replace(self.topology, engine=self.engine)
        if not isinstance(self.offered, Payloads):
            nodes = {
                name: node._replace(spec=node.spec.model_copy(update=_NO_QUEUES))
                for name, node in topology.nodes.items()
                if any(getattr(node.spec, key) for key in _NO_QUEUES)
            }
            topology = replace(topology, nodes=topology.nodes | nodes, head_rules=())
        return Fabric(topology)

    @cached_property
    def wiring(self) -> Wiring:
        return wiring_of(self.fabric, checks_delays=self.engine == "packets")

    @cached_property
    def traffic(self) -> Traffic:
        offered, fabric = self.offered or default_pattern(self.fabric), self.fabric
        if isinstance(offered, Pattern):
            return traffic_of_pattern(fabric, self.wiring, offered)
        if isinstance(offered, Payloads):
            if not len(offered.source):
                raise InputError(Problem("", 0, "traffic", "the workload moves no bytes, so it offers no load"))
            return traffic_of_payloads(fabric, self.wiring, "workload", offered)
        from aisim_gui.formats.noxim import read_flows

        flows = read_flows(offered, len(default_ends(fabric)[0]))
        return traffic_of_table(fabric, self.wiring, Path(offered.file).name, flows)

    @cached_property
    def bench(self) -> Bench:
        router, traffic = Router(self.fabric), self.traffic
        if self.engine == "packets" and not traffic.payloads:
            from aisim_gui.experiments.load.packet_bench import PacketBench

            return PacketBench(router, self.wiring, traffic, self.cycles, self.effort)
        from aisim_gui.experiments.load.transfer_bench import TransferBench

        return TransferBench(router, self.wiring, traffic, self.engine, self.cycles, self.effort)

    def curve_of(self, points: Iterable[LoadPoint], saturation: float | None) -> LoadCurve:
        name, full_gbs, bench = self.traffic.name, self.traffic.full_gbs, self.bench
        return LoadCurve(self.engine, name, full_gbs, bench.zero_load_ns, saturation, tuple(points), bench.warning)
