"""The two ways to add a ready entry: the Add menu, and the page that an empty workload shows."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QMenu, QScrollArea, QVBoxLayout, QWidget, QWidgetAction

from aisim_gui.ui.widgets.basic import text_button, text_label, tooltip
from aisim_gui.viewmodel.workload.node_roles import NodeRoles
from aisim_gui.viewmodel.workload.presets import Preset, presets_for


class PresetBoard(QWidget):
    """A button for each ready entry, in a column for each group. `buttons` holds them by title."""

    chosen = Signal(object)

    def __init__(self, roles: NodeRoles) -> None:
        super().__init__()
        self.buttons = {}
        columns = QHBoxLayout(self)
        columns.setContentsMargins(8, 6, 8, 6)
        columns.setSpacing(18)
        for group, presets in groupby(presets_for(roles), lambda preset: preset.group):
            column, heading = QVBoxLayout(), text_label(group.upper(), "heading")
            column.setSpacing(0)
            heading.setContentsMargins(8, 0, 0, 4)
            column.addWidget(heading)
            for preset in presets:
                button = self.buttons[preset.title] = text_button(preset.title, partial(self.chosen.emit, preset))
                button.setEnabled(not preset.lacks)
                button.setCursor(Qt.CursorShape.PointingHandCursor)
                button.setToolTip(tooltip(preset.title, *preset.description()))
                column.addWidget(button)
            column.addStretch()
            columns.addLayout(column)


class AddMenu(QMenu):
    """It is filled when it opens, for the chip as it is then."""

    def __init__(self, roles: Callable[[], NodeRoles | None], add: Callable[[Preset], None], parent: QWidget) -> None:
        super().__init__(parent)
        self.board: PresetBoard | None = None
        self._roles, self._add = roles, add
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        if roles := self._roles():
            self.board, action = PresetBoard(roles), QWidgetAction(self)
            self.board.chosen.connect(self._take)
            action.setDefaultWidget(self.board)
            self.addAction(action)
        else:
            self.addAction("Open a chip first").setEnabled(False)

    def _take(self, preset: Preset) -> None:
        self.close()
        self._add(preset)


class EmptyPage(QScrollArea):
    def __init__(self, add: Callable[[Preset], None]) -> None:
        super().__init__(widgetResizable=False)
        self.board: PresetBoard | None = None
        self._add = add
        self._roles: NodeRoles | None = None
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)

    def offer(self, roles: NodeRoles | None) -> None:
        if roles and roles is not self._roles:
            self._roles, self.board = roles, PresetBoard(roles)
            self.board.chosen.connect(self._add)
            self.setWidget(self.board)
