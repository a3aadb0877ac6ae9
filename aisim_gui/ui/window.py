"""The main window: lays out the panels around one session, and wires them to it."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QMainWindow,
    QMessageBox,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from aisim_gui import __version__
from aisim_gui.study.aim import Aim
from aisim_gui.study.session import Session
from aisim_gui.ui.canvas.canvas import Canvas
from aisim_gui.ui.collectives.tab import CollectivesTab
from aisim_gui.ui.commands import PANEL_TITLES, commands_of, install
from aisim_gui.ui.files import Files
from aisim_gui.ui.importing import ImportNotice
from aisim_gui.ui.inject_form import InjectForm
from aisim_gui.ui.inspector import Inspector
from aisim_gui.ui.operators.graph_link import GraphLink
from aisim_gui.ui.operators.panel import OperatorsPanel
from aisim_gui.ui.plots.formula import FormulaPanel
from aisim_gui.ui.plots.hot_spots import HotSpotsPanel
from aisim_gui.ui.plots.timeline import TimelinePanel
from aisim_gui.ui.sidebar import HierarchyTree, LibraryTree
from aisim_gui.ui.status import ProblemBanner, StatusBar
from aisim_gui.ui.styling import ICONS, apply_theme
from aisim_gui.ui.theme import DARK, LIGHT, Theme
from aisim_gui.ui.toolbar import Toolbar
from aisim_gui.ui.widgets import tooltip
from aisim_gui.ui.workload_table import WorkloadTable

_ABOUT = """Click a source, point at a target, and press Enter to inject.
Drag to pan, scroll to zoom, and double-click to drill in. Backspace drills out.
Drop a topology, system, workload, model or operator file on the window to open it."""


class MainWindow(QMainWindow):
    theme_changed = Signal(str)
    _job_ended = Signal()

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        self.session, self.theme, self.aim = session, theme, Aim()
        self._style_application()
        self.files = Files(self, session)
        self.canvas = Canvas(session, self.aim, theme)
        self.hierarchy, self.library = HierarchyTree(session), LibraryTree()
        self.inspector, self.form = Inspector(session, theme), InjectForm(session, self.aim)
        self.timeline = TimelinePanel(session.selection, theme)
        self.formula = FormulaPanel(session.selection, theme)
        self.hot_spots = HotSpotsPanel(session.selection, theme)
        self.operators = OperatorsPanel(theme, session.runner.submit)
        self._graph_link = GraphLink(self.operators, session)
        self.collectives = CollectivesTab(session, theme)
        self.table = WorkloadTable(session, theme)
        views = (self.timeline, self.formula, self.hot_spots, self.operators, self.collectives, self.table)
        self.panels: dict[str, QWidget] = dict(zip(PANEL_TITLES, views, strict=True))
        self.toolbar, self.status, self.banner = (
            Toolbar(session, self.canvas),
            StatusBar(session),
            ProblemBanner(self, session),
        )
        self.notice = ImportNotice(self, session)
        self._commands = commands_of(self)
        self.commands = install(self, self._commands)
        self.table.add_buttons(*(self.commands[name] for name in ("remove", "clear", "undo", "redo", "save")))
        self._lay_out()
        self._wire()
        self._show_result()
        self._show_state()
        self._show_files()
        session.collect()

    def show_panel(self, name: str) -> None:
        self.tabs.setCurrentWidget(self.panels[name])

    def show_opened(self, kind: str, path: Path) -> None:
        """Hand the Operators and Collectives panels the files that are their own."""
        shows = {
            "system": self.operators.show_system,
            "model": self.operators.show_model,
            "operators": self.operators.show_operators,
            "log": self.collectives.show_log,
        }
        if kind in shows:
            shows[kind](path)
        if kind in ("model", "operators"):
            self.show_panel("operators")
        elif kind == "log":
            self.show_panel("collectives")

    def start_search(self) -> None:
        self.toolbar.search.setFocus()
        self.toolbar.search.selectAll()

    def deselect(self) -> None:
        self.aim.set_ends()
        self.aim.show(None)
        self.session.selection.select()
        self.canvas.setFocus()

    def switch_theme(self) -> None:
        self.theme = LIGHT if self.theme is DARK else DARK
        self._style_application()
        for view in (
            self.canvas,
            self.inspector,
            self.timeline,
            self.formula,
            self.hot_spots,
            self.operators,
            self.collectives,
            self.table,
        ):
            view.set_theme(self.theme)
        self.theme_changed.emit(self.theme.name)

    def show_about(self) -> None:
        QMessageBox.about(self, "About aisim", f"aisim {__version__}\n\n{_ABOUT}")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        # Later, so that a question about unsaved work does not hold up the program that the files came from.
        QTimer.singleShot(0, self, lambda: self.session.open(paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.files.may_discard())
        if event.isAccepted():
            self.session.on_job_ended = lambda: None

    def _style_application(self) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        apply_theme(application, self.theme)

    def _lay_out(self) -> None:
        self.sidebar, self.tabs = QTabWidget(), QTabWidget()
        self.sidebar.addTab(self.hierarchy, "Hierarchy")
        self.sidebar.addTab(self.library, "Library")
        for name, panel in self.panels.items():
            self.tabs.addTab(panel, PANEL_TITLES[name])
        rule = QFrame(frameShape=QFrame.Shape.HLine)
        rule.setProperty("role", "rule")
        right = _column((self.inspector, 1), (rule, 0), (self.form, 0))
        across = _splitter(Qt.Orientation.Horizontal, (self.sidebar, 190, 0), (self.canvas, 860, 1), (right, 316, 0))
        down = _splitter(Qt.Orientation.Vertical, (across, 600, 3), (self.tabs, 390, 2))
        self.setCentralWidget(_column((self.banner, 0), (self.notice, 0), (down, 1)))
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        self.setWindowIcon(QIcon(str(ICONS / "aisim.svg")))
        self.setAcceptDrops(True)
        for child in self.findChildren(QWidget):  # plots and fields would swallow a dropped file
            child.setAcceptDrops(False)
        self.canvas.setFocus()

    def _wire(self) -> None:
        session = self.session
        self._job_ended.connect(session.collect, Qt.ConnectionType.QueuedConnection)
        session.on_job_ended = self._job_ended.emit
        session.result_changed.connect(self._show_result)
        for event in (session.workload_changed, session.status_changed):
            event.connect(self._show_state)
        self.table.view.selectionModel().selectionChanged.connect(self._show_state)
        session.files_opened.connect(self._show_files)
        self.collectives.log_wanted.connect(self.files.ask_and_open)
        self.form.injected.connect(self.canvas.setFocus)  # or Ctrl+Z would undo the typing instead
        self.canvas.inject_requested.connect(self.form.inject)
        for chosen in (self.hierarchy.chosen, self.toolbar.search.found, self.inspector.place_chosen):
            chosen.connect(self.canvas.reveal_selection)
        for file_chosen in (self.library.chosen, self.toolbar.file_chosen):
            file_chosen.connect(lambda path: session.open([path]))
        self.toolbar.gpus_chosen.connect(lambda gpus: session.reload(gpus))
        self.toolbar.run_button.clicked.connect(self.files.run)
        self.toolbar.run_button.setToolTip(tooltip("Run again (F5)", "Every change also runs by itself."))

    def _show_files(self) -> None:
        for kind, path in self.session.opened:
            self.show_opened(kind, path)

    def _show_result(self) -> None:
        for panel in (self.timeline, self.formula, self.hot_spots):
            panel.set_result(self.session.result)

    def _show_state(self) -> None:
        chip, draft = self.session.chip, self.session.draft
        names = [chip.topology.name if chip else "", (draft.path.name if draft.path else "untitled") + "[*]"]
        self.setWindowTitle(" · ".join(filter(None, names)) + " — aisim")
        self.setWindowModified(draft.unsaved)
        for command in self._commands:
            self.commands[command.id].setEnabled(bool(command.enabled()))
            if command.checked:
                self.commands[command.id].setChecked(command.checked())


def _column(*parts: tuple[QWidget, int]) -> QWidget:
    column = QWidget(autoFillBackground=True)
    layout = QVBoxLayout(column)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget, stretch in parts:
        layout.addWidget(widget, stretch)
    return column


def _splitter(orientation: Qt.Orientation, *parts: tuple[QWidget, int, int]) -> QSplitter:
    """Each part is a widget, its first size in pixels, and its share of any more room."""
    splitter = QSplitter(orientation, handleWidth=1)
    for position, (widget, _, stretch) in enumerate(parts):
        splitter.addWidget(widget)
        splitter.setStretchFactor(position, stretch)
    splitter.setSizes([size_px for _, size_px, _ in parts])
    return splitter
