"""Surviving a crash: a recovery copy of unsaved work, and a dialog and a log for unexpected errors."""

import faulthandler
import logging
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from platformdirs import user_log_path
from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QMessageBox, QWidget

from aisim_gui import __version__
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.study.files.recovery import Recovery
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.storage.views import Views

_SAVE_EVERY_MS = 400
_LOG_BYTES = 2**20


def _message(parent: QWidget, title: str, text: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle(title)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


class Autosave(QObject):
    """Writes a recovery copy of unsaved work, and offers back the copy that a killed window left.

    `unsaved_views` returns the view state to store, or None if nothing is unsaved.
    """

    def __init__(
        self, parent: QWidget, jobs: Jobs, files: FileStore, unsaved_views: Callable[[], Views | None]
    ) -> None:
        super().__init__(parent)
        self._parent, self._unsaved_views = parent, unsaved_views
        self.offer: QMessageBox | None = None
        try:
            self.recovery: Recovery | None = Recovery(jobs, files)
        except OSError as error:
            self.recovery = None
            cause = f"cannot be written ({error.strerror}), so unsaved work will not outlast a crash"
            jobs.report([Problem(str(error.filename), 0, "", cause)])
            return
        self._timer = QTimer(self, interval=_SAVE_EVERY_MS)
        self._timer.timeout.connect(self.save)
        self._timer.start()
        if left := self.recovery.left_behind():
            self._ask(self.recovery, left[0])

    def save(self) -> None:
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

    def _ask(self, recovery: Recovery, left: Path) -> None:
        when = datetime.fromtimestamp(left.stat().st_mtime)
        box = self.offer = _message(
            self._parent, "Unsaved work", f"aisim ended with work unsaved, on {when:%d %B at %H:%M}."
        )
        roles = QMessageBox.ButtonRole
        box.addButton("Restore it", roles.AcceptRole).clicked.connect(
            lambda: recovery.restore(left) if left.exists() else None
        )
        box.addButton("Discard", roles.DestructiveRole).clicked.connect(lambda: left.unlink(missing_ok=True))
        box.addButton("Later", roles.RejectRole)
        box.open()


class ErrorReporter:
    """Takes the place of sys.excepthook. Each kind of fault gets one dialog, since one in painting would recur."""

    def __init__(self, parent: QWidget) -> None:
        self._parent, self._seen = parent, set[object]()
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
            QTimer.singleShot(0, self._parent, lambda: self._show(f"{kind.__name__}: {error}"[:300], details))

    def _show(self, summary: str, details: str) -> None:
        logged = f"\nThe details are in {self.path}." if self.path else ""
        lead = "That did not work, through a fault in aisim. Your work is still open, and can be saved."
        text = f"{lead}\n\n{summary}\n{logged}"
        self.dialog = _message(self._parent, "A fault in aisim", text)
        self.dialog.setDetailedText(details)
        self.dialog.setModal(False)
        self.dialog.show()
