"""The floorplan, which has a rectangle for every node and group, and lines for every link.

It is stored as columns, so that one process can build it and cheaply send it to another to draw.
"""

from os import urandom

import numpy as np

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.layout.hierarchy import ROOT, Hierarchy
from aisim_gui.fabric.layout.link_geometry import draw_links
from aisim_gui.fabric.layout.placement import closed_boxes, place_blocks
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.topology.kinds import NODE_KINDS

KIND_BITS: dict[str, int] = {kind: 1 << bit for bit, kind in enumerate(NODE_KINDS)}


class Floorplan(Hierarchy):
    """A hierarchy with its geometry.

    `boxes`, `title_height` and `child_side` are as in `Placement`. `kinds` has the KIND_BITS of each block's nodes.
    A group is drawn in its row of `closed_boxes` while its children are hidden.
    """

    def __init__(self, fabric: Fabric) -> None:
        nodes, hops = fabric.nodes, fabric.hops
        super().__init__([node.id for node in nodes])
        self.identity = urandom(16)  # a copy in another process has the same identity
        self.name_length: Ints = np.array([len(name) - name.rfind(".") - 1 for name in self.names])
        self.kinds = self.gathered(np.bitwise_or, np.array([KIND_BITS[node.spec.kind] for node in nodes], np.int64))
        first_hops = np.flatnonzero(np.diff(hops.link, prepend=-1))
        blocks = self.block_of_node[np.sort(np.column_stack([hops.start, hops.end])[first_hops], axis=1)]
        siblings = self.siblings(blocks)
        placement = place_blocks(self, nodes, self.kinds, blocks, siblings)
        self.boxes, self.title_height, self.child_side = placement.boxes, placement.title_height, placement.child_side
        self.wires = draw_links(self, placement, self.kinds, blocks, siblings)
        self._zero, self._scale = placement.zero, placement.scale
        self.closed_boxes = closed_boxes(self, self.boxes, blocks, siblings)
        tips = self.wires.strokes[self.wires.stubs].reshape(-1, 2)
        corners = np.vstack([self.boxes[ROOT].reshape(2, 2), tips])
        self.boxes[ROOT] = *corners.min(axis=0), *corners.max(axis=0)

    def position_mm(self, group: int, x: float, y: float) -> tuple[float, float]:
        """Return the flat form's `pos_mm` at which a child of the group is drawn with its centre at this point."""
        across, down = ((np.array([x, y]) - self._zero[group]) / self._scale[group]).tolist()
        return across, down

    def rect(self, block: int) -> tuple[float, float, float, float]:
        """Return the block's left, top, width and height."""
        left, top, right, bottom = self.boxes[block].tolist()
        return left, top, right - left, bottom - top

    def kinds_in(self, block: int) -> dict[str, Ints]:
        """Return the block's nodes, by kind."""
        nodes = self.nodes_in(block)
        kinds = self.kinds[self.block_of_node[nodes]]
        return {kind: nodes[kinds == bit] for kind, bit in KIND_BITS.items() if self.kinds[block] & bit}
