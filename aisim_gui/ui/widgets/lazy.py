"""A part of the window that is built when it is first wanted, so that the window starts without it."""

from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from aisim_gui.ui.widgets.theme import Theme

PanelT = TypeVar("PanelT", bound=QWidget)


class Lazy(QWidget, Generic[PanelT]):
    def __init__(self, build: Callable[[], PanelT]) -> None:
        super().__init__()
        self._build = build
        self.built: PanelT | None = None
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)

    @property
    def panel(self) -> PanelT:
        if self.built is None:
            self.built = self._build()
            self._column.addWidget(self.built)
            for child in self.findChildren(QWidget):  # a drop belongs to the window, which opens the file
                child.setAcceptDrops(False)
        return self.built

    def set_theme(self, theme: Theme) -> None:
        if self.built is not None:
            self.built.set_theme(theme)  # type: ignore[attr-defined]

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.panel.show()
