"""Channel dependencies. A packet that holds one channel and asks for another makes the first depend on the second."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

import numpy as np

from aisim_gui.engine.packets.routing.forest import Forest
from aisim_gui.spec.core.columns import Ints


def dependencies(forest: Forest, channel: Ints) -> list[tuple[int, int]]:
    """List each distinct (held, wanted) pair of channels. `channel` is by row, and -1 leaves a row out."""
    size, found = int(channel.max(initial=0)) + 1, set[int]()
    for rows, following in forest.turns():
        held, wanted = channel[rows].astype(np.int64), channel[following]
        pairs = np.sort((held * size + wanted)[(held >= 0) & (wanted >= 0)])
        found.update(pairs[np.diff(pairs, prepend=-1) > 0].tolist())
    return [divmod(pair, size) for pair in sorted(found)]


def find_cycle(edges: Iterable[tuple[int, int]]) -> list[int]:
    """Return the vertices of one cycle in order, or an empty list if there is none."""
    graph: TopologicalSorter[int] = TopologicalSorter()
    for earlier, later in edges:
        graph.add(later, earlier)
    try:
        graph.prepare()
    except CycleError as error:
        return list(error.args[1][:-1])
    return []
