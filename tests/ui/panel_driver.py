"""Driving a result panel as a user does: with the mouse, at the place where a value is drawn."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from aisim_gui.study.selection import Selection
from aisim_gui.ui.widgets.styling import apply_theme
from aisim_gui.ui.widgets.theme import DARK

LEFT = Qt.MouseButton.LeftButton


def opened(qtbot, panel_class, result):
    apply_theme(QApplication.instance(), DARK)
    panel = panel_class(Selection(), DARK)
    qtbot.addWidget(panel)
    panel.resize(1366, 230)
    panel.set_result(result)
    with qtbot.waitExposed(panel):
        panel.show()
    QApplication.processEvents()
    return panel


def click(qtbot, plot, x, y):
    qtbot.mouseClick(plot.viewport(), LEFT, pos=plot.position_of(x, y))


def click_label(qtbot, plot, row, from_left_px=100):
    qtbot.mouseClick(plot.viewport(), LEFT, pos=QPoint(from_left_px, plot.position_of(0, row + 0.5).y()))


def turn_wheel(plot, position, notches, keys=Qt.KeyboardModifier.NoModifier):
    at, turn = QPointF(position), QPoint(0, 120 * notches)
    event = QWheelEvent(at, at, QPoint(), turn, Qt.MouseButton.NoButton, keys, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(plot.viewport(), event)


def tip(plot, x, y):
    return plot.tip_at(QPointF(plot.x_scale.pixel(x), plot.y_scale.pixel(y)))


def colours(plot, *points):
    """What is drawn at each (x, y)."""
    QApplication.processEvents()
    image = plot.viewport().grab().toImage()
    return [image.pixelColor(plot.position_of(x, y) * image.devicePixelRatio()).name() for x, y in points]


def labels(plot):
    return [plot.label_of(row).text for row in range(plot.row_count)]
