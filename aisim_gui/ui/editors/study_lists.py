"""The sidebar's lists of the study's designs and workloads."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from PySide6.QtCore import QPoint, QSize, Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QListWidgetItem, QMenu, QToolButton, QVBoxLayout, QWidget

from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.named_inputs import InputKind
from aisim_gui.ui.widgets.basic import text_label, tooltip
from aisim_gui.ui.widgets.commands import Command

# Runs an action, and reports any InputError that it raises.
Attempt = Callable[[Callable[[], object]], object]

_MAX_ROWS = 6
_ROW_PX = 22
_ADD_COMMANDS = {
    "design": ("new-chip", "duplicate-design", "add-files"),
    "workload": ("new-workload", "duplicate-workload", "add-files"),
}


class ShortList(QListWidget):
    """A list that is as tall as its rows, up to a limit."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setProperty("role", "short")

    def add_row(self, text: str, tip: str) -> QListWidgetItem:
        row = QListWidgetItem(text)
        row.setToolTip(tip)
        row.setSizeHint(QSize(0, _ROW_PX))
        self.addItem(row)
        self.setFixedHeight(min(self.count(), _MAX_ROWS) * _ROW_PX + 2)
        return row


def titled_list(title: str, rows: QWidget, button: QWidget | None = None) -> QWidget:
    section = QWidget()
    column, heading = QVBoxLayout(section), QHBoxLayout()
    column.setContentsMargins(0, 2, 0, 2)
    column.setSpacing(0)
    heading.setContentsMargins(10, 0 if button else 4, 4, 0 if button else 4)
    heading.addWidget(text_label(title.upper(), "heading"), 1)
    if button:
        heading.addWidget(button)
    column.addLayout(heading)
    column.addWidget(rows)
    return section


class InputList(ShortList):
    """The designs or the workloads. A click opens one, and a double click renames it."""

    def __init__(self, kind: InputKind, inputs: StudyInputs, attempt: Attempt) -> None:
        super().__init__(f"{kind.capitalize()}s")
        self._kind, self._inputs, self._attempt = kind, inputs, attempt
        self._names: list[str] = []
        self._actions: Mapping[str, QAction] = {}
        self.add_button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.add_button.setText("+ Add")
        self.add_button.setAccessibleName(f"Add a {kind}")
        self.add_button.setProperty("role", "add")
        self.setEditTriggers(QListWidget.EditTrigger.DoubleClicked)
        self.currentRowChanged.connect(self._open)
        self.itemChanged.connect(self._rename)
        self.customContextMenuRequested.connect(self._show_menu)
        inputs.changed.connect(self._refresh)
        self._refresh()

    @property
    def _open_name(self) -> str:
        return self._inputs.design_name if self._kind == "design" else self._inputs.workload_name

    def commands(self) -> Iterator[Command]:
        kind, inputs = self._kind, self._inputs
        duplicate = partial(self.add_and_name, partial(inputs.duplicate, kind))
        remove = partial(self._attempt, lambda: inputs.remove(kind, self._open_name))
        yield Command(f"duplicate-{kind}", f"Duplicate this {kind}", "", duplicate, lambda: self._names)
        yield Command(f"rename-{kind}", f"Rename this {kind}", "", self._start_renaming, lambda: self._names)
        yield Command(f"remove-{kind}", f"Remove this {kind}", "", remove, lambda: len(self._names) > 1)

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        self._actions, menu = actions, QMenu(self)
        menu.addActions([actions[name] for name in _ADD_COMMANDS[self._kind] if name in actions])
        self.add_button.setMenu(menu)

    def add_and_name(self, add: Callable[[], object]) -> None:
        if self._attempt(add):
            self._start_renaming()

    def _start_renaming(self) -> None:
        if self.isVisible() and self.currentItem():
            self.setFocus()
            self.editItem(self.currentItem())

    def _refresh(self) -> None:
        names = list(self._inputs.designs if self._kind == "design" else self._inputs.workloads)
        self.blockSignals(True)
        if names != self._names:
            self._names = names
            self.clear()
            for name in names:
                row = self.add_row(name, tooltip(name, "Double-click to rename it, or right-click for more."))
                row.setFlags(row.flags() | Qt.ItemFlag.ItemIsEditable)
        if names:
            self.setCurrentRow(names.index(self._open_name))
        self.blockSignals(False)

    def _open(self, row: int) -> None:
        if row >= 0:
            self._inputs.open(**{self._kind: self._names[row]})

    def _rename(self, row: QListWidgetItem) -> None:
        rename = partial(self._inputs.rename, self._kind, self._names[self.row(row)], row.text())
        # Deferred, because Qt still uses the row, and a rename rebuilds the list.
        QTimer.singleShot(0, self, partial(self._finish_renaming, rename))

    def _finish_renaming(self, rename: Callable[[], object]) -> None:
        self._attempt(rename)
        self._names = []  # the row shows what was typed, which may have been refused
        self._refresh()

    def _show_menu(self, point: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions([self._actions[f"{verb}-{self._kind}"] for verb in ("duplicate", "rename", "remove")])
        menu.popup(self.viewport().mapToGlobal(point))


class StudyLists(QWidget):
    def __init__(self, inputs: StudyInputs, attempt: Attempt, show_builder: Callable[[], object]) -> None:
        super().__init__()
        self._inputs, self._show_builder = inputs, show_builder
        self.designs, self.workloads = InputList("design", inputs, attempt), InputList("workload", inputs, attempt)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 2, 0, 4)
        column.setSpacing(0)
        for each in (self.designs, self.workloads):
            column.addWidget(titled_list(each.accessibleName(), each, each.add_button))

    def commands(self) -> Iterator[Command]:
        yield Command("new-workload", "New workload", "Ctrl+Shift+N", self._new_workload, lambda: self._inputs.designs)
        yield from self.designs.commands()
        yield from self.workloads.commands()

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        self.designs.connect_actions(actions)
        self.workloads.connect_actions(actions)

    def _new_workload(self) -> None:
        self._show_builder()
        self.workloads.add_and_name(partial(self._inputs.new_workload, "workload"))
