"""The main window: lays out the panels around one session, and wires them to it."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QKeyEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QFrame,
    QMainWindow,
    QTableView,
    QTabWidget,
    QWidget,
)

from aisim_gui.study.session import Session
from aisim_gui.study.storage.views import Views
from aisim_gui.ui.canvas.canvas import Canvas
from aisim_gui.ui.canvas.playback_bar import PlaybackBar
from aisim_gui.ui.editors.change_forms import ChipChanges
from aisim_gui.ui.editors.inject_form import InjectForm
from aisim_gui.ui.editors.inspector import Inspector
from aisim_gui.ui.editors.sidebar import HierarchyTree, LibraryTree
from aisim_gui.ui.editors.what_if import WhatIf
from aisim_gui.ui.panels.operators.graph_link import GraphLink
from aisim_gui.ui.panels.registry import PANEL_TITLES, panels_of
from aisim_gui.ui.shell.commands import commands_of, install, menu_of
from aisim_gui.ui.shell.files import Files
from aisim_gui.ui.shell.gc_timer import collect_here_while_alive
from aisim_gui.ui.shell.import_notice import ImportNotice
from aisim_gui.ui.shell.palette import Palette, show_shortcuts
from aisim_gui.ui.shell.settings import Settings
from aisim_gui.ui.shell.status import ProblemBanner, StatusBar
from aisim_gui.ui.shell.toolbar import Toolbar
from aisim_gui.ui.shell.tour_player import TourBar
from aisim_gui.ui.shell.view_state import show_views, views_of
from aisim_gui.ui.widgets.basic import column, splitter, tooltip
from aisim_gui.ui.widgets.lazy import Lazy
from aisim_gui.ui.widgets.styling import ICONS, apply_theme
from aisim_gui.ui.widgets.theme import PRESENTING_SCALE, THEMES, Theme
from aisim_gui.ui.widgets.undo_keys import UndoPastFields
from aisim_gui.viewmodel.advice import Adviser
from aisim_gui.viewmodel.colour_mode import ColourMode
from aisim_gui.viewmodel.route_preview import RoutePreview

if TYPE_CHECKING:
    from aisim_gui.ui.editors.text_pane import TextPane

# These have rows of controls above their plots.
_LEAST_PANEL_PX = {"operators": 320, "kernel-lab": 300}
_INSPECTOR_PX = 316
_TABLE_BUTTONS = {
    "remove": "Remove selected",
    "clear": "Remove all",
    "undo": "Undo",
    "redo": "Redo",
    "save-workload": "Save as…",
}


class MainWindow(QMainWindow):
    theme_changed = Signal(str)
    _job_ended = Signal()

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        collect_here_while_alive(self)
        self.session, self.theme, self.aim = session, theme, RoutePreview()
        self.adviser = Adviser(session.jobs, session.document, session.runs, session.results)
        self.tinting, self.changes = ColourMode(session), ChipChanges(self, session, self.aim)
        self._views_to_show: Views | None = None
        self._lent_px = 0
        self._enabled: dict[str, bool] = {}
        self._style_application()
        self.files = Files(self)
        self.canvas, self.playback = Canvas(session, self.aim, self.tinting, theme), PlaybackBar(session, self.tinting)
        self.hierarchy, self.what_if, self.library = HierarchyTree(session), WhatIf(session), LibraryTree()
        self.inspector, self.form = Inspector(session, theme), InjectForm(session, self.aim)
        self.text = Lazy(self._build_text_pane)
        panels = self.panels = panels_of(self)
        self.timeline = panels["timeline"]
        self.operators, self.collectives, self.table = panels["operators"], panels["collectives"], panels["workload"]
        self.graph_link = GraphLink(self.operators, session)
        self.toolbar, self.status = Toolbar(session, self.canvas), StatusBar(session)
        self.banner = ProblemBanner(self, session, self.text)
        self.notice, self.tour = ImportNotice(self, session), TourBar(self)
        self._commands = commands_of(self)
        self.commands = install(self, self._commands)
        self._lay_out()
        self.remembered = Settings(self)
        menu_of(self, "&File").insertMenu(self.commands["paste"], self.remembered.menu)
        self._wire()
        self._show_files()
        self.show_state()
        session.jobs.collect()

    @property
    def busy(self) -> bool:
        """Whether anything that was asked for is still on its way."""
        panel = self.tabs.currentWidget()
        is_drawing = self.canvas.flying or getattr(getattr(panel, "built", panel), "busy", False)
        return bool(self.session.jobs.busy or is_drawing)

    @property
    def presenting(self) -> bool:
        return self.theme.type_scale > 1

    @property
    def panel_name(self) -> str:
        return list(self.panels)[self.tabs.currentIndex()]

    def views(self) -> Views:
        return views_of(self)

    def show_panel(self, name: str) -> None:
        self.tabs.setCurrentWidget(self.panels[name])

    def show_opened(self, kind: str, path: Path) -> None:
        """Hand the files that are not the session's to whatever shows them."""
        if kind == "system":
            self.operators.show_system(path)
        elif kind in ("model", "operators"):
            (self.operators.show_model if kind == "model" else self.operators.show_operators)(path)
            self.show_panel("operators")
        elif kind == "log":
            self.collectives.panel.show_log(path)
            self.show_panel("collectives")
        elif kind == "tour":
            self.files.attempt(lambda: self.tour.start(path))

    def flush_typing(self) -> None:
        self.session.document.finish_changes()
        if self.text.built:
            self.text.built.flush()

    def toggle_text(self) -> None:
        self.text.setVisible(self.text.isHidden())
        (self.canvas if self.text.isHidden() else self.text.panel.editor).setFocus()
        self.banner.refresh()

    def start_search(self) -> None:
        self.toolbar.search.setFocus()
        self.toolbar.search.selectAll()

    def deselect(self) -> None:
        self.aim.set_ends()
        self.aim.show(None)
        self.playback.stop()
        self.session.selection.select()
        self.canvas.setFocus()

    def switch_theme(self) -> None:
        other = next(theme for name, theme in THEMES.items() if name != self.theme.name)
        self._set_theme(replace(other, type_scale=self.theme.type_scale))
        self.theme_changed.emit(self.theme.name)

    def toggle_presenting(self) -> None:
        """Large type, and only the chip, the inspector and one panel."""
        for widget in (self.menuBar(), self.toolbar, self.sidebar, self.form):
            widget.setVisible(self.presenting)
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)
        self._set_theme(replace(self.theme, type_scale=1.0 if self.presenting else PRESENTING_SCALE))
        self.status.hint.setVisible(self.presenting)
        self.inspector.setMinimumWidth(self.theme.type_px(_INSPECTOR_PX) * self.presenting)
        self.aim.show(None)

    def show_palette(self) -> None:
        Palette(self, self.commands.values())

    def show_shortcuts(self) -> None:
        menus = {
            each.menu: [self.commands[one.id] for one in self._commands if one.menu == each.menu]
            for each in self._commands
        }
        show_shortcuts(self, menus)

    def show_manual(self) -> None:
        from aisim_gui.ui.shell.manual import Manual

        Manual(self, self.theme)

    def show_about(self) -> None:
        from aisim_gui.ui.shell.manual import show_about

        show_about(self)

    def focus_next_part(self) -> None:
        parts = [
            each
            for each in (self.sidebar, self.text, self.canvas, self.inspector, self.form, self.tabs)
            if each.isVisible()
        ]
        focus = self.focusWidget()
        here = next((at for at, part in enumerate(parts) if focus and (part is focus or part.isAncestorOf(focus))), -1)
        part = parts[(here + 1) % len(parts)]
        stops = (each for each in (part, *part.findChildren(QWidget)) if each.focusPolicy() & Qt.FocusPolicy.TabFocus)
        next((each for each in stops if each.isVisible() and each.isEnabled()), part).setFocus(
            Qt.FocusReason.TabFocusReason
        )

    def show_state(self) -> None:
        chip, disk = self.session.runs.chip, self.session.files
        path = disk.study_path or self.session.document.draft.path
        names = [
            chip.topology.name if chip else "",
            (path.name if path else self.session.document.draft.workload.name) + "[*]",
        ]
        self.setWindowTitle(" · ".join(filter(None, names)) + " — aisim")
        self.setWindowModified(disk.unsaved.anything)
        for command in self._commands:
            if (enabled := bool(command.enabled())) != self._enabled.get(command.id):  # a call to Qt costs more
                self._enabled[command.id] = enabled
                self.commands[command.id].setEnabled(enabled)
            if command.checked:
                self.commands[command.id].setChecked(command.checked())

    def event(self, event: QEvent) -> bool:
        """A plain key is a shortcut only where the focus has no use for it."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            focus, is_plain = self.focusWidget(), event.text().isprintable() and len(event.text()) == 1
            presses = isinstance(focus, QAbstractButton | QComboBox) and event.text() == " "
            if presses or (
                is_plain
                and isinstance(focus, QTableView)
                and not event.modifiers() & Qt.KeyboardModifier.ControlModifier
            ):
                event.accept()
                return True
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        # Later, so that a question about unsaved work does not hold up the program that the files came from.
        QTimer.singleShot(0, self, lambda: self.session.files.open(paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.files.may_discard())
        if event.isAccepted():
            self.session.jobs.when_ready(lambda: None)
            self.remembered.store()
            self.tour.leave()
            self.playback.stop()
            self.session.results.sweeps.stop()

    def _build_text_pane(self) -> "TextPane":
        from aisim_gui.ui.editors.text_pane import TextPane

        pane = TextPane(self.session, self.theme)
        pane.places_pointed_at.connect(self.canvas.light_places)
        return pane

    def _set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self._style_application()
        views: list[Any] = [self.canvas, self.inspector, self.text, *self.panels.values()]
        for view in views:
            view.set_theme(theme)

    def _style_application(self) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        apply_theme(application, self.theme)

    def _lay_out(self) -> None:
        self.sidebar, self.tabs = QTabWidget(), QTabWidget()
        for widget, title in ((self.hierarchy, "Hierarchy"), (self.what_if, "What if"), (self.library, "Library")):
            self.sidebar.addTab(widget, title)
        for name, panel in self.panels.items():
            self.tabs.addTab(panel, PANEL_TITLES[name])
        for name, text in _TABLE_BUTTONS.items():
            self.commands[name].setIconText(text)
        self.table.add_buttons(*(self.commands[name] for name in _TABLE_BUTTONS))
        self.what_if.add_buttons(self.commands[name] for name in ("add-node", "add-link"))
        self.toolbar.add_toggle(self.commands["text"])
        rule = QFrame(frameShape=QFrame.Shape.HLine)
        rule.setProperty("role", "rule")
        chip, right = (
            column((self.canvas, 1), (self.playback, 0)),
            column((self.inspector, 1), (rule, 0), (self.form, 0)),
        )
        middle = splitter(Qt.Orientation.Horizontal, (self.text, 420, 1), (chip, 440, 1))
        across = splitter(
            Qt.Orientation.Horizontal, (self.sidebar, 208, 0), (middle, 842, 1), (right, _INSPECTOR_PX, 0)
        )
        down = splitter(Qt.Orientation.Vertical, (across, 630, 3), (self.tabs, 370, 2))
        self.splitters = middle, across, down
        self.text.hide()
        self.setCentralWidget(column((self.banner, 0), (self.notice, 0), (self.tour, 0), (down, 1)))
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        self.setWindowIcon(QIcon(str(ICONS / "aisim.svg")))
        self.setAcceptDrops(True)
        for child in self.findChildren(QWidget):  # plots and fields would swallow a dropped file
            child.setAcceptDrops(False)
        self.canvas.setFocus()

    def _wire(self) -> None:
        session, selection = self.session, self.session.selection
        self._job_ended.connect(session.jobs.collect, Qt.ConnectionType.QueuedConnection)
        session.jobs.when_ready(self._job_ended.emit)
        session.runs.result_changed.connect(self._show_views)
        for event in (
            session.document.workload_changed,
            session.jobs.changed,
            selection.changed,
            selection.marks_changed,
            session.results.kept.changed,
            session.results.sweeps.changed,
            self.adviser.changed,
            self.tinting.changed,
        ):
            event.connect(self.show_state)
        self.table.view.selectionModel().selectionChanged.connect(self.show_state)
        self.tabs.currentChanged.connect(self._make_room)
        self.splitters[-1].splitterMoved.connect(lambda: setattr(self, "_lent_px", 0))
        self.tour.shown_or_hidden.connect(self.show_state)
        session.files.files_opened.connect(self._show_files)
        self.form.injected.connect(self.canvas.setFocus)  # or Ctrl+Z would undo the typing instead
        self.toolbar.search.found.connect(self.canvas.setFocus)
        UndoPastFields(self)
        self.canvas.inject_requested.connect(self.form.inject)
        self.inspector.command_chosen.connect(lambda name: self.commands[name].trigger())
        self.inspector.figure_chosen.connect(self.changes.edit_figure)
        self.timeline.critical.clicked.connect(self.commands["critical-path"].trigger)
        for chosen in (self.hierarchy.chosen, self.toolbar.search.found, self.inspector.place_chosen):
            chosen.connect(self.canvas.reveal_selection)
        for file_chosen in (self.library.chosen, self.toolbar.file_chosen):
            file_chosen.connect(lambda path: session.files.open([path]))
        self.toolbar.gpus_chosen.connect(lambda gpus: session.files.reload(gpus))
        self.toolbar.run_button.clicked.connect(self.files.run)
        self.toolbar.run_button.setToolTip(tooltip("Run again (F5)", "Every change also runs by itself."))

    def _make_room(self) -> None:
        """What a panel has borrowed goes back when another shows, unless the user has moved the splitter since."""
        above_px, below_px = self.splitters[-1].sizes()
        own_px = below_px - self._lent_px
        self._lent_px = max(_LEAST_PANEL_PX.get(self.panel_name, 0) - own_px, 0) * self.isVisible()
        if change_px := own_px + self._lent_px - below_px:
            self.splitters[-1].setSizes([above_px - change_px, below_px + change_px])

    def _show_files(self) -> None:
        self._views_to_show = self.session.files.views
        for kind, path in self.session.files.opened:
            self.show_opened(kind, path)
        self._show_views()

    def _show_views(self) -> None:
        if (views := self._views_to_show) and self.session.runs.result:
            self._views_to_show = None
            show_views(self, views)
