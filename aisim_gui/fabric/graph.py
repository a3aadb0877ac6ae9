"""The fabric: a topology indexed for simulation.

A place is a node or one direction of a link. Every place has a number. One direction of a link is also called a hop.
"""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisim_gui.fabric.addresses import AddressMap
from aisim_gui.fabric.energy_rates import EnergyRates, energy_rates_of
from aisim_gui.fabric.memories import End
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.topology.kinds import ACCELERATOR_KINDS, NODE_KINDS
from aisim_gui.spec.topology.topology import Link, Node, Topology, matching_any

TICKS_PER_NS = 1_000_000


def ticks(time_ns: float) -> int:
    """Round a time to clock ticks. Times that round to the same tick count as equal."""
    return round(time_ns * TICKS_PER_NS)


@dataclass(frozen=True, slots=True)
class Hop:
    """One direction of a link. `link` is the link's index in the topology."""

    start: int
    end: int
    link: int


class Hops(Mapping[int, Hop]):
    """The hops, keyed by place. The columns `start`, `end` and `link` have a row for each place from `first` on."""

    def __init__(self, first: int, start: Ints, end: Ints, link: Ints) -> None:
        self.first, self.start, self.end, self.link = first, start, end, link

    def __getitem__(self, place: int) -> Hop:
        if place is None or not 0 <= (row := place - self.first) < len(self.link):
            raise KeyError(place)
        return Hop(self.start.item(row), self.end.item(row), self.link.item(row))

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.first, self.first + len(self)))

    def __len__(self) -> int:
        return len(self.link)


class PlaceNames(Sequence[str]):
    """The names of the places. A link's name is built on demand, because few are ever needed."""

    def __init__(self, topology: Topology, hops: Hops) -> None:
        self._ids, self._hops, self._topology = list(topology.nodes), hops, topology

    def __len__(self) -> int:
        return len(self._ids) + len(self._hops)

    def __getitem__(self, place: Any) -> Any:
        if (row := place - len(self._ids)) < 0:
            return self._ids[place]
        hops, links = self._hops, self._topology.links
        return links[hops.link.item(row)].name(self._ids[hops.start.item(row)], self._ids[hops.end.item(row)])

    def __iter__(self) -> Iterator[str]:
        return itertools.chain(self._ids, (name for link in self._topology.links for _, _, name in link.directions()))


class Fabric:
    """A topology with numbered places. The nodes come first, in file order, and then the hops."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.nodes: list[Node] = list(topology.nodes.values())
        self.place_of_node = {name: place for place, name in enumerate(topology.nodes)}
        self.hops = _hops_of(topology.links, self.place_of_node)
        self.names: Sequence[str] = PlaceNames(topology, self.hops)
        self.head_ns: list[float] = [node.spec.overhead_ns for node in self.nodes]
        self.head_ns += self.of_each_hop([topology.delay_ns(link) for link in topology.links]).tolist()
        self.bw_gbs: list[float] = [node.spec.bw_gbs or math.inf for node in self.nodes]
        self.bw_gbs += self.of_each_hop([link.spec.bw_gbs or math.inf for link in topology.links]).tolist()
        self._members_by_kind: dict[str, dict[str, list[int]]] = {}  # kind -> group -> nodes

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the nodes, which are pickled with the topology, and the cache that only planning needs."""
        return vars(self) | {"nodes": None, "_members_by_kind": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, nodes=list(state["topology"].nodes.values()))

    def has_shape_of(self, other: "Fabric") -> bool:
        """Return whether both fabrics number and name their places alike, and would be drawn alike."""
        return len(self.names) == len(other.names) and self._shape() == other._shape()

    def take_indexes_of(self, alike: "Fabric") -> None:
        """Reuse the cached indexes of a fabric that has the same shape."""
        self.nodes_of_kind, self.nodes_by_id, self._members_by_kind = (
            alike.nodes_of_kind,
            alike.nodes_by_id,
            alike._members_by_kind,
        )

    def _shape(self) -> object:
        specs = {id(node.spec): node.spec for node in self.nodes}
        looks = {key: (spec.kind, spec.size_mm, spec.forwards) for key, spec in specs.items()}
        return (
            [(name, pos_mm, looks[id(spec)]) for name, spec, pos_mm, _ in self.nodes],
            [link.spec.id for link in self.topology.links],
            [column.tobytes() for column in (self.hops.start, self.hops.end, self.hops.link)],
        )

    def of_each_hop(self, of_each_link: Sequence[Any]) -> NDArray[Any]:
        return np.array(of_each_link)[self.hops.link]

    @cached_property
    def addresses(self) -> AddressMap:
        return AddressMap(self.topology)

    @cached_property
    def place_of(self) -> dict[str, int]:
        return dict(zip(self.names, itertools.count()))

    @cached_property
    def packet_overhead_bytes(self) -> dict[int, int]:
        """Return the overhead per packet, by place, for the hops that have an overhead and a bandwidth."""
        overheads = self.of_each_hop(
            [link.spec.packet_overhead_bytes if link.spec.bw_gbs else 0 for link in self.topology.links]
        )
        rows = np.flatnonzero(overheads)
        return dict(zip((rows + self.hops.first).tolist(), overheads[rows].tolist(), strict=True))

    @cached_property
    def copy_surcharges(self) -> dict[int, float]:
        """Return the bandwidth that a plain copy loses per byte of payload, for the hops that have a loss."""
        return self._surcharges([link.spec.copy_efficiency if link.spec.bw_gbs else 1 for link in self.topology.links])

    @cached_property
    def read_surcharges(self) -> dict[int, float]:
        """Return the same as `copy_surcharges`, for the answer to a read."""
        specs = (link.spec for link in self.topology.links)
        return self._surcharges([spec.copy_efficiency * spec.read_efficiency if spec.bw_gbs else 1 for spec in specs])

    @cached_property
    def networks(self) -> list[str]:
        return sorted({link.spec.network for link in self.topology.links if link.spec.network})

    def _surcharges(self, efficiencies: list[float]) -> dict[int, float]:
        shares = self.of_each_hop(efficiencies)
        rows = np.flatnonzero(shares < 1)
        return dict(zip((rows + self.hops.first).tolist(), (1 / shares[rows] - 1).tolist(), strict=True))

    @cached_property
    def energy_rates(self) -> EnergyRates | None:
        return energy_rates_of(self.topology, self.hops.link)

    @cached_property
    def failed_nodes(self) -> set[int]:
        return {self.place_of_node[src] for src, dst in self.topology.failed if src == dst}

    @cached_property
    def memories(self) -> dict[str, End]:
        """Return the interleaved memories by name. A failed node gets no bytes, so a memory may have no nodes."""
        return {
            name: End(
                tuple(node for node in self._matching(each.among) if node not in self.failed_nodes), each.stripe_bytes
            )
            for name, each in self.topology.memories.items()
        }

    @cached_property
    def controller_ports(self) -> dict[int, tuple[int, ...]]:
        """Map each node that shares a controller to all of that controller's ports, the widest first.

        The engines keep a controller's account at its first port.
        """
        ports_of: dict[int, tuple[int, ...]] = {}
        for controller in self.topology.controllers.values():
            limited = (node for node in self._matching(controller.among) if self.bw_gbs[node] < math.inf)
            ports = tuple(sorted(limited, key=lambda node: -self.bw_gbs[node]))
            ports_of |= dict.fromkeys(ports, ports)
        return ports_of

    @cached_property
    def controller_of(self) -> dict[int, str]:
        """Map each node that shares a controller to that controller's name."""
        controllers = self.topology.controllers.items()
        named = ((port, name) for name, each in controllers for port in self._matching(each.among))
        return {port: name for port, name in named if port in self.controller_ports}

    def _matching(self, patterns: Sequence[str]) -> list[int]:
        return [self.place_of_node[name] for name in matching_any(patterns, self.place_of_node)]

    def is_node(self, place: int) -> bool:
        return place < len(self.nodes)

    def link_at(self, place: int) -> Link:
        return self.topology.links[self.hops[place].link]

    def opposite(self, place: int) -> int | None:
        """Return the other direction of the same link, or None if the link is one-way."""
        links, row = self.hops.link, place - self.hops.first
        if self.topology.links[links.item(row)].spec.directed:
            return None
        return place - 1 if row and links[row - 1] == links[row] else place + 1

    def nodes_in(self, group: str) -> Ints:
        """Return the nodes whose ids start with the group's name and a dot, and any node that has the name itself."""
        order, name_of = self.nodes_by_id, self.names.__getitem__
        first, end = (bisect_left(order, group + after, key=name_of) for after in "./")
        return np.append(order[first:end], [self.place_of_node[group]] if group in self.place_of_node else order[:0])

    def with_links(self, nodes: Ints, ends: np.ufunc) -> Ints:
        """Return the nodes, plus the hops that have either end (logical_or) or both ends (logical_and) among them."""
        inside = np.zeros(len(self.nodes), dtype=np.bool_)
        inside[nodes] = True
        return np.flatnonzero(np.append(inside, ends(inside[self.hops.start], inside[self.hops.end])))

    @cached_property
    def nodes_by_id(self) -> Ints:
        return np.array(sorted(range(len(self.nodes)), key=list(self.topology.nodes).__getitem__), dtype=np.int64)

    def label(self, place: int) -> str:
        """Return a place's display name. A link's far end omits the prefix that it shares with the near end."""
        if self.is_node(place):
            return self.names[place]
        hop, link_id = self.hops[place], self.link_at(place).spec.id
        start, end = self.names[hop.start], self.names[hop.end]
        far = ".".join(end.split(".")[min(_shared_segments(start, end), end.count(".")) :])
        return f"{start} → {far}" + (f" #{link_id}" if link_id is not None else "")

    @cached_property
    def nodes_of_kind(self) -> dict[str, list[int]]:
        kinds: dict[str, list[int]] = {}
        for place, node in enumerate(self.nodes):
            kinds.setdefault(node.spec.kind, []).append(place)
        return kinds

    @property
    def accelerator_kind(self) -> str:
        """The kind of this topology's accelerators. It is "gpu" if there are none."""
        return next((kind for kind in ACCELERATOR_KINDS if kind in self.nodes_of_kind), "gpu")

    @property
    def accelerator_noun(self) -> str:
        return NODE_KINDS[self.accelerator_kind].label

    def closest_in_hierarchy(self, kind: str, name: str) -> list[int]:
        """Return the nodes of a kind whose ids share the most leading dotted segments with `name`."""
        if kind not in self._members_by_kind:
            self._members_by_kind[kind] = {}
            for place in self.nodes_of_kind.get(kind, ()):
                for group in _groups_around(self.nodes[place].id):
                    self._members_by_kind[kind].setdefault(group, []).append(place)
        members = self._members_by_kind[kind]
        return next((members[group] for group in _groups_around(name) if group in members), [])


def _groups_around(name: str) -> Iterator[str]:
    """Yield the name and then each enclosing group, ending with "" for the whole topology."""
    while name:
        yield name
        name = name.rpartition(".")[0]
    yield ""


def _hops_of(links: list[Link], place_of_node: dict[str, int]) -> Hops:
    ends = np.empty((len(links), 2), dtype=np.int64)
    ends[:, 0] = [place_of_node[link.src] for link in links]
    ends[:, 1] = [place_of_node[link.dst] for link in links]
    is_carried = np.ones((len(links), 2), dtype=np.bool_)
    is_carried[:, 1] = [not link.spec.directed for link in links]
    return Hops(len(place_of_node), ends[is_carried], ends[:, ::-1][is_carried], np.nonzero(is_carried)[0].copy())


def _shared_segments(first: str, second: str) -> int:
    pairs = list(zip(first.split("."), second.split("."), strict=False))
    return next((position for position, (a, b) in enumerate(pairs) if a != b), len(pairs))
