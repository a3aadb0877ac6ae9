"""The canvas's right-click menu, which offers the window's commands that apply to the selection."""

from collections.abc import Mapping

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

_GROUPS = (
    ("open-die", "leave-die"),
    ("edit-figure", "rename-part", "reveal-yaml"),
    ("link-from-here", "inject-from-here", "latency-from-here"),
    ("duplicate-parts", "fail", "remove-part"),
    ("select-alike", "select-all", "whole"),
    ("note", "export-figure"),
)


class CanvasMenu:
    """Lists commands by id, and leaves out the disabled ones. `shown` is the most recent menu."""

    def __init__(self, parent: QWidget) -> None:
        self.shown: QMenu | None = None
        self._parent = parent
        self._actions: Mapping[str, QAction] = {}

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        self._actions = actions

    def pop_up(self, at: QPoint) -> None:
        menu = self.shown = QMenu(self._parent)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for group in _GROUPS:
            actions = [self._actions[name] for name in group if self._actions[name].isEnabled()]
            if actions and not menu.isEmpty():
                menu.addSeparator()
            menu.addActions(actions)
        menu.popup(at)
