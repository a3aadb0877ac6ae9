"""Chooses among the shortest routes of a mesh or torus, which are too many to give each a transfer."""

from collections import defaultdict
from collections.abc import Sequence

Parallel = list[Sequence[int]]  # the places of each route of one connection

# Under dimension order, a torus of three dimensions has up to this many routes between two nodes.
_MAX_OVERLAPPING_ROUTES = 8
_PASSES = 3


def have_many_overlaps(connections: list[Parallel]) -> bool:
    return any(len(routes) > _MAX_OVERLAPPING_ROUTES and _overlap(routes) for routes in connections)


def least_busy(connections: list[Parallel], loads: Sequence[float], bw_gbs: Sequence[float]) -> list[Parallel]:
    """Give every connection only its least busy route."""
    kept, busy = list(connections), defaultdict[int, float](float)

    def add(row: int, sign: int) -> None:
        for route in kept[row]:
            for link in route[1::2]:
                busy[link] += sign * loads[row] / len(kept[row]) / bw_gbs[link]

    for row in range(len(kept)):
        add(row, 1)
    for row in [row for row, routes in enumerate(connections) if len(routes) > 1] * _PASSES:
        add(row, -1)
        kept[row] = [min(connections[row], key=lambda route: sum(busy[link] ** 2 for link in route[1::2]))]
        add(row, 1)
    return kept


def _overlap(routes: Parallel) -> bool:
    """Tell whether some routes share a link that others avoid."""
    needed = set(routes[0][1::2]).intersection(*routes)
    others = [link for route in routes for link in route[1::2] if link not in needed]
    return len(set(others)) < len(others)
