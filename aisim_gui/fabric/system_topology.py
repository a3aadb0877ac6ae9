"""A system file as a topology: racks of nodes, each with a host, GPUs, a switch and a NIC for every GPU."""

from aisim_gui.fabric.system_drawing import drawn
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.core.validation import record_in
from aisim_gui.spec.system import MAX_GPUS, System
from aisim_gui.spec.system_ranges import with_unit
from aisim_gui.spec.topology.calibration import CollectiveFigures, load_calibration
from aisim_gui.spec.topology.kinds import Kind
from aisim_gui.spec.topology.topology import Link, LinkSpec, Node, NodeSpec, Topology

# A system file does not say whether its switches reduce. NVSwitch has since Hopper, and no PCIe link is this fast.
_FIRST_SM_WITH_REDUCING_SWITCH = 90
_LEAST_SWITCHED_BYTES_PER_S = 200e9
_LINK_FIGURES = ("intra_node_bw", "inter_node_bw", "inter_rack_bw", "pcie_bw", "p2p_latency")


def system_topology(
    system: System, gpus: int | None = None, collectives: tuple[CollectiveFigures, ...] | None = None
) -> Topology:
    """`gpus` sizes it; the default is one rack, else one node. `collectives` replace its calibration file's."""
    per_node, per_rack = system.node.num_gpus_per_node, system.node.num_gpus_per_rack
    count = (per_rack or per_node) if gpus is None else gpus
    if not 1 <= count <= MAX_GPUS:
        key = "--gpus" if gpus is not None else "num_gpus_per_rack" if per_rack else "num_gpus_per_node"
        raise InputError(Problem(system.written.file, 0, key, f"must be from 1 to {MAX_GPUS:,}, found {count:,}"))
    if collectives is None:
        collectives = load_calibration(path) if (path := system.calibration_file) else ()
    builder = _Builder(system, any(figures.algorithm == "in_switch" for figures in collectives))
    rack_size = per_rack or count
    spine = builder.add("spine", "switch") if count > rack_size else None
    for rack, first in enumerate(range(0, count, rack_size)):
        prefix, in_rack = f"rack{rack}." if per_rack else "", min(rack_size, count - first)
        switch = builder.add_switch(f"{prefix}switch", system.node.inter_node_bw) if in_rack > per_node else None
        for node, first_in_rack in enumerate(range(0, in_rack, per_node)):
            builder.add_server(f"{prefix}node{node}", min(per_node, in_rack - first_in_rack), switch, spine)
    nodes = drawn(builder.nodes, per_node)
    return Topology(
        system.name,
        nodes,
        builder.links,
        description=f"{counted(count, 'GPU')} of {system.name}",
        collectives=collectives,
        parameters=tuple(
            (key, _link_figure(key, value)) for key in _LINK_FIGURES if (value := getattr(system.node, key))
        ),
        gpu_figures=tuple((key, with_unit(key, value)) for key, value in system.gpu if isinstance(value, int | float)),
    )


def _link_figure(key: str, si_value: float) -> str:
    return f"{si_value * 1e6:.12g} us" if key.endswith("latency") else f"{si_value / 1e9:.12g} GB/s"


class _Builder:
    def __init__(self, system: System, was_seen_to_reduce: bool) -> None:
        """A node's switch that `was_seen_to_reduce` in measurements does so whatever its links' rate."""
        self._was_seen_to_reduce = was_seen_to_reduce
        self.nodes: dict[str, Node] = {}
        self.links: list[Link] = []
        self._system = system
        self._written = record_in(system.written, "node")
        self._figures: dict[tuple[str, bool], tuple[LinkSpec, Record]] = {}
        self._specs: dict[Kind, tuple[NodeSpec, Record]] = {}

    def add(self, node_id: str, kind: Kind) -> str:
        if kind not in self._specs:
            self._specs[kind] = NodeSpec(kind=kind), self._written.holding([("kind", kind)])
        spec, written = self._specs[kind]
        self.nodes[node_id] = Node(node_id, spec, None, written)
        return node_id

    def add_switch(self, node_id: str, bytes_per_s: float, reduces: bool = False) -> str:
        self.add(node_id, "switch")
        is_recent = (self._system.gpu.sm_version or 0) >= _FIRST_SM_WITH_REDUCING_SWITCH
        if reduces or (is_recent and bytes_per_s >= _LEAST_SWITCHED_BYTES_PER_S):
            self.nodes[node_id] = self.nodes[node_id]._replace(spec=NodeSpec(kind="switch", reduces=True))
        return node_id

    def add_server(self, name: str, gpus: int, rack_switch: str | None, spine: str | None) -> None:
        node = self._system.node
        rack_key = self._system.bandwidth_key((node.num_gpus_per_rack or 0) + node.num_gpus_per_node + 1)
        nic_key = max("inter_node_bw", rack_key if spine else "inter_node_bw", key=lambda key: getattr(node, key))
        host = self.add(f"{name}.host", "cpu")
        switch = self.add_switch(f"{name}.switch", node.intra_node_bw, self._was_seen_to_reduce)
        for index in range(gpus):
            gpu = self.add(f"{name}.gpu{index}", "gpu")
            self._join(gpu, switch, "intra_node_bw", half_p2p=True)
            # A port of its own for each GPU keeps PCIe from being a way between two GPUs.
            port = self.add(f"{name}.pcie{index}", "pcie_ep")
            self._join(host, port, "pcie_bw")
            self._join(port, gpu, "pcie_bw")
            if rack_switch or spine:
                nic = self.add(f"{name}.nic{index}", "nic")
                self._join(gpu, nic, nic_key, half_p2p=True)
                if rack_switch:
                    self._join(nic, rack_switch, "inter_node_bw")
                if spine:
                    self._join(nic, spine, rack_key)

    def _join(self, src: str, dst: str, key: str, half_p2p: bool = False) -> None:
        """Every route between two GPUs has two links with `half_p2p`, so it pays p2p_latency once."""
        if (key, half_p2p) not in self._figures:
            node, written = self._system.node, Record((), self._written.file, self._written.line)
            figures: dict[str, float] = {}
            if (bytes_per_s := getattr(node, key)) is not None:
                figures["bw_gbs"], written["bw_gbs"] = bytes_per_s / 1e9, f"node.{key}"
                written.key_lines["bw_gbs"] = self._written.line_of(key)
            if half_p2p and node.p2p_latency:
                figures["latency_ns"], written["latency_ns"] = (
                    round(node.p2p_latency * 1e9 / 2, 9),
                    "node.p2p_latency / 2",
                )
                written.key_lines["latency_ns"] = self._written.line_of("p2p_latency")
            self._figures[key, half_p2p] = LinkSpec().model_copy(update=figures), written
        self.links.append(Link(src, dst, *self._figures[key, half_p2p]))
