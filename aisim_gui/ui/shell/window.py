"""The main window, which builds its parts from a session and connects them. Only `application` imports it."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication, QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QKeyEvent
from PySide6.QtWidgets import QMainWindow, QWidget

from aisim_gui.study.session import Session
from aisim_gui.ui.canvas.canvas import Canvas
from aisim_gui.ui.canvas.playback_bar import PlaybackBar
from aisim_gui.ui.canvas.tools.palette import Palette
from aisim_gui.ui.canvas.tools.strip import ToolStrip
from aisim_gui.ui.editors.change_forms import ChipChanges
from aisim_gui.ui.editors.inject_form import InjectForm
from aisim_gui.ui.editors.inspector import Inspector
from aisim_gui.ui.editors.new_chip.command import NewChip
from aisim_gui.ui.editors.note_list import NoteList
from aisim_gui.ui.editors.sidebar import HierarchyTree, LibraryTree
from aisim_gui.ui.editors.study_lists import StudyLists
from aisim_gui.ui.editors.what_if import WhatIf
from aisim_gui.ui.figures.commands import FigureCommands
from aisim_gui.ui.figures.sources import Naming
from aisim_gui.ui.panels.registry import FIRST_PANEL, PANELS
from aisim_gui.ui.shell.appearance import Appearance
from aisim_gui.ui.shell.bars.import_notice import ImportNotice
from aisim_gui.ui.shell.bars.served_trail import ServedTrail
from aisim_gui.ui.shell.bars.status import ProblemBanner, StatusBar
from aisim_gui.ui.shell.bars.toolbar import Toolbar
from aisim_gui.ui.shell.bars.verdict_card import VerdictCard
from aisim_gui.ui.shell.files import FileActions
from aisim_gui.ui.shell.gc_timer import collect_on_gui_thread
from aisim_gui.ui.shell.help import help_commands
from aisim_gui.ui.shell.keyboard import focus_takes_key, next_part_command
from aisim_gui.ui.shell.layout import WindowLayout
from aisim_gui.ui.shell.menus import Menus
from aisim_gui.ui.shell.model_commands import (
    advice_commands,
    die_commands,
    document_commands,
    engine_commands,
    run_commands,
    serving_commands,
)
from aisim_gui.ui.shell.panel_tabs import PanelTabs
from aisim_gui.ui.shell.settings import Settings
from aisim_gui.ui.shell.sidebar import Sidebar
from aisim_gui.ui.shell.tours.player import TourBar
from aisim_gui.ui.shell.tours.recorder import TourRecorder
from aisim_gui.ui.shell.view_state import SelectionView, ViewState, show_tour_view
from aisim_gui.ui.shell.warm_up import WarmUp
from aisim_gui.ui.widgets.basic import column
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.context import Context
from aisim_gui.ui.widgets.lazy import Lazy
from aisim_gui.ui.widgets.styling import ICONS
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.undo_keys import UndoKeyFilter
from aisim_gui.viewmodel.advice import Adviser
from aisim_gui.viewmodel.colour_mode import ColourMode
from aisim_gui.viewmodel.export import Exporter
from aisim_gui.viewmodel.operators import OperatorsModel
from aisim_gui.viewmodel.route_preview import RoutePreview
from aisim_gui.viewmodel.serving.links import ServedLinks
from aisim_gui.viewmodel.serving.model import ServingModel
from aisim_gui.viewmodel.systems import StudySystems
from aisim_gui.viewmodel.tour_captions import TourCaptions

if TYPE_CHECKING:
    from aisim_gui.ui.editors.text_pane import TextPane

_SAVED_MESSAGE_MS = 4000
_LAYOUT_LEVELS = 10


class MainWindow(QMainWindow):
    """The main window. It gives each part the models and callbacks that it uses. `commands` maps ids to actions."""

    _job_ended = Signal()

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        collect_on_gui_thread(self)
        self.session, self.appearance, self.menus = session, Appearance(self, theme), Menus(self, self.menuBar())
        self.commands = self.menus.actions
        self._build_models()
        self._build_editors()
        self._build_bars()
        self._lay_out()
        self._install_commands()
        self._connect_models()
        self._connect_parts()
        self._connect_tools()
        self._show_opened_files()
        self._show_state()
        session.jobs.collect()

    @property
    def busy(self) -> bool:
        """Whether a job, an animation of the canvas or the work of the visible panel is still under way."""
        return self.session.jobs.busy or self.canvas.flying or self.tabs.busy

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.UpdateRequest:
            self._settle()
        is_key = event.type() == QEvent.Type.ShortcutOverride
        if is_key and isinstance(event, QKeyEvent) and focus_takes_key(self.focusWidget(), event):
            event.accept()
            return True
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        # Deferred, so that a prompt about unsaved work does not block the program that the files were dragged from.
        QTimer.singleShot(0, self, lambda: self.session.files.open(paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.files.may_discard())
        if event.isAccepted():
            self.session.jobs.when_ready(lambda: None)
            if not self.appearance.presenting:
                self.settings.store_layout()
            self.settings.store_study()
            self.tour.leave()
            self.playback.stop()
            self.session.results.sweeps.stop()

    def _settle(self) -> None:
        """Deliver, before a frame is painted, the queued events that would each make Qt paint it again."""
        for _ in range(_LAYOUT_LEVELS):  # each level of nested layouts posts a request to the next
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        QCoreApplication.sendPostedEvents(None, QEvent.Type.UpdateLater)
        self.canvas.settle()

    def _build_models(self) -> None:
        session = self.session
        self.route_preview = RoutePreview()
        self.adviser = Adviser(session.jobs, session.document, session.runs, session.results)
        self.colour_mode = ColourMode(session.jobs, session.runs, session.results, session.selection)
        self.exporter = Exporter(session.jobs, session.runs, session.results)

    def _build_editors(self) -> None:
        session, theme = self.session, self.appearance.theme
        document, runs, selection = session.document, session.runs, session.selection
        self.changes = ChipChanges(self, document, runs, selection, session.editor)
        self.canvas = Canvas(runs, selection, self.route_preview, self.colour_mode, theme)
        self.strip, self.parts = ToolStrip(self.canvas.tools, self.canvas), Palette(runs, self.canvas.tools, theme)
        self.playback = PlaybackBar(runs, selection, self.colour_mode)
        self.hierarchy, self.what_if, self.library = (
            HierarchyTree(runs, selection),
            WhatIf(document, runs),
            LibraryTree(),
        )
        self.lists = StudyLists(
            session.inputs, lambda action: self.files.attempt(action), lambda: self.tabs.show_panel("workload")
        )
        self.notes = NoteList(session.notes, session.inputs, runs, selection, lambda act: self.files.attempt(act))
        self.sidebar = Sidebar(
            [self.lists, self.notes],
            [
                (self.parts, "Parts", ("design",)),
                (self.hierarchy, "Hierarchy", ("design", "analyse")),
                (self.what_if, "What if", ("design", "analyse")),
                (self.library, "Library", ("design", "analyse", "compare")),
            ],
        )
        self.new_chip = NewChip(
            self, session.jobs, session.inputs, lambda: self.appearance.theme, lambda: self.tabs.show_panel("workload")
        )
        self.inspector = Inspector(runs, selection, theme)
        self.form = InjectForm(document, runs, selection, self.route_preview)
        self.text = Lazy(self._build_text_pane)
        session_parts = session.jobs, document, runs, session.results, session.files, session.inputs, selection
        operators = OperatorsModel(session.jobs, StudySystems(session.inputs, runs))
        self.serving = ServingModel(session.jobs, operators)
        self.served_links = ServedLinks(
            self.serving, session.jobs, document, runs, session.files, session.inputs, selection
        )
        models = self.route_preview, self.colour_mode, self.adviser, operators, self.served_links
        self.tabs: PanelTabs = PanelTabs(
            Context(*session_parts, *models, lambda name: self.tabs.show_panel(name), theme)
        )

    def _build_text_pane(self) -> "TextPane":
        from aisim_gui.ui.editors.text_pane import TextPane

        session, theme = self.session, self.appearance.theme
        pane = TextPane(session.jobs, session.document, session.runs, session.files, session.selection, theme)
        pane.places_pointed_at.connect(self.canvas.light_places)
        self.appearance.theme_changed.connect(pane.set_theme)
        session.inputs.leaving.connect(pane.flush)
        return pane

    def _build_bars(self) -> None:
        session = self.session
        jobs, document, runs, files = session.jobs, session.document, session.runs, session.files
        self.files = FileActions(
            self,
            jobs,
            document,
            runs,
            files,
            self.exporter,
            flush_typing=lambda: self.text.built.flush() if self.text.built else None,
            views=lambda: self.view_state.save(),
        )
        self.figures = FigureCommands(self, self._figure_parts, self.files.export_figure)
        self.toolbar = Toolbar(jobs, document, runs, files, session.inputs, session.selection)
        self.status = StatusBar(jobs, runs)
        self.verdict = VerdictCard(
            jobs, runs, self.adviser, session.selection, self.tabs.show_panel, self.appearance.theme
        )
        self.banner = ProblemBanner(self, jobs, document, runs, self.text)
        self.notice = ImportNotice(self, jobs, document, runs, files)
        self.served_trail = ServedTrail(self.served_links, document, self.tabs)
        captions = TourCaptions(runs, session.results, session.selection, self.adviser, self.serving)
        self.tour = TourBar(
            self,
            jobs,
            document,
            session.inputs,
            runs,
            session.selection,
            self.files,
            captions,
            self.commands,
            lambda: self.busy,
        )

        self.recorder = TourRecorder(self, document, self.files, self.tour, lambda: self.view_state.save())

    def _lay_out(self) -> None:
        session = self.session
        self.setCentralWidget(container := column())
        self.window_layout = WindowLayout(
            container,
            session.runs,
            banners=(self.notice, self.tour, self.recorder, self.served_trail),
            problems=self.banner,
            sidebar=self.sidebar,
            verdict=self.verdict,
            text=self.text,
            strip=self.strip,
            canvas=self.canvas,
            playback=self.playback,
            inspector=self.inspector,
            form=self.form,
            tabs=self.tabs,
        )
        for spec in PANELS:  # only now, because moving full tabs into the window would restyle every panel
            self.tabs.add_panel(spec)
        self.tabs.start_on(FIRST_PANEL)
        self.settings = Settings(
            self, self.window_layout.splitters, session.document, session.files, lambda: self.view_state.save()
        )
        selection_view = SelectionView(session.runs, session.selection)
        self.view_state: ViewState = ViewState(
            session.jobs,
            session.runs,
            (self.serving, self.tabs, self.window_layout, self.canvas, selection_view, self.playback),
        )
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        self.setWindowIcon(QIcon(str(ICONS / "aisim.svg")))
        self.setAcceptDrops(True)
        for child in self.findChildren(QWidget):  # plots and fields would swallow a dropped file
            child.setAcceptDrops(False)
        self.canvas.setFocus()

    def _install_commands(self) -> None:
        self.menus.install(self._all_commands())
        self.menus.insert_submenu(self.settings.recent_menu, before="paste")
        for part in (self.tabs, self.canvas.menu, self.strip, self.toolbar, self.lists, self.recorder):
            part.connect_actions(self.commands)

    def _all_commands(self) -> Iterator[Command]:
        editors = self.changes, self.canvas, self.playback, self.form, self.tabs, self.lists, self.notes, self.recorder
        yield from self.new_chip.commands()
        for part in (*editors, self.files, self.toolbar, self.notice, self.tour, self.window_layout, self.appearance):
            yield from part.commands()
        session = self.session
        yield from document_commands(session.document)
        yield from engine_commands(session.document)
        yield from die_commands(session.dies, session.runs, session.selection, self.files.attempt)
        yield from run_commands(session.jobs, session.runs, session.results)
        yield from advice_commands(self.adviser, session.runs, self.tabs.show_panel)
        yield from serving_commands(self.served_links, self.tabs.show_panel)
        yield from help_commands(self, self.menus, lambda: self.appearance.theme)
        yield from self.figures.commands()
        yield Command("reveal-yaml", "Show in YAML", "", self._reveal_in_text, lambda: session.selection.has_parts)
        yield next_part_command(self.window_layout.focus_order)
        yield Command("quit", "Quit", "Ctrl+Q", self.close)

    def _connect_models(self) -> None:
        session, exporter = self.session, self.exporter
        self._job_ended.connect(session.jobs.collect, Qt.ConnectionType.QueuedConnection)
        session.jobs.when_ready(self._job_ended.emit)
        session.files.files_opened.connect(self._show_opened_files)
        panels = [partial(self.tabs.warm_up, name) for name in ("formula", "hot-spots", "workload")]
        self._warm_up = WarmUp(self, session.jobs, [*panels, self.parts.build])
        for message in (self.figures.reported, self.notes.hinted):
            message.connect(lambda text: self.status.showMessage(text, _SAVED_MESSAGE_MS))
        exporter.started.connect(lambda: self.status.showMessage(f"Writing {exporter.path.name}…"))
        exporter.finished.connect(lambda: self.status.showMessage(f"Saved {exporter.path}", _SAVED_MESSAGE_MS))
        for event in (
            session.document.workload_changed,
            session.document.named_changed,
            session.jobs.changed,
            session.selection.changed,
            session.selection.marks_changed,
            session.results.kept.changed,
            session.results.sweeps.changed,
            self.adviser.changed,
            self.serving.shown,
            self.colour_mode.changed,
        ):
            event.connect(self._show_state)

    def _connect_parts(self) -> None:
        for signal in (
            self.tabs.commands_changed,
            self.tabs.panel_changed,
            self.tabs.panel_asked_for,
            self.tour.shown_or_hidden,
            self.files.saved,
        ):
            signal.connect(self._show_state)
        for part in (self.verdict, self.canvas, self.parts, self.inspector, self.tabs, self.window_layout):
            self.appearance.theme_changed.connect(part.set_theme)
        self.appearance.theme_chosen.connect(self.settings.store_theme)
        self.appearance.presenting_changed.connect(self._set_presenting)
        self.window_layout.text_toggled.connect(self.banner.refresh)
        for reset in (self.form.reset, self.canvas.deselect, self.tabs.reset_view, self.serving.go_up):
            self.tour.starting.connect(reset)
        self.tour.view_asked.connect(
            lambda view: show_tour_view(view, self.canvas, self.session.selection, self.colour_mode)
        )
        self.served_links.arrived.connect(lambda: self.tabs.show_panel("timeline"))
        self.served_links.arrived.connect(self.window_layout.show_chip)
        self.session.inputs.changed.connect(self._show_notes)
        self.canvas.note_opened.connect(self.notes.change_note)
        self._show_notes()
        self.notes.part_chosen.connect(self.window_layout.show_chip)
        self.notes.time_chosen.connect(lambda: self.tabs.show_panel("timeline"))
        self.form.injected.connect(self.canvas.setFocus)  # otherwise Ctrl+Z would undo the typing instead
        self.toolbar.search.found.connect(self.window_layout.show_chip)
        self.toolbar.search.found.connect(self.canvas.setFocus)
        UndoKeyFilter(self)
        self.canvas.inject_requested.connect(self.form.inject)
        self.inspector.command_chosen.connect(lambda name: self.commands[name].trigger())
        self.inspector.parameter_chosen.connect(self.changes.edit_parameter)
        for chosen in (
            self.hierarchy.chosen,
            self.toolbar.search.found,
            self.inspector.place_chosen,
            self.notes.part_chosen,
        ):
            chosen.connect(self.canvas.reveal_selection)
        self.verdict.places_chosen.connect(self.canvas.light_places)
        self.verdict.places_chosen.connect(self.canvas.reveal_selection)
        self.verdict.packets_asked_for.connect(self.session.results.compare_with_packets)
        self.verdict.shown.connect(self.status.set_verdict_shown)
        self.library.chosen.connect(lambda path: self.session.files.open([path]))

    def _figure_parts(self) -> Iterator[tuple[QWidget, Naming]]:
        names = self.session.inputs.design_name, self.session.inputs.workload_name
        yield self.canvas, Naming(*names, "run")
        shows_open_pair = self.tabs.workspace in ("design", "analyse") or self.tabs.current.id == "sweep"
        yield self.tabs, Naming(*names, "run" if shows_open_pair else "other")

    def _connect_tools(self) -> None:
        canvas, tools, editor = self.canvas, self.canvas.tools, self.session.editor
        canvas.edit_requested.connect(self.changes.edit)
        canvas.die_requested.connect(self.commands["open-die"].trigger)
        self.session.inputs.changed.connect(lambda: self.strip.show_way_back(self.session.dies.way_back))
        canvas.removal_requested.connect(self.commands["remove-part"].trigger)
        for name in ("remove-part", "rename-part", "add-link"):
            self.commands[name].triggered.connect(lambda: canvas.hold())
        editor.finished.connect(lambda: canvas.end_edit(bool(editor.made)))
        self.parts.dragged.connect(canvas.drag_part)
        self.parts.dropped.connect(canvas.drop_part)
        self.tabs.workspace_changed.connect(lambda workspace: canvas.set_editable(workspace == "design"))
        tools.editing_wanted.connect(lambda: self.tabs.show_workspace("design"))
        tools.changed.connect(self._show_tool)
        canvas.set_editable(self.tabs.workspace == "design")
        self._show_tool()

    def _show_notes(self) -> None:
        self.canvas.show_notes(self.session.notes.shown)

    def _show_tool(self) -> None:
        self.window_layout.show_form(self.canvas.tools.tool == "inject" and not self.appearance.presenting)
        self.menus.refresh()

    def _reveal_in_text(self) -> None:
        self.window_layout.show_text()
        self.text.widget.reveal_selection()

    def _set_presenting(self, presenting: bool) -> None:
        self._show_tool()
        for widget in (self.menuBar(), self.toolbar):
            widget.setVisible(not presenting)
        self.window_layout.set_presenting(presenting)
        self.status.hint.setVisible(presenting)
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)
        self.route_preview.show(None)

    def _show_state(self) -> None:
        self.setWindowTitle(self.files.title)
        if (is_unsaved := self.session.files.unsaved.anything) != self.isWindowModified():
            self.setWindowModified(is_unsaved)  # each call sends the title to the desktop again
        self.menus.refresh()

    def _show_opened_files(self) -> None:
        for kind, path in self.session.files.opened:
            if kind == "tour":
                self.tour.start(path)
            else:
                self.tabs.open_file(kind, path)
        self.view_state.restore(self.session.files.views)
