"""Flat topologies without positions. Each builder returns the kinds by node, and the links."""

import itertools
import json
import random

import networkx as nx

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.layout.floorplan import Floorplan
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.reader import read_topology


def plan_of(text):
    return Floorplan(Fabric(read_topology(parse_document(text, "chip.yaml"))))


def routers(graph, endpoints=(), kind="router"):
    """Make each node of a networkx graph a router, with endpoints of these kinds."""
    name = {node: f"r{number}" for number, node in enumerate(sorted(graph))}
    kinds, links = dict.fromkeys(name.values(), kind), [(name[a], name[b]) for a, b in graph.edges]
    for router, (number, own) in itertools.product(name.values(), enumerate(endpoints)):
        kinds[f"{router}e{number}"] = own
        links.append((router, f"{router}e{number}"))
    return kinds, links


def lattice(*shape, wraps=False, endpoints=()):
    return routers(nx.grid_graph(shape, periodic=wraps), endpoints)


def with_memories(chip, *hubs):
    kinds, links = chip
    return kinds | {f"hbm{at}": "hbm" for at in hubs}, links + [(f"hbm{at}", f"r{at}") for at in hubs]


def crossbar(senders, memories):
    kinds = {f"pe{at}": "pe_dma" for at in range(senders)} | {f"hbm{at}": "hbm" for at in range(memories)}
    return kinds | {"xbar": "switch"}, [(port, "xbar") for port in kinds]


def tree(branching, height):
    graph = nx.balanced_tree(branching, height)
    kinds = {f"n{at}": "gpu" if graph.degree(at) == 1 else "switch" for at in graph}
    return kinds, [(f"n{a}", f"n{b}") for a, b in graph.edges]


def fat_tree(radix):
    links, half = [], range(radix // 2)
    for pod, a, b in itertools.product(range(radix), half, half):
        leaf, agg = f"leaf{pod}_{a}", f"agg{pod}_{b}"
        links += [(f"gpu{pod}_{a}_{b}", leaf), (leaf, agg), (agg, f"core{b}_{a}")]
    return {node: "gpu" if "gpu" in node else "switch" for link in links for node in link}, links


def dragonfly(size, global_links, endpoints):
    count = size * global_links + 1
    graph = nx.Graph(((g, a), (g, b)) for g in range(count) for a, b in itertools.combinations(range(size), 2))
    graph.add_edges_from(
        ((a, (b - 1) // global_links), (b, a // global_links)) for a, b in itertools.combinations(range(count), 2)
    )
    return routers(graph, ["gpu"] * endpoints)


def clusters(parts, seed=0):
    """Join networkx graphs in a ring, by one link each. Routers are numbered cluster by cluster."""
    chance, graph = random.Random(seed), nx.disjoint_union_all(parts)
    size = len(graph) // len(parts)
    for first in range(0, len(graph), size):
        graph.add_edge(first + chance.randrange(size), (first + size + chance.randrange(size)) % len(graph))
    return routers(graph)


def text_of(chip, seed=None):
    """Write a chip. With a seed, its nodes get other names and another order. Also return the names in the file."""
    kinds, links = chip
    order, links = list(kinds), list(links)
    name = {node: node for node in order}
    if seed is not None:
        for items in (order, links):
            random.Random(seed).shuffle(items)
        name = {node: f"n{number}" for number, node in enumerate(order)}
    nodes = {name[node]: {"kind": kinds[node]} for node in order}
    return json.dumps({"nodes": nodes, "links": [{"src": name[a], "dst": name[b]} for a, b in links]}), name
