"""Synthetic traffic patterns, as BookSim defines them. Senders are numbered in file order."""

import math
from collections import defaultdict

import numpy as np

from aisim_gui.engine.packets.wiring import Wiring
from aisim_gui.experiments.load.traffic import Traffic, default_ends, sender_gbs
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.topology.topology import matching
from aisim_gui.spec.topology.traffic import Pattern, parse_pattern

MAX_PAIRS = 2**22
_RANDOM_PATTERNS = ("uniform", "memory", "hotspot")


def default_pattern(fabric: Fabric) -> Pattern:
    """Return the chip's own pattern, or else uniform traffic if it has several senders."""
    return parse_pattern(
        fabric.topology.routers.traffic or ("uniform" if len(default_ends(fabric)[0]) > 1 else "memory")
    )


def traffic_of_pattern(fabric: Fabric, wiring: Wiring, pattern: Pattern) -> Traffic:
    """Make every sender offer the same share of its link. Only a `loopback` node sends to itself. Raises InputError."""
    senders = default_ends(fabric)[0]
    try:
        if pattern.name in _RANDOM_PATTERNS:
            targets, weights = _weighted_targets(fabric, pattern)
            if len(senders) * len(targets) > MAX_PAIRS:
                raise ValueError(f"joins {len(senders) * len(targets):,} pairs here, past the limit of {MAX_PAIRS:,}")
            source, target, weight = (
                senders.repeat(len(targets)),
                *(np.tile(each, len(senders)) for each in (targets, weights)),
            )
        else:
            choices = _partners(fabric, pattern.name, len(senders))
            source, target = senders.repeat(len(choices)), senders[np.column_stack(choices).ravel()]
            weight = np.ones(len(source))
        loops_back = np.array([node.spec.loopback for node in fabric.nodes], dtype=np.bool_)
        if not (kept := ((source != target) | loops_back[source]) & (weight > 0)).any():
            raise ValueError("gives no sender another node to send to")
    except ValueError as error:
        raise InputError(Problem(fabric.topology.name, 0, "traffic", f"{pattern.name} {error}")) from None
    source, target, weight = source[kept], target[kept], weight[kept]
    gbs = sender_gbs(fabric, wiring)[source] * weight / np.bincount(source, weight)[source]
    is_own = str(pattern) == fabric.topology.routers.traffic
    name = pattern.name if len(pattern.weights) > 2 else str(pattern)
    return Traffic(name, source, target, gbs, fabric.topology.routers.traffic_rate if is_own else None)


def _weighted_targets(fabric: Fabric, pattern: Pattern) -> tuple[Ints, Floats]:
    if not pattern.weights:
        targets = default_ends(fabric)[pattern.name == "memory"]
        weights = np.ones(len(targets))
        weights[0] += len(targets) * (pattern.name == "hotspot")
        return targets, weights
    weight_of: dict[int, float] = {}
    for glob, weight in pattern.weights:
        if not (names := matching(glob, fabric.topology.nodes)):
            raise ValueError(f"names {quoted(glob)}, which matches no node" + suggestion(glob, fabric.topology.nodes))
        for name in names:
            weight_of.setdefault(fabric.place_of_node[name], weight)
    return np.array(list(weight_of)), np.array(list(weight_of.values()))


def _partners(fabric: Fabric, name: str, count: int) -> list[Ints]:
    """Return the numbers of each sender's equally likely targets. Raises ValueError if the count does not suit."""
    number, side, bits = np.arange(count), math.isqrt(count), count.bit_length() - 1
    if name in ("bitcomp", "bitrev", "shuffle") and count != 2**bits:
        raise ValueError(f"needs a power of two senders, and this chip has {count:,}")
    match name:
        case "transpose":
            if side**2 != count:
                raise ValueError(f"needs a square number of senders, and this chip has {count:,}")
            return [number % side * side + number // side]
        case "bitcomp":
            return [count - 1 - number]
        case "bitrev":
            return [number.reshape((2,) * bits).T.ravel()]
        case "shuffle":
            return [2 * number % count + 2 * number // count]
        case "diagonal":
            return [(number + 1) % count, number, number]
        case "asymmetric":
            half = max(count // 2, 1)
            return [number % half, np.minimum(number % half + half, count - 1)]
    shape = _grid_shape(fabric, count)
    shifts = [-((radix + 1) // 2 - 1 if name == "tornado" else 1) for radix in shape]
    return [np.roll(number.reshape(shape), shifts, tuple(range(len(shape)))).ravel()]


def _grid_shape(fabric: Fabric, count: int) -> list[int]:
    """Return the lengths of the chip's dimensions, the last one first. Without a grid, the senders form one ring."""
    near: dict[int, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for link in fabric.topology.links:
        if link.spec.dimension is not None:
            near[link.spec.dimension][link.src].add(link.dst)
            near[link.spec.dimension][link.dst].add(link.src)
    shape = []
    for _, neighbours in sorted(near.items(), reverse=True):
        line = frontier = {next(iter(neighbours))}
        while frontier := set().union(*(neighbours[node] for node in frontier)) - line:
            line = line | frontier
        shape.append(len(line))
    return shape if shape and math.prod(shape) == count else [count]
