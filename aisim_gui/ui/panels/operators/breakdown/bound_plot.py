"""Math against memory under each bar: the two sides of the speed of light, which is longer, and the energy."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from aisim_gui.experiments.operator_pricing import OperatorRow
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.primitives import RIGHT, Frame
from aisim_gui.ui.charts.rows import LabelAxis
from aisim_gui.ui.panels.operators.breakdown.columns import ColumnPlot, Columns
from aisim_gui.ui.panels.operators.wording import WHERE_ENERGY_IS_KNOWN, format_energy
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operators import format_ms

_ROWS = {
    "math": ("The time for its arithmetic alone, at the peak rate.", "A full meter is the operator's whole time."),
    "memory": (
        "The time to move its bytes alone, at the peak bandwidth: over the link, if it communicates.",
        "A full meter is the operator's whole time.",
    ),
    "bound by": (
        "The longer of the two, or latency where the work is too small to outweigh its start-up.",
        "More FLOPS or bandwidth does little for an operator that is bound by latency.",
    ),
    "energy": (WHERE_ENERGY_IS_KNOWN,),
}
# The side that bounds an operator takes the colour that the chip canvas gives that kind of part.
_FAMILY_OF_BOUND = {"math": "compute", "memory": "memory", "link": "network"}
_WIDEST_METER_PX = 110


class BoundPlot(ColumnPlot):
    """Row r lies between y = r and y = r + 1, from the top. There is a row for energy only if some is known."""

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
        for _, line, middle in self.in_view():
            self._draw_meter(frame, middle, 0, line, line.math_ms, line.bound == "math")
            self._draw_meter(frame, middle, 1, line, line.mem_ms, line.bound == line.moves_over)
            self.write(frame, middle, frame.y.pixel(2.5), line.bound or "–", theme.text if line.bound else theme.muted)
            if "energy" in self.rows:
                colour = theme.text if line.cost.energy_wms else theme.muted
                self.write(frame, middle, frame.y.pixel(3.5), format_energy(line.cost.energy_wms), colour)

    def tip_at(self, point: QPointF) -> str:
        row = int(self.y_scale.value(point.y()))
        if point.x() < 0 and 0 <= row < len(self.rows):
            return wrapped_tip(self.rows[row].capitalize(), *_ROWS[self.rows[row]])
        return super().tip_at(point)

    def _draw_meter(
        self, frame: Frame, middle: float, row: int, line: OperatorRow, time_ms: float, binds: bool
    ) -> None:
        theme, width_px = self.theme, min(self.columns.column_px - 6, _WIDEST_METER_PX)
        left, top, bottom = middle - width_px / 2, frame.y.pixel(row) + 1, frame.y.pixel(row + 1) - 1
        frame.fill(left, top, left + width_px, bottom, self.ink(blended(theme.ghost, theme.panel, 0.13)))
        if time_ms and line.bound:
            family = theme.families[_FAMILY_OF_BOUND["math" if row == 0 else line.moves_over]]
            colour = blended(family, theme.panel, 0.62) if binds else blended(theme.ghost, theme.panel, 0.3)
            frame.fill(left, top, left + width_px * min(line.share_of_time(time_ms), 1), bottom, self.ink(colour))
            self.write(frame, middle, (top + bottom) / 2, format_ms(time_ms), theme.text if binds else theme.muted)

    def _draw_labels(self, painter: QPainter, width: float) -> None:
        painter.setFont(self._label_font)
        painter.setPen(self.left.colour)
        for row, text in enumerate(self.rows):
            painter.drawText(QRectF(0, self.y_scale.pixel(row + 0.5) - 7, width - 6, 14), RIGHT, text)
