"""Builds BookSim's mesh and torus: k routers in each of n dimensions, with the first dimension varying fastest."""

from aisim_gui.formats.importers.booksim.configuration import Configuration
from aisim_gui.formats.importers.booksim.parts import Parts
from aisim_gui.spec.topology.hierarchy import MAX_NODES
from aisim_gui.spec.topology.topology import LAST_DIMENSION


def add_cube(parts: Parts, config: Configuration) -> None:
    radix, dimensions = config.whole("k", 8, 2, MAX_NODES), config.whole("n", 2, 1, LAST_DIMENSION + 1)
    count, line, wraps = radix**dimensions, config.line("k"), config.shape == "torus"
    parts.draft.make_room(line, nodes=2 * count, links=count * dimensions, key="k")
    tiles = [(parts.terminal(tile, line), parts.router(tile, line)) for tile in range(count)]
    parts.join(tiles, line, 1)
    # BookSim folds a torus, so every link spans two tiles.
    cycles = 2 if wraps and config.whole("use_noc_latency", 1, 0, 1) else 1
    for dimension in range(dimensions):
        stride, pairs = radix**dimension, []
        for tile in range(count):
            is_last = tile // stride % radix == radix - 1
            if wraps or not is_last:
                pairs.append((tiles[tile][1], tiles[tile + stride - is_last * stride * radix][1]))
        if wraps and radix == 2:  # both ways round join the same two routers
            for pair in pairs:
                parts.link(*pair, line, cycles, dimension=dimension, id="up" if pair[0] < pair[1] else "wrap")
        else:
            parts.join(pairs, line, cycles, dimension=dimension)
