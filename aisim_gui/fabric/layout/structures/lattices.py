"""Finds each piece's coordinates in a mesh or torus of any number of dimensions, from the links alone."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.layout.structures.graph import Graph
from aisim_gui.spec.core.columns import Ints

_MAX_DEGREE = 64
# A damaged lattice needs this share of its pieces in squares, and of their links between adjacent cells.
_MIN_PLACED_SHARE, _MIN_ADJACENT_SHARE = 0.8, 0.88


@dataclass(frozen=True)
class Lattice:
    """The pieces on a lattice, with a row of coordinates for each. `wraps` tells which dimensions are rings."""

    members: list[int]
    cells: Ints
    wraps: list[bool]


@dataclass(frozen=True)
class _Axis:
    """The pieces along one dimension, from the origin."""

    pieces: list[int]
    wraps: bool = False
    is_clique: bool = False

    def distance(self, step: int) -> int:
        return min(step, 1) if self.is_clique else min(step, len(self.pieces) - step) if self.wraps else step


def whole_lattice(graph: Graph) -> Lattice | None:
    """Recognise a Cartesian product of two or more lines, rings or cliques."""
    origin = min(range(len(graph)), key=lambda piece: len(graph.near[piece]))
    axes = _axes(graph, origin) if len(graph.near[origin]) <= _MAX_DEGREE else []
    if len(axes) < 2 or math.prod(len(axis.pieces) for axis in axes) != len(graph):
        return None
    cell_of = {
        piece: tuple(step if other is axis else 0 for other in axes)
        for axis in axes
        for step, piece in enumerate(axis.pieces)
    }
    distances = [[axis.distance(step) for step in range(len(axis.pieces))] for axis in axes]
    shells = graph.shells([origin])
    for inner, shell in zip(map(set, shells), shells[1:], strict=False):
        for piece in shell:
            if piece not in cell_of:  # each neighbour nearer the origin differs in one coordinate, and is nearer in it
                steps = zip(*(cell_of[other] for other in graph.near[piece] & inner), strict=True)
                cell_of[piece] = tuple(max(own, key=far.__getitem__) for own, far in zip(steps, distances, strict=True))
    if len(set(cell_of.values())) != len(graph):
        return None
    cells, links = np.array([cell_of[piece] for piece in range(len(graph))]), np.array(list(graph.links()))
    apart = np.abs(cells[links[:, 0]] - cells[links[:, 1]])
    longest = [len(axis.pieces) - 1 if axis.wraps else 1 for axis in axes]
    is_step = (apart <= 1) | (apart == longest) | [axis.is_clique for axis in axes]
    if not is_step.all() or (np.count_nonzero(apart, axis=1) != 1).any():
        return None
    return Lattice(list(range(len(graph))), cells, [axis.wraps for axis in axes])


def _axes(graph: Graph, origin: int) -> list[_Axis]:
    """Two links at a piece lie along different dimensions exactly if they are two sides of a square."""
    near = graph.near

    def are_in_line(first: int, second: int) -> bool:
        return second in near[first] or len(near[first] & near[second]) == 1

    axes, unused = [], sorted(near[origin])
    while unused:
        own = [other for other in unused if other == unused[0] or are_in_line(unused[0], other)]
        unused = [other for other in unused if other not in own]
        if len(own) > 1 and own[1] in near[own[0]]:
            axes.append(_Axis([origin, *own], wraps=len(own) == 2, is_clique=True))
            continue
        line, seen = [origin, own[0]], {origin, own[0]}
        while len(onward := [at for at in near[line[-1]] - seen if are_in_line(line[-2], at)]) == 1:
            line += onward
            seen.update(onward)
        axes.append(_Axis(line, wraps=len(own) > 1))
    # A ring of four is also a square of two links by two. Files number it so that its ends are 1 and 3 strides away.
    while len(axes) > 2 and len(short := [axis for axis in axes if len(axis.pieces) == 2]) > 1:
        strides = {axis.pieces[1] - origin: axis for axis in short}
        pairs = [(axis, strides[3 * stride]) for stride, axis in strides.items() if 3 * stride in strides]
        first, second = pairs[0] if pairs else short[:2]
        if not (opposite := near[first.pieces[1]] & near[second.pieces[1]] - {origin}):
            return []
        axes[axes.index(first)] = _Axis([*first.pieces, min(opposite), second.pieces[1]], wraps=True)
        axes.remove(second)
    return axes


def damaged_lattice(graph: Graph) -> Lattice | None:
    """Recognise a flat mesh or torus that has holes, a ragged edge, or a few missing or extra links."""
    if graph.link_count() > 2.2 * len(graph) or not (cell_of := _unfolded(graph)):
        return None
    if len(cell_of) < _MIN_PLACED_SHARE * len(graph):
        return None
    members = sorted(cell_of)
    cells = np.array([(cell_of[piece].real, cell_of[piece].imag) for piece in members], dtype=np.int64)
    links = np.array(list(graph.part(members).links()))
    apart, wraps = np.abs(cells[links[:, 0]] - cells[links[:, 1]]), [False, False]
    for axis in (0, 1):
        jumps = Counter(apart[(apart[:, axis] > 1) & (apart[:, 1 - axis] == 0), axis].tolist()).most_common(1)
        if jumps and jumps[0][1] > 1:
            folded, period = cells.copy(), jumps[0][0] + 1
            folded[:, axis] %= period
            if len(np.unique(folded, axis=0)) == len(cells):
                cells, wraps[axis] = folded, True
                apart[:, axis] = np.minimum(apart[:, axis] % period, -apart[:, axis] % period)
    if np.mean(apart.sum(axis=1) == 1) < _MIN_ADJACENT_SHARE:
        return None
    return Lattice(members, cells - cells.min(axis=0), wraps)


def _unfolded(graph: Graph) -> dict[int, complex]:
    """Lay one square down, and then each square that shares a side with those already laid."""
    near = graph.near

    def squares(start: int, end: int) -> list[tuple[int, int]]:
        return [(a, b) for a in sorted(near[start] - {end}) for b in sorted(near[a] & near[end] - {start})]

    first = next((link for link in sorted(graph.links()) if squares(*link)), None)
    if first is None:
        return {}
    cell_of, sides, seen = {first[0]: 0j, first[1]: 1 + 0j}, [first], {frozenset(first)}
    taken = set(cell_of.values())
    for start, end in sides:
        normal = (cell_of[end] - cell_of[start]) * 1j
        for far in squares(start, end):
            for way in (normal, -normal):
                wanted = dict(zip(far, (cell_of[start] + way, cell_of[end] + way), strict=True))
                if all(cell_of[at] == cell if at in cell_of else cell not in taken for at, cell in wanted.items()):
                    cell_of |= wanted
                    taken.update(wanted.values())
                    sides += (new := [s for s in ((start, far[0]), far, (end, far[1])) if frozenset(s) not in seen])
                    seen.update(map(frozenset, new))
                    break
    return cell_of
