"""The persistent settings: the window's size and layout, the theme and the recent files."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QMenu, QSplitter, QWidget

from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore

_MAX_RECENT = 10


def stored_theme_name() -> str:
    return str(_storage().value("theme"))


def _storage() -> QSettings:
    return QSettings("aisim", "aisim")


class Settings:
    """Stores the geometry of `parent`, and fills the "Open recent" menu.

    Nothing is read or written until `restore`, so a rendered picture neither depends on the settings nor changes them.
    """

    def __init__(
        self, parent: QWidget, splitters: Mapping[str, QSplitter], document: Document, files: FileStore
    ) -> None:
        self._parent, self._splitters, self._document, self._files = parent, splitters, document, files
        self.recent_menu = QMenu("Open recent", parent)
        self._stored: QSettings | None = None
        self._study_path: Path | None = None
        self.recent_menu.aboutToShow.connect(self._fill_menu)

    @property
    def recent(self) -> list[str]:
        return self._stored.value("recent", [], list) if self._stored else []  # type: ignore[return-value]

    def restore(self) -> bool:
        """Restore the layout, and start to record recent files. Returns whether a window size was stored."""
        stored = self._stored = _storage()
        for name, splitter in self._splitters.items():
            if isinstance(state := stored.value(f"splitters/{name}"), QByteArray):
                splitter.restoreState(state)
        self._files.files_opened.connect(self._note_opened)
        self._document.workload_changed.connect(self._note_saved)
        self._note_opened()
        return isinstance(geometry := stored.value("geometry"), QByteArray) and self._parent.restoreGeometry(geometry)

    def store_theme(self, name: str) -> None:
        if self._stored:
            self._stored.setValue("theme", name)

    def store_layout(self) -> None:
        if self._stored:
            self._stored.setValue("geometry", self._parent.saveGeometry())
            for name, splitter in self._splitters.items():
                self._stored.setValue(f"splitters/{name}", splitter.saveState())
            self._stored.sync()

    def _note_opened(self) -> None:
        for _, path in self._files.opened:
            self._add_recent(path)

    def _note_saved(self) -> None:
        if (path := self._files.study_path) and path != self._study_path:
            self._add_recent(path)
        self._study_path = path

    def _add_recent(self, path: Path) -> None:
        name = str(path.absolute())
        if self._stored and self._files.tracker.is_users_file(path) and path != self._files.recovery_path:
            self._stored.setValue("recent", [name, *(each for each in self.recent if each != name)][:_MAX_RECENT])

    def _fill_menu(self) -> None:
        self.recent_menu.clear()
        for name in self.recent:
            action = self.recent_menu.addAction(name.replace("&", "&&"), partial(self._files.open, [name]))
            action.setEnabled(Path(name).exists())
        if self.recent_menu.isEmpty():
            self.recent_menu.addAction("None yet").setEnabled(False)
