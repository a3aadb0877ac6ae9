"""Dimension order, networks, multipath, multicast and barriers. Every expected value is derived by hand."""

import itertools
from collections import Counter

import pytest
from building import assert_problems, dma, problems, run, topology, traced

from aisim_gui.analysis.result import Result


def grid(*links, routing="dimension_order"):
    """r0 r1 r2 r3 / r4 r5 r6 r7 / r8 r9 r10 r11"""
    links = [{"among": "r*", "latency_ns": 1, **link} for link in links]
    return {"system": {"routing": routing}, "nodes": {"r": {"kind": "router", "grid": [4, 3]}}, "links": links}


def path(chip, src, dst, **more):
    return " ".join(run(chip, [dma("x", src, dst, 0, **more)])["x"]["path"])


def test_dimension_order_goes_along_x_and_then_y_between_every_pair():
    pairs = list(itertools.permutations(range(12), 2))
    results = run(grid({"connect": "mesh"}), [dma(f"{a} {b}", f"r{a}", f"r{b}", 0) for a, b in pairs])
    for a, b in pairs:
        corner = a // 4 * 4 + b % 4
        expected = [*range(a, corner, 1 if corner > a else -1), *range(corner, b, 4 if b > corner else -4), b]
        assert results[f"{a} {b}"]["path"] == [f"r{node}" for node in expected]


TWO_TORI = grid(
    {"connect": "torus", "directed": True, "network": "east", "id": "e"},
    *(
        {"connect": "torus", "directed": True, "backward": True, "network": "west", "id": "w", **along}
        for along in ({"axis": "y", "dimension": 0}, {"axis": "x", "dimension": 1})
    ),
)


def test_each_one_way_torus_goes_its_own_way_round():
    assert path(TWO_TORI, "r5", "r0", network="east") == "r5 r6 r7 r4 r8 r0"
    assert path(TWO_TORI, "r5", "r0", network="west") == "r5 r1 r0"
    assert path(TWO_TORI, "r0", "r5", network="west") == "r0 r8 r4 r7 r6 r5"


def test_the_flat_form_keeps_the_policy_and_dimensions():
    assert path(topology(TWO_TORI).flat_form(), "r5", "r0", network="east") == "r5 r6 r7 r4 r8 r0"


def test_an_unknown_network_is_explained():
    assert_problems(problems(run, TWO_TORI, [dma("x", "r0", "r1", 0, network="eats")]), "network … did you mean 'east'")


def test_where_no_route_keeps_the_order_the_order_is_dropped():
    elbow = """
    system: {routing: dimension_order}
    nodes: {r: {kind: router, count: 3}}
    links: [{src: r0, dst: r1, dimension: 1}, {src: r1, dst: r2, dimension: 0}]
    """
    assert path(elbow, "r2", "r0") == "r2 r1 r0"
    assert path(elbow, "r0", "r2") == "r0 r1 r2"


def spines(routing, count=4):
    return {
        "system": {"routing": routing},
        "nodes": {"a": {"kind": "gpu"}, "b": {"kind": "gpu"}, "s": {"kind": "switch", "count": count}},
        "links": [{"src": ["a", "b"], "dst": "s*", "connect": "all", "bw_gbs": 10, "latency_ns": 5}],
    }


def test_spraying_uses_every_equal_route():
    assert run(spines("shortest"), [dma("x", "a", "b", 4000)])["x"]["total_ns"] == 10 + 400
    sprayed = run(spines("sprayed"), [dma("x", "a", "b", 4000)])["x"]
    assert (sprayed["total_ns"], sprayed["formula_ns"], sprayed["nbytes"]) == (10 + 100, 10 + 100, 4000)


def test_a_spray_ends_with_its_slowest_part():
    chip = spines("sprayed")
    chip["nodes"] = {"a": {"kind": "gpu"}, "b": {"kind": "gpu"}} | {
        f"s{number}": {"kind": "switch", "bw_gbs": 2 if number == 2 else 10} for number in range(4)
    }
    result = run(chip, [dma("x", "a", "b", 4000)])["x"]
    assert (result["total_ns"], result["path"]) == (10 + 1000 / 2, ["a", "s2", "b"])


@pytest.mark.parametrize(("count", "nbytes", "parts"), [(4, 3, [1, 1, 1]), (4, 6, [2, 2, 1, 1]), (40, 32, [2] * 16)])
def test_a_spray_loses_no_byte(count, nbytes, parts):
    _, trace = traced(spines("sprayed", count), [dma("x", "a", "b", nbytes)])
    assert sorted(trace.legs.nbytes.tolist(), reverse=True) == parts
    assert len(set(trace.legs.route.tolist())) == len(parts)


def test_parallel_links_are_sprayed_over():
    chip = """
    system: {routing: sprayed}
    nodes: {a: {kind: gpu}, b: {kind: gpu}}
    links: [{src: a, dst: b, id: 0, bw_gbs: 10}, {src: a, dst: b, id: 1, bw_gbs: 10}]
    """
    assert run(chip, [dma("x", "a", "b", 1000)])["x"]["total_ns"] == 50


def test_hashing_spreads_flows_and_those_that_collide_share():
    results = run(spines("hashed"), [dma(f"f{number}", "a", "b", 100) for number in range(400)])
    on_spine = Counter(result["path"][1] for result in results.values())
    assert len(on_spine) == 4 and min(on_spine.values()) > 70  # 100 expected, with a deviation of 8.7
    for result in results.values():
        assert result["total_ns"] == pytest.approx(10 + 10 * on_spine[result["path"][1]])


FORK = """
nodes: {src: {kind: pe_dma}, r: {kind: router}, near: {kind: sram}, far: {kind: sram}, other: {kind: pe_dma}}
links:
  - {src: [src, other], dst: r, bw_gbs: 10, latency_ns: 1}
  - {src: r, dst: near, bw_gbs: 10, latency_ns: 2}
  - {src: r, dst: far, bw_gbs: 20, latency_ns: 9}
"""
MULTICAST = {"id": "m", "type": "multicast", "src": "src", "dst": ["near", "far"], "nbytes": 1000}


def test_a_multicast_crosses_the_trunk_once():
    result = run(FORK, [MULTICAST])["m"]
    assert (result["total_ns"], result["formula_ns"], result["path"]) == (110, 110, ["src", "r", "far"])


def test_a_busy_branch_slows_the_whole_multicast():
    # Both drain from 10 ns, at half of r->near.
    transactions = [MULTICAST, dma("x", "other", "near", 1000, at_ns=7)]
    result = run(FORK, transactions)["m"]
    assert (result["total_ns"], result["waits"]) == (210, {"r->near": 100})
    fabric, trace = traced(FORK, transactions)
    assert Result(fabric, trace).critical_segments(0).length_ns.sum() == 210


def test_a_multicast_glob_leaves_out_the_source():
    assert run(FORK, [MULTICAST | {"dst": "*"}])["m"]["total_ns"] == 110
    assert_problems(problems(run, FORK, [MULTICAST | {"dst": "sr?"}]), "dst … names no node but the source")


def test_a_loopback_pays_both_of_its_links():
    chip = """
    nodes: {a: {kind: sram, loopback: true}, r: {kind: router, overhead_ns: 3}}
    links: [{src: a, dst: r, directed: true, bw_gbs: 10}, {src: r, dst: a, directed: true, bw_gbs: 5}]
    """
    result = run(chip, [dma("x", "a", "a", 100)])["x"]
    assert (result["total_ns"], result["path"]) == (3 + 20, ["a", "r", "a"])


def test_a_barrier_names_an_end_and_a_delay_follows_it():
    results = run(
        FORK,
        [
            dma("a", "src", "near", 100),  # ends at 3 + 10
            dma("b", "other", "far", 100),  # ends at 10 + 10
            {"id": "both", "type": "barrier", "after": ["a", "b"], "measured_end_ns": 999},
            dma("c", "src", "near", 0, after=["both"], delay_ns=5),
        ],
    )
    assert (results["both"]["start_ns"], results["both"]["total_ns"], results["both"]["measured_end_ns"]) == (
        20,
        0,
        999,
    )
    assert results["c"]["start_ns"] == 25
