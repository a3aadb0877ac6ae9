import numpy as np
import pytest
from building import topology

from aisim_gui.design.loading import identify
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing import route_ends
from aisim_gui.fabric.routing.router import Router


def force_hops(monkeypatch):
    monkeypatch.setattr(route_ends, "_SEARCHES_BEFORE_FORCED_HOPS", 0)
    monkeypatch.setattr(route_ends, "_ARCS_PER_PAIR", 0)


@pytest.mark.parametrize(
    ("name", "gpus", "changes"),
    [
        ("h100_sxm", 24, ["node:nics_per_node=4", "system:routing=sprayed"]),
        ("h100_sxm", 24, ["node:nodes_per_leaf=2"]),
        ("h100_sxm", 24, ["node:fabric=fat_tree", "node:nodes_per_leaf=1", "node:paths=hashed"]),
        ("gb200", 80, ["node:p2p_latency=0"]),
    ],
)
def test_forced_hops_give_the_routes_that_a_search_gives(monkeypatch, name, gpus, changes):
    fabric = Fabric(identify(name).topology(gpus, changes, collectives=()))
    ends = [*fabric.nodes_of_kind["gpu"][:2], *fabric.nodes_of_kind["gpu"][3::3], *fabric.nodes_of_kind["switch"][:3]]
    pairs = [(src, dst) for src in ends for dst in ends]

    def routed():
        router = Router(fabric)
        table, numbers = router.route_table(*np.array(pairs).T)
        spread = [router.routes(*pair, "flow") for pair, number in zip(pairs, numbers, strict=True) if number >= 0]
        return [table[each].tolist() for each in numbers], spread

    searched = routed()
    force_hops(monkeypatch)
    assert routed() == searched


def test_a_narrow_end_makes_the_middles_equally_wide(monkeypatch):
    force_hops(monkeypatch)
    nodes = {name: {"kind": "switch"} for name in ("in", "out", "a", "b", "spare")}
    nodes |= {name: {"kind": "gpu"} for name in ("src", "dst")}
    widths = {"src in": 1, "src spare": 1, "in a": 2, "a out": 2, "in b": 3, "b out": 3, "out dst": 9}
    links = [{"src": ends.split()[0], "dst": ends.split()[1], "bw_gbs": gbs} for ends, gbs in widths.items()]
    fabric = Fabric(topology({"nodes": nodes, "links": links}))
    route = Router(fabric).route(fabric.place_of_node["src"], fabric.place_of_node["dst"])
    assert [fabric.names[node] for node in route.nodes] == ["src", "in", "a", "out", "dst"]


def test_the_gpus_of_a_large_cluster_need_no_search_of_their_own(monkeypatch):
    fabric = Fabric(identify("h100_sxm").topology(1024, collectives=()))
    monkeypatch.delattr("aisim_gui.fabric.routing.router.PathSelector")
    gpus = np.array(fabric.nodes_of_kind["gpu"])
    table, _ = Router(fabric).route_table(gpus, np.roll(gpus, 8))
    assert np.diff(table.offsets).tolist() == [9] * 1024  # GPU, NIC, switch, NIC, GPU, and four links
