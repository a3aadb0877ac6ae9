"""The left side: the chip's hierarchy, and the library of bundled files."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeView, QTreeWidget, QTreeWidgetItem

from aisim_gui.fabric.floorplan import ROOT
from aisim_gui.study.chip import Chip
from aisim_gui.study.library import library
from aisim_gui.study.session import Session
from aisim_gui.ui.styling import ui_font
from aisim_gui.ui.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_NO_PARENT = QModelIndex()
_SHELF_TITLES = {"topology": "Topologies", "system": "Systems", "workload": "Workloads", "model": "Models"}


class _Blocks(QAbstractItemModel):
    """Reads the floorplan's blocks where they are, so a large chip costs nothing until it is unfolded."""

    def __init__(self, chip: Chip, view: QTreeView) -> None:
        super().__init__(view)
        self._chip, self._blocks, self._view = chip, chip.floorplan.blocks, view
        self._row_of = {child: row for block in self._blocks for row, child in enumerate(block.children)}

    def index_of(self, block: int) -> QModelIndex:
        return QModelIndex() if block == ROOT else self.createIndex(self._row_of[block], 0, block)

    def index(self, row: int, column: int, parent: Index = _NO_PARENT) -> QModelIndex:
        children = self._blocks[parent.internalId()].children
        return self.createIndex(row, column, children[row]) if 0 <= row < len(children) else QModelIndex()

    def parent(self, child: Index = _NO_PARENT) -> QModelIndex:  # type: ignore[override]  # Qt overloads the name
        return self.index_of(self._blocks[child.internalId()].parent)

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.column() > 0 else len(self._blocks[parent.internalId()].children)

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return 2

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        block = self._blocks[index.internalId()]
        if index.column() == 0:
            return (
                block.short_name
                if role == Role.DisplayRole
                else tooltip(block.name)
                if role == Role.ToolTipRole
                else None
            )
        if role == Role.DisplayRole and block.place is not None:
            kind = self._chip.fabric.nodes[block.place].spec.kind
            return "" if block.short_name.startswith(kind) else kind
        if role == Role.ForegroundRole:
            return self._view.palette().placeholderText()
        return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter if role == Role.TextAlignmentRole else None


class HierarchyTree(QTreeView):
    chosen = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._blocks: _Blocks | None = None
        self._following = False
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setAccessibleName("Hierarchy")
        session.chip_changed.connect(self._show_chip)
        session.selection.changed.connect(self._follow_selection)
        self._show_chip()
        self._follow_selection()

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        # Qt also makes the first row current when the tree gains the focus, without selecting it.
        if self._following or not current.isValid() or self._session.chip is None:
            return
        if previous.isValid() or self.selectionModel().isSelected(current):
            self._choose(current)

    def _choose(self, index: Index) -> None:
        assert self._session.chip is not None
        block = self._session.chip.floorplan.blocks[index.internalId()]
        self._session.selection.select(place=block.place, group=block.name if block.place is None else None)
        self.chosen.emit()

    def _show_chip(self) -> None:
        if (chip := self._session.chip) is None:
            return
        earlier, self._blocks = self._blocks, _Blocks(chip, self)
        self.setModel(self._blocks)
        if earlier is None:
            self.clicked.connect(self._choose)
        else:
            earlier.deleteLater()
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().resizeSection(1, 58)
        if len(top := chip.floorplan.blocks[ROOT].children) <= 2:
            self.expand(self._blocks.index_of(top[0]))

    def _follow_selection(self) -> None:
        chip, selection = self._session.chip, self._session.selection
        if chip is None or self._blocks is None:
            return
        block = chip.floorplan.group_named.get(selection.group or "", ROOT)
        if selection.place is not None and chip.fabric.is_node(selection.place):
            block = chip.floorplan.block_of_node[selection.place]
        self._following = True
        self.setCurrentIndex(self._blocks.index_of(block))
        self._following = False


class LibraryTree(QTreeWidget):
    chosen = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        self.setHeaderHidden(True)
        self.setIndentation(12)
        self.setAccessibleName("Library")
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self.topLevelItemCount():
            return
        for shelf, title in _SHELF_TITLES.items():
            heading = QTreeWidgetItem(self, [title])
            heading.setFont(0, ui_font(bold=True))
            heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
            for item in library():
                if item.shelf == shelf:
                    row = QTreeWidgetItem(heading, [item.name])
                    row.setData(0, Role.UserRole, str(item.path))
                    row.setToolTip(0, tooltip(item.name, item.description))
        self.expandAll()

    def _choose(self, row: QTreeWidgetItem) -> None:
        if path := row.data(0, Role.UserRole):
            self.chosen.emit(Path(path))
