"""Public nccl-tests logs from many sites, and the collectives that reproduce them on the bundled systems."""

import csv
from dataclasses import dataclass
from pathlib import Path

from aisim_gui.design.loading import identify
from aisim_gui.experiments.graph_engine import GraphEngine
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, CollectiveType, Timing
from aisim_gui.spec.topology.topology import NicTransport, Topology

BANDS = {
    "below 64 KiB": range(2**16),
    "to 4 MiB": range(2**16, 2**22),
    "to 64 MiB": range(2**22, 2**26),
    "above": range(2**26, 2**63),
}
_TRANSPORTS: dict[str, NicTransport] = {"RoCE": "roce", "EFA": "efa", "TCPXO": "ethernet"}
_GPUS_PER_SERVER = 8


@dataclass(frozen=True, eq=False)
class Log:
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
    def ranks(self) -> list[str]:
        return [f"node{server}.gpu{seat}" for server in range(self.servers) for seat in range(self.ranks_per_server)]

    def topology(self, transport: NicTransport) -> Topology:
        changes = [f"node:inter_node_bw={self.nic_gbs}e9", f"node:network={transport}"] if self.servers > 1 else []
        return identify(self.system).topology(self.servers * _GPUS_PER_SERVER, changes)

    def simulated_ns(self, transport: NicTransport) -> list[float]:
        engine, times_ns = GraphEngine(self.topology(transport)), []
        for row in self.rows:
            handle = engine.submit({"type": self.collective, "nbytes": row.nbytes, "ranks": self.ranks})
            times_ns.append(engine.get_completion(handle)[1]["total_ns"])
        return times_ns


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
