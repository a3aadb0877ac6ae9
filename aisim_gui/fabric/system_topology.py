"""Expands a system file into a topology: racks of servers, each with a host, GPUs, a switch and a NIC per GPU."""

from aisim_gui.fabric.system_drawing import with_positions
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.core.validation import record_in
from aisim_gui.spec.system import MAX_GPUS, System
from aisim_gui.spec.system_ranges import with_unit
from aisim_gui.spec.topology.calibration import CollectiveCalibration, load_calibration
from aisim_gui.spec.topology.kinds import Kind
from aisim_gui.spec.topology.topology import Link, LinkSpec, Node, NodeSpec, Topology

# A system file does not say whether its switches reduce. NVSwitch does since Hopper, and the bandwidth tells it from
# PCIe, which is never this fast.
_FIRST_SM_WITH_REDUCING_SWITCH = 90
_MIN_NVSWITCH_BYTES_PER_S = 200e9
_LINK_PARAMETERS = ("intra_node_bw", "inter_node_bw", "inter_rack_bw", "pcie_bw", "p2p_latency")


def system_topology(
    system: System, gpus: int | None = None, collectives: tuple[CollectiveCalibration, ...] | None = None
) -> Topology:
    """Return the system's topology with `gpus` GPUs. The default is one rack, or one server if there are no racks.

    `collectives` replaces the rows of the system's calibration file.
    """
    per_node, per_rack = system.node.num_gpus_per_node, system.node.num_gpus_per_rack
    count = (per_rack or per_node) if gpus is None else gpus
    if not 1 <= count <= MAX_GPUS:
        key = "--gpus" if gpus is not None else "num_gpus_per_rack" if per_rack else "num_gpus_per_node"
        raise InputError(Problem(system.written.file, 0, key, f"must be from 1 to {MAX_GPUS:,}, found {count:,}"))
    if collectives is None:
        collectives = load_calibration(path) if (path := system.calibration_file) else ()
    builder = _Builder(system, any(row.algorithm == "in_switch" for row in collectives))
    rack_size = per_rack or count
    spine = builder.add("spine", "switch") if count > rack_size else None
    for rack, first in enumerate(range(0, count, rack_size)):
        prefix, in_rack = f"rack{rack}." if per_rack else "", min(rack_size, count - first)
        switch = builder.add_switch(f"{prefix}switch", system.node.inter_node_bw) if in_rack > per_node else None
        for node, first_in_rack in enumerate(range(0, in_rack, per_node)):
            builder.add_server(f"{prefix}node{node}", min(per_node, in_rack - first_in_rack), switch, spine)
    nodes = with_positions(builder.nodes, per_node)
    return Topology(
        system.name,
        nodes,
        builder.links,
        description=f"{counted(count, 'GPU')} of {system.name}",
        collectives=collectives,
        nic_transport=system.node.network,
        parameters=tuple(
            (key, _with_link_unit(key, value)) for key in _LINK_PARAMETERS if (value := getattr(system.node, key))
        ),
        gpu_parameters=tuple(
            (key, with_unit(key, value)) for key, value in system.gpu if isinstance(value, int | float)
        ),
    )


def _with_link_unit(key: str, si_value: float) -> str:
    return f"{si_value * 1e6:.12g} us" if key.endswith("latency") else f"{si_value / 1e9:.12g} GB/s"


class _Builder:
    def __init__(self, system: System, measured_to_reduce: bool) -> None:
        """Start an empty topology. With `measured_to_reduce`, each server's switch reduces at any bandwidth."""
        self._measured_to_reduce = measured_to_reduce
        self.nodes: dict[str, Node] = {}
        self.links: list[Link] = []
        self._system = system
        self._written = record_in(system.written, "node")
        self._link_specs: dict[tuple[str, bool, int], tuple[LinkSpec, Record]] = {}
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
        if reduces or (is_recent and bytes_per_s >= _MIN_NVSWITCH_BYTES_PER_S):
            self.nodes[node_id] = self.nodes[node_id]._replace(spec=NodeSpec(kind="switch", reduces=True))
        return node_id

    def add_server(self, name: str, gpus: int, rack_switch: str | None, spine: str | None) -> None:
        node = self._system.node
        rack_key = self._system.bandwidth_key((node.num_gpus_per_rack or 0) + node.num_gpus_per_node + 1)
        nic_key = max("inter_node_bw", rack_key if spine else "inter_node_bw", key=lambda key: getattr(node, key))
        if node.is_rack_one_domain:
            nic_key = rack_key
        host = self.add(f"{name}.host", "cpu")
        switch = self.add_switch(f"{name}.switch", node.intra_node_bw, self._measured_to_reduce)
        # In a rack-wide domain, all of a GPU's traffic in the rack shares one link. If each GPU's way out of the server
        # is narrower than that link, the two part at a bridge.
        is_tapered = node.is_rack_one_domain and node.inter_node_bw < node.intra_node_bw
        if rack_switch and node.is_rack_one_domain and not is_tapered:
            self._add_link(switch, rack_switch, "inter_node_bw", lanes=gpus)
        for index in range(gpus):
            gpu = self.add(f"{name}.gpu{index}", "gpu")
            if rack_switch and is_tapered:
                bridge = self.add(f"{name}.nvlink{index}", "bridge")
                self._add_link(gpu, bridge, "intra_node_bw", half_p2p=True)
                self._add_link(bridge, switch, "intra_node_bw")
                self._add_link(bridge, rack_switch, "inter_node_bw")
            else:
                self._add_link(gpu, switch, "intra_node_bw", half_p2p=True)
            # Each GPU gets its own port, so that no route between two GPUs uses PCIe.
            port = self.add(f"{name}.pcie{index}", "pcie_ep")
            self._add_link(host, port, "pcie_bw")
            self._add_link(port, gpu, "pcie_bw")
            if rack_switch or spine:
                nic = self.add(f"{name}.nic{index}", "nic")
                self._add_link(gpu, nic, nic_key, half_p2p=True)
                if rack_switch and not node.is_rack_one_domain:
                    self._add_link(nic, rack_switch, "inter_node_bw")
                if spine:
                    self._add_link(nic, spine, rack_key)

    def _add_link(self, src: str, dst: str, key: str, half_p2p: bool = False, lanes: int = 1) -> None:
        """Add a link. Every route between two GPUs has two `half_p2p` links, so it pays p2p_latency once."""
        if (key, half_p2p, lanes) not in self._link_specs:
            node, written = self._system.node, Record((), self._written.file, self._written.line)
            values: dict[str, float] = {}
            if (bytes_per_s := getattr(node, key)) is not None:
                values["bw_gbs"], written["bw_gbs"] = lanes * bytes_per_s / 1e9, f"node.{key}"
                written["bw_gbs"] += f" × {lanes}" if lanes > 1 else ""
                written.key_lines["bw_gbs"] = self._written.line_of(key)
            if half_p2p and node.p2p_latency:
                values["latency_ns"], written["latency_ns"] = (
                    round(node.p2p_latency * 1e9 / 2, 9),
                    "node.p2p_latency / 2",
                )
                written.key_lines["latency_ns"] = self._written.line_of("p2p_latency")
            self._link_specs[key, half_p2p, lanes] = LinkSpec().model_copy(update=values), written
        self.links.append(Link(src, dst, *self._link_specs[key, half_p2p, lanes]))
