"""The one graphics item that is the whole chip."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPixmap

from aisim_gui.spec.columns import Floats
from aisim_gui.ui.canvas.painting import FloorplanPainter
from aisim_gui.ui.canvas.scene import Camera, Scene, Sight
from aisim_gui.ui.theme import Theme


class FloorplanItem(pg.GraphicsObject):
    """Keeps the floorplan as a picture while the view stands still, so that hovering repaints only the overlays."""

    def __init__(self, camera: Callable[[], Camera], paint_overlays: Callable[[QPainter, Sight], None]) -> None:
        super().__init__()
        self.plan: Scene | None = None
        self.place_loads: Floats = np.zeros(0)
        self.link_loads: Floats = np.zeros(0)
        self._camera = camera
        self._paint_overlays = paint_overlays
        self._sight: Sight | None = None
        self._picture: QPixmap | None = None

    def set_plan(self, plan: Scene, theme: Theme) -> None:
        self.plan, self._theme, self._painter, self._sight = plan, theme, FloorplanPainter(plan, theme), None

    def set_loads(self, place_loads: Floats) -> None:
        """A link is drawn once, at the load of its busier direction."""
        assert self.plan is not None
        self.place_loads, self.link_loads = place_loads, np.zeros(len(self.plan.chip.topology.links))
        np.maximum.at(self.link_loads, self.plan.link_of_hop, place_loads[len(self.plan.block_of_node) :])
        self._picture = None
        self.update()

    def sight(self) -> Sight:
        assert self.plan is not None
        if self._sight is None or self._sight.camera != self._camera():
            self._sight, self._picture = self.plan.sight(self._camera()), None
        return self._sight

    def picture(self, sight: Sight, pixel_ratio: float) -> QPixmap:
        assert self.plan is not None
        picture = QPixmap(round(sight.camera.width_px * pixel_ratio), round(sight.camera.height_px * pixel_ratio))
        picture.setDevicePixelRatio(pixel_ratio)
        picture.fill(QColor(self._theme.canvas))
        with QPainter(picture) as painter:
            self._painter.paint(painter, sight, self.place_loads[: len(self.plan.block_of_node)], self.link_loads)
        return picture

    def boundingRect(self) -> QRectF:
        return QRectF(self.viewRect() or QRectF())

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.plan is None:
            return
        sight, pixel_ratio = self.sight(), painter.device().devicePixelRatioF()
        if self._picture is None or self._picture.devicePixelRatio() != pixel_ratio:
            self._picture = self.picture(sight, pixel_ratio)
        painter.resetTransform()
        painter.drawPixmap(0, 0, self._picture)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_overlays(painter, sight)
