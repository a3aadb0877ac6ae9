"""Times that follow by hand from the routers' rules. The formulas are those measured on BookSim 2."""

from collections import Counter

import pytest
from building import dma, problems, run, topology, traced
from networks import FLIT, grid, grid_topology
from pytest import approx

from aisim_gui import GraphEngine
from aisim_gui.analysis.explanations.bound import BoundKind, bound_of
from aisim_gui.analysis.result import Result
from aisim_gui.experiments.simulation import transaction_results


def waits_by_cause(chip, transactions):
    results = {row["id"]: row for row in transaction_results(*traced(chip, transactions))}
    return {name: Counter({(w["cause"], w["at"]): w["ns"] for w in row["waits"]}) for name, row in results.items()}


@pytest.mark.parametrize("flits", [1, 4, 9])
@pytest.mark.parametrize("buffer_flits", [1, 2, 8])
@pytest.mark.parametrize(("link_ns", "credit_delay"), [(1, 0), (2, 0), (1, 2)])
def test_a_packet_alone_waits_only_if_its_buffer_is_shorter_than_the_credit_loop(
    flits, buffer_flits, link_ns, credit_delay
):
    keys = {"buffer_flits": buffer_flits, "credit_delay_cycles": credit_delay, "packet_bytes": flits * FLIT}
    result = run(grid(link_ns=link_ns, **keys), [dma("x", "t0.n", "t7.n", flits * FLIT)])["x"]
    loop = 3 + 2 * link_ns + credit_delay
    assert result["formula_ns"] == 5 * 4 + 4 * link_ns + flits + 2
    assert result["total_ns"] - result["formula_ns"] == (flits - 1) // buffer_flits * max(0, loop - buffer_flits)


@pytest.mark.parametrize(
    ("router_ns", "keys", "cycles_per_packet"),
    [
        (4, {"packet_bytes": FLIT}, 3),  # one flit, and the head's two stages
        (3, {"packet_bytes": FLIT}, 2),
        (2, {"packet_bytes": FLIT}, 1),
        (4, {}, 6),
        (4, {"packet_bytes": FLIT, "wait_for_tail_credit": True}, 8),
        (4, {"wait_for_tail_credit": True}, 11),
    ],
)
def test_packets_that_share_one_vc_leave_a_gap(router_ns, keys, cycles_per_packet):
    chip, packet_bytes = grid(router_ns=router_ns, vcs=1, buffer_flits=8, **keys), keys.get("packet_bytes", 4 * FLIT)
    short, long = (run(chip, [dma("x", "t0.n", "t3.n", count * packet_bytes)])["x"]["total_ns"] for count in (50, 150))
    assert (long - short) / 100 == cycles_per_packet


def test_two_packets_take_turns_at_an_output():
    """Both heads reach t1.r in the same cycle. Their eight flits leave it in eight cycles, plus one if a VC is lost."""
    work = [dma("a", "t0.n", "t1.n", 4 * FLIT), dma("b", "t2.n", "t1.n", 4 * FLIT)]
    times_ns = sorted(row["total_ns"] for row in run(grid(), work).values())
    assert times_ns[1] == 15 + 4 and times_ns[0] in (15 + 2, 15 + 3)
    assert {at for waits in waits_by_cause(grid(), work).values() for _, at in waits} == {"t1.r->t1.n"}
    assert {cause for waits in waits_by_cause(grid(), work).values() for cause, _ in waits} <= {"vc", "switch"}


def test_each_kind_of_stall_has_its_cause():
    queued = waits_by_cause(grid(), [dma(name, "t0.n", "t1.n", 4 * FLIT) for name in "ab"])
    assert queued == {"a": {}, "b": {("source_queue", "t0.n->t0.r"): 4}}
    starved = waits_by_cause(grid(buffer_flits=1), [dma("a", "t0.n", "t1.n", 4 * FLIT)])["a"]
    assert {cause for cause, _ in starved} == {"credit"} and starved.total() == approx(3 * 4)
    blocked = waits_by_cause(grid(vcs=1), [dma("a", "t0.n", "t1.n", 4 * FLIT), dma("b", "t2.n", "t1.n", 4 * FLIT)])
    assert blocked["a"] + blocked["b"] == {("vc", "t1.r->t1.n"): 5}  # four flits, and the cycle of allocation


def test_back_pressure_is_charged_to_its_root():
    chip = grid() | {"changes": ["t3.r->t3.n:bw_gbs=4"]}
    waits = waits_by_cause(chip, [dma(name, f"t{tile}.n", "t3.n", 400 * FLIT) for name, tile in (("a", 0), ("b", 1))])
    for own in waits.values():
        assert sum(ns for (_, at), ns in own.items() if at == "t3.r->t3.n") > 0.9 * own.total() > 0


@pytest.mark.parametrize("bw_gbs", [3, 8, 16, 24, 64])
def test_links_of_different_widths_carry_their_own_bandwidth(bw_gbs):
    nodes = {"a": {"kind": "gpu"}, "r": {"kind": "router"}, "s": {"kind": "router"}, "b": {"kind": "hbm"}}
    links = [
        {"src": src, "dst": dst, "bw_gbs": gbs}
        for src, dst, gbs in (("a", "r", 64), ("r", "s", bw_gbs), ("s", "b", 64))
    ]
    chip = {"system": {"engine": "packets", "flit_bytes": FLIT, "packet_bytes": 256}, "nodes": nodes, "links": links}
    assert run(chip, [dma("x", "a", "b", 96_000)])["x"]["total_ns"] == approx(96_000 / bw_gbs, rel=0.01)


def test_the_engines_agree_on_large_transfers_with_deep_buffers():
    """Two transfers share a link, two more share a destination, and one is alone."""
    pairs = [(0, 2), (1, 3), (8, 9), (10, 9), (12, 15)]
    work = [dma(f"x{src}", f"t{src}.n", f"t{dst}.n", 64_000) for src, dst in pairs]
    for engine in ("flows", "packets"):
        times_ns = [row["total_ns"] for row in run(grid(engine=engine, buffer_flits=64), work).values()]
        assert times_ns == approx([8000, 8000, 8000, 8000, 4000], rel=0.015), engine


@pytest.mark.parametrize(("keys", "kind"), [({"vcs": 1, "buffer_flits": 1}, BoundKind.BUFFERS), ({}, BoundKind.LINK)])
def test_a_run_is_bound_by_buffers_only_if_its_links_have_room(keys, kind):
    work = [dma("a", "t0.n", "t2.n", 8000), dma("b", "t1.n", "t3.n", 8000)]
    assert bound_of(Result(*traced(grid(**keys), work))).kind == kind


def test_a_run_that_falls_behind_is_not_bound_by_its_start_times():
    """A flit is offered every 4 cycles, and one flit of buffer passes at most one in 5."""
    work = [dma(f"x{i}", "t0.n", "t1.n", 8 * FLIT, at_ns=32 * i) for i in range(50)]
    assert bound_of(Result(*traced(grid(vcs=1, buffer_flits=1), work))).kind == BoundKind.BUFFERS
    assert bound_of(Result(*traced(grid(), work))).kind == BoundKind.START_TIMES


def test_idle_time_costs_nothing_and_a_dependent_transfer_starts_at_once():
    work = [dma("a", "t0.n", "t1.n", FLIT, at_ns=1e11), dma("b", "t1.n", "t0.n", FLIT, after=["a"])]
    result = run(grid(), work)["b"]
    assert (result["start_ns"], result["total_ns"]) == (1e11 + 12, 12)


def test_requests_from_python_contend_on_the_packet_engine():
    engine = GraphEngine(grid_topology(engine="flows"), engine="packets")
    handles = [engine.submit({"src": "t0.n", "dst": "t1.n", "nbytes": 4 * FLIT}) for _ in range(2)]
    assert [engine.get_completion(handle)[1]["total_ns"] for handle in handles] == [15, 19]
    assert problems(GraphEngine, topology(grid()), None, "flits") == [
        "engine: there is no engine 'flits'; choose from flows, packets"
    ]


def test_a_workload_past_the_limit_is_refused_before_it_runs():
    (problem,) = problems(run, grid(), [dma("x", "t0.n", "t15.n", 2**40)])
    assert "limit is 2,000,000,000" in problem and "flow engine" in problem
