"""The YAML pane, which edits the chip's file as text and stays in step with the canvas."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QKeySequence,
    QShowEvent,
    QTextCharFormat,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QVBoxLayout, QWidget

from aisim_gui.design.editable_parameters import SourceLines, line_of_group, part_at
from aisim_gui.spec.core.record import entry_of
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.header import Header
from aisim_gui.ui.editors.completer import Completer, text_around_cursor
from aisim_gui.ui.editors.yaml_style import YamlHighlighter, code_font
from aisim_gui.ui.widgets.basic import format_cause, text_label
from aisim_gui.ui.widgets.theme import Theme, blended
from aisim_gui.viewmodel.completion.outline import next_indent
from aisim_gui.viewmodel.completion.suggestions import Completions, completions

_TYPING_PAUSE_MS = 400


class _Editor(QPlainTextEdit):
    """A text editor that passes undo and redo to the window, whose history also covers the chip and the workload."""

    history_key = Signal(bool)  # True for redo, False for undo

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Undo) or event.matches(QKeySequence.StandardKey.Redo):
            self.history_key.emit(event.matches(QKeySequence.StandardKey.Redo))
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not self.isReadOnly():
            self.insertPlainText("\n" + " " * next_indent(text_around_cursor(self)[0]))
            self.ensureCursorVisible()
        else:
            super().keyPressEvent(event)


class TextPane(QWidget):
    places_pointed_at = Signal(list)

    def __init__(
        self, jobs: Jobs, document: Document, runs: RunController, files: FileStore, selection: Selection, theme: Theme
    ) -> None:
        super().__init__()
        self._jobs, self._document, self._runs, self._files = jobs, document, runs, files
        self._selection, self._theme = selection, theme
        self._lines: SourceLines | None = None
        self._is_syncing = False
        self._synced_text = ""  # the text last exchanged with the document
        self.header, self.editor, self.problem = Header(), _Editor(), text_label(role="error", wrap=True)
        self.editor.setFont(code_font())
        self.editor.setAccessibleName("Topology text")
        self.editor.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.editor.setUndoRedoEnabled(False)
        self.editor.setTabChangesFocus(True)
        self.editor.setProperty("role", "page")
        self.problem.setContentsMargins(8, 4, 8, 4)
        self._highlighter = YamlHighlighter(self.editor.document())
        self.completer = Completer(self.editor, self._complete)
        self._typing_timer = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 2, 0, 0)
        column.setSpacing(0)
        for widget in (self.header, self.editor, self.problem):
            column.addWidget(widget, widget is self.editor)
        self._typing_timer.timeout.connect(self._send)
        self.editor.textChanged.connect(self._note_typing)
        self.editor.cursorPositionChanged.connect(self._select_at_cursor)
        self.editor.history_key.connect(self._undo_or_redo)
        self._document.design_changed.connect(self._show_text)
        self._jobs.changed.connect(self._mark_lines)
        self._selection.changed.connect(self._follow_selection)
        self.set_theme(theme)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._highlighter.set_theme(theme)
        self._mark_lines()

    def flush(self) -> None:
        """Send typed text to the document now, without waiting for a pause in typing."""
        if self._typing_timer.isActive():
            self._send()

    def reveal_selection(self) -> None:
        """Move the cursor to the entry that made the selected node, link or group."""
        chip, place, group = self._runs.chip, self._selection.place, self._selection.group or ""
        if chip is None:
            return
        line = line_of_group(chip, group) if place is None else entry_of(part_at(chip, place).written).line
        if (block := self.editor.document().findBlockByNumber(line - 1)).isValid():
            self._is_syncing = True
            self.editor.setTextCursor(QTextCursor(block))
            self.editor.centerCursor()
            self._is_syncing = False
            self._mark_lines()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._show_text()
        self._follow_selection()

    def _text(self) -> str:
        # toPlainText would turn a no-break space into a plain one.
        return self.editor.document().toRawText().replace("\u2029", "\n")

    def _complete(self, before: str, after: str) -> Completions | None:
        chip = self._runs.chip
        if chip and (chip.input_file.kind != "topology" or chip.input_file.imported):
            return None  # a system or another tool's file has other keys
        return completions(before, after, chip.topology.nodes if chip else ())

    def _note_typing(self) -> None:
        if not self._is_syncing and self._text() != self._synced_text:
            self._typing_timer.start()

    def _send(self) -> None:
        self._typing_timer.stop()
        if self._text() != self._synced_text:
            self._synced_text = self._text()
            self._document.set_text(self._synced_text)

    def _undo_or_redo(self, forward: bool) -> None:
        self.flush()
        (self._document.redo if forward else self._document.undo)()

    def _show_text(self) -> None:
        if (design := self._document.design) is None or not self.isVisible():
            return
        text, editor = design.text, self.editor
        editor.setReadOnly(text is None)
        editor.setPlaceholderText(
            "This file is too large to edit here, or is not UTF-8. Change its parameters in the inspector instead."
        )
        if (text or "") != self._synced_text:
            self._typing_timer.stop()
            self._is_syncing, position, scrolled = (
                True,
                editor.textCursor().position(),
                editor.verticalScrollBar().value(),
            )
            editor.setPlainText(text or "")
            self._synced_text = self._text()
            (cursor := editor.textCursor()).setPosition(min(position, editor.document().characterCount() - 1))
            editor.setTextCursor(cursor)
            editor.verticalScrollBar().setValue(scrolled)
            self._is_syncing = False
        self._mark_lines()

    def _follow_selection(self) -> None:
        if self.isVisible() and self._selection.place is not None and not self.editor.hasFocus():
            self.reveal_selection()

    def _select_at_cursor(self) -> None:
        self._mark_lines()
        block = self.editor.textCursor().block()
        if (
            self._is_syncing
            or self._typing_timer.isActive()
            or not self._runs.chip
            or self._runs.chip.design != self._document.design
        ):
            return
        if self._lines is None or self._lines.chip is not self._runs.chip:
            self._lines = SourceLines(self._runs.chip)
        places = self._lines.places_at(block.blockNumber() + 1, block.text())
        self._selection.select(place=places[0] if places else None)
        self.places_pointed_at.emit(places)

    def _mark_lines(self) -> None:
        if (design := self._document.design) is None or not self.isVisible():
            return
        theme, here = self._theme, self.editor.textCursor().blockNumber() + 1
        problems = [problem for problem in self._jobs.problems if problem.file == str(design.path) and problem.line]
        marks = [self._mark(here, theme.accent), *(self._mark(problem.line, theme.error) for problem in problems)]
        self.editor.setExtraSelections(marks)
        nearest = min(problems, key=lambda problem: abs(problem.line - here), default=None)
        self.problem.setText(f"Line {nearest.line}: {format_cause(nearest)}" if nearest else "")
        self.problem.setVisible(nearest is not None)
        overrides = f" · overrides: {', '.join(design.options.overrides)}" if design.options.overrides else ""
        self.header.set_text(design.path.name + " (edited)" * self._files.unsaved.design, f"line {here}{overrides}")

    def _mark(self, line: int, colour: str) -> QTextEdit.ExtraSelection:
        mark, style, document = QTextEdit.ExtraSelection(), QTextCharFormat(), self.editor.document()
        style.setBackground(blended(colour, self._theme.panel, 0.25 if colour == self._theme.error else 0.12))
        style.setProperty(QTextFormat.Property.FullWidthSelection, True)
        mark.cursor, mark.format = QTextCursor(document.findBlockByNumber(min(line, document.blockCount()) - 1)), style
        return mark
