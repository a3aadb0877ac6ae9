"""The tree of groups that the dots in the node ids define, stored as columns. A block is a node or a group."""

from typing import TypeVar

import numpy as np

from aisim_gui.spec.core.columns import Flags, Floats, Ints, runs

ROOT = 0

Values = TypeVar("Values", Ints, Floats)


class Hierarchy:
    """The tree of blocks. Parents are numbered before their children, and block ROOT is the whole topology.

    A group's `place` is -1. In `nodes_in_order`, each block's nodes are consecutive: `node_count` nodes, starting at
    `first_node`.
    """

    def __init__(self, node_ids: list[str]) -> None:
        self.names, self.group_named = [""], {"": ROOT}
        parents, depths = [ROOT], [0]

        def add(name: str) -> int:
            outer = name.rpartition(".")[0]
            missing = []
            while outer not in self.group_named:
                missing.append(outer)
                outer = outer.rpartition(".")[0]
            parent = self.group_named[outer]
            for inner in (*reversed(missing), name):
                parents.append(parent)
                depths.append(depths[parent] + 1)
                parent = len(self.names)
                self.names.append(inner)
                if inner is not name:
                    self.group_named[inner] = parent
            return parent

        nodes = [add(name) for name in node_ids]
        count = len(parents)
        self.parent: Ints = np.array(parents, dtype=np.int64)
        self.depth: Ints = np.array(depths, dtype=np.int64)
        self.block_of_node: Ints = np.array(nodes, dtype=np.int64)
        self.place: Ints = np.full(count, -1)
        self.place[self.block_of_node] = np.arange(len(nodes))
        self.child_count: Ints = np.bincount(self.parent[1:], minlength=count)
        self._first_child: Ints = np.cumsum(self.child_count) - self.child_count
        self._by_parent: Ints = np.argsort(self.parent[1:], kind="stable") + 1
        self.row: Ints = np.zeros(count, dtype=np.int64)  # each block's index among its siblings
        self.row[self._by_parent] = np.arange(count - 1) - self._first_child[self.parent[self._by_parent]]
        self.levels = [np.flatnonzero(self.depth == depth) for depth in range(1, int(self.depth.max()) + 1)]
        self.node_count: Ints = self.gathered(np.add, np.ones(len(nodes), dtype=np.int64))
        before = np.cumsum(self.node_count[self._by_parent]) - self.node_count[self._by_parent]
        self.first_node: Ints = np.zeros(count, dtype=np.int64)
        self.first_node[self._by_parent] = before - before[self._first_child[self.parent[self._by_parent]]]
        for level in self.levels:
            self.first_node[level] += self.first_node[self.parent[level]]
        self.nodes_in_order: Ints = np.argsort(self.first_node[self.block_of_node])

    def short_name(self, block: int) -> str:
        return self.names[block].rpartition(".")[2]

    def children(self, block: int) -> Ints:
        return self._by_parent[self._first_child[block] :][: self.child_count[block]]

    def children_of_all(self, groups: Ints) -> Ints:
        return self._by_parent[runs(self._first_child[groups], self.child_count[groups])]

    def ancestry(self, block: int) -> list[int]:
        """Return the blocks from ROOT down to this block."""
        chain = [int(block)]
        while chain[-1] != ROOT:
            chain.append(int(self.parent[chain[-1]]))
        return chain[::-1]

    def nodes_in(self, block: int) -> Ints:
        return self.nodes_in_order[self.first_node[block] :][: self.node_count[block]]

    def holds(self, group: int, blocks: Ints) -> Flags:
        offsets = self.first_node[blocks] - self.first_node[group]
        inside: Flags = (offsets >= 0) & (offsets < self.node_count[group]) & (self.depth[blocks] > self.depth[group])
        return inside

    def group_around(self, blocks: Ints) -> int:
        """Return the innermost group that contains all these blocks."""
        if not len(blocks):
            return ROOT
        return next(group for group in self.ancestry(blocks[0])[::-1] if self.holds(group, blocks).all())

    def gathered(self, combine: np.ufunc, of_nodes: Values) -> Values:
        """Combine the values of the nodes in each block. Zero must be the identity of `combine`."""
        values = np.zeros(len(self.parent), dtype=of_nodes.dtype)
        values[self.block_of_node] = of_nodes
        for level in reversed(self.levels):
            combine.at(values, self.parent[level], values[level])
        return values

    def siblings(self, pairs: Ints) -> Ints:
        """Return, for each pair of blocks, the two children of one group that are those blocks or contain them."""
        first, second = pairs.T.copy()
        apart = np.arange(len(pairs))
        while len(apart := apart[self.parent[first[apart]] != self.parent[second[apart]]]):
            deeper_by = self.depth[first[apart]] - self.depth[second[apart]]
            for ends, climbing in ((first, apart[deeper_by >= 0]), (second, apart[deeper_by <= 0])):
                ends[climbing] = self.parent[ends[climbing]]
        return np.column_stack([first, second])
