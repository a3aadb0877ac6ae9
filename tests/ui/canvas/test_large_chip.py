"""Drawing and searching a chip of 14,400 nodes."""

import pytest
from PySide6.QtCore import QModelIndex, QPoint, QPointF

from aisim_gui.ui.widgets.basic import is_sharpening
from aisim_gui.ui.widgets.theme import DARK

GRID = """
nodes: {n: {kind: router, grid: [120, 120]}}
links: [{among: "n*", connect: mesh, bw_gbs: 128}]
"""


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


def test_a_large_chip_shows_its_nodes_and_busy_links_from_afar_and_any_node_can_be_found_and_clicked(on_a_grid):
    full = DARK.load_colour(1).name()
    assert full in colours_near(on_a_grid, "n7260")
    idle = colours_near(on_a_grid, "n1260")
    assert full not in idle and idle != {DARK.canvas}

    window, selection = on_a_grid.window, on_a_grid.session.selection
    model = window.hierarchy.model()
    assert (model.rowCount(QModelIndex()), model.index(1, 0).data()) == (144, "n100 … n199")
    window.canvas.zoom(12, QPointF(*window.canvas.plan.boxes[1 + 7260, :2]))
    on_a_grid.click("n7261")
    current = window.hierarchy.currentIndex()
    assert (selection.place, current.data(), current.parent().data()) == (7261, "n7261", "n7200 … n7299")
    assert model.index(61, 0, current.parent()) == current

    # Search puts the shortest names first.
    names = on_a_grid.session.runs.chip.place_names
    assert names.holding(["n143"], 3) == ["n143", "n1430", "n1431"]
    assert names.holding(["n14399->", "14398"], 3) == ["n14399->n14398"]
    assert names["n0->n1"] == 14400 and "n0->n2" not in names
