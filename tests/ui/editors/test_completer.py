from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor

Key = Qt.Key


def test_the_pane_completes_and_leaves_enter_and_tab_alone_unless_a_choice_is_meant(five, qtbot):
    five.command("text")
    pane = five.window.text.widget
    editor, completer = pane.editor, pane.completer

    def after(start, *keys):
        editor.setPlainText(start)
        editor.moveCursor(QTextCursor.MoveOperation.End)
        for key in keys:
            if isinstance(key, str):
                qtbot.keyClicks(editor, key)
            else:
                qtbot.keyClick(editor, *(key if isinstance(key, tuple) else [key]))
        return editor.toPlainText().removeprefix(start), completer.isVisible()

    node, ask = "# 🙂\nnodes:\n  a: {", (Key.Key_Space, Qt.KeyboardModifier.ControlModifier)
    assert after(node, "ki", Key.Key_Tab) == ("kind: ", True)
    assert editor.rect().contains(completer.geometry())
    assert not completer.geometry().intersects(editor.cursorRect())
    assert after(node, "ki", Key.Key_Tab, Key.Key_Down, Key.Key_Down, Key.Key_Return) == ("kind: switch", False)
    assert after(node, "ki", Key.Key_Return) == ("ki\n  ", False)
    assert after(node, "kind: hbm") == ("kind: hbm", False)
    assert after(node, "ki", Key.Key_Escape, Key.Key_Tab) == ("ki", False)
    assert after(node, "kind: ", Key.Key_Tab)[0] == "kind: "
    assert after(node, "kind: hbm, ") == ("kind: hbm, ", False)
    assert after(node, ask, "sl", Key.Key_Return) == ("slots: ", False)
    first = next(iter(five.session.runs.chip.topology.nodes))
    assert after("links:\n  - {src: ", ask, Key.Key_Return) == (first, False)
