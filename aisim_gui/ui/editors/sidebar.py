"""The sidebar's two trees: the chip's hierarchy, and the library of bundled files."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeView, QTreeWidget, QTreeWidgetItem

from aisim_gui.design.chip import Chip
from aisim_gui.design.library import library
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Ints
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.styling import ui_font

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_NO_PARENT = QModelIndex()
_MAX_UNBUNDLED_ROWS = 400
_SECTION_TITLES = {
    "tour": "Guided tours",
    "topology": "Topologies",
    "system": "Systems",
    "workload": "Workloads",
    "model": "Models",
}


class _BlockModel(QAbstractItemModel):
    """A tree model that reads the floorplan's blocks on demand, so that a large chip costs nothing until expanded.

    Qt visits every row of an expanded item, so a very long list of children is split into bundles. A bundle's id is the
    id of its first block plus the total number of blocks.
    """

    def __init__(self, chip: Chip, view: QTreeView) -> None:
        super().__init__(view)
        self.chip, self._plan, self._view = chip, chip.floorplan, view
        self._count = len(self._plan.parent)

    def block_at(self, index: Index) -> int | None:
        return index.internalId() if index.internalId() < self._count else None

    def index_of(self, block: int) -> QModelIndex:
        if block == ROOT:
            return QModelIndex()
        row, size = int(self._plan.row[block]), self._bundle_size(self._plan.parent[block])
        return self.createIndex(row % size if size else row, 0, int(block))

    def index(self, row: int, column: int, parent: Index = _NO_PARENT) -> QModelIndex:
        ids, offset = self._children(parent.internalId())
        return self.createIndex(row, column, int(ids[row]) + offset) if 0 <= row < len(ids) else QModelIndex()

    def parent(self, child: Index = _NO_PARENT) -> QModelIndex:  # type: ignore[override]  # Qt overloads the name
        is_bundle, block = divmod(child.internalId(), self._count)
        group = self._plan.parent[block]
        if is_bundle or not (size := self._bundle_size(group)):
            return self.index_of(group)
        row = int(self._plan.row[block]) // size
        return self.createIndex(row, 0, int(self._plan.children(group)[row * size]) + self._count)

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.column() > 0 else len(self._children(parent.internalId())[0])

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return 2

    def _bundle_size(self, group: int) -> int:
        count = self._plan.child_count[group]
        return 0 if count <= _MAX_UNBUNDLED_ROWS else 100 if count <= 100 * _MAX_UNBUNDLED_ROWS else 1000

    def _children(self, number: int) -> tuple[Ints, int]:
        """Return an item's child blocks, and the offset that turns them into ids. A bundle is listed by its first
        block.
        """
        if number >= self._count:
            group, row = self._plan.parent[number - self._count], self._plan.row[number - self._count]
            return self._plan.children(group)[row : row + self._bundle_size(group)], 0
        size = self._bundle_size(number)
        return self._plan.children(number)[:: size or 1], self._count if size else 0

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        plan, block = self._plan, self.block_at(index)
        if index.column() == 0:
            if role == Role.DisplayRole:
                ends = self._children(index.internalId())[0][[0, -1]] if block is None else [block]
                return " … ".join(map(plan.short_name, ends))
            return tooltip(plan.names[block]) if role == Role.ToolTipRole and block is not None else None
        if role == Role.DisplayRole and block is not None and plan.place[block] >= 0:
            kind = self.chip.fabric.nodes[plan.place[block]].spec.kind
            return "" if plan.short_name(block).startswith(kind) else kind
        if role == Role.ForegroundRole:
            return self._view.palette().placeholderText()
        return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter if role == Role.TextAlignmentRole else None


class HierarchyTree(QTreeView):
    chosen = Signal()

    def __init__(self, runs: RunController, selection: Selection) -> None:
        super().__init__()
        self._runs, self._selection = runs, selection
        self._blocks: _BlockModel | None = None
        self._is_syncing = False
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setAccessibleName("Hierarchy")
        self._runs.chip_changed.connect(self._show_chip)
        self._selection.changed.connect(self._follow_selection)
        self._show_chip()
        self._follow_selection()

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        # Qt also makes the first row current when the tree gains the focus, without selecting it.
        if self._is_syncing or not current.isValid() or self._runs.chip is None:
            return
        if previous.isValid() or self.selectionModel().isSelected(current):
            self._choose(current)

    def _choose(self, index: Index) -> None:
        if self._runs.chip and self._blocks and (block := self._blocks.block_at(index)) is not None:
            self._selection.select(**self._runs.chip.subject_of(block))
            self.chosen.emit()

    def _show_chip(self) -> None:
        if (chip := self._runs.chip) is None:
            return
        if self._blocks and self._blocks.chip.floorplan.identity == chip.floorplan.identity:
            self._blocks.chip = chip  # reusing the model keeps the expanded rows
            return
        previous, self._blocks = self._blocks, _BlockModel(chip, self)
        self.setModel(self._blocks)
        self.verticalScrollBar().setValue(0)
        if previous is None:
            self.clicked.connect(self._choose)
        else:
            previous.deleteLater()
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().resizeSection(1, 58)
        if len(top := chip.floorplan.children(ROOT)) <= 2:
            self.expand(self._blocks.index_of(top[0]))

    def _follow_selection(self) -> None:
        chip, selection = self._runs.chip, self._selection
        if chip is None or self._blocks is None:
            return
        block = chip.floorplan.group_named.get(selection.group or "", ROOT)
        if selection.place is not None and chip.fabric.is_node(selection.place):
            block = chip.floorplan.block_of_node[selection.place]
        self._is_syncing = True
        self.setCurrentIndex(self._blocks.index_of(block))
        self._is_syncing = False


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
        for shelf, title in _SECTION_TITLES.items():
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
