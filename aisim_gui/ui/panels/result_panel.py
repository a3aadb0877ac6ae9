"""The base class of the panels that draw one run's result."""

from PySide6.QtGui import QShowEvent

from aisim_gui.analysis.result import Result
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme

LARGE_RUN_LEGS = 50_000


class ResultPanel(Panel):
    """A view of a run. It draws only while visible, and catches up when it is shown."""

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__()
        self.selection = selection
        self.theme = theme
        self.result: Result | None = None
        self._stale, self._drew_large_run = True, False
        selection.changed.connect(self._follow_selection)

    def set_result(self, result: Result | None) -> None:
        if self._drew_large_run and not self.isVisible():
            self._forget_run()
        self.result, self._stale = result, True
        self._follow_selection()

    def set_theme(self, theme: Theme) -> None:
        self.theme, self._stale = theme, True
        self._follow_selection()

    def draw_result(self) -> None:
        """Draw `result` in `theme`. If the result is missing or empty, tell the user what to do next."""
        raise NotImplementedError

    def draw_selection(self) -> None:
        """Show `selection`. Also called after each draw_result."""
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow_selection()

    def _forget_run(self) -> None:
        """Empty the plots, or they would keep an outdated run in memory until the panel is next shown."""
        self.result, self._drew_large_run = None, False
        self.draw_result()
        for plot in self.findChildren(Plot):
            plot.forget_run()

    def _follow_selection(self) -> None:
        if self.isVisible():
            if self._stale:
                self._stale = False
                self._drew_large_run = self.result is not None and len(self.result.trace.legs.route) > LARGE_RUN_LEGS
                self.draw_result()
            self.draw_selection()
