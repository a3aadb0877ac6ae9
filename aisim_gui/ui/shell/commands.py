"""The one table of commands, which makes the menus, the shortcuts and the palette, and which tours draw on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from aisim_gui.design.library import tour_name
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.ui.panels.registry import PANEL_TITLES
from aisim_gui.ui.panels.timeline.commands import TimeCommands

if TYPE_CHECKING:
    from aisim_gui.ui.shell.window import MainWindow


@dataclass(frozen=True)
class Command:
    """`shortcuts` are separated by '; '. A command that `starts_group` has a line above it in its menu."""

    id: str
    title: str
    shortcuts: str
    act: Callable[[], object]
    enabled: Callable[[], object] = lambda: True
    starts_group: bool = False
    checked: Callable[[], bool] | None = None
    menu: str = ""


def commands_of(window: "MainWindow") -> list[Command]:
    menus = {"&File": _file, "&Edit": _edit, "&Run": _run, "&View": _view, "&Time": _time, "&Help": _help}
    return [replace(command, menu=menu) for menu, commands in menus.items() for command in commands(window)]


def _file(window: "MainWindow") -> Iterator[Command]:
    session, files = window.session, window.files
    has_chip, has_run = (lambda: session.runs.chip), (lambda: session.runs.result)
    yield Command("open", "Open…", "Ctrl+O", files.ask_and_open)
    yield Command("paste", "Paste nvidia-smi topo -m", "Ctrl+Shift+V", files.paste)
    yield Command("assumptions", "Assumptions…", "", window.notice.review, lambda: window.notice.imported)
    yield Command("reload", "Reload from disk", "Ctrl+Shift+R", session.files.reload, has_chip)
    yield Command("save", "Save", "Ctrl+S", files.save, has_chip, starts_group=True)
    yield Command("save-study", "Save study as…", "Ctrl+Shift+S", files.save_study, has_chip)
    yield Command("save-workload", "Save workload as…", "", files.save_workload, has_chip)
    yield Command("save-topology", "Save topology as…", "", files.save_topology, has_chip)
    yield Command("save-flat", "Save topology in its flat form…", "", partial(files.save_topology, flat=True), has_chip)
    yield Command("export", "Export report, trace or table…", "Ctrl+Shift+E", files.export, has_run, starts_group=True)
    yield Command(
        "picture-chip", "Save a picture of the chip…", "", partial(files.export_picture, window.canvas, "chip")
    )
    yield Command(
        "picture-panel",
        "Save a picture of the panel…",
        "",
        lambda: files.export_picture(window.tabs.currentWidget(), window.panel_name),
    )
    yield Command(
        "picture-window", "Save a picture of the window…", "", partial(files.export_picture, window, "window")
    )
    yield Command("quit", "Quit", "Ctrl+Q", window.close, starts_group=True)


def _edit(window: "MainWindow") -> Iterator[Command]:
    session, table, changes = window.session, window.table, window.changes
    has_chip, has_place = (lambda: session.runs.chip), (lambda: session.selection.place is not None)

    def remove(rows: Callable[[], list[int] | range]) -> Callable[[], bool]:
        return lambda: window.files.attempt(lambda: session.document.remove(rows()))

    yield Command("undo", "Undo", "Ctrl+Z", session.document.undo, lambda: session.document.history.earlier)
    yield Command("redo", "Redo", "Ctrl+Shift+Z; Ctrl+Y", session.document.redo, lambda: session.document.history.later)
    yield Command("edit-figure", "Edit a figure…", "F2", changes.edit_figure, has_place, starts_group=True)
    yield Command("add-node", "Add a node…", "", changes.add_node, has_chip)
    yield Command("add-link", "Add a link…", "", changes.add_link, has_chip)
    yield Command("fail", "Fail the link or node", "", partial(changes.set_flag, "failed"), has_place)
    yield Command("remove-part", "Remove the link or node", "", partial(changes.set_flag, "removed"), has_place)
    yield Command(
        "remove",
        "Remove selected transactions",
        "Del",
        remove(table.chosen_entries),
        table.view.selectionModel().hasSelection,
        True,
    )
    every_row = remove(lambda: range(len(session.document.draft.workload.entries)))
    yield Command("clear", "Remove all transactions", "", every_row, lambda: session.document.draft.workload.entries)
    yield Command("find", "Search", "Ctrl+F", window.start_search, has_chip, starts_group=True)
    yield Command("deselect", "Select nothing", "Esc", window.deselect)


def _run(window: "MainWindow") -> Iterator[Command]:
    session = window.session
    has_chip, has_run = (lambda: session.runs.chip), (lambda: session.runs.result)
    yield Command("run", "Run", "F5; Ctrl+R", window.files.run, has_chip)
    yield Command("cancel", "Cancel", "Shift+F5", session.jobs.cancel, lambda: session.jobs.running)
    yield Command(
        "closed-loop",
        "Replay traces in closed loop",
        "",
        lambda: session.document.set_closed_loop(not session.document.closed_loop),
        checked=lambda: session.document.closed_loop,
    )
    yield Command("inject", "Inject", "Ctrl+I", window.form.inject, has_chip, starts_group=True)
    yield Command("step-on-graph", "Run the model step on its system", "", partial(window.graph_link.run, False))
    yield Command("advise", "What should I change?", "", partial(window.show_panel, "advice"), has_run, True)
    yield Command("apply-advice", "Apply the best advice", "", window.adviser.apply, lambda: window.adviser.advice)
    yield Command("keep-run", "Keep this run to compare with", "Ctrl+B", session.results.keep_run, has_run)


def _view(window: "MainWindow") -> Iterator[Command]:
    canvas, text, tinting, has_chip = window.canvas, window.text, window.tinting, lambda: window.session.runs.chip

    def shows_latency() -> bool:
        return tinting.colouring == "latency"

    yield Command("whole", "Whole chip", "Ctrl+0", lambda: canvas.drill_to(ROOT), has_chip)
    yield Command("drill-in", "Drill in to the selection", "Ctrl+Down", canvas.reveal_selection, has_chip)
    yield Command("drill-out", "Drill out", "Backspace; Ctrl+Up", canvas.drill_out, has_chip)
    yield Command("zoom-in", "Zoom in", "Ctrl++; Ctrl+=", partial(canvas.zoom, 1.4), has_chip)
    yield Command("zoom-out", "Zoom out", "Ctrl+-", partial(canvas.zoom, 1 / 1.4), has_chip)
    yield Command(
        "latency-from-here",
        "Latency from here",
        "L",
        lambda: tinting.choose("load" if shows_latency() else "latency"),
        has_chip,
        checked=shows_latency,
    )
    yield Command(
        "text",
        "YAML",
        "Ctrl+E",
        window.toggle_text,
        has_chip,
        checked=lambda: not text.isHidden(),
    )
    for number, (name, title) in enumerate(PANEL_TITLES.items(), start=1):
        yield Command(
            f"show-{name}",
            title,
            f"Ctrl+{number}" * (number < 10),
            partial(window.show_panel, name),
            starts_group=number == 1,
        )
    yield Command(
        "present",
        "Presentation mode",
        "F11",
        window.toggle_presenting,
        starts_group=True,
        checked=lambda: window.presenting,
    )
    yield Command("next-part", "Move to the next part of the window", "F6", window.focus_next_part)
    yield Command("reset-layout", "Reset the layout", "", lambda: window.remembered.reset_layout())
    yield Command("theme", "Switch light and dark", "Ctrl+T", window.switch_theme)


def _time(window: "MainWindow") -> Iterator[Command]:
    session, playback, time = window.session, window.playback, TimeCommands(window.session, window.timeline)
    has_run, has_marks = (lambda: session.runs.result), (lambda: session.selection.bookmarks_ns)
    yield Command("play", "Play or pause", "Space", playback.toggle, has_run)
    yield Command("step-on", "Step on", ".", partial(playback.step, True), has_run)
    yield Command("step-back", "Step back", ",", partial(playback.step, False), has_run)
    yield Command("time-in", "Zoom time in", "W", partial(window.timeline.zoom, 1.3), has_run, starts_group=True)
    yield Command("time-out", "Zoom time out", "S", partial(window.timeline.zoom, 1 / 1.3), has_run)
    yield Command("earlier", "Earlier", "A", partial(time.pan, -1), has_run)
    yield Command("later", "Later", "D", partial(time.pan, 1), has_run)
    yield Command("zoom-to-selection", "Zoom to the selection", "F", time.zoom_to_selection, has_run)
    yield Command("critical-path", "Critical path", "C", time.select_critical_path, has_run, starts_group=True)
    yield Command("pin", "Pin or unpin the lane", "P", time.toggle_pin, has_run)
    yield Command("bookmark", "Set or clear a bookmark", "M", time.toggle_bookmark, has_run)
    yield Command("next-bookmark", "Next bookmark", "]", partial(time.go_to_bookmark, 1), has_marks)
    yield Command("last-bookmark", "Previous bookmark", "[", partial(time.go_to_bookmark, -1), has_marks)


def _help(window: "MainWindow") -> Iterator[Command]:
    yield Command("palette", "Find a command…", "Ctrl+K; Ctrl+Shift+P", window.show_palette)
    yield Command("manual", "Manual", "F1", window.show_manual)
    yield Command("shortcuts", "Shortcuts", "?", window.show_shortcuts)
    for number, (name, path) in enumerate(bundled("tour").items()):
        yield Command(
            f"tour-{name}",
            f"Tour: {tour_name(path)}",
            "",
            partial(window.show_opened, "tour", path),
            starts_group=not number,
        )
    yield Command(
        "tour-on", "Next step of the tour", "Alt+Right; PgDown", partial(window.tour.go, 1), window.tour.isVisible
    )
    yield Command(
        "tour-back", "Previous step of the tour", "Alt+Left; PgUp", partial(window.tour.go, -1), window.tour.isVisible
    )
    yield Command("about", "About aisim", "", window.show_about, starts_group=True)


def menu_of(window: "MainWindow", title: str) -> QMenu:
    return next(menu for menu in window.menuBar().findChildren(QMenu) if menu.title() == title)


def install(window: "MainWindow", commands: list[Command]) -> dict[str, QAction]:
    menus: dict[str, QMenu] = {}
    actions = {}
    for command in commands:
        if command.menu not in menus:
            menus[command.menu] = window.menuBar().addMenu(command.menu)
        if command.starts_group:
            menus[command.menu].addSeparator()
        action = actions[command.id] = menus[command.menu].addAction(command.title)
        action.setShortcuts(
            QKeySequence.listFromString(command.shortcuts)
            if "; " in command.shortcuts
            else [QKeySequence(command.shortcuts)]
        )
        action.setCheckable(command.checked is not None)
        action.triggered.connect(lambda _checked=False, act=command.act: act())
        # Qt has already turned any tick, and the command may have been called off.
        action.triggered.connect(lambda _checked=False: window.show_state())
        window.addAction(action)  # so that its shortcut works while the menus are hidden
    return actions
