"""The workbench, in the real window."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QApplication, QFileDialog
from pytest import approx

from aisim_gui.spec.files.bundled import bundled

LEFT = Qt.MouseButton.LeftButton
TRACE = Path(__file__).parents[1] / "formats/tenstorrent/files/two_barriers.json"


@pytest.fixture
def save_to(monkeypatch):
    def answer_dialogs_with(path):
        monkeypatch.setattr(QFileDialog, "exec", lambda _: True)
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(path)])
        return path

    return answer_dialogs_with


@pytest.fixture
def five(open_window):
    user = open_window("five_node")
    user.select = lambda name: user.session.selection.select(place=user.session.runs.chip.fabric.place_of[name])
    return user


def test_find_the_hot_spot_fix_it_compare_sweep_save_reopen_and_export(open_window, save_to, tmp_path):
    user = open_window()
    session, before_ns = user.session, user.session.runs.result.makespan_ns
    user.follow_link("sip1.cube10.hbm0")
    assert session.runs.chip.fabric.names[session.selection.place] == "sip1.cube10.hbm0"
    user.command("deselect")
    user.follow_link("What should I change?")
    plot = user.panel("advice").plot
    best = plot.advice[0]
    user.click_in(plot.viewport(), plot.position_of(0, 0.5) + QPoint(20, 0))
    assert session.runs.result.makespan_ns == best.makespan_ns < before_ns

    compare = user.open_panel("compare")
    assert compare.changes.item(0).text() == "hbm_bw 205 GB/s → 410 GB/s"
    assert user.window.canvas.item.tint.value_ns[session.runs.chip.fabric.place_of["sip1.cube10.hbm0"]] < 0

    sweep = user.open_panel("sweep")
    sweep.figures[0].setEditText("params:hbm_bw")
    sweep.values[0].setText("0, 205, 410")
    user.click_in(sweep.button)
    user.qtbot.waitUntil(lambda: sweep.status.text().startswith("3 of 3 points; 1 failed"))
    user.click_in(sweep.curves.viewport(), sweep.curves.position_of(1, before_ns))
    assert session.runs.result.makespan_ns == before_ns
    user.command("undo")
    session.selection.select(transaction="gemm")
    user.command("pin")

    save_to(tmp_path / "fix.aisim")
    user.command("save")
    assert not user.window.isWindowModified()
    other = open_window(tmp_path / "fix.aisim")
    selection = other.session.selection
    assert other.session.runs.result.makespan_ns == best.makespan_ns
    assert (other.window.tabs.current.id, selection.transaction, selection.pins) == ("sweep", "gemm", ("gemm",))
    assert other.open_panel("compare").verdict.text() == compare.verdict.text()

    report = save_to(tmp_path / "fix.html")
    other.command("export")
    assert all(text in report.read_text(encoding="utf-8") for text in ("hbm_bw 205 GB/s → 410 GB/s", "<h2>Sweep"))
    picture = save_to(tmp_path / "compare.png")
    other.command("picture-panel")
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_figure_is_edited_in_the_inspector_and_stays_selected(five):
    five.select("noc->hbm")
    five.follow_link("100 GB/s")
    form = five.window.changes.form
    for text in ("0", "50"):
        form.fields["Value"].selectAll()
        five.qtbot.keyClicks(form.fields["Value"], text)
        five.press(Qt.Key.Key_Return, form.fields["Value"])
        assert text == "50" or "more than zero" in form.problem.text()
    assert five.times("alone")[1] == 230 and "50 GB/s" in five.inspected()
    five.command("undo")
    assert five.times("alone")[1] == 130


def test_a_failed_link_shows_and_nothing_runs_until_another_is_added(five):
    five.select("noc->hbm")
    five.command("fail")
    assert "no links join them (failed: noc – hbm)" in five.window.banner.message.text()
    assert (five.session.runs.chip.topology.failed, five.session.runs.result) == ((("noc", "hbm"),), None)
    five.command("add-link")
    fields = five.window.changes.form.fields
    for name, text in (("From", "noc"), ("To", "hbm"), ("Bandwidth", "10")):
        fields[name].setText(text)
    five.press(Qt.Key.Key_Return, fields["To"])
    assert five.times("alone")[1] == 25 + 1000


def test_one_drag_of_a_slider_is_one_step_to_undo(open_window):
    user = open_window()
    user.window.sidebar.setCurrentWidget(user.window.what_if)
    row = user.window.what_if.sliders["params:mesh_bw"]
    row.slider.setSliderDown(True)
    for notch, bw_gbs in ((-8, 64), (8, 256)):
        row.slider.setSliderPosition(notch)
        user.qtbot.waitUntil(lambda: f"mesh_bw: {bw_gbs} GB/s" in user.session.document.design.text, timeout=20_000)  # noqa: B023
    row.slider.setSliderDown(False)
    user.settle()
    user.command("undo")
    assert (row.field.text(), user.session.files.unsaved.anything) == ("128 GB/s", False)


def test_text_and_chip_follow_each_other(five):
    five.command("text")
    pane = five.window.text.built
    five.select("noc->sram")
    assert "dst: sram" in pane.editor.textCursor().block().text()
    pane.editor.moveCursor(QTextCursor.MoveOperation.Up)
    assert five.session.runs.chip.fabric.names[five.session.selection.place] == "noc->hbm"
    for old, new in (("bw_gbs: 100", "bw_gbs: x"), ("bw_gbs: x", "bw_gbs: 25")):
        pane.editor.setTextCursor(pane.editor.document().find(old))
        five.qtbot.keyClicks(pane.editor, new)
        five.qtbot.waitUntil(lambda: new in five.session.document.design.text)  # noqa: B023
        five.settle()
        assert pane.problem.isVisible() == (new == "bw_gbs: x")
    assert five.times("alone")[1] == 430
    five.qtbot.keyClick(pane.editor, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    five.settle()
    assert pane.problem.text().startswith("Line 18: bw_gbs") and "bw_gbs: x" in pane.editor.toPlainText()


def test_keys_move_in_time_and_a_drag_measures_it(five):
    selection, plot, whole_ns = (
        five.session.selection,
        five.panel("timeline").plot,
        five.session.runs.result.makespan_ns,
    )
    five.command("time-in")
    begin_ns, end_ns = selection.window_ns
    assert end_ns - begin_ns == approx(whole_ns / 1.3)
    five.command("earlier")
    assert selection.window_ns[0] == approx(0)
    five.command("time-out")
    start, end = plot.position_of(250, 1.2), plot.position_of(350, 2.8)
    five.qtbot.mousePress(plot.viewport(), LEFT, pos=start)
    five.qtbot.mouseMove(plot.viewport(), end)
    five.qtbot.mouseRelease(plot.viewport(), LEFT, pos=end)
    assert (selection.span_ns, selection.several[1]) == (approx((250, 350), abs=2), ("shared_a", "shared_b"))
    # Each loses 80 ns over a drain of 180.
    assert "44% waiting" in five.inspected()
    five.follow_link("shared_b")
    five.command("pin")
    assert five.panel("timeline").pinned.plots[0].label_of(0).text == "shared_b"
    plot.hover(None)
    five.command("bookmark")
    five.command("next-bookmark")
    assert selection.playhead_ns == 200


def test_playback_steps_scrubs_and_plays(five):
    bar, selection = five.window.playback, five.session.selection
    five.click_in(bar.on)
    assert (selection.playhead_ns, len(five.window.canvas.moment.draining_route)) == (30, 1)
    five.qtbot.keyClick(bar.scrubber, Qt.Key.Key_End)
    assert selection.playhead_ns == five.session.runs.result.makespan_ns
    five.click_in(bar.play_button)
    five.qtbot.waitUntil(lambda: 0 < selection.playhead_ns < five.session.runs.result.makespan_ns)
    five.click_in(bar.stop_button)
    assert (bar.playing, five.window.canvas.moment) == (False, None)


def test_the_matrix_aims_and_latency_colours_the_chip(five):
    panel = five.open_panel("fabric")
    five.click_in(panel.heat.viewport(), panel.heat.position_of(0, 1))
    assert five.window.route_preview.preview.headline.startswith("Formula") and five.window.route_preview.source == 1
    five.select("dma0")
    five.command("latency-from-here")
    assert five.window.canvas.item.tint.value_ns[:5].tolist() == [2, 9, 5, 30, 8]


def test_the_palette_runs_a_command_and_presenting_is_reversible(five):
    five.command("palette")
    palette = QApplication.activePopupWidget()
    five.qtbot.keyClicks(palette.field, "mode present")
    five.qtbot.keyClick(palette.field, Qt.Key.Key_Return)
    window = five.window
    assert not window.sidebar.isVisible() and window.status.headline.fontInfo().pixelSize() > 14
    five.command("present")
    assert window.sidebar.isVisible() and window.status.headline.fontInfo().pixelSize() == 12


def test_names_stay_text_in_the_sentence(five):
    five.session.document.add({"id": "<b>x</b>", "src": "dma1", "dst": "hbm", "nbytes": 10_000})
    five.settle()
    five.session.selection.select(transaction="alone")
    five.follow_link("<b>x</b>")
    assert five.session.selection.transaction == "<b>x</b>"


@pytest.mark.parametrize(
    ("name", "files"), [*((name, []) for name in bundled("tour")), ("wormhole_against_silicon", [TRACE])]
)
def test_a_tour_plays_to_its_end_and_back(open_window, name, files):
    user, captions = open_window(*files), []
    tour = user.window.tour
    user.command(f"tour-{name}")
    while tour.next.text() != "Done":
        captions.append(tour.caption.text())
        user.click_in(tour.next)
        assert not user.session.jobs.problems
    assert len(set(captions)) == len(captions) > 1 and "{" not in "".join(captions) + tour.caption.text()
    assert ("generated pattern" in captions[0]) == (name.startswith("wormhole") and not files)
    user.click_in(tour.back)
    assert tour.caption.text() == captions[-1]


def test_a_users_tour_opens_files_beside_it_and_reports_its_mistakes(open_window, tmp_path):
    (tmp_path / "w.csv").write_text("src,dst,nbytes\ndma0,hbm,10000\n")
    (tmp_path / "t.yaml").write_text(
        "name: Mine\nsteps:\n- {open: [five_node, w.csv], say: 'In {makespan}.'}\n- {select: no, say: x}"
    )
    user = open_window(tmp_path / "t.yaml")
    assert user.window.tour.caption.text() == "In 130 ns."
    user.command("tour-on")
    assert "nothing is called 'no'" in user.window.banner.message.text()


def test_a_change_of_a_figure_keeps_the_users_place_and_draws_as_a_fresh_window_does(open_window, tmp_path):
    user = open_window()
    tree, place = user.window.hierarchy, user.session.runs.chip.fabric.place_of["sip1.cube10.hbm0"]
    user.session.selection.select(place=place)
    unfolded = tree.model().index_of(user.session.runs.chip.floorplan.group_named["sip0.cube3"])
    tree.expand(unfolded)
    first = user.chip.grab().toImage()
    for bw_gbs in (20, 30):
        user.session.document.set(f"params:hbm_bw={bw_gbs}")
        user.settle()
        assert f"{bw_gbs} GB/s" in user.inspected()
    assert tree.isExpanded(unfolded)
    assert user.session.selection.place == place

    (saved := tmp_path / "chiplet.yaml").write_text(user.session.document.design.text)
    fresh = open_window(saved, "chiplet_tour")
    fresh.session.selection.select(place=place)
    pictures = [first, *(each.chip.grab().toImage() for each in (user, fresh))]
    before, kept, drawn = (np.frombuffer(each.constBits(), np.uint8).astype(int) for each in pictures)
    assert np.abs(kept - drawn).max() <= 32 < np.abs(kept - before).max()  # a layer blends its edges a little apart


def test_the_toolbar_counts_the_gpus_that_an_edit_leaves(open_window):
    user = open_window("h100_sxm")
    assert user.window.toolbar.gpus.value() == 8
    user.session.document.set("node:num_gpus_per_node=4")
    user.settle()
    assert len(user.session.runs.chip.fabric.nodes_of_kind["gpu"]) == user.window.toolbar.gpus.value() == 4
