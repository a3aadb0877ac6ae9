"""Starting Qt: the live window, or a picture of it."""

import ctypes
import gc
import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QLibraryInfo, QSize, Qt, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QWidget

from aisim_gui.study.session import Session
from aisim_gui.ui.shell.settings import stored_theme_name
from aisim_gui.ui.shell.window import MainWindow
from aisim_gui.ui.widgets.basic import is_sharpening
from aisim_gui.ui.widgets.pictures import save_picture
from aisim_gui.ui.widgets.theme import DARK, THEMES
from aisim_gui.viewmodel.route_preview import warm_up

_LARGEST_FIRST_SIZE = QSize(1680, 1000)
_AFTER_FIRST_PICTURE_MS = 300
_NOTICE_SIGNALS_EVERY_MS = 250


def open_window(session: Session, theme_name: str | None) -> MainWindow:
    application = _application()
    window = _window(session, theme_name or stored_theme_name())
    if not window.settings.restore():
        room = application.primaryScreen().availableSize()
        window.resize(_LARGEST_FIRST_SIZE.boundedTo(room))
        if window.width() == room.width() or window.height() == room.height():
            window.setWindowState(
                Qt.WindowState.WindowMaximized
            )  # or its frame would push the status bar off the screen
    window.show()
    gc.freeze()  # as in the worker: what start-up made need never be searched for garbage
    # Once the first picture is up, so that neither it nor the first route waits for the engine to load.
    QTimer.singleShot(
        _AFTER_FIRST_PICTURE_MS, window, lambda: warm_up(session.runs.chip) if session.runs.chip else None
    )
    return window


def run_window(session: Session, theme_name: str | None) -> int:
    window = open_window(session, theme_name)
    _application().processEvents()
    # Imported after the first picture, which need not wait for it.
    from aisim_gui.ui.shell.crash_recovery import Autosave, ErrorReporter

    ErrorReporter(window).install()
    autosave = Autosave(window, session.jobs, session.files, window.files.unsaved_views)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, _: QApplication.exit(128 + number))
    # Python acts on a signal only when it runs, which it does not while Qt waits for events.
    waker = QTimer(window)
    waker.timeout.connect(lambda: None)
    waker.start(_NOTICE_SIGNALS_EVERY_MS)
    status = _application().exec()
    autosave.finish(was_closed=status == 0)
    session.results.sweeps.stop()
    return status


def render(session: Session, theme_name: str, panel: str, size: tuple[int, int] | None, path: Path) -> None:
    """Save a picture of the window, or of one panel alone."""
    application, window = _application(), _window(session, theme_name)
    subject: QWidget = window if panel == "window" else window.canvas if panel == "canvas" else window.tabs.pages[panel]
    if subject is not window:
        subject.setParent(None)
        subject.setAutoFillBackground(True)
    subject.resize(*(size or {"window": (1600, 960), "canvas": (1600, 800)}.get(panel, (1600, 440))))
    # Without a display, Qt warns about size hints that it has no window manager to pass to.
    qInstallMessageHandler(lambda _kind, _context, text: "propagateSizeHints" in text or print(text, file=sys.stderr))
    subject.show()
    size_px = QSize(*size) if size else None
    for _ in range(3):  # each pass lets a layout, and what it resized, settle
        application.processEvents()
        # A widget that cannot be so small is drawn larger in the same proportions, and its picture is shrunk.
        if size_px and subject.size() != size_px:
            subject.resize(size_px.scaled(subject.size(), Qt.AspectRatioMode.KeepAspectRatioByExpanding))
    while is_sharpening(subject):
        application.processEvents()
    try:
        save_picture(subject, path, size_px)
    finally:
        subject.hide()


def _application() -> QApplication:
    if isinstance(existing := QApplication.instance(), QApplication):
        return existing
    earlier = qInstallMessageHandler(_explain_failed_start)
    application = QApplication(["aisim"])
    qInstallMessageHandler(earlier)
    application.setDesktopFileName("aisim")
    return application


def _explain_failed_start(kind: QtMsgType, _context: object, _text: str) -> None:
    """Qt would abort after its fatal message, and blames xcb-cursor whatever the cause."""
    if kind != QtMsgType.QtFatalMsg:
        return
    cause = "the display cannot be opened; check DISPLAY, WAYLAND_DISPLAY and QT_QPA_PLATFORM"
    plugin = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", "libqxcb.so")
    try:
        if plugin.is_file():
            ctypes.CDLL(str(plugin))
    except OSError as error:
        from aisim_gui.ui.system_libraries import advice_on

        cause = advice_on(str(error))
    print(f"aisim: {cause}. `aisim render` saves a picture without a display.", file=sys.stderr, flush=True)
    os._exit(1)


def _window(session: Session, theme_name: str) -> MainWindow:
    return MainWindow(session, THEMES.get(theme_name, DARK))
