"""The persistent settings: the window's size and layout, the theme, the recent files and the last study."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QMenu, QSplitter, QWidget

from aisim_gui.study.document.document import Document
from aisim_gui.study.files.last_study import forget_study, remember_study
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.storage.views import Views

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
        self,
        parent: QWidget,
        splitters: Mapping[str, QSplitter],
        document: Document,
        files: FileStore,
        views: Callable[[], Views],
    ) -> None:
        self._parent, self._splitters, self._document, self._files = parent, splitters, document, files
        self._views = views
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
        self._files.study_closed.connect(forget_study)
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

    def store_study(self) -> None:
        if self._stored:
            remember_study(self._files, self._document, self._views())

    def _note_opened(self) -> None:
        for _, path in self._files.opened:
            self._add_recent(path)

    def _note_saved(self) -> None:
        if (path := self._files.study_path) and path != self._study_path:
            self._add_recent(path)
            self.store_study()  # now too, in case the window never closes in good order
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
