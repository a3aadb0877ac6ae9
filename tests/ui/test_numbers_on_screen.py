"""No value reaches the screen as 8.58993e+10 or 85899345920, however its file writes it."""

import re

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QAbstractItemView, QComboBox, QLabel, QLineEdit, QTextBrowser, QWidget

from aisim_gui.design.editable_parameters import ROUTING, keys_at, sweep_suggestions, value_at
from aisim_gui.spec.core.units import in_unit
from aisim_gui.spec.topology.parameter_text import exact_text, format_parameter
from aisim_gui.study.exports import export
from aisim_gui.ui.charts.plot import Plot

RAW = re.compile(r"(?<![\w.])\d+(?:\.\d+)?[eE][+-]?\d+(?!\w)|(?<![\w.#])\d{7,}|\d\.\d{7,}")
CHIP = """\
params: {capacity: 85899345920, rate: 1.634e14, link: 2.5e11 B/s, hop: 2e-8 s}
nodes:
  pe.dma: {kind: pe_dma, overhead_ns: $hop}
  pe.mac: {kind: pe_compute, bfloat16_tc_flops: $rate, fp8_tc_flops: 3.268e14}
  hbm: {kind: hbm, capacity_bytes: $capacity, bw_gbs: 2e6}
links:
  - {src: pe.dma, dst: hbm, bw_gbs: $link}
"""
WORK = """\
transactions:
  - {id: d, src: pe.dma, dst: hbm, nbytes: 1073741824, at_ns: 1e7}
  - {id: k, type: kernel_launch, operator: {op: gemm, m: 8192, n: 8192, k: 8192}, after: [d],
     args: [{shards: [{pe: pe, nbytes: 134217728}]}]}
"""
PANELS = "timeline", "formula", "hot-spots", "advice", "compare", "sweep", "workload"


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (85899345920, "B", "80 GiB"),
        (8e10, "B", "80 GB"),
        ("3.35e12", "B/s", "3.35 TB/s"),
        (9.89e14, "FLOPS", "989 TFLOPS"),
        (1e-5, "s", "10 µs"),
        ("2e6 GB/s", "GB/s", "2 PB/s"),
        (819.0, "GB/s", "819"),
        (1234567, "B", "1.23457 MB"),
    ],
)
def test_a_value_is_scaled_and_reads_back(value, unit, text):
    assert format_parameter(value, unit) == text
    assert in_unit(exact_text(value, unit), unit) == in_unit(value, unit)


def texts_of(widget):
    yield widget.toolTip()
    if isinstance(widget, QLabel | QLineEdit):
        yield widget.text()
    elif isinstance(widget, QTextBrowser):
        yield widget.toPlainText()
    elif isinstance(widget, QComboBox):
        yield from map(widget.itemText, range(widget.count()))
    elif isinstance(widget, QAbstractItemView) and (model := widget.model()):
        cells = (model.index(row, column) for row in range(min(model.rowCount(), 30)) for column in range(10))
        roles = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole
        yield from (str(cell.data(role)) for cell in cells for role in roles)
    elif isinstance(widget, Plot) and not widget.message:
        yield from (widget.tip_at(QPointF(x, y)) for x in (60, 200) for y in (8, 34))


@pytest.fixture
def walk(monkeypatch, tmp_path):
    """Gives a function that collects all the text of a window: in widgets, painted, in forms and in its report."""
    seen, draw = set(), QPainter.drawText

    def recording(painter, *arguments):
        seen.update(each for each in arguments if isinstance(each, str))
        return draw(painter, *arguments)

    monkeypatch.setattr(QPainter, "drawText", recording)

    def walked(user, panels=PANELS):
        window, session = user.window, user.session

        def look():
            user.qtbot.wait(1)
            seen.update(text for each in window.findChildren(QWidget) if each.isVisible() for text in texts_of(each))

        window.sidebar.tabs.setCurrentIndex(1)
        for name in panels:
            user.open_panel(name).grab()
            look()
        chip = session.runs.chip
        for place in range(0, len(chip.fabric.names), len(chip.fabric.names) // 12 + 1):
            session.selection.select(place=place)
            seen.update((user.inspected(), *sweep_suggestions(chip, session.runs.result, place).values()))
            seen.update(value_at(chip, place, key) for key in keys_at(chip, place))
        export(tmp_path / "report.html", session.runs.result, session.results.findings())
        body = (tmp_path / "report.html").read_text(encoding="utf-8").partition("<body>")[2]
        seen.update(re.findall(r">([^<]+)<", body))
        return seen

    return walked


def raw_numbers(texts):
    return sorted(text for text in texts if RAW.search(text))


def test_a_chip_that_is_written_in_bare_numbers(open_window, walk, tmp_path):
    (tmp_path / "chip.yaml").write_text(CHIP)
    (tmp_path / "work.yaml").write_text(WORK)
    user = open_window(tmp_path / "chip.yaml", tmp_path / "work.yaml")
    user.session.document.set("params:capacity=1.71798691840e11", "pe.mac:fp8_tc_flops=4e14")
    user.settle()
    texts = walk(user)
    assert {"160 GiB", "163.4 TFLOPS", "capacity 80 GiB → 160 GiB"} <= texts
    assert any("rate to 326.8 TFLOPS" in text for text in texts)
    assert raw_numbers(texts) == []


def test_a_system_with_an_edited_gpu(open_window, walk):
    user = open_window("h100_sxm")
    user.session.document.set("gpu:mem_capacity=171798691840", "gpu:mem_bw=6.7e12", "node:p2p_latency=2e-5")
    user.settle()
    texts = walk(user, ("compare", "sweep"))
    assert {"mem_capacity 80 GiB → 160 GiB", "mem_bw 3.35 TB/s → 6.7 TB/s"} <= texts
    assert raw_numbers(texts) == []


def test_the_inspector_shows_the_routing_policy_and_changes_it(open_window):
    user = open_window("five_node")
    assert re.search(r"Routing\s+shortest\s+default", user.inspected())
    user.follow_link("shortest")
    form = user.window.changes.form
    form.fields["Policy"].setCurrentText("hashed")
    user.qtbot.keyClick(form, Qt.Key.Key_Return)
    user.settle()
    assert user.session.runs.chip.topology.routing == "hashed" and "hashed" in user.inspected()
    assert "sprayed" in sweep_suggestions(user.session.runs.chip, None, None)[ROUTING]
