"""The Before and after panel, which shows the changes since a kept run and their effect."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QListWidget, QPushButton, QVBoxLayout, QWidget

from aisim_gui.analysis.explanations.difference import Difference, Pairs, format_change
from aisim_gui.llm.step_source import step_of
from aisim_gui.spec.core.columns import rows_of
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import TimeAxis
from aisim_gui.ui.charts.header import Header, side_by_side, small_button, with_header
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.charts.rows import RowLabel, RowPlot
from aisim_gui.ui.widgets.basic import text_label, tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.colour_mode import ColourMode

_CARD_PX = 380
_VIEWS = {
    "transactions": ("Transactions", "Each transaction before and after the change"),
    "traffic": ("Links and nodes", "Mean latency of the transactions through each link or node"),
    "operators": ("Operators", "The simulated time of each operator of a model step"),
}
_REMARKS = {"transactions": "Time of each", "traffic": "Mean latency through each", "operators": "Time of each"}
_EMPTY_MESSAGES = {
    "transactions": "Neither run has a transaction.",
    "traffic": "The two runs have no transaction in common.",
    "operators": "Neither run is a model step. To run one, open the Operators panel and choose On the graph.",
}


class PairsPlot(RowPlot):
    chosen = Signal(int)
    pairs: Pairs
    is_dense = True

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, TimeAxis(), label_share=0.3)
        self.bottom.tick_px, self.bottom.title = 80, "Time"

    def show_pairs(self, pairs: Pairs) -> None:
        self.pairs, self.chosen_row = pairs, None
        self.set_message("")
        self.set_rows(len(pairs))
        self.set_ranges(x=(0, float(np.nanmax(pairs.start_ns + pairs.time_ns)) * 1.02 or 1))

    def label_of(self, row: int) -> RowLabel:
        delta_ns = float(self.pairs.delta_ns[row])
        note = ("+" if delta_ns > 0 else "−") + format_time(abs(delta_ns)) if delta_ns else "same"
        is_new, is_removed = np.isnan(self.pairs.time_ns[row]).tolist()
        note = f"new, {note}" if is_new else f"removed, {note}" if is_removed else note
        return RowLabel(self.pairs.name(row).replace("->", " → "), note, faint=not delta_ns)

    def figure_heading(self) -> tuple[str, str]:
        return "Before and after", self.accessibleDescription()

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        colours = theme.ghost, *_after_colours(theme).values()
        return list(zip(("before", "faster", "same", "slower"), colours, strict=True))

    def figure_data(self) -> FigureData:
        return ("name", "before_ns", "after_ns"), (
            (name, *(None if np.isnan(time_ns) else time_ns for time_ns in times_ns))
            for name, *times_ns in rows_of(self.pairs.names(), *self.pairs.time_ns.T)
        )

    def draw_rows(self, frame: Frame) -> None:
        if self.message:
            return
        rows, theme = np.array(self.rows_in_view(), dtype=np.int64), self.theme
        sign = np.sign(self.pairs.delta_ns[rows])
        colours = (
            (0, rows, theme.ghost),
            *((1, rows[sign == direction], colour) for direction, colour in _after_colours(theme).items()),
        )
        for side, drawn, colour in colours:
            drawn = drawn[~np.isnan(self.pairs.time_ns[drawn, side])]
            start_ns, top = self.pairs.start_ns[drawn, side], drawn + 0.14 + 0.36 * side
            left, right = frame.x.pixels(start_ns), frame.x.pixels(start_ns + self.pairs.time_ns[drawn, side])
            frame.fill(left, frame.y.pixels(top), right, frame.y.pixels(top + 0.36) - 1, colour)

    def tip_at(self, point: QPointF) -> str:
        if (row := self.row_at(point)) is None:
            return ""
        times_ns = self.pairs.time_ns[row].tolist()
        before, after = ("none" if np.isnan(time_ns) else format_time(time_ns, 4) for time_ns in times_ns)
        return tooltip(
            self.label_of(row).text, f"Before: {before}", f"After: {after}", format_change(*np.nan_to_num(times_ns))
        )

    def click(self, point: QPointF) -> None:
        if (row := self.row_at(point)) is not None:
            self.chosen_row = row
            self.redraw()
            self.chosen.emit(row)


def _after_colours(theme: Theme) -> dict[int, str]:
    return {-1: theme.change_ramp[0], 0: theme.simulated, 1: theme.change_ramp[-1]}


class ComparePanel(Panel):
    """The comparison with the baseline run. While the panel is visible, the chip is coloured by the difference."""

    def __init__(
        self, runs: RunController, results: RunStore, selection: Selection, colour_mode: ColourMode, theme: Theme
    ) -> None:
        super().__init__()
        self._runs, self._results, self._selection, self._colour_mode = runs, results, selection, colour_mode
        self._view = "transactions"
        self._shown: Difference | None = None
        self.plot, self.baselines, self.changes = PairsPlot(theme), QComboBox(), QListWidget()
        self.views = {view: small_button(*texts, partial(self._choose, view), True) for view, texts in _VIEWS.items()}
        self.header, self.verdict = Header(list(self.views.values())), text_label(role="title", wrap=True)
        self.energy = text_label(wrap=True)
        self.keep, self.forget = QPushButton("Keep this run"), QPushButton("Forget")
        self.keep.setToolTip("Make the current run the baseline for comparison (Ctrl+B)")
        self.forget.setToolTip("Remove the chosen baseline from the list")
        self.baselines.setAccessibleName("The run to compare with")
        self.changes.setWordWrap(True)
        self.changes.setAccessibleName("What was changed")
        self.changes.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.changes.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self._lay_out()
        self.keep.clicked.connect(lambda: self._results.keep_run())
        self.forget.clicked.connect(self._results.kept.forget_baseline)
        self.baselines.activated.connect(lambda row: self._results.kept.choose(self._results.kept.runs[row]))
        self.plot.chosen.connect(self._select)
        for event in (self._runs.result_changed, self._results.kept.changed):
            event.connect(self._draw)

    def set_theme(self, theme: Theme) -> None:
        self.plot.set_theme(theme)
        self._card.setFixedWidth(theme.type_px(_CARD_PX))
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._colour_mode.choose("difference")
        self._draw()

    def hideEvent(self, event: QHideEvent) -> None:
        if self._colour_mode.colouring == "difference" and self.window().isVisible():
            self._colour_mode.choose("load")

    def _lay_out(self) -> None:
        card = self._card = QWidget()
        card.setFixedWidth(self.plot.theme.type_px(_CARD_PX))
        column, row = QVBoxLayout(card), QHBoxLayout()
        column.setContentsMargins(4, 3, 0, 4)
        for widget in (text_label("Baseline", "muted"), self.baselines, self.keep, self.forget):
            row.addWidget(widget, widget is self.baselines)
        self.baselines.setMinimumWidth(80)
        column.addLayout(row)
        for each in (self.verdict, self.energy, text_label("WHAT WAS CHANGED", "heading"), self.changes):
            column.addWidget(each, each is self.changes)
        self.changes.setMinimumHeight(20)
        side_by_side(self, (card, 0), (with_header(self.header, self.plot), 1))

    def _choose(self, view: str) -> None:
        self._view = view
        self._draw()

    def _select(self, row: int) -> None:
        name, selection, run = self.plot.pairs.name(row), self._selection, self._runs.latest
        if self._view == "transactions":
            selection.select(transaction=name)
        elif self._view == "traffic" and (chip := self._runs.chip):
            selection.select(place=chip.place_names.get(name))
        elif run and run.result.replay:
            selection.select(several=(name, run.result.replay.ids_of(name)))
        elif run and (step := step_of(run.revision.workload)):
            ids = next((each.ids for each in step.operators if each.name.partition("_")[2] == name), None)
            selection.select(several=(name, ids) if ids else None)

    def _draw(self) -> None:
        if not self.isVisible():
            return
        kept, difference, theme = self._results.kept, self._results.difference(), self.plot.theme
        if difference and difference.operators and not (self._shown and self._shown.operators):
            self._view = "operators"
        self._shown = difference
        for view, button in self.views.items():
            button.setChecked(view == self._view)
        self.baselines.clear()
        self.baselines.addItems([run.name for run in kept.runs])
        self.baselines.setCurrentIndex(kept.runs.index(kept.baseline) if kept.baseline else -1)
        self.forget.setEnabled(kept.baseline is not None)
        self.changes.clear()
        self.verdict.setText(difference.headline if difference else "")
        self.energy.setText(difference.energy_text if difference else "")
        self.energy.setVisible(bool(self.energy.text()))
        self.plot.setAccessibleDescription(_VIEWS[self._view][1])
        self.header.set_text("", _REMARKS[self._view])
        self.header.legend.set_entries(self.plot.figure_legend(theme))
        if difference is None:
            self.plot.set_message(
                "Rerunning the baseline…"
                if kept.baseline
                else "Press Keep this run, and then change something to see the difference."
            )
            return
        run = self._runs.latest
        is_same = kept.baseline and run and kept.baseline.revision == run.revision
        hint = "Nothing yet. Apply some advice, move a slider under What if, or click a value in the inspector."
        self.changes.addItems(
            difference.changes[:200]
            or [hint if is_same else "The parameters, sizes, sources and targets are the same."]
        )
        if pairs := getattr(difference, self._view):
            self.plot.show_pairs(pairs)
        else:
            self.plot.set_message(_EMPTY_MESSAGES[self._view])
