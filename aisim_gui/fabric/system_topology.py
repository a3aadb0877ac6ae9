"""Expands a system file into a topology: servers with a host, GPUs, a switch and NICs, and the network between them."""

from collections import Counter
from itertools import chain
from typing import Any, NamedTuple

from aisim_gui.fabric.leaf_spine import LeafSpine
from aisim_gui.fabric.system_drawing import with_positions
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.core.validation import record_in
from aisim_gui.spec.system import MAX_GPUS, System
from aisim_gui.spec.system_ranges import with_unit
from aisim_gui.spec.system_sections import NodeSection
from aisim_gui.spec.topology.calibration import CollectiveCalibration, load_calibration
from aisim_gui.spec.topology.kinds import Kind
from aisim_gui.spec.topology.topology import Link, LinkSpec, Node, NodeSpec, Topology

# A system file does not say whether its switches reduce. NVSwitch does since Hopper, and the bandwidth tells it from
# PCIe, which is never this fast.
_FIRST_SM_WITH_REDUCING_SWITCH = 90
_MIN_NVSWITCH_BYTES_PER_S = 200e9
_LINK_PARAMETERS = ("intra_node_bw", "inter_node_bw", "inter_rack_bw", "pcie_bw", "p2p_latency")


class _Server(NamedTuple):
    rack: str  # the prefix of the ids in its rack
    name: str
    gpus: int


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
    builder = _Builder(system, count, any(row.algorithm == "in_switch" for row in collectives))
    is_hashed = bool(builder.network) and system.node.paths == "hashed"
    return Topology(
        system.name,
        with_positions(builder.nodes, builder.network, system.node.is_rack_one_domain),
        builder.links,
        description=f"{counted(count, 'GPU')} of {system.name}",
        routing="hashed" if is_hashed else "shortest",
        routing_origin="node.paths" if is_hashed else "default",
        collectives=collectives,
        nic_transport=system.node.network,
        parameters=_parameters(system.node, builder.has_network),
        gpu_parameters=tuple(
            (key, with_unit(key, value)) for key, value in system.gpu if isinstance(value, int | float)
        ),
    )


def _parameters(node: NodeSection, has_network: bool) -> tuple[tuple[str, Any], ...]:
    links = {key: _with_link_unit(key, value) for key in _LINK_PARAMETERS if (value := getattr(node, key))}
    network = {
        "fabric": node.fabric_kind,
        "oversubscription": f"{node.oversubscription or 1:.12g}",
        "paths": node.paths or "sprayed",
    }
    return tuple((links | network if has_network else links).items())


def _with_link_unit(key: str, si_value: float) -> str:
    return f"{si_value * 1e6:.12g} us" if key.endswith("latency") else f"{si_value / 1e9:.12g} GB/s"


def _servers(node: NodeSection, gpus: int) -> list[_Server]:
    rack_size, servers = node.num_gpus_per_rack or gpus, []
    for number, first in enumerate(range(0, gpus, rack_size)):
        rack, in_rack = f"rack{number}." if node.num_gpus_per_rack else "", min(rack_size, gpus - first)
        for index, before in enumerate(range(0, in_rack, node.num_gpus_per_node)):
            servers.append(_Server(rack, f"{rack}node{index}", min(node.num_gpus_per_node, in_rack - before)))
    return servers


class _Builder:
    """Builds the nodes and links. `network` is the leaves and spines, if the outermost tier has them."""

    def __init__(self, system: System, gpus: int, measured_to_reduce: bool) -> None:
        """With `measured_to_reduce`, each server's switch reduces at any bandwidth."""
        self.nodes: dict[str, Node] = {}
        self.links: list[Link] = []
        self._system, self._node, self._measured_to_reduce = system, system.node, measured_to_reduce
        self._written = record_in(system.written, "node")
        self._link_specs: dict[tuple[str, bool, float], tuple[LinkSpec, Record]] = {}
        self._specs: dict[tuple[Kind, bool, bool], tuple[NodeSpec, Record]] = {}
        node, servers = system.node, _servers(system.node, gpus)
        self._outer_key = system.bandwidth_key((node.num_gpus_per_rack or 0) + node.num_gpus_per_node + 1)
        self.has_network = gpus > (node.num_gpus_per_rack or node.num_gpus_per_node)
        self.network = None
        if self.has_network and node.fabric_kind != "non_blocking":
            self.network = LeafSpine(node, tuple(node.nic_of(server.gpus - 1) + 1 for server in servers))
            self._add_leaves_and_spines(self.network)
        elif self.has_network and node.num_gpus_per_rack:
            self._add("spine", "switch")
        in_rack = Counter(server.rack for server in servers)
        for number, server in enumerate(servers):
            rack_switch = None
            if in_rack[server.rack] > 1 and (server.rack or not self.network):  # leaves replace the outermost switch
                rack_switch = self._add(f"{server.rack}switch", "switch", self._reduces_at(node.inter_node_bw))
            self._add_server(number, server, rack_switch)

    def _add_leaves_and_spines(self, network: LeafSpine) -> None:
        for spine in network.spines:
            self._add(spine, "switch", delays=True)
        for leaf in chain.from_iterable(network.pods):
            self._add(leaf, "switch", delays=True)
            for spine in network.spines:
                self._add_link(leaf, spine, self._outer_key, lanes=network.uplink_lanes / len(network.spines))

    def _add_server(self, number: int, server: _Server, rack_switch: str | None) -> None:
        node, name = self._node, server.name
        host = self._add(f"{name}.host", "cpu")
        switch = self._add(f"{name}.switch", "switch", self._measured_to_reduce or self._reduces_at(node.intra_node_bw))
        # In a rack-wide domain, all of a GPU's traffic in the rack shares one link. If each GPU's way out of the server
        # is narrower than that link, the two part at a bridge.
        is_tapered = node.is_rack_one_domain and node.inter_node_bw < node.intra_node_bw
        if rack_switch and node.is_rack_one_domain and not is_tapered:
            self._add_link(switch, rack_switch, "inter_node_bw", lanes=server.gpus)
        for index in range(server.gpus):
            gpu = self._add(f"{name}.gpu{index}", "gpu")
            if rack_switch and is_tapered:
                bridge = self._add(f"{name}.nvlink{index}", "bridge")
                self._add_link(gpu, bridge, "intra_node_bw", half_p2p=True)
                self._add_link(bridge, switch, "intra_node_bw")
                self._add_link(bridge, rack_switch, "inter_node_bw")
            else:
                self._add_link(gpu, switch, "intra_node_bw", half_p2p=True)
            # Each GPU gets its own port, so that no route between two GPUs uses PCIe.
            port = self._add(f"{name}.pcie{index}", "pcie_ep")
            self._add_link(host, port, "pcie_bw")
            self._add_link(port, gpu, "pcie_bw")
            if rack_switch or self.has_network:
                self._connect_nic(gpu, number, name, node.nic_of(index), rack_switch)

    def _connect_nic(self, gpu: str, server: int, server_name: str, index: int, rack_switch: str | None) -> None:
        """Link a GPU to its NIC. The first GPU of a NIC also adds the NIC and its cables."""
        node, nic = self._node, f"{server_name}.nic{index}"
        cables = {rack_switch: "inter_node_bw"} if rack_switch and not node.is_rack_one_domain else {}
        if self.network:
            cables[self.network.leaf_of(server, index)] = self._outer_key
        elif "spine" in self.nodes:
            cables["spine"] = self._outer_key
        widest = max(cables.values(), key=lambda key: getattr(node, key), default=self._outer_key)
        self._add_link(gpu, nic, widest, half_p2p=True)
        if nic not in self.nodes:
            # A shared NIC is behind a PCIe switch. Its delay also keeps the NIC's own GPUs on NVLink.
            self._add(nic, "nic", delays=node.nic_share < 1)
            for switch, key in cables.items():
                self._add_link(nic, switch, key)

    def _reduces_at(self, bytes_per_s: float) -> bool:
        is_recent = (self._system.gpu.sm_version or 0) >= _FIRST_SM_WITH_REDUCING_SWITCH
        return is_recent and bytes_per_s >= _MIN_NVSWITCH_BYTES_PER_S

    def _add(self, node_id: str, kind: Kind, reduces: bool = False, delays: bool = False) -> str:
        """Add a node. With `delays`, its overhead is switch_latency."""
        if (kind, reduces, delays) not in self._specs:
            values: dict[str, Any] = {"reduces": True} if reduces else {}
            written = self._written.holding([("kind", kind)])
            if kind == "gpu" and (die := self._system.gpu.die):
                values["die"] = die
                written = record_in(self._system.written, "gpu").holding([("kind", kind), ("die", die)])
            if delays:
                values["overhead_ns"], written["overhead_ns"] = (
                    round(self._node.switch_latency * 1e9, 9),
                    "node.switch_latency",
                )
            self._specs[kind, reduces, delays] = NodeSpec(kind=kind, **values), written
        spec, written = self._specs[kind, reduces, delays]
        self.nodes[node_id] = Node(node_id, spec, None, written)
        return node_id

    def _add_link(self, src: str, dst: str, key: str, half_p2p: bool = False, lanes: float = 1) -> None:
        """Add a link. Every route between two GPUs has two `half_p2p` links, so it pays p2p_latency once."""
        if (entry := (key, half_p2p, lanes)) not in self._link_specs:
            node, written = self._node, Record((), self._written.file, self._written.line)
            values: dict[str, float] = {}
            if (bytes_per_s := getattr(node, key)) is not None:
                values["bw_gbs"], written["bw_gbs"] = lanes * bytes_per_s / 1e9, f"node.{key}"
                written["bw_gbs"] += f" × {lanes:.4g}" if lanes != 1 else ""
                written.key_lines["bw_gbs"] = self._written.line_of(key)
            if (share := getattr(node, share_key := key.replace("_bw", "_copy_efficiency"), 1)) != 1:
                values["copy_efficiency"], written["copy_efficiency"] = share, f"node.{share_key}"
                written.key_lines["copy_efficiency"] = self._written.line_of(share_key)
            if half_p2p and node.p2p_latency:
                values["latency_ns"], written["latency_ns"] = (
                    round(node.p2p_latency * 1e9 / 2, 9),
                    "node.p2p_latency / 2",
                )
                written.key_lines["latency_ns"] = self._written.line_of("p2p_latency")
            self._link_specs[entry] = LinkSpec().model_copy(update=values), written
        self.links.append(Link(src, dst, *self._link_specs[entry]))
