"""The list of completions that opens under the cursor of the YAML pane."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QHeaderView, QPlainTextEdit, QTreeWidget, QTreeWidgetItem

from aisim_gui.viewmodel.completion.suggestions import Completions

_MAX_ROWS = 8
_STEPS: dict[int, int] = {
    Qt.Key.Key_Down: 1,
    Qt.Key.Key_Up: -1,
    Qt.Key.Key_PageDown: _MAX_ROWS,
    Qt.Key.Key_PageUp: -_MAX_ROWS,
}
_CONTROL = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.MetaModifier


class Completer(QTreeWidget):
    """A list that lies over the editor, and leaves it the focus. `complete` takes the text before and after the cursor.

    A list that opens by itself has no row chosen, so Enter still starts a line. Tab takes the first row only if part of
    a word has been typed.
    """

    def __init__(self, editor: QPlainTextEdit, complete: Callable[[str, str], Completions | None]) -> None:
        super().__init__(editor)
        self._editor, self._complete = editor, complete
        self._shown: Completions | None = None
        self._was_asked_for = False
        self.setAccessibleName("Completions")
        self.setProperty("role", "popup")
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.hide()
        self.itemClicked.connect(lambda item: self._accept(self.indexOfTopLevelItem(item)))
        editor.installEventFilter(self)
        for moved in (editor.cursorPositionChanged, editor.textChanged, editor.verticalScrollBar().valueChanged):
            moved.connect(self.hide)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is not self._editor:
            return super().eventFilter(watched, event)
        if event.type() in (QEvent.Type.FocusOut, QEvent.Type.Hide):
            self.hide()
        elif event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            if self.isVisible() and event.key() == Qt.Key.Key_Escape:
                event.accept()
                return True
        elif event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent):
            return not self._editor.isReadOnly() and self._take_key(event)
        return False

    def _take_key(self, event: QKeyEvent) -> bool:
        key, was_open = event.key(), self.isVisible()
        if key == Qt.Key.Key_Space and event.modifiers() in _CONTROL:
            self._open(is_asked_for=True)
            return True
        is_plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        if was_open and is_plain and self._steer(key):
            return True
        is_typing = event.text() and event.text().isprintable() and event.modifiers() not in _CONTROL
        if is_typing or (was_open and key == Qt.Key.Key_Backspace):
            self._editor.keyPressEvent(event)
            self._open(is_asked_for=was_open and self._was_asked_for and event.text() not in " ,:}]")
            return True
        return False

    def _steer(self, key: int) -> bool:
        """Act on a key while the list is open. Return False to leave the key to the editor."""
        assert self._shown is not None
        row = self.currentIndex().row() if self.selectedItems() else -1
        if key == Qt.Key.Key_Escape:
            self.hide()
        elif key in _STEPS and (row >= 0 or _STEPS[key] > 0):
            self._choose(min(max(row + _STEPS[key], 0), self.topLevelItemCount() - 1))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and row >= 0:
            self._accept(row)
        elif key == Qt.Key.Key_Tab and (row >= 0 or self._shown.typed):
            self._accept(max(row, 0))
        else:
            return False
        return True

    def _open(self, is_asked_for: bool) -> None:
        found = self._complete(*text_around_cursor(self._editor))
        if found is None or not (is_asked_for or _is_welcome(found)):
            self.hide()
            return
        self._shown, self._was_asked_for = found, is_asked_for
        self.clear()
        for option in found.options:
            self.addTopLevelItem(item := QTreeWidgetItem([option.text, option.detail[:24]]))
            item.setFont(0, self._editor.font())
            item.setForeground(1, self._editor.palette().placeholderText())
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._place(found)
        if is_asked_for:
            self._choose(0)

    def _choose(self, row: int) -> None:
        self.setCurrentIndex(self.model().index(row, 0))

    def _place(self, found: Completions) -> None:
        """Show the list under the word, or above it if there is more room there."""
        self.ensurePolished()
        editor, border = self._editor, 2 * self.frameWidth()
        room, caret = editor.viewport().geometry(), editor.cursorRect().translated(editor.viewport().pos())
        row_px, above_px, below_px = self.sizeHintForRow(0), caret.top(), room.bottom() - caret.bottom()
        rows = min(len(found.options), _MAX_ROWS, max((max(above_px, below_px) - border - 2) // row_px, 1))
        width, height = self.sizeHintForColumn(0) + self.sizeHintForColumn(1) + 36, rows * row_px + border
        width = min(width, room.width())
        left = caret.left() - editor.fontMetrics().horizontalAdvance(found.typed) - 6
        top = caret.bottom() + 2 if height + 2 <= below_px else caret.top() - height - 2
        self.setGeometry(max(min(left, room.right() - width), room.left()), top, width, height)
        self.show()
        self.raise_()

    def _accept(self, row: int) -> None:
        found = self._shown
        assert found is not None
        cursor = self._editor.textCursor()
        position = cursor.position()
        cursor.setPosition(position - _utf16_length(found.typed))
        cursor.setPosition(position + _utf16_length(found.rest), QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(found.options[row].text + found.suffix)
        self._editor.setTextCursor(cursor)
        self.hide()
        if found.suffix:
            self._open(is_asked_for=False)


def text_around_cursor(editor: QPlainTextEdit) -> tuple[str, str]:
    text = editor.document().toRawText().replace("\u2029", "\n").encode("utf-16-le", "replace")
    split = 2 * editor.textCursor().position()  # Qt counts in UTF-16 units
    return text[:split].decode("utf-16-le", "replace"), text[split:].decode("utf-16-le", "replace")


def _is_welcome(found: Completions) -> bool:
    """Tell whether to open unasked: not inside a word, not once it is complete, and not before a key is begun."""
    return not found.rest and found.options[0].text != found.typed and bool(found.typed or not found.is_key)


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
