"""The rows under the bars: each operator's math and memory time at peak rates, its bound, and its energy."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from aisim_gui.experiments.operator_pricing import OperatorRow
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.primitives import RIGHT, Frame
from aisim_gui.ui.charts.rows import LabelAxis
from aisim_gui.ui.panels.operators.breakdown.columns import ColumnPlot, Columns
from aisim_gui.ui.panels.operators.wording import ENERGY_HELP, format_energy
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operators import format_ms

_METER_HELP = "A full bar equals the operator's total time."
_ROWS = {
    "math": ("The time of the operator's arithmetic alone, at the peak rate.", _METER_HELP),
    "memory": (
        "The time to move the operator's bytes at the peak memory bandwidth, or link bandwidth if it communicates.",
        _METER_HELP,
    ),
    "bound by": (
        "Whichever of math and memory takes longer, or latency if the start-up time outweighs the work.",
        "More FLOPS or bandwidth does little for an operator that is bound by latency.",
    ),
    "energy": (ENERGY_HELP,),
}
# An operator's bound has the colour that the canvas uses for that kind of hardware.
_FAMILY_OF_BOUND = {"math": "compute", "memory": "memory", "link": "network"}
_MAX_METER_PX = 110


class BoundPlot(ColumnPlot):
    """A table with a column for each operator.

    Row r lies between y = r and y = r + 1, counting from the top. The energy row appears only if some energy is known.
    """

    def __init__(self, columns: Columns, theme: Theme) -> None:
        labels = LabelAxis()
        super().__init__(columns, theme, Axis("bottom"), labels)
        self.rows = list(_ROWS)
        self._label_font = ui_font(11)
        labels.draw = self._draw_labels
        self.bottom.setHeight(0)
        self.view.invertY()

    def set_rows(self, with_energy: bool, row_px: int) -> None:
        self.rows = [row for row in _ROWS if with_energy or row != "energy"]
        self.setFixedHeight(len(self.rows) * row_px)
        self.set_ranges(y=(0, len(self.rows)))

    def draw(self, frame: Frame) -> None:
        self.draw_bands(frame.painter, frame.height)
        theme = self.theme
        for _, operator, middle in self.in_view():
            self._draw_meter(frame, middle, 0, operator, operator.math_ms, operator.bound == "math")
            self._draw_meter(frame, middle, 1, operator, operator.mem_ms, operator.bound == operator.moves_over)
            self.draw_centred(
                frame, middle, frame.y.pixel(2.5), operator.bound or "–", theme.text if operator.bound else theme.muted
            )
            if "energy" in self.rows:
                colour = theme.text if operator.cost.energy_wms else theme.muted
                self.draw_centred(frame, middle, frame.y.pixel(3.5), format_energy(operator.cost.energy_wms), colour)

    def tip_at(self, point: QPointF) -> str:
        row = int(self.y_scale.value(point.y()))
        if point.x() < 0 and 0 <= row < len(self.rows):
            return wrapped_tip(self.rows[row].capitalize(), *_ROWS[self.rows[row]])
        return super().tip_at(point)

    def _draw_meter(
        self, frame: Frame, middle: float, row: int, operator: OperatorRow, time_ms: float, is_bound: bool
    ) -> None:
        theme, width_px = self.theme, min(self.columns.column_px - 6, _MAX_METER_PX)
        left, top, bottom = middle - width_px / 2, frame.y.pixel(row) + 1, frame.y.pixel(row + 1) - 1
        frame.fill(left, top, left + width_px, bottom, self.faded_if_stale(blended(theme.ghost, theme.panel, 0.13)))
        if time_ms and operator.bound:
            family = theme.families[_FAMILY_OF_BOUND["math" if row == 0 else operator.moves_over]]
            colour = blended(family, theme.panel, 0.62) if is_bound else blended(theme.ghost, theme.panel, 0.3)
            frame.fill(
                left,
                top,
                left + width_px * min(operator.share_of_time(time_ms), 1),
                bottom,
                self.faded_if_stale(colour),
            )
            self.draw_centred(
                frame, middle, (top + bottom) / 2, format_ms(time_ms), theme.text if is_bound else theme.muted
            )

    def _draw_labels(self, painter: QPainter, width: float) -> None:
        painter.setFont(self._label_font)
        painter.setPen(self.left.colour)
        for row, text in enumerate(self.rows):
            painter.drawText(QRectF(0, self.y_scale.pixel(row + 0.5) - 7, width - 6, 14), RIGHT, text)
