"""The ranks of a collective on their fabric: their groups and their reducing switches."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from aisim_gui.engine.planning.collectives.levels import Level, Levels
from aisim_gui.engine.planning.collectives.nesting import Group, grouped
from aisim_gui.engine.planning.collectives.plan import MAX_CHANNELS
from aisim_gui.engine.planning.collectives.team_router import TeamRouter
from aisim_gui.engine.planning.collectives.wiring import Wiring
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.topology.kinds import ACCELERATOR_KINDS

_MAX_RAILS = 144


def accelerators(fabric: Fabric) -> list[int]:
    """Return the accelerator nodes, such as GPUs. If there are none, return the first `pe_dma` of each PE."""
    if whole := sorted(node for kind in ACCELERATOR_KINDS for node in fabric.nodes_of_kind.get(kind, ())):
        return whole
    firsts: dict[str, int] = {}
    for node in fabric.nodes_of_kind.get("pe_dma", ()):
        firsts.setdefault(fabric.names[node].rpartition(".")[0] or fabric.names[node], node)
    return list(firsts.values())


def first_accelerators(fabric: Fabric, rank_count: int) -> list[int]:
    nodes = accelerators(fabric)
    if not 1 <= rank_count <= len(nodes):
        cause = f"asks for {rank_count:,}, and this has {counted(len(nodes), 'accelerator')}"
        raise InputError(Problem(fabric.topology.name, 0, "ranks", cause))
    return nodes[:rank_count]


def wiring_of(router: Router) -> Wiring:
    return Wiring(router, accelerators(router.fabric))


class Team:
    """The ranks of one collective. `nodes[rank]` is a rank's node."""

    def __init__(self, wiring: Wiring, nodes: Sequence[int]) -> None:
        self.wiring, self.router, self.fabric = wiring, wiring.router, wiring.fabric
        self.nodes, self._node_column = nodes, np.array(nodes)
        self._members = frozenset(nodes)
        self.routing = TeamRouter(wiring, nodes)

    def are_linked(self, rank: int, other: int) -> bool:
        return self.nodes[other] in self.wiring.links[self.nodes[rank]]

    @cached_property
    def has_gpus(self) -> bool:
        return all(self.fabric.nodes[node].spec.kind in ACCELERATOR_KINDS for node in self.nodes)

    @cached_property
    def has_linked_ranks(self) -> bool:
        return any(not self._members.isdisjoint(self.wiring.links[node]) for node in self.nodes)

    @cached_property
    def attachments(self) -> list[int]:
        """Return, for each rank, its forwarding neighbour with the most neighbours, or its own node if it has none."""
        links, forwarders = self.wiring.links, self.wiring.forwarders
        return [
            max((end for end in links[node] if end in forwarders), key=lambda end: len(links[end]), default=node)
            for node in self.nodes
        ]

    @cached_property
    def domain_count(self) -> int:
        """The number of groups of ranks that reach each other only through NICs."""
        return len(np.unique(self._levels.domain[self._node_column])) if "nic" in self.fabric.nodes_of_kind else 1

    @property
    def whole(self) -> Group:
        return self._nesting[0]

    @property
    def servers(self) -> list[Group]:
        """The groups between which rails run. Those of one rack or pod are adjacent."""
        return self._nesting[1]

    @cached_property
    def rail_count(self) -> int:
        return min(max(len(server.ranks) for server in self.servers), _MAX_RAILS) if len(self.servers) > 1 else 1

    @cached_property
    def reducing_switches(self) -> list[int]:
        """The nearest of the reducing switches that every rank reaches both ways."""
        return self._nearest_switches([range(len(self.nodes))], [self.wiring.reducers])[0][:MAX_CHANNELS]

    @cached_property
    def server_switches(self) -> list[int]:
        """A reducing switch for each server of several ranks, or nothing if any of them has none."""
        shared = [server.ranks for server in self.servers if len(server.ranks) > 1]
        reducers, level = self.wiring.reducers, self._server_level
        if len(self.servers) == 1 or not shared or level is None:
            return []
        inside = {level[reducers[rows[0]]]: reducers[rows] for rows in grouped(level[reducers].tolist())}
        found = self._nearest_switches(
            shared, [inside.get(level[self.nodes[each[0]]], reducers[:0]) for each in shared]
        )
        return [switches[0] for switches in found] if all(found) else []

    def _nearest_switches(self, groups: Sequence[Sequence[int]], options: Sequence[Ints]) -> list[list[int]]:
        """For each group of ranks, return the options that are fewest hops from its first and last ranks."""
        options = [each[[switch not in self._members for switch in each.tolist()]] for each in options]
        counts, switches = list(map(len, options)), np.concatenate(options)
        hops = np.zeros(len(switches))
        for seat in (0, -1):
            nodes = np.repeat([self.nodes[ranks[seat]] for ranks in groups], counts)
            for ends in ((nodes, switches), (switches, nodes)):
                routes, numbers = self.routing.router.route_table(*ends)
                hops = np.maximum(hops, np.append(np.diff(routes.offsets), np.inf)[numbers])
        return [
            each[(far == far.min(initial=np.inf)) & np.isfinite(far)].tolist()
            for each, far in zip(options, np.split(hops, np.cumsum(counts)[:-1]), strict=True)
        ]

    @cached_property
    def _levels(self) -> Levels:
        return self.wiring.levels_around(self._node_column)

    @cached_property
    def _dividing_levels(self) -> list[Level]:
        nodes = self._node_column
        return [level for level in self._levels.levels if 1 < len(np.unique(level.group[nodes])) < len(nodes)]

    @cached_property
    def _server_level(self) -> Ints | None:
        """Each node's server: its domain, or else its group at the outermost level that most ranks can leave."""
        if self.domain_count > 1:
            return self._levels.domain
        levels = self._dividing_levels
        open_levels = [level for level in levels if level.has_exit[self._node_column].mean() > 0.5]
        return (open_levels or levels[:1])[-1].group if levels else None

    @cached_property
    def _nesting(self) -> tuple[Group, list[Group]]:
        nodes, groups = self._node_column, [Group([rank]) for rank in range(len(self.nodes))]
        if self._server_level is None:
            # Where all links are alike, the ranks on one switch are still a group.
            shared = [Group(ranks) for ranks in grouped(self.attachments)]
            whole = Group.of(shared)
            return whole, shared if len(shared) < len(nodes) else [whole]
        server_count = len(np.unique(self._server_level[nodes]))
        servers = groups
        for level in self._dividing_levels:
            firsts = nodes[[group.ranks[0] for group in groups]]
            rails = level.rail[firsts].tolist()
            groups = [
                Group.of([groups[row] for row in sorted(rows, key=rails.__getitem__)])
                for rows in grouped(level.group[firsts].tolist())
            ]
            if len(groups) >= server_count:
                servers = groups
        whole = Group.of(groups)
        position = np.argsort(whole.ranks)
        return whole, sorted(servers, key=lambda server: position[server.ranks[0]])
