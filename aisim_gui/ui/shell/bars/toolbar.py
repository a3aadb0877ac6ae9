"""The toolbar: the workspaces, the open design and workload, the engine, the Run button and the search box."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from PySide6.QtCore import QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QSpinBox,
    QToolBar,
    QToolButton,
    QToolTip,
    QWidget,
)

from aisim_gui.design.library import workloads_for
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.system import MAX_GPUS
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.named_inputs import InputKind
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.panels.registry import WORKSPACES, Workspace
from aisim_gui.ui.widgets.basic import text_label, tooltip
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.viewmodel.search import search

_ENGINE_TIPS = {
    "flows": "Transfers share bandwidth as fluids. This is quick at any size, but it has no buffers.",
    "packets": "Flits cross routers cycle by cycle, with VCs, finite buffers and credits.",
}


class SearchBox(QLineEdit):
    found = Signal()

    def __init__(self, runs: RunController, selection: Selection) -> None:
        super().__init__()
        self._runs, self._selection = runs, selection
        self._names = QStringListModel(self)
        self.setPlaceholderText("Search nodes, links, transactions")
        self.setAccessibleName("Search")
        self.setMinimumWidth(110)
        self.setMaximumWidth(220)
        completer = QCompleter(self._names, self)
        completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        completer.setMaxVisibleItems(12)
        completer.activated.connect(self._select_match)
        self.setCompleter(completer)
        self.textEdited.connect(self._suggest)
        self.returnPressed.connect(lambda: self._select_match(self.text()))

    def sizeHint(self) -> QSize:
        return QSize(self.maximumWidth(), super().sizeHint().height())

    def _matches(self, text: str) -> dict[str, Callable[[], None]]:
        return search(self._runs.chip, self._runs.result, self._selection, text) if self._runs.chip else {}

    def _suggest(self, text: str) -> None:
        self._names.setStringList(list(self._matches(text)))

    def _select_match(self, text: str) -> None:
        if select := next(iter(self._matches(text).values()), None):
            select()
            self.found.emit()
        elif text.strip():
            QToolTip.showText(self.mapToGlobal(self.rect().bottomLeft()), tooltip("Nothing matches", text), self)


class Toolbar(QToolBar):
    def __init__(
        self,
        jobs: Jobs,
        document: Document,
        runs: RunController,
        files: FileStore,
        inputs: StudyInputs,
        selection: Selection,
    ) -> None:
        super().__init__("Toolbar")
        self._document, self._runs, self._files, self._inputs = document, runs, files, inputs
        self._user_chips: list[Path] = []
        self._shown: object = None
        self.setMovable(False)
        self.toggleViewAction().setVisible(False)
        self.workspaces = {name: self._workspace_button(name) for name in WORKSPACES}
        self.designs, self.workloads = self._input_box("design"), self._input_box("workload")
        self.gpus = QSpinBox(minimum=1, maximum=MAX_GPUS, suffix=" GPUs")
        self.gpus.setKeyboardTracking(False)
        self.gpus.setAccessibleName("GPUs")
        self.gpus.valueChanged.connect(lambda gpus: files.reload(gpus))
        self.engines = {name: _engine_button(name) for name in _ENGINE_TIPS}
        self.run_button = QPushButton("Run")
        self.run_button.setProperty("role", "primary")
        self.run_button.setFixedWidth(74)
        self.run_button.setToolTip(tooltip("Run again (F5)", "aisim also reruns automatically after every change."))
        self.search, gap = SearchBox(runs, selection), QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        for widget in (*self.workspaces.values(), text_label("    Design", "muted"), self.designs):
            self.addWidget(widget)
        self._gpus_action = self.addWidget(self.gpus)
        for widget in (
            text_label("  Workload", "muted"),
            self.workloads,
            _joined(self.engines.values()),
            self.run_button,
            gap,
            self.search,
        ):
            self.addWidget(widget)
        for event in (inputs.changed, jobs.changed):
            event.connect(self._refresh)
        self._refresh()

    def commands(self) -> Iterator[Command]:
        yield Command("find", "Search", "Ctrl+F", self._start_search, lambda: self._runs.chip)

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        self.run_button.clicked.connect(actions["run"].trigger)
        for name, button in self.workspaces.items():
            button.setDefaultAction(action := actions[f"workspace-{name}"])
            action.setToolTip(tooltip(f"{action.text()} ({action.shortcut().toString()})", WORKSPACES[name]))
        for engine, button in self.engines.items():
            button.setDefaultAction(action := actions[f"engine-{engine}"])
            action.setIconText(engine.capitalize())
            action.setToolTip(tooltip(action.text(), _ENGINE_TIPS[engine], "It applies to every design of the study."))

    def _start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _refresh(self) -> None:
        chip, draft, is_edited = (
            self._runs.chip,
            self._document.draft,
            self._files.unsaved.design,
        )
        is_in_study = self._files.study_path is not None
        named = self._document.named
        names = list(named.designs), list(named.workloads), named.design_name, named.workload_name
        # A box keeps the user's choice while the file loads, and returns to the open file if loading fails.
        which_chip = chip and (chip.path, chip.floorplan.identity)
        state = which_chip, draft.path, draft.workload.name, draft.unsaved, is_edited, is_in_study, names
        shown = None if self._document.loading and not named else (state, self._document.loading)
        before, self._shown = self._shown, shown
        if shown in (None, before):
            return
        bundled_chips = list(bundled("topology", "system").values())
        if (
            chip
            and not named
            and self._files.tracker.is_users_file(chip.path)
            and chip.path not in (*self._user_chips, *bundled_chips)
        ):
            self._user_chips.insert(0, chip.path)
        is_system = chip is not None and chip.system is not None
        mark = " (edited)" if is_edited else " (study)" * is_in_study
        examples = [item.path for item in workloads_for(chip.path, is_system)] if chip else []
        if named:
            _fill_name_box(self.designs, list(named.designs), named.design_name, bundled_chips)
            _fill_name_box(self.workloads, list(named.workloads), named.workload_name, examples)
        else:
            _fill_file_box(self.designs, [*self._user_chips, *bundled_chips], chip.path if chip else None, "none", mark)
            _fill_file_box(self.workloads, examples, draft.path, draft.workload.name, " (edited)" * draft.unsaved)
        self._gpus_action.setVisible(is_system)
        if chip and is_system:
            self.gpus.blockSignals(True)
            self.gpus.setValue(len(chip.fabric.nodes_of_kind["gpu"]))
            self.gpus.blockSignals(False)

    def _workspace_button(self, name: Workspace) -> QToolButton:
        button = QToolButton()
        button.setProperty("role", "workspace")
        button.setAccessibleName(f"The {name} workspace")
        return button

    def _input_box(self, kind: InputKind) -> QComboBox:
        box = QComboBox(maxVisibleItems=24)
        box.setAccessibleName(kind.capitalize())
        box.setFixedWidth(146 if kind == "design" else 170)
        box.activated.connect(lambda row: self._choose(kind, box.itemText(row), box.itemData(row)))
        return box

    def _choose(self, kind: InputKind, name: str, path: str | None) -> None:
        if path:
            self._files.open([Path(path)])
        elif self._document.named:
            self._inputs.open(**{kind: name})


def _engine_button(engine: str) -> QToolButton:
    button = QToolButton()
    button.setAccessibleName(f"Simulate {engine}")
    return button


def _joined(buttons: Iterable[QToolButton]) -> QFrame:
    switch = QFrame()
    switch.setProperty("role", "switch")
    row = QHBoxLayout(switch)
    row.setContentsMargins(1, 1, 1, 1)
    row.setSpacing(0)
    for button in buttons:
        row.addWidget(button)
    return switch


def _fill_name_box(box: QComboBox, names: list[str], current: str, examples: list[Path]) -> None:
    box.clear()
    box.addItems(names)
    box.setCurrentIndex(names.index(current))
    if examples:
        box.insertSeparator(len(names))
    for path in examples:
        box.addItem(f"+ {path.stem}", str(path))
        box.setItemData(box.count() - 1, "Add this example to the study", Qt.ItemDataRole.ToolTipRole)


def _fill_file_box(box: QComboBox, paths: list[Path], current: Path | None, untitled: str, mark: str) -> None:
    box.clear()
    for path in paths if current in paths else [current, *paths]:
        box.addItem((path.stem if path else untitled) + (mark if path == current else ""), str(path or ""))
        if path == current:
            box.setCurrentIndex(box.count() - 1)
