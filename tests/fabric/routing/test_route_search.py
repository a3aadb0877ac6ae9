"""The router against a list of every route, on random graphs whose round values make ties common."""

import hashlib
import itertools
import random

import networkx
import numpy as np
import pytest
from building import topology

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing import route_ends, shortest_paths
from aisim_gui.fabric.routing.router import NoRouteError, Router


def random_fabric(chance, routing):
    names = chance.sample(["a", "a.b", "a-", "B", "r1", "r10", "r2", "é"], chance.randint(2, 6))
    nodes = {
        name: {
            "kind": chance.choice(["router", "router", "gpu"]),
            "overhead_ns": chance.choice([0, 0, 0, 1]),
            "bw_gbs": chance.choice([None, None, 1, 2]),
            "loopback": chance.random() < 0.3,
        }
        for name in names
    }
    links = [
        dict(zip(("src", "dst"), chance.sample(names, 2), strict=True))
        | {
            "id": str(number),
            "directed": chance.random() < 0.4,
            "latency_ns": chance.choice([0, 0, 1, 1, 2]),
            "bw_gbs": chance.choice([None, 1, 2, 3]),
            "dimension": chance.choice([None, 0, 2, 5]),
            "network": chance.choice([None, None, None, "one", "two"]),
        }
        for number in chance.sample(range(20), chance.randint(0, 11))
    ]
    return Fabric(topology({"system": {"routing": routing}, "nodes": nodes, "links": links}))


def cheapest_routes(fabric, src, dst, network, in_order=False):
    """Breadth first, dropping only a route that one no longer than itself has beaten to the same node and dimension."""
    if src == dst and not fabric.nodes[src].spec.loopback:
        return [(src,)]
    hops = [(place, hop, fabric.link_at(place).spec) for place, hop in fabric.hops.items()]
    found, growing, least = [], [((src,), 0, 0)], {}
    while growing:
        longer = []
        for (places, reached, cost), (place, hop, link) in itertools.product(growing, hops):
            dimension = link.dimension if in_order else None
            is_open = network is None or link.network in (None, network)
            if hop.start == places[-1] and is_open and (dimension is None or dimension >= reached):
                route, total = (*places, place, hop.end), cost + link.latency_ns + fabric.head_ns[hop.end]
                if hop.end == dst:
                    found.append(((total, len(route)), route))
                elif fabric.nodes[hop.end].spec.forwards and total < least.get((hop.end, dimension or 0), np.inf):
                    longer.append((route, dimension or 0, total))
        for route, reached, total in longer:
            least[route[-1], reached] = min(total, least.get((route[-1], reached), np.inf))
        growing = longer
    return [route for cost, route in found if cost == min(found)[0]]


def tie_rank(fabric, route):
    if fabric.topology.routing != "dimension_order":
        names = [fabric.names[place] for place in route]
        return names[::2], names[1::2]
    links, preferred = fabric.topology.links, []
    for link in links:
        beside = [each for each in preferred if {each.src, each.dst} & {link.src, link.dst}]
        if link.spec.dimension is None or link.spec.dimension not in [each.spec.dimension for each in beside]:
            preferred.append(link)
    return [
        (-1 if link.spec.dimension is None else link.spec.dimension, link not in preferred, links.index(link))
        for link in map(fabric.link_at, route[1::2])
    ]


def best_route(fabric, src, dst, network):
    def best(in_order):
        return min(
            cheapest_routes(fabric, src, dst, network, in_order),
            key=lambda route: (-min(fabric.bw_gbs[place] for place in route), tie_rank(fabric, route)),
            default=(),
        )

    route = best(fabric.topology.routing == "dimension_order")
    return route if route and len(set(route[:-1:2])) == len(route) // 2 else best(False)


def check_routes(seed, routing):
    chance = random.Random(seed)
    fabric, network = random_fabric(chance, routing), chance.choice([None, None, "one"])
    pairs = list(itertools.product(range(len(fabric.nodes)), repeat=2))
    expected = {pair: best_route(fabric, *pair, network) for pair in pairs}
    router = Router(fabric).on(network)
    # Pairs that all share their target are searched backward, and the rest onward.
    for asked in (chance.choices(pairs, k=30), [pair for pair in pairs if pair[1] == 0], pairs):
        table, numbers = router.route_table(*np.array(asked).T)
        assert [tuple(table[number].tolist()) for number in numbers] == [expected[pair] for pair in asked], seed
        assert len(table) == len({expected[pair] for pair in asked} - {()}), seed
    router = Router(fabric).on(network)
    for pair in chance.sample(pairs, len(pairs)):
        route = router.route_or_none(*pair)
        assert (route.places if route else ()) == expected[pair], seed


def check_spread(seed, routing):
    fabric = random_fabric(random.Random(seed), routing)
    pairs, router = list(itertools.product(range(len(fabric.nodes)), repeat=2)), Router(fabric)
    for src, dst in pairs:
        routes = cheapest_routes(fabric, src, dst, None)
        routes.sort(key=lambda route: [(fabric.names[b], fabric.names[a]) for a, b in itertools.pairwise(route)][1::2])
        if routes and src == dst:
            routes = [best_route(fabric, src, dst, None)]
        elif routes and routing == "hashed":
            digest = hashlib.sha256(f"flow {fabric.names[src]} {fabric.names[dst]}".encode()).digest()
            routes = [routes[int.from_bytes(digest) % len(routes)]]
        if not routes:
            with pytest.raises(NoRouteError):
                router.routes(src, dst, "flow")
            continue
        found = [route.places for route in router.routes(src, dst, "flow")]
        assert found == [route for route in routes if route in found or len(routes) <= 16], seed
        assert len(found) == min(len(routes), 16), seed


@pytest.fixture(params=[False, True], ids=["searched", "forced-hops"])
def either_way(request, monkeypatch):
    """Route as on a small chip, and as on a large cluster."""
    if request.param:
        monkeypatch.setattr(route_ends, "_SEARCHES_BEFORE_FORCED_HOPS", 0)
        monkeypatch.setattr(route_ends, "_ARCS_PER_PAIR", 0)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("routing", ["shortest", "dimension_order"])
def test_every_pair_takes_the_best_of_all_its_routes(routing):
    for seed in range(60):
        check_routes(seed, routing)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("routing", ["hashed", "sprayed"])
def test_payloads_spread_over_all_the_cheapest_routes(routing):
    for seed in range(30):
        check_spread(seed, routing)


def test_a_search_that_takes_an_older_ones_memory_starts_clean(monkeypatch):
    monkeypatch.setattr(shortest_paths, "SEARCH_CACHE_BYTES", 0)
    for seed in range(30):
        check_routes(seed, "dimension_order")


def uneven_mesh(chance):
    """Most links are alike and some are not, so a search has states both in its line and in its heap."""
    graph = networkx.relabel_nodes(networkx.grid_2d_graph(9, 9), lambda at: f"r{at[0]}{at[1]}")
    for *_, keys in graph.edges(data=True):
        keys["latency_ns"] = chance.choice([2, 2, 2, 0, 1, 7])
    links = [{"src": src, "dst": dst, **keys} for src, dst, keys in graph.edges(data=True)]
    fabric = Fabric(topology({"nodes": {name: {"kind": "router"} for name in graph}, "links": links}))
    return graph, fabric, np.array([chance.sample(range(len(graph)), 2) for _ in range(200)])


def check_least_times(graph, router, pairs):
    table, numbers = router.route_table(*pairs.T)
    for pair, number in zip(pairs.tolist(), numbers, strict=True):
        ends = [router.fabric.names[node] for node in pair]
        assert table[number][[0, -1]].tolist() == pair
        assert router.along(table[number].tolist()).wire_ns == networkx.dijkstra_path_length(graph, *ends, "latency_ns")


@pytest.mark.parametrize("seed", range(4))
def test_routes_on_an_uneven_mesh_take_the_time_that_networkx_finds(monkeypatch, seed):
    monkeypatch.setattr(shortest_paths, "SEARCH_CACHE_BYTES", 0)
    graph, fabric, pairs = uneven_mesh(random.Random(seed))
    check_least_times(graph, Router(fabric), pairs)


def test_many_searches_report_progress_and_can_be_stopped_without_harm(monkeypatch):
    monkeypatch.setattr("aisim_gui.fabric.routing.router._NODES_BETWEEN_REPORTS", 1000)
    graph, fabric, pairs = uneven_mesh(random.Random(1))
    router, fractions = Router(fabric), []

    def stop_half_way(fraction):
        fractions.append(fraction)
        if fraction > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        router.route_table(*pairs.T, stop_half_way)
    assert 0 < fractions[0] < 0.1 < fractions[-1] < 0.6
    check_least_times(graph, router, pairs[::-1])


def test_a_spray_over_more_routes_than_64_bits_count():
    mesh = {"nodes": {"r": {"kind": "router", "grid": [40, 40]}}, "links": [{"among": "r*", "connect": "mesh"}]}
    routes = Router(Fabric(topology({"system": {"routing": "sprayed"}} | mesh))).routes(0, 1599, "")
    assert len({route.places for route in routes}) == 16
    assert all(sorted(np.diff(route.nodes)) == [1] * 39 + [40] * 39 for route in routes)


@pytest.mark.parametrize("place", [-1, 2])
def test_only_nodes_are_routed_between(place):
    router = Router(Fabric(topology("nodes: {a: {kind: gpu}, b: {kind: gpu}}\nlinks: [{src: a, dst: b}]")))
    with pytest.raises(IndexError):
        router.route(0, place)
    with pytest.raises(IndexError):
        router.route_table(np.array([place]), np.array([0]))
