"""The Ledger view: a table of accuracy records, and the selected record's error in each test case."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from aisim_gui.kernels.ledger import ClaimRecord, ledger_path, read_ledger
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import counted
from aisim_gui.ui.charts.header import Header, side_by_side, with_header
from aisim_gui.ui.panels.kernel_lab.limit_plot import LimitPlot, Reading, format_error
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.theme import Theme

_MAX_RECORDS_SHOWN = 1000
_COLUMNS = ("Result", "Kernel", "Input", "Reference", "Claim", "Max error", "Ceiling", "Verified (UTC)")


class LedgerView(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.records: list[ClaimRecord] = []
        self.summary = ""
        self.table, self.plot, self.header = QTreeWidget(), LimitPlot(theme, format_error, "Ceiling"), Header()
        self.table.setHeaderLabels(_COLUMNS)
        self.table.setRootIsDecorated(False)
        self.table.setAccessibleName("Ledger")
        self.table.currentItemChanged.connect(self._show_cases)
        side_by_side(self, (self.table, 5), (with_header(self.header, self.plot), 4))

    def show_ledger(self, theme: Theme) -> None:
        """Read the ledger, and list its records, newest first."""
        self.plot.set_theme(theme)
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
            item = QTreeWidgetItem(self.table, [record.result + ", stale" * is_stale, *names, *errors, when])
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
        for column in range(len(_COLUMNS)):
            self.table.resizeColumnToContents(column)
            self.table.setColumnWidth(column, self.table.columnWidth(column) + 10)
        self.table.setVisible(bool(self.records))
        if first := self.table.topLevelItem(0):
            self.table.setCurrentItem(first)
        else:
            self.plot.set_message("The ledger is empty. Press Verify to compare each kernel with a float64 reference.")

    def _show_cases(self, item: QTreeWidgetItem | None) -> None:
        if item is not None:
            record, theme = self.records[self.table.indexOfTopLevelItem(item)], self.plot.theme
            evidence, key = record.evidence, "abs" if record.claim == "max_absolute" else "rel"
            self.plot.show_readings(
                [Reading(each.case, getattr(each, key), evidence.bound, each.fault or "") for each in evidence.cases]
            )
            self.header.set_text(record.kernel_ref, f"{evidence.metric} on {evidence.adapter}")
            self.header.legend.set_entries([("error", theme.change_ramp[0]), ("ceiling", theme.change_ramp[-1])])
