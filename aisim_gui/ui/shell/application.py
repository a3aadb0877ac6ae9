"""Starting Qt, either to open the window or to render a picture or a figure without it."""

import ctypes
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QEventLoop, QLibraryInfo, QSize, Qt, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QWidget

from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.study.session import Session
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.panels.registry import FIRST_PANEL, PANELS, panel_named
from aisim_gui.ui.shell.desktop import DesktopApplication
from aisim_gui.ui.shell.settings import stored_theme_name
from aisim_gui.ui.shell.window import MainWindow
from aisim_gui.ui.widgets.basic import is_sharpening
from aisim_gui.ui.widgets.pictures import save_picture
from aisim_gui.ui.widgets.theme import DARK, LIGHT, THEMES
from aisim_gui.viewmodel.route_preview import warm_up

if TYPE_CHECKING:
    from aisim_gui.study.api import Study

_MAX_INITIAL_SIZE = QSize(1680, 1000)
_FIGURE_WINDOW_SIZE = QSize(1366, 768)
_WARM_UP_DELAY_MS = 300
_PICTURE_SIZES_PX = {"window": (1600, 960), "canvas": (1600, 800), "serve": (1600, 800), "search": (1600, 800)}
_SIGNAL_POLL_MS = 250


def open_window(session: Session, theme_name: str | None) -> MainWindow:
    application = _application()
    window = _window(session, theme_name or stored_theme_name())
    if isinstance(application, DesktopApplication):
        application.files_opened.connect(lambda paths: session.files.open(paths))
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
    widget.resize(*(size or _PICTURE_SIZES_PX.get(panel, (1600, 440))))
    qInstallMessageHandler(_print_warning)
    widget.show()
    if panel in window.tabs.pages:
        window.tabs.panel(panel).start_unattended()
    if window.verdict.isVisible():
        window.adviser.volunteer()
    size_px = QSize(*size) if size else None
    for _ in range(3):  # nested layouts need several passes to settle
        application.processEvents()
        # If the size is below the widget's minimum, draw it larger in the same proportions and scale the picture down.
        if size_px and widget.size() != size_px:
            widget.resize(size_px.scaled(widget.size(), Qt.AspectRatioMode.KeepAspectRatioByExpanding))
    if widget is not window and (focused := widget.focusWidget()):
        focused.clearFocus()
    while is_sharpening(widget):
        application.processEvents()
    try:
        save_picture(widget, path, size_px)
    finally:
        widget.hide()


def render_figure(
    session: Session, panel: str, chart: str | None, title: str | None, path: Path, width_px: int | None = None
) -> tuple[str, list[str]]:
    """Save a figure of the chip or of a panel. Return its title, and the names of all the panel's charts.

    `chart` is a chart's number or part of its name. The default is the first. Raises InputError.
    """
    from aisim_gui.ui.figures.files import PNG_WIDTH_PX, write_figure
    from aisim_gui.ui.figures.sources import offer_named

    with _hidden_window(session, panel) as window:
        part = window.canvas if panel == "canvas" else window.tabs.pages[panel]
        offers = [offer for offer in window.figures.offers() if part.isAncestorOf(offer.widget)]
        if not offers:
            messages = (plot.message for plot in part.findChildren(Plot) if plot.isVisible())
            why = " ".join(next(filter(str.strip, messages), "").split())
            raise InputError(Problem("", 0, "", f"the {panel} panel has no figure to export. {why}".rstrip(". ")))
        figure = (offers[0] if chart is None else offer_named(offers, chart)).figure
        figure = figure if title is None else replace(figure, title=title)
        write_figure(figure, path, width_px or PNG_WIDTH_PX)
        return figure.title, [offer.name for offer in offers]


def save_figure(
    study: "Study", path: str | Path, panel: str = "chip", chart: str | int | None = None, title: str | None = None
) -> None:
    """Save a study's chip, or a chart of one of its panels, as `aisim render --figure` does. Raises InputError."""
    from aisim_gui.study.api import session_copy
    from aisim_gui.ui.figures.files import check_ending

    if (name := panel_named(panel)) not in (known := ["canvas", *(spec.id for spec in PANELS)]):
        raise InputError(Problem("", 0, "", f"no panel is called {quoted(panel)}; choose from {', '.join(known)}"))
    check_ending(Path(path))
    _application("-platform", "offscreen")
    # A window stays connected to its session, and some panels change the session, so it gets a copy.
    with session_copy(study, writing=Path(path)) as session:
        render_figure(session, name, None if chart is None else str(chart), title, Path(path))


@contextmanager
def _hidden_window(session: Session, panel: str) -> Iterator[MainWindow]:
    """Lay out a window off the screen, and wait until the chip or the panel has finished its work."""
    application, window = _application(), _window(session, LIGHT.name)
    previous_handler = qInstallMessageHandler(_print_warning)
    try:
        window.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        window.resize(_FIGURE_WINDOW_SIZE)
        window.show()
        if panel != "canvas" or not window.canvas.isVisible():
            window.tabs.show_panel(FIRST_PANEL if panel == "canvas" else panel)
        if panel != "canvas":
            window.tabs.panel(panel).start_unattended()
        for _ in range(3):  # nested layouts need several passes to settle
            application.processEvents()
            while window.busy:
                application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        yield window
    finally:
        window.hide()
        window.deleteLater()
        application.sendPostedEvents(window, QEvent.Type.DeferredDelete)
        qInstallMessageHandler(previous_handler)


def _print_warning(_kind: QtMsgType, _context: object, text: str) -> None:
    # Without a display, Qt warns about size hints that it has no window manager to pass to.
    if "propagateSizeHints" not in text:
        print(text, file=sys.stderr)


def _application(*options: str) -> QApplication:
    if isinstance(existing := QApplication.instance(), QApplication):
        return existing
    previous_handler = qInstallMessageHandler(_explain_failed_start)
    application = DesktopApplication(*options)
    qInstallMessageHandler(previous_handler)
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
