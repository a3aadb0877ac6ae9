"""The role that colours each block. A node has its kind's family, and a group has the role of the endpoints in it."""

from collections.abc import Iterable

import numpy as np

from aisim_gui.fabric.layout.floorplan import KIND_BITS, Floorplan
from aisim_gui.spec.core.columns import Flags, Ints
from aisim_gui.spec.topology.kinds import FAMILY_OF_KIND, MEMORY_KINDS, PE_KINDS
from aisim_gui.ui.widgets.theme import Theme


def _kinds_of(family: str) -> list[str]:
    return [kind for kind, own in FAMILY_OF_KIND.items() if own == family]


# A group has the first of these roles that any of its nodes gives it, with that role's family.
_GROUP_ROLES = (
    ("compute", "compute", [*_kinds_of("compute"), *PE_KINDS]),
    ("memory", "memory", MEMORY_KINDS),
    ("PCIe", "DMA and I/O", ["pcie_ep"]),
    ("Ethernet or NIC", "DMA and I/O", ["nic"]),
    ("control", "control", _kinds_of("control")),
    ("router only", "network", list(KIND_BITS)),
)
_FAMILY_OF_ROLE = {family: family for family in ("compute", "memory", "network", "DMA and I/O", "control")}
_FAMILY_OF_ROLE |= {role: family for role, family, _ in _GROUP_ROLES}
ROLES = tuple(_FAMILY_OF_ROLE)
_MAX_TILE_NODES = 8


def role_colour(theme: Theme, role: str) -> str:
    return theme.pcie_tile if role == "PCIe" else theme.families[_FAMILY_OF_ROLE[role]]


def legend_of(theme: Theme, roles: Iterable[int]) -> list[str]:
    """Name these roles, with one entry for each colour."""
    return list({role_colour(theme, ROLES[role]): ROLES[role] for role in sorted(roles, reverse=True)}.values())[::-1]


class Roles:
    """`of_block` indexes ROLES. `stands_out` marks the tiles whose siblings include tiles of another role."""

    def __init__(self, plan: Floorplan) -> None:
        self._plan = plan
        distinct, kinds = np.unique(plan.kinds, return_inverse=True)
        holds = [[kind for kind, bit in KIND_BITS.items() if bits & bit] for bits in distinct.tolist()]
        as_group = [next((role for role, _, own in _GROUP_ROLES if {*own} & {*held}), "network") for held in holds]
        as_node = [FAMILY_OF_KIND[held[0]] if held else "network" for held in holds]
        is_group = plan.place < 0
        self.of_block: Ints = np.array([list(map(ROLES.index, each)) for each in (as_node, as_group)])[
            1 * is_group, kinds
        ]
        tiles, among = np.flatnonzero(is_group)[1:], np.zeros(len(kinds), dtype=np.int64)
        np.bitwise_or.at(among, plan.parent[tiles], 1 << self.of_block[tiles])
        self.stands_out: Flags = is_group & (np.bitwise_count(among)[plan.parent] > 1) & (plan.depth > 0)

    def caption(self, group: int) -> str:
        """Say what a tile is: by the name of its one endpoint, such as dram, or else by its role."""
        plan = self._plan
        if plan.node_count[group] <= _MAX_TILE_NODES:
            nodes = plan.block_of_node[plan.nodes_in(group)].tolist()
            if len(endpoints := [node for node in nodes if ROLES[self.of_block[node]] != "network"]) == 1:
                return plan.short_name(endpoints[0])
        return ROLES[int(self.of_block[group])]
