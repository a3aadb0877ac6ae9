"""Public nccl-tests logs from many sites, and the collectives that reproduce them on the bundled systems."""

import csv
from dataclasses import dataclass
from pathlib import Path

from aisim_gui.design.loading import identify
from aisim_gui.experiments.graph_engine import GraphEngine
from aisim_gui.spec.system import load_system
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, CollectiveType, Timing
from aisim_gui.spec.topology.topology import NicTransport, Topology

BANDS = {
    "below 64 KiB": range(2**16),
    "to 4 MiB": range(2**16, 2**22),
    "to 64 MiB": range(2**22, 2**26),
    "above": range(2**26, 2**63),
}
_TRANSPORTS: dict[str, NicTransport] = {"RoCE": "roce", "EFA": "efa", "TCPXO": "ethernet"}


@dataclass(frozen=True, eq=False)
class Log:
    """One run of nccl-tests. A server is the GPUs that NVLink joins, so a GB200 rack counts as one."""

    site: str
    system: str
    servers: int
    ranks_per_server: int
    transport: NicTransport
    nic_gbs: float
    collective: CollectiveType
    rows: list[Timing]

    @property
    def is_rdma(self) -> bool:
        return self.servers > 1 and self.transport in ("infiniband", "roce")

    @property
    def network(self) -> NicTransport:
        """The setting that the log runs with. Users often leave it unsaid, so the default must serve RoCE too."""
        return "infiniband" if self.is_rdma else self.transport

    def ranks(self, topology: Topology) -> list[str]:
        """Return the first GPUs of each server."""
        gpus = [name for name, node in topology.nodes.items() if node.spec.kind == "gpu"]
        return [name for at, name in enumerate(gpus) if at % (len(gpus) // self.servers) < self.ranks_per_server]

    def topology(self) -> Topology:
        system = load_system(self.system)
        nic_key = system.bandwidth_key(system.gpus_per_domain + 1)
        changes = [f"node:{nic_key}={self.nic_gbs}e9", f"node:network={self.network}"] if self.servers > 1 else []
        return identify(self.system).topology(self.servers * system.gpus_per_domain, changes)

    def simulated_ns(self) -> list[float]:
        topology, times_ns = self.topology(), []
        engine, ranks = GraphEngine(topology), self.ranks(topology)
        for row in self.rows:
            handle = engine.submit({"type": self.collective, "nbytes": row.nbytes, "ranks": ranks})
            times_ns.append(engine.get_completion(handle)[1]["total_ns"])
        return times_ns


# Single figures from the README of coreweave/nccl-tests.
RACKS = [
    Log("coreweave", "gb200", racks, 72, "infiniband", 50, "all_reduce", [Timing(gibibytes * 2**30, time_ms * 1e6)])
    for racks, gibibytes, time_ms in ((1, 8, 20.3), (2, 8, 21.5), (20, 4, 24.8))
]


def read_logs(folder: Path) -> list[Log]:
    rows: dict[str, list[Timing]] = {}
    with (folder / "times.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if nbytes := int(row["nbytes"]):
                rows.setdefault(row["table"], []).append(Timing(nbytes, float(row["time_us"]) * 1e3))
    with (folder / "tables.csv").open(encoding="utf-8") as file:
        return [
            Log(
                table["site"],
                table["system"],
                int(table["nodes"]),
                int(table["gpus_per_node"]),
                _TRANSPORTS.get(table["fabric"], "infiniband"),
                float(table["nic_gbps_per_gpu"] or 0) / 8,
                COLLECTIVE_TYPES[COLLECTIVE_TYPES.index(table["collective"])],
                rows[table["table"]],
            )
            for table in csv.DictReader(file)
        ]
