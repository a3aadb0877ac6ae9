"""The one table of commands, which makes the menus and shortcuts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from aisim_gui.fabric.hierarchy import ROOT

if TYPE_CHECKING:
    from aisim_gui.ui.window import MainWindow

PANEL_TITLES = {
    "timeline": "Timeline",
    "formula": "Actual vs formula",
    "hot-spots": "Hot spots",
    "operators": "Operators",
    "collectives": "Collectives",
    "workload": "Workload",
}


@dataclass(frozen=True)
class Command:
    """`shortcuts` are separated by '; '. A command that `starts_group` has a line above it in its menu."""

    id: str
    menu: str
    title: str
    shortcuts: str
    act: Callable[[], object]
    enabled: Callable[[], object] = lambda: True
    starts_group: bool = False
    checked: Callable[[], bool] | None = None


def commands_of(window: "MainWindow") -> list[Command]:
    session, canvas, files = window.session, window.canvas, window.files

    def has_chip() -> bool:
        return session.chip is not None

    def has_entries() -> bool:
        return bool(session.draft.workload.entries)

    def remove(rows: Callable[[], list[int] | range]) -> Callable[[], bool]:
        return lambda: files.attempt(lambda: session.remove(rows()))

    def every_row() -> range:
        return range(len(session.draft.workload.entries))

    panels = [
        Command(
            f"show-{name}", "&View", title, f"Ctrl+{number}", partial(window.show_panel, name), starts_group=number == 1
        )
        for number, (name, title) in enumerate(PANEL_TITLES.items(), start=1)
    ]
    return [
        Command("open", "&File", "Open…", "Ctrl+O", files.ask_and_open),
        Command("paste", "&File", "Paste nvidia-smi topo -m", "Ctrl+Shift+V", files.paste),
        Command("assumptions", "&File", "Assumptions…", "", window.notice.review, lambda: window.notice.imported),
        Command("reload", "&File", "Reload from disk", "Ctrl+Shift+R", session.reload, has_chip),
        Command("save", "&File", "Save workload", "Ctrl+S", files.save, has_chip, starts_group=True),
        Command("save-as", "&File", "Save workload as…", "Ctrl+Shift+S", files.save_as, has_chip),
        Command("save-topology", "&File", "Save topology as…", "", files.save_topology, has_chip),
        Command("quit", "&File", "Quit", "Ctrl+Q", window.close, starts_group=True),
        Command("undo", "&Edit", "Undo", "Ctrl+Z", session.undo, lambda: session.draft.earlier),
        Command("redo", "&Edit", "Redo", "Ctrl+Shift+Z; Ctrl+Y", session.redo, lambda: session.draft.later),
        Command(
            "remove",
            "&Edit",
            "Remove selected",
            "Del",
            remove(window.table.chosen_entries),
            window.table.view.selectionModel().hasSelection,
            True,
        ),
        Command("clear", "&Edit", "Remove all", "", remove(every_row), has_entries),
        Command("find", "&Edit", "Search", "Ctrl+F", window.start_search, has_chip, starts_group=True),
        Command("deselect", "&Edit", "Select nothing", "Esc", window.deselect),
        Command("run", "&Run", "Run", "F5; Ctrl+R", files.run, has_chip),
        Command("cancel", "&Run", "Cancel", "Shift+F5", session.cancel, lambda: session.running),
        Command(
            "closed-loop",
            "&Run",
            "Replay traces in closed loop",
            "",
            lambda: session.set_closed_loop(not session.closed_loop),
            checked=lambda: session.closed_loop,
        ),
        Command("inject", "&Run", "Inject", "Ctrl+I", window.form.inject, has_chip, starts_group=True),
        Command("whole", "&View", "Whole chip", "Ctrl+0", lambda: canvas.drill_to(ROOT), has_chip),
        Command("drill-in", "&View", "Drill in to the selection", "Ctrl+Down", canvas.reveal_selection, has_chip),
        Command("drill-out", "&View", "Drill out", "Backspace; Ctrl+Up", canvas.drill_out, has_chip),
        Command("zoom-in", "&View", "Zoom in", "Ctrl++; Ctrl+=", partial(canvas.zoom, 1.4), has_chip),
        Command("zoom-out", "&View", "Zoom out", "Ctrl+-", partial(canvas.zoom, 1 / 1.4), has_chip),
        *panels,
        Command("theme", "&View", "Switch light and dark", "Ctrl+T", window.switch_theme, starts_group=True),
        Command("about", "&Help", "About aisim", "F1", window.show_about),
    ]


def install(window: "MainWindow", commands: list[Command]) -> dict[str, QAction]:
    menus: dict[str, QMenu] = {}
    actions = {}
    for command in commands:
        if command.menu not in menus:
            menus[command.menu] = window.menuBar().addMenu(command.menu)
        if command.starts_group:
            menus[command.menu].addSeparator()
        action = actions[command.id] = menus[command.menu].addAction(command.title)
        action.setShortcuts(QKeySequence.listFromString(command.shortcuts) if command.shortcuts else [])
        action.triggered.connect(lambda _checked=False, act=command.act: act())
        if checked := command.checked:
            action.setCheckable(True)
            action.setChecked(checked())
            # Qt has already turned the tick, and the command may have been called off.
            action.triggered.connect(lambda _checked=False, tick=action.setChecked, state=checked: tick(state()))
    return actions
