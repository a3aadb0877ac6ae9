import pytest
from building import topology

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import NoRouteError, Router


def route(links, **figures):
    """The names along the route from a to z. Links are (src, dst, keys), and other nodes are routers by default."""
    names = dict.fromkeys(["a", "z", *(name for link in links for name in link[:2])])
    nodes = {name: {"kind": "block" if name in "az" else "router"} | figures.get(name, {}) for name in names}
    fabric = Fabric(topology({"nodes": nodes, "links": [{"src": a, "dst": b, **keys} for a, b, keys in links]}))
    return [fabric.names[place] for place in Router(fabric).route(fabric.place_of["a"], fabric.place_of["z"]).places]


def via(name, **keys):
    return [("a", name, keys), (name, "z", {})]


def test_the_least_head_time_wins_whatever_the_hops_and_width():
    links = [("a", "z", {"latency_ns": 5}), *via("p"), *via("q", latency_ns=4, bw_gbs=1)]
    assert route(links, p={"overhead_ns": 4.5})[::2] == ["a", "q", "z"]


def test_a_tie_goes_to_fewer_hops():
    assert route([*via("p", latency_ns=5), ("a", "z", {"latency_ns": 5, "bw_gbs": 1})])[::2] == ["a", "z"]
    assert route([("a", "b", {}), ("b", "c", {}), ("c", "z", {}), *via("p", bw_gbs=1)])[::2] == ["a", "p", "z"]


@pytest.mark.parametrize(("extra_ns", "expected"), [(4e-7, "p"), (1e-6, "q")])
def test_each_hop_counts_in_whole_millionths(extra_ns, expected):
    late = {"latency_ns": extra_ns}
    assert route([("a", "p", late), ("p", "z", late), *via("q")])[2] == expected


def test_then_to_the_wider_route_counting_nodes_too():
    assert route(via("p", bw_gbs=10) + via("q", bw_gbs=20))[2] == "q"
    assert route(via("p") + via("q", bw_gbs=20), p={"bw_gbs": 10})[2] == "q"


def test_width_is_that_of_the_whole_route():
    assert route(via("p", bw_gbs=10) + via("q", bw_gbs=20), z={"bw_gbs": 5})[2] == "p"


def test_then_to_the_node_ids_that_sort_first_as_text():
    assert route(via("r2") + via("r10"))[2] == "r10"


def test_parallel_links_go_by_time_then_width_then_id():
    figures = {"b": {"latency_ns": 1}, "c": {"bw_gbs": 1}, "e": {"bw_gbs": 2}, "d": {"bw_gbs": 2}}
    assert route([("a", "z", {"id": name, **keys}) for name, keys in figures.items()])[1] == "a->z#d"


@pytest.mark.parametrize("kind", ["router", "switch", "bridge", "nic", "pcie_ep", "io_cpu", "m_cpu"])
def test_kinds_that_forward_unless_told_not_to(kind):
    assert route(via("p"), p={"kind": kind})[2] == "p"
    with pytest.raises(NoRouteError):
        route(via("p"), p={"kind": kind, "transit": False})


@pytest.mark.parametrize("kind", ["pe_cpu", "pe_dma", "pe_compute", "hbm", "sram", "gpu", "cpu", "block"])
def test_kinds_that_forward_only_if_told_to(kind):
    assert route(via("p"), p={"kind": kind, "transit": True})[2] == "p"
    with pytest.raises(NoRouteError, match=rf"through p \({kind}\)"):
        route(via("p"), p={"kind": kind})


def test_why_a_target_is_unreachable():
    with pytest.raises(NoRouteError, match="directed the other way"):
        route([("z", "a", {"directed": True})])
    with pytest.raises(NoRouteError, match="no links join them"):
        route([("a", "p", {})])
