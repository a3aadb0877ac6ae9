"""The workload's table: its rows as Qt sees them, the editors of its cells, and the columns that fit."""

from functools import partial
from typing import Any, cast

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSignalBlocker,
    Qt,
    QTimer,
)
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from aisim_gui.spec.core.columns import Ints
from aisim_gui.ui.charts.grid_painter import Cell, Grid, GridColumn, GridRow, paint_grid
from aisim_gui.ui.panels.workload.editors import Editor, KeyChoice, editor_for, show_text
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import Figure
from aisim_gui.ui.widgets.key_edit import KeyEdit
from aisim_gui.ui.widgets.styling import selected_colour
from aisim_gui.ui.widgets.theme import Theme, blended
from aisim_gui.viewmodel.workload.entry_cells import (
    COLUMNS,
    DATA_COLUMNS,
    OUTCOME_COLUMNS,
    OUTCOME_HELP,
    data_rows,
    has_priorities,
    path_in_column,
)
from aisim_gui.viewmodel.workload.fields import OTHER
from aisim_gui.viewmodel.workload.mistakes import Mistake, mistake_in_column
from aisim_gui.viewmodel.workload.table import WorkloadModel

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_NO_PARENT = QModelIndex()
_TITLES = COLUMNS | OUTCOME_COLUMNS
_COLUMNS = tuple(_TITLES)
_WIDTHS_PX = dict(zip(_COLUMNS, (88, 116, 92, 92, 112, 70, 82, 58, 170, 50, 66, 68, 76), strict=True))
_ALIGNMENTS = {
    column: Qt.AlignmentFlag.AlignVCenter
    | (Qt.AlignmentFlag.AlignRight if column in OUTCOME_COLUMNS else Qt.AlignmentFlag.AlignLeft)
    for column in _COLUMNS
}
_CELL_FLAGS = Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemNeverHasChildren
_FIELD_FLAGS = _CELL_FLAGS | Qt.ItemFlag.ItemIsEditable
_FIXED = ("nbytes", "at_ns", "priority", *OUTCOME_COLUMNS)  # the other columns share the spare width
_OPTIONAL = ("at_ns", "formula_ns", OTHER)  # shown in this order, as room allows
_MIN_EDITOR_PX, _PADDING_PX = 230, 3
_MAX_FIGURE_ROWS = 16


class EntryRows(QAbstractTableModel):
    """Presents a `WorkloadModel` to Qt. Its rows change only between Qt's begin and end calls."""

    def __init__(self, model: WorkloadModel, theme: Theme) -> None:
        super().__init__()
        self.theme, self._model, self._entries = theme, model, model.workload.entries
        self._order: Ints | None = None  # the entry in each row, or None for the workload's own order
        model.sorted.connect(self._reorder)
        model.mistakes_changed.connect(self._repaint)

    def entries_in(self, rows: Any) -> Any:
        return rows if self._order is None else self._order[rows]

    def row_of(self, entry: int) -> int:
        return entry if self._order is None else int(np.argmax(self._order == entry))

    def refresh(self) -> None:
        entries = self._model.workload.entries
        if len(entries) == len(self._entries):  # a reset would lose the cell that the user is on
            self._entries = entries
            self._repaint()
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
        return len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        column = _COLUMNS[section] if orientation == Qt.Orientation.Horizontal else ""
        if role == Role.ToolTipRole and column in OUTCOME_HELP:
            return tooltip(_TITLES[column], OUTCOME_HELP[column])
        if role == Role.TextAlignmentRole:
            return _ALIGNMENTS.get(column)
        return _TITLES.get(column) if role == Role.DisplayRole else None

    def field_at(self, index: Index) -> tuple[int, str | None]:
        """Return the position of a cell's entry, and the field that the cell edits, if any."""
        position, column = int(self.entries_in(index.row())), _COLUMNS[index.column()]
        is_field = column in COLUMNS and position < len(self._model.workload.entries)
        return position, path_in_column(self._model.entry_at(position), column) if is_field else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        # Qt asks for the flags of every selected cell, so an entry is not read here.
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        return _FIELD_FLAGS if _COLUMNS[index.column()] in COLUMNS else _CELL_FLAGS

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        position, column = int(self.entries_in(index.row())), _COLUMNS[index.column()]
        if position >= len(self._model.workload.entries):
            return None
        if role == Role.DisplayRole:
            return self.text(position, column)
        if role == Role.EditRole:
            return self._model.text_at(position, path) if (path := self.field_at(index)[1]) else ""
        if role != Role.ToolTipRole:
            return None
        if mistake := self._mistake(position, column):
            return tooltip(mistake.message)
        lines = self.text(position, column).replace("}, {", "},\n{").splitlines()[:30]
        return tooltip(_TITLES[column], *lines) if lines else None

    def cell_at(self, index: Index) -> tuple[str, bool]:
        """Return a cell's text, and whether it holds a mistake."""
        position, column = int(self.entries_in(index.row())), _COLUMNS[index.column()]
        if position >= len(self._model.workload.entries):
            return "", False
        return self.text(position, column), self._mistake(position, column) is not None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        position, path = self.field_at(index)
        return path is not None and self._model.edit(position, path, value)

    def text(self, position: int, column: str) -> str:
        if column in OUTCOME_COLUMNS:
            return outcome.text(column) if (outcome := self._model.outcome(position)) else ""
        return self._model.cell_text(position, column)

    def _mistake(self, position: int, column: str) -> Mistake | None:
        mistakes = self._model.mistakes(position) if column in COLUMNS else {}
        return mistake_in_column(mistakes, self._model.entry_at(position), column) if mistakes else None

    def _repaint(self) -> None:
        self.dataChanged.emit(self.index(0, 0), self.index(len(self._entries) - 1, len(_COLUMNS) - 1))


class _CellEditors(QStyledItemDelegate):
    def __init__(self, model: WorkloadModel, rows: EntryRows, parent: QWidget) -> None:
        super().__init__(parent)
        self._model, self._rows = model, rows

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        """Draw a cell over the row's background. Qt's own method is slow, as it calls into Python for seven roles."""
        theme, (text, is_mistake), column = self._rows.theme, self._rows.cell_at(index), _COLUMNS[index.column()]
        area, ink = option.rect, theme.muted if column in OUTCOME_COLUMNS else theme.text
        if is_mistake:
            painter.fillRect(area, blended(theme.error, theme.panel, 0.16))
            ink = theme.error
        elif QStyle.StateFlag.State_Selected in option.state:
            painter.fillRect(area, selected_colour(theme))
            ink = theme.text
        if text:
            area = area.adjusted(_PADDING_PX, 0, -_PADDING_PX, 0)
            painter.setPen(QColor(ink))
            text = painter.fontMetrics().elidedText(text.replace("\n", " "), Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area, _ALIGNMENTS[column], text)

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        position, path = self._rows.field_at(index)
        assert path
        editor: Editor = editor_for(self._model, position, path, parent, lambda: self._finish(editor))
        if isinstance(editor, KeyChoice):
            QTimer.singleShot(0, editor, editor.showPopup)
        elif path == "after":
            QTimer.singleShot(0, editor, editor.show_options)
        return editor

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, index: Index) -> None:
        area = QRect(option.rect)
        if isinstance(editor, KeyEdit) and editor.field.is_wide:
            area.setWidth(max(area.width(), _MIN_EDITOR_PX))
        editor.setGeometry(area)

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        show_text(cast(Editor, editor), index.data(Role.EditRole))

    def setModelData(self, editor: QWidget, model: Any, index: Index) -> None:
        self._rows.setData(index, cast(Editor, editor).text())

    def _finish(self, editor: Editor) -> None:
        self.commitData.emit(editor)
        self.closeEditor.emit(editor)


class EntryTable(QTableView):
    """`marked` is the position of the entry that the detail form shows."""

    def __init__(self, model: WorkloadModel, theme: Theme) -> None:
        super().__init__()
        self.rows, self.marked, self._model = EntryRows(model, theme), 0, model
        self.setModel(self.rows)
        self.setItemDelegate(_CellEditors(model, self.rows, self))
        self.setAccessibleName("Workload")
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(25)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        # With the table's selection model, each repaint of the header would check every selected row for each column.
        header.setSelectionModel(QItemSelectionModel(self.rows, self))
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self.scrollToTop)
        self.setSortingEnabled(True)
        for signal in (self.rows.modelReset, self.rows.dataChanged, self.rows.rowsInserted):
            signal.connect(self._follow_priorities)

    def chosen_entries(self) -> list[int]:
        spans = self.selectionModel().selection().toList()
        rows = np.concatenate([np.arange(0), *(np.arange(span.top(), span.bottom() + 1) for span in spans)])
        return list(np.unique(self.rows.entries_in(rows)).tolist())

    def edit(self, index: Index, *how: Any) -> Any:
        """Open a cell's editor, unless its entry has nothing to edit there."""
        return super().edit(index, *how) if index.isValid() and self.rows.field_at(index)[1] else False

    def figure(self, theme: Theme) -> Figure | None:
        workload, count = self._model.workload, self.rows.rowCount()
        if not count:
            return None
        columns = self._needed_columns()
        rows = [
            GridRow([Cell(self.rows.text(int(self.rows.entries_in(row)), column)) for column in columns])
            for row in range(min(count, _MAX_FIGURE_ROWS))
        ]
        grid = Grid([GridColumn(_TITLES[column], least_px=_WIDTHS_PX[column] + 20) for column in columns], rows)
        subtitle = f"The first {len(rows)} of {count:,} entries" if count > len(rows) else workload.description
        data = partial(data_rows, workload.entries, self._model.result)
        return Figure("Workload", subtitle, partial(paint_grid, grid, theme), DATA_COLUMNS, data)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.fit_columns()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.marked < self.rows.rowCount():
            row = self.rows.row_of(self.marked)
            with QPainter(self.viewport()) as painter:
                painter.fillRect(
                    0, self.rowViewportPosition(row), 2, self.rowHeight(row), QColor(self.rows.theme.accent)
                )

    def _needed_columns(self) -> list[str]:
        left_out = (*_OPTIONAL, *["priority"] * (not has_priorities(self._model.workload.entries)))
        return [column for column in _COLUMNS if column not in left_out]

    def _follow_priorities(self) -> None:
        if self.isColumnHidden(_COLUMNS.index("priority")) == has_priorities(self._model.workload.entries):
            self.fit_columns()

    def fit_columns(self) -> None:
        widths = {column: self.rows.theme.type_px(width_px) for column, width_px in _WIDTHS_PX.items()}
        shown, room_px = self._needed_columns(), self.viewport().width()
        for column in _OPTIONAL:
            # Ids and globs are often long, so an optional column must leave them some room.
            shown += [column] * (sum(map(widths.__getitem__, [*shown, column])) + 60 <= room_px)
        fixed_px = sum(widths[column] for column in shown if column in _FIXED)
        scale = max((room_px - fixed_px) / sum(widths[column] for column in shown if column not in _FIXED), 0.75)
        with QSignalBlocker(self.horizontalHeader()):  # the view would answer from a timer, and paint a second time
            for number, column in enumerate(_COLUMNS):
                self.setColumnHidden(number, column not in shown)
                self.setColumnWidth(number, int(widths[column] * (1 if column in _FIXED else scale)))
        self.updateGeometries()
        self.updateEditorGeometries()
        self.viewport().update()
