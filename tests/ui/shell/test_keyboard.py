"""Keys and the focus go where the user expects."""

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
    focus_on(user, user.window.toolbar.designs)
    user.command("text")
    pane = user.window.text.built
    assert pane.editor.hasFocus()
    user.qtbot.keyClicks(pane.editor, "x: [")
    pane.flush()
    user.settle()
    assert pane.problem.isVisible() and not user.window.banner.isVisible()
    user.command("text")
    assert "not valid YAML" in user.window.banner.message.text()


def test_the_keyboard_reaches_each_part_and_a_plots_rows(open_window):
    user, reached = open_window("five_node"), []
    window = user.window
    for _ in range(5):
        user.command("next-part")
        reached.append(window.focusWidget())
    for part in (window.sidebar, window.canvas, window.inspector, window.tabs):
        assert any(part is each or part.isAncestorOf(each) for each in reached)
    # The transaction that sets the makespan has the first lane, and the rest keep the workload's order.
    for name in ("small", "alone", "shared_a"):
        user.press(Qt.Key.Key_Down, window.tabs.panel("timeline").plot)
        assert user.session.selection.transaction == name
