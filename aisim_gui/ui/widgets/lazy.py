"""A container that builds its widget on first use, so that the window starts without that widget."""

from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

WidgetT = TypeVar("WidgetT", bound=QWidget)


class Lazy(QWidget, Generic[WidgetT]):
    """`built` is None until the container is shown or `widget` is read."""

    def __init__(self, build: Callable[[], WidgetT]) -> None:
        super().__init__()
        self._build = build
        self.built: WidgetT | None = None
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)

    @property
    def widget(self) -> WidgetT:
        if self.built is None:
            self.built = self._build()
            self._column.addWidget(self.built)
            for child in self.findChildren(QWidget):  # a drop belongs to the window, which opens the file
                child.setAcceptDrops(False)
        return self.built

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not self.rect().isEmpty():
            self.widget.setGeometry(self.rect())  # or it would first be laid out at its default size
        self.widget.show()
