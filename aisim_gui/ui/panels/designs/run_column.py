"""One run of the Side by side panel: its verdict, its chip coloured by load, and its timeline."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from aisim_gui.analysis.timeline.transaction_lanes import Fold, TransactionLanes
from aisim_gui.experiments.designs.table import CellName
from aisim_gui.experiments.run import Run
from aisim_gui.spec.core.columns import Floats
from aisim_gui.ui.canvas.chip_view import ChipView
from aisim_gui.ui.charts.header import small_button
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.panels.designs.choices import offer, small_choice
from aisim_gui.ui.panels.focus import focus_of
from aisim_gui.ui.panels.timeline.lane_plot import LanePlot
from aisim_gui.ui.panels.timeline.stream_plot import StreamPlot
from aisim_gui.ui.widgets.basic import ElidedLabel, column, debounced, format_problem, text_label
from aisim_gui.ui.widgets.glossary import term_tip
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.side_by_side import Side, SideBySideModel


class _Lanes(LanePlot):
    """A timeline that marks the end of its run, and is exported only as a part of the panel's figure."""

    is_accessory = True

    def draw(self, frame: Frame) -> None:
        super().draw(frame)
        if not self.message and 0 <= (end_px := round(frame.x.pixel(self.result.makespan_ns))) <= frame.width:
            frame.line((end_px, 0), (end_px, frame.height), self.theme.text, dashed=True)


class _Streams(StreamPlot):
    is_accessory = True


class RunColumn(QWidget):
    def __init__(self, model: SideBySideModel, position: int, open_run: Callable[[], None], theme: Theme) -> None:
        super().__init__()
        self._model, self._position = model, position
        self.side: Side = model.sides[position]
        self._drawn: Run | None = None
        self._unfolded: set[Fold] = set()
        self.design, self.workload = small_choice("The design"), small_choice("The workload")
        self.open_run = small_button("Open run", "Analyse this run", open_run)
        self.verdict, self.message = ElidedLabel(), text_label(role="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.chip = ChipView(theme)
        self._lanes, self._streams = _Lanes(self.side.selection, theme), _Streams(self.side.selection, theme)
        self._streams.hide()
        self._pages = QStackedWidget()
        self._pages.addWidget(self.message)
        self._pages.addWidget(column((self.chip, 5), (self._lanes, 4), (self._streams, 4)))
        self._lay_out()
        for box in (self.design, self.workload):
            box.activated.connect(self._choose)
        self._lanes.fold_toggled.connect(self._toggle_fold)
        self.side.selection.changed.connect(self._show_selection)
        self.side.selection.window_changed.connect(self._follow_window)
        self.side.selection.window_changed.connect(debounced(self, self._show_loads, throttle=True))

    @property
    def plot(self) -> _Lanes | _Streams:
        """The timeline on show: a profiler trace's streams, or else a lane for each transaction."""
        return self._streams if self._drawn and self._drawn.result.replay else self._lanes

    @property
    def loads(self) -> Floats:
        """Each place's load in the time window, or over its own run if the whole of both runs is in view."""
        assert self.side.run
        return self.side.run.result.utilisation(self.side.selection.window_ns)

    def set_theme(self, theme: Theme) -> None:
        self.chip.set_theme(theme)
        for plot in (self._lanes, self._streams):
            plot.set_theme(theme)

    def draw(self) -> None:
        model, side = self._model, self.side
        for box, names, name in (
            (self.design, model.designs, side.name[0]),
            (self.workload, model.workloads, side.name[1]),
        ):
            offer(box, dict(zip(names, names, strict=True)), name)
        self.message.setText(format_problem(side.problem) if side.problem else "Running…")
        self.verdict.setText(str(side.run.verdict) if side.run else "Cannot run" if side.problem else " ")
        self.verdict.setToolTip(term_tip(self.verdict.text()))
        self._pages.setCurrentIndex(int(side.run is not None))
        if side.run is not self._drawn:
            self._drawn, self._unfolded = side.run, set()
            for plot in (self._lanes, self._streams):
                plot.setVisible(plot is self.plot)
            self.plot.scroll_bar.setValue(0)
            self._show_loads()
            self._show_lanes()
        self.plot.run_ns = model.extent_ns
        self.plot.follow_window()

    def _lay_out(self) -> None:
        choices = QHBoxLayout()
        for widget in (
            text_label("AB"[self._position], "title"),
            self.design,
            text_label("running", "muted"),
            self.workload,
        ):
            choices.addWidget(widget)
        choices.addStretch()
        choices.addWidget(self.open_run)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(6)
        layout.addLayout(choices)
        layout.addWidget(self.verdict)
        layout.addWidget(self._pages, 1)

    def _choose(self) -> None:
        name: CellName = self.design.currentData(), self.workload.currentData()
        self._model.choose(self._position, name)

    def _show_loads(self) -> None:
        if run := self.side.run:
            self.chip.show_chip(run.chip, self.loads)

    def _show_lanes(self) -> None:
        if (run := self.side.run) is None or not len(run.result.trace.transactions):
            self.plot.set_message("This workload is empty. Add transactions to it in the Design workspace.")
        elif run.result.replay:
            self._streams.set_replay(run.result, run.result.replay)
        else:
            self._lanes.set_lanes(run.result, TransactionLanes(run.result, self._unfolded), self._unfolded)
        self.plot.run_ns = self._model.extent_ns
        self._follow_window()
        self._show_selection()

    def _show_selection(self) -> None:
        if (run := self.side.run) and run is self._drawn:
            focus = focus_of(run.result, self.side.selection)
            self.chip.light(focus.places)
            if not self.plot.message:
                self.plot.set_focus(focus)
                if self.plot is self._lanes:
                    self._lanes.reveal_focus()

    def _follow_window(self) -> None:
        self.plot.follow_window()

    def _toggle_fold(self, launch: str, pe: str) -> None:
        self._unfolded ^= {(launch, pe)}
        self._show_lanes()
