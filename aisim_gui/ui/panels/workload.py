"""The list of transactions, editable in place."""

from functools import lru_cache
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QAction, QColor, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QTableView, QToolButton, QVBoxLayout, QWidget

from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.workload.entries import Entries, Entry
from aisim_gui.study.session import Session
from aisim_gui.ui.widgets.basic import ElidedLabel, tooltip
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.entry_cells import COLUMNS, cell_text, edited_keys, outcome_texts
from aisim_gui.viewmodel.entry_order import order_by_cell, order_by_mean
from aisim_gui.workers.runner import InlineRunner

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_NO_PARENT = QModelIndex()
_HEADINGS = (*COLUMNS.values(), "Actual", "Formula")
_MOST_SORTED_HERE = 300
_WIDTHS_PX = (110, 110, 190, 190, 80, 70, 90, 0, 130, 130)


@lru_cache(1)  # each cell of a row asks for it, and a table's row would be read anew
def _entry_in(entries: Entries, position: int) -> Entry:
    return entries[position]


class _Entries(QAbstractTableModel):
    sorted = Signal()

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self._session = session
        self._entries = session.document.draft.workload.entries
        self._sorting, self._sorted_by, self._descending = session.jobs.new_slot(), -1, False
        self._order: Ints | None = None  # the entry in each row, unless they stand as in the workload
        self._sorted: object = None  # what that order is of

    @property
    def is_sorting(self) -> bool:
        return self._sorting.job is not None

    def entries_in(self, rows: Any) -> Any:
        return rows if self._order is None else self._order[rows]

    def row_of(self, entry: int) -> int:
        return entry if self._order is None else int(np.argmax(self._order == entry))

    def refresh(self) -> None:
        entries = self._session.document.draft.workload.entries
        if len(entries) == len(self._entries):  # a reset would lose the cell that the user is on
            self._entries = entries
            self.dataChanged.emit(self.index(0, 0), self.index(len(entries) - 1, len(_HEADINGS) - 1))
        else:
            self.beginResetModel()
            if self._order is not None:
                self._order = np.append(
                    self._order[self._order < len(entries)], np.arange(len(self._order), len(entries))
                )
            self._entries = entries
            self.endResetModel()
        self._sort_again()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorted_by, self._descending, self._sorted = column, order == Qt.SortOrder.DescendingOrder, None
        self._sorting.stop()
        if column < 0:
            self._reorder(None)
        self._sort_again()

    def _sort_again(self) -> None:
        """A large table is sorted in the worker, and keeps its order until then."""
        session, column, workload = self._session, self._sorted_by, self._session.document.draft.workload
        subject = session.runs.result if column >= len(COLUMNS) else workload
        if column < 0 or self._sorted is subject:
            return
        runner = session.jobs.runner if len(self._entries) > _MOST_SORTED_HERE else InlineRunner()
        if column < len(COLUMNS):
            job = runner.submit(order_by_cell, workload, list(COLUMNS)[column], self._descending, shared=(workload,))
        elif session.runs.result and session.runs.current:
            table = session.runs.result.trace.transactions
            times_ns = (table.total_ns, table.formula_ns)[column - len(COLUMNS)]
            job = runner.submit(order_by_mean, table.entry, times_ns, len(self._entries), self._descending)
        else:
            return
        self._sorted = subject
        self._sorting.follow(job, self._reorder, session.jobs.report)

    def _reorder(self, order: Ints | None) -> None:
        as_written = np.arange(len(self._entries))
        wanted = as_written if order is None else order
        if len(wanted) == len(as_written) and not np.array_equal(wanted, self.entries_in(as_written)):
            self.beginResetModel()
            self._order = order
            self.endResetModel()
        self.sorted.emit()

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self._entries)

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return len(_HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        return _HEADINGS[section] if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | (
            Qt.ItemFlag.ItemIsEditable if index.column() < len(COLUMNS) else Qt.ItemFlag.NoItemFlags
        )

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        is_outcome = index.column() >= len(COLUMNS)
        if role == Role.ForegroundRole and is_outcome:
            return QColor(self.theme.muted)
        if role not in (Role.DisplayRole, Role.EditRole, Role.ToolTipRole):
            return None
        entry = int(self.entries_in(index.row()))
        if is_outcome:
            result = self._session.runs.result if self._session.runs.current else None
            text = outcome_texts(result, entry)[index.column() - len(COLUMNS)] if result else ""
        else:
            text = cell_text(
                _entry_in(self._entries, entry), list(COLUMNS)[index.column()], for_editing=role == Role.EditRole
            )
        if role == Role.ToolTipRole:
            return (
                tooltip(_HEADINGS[index.column()], *text.replace("}, {", "},\n{").splitlines()[:30]) if text else None
            )
        return text

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if value == self.data(index, Role.EditRole):
            return False
        try:
            entry = int(self.entries_in(index.row()))
            self._session.document.change(
                entry, edited_keys(self._entries[entry], list(COLUMNS)[index.column()], value)
            )
        except InputError as error:
            self._session.jobs.report(error.problems)
            return False
        return True


class WorkloadTable(QWidget):
    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        self._session = session
        self._model = _Entries(session, theme)
        self.view = QTableView()
        self.view.setModel(self._model)
        self.view.setAccessibleName("Workload")
        self.view.setShowGrid(False)
        self.view.setWordWrap(False)
        self.view.setAlternatingRowColors(True)
        self.view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.view.verticalHeader().hide()
        self.view.verticalHeader().setDefaultSectionSize(25)
        header = self.view.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        # With the table's own, the header would ask every selected row about each column, whenever it is painted.
        header.setSelectionModel(QItemSelectionModel(self._model, self))
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        self.view.setSortingEnabled(True)
        for column, width_px in enumerate(_WIDTHS_PX):
            if width_px:
                header.resizeSection(column, width_px)
            else:
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        self._hint, self._buttons = ElidedLabel("muted"), QHBoxLayout()
        self._buttons.addWidget(self._hint, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 4, 10, 4)
        layout.setSpacing(2)
        layout.addLayout(self._buttons)
        layout.addWidget(self.view)
        self.view.selectionModel().currentRowChanged.connect(self._select_row)
        header.sortIndicatorChanged.connect(self._show_hint)
        header.sortIndicatorChanged.connect(self.view.scrollToTop)
        self._model.sorted.connect(self._refresh)
        session.document.workload_changed.connect(self._refresh)
        session.runs.result_changed.connect(self._refresh)
        session.selection.changed.connect(self._follow_selection)
        self._refresh()

    def add_buttons(self, *actions: QAction) -> None:
        for action in actions:
            button = QToolButton()
            button.setDefaultAction(action)
            self._buttons.addWidget(button)

    def set_theme(self, theme: Theme) -> None:
        self._model.theme = theme

    @property
    def is_sorting(self) -> bool:
        return self._model.is_sorting

    def chosen_entries(self) -> list[int]:
        spans = self.view.selectionModel().selection().toList()
        rows = np.concatenate([np.arange(0), *(np.arange(span.top(), span.bottom() + 1) for span in spans)])
        return list(np.unique(self._model.entries_in(rows)).tolist())

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.view.scrollTo(self.view.currentIndex())

    def _refresh(self) -> None:
        self._model.refresh()
        self._show_hint()
        self._follow_selection()

    def _show_hint(self) -> None:
        workload = self._session.document.draft.workload
        editing = "Sorting…" if self.is_sorting else "Double-click a cell to edit it. Click a heading to sort."
        empty = "No transactions yet. Click a source on the chip, point at a target, and press Enter."
        self._hint.setText("  ·  ".join(filter(None, (workload.description, editing))) if workload.entries else empty)

    def _selected_entry(self) -> int | None:
        result, name = self._session.runs.result, self._session.selection.transaction
        if result is None or not self._session.runs.current or name not in result.position_of:
            return None
        return int(result.trace.transactions.entry[result.position_of[name]])

    def _select_row(self, current: QModelIndex) -> None:
        result, entry = self._session.runs.result, self._model.entries_in(current.row()) if current.isValid() else None
        if result and self._session.runs.current and entry is not None and entry != self._selected_entry():
            table = result.trace.transactions
            first, end = np.searchsorted(table.entry, [entry, entry + 1])
            if first < end:
                self._session.selection.select(transaction=table.id[first + table.total_ns[first:end].argmax()])

    def _follow_selection(self) -> None:
        if (entry := self._selected_entry()) is None:
            if self._session.selection.transaction is None:
                self.view.selectionModel().clear()
        elif (row := self._model.row_of(entry)) != self.view.currentIndex().row():
            flags = QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows
            self.view.selectionModel().setCurrentIndex(self._model.index(row, 0), flags)
