"""A read-only view of any chip, for previews and for showing runs side by side."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from aisim_gui.design.chip import Chip
from aisim_gui.spec.core.columns import Floats
from aisim_gui.ui.canvas import overlays
from aisim_gui.ui.canvas.floorplan_item import FloorplanItem
from aisim_gui.ui.canvas.scene import Scene, VisibleShapes
from aisim_gui.ui.canvas.viewport import Viewport
from aisim_gui.ui.widgets.theme import Theme


class ChipView(Viewport):
    """Pans and zooms like the canvas, but has no tools and no selection."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._loads: Floats = np.zeros(0)
        self.item = FloorplanItem(self, self.camera, self._paint_legend)
        self.box.addItem(self.item, ignoreBounds=True)
        self.setBackground(theme.canvas)

    def show_chip(self, chip: Chip, loads: Floats | None = None) -> None:
        """Draw a chip. `loads` gives the utilisation of each place."""
        self._loads = np.zeros(len(chip.fabric.names)) if loads is None else loads
        if self.plan is None or self.plan.chip is not chip:
            self.item.set_plan(plan := Scene(chip), self._theme)
            self.set_plan(plan, keep_view=False)
        self.item.set_loads(self._loads)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.setBackground(theme.canvas)
        if self.plan is not None:
            self.item.set_plan(self.plan, theme)
            self.item.set_loads(self._loads)

    def _paint_legend(self, painter: QPainter, visible: VisibleShapes) -> None:
        assert self.plan is not None
        theme, view = self._theme, QRectF(0, 0, visible.camera.width_px, visible.camera.height_px)
        scale = ("Load", "0", "100%") if self.item.painter.has_run else None
        overlays.paint_legend(painter, view, theme, scale, theme.load_ramp, self.item.painter.legend(visible))
