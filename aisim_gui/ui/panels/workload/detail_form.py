"""The form beside the workload table, which has a field for each key of one entry."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from aisim_gui.ui.charts.header import small_button
from aisim_gui.ui.panels.workload.editors import Editor, editor_for, show_text
from aisim_gui.ui.widgets.basic import ElidedLabel, text_label
from aisim_gui.ui.widgets.key_edit import KeyEdit
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.workload.entry_cells import summary_of, title_of
from aisim_gui.viewmodel.workload.entry_form import label_at, paths_of, tile_paths_set
from aisim_gui.viewmodel.workload.fields import choices_at, field_at
from aisim_gui.viewmodel.workload.table import WorkloadModel


class DetailForm(QWidget):
    """`editors` holds the fields by dotted path."""

    def __init__(self, model: WorkloadModel, theme: Theme) -> None:
        super().__init__()
        self.theme, self._model, self._position = theme, model, 0
        self.editors: dict[str, Editor] = {}
        self._built_for: object = None
        self._shown: tuple[int, str] | None = None  # the position and the id of the entry
        self.title, self.summary, self.message = text_label(), ElidedLabel("muted"), text_label("", "error", wrap=True)
        self.title.setFont(ui_font(12, bold=True))
        self.auto_tiles = small_button(
            "Auto tiles", "Let aisim choose the tiles again", lambda: model.use_automatic_tiles(self._position)
        )
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        heading, layout = QHBoxLayout(), QVBoxLayout(self)
        heading.setSpacing(10)
        heading.addWidget(self.title)
        heading.addWidget(self.summary, 1)
        heading.addWidget(self.auto_tiles)
        layout.setContentsMargins(12, 9, 2, 2)
        layout.setSpacing(6)
        layout.addLayout(heading)
        layout.addWidget(self.message)
        layout.addWidget(self._scroll, 1)

    def show_entry(self, position: int) -> None:
        model = self._model
        entry, mistakes = model.entry_at(position), model.mistakes(position)
        self._position, labels = position, {path: label_at(entry, path) for path in paths_of(entry)}
        if (wanted := (entry.spec.type, list(labels.items()))) != self._built_for:
            self._built_for = wanted
            self._build(labels)
        if (position, entry.id) != self._shown:
            self._shown = position, entry.id
            for typed_in in self._typed_in().values():
                typed_in.setModified(False)  # the typing was meant for another entry
        self.title.setText(title_of(entry))
        self.summary.setText(summary_of(entry, model.outcome(position)))
        self.message.setText("\n".join(mistake.message for mistake in list(mistakes.values())[-2:]))
        self.message.setVisible(bool(mistakes))
        self.auto_tiles.setVisible(bool(tile_paths_set(entry)))
        for path, editor in self.editors.items():
            show_text(editor, model.text_at(position, path))
            if isinstance(editor, KeyEdit) and path.startswith("mapping."):
                editor.setPlaceholderText(model.hint_at(position, path))
            outline = f"{type(editor).__name__} {{ border-color: {self.theme.error}; }}" * (path in mistakes)
            if editor.styleSheet() != outline:
                editor.setStyleSheet(outline)

    def finish_typing(self) -> None:
        for path in self._typed_in():
            self._commit(path)

    def _typed_in(self) -> dict[str, KeyEdit]:
        return {path: each for path, each in self.editors.items() if isinstance(each, KeyEdit) and each.isModified()}

    def _build(self, labels: dict[str, str]) -> None:
        focused = next((path for path, editor in self.editors.items() if editor.hasFocus()), None)
        for editor in self.editors.values():
            editor.blockSignals(True)  # losing the focus must not write into another entry
        if old := self._scroll.takeWidget():
            old.deleteLater()  # one of its editors may be sending the signal that led here
        # The page has its parent from the start, since Qt restyles every field when it moves.
        self.editors, page, cell = {}, QWidget(self._scroll.viewport()), 0
        grid, entry = QGridLayout(page), self._model.entry_at(self._position)
        grid.setContentsMargins(0, 0, 6, 2)
        grid.setHorizontalSpacing(7)
        grid.setVerticalSpacing(4)
        for path, label in labels.items():
            editor = self.editors[path] = editor_for(
                self._model, self._position, path, page, partial(self._commit, path)
            )
            editor.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            if isinstance(editor, KeyEdit):
                editor.entry_ids = lambda: self._model.ids_near(self._position)  # the next entry may reuse the field
                editor.editingFinished.connect(partial(self._commit, path))
            is_wide = field_at(path).is_wide and not choices_at(path, entry.spec.type)
            cell += cell % 2 * is_wide
            row, column = cell // 2, cell % 2 * 2
            grid.addWidget(text_label(label, "muted"), row, column)
            grid.addWidget(editor, row, column + 1, 1, 3 if is_wide else 1)
            cell += 1 + is_wide
        grid.setColumnStretch(1, 1)
        grid.setColumnStretch(3, 1)
        grid.setRowStretch(grid.rowCount(), 1)
        self._scroll.setWidget(page)
        if focused in self.editors:
            self.editors[focused].setFocus()

    def _commit(self, path: str) -> None:
        if isinstance(editor := self.editors[path], KeyEdit):
            editor.setModified(False)
        if self._position < len(self._model.workload.entries):
            self._model.edit(self._position, path, editor.text())
