"""The Workload panel: an editable table of the workload's entries."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QAction, QColor, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QTableView, QToolButton, QVBoxLayout

from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.workload.entries import Entries, Entry
from aisim_gui.ui.widgets.basic import ElidedLabel, tooltip
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.workload.entry_cells import COLUMNS, cell_text, outcome_texts
from aisim_gui.viewmodel.workload.table import WorkloadModel

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_NO_PARENT = QModelIndex()
_HEADINGS = (*COLUMNS.values(), "Actual", "Formula")
_BUTTON_TEXTS = {  # by command id
    "remove": "Remove selected",
    "clear": "Remove all",
    "undo": "Undo",
    "redo": "Redo",
    "save-workload": "Save as…",
}
_WIDTHS_PX = (110, 110, 190, 190, 80, 70, 90, 0, 130, 130)


@lru_cache(1)  # every cell of a row needs the entry, and a CSV row is parsed on each access
def _entry_in(entries: Entries, position: int) -> Entry:
    return entries[position]


class _EntryTableModel(QAbstractTableModel):
    """Presents a `WorkloadModel` to Qt. Its rows change only between Qt's begin and end calls."""

    def __init__(self, model: WorkloadModel, theme: Theme) -> None:
        super().__init__()
        self.theme, self._model, self._entries = theme, model, model.workload.entries
        self._order: Ints | None = None  # the entry in each row, or None for the workload's own order
        model.sorted.connect(self._reorder)

    def entries_in(self, rows: Any) -> Any:
        return rows if self._order is None else self._order[rows]

    def row_of(self, entry: int) -> int:
        return entry if self._order is None else int(np.argmax(self._order == entry))

    def refresh(self) -> None:
        entries = self._model.workload.entries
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
        self._model.update_order()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._model.sort(column, descending=order == Qt.SortOrder.DescendingOrder)

    def _reorder(self) -> None:
        order = self._model.order
        as_written = np.arange(len(self._entries))
        wanted = as_written if order is None else order
        if len(wanted) == len(as_written) and not np.array_equal(wanted, self.entries_in(as_written)):
            self.beginResetModel()
            self._order = order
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
        entry = int(self.entries_in(index.row()))
        if is_outcome:
            result = self._model.result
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
        return self._model.edit(int(self.entries_in(index.row())), index.column(), value)


class WorkloadTable(Panel):
    def __init__(self, model: WorkloadModel, theme: Theme) -> None:
        super().__init__()
        self.model, self._rows = model, _EntryTableModel(model, theme)
        self.view = QTableView()
        self.view.setModel(self._rows)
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
        # With the table's selection model, each repaint of the header would check every selected row for each column.
        header.setSelectionModel(QItemSelectionModel(self._rows, self))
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
        self.view.selectionModel().selectionChanged.connect(self.commands_changed)
        model.sorted.connect(self._refresh)
        model.changed.connect(self._refresh)
        model.selection_changed.connect(self._follow_selection)
        self._refresh()

    def commands(self) -> Iterator[Command]:
        model = self.model
        yield Command(
            "remove",
            "Remove selected transactions",
            "Del",
            lambda: model.remove(self.chosen_entries()),
            self.view.selectionModel().hasSelection,
        )
        yield Command(
            "clear",
            "Remove all transactions",
            "",
            lambda: model.remove(range(len(model.workload.entries))),
            lambda: model.workload.entries,
        )

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        for name, text in _BUTTON_TEXTS.items():
            actions[name].setIconText(text)
            button = QToolButton()
            button.setDefaultAction(actions[name])
            self._buttons.addWidget(button)

    def set_theme(self, theme: Theme) -> None:
        self._rows.theme = theme

    def chosen_entries(self) -> list[int]:
        spans = self.view.selectionModel().selection().toList()
        rows = np.concatenate([np.arange(0), *(np.arange(span.top(), span.bottom() + 1) for span in spans)])
        return list(np.unique(self._rows.entries_in(rows)).tolist())

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.view.scrollTo(self.view.currentIndex())

    def _refresh(self) -> None:
        self._rows.refresh()
        self._show_hint()
        self._follow_selection()

    def _show_hint(self) -> None:
        workload = self.model.workload
        editing = "Sorting…" if self.model.is_sorting else "Double-click a cell to edit it. Click a heading to sort."
        empty = "No transactions yet. Click a source on the chip, point at a target, and press Enter."
        self._hint.setText("  ·  ".join(filter(None, (workload.description, editing))) if workload.entries else empty)

    def _select_row(self, current: QModelIndex) -> None:
        if current.isValid():
            self.model.select(self._rows.entries_in(current.row()))

    def _follow_selection(self) -> None:
        if (entry := self.model.selected_entry) is None:
            if not self.model.has_selected_transaction:
                self.view.selectionModel().clear()
        elif (row := self._rows.row_of(entry)) != self.view.currentIndex().row():
            flags = QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows
            self.view.selectionModel().setCurrentIndex(self._rows.index(row, 0), flags)
