"""The menu bar's layout, and the class that turns commands into menu actions."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar, QWidget

from aisim_gui.ui.widgets.commands import Command

# The command ids of each menu, in groups that separators divide. A glob matches the ids that no group names.
MENU_LAYOUT = {
    "&File": (
        ("new-*",),
        ("open", "open-folder", "add-files", "paste", "assumptions", "reload", "close-study"),
        ("save", "save-study", "save-workload", "save-topology", "save-flat"),
        ("export-figure", "export", "export-links", "picture-window"),
        ("quit",),
    ),
    "&Edit": (
        ("undo", "redo"),
        ("tool-*", "link-from-here", "inject-from-here"),
        ("edit-figure", "rename-part", "reveal-yaml"),
        ("add-node", "add-link", "duplicate-parts", "fail", "remove-part"),
        ("remove", "clear"),
        ("find", "select-all", "select-alike", "deselect"),
    ),
    "&Study": (
        ("duplicate-design", "rename-design", "remove-design"),
        ("duplicate-workload", "rename-workload", "remove-workload"),
        ("note",),
        ("record-tour", "play-tour", "save-tour"),
    ),
    "&Run": (
        ("run", "cancel", "closed-loop"),
        ("engine-*",),
        ("inject", "step-on-graph", "open-slowest"),
        ("advise", "apply-advice", "keep-run"),
    ),
    "&View": (
        ("workspace-*",),
        ("whole", "drill-in", "drill-out", "zoom-in", "zoom-out", "latency-from-here", "energy-map", "text"),
        ("open-die", "leave-die"),
        ("show-*",),
        ("chip", "enlarge-chip", "present", "next-part", "reset-layout", "theme"),
    ),
    "&Time": (
        ("play", "step-on", "step-back"),
        ("time-in", "time-out", "earlier", "later", "zoom-to-selection"),
        ("critical-path", "pin", "bookmark", "next-bookmark", "last-bookmark"),
    ),
    "&Help": (
        ("palette", "manual", "shortcuts"),
        ("tour-*", "tour-on", "tour-back"),
        ("about",),
    ),
}


class Menus:
    """Holds one action for each command. `actions` is keyed by command id, and is filled in by `install`."""

    def __init__(self, parent: QWidget, bar: QMenuBar) -> None:
        self.actions: dict[str, QAction] = {}
        self.actions_by_menu: dict[str, list[QAction]] = {}
        self._parent, self._bar = parent, bar
        self._menus: dict[str, QMenu] = {}
        self._commands: list[Command] = []
        self._enabled: dict[str, bool] = {}

    def install(self, commands: Iterable[Command]) -> None:
        self._commands = list(commands)
        for title, group in _groups(self._commands):
            if title in self._menus:
                self._menus[title].addSeparator()
            else:
                self._menus[title], self.actions_by_menu[title] = self._bar.addMenu(title), []
            self.actions_by_menu[title] += [self._add(self._menus[title], command) for command in group]

    def insert_submenu(self, submenu: QMenu, before: str) -> None:
        action = self.actions[before]
        title = next(title for title, actions in self.actions_by_menu.items() if action in actions)
        self._menus[title].insertMenu(action, submenu)

    def refresh(self) -> None:
        """Enable, disable and check each action as its command says."""
        for command in self._commands:
            if (enabled := bool(command.enabled())) != self._enabled.get(command.id):  # skip needless Qt calls
                self._enabled[command.id] = enabled
                self.actions[command.id].setEnabled(enabled)
            if command.checked:
                self.actions[command.id].setChecked(command.checked())

    def _add(self, menu: QMenu, command: Command) -> QAction:
        action = self.actions[command.id] = menu.addAction(command.title)
        action.setShortcuts([QKeySequence(keys) for keys in command.shortcuts.split("; ")])
        action.setCheckable(command.checked is not None)
        action.triggered.connect(lambda _checked=False: command.run())
        # Qt has already toggled any check mark, but the user may have cancelled the command.
        action.triggered.connect(lambda _checked=False: self.refresh())
        self._parent.addAction(action)  # so that its shortcut works while the menus are hidden
        return action


def _groups(commands: list[Command]) -> Iterator[tuple[str, list[Command]]]:
    """Yield each menu's title with each of its groups. The commands that the layout does not place come last."""
    unplaced = {command.id: command for command in commands}
    assert len(unplaced) == len(commands), "two commands have the same id"
    named = {name for groups in MENU_LAYOUT.values() for group in groups for name in group}

    def take(pattern: str) -> list[Command]:
        is_glob = "*" in pattern
        ids = [name for name in unplaced if name not in named and fnmatchcase(name, pattern)] if is_glob else [pattern]
        return [unplaced.pop(name) for name in ids]

    for title, groups in MENU_LAYOUT.items():
        for group in groups:
            yield title, [command for pattern in group for command in take(pattern)]
    for title in dict.fromkeys(command.menu for command in unplaced.values()):
        yield title, [command for command in unplaced.values() if command.menu == title]
