"""Physical addresses, and the map from them to memory nodes."""

import operator
from dataclasses import dataclass
from typing import Self

from aisim_gui.spec.core.units import format_bytes
from aisim_gui.spec.topology.kinds import MEMORY_KINDS
from aisim_gui.spec.topology.topology import Topology, natural_key

_INDEX_BITS = 8
_OFFSET_BITS = 40


@dataclass(frozen=True, slots=True)
class PhysicalAddress:
    """A 64-bit address.

    Its fields, from the top, are package (8 bits), cube (8), memory (8) and offset (40): 0xPP_CC_MM_OOOOOOOOOO in hex.
    """

    package: int
    cube: int
    memory: int
    offset: int = 0

    def __post_init__(self) -> None:
        for name in ("package", "cube", "memory", "offset"):
            bits = _OFFSET_BITS if name == "offset" else _INDEX_BITS
            object.__setattr__(self, name, operator.index(getattr(self, name)))  # a numpy integer would overflow
            if not 0 <= getattr(self, name) < 1 << bits:
                raise ValueError(f"an address's {name} is from 0 to {(1 << bits) - 1}, found {getattr(self, name)}")

    def encode(self) -> int:
        return ((self.package << _INDEX_BITS | self.cube) << _INDEX_BITS | self.memory) << _OFFSET_BITS | self.offset

    @classmethod
    def decode(cls, address: int) -> Self:
        rest, offset = divmod(operator.index(address), 1 << _OFFSET_BITS)
        rest, memory = divmod(rest, 1 << _INDEX_BITS)
        return cls(*divmod(rest, 1 << _INDEX_BITS), memory, offset)

    def __str__(self) -> str:
        return f"0x{self.package:02x}_{self.cube:02x}_{self.memory:02x}_{self.offset:010x}"


class AddressMap:
    """The map from addresses to a topology's memories.

    A memory's cube is the group that contains it, and its package is the outermost group around that cube. Packages,
    cubes and memories are each numbered from 0, in the natural order of their names.
    """

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        packages: dict[str, dict[str, list[str]]] = {}
        for node in topology.nodes.values():
            if node.spec.kind in MEMORY_KINDS:
                cube = node.id.rpartition(".")[0]
                package = cube.partition(".")[0] if "." in cube else ""
                packages.setdefault(package, {}).setdefault(cube, []).append(node.id)
        self._memories = [
            [sorted(packages[package][cube], key=natural_key) for cube in sorted(packages[package], key=natural_key)]
            for package in sorted(packages, key=natural_key)
        ]

    def resolve(self, address: int, nbytes: int = 0) -> str:
        """Return the id of the memory that holds these bytes. Raise ValueError if no memory does."""
        at = PhysicalAddress.decode(address)
        unmapped = f"address {at} (package {at.package}, cube {at.cube}, memory {at.memory}) is unmapped: "
        if not self._memories:
            raise ValueError(unmapped + f"the topology has no {' or '.join(MEMORY_KINDS)} node")
        if at.package >= len(self._memories):
            raise ValueError(unmapped + f"the last package is {len(self._memories) - 1}")
        if at.cube >= len(cubes := self._memories[at.package]):
            raise ValueError(unmapped + f"the last cube of that package is {len(cubes) - 1}")
        if at.memory >= len(memories := cubes[at.cube]):
            raise ValueError(unmapped + f"the last memory of that cube is {len(memories) - 1} ({memories[-1]})")
        node = self._topology.nodes[memories[at.memory]]
        capacity = node.spec.capacity_bytes
        if capacity is not None and at.offset + max(nbytes, 1) > capacity:
            span = f"{nbytes:,} bytes at offset {at.offset:,}"
            raise ValueError(unmapped + f"{span} run past the end of {node.id}, which holds {format_bytes(capacity)}")
        return node.id

    def base_of(self, node_id: str) -> PhysicalAddress | None:
        """Return the first address of a memory, or None if the node has no address."""
        for package, cubes in enumerate(self._memories[: 1 << _INDEX_BITS]):
            for cube, memories in enumerate(cubes[: 1 << _INDEX_BITS]):
                if node_id in memories[: 1 << _INDEX_BITS]:
                    return PhysicalAddress(package, cube, memories.index(node_id))
        return None
