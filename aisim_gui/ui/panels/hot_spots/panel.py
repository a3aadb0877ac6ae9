"""The Hot spots panel: the links and queues that cost the most time, and the load and queue depth of one of them."""

import math

import numpy as np

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Cause
from aisim_gui.spec.core.units import format_bandwidth, format_time, significant
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.header import Header, side_by_side, with_header
from aisim_gui.ui.charts.step_plot import StepLine, StepPlot
from aisim_gui.ui.panels.focus import focus_of
from aisim_gui.ui.panels.hot_spots.ranking import RankingPlot
from aisim_gui.ui.panels.result_panel import ResultPanel
from aisim_gui.ui.panels.result_text import NO_RUN
from aisim_gui.ui.widgets.theme import Theme


class HotSpotsPanel(ResultPanel):
    """A ranking of places, beside plots of one place's load and queue over the time that the timeline shows.

    `place` is the plotted place. It is the selected place, or else the place where the selected transaction lost the
    most time, or else the top hot spot.
    """

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(selection, theme)
        self.place: int | None = None
        self.ranking = RankingPlot(selection, theme)
        self.load = StepPlot(theme, Axis("left", lambda gbs, _: format_bandwidth(gbs), width_px=62), format_bandwidth)
        self.queue = StepPlot(theme, Axis("left", min_step=1, width_px=40), significant)
        self.load.left.titled("Load", "gbs")
        self.queue.left.titled("Transfers")
        self.ranking_header, self.load_header, self.queue_header = Header(), Header(), Header()
        side_by_side(
            self,
            (with_header(self.ranking_header, self.ranking), 44),
            (with_header(self.load_header, self.load), 31),
            (with_header(self.queue_header, self.queue), 25),
        )
        for plot in (self.load, self.queue):
            plot.clicked.connect(lambda: selection.select(place=self.place))
        selection.window_changed.connect(self._follow_window)
        self.draw_result()
        self._show_no_place()

    def draw_result(self) -> None:
        result, phases = self.result, self.theme.phases
        for plot in (self.ranking, self.load, self.queue):
            plot.set_theme(self.theme)
        self.ranking_header.set_text("Time cost", "% of all waiting and drain")
        self.ranking_header.legend.set_entries(
            [("waiting caused", phases[Phase.WAITING]), ("drain as bottleneck", phases[Phase.DRAIN])]
        )
        if result is None or not len(result.trace.transactions):
            self.ranking.set_message(NO_RUN)
        elif len(result.hot_spots.place):
            self.ranking.set_result(result)
        else:
            self.ranking.set_message(
                "Nothing waited, and no payload was limited by bandwidth.\nInject a larger transfer."
            )

    def draw_selection(self) -> None:
        result, self.place = self.result, None
        if result is None or not len(result.trace.transactions):
            self._show_no_place()
            return
        focus, ranked, ranking = focus_of(result, self.selection), result.ranking.place, self.ranking
        one_place = self.selection.place is not None and focus.places is not None
        ranking.lit = np.isin(ranked, ranked if focus.places is None or one_place else focus.places)
        # A tiled launch's limit is part of its formula, so its few waits would point elsewhere.
        row = None if focus.transaction in result.trace.kernels else focus.transaction
        if one_place:
            self.place = self.selection.place
        elif row is not None and (waits := result.trace.waits_of(row)):
            self.place = max(waits, key=lambda wait: wait[1])[0]
        elif len(ranked):
            self.place = int(ranked[ranking.lit.argmax()])
        ranking.chosen_row = result.ranking.row_of(self.place)
        if ranking.chosen_row is not None:
            ranking.scroll_to(ranking.chosen_row)
        ranking.redraw()
        table, row = result.trace.transactions, focus.transaction
        marked = None if row is None else (focus.name, (table.start_ns[row], result.end_ns(row)))
        self.load.marked = self.queue.marked = marked
        if self.place is None:
            self._show_no_place()
        else:
            self._show_load(result, self.place)
            self._show_queue(result, self.place)
            self._follow_window()

    def _show_load(self, result: Result, place: int) -> None:
        bw_gbs = result.fabric.bw_gbs[place]
        if math.isinf(bw_gbs) and (result.trace.delays.cause[result.traffic.delays_at(place)] == Cause.PACE).any():
            self.load.set_message("This node sets a kernel's pace.\nThe Roofline tab shows what each level needs.")
        elif math.isinf(bw_gbs):
            self.load.set_message(
                "There is no bandwidth limit here, so there is no load.\nSelect a link to see its load."
            )
        else:
            load = StepLine("Load", self.theme.phases[Phase.DRAIN], result.series_at(place)[0])
            self.load.set_series([load], bw_gbs)

    def _show_queue(self, result: Result, place: int) -> None:
        phases, (_, draining, queued) = self.theme.phases, result.series_at(place)
        both = (
            StepLine("draining", phases[Phase.DRAIN], draining),
            StepLine("queued", phases[Phase.WAITING], queued),
        )
        series = [each for each in both if each.steps.peak]
        self.queue_header.legend.set_entries([(each.name, each.colour) for each in series])
        if series:
            # Where nothing queues, as on every link, the useful number is how many transfers share the place.
            title = "Queue depth" if series[-1].name == "queued" else "Transfers at once"
            self.queue_header.set_text(title, f"at most {significant(series[-1].steps.peak)}")
            self.queue.set_series(series)
        else:
            self.queue_header.set_text("Queue depth")
            self.queue.set_message("Nothing queued or drained here.\nClick a row of the ranking to see a busy place.")

    def _show_no_place(self) -> None:
        self.load_header.set_text("Load")
        self.queue_header.set_text("Queue depth")
        self.queue_header.legend.set_entries([])
        self.load.set_message("The load on the selected link will show here.")
        self.queue.set_message("The queue at the selected node will show here.")

    def _follow_window(self) -> None:
        result, window_ns = self.result, self.selection.window_ns
        if not self.isVisible() or result is None or self.place is None:
            return
        for plot in (self.load, self.queue):
            plot.set_ranges(x=window_ns or (0.0, result.makespan_ns or 1.0))
        share = result.utilisation(window_ns)[self.place]
        remark = f"{share:.0%} used " + ("in the timeline’s view" if window_ns else "over the run")
        if (averaged_ns := result.trace.loads.averaged_from_ns) < math.inf:
            remark += f" · smoothed from {format_time(averaged_ns)}, to save memory"
        self.load_header.set_text(f"Load on {result.fabric.label(self.place)}", "" if self.load.message else remark)
