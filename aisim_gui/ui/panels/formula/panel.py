"""The Actual vs formula panel: which transactions were slower than their formula, and where each lost its time."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget

from aisim_gui.analysis.metrics.measured import furthest_off
from aisim_gui.analysis.metrics.slowdown import delayed
from aisim_gui.analysis.result import Result
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.header import Header, phase_entries, side_by_side, small_button, with_header
from aisim_gui.ui.panels.focus import Focus, focus_of
from aisim_gui.ui.panels.formula.journey_plot import JourneyPlot
from aisim_gui.ui.panels.formula.scatter import ScatterPlot, SlowdownPlot, delay_entries
from aisim_gui.ui.panels.formula.waterfall_plot import WaterfallPlot
from aisim_gui.ui.panels.measured_text import name_beside
from aisim_gui.ui.panels.result_panel import ResultPanel
from aisim_gui.ui.panels.result_text import NO_RUN
from aisim_gui.ui.widgets.basic import column
from aisim_gui.ui.widgets.theme import Theme

if TYPE_CHECKING:
    from aisim_gui.ui.panels.formula.measured_view import MeasuredView
    from aisim_gui.ui.panels.formula.replay_view import ReplayView


class FormulaPanel(ResultPanel):
    """The `measured` and `replay` views are built for the first run that needs them."""

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(selection, theme)
        self.scatter = ScatterPlot(selection, theme)
        self.slowdown = SlowdownPlot(selection, theme)
        self.waterfall = WaterfallPlot(selection, theme)
        self.every_hop = small_button("Every hop", "Show each short hop in its own row", self._toggle_every_hop, True)
        self.journey = JourneyPlot(selection, theme)
        self.first_flit = small_button("First flit", "Follow one flit through the routers", self.draw_selection, True)
        self.scatter_header, self.slowdown_header = Header(), Header()
        self.waterfall_header = Header(after=(self.every_hop, self.first_flit))
        self._in_waterfall: str | None = None
        self.measured: MeasuredView | None = None
        self.replay: ReplayView | None = None
        self._stack, self._plots = QVBoxLayout(self), QWidget()
        self._stack.setContentsMargins(0, 0, 0, 0)
        self._stack.setSpacing(0)
        self._stack.addWidget(self._plots, 1)
        self._columns = with_header(self.scatter_header, self.scatter), with_header(self.slowdown_header, self.slowdown)
        self._row = side_by_side(
            self._plots,
            *zip(self._columns, (26, 21), strict=True),
            (with_header(self.waterfall_header, column((self.waterfall, 1), (self.journey, 1))), 53),
        )
        self._show_nothing()

    @property
    def _shows_measured(self) -> bool:
        return self.measured is not None and self.measured.showing

    @property
    def _shows_replay(self) -> bool:
        return self.replay is not None and self.replay.showing

    def _build_views_for(self, result: Result) -> None:
        if result.measured and self.measured is None:
            from aisim_gui.ui.panels.formula import measured_view

            self.measured = measured_view.MeasuredView(self.selection, self.theme, self._change_view)
            self._stack.insertWidget(0, self.measured.strip)
            for position, share in enumerate((38, 32)):
                self._row.insertWidget(position, self.measured.columns[position], share)
        if result.replay and self.replay is None:
            from aisim_gui.ui.panels.formula import replay_view

            self.replay = replay_view.ReplayView(self.selection, self.theme, self._change_view)
            self._stack.insertWidget(0, self.replay.strip)
            self._stack.addWidget(self.replay.body, 1)

    def draw_result(self) -> None:
        result = self.result
        for plot in (self.scatter, self.slowdown, self.waterfall, self.journey):
            plot.set_theme(self.theme)
        self._in_waterfall = None
        if result:
            self._build_views_for(result)
        if self.measured:
            self.measured.set_result(result, self.theme)
        if self.replay:
            self.replay.set_replay(result.replay if result else None, self.theme)
        self._plots.setVisible(not self._shows_replay)
        if self._shows_replay:
            return
        for each in self._columns:
            each.setVisible(not self._shows_measured)
        if result is None or result.is_barrier.all():
            self._show_nothing()
            return
        self.scatter.set_result(result)
        self.slowdown.set_result(result)
        self.scatter_header.set_text("Latency", "log scales" if self.scatter.bottom.log else "")
        self.scatter_header.legend.set_entries(delay_entries(self.theme))
        self.slowdown_header.set_text("Slowdown per transaction")
        self.every_hop.setEnabled(True)

    def draw_selection(self) -> None:
        result = self.result
        if result is None or self._shows_replay:
            return
        focus = focus_of(result, self.selection)
        if self.measured and self.measured.showing:
            self.measured.set_focus(focus)
        if result.is_barrier.all():
            return
        for plot in (self.scatter, self.slowdown):
            plot.focus = focus if focus.transaction is None else Focus(transaction=result.stand_in(focus.transaction))
            plot.redraw()
        transaction, remark = self._choose_transaction(result, focus)
        self._in_waterfall = result.trace.transactions.id[transaction]
        has_flits = result.trace.routers is not None
        self._choose_plot(has_flits)
        if has_flits and self.first_flit.isChecked():
            self.journey.set_transaction(result, transaction)
            self.waterfall_header.set_text(
                self._in_waterfall, "" if self.journey.message else self.journey.figure_heading()[1]
            )
            self.waterfall_header.legend.set_entries(self.journey.figure_legend(self.theme))
            return
        self.waterfall.set_transaction(result, transaction)
        self.waterfall_header.set_text(self._in_waterfall, remark)
        phases = np.flatnonzero(self.waterfall.phase_ns).tolist()
        self.waterfall_header.legend.set_entries(phase_entries(self.theme, phases))

    def _choose_plot(self, has_flits: bool) -> None:
        shows_journey = has_flits and self.first_flit.isChecked()
        self.first_flit.setVisible(has_flits)
        self.journey.setVisible(shows_journey)
        for widget in (self.waterfall, self.every_hop):
            widget.setVisible(not shows_journey)

    def _choose_transaction(self, result: Result, focus: Focus) -> tuple[int, str]:
        """Return the transaction to show in the waterfall, and a remark that says why it was chosen."""
        if focus.transaction is not None:
            blocker = result.stand_in(focus.transaction)
            return blocker, _held_up(result, blocker, focus.transaction) or "hop by hop"
        if result.measured and self._shows_measured and focus.through is None:
            end = int(result.measured.ends.transaction[furthest_off(result.measured.ends)])
            if not result.is_barrier[blocker := result.stand_in(end)]:
                held_up = _held_up(result, blocker, end)
                return blocker, f"{held_up} (largest error)" if held_up else "largest error against hardware"
        among = focus.through if focus.through is not None and focus.through.any() else None
        # Clicking a hop in the waterfall selects that place, and the waterfall must stay on its transaction.
        shown = result.position_of.get(self._in_waterfall or "")
        if among is not None and shown is not None and among[shown]:
            return shown, "hop by hop"
        worst = result.spread.most_delayed(among)
        remark = "lost the most time" if delayed(result.slowdowns[worst]) else "took the longest"
        if among is not None:
            scope = "in the selection" if self.selection.several else f"among those through {focus.name}"
            return worst, f"{remark} {scope}"
        return worst, f"{remark}; click a point to see another" if len(result.slowdowns) > 1 else "hop by hop"

    def _show_nothing(self) -> None:
        for header, title, plot, message in (
            (self.scatter_header, "Latency", self.scatter, "After a run, each transaction is a point here."),
            (
                self.slowdown_header,
                "Slowdown",
                self.slowdown,
                "After a run, this counts transactions by slowdown (actual ÷ formula time).",
            ),
            (self.waterfall_header, "Hop by hop", self.waterfall, NO_RUN),
        ):
            header.set_text(title)
            header.legend.set_entries([])
            plot.set_message(message)
        self.every_hop.setEnabled(False)
        self._choose_plot(has_flits=False)

    def _change_view(self) -> None:
        self.draw_result()
        self.draw_selection()

    def _toggle_every_hop(self) -> None:
        self.waterfall.show_every_hop(self.every_hop.isChecked())


def _held_up(result: Result, blocker: int, barrier: int) -> str:
    names = result.trace.transactions.id
    return f"held up {name_beside(names[barrier], names[blocker])}" if blocker != barrier else ""
