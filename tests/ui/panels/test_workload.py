"""Editing and sorting the workload table."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog

from aisim_gui.spec.workload.files import load_workload

LEFT = Qt.MouseButton.LeftButton
ROWS = "id,src,dst,nbytes,at_ns\nt10,dma0,hbm,2 kB,0\nt9,dma1,hbm,900,1000\nt2,dma0,sram,1 MB,2000\n"


def sorted_ids(user, column):
    table = user.panel("workload")
    header, model = table.view.horizontalHeader(), table.view.model()
    at = QPoint(header.sectionViewportPosition(column) + 20, 8)
    user.qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=at)
    user.qtbot.waitUntil(lambda: not table.model.is_sorting, timeout=60_000)
    return [model.index(row, 0).data() for row in range(model.rowCount())]


def test_the_list_is_edited_saved_and_undone(open_window, tmp_path):
    user = open_window("five_node")
    user.command("show-workload")
    view = user.panel("workload").view
    size_of_first = view.model().index(0, 4)
    user.qtbot.mouseClick(view.viewport(), LEFT, pos=view.visualRect(size_of_first).center())
    assert user.session.selection.transaction == "alone"
    view.edit(size_of_first)
    editor = view.indexWidget(size_of_first)
    user.qtbot.keyClicks(editor, "5 kB")
    user.qtbot.keyClick(editor, Qt.Key.Key_Return)
    user.qtbot.waitUntil(lambda: user.session.document.draft.unsaved)
    user.settle()
    assert user.times("alone") == pytest.approx((80, 80))

    def name_the_file(dialog):
        assert isinstance(dialog, QFileDialog)
        dialog.findChild(type(editor), "fileNameEdit").setText(str(tmp_path / "mine"))
        dialog.accept()

    user.answer_next_dialog(name_the_file)
    user.command("save")
    assert load_workload(tmp_path / "mine.yaml").entries[0].spec.nbytes == 5000
    assert not user.window.isWindowModified()

    user.command("remove")
    assert "alone" not in user.session.runs.result.position_of
    user.command("undo")
    user.command("undo")
    assert user.times("alone") == pytest.approx((130, 130))


def test_an_edit_that_cannot_run_stays_to_be_fixed(open_window):
    user = open_window("five_node")
    model = user.panel("workload").view.model()
    model.setData(model.index(0, 3), "srma")
    user.settle()
    assert "no node 'srma'" in user.window.banner.message.text()
    assert (model.index(0, 3).data(), user.times("alone")) == ("srma", (130, 130))
    model.setData(model.index(0, 3), "sram")
    user.settle()
    assert user.times("alone") == (8 + 50, 8 + 50)
    assert not user.window.banner.isVisible()


@pytest.mark.parametrize("sorted_here", [0, 300], ids=["in the worker", "at once"])
def test_a_heading_sorts_up_then_down_then_not_at_all(open_window, tmp_path, monkeypatch, sorted_here):
    monkeypatch.setattr("aisim_gui.viewmodel.workload.table._MAX_SORTED_INLINE", sorted_here)
    (tmp_path / "rows.csv").write_text(ROWS)
    user = open_window("five_node", tmp_path / "rows.csv")
    user.window.tabs.show_panel("workload")
    by_size = [["t9", "t10", "t2"], ["t2", "t10", "t9"], ["t10", "t9", "t2"]]
    assert [sorted_ids(user, 4) for _ in range(3)] == by_size
    assert sorted_ids(user, 0) == ["t2", "t9", "t10"]
    assert sorted_ids(user, 2) == ["t10", "t2", "t9"]
    assert sorted_ids(user, 8) == by_size[0]


def test_a_sorted_table_selects_edits_and_removes_the_row_that_is_shown(open_window, tmp_path):
    (tmp_path / "rows.csv").write_text(ROWS)
    user = open_window("five_node", tmp_path / "rows.csv")
    user.window.tabs.show_panel("workload")
    view, session = user.panel("workload").view, user.session
    sorted_ids(user, 4)
    view.selectRow(0)
    assert session.selection.transaction == "t9"
    view.model().setData(view.model().index(0, 4), "2 MB")
    user.settle()
    assert np.array_equal(session.runs.result.trace.transactions.nbytes, [2000, 2_000_000, 1_000_000])
    assert (view.currentIndex().row(), view.model().index(2, 0).data()) == (2, "t9")
    user.command("remove")
    assert session.document.draft.workload.entries.ids() == ["t10", "t2"]
