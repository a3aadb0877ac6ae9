"""Building, editing and sorting a workload."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from aisim_gui.design.families.writing import new_chip
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.ui.widgets.theme import LIGHT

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
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path / "mine"))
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
    assert sorted_ids(user, 11) == sorted_ids(user, 10) == by_size[0]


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


def pick(user, editor, text):
    """Choose a value from a field's list with the mouse."""
    user.click_in(editor, QPoint(editor.width() - 8, editor.height() // 2))
    popup = QApplication.activePopupWidget()
    if editor.completer():
        index = popup.model().match(popup.model().index(0, 0), Qt.ItemDataRole.DisplayRole, text)[0]
        popup.scrollTo(index)
        user.click_in(popup.viewport(), popup.visualRect(index).center())
    else:
        user.click_in(popup, popup.actionGeometry(next(a for a in popup.actions() if a.text() == text)).center())
    user.qtbot.wait(1)
    user.settle()


def test_a_workload_is_built_by_mouse(open_window, tmp_path):
    (tmp_path / "chip.yaml").write_text(new_chip("mesh"))
    user = open_window(tmp_path / "chip.yaml")
    user.window.tabs.show_panel("workload")
    panel, document = user.panel("workload"), user.session.document
    cells = panel.view.model()

    def row(number, *columns):
        return [cells.index(number, column).data() for column in columns]

    user.click_in(panel.empty_page.board.buttons["Every tile reads from HBM"])
    assert user.window.focusWidget() is panel.view and panel.view.selectionModel().isRowSelected(0)
    assert row(0, 0, 9, 10) == ["read1", "64", "4 MiB"]  # 16 tiles × 4 stacks × 64 KiB
    assert panel.form.editors["dst"].count_text == "16 nodes"
    user.click_in(panel.add_button)
    user.click_in(panel.add_menu.board.buttons["GEMM"])
    # 4 × 4 PEs read each 2 MiB operand four times, and write 2 MiB.
    assert panel.form.summary.text().startswith("18 MiB · 2.147 GFLOP · in 1 wave on 16 PEs")
    pick(user, panel.form.editors["operator.m"], "4096")
    # 8 × 2 PEs: the 8 MiB input twice, the 2 MiB of weights eight times, and an 8 MiB result.
    assert row(1, 4, 10) == ["4096×1024×1024", "40 MiB"]
    pick(user, panel.form.editors["after"], "read1")
    table = user.session.runs.result.trace.transactions
    assert table.start_ns[-1] == pytest.approx(table.end_ns[:-1].max())

    panel.view.selectAll()
    user.command("duplicate-entries")
    user.command("after-previous")
    assert [row(number, 0, 6) for number in (2, 3)] == [["read2", ""], ["gemm2", ""]]
    user.command("undo")
    assert row(3, 6) == ["read2"]
    user.command("undo")
    assert document.draft.workload.entries.ids() == ["read1", "gemm1"]

    cells.setData(cells.index(0, 0), "load")
    cells.setData(cells.index(1, 4), "8 x 8")
    assert row(1, 4, 6) == ["8 x 8", "load"]
    assert "write m × n × k" in cells.index(1, 4).data(Qt.ItemDataRole.ToolTipRole)
    user.settle()
    figure = panel.view.figure(LIGHT)
    assert [each[:4] for each in figure.rows()] == [
        ("load", "dma_read", 64, 4 * 2**20),
        ("gemm1", "kernel_launch", 1, 40 * 2**20),
    ]


def test_a_mistake_shows_on_its_cell_and_in_the_form(five):
    five.window.tabs.show_panel("workload")
    panel = five.panel("workload")
    cells = panel.view.model()
    for path, text in (("nbytes", "4 KiX"), ("dst", "srma")):
        editor = panel.form.editors[path]
        editor.setFocus()
        editor.selectAll()
        five.qtbot.keyClicks(editor, text)
        five.press(Qt.Key.Key_Return, editor)
    spots = [(row, column) for row in range(cells.rowCount()) for column in range(cells.columnCount())]
    marked = [cells.index(*spot).data() for spot in spots if cells.cell_at(cells.index(*spot))[1]]
    assert marked == ["srma", "4 KiX"]
    assert "To: five_node has no node 'srma'" in panel.form.message.text()
    five.command("undo")
    assert not panel.form.message.isVisible()
    assert five.times("alone") == (130, 130)


def test_the_form_edits_the_entry_that_it_has_moved_to(five):
    form = five.open_panel("workload").form
    for name in ("alone", "large"):
        five.session.selection.select(transaction=name)
    five.qtbot.keyClick(size := form.editors["nbytes"], Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    five.qtbot.keyClicks(size, "5 kB\r")
    five.settle()
    assert (five.times("alone"), five.times("large")) == (pytest.approx((130, 130)), pytest.approx((80, 80)))
    assert "alone" in form.editors["after"].entry_ids() and "large" not in form.editors["after"].entry_ids()
