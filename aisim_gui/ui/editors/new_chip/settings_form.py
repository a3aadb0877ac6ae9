"""The fields of a new chip: its name, and the settings of its family."""

from contextlib import suppress
from functools import partial
from typing import get_args

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from aisim_gui.design.families.settings import AUTOMATIC, SETTINGS, Section, Setting
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.ui.widgets.fields import Size
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.new_chip import NewChipModel

_LABEL_PX, _FIELD_PX = 130, 122
# A count past its limit can be typed, so that the dialog can say what the limit is.
_MAX_TYPED_COUNT = 999_999

Field = QLineEdit | QSpinBox | QComboBox


class SettingsForm(QWidget):
    def __init__(self, model: NewChipModel) -> None:
        super().__init__()
        self._model = model
        self.name = QLineEdit()
        self.name.setAccessibleName("Name")
        self.name.setFixedWidth(_FIELD_PX)
        self.name.textEdited.connect(model.set_name)
        self.fields: dict[str, Field] = {}
        self._form = QFormLayout(self)
        self._form.setContentsMargins(16, 14, 16, 8)
        self._form.setVerticalSpacing(4)
        self._form.addRow("Name", self.name)
        for section in get_args(Section):
            heading = text_label(section.upper(), "heading")
            heading.setContentsMargins(0, 9, 0, 1)
            self._form.addRow(heading)
            for setting in (each for each in SETTINGS.values() if each.section == section):
                self._add_row(setting)
        model.changed.connect(self._show)

    def _add_row(self, setting: Setting) -> None:
        label, field = text_label(setting.label), self._field(setting)
        self.fields[setting.name] = field
        label.setMinimumWidth(_LABEL_PX)
        field.setFixedSize(_FIELD_PX, self.name.sizeHint().height())
        field.setAccessibleName(setting.label)
        for widget in (label, field):
            widget.setToolTip(wrapped_tip(setting.label, setting.meaning + "."))
        self._form.addRow(label, field)

    def _field(self, setting: Setting) -> Field:
        change = partial(self._model.set_value, setting.name)
        if setting.choices:
            choice = QComboBox()
            choice.addItems(setting.choices)
            choice.currentTextChanged.connect(change)
            return choice
        if setting.unit:
            line = QLineEdit()
            line.textEdited.connect(change)
            line.editingFinished.connect(partial(self._add_unit, setting))
            return line
        is_optional = setting.default == AUTOMATIC
        spin = Size(setting.label, _MAX_TYPED_COUNT, _FIELD_PX, doubling=setting.name == "tiles")
        spin.setMinimum(int(setting.least) - is_optional)
        spin.setSpecialValueText(AUTOMATIC * is_optional)
        spin.setKeyboardTracking(True)
        spin.valueChanged.connect(lambda value: change(AUTOMATIC if value < setting.least else str(value)))
        return spin

    def _add_unit(self, setting: Setting) -> None:
        with suppress(ValueError):
            if (value := setting.checked(self._model.values[setting.name])) != self._model.values[setting.name]:
                self._model.set_value(setting.name, value)

    def _show(self) -> None:
        model = self._model
        self.name.setPlaceholderText(model.name)
        if not model.has_typed_name and not (self.name.hasFocus() and not self.name.text()):
            self.name.setText(model.name)
        for name, field in self.fields.items():
            self._form.setRowVisible(field, SETTINGS[name] in model.family.settings)
            with QSignalBlocker(field):
                _show_value(field, model.values[name])


def _show_value(field: Field, value: str) -> None:
    """Set a field only if it differs, so that the cursor stays where the user is typing."""
    if isinstance(field, QComboBox):
        field.setCurrentText(value)
    elif isinstance(field, QLineEdit):
        if field.text() != value:
            field.setText(value)
    elif field.value() != (number := field.minimum() if value == AUTOMATIC else int(value)):
        field.setValue(number)
