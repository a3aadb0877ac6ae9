"""Finds the two-way rings that the links of each dimension form."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Ints


@dataclass(frozen=True)
class Rings:
    """By port: the number of its ring or -1, and whether it is the ring's wrap-round link."""

    ring: Ints
    wraps: Flags


def rings_of(fabric: Fabric, port_count: int) -> Rings:
    hops, ring, wraps = fabric.hops, np.full(port_count, -1), np.zeros(port_count, dtype=np.bool_)
    specs = [link.spec for link in fabric.topology.links]
    leaving: dict[tuple[object, int], list[int]] = defaultdict(list)
    ends = hops.end.tolist()
    for row, (link, start) in enumerate(zip(hops.link.tolist(), hops.start.tolist(), strict=True)):
        if specs[link].dimension is not None and not specs[link].directed:
            leaving[(specs[link].dimension, specs[link].network), start].append(row)
    while leaving:
        (axis, _), rows = leaving.popitem()
        is_ring = len(rows) == 2
        for row in rows:  # the list grows until it has every hop of this line of links
            onward = leaving.pop((axis, ends[row]), None)
            if onward is not None:
                is_ring &= len(onward) == 2
                rows += onward
        if is_ring:
            found = np.array(rows)
            wrap_link = hops.link[found[np.abs(hops.start[found] - hops.end[found]).argmax()]]
            ring[hops.first + found], wraps[hops.first + found] = rows[0], hops.link[found] == wrap_link
    return Rings(ring, wraps)
