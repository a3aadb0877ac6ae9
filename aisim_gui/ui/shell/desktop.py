"""What Qt's application needs on Windows and macOS."""

import os
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication


class DesktopApplication(QApplication):
    """Emits `files_opened` with the files that the Finder hands over. They come as events, and not as arguments."""

    files_opened = Signal(list)

    def __init__(self, *options: str) -> None:
        self._paths: list[str] = []
        if sys.platform == "win32":  # Qt's offscreen platform does not ask Windows for its fonts
            os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts")))
        # macOS also sends an event for each file on the command line. Qt drops those that are among its arguments.
        files = filter(os.path.exists, sys.orig_argv[1:]) if sys.platform == "darwin" else ()
        super().__init__(["aisim", *options, *files])
        self.setDesktopFileName("aisim")

    def event(self, event: QEvent) -> bool:
        if not (isinstance(event, QFileOpenEvent) and event.file()):
            return super().event(event)
        if not self._paths:  # a chip and its workload come one at a time, and must open together
            QTimer.singleShot(0, self, self._hand_over)
        self._paths.append(event.file())
        return True

    def _hand_over(self) -> None:
        paths, self._paths = self._paths, []
        self.files_opened.emit(paths)
