"""Small widgets that the panels share."""

import html
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QSize, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QLayout, QToolButton, QVBoxLayout, QWidget

from aisim_gui.spec.core.errors import Problem

_SHARPENING = "sharpening"


def text_label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Create a label that never reads its text as markup, so that a user's names appear as written."""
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


def format_problem(problem: Problem) -> str:
    """Format a problem with only the name of its file, not the whole path."""
    return str(replace(problem, file=Path(problem.file).name))


def format_cause(problem: Problem) -> str:
    """Format a problem without its file and line, for display next to the field that caused it."""
    return str(replace(problem, file=""))


def tooltip(title: str, *lines: str) -> str:
    """Build a tooltip's markup from plain text: a bold title, and then each line that is not empty."""
    body = "".join(f"<br>{html.escape(line)}" for line in lines if line)
    return f"<p style='white-space:pre'><b>{html.escape(title)}</b>{body}</p>"


class ElidedLabel(QLabel):
    """One line of plain text that is cut short with an ellipsis when it does not fit."""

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


def debounced(owner: QObject, action: Callable[[], object], throttle: bool = False) -> Callable[[], None]:
    """Return a function that debounces `action`: the action runs 60 ms after the last call.

    With `throttle`, the action is throttled instead: it runs every 60 ms while calls continue.
    """
    timer = QTimer(owner, singleShot=True, interval=60)
    timer.timeout.connect(action)
    return lambda: None if throttle and timer.isActive() else timer.start()


def sharpening_timer(owner: QObject, work: Callable[[], None]) -> QTimer:
    """Create a timer that calls `work` between frames, to refine an unfinished picture. `is_sharpening` finds it."""
    timer = QTimer(owner)
    timer.setObjectName(_SHARPENING)
    timer.timeout.connect(work)
    return timer


def is_sharpening(owner: QObject) -> bool:
    """Return whether any picture inside `owner` is still being refined."""
    return any(timer.isActive() for timer in owner.findChildren(QTimer, _SHARPENING))


def rule() -> QFrame:
    line = QFrame(frameShape=QFrame.Shape.HLine)
    line.setProperty("role", "rule")
    return line


def column(*parts: tuple[QWidget, int]) -> QWidget:
    """Stack widgets without gaps. Each part is a widget and its stretch factor."""
    container = QWidget(autoFillBackground=True)
    layout = QVBoxLayout(container)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget, stretch in parts:
        layout.addWidget(widget, stretch)
    return container


def lay_out_beside_controls(page: QWidget, controls: QWidget, body: QLayout) -> None:
    """Put the controls on the left of the page and the body in the rest of its width."""
    across = QHBoxLayout(page)
    across.setContentsMargins(0, 0, 0, 0)
    across.setSpacing(0)
    across.addWidget(controls)
    across.addLayout(body, 1)
