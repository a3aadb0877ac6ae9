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


def _message_box(parent: QWidget, title: str, text: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle(title)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


class Autosave(QObject):
    """Writes a recovery copy of unsaved work, and offers to restore a copy that a crashed window left.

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
            cause = f"cannot be written ({error.strerror}), so unsaved work cannot be recovered after a crash"
            jobs.report([Problem(str(error.filename), 0, "", cause)])
            return
        self._timer = QTimer(self, interval=_SAVE_EVERY_MS)
        self._timer.timeout.connect(self.save)
        self._timer.start()
        if leftover := self.recovery.left_behind():
            self._offer_restore(self.recovery, leftover[0])

    def save(self) -> None:
        if self.recovery:
            self.recovery.keep(self._unsaved_views())

    def finish(self, was_closed: bool) -> None:
        """Stop saving. Unless the user closed the window, and so was asked to save, keep a copy of unsaved work."""
        if self.recovery:
            self._timer.stop()
            if views := None if was_closed else self._unsaved_views():
                with suppress(InputError):
                    self.recovery.keep(views, at_once=True)
            self.recovery.close(keeping=views is not None)

    def _offer_restore(self, recovery: Recovery, leftover: Path) -> None:
        when = datetime.fromtimestamp(leftover.stat().st_mtime)
        box = self.offer = _message_box(
            self._parent, "Unsaved work", f"aisim closed with unsaved work on {when:%d %B at %H:%M}."
        )
        roles = QMessageBox.ButtonRole
        box.addButton("Restore it", roles.AcceptRole).clicked.connect(
            lambda: recovery.restore(leftover) if leftover.exists() else None
        )
        box.addButton("Discard", roles.DestructiveRole).clicked.connect(lambda: recovery.discard(leftover))
        box.addButton("Later", roles.RejectRole)
        box.open()


class ErrorReporter:
    """A `sys.excepthook` that logs an exception and shows a dialog.

    Each exception type and location is reported only once, because an error in painting would repeat endlessly.
    """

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
        location = (kind, *((frame.filename, frame.lineno) for frame in traceback.extract_tb(frames)[-1:]))
        if location not in self._seen:
            self._seen.add(location)
            details = "".join(traceback.format_exception(kind, error, frames))
            self._log.error(details)
            QTimer.singleShot(0, self._parent, lambda: self._show(f"{kind.__name__}: {error}"[:300], details))

    def _show(self, summary: str, details: str) -> None:
        logged = f"\nThe details are in {self.path}." if self.path else ""
        lead = "The action failed because of a bug in aisim. Your work is still open, and you can save it."
        text = f"{lead}\n\n{summary}\n{logged}"
        self.dialog = _message_box(self._parent, "Internal error", text)
        self.dialog.setDetailedText(details)
        self.dialog.setModal(False)
        self.dialog.show()
