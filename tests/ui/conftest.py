import pytest
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from aisim_gui.study.session import Session
from aisim_gui.ui.panels.operators.panel import OperatorsPanel
from aisim_gui.ui.panels.registry import PANELS
from aisim_gui.ui.shell.crash_recovery import Autosave
from aisim_gui.ui.shell.window import MainWindow
from aisim_gui.ui.widgets.styling import apply_theme
from aisim_gui.ui.widgets.theme import DARK
from aisim_gui.viewmodel.operator_times import TimesModel
from aisim_gui.viewmodel.operators import GraphStep, OperatorsModel
from aisim_gui.viewmodel.systems import StudySystems
from aisim_gui.workers.runner import InlineRunner, ProcessRunner


@pytest.fixture(scope="session")
def runner():
    worker = ProcessRunner()
    yield worker
    worker.close()


@pytest.fixture(autouse=True)
def _earlier_windows_deleted(qapp):
    """Delete the windows that the last test closed. Otherwise each change of theme would restyle them too."""
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


class User:
    """Drives a real window with the mouse and keyboard."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.session = qtbot, window, window.session
        self.chip = window.canvas.viewport()

    def settle(self):
        self.qtbot.waitUntil(lambda: not self.window.busy and not self.window.tour.busy, timeout=60_000)

    def select(self, name):
        self.session.selection.select(place=self.session.runs.chip.fabric.place_of[name])

    def crumbs(self):
        return [crumb.text() for crumb in self.window.strip.breadcrumb.crumbs]

    def answer_next_dialog(self, act):
        QTimer.singleShot(0, lambda: act(QApplication.activeModalWidget()))

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(self.window, QDragEnterEvent(QPoint(600, 300), *how))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(600, 300), *how))
        QApplication.processEvents()
        self.settle()

    def point_at(self, name):
        # pyqtgraph and Qt both drop a move to where the pointer already is.
        self.qtbot.mouseMove(self.window.windowHandle(), self.chip.mapTo(self.window, self.chip.rect().topLeft()))
        self.qtbot.mouseMove(
            self.window.windowHandle(), self.chip.mapTo(self.window, self.window.canvas.position_of(name))
        )

    def click(self, name):
        self.qtbot.mouseClick(self.chip, Qt.MouseButton.LeftButton, pos=self.window.canvas.position_of(name))

    def double_click(self, name):
        self.qtbot.mouseDClick(self.chip, Qt.MouseButton.LeftButton, pos=self.window.canvas.position_of(name))
        self.settle()

    def press(self, key, widget=None):
        self.qtbot.keyClick(widget or self.window.canvas, key)
        self.settle()

    def fill(self, **texts):
        self.command("tool-inject")
        for name, text in texts.items():
            field = self.window.form.fields[name]
            assert field.isVisible(), name
            field.selectAll()
            self.qtbot.keyClick(field, Qt.Key.Key_Delete)
            self.qtbot.keyClicks(field, text)
            if field.completer():
                field.completer().popup().hide()

    def command(self, name):
        assert self.window.commands[name].isEnabled(), name
        self.window.commands[name].trigger()
        self.settle()

    def follow_link(self, text):
        """Click where the inspector shows this text."""
        inspector = self.window.inspector
        assert text in self.inspected()
        cursor = inspector.document().find(text)
        cursor.setPosition(cursor.selectionStart() + 1)
        inspector.setTextCursor(cursor)
        self.qtbot.mouseClick(inspector.viewport(), Qt.MouseButton.LeftButton, pos=inspector.cursorRect().center())
        self.settle()

    def panel(self, name):
        return self.window.tabs.panel(name)

    def open_panel(self, name):
        tabs = self.window.tabs
        self.click_in(self.window.toolbar.workspaces[next(each.workspace for each in PANELS if each.id == name)])
        spot = tabs.tabBar().tabRect(tabs.indexOf(tabs.pages[name])).center()
        self.qtbot.mouseClick(tabs.tabBar(), Qt.MouseButton.LeftButton, pos=spot)
        self.settle()
        return tabs.built[name]

    def autosave(self):
        return Autosave(self.window, self.session.jobs, self.session.files, self.window.files.unsaved_views)

    def click_in(self, widget, position=None):
        self.qtbot.wait(1)
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton, pos=position or widget.rect().center())
        self.settle()

    def click_row(self, rows, row):
        self.click_in(rows.viewport(), rows.visualItemRect(rows.item(row)).center())

    def type_name(self, rows, name):
        """Type over the name that a list is editing."""
        editor = next(each for each in rows.findChildren(QLineEdit) if each.isVisible())
        self.qtbot.keyClicks(editor, name)
        self.qtbot.keyClick(editor, Qt.Key.Key_Return)
        self.qtbot.wait(5)
        self.settle()

    def inspected(self):
        self.qtbot.wait(1)
        return self.window.inspector.toPlainText()

    def times(self, transaction):
        result = self.session.runs.result
        row, table = result.position_of[transaction], result.trace.transactions
        return table.total_ns[row], table.formula_ns[row]


@pytest.fixture
def open_window(qtbot, runner, monkeypatch):
    # The canvas still flies, and a tour still polls, but nobody needs to watch.
    monkeypatch.setattr("aisim_gui.ui.canvas.viewport._ANIMATION_MS", 20)
    monkeypatch.setattr("aisim_gui.ui.shell.tours.player._POLL_MS", 5)
    # Otherwise a slow test would also wait for advice that it does not look at.
    monkeypatch.setattr("aisim_gui.ui.shell.bars.verdict_card._PAUSE_MS", 600_000)
    # Otherwise the machine's speed would decide which panels are built.
    monkeypatch.setattr("aisim_gui.ui.shell.warm_up.LONG_JOB_S", float("inf"))

    def opened(*files, size=(1366, 768), start=None):
        session = Session(runner)
        start(session) if start else session.files.open(files)
        window = MainWindow(session, DARK)
        qtbot.addWidget(window, before_close_func=lambda _: setattr(window.files, "may_discard", lambda: True))
        window.resize(*size)
        with qtbot.waitExposed(window):
            window.show()
        user = User(qtbot, window)
        user.settle()
        return user

    return opened


@pytest.fixture
def save_to(monkeypatch):
    def answer_dialogs_with(path):
        monkeypatch.setattr(QFileDialog, "exec", lambda _: True)
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(path)])
        return path

    return answer_dialogs_with


@pytest.fixture
def five(open_window):
    return open_window("five_node")


@pytest.fixture
def make_operators_panel(qapp, qtbot):
    """Builds the Operators panel alone, and not yet shown. Its jobs run at once."""
    apply_theme(qapp, DARK)

    def make(session=None):
        session = session or Session(InlineRunner())
        model = OperatorsModel(session.jobs, StudySystems(session.inputs, session.runs))
        step = GraphStep(session.jobs, session.document, session.runs, session.files)
        times = TimesModel(session.jobs, model, session.inputs, session.files, lambda: None)
        qtbot.addWidget(panel := OperatorsPanel(model, step, times, session.selection, DARK))
        panel.resize(1366, 640)
        return panel

    return make


@pytest.fixture
def small_matmul(monkeypatch):
    """The Kernel lab executes every mapping of its matmul when it is shown, which takes seconds at the usual size."""
    monkeypatch.setattr("aisim_gui.ui.panels.kernel_lab.trade_off_view._DEFAULT_SHAPES", {"matmul": "8 × 16 × 64"})
