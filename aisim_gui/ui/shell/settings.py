"""What the window remembers from one start to the next: its layout, its theme and the files last used."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QMenu

if TYPE_CHECKING:
    from aisim_gui.ui.shell.window import MainWindow

_RECENT = 10


def settings() -> QSettings:
    return QSettings("aisim", "aisim")


class Settings:
    """Nothing is read or written until `restore`, so a rendered picture neither depends on it nor changes it."""

    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self.menu = QMenu("Open recent", window)
        self._first_states = [each.saveState() for each in window.splitters]
        self._settings: QSettings | None = None
        self._study: Path | None = None
        self.menu.aboutToShow.connect(self._fill_menu)

    @property
    def recent(self) -> list[str]:
        return self._settings.value("recent", [], list) if self._settings else []  # type: ignore[return-value]

    def restore(self) -> bool:
        """Whether there was a size to go back to."""
        window, stored = self._window, settings()
        self._settings = stored
        for number, splitter in enumerate(window.splitters):
            if isinstance(state := stored.value(f"splitter{number}"), QByteArray):
                splitter.restoreState(state)
        window.theme_changed.connect(lambda name: stored.setValue("theme", name))
        window.session.files.files_opened.connect(self._note_opened)
        window.session.document.workload_changed.connect(self._note_saved)
        self._note_opened()
        return isinstance(geometry := stored.value("geometry"), QByteArray) and window.restoreGeometry(geometry)

    def store(self) -> None:
        if self._settings and not self._window.presenting:
            self._settings.setValue("geometry", self._window.saveGeometry())
            for number, splitter in enumerate(self._window.splitters):
                self._settings.setValue(f"splitter{number}", splitter.saveState())
            self._settings.sync()

    def reset_layout(self) -> None:
        self._window.text.hide()
        for splitter, state in zip(self._window.splitters, self._first_states, strict=True):
            splitter.restoreState(state)

    def _note_opened(self) -> None:
        for _, path in self._window.session.files.opened:
            self._note(path)

    def _note_saved(self) -> None:
        if (path := self._window.session.files.study_path) and path != self._study:
            self._note(path)
        self._study = path

    def _note(self, path: Path) -> None:
        disk, name = self._window.session.files, str(path.absolute())
        if self._settings and disk.tracker.is_users_file(path) and path != disk.recovery_path:
            self._settings.setValue("recent", [name, *(each for each in self.recent if each != name)][:_RECENT])

    def _fill_menu(self) -> None:
        self.menu.clear()
        for name in self.recent:
            action = self.menu.addAction(name.replace("&", "&&"), partial(self._window.session.files.open, [name]))
            action.setEnabled(Path(name).exists())
        if self.menu.isEmpty():
            self.menu.addAction("None yet").setEnabled(False)
