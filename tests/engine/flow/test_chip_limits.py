"""Bytes in flight, priority, issue time, shared controllers and copy losses, against times worked out by hand."""

import pytest
from building import assert_problems, dma, problems, run, topology, traced
from pytest import approx

from aisim_gui.analysis.result import Result


def chip(pe=None, memory=None, link=None, **sections):
    """A DMA engine and two memories on a router. A head takes 10 ns to `near`, and 40 ns to `far`."""
    return {
        "nodes": {
            "pe": {"kind": "pe_dma", **(pe or {})},
            "noc": {"kind": "router"},
            **{name: {"kind": "hbm", "overhead_ns": 4, **(memory or {})} for name in ("near", "far")},
        },
        "links": [
            {"src": "pe", "dst": "noc", "bw_gbs": 100, **(link or {})},
            {"src": "noc", "dst": "near", "latency_ns": 6},
            {"src": "noc", "dst": "far", "latency_ns": 36},
        ],
        **sections,
    }


def read(name, src, nbytes, **more):
    return dma(name, src, "pe", nbytes, type="dma_read", **more)


def totals_ns(results):
    return [row["total_ns"] for row in results.values()]


# A packet size sends a transfer through the planner, instead of the bulk path.
both_planners = pytest.mark.parametrize("more", [{}, {"packet_bytes": 10**9}])


@both_planners
def test_a_lone_transfer_moves_its_window_once_in_each_round_trip(more):
    narrow = chip({"outstanding_bytes": 160})
    # A write's round trip is 2 × 10 ns. A read's is 10 + 6, since it pays the memory once.
    written, was_read = (
        run(narrow, [each])["a"] for each in (dma("a", "pe", "near", 800, **more), read("a", "near", 800, **more))
    )
    assert (written["formula_ns"], written["total_ns"], written["waits"]) == (approx(10 + 100), approx(110), {})
    assert (was_read["formula_ns"], was_read["total_ns"]) == approx((16 + 80, 96))
    assert totals_ns(run(chip({"outstanding_bytes": 4000}), [dma("a", "pe", "near", 800, **more)])) == approx([18])


def test_a_window_belongs_to_the_reader_and_not_to_the_memory():
    assert totals_ns(run(chip(memory={"outstanding_bytes": 1}), [read("a", "near", 800)])) == approx([24])


@both_planners
def test_transfers_share_a_window_by_their_round_trips(more):
    # Both drain from 40 ns, each at 100 / (20 + 80) = 1 GB/s. After 100 ns, `b` is alone at 100 / 80.
    work = [dma("a", "pe", "near", 100, at_ns=30, **more), dma("b", "pe", "far", 200, **more)]
    results = run(chip({"outstanding_bytes": 100}), work)
    assert totals_ns(results) == approx([10 + 100, 40 + 100 + 80])
    assert [row["waits"] for row in results.values()] == [{"pe": approx(80)}, {"pe": approx(20)}]


def test_a_higher_priority_takes_all_the_bandwidth_that_it_can_use():
    work = [dma("bulk", "pe", "near", 10_000), dma("urgent", "pe", "far", 1000, priority=1)]
    results = run(chip(), work)
    assert totals_ns(results) == approx([10 + 100 + 10, 40 + 10])
    assert results["bulk"]["waits"] == {"pe->noc": approx(10)}
    # At the 40 GB/s of its memory, it takes 25 ns, and leaves 60 GB/s.
    limited = chip()
    limited["nodes"]["far"]["bw_gbs"] = 40
    assert totals_ns(run(limited, work)) == approx([120, 65])
    result = Result(*traced(limited, work))
    assert result.carried.load_of(result.fabric.place_of["pe->noc"]).at(50) == approx(100)


@pytest.mark.parametrize("limit", [{"channels": 1}, {"issue_ns": 20}, {"slots": 1, "overhead_ns": 20}])
def test_queues_serve_the_highest_priority_first(limit):
    work = [dma(name, "pe", "near", 1000, at_ns=at_ns, priority=priority) for name, at_ns, priority in
            (("first", 0, -5), ("low", 1, -1), ("plain", 2, 0), ("high", 3, 7), ("plain2", 3, 0))]  # fmt: skip
    results = run(chip(limit), work)
    ends_ns = {name: row["start_ns"] + row["total_ns"] for name, row in results.items()}
    assert sorted(ends_ns, key=ends_ns.get) == ["first", "high", "plain", "plain2", "low"]
    assert ends_ns["low"] - ends_ns["first"] == approx(80)


def test_priority_decides_between_a_waiter_and_one_that_arrives_as_the_channel_is_freed():
    work = [
        dma("low", "pe", "near", 1000),
        dma("high", "pe", "near", 1000, priority=1),
        dma("next", "pe", "near", 1000, priority=1, after=["high"]),
    ]
    results = run(chip({"channels": 1}), work)
    assert totals_ns(results) == approx([60, 20, 20])
    assert results["low"]["waits"] == {"pe": approx(40)}


@both_planners
def test_a_node_issues_one_command_at_a_time(more):
    work = [dma("a", "pe", "near", 0, **more), read("b", "near", 0, **more), dma("c", "pe", "near", 0, **more)]
    results = run(chip({"issue_ns": 22, "read_issue_ns": 25}), work)
    assert totals_ns(results) == approx([10, 22 + 16, 22 + 25 + 10])
    assert (results["c"]["formula_ns"], results["c"]["waits"]) == (approx(10), {"pe": approx(47)})


def test_ports_take_turns_at_their_controller():
    shared = chip(memory={"bw_gbs": 40}, controllers={"bank": {"among": ["near", "far"]}})
    work = [dma("a", "pe", "near", 400, at_ns=30), dma("b", "pe", "far", 400)]
    results = run(shared, work)
    assert totals_ns(results) == approx([10 + 20, 40 + 20])
    assert [row["waits"] for row in results.values()] == [{"near": approx(10)}, {"far": approx(10)}]
    # A port of 10 GB/s needs 40 ns of the controller's time, and the other 10 ns.
    shared["nodes"]["near"]["bw_gbs"] = 10
    assert totals_ns(run(shared, work)) == approx([10 + 50, 40 + 50])
    result = Result(*traced(shared, work))
    assert result.utilisation((40, 90))[[2, 3]] == approx([1, 1])


def test_a_controller_needs_ports_that_have_a_bandwidth_and_no_other_controller():
    assert_problems(problems(topology, chip(controllers={"bank": {"among": "far"}})), "'far' has no bw_gbs")
    twice = chip(memory={"bw_gbs": 1}, controllers={"a": {"among": "*ar"}, "b": {"among": "far"}})
    assert_problems(problems(topology, twice), "'far' is already a port of 'a'")


@both_planners
def test_a_copy_gets_only_its_share_of_a_link(more):
    lossy = chip(link={"copy_efficiency": 0.8})
    assert run(lossy, [dma("a", "pe", "near", 800, **more)])["a"]["formula_ns"] == approx(10 + 10)
    assert totals_ns(run(lossy, [dma(name, "pe", "near", 800, **more) for name in "ab"])) == approx([30, 30])
