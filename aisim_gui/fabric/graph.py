"""A topology indexed for simulation: every node, and every direction of every link, is a numbered place."""

import math
from dataclasses import dataclass
from functools import cached_property

from aisim_gui.spec.topology import Link, Node, Topology

TICKS_PER_NS = 1_000_000


def ticks(time_ns: float) -> int:
    """Times that round to the same tick are a tie."""
    return round(time_ns * TICKS_PER_NS)


@dataclass(frozen=True, slots=True)
class Hop:
    """One direction of a link. `link` is its position in the topology's list."""

    start: int
    end: int
    link: int


class Fabric:
    """Places are numbered nodes first, in the file's order, and then hops."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.nodes: list[Node] = list(topology.nodes.values())
        self.names = list(topology.nodes)
        self.place_of = {name: place for place, name in enumerate(self.names)}
        self.head_ns = [node.spec.overhead_ns for node in self.nodes]
        self.bw_gbs = [node.spec.bw_gbs or math.inf for node in self.nodes]
        self.hops: dict[int, Hop] = {}
        self.packet_overhead_bytes: dict[int, int] = {}
        for position, link in enumerate(topology.links):
            for start, end, name in link.directions():
                self.hops[len(self.names)] = Hop(self.place_of[start], self.place_of[end], position)
                if link.spec.packet_overhead_bytes and link.spec.bw_gbs:
                    self.packet_overhead_bytes[len(self.names)] = link.spec.packet_overhead_bytes
                self.place_of[name] = len(self.names)
                self.names.append(name)
                self.head_ns.append(topology.delay_ns(link))
                self.bw_gbs.append(link.spec.bw_gbs or math.inf)

    def is_node(self, place: int) -> bool:
        return place < len(self.nodes)

    def link_at(self, place: int) -> Link:
        return self.topology.links[self.hops[place].link]

    def opposite(self, place: int) -> int | None:
        """The other direction of the same link, if it has one."""
        link = self.hops[place].link
        return next(
            (other for other in (place - 1, place + 1) if other in self.hops and self.hops[other].link == link), None
        )

    def label(self, place: int) -> str:
        """A place's name for people. A link's far end leaves out what it shares with the near one."""
        if self.is_node(place):
            return self.names[place]
        hop, link_id = self.hops[place], self.link_at(place).spec.id
        start, end = self.names[hop.start], self.names[hop.end]
        far = ".".join(end.split(".")[min(shared_segments(start, end), end.count(".")) :])
        return f"{start} → {far}" + (f" #{link_id}" if link_id is not None else "")

    @cached_property
    def nodes_of_kind(self) -> dict[str, list[int]]:
        kinds: dict[str, list[int]] = {}
        for place, node in enumerate(self.nodes):
            kinds.setdefault(node.spec.kind, []).append(place)
        return kinds

    def closest_in_hierarchy(self, kind: str, name: str) -> list[int]:
        """The nodes of a kind that share the most leading dotted segments with `name`."""
        segments = name.split(".")
        groups = (".".join(segments[:length]) for length in range(len(segments), -1, -1))
        return next((self._members[kind, group] for group in groups if (kind, group) in self._members), [])

    @cached_property
    def _members(self) -> dict[tuple[str, str], list[int]]:
        members: dict[tuple[str, str], list[int]] = {}
        for place, node in enumerate(self.nodes):
            segments = node.id.split(".")
            for length in range(len(segments) + 1):
                members.setdefault((node.spec.kind, ".".join(segments[:length])), []).append(place)
        return members


def shared_segments(first: str, second: str) -> int:
    pairs = list(zip(first.split("."), second.split("."), strict=False))
    return next((position for position, (a, b) in enumerate(pairs) if a != b), len(pairs))
