"""A read-only view of any chip, for previews and for showing runs side by side."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Signal
from PySide6.QtGui import QPainter

from aisim_gui.design.chip import Chip
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.ui.canvas import overlays
from aisim_gui.ui.canvas.chip_figure import ChipLook, paint_chip
from aisim_gui.ui.canvas.floorplan_item import FloorplanItem
from aisim_gui.ui.canvas.highlight import Highlight
from aisim_gui.ui.canvas.scene import Scene, VisibleShapes
from aisim_gui.ui.canvas.viewport import Viewport
from aisim_gui.ui.widgets.theme import Theme


class ChipView(Viewport):
    """Pans and zooms like the canvas, but has no tools and no selection."""

    moved = Signal()  # the user has panned or zoomed

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._loads: Floats = np.zeros(0)
        self._lit: Highlight | None = None
        self.item = FloorplanItem(self, self.camera, self._paint_legend)
        self.box.addItem(self.item, ignoreBounds=True)
        self.setBackground(theme.canvas)

    def show_chip(self, chip: Chip, loads: Floats | None = None) -> None:
        """Draw a chip. `loads` gives the utilisation of each place."""
        self._loads = np.zeros(len(chip.fabric.names)) if loads is None else loads
        if self.plan is None or self.plan.chip is not chip:
            self.item.set_plan(plan := Scene(chip), self._theme)
            self.light(None)
            self.set_plan(plan, keep_view=False)
        self.item.set_loads(self._loads)

    def light(self, places: Ints | None) -> None:
        """Highlight these places, such as a transaction's route."""
        self._lit = Highlight(self.plan, places) if self.plan is not None and places is not None else None
        self.item.light(self._lit)

    def show_whole(self) -> None:
        if self.plan is not None:
            self.drill_to(ROOT, fly=False)

    def look_like(self, other: "ChipView") -> None:
        """Show the same part of this chip as `other` shows of its own, at the same zoom from the whole."""
        if self.plan is None or other.plan is None:
            return
        own, others = (QRectF(*plan.floorplan.rect(ROOT)) for plan in (self.plan, other.plan))
        seen = other.box.viewRect()
        zoom = seen.width() / other._view_around(others).width()
        view, offset = self._view_around(own), seen.center() - others.center()
        view.setSize(view.size() * zoom)
        view.moveCenter(
            own.center()
            + QPointF(offset.x() * own.width() / others.width(), offset.y() * own.height() / others.height())
        )
        self._look_at(view)
        super()._moved_by_user()

    def paint_figure(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        """Draw what the view shows, as shapes and text."""
        if self.plan is not None:
            paint_chip(painter, area, self.plan, self._loads, theme, ChipLook(self.box.viewRect(), lit=self._lit))

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.setBackground(theme.canvas)
        if self.plan is not None:
            self.item.set_plan(self.plan, theme)
            self.item.set_loads(self._loads)

    def _moved_by_user(self) -> None:
        super()._moved_by_user()
        self.moved.emit()

    def _paint_legend(self, painter: QPainter, visible: VisibleShapes) -> None:
        assert self.plan is not None
        theme, view = self._theme, QRectF(0, 0, visible.camera.width_px, visible.camera.height_px)
        scale = ("Load", "0", "100%") if self.item.painter.has_run else None
        overlays.paint_legend(painter, view, theme, scale, theme.load_ramp, self.item.painter.legend(visible))
