"""The minimap: a small picture of the whole chip, with a frame around the part that is in view."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.ui.canvas.floorplan_item import FloorplanItem
from aisim_gui.ui.canvas.scene import Camera
from aisim_gui.ui.canvas.shapes import pen
from aisim_gui.ui.widgets.theme import Theme, translucent

_MAX_SIZE_PX = (170, 110)


class Minimap(QWidget):
    pointed_at = Signal(QPointF)

    def __init__(self, parent: QWidget, item: FloorplanItem, theme: Theme) -> None:
        super().__init__(parent)
        self._item, self._theme = item, theme
        self._camera = Camera(1, 0, 0, 1, 1)
        self._picture: QImage | None = None
        self._in_view = QRectF()
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Minimap")

    def refresh(self, theme: Theme) -> None:
        assert self._item.plan is not None
        left, top, width, height = self._item.plan.floorplan.rect(ROOT)
        scale = min(_MAX_SIZE_PX[0] / width, _MAX_SIZE_PX[1] / height)
        self.setFixedSize(max(round(width * scale), 30), max(round(height * scale), 30))
        shift_x, shift_y = self.width() / 2 - (left + width / 2) * scale, self.height() / 2 - (top + height / 2) * scale
        self._camera = Camera(scale, shift_x, shift_y, self.width(), self.height())
        self._theme, self._picture = theme, None
        self.update()

    def frame(self, in_view: QRectF) -> None:
        """Move the frame to this area, in floorplan units."""
        self._in_view = in_view
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._item.plan is None:
            return
        camera, view = self._camera, self._in_view
        if self._picture is None:
            self._picture = self._item.picture(self._item.plan.visible_shapes(camera), self.devicePixelRatioF())
        whole = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        corner = view.topLeft() * camera.scale + QPointF(camera.shift_x, camera.shift_y)
        with QPainter(self) as painter:
            painter.drawImage(0, 0, self._picture)
            painter.setPen(pen(self._theme.ghost))
            painter.drawRect(whole)
            painter.setPen(pen(self._theme.accent, 1.5))
            painter.setBrush(translucent(self._theme.accent, 0.15))
            painter.drawRect(QRectF(corner, view.size() * camera.scale).intersected(whole))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointed_at.emit(QPointF(*self._camera.to_plan(event.position().x(), event.position().y())))
