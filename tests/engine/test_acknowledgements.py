"""Acknowledged writes and the set-up of multicasts on both engines, against times worked out by hand."""

import pytest
from building import dma, run, traced
from pytest import approx
from small_chips import blamed_ns

from aisim_gui.analysis.explanations.bound import bound_of
from aisim_gui.analysis.result import Result

ACKNOWLEDGED = {"acknowledged_writes": True}
SETS_UP = {"multicast_setup_ns": 6, "multicast_hop_ns": 7}


def ring(engine="flows", **core):
    """Four cores on a one-way ring. A core takes 2 ns, a hop 10 ns, and every link carries 32 GB/s."""
    nodes = {f"c{n}": {"kind": "pe_dma", "overhead_ns": 2, **core} for n in range(4)}
    nodes |= {f"r{n}": {"kind": "router"} for n in range(4)}
    links = [{"src": f"c{n}", "dst": f"r{n}", "bw_gbs": 32} for n in range(4)]
    hop = {"bw_gbs": 32, "latency_ns": 10, "directed": True}
    links += [{"src": f"r{n}", "dst": f"r{(n + 1) % 4}", **hop} for n in range(4)]
    return {"nodes": nodes, "links": links, "system": {"engine": engine, "packet_bytes": 1024, "flit_bytes": 32}}


def multicast(name, src, dst, nbytes=320, **more):
    return dma(name, src, dst, nbytes, type="multicast", **more)


def totals_ns(results):
    return [row["total_ns"] for row in results.values()]


# A packet size sends a transfer through the planner, instead of the bulk path.
@pytest.mark.parametrize("more", [{}, {"packet_bytes": 1024}])
def test_an_acknowledgement_returns_on_its_own_route_and_keeps_the_channel(more):
    work = [dma(name, "c0", "c1", 320, **more) for name in "ab"]
    results = run(ring(channels=1, **ACKNOWLEDGED), work)
    out_ns, back_ns = 2 + 10 + 2 + 10, 30 + 2
    assert totals_ns(results) == approx([out_ns + back_ns, 2 * (out_ns + back_ns)])
    assert (results["a"]["formula_ns"], results["a"]["path"]) == (approx(56), ["c0", "r0", "r1", "c1"])


def test_a_posted_write_ends_on_arrival():
    assert totals_ns(run(ring(**ACKNOWLEDGED), [dma("a", "c0", "c1", 320, posted=True)])) == approx([24])


@pytest.mark.parametrize("more", [{}, {"packet_bytes": 1024}])
def test_a_transaction_can_have_its_own_issue_time(more):
    work = [dma("a", "c0", "c1", 0, issue_ns=5, **more), dma("b", "c0", "c1", 0, **more), dma("c", "c0", "c1", 0)]
    assert totals_ns(run(ring(issue_ns=20), work)) == approx([14, 5 + 14, 25 + 14])


def test_a_multicast_sets_up_each_packet_and_waits_for_the_longest_way_back():
    chip, head_ns, back_ns = ring(**SETS_UP, **ACKNOWLEDGED), 2 + 20 + 2, 30 + 2
    assert totals_ns(run(chip, [multicast("a", "c0", ["c1", "c2"])])) == approx([20 + head_ns + 10 + back_ns])
    assert totals_ns(run(chip, [multicast("a", "c0", ["c1", "c2"], 2048)])) == approx([40 + head_ns + 64 + back_ns])


@pytest.mark.parametrize(("more", "period_ns"), [({}, 20 + 10), ({"linked": True}, 2 * 4 + 10)])
def test_a_source_sends_one_multicast_at_a_time(more, period_ns):
    chip = ring(**SETS_UP, **ACKNOWLEDGED, multicast_ack_ns=4)
    results = run(chip, [multicast(name, "c0", ["c1", "c2"], **more) for name in "abc"])
    assert results["c"]["total_ns"] - results["a"]["total_ns"] == approx(2 * period_ns)
    assert results["c"]["waits"] == approx({"c0": 2 * period_ns})


def test_set_ups_wait_for_each_other_only_on_a_shared_link():
    work = [multicast("a", "c0", ["c1", "c2"]), multicast("b", "c1", ["c2"], 0), multicast("c", "c2", ["c3"], 0)]
    results = run(ring(**SETS_UP), work)
    assert results["b"]["waits"] == approx({"r2->c2": 20})
    assert results["c"]["waits"] == {}


def test_the_packet_engine_has_the_same_set_up_and_acknowledgement():
    work = [multicast(name, "c0", ["c1", "c2"]) for name in "ab"] + [dma("c", "c3", "c0", 320, at_ns=500)]
    flows, packets = (totals_ns(run(ring(engine, **SETS_UP, **ACKNOWLEDGED), work)) for engine in ("flows", "packets"))
    assert flows == approx([86, 116, 56])
    assert packets == approx(flows, abs=8)  # a router takes whole cycles


def test_a_train_of_small_multicasts_is_bound_by_their_set_up():
    result = Result(*traced(ring(**SETS_UP), [multicast(f"m{n}", "c0", ["c1", "c2"], 32) for n in range(20)]))
    assert bound_of(result).short == "multicast set-up (c0)"
    assert blamed_ns(result, 2)[:4] == approx([21, 21, 0, 0])
