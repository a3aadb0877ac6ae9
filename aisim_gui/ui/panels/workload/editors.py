"""The editor for one field of an entry, which the table's cells and the detail form both use."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QWidget

from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.key_edit import KeyEdit
from aisim_gui.viewmodel.workload.fields import choices_at, field_at, takes_globs
from aisim_gui.viewmodel.workload.table import WorkloadModel


class KeyChoice(QComboBox):
    """A drop-down whose text is the value that a file would have."""

    def text(self) -> str:
        return str(self.currentData())

    def setText(self, value: str) -> None:
        self.setCurrentIndex(self.findData(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel scrolls the form, and must not edit the field that passes under the pointer


Editor = KeyEdit | KeyChoice


def editor_for(model: WorkloadModel, position: int, path: str, parent: QWidget, picked: Callable[[], object]) -> Editor:
    """Create an editor. `picked` is called when the user takes a value from its list."""
    entry, field = model.entry_at(position), field_at(path)
    if choices := choices_at(path, entry.spec.type):
        choice = KeyChoice(parent)
        for value, title in choices.items():
            choice.addItem(title, value)
        choice.setMaxVisibleItems(len(choices))
        choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        choice.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        choice.setAccessibleName(field.label)
        choice.setToolTip(tooltip(field.label, field.help))
        choice.activated.connect(lambda _: picked())
        return choice
    edit = KeyEdit(field, lambda: model.roles, parent)
    edit.takes_globs = takes_globs(entry.spec.type, entry.generates, path)
    edit.entry_ids = partial(model.ids_near, position)
    edit.picked.connect(picked)
    return edit


def show_text(editor: Editor, text: str) -> None:
    """Show a value, unless the user is typing another."""
    if isinstance(editor, KeyChoice):
        editor.setText(text)
    elif editor.text() == text:
        editor.recount()
    elif not (editor.hasFocus() and editor.isModified()):
        editor.setText(text)
        editor.home(False)
