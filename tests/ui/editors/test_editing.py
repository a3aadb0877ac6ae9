"""Changing the chip from the inspector, the forms, the sliders and the YAML pane."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from pytest import approx


def test_a_parameter_is_edited_in_the_inspector_and_stays_selected(five):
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
    # The new link is 6.32 mm long, from (6, 2) to (12, 0), at 0.5 ns/mm.
    assert five.times("alone")[1] == approx(25 + 3.16 + 1000)


def test_one_drag_of_a_slider_is_one_step_to_undo(open_window):
    user = open_window()
    user.window.sidebar.tabs.setCurrentWidget(user.window.what_if)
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


def test_names_stay_text_in_the_sentence(five):
    five.session.document.add({"id": "<b>x</b>", "src": "dma1", "dst": "hbm", "nbytes": 10_000})
    five.settle()
    five.session.selection.select(transaction="alone")
    five.follow_link("<b>x</b>")
    assert five.session.selection.transaction == "<b>x</b>"
