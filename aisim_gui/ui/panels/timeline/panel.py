"""The Timeline panel, which shows when each transaction ran and where it waited."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtWidgets import QStackedWidget, QToolButton

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.timeline.resource_lanes import ResourceLanes
from aisim_gui.analysis.timeline.transaction_lanes import Fold, TransactionLanes
from aisim_gui.spec.core.units import counted
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.header import Header, phase_entries, side_by_side, small_button, with_header
from aisim_gui.ui.charts.time_rows import TimeRowPlot
from aisim_gui.ui.panels.focus import Focus, focus_of
from aisim_gui.ui.panels.measured_text import comparison_entries, format_mean_error
from aisim_gui.ui.panels.result_panel import ResultPanel
from aisim_gui.ui.panels.result_text import HOW_TO_RUN, NO_RUN
from aisim_gui.ui.panels.timeline.commands import TimeCommands
from aisim_gui.ui.panels.timeline.core_plot import CorePlot
from aisim_gui.ui.panels.timeline.lane_plot import LanePlot
from aisim_gui.ui.panels.timeline.pinned import PinnedLanes
from aisim_gui.ui.panels.timeline.stream_plot import StreamPlot
from aisim_gui.ui.widgets.basic import column
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.theme import Theme

_GESTURES = "W and S zoom · A and D pan · drag to measure and select"


class TimelinePanel(ResultPanel):
    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(selection, theme)
        self._unfolded: set[Fold] = set()
        self._user_chose_height = False
        self._time = TimeCommands(selection, lambda: self.shown, lambda: self.result)
        self.plot = LanePlot(selection, theme)
        self.cores = CorePlot(selection, theme)
        self.streams = StreamPlot(selection, theme)
        self._plots = QStackedWidget()
        for plot in (self.plot, self.cores, self.streams):
            self._plots.addWidget(plot)
        self.by_stream = small_button(
            "Streams", "A lane for each thread and stream, simulated above and recorded below", self._change_lanes, True
        )
        self.by_stream.hide()
        self.by_core = small_button(
            "Measured", "A lane for each core, with its measured, simulated and formula times", self._change_lanes, True
        )
        self.by_core.hide()
        self.by_transaction = small_button("Transactions", "A lane for each transaction", self._change_lanes, True)
        self.by_resource = small_button(
            "Resources", "A lane for each link and node, ordered by the time lost there", self._change_lanes, True
        )
        self.all_lanes = small_button(
            "All lanes", "Make the lanes thin enough to see them all", self._toggle_all_lanes, True
        )
        self.critical_first = small_button(
            "Critical first",
            "Put the transactions that set the makespan at the top. Otherwise the lanes are in workload order.",
            self._change_lanes,
            True,
        )
        self.critical_first.setChecked(True)
        self.pinned = PinnedLanes(selection)
        self.zoom_out = small_button("−", "Zoom out (Ctrl+scroll)", lambda: self._time.zoom(0.5))
        self.zoom_in = small_button("+", "Zoom in (Ctrl+scroll)", lambda: self._time.zoom(2))
        self.fit = small_button("Fit", "Show the whole run", lambda: selection.set_window(None))
        self.by_transaction.setChecked(True)
        views = self.by_stream, self.by_core, self.by_transaction, self.by_resource
        for button in views:
            button.setAutoExclusive(True)
        self.header = Header(views, (self.critical_first, self.all_lanes, self.zoom_out, self.zoom_in, self.fit))
        side_by_side(self, (with_header(self.header, column((self.pinned, 0), (self._plots, 1))), 1))
        self.plot.fold_toggled.connect(self._toggle_fold)
        selection.window_changed.connect(self._follow_window)
        selection.marks_changed.connect(self._show_pins)
        selection.playhead_changed.connect(self._follow_playhead)
        self.draw_result()

    def commands(self) -> Iterator[Command]:
        return self._time.commands()

    def set_result(self, result: Result | None) -> None:
        # Reset even while hidden, or the previous run's time window would still colour the chip.
        if result is not self.result:
            self.selection.set_window(None)
            self.plot.scroll_bar.setValue(0)
            self._unfolded = {fold for fold in self._unfolded if result and fold[0] in result.position_of}
            self.cores.scroll_bar.setValue(0)
            self._offer_view(self.by_core, result is not None and result.measured is not None)
            self._offer_view(self.by_stream, result is not None and result.replay is not None)
        super().set_result(result)
        if result:  # the Time menu's commands work even while the panel is hidden
            self.plot.run_ns = self.cores.run_ns = self.streams.run_ns = result.extent_ns

    def _offer_view(self, button: QToolButton, offered: bool) -> None:
        """Show or hide the button of a view that only some runs have.

        The view is chosen when its button first appears. After that, a rerun keeps the user's choice.
        """
        if offered and button.isHidden():
            button.setChecked(True)
        elif not offered and button.isChecked():
            self.by_transaction.setChecked(True)
        button.setVisible(offered)

    @property
    def shown(self) -> TimeRowPlot:
        return self.streams if self.by_stream.isChecked() else self.cores if self.by_core.isChecked() else self.plot

    def draw_result(self) -> None:
        result, by_resource = self.result, self.by_resource.isChecked()
        self._plots.setCurrentWidget(self.shown)
        self.plot.picture.clear()
        self._show_pins()
        self.shown.set_theme(self.theme)
        self.critical_first.setVisible(self.by_transaction.isChecked())
        if result and result.measured and self.by_core.isChecked():
            self.header.legend.set_entries(comparison_entries(self.theme), self.theme.measured)
            self.cores.set_measurements(result, result.measured)
            self._follow_window()
            return
        if result and result.replay and self.by_stream.isChecked():
            self.streams.set_replay(result, result.replay)
            self.header.legend.set_entries(self.streams.figure_legend(self.theme))
            self._follow_window()
            return
        extra_entries = [] if by_resource else [("formula", self.theme.ghost)]
        if result and not by_resource:
            extra_entries += [("sets the makespan", self.theme.error)] * bool(result.makespan_ns)
            extra_entries += [("barrier", self.theme.simulated)] * bool(len(result.trace.barriers.transaction))
            extra_entries += [("measured", self.theme.measured)] * bool(result.measured or result.replay)
        computes = result is None or result.trace.legs.computes.any()
        phases = [phase for phase in Phase if computes or phase != Phase.COMPUTE]
        self.header.legend.set_entries(phase_entries(self.theme, phases) + extra_entries, self.theme.measured)
        if result is None or not len(result.trace.transactions):
            self.plot.set_message(NO_RUN)
        elif len(lanes := ResourceLanes(result) if by_resource else self._transaction_lanes(result)):
            self.plot.set_lanes(result, lanes, self._unfolded)
        else:
            self.plot.set_message(f"This run spent no time at any link or node.\n{HOW_TO_RUN}")
        self._follow_window()

    def _transaction_lanes(self, result: Result) -> TransactionLanes:
        return TransactionLanes(result, self._unfolded, critical_first=self.critical_first.isChecked())

    def draw_selection(self) -> None:
        self._show_focus(reveal=True)

    def _show_pins(self) -> None:
        self.pinned.show_pins(self.result, self.theme)

    def _follow_playhead(self) -> None:
        (begin_ns, end_ns), at_ns = self.shown.window_ns, self.selection.playhead_ns
        if at_ns is not None and self.selection.window_ns and not begin_ns <= at_ns <= end_ns:
            self.shown.show_time(at_ns - 0.05 * (end_ns - begin_ns), end_ns - begin_ns)

    def _show_focus(self, reveal: bool) -> None:
        if self.result:
            self.pinned.set_focus(focus_of(self.result, self.selection))
        if self.result and self.by_core.isChecked():
            self._show_focus_in_cores(focus_of(self.result, self.selection))
            return
        if self.result and self.by_stream.isChecked():
            self._show_focus_in_streams(focus_of(self.result, self.selection))
            return
        if self.result is None or self.plot.message:
            self.header.set_text("")
            return
        focus, plot = focus_of(self.result, self.selection), self.plot
        plot.set_focus(focus)
        if focus.through is None:
            self.header.set_text("", _GESTURES)
        else:
            passing = f"{np.count_nonzero(focus.through):,} of {counted(len(focus.through), 'transaction')}"
            self.header.set_text(
                "", f"{focus.name}: {passing}" if self.selection.several else f"{passing} through {focus.name}"
            )
        if not reveal or self.selection.span_ns:
            return
        if not self._user_chose_height:
            self.all_lanes.setChecked(plot.chosen_row is None and self._first_page_is_sparse())
        plot.squeeze(self.all_lanes.isChecked())
        plot.reveal_focus()
        if focus.transaction is not None:
            self._pan_to(self.result, focus.transaction)

    def _show_focus_in_cores(self, focus: Focus) -> None:
        measured = self.cores.measured
        self.cores.set_focus(focus)
        self.header.set_text(
            "", f"{format_mean_error(measured.ends, measured.noun)} · labels give each lane's simulated time and error"
        )
        self._reveal(self.cores, focus)

    def _show_focus_in_streams(self, focus: Focus) -> None:
        self.streams.set_focus(focus)
        self.header.set_text("", focus.name if focus.through is not None else _GESTURES)
        self._reveal(self.streams, focus)

    def _reveal(self, plot: TimeRowPlot, focus: Focus) -> None:
        if not self._user_chose_height:
            self.all_lanes.setChecked(False)
        plot.squeeze(self.all_lanes.isChecked())
        if plot.chosen_row is not None:
            plot.scroll_to(plot.chosen_row)
        if focus.transaction is not None:
            self._pan_to(plot.result, focus.transaction)

    def _first_page_is_sparse(self) -> bool:
        """Whether the first page of lanes covers so little of the run that showing all lanes is a better start."""
        result = self.plot.result
        if self.by_resource.isChecked() or self.critical_first.isChecked() or self._unfolded:
            return False
        return bool(result.end_ns(slice(self.plot.rows_per_page)).max(initial=0) < result.makespan_ns / 5)

    def _pan_to(self, result: Result, transaction: int) -> None:
        begin_ns, end_ns = self.shown.window_ns
        start_ns = float(result.spans_ns[0][transaction])
        if start_ns > end_ns or result.end_ns(transaction) < begin_ns:
            self.shown.show_time(start_ns - 0.1 * (end_ns - begin_ns), end_ns - begin_ns)

    def _follow_window(self) -> None:
        self.shown.follow_window()
        self.pinned.follow_window()
        zoomed, drawn = self.selection.window_ns is not None, not self.shown.message
        for button, enabled in ((self.fit, zoomed), (self.zoom_out, zoomed), (self.zoom_in, drawn)):
            button.setEnabled(enabled)

    def _change_lanes(self) -> None:
        self.plot.scroll_bar.setValue(0)
        self.draw_result()
        self.draw_selection()

    def _toggle_all_lanes(self) -> None:
        self._user_chose_height = True
        self.draw_selection()

    def _toggle_fold(self, launch: str, pe: str) -> None:
        self._unfolded ^= {(launch, pe)}
        self.draw_result()
        self._show_focus(reveal=False)
