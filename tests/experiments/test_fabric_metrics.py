import numpy as np
from pytest import approx
from small_chips import STACKS, STREAM, dma

from aisim_gui import Study
from aisim_gui.experiments.curve_steps import extend_curve
from aisim_gui.experiments.fabric_metrics import latency_from, matrix
from aisim_gui.experiments.load.curve import load_curve
from aisim_gui.experiments.load.load_test import LoadTest
from aisim_gui.experiments.load.traffic import Payloads


def test_the_matrix_and_the_latency_from_a_node(study):
    chip = study._session.runs.chip
    found = matrix(chip, Payloads.of(study._result.trace), of_run=True)
    assert [each.tolist() for each in (found.latency_ns, found.bw_gbs, found.traffic_bytes)] == [
        [[value]] * 2 for value in (10, 100, 10_000)
    ]
    study.set("r->m:failed=true", "+s0->m:latency_ns=7", "+s1->m:latency_ns=7", "+island:kind=block")
    assert latency_from(study._session.runs.chip, 0) == approx([0, 0, 0, 17, np.nan], nan_ok=True)


def _load_test(study):
    return LoadTest(study._session.runs.chip.topology, "flows", Payloads.of(study._result.trace))


def _capacity_gbs(study):
    test = _load_test(study)
    return test.bench.capacity * test.traffic.gbs.sum()


def test_latency_under_load_follows_queueing_theory(study):
    test = _load_test(study)
    assert _capacity_gbs(study) == approx(100, rel=0.001)
    # Processor sharing: a drain of 100 ns takes 100 / (1 − load).
    loads = 0.1, 0.3, 0.5, 0.6
    curve = load_curve(test, [load * test.bench.capacity for load in loads])
    assert [point.latency_ns for point in curve.points] == approx([10 + 100 / (1 - load) for load in loads], rel=0.08)


def test_a_curve_measured_one_run_at_a_time_is_the_same_curve(study):
    test = _load_test(study)
    steps = [extend_curve(test, {})]
    while not steps[-1].is_complete:
        steps.append(extend_curve(test, steps[-1].trials))
    assert [len(step.trials) for step in steps] == list(range(1, len(steps) + 1))
    assert steps[0].curve.saturation is None and steps[-1].curve == load_curve(test)


def test_a_chip_saturates_at_the_sum_of_its_memories(paths):
    assert _capacity_gbs(Study(*paths(STACKS, STREAM))) == approx(200)


def test_a_readers_channels_limit_the_load_that_it_can_offer(paths):
    """One read at a time: 1,000 bytes for each 90 ns of overhead and 10 ns of drain."""
    chip = "nodes: {a: {kind: pe_dma, channels: 1}, m: {kind: hbm, overhead_ns: 90}}\n"
    chip += "links: [{src: a, dst: m, bw_gbs: 100}]"
    assert _capacity_gbs(Study(*paths(chip, dma("x", "m", "a", 1000) | {"type": "dma_read"}))) == approx(10)
