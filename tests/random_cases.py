"""Seeded random topologies and contended workloads. Their values are round, so that times and routes often tie."""

import itertools
import random

from building import dma


def random_graph(chance):
    """A one-way ring of forwarding nodes, with chords, and ends that hang on one or two of them."""
    hubs = [f"r{index}" for index in range(chance.randint(3, 7))]
    ends = [f"e{index}" for index in range(chance.randint(2, 6))]
    nodes = {name: {"kind": chance.choice(["router", "switch", "nic", "block"])} for name in hubs}
    for node in nodes.values():
        if node["kind"] == "block":
            node["transit"] = True
    for name in ends:
        nodes[name] = chance.choice(
            [{"kind": "pe_dma"}, {"kind": "hbm"}, {"kind": "gpu", "transit": True}, {"kind": "nic", "transit": False}]
        )
    for node in nodes.values():
        _sprinkle(chance, node, 0.7, overhead_ns=[0, 1, 1, 2, 0.1, 0.2, 10])
        _sprinkle(chance, node, 0.3, slots=[1, 1, 2], channels=[1, 2, 3], bw_gbs=[10, 20, 64, 100])
    links, joined = [], set()

    def join(src, dst, directed):
        ways = {(src, dst)} if directed else {(src, dst), (dst, src)}
        if src != dst and not ways & joined:
            joined.update(ways)
            links.append({"src": src, "dst": dst, "directed": directed})
            _sprinkle(chance, links[-1], 0.8, bw_gbs=[10, 20, 20, 50, 100])
            _sprinkle(chance, links[-1], 0.4, distance_mm=[1, 2, 3], latency_ns=[0, 1, 0.3])

    for src, dst in itertools.pairwise([*hubs, hubs[0]]):
        join(src, dst, directed=chance.random() < 0.5)
    for name in ends:
        for hub in chance.sample(hubs, chance.randint(1, 2)):
            join(name, hub, directed=False)
    for _ in range(chance.randint(0, 8)):
        join(*chance.sample(list(nodes), 2), directed=chance.random() < 0.5)
    return {"system": {"ns_per_mm": chance.choice([0, 0.1, 1])}, "nodes": nodes, "links": links}


def even_mesh(chance):
    """Every wire is as long as the next, so that most routes tie."""
    side, nodes, links = chance.randint(2, 4), {}, []
    for x, y in itertools.product(range(side), repeat=2):
        tile = f"t{x}_{y}"
        nodes[f"{tile}.r"] = {"kind": "router", "overhead_ns": 1}
        nodes[f"{tile}.dma"] = {"kind": "pe_dma", "overhead_ns": 2, "channels": chance.randint(1, 3)}
        nodes[f"{tile}.hbm"] = {"kind": "hbm", "overhead_ns": 10, "slots": chance.randint(1, 2), "bw_gbs": 100}
        _sprinkle(chance, nodes[f"{tile}.r"], 0.3, slots=[1])
        links += [{"src": f"{tile}.{end}", "dst": f"{tile}.r", "bw_gbs": 200} for end in ("dma", "hbm")]
        links += [
            {"src": f"{tile}.r", "dst": f"t{i}_{j}.r", "bw_gbs": chance.choice([50, 100, 100]), "distance_mm": 100}
            for i, j in ((x + 1, y), (x, y + 1))
            if max(i, j) < side
        ]
    return {"nodes": nodes, "links": links}


def dma_traffic(chance, chip, count):
    """Dependencies follow a shuffled order, so that a transaction may wait for one that is written after it."""
    names, ranked = list(chip["nodes"]), chance.sample(range(count), count)
    transactions = []
    for index in range(count):
        nbytes = chance.choice([0, 0, 100, 200, 1000, 1000, chance.randint(1, 5000)])
        transactions.append(dma(f"t{index}", chance.choice(names), chance.choice(names), nbytes))
        _sprinkle(chance, transactions[-1], 0.6, at_ns=[0, 1, 2, 10, 10, 0.3, 50, 100])
        if (earlier := ranked[: ranked.index(index)]) and chance.random() < 0.3:
            transactions[-1]["after"] = [f"t{parent}" for parent in chance.sample(earlier, min(len(earlier), 2))]
    return transactions


def contended_case(seed, count=40):
    chance = random.Random(seed)
    chip = (random_graph if seed % 3 else even_mesh)(chance)
    return chip, dma_traffic(chance, chip, count)


def _sprinkle(chance, target, share, **choices):
    for key, values in choices.items():
        if chance.random() < share:
            target[key] = chance.choice(values)
