"""Pinned lanes, which stay above the timeline while it scrolls."""

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget

from aisim_gui.analysis.result import Result
from aisim_gui.analysis.timeline.resource_lanes import ResourceLanes
from aisim_gui.analysis.timeline.transaction_lanes import TransactionLanes
from aisim_gui.study.selection import Selection
from aisim_gui.ui.panels.focus import Focus
from aisim_gui.ui.panels.timeline.lane_plot import LanePlot
from aisim_gui.ui.widgets.theme import Theme

_LANE_PX, _MAX_VISIBLE_LANES = 20, 4


class PinnedLanes(QWidget):
    """Two small plots: one of pinned transactions, and below it one of pinned links and nodes."""

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self.plots: list[LanePlot] = []
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 3)
        self._column.setSpacing(0)
        self.hide()

    def show_pins(self, result: Result | None, theme: Theme) -> None:
        pins = self._selection.pins if result else ()
        self.setVisible(bool(pins))
        if not (result and pins):
            return
        for _ in range(2 - len(self.plots)):
            self.plots.append(plot := LanePlot(self._selection, theme))
            plot.bottom.set_thickness(0)
            plot.bottom.hide()
            self._column.addWidget(plot)
        rows = [result.position_of[name] for name in pins if name in result.position_of]
        places = [result.fabric.place_of.get(name, -1) for name in pins if name not in result.position_of]
        kinds: tuple[TransactionLanes | ResourceLanes, ...] = (
            TransactionLanes(result, only=rows),
            ResourceLanes(result, np.array([place for place in places if place >= 0], np.int64)),
        )
        for plot, lanes in zip(self.plots, kinds, strict=True):
            plot.setVisible(len(lanes) > 0)
            plot.setFixedHeight(min(len(lanes), _MAX_VISIBLE_LANES) * _LANE_PX + 3)
            plot.picture.clear()
            plot.set_theme(theme)
            plot.setBackground(theme.raised)
            if len(lanes):
                plot.set_lanes(result, lanes, set())

    def set_focus(self, focus: Focus) -> None:
        for plot in self._showing():
            plot.set_focus(focus)

    def follow_window(self) -> None:
        for plot in self._showing():
            plot.follow_window()

    def _showing(self) -> list[LanePlot]:
        return [] if self.isHidden() else [plot for plot in self.plots if not plot.isHidden()]
