"""The graph of sibling blocks, which are called pieces here, and the searches that every layout needs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from aisim_gui.spec.topology.topology import Point

Neighbours = list[set[int]]
Forest = dict[int, list[int]]  # each piece's children


class Role(IntEnum):
    """A block's role in traffic. A group has the first role that any of its nodes has."""

    SENDER = 0
    FORWARDER = 1
    MEMORY = 2


class Piece(NamedTuple):
    """A block to be placed.

    Pieces of one `kind` hold the same kinds of node. An elastic piece has no size in the file, so a layout may reshape
    it. `port` goes from a group's centre to the nodes that its outside links end at.
    """

    size: Point
    role: Role
    linked_outside: bool = False
    kind: int = 0
    is_elastic: bool = False
    is_switch: bool = False
    port: Sequence[float] = (0.0, 0.0)


@dataclass(frozen=True)
class Graph:
    pieces: Sequence[Piece]
    near: Neighbours

    def __len__(self) -> int:
        return len(self.near)

    def part(self, members: Sequence[int]) -> "Graph":
        """Return the graph of these members alone, numbered in the given order."""
        number = {member: position for position, member in enumerate(members)}
        return Graph(
            [self.pieces[member] for member in members],
            [{number[other] for other in self.near[member] if other in number} for member in members],
        )

    def links(self) -> Iterator[tuple[int, int]]:
        return ((piece, other) for piece, near in enumerate(self.near) for other in near if piece < other)

    def link_count(self) -> int:
        return sum(map(len, self.near)) // 2

    def shells(self, sources: Iterable[int]) -> list[list[int]]:
        """Return the pieces by their distance from the nearest source."""
        shells = [list(sources)]
        seen = set(shells[0])
        while reached := {other for piece in shells[-1] for other in self.near[piece]} - seen:
            seen |= reached
            shells.append(sorted(reached))
        return shells

    def components(self, members: Collection[int] | None = None) -> list[list[int]]:
        """Return the connected sets of these members, or of all the pieces."""
        unseen, found = set(range(len(self)) if members is None else members), []
        for first in sorted(unseen):
            if first in unseen:
                unseen.remove(first)
                reached = [first]
                for piece in reached:
                    reached += (new := self.near[piece] & unseen)
                    unseen -= new
                found.append(sorted(reached))
        return found

    def core(self) -> list[int]:
        """Return the pieces that are left once every dangling tree is cut off. A tree has no core."""
        degrees = list(map(len, self.near))
        cut = [piece for piece, degree in enumerate(degrees) if degree < 2]
        for piece in cut:
            for other in self.near[piece]:
                degrees[other] -= 1
                if degrees[other] == 1:
                    cut.append(other)
        return sorted(set(range(len(self))).difference(cut))

    def forest(self, roots: Iterable[int]) -> Forest:
        """Hang every other piece that can be reached from its nearest root. Senders come first among siblings."""
        queue, forest = list(roots), Forest()
        seen = set(queue)
        for piece in queue:
            forest[piece] = sorted(self.near[piece] - seen, key=lambda child: (self.pieces[child].role, child))
            seen.update(forest[piece])
            queue += forest[piece]
        return forest


def generations(forest: Forest, first: list[int]) -> list[list[int]]:
    """Return these pieces, their children, their grandchildren and so on."""
    found = [first]
    while children := [child for piece in found[-1] for child in forest[piece]]:
        found.append(children)
    return found
