"""The incremental max-min solver against a naive one, and the averaging of loads in a long run."""

import random

import numpy as np
import pytest
from building import dma, run, traced
from pytest import approx

from aisim_gui.analysis.result import Result
from aisim_gui.engine.flow import sharing


def naive_ends_ns(bw_gbs, flows):
    """Progressive filling from nothing, at every start and end. A flow is (links, bytes, start)."""
    left, ends_ns, now_ns = {number: flow[1] for number, flow in enumerate(flows)}, {}, 0.0
    while left:
        rising, rates = {number for number in left if flows[number][2] <= now_ns}, {}
        while rising:
            shares = {
                link: (bw - sum(rate for number, rate in rates.items() if link in flows[number][0])) / users
                for link, bw in enumerate(bw_gbs)
                if (users := sum(link in flows[number][0] for number in rising))
            }
            full = min(shares, key=shares.get)
            rates |= {number: shares[full] for number in rising if full in flows[number][0]}
            rising -= rates.keys()
        starts_ns = (start_ns for _, _, start_ns in flows if start_ns > now_ns)
        next_ns = min([*starts_ns, *(now_ns + left[number] / rate for number, rate in rates.items())])
        for number, rate in rates.items():
            left[number] -= rate * (next_ns - now_ns)
            if left[number] < 1e-7:
                del left[number]
                ends_ns[number] = next_ns
        now_ns = next_ns
    return [ends_ns[number] for number in range(len(flows))]


@pytest.mark.parametrize("seed", range(25))
def test_incremental_sharing_matches_sharing_from_scratch(seed):
    chance = random.Random(seed)
    bw_gbs = [chance.choice([10, 10, 20, 35]) for _ in range(12)]
    spans = [range(first := chance.randrange(12), min(first + chance.randint(1, 4), 12)) for _ in range(40)]
    flows = [(span, chance.choice([100, 200, 777]), chance.choice([0, 0, 10, chance.randrange(200)])) for span in spans]
    chip = {
        "nodes": {f"n{node}": {"kind": "router"} for node in range(13)},
        "links": [{"src": f"n{link}", "dst": f"n{link + 1}", "bw_gbs": bw} for link, bw in enumerate(bw_gbs)],
    }
    work = [
        dma(f"f{number}", f"n{span.start}", f"n{span.stop}", nbytes, at_ns=at_ns)
        for number, (span, nbytes, at_ns) in enumerate(flows)
    ]
    ends_ns = [row["start_ns"] + row["total_ns"] for row in run(chip, work).values()]
    assert ends_ns == approx(naive_ends_ns(bw_gbs, flows), abs=1e-5)


def test_loads_that_are_averaged_in_a_long_run_still_carry_every_byte(monkeypatch):
    monkeypatch.setattr(sharing, "EXACT_LOAD_ROWS", 20)
    chip = {"nodes": {name: {"kind": "router"} for name in "ab"}, "links": [{"src": "a", "dst": "b", "bw_gbs": 10}]}
    result = Result(*traced(chip, [dma(f"t{number}", "a", "b", 30, at_ns=10 * number) for number in range(1000)]))
    loads = result.trace.loads
    assert loads.averaged_from_ns < 200
    assert len(loads.place) < 400
    assert loads.load_gbs[:-1] @ np.diff(loads.time_ns) == approx(30 * 1000)
