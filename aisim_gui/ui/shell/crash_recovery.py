"""What keeps work and the window alive: recovery after a kill, and a dialog and a log for our own faults."""

import faulthandler
import logging
import sys
import traceback
from contextlib import suppress
from datetime import datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from platformdirs import user_log_path
from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QMessageBox

from aisim_gui import __version__
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.study.files.recovery import Recovery
from aisim_gui.study.storage.views import Views
from aisim_gui.ui.shell.window import MainWindow

_KEEP_EVERY_MS = 400
_LOG_BYTES = 2**20


def _message(window: MainWindow, title: str, text: str) -> QMessageBox:
    box = QMessageBox(window)
    box.setWindowTitle(title)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


class Keeper(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.offer: QMessageBox | None = None
        try:
            self.recovery: Recovery | None = Recovery(window.session.jobs, window.session.files)
        except OSError as error:
            self.recovery = None
            cause = f"cannot be written ({error.strerror}), so unsaved work will not outlast a crash"
            window.session.jobs.report([Problem(str(error.filename), 0, "", cause)])
            return
        self._timer = QTimer(self, interval=_KEEP_EVERY_MS)
        self._timer.timeout.connect(self.keep)
        self._timer.start()
        if left := self.recovery.left_behind():
            self._ask(self.recovery, left[0])

    def keep(self) -> None:
        if self.recovery:
            self.recovery.keep(self._unsaved_views())

    def finish(self, was_closed: bool) -> None:
        """If the user did not close it, they were not asked about their work."""
        if self.recovery:
            self._timer.stop()
            if views := None if was_closed else self._unsaved_views():
                with suppress(InputError):
                    self.recovery.keep(views, at_once=True)
            self.recovery.close(keeping=views is not None)

    def _unsaved_views(self) -> Views | None:
        return self._window.views() if self._window.files.has_unsaved_work and self._window.session.runs.chip else None

    def _ask(self, recovery: Recovery, left: Path) -> None:
        when = datetime.fromtimestamp(left.stat().st_mtime)
        box = self.offer = _message(
            self._window, "Unsaved work", f"aisim ended with work unsaved, on {when:%d %B at %H:%M}."
        )
        roles = QMessageBox.ButtonRole
        box.addButton("Restore it", roles.AcceptRole).clicked.connect(
            lambda: recovery.restore(left) if left.exists() else None
        )
        box.addButton("Discard", roles.DestructiveRole).clicked.connect(lambda: left.unlink(missing_ok=True))
        box.addButton("Later", roles.RejectRole)
        box.open()


class Faults:
    """Takes the place of sys.excepthook. Each kind of fault gets one dialog, since one in painting would recur."""

    def __init__(self, window: MainWindow) -> None:
        self._window, self._seen = window, set[object]()
        self.dialog: QMessageBox | None = None
        self.path: Path | None = None
        self._log = logging.Logger("aisim")
        with suppress(OSError):
            path = user_log_path("aisim", appauthor=False, ensure_exists=True) / "faults.log"
            handler = RotatingFileHandler(path, maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8")
            handler.setFormatter(logging.Formatter(f"%(asctime)s aisim {__version__}\n%(message)s"))
            self._log.addHandler(handler)
            self.path = path

    def install(self) -> None:
        sys.excepthook = self
        if self.path:
            with suppress(OSError):
                faulthandler.enable(self.path.with_name("crashes.log").open("a"))

    def __call__(self, kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        where = (kind, *((frame.filename, frame.lineno) for frame in traceback.extract_tb(frames)[-1:]))
        if where not in self._seen:
            self._seen.add(where)
            details = "".join(traceback.format_exception(kind, error, frames))
            self._log.error(details)
            QTimer.singleShot(0, self._window, lambda: self._show(f"{kind.__name__}: {error}"[:300], details))

    def _show(self, summary: str, details: str) -> None:
        logged = f"\nThe details are in {self.path}." if self.path else ""
        lead = "That did not work, through a fault in aisim. Your work is still open, and can be saved."
        text = f"{lead}\n\n{summary}\n{logged}"
        self.dialog = _message(self._window, "A fault in aisim", text)
        self.dialog.setDetailedText(details)
        self.dialog.setModal(False)
        self.dialog.show()
