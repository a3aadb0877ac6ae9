"""The Operators panel, through real clicks and keys, on a system with round numbers."""

import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QTextDocumentFragment, QWheelEvent
from PySide6.QtWidgets import QToolTip

from aisim_gui.experiments.operator_pricing import price
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.ui.panels.operators.wording import format_energy, format_share
from aisim_gui.ui.widgets.theme import DARK, LIGHT
from aisim_gui.workers.runner import Job

LEFT_BUTTON = Qt.MouseButton.LeftButton
SYSTEM = """\
data_dir: data
gpu: {mem_bw: 1e12, bfloat16_tc_flops: 100e12, mem_bw_empirical_scaling_factor: 1, mem_empirical_constant_latency: 0}
node: {num_gpus_per_node: 8, intra_node_bw: 100e9, inter_node_bw: 10e9}
"""
# 20 MB of memory in 20 µs; 3 measured runs of 40 µs at 500 W; 600 kB of link in 60 µs. 200 µs in all.
OPERATORS = """\
operators:
  - {op: elementwise, tokens: 1000, dim_in: 5000, dim_out: 5000, name: norm}
  - {op: gemm, m: 1000, n: 1000, k: 1000, name: "<b>a&b</b>", count: 3}
  - {op: p2p, tokens: 100, hidden: 3000, name: send}
"""
GEMM_ROW = {"gemm_dtype": "bfloat16", "m": 1000, "n": 1000, "k": 1000, "latency": 0.04, "power": 500.0}


@pytest.fixture
def toy(make_operators_panel, qtbot, tmp_path):
    (tmp_path / "toy.yaml").write_text(SYSTEM)
    (tmp_path / "ops.yaml").write_text(OPERATORS)
    table = tmp_path / "data/gemm/trtllm/1.0/gemm_perf.parquet"
    table.parent.mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist([GEMM_ROW]), table)
    panel = make_operators_panel()
    panel.open_file("system", tmp_path / "toy.yaml")
    panel.open_file("operators", tmp_path / "ops.yaml")
    return shown(qtbot, panel)


def shown(qtbot, panel):
    with qtbot.waitExposed(panel):
        panel.show()
    panel.grab()  # lays the plots out
    return panel


def click(qtbot, page, row):
    table = page.breakdown.table
    qtbot.mouseClick(table.viewport(), LEFT_BUTTON, pos=table.position_of(row, 0))


def column(page, title):
    grid = page.breakdown.table.grid
    at = [each.title for each in grid.columns].index(title)
    return [row.cells[at] for row in grid.rows]


def pick(qtbot, combo, text):
    qtbot.mouseClick(combo, LEFT_BUTTON)
    combo.view().setCurrentIndex(combo.model().index(combo.findText(text), 0))
    qtbot.keyClick(combo.view(), Qt.Key.Key_Return)


def enter(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)
    qtbot.keyClick(field, Qt.Key.Key_Return)


def test_it_opens_on_a_finished_example_that_the_controls_reprice(make_operators_panel, qtbot):
    page = shown(qtbot, make_operators_panel()).page
    controls, summary, detail = page.controls, page.summary, page.breakdown.details[0]
    assert summary.title.text() == "Llama-3.1-70B: prefill of 8 × 2,048 tokens"
    assert summary.setting.text() == "8 × h100_sxm, bfloat16, hybrid mode"
    assert not page.model.busy and not page.notice.isVisible()

    click(qtbot, page, 3)
    pick(qtbot, controls.mode, "sol")
    pick(qtbot, controls.quant, "fp8")
    enter(qtbot, controls.isl, "100")
    qtbot.keyClick(controls.batch, Qt.Key.Key_Up)
    qtbot.keyClick(controls.tp, Qt.Key.Key_Down)
    qtbot.keyClick(controls.pp, Qt.Key.Key_Up)
    assert summary.title.text().endswith("prefill of 16 × 100 tokens") and summary.legend.entries[0][0] == "sol 100%"
    assert "gemm 1600×2560×8192 fp8" in detail.text()
    assert page.breakdown.operators[-1].name == "p2p"
    assert not summary.rates["tokens_per_s_per_user"].isVisible()
    qtbot.mouseClick(controls.decode, LEFT_BUTTON)
    assert "gemm 16×2560×8192 fp8" in detail.text()
    assert summary.rates["tokens_per_s_per_user"].isVisible()


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=lambda theme: theme.name)
def test_bars_and_shares_take_their_size_from_the_time_and_their_colour_from_the_source(toy, theme):
    toy.set_theme(theme)
    summary, table = toy.page.summary, toy.page.breakdown.table
    silicon, empirical = theme.sources["silicon"], theme.sources["empirical"]
    assert summary.time.number.text() == "200 µs"
    assert summary.legend.entries == [("silicon 60%", silicon), ("empirical 40%", empirical)]
    assert [cell.bar[0] for cell in column(toy.page, "")] == pytest.approx([20 / 120, 1, 60 / 120])
    image = table.viewport().grab().toImage()
    middles = [(table.position_of(row, 2) - QPoint(10, 0)) * image.devicePixelRatio() for row in range(3)]
    assert [image.pixelColor(each).name() for each in middles] == [theme.panel, silicon, empirical]
    image = summary.share_bar.grab().toImage()
    assert [image.pixelColor(round(image.width() * x), 4).name() for x in (0.58, 0.62)] == [silicon, empirical]


def test_meters_show_each_side_as_a_share_of_the_time(toy):
    # The GEMM's math is 20 µs of 40, and its memory 6.
    assert column(toy.page, "Math at peak")[1].bar == (pytest.approx(0.5), DARK.families["compute"])
    assert column(toy.page, "Bytes at peak")[1].bar == (pytest.approx(0.15), DARK.idle_link)
    assert toy.page.summary.bounds.text() == "Bound by math 60%, link 30%, memory 10%"


def test_energy_shows_only_where_power_was_measured(toy, qtbot):
    page = toy.page
    assert page.summary.energy.number.text() == "at least 60 mJ"
    assert [cell.text for cell in column(page, "Energy")] == ["unknown", "60 mJ", "unknown"]
    pick(qtbot, page.controls.mode, "sol")
    assert not page.summary.energy.isVisible()
    assert "Energy" not in [each.title for each in page.breakdown.table.grid.columns]


def test_a_click_shows_an_operators_origin_and_a_second_click_lets_go(toy, qtbot):
    breakdown = toy.page.breakdown
    click(qtbot, toy.page, 1)
    assert breakdown.name.text() == "<b>a&b</b>" and breakdown.table.chosen == ((1, 0),)
    assert "120 µs, 60% of the total, in 3 runs of 40 µs" in breakdown.details[0].text()
    assert "trtllm 1.0, 1 row at n 1000" in breakdown.details[1].text()
    click(qtbot, toy.page, 0)
    assert breakdown.name.text() == "norm"
    click(qtbot, toy.page, 0)
    assert breakdown.name.text().startswith("<b>a&b</b> takes longest") and not breakdown.table.chosen


def test_a_tooltip_explains_an_operator_and_keeps_its_name_as_text(toy, qtbot):
    table = toy.page.breakdown.table
    for at in (0, 1):
        qtbot.mouseMove(table.viewport(), table.position_of(1, at))
    qtbot.waitUntil(lambda: "gemm" in QToolTip.text())
    assert QTextDocumentFragment.fromHtml(QToolTip.text()).toPlainText().splitlines() == [
        "<b>a&b</b>",
        "gemm 1000×1000×1000 bfloat16",
        "120 µs, 60% of the total, in 3 runs of 40 µs",
        "Bound by math. At peak rates: math 60 µs, memory 18 µs",
        "Achieves 50% of the peak rate",
        "Energy: 60 mJ",
        "Source: silicon (from measurements of this GPU)",
        "Basis: measured (trtllm 1.0, 1 row at n 1000, k 1000, m 1000)",
    ]


def test_a_mistake_shows_its_place_over_the_last_good_view(toy, qtbot, tmp_path):
    (tmp_path / "ops.yaml").write_text(OPERATORS.replace("count: 3", "count: 3, quant: fp8"))
    toy.open_file("operators", tmp_path / "ops.yaml")
    assert toy.page.notice.isVisible() and toy.page.notice.lead.text() == "Out of date"
    assert toy.page.notice.message.text().startswith("toy.yaml:2: fp8_tc_flops: ")
    assert toy.page.summary.time.number.text() == "200 µs"
    assert all(cell.faded for cell in column(toy.page, "Time"))

    (tmp_path / "ops.yaml").write_text(OPERATORS.replace("count: 3", "count: 4"))
    pick(qtbot, toy.page.controls.subject, "ops")
    assert not toy.page.notice.isVisible()
    assert toy.page.summary.time.number.text() == "240 µs"
    assert toy.page.controls.subject.count() == len(bundled("model")) + 1


def test_a_model_brings_back_its_controls_with_its_mistakes_and_warnings(toy, qtbot):
    assert not toy.page.controls.tp.isEnabled()
    pick(qtbot, toy.page.controls.mode, "sol")
    pick(qtbot, toy.page.controls.system, "a100_sxm")
    toy.open_file("model", bundled("model")["Llama-3.1-70B"])
    enter(qtbot, toy.page.controls.tp, "3")
    assert "num_attention_heads: tp 3 does not divide" in toy.page.notice.message.text()
    enter(qtbot, toy.page.controls.tp, "1")
    assert toy.page.notice.lead.text() == "Warning" and "does not fit" in toy.page.notice.message.text()
    assert not toy.page.summary.cache.isVisible()
    # Each of four GPUs has 0.9 × (80 − 32.85 − 4.5) GiB for its cache, and a request takes 2,050 × 80 KiB.
    enter(qtbot, toy.page.controls.tp, "4")
    assert int(toy.page.summary.cache.number.text()) == pytest.approx(245, abs=2)
    smallest = toy.minimumSizeHint()
    assert smallest.width() < 1100 and smallest.height() < 300


def test_a_mistake_with_no_earlier_view_says_what_to_do(make_operators_panel, qtbot, tmp_path):
    panel = make_operators_panel()
    panel.open_file("operators", tmp_path / "missing.yaml")
    shown(qtbot, panel)
    assert panel.page.notice.lead.text() == "Not priced" and "missing.yaml" in panel.page.notice.message.text()
    assert panel.page.placeholder.isVisible() and "open another file" in panel.page.placeholder.text()


def test_a_long_list_scrolls_and_sorts(toy, qapp, qtbot, tmp_path):
    entries = "".join(f"  - {{op: embedding, tokens: {n}, hidden: 500, name: op{n}}}\n" for n in range(1, 301))
    (tmp_path / "long.yaml").write_text(f"operators:\n{entries}")
    toy.open_file("operators", tmp_path / "long.yaml")
    toy.grab()
    breakdown, table = toy.page.breakdown, toy.page.breakdown.table
    at, notch = QPointF(200, 20), QPoint(0, -120)
    plain = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    qapp.sendEvent(table.viewport(), QWheelEvent(at, at, QPoint(), notch, *plain))
    assert table.spot_at(QPointF(20, 36)) == (3, 0)

    click(qtbot, toy.page, 4)
    qtbot.mouseClick(toy.page.views.sort_button, LEFT_BUTTON)
    assert [each.name for each in breakdown.operators[:2]] == ["op300", "op299"]
    assert breakdown.name.text() == "op5" and table.viewport().rect().contains(table.position_of(295, 0))


def test_an_answer_from_another_thread_is_drawn_on_the_gui_thread(open_window, qtbot, monkeypatch):
    user, job = open_window("five_node"), Job(print, (), ())
    monkeypatch.setattr(user.session.jobs.runner, "submit", lambda *_: job)
    user.window.tabs.show_panel("operators")
    panel = user.panel("operators")
    assert user.window.busy and panel.page.placeholder.text() == "Pricing…"
    worker = threading.Thread(target=job.set_result, args=[price(panel.model.query)])
    worker.start()
    worker.join()
    assert panel.page.summary.title.text() == ""
    user.settle()
    assert panel.page.summary.title.text().startswith("Llama-3.1-70B")


def test_values_use_readable_units():
    assert list(map(format_energy, (0, 0.25, 60, 999.9, 2.5e6))) == ["unknown", "250 µJ", "60 mJ", "1 J", "2.5 kJ"]
    assert list(map(format_share, (0, 0.001, 0.3, 0.999, 1))) == ["0%", "<1%", "30%", ">99%", "100%"]
