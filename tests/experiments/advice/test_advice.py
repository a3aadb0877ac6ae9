"""Advice, against values derived by hand and against reruns."""

import pytest
from pytest import approx
from small_chips import MESH, STACKS, STREAM, dma

from aisim_gui import Study, new_chip
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.step_settings import GraphSettings, StepRequest


def test_advice_is_what_a_rerun_gives(study):
    best, *others = study.advise()
    assert (best.changes, best.makespan_ns, best.gain) == (("r->m:bw_gbs=200",), approx(110), approx(100 / 210))
    assert [(each.changes, each.makespan_ns) for each in others] == [(("m:overhead_ns=5",), approx(205))]
    study.set(*best.changes)
    assert study.makespan_ns == approx(110)


def test_a_fix_that_only_moves_the_bottleneck_says_so(study):
    study.set("m:bw_gbs=101")
    moved = next(each for each in study.advise() if each.changes == ("r->m:bw_gbs=200",))
    assert (moved.moves_to, moved.verdict) == ("m", "It only moves the bottleneck to m.")
    assert moved.makespan_ns == approx(10 + 20_000 / 101)


def test_advice_on_a_system_changes_the_figure_that_two_links_in_a_row_share(tmp_path):
    """1 GB between nodes drains for 20 ms at 50 GB/s, after a head of 10 us."""
    (work := tmp_path / "far.csv").write_text("src,dst,nbytes\nnode0.gpu0,node1.gpu0,1 GB\n")
    best = Study("h100_sxm", work, gpus=16).advise()[0]
    assert best.changes == ("node:inter_node_bw=100 GB/s",)
    assert best.makespan_ns == approx(10e6 + 10e3)


def test_advice_relieves_equal_memories_together_and_lists_nothing_else(paths):
    (only,) = Study(*paths(STACKS, STREAM)).advise()
    assert (only.changes, only.makespan_ns) == (("~hbm0:bw_gbs=100",), approx(4010))


@pytest.mark.parametrize("memory_gbs", [100, 103])
def test_advice_relieves_bottlenecks_in_series_together(study, memory_gbs):
    study.set(f"m:bw_gbs={memory_gbs}")
    best = study.advise()[0]
    assert (set(best.changes), best.makespan_ns) == ({"r->m:bw_gbs=200", f"m:bw_gbs={2 * memory_gbs}"}, approx(110))


def test_advice_relieves_equal_bottlenecks_of_different_entries_together(paths):
    chip = """\
nodes: {a: {kind: pe_dma}, b: {kind: gpu}, x: {kind: hbm, bw_gbs: 10}, y: {kind: sram}}
links: [{src: a, dst: x}, {src: b, dst: y, bw_gbs: 20}]
"""
    (only,) = Study(*paths(chip, dma("p", "a", "x", 1000), dma("q", "b", "y", 2000))).advise()
    assert (set(only.changes), only.gain) == ({"x:bw_gbs=20", "b->y:bw_gbs=40"}, approx(0.5))


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        ({"id": "k", "type": "kernel_launch", "ranks": ["tile0.mac"], "compute_ns": 5000}, "compute_ns"),
        (dma("late", "tile0.dma", "tile0.mac", 0, at_ns=5000) | {"dst": "tile0.dma"}, "start times"),
    ],
)
def test_advice_says_why_nothing_helps(paths, work, cause):
    (only,) = Study(*paths(MESH, work)).advise()
    assert (only.changes, only.verdict) == ((), f"Its time is fixed by the workload's {cause}: 100% of the 5 µs.")


def test_advice_on_a_decode_step_doubles_the_memory_bandwidth_that_prices_its_kernels():
    """On one GPU at the speed of light, every kernel of a small decode step only waits for memory."""
    study, files = Study("h100_sxm"), {"system": bundled("system")["h100_sxm"], "model": bundled("model")["Qwen3-0.6B"]}
    request = StepRequest(**files, batch=1, isl=64, tp=1, mode="sol")
    study._session.files.open_step(request, GraphSettings(phase="decode"), on_open_chip=True, background=False)
    assert study.why().startswith("Bound by GPU kernels")
    assert [(each.changes, each.gain) for each in study.advise()] == [(("gpu:mem_bw=6.7 TB/s",), approx(0.5))]


def test_a_rate_that_follows_a_named_parameter_is_not_doubled_again():
    study = Study("five_node")
    study.add_workload("gemm", text="transactions: []")
    study.add_design("mesh4", text=new_chip("mesh", tiles=4))
    operator = {"op": "gemm", "m": 4096, "n": 4096, "k": 4096}
    study.add_entry(type="kernel_launch", operator=operator, mapping={"pes": "*.pe_dma"})
    assert ("params:tile_flops=16 TFLOPS",) in [each.changes for each in study.advise()]
