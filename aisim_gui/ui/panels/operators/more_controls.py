"""The second row of controls, for what most questions leave as it is."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QLineEdit, QSpinBox, QWidget

from aisim_gui.spec.quant import KV_QUANTS, MOE_QUANTS
from aisim_gui.ui.panels.operators.controls import Choice, Size
from aisim_gui.ui.panels.operators.wording import wrapped_tip
from aisim_gui.ui.widgets.basic import text_button, text_label
from aisim_gui.viewmodel.operators import OperatorQuery


class MoreControls(QWidget):
    changed = Signal(str, object)  # a field of the question, and its new value

    def __init__(self) -> None:
        super().__init__()
        self.dp = Size("Replicas of attention, which share the experts", 2**9, 56)
        self.moe_tp, self.moe_ep = (
            Size("Ways that each expert is split", 2**9, 62),
            Size("Ways that the experts are dealt out", 2**9, 62),
        )
        self.prefix = Size("Input tokens that are cached already", 2**23, 80)
        for size, nothing in ((self.moe_tp, "auto"), (self.moe_ep, "auto"), (self.prefix, "none")):
            size.setMinimum(0)
            size.setSpecialValueText(nothing)
        self.moe_quant, self.kv_quant = (
            Choice("The experts' quant mode", 60, 110),
            Choice("The KV cache's quant mode", 60, 100),
        )
        self.tables = Choice("Whose measurements, and of which version", 70, 190)
        for choice, modes in ((self.moe_quant, MOE_QUANTS), (self.kv_quant, KV_QUANTS)):
            choice.offer(None, "auto")
            for mode in modes:
                choice.offer(mode, mode)
        self.figures = QLineEdit(placeholderText="gpu:mem_bw=4.8 TB/s")
        self.figures.setAccessibleName("Changed figures")
        self.figures.setToolTip(wrapped_tip("Change the system's figures", "Separate several with semicolons."))
        self.own = text_button("", self._choose_own)
        self._own: tuple[Path, ...] = ()
        self._sizes: dict[str, QSpinBox] = {
            "dp": self.dp,
            "moe_tp": self.moe_tp,
            "moe_ep": self.moe_ep,
            "prefix": self.prefix,
        }
        self._choices = {"moe_quant": self.moe_quant, "kv_quant": self.kv_quant, "tables": self.tables}
        self._lay_out()
        self._wire()

    def show_question(self, question: OperatorQuery, versions: tuple[tuple[str, str], ...]) -> None:
        self.blockSignals(True)
        self.tables.withdraw_all()
        self.tables.offer(None, "default")
        for pair in (*versions, *filter(None, [question.tables])):
            self.tables.offer(pair, " ".join(pair))
        for field, choice in self._choices.items():
            choice.show_value(getattr(question, field))
        for field, size in self._sizes.items():
            if size.value() != (value := getattr(question, field) or 0):
                size.setValue(value)
        for widget in (*self._sizes.values(), self.moe_quant, self.kv_quant):
            widget.setEnabled(question.subject.kind == "model")
        if not self.figures.hasFocus():
            self.figures.setText("; ".join(question.overrides))
        self._own = question.measurements
        self.own.setText("Drop my measurements" if self._own else "Add my measurements…")
        self.own.setToolTip(wrapped_tip("Timings of your own, as CSV or Parquet", *map(str, self._own)))
        self.blockSignals(False)

    def _choose_own(self) -> None:
        names = (
            []
            if self._own
            else QFileDialog.getOpenFileNames(self, "Add measurements", "", "Tables (*.csv *.tsv *.parquet)")[0]
        )
        if names or self._own:
            self.changed.emit("measurements", tuple(map(Path, names)))

    def _lay_out(self) -> None:
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 2, 10, 2)
        row.setSpacing(5)
        labels = "DP", "MoE TP", "MoE EP", "Prefix", "Experts", "KV", "Tables", "Set"
        for text, field in zip(labels, (*self._sizes.values(), *self._choices.values(), self.figures), strict=True):
            row.addSpacing(6)
            row.addWidget(text_label(text, "muted"))
            row.addWidget(field)
        row.addWidget(self.own)

    def _wire(self) -> None:
        for field, choice in self._choices.items():
            choice.activated.connect(lambda _, field=field, choice=choice: self.changed.emit(field, choice.value))
        for field, size in self._sizes.items():
            size.valueChanged.connect(lambda value, field=field: self.changed.emit(field, value or None))
        self.figures.editingFinished.connect(
            lambda: self.changed.emit("overrides", tuple(filter(str.strip, self.figures.text().split(";"))))
        )
