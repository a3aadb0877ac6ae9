"""The toolbar and the status bar."""

from PySide6.QtCore import Qt

LEFT = Qt.MouseButton.LeftButton


def test_search_selects_and_drills_in(open_window):
    user = open_window()
    search = user.window.toolbar.search
    search.setText("sip1 cube10 sram")
    user.press(Qt.Key.Key_Return, search)
    assert user.inspected().startswith("sip1.cube10.sram")
    assert user.crumbs() == ["chiplet", "sip1", "cube10"]


def test_a_system_is_chosen_and_resized_from_the_toolbar(open_window):
    user = open_window("five_node")
    toolbar = user.window.toolbar
    toolbar.designs.activated.emit(toolbar.designs.findText("gb200"))
    user.settle()
    assert toolbar.gpus.value() == 72
    assert "inter_rack_bw" in user.inspected()
    toolbar.gpus.setValue(4)
    user.settle()
    assert len(user.session.runs.result.trace.transactions) == 4 + 3  # a ring step, and three gathering on the first


def test_a_long_run_shows_progress_and_is_cancelled(open_window):
    user = open_window("mesh")
    earlier = user.session.runs.result
    user.window.form.pattern.setCurrentText("Uniform")
    user.fill(src="*.pe_dma", dst="*.sram", count="200000")
    user.window.form.inject()
    user.qtbot.waitUntil(user.window.status.cancel_button.isVisible)
    user.qtbot.mouseClick(user.window.status.cancel_button, LEFT)
    assert user.session.runs.result is earlier
    assert "has not run to its end" in user.window.verdict.message.words
    user.command("undo")  # the worker is free again
    assert user.session.runs.result is not earlier


def test_the_toolbar_counts_the_gpus_that_an_edit_leaves(open_window):
    user = open_window("h100_sxm")
    assert user.window.toolbar.gpus.value() == 8
    user.session.document.set("node:num_gpus_per_node=4")
    user.settle()
    assert len(user.session.runs.chip.fabric.nodes_of_kind["gpu"]) == user.window.toolbar.gpus.value() == 4
