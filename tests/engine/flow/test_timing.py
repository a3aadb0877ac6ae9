"""The rules of a transfer, each on a case that is worked out by hand."""

import pytest
from building import dma, run, traced
from pytest import approx


def chip(*links, **figures):
    """Links are (src, dst, bw_gbs). Nodes whose names start with r are routers, and the others plain blocks."""
    names = dict.fromkeys(name for link in links for name in link[:2])
    return {
        "nodes": {name: {"kind": "router" if name[0] == "r" else "block", **figures.get(name, {})} for name in names},
        "links": [{"src": src, "dst": dst, "bw_gbs": bw_gbs} for src, dst, bw_gbs in links],
    }


def totals(results):
    return [row["total_ns"] for row in results.values()]


def test_a_lone_transfer_pays_every_head_and_drains_once():
    line = """
        nodes:
          a: {kind: pe_dma, overhead_ns: 2}
          noc: {kind: router, overhead_ns: 1}
          hbm: {kind: hbm, overhead_ns: 20, bw_gbs: 800}
        links:
          - {src: a, dst: noc, bw_gbs: 256, distance_mm: 2}
          - {src: noc, dst: hbm, bw_gbs: 128, distance_mm: 5, latency_ns: 3}
    """
    row = run(line, [dma("x", "a", "hbm", 4096)])["x"]
    # Overheads 2 + 1 + 20; wire 7 mm at the default 0.01 ns/mm, + 3; drain 4096 / 128 = 32.
    assert (row["total_ns"], row["formula_ns"]) == approx((58.07, 58.07))
    assert (row["path"], row["waits"], row["nbytes"]) == (["a", "noc", "hbm"], {}, 4096)


def test_a_gigabyte_at_400_gigabits_takes_20_ms():
    assert totals(run(chip(("a", "b", "400 Gb/s")), [dma("x", "a", "b", "1 GB")])) == [20e6]


def test_without_a_bandwidth_nothing_drains():
    both = [dma(name, "a", "b", 10**12) for name in "xy"]
    assert totals(run(chip(("a", "b", None), b={"overhead_ns": 3}), both)) == [3, 3]


def test_a_transfer_to_its_own_source_pays_that_node_once():
    row = run(chip(("a", "b", 1), a={"overhead_ns": 3, "bw_gbs": 10}), [dma("x", "a", "a", 100)])["x"]
    assert (row["path"], row["total_ns"]) == (["a"], 3 + 10)


def test_channels_are_held_to_the_end_and_given_in_order_of_arrival():
    wide = chip(("a", "m", 10), ("a", "n", 10), ("a", "o", 10), a={"channels": 2})
    work = [dma("late", "a", "m", 10, at_ns=2), dma("x", "a", "m", 100), dma("y", "a", "n", 300)]
    results = run(wide, [*work, dma("early", "a", "o", 50, at_ns=1)])
    # x frees a channel at 10. `early` has it until 15, and `late` until 16.
    assert totals(results) == [16 - 2, 10, 30, 15 - 1]
    assert (results["late"]["start_ns"], results["late"]["waits"]) == (2, {"a": 13})


def test_only_the_source_needs_a_channel():
    results = run(chip(("a", "m", 10), ("b", "m", 10), m={"channels": 1}), [dma(src, src, "m", 100) for src in "ab"])
    assert totals(results) == [10, 10]


@pytest.mark.parametrize(("slots", "expected"), [(None, [10, 10, 10]), (1, [10, 20, 30]), (2, [10, 10, 20])])
@pytest.mark.parametrize("node", ["a", "r", "m"])
def test_slots_serve_heads_each_for_the_overhead(node, slots, expected):
    line = chip(("a", "r", None), ("r", "m", None), **{node: {"overhead_ns": 10, "slots": slots}})
    results = run(line, [dma(name, "a", "m", 0) for name in "xyz"])
    assert totals(results) == expected
    assert results["z"]["waits"] == ({node: expected[2] - 10} if slots else {})


def test_a_slot_is_free_again_before_the_drain():
    fan = chip(("a", "m", 1), ("b", "m", 1), m={"overhead_ns": 10, "slots": 1})
    assert totals(run(fan, [dma("x", "a", "m", 500), dma("y", "b", "m", 0)])) == [510, 20]


@pytest.mark.parametrize(("lateness_ns", "served_first"), [(0, "x"), (4e-7, "x"), (2e-6, "y")])
def test_arrivals_within_a_millionth_of_a_nanosecond_go_in_workload_order(lateness_ns, served_first):
    fan = chip(("a", "m", 1), ("b", "m", 1), a={"overhead_ns": 0.2}, m={"overhead_ns": 10, "slots": 1})
    # As floats, x's 0.1 + 0.2 is a little after y's 0.3.
    results = run(fan, [dma("x", "a", "m", 0, at_ns=0.1 + lateness_ns), dma("y", "b", "m", 0, at_ns=0.3)])
    assert [name for name, row in results.items() if not row["waits"]] == [served_first]


def test_workload_order_counts_and_not_who_set_out_first():
    fan = chip(("a", "m", 1), ("b", "m", 1), b={"overhead_ns": 5}, m={"overhead_ns": 10, "slots": 1})
    assert totals(run(fan, [dma("x", "a", "m", 0, at_ns=5), dma("y", "b", "m", 0)])) == [10, 5 + 10 + 10]


def test_a_transaction_that_a_drain_lets_start_keeps_its_place_in_a_tie():
    fan = chip(("a", "m", 1), ("b", "c", 1), m={"overhead_ns": 10, "slots": 1})
    work = [dma("x", "a", "m", 0, after=["z"]), dma("y", "a", "m", 0, at_ns=7), dma("z", "b", "c", 7)]
    assert totals(run(fan, work)) == [10, 20, 7]


def test_what_a_slow_transfer_cannot_use_goes_to_the_others():
    fan = chip(("a", "r", 10), ("b", "r", 100), ("c", "r", 100), ("r", "m", 100))
    results = run(fan, [dma("x", "a", "m", 100), dma("y", "b", "m", 450), dma("z", "c", "m", 900)])
    # Rates 10, 45 and 45 until x and y end at 10. Then z's last 450 bytes go at 100. Lost: 10 × (1 − 0.45).
    assert totals(results) == approx([10, 10, 14.5])
    assert [row["waits"] for row in results.values()] == [{}, approx({"r->m": 5.5}), approx({"r->m": 5.5})]


def test_each_direction_of_a_link_is_its_own_but_a_node_is_shared():
    both_ways = [dma("x", "a", "b", 1000), dma("y", "b", "a", 1000)]
    assert totals(run(chip(("a", "b", 100)), both_ways)) == [10, 10]
    results = run(chip(("a", "b", 100), b={"bw_gbs": 100}), both_ways)
    assert (totals(results), results["y"]["waits"]) == ([20, 20], {"b": 10})


def test_tied_bottlenecks_are_charged_in_equal_parts():
    line = chip(("a", "r1", 100), ("b", "r1", 100), ("r1", "r2", 100), ("r2", "m", 100))
    results = run(line, [dma("x", "a", "m", 1000), dma("y", "b", "m", 1000)])
    # 20 ns at half rate lose 10. a->r1 is as narrow, but is not full.
    assert results["x"]["waits"] == approx({"r1->r2": 5, "r2->m": 5})


def test_the_charge_follows_the_bottleneck_through_time():
    line = chip(("r1", "r2", 100), ("r2", "r3", 100))
    work = [dma("x", "r1", "r3", 1000), dma("y", "r1", "r2", 500), dma("z", "r2", "r3", 250, at_ns=10)]
    # x shares the first link for 10 ns and the second for 5, at half rate, then sends 250 bytes alone.
    row = run(line, work)["x"]
    assert (row["total_ns"], row["waits"]) == (approx(17.5), approx({"r1->r2": 5, "r2->r3": 2.5}))


def test_a_full_link_is_no_bottleneck_to_a_transfer_that_is_held_back_elsewhere():
    line = chip(("r1", "r2", 30), ("r2", "r3", 100))
    results = run(line, [dma("x", "r1", "r3", 150), dma("y", "r1", "r2", 150), dma("z", "r2", "r3", 850)])
    # Rates 15, 15 and 85 fill both links for 10 ns. Alone, x would take 5 and z 8.5.
    assert (results["x"]["waits"], results["z"]["waits"]) == (approx({"r1->r2": 5}), approx({"r2->r3": 1.5}))


def test_parallel_links_are_separate_and_named_by_id():
    pair = """
        nodes: {a: {kind: block}, b: {kind: block}}
        links: [{src: a, dst: b, id: west, bw_gbs: 10}, {src: a, dst: b, id: east, bw_gbs: 10}]
    """
    # Both take the link whose id sorts first, and its twin does not help.
    results = run(pair, [dma(name, "b", "a", 100) for name in "xy"])
    assert (totals(results), results["x"]["waits"]) == ([20, 20], {"b->a#east": 10})


def test_a_transaction_starts_when_its_time_and_all_its_dependencies_allow():
    work = [
        dma("joins", "a", "m", 10, at_ns=5, after=["short", "long"]),
        dma("short", "a", "m", 100),
        dma("long", "b", "m", 200, at_ns=10),
        dma("later", "b", "m", 10, at_ns=100, after=["short"]),
    ]
    _, trace = traced(chip(("a", "m", 10), ("b", "m", 10)), work)
    assert trace.transactions.id == ["joins", "short", "long", "later"]
    assert trace.transactions.start_ns.tolist() == [30, 0, 10, 100]
    assert trace.makespan_ns == 101


def test_a_long_chain_of_instant_transactions():
    work = [dma(f"t{step}", "a", "b", 0, after=[f"t{step - 1}"] if step else [], at_ns=7) for step in range(3000)]
    assert traced(chip(("a", "b", 1)), work)[1].makespan_ns == 7


def test_a_transfer_an_hour_in_keeps_its_digits():
    row = run(chip(("a", "b", 3)), [dma("x", "a", "b", 1, at_ns="3600 s")])["x"]
    assert row["total_ns"] == approx(1 / 3, abs=1e-12)


def test_an_empty_workload():
    assert traced(chip(("a", "b", 1)), [])[1].makespan_ns == 0
