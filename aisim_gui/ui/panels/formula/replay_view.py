"""The Actual vs formula panel's view of a profiler trace: its steps and its operators, against the record."""

from collections.abc import Callable

from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from aisim_gui.analysis.explanations.replay_summary import OPERATOR_HEADINGS, findings, operator_rows
from aisim_gui.analysis.replay.analysis import OperatorTimes, ReplayAnalysis
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.header import Header, side_by_side, small_button, with_header
from aisim_gui.ui.charts.table import TextTable
from aisim_gui.ui.panels.formula.step_plot import TraceStepPlot
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme

_MAX_OPERATORS = 200
_MIN_NAME_PX = 90


class ReplayView:
    """The panel lays out `strip` and `body`. `changed` is called when the user picks another view."""

    def __init__(self, selection: Selection, theme: Theme, changed: Callable[[], None]) -> None:
        self._selection = selection
        self._replay: ReplayAnalysis | None = None
        self.by_step = small_button("Steps", "Show the trace's steps and operators against the record", changed, True)
        self.by_transaction = small_button("Transactions", "Plot each transaction against its formula", changed, True)
        self.by_step.setChecked(True)
        for button in (buttons := (self.by_step, self.by_transaction)):
            button.setAutoExclusive(True)
        self.strip, self._steps_header = Header(buttons), Header()
        self.steps = TraceStepPlot(selection, theme)
        headings = [heading.capitalize() for heading in OPERATOR_HEADINGS]
        self.operators = TextTable("Operators", headings, range(1, 5), self._data)
        self.operators.min_first_px = _MIN_NAME_PX
        self.operators.itemClicked.connect(self._select)
        self.operators.itemActivated.connect(self._select)
        self.body = QWidget()
        side_by_side(self.body, (with_header(self._steps_header, self.steps), 46), (self.operators, 54))
        self.showing = False

    def set_replay(self, replay: ReplayAnalysis | None, theme: Theme) -> None:
        self._replay, self.showing = replay, replay is not None and self.by_step.isChecked()
        self.strip.setVisible(replay is not None)
        self.body.setVisible(self.showing)
        if replay is None:
            self.by_step.setChecked(True)
            return
        sentences = findings(replay)
        self.strip.set_text("", " · ".join(each.removesuffix(".").replace(". ", " · ") for each in sentences))
        self.strip.remark.setToolTip(tooltip("About this replay", *sentences))
        self.steps.set_theme(theme)
        self.steps.set_replay(replay)
        self._steps_header.set_text("Steps", "thin bars: recorded" * bool(replay.recorded_steps))
        self._steps_header.legend.set_entries(self.steps.figure_legend(theme))
        self.operators.clear()
        self.operators.figure_subtitle = f"Mean of {replay.profile.ranks_text}"
        for cells in operator_rows(replay, _MAX_OPERATORS):
            item = self.operators.add_row([_shortened(cells[0]), *cells[1:]])
            for column in (0, len(cells) - 1):  # a small window cuts both of these short
                item.setToolTip(column, tooltip(cells[0], f"Source: {cells[-1]}"))

    def _data(self) -> FigureData:
        return OperatorTimes._fields, self._replay.operators if self._replay else ()

    def _select(self, item: QTreeWidgetItem) -> None:
        if replay := self._replay:
            operator = replay.operators[self.operators.indexOfTopLevelItem(item)]
            self._selection.select(several=(operator.name, replay.ids_of(operator.name, operator.source)))


def _shortened(name: str, most: int = 26) -> str:
    return name if len(name) <= most else f"{name[: most - 1]}…"
