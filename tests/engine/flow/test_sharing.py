"""The incremental max-min solver against a naive one, and the averaging of loads in a long run."""

import random

import numpy as np
import pytest
from building import dma, traced
from pytest import approx

from aisim_gui.analysis.result import Result
from aisim_gui.engine.flow import flows as flow_table
from aisim_gui.engine.flow import places, sharing


def naive_ends_ns(bw_gbs, flows):
    """Progressive filling from nothing, at every start and end. A flow is (weight by link, bytes, start, priority)."""
    left, ends_ns, now_ns = {number: flow[1] for number, flow in enumerate(flows)}, {}, 0.0
    while left:
        rates = {}
        for priority in sorted({flow[3] for flow in flows}, reverse=True):
            rising = {number for number in left if flows[number][2] <= now_ns and flows[number][3] == priority}
            while rising:
                shares = {
                    link: (bw - sum(rate * flows[number][0].get(link, 0) for number, rate in rates.items())) / users
                    for link, bw in enumerate(bw_gbs)
                    if (users := sum(flows[number][0].get(link, 0) for number in rising))
                }
                full = min(shares, key=shares.get)
                rates |= {number: max(shares[full], 1e-30) for number in rising if full in flows[number][0]}
                rising -= rates.keys()
        starts_ns = (start_ns for _, _, start_ns, _ in flows if start_ns > now_ns)
        next_ns = min([*starts_ns, *(now_ns + left[number] / rate for number, rate in rates.items())])
        for number, rate in rates.items():
            left[number] -= rate * (next_ns - now_ns)
            if left[number] < 1e-7:
                del left[number]
                ends_ns[number] = next_ns
        now_ns = next_ns
    return [ends_ns[number] for number in range(len(flows))]


def waits_ns(trace):
    """The table of waits by transaction and place."""
    table = np.zeros((len(trace.transactions), 64))
    np.add.at(table, (trace.waits.transaction, trace.waits.place), trace.waits.wait_ns)
    return table


def carried_bytes(trace):
    """The bytes through each place. A place's last load is zero."""
    loads = trace.loads
    return np.bincount(loads.place[:-1], loads.load_gbs[:-1] * np.diff(loads.time_ns), 64)


def bundle_after(monkeypatch, changes):
    monkeypatch.setattr(sharing, "CHANGES_BEFORE_BUNDLING", changes)
    monkeypatch.setattr(sharing, "MIN_BUNDLED", 1)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize(("priorities", "window_bytes"), [([0], None), ([-1, 0, 0, 1, 5], None), ([0, 1], 30)])
def test_incremental_sharing_matches_sharing_from_scratch(seed, priorities, window_bytes, monkeypatch):
    for table in (flow_table, places):
        monkeypatch.setattr(table, "FIRST_CAPACITY", 1)  # so that the tables grow while they are in use
    chance = random.Random(seed)
    bw_gbs = [chance.choice([10, 10, 20, 35]) for _ in range(12)]
    spans = [range(first := chance.randrange(12), min(first + chance.randint(1, 4), 12)) for _ in range(40)]
    hop_ns, node = (1, {"outstanding_bytes": window_bytes}) if window_bytes else (0, {})
    chip = {
        "nodes": {f"n{number}": {"kind": "router", **node} for number in range(13)},
        "links": [
            {"src": f"n{link}", "dst": f"n{link + 1}", "bw_gbs": bw, "latency_ns": hop_ns}
            for link, bw in enumerate(bw_gbs)
        ],
    }
    work, flows = [], []
    for number, span in enumerate(spans):
        nbytes, at_ns = chance.choice([100, 200, 777]), chance.choice([0, 0, 10, chance.randrange(200)])
        priority, head_ns = chance.choice(priorities), hop_ns * len(span)
        work.append(dma(f"f{number}", f"n{span.start}", f"n{span.stop}", nbytes, at_ns=at_ns, priority=priority))
        # The windows come after the 12 links. A flow weighs its round trip there.
        flows.append((dict.fromkeys(span, 1) | {12 + span.start: 2 * head_ns}, nbytes, at_ns + head_ns, priority))
    expected_ns, traces = naive_ends_ns(bw_gbs + [window_bytes] * 12, flows), []
    for changes in (10**9, 1, 3):  # no bundles, bundles of everything, and a mixture
        bundle_after(monkeypatch, changes)
        monkeypatch.setattr(sharing, "EXACT_LOAD_ROWS", 0 if changes == 1 else 10**6)  # places sleep only past it
        traces.append(trace := traced(chip, work)[1])
        assert trace.transactions.end_ns.tolist() == approx(expected_ns, abs=1e-5)
        assert waits_ns(trace) == approx(waits_ns(traces[0]), abs=1e-5)
        assert carried_bytes(trace) == approx(carried_bytes(traces[0]), abs=1e-4)


@pytest.mark.parametrize("exact_rows", [0, 10**6])
def test_a_large_incast_ends_in_order_of_size_until_its_sources_hold_it(monkeypatch, exact_rows):
    """Forty sources of 5 GB/s share 10 GB/s. Source n has 100 (n + 1) bytes, so one ends every 100 bytes of each."""
    monkeypatch.setattr(sharing, "EXACT_LOAD_ROWS", exact_rows)
    chip = {
        "nodes": {"pe": {"kind": "pe_dma", "count": 40}, "hub": {"kind": "router"}, "mem": {"kind": "sram"}},
        "links": [{"src": "pe*", "dst": "hub", "bw_gbs": 5}, {"src": "hub", "dst": "mem", "bw_gbs": 10}],
    }
    fabric, trace = traced(chip, [dma(f"t{n}", f"pe{n}", "mem", 100 * (n + 1)) for n in range(40)])
    assert trace.transactions.end_ns == approx(np.cumsum([100 / min(10 / left, 5) for left in range(40, 0, -1)]))
    carried = dict(zip(fabric.names, carried_bytes(trace), strict=False))
    assert [carried[f"pe{n}->hub"] for n in range(40)] == approx([100 * (n + 1) for n in range(40)])


def test_loads_that_are_averaged_in_a_long_run_still_carry_every_byte(monkeypatch):
    monkeypatch.setattr(sharing, "EXACT_LOAD_ROWS", 20)
    chip = {"nodes": {name: {"kind": "router"} for name in "ab"}, "links": [{"src": "a", "dst": "b", "bw_gbs": 10}]}
    result = Result(*traced(chip, [dma(f"t{number}", "a", "b", 30, at_ns=10 * number) for number in range(1000)]))
    loads = result.trace.loads
    assert loads.averaged_from_ns < 200
    assert len(loads.place) < 400
    assert loads.load_gbs[:-1] @ np.diff(loads.time_ns) == approx(30 * 1000)
