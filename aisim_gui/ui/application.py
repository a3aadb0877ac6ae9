"""Starting Qt: the live window, or a picture of it."""

import gc
import signal
import sys
import traceback
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QSettings, QSize, Qt, QTimer, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QWidget

from aisim_gui.spec.errors import Problem
from aisim_gui.study.aim import warm_up
from aisim_gui.study.session import Session
from aisim_gui.ui.pictures import save_picture
from aisim_gui.ui.theme import DARK, THEMES
from aisim_gui.ui.widgets import is_sharpening
from aisim_gui.ui.window import MainWindow

_LARGEST_FIRST_SIZE = QSize(1680, 1000)
_PREPARE_ROUTES_AFTER_MS = 300
_NOTICE_SIGNALS_EVERY_MS = 250


def open_window(session: Session, theme_name: str | None) -> MainWindow:
    application, settings = _application(), QSettings("aisim", "aisim")
    window = _window(session, theme_name or str(settings.value("theme")))
    window.theme_changed.connect(lambda name: settings.setValue("theme", name))
    room = application.primaryScreen().availableSize()
    window.resize(_LARGEST_FIRST_SIZE.boundedTo(room))
    if window.width() == room.width() or window.height() == room.height():
        window.setWindowState(Qt.WindowState.WindowMaximized)  # or its frame would push the status bar off the screen
    window.show()
    gc.freeze()  # as in the worker: what start-up made need never be searched for garbage
    # Once the first picture is up, so that neither it nor the first route waits for the engine to load.
    QTimer.singleShot(_PREPARE_ROUTES_AFTER_MS, window, lambda: warm_up(session.chip) if session.chip else None)
    return window


def run_window(session: Session, theme_name: str | None) -> int:
    window = open_window(session, theme_name)

    def report(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        traceback.print_exception(kind, error, frames)
        window.session.report([Problem("", 0, "A fault in aisim", f"{kind.__name__}: {error}")])

    sys.excepthook = report
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, _: QApplication.exit(128 + number))
    # Python acts on a signal only when it runs, which it does not while Qt waits for events.
    waker = QTimer(window)
    waker.timeout.connect(lambda: None)
    waker.start(_NOTICE_SIGNALS_EVERY_MS)
    return _application().exec()


def render(session: Session, theme_name: str, panel: str, size: tuple[int, int] | None, path: Path) -> None:
    """Save a picture of the window, or of one panel alone."""
    application, window = _application(), _window(session, theme_name)
    subject: QWidget = window if panel == "window" else window.canvas if panel == "canvas" else window.panels[panel]
    if subject is not window:
        subject.setParent(None)
        subject.setAutoFillBackground(True)
    subject.resize(*(size or {"window": (1600, 960), "canvas": (1600, 800)}.get(panel, (1600, 440))))
    # Without a display, Qt warns about size hints that it has no window manager to pass to.
    qInstallMessageHandler(lambda _kind, _context, text: "propagateSizeHints" in text or print(text, file=sys.stderr))
    subject.show()
    for _ in range(3):  # each pass lets a layout, and what it resized, settle
        application.processEvents()
    while is_sharpening(subject):
        application.processEvents()
    try:
        save_picture(subject, path)
    finally:
        subject.hide()


def _application() -> QApplication:
    existing = QApplication.instance()
    return existing if isinstance(existing, QApplication) else QApplication(["aisim"])


def _window(session: Session, theme_name: str) -> MainWindow:
    return MainWindow(session, THEMES.get(theme_name, DARK))
