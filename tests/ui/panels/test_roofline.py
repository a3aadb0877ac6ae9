"""A tiled launch in the window, in `aisim run` and in the report, against figures worked out by hand."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint

from aisim_gui import Study
from aisim_gui.cli import main
from aisim_gui.engine.planning.tiling.tiles import tilings
from aisim_gui.spec.mapping import Mapping
from aisim_gui.spec.operators.dense import Gemm
from aisim_gui.viewmodel.trade_offs import TradeOffsModel

# Three PEs of 1,000 FLOP/ns share a cache, which one link joins to the HBM. Nothing has a latency.
CHIP = """
params: {d2d_bw: 1000 GB/s, l2_size: 1 MiB}
templates:
  pe:
    nodes:
      dma: {kind: pe_dma}
      unit: {kind: pe_compute, bfloat16_tc_flops: 2 TFLOPS, compute_efficiency: 0.5}
    links: [{src: dma, dst: unit}]
nodes:
  pe: {template: pe, count: 3}
  l2: {kind: sram, transit: true, bw_gbs: 4000, capacity_bytes: $l2_size}
  hbm: {kind: hbm, bw_gbs: 2000}
links:
  - {src: pe*.dma, dst: l2}
  - {src: l2, dst: hbm, bw_gbs: $d2d_bw}
"""
# 2 × 2 tiles take two waves of 2 × 64 × 64 × 256 FLOPs: 4,194 ns. The operands are 128 KiB, and the result 32 KiB.
# Each tile reads 64 KiB, so half of the reads hit. At 16 GB/s, the operands take 8,192 ns to cross the link.
WORK = """
transactions:
  - id: gemm
    type: kernel_launch
    operator: {op: gemm, m: 128, n: 128, k: 256}
    mapping: {tile_m: 64, tile_n: 64, split_k: 1}
"""
NARROW = "params:d2d_bw=16 GB/s"


@pytest.fixture
def files(tmp_path):
    for name, text in (("chip.yaml", CHIP), ("work.yaml", WORK)):
        (tmp_path / name).write_text(text)
    return tmp_path / "chip.yaml", tmp_path / "work.yaml"


def test_the_panel_sets_a_change_beside_the_baseline_and_selects_the_limit(open_window, files):
    user = open_window(*files)
    panel, selection = user.open_panel("roofline"), user.session.selection
    user.qtbot.wait(1)
    assert panel.headline.title.text().endswith("limited by compute") and panel.levels.before is None
    assert panel.levels.clauses_of(1)[:2] == ["288 KiB", "hits 50%"]
    assert list(panel.tiles.figure_data()[1]) == [("pe0", 2, True), ("pe1", 1, False), ("pe2", 1, False)]
    user.click_in(panel.tiles.viewport(), QPoint(12, panel.tiles.height() // 2 + 10))  # the second tile
    assert selection.group == "pe1"

    user.session.document.set(NARROW)
    user.settle()
    title = panel.headline.title.text()
    assert "(was 4.2 µs, +" in title and title.endswith("limited by hbm → l2 (d2d_bw), on the way from HBM")
    assert [row[:3] for row in panel.levels.figure_data()[1]][2] == ("HBM", 8192, pytest.approx(131.072))
    point = panel.roofline.position_of(2 * 128 * 128 * 256 / (160 * 1024), panel.shown.achieved_flops)
    user.click_in(panel.roofline.viewport(), point)
    assert user.session.runs.chip.fabric.names[selection.place] == "hbm->l2" and panel.levels.chosen_row == 2


def test_the_builder_hints_at_the_automatic_tiles_and_goes_back_to_them(open_window, files):
    user = open_window(*files)
    form = user.open_panel("workload").form
    user.session.selection.select(transaction="gemm")
    user.click_in(form.auto_tiles)
    user.settle()
    (kernel,) = user.session.runs.result.trace.kernels[0]
    assert user.session.document.draft.workload.entries[0].written["mapping"] == "auto"
    assert form.editors["mapping.tile_n"].placeholderText() == f"auto: {kernel.choices['tile_n']}"
    user.command("undo")
    assert form.editors["mapping.tile_n"].text() == "64" and form.auto_tiles.isVisible()


def test_the_levels_reach_the_table_the_api_and_the_report(files, capsys, tmp_path):
    assert main(["run", *map(str, files), "--set", NARROW]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "4 tiles of 64 × 64, in 2 waves on 3 PEs" in lines
    assert lines[-1].startswith("HBM 160 KiB 20 GB/s 8.19 µs") and lines[-1].endswith("hbm → l2 (d2d_bw)")
    study = Study(*files)
    (kernel,) = study.transactions()[0]["kernels"]
    assert (kernel["last_wave_pes"], kernel["peak_flops"], kernel["sustained_flops"]) == (1, 6e12, 3e12)
    assert [(level["nbytes"], level["hit_share"]) for level in kernel["levels"]] == [(294912, 0.5), (163840, None)]
    study.export(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Roofline of gemm" in page and page.count("<circle") == 2 and "Sustained, 3 TFLOPS" in page


def test_a_kernel_is_explained_by_its_limit_and_a_spill_by_its_cache(files):
    study = Study(*files)
    assert study.why().startswith("Bound by compute") and "limited by compute: 8.389 MFLOP at 3 TFLOPS" in study.why()
    study.set("hbm:overhead_ns=20 us")
    assert "limited by latency or waiting: no level needs more than 4.19 µs" in study.why("gemm")
    study.set("hbm:overhead_ns=0", NARROW)
    assert study.verdict(advice=False)["bound"]["at"] == ["hbm->l2"] and "its own" not in study.why("gemm")
    assert not any("l2_size" in each.title for each in study.advise())
    study.set("params:l2_size=64 KiB")
    assert "spill through L2" in study.why("gemm")
    assert ("params:l2_size=128 KiB",) in [each.changes for each in study.advise()]


def test_the_grid_puts_each_tile_on_the_panels_that_it_reads():
    (tiles,) = tilings(Gemm(m=7 * 16, n=5 * 16, k=64), Mapping(tile_m=16, tile_n=16, split_k=2), 9)
    row, column = np.indices((7, 10))
    number = tiles.grid.tile_at(row, column)
    assert tiles.grid.band == 3 and sorted(number.flat) == list(range(70))
    assert (tiles.operands[0].panel_of(number) % 7 == row).all() and (
        tiles.operands[1].panel_of(number) == column
    ).all()


def test_the_kernel_lab_takes_a_tiled_gemm_but_no_other_tiled_operator(open_window, files):
    user = open_window(*files)
    stream = {"op": "elementwise", "tokens": 8, "dim_in": 8, "dim_out": 8}
    user.session.document.set("workload:gemm:mapping=auto")
    user.session.document.add({"id": "stream", "type": "kernel_launch", "operator": stream, "mapping": "auto"})
    session = user.session
    lab = TradeOffsModel(session.jobs, session.document, session.runs, session.selection)
    session.selection.select(transaction="gemm")
    matmul = {"op": "matmul", "m": 128, "n": 128, "k": 256}
    assert lab.selected_launch() == ("gemm", {"operator": matmul, "mapping": {"pes": "pe*"}})
    session.selection.select(transaction="stream")
    assert lab.selected_launch() is None


def test_hot_spots_shows_the_compute_units_of_a_selected_launch_as_one_row(open_window):
    user = open_window("a100_die")
    user.session.selection.select(transaction="gemm")
    ranking = user.open_panel("hot-spots").ranking
    label = ranking.label_of(ranking.chosen_row).text
    assert ranking.chosen_row == 0 and label.startswith("108 like") and label.endswith("pe_compute")
