"""The breakdown view: the plots with a column for each operator, under a header that describes the chosen one."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from aisim_gui.experiments.operator_pricing import Sheet
from aisim_gui.ui.charts.header import Header, small_button
from aisim_gui.ui.panels.operators.breakdown.bound_plot import BoundPlot
from aisim_gui.ui.panels.operators.breakdown.columns import GUTTER_PX, Columns
from aisim_gui.ui.panels.operators.breakdown.latency_plot import LatencyPlot
from aisim_gui.ui.panels.operators.wording import format_share, operator_summary, operator_tip
from aisim_gui.ui.widgets.theme import Theme

# A short panel drops the bound rows, and then the header, to leave room for the bars.
_MIN_FOR_HEADER_PX, _MIN_FOR_BOUNDS_PX, _MIN_FOR_TALL_ROWS_PX = 115, 150, 260
_MAX_TITLE_PX = 360


class BreakdownView(QWidget):
    def __init__(self, columns: Columns, theme: Theme) -> None:
        super().__init__()
        self._columns = columns
        self._sheet: Sheet | None = None
        self.sort_button = small_button(
            "Slowest first", "Sort the operators by time, instead of in execution order", self._sort, True
        )
        self.header = Header(after=[self.sort_button])
        self.header.title.setMaximumWidth(_MAX_TITLE_PX)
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
        slowest_first = tuple(sorted(sheet.operators, key=lambda operator: -operator.share))
        self._columns.set_operators(slowest_first if self.sort_button.isChecked() else sheet.operators)
        self._fit_to_height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_to_height()

    def _sort(self) -> None:
        if self._sheet is not None:
            self.show_sheet(self._sheet)

    def _fit_to_height(self) -> None:
        with_energy = self._sheet is not None and self._sheet.total.energy_wms > 0
        self.bound_plot.set_rows(with_energy, 19 if self.height() >= _MIN_FOR_TALL_ROWS_PX else 15)
        self.header.setVisible(self.height() >= _MIN_FOR_HEADER_PX)
        self.bound_plot.setVisible(self.height() >= _MIN_FOR_BOUNDS_PX)

    def _describe(self) -> None:
        if operator := self._columns.chosen_operator:
            self.header.set_text(operator.name, operator_summary(operator))
            self.header.remark.setToolTip(operator_tip(operator))
        elif (slowest := self._columns.slowest) and slowest.share:
            remark = f"{slowest.name} takes {format_share(slowest.share)} of the time. Click a bar for details."
            self.header.set_text("Time by operator", remark)
        else:
            self.header.set_text("Time by operator")
