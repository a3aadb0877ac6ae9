"""Properties of the router loop on random chips: nothing is lost, made up or stuck."""

import random

import numpy as np
import pytest
from building import dma, problems, run, topology, traced
from networks import FLIT, grid, one_way_ring
from random_cases import even_mesh, random_graph

from aisim_gui.engine.packets.deadlock import DeadlockError
from aisim_gui.engine.packets.network import Network
from aisim_gui.engine.packets.routing.route_steps import RouteCompiler
from aisim_gui.engine.packets.wiring import wiring_of
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router


def random_chip(chance):
    shape = chance.choice(["graph", "graph", "uneven", "mesh", "torus", "torus"])
    if shape in ("mesh", "torus"):
        size = chance.choice([(4, 4), (5, 3), (6, 1), (3, 3, 3)])
        chip = grid(shape, size, chance.choice([0, 1, 3, 4]), chance.choice([0, 1, 3]))
    else:
        chip = random_graph(chance) if shape == "graph" else even_mesh(chance)
    chip["system"] = chip.get("system", {}) | {
        "vcs": chance.choice([4, 5, 8]),
        "buffer_flits": chance.choice([1, 2, 5, 16]),
        "credit_delay_cycles": chance.choice([0, 2]),
        "wait_for_tail_credit": chance.random() < 0.2,
        "vc_allocator": chance.choice(["input_first", "islip"]),
        "switch_allocator": chance.choice(["input_first", "islip"]),
        **chance.choice([{}, {}, {"routing": "adaptive"}, {"routing": "adaptive"}, {"routing": "sprayed"}]),
    }
    return chip


@pytest.mark.parametrize("seed", range(120))
def test_flits_and_credits_are_conserved_and_every_packet_arrives(seed):
    chance, draw = random.Random(seed), np.random.default_rng(seed)
    fabric = Fabric(topology(random_chip(chance)))
    wiring, nodes = wiring_of(fabric), np.arange(len(fabric.nodes))
    routes = RouteCompiler(Router(fabric), wiring).compile(nodes, nodes)
    assert not routes.dependency_cycle
    network, count, flits = Network(wiring.ports, seed=seed), 600, chance.choice([1, 3, 8])
    network.add_steps(routes.steps)
    made = np.sort(draw.integers(0, 100, count))
    network.offer(made, draw.choice(routes.of_pairs[routes.of_pairs >= 0], count), np.arange(count), flits)
    depth = np.repeat(wiring.ports.buffer_flits, network.vc_stride)
    for cycle in (1, 7, 30, 99, 150, 400, 10**6):
        network.run(cycle)
        held, credits, on_links = np.asarray(network.buffered_flits), np.asarray(network.credits), network.under_way()
        assert (held >= 0).all() and (credits >= 0).all()
        assert (credits + held + np.bincount([vc for vc, _ in on_links], minlength=len(depth)) == depth).all()
        assert network.flits_injected == network.flits_ejected + held.sum() + sum(not credit for _, credit in on_links)
    tags, arrived = network.take_arrived()
    assert sorted(tags) == list(range(count)) and (arrived > made[tags]).all()
    assert network.flits_ejected == count * flits and (credits == depth).all()


def round_the_ring(count, nbytes):
    return [dma(f"x{i}", f"n{i}", f"n{(i + count - 1) % count}", nbytes) for i in range(count)]


def test_a_deadlock_is_an_error_that_names_its_circle():
    with pytest.raises(DeadlockError, match="set vcs to 2 or more") as caught:
        run(one_way_ring(4, vcs=1, buffer_flits=2), round_the_ring(4, 100 * FLIT))
    assert sorted(caught.value.links) == ["r0->r1", "r1->r2", "r2->r3", "r3->r0"]


def test_a_circle_is_found_even_if_the_run_escapes_it_and_a_second_vc_breaks_it():
    fabric, trace = traced(one_way_ring(4, vcs=1), round_the_ring(4, FLIT))
    assert {fabric.names[place] for place in trace.routers.dependency_cycle} == {"r0->r1", "r1->r2", "r2->r3", "r3->r0"}
    assert "can deadlock" in trace.routers.warning
    trace = traced(one_way_ring(4, vcs=2, buffer_flits=2), round_the_ring(4, 100 * FLIT))[1]
    assert not trace.routers.dependency_cycle and trace.makespan_ns >= 300  # each link carries three transfers


@pytest.mark.parametrize(("shares", "ranges"), [(False, {(0, 2), (2, 3)}), (True, {(0, 2), (1, 3)})])
def test_a_ring_divides_its_vcs_between_packets_that_wrap_and_the_others(shares, ranges):
    fabric = Fabric(topology(grid("torus", (6, 1), vcs=3, share_odd_vc=shares)))
    wiring, senders = wiring_of(fabric), np.array(fabric.nodes_of_kind["gpu"])
    steps = RouteCompiler(Router(fabric), wiring).compile(senders, senders).steps
    inner = wiring.is_inner[steps.port]
    assert set(zip(steps.first_vc[inner].tolist(), steps.end_vc[inner].tolist(), strict=True)) == ranges


def test_adaptive_routing_goes_round_a_busy_link_on_shortest_routes():
    """In dimension order, both transfers cross t1.r->t2.r. The first can also turn earlier."""
    work = [dma("a", "t0.n", "t6.n", 1000 * FLIT), dma("b", "t1.n", "t2.n", 1000 * FLIT)]
    fixed, adaptive = (traced(grid(routing=routing), work)[1] for routing in ("dimension_order", "adaptive"))
    assert fixed.makespan_ns > 2000 and adaptive.makespan_ns < 1500
    assert adaptive.routers.flit_hops == fixed.routers.flit_hops == 1000 * (5 + 3)


def test_adaptive_routing_needs_a_vc_beside_those_for_escape():
    (problem,) = problems(run, grid("torus", routing="adaptive", vcs=2), [dma("a", "t0.n", "t6.n", FLIT)])
    assert "adaptive routing needs 3 VCs" in problem
