"""The keys that describe the network between a system's servers, with their defaults filled in."""

from dataclasses import dataclass
from typing import get_args

from aisim_gui.design.chip import Chip
from aisim_gui.spec.system import read_system, system_overrides_in, with_system_overrides
from aisim_gui.spec.system_sections import FabricKind, Paths
from aisim_gui.spec.topology.parameter_text import format_parameter
from aisim_gui.spec.topology.topology import NicTransport

# key -> its label, and its meaning
_KEYS = {
    "fabric": (
        "Fabric",
        "In a fat tree, neighbouring nodes share a leaf. With rails, NICs of the same number do.",
    ),
    "oversubscription": ("Oversubscription", "A leaf's bandwidth down to its NICs, over that up to the spines."),
    "paths": ("Paths", "A sprayed transfer uses every uplink. A hashed one takes one uplink, and may collide there."),
    "nodes_per_leaf": ("Nodes per leaf", "How many nodes reach each other without a spine."),
    "switch_latency": ("Switch latency", "The delay of each leaf and spine."),
    "nics_per_node": ("NICs per node", "With fewer NICs than GPUs, neighbouring GPUs share one."),
    "network": ("Transport", "It sets the latency of a collective's steps between nodes."),
}
_NAMES = {"fabric": get_args(FabricKind), "paths": get_args(Paths), "network": get_args(NicTransport)}
_OF_LEAVES = ("oversubscription", "paths", "nodes_per_leaf", "switch_latency")


@dataclass(frozen=True)
class FabricParameter:
    """A key under a system's `node`. `values` are worth trying, and are the only valid ones if it `is_name`."""

    key: str
    text: str
    origin: str
    values: tuple[str, ...]

    @property
    def label(self) -> str:
        return _KEYS[self.key][0]

    @property
    def meaning(self) -> str:
        return _KEYS[self.key][1]

    @property
    def is_name(self) -> bool:
        return self.key in _NAMES

    @property
    def target(self) -> str:
        return f"node:{self.key}"


def fabric_parameters(chip: Chip) -> dict[str, FabricParameter]:
    """Describe the keys that apply to the chip. There are none unless it is a system that is large enough for NICs."""
    if chip.system is None or "fabric" not in dict(chip.topology.parameters):
        return {}
    system = with_system_overrides(read_system(chip.system), system_overrides_in(chip.options.overrides))
    node, written = system.node, system.written["node"]
    gpus, per_leaf = node.num_gpus_per_node, node.servers_per_leaf
    found = {
        "fabric": (node.fabric_kind, ()),
        "oversubscription": (f"{node.oversubscription or 1:g}:1", (1, 2, 4, 8)),
        "paths": (dict(chip.topology.parameters)["paths"], ()),
        "nodes_per_leaf": (per_leaf, sorted({max(per_leaf // 2, 1), per_leaf, 2 * per_leaf, 4 * per_leaf})),
        "switch_latency": (format_parameter(node.switch_latency, "s"), ("100 ns", "300 ns", "1 us")),
        "nics_per_node": (node.nics_per_node or gpus, sorted({max(gpus >> halvings, 1) for halvings in range(4)})),
        "network": (node.network, ()),
    }
    origins = {key: f"line {line}" if (line := written.line_of(key)) else "edited" for key in written if written[key]}
    return {
        key: FabricParameter(key, str(now), origins.get(key, "default"), _NAMES.get(key) or tuple(map(str, values)))
        for key, (now, values) in found.items()
        if node.fabric_kind != "non_blocking" or key not in _OF_LEAVES
    }
