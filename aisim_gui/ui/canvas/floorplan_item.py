"""The single graphics item that draws the whole chip."""

from collections.abc import Callable

import pyqtgraph as pg
from PySide6.QtCore import QObject, QRectF, Signal
from PySide6.QtGui import QImage, QPainter

from aisim_gui.spec.core.columns import Floats
from aisim_gui.ui.canvas.floorplan_painter import FloorplanPainter
from aisim_gui.ui.canvas.highlight import Highlight
from aisim_gui.ui.canvas.overview import Overview
from aisim_gui.ui.canvas.place_colours import paint_tint
from aisim_gui.ui.canvas.scene import Camera, Scene, VisibleShapes
from aisim_gui.ui.widgets.theme import Theme, translucent
from aisim_gui.viewmodel.colour_mode import Tint


class FloorplanItem(pg.GraphicsObject):
    """The chip's graphics item. It caches the floorplan as an image, so that hovering repaints only the overlays."""

    picture_changed = Signal()
    painter: FloorplanPainter

    def __init__(
        self, owner: QObject, camera: Callable[[], Camera], paint_overlays: Callable[[QPainter, VisibleShapes], None]
    ) -> None:
        super().__init__()
        self.plan: Scene | None = None
        self.tint: Tint | None = None  # a change takes effect at the next `set_loads`
        self._camera = camera
        self._paint_overlays = paint_overlays
        self._overview = Overview(owner, self._repaint)
        self._visible_shapes: VisibleShapes | None = None
        self._lit: Highlight | None = None
        self._pictures: list[QImage] = []  # the floorplan, and then a copy with the highlighted route

    def set_plan(self, plan: Scene, theme: Theme) -> None:
        self.plan, self.painter, self._visible_shapes = plan, FloorplanPainter(plan, theme), None
        self._overview.set_painter(self.painter)

    def set_loads(self, place_loads: Floats, has_run: bool = False) -> None:
        self.painter.set_loads(place_loads, has_run)
        self._overview.invalidate()
        self._repaint()

    @property
    def lit(self) -> Highlight | None:
        return self._lit

    def light(self, lit: Highlight | None) -> None:
        self._lit = lit
        del self._pictures[1:]
        self.update()

    def visible_shapes(self) -> VisibleShapes:
        assert self.plan is not None
        if self._visible_shapes is None or self._visible_shapes.camera != self._camera():
            self._visible_shapes, self._pictures = self.plan.visible_shapes(self._camera()), []
        return self._visible_shapes

    def picture(self, visible: VisibleShapes, pixel_ratio: float) -> QImage:
        if self._overview.should_replace(visible):
            return self._overview.picture(visible.camera, pixel_ratio)
        return self.painter.picture(visible, pixel_ratio)

    def boundingRect(self) -> QRectF:
        return QRectF(self.viewRect() or QRectF())

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.plan is None:
            return
        visible, pixel_ratio, theme = self.visible_shapes(), painter.device().devicePixelRatioF(), self.painter.theme
        if not self._pictures or self._pictures[0].devicePixelRatio() != pixel_ratio:
            self._pictures = [self.picture(visible, pixel_ratio)]
            if self.tint:
                self._pictures = [self._pictures[0].copy()]
                with QPainter(self._pictures[0]) as inner:
                    inner.fillRect(self._pictures[0].rect(), translucent(theme.canvas, 0.35))
                    paint_tint(inner, self.plan, visible, self.tint, theme)
        if self._lit and len(self._pictures) == 1:
            self._pictures.append(self._pictures[0].copy())
            with QPainter(self._pictures[1]) as inner:
                inner.fillRect(self._pictures[1].rect(), translucent(theme.canvas, 0.3))
                self._lit.paint(inner, visible, theme)
        painter.resetTransform()
        painter.drawImage(0, 0, self._pictures[-1])
        self._paint_overlays(painter, visible)

    def _repaint(self) -> None:
        self._pictures = []
        self.update()
        self.picture_changed.emit()
