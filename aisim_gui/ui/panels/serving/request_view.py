"""One served request: its waits, steps and KV transfer in order, over the time between its tokens."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from aisim_gui.serving.served import Served
from aisim_gui.spec.core.units import format_time
from aisim_gui.ui.charts.axes import TimeAxis
from aisim_gui.ui.charts.header import Header, side_by_side, with_header
from aisim_gui.ui.charts.step_plot import StepLine
from aisim_gui.ui.panels.serving.lane_plot import SeriesPlot, ServedTimeline
from aisim_gui.ui.widgets.basic import column
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.serving.lanes import STATES_LANE, STEPS_LANE, Activity, LifeLanes
from aisim_gui.viewmodel.serving.series import token_gaps

_LABEL_PX = 190


class RequestView(QWidget):
    step_chosen = Signal(int)
    transfer_chosen = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.timeline = timeline = ServedTimeline(theme, _LABEL_PX)
        self.gaps = SeriesPlot(theme, TimeAxis("left").titled("Time between tokens"), format_time)
        self.header, self.gaps_header = Header(after=[timeline.whole_button]), Header()
        self.lanes: LifeLanes | None = None
        self._shown: tuple[Served, int] | None = None
        timeline.follower(self.gaps)
        timeline.bottom.title = self.gaps.bottom.title = "Time since its arrival"
        parts = (with_header(self.header, timeline), 3), (with_header(self.gaps_header, self.gaps), 1)
        side_by_side(self, (column(*parts), 1))
        self.header.set_text("Its waits and steps", "Click a step for its operators · Drag to zoom")
        timeline.chosen.connect(self._open_part)
        self.gaps.time_chosen.connect(lambda time_ns: self._open_part(STEPS_LANE, time_ns))

    def set_theme(self, theme: Theme) -> None:
        self.timeline.set_theme(theme)
        self.gaps.set_theme(theme)
        if self._shown:
            self._show_series(*self._shown)

    def show_request(self, served: Served, request: int, about: str, setting: str) -> None:
        """Show a request. `about` and `setting` describe it in figures."""
        if self._shown and self._shown[0] is served and self._shown[1] == request:
            return
        self._shown, self.lanes = (served, request), LifeLanes(served, request)
        self.timeline.show_lanes(self.lanes)
        self.timeline.figure_title, self.timeline.figure_subtitle = f"Waits and steps: {about}", setting
        self.gaps.figure_title = f"Time between tokens: {about}"
        self._show_series(served, request)

    def _show_series(self, served: Served, request: int) -> None:
        gaps = token_gaps(served, request)
        self.header.legend.set_entries(self.timeline.legend())
        self.gaps.set_series([StepLine("between tokens", self.gaps.theme.simulated, gaps)])
        remark = f"at most {format_time(gaps.peak)} · Click a peak for its step" if gaps.peak else ""
        self.gaps_header.set_text("Time between tokens", remark)
        if not gaps.peak:
            self.gaps.set_message("This request has a single output token.")

    def _open_part(self, lane: int, time_ns: float) -> None:
        if self.lanes is None:
            return
        self.timeline.mark(lane)
        part = self.lanes.part_at(lane, time_ns)
        if part.activity == Activity.TRANSFER:
            self.transfer_chosen.emit()
        elif (step := (self.lanes.part_at(STEPS_LANE, time_ns) if lane == STATES_LANE else part).step) is not None:
            self.step_chosen.emit(step)
