"""The Collectives tab, which builds its panel only when that is first wanted, so that the window starts without it."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from aisim_gui.study.session import Session
from aisim_gui.ui.theme import Theme

if TYPE_CHECKING:
    from aisim_gui.ui.collectives.panel import CollectivesPanel


class CollectivesTab(QWidget):
    log_wanted = Signal()

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        self._session, self._theme = session, theme
        self._panel: CollectivesPanel | None = None
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)

    @property
    def panel(self) -> "CollectivesPanel":
        if self._panel is None:
            from aisim_gui.ui.collectives.panel import CollectivesPanel

            self._panel = CollectivesPanel(self._session, self._theme)
            self._panel.controls.open_log.clicked.connect(self.log_wanted)
            self._column.addWidget(self._panel)
            for child in self.findChildren(QWidget):  # a drop belongs to the window, which opens the file
                child.setAcceptDrops(False)
        return self._panel

    def show_log(self, path: Path) -> None:
        self.panel.show_log(path)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        if self._panel is not None:
            self._panel.set_theme(theme)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.panel.show()
