"""A narrow bisection of a large graph: straight cuts, refined by Fiduccia and Mattheyses's method.

The cut is a real one, so the least bisection is at most as wide.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from aisim_gui.fabric.costs.cut_graph import CutGraph
from aisim_gui.spec.core.columns import Flags, Floats

_CORNERS, _NEAR_CORNER = 6, 6
_SMOOTHING_ROUNDS = 8
_REFINED_CUTS, _MAX_PASSES = 6, 8
_FRUITLESS_MOVES = 60  # a pass ends after this many moves without a narrower cut


def searched_bisection_gbs(graph: CutGraph) -> float:
    search = _Search(graph)
    # Cuts of equal width are mostly mirror images, so one of each is enough.
    by_width = {search.width_gbs(sides): sides for sides in map(search.halved_by, _rankings(graph))}
    return min(search.refined_gbs(by_width[width]) for width in sorted(by_width)[:_REFINED_CUTS])


def _rankings(graph: CutGraph) -> Iterator[Floats]:
    """Yield ways to rank the nodes from one side to the other.

    The difference between the distances to two corners of a mesh rises along one axis. In a torus, the difference
    between the distances to two neighbours does the same.
    """
    yield np.zeros(len(graph))  # the file's order
    first = int(graph.is_terminal.argmax())
    corners = [_hops_from(graph, first)]
    while len(corners) < _CORNERS:
        corners.append(_hops_from(graph, int((np.min(corners, axis=0) * graph.is_terminal).argmax())))
    ends = [_hops_from(graph, other) for other in list(graph.neighbours[first])[:_NEAR_CORNER]]
    # The far end of each axis: as far from the first node as can be, while near to only one of its neighbours.
    for hops in ends:
        on_axis = np.sum([other < corners[0] for other in ends], axis=0) == (hops < corners[0])
        yield corners[0] - hops
        yield corners[0] - _hops_from(graph, int((corners[0] * on_axis).argmax()))
    yield from corners
    for one, other in combinations(corners, 2):
        yield one - other


def _hops_from(graph: CutGraph, source: int) -> Floats:
    hops, reached = [len(graph)] * len(graph), [source]
    hops[source] = 0
    for node in reached:
        for other in graph.neighbours[node]:
            if hops[other] == len(graph):
                hops[other] = hops[node] + 1
                reached.append(other)
    return np.array(hops, dtype=np.float64)


class _Search:
    """Measures and improves cuts. A cut is a flag for each node, which says its side."""

    def __init__(self, graph: CutGraph) -> None:
        self._is_terminal, self._count = graph.is_terminal, len(graph)
        degrees = list(map(len, graph.neighbours))
        self._offsets, self._start = np.cumsum([0, *degrees]), np.repeat(np.arange(len(graph)), degrees)
        self._end = np.array([other for own in graph.neighbours for other in own], dtype=np.int64)
        self._gbs = np.array([bw_gbs for own in graph.neighbours for bw_gbs in own.values()], dtype=np.float64)
        self._total_gbs = self._summed(self._gbs)

    def width_gbs(self, sides: Flags) -> float:
        return float(self._gbs[sides[self._start] & ~sides[self._end]].sum())

    def halved_by(self, ranking: Floats) -> Flags:
        """Halve the terminals by rank, and put each other node on the side that it is more strongly tied to."""
        terminals, pull = np.flatnonzero(self._is_terminal), np.zeros(self._count)
        pull[terminals] = -1
        pull[terminals[np.argsort(ranking[terminals], kind="stable")[: len(terminals) // 2]]] = 1
        for _ in range(_SMOOTHING_ROUNDS):
            mean = self._summed(self._gbs * pull[self._end]) / np.where(self._total_gbs > 0, self._total_gbs, 1)
            pull = np.where(self._is_terminal, pull, mean)
        return pull > 1e-9

    def refined_gbs(self, sides: Flags) -> float:
        for _ in range(_MAX_PASSES):
            if not self._improve(sides):
                break
        return self.width_gbs(sides)

    def _improve(self, sides: Flags) -> bool:
        """Move each node at most once, best first, and keep the moves up to the narrowest bisection that they pass."""
        gain_gbs = self._summed(np.where(sides[self._start] != sides[self._end], self._gbs, -self._gbs))
        excess = 2 * int(sides[self._is_terminal].sum()) - int(self._is_terminal.sum())
        moved, kept, saved_gbs, best_gbs = list[int](), 0, 0.0, 1e-12 * self.width_gbs(sides)
        while len(moved) - kept < _FRUITLESS_MOVES:
            is_barred = self._is_terminal & (sides == (excess < 0)) & (abs(excess) > 1)
            allowed_gbs = np.where(is_barred, -np.inf, gain_gbs)
            if allowed_gbs[node := int(allowed_gbs.argmax())] == -np.inf:
                break
            saved_gbs += gain_gbs[node]
            sides[node], gain_gbs[node] = not sides[node], -np.inf
            excess += int(self._is_terminal[node]) * (2 if sides[node] else -2)
            rows = slice(self._offsets[node], self._offsets[node + 1])
            gain_gbs[self._end[rows]] += np.where(sides[self._end[rows]] == sides[node], -2, 2) * self._gbs[rows]
            moved.append(node)
            if abs(excess) <= 1 and saved_gbs > best_gbs:
                kept, best_gbs = len(moved), saved_gbs
        sides[moved[kept:]] ^= True
        return kept > 0

    def _summed(self, of_each_edge: Floats) -> Floats:
        return np.bincount(self._start, of_each_edge, self._count).astype(np.float64)
