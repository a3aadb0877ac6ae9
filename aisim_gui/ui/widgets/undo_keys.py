"""The event filter that lets Undo and Redo reach the window while a text field has focus."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QLineEdit, QWidget

_UNDO_AND_REDO_KEYS = QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo


class UndoKeyFilter(QObject):
    """An event filter that passes Undo and Redo from a field to the window.

    A field needs these keys only while it holds typing that the user has not confirmed with Enter.
    """

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._watch)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        if (field := watched if isinstance(watched, QLineEdit) else watched.findChild(QLineEdit)) is None:
            return False
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            field.setModified(False)
        return not field.isModified() and any(map(event.matches, _UNDO_AND_REDO_KEYS))

    def _watch(self, _old: QWidget | None, new: QWidget | None) -> None:
        if isinstance(new, QLineEdit | QAbstractSpinBox | QComboBox) and new.window() is self._window:
            new.installEventFilter(self)
