"""The list of transactions, editable in place."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QAction, QColor, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QTableView, QToolButton, QVBoxLayout, QWidget

from aisim_gui.spec.errors import InputError
from aisim_gui.study.entry_cells import COLUMNS, cell_text, edited_keys, outcome_texts
from aisim_gui.study.session import Session
from aisim_gui.ui.theme import Theme
from aisim_gui.ui.widgets import ElidedLabel, tooltip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_NO_PARENT = QModelIndex()
_HEADINGS = (*COLUMNS.values(), "Actual", "Formula")
_WIDTHS_PX = (110, 110, 190, 190, 80, 70, 90, 0, 130, 130)


class _Entries(QAbstractTableModel):
    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self._session = session
        self._entries = session.draft.workload.entries

    def refresh(self) -> None:
        entries = self._session.draft.workload.entries
        if len(entries) == len(self._entries):  # a reset would lose the cell that the user is on
            self._entries = entries
            self.dataChanged.emit(self.index(0, 0), self.index(len(entries) - 1, len(_HEADINGS) - 1))
        else:
            self.beginResetModel()
            self._entries = entries
            self.endResetModel()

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
        if is_outcome:
            result = self._session.result if self._session.result_is_current else None
            text = outcome_texts(result, index.row())[index.column() - len(COLUMNS)] if result else ""
        else:
            text = cell_text(
                self._entries[index.row()], list(COLUMNS)[index.column()], for_editing=role == Role.EditRole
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
            self._session.change(
                index.row(), edited_keys(self._entries[index.row()], list(COLUMNS)[index.column()], value)
            )
        except InputError as error:
            self._session.report(error.problems)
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
        session.workload_changed.connect(self._refresh)
        session.result_changed.connect(self._refresh)
        session.selection.changed.connect(self._follow_selection)
        self._refresh()

    def add_buttons(self, *actions: QAction) -> None:
        for action in actions:
            button = QToolButton()
            button.setDefaultAction(action)
            self._buttons.addWidget(button)

    def set_theme(self, theme: Theme) -> None:
        self._model.theme = theme

    def chosen_rows(self) -> list[int]:
        return sorted(index.row() for index in self.view.selectionModel().selectedRows())

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.view.scrollTo(self.view.currentIndex())

    def _refresh(self) -> None:
        self._model.refresh()
        workload = self._session.draft.workload
        editing = "Double-click a cell to edit it."
        empty = "No transactions yet. Click a source on the chip, point at a target, and press Enter."
        self._hint.setText("  ·  ".join(filter(None, (workload.description, editing))) if workload.entries else empty)
        self._follow_selection()

    def _selected_entry(self) -> int | None:
        result, name = self._session.result, self._session.selection.transaction
        if result is None or not self._session.result_is_current or name not in result.position_of:
            return None
        return int(result.trace.transactions.entry[result.position_of[name]])

    def _select_row(self, current: QModelIndex) -> None:
        result = self._session.result
        if result and self._session.result_is_current and current.isValid() and current.row() != self._selected_entry():
            table = result.trace.transactions
            if len(rows := np.flatnonzero(table.entry == current.row())):
                self._session.selection.select(transaction=table.id[rows[table.total_ns[rows].argmax()]])

    def _follow_selection(self) -> None:
        if (row := self._selected_entry()) is None:
            if self._session.selection.transaction is None:
                self.view.selectionModel().clear()
        elif row != self.view.currentIndex().row():
            flags = QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows
            self.view.selectionModel().setCurrentIndex(self._model.index(row, 0), flags)
