"""A figure with its headings: one plot of bars, or up to three of curves."""

from PySide6.QtWidgets import QWidget

from aisim_gui.experiments.chart_data import Bars, Chart
from aisim_gui.ui.charts.header import Header, side_by_side, with_header
from aisim_gui.ui.panels.operators.chart_plots import BarsPlot, CurvesPlot, colour_of
from aisim_gui.ui.widgets.theme import Theme


class FigureView(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.bars, self.curves = BarsPlot(theme), [CurvesPlot(theme) for _ in range(3)]
        self.headers = [Header() for _ in range(4)]
        self._columns = list(map(with_header, self.headers, (self.bars, *self.curves)))
        side_by_side(self, *((column, 1) for column in self._columns))
        self.show_figure(" ", theme)

    def show_figure(self, figure: Chart, theme: Theme) -> None:
        for plot in (self.bars, *self.curves):
            plot.set_theme(theme)
        shown = range(1, len(figure) + 1) if isinstance(figure, tuple) else range(1)
        for number, column in enumerate(self._columns):
            column.setVisible(number in shown)
        if isinstance(figure, str):
            self.headers[0].set_text("")
            self.headers[0].legend.set_entries([])
            self.bars.set_message(figure)
        elif isinstance(figure, Bars):
            self.headers[0].set_text(figure.title, figure.remark)
            self.headers[0].legend.set_entries([(name, colour_of(ink, theme)) for name, ink in figure.legend])
            self.bars.show_figure(figure)
        else:
            for header, plot, curves in zip(self.headers[1:], self.curves, figure, strict=False):
                header.set_text(curves.title, curves.remark)
                header.legend.set_entries([(each.name, colour_of(each.ink, theme)) for each in curves.series])
                plot.show_figure(curves)
