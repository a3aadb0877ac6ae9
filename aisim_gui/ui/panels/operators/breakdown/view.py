"""The plots that have a column for each operator, under a line that describes the chosen one."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from aisim_gui.experiments.operator_pricing import Sheet
from aisim_gui.ui.charts.header import Header, small_button
from aisim_gui.ui.panels.operators.breakdown.bound_plot import BoundPlot
from aisim_gui.ui.panels.operators.breakdown.columns import GUTTER_PX, Columns
from aisim_gui.ui.panels.operators.breakdown.latency_plot import LatencyPlot
from aisim_gui.ui.panels.operators.wording import format_share, line_tip, remark_on
from aisim_gui.ui.widgets.theme import Theme

# In a short panel the bars come first.
_LEAST_WITH_HEADER_PX, _LEAST_WITH_BOUNDS_PX, _ROOMY_PX = 115, 150, 260
_WIDEST_TITLE_PX = 360


class Chart(QWidget):
    def __init__(self, columns: Columns, theme: Theme) -> None:
        super().__init__()
        self._columns = columns
        self._sheet: Sheet | None = None
        self.sort_button = small_button("Slowest first", "Otherwise in the order that they run", self._sort, True)
        self.header = Header(after=[self.sort_button])
        self.header.title.setMaximumWidth(_WIDEST_TITLE_PX)
        self.latency_plot, self.bound_plot = LatencyPlot(columns, theme), BoundPlot(columns, theme)
        under_columns = QHBoxLayout()
        under_columns.setContentsMargins(GUTTER_PX, 0, 0, 0)
        under_columns.addWidget(columns.scroll_bar)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 4)
        layout.setSpacing(0)
        layout.addWidget(self.header)
        layout.addWidget(self.latency_plot, 1)
        layout.addWidget(self.bound_plot)
        layout.addLayout(under_columns)
        columns.changed.connect(self._describe)

    def show_sheet(self, sheet: Sheet) -> None:
        self._sheet = sheet
        slowest_first = tuple(sorted(sheet.lines, key=lambda line: -line.share))
        self._columns.set_lines(slowest_first if self.sort_button.isChecked() else sheet.lines)
        self._fit_to_height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_to_height()

    def _sort(self) -> None:
        if self._sheet is not None:
            self.show_sheet(self._sheet)

    def _fit_to_height(self) -> None:
        with_energy = self._sheet is not None and self._sheet.total.energy_wms > 0
        self.bound_plot.set_rows(with_energy, 19 if self.height() >= _ROOMY_PX else 15)
        self.header.setVisible(self.height() >= _LEAST_WITH_HEADER_PX)
        self.bound_plot.setVisible(self.height() >= _LEAST_WITH_BOUNDS_PX)

    def _describe(self) -> None:
        if line := self._columns.chosen_line:
            self.header.set_text(line.name, remark_on(line))
            self.header.remark.setToolTip(line_tip(line))
        elif (slowest := self._columns.slowest) and slowest.share:
            remark = f"{slowest.name} takes the most, {format_share(slowest.share)}. Click a bar for its origin."
            self.header.set_text("Time by operator", remark)
        else:
            self.header.set_text("Time by operator")
