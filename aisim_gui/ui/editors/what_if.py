"""The What if tab: a slider for each named parameter, and buttons that add nodes and links."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QLineEdit, QScrollArea, QSlider, QVBoxLayout, QWidget

from aisim_gui.design.editable_parameters import Parameter, parameters_of
from aisim_gui.design.parameter_sources import parameter_sources
from aisim_gui.study.document.document import Document
from aisim_gui.study.runs.controller import RunController
from aisim_gui.ui.widgets.basic import ElidedLabel, debounced, text_label
from aisim_gui.ui.widgets.tooltips import wrapped_tip

# A slider spans this many doublings on each side of the value that it was last centred on.
_OCTAVES, _NOTCHES_PER_OCTAVE = 3, 8
_MAX_SLIDERS = 60


class ParameterSlider(QWidget):
    def __init__(self, document: Document, parameter: Parameter) -> None:
        super().__init__()
        self._document, self._centre, self._shown = document, parameter, parameter
        self._gesture: object = None
        max_notch = _OCTAVES * _NOTCHES_PER_OCTAVE
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(-max_notch, max_notch)
        self.slider.setPageStep(_NOTCHES_PER_OCTAVE)
        self.field, name = QLineEdit(), ElidedLabel()
        name.setText(parameter.name)
        self.field.setFixedWidth(84)
        self.field.setAlignment(Qt.AlignmentFlag.AlignRight)
        for widget in (self.slider, self.field):
            widget.setAccessibleName(parameter.name)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 2)
        grid.setSpacing(2)
        grid.addWidget(name, 0, 0)
        grid.addWidget(self.field, 0, 1)
        grid.addWidget(self.slider, 1, 0, 1, 2)
        self._send_soon = debounced(self, self._send)
        self.slider.sliderPressed.connect(lambda: setattr(self, "_gesture", object()))
        self.slider.actionTriggered.connect(self._slide)
        self.field.returnPressed.connect(self._send_typed)
        self.show_value(parameter)

    def show_value(self, parameter: Parameter) -> None:
        self._shown = parameter
        self.slider.setEnabled(parameter.number > 0)
        if not self.slider.isSliderDown():
            self.field.setText(str(parameter))
            here, notches = self.slider.value(), range(self.slider.minimum(), self.slider.maximum() + 1)
            nearest_first, text = sorted(notches, key=lambda notch: abs(notch - here)), str(parameter)
            if (notch := next((at for at in nearest_first if self._text_at(at) == text), None)) is None:
                self._centre, notch = parameter, 0
            self.slider.setValue(notch)

    def _text_at(self, notch: int) -> str:
        return (
            self._centre.written(self._centre.number * 2 ** (notch / _NOTCHES_PER_OCTAVE))
            if notch
            else str(self._centre)
        )

    def _slide(self) -> None:
        self._gesture = self._gesture if self.slider.isSliderDown() else None
        self.field.setText(self._text_at(self.slider.sliderPosition()))
        self._send_soon()

    def _send_typed(self) -> None:
        self._gesture = None
        self._send()

    def _send(self) -> None:
        text = self.field.text().strip()
        # A bare number is in the displayed unit, not in the unit of the key that uses the parameter.
        text = f"{text} {self._shown.unit}".strip() if text[-1:].isdigit() else text
        if text != str(self._shown) or self._document.loading:
            self._document.set(f"{self._shown.target}={text}", gesture=self._gesture)


class WhatIf(QScrollArea):
    def __init__(self, document: Document, runs: RunController) -> None:
        super().__init__(widgetResizable=True)
        self._document, self._runs = document, runs
        self.sliders: dict[str, ParameterSlider] = {}
        self._empty_hint = text_label(
            "Each entry under a topology's params gets a slider here. Edit other values in the inspector.",
            "muted",
            True,
        )
        self.setWidget(page := QWidget())
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._column, self._rows = QVBoxLayout(page), QVBoxLayout()
        self._column.setContentsMargins(10, 8, 10, 8)
        self._column.addLayout(self._rows)
        self._column.addWidget(self._empty_hint)
        self._column.addStretch(1)
        self._runs.chip_changed.connect(self._show)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._show()

    def _show(self) -> None:
        if (chip := self._runs.chip) is None or not self.isVisible():
            return
        parameters = {each.target: each for each in parameters_of(chip)[:_MAX_SLIDERS]}
        sources = parameter_sources(chip)
        for target in self.sliders.keys() - parameters.keys():
            (removed := self.sliders.pop(target)).hide()
            removed.deleteLater()
        for target, parameter in parameters.items():
            if target not in self.sliders:
                self.sliders[target] = ParameterSlider(self._document, parameter)
                self._rows.addWidget(self.sliders[target])
            self.sliders[target].show_value(parameter)
            source = sources.get(parameter.name)
            self.sliders[target].setToolTip(wrapped_tip(parameter.name, str(source)) if source else "")
        self._empty_hint.setVisible(not parameters)
