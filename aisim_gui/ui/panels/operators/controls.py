"""The row of controls that puts a question."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QComboBox, QHBoxLayout, QSizePolicy, QSpinBox, QToolButton, QWidget

from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.quant import GEMM_QUANTS
from aisim_gui.ui.panels.operators.wording import wrapped_tip
from aisim_gui.ui.widgets.basic import ElidedLabel, text_label
from aisim_gui.viewmodel.operators import OperatorQuery, PricingInput, Stage

_MODES = {
    "hybrid": "Measurements where there are any, else estimates",
    "silicon": "Measurements only; a missing one is an error",
    "empirical": "Estimates",
    "sol": "The speed of light: peak rates only",
}
_AROUND_TEXT_PX = 40


class Choice(QComboBox):
    """Its values stay in Python, since Qt cannot compare them."""

    def __init__(self, tip: str, least_px: int, most_px: int) -> None:
        super().__init__()
        self._values: list[object] = []
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaxVisibleItems(16)
        self.setMinimumWidth(least_px)
        self.setMaximumWidth(most_px)

    @property
    def value(self) -> object:
        return self._values[self.currentIndex()]

    def offer(self, value: object, text: str, tip: str = "") -> None:
        if value not in self._values:
            self._values.append(value)
            self.addItem(self._shortened(text))
            self.setItemData(self.count() - 1, wrapped_tip(text, tip) if tip else "", Qt.ItemDataRole.ToolTipRole)

    def offer_file(self, value: object, path: Path) -> None:
        """A namesake of an earlier file is told apart by its folder."""
        name = path.name if path.is_dir() else path.parent.name if path.stem == "config" else path.stem
        name = name.removesuffix("_config")
        is_taken = self.findText(self._shortened(name)) >= 0
        self.offer(value, f"{name} ({path.parent.name})" if is_taken else name, str(path))

    def withdraw_all(self) -> None:
        self._values.clear()
        self.clear()

    def show_value(self, value: object) -> None:
        self.setCurrentIndex(self._values.index(value))

    def _shortened(self, text: str) -> str:
        """A combo box cuts long text off with no sign of it."""
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, self.maximumWidth() - _AROUND_TEXT_PX)


class Size(QSpinBox):
    """Any number can be typed. If `doubling`, the arrows and the wheel go through the powers of two."""

    def __init__(self, tip: str, largest: int, width_px: int, doubling: bool = True) -> None:
        super().__init__()
        self._doubling = doubling
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setRange(1, largest)
        self.setKeyboardTracking(False)
        self.setMinimumWidth(52)
        self.setMaximumWidth(width_px)

    def stepBy(self, steps: int) -> None:
        if not self._doubling:
            super().stepBy(steps)
            return
        self.interpretText()
        power = self.value().bit_length() - 1 if steps > 0 else (self.value() - 1).bit_length()
        self.setValue(
            min(2 ** (power + steps), self.maximum())
            if power + steps >= 0 and (self.value() or steps > 0)
            else self.minimum()
        )


class Controls(QWidget):
    changed = Signal(str, object)  # a field of the question, and its new value
    stage_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.system = Choice("The GPU system", 70, 180)
        self.subject = Choice("A model, or a list of operators. Open or drop a file to add it.", 80, 250)
        self.batch = Size("Sequences in the step", 2**16, 72)
        self.isl = Size("Input tokens in each sequence", 2**23, 88)
        self.tp = Size("Tensor-parallel GPUs", 2**9, 56)
        self.pp = Size("Pipeline stages", 2**9, 56, doubling=False)
        self.quant = Choice("The quant mode of the GEMMs", 60, 130)
        self.mode = Choice("Where the figures come from", 60, 110)
        self.prefill = _stage_button("Prefill", "The step that reads the whole input")
        self.decode = _stage_button("Decode", "The first step that writes a token")
        self.more = _stage_button("More", "Experts, prefix, tables, changed figures and your own measurements")
        self.activity = ElidedLabel("muted")
        self.activity.setContentsMargins(8, 0, 0, 0)
        self.activity.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._choices = {"system": self.system, "subject": self.subject, "quant": self.quant, "mode": self.mode}
        self._sizes = {"batch": self.batch, "isl": self.isl, "tp": self.tp, "pp": self.pp}
        self._for_models: list[QWidget] = [self.prefill, self.decode]
        self._fill()
        self._lay_out()
        self._wire()

    @property
    def stage(self) -> Stage:
        return "prefill" if self.prefill.isChecked() else "decode"

    def show_question(self, question: OperatorQuery) -> None:
        self.blockSignals(True)
        self.system.offer_file(question.system, question.system)
        self.subject.offer_file(question.subject, question.subject.path)
        for field, choice in self._choices.items():
            choice.show_value(getattr(question, field))
        for field, size in self._sizes.items():
            if size.value() != getattr(question, field):  # setting it would wipe out what is being typed
                size.setValue(getattr(question, field))
        for widget in self._for_models:
            widget.setEnabled(question.subject.kind == "model")
        self.blockSignals(False)

    def _fill(self) -> None:
        for path in bundled("system").values():
            self.system.offer_file(path, path)
        for path in bundled("model").values():
            self.subject.offer_file(PricingInput("model", path), path)
        self.quant.offer(None, "as stored", "The mode of the model's checkpoint, else bfloat16")
        for quant in GEMM_QUANTS:
            self.quant.offer(quant, quant)
        for mode, meaning in _MODES.items():
            self.mode.offer(mode, mode, meaning)

    def _lay_out(self) -> None:
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 6, 10, 2)
        row.setSpacing(5)
        row.addWidget(self.system)
        row.addWidget(self.subject)
        fields = {"Batch": self.batch, "Input tokens": self.isl, "TP": self.tp, "PP": self.pp}
        for text, field in (fields | {"Quant": self.quant, "Mode": self.mode}).items():
            label = text_label(text, "muted")
            row.addSpacing(6)
            row.addWidget(label)
            row.addWidget(field)
            if field is not self.mode:
                self._for_models += [label, field]
        row.addWidget(self.more)
        row.addSpacing(8)
        row.addWidget(self.prefill)
        row.addWidget(self.decode)
        row.addWidget(self.activity, 1)

    def _wire(self) -> None:
        stages = QButtonGroup(self)
        stages.addButton(self.prefill)
        stages.addButton(self.decode)
        self.prefill.setChecked(True)
        self.prefill.toggled.connect(self.stage_changed)
        for field, choice in self._choices.items():
            # Choosing the same file again reads it again.
            choice.activated.connect(lambda _, field=field, choice=choice: self.changed.emit(field, choice.value))
        for field, size in self._sizes.items():
            size.valueChanged.connect(lambda value, field=field: self.changed.emit(field, value))


def _stage_button(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setCheckable(True)
    return button
