"""Keys go where the user expects, and what was being aimed or typed does not linger."""

from PySide6.QtCore import Qt

CONTROL = Qt.KeyboardModifier.ControlModifier


def focus_on(user, widget):
    with user.qtbot.waitActive(user.window):
        user.window.activateWindow()
    widget.setFocus()
    return widget


def gpus(user):
    return len(user.session.runs.chip.fabric.nodes_of_kind["gpu"])


def test_undo_reaches_past_a_field_once_its_text_is_entered(open_window):
    user = open_window("h100_sxm")
    box = focus_on(user, user.window.toolbar.gpus)
    box.selectAll()
    user.qtbot.keyClicks(box, "16")
    user.press(Qt.Key.Key_Return, box)
    assert gpus(user) == 16
    user.qtbot.keyClick(box, Qt.Key.Key_Z, CONTROL)
    user.settle()
    assert gpus(user) == 8


def test_the_text_pane_takes_the_focus_and_marks_slips_without_a_banner(open_window):
    user = open_window("five_node")
    focus_on(user, user.window.toolbar.topologies)
    user.command("text")
    pane = user.window.text.built
    assert pane.editor.hasFocus()
    user.qtbot.keyClicks(pane.editor, "x: [")
    pane.flush()
    user.settle()
    assert pane.problem.isVisible() and not user.window.banner.isVisible()
    user.command("text")
    assert "not valid YAML" in user.window.banner.message.text()


def test_a_collectives_preview_ends_with_escape_and_stays_away(open_window):
    user = open_window("h100_sxm")
    form = user.window.form
    form.type.setCurrentIndex(form.type.findData("all_reduce"))
    assert user.window.route_preview.preview is not None
    user.command("deselect")
    user.session.document.set("node:pcie_bw=32e9")
    user.settle()
    assert user.window.route_preview.preview is None


def test_a_tour_starts_from_the_prefill_that_it_speaks_of(open_window):
    user = open_window("five_node")
    user.open_panel("operators").controls.decode.click()
    user.command("tour-llama_on_two_systems")
    user.qtbot.waitUntil(lambda: not user.window.tour.busy, timeout=30_000)
    assert user.panel("operators").summary.title.text().startswith("Prefill")


def test_a_panel_gives_back_the_height_that_it_borrowed(open_window):
    user = open_window("five_node")
    before_px = user.window.tabs.height()
    user.open_panel("operators")
    assert user.window.tabs.height() > before_px
    user.open_panel("timeline")
    assert user.window.tabs.height() == before_px
