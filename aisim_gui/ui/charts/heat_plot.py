"""A heat map: a table of values, drawn as coloured cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import qGray

from aisim_gui.spec.core.columns import Floats
from aisim_gui.ui.charts.axes import NamedAxis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.widgets.figure import ColourScale, Figure, FigureData
from aisim_gui.ui.widgets.theme import Theme, blended, ramp_colour

_COLOUR_STEPS = 64
# The colours span at least this share of the lowest value, so that tiny differences do not look large.
_MIN_RELATIVE_SPAN = 0.05


@dataclass(frozen=True)
class HeatMap:
    """The data of a heat map. A cell whose value is not finite has no colour.

    `write` formats a value. `tip` takes a row and a column, and returns that cell's tooltip. `quantity` names
    the values in a figure, and `column` names them in its CSV, with their unit.
    """

    values: Floats
    rows: Sequence[str]
    columns: Sequence[str]
    write: Callable[[float], str]
    tip: Callable[[int, int], str]
    quantity: str = "Time"
    column: str = "time_ns"

    @property
    def span(self) -> tuple[float, float]:
        """The values at the two ends of the colour scale."""
        finite = self.values[np.isfinite(self.values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        return low, max(high, low * (1 + _MIN_RELATIVE_SPAN)) if high > low else high

    def legend(self, theme: Theme) -> list[tuple[str, str]]:
        low, high = self.span
        shares = (0.0, 0.5, 1.0) if high > low else (0.0,) * bool(np.isfinite(self.values).any())
        return [
            (self.write(low + share * (high - low)), ramp_colour(theme.load_ramp, share).name()) for share in shares
        ]


class HeatPlot(Plot):
    chosen = Signal(int, int)  # the row and column of the clicked cell
    heat: HeatMap

    def __init__(self, theme: Theme) -> None:
        self._column_axis, self._row_axis = NamedAxis("bottom"), NamedAxis("left")
        self.chosen_cell: tuple[int, int] | None = None
        super().__init__(theme, self._column_axis, self._row_axis)
        self.view.invertY()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.set_message(" ")

    def show_heat(self, heat: HeatMap) -> None:
        self.heat = heat
        self._column_axis.set_names(heat.columns)
        self._row_axis.set_names(heat.rows)
        self.set_ranges((-0.5, len(heat.columns) - 0.5), (-0.5, len(heat.rows) - 0.5))
        self.set_message("")

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        heat, theme, (low, high) = self.heat, self.theme, self.heat.span
        (rows, columns), finite = heat.values.shape, np.isfinite(heat.values)
        colours = [ramp_colour(theme.load_ramp, step / _COLOUR_STEPS) for step in range(_COLOUR_STEPS + 1)]
        colours.append(blended(theme.grid, theme.panel, 0.7))
        shares = (np.where(finite, heat.values, low) - low) / (high - low or 1)
        steps = np.where(finite, shares * _COLOUR_STEPS, -1).astype(int)
        pixels = np.ascontiguousarray(np.array([colour.rgb() for colour in colours], dtype=np.uint32)[steps])
        frame.image(pixels, frame.width, frame.height)
        x, y = np.linspace(0, frame.width, columns + 1), np.linspace(0, frame.height, rows + 1)
        if min(x[1], y[1]) >= 6:
            frame.fill(x, 0, x + 1, frame.height, theme.panel)
            frame.fill(0, y, frame.width, y + 1, theme.panel)
        for row, column in np.argwhere(~np.isnan(heat.values)).tolist() if x[1] >= 56 and y[1] >= 15 else ():
            text, is_light = heat.write(heat.values[row, column]), qGray(colours[steps[row, column]].rgb()) > 140
            left = (x[column] + x[column + 1] - frame.text_width(text)) / 2 - 2
            frame.text(left, (y[row] + y[row + 1]) / 2, text, "#101828" if is_light else "#ffffff")
        if self.chosen_cell and self.chosen_cell[0] < rows and self.chosen_cell[1] < columns:
            row, column = self.chosen_cell
            for inset in (0, 1):
                frame.outline(
                    x[column] + inset, y[row] + inset, x[column + 1] - 1 - inset, y[row + 1] - 1 - inset, theme.route
                )

    def figure(self, theme: Theme) -> Figure | None:
        if (figure := super().figure(theme)) is None:
            return None
        heat, (low, high) = self.heat, self.heat.span
        if high == low:
            return replace(figure, legend=heat.legend(theme))
        scale = ColourScale(heat.quantity, heat.write(low), heat.write(high), theme.load_ramp)
        return replace(figure, legend=(), scale=scale)

    def figure_data(self) -> FigureData:
        heat = self.heat
        rows = (
            (row, column, value)
            for row, values in zip(heat.rows, heat.values, strict=True)
            for column, value in zip(heat.columns, values.tolist(), strict=True)
        )
        return (self.left.column or "row", self.bottom.column or "column", heat.column), rows

    def stops(self) -> list[tuple[float, float]]:
        if self.message:
            return []
        return [(column, row) for row, column in np.argwhere(~np.isnan(self.heat.values)).tolist()]

    def tip_at(self, point: QPointF) -> str:
        return self.heat.tip(*cell) if (cell := self._cell_at(point)) else ""

    def click(self, point: QPointF) -> None:
        if cell := self._cell_at(point):
            self.chosen_cell = cell
            self.redraw()
            self.chosen.emit(*cell)

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        row, column = round(self.y_scale.value(point.y())), round(self.x_scale.value(point.x()))
        return (row, column) if 0 <= row < len(self.heat.rows) and 0 <= column < len(self.heat.columns) else None
