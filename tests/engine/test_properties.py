"""What must hold of every run, on seeded cases."""

import itertools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from building import run, topology, traced, workload
from pytest import approx
from random_cases import contended_case

from aisim_gui import load_topology
from aisim_gui.experiments.simulation import simulate
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.workload.files import load_workload


def with_reads(transactions):
    return [row | {"type": "dma_read"} if position % 3 == 0 else row for position, row in enumerate(transactions)]


def formula_from_the_file(chip, path, nbytes):
    links = {(link["src"], link["dst"]): link for link in chip["links"]}
    hops = [links.get(ends) or links[ends[::-1]] for ends in itertools.pairwise(path)]
    nodes, ns_per_mm = [chip["nodes"][name] for name in path], chip.get("system", {}).get("ns_per_mm", 0.01)
    wire_ns = sum(link.get("distance_mm", 0) * ns_per_mm + link.get("latency_ns", 0) for link in hops)
    narrowest_gbs = min(part.get("bw_gbs", np.inf) for part in hops + nodes)
    return wire_ns + sum(node.get("overhead_ns", 0) for node in nodes) + nbytes / narrowest_gbs


def assert_consistent(fabric, trace):
    table, legs, loads = trace.transactions, trace.legs, trace.loads
    # The legs' ends are the simulated clock's, so they check total_ns, which is formula plus waits.
    clock_end_ns = table.start_ns.copy()
    np.maximum.at(clock_end_ns, legs.transaction, legs.end_ns)
    waits_ns = np.bincount(trace.waits.transaction, trace.waits.wait_ns, len(table))
    assert clock_end_ns - table.start_ns == approx(table.total_ns, abs=1e-6)
    assert clock_end_ns - table.start_ns - table.formula_ns == approx(waits_ns, abs=1e-6)
    assert (table.total_ns >= table.formula_ns).all() and (trace.waits.wait_ns > 0).all()
    critical_ns = np.bincount(legs.transaction, (legs.end_ns - legs.start_ns) * legs.critical, len(table))
    assert critical_ns == approx(table.total_ns, abs=1e-6)

    # No place carries more than its bandwidth, and each carries every byte that was sent through it.
    bw_gbs, sent_bytes = np.array(fabric.bw_gbs), np.zeros(len(fabric.names))
    assert (loads.load_gbs <= bw_gbs[loads.place] * (1 + 1e-9)).all()
    for route, nbytes in zip(legs.route, legs.nbytes, strict=True):
        sent_bytes[np.unique(trace.routes[route])] += nbytes
    carried_bytes = np.bincount(loads.place[:-1], loads.load_gbs[:-1] * np.diff(loads.time_ns), len(bw_gbs))
    sent_bytes[~np.isfinite(bw_gbs)] = 0
    # Packet overhead, a calibrated collective's lost efficiency and a multicast's branches all come on top.
    if fabric.packet_overhead_bytes or not np.isnan(legs.head_ns).all() or "multicast" in table.type:
        assert (carried_bytes >= sent_bytes * (1 - 1e-6)).all()
    else:
        assert carried_bytes == approx(sent_bytes, rel=1e-6, abs=1e-3)


@pytest.mark.parametrize("seed", range(100, 115))
def test_a_lone_transfer_takes_its_formula(seed):
    chip, transactions = contended_case(seed)
    spaced = [row | {"at_ns": position * 10_000, "after": []} for position, row in enumerate(transactions)]
    for row in run(chip, spaced).values():
        expected_ns = formula_from_the_file(chip, row["path"], row["nbytes"])
        assert (row["total_ns"], row["formula_ns"], row["waits"]) == (approx(expected_ns), approx(expected_ns), {})


@pytest.mark.parametrize("seed", range(200, 240))
def test_contended_runs_are_consistent(seed):
    chip, transactions = contended_case(seed)
    fabric, trace = traced(chip, with_reads(transactions))
    assert len(trace.waits.wait_ns)
    assert_consistent(fabric, trace)


@pytest.mark.parametrize("name", bundled("workload"))
def test_bundled_workloads_run_on_their_topology_and_are_consistent(name):
    work = load_workload(name)
    fabric = Fabric(load_topology(work.topology))
    trace = simulate(Router(fabric), work)
    assert trace.makespan_ns > 0
    assert_consistent(fabric, trace)


def test_a_rerun_is_identical_even_after_its_input_has_been_pickled():
    chip, transactions = contended_case(7)
    inputs = topology(chip), workload(with_reads(transactions))
    router = Router(Fabric(inputs[0]))
    chip_copy, work_copy = pickle.loads(pickle.dumps(inputs))
    traces = simulate(router, inputs[1]), simulate(router, inputs[1]), simulate(Router(Fabric(chip_copy)), work_copy)
    for trace in traces[1:]:
        for table in ("waits", "legs", "delays", "loads"):
            np.testing.assert_equal(vars(getattr(trace, table)), vars(getattr(traces[0], table)))


def test_reruns_are_identical_whatever_the_hash_seed():
    command = [sys.executable, "-m", "aisim_gui", "run", "chiplet", "chiplet_tour", "--json"]
    first, second = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second


def test_progress_rises_and_can_stop_a_run():
    router, work, seen = Router(Fabric(load_topology("mesh"))), load_workload("mesh_tour"), []

    def stop_half_way(fraction):
        seen.append(fraction)
        if fraction > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        simulate(router, work, stop_half_way)
    assert seen == sorted(seen)
