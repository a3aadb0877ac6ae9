"""The least bisection of a graph, found exactly by dynamic programming along an order of its nodes.

The frontier is the nodes visited so far that still have a neighbour to visit. A table holds the least cut for each way
to give the frontier's nodes their sides, and for each count of terminals on the second side. The table doubles with
each node of the frontier, so this suits graphs that some order sweeps with a short front.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from aisim_gui.fabric.costs.cut_graph import CutGraph
from aisim_gui.spec.core.columns import Floats

# The most table entries over all steps, and at one step. They are about half a second's work, and 64 MB.
_MAX_WORK, _MAX_ENTRIES = 150_000_000, 8_000_000
_MAX_NODES = 5000


def exact_bisection_gbs(graph: CutGraph) -> float | None:
    """Return the least cut that halves the terminals, or None if that would be too much work."""
    if len(graph) > _MAX_NODES:
        return None
    plans = (_plan(graph, order) for order in (range(len(graph)), _narrow_order(graph)))
    work, order = min(plans)
    return _least_cut_gbs(graph, order) if math.isfinite(work) else None


def _narrow_order(graph: CutGraph) -> Iterator[int]:
    """Yield, at each step, the node that lengthens the frontier least. Ties go to the most visited neighbours."""
    count, degrees = len(graph), np.array(list(map(len, graph.neighbours)))
    unvisited, closes, is_visited = degrees.copy(), np.zeros(count), np.zeros(count, dtype=np.bool_)
    for _ in range(count):
        score = ((unvisited > 0) - closes) * count - (degrees - unvisited)
        yield (node := int(np.where(is_visited, np.inf, score).argmin()))
        is_visited[node] = True
        unvisited[list(graph.neighbours[node])] -= 1
        for each in (node, *graph.neighbours[node]):
            if is_visited[each] and unvisited[each] == 1:
                closes[next(other for other in graph.neighbours[each] if not is_visited[other])] += 1


def _steps(graph: CutGraph, order: Iterable[int]) -> Iterator[tuple[int, list[int], range]]:
    """Yield each node, the nodes that then leave the frontier, and the counts that can still end as a half."""
    unvisited, visited = list(map(len, graph.neighbours)), set()
    total, seen = int(graph.is_terminal.sum()), 0
    for node in order:
        visited.add(node)
        seen += int(graph.is_terminal[node])
        for other in graph.neighbours[node]:
            unvisited[other] -= 1
        leaving = [each for each in (node, *graph.neighbours[node]) if each in visited and not unvisited[each]]
        yield node, leaving, range(max(total // 2 - (total - seen), 0), min(seen, total // 2) + 1)


def _plan(graph: CutGraph, order: Iterable[int]) -> tuple[float, list[int]]:
    """Count the table entries that an order needs. The count is infinite if it passes a limit."""
    nodes, width, work = [], 0, 0
    for node, leaving, counts in _steps(graph, order):
        work += (entries := len(counts) << (width + 1))
        if work > _MAX_WORK or entries > _MAX_ENTRIES:
            return math.inf, []
        width += 1 - len(leaving)
        nodes.append(node)
    return work, nodes


def _least_cut_gbs(graph: CutGraph, order: list[int]) -> float:
    # The table has an axis for each node of the frontier, and a last axis for the counts from `lowest` on.
    table: Floats = np.zeros(1)
    lowest, frontier = 0, list[int]()
    for node, leaving, counts in _steps(graph, order):
        grown = np.full((2, *table.shape[:-1], len(counts)), np.inf)
        for side in (0, 1):
            cut_gbs = np.zeros([1] * table.ndim)
            for axis, other in enumerate(frontier):
                if bw_gbs := graph.neighbours[node].get(other):
                    shape = [2 if each == axis else 1 for each in range(table.ndim)]
                    cut_gbs = cut_gbs + np.reshape([bw_gbs * side, bw_gbs * (1 - side)], shape)
            shifted = lowest + side * int(graph.is_terminal[node])
            first, end = max(shifted, counts.start), min(shifted + table.shape[-1], counts.stop)
            target = grown[side, ..., first - counts.start : end - counts.start]
            np.add(table[..., first - shifted : end - shifted], cut_gbs, out=target)
        table, lowest, frontier = grown, counts.start, [node, *frontier]
        for gone in leaving:
            table = table.min(axis=frontier.index(gone))
            frontier.remove(gone)
    return float(table[0])
