"""The painted grid, through real clicks and keys."""

from PySide6.QtCore import QPoint, Qt

from aisim_gui.ui.charts.grid_painter import Cell, Grid, GridColumn, GridRow
from aisim_gui.ui.charts.grid_view import GridView
from aisim_gui.ui.widgets.theme import DARK


def test_a_click_finds_its_cell_after_scrolling_and_the_labels_stay(qtbot):
    view, clicks = GridView(DARK, lambda *_: ""), []
    qtbot.addWidget(view)
    view.clicked.connect(lambda *spot: clicks.append(spot))
    rows = [GridRow([Cell(f"{row}.{column}") for column in range(20)]) for row in range(500)]
    view.show_grid(Grid([GridColumn(str(column), least_px=100) for column in range(20)], rows), DARK)
    view.resize(500, 300)
    with qtbot.waitExposed(view):
        view.show()
    view.verticalScrollBar().setValue(240)  # 10 rows of 24 px
    view.horizontalScrollBar().setValue(300)
    for point in ((150, 30), (50, 30), (150, 10)):
        qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(*point))
    assert clicks == [(10, 4), (10, 0), (-1, 4)]

    view.leaveEvent(None)
    view.choose((400, 15))
    assert view.viewport().rect().contains(view.position_of(400, 15))
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Return):
        qtbot.keyClick(view, key)
    assert clicks[-1] == (401, 14)
