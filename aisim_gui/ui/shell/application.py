"""Starting Qt, either to open the window or to render a picture of it."""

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

_MAX_INITIAL_SIZE = QSize(1680, 1000)
_WARM_UP_DELAY_MS = 300
_SIGNAL_POLL_MS = 250


def open_window(session: Session, theme_name: str | None) -> MainWindow:
    application = _application()
    window = _window(session, theme_name or stored_theme_name())
    if not window.settings.restore():
        screen_size = application.primaryScreen().availableSize()
        window.resize(_MAX_INITIAL_SIZE.boundedTo(screen_size))
        if window.width() == screen_size.width() or window.height() == screen_size.height():
            # Otherwise the window's frame would push the status bar off the screen.
            window.setWindowState(Qt.WindowState.WindowMaximized)
    window.show()
    gc.freeze()  # objects made at start-up stay alive, so the collector need not scan them
    # Load the engine just after the first paint, so that neither that paint nor the first route preview waits for it.
    QTimer.singleShot(_WARM_UP_DELAY_MS, window, lambda: warm_up(session.runs.chip) if session.runs.chip else None)
    return window


def run_window(session: Session, theme_name: str | None) -> int:
    window = open_window(session, theme_name)
    _application().processEvents()
    # Imported after the first paint, so that the window appears sooner.
    from aisim_gui.ui.shell.crash_recovery import Autosave, ErrorReporter

    ErrorReporter(window).install()
    autosave = Autosave(window, session.jobs, session.files, window.files.unsaved_views)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, _: QApplication.exit(128 + number))
    # Python handles signals only while Python code runs, so a timer wakes it from Qt's event loop.
    waker = QTimer(window)
    waker.timeout.connect(lambda: None)
    waker.start(_SIGNAL_POLL_MS)
    status = _application().exec()
    autosave.finish(was_closed=status == 0)
    session.results.sweeps.stop()
    return status


def render(session: Session, theme_name: str, panel: str, size: tuple[int, int] | None, path: Path) -> None:
    """Save a picture of the window, or of one panel alone."""
    application, window = _application(), _window(session, theme_name)
    widget: QWidget = window if panel == "window" else window.canvas if panel == "canvas" else window.tabs.pages[panel]
    if widget is not window:
        widget.setParent(None)
        widget.setAutoFillBackground(True)
    widget.resize(*(size or {"window": (1600, 960), "canvas": (1600, 800)}.get(panel, (1600, 440))))
    # Without a display, Qt warns about size hints that it has no window manager to pass to.
    qInstallMessageHandler(lambda _kind, _context, text: "propagateSizeHints" in text or print(text, file=sys.stderr))
    widget.show()
    if window.verdict.isVisible():
        window.adviser.volunteer()
    size_px = QSize(*size) if size else None
    for _ in range(3):  # nested layouts need several passes to settle
        application.processEvents()
        # If the size is below the widget's minimum, draw it larger in the same proportions and scale the picture down.
        if size_px and widget.size() != size_px:
            widget.resize(size_px.scaled(widget.size(), Qt.AspectRatioMode.KeepAspectRatioByExpanding))
    while is_sharpening(widget):
        application.processEvents()
    try:
        save_picture(widget, path, size_px)
    finally:
        widget.hide()


def _application() -> QApplication:
    if isinstance(existing := QApplication.instance(), QApplication):
        return existing
    previous_handler = qInstallMessageHandler(_explain_failed_start)
    application = QApplication(["aisim"])
    qInstallMessageHandler(previous_handler)
    application.setDesktopFileName("aisim")
    return application


def _explain_failed_start(kind: QtMsgType, _context: object, _text: str) -> None:
    """Print the real reason why Qt cannot start, and exit. Qt itself would blame xcb-cursor and abort."""
    if kind != QtMsgType.QtFatalMsg:
        return
    cause = "the display cannot be opened; check DISPLAY, WAYLAND_DISPLAY and QT_QPA_PLATFORM"
    plugin = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", "libqxcb.so")
    try:
        if plugin.is_file():
            ctypes.CDLL(str(plugin))
    except OSError as error:
        from aisim_gui.ui.system_libraries import install_advice

        cause = install_advice(str(error))
    print(f"aisim: {cause}. Use `aisim render` to save a picture without a display.", file=sys.stderr, flush=True)
    os._exit(1)


def _window(session: Session, theme_name: str) -> MainWindow:
    return MainWindow(session, THEMES.get(theme_name, DARK))
