"""The Ledger view: a table of accuracy records, and the selected record's error in each test case."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHBoxLayout, QTreeWidgetItem, QWidget

from aisim_gui.kernels.ledger import ClaimRecord, ledger_path, read_ledger
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import counted
from aisim_gui.ui.charts.header import Header, side_by_side, with_header
from aisim_gui.ui.charts.table import TextTable
from aisim_gui.ui.panels.kernel_lab.limit_plot import LimitPlot, Reading, format_error
from aisim_gui.ui.panels.readouts import Readouts
from aisim_gui.ui.widgets.basic import column, tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme

_MAX_RECORDS_SHOWN = 1000
_COLUMNS = ("Result", "Kernel", "Input", "Reference", "Claim", "Max error", "Ceiling", "Verified (UTC)")


class LedgerView(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.records: list[ClaimRecord] = []
        self.summary = ""
        self.plot, self.header, self.readouts = LimitPlot(theme, format_error, "Ceiling"), Header(), Readouts(theme)
        self.table = TextTable("Accuracy ledger", _COLUMNS, (5, 6, 7), self._records_data)
        self.table.figure_subject = "other"
        self.table.currentItemChanged.connect(self._show_cases)
        side_by_side(body := QWidget(), (self.table, 5), (with_header(self.header, self.plot), 3))
        body.setContentsMargins(6, 0, 6, 8)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(column((self.readouts, 0), (body, 1)))

    def show_ledger(self, theme: Theme) -> None:
        """Read the ledger, and list its records, newest first."""
        self.plot.set_theme(theme)
        self.readouts.set_theme(theme)
        self.readouts.show_cards([])
        self.table.clear()
        try:
            ledger = read_ledger(ledger_path())
        except InputError as error:
            self.records, self.summary = [], ""
            self.plot.set_message(str(error))
            return
        self.records = ledger.records[::-1][:_MAX_RECORDS_SHOWN]
        damaged = f"; {counted(len(ledger.damaged), 'damaged line')} skipped" * bool(ledger.damaged)
        self.summary = f"{counted(len(ledger.records), 'record')} in {ledger.path}{damaged}"
        for record in self.records:
            evidence, is_stale = record.evidence, record.is_stale
            errors = (
                "none" if each is None else format_error(each) for each in (evidence.measured_worst, evidence.bound)
            )
            names = (
                record.kernel_ref,
                record.dtypes[0],
                evidence.reference.partition("@")[0],
                record.claim.removeprefix("max_"),
            )
            when = record.verified_at[:16].replace("T", " ")
            item = self.table.add_row([record.result + ", stale" * is_stale, *names, *errors, when])
            item.setForeground(
                0,
                QColor(
                    theme.muted if is_stale else theme.error if record.result == "fail" else theme.sources["silicon"]
                ),
            )
            changed = "The kernel has changed since this record was made." * is_stale
            item.setData(
                1, Qt.ItemDataRole.ToolTipRole, tooltip(record.kernel_revision_hash, changed, evidence.harness)
            )
        self.table.setVisible(bool(self.records))
        if first := self.table.topLevelItem(0):
            self.table.setCurrentItem(first)
            self._show_counts(ledger.records)
        else:
            self.plot.set_message("The ledger is empty. Press Verify to compare each kernel with a float64 reference.")

    def _show_counts(self, records: list[ClaimRecord]) -> None:
        latest = {(each.kernel_ref, each.dtypes, each.claim): each for each in records}.values()
        current = [each.result for each in latest if not each.is_stale]
        self.readouts.show_cards(
            [
                (f"{current.count('pass'):,} pass", "claims within their ceiling, by the newest record of each"),
                (f"{current.count('fail'):,} fail", "claims over their ceiling"),
                (f"{len(latest) - len(current):,} stale", "claims whose kernel has changed since"),
            ]
        )

    def _records_data(self) -> FigureData:
        names = "result", "is_stale", "kernel", "input", "reference", "claim", "max_error", "ceiling", "verified_at"
        return names, (
            (
                *(each.result, each.is_stale, each.kernel_ref, each.dtypes[0], each.evidence.reference, each.claim),
                *(each.evidence.measured_worst, each.evidence.bound, each.verified_at),
            )
            for each in self.records
        )

    def _show_cases(self, item: QTreeWidgetItem | None) -> None:
        if item is not None:
            record, theme = self.records[self.table.indexOfTopLevelItem(item)], self.plot.theme
            evidence, key = record.evidence, "abs" if record.claim == "max_absolute" else "rel"
            self.plot.show_readings(
                [Reading(each.case, getattr(each, key), evidence.bound, each.fault or "") for each in evidence.cases]
            )
            self.plot.bottom.title = "Absolute error" if key == "abs" else "Relative error"
            self.plot.figure_title = f"Error of {record.kernel_ref} in each test case"
            self.header.set_text(record.kernel_ref, f"{evidence.metric} on {evidence.adapter}")
            self.header.legend.set_entries([("error", theme.change_ramp[0]), ("ceiling", theme.change_ramp[-1])])
