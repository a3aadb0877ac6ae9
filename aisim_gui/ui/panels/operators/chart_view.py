"""The widget that shows a `Chart` with its headings: one bar plot, or up to three curve plots."""

from PySide6.QtWidgets import QWidget

from aisim_gui.experiments.chart_data import Bars, Chart
from aisim_gui.ui.charts.header import Header, side_by_side, with_header
from aisim_gui.ui.panels.operators.chart_plots import BarsPlot, CurvesPlot, colour_of
from aisim_gui.ui.widgets.theme import Theme


class ChartView(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.bars, self.curves = BarsPlot(theme), [CurvesPlot(theme) for _ in range(3)]
        self.headers = [Header() for _ in range(4)]
        self._columns = list(map(with_header, self.headers, (self.bars, *self.curves)))
        side_by_side(self, *((column, 1) for column in self._columns))
        self.show_chart(" ", theme)

    def show_chart(self, chart: Chart, theme: Theme) -> None:
        for plot in (self.bars, *self.curves):
            plot.set_theme(theme)
        shown = range(1, len(chart) + 1) if isinstance(chart, tuple) else range(1)
        for number, column in enumerate(self._columns):
            column.setVisible(number in shown)
        if isinstance(chart, str):
            self.headers[0].set_text("")
            self.headers[0].legend.set_entries([])
            self.bars.set_message(chart)
        elif isinstance(chart, Bars):
            self.headers[0].set_text(chart.title, chart.remark)
            self.headers[0].legend.set_entries([(name, colour_of(ink, theme)) for name, ink in chart.legend])
            self.bars.show_chart(chart)
        else:
            for header, plot, curves in zip(self.headers[1:], self.curves, chart, strict=False):
                header.set_text(curves.title, curves.remark)
                header.legend.set_entries([(each.name, colour_of(each.ink, theme)) for each in curves.series])
                plot.show_chart(curves)
