"""Finds a fabric's levels, such as servers, racks and pods, from its links alone.

Links are added to an empty graph from the inside out: those on the near side of a NIC first, then the wider ones, then
those nearer to a rank, then the quicker ones. Each time that ranks join, their groups form a level.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.forced_hops import joined
from aisim_gui.spec.core.columns import Flags, Ints

# A link's sort key packs four numbers, of this many bits each.
_BITS = 15
_UNREACHED = 1 << (3 * _BITS + 1)
# Rates and latencies are rounded on a logarithmic scale, so that small differences do not make levels.
_RATE_STEPS_PER_OCTAVE = 4


@dataclass(frozen=True)
class Level:
    """One level. Each column has a row for every node of the fabric.

    Nodes with the same `group` are together at this level. Those with the same `rail` meet at the next level without
    help from their groups. `has_exit` marks the nodes with a link of their own out of the group.
    """

    group: Ints
    rail: Ints
    has_exit: Flags


@dataclass(frozen=True)
class Levels:
    """The levels, innermost first. Nodes with the same `domain` reach each other without a NIC."""

    levels: list[Level]
    domain: Ints


def find_levels(fabric: Fabric, ranks: Ints) -> Levels:
    starts, ends, keys = _sorted_links(fabric, ranks)
    alone = np.arange(len(fabric.nodes))
    inside = keys < 1 << (3 * _BITS)
    domain = joined(alone, starts[inside], ends[inside])
    # The groups after each kind of link that joins ranks, with the number of links added by then.
    stages, group, count, done = [], alone, len(ranks), 0
    for end in (*(np.flatnonzero(np.diff(keys)) + 1).tolist(), len(keys)):
        group, done = joined(group, starts[done:end], ends[done:end]), end
        if (left := len(np.unique(group[ranks]))) < count:
            stages.append((group, done))
        if (count := left) == 1:
            break
    levels = []
    for number, ((group, first), (outer, last)) in enumerate(pairwise(stages)):
        # One slow link leaves a rank out of its group for a while. That is no level, because few groups then grow.
        grows = _group_sizes(group[ranks]) < _group_sizes(outer[ranks])
        if grows.mean() > 0.5 or (inside[first - 1] and not inside[last - 1]):
            leaves = np.flatnonzero(group[starts[first:]] != group[ends[first:]]) + first
            onward = [leaves[leaves < end] for _, end in stages[number + 1 :]]
            has_exit = np.isin(alone, np.append(starts[leaves], ends[leaves]))
            levels.append(Level(group, _rails(alone, [(starts[rows], ends[rows]) for rows in onward]), has_exit))
    return Levels(levels, domain)


def _rails(alone: Ints, onward: list[tuple[Ints, Ints]]) -> Ints:
    """Number each node's rail, given the links from its level up to each further level.

    Rails that meet further out get neighbouring numbers, so sorting by rail lines up the ranks of distant groups too.
    """
    rail = np.zeros_like(alone)
    for starts, ends in reversed(onward):
        rail = np.unique(rail * len(alone) + joined(alone, starts, ends), return_inverse=True)[1]
    return rail


def _sorted_links(fabric: Fabric, ranks: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the ends and sort keys of the links that ranks can use, from the inside out.

    A link counts as no wider than the best path to it from a rank.
    """
    hops, count = fabric.hops, len(fabric.nodes)
    usable = np.array([node.spec.forwards for node in fabric.nodes])
    usable[ranks] = True
    rows = np.flatnonzero(usable[hops.start] & usable[hops.end])
    starts, ends = np.append(hops.start[rows], hops.end[rows]), np.append(hops.end[rows], hops.start[rows])
    places = np.tile(rows + hops.first, 2)
    rates = np.rint(np.log2(np.take(fabric.bw_gbs, places)) * _RATE_STEPS_PER_OCTAVE)
    narrowness = np.unique(-rates, return_inverse=True)[1]
    is_nic = np.isin(np.arange(count), fabric.nodes_of_kind.get("nic", []))
    at_nic, mask = is_nic[starts] | is_nic[ends], (1 << _BITS) - 1
    reach = np.full(count, _UNREACHED >> _BITS)
    reach[ranks] = 0
    while True:
        near = reach[starts]
        keys = (
            ((near >> 2 * _BITS) | at_nic) << 2 * _BITS
            | np.maximum(near >> _BITS & mask, narrowness) << _BITS
            | np.minimum((near & mask) + 1, mask)
        )
        if not (keys < reach[ends]).any():
            break
        np.minimum.at(reach, ends, keys)
    slowness = np.rint(np.log2(1 + np.take(fabric.head_ns, places[: len(rows)]))).astype(np.int64)
    keys = keys.reshape(2, -1).min(axis=0) << _BITS | slowness
    order = np.argsort(keys, kind="stable")[: np.count_nonzero(keys < _UNREACHED)]
    return starts[order], ends[order], keys[order]


def _group_sizes(groups: Ints) -> Ints:
    sizes: Ints = np.bincount(groups)[groups]
    return sizes
