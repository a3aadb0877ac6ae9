"""The button whose menu chooses the systems of the matrix, or of a search."""

from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFileDialog, QMenu, QPushButton

from aisim_gui.viewmodel.operators import OperatorsModel
from aisim_gui.viewmodel.systems import SystemChoice


class ComparesSystems(Protocol):
    operators: OperatorsModel
    shown: list[SystemChoice]

    def show_system(self, name: str, is_shown: bool) -> None: ...


class _StayingMenu(QMenu):
    """It stays open after a tick, so that the user can choose several systems."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (action := self.actionAt(event.position().toPoint())) and action.isCheckable():
            action.trigger()
        else:
            super().mouseReleaseEvent(event)


class SystemsButton(QPushButton):
    def __init__(self, model: ComparesSystems) -> None:
        super().__init__()
        self.setAccessibleName("The systems to compare")
        self._model, self.choices = model, _StayingMenu(self)
        self.setToolTip("Choose the systems to compare, or add your own")
        self.setStyleSheet("QPushButton { text-align: left; padding-left: 8px; }")
        self.setMenu(self.choices)
        self.choices.aboutToShow.connect(self._fill_menu)

    def show_count(self) -> None:
        shown, offered = len(self._model.shown), len(self._model.operators.choices())
        self.setText(f"All {offered} systems" if shown == offered else f"{shown} of {offered} systems")

    def _fill_menu(self) -> None:
        operators = self._model.operators
        self.choices.clear()
        self.choices.setMinimumWidth(self.width())
        for choice in operators.choices():
            action = self.choices.addAction(f"{choice.name.replace('&', '&&')}\t{choice.origin}")
            action.setCheckable(True)
            action.setChecked(choice.name not in operators.query.left_out)
            action.toggled.connect(partial(self._model.show_system, choice.name))
        self.choices.addSeparator()
        self.choices.addAction("Add system files…", self._add_files)
        forget = self.choices.addAction("Forget the added files", lambda: operators.change(system_files=()))
        forget.setEnabled(bool(operators.query.system_files))

    def _add_files(self) -> None:
        if names := QFileDialog.getOpenFileNames(self, "Add systems", "", "Systems (*.yaml *.yml *.json)")[0]:
            self._model.operators.add_system_files(*map(Path, names))
