"""Moving around the floorplan: pan, zoom, and drilling in and out."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEasingCurve, QPointF, QRectF, QVariantAnimation, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent

from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.ui.canvas.overlays import LEGEND_HEIGHT_PX
from aisim_gui.ui.canvas.scene import Camera, Scene

_ANIMATION_MS = 260
_ZOOM_PER_NOTCH = 1.3
_WHEEL_NOTCH = 120  # in Qt's eighths of a degree
_MARGIN_PX = 16
# After a pan or zoom, the breadcrumb names the innermost central group that spans this much of the view.
_MIN_FOCUS_SHARE = 0.8


class Viewport(pg.GraphicsView):
    """A view of the floorplan that pans, zooms and drills into groups.

    `focus` is the group that was drilled into. The view fits that group again after each resize, until the user pans or
    zooms.
    """

    focus_changed = Signal()

    def __init__(self) -> None:
        self.plan: Scene | None = None
        super().__init__()
        self.focus = ROOT
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self.setCentralItem(self.box)
        self._fitted: QRectF | None = None
        self._animation = QVariantAnimation(self)
        self._animation.setDuration(_ANIMATION_MS)
        self._animation.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._animation.valueChanged.connect(self._look_at)
        self.box.sigRangeChangedManually.connect(self._moved_by_user)

    @property
    def flying(self) -> bool:
        return self._animation.state() == QVariantAnimation.State.Running

    def camera(self) -> Camera:
        seen, size = self.box.viewRect(), self.viewport().size()
        scale = max(size.width(), 1) / seen.width()
        return Camera(scale, -seen.left() * scale, -seen.top() * scale, max(size.width(), 1), max(size.height(), 1))

    def set_plan(self, plan: Scene, keep_view: bool) -> None:
        focus_name = self.plan.floorplan.names[self.focus] if self.plan and keep_view else ""
        self.plan = plan
        if keep_view and self._fitted is None:
            self.focus = ROOT
            self._moved_by_user()
            self.focus_changed.emit()
        else:
            self.drill_to(plan.chip.floorplan.group_named.get(focus_name, ROOT), fly=False)

    def drill_to(self, block: int, fly: bool = True) -> None:
        assert self.plan is not None
        self._fitted = QRectF(*self.plan.floorplan.rect(block))
        self._animation.stop()
        if fly and self.isVisible():
            self._animation.setStartValue(self.box.viewRect())
            self._animation.setEndValue(self._view_around(self._fitted))
            self._animation.start()
        else:
            self._look_at(self._view_around(self._fitted))
        self.focus = block
        self.focus_changed.emit()

    def drill_out(self) -> None:
        if self.plan is not None:
            self.drill_to(int(self.plan.floorplan.parent[self.focus]))

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        """Zoom by `factor`. The view's width stays between 4 of the smallest blocks and twice the whole chip."""
        if self.plan is None:
            return
        width = self.box.viewRect().width()
        widest = self._view_around(QRectF(*self.plan.floorplan.rect(ROOT))).width() * 2
        scale = min(max(width / factor, self.plan.smallest_side * 4), widest) / width
        self.box.scaleBy((scale, scale), about)
        self._moved_by_user()

    def wheelEvent(self, event: QWheelEvent) -> None:
        point = QPointF(*self.camera().to_plan(event.position().x(), event.position().y()))
        self.zoom(_ZOOM_PER_NOTCH ** (event.angleDelta().y() / _WHEEL_NOTCH), point)

    def centre_on(self, point: QPointF) -> None:
        seen = self.box.viewRect()
        seen.moveCenter(point)
        self._look_at(seen)
        self._moved_by_user()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.plan is not None and self._fitted is not None:
            self._animation.stop()
            self._look_at(self._view_around(self._fitted))

    def _view_around(self, area: QRectF) -> QRectF:
        width_px, height_px = max(self.viewport().width(), 100), max(self.viewport().height(), 100)
        room_x, room_y = width_px - 2 * _MARGIN_PX, height_px - 2 * _MARGIN_PX - LEGEND_HEIGHT_PX
        assert self.plan is not None
        # Limit the scale, so that the blocks of a tiny chip do not look like buttons.
        scale = min(room_x / area.width(), room_y / area.height(), 90 / self.plan.smallest_side)
        view = QRectF(0, 0, width_px / scale, height_px / scale)
        view.moveCenter(area.center() + QPointF(0, LEGEND_HEIGHT_PX / 2 / scale))
        return view

    def _look_at(self, view: QRectF) -> None:
        self.box.setRange(view, padding=0)

    def _moved_by_user(self) -> None:
        if self.plan is None:
            return
        self._animation.stop()
        self._fitted, seen = None, self.box.viewRect()
        # The middle of the view stays over the chip, so that the user cannot lose the chip.
        middle = np.clip(seen.center().toTuple(), self.plan.boxes[ROOT, :2], self.plan.boxes[ROOT, 2:])
        seen.moveCenter(QPointF(*middle))
        self._look_at(seen)
        around = self.plan.groups_at(*middle)
        left, top, right, bottom = self.plan.boxes[around].T
        fills = np.maximum((right - left) / seen.width(), (bottom - top) / seen.height()) >= _MIN_FOCUS_SHARE
        if (focus := int(around[fills].max(initial=ROOT))) != self.focus:
            self.focus = focus
            self.focus_changed.emit()
