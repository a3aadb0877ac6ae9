"""The Advice panel, which ranks changes to the chip by their simulated gain."""

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QShowEvent

from aisim_gui.analysis.explanations.difference import format_change
from aisim_gui.experiments.advice.trials import LEAST_GAIN, Advice
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.topology.parameter_text import change_text
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import NamedAxis
from aisim_gui.ui.charts.header import Header, side_by_side, small_button, with_header
from aisim_gui.ui.charts.primitives import CENTRE, LEFT, Frame
from aisim_gui.ui.charts.rows import RowLabel, RowPlot
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended
from aisim_gui.viewmodel.advice import Adviser

_ROW_PX, _BUTTON_PX, _BARS_PX, _GAIN_PX = 42, 60, 230, 74
_MAX_BARS_SHARE = 0.3
_MAX_CHANGES_IN_TIP = 8


class AdvicePlot(RowPlot):
    """A row for each change: its button, its gains as two bars, and its title over what then bounds the run."""

    applied, pointed_at = Signal(int), Signal(int)

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, NamedAxis("bottom"), row_px=_ROW_PX, label_share=0, max_label_px=0)
        self.advice: list[Advice] = []
        self.bottom.set_thickness(0)
        self.bottom.hide()

    def show_advice(self, advice: list[Advice]) -> None:
        self.advice, self.chosen_row = advice, None
        self.set_message("")
        self.set_rows(len(advice))

    def label_of(self, row: int) -> RowLabel:
        return RowLabel("")

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        return [("makespan", theme.change_ramp[0]), ("mean latency", theme.simulated)]

    def figure_data(self) -> FigureData:
        return ("change", "makespan_ns", "gain", "mean_latency_gain", "verdict"), (
            (each.title, each.makespan_ns, each.gain, each.mean_latency_gain, each.verdict) for each in self.advice
        )

    def draw_grid(self, frame: Frame, vertical: bool = True, horizontal: bool = True) -> None:
        """Draw no grid, because the bars are too short to need one."""

    def draw_rows(self, frame: Frame) -> None:
        theme, painter = self.theme, frame.painter
        bars_left = 0 if frame.in_figure else theme.type_px(_BUTTON_PX) + 12
        bars_px, line_px = min(theme.type_px(_BARS_PX), frame.width * _MAX_BARS_SHARE), theme.type_px(8)
        text_px = frame.width - bars_left - bars_px
        largest = max((max(each.gain, each.mean_latency_gain) for each in self.advice), default=0) or 1
        for row in self.rows_in_view():
            each, middle = self.advice[row], frame.y.pixel(row + 0.5)
            if not frame.in_figure:
                self._draw_button(painter, middle, is_best=row == 0)
            for y, gain, colour, text, ink, font in (
                (
                    middle - line_px,
                    each.gain,
                    theme.change_ramp[0],
                    each.title,
                    theme.text,
                    ui_font(theme.type_px(12), True),
                ),
                (
                    middle + line_px,
                    each.mean_latency_gain,
                    theme.simulated,
                    each.verdict,
                    theme.muted,
                    ui_font(theme.type_px(11)),
                ),
            ):
                right = bars_left + max(gain, 0) / largest * (bars_px - theme.type_px(_GAIN_PX))
                frame.fill(bars_left, y - 5, right, y + 5, colour)
                painter.setFont(font)
                frame.text(right + 4, y, format_change(1, 1 - gain), ink if gain >= LEAST_GAIN else theme.muted)
                painter.setPen(QColor(ink))
                text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(text_px))
                painter.drawText(QRectF(bars_left + bars_px, y - 9, text_px, 18), LEFT, text)

    def _draw_button(self, painter: QPainter, middle: float, is_best: bool) -> None:
        theme, half_px = self.theme, self.theme.type_px(11)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(blended(theme.accent, theme.panel, 1 if is_best else 0.22))
        painter.drawRoundedRect(button := QRectF(4, middle - half_px, theme.type_px(_BUTTON_PX) - 4, 2 * half_px), 5, 5)
        painter.setFont(ui_font(theme.type_px(11), is_best))
        painter.setPen(QColor(theme.on_accent if is_best else theme.text))
        painter.drawText(button, CENTRE, "Apply")
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def tip_at(self, point: QPointF) -> str:
        if (row := self.row_at(point)) is None:
            return ""
        each = self.advice[row]
        changes, more = map(change_text, each.changes[:_MAX_CHANGES_IN_TIP]), len(each.changes) - _MAX_CHANGES_IN_TIP
        rest = f"and {more:,} more" if more > 0 else ""
        return tooltip(each.title, f"Makespan {format_time(each.makespan_ns, 4)}", each.verdict, *changes, rest)

    def click(self, point: QPointF) -> None:
        if (row := self.row_at(point)) is not None:
            self.chosen_row = row
            self.redraw()
            (self.applied if 0 <= point.x() <= self.theme.type_px(_BUTTON_PX) else self.pointed_at).emit(row)

    def double_click(self, point: QPointF) -> None:
        """Ignore the second click. The first has already acted, and may have changed the rows."""

    def activate(self, row: int) -> None:
        self.applied.emit(row)


class AdvicePanel(Panel):
    def __init__(self, adviser: Adviser, runs: RunController, selection: Selection, theme: Theme) -> None:
        super().__init__()
        self._adviser, self._runs, self._selection = adviser, runs, selection
        self.plot, self.button = AdvicePlot(theme), small_button("", "", self._stop_or_ask)
        self.header = Header(after=[self.button])
        self._progress_timer = QTimer(self, interval=150)
        side_by_side(self, (with_header(self.header, self.plot), 1))
        self._progress_timer.timeout.connect(self._draw)
        self.plot.applied.connect(adviser.apply)
        self.plot.pointed_at.connect(self._select)
        adviser.changed.connect(self._draw)
        self._runs.result_changed.connect(self._ask)

    def set_theme(self, theme: Theme) -> None:
        self.plot.set_theme(theme)
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._ask()

    def _ask(self) -> None:
        if self.isVisible():
            self._adviser.ask()
        self._draw()

    def _stop_or_ask(self) -> None:
        (self._adviser.stop if self._adviser.slot.job else self._adviser.ask)()

    def _select(self, row: int) -> None:
        if chip := self._runs.chip:
            self._selection.select(place=chip.place_names.get(self.plot.advice[row].place))

    def _draw(self) -> None:
        advice, job, theme = self._adviser.advice, self._adviser.slot.job, self.plot.theme
        (self._progress_timer.start if job else self._progress_timer.stop)()
        self.button.setText("Cancel" if job else "Find improvements")
        self.button.setVisible(advice is None)
        self.header.set_text("What to change", "Each change was tested by rerunning the workload")
        helps = any(each.changes for each in advice or ())
        self.header.legend.set_entries(self.plot.figure_legend(theme) * helps)
        if advice and helps:
            self.plot.show_advice(advice)
        elif advice:
            self.plot.set_message(f"{advice[0].title}.\n{advice[0].verdict}")
        elif job:
            self.plot.set_message(f"Testing a fix for each bottleneck… {job.fraction:.0%}")
        elif advice is None:
            self.plot.set_message("Run the workload. aisim can then test a fix for each of its main bottlenecks.")
        else:
            self.plot.set_message("This run takes no time, so there is nothing to improve. Inject some traffic.")
