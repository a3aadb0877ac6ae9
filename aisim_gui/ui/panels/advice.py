"""The Advice panel, which ranks changes to the chip by their simulated gain."""

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QShowEvent

from aisim_gui.analysis.explanations.difference import format_change
from aisim_gui.experiments.advice.trials import LEAST_GAIN, Advice
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.topology.parameter_text import change_text
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.header import Header, side_by_side, small_button, with_header
from aisim_gui.ui.charts.primitives import CENTRE, LEFT, Frame
from aisim_gui.ui.charts.rows import RowLabel, RowPlot
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme, blended
from aisim_gui.viewmodel.advice import Adviser

_BUTTON_PX = 56
_BARS_SHARE = 0.18
_MAX_CHANGES_IN_TIP = 8


class AdvicePlot(RowPlot):
    applied, pointed_at = Signal(int), Signal(int)

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, Axis("bottom", lambda *_: ""), row_px=26, label_share=0.36, max_label_px=640)
        self.advice: list[Advice] = []
        self.bottom.setHeight(0)
        self.bottom.hide()

    def show_advice(self, advice: list[Advice]) -> None:
        self.advice, self.chosen_row = advice, None
        self.set_message("")
        self.set_rows(len(advice))

    def label_of(self, row: int) -> RowLabel:
        return RowLabel(self.advice[row].title, strong=row == 0 and self.advice[0].gain >= LEAST_GAIN)

    def draw_grid(self, frame: Frame, vertical: bool = True, horizontal: bool = True) -> None:
        """Draw no grid, because the bars are too short to need one."""

    def draw_rows(self, frame: Frame) -> None:
        theme, painter, bars_px = self.theme, frame.painter, frame.width * _BARS_SHARE
        largest = max((max(each.gain, each.mean_latency_gain) for each in self.advice), default=0) or 1
        for row in self.rows_in_view():
            each, middle = self.advice[row], frame.y.pixel(row + 0.5)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(blended(theme.accent, theme.panel, 1 if row == 0 else 0.22))
            painter.drawRoundedRect(button := QRectF(2, middle - 10, _BUTTON_PX - 4, 20), 5, 5)
            painter.setPen(QColor(theme.on_accent if row == 0 else theme.text))
            painter.drawText(button, CENTRE, "Apply")
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            for column, (gain, colour) in enumerate(
                ((each.gain, theme.change_ramp[0]), (each.mean_latency_gain, theme.simulated))
            ):
                left = _BUTTON_PX + 12 + column * bars_px
                right = left + max(gain, 0) / largest * (bars_px - 70)
                frame.fill(left, middle - 6, right, middle + 6, colour)
                frame.text(
                    right + 4, middle, format_change(1, 1 - gain), theme.text if gain >= LEAST_GAIN else theme.muted
                )
            text_area = QRectF(
                _BUTTON_PX + 12 + 2 * bars_px, middle - 9, frame.width - _BUTTON_PX - 12 - 2 * bars_px, 18
            )
            painter.setPen(QColor(theme.muted))
            painter.drawText(
                text_area,
                LEFT,
                painter.fontMetrics().elidedText(each.verdict, Qt.TextElideMode.ElideRight, int(text_area.width())),
            )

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
            (self.applied if 0 <= point.x() <= _BUTTON_PX else self.pointed_at).emit(row)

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
        self.header.legend.set_entries([("makespan", theme.change_ramp[0]), ("mean latency", theme.simulated)] * helps)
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
