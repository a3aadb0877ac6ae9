"""Collectives in a real window: the panel, the inject form and the timeline, on four GPUs with round numbers."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QMainWindow, QToolTip
from small_chips import FOUR_GPUS

from aisim_gui.analysis.timeline.lanes import LaneKind
from aisim_gui.cli.entry import main
from aisim_gui.design.loading import system_for_log
from aisim_gui.viewmodel.workload.entry_cells import cell_text
from aisim_gui.viewmodel.workload.entry_form import edited_keys

LEFT_BUTTON = Qt.MouseButton.LeftButton
MIB = 2**20
# A ring all-gather of two is one step of half the size: 1 + 5 µs, and 1 + 500 µs. These are 2 and 1.25 times that.
LOG = """\
# ./all_gather_perf
#  Rank 0 Pid 1 on host device 0 [0x00] NVIDIA B200
#  Rank 1 Pid 1 on host device 1 [0x01] NVIDIA B200
#       size     count   type  redop  root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
     1000000    125000  float   none    -1    12.00   83.33   41.67      0    12.00   83.33   41.67      0
   100000000  12500000  float   none    -1   626.25  159.68   79.84      0   626.25  159.68   79.84      0
"""


@pytest.fixture
def chip_file(tmp_path):
    (tmp_path / "four.yaml").write_text(FOUR_GPUS)
    return tmp_path / "four.yaml"


def settled(user):
    panel = user.panel("collectives")
    user.qtbot.waitUntil(lambda: panel.isVisible() and not panel.model.busy, timeout=60_000)
    return panel


def pick(user, box, text):
    box.showPopup()
    spot = box.view().visualRect(box.model().index(box.findText(text), 0)).center()
    box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
    user.qtbot.mouseMove(box.view().viewport(), spot)
    user.qtbot.keyClick(box.view(), Qt.Key.Key_Return)
    assert box.currentText() == text


def drawn(plot, series):
    return dict(zip(*plot.curve(series), strict=True))


@pytest.fixture
def log_file(tmp_path):
    (tmp_path / "a&b.txt").write_text(LOG)
    return tmp_path / "a&b.txt"


def test_the_controls_choose_what_is_plotted(open_window, chip_file):
    user = open_window(chip_file)
    panel = user.open_panel("collectives")
    assert panel.controls.ranks.value() == 4
    assert panel.time_header.remark.text() == "the topology's own parameters"
    # Auto takes the fewest steps while latency is all that counts.
    assert panel.time_plot.stretches()[0][:2] == ("direct", 1024)
    pick(user, panel.controls.algorithm, "ring")
    ring_ns = 6 * (1000 + MIB / 4 / 100)
    assert drawn(settled(user).time_plot, "simulated")[MIB] == pytest.approx(ring_ns)
    assert drawn(panel.bus_plot, "formula")[MIB] == pytest.approx(1.5 * MIB / ring_ns)
    assert panel.time_plot.stretches() == [("ring", 1024, 2**32)]
    user.qtbot.mouseClick(panel.linear, LEFT_BUTTON)
    scale = panel.bus_plot.y_scale
    assert scale.pixel(50) == pytest.approx((scale.pixel(0) + scale.pixel(100)) / 2)
    pick(user, panel.controls.collective, "All-gather")
    user.qtbot.keyClick(panel.controls.ranks, Qt.Key.Key_Down)
    assert drawn(settled(user).time_plot, "simulated")[MIB] == pytest.approx(1000 + MIB / 2 / 100)


def test_a_failing_algorithm_says_why_and_an_unsuitable_one_resets_to_auto(open_window, chip_file):
    user = open_window(chip_file)
    panel = user.open_panel("collectives")
    pick(user, panel.controls.algorithm, "in-switch")
    assert "in_switch cannot run all_reduce on these 4 ranks" in settled(user).time_plot.message
    pick(user, panel.controls.collective, "All-to-all")
    assert panel.controls.algorithm.currentText() == "auto" and not settled(user).time_plot.message


def test_a_dropped_log_sets_the_query_and_shows_the_error(open_window, chip_file, log_file):
    user = open_window(chip_file)
    user.drop(log_file)
    panel = settled(user)
    assert (panel.controls.collective.currentText(), panel.controls.ranks.value()) == ("All-gather", 2)
    assert drawn(panel.time_plot, "log") == {1e6: 12_000, 1e8: 626_250}
    assert drawn(panel.algorithm_plot, "log") == pytest.approx({1e6: 83.33, 1e8: 159.68}, abs=0.01)
    # 6 is 50% short of 12, and 501 is 20% short of 626.25.
    assert panel.controls.verdict.text() == "Mean error against the log: 20.0% from 64 MiB up, 35.0% over all sizes"
    plot = panel.bus_plot
    user.qtbot.mouseMove(user.window.windowHandle(), plot.viewport().mapTo(user.window, plot.position_of(1e8, 80)))
    tip = QTextDocumentFragment.fromHtml(QToolTip.text()).toPlainText()
    assert (
        "Log: 626.2 µs, algbw 160 GB/s, busbw 79.8 GB/s (simulated -20.0%)" in tip
        and panel.time_plot.marked_bytes == 10**8
    )
    user.qtbot.keyClick(panel.controls.ranks, Qt.Key.Key_Up)
    assert not drawn(settled(user).time_plot, "log")
    assert panel.controls.verdict.text() == "The log is not shown, because it times all-gather on 2 ranks."
    assert panel.controls.close_log.text().startswith("a&&b.txt")
    user.qtbot.mouseClick(panel.controls.close_log, LEFT_BUTTON)
    assert settled(user).controls.verdict.text().startswith("No measurements")


def test_a_log_of_more_ranks_than_the_chip_has_is_still_drawn(open_window, log_file, tmp_path):
    (tmp_path / "one.yaml").write_text("nodes: {gpu: {kind: gpu}}")
    user = open_window(tmp_path / "one.yaml")
    user.drop(log_file)
    panel = settled(user)
    assert len(drawn(panel.time_plot, "log")) == 2 and not drawn(panel.time_plot, "simulated")
    assert panel.controls.verdict.text().startswith("2 ranks are needed, and this chip has 1 accelerator.")


def test_a_system_brings_its_table_and_calibration_and_the_panel_follows_the_chip(open_window, chip_file):
    user = open_window("h100_sxm")
    panel = user.open_panel("collectives")
    assert panel.time_header.remark.text().startswith("calibrated")
    assert [name for name, _ in panel.time_header.legend.entries] == ["formula", "simulated", "table"]
    assert panel.controls.verdict.text().startswith("Mean error against the table")
    user.command("show-timeline")
    user.drop(chip_file)
    user.settle()
    user.qtbot.wait(50)
    assert not panel.model.points  # nothing is simulated while it is hidden
    assert not drawn(user.open_panel("collectives").time_plot, "table") and panel.controls.ranks.value() == 4


def test_the_commands_take_a_log(log_file, tmp_path, capsys, qapp):
    assert main(["check", str(log_file)]) == 0
    assert "an nccl-tests log of all_gather on 2 ranks, at 2 sizes" in capsys.readouterr().out
    assert system_for_log(log_file).stem == "b200_sxm"
    assert main(["render", str(log_file), "--panel", "collectives", "-o", str(tmp_path / "c.png")]) == 0
    for leftover in qapp.topLevelWidgets():  # or each later change of theme would restyle the rendered window too
        if isinstance(leftover, QMainWindow):
            leftover.deleteLater()
    log_file.write_text(LOG.replace("12.00   83.33", "24.00   83.33"))
    assert main(["check", str(log_file)]) == 2


def test_clicks_fill_in_the_ranks_and_the_timeline_unfolds_them(open_window, chip_file):
    user = open_window(chip_file)
    form, canvas, plot = user.window.form, user.window.canvas, user.panel("timeline").plot
    pick(user, form.type, "All-reduce")
    pick(user, form.pattern, "Ring")
    user.fill(nbytes="600 kB")
    plan = user.session.runs.chip.floorplan
    group = plan.group_named["box1"]
    title = QPoint(
        0, round((plan.title_height[group] - plan.rect(group)[3]) / 2 * canvas.item.visible_shapes().camera.scale)
    )
    user.qtbot.mouseClick(user.chip, LEFT_BUTTON, pos=canvas.position_of("box1") + title)
    assert form.fields["ranks"].text() == "box1.*"
    for name in ("box0.gpu0", "box1.gpu0", "box1.gpu1"):
        user.click(name)
    assert form.verdict.text() == "Formula 12 µs"  # four steps of 1 µs and 200 kB
    assert user.window.route_preview.preview.parts == "3 ranks, ring"
    user.press(Qt.Key.Key_Return)
    (entry,) = user.session.document.draft.workload.entries
    assert user.times(entry.id) == pytest.approx((12_000, 12_000))
    assert cell_text(entry, "dst") == "box0.gpu0, box1.gpu0, box1.gpu1"
    assert edited_keys(entry, "ranks", "box0.*, box1.gpu0")["ranks"] == ["box0.*", "box1.gpu0"]

    plot.fold_toggled.emit(entry.id, "")
    plot.fold_toggled.emit(entry.id, "box1.gpu1")
    labels = [plot.label_of(row).text for row in range(len(plot.lanes))]
    assert labels[1:5] == ["box0.gpu0", "box1.gpu0", "box1.gpu1", "reduce → box0.gpu0"]
    assert [plot.lanes[row].kind for row in range(plot.row_count)].count(LaneKind.STEP) == 4
    user.qtbot.mouseClick(plot.viewport(), LEFT_BUTTON, pos=plot.position_of(0, 2.5) - QPoint(30, 0))
    assert user.session.runs.chip.fabric.names[user.session.selection.place] == "box1.gpu0" and plot.chosen_row == 2


def test_the_form_injects_a_multicast(open_window, chip_file):
    user = open_window(chip_file)
    pick(user, user.window.form.type, "Multicast")
    user.fill(src="box0.gpu0", dst="box0.gpu1, box1.*", nbytes="1 MB")
    user.qtbot.mouseClick(user.window.form.button, LEFT_BUTTON)
    user.settle()
    (entry,) = user.session.document.draft.workload.entries
    assert entry.spec.dst == ("box0.gpu1", "box1.*")
    assert user.times(entry.id)[0] == pytest.approx(1000 + 10_000)  # one payload leaves the source, not three
