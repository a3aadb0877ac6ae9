"""A plot of measurements beside their limits, on a logarithmic axis."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass

from PySide6.QtCore import QPointF

from aisim_gui.spec.core.units import significant
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.charts.rows import RowLabel, RowPlot
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme

_MAX_BAR_PX = 28


@dataclass(frozen=True)
class Reading:
    """A measurement and its limit. If the measurement failed, `value` is None and `fault` says why."""

    label: str
    value: float | None
    limit: float | None
    fault: str = ""

    @property
    def fails(self) -> bool:
        return self.value is None or (self.limit is not None and self.value > self.limit)


def format_error(error: float, _digits: int = 2) -> str:
    return f"{error:.1e}".replace(".0e", "e").replace("e-0", "e-") if 0 < error < 0.001 else significant(error, 2)


class LimitPlot(RowPlot):
    """A bar for each reading, with a tick at its limit. The unit of both is the `suffix` of the bottom axis."""

    figure_subject = "other"
    max_row_px = 100  # there are few readings, and they have a whole window to fill

    def __init__(self, theme: Theme, formatter: Callable[[float, int], str], limit_name: str) -> None:
        self._format, self._limit_name = formatter, limit_name
        self.readings: Sequence[Reading] = ()
        super().__init__(theme, Axis("bottom", formatter), row_px=14, label_share=0.3, max_label_px=200)
        self.bottom.log, self.bottom.tick_px = True, 70
        self.set_message(" ")

    def show_readings(self, readings: Sequence[Reading]) -> None:
        self.readings = readings
        known = [value for each in readings for value in (each.value, each.limit) if value] or [1.0]
        self.set_ranges(x=(min(known) / 5, max(known) * 3))
        self.set_message("")
        self.set_rows(len(readings))

    def label_of(self, row: int) -> RowLabel:
        each = self.readings[row]
        return RowLabel(each.label, "none" if each.value is None else self._format(each.value, 3))

    def draw_rows(self, frame: Frame) -> None:
        for row in self.rows_in_view():
            each, theme, (top, bottom) = self.readings[row], self.theme, frame.y.pixels([row, row + 1])
            right, inset = (
                frame.width if each.value is None else frame.x.pixel(each.value),
                max((bottom - top) / 4, (bottom - top - _MAX_BAR_PX) / 2),
            )
            frame.fill(0, top + inset, right, bottom - inset, theme.error if each.fails else theme.change_ramp[0])
            if each.limit is not None:
                at = frame.x.pixel(each.limit)
                frame.fill(at - 1, top, at + 1, bottom, theme.change_ramp[-1])

    def figure_data(self) -> FigureData:
        limit = "_".join(filter(None, (self._limit_name.lower(), self.bottom.suffix)))
        return ("case", self.bottom.column, limit, "fault"), map(astuple, self.readings)

    def tip_at(self, point: QPointF) -> str:
        if (row := self.row_at(point)) is None:
            return ""
        each = self.readings[row]
        limit = f"{self._limit_name} {'none' if each.limit is None else self._format(each.limit, 3)}"
        return tooltip(each.label, each.fault or self.label_of(row).note, limit)
