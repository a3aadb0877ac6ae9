"""Small widgets that the panels share."""

import html
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QSize, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSplitter, QToolButton, QVBoxLayout, QWidget

from aisim_gui.spec.core.errors import Problem

_SHARPENING = "sharpening"


def text_label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """A label that never reads its text as markup, so a user's names stay as they were written."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setProperty("role", role)
    label.setWordWrap(wrap)
    return label


def text_button(text: str, act: Callable[[], object]) -> QToolButton:
    button = QToolButton()
    button.setText(text.replace("&", "&&"))
    button.clicked.connect(lambda: act())
    return button


def brief(problem: Problem) -> str:
    """A problem without its file's folder."""
    return str(replace(problem, file=Path(problem.file).name))


def tooltip(title: str, *lines: str) -> str:
    """Markup for a tooltip, from plain text."""
    body = "".join(f"<br>{html.escape(line)}" for line in lines if line)
    return f"<p style='white-space:pre'><b>{html.escape(title)}</b>{body}</p>"


class ElidedLabel(QLabel):
    """One line of plain text that gives way, with an ellipsis, when there is no room."""

    def __init__(self, role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(area, self.alignment(), text)


def once_settled(owner: QObject, action: Callable[[], object], at_most_every: bool = False) -> Callable[[], None]:
    """A call that carries out the action when a gesture pauses or, `at_most_every` so often, while it goes on."""
    timer = QTimer(owner, singleShot=True, interval=60)
    timer.timeout.connect(action)
    return lambda: None if at_most_every and timer.isActive() else timer.start()


def sharpening_timer(owner: QObject, work: Callable[[], None]) -> QTimer:
    """Runs between frames, while a picture is unfinished."""
    timer = QTimer(owner)
    timer.setObjectName(_SHARPENING)
    timer.timeout.connect(work)
    return timer


def is_sharpening(owner: QObject) -> bool:
    return any(timer.isActive() for timer in owner.findChildren(QTimer, _SHARPENING))


def column(*parts: tuple[QWidget, int]) -> QWidget:
    whole = QWidget(autoFillBackground=True)
    layout = QVBoxLayout(whole)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget, stretch in parts:
        layout.addWidget(widget, stretch)
    return whole


def splitter(orientation: Qt.Orientation, *parts: tuple[QWidget, int, int]) -> QSplitter:
    """Each part is a widget, its first size in pixels, and its share of any more room."""
    whole = QSplitter(orientation, handleWidth=1)
    for position, (widget, _, stretch) in enumerate(parts):
        whole.addWidget(widget)
        whole.setStretchFactor(position, stretch)
    whole.setSizes([size_px for _, size_px, _ in parts])
    return whole
