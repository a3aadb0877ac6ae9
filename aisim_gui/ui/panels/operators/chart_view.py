"""The widget that shows a `Chart` with its headings: a bar plot, up to six curve plots, or both."""

from PySide6.QtWidgets import QGridLayout, QWidget

from aisim_gui.experiments.chart_data import Bars, Chart
from aisim_gui.ui.charts.header import Header, with_header
from aisim_gui.ui.panels.operators.chart_plots import BarsPlot, CurvesPlot, colour_of
from aisim_gui.ui.widgets.theme import Theme

_PER_ROW = 3
_BARS_ABOVE_CURVES_PX = 230


class ChartView(QWidget):
    """`headers` has the header of the bars, and then that of each of the `curves`, which are built as needed."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.bars, self.curves, self.headers = BarsPlot(theme), list[CurvesPlot](), [Header()]
        self._columns = [with_header(self.headers[0], self.bars)]
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(4, 3, 6, 4)
        self._grid.setSpacing(12)
        self._grid.addWidget(self._columns[0], 0, 0, 1, _PER_ROW)
        self.show_chart(" ", theme)

    def show_chart(self, chart: Chart, theme: Theme, about: str = "") -> None:
        """Show a chart. `about` says what was priced, for the subtitle of a figure."""
        all_curves = chart if isinstance(chart, tuple) else chart.below if isinstance(chart, Bars) else ()
        self._arrange(not isinstance(chart, tuple), len(all_curves), theme)
        for plot in (self.bars, *self.curves):
            plot.set_theme(theme)
            plot.about = about
        if isinstance(chart, str):
            self.headers[0].set_text("")
            self.headers[0].legend.set_entries([])
            self.bars.set_message(chart)
        elif isinstance(chart, Bars):
            self.headers[0].set_text(chart.title, chart.remark)
            self.headers[0].legend.set_entries([(name, colour_of(ink, theme)) for name, ink in chart.legend])
            self.bars.show_chart(chart)
        for header, plot, curves in zip(self.headers[1:], self.curves, all_curves, strict=False):
            header.set_text(curves.title, curves.remark)
            named = (each for each in curves.series if each.name)
            header.legend.set_entries([(each.name, colour_of(each.ink, theme)) for each in named])
            plot.show_chart(curves)

    def _arrange(self, has_bars: bool, curve_count: int, theme: Theme) -> None:
        while len(self.curves) < curve_count:
            row, column = divmod(len(self.curves), _PER_ROW)
            self.curves.append(CurvesPlot(theme))
            self.headers.append(Header())
            self._columns.append(with_header(self.headers[-1], self.curves[-1]))
            self._grid.addWidget(self._columns[-1], row + 1, column)
        for number, widget in enumerate(self._columns):
            widget.setVisible(number <= curve_count if number else has_bars)
        self._columns[0].setMaximumHeight(theme.type_px(_BARS_ABOVE_CURVES_PX) if curve_count else 2**24 - 1)
        for row, is_used in enumerate((has_bars, curve_count > 0, curve_count > _PER_ROW)):
            self._grid.setRowStretch(row, int(is_used))
        for column in range(_PER_ROW):
            self._grid.setColumnStretch(column, int(column < (curve_count or _PER_ROW)))
