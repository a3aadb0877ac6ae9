"""What the window does differently when there is a great deal to show."""

import numpy as np
import pytest
from PySide6.QtCore import QModelIndex, QPoint, QPointF, Qt

from aisim_gui.ui.widgets.basic import is_sharpening
from aisim_gui.ui.widgets.theme import DARK

GRID = """
nodes: {n: {kind: router, grid: [120, 120]}}
links: [{among: "n*", connect: mesh, bw_gbs: 128}]
"""
ROWS = "id,src,dst,nbytes,at_ns\nt10,dma0,hbm,2 kB,0\nt9,dma1,hbm,900,1000\nt2,dma0,sram,1 MB,2000\n"


@pytest.fixture
def on_a_grid(open_window, tmp_path):
    (tmp_path / "grid.yaml").write_text(GRID)
    (tmp_path / "row.csv").write_text("src,dst,nbytes\nn7200,n7319,1 MB\n")
    return open_window(tmp_path / "grid.yaml", tmp_path / "row.csv")


def colours_near(user, name):
    user.qtbot.wait(1)
    user.qtbot.waitUntil(lambda: not is_sharpening(user.window), timeout=60_000)
    image, at = user.chip.grab().toImage(), user.window.canvas.position_of(name)
    return {image.pixelColor(at + QPoint(0, down)).name() for down in range(-2, 3)}


def test_from_afar_a_large_chip_still_shows_its_nodes_and_its_busy_links(on_a_grid):
    full = DARK.load_colour(1).name()
    assert full in colours_near(on_a_grid, "n7260")
    idle = colours_near(on_a_grid, "n1260")
    assert full not in idle and idle != {DARK.canvas}


def test_any_node_of_a_large_chip_can_be_found_in_the_tree_and_clicked(on_a_grid):
    window, selection = on_a_grid.window, on_a_grid.session.selection
    model = window.hierarchy.model()
    assert (model.rowCount(QModelIndex()), model.index(1, 0).data()) == (144, "n100 … n199")
    window.canvas.zoom(12, QPointF(*window.canvas.plan.boxes[1 + 7260, :2]))
    on_a_grid.click("n7261")
    current = window.hierarchy.currentIndex()
    assert (selection.place, current.data(), current.parent().data()) == (7261, "n7261", "n7200 … n7299")
    assert model.index(61, 0, current.parent()) == current


def test_search_puts_the_shortest_names_first(on_a_grid):
    names = on_a_grid.session.runs.chip.place_names
    assert names.holding(["n143"], 3) == ["n143", "n1430", "n1431"]
    assert names.holding(["n14399->", "14398"], 3) == ["n14399->n14398"]
    assert names["n0->n1"] == 14400 and "n0->n2" not in names


def sorted_ids(user, column):
    table = user.panel("workload")
    header, model = table.view.horizontalHeader(), table.view.model()
    at = QPoint(header.sectionViewportPosition(column) + 20, 8)
    user.qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=at)
    user.qtbot.waitUntil(lambda: not table.model.is_sorting, timeout=60_000)
    return [model.index(row, 0).data() for row in range(model.rowCount())]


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
