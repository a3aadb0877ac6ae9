"""The Operators panel, through real clicks and keys, on a system with round numbers."""

import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from aisim_gui.ui.panels.operators.breakdown.latency_plot import two_lines
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QFontMetrics, QTextDocumentFragment, QWheelEvent
from PySide6.QtWidgets import QToolTip

from aisim_gui.experiments.operator_pricing import price
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.ui.panels.operators.wording import format_energy, format_share
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import DARK, LIGHT, blended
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


def click(qtbot, plot, x, y):
    qtbot.mouseClick(plot.viewport(), LEFT_BUTTON, pos=plot.position_of(x, y))


def colour_at(plot, x, y):
    image = plot.viewport().grab().toImage()
    return image.pixelColor(plot.position_of(x, y) * image.devicePixelRatio()).name()


def pick(qtbot, combo, text):
    qtbot.mouseClick(combo, LEFT_BUTTON)
    combo.view().setCurrentIndex(combo.model().index(combo.findText(text), 0))
    qtbot.keyClick(combo.view(), Qt.Key.Key_Return)


def enter(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)
    qtbot.keyClick(field, Qt.Key.Key_Return)


def test_it_opens_on_a_finished_example_that_the_controls_reprice(make_operators_panel, qtbot):
    panel = shown(qtbot, make_operators_panel())
    controls, summary = panel.controls, panel.summary
    assert (summary.subject.text(), summary.setting.text()) == ("Llama-3.1-70B", "8 × h100_sxm, bfloat16, hybrid mode")
    assert summary.energy.text() == "Energy unknown"
    assert not panel.model.busy and not panel.notice.isVisible()

    click(qtbot, panel.chart.latency_plot, 3.5, 0)
    pick(qtbot, controls.mode, "sol")
    pick(qtbot, controls.quant, "fp8")
    enter(qtbot, controls.isl, "100")
    qtbot.keyClick(controls.batch, Qt.Key.Key_Up)
    qtbot.keyClick(controls.tp, Qt.Key.Key_Down)
    qtbot.keyClick(controls.pp, Qt.Key.Key_Up)
    assert (summary.title.text(), summary.source.entries[0][0]) == ("Prefill of 16 × 100 tokens", "sol")
    assert "gemm 1600×2560×8192 fp8" in panel.chart.header.remark.text()
    assert panel.columns.operators[-1].name == "p2p"
    qtbot.mouseClick(controls.decode, LEFT_BUTTON)
    assert "gemm 16×2560×8192 fp8" in panel.chart.header.remark.text()


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=lambda theme: theme.name)
def test_bars_and_shares_take_their_size_from_the_time_and_their_colour_from_the_source(toy, theme):
    toy.set_theme(theme)
    bars, shares = toy.chart.latency_plot, toy.summary.share_plot
    silicon, empirical = theme.sources["silicon"], theme.sources["empirical"]
    assert (toy.summary.total.text(), toy.summary.source.entries[0][0]) == ("200 µs", "mixed")
    assert toy.summary.legend.entries == [("silicon 60%", silicon), ("empirical 40%", empirical)]
    assert [colour_at(bars, x, 10_000) for x in (0.5, 1.5, 2.5)] == [empirical, silicon, empirical]
    assert [colour_at(bars, x, 110_000) for x in (0.5, 1.5, 2.5)] == [theme.panel, silicon, theme.panel]
    assert [colour_at(shares, x, 0.5) for x in (0.58, 0.62)] == [silicon, empirical]


def test_meters_show_each_side_as_a_share_of_the_time(toy):
    # The GEMM's math is 20 µs of 40, and its memory 6. Meters are 110 px wide, in columns of 220.
    meters = toy.chart.bound_plot
    binding, empty = blended(DARK.families["compute"], DARK.panel, 0.62).name(), colour_at(meters, 0.27, 0.5)
    assert [colour_at(meters, x, 0.5) for x in (1.27, 1.36, 1.64)] == [binding, binding, empty]
    assert colour_at(meters, 1.27, 1.5) not in (binding, empty)
    assert colour_at(meters, 1.36, 1.5) == empty
    assert toy.summary.bounds.text() == "Bound by math 60%, link 30%, memory 10%"


def test_energy_shows_only_where_power_was_measured(toy, qtbot):
    assert toy.summary.energy.text() == "Energy at least 60 mJ"
    assert "energy" in toy.chart.bound_plot.rows
    pick(qtbot, toy.controls.mode, "sol")
    assert toy.summary.energy.text() == "Energy unknown"
    assert "energy" not in toy.chart.bound_plot.rows


def test_a_click_in_any_plot_selects_in_all(toy, qtbot):
    chart, shares = toy.chart, toy.summary.share_plot
    click(qtbot, chart.latency_plot, 1.5, 10_000)
    assert chart.header.title.text() == "<b>a&b</b>"
    assert chart.header.remark.text().startswith("120 µs in 3 runs of 40 µs  ·  gemm 1000×1000×1000 bfloat16")
    assert colour_at(chart.bound_plot, 1.1, 2.5) != DARK.panel == colour_at(chart.bound_plot, 0.1, 2.5)
    click(qtbot, chart.bound_plot, 0.5, 2.5)
    assert chart.header.title.text() == "norm"
    assert colour_at(shares, 0.95, 0.5) == DARK.sources["empirical"] != colour_at(shares, 0.75, 0.5)
    click(qtbot, shares, 0.75, 0.5)
    assert chart.header.title.text() == "send"
    click(qtbot, chart.latency_plot, 3.5, 10_000)
    assert chart.header.title.text() == "Time by operator"


def test_a_tooltip_explains_an_operator_and_keeps_its_name_as_text(toy, qtbot):
    plot = toy.chart.latency_plot
    for x in (1.4, 1.5):
        qtbot.mouseMove(plot.viewport(), plot.position_of(x, 10_000))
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
    assert toy.notice.isVisible() and toy.notice.lead.text() == "Out of date"
    assert toy.notice.message.text().startswith("toy.yaml:2: fp8_tc_flops: ")
    assert toy.summary.total.text() == "200 µs"
    assert colour_at(toy.chart.latency_plot, 1.5, 10_000) not in (DARK.sources["silicon"], DARK.panel)

    (tmp_path / "ops.yaml").write_text(OPERATORS.replace("count: 3", "count: 4"))
    pick(qtbot, toy.controls.subject, "ops")
    assert not toy.notice.isVisible()
    assert toy.summary.total.text() == "240 µs"
    assert toy.controls.subject.count() == len(bundled("model")) + 1


def test_a_model_brings_back_its_controls_with_its_mistakes_and_warnings(toy, qtbot):
    assert not toy.controls.tp.isEnabled()
    pick(qtbot, toy.controls.mode, "sol")
    pick(qtbot, toy.controls.system, "a100_sxm")
    toy.open_file("model", bundled("model")["Llama-3.1-70B"])
    enter(qtbot, toy.controls.tp, "3")
    assert "num_attention_heads: tp 3 does not divide" in toy.notice.message.text()
    enter(qtbot, toy.controls.tp, "1")
    assert toy.notice.lead.text() == "Warning" and "does not fit" in toy.notice.message.text()
    smallest = toy.minimumSizeHint()
    assert smallest.width() < 1100 and smallest.height() < 150


def test_a_mistake_with_no_earlier_view_says_what_to_do(make_operators_panel, qtbot, tmp_path):
    panel = make_operators_panel()
    panel.open_file("operators", tmp_path / "missing.yaml")
    shown(qtbot, panel)
    assert panel.notice.lead.text() == "Not priced" and "missing.yaml" in panel.notice.message.text()
    assert panel.placeholder.isVisible() and "open another file" in panel.placeholder.text()


def test_a_long_list_scrolls_and_sorts(toy, qapp, qtbot, tmp_path):
    entries = "".join(f"  - {{op: embedding, tokens: {n}, hidden: 500, name: op{n}}}\n" for n in range(1, 301))
    (tmp_path / "long.yaml").write_text(f"operators:\n{entries}")
    toy.open_file("operators", tmp_path / "long.yaml")
    toy.grab()
    bars, meters = toy.chart.latency_plot, toy.chart.bound_plot
    at, notch = QPointF(200, 20), QPoint(0, -120)
    plain = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    qapp.sendEvent(bars.viewport(), QWheelEvent(at, at, QPoint(), notch, *plain))
    assert bars.x_scale.first == meters.x_scale.first == pytest.approx(3, abs=0.01)

    click(qtbot, toy.summary.share_plot, 0.001, 0.5)
    assert toy.chart.header.title.text() == "op300"
    assert bars.x_scale.last == pytest.approx(300, abs=0.01)
    qtbot.mouseClick(toy.chart.sort_button, LEFT_BUTTON)
    assert toy.chart.header.title.text() == "op300"
    assert [line.name for _, line, _ in bars.in_view()][:2] == ["op300", "op299"]


def test_an_answer_from_another_thread_is_drawn_on_the_gui_thread(open_window, qtbot, monkeypatch):
    user, job = open_window("five_node"), Job(print, (), ())
    monkeypatch.setattr(user.session.jobs.runner, "submit", lambda *_: job)
    user.window.tabs.show_panel("operators")
    panel = user.panel("operators")
    assert user.window.busy and panel.placeholder.text() == "Pricing…"
    worker = threading.Thread(target=job.set_result, args=[price(panel.model.query)])
    worker.start()
    worker.join()
    assert panel.summary.subject.text() == ""
    user.settle()
    assert panel.summary.subject.text() == "Llama-3.1-70B"


def test_a_name_never_outgrows_its_column(qapp):
    metrics = QFontMetrics(ui_font(11))
    width_px = metrics.horizontalAdvance("gate_ffn1_g")
    assert two_lines("gate_ffn1_gemm", metrics, width_px) == ["gate_ffn1", "gemm"]
    assert all(0 < metrics.horizontalAdvance(text) <= width_px for text in two_lines("W" * 1000, metrics, width_px))


def test_values_use_readable_units():
    assert list(map(format_energy, (0, 0.25, 60, 999.9, 2.5e6))) == ["unknown", "250 µJ", "60 mJ", "1 J", "2.5 kJ"]
    assert list(map(format_share, (0, 0.001, 0.3, 0.999, 1))) == ["0%", "<1%", "30%", ">99%", "100%"]
