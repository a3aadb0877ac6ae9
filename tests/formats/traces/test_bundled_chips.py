"""The bundled chips, against cycles from Tenstorrent's data-movement tables (CC-BY-4.0)."""

import json

import pytest

from aisim_gui.design.loading import identify_workload, load_topology
from aisim_gui.experiments.simulation import simulate
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router


def cycles(chip, transactions):
    topology = load_topology(chip)
    workload = identify_workload("work.json", json.dumps({"transactions": transactions}).encode()).workload(topology)
    return simulate(Router(Fabric(topology)), workload).makespan_ns * topology.clock_ghz


def block(xs, ys):
    return [f"x{x}y{y}" for y in ys for x in xs]


@pytest.mark.parametrize(
    ("chip", "keys", "count", "measured"),
    [
        ("wormhole", {"type": "dma", "dst": "x1y3", "nbytes": 64}, 1, 205),
        ("wormhole", {"type": "dma_read", "dst": "x1y3", "nbytes": 64}, 256, 6578),
        ("wormhole", {"type": "dma", "dst": "x1y3", "nbytes": 8192}, 256, 67_507),
        ("wormhole", {"type": "multicast", "dst": block((1, 2, 3), (2, 3, 4)), "nbytes": 2048}, 16, 2588),
        ("blackhole", {"type": "dma_read", "dst": "x1y3", "nbytes": 64}, 256, 9127),
        ("blackhole", {"type": "multicast", "dst": block((1, 2, 3), (2, 3, 4)), "nbytes": 64}, 16, 1494),
    ],
)
def test_one_sender(chip, keys, count, measured):
    assert cycles(chip, [{"src": "x1y2", "network": "noc0", **keys}] * count) == pytest.approx(measured, rel=0.1)


def test_a_large_exchange_takes_twice_its_fair_share():
    tiles = block((1, 2, 3, 4, 6), range(1, 6))
    writes = [{"src": src, "dst": dst, "nbytes": 8192, "network": "noc0"} for src in tiles for dst in tiles]
    assert cycles("wormhole", writes) == pytest.approx(41_327, rel=0.15)


def test_the_tiles_of_a_bank_share_its_two_channels():
    pairs = ("x0y0", "x1y1"), ("x0y1", "x2y2"), ("x0y11", "x3y3")
    reads = [{"type": "dma_read", "src": src, "dst": dst, "nbytes": 10**6, "network": "noc0"} for src, dst in pairs]
    assert 3e6 / 48 <= cycles("wormhole", reads) <= 1.02 * 3e6 / 48
