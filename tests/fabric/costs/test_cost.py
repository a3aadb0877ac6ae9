"""Costs against the closed form of each family. A network link carries 10 GB/s and is 2 mm long."""

import itertools
import math
import random

import pytest
from building import topology

from aisim_gui.design.loading import load_topology
from aisim_gui.fabric.costs.cost import Cost, cost_of
from aisim_gui.fabric.costs.cut_graph import cut_graph_of
from aisim_gui.fabric.costs.searched_cut import searched_bisection_gbs
from aisim_gui.fabric.graph import Fabric

LINK = {"bw_gbs": 10, "distance_mm": 2}


def fabric(switches, links, attached, memories=(), kind="router", port_gbs=1000, **link_keys):
    """Give a DMA engine to each entry of `attached`, and a memory to each of `memories`."""
    nodes = {str(each): {"kind": kind} for each in switches}
    wires = [{"src": str(a), "dst": str(b), **LINK, **link_keys} for a, b in links]
    for end, owners in (("pe_dma", attached), ("hbm", memories)):
        for number, owner in enumerate(owners):
            nodes[f"{end}{number}"] = {"kind": end}
            wires.append({"src": f"{end}{number}", "dst": str(owner), "bw_gbs": port_gbs})
    return Fabric(topology({"nodes": nodes, "links": wires}))


def grid(shape, wraps, memories=0, **keys):
    number = {at: index for index, at in enumerate(itertools.product(*map(range, shape)))}
    links = [
        (index, number[(*at[:axis], (at[axis] + 1) % side, *at[axis + 1 :])])
        for at, index in number.items()
        for axis, side in enumerate(shape)
        if wraps or at[axis] + 1 < side
    ]
    return fabric(number.values(), links, number.values(), range(memories), **keys)


def crossbar(ports, memories=0):
    return fabric(["x"], [], ["x"] * ports, ["x"] * memories, "switch", port_gbs=10)


def fat_tree(radix, memories=0, **keys):
    half = range(radix // 2)
    links = [(f"p{p}l{leaf}", f"p{p}a{a}") for p in range(radix) for leaf in half for a in half]
    links += [(f"p{p}a{a}", f"c{a}_{c}") for p in range(radix) for a in half for c in half]
    hosts = [f"p{p}l{leaf}" for p in range(radix) for leaf in half for _ in half]
    switches = dict.fromkeys(itertools.chain(*links))
    return fabric(switches, links, hosts, hosts[:memories], "switch", port_gbs=10, **keys)


def dragonfly(groups, memories=0):
    """Each router has two terminals and one global link. Local links are too wide for a cut to split a group."""
    routers = [f"g{group}r{peer}" for group, peer in itertools.permutations(range(groups), 2)]
    chip = fabric(routers, [], routers * 2, routers[:memories]).topology.flat_form()
    for a, b in itertools.combinations(routers, 2):
        (group, peer), (other, others_peer) = a[1:].split("r"), b[1:].split("r")
        if group == other or (group, peer) == (others_peer, other):
            chip["links"].append({"src": a, "dst": b, **LINK, "bw_gbs": 100 if group == other else 10})
    return Fabric(topology(chip))


# The builder, its arguments, the links across the bisection, the ports, and the network's links.
FAMILIES = [
    # A mesh's cut runs across its short side. If its long side is odd, the cut needs one step sideways.
    (grid, ((4, 4), False), 4, 16 + 2 * 24, 24),
    (grid, ((8, 8), False), 8, 64 + 2 * 112, 112),
    (grid, ((3, 3), False), 4, 9 + 2 * 12, 12),
    (grid, ((5, 5), False), 6, 25 + 2 * 40, 40),
    (grid, ((3, 8), False), 3, 24 + 2 * 37, 37),
    (grid, ((7, 4), False), 5, 28 + 2 * 45, 45),
    (grid, ((4, 4), True), 8, 16 * 5, 32),
    (grid, ((4, 6), True), 8, 24 * 5, 48),
    (grid, ((3, 3), True), 8, 9 * 5, 18),
    (grid, ((5, 5), True), 12, 25 * 5, 50),
    (grid, ((16,), True), 2, 16 * 3, 16),
    (grid, ((7,), True), 2, 7 * 3, 7),
    (crossbar, (16,), 8, 16, 0),
    (crossbar, (9,), 4, 9, 0),
    (crossbar, (64,), 32, 64, 0),
    (fat_tree, (4,), 8, 20 * 4, 32),  # k³/4 hosts at full bisection, on 5k²/4 switches of radix k
    (fat_tree, (6,), 27, 45 * 6, 108),
    (dragonfly, (4,), 2 * 2, 12 * 5, 4 * 3 + 6),
    (dragonfly, (6,), 3 * 3, 30 * 7, 6 * 10 + 15),
]


@pytest.mark.parametrize("memories", [0, 3])
@pytest.mark.parametrize(("build", "arguments", "across", "ports", "links"), FAMILIES)
def test_each_family_costs_what_the_textbook_says(build, arguments, across, ports, links, memories):
    chip = build(*arguments, memories)
    cost, ends = cost_of(chip), len(chip.nodes_of_kind["pe_dma"]) + memories
    assert (cost.bisection_gbs, cost.ports) == (10 * across, ports + memories)
    assert (cost.links, cost.wire_mm) == (links + ends, 2 * links)
    assert searched_bisection_gbs(cut_graph_of(chip)) == 10 * across
    assert not cost.bisection_is_estimate or ends > 50


@pytest.mark.parametrize(
    ("shape", "wraps", "across"),
    [((17, 17), False, 18), ((10, 14), True, 20), ((4, 8, 6), True, 48), ((5, 6, 5), False, 25)],
)
def test_a_large_graph_gets_an_estimate_that_says_so(shape, wraps, across):
    cost = cost_of(grid(shape, wraps))
    assert (cost.bisection_gbs, cost.bisection_is_estimate) == (10 * across, True)


@pytest.mark.parametrize(
    ("chip", "bisection_gbs"),
    [
        (lambda: grid((4, 4), True, port_gbs=1), 80),  # a tile's own port is not a channel of the network
        (lambda: grid((8,), True, directed=True), 10),  # one link crosses each way
        (lambda: fat_tree(4, bw_gbs=5), 40),  # oversubscribed 2:1
        (lambda: fat_tree(4, bw_gbs=50), 80),  # the hosts' ports limit it
        (lambda: grid((4, 4), False, bw_gbs=None), None),
        (lambda: crossbar(1, memories=2), None),
        (lambda: fabric("ab", [], "aabb"), 0),
    ],
)
def test_unusual_bisections(chip, bisection_gbs):
    assert cost_of(chip()).bisection_gbs == bisection_gbs


def test_a_servers_host_carries_nothing_between_its_gpus():
    """Eight GPUs at 450 GB/s on one switch. Each also has two PCIe links on its way to the host."""
    assert cost_of(Fabric(load_topology("h100_sxm", 8))) == Cost(24, 0, 8, 4 * 450)


@pytest.mark.parametrize("seed", range(12))
def test_the_bisection_is_the_least_of_all_cuts(seed):
    chance = random.Random(seed)
    kinds = ["gpu", "gpu", *chance.choices(["gpu", "switch"], k=7)]
    pairs = chance.sample(list(itertools.combinations(range(9), 2)), chance.randint(8, 20))
    links = {pair: chance.randint(1, 9) for pair in pairs}
    least_gbs = math.inf
    for sides in itertools.product((0, 1), repeat=9):
        if sum(side for side, kind in zip(sides, kinds, strict=True) if kind == "gpu") == kinds.count("gpu") // 2:
            least_gbs = min(least_gbs, sum(gbs for (a, b), gbs in links.items() if sides[a] != sides[b]))
    chip = {
        "nodes": {f"n{index}": {"kind": kind} for index, kind in enumerate(kinds)},
        "links": [{"src": f"n{a}", "dst": f"n{b}", "bw_gbs": gbs} for (a, b), gbs in links.items()],
    }
    built = Fabric(topology(chip))
    assert cost_of(built).bisection_gbs == least_gbs <= searched_bisection_gbs(cut_graph_of(built))
