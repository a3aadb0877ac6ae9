"""Keyboard focus: the F6 command, and the test of whether the focused widget needs a key."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QComboBox, QTableView, QWidget

from aisim_gui.ui.widgets.commands import Command


def next_part_command(parts: Sequence[QWidget]) -> Command:
    return Command("next-part", "Move to the next part of the window", "F6", lambda: _focus_next(parts))


def focus_takes_key(focus: QWidget | None, event: QKeyEvent) -> bool:
    """Whether the focused widget uses a plain key, so that the key must not act as a shortcut."""
    if isinstance(focus, QAbstractButton | QComboBox):
        return event.text() == " "
    is_character = len(event.text()) == 1 and event.text().isprintable()
    has_control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
    return isinstance(focus, QTableView) and is_character and not has_control


def _focus_next(parts: Sequence[QWidget]) -> None:
    visible, focus = [part for part in parts if part.isVisible()], parts[0].window().focusWidget()
    here = next((at for at, part in enumerate(visible) if focus and (part is focus or part.isAncestorOf(focus))), -1)
    part = visible[(here + 1) % len(visible)]
    stops = (each for each in (part, *part.findChildren(QWidget)) if each.focusPolicy() & Qt.FocusPolicy.TabFocus)
    first = next((each for each in stops if each.isVisible() and each.isEnabled()), part)
    first.setFocus(Qt.FocusReason.TabFocusReason)
