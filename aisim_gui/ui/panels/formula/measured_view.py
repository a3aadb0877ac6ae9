"""The measured view of the Actual vs formula panel: a strip of buttons and error statistics, and two plots."""

from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QWidget

from aisim_gui.analysis.metrics.measured import format_error, mean_absolute, median_absolute
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.units import counted
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.header import Header, small_button, with_header
from aisim_gui.ui.panels.focus import Focus
from aisim_gui.ui.panels.formula.measured_plots import ErrorPlot, MeasuredScatter
from aisim_gui.ui.panels.measured_text import comparison_entries, comparison_lines, format_mean_error
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.theme import Theme


class MeasuredView:
    """The widgets that compare a run with hardware.

    The panel lays out `strip` and `columns`. `changed` is called when the user picks another view.
    """

    def __init__(self, selection: Selection, theme: Theme, changed: Callable[[], None]) -> None:
        self.per_end = small_button("Per barrier", "Plot a point for each measured end time", changed, True)
        self.per_core = small_button("Per core", "Plot each core’s time from first start to last end", changed, True)
        self.unmeasured = small_button("Transactions", "Plot each transaction against its formula", changed, True)
        self.per_end.setChecked(True)
        buttons = self.per_end, self.per_core, self.unmeasured
        for button in buttons:
            button.setAutoExclusive(True)
        gap = QWidget()
        gap.setFixedWidth(8)
        self.strip = Header((*buttons, gap))
        self.strip.legend.setToolTip(tooltip("The whole run", "From time 0 to the last measured end"))
        self.scatter, self.errors = MeasuredScatter(selection, theme), ErrorPlot(selection, theme)
        self.scatter_header, self.errors_header = Header(), Header()
        self.columns = with_header(self.scatter_header, self.scatter), with_header(self.errors_header, self.errors)
        self.showing = False

    def set_result(self, result: Result | None, theme: Theme) -> None:
        measured = result.measured if result else None
        self.showing = measured is not None and not self.unmeasured.isChecked()
        self.strip.setVisible(measured is not None)
        for column in self.columns:
            column.setVisible(self.showing)
        if result is None or measured is None:
            self.per_end.setChecked(True)
            return
        per_core = self.per_core.isChecked()
        compared, noun = (measured.cores, "core") if per_core else (measured.ends, measured.noun)
        self.per_end.setText(f"Per {measured.noun}")
        median = format_error(median_absolute(compared.error), signed=False)
        formula_mean = format_error(mean_absolute(compared.formula_error), signed=False)
        remark = f"median error {median} · formula's mean error {formula_mean}"
        if left_out := int(np.isnan(compared.error).sum()):
            remark += f" · leaves out {left_out:,} measured to end before their simulated start"
        self.strip.set_text(format_mean_error(compared, noun), remark)
        first, *others = comparison_lines(measured.run, 0)
        self.strip.legend.set_entries(comparison_entries(theme, [f"whole run {first}", *others]), theme.measured)
        self.scatter_header.set_text("Against hardware", counted(len(compared), noun))
        self.errors_header.set_text("Error", "as a share of the measured time")
        for plot in (self.scatter, self.errors):
            plot.set_theme(theme)
            plot.compare(result, measured, per_core)

    def set_focus(self, focus: Focus) -> None:
        for plot in (self.scatter, self.errors):
            plot.set_focus(focus)
