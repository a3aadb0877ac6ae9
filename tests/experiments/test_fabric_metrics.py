import numpy as np
from pytest import approx
from small_chips import STACKS, STREAM, dma

from aisim_gui import Study
from aisim_gui.experiments.fabric_metrics import Payloads, latency_from, load_curve, matrix


def test_the_matrix_and_the_latency_from_a_node(study):
    chip = study._session.runs.chip
    found = matrix(chip, Payloads.of(study._result.trace), of_run=True)
    assert [each.tolist() for each in (found.latency_ns, found.bw_gbs, found.traffic_bytes)] == [
        [[value]] * 2 for value in (10, 100, 10_000)
    ]
    study.set("r->m:failed=true", "+s0->m:latency_ns=7", "+s1->m:latency_ns=7", "+island:kind=block")
    assert latency_from(study._session.runs.chip, 0) == approx([0, 0, 0, 17, np.nan], nan_ok=True)


def test_latency_under_load_follows_queueing_theory(study):
    curve = load_curve(study._session.runs.chip, Payloads.of(study._result.trace), of_run=True)
    assert curve.saturation_gbs == approx(100, rel=0.001)
    # Processor sharing: a drain of 100 ns takes 100 / (1 − load).
    for offered_gbs, mean_ns in zip(curve.offered_gbs[:4], curve.mean_ns, strict=False):
        assert mean_ns == approx(10 + 100 / (1 - offered_gbs / 100), rel=0.08)


def test_a_chip_saturates_at_the_sum_of_its_memories(paths):
    study = Study(*paths(STACKS, STREAM))
    assert load_curve(study._session.runs.chip, Payloads.of(study._result.trace), True).saturation_gbs == approx(200)


def test_a_readers_channels_limit_the_load_that_it_can_offer(paths):
    """One read at a time: 1,000 bytes for each 90 ns of overhead and 10 ns of drain."""
    chip = "nodes: {a: {kind: pe_dma, channels: 1}, m: {kind: hbm, overhead_ns: 90}}\n"
    chip += "links: [{src: a, dst: m, bw_gbs: 100}]"
    study = Study(*paths(chip, dma("x", "m", "a", 1000) | {"type": "dma_read"}))
    assert load_curve(study._session.runs.chip, Payloads.of(study._result.trace), True).saturation_gbs == approx(10)
