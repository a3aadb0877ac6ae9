"""The compiled and the plain kernel, and the short cuts that large runs take."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from building import dma, run, traced
from pytest import approx
from random_cases import contended_case

from aisim_gui.analysis.result import Result
from aisim_gui.engine.flow import sharing

ANSWERS = """
import json
from building import run
from random_cases import contended_case
from aisim_gui.engine.flow import engine
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.design.loading import load_topology
results = [run(*contended_case(seed)) for seed in range(40)]
for name in ("chiplet_tour", "wormhole_tour", "rail_optimised_tour", "torus_3d_tour", "system_collectives"):
    path = bundled("workload")[name]
    results.append(run(load_topology(load_workload(path).topology or "h100_sxm"), path.read_text()))
print(json.dumps([engine.__file__.endswith(".py"), results]))
"""


def answers(kernel):
    environment = os.environ | {"AISIM_KERNEL": kernel, "PYTHONPATH": str(Path(__file__).parents[1])}
    return json.loads(subprocess.check_output([sys.executable, "-c", ANSWERS], env=environment))


def test_both_kernels_give_the_same_answers_to_the_last_bit():
    (is_plain, plain), (is_also_plain, compiled) = answers("plain"), answers("")
    assert is_plain
    assert not is_also_plain, "no kernel has been built from these sources: run packaging/build_kernel.py"
    assert compiled == plain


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
def test_sharing_only_among_the_flows_in_reach_gives_what_sharing_among_all_does(seed):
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


@pytest.mark.parametrize("seed", range(20))
def test_transfers_that_are_planned_by_the_column_match_those_planned_one_by_one(seed):
    chip, transfers = contended_case(seed)
    for transfer in transfers[::3]:
        transfer["type"] = "dma_read"
    # A rule for multicasts changes none of them, but makes each go through the planner.
    ruled = chip | {"head_latency": [{"type": "multicast", "base_ns": 1}]}
    try:
        by_column = run(chip, transfers)
    except ValueError as error:
        with pytest.raises(ValueError, match=r"unreachable|route") as caught:
            run(ruled, transfers)
        assert str(caught.value) == str(error)
        return
    for name, row in run(ruled, transfers).items():
        assert (by_column[name]["path"], by_column[name]["waits"]) == (row["path"], approx(row["waits"], abs=1e-6))
        assert by_column[name]["total_ns"] == approx(row["total_ns"], abs=1e-6)


def test_loads_that_are_averaged_in_a_long_run_still_carry_every_byte(monkeypatch):
    monkeypatch.setattr(sharing, "EXACT_LOAD_ROWS", 20)
    chip = {"nodes": {name: {"kind": "router"} for name in "ab"}, "links": [{"src": "a", "dst": "b", "bw_gbs": 10}]}
    result = Result(*traced(chip, [dma(f"t{number}", "a", "b", 30, at_ns=10 * number) for number in range(1000)]))
    loads = result.trace.loads
    assert loads.averaged_from_ns < 200
    assert len(loads.place) < 400
    assert loads.load_gbs[:-1] @ np.diff(loads.time_ns) == approx(30 * 1000)
