"""Moving around the floorplan: pan, zoom, and drilling in and out."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QCoreApplication, QEasingCurve, QEvent, QPointF, QRectF, QVariantAnimation, Signal
from PySide6.QtGui import QHideEvent, QResizeEvent, QWheelEvent

from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.ui.canvas.overlays import LEGEND_HEIGHT_PX
from aisim_gui.ui.canvas.scene import Camera, Scene

_ANIMATION_MS = 260
_ZOOM_PER_NOTCH = 1.3
_WHEEL_NOTCH = 120  # in Qt's eighths of a degree
_MARGIN_PX = 16
# After a pan or zoom, the breadcrumb names the innermost central group that spans this much of the view.
_MIN_FOCUS_SHARE = 0.8
# A held view stays still while its height changes by less than this, as it does when a banner comes or goes.
_MAX_BANNER_PX = 120


class Viewport(pg.GraphicsView):
    """A view of the floorplan that pans, zooms and drills into groups.

    `focus` is the group that was drilled into. The view fits that group again after each resize, until the user pans or
    zooms. After `hold`, an edited chip is not fitted again, and its parts stay where they are on the screen.
    """

    focus_changed = Signal()

    def __init__(self) -> None:
        self.plan: Scene | None = None
        self._is_held = False
        self._top_px = 0  # in the window, at the last resize
        super().__init__()
        self.setCacheMode(self.CacheModeFlag.CacheNone)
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

    def hold(self) -> None:
        """Keep the view still through edits, until the next drill, another chip, or `release`."""
        self._is_held, self._top_px = True, self._top_in_window_px()

    def release(self) -> None:
        """End a `hold`, so that the next resize is not taken for a banner."""
        self._is_held = False

    def hideEvent(self, event: QHideEvent) -> None:
        self.release()
        super().hideEvent(event)

    def set_plan(self, plan: Scene, keep_view: bool) -> None:
        earlier, self.plan = self.plan, plan
        focus = plan.floorplan.group_named.get(
            earlier.floorplan.names[self.focus] if earlier and keep_view else "", ROOT
        )
        if earlier and keep_view and (self._is_held or self._fitted is None) and self._follow_parts(earlier, plan):
            self.focus, self._fitted = focus, self._fitted and QRectF(*plan.floorplan.rect(focus))
            self.focus_changed.emit()
        else:
            self.drill_to(focus, fly=False)

    def settle(self) -> None:
        """Apply a change of view now. Left until the view is painted, it would ask for another frame."""
        self.box.prepareForPaint()
        for _ in range(2):  # the scene finds what has changed in one queued call, and reports it in another
            QCoreApplication.sendPostedEvents(self.scene(), QEvent.Type.MetaCall)

    def drill_to(self, block: int, fly: bool = True) -> None:
        assert self.plan is not None
        self._fitted, self._is_held = QRectF(*self.plan.floorplan.rect(block)), False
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
        before = self.box.viewRect() if self._is_held else QRectF()
        super().resizeEvent(event)
        if self.plan is None:
            return
        old_top_px, self._top_px = self._top_px, self._top_in_window_px()
        change = event.size() - event.oldSize() if event else None
        if (
            self._is_held
            and event
            and change is not None
            and not change.width()
            and abs(change.height()) < _MAX_BANNER_PX
        ):
            per_px = before.width() / max(event.size().width(), 1)
            top = before.top() + (self._top_px - old_top_px) * per_px
            self._look_at(QRectF(before.left(), top, before.width(), event.size().height() * per_px))
        elif self._fitted is not None:
            self._animation.stop()
            self._look_at(self._view_around(self._fitted))

    def _top_in_window_px(self) -> int:
        return int(self.mapTo(self.window(), self.rect().topLeft()).y())

    def _follow_parts(self, earlier: Scene, later: Scene) -> bool:
        """Move the view as the layout has moved most of the nodes. Return whether any of the chip is still in view."""
        if earlier is later:
            return True
        from aisim_gui.design.edits.frame import Alignment

        if (fit := Alignment.of(earlier.floorplan, later.floorplan, later.chip.fabric.place_of_node)) is None:
            return False
        seen = self.box.viewRect()
        self._animation.stop()
        self._look_at(QRectF(seen.topLeft() * fit.scale + QPointF(*fit.shift), seen.size() * fit.scale))
        return bool(self.box.viewRect().intersects(QRectF(*later.floorplan.rect(ROOT))))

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
