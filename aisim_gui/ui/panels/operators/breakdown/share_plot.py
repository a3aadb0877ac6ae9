"""The total time as one stacked bar, with the operators grouped by source."""

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.panels.operators.breakdown.columns import Columns, OperatorPlot
from aisim_gui.ui.widgets.theme import Theme, blended

_MIN_DIVIDED_PX = 4


class SharePlot(OperatorPlot):
    """A stacked bar whose x axis is the share of the total, from 0 to 1."""

    def __init__(self, columns: Columns, theme: Theme) -> None:
        super().__init__(columns, theme, Axis("bottom"), Axis("left", width_px=0))
        self._order: list[int] = []
        self._edges = np.zeros(1)
        self._sources = np.zeros(0, dtype=np.str_)
        self.bottom.setHeight(0)
        self.grid.setContentsMargins(0, 0, 0, 0)
        self.set_ranges(x=(0, 1), y=(0, 1))
        columns.operators_changed.connect(self._stack)

    def column_at(self, point: QPointF) -> int | None:
        position = int(np.searchsorted(self._edges, self.x_scale.value(point.x()), side="right")) - 1
        return self._order[position] if 0 <= position < len(self._order) else None

    def draw(self, frame: Frame) -> None:
        theme, edges = self.theme, frame.x.pixels(self._edges)
        left, right = edges[:-1], edges[1:]
        frame.fill(0, 0, frame.width, frame.height, theme.grid)
        for source, colour in theme.sources.items():
            if (mask := (self._sources == source) & (right > left)).any():
                strength = 1.0 if self.columns.chosen is None else 0.4
                shade = self.faded_if_stale(blended(colour, theme.panel, strength))
                frame.fill(left[mask].min(), 0, right[mask].max(), frame.height, shade)
        for column, lift in ((self.columns.hovered, 0.3), (self.columns.chosen, 0.0)):
            if column is not None:
                position = self._order.index(column)
                shade = self.faded_if_stale(blended(theme.text, theme.sources[self._sources[position]], lift))
                frame.fill(left[position], 0, right[position], frame.height, shade)
        dividers = left[(right - left >= _MIN_DIVIDED_PX) & (left >= _MIN_DIVIDED_PX)]
        frame.fill(dividers - 1, 0, dividers, frame.height, theme.panel)

    def _stack(self) -> None:
        operators, sources = self.columns.operators, list(self.theme.sources)
        self._order = sorted(
            range(len(operators)),
            key=lambda column: (sources.index(operators[column].cost.source), -operators[column].share),
        )
        self._edges = np.cumsum([0.0, *(operators[column].share for column in self._order)])
        self._sources = np.array([operators[column].cost.source for column in self._order], dtype=np.str_)
