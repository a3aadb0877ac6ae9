"""A served run: its requests on a timeline over the queue and the KV cache, beside the percentiles of its latencies."""

import math

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from aisim_gui.serving.records import State
from aisim_gui.serving.served import Served
from aisim_gui.spec.core.units import counted, format_binary_bytes
from aisim_gui.ui.charts.axes import Axis, round_ticks
from aisim_gui.ui.charts.header import Header, side_by_side, small_button, with_header
from aisim_gui.ui.charts.step_plot import StepLine
from aisim_gui.ui.panels.serving.lane_plot import SeriesPlot, ServedTimeline, activity_colours
from aisim_gui.ui.panels.serving.percentile_plot import PercentilePlot
from aisim_gui.ui.widgets.basic import column
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.operators import format_ms
from aisim_gui.viewmodel.serving.lanes import Activity, RequestLanes
from aisim_gui.viewmodel.serving.series import cache_bytes, requests_in

_LABEL_PX = 104


class _BytesAxis(Axis):
    """Its ticks are round in the binary unit that they are shown in."""

    def ticks(self) -> list[float]:
        unit = 1024 ** int(math.log(max(top := max(self.range), 1), 1024))
        return [unit * tick for tick in round_ticks(0, top / unit, max(int(self.size().height() / self.tick_px), 2))]


class RunView(QWidget):
    request_chosen = Signal(int)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.timeline = timeline = ServedTimeline(theme, _LABEL_PX)
        counts = Axis("left", min_step=1).titled("Requests", "count")
        sizes = _BytesAxis("left", lambda size, _: format_binary_bytes(size)).titled("KV cache", "bytes")
        self.queue = timeline.follower(SeriesPlot(theme, counts, lambda count: f"{count:,.0f}"))
        self.cache = timeline.follower(SeriesPlot(theme, sizes, format_binary_bytes))
        self.ttft, self.tpot = PercentilePlot(theme, "Time to first token"), PercentilePlot(theme, "Time per token")
        self.tall_button = small_button("Tall rows", "Scroll through labelled rows", self._fit_rows, checkable=True)
        self._plots = timeline, self.queue, self.cache, self.ttft, self.tpot
        self.headers = {plot: Header() for plot in self._plots[1:]} | {
            timeline: Header(after=[timeline.whole_button, self.tall_button])
        }
        self._served: Served | None = None
        parts = [with_header(self.headers[plot], plot) for plot in self._plots]
        for plot in self._plots[1:]:
            plot.setMinimumHeight(64)
        left, right = column(*zip(parts[:3], (12, 5, 5), strict=True)), column((parts[3], 1), (parts[4], 1))
        side_by_side(self, (left, 7), (right, 3))
        self._fit_rows()
        timeline.chosen.connect(lambda request, _: self.request_chosen.emit(request))
        for plot in (self.ttft, self.tpot):
            plot.chosen.connect(self.request_chosen)

    def set_theme(self, theme: Theme) -> None:
        for plot in self._plots:
            plot.set_theme(theme)
        if self._served:
            self._show_series(self._served)

    def show_run(self, served: Served, about: str, setting: str) -> None:
        """Show a run. `about` and `setting` describe it in figures."""
        if served is self._served:
            return
        self._served, requests, asked = served, served.requests, served.asked
        self.timeline.show_lanes(RequestLanes(served))
        self.timeline.figure_subtitle = setting
        self.headers[self.timeline].set_text("Requests", "Click one for its steps · Drag to zoom")
        for plot, title, times_ms, target_ms in (
            (self.ttft, "Time to first token", requests.ttft_ms, asked.max_ttft_ms),
            (self.tpot, "Time per output token", requests.tpot_ms, asked.max_tpot_ms),
        ):
            plot.show_times(times_ms, target_ms)
            self.headers[plot].set_text(title, f"target {format_ms(target_ms)}" if target_ms else "")
        self._show_series(served)
        for chart, header in self.headers.items():
            chart.figure_title = f"{header.title.text()}: {about}"

    def _show_series(self, served: Served) -> None:
        colours, budget_bytes = activity_colours(self.timeline.theme), served.pools[-1].memory.kv_budget_bytes
        running = requests_in(served, State.PREFILL, State.TRANSFER, State.DECODE)
        waiting, cache = requests_in(served, State.QUEUED, State.PREEMPTED), cache_bytes(served)
        lines = (
            StepLine("running", colours[Activity.DECODE], running),
            StepLine("waiting", colours[Activity.QUEUED], waiting),
        )
        self.queue.set_series([line for line in lines if line.steps.peak])
        capacity_bytes = budget_bytes if math.isfinite(budget_bytes) else None
        self.cache.set_series([StepLine("in use", colours[Activity.TRANSFER], cache)], capacity_bytes)
        preemptions = served.summary.preemptions
        facts = (
            f"at most {format_binary_bytes(cache.peak)}"
            + f", {cache.peak / budget_bytes:.0%} full" * bool(capacity_bytes),
            counted(preemptions, "pre-emption") * bool(preemptions),
        )
        self.headers[self.cache].set_text("KV cache per GPU", " · ".join(filter(None, facts)))
        self.headers[self.queue].set_text("Queue", f"at most {waiting.peak:,.0f} waiting")
        self.headers[self.queue].legend.set_entries([(line.name, line.colour) for line in self.queue.series])
        self.headers[self.timeline].legend.set_entries(self.timeline.legend())

    def _fit_rows(self) -> None:
        self.timeline.squeeze(not self.tall_button.isChecked())
