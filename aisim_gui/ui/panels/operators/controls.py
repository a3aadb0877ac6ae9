"""The two rows of controls that set the operator query."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QButtonGroup,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QSizePolicy,
    QSpinBox,
    QToolButton,
    QWidget,
)

from aisim_gui.experiments.operator_query import OperatorQuery, PricingInput, Stage
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.quant import GEMM_QUANTS, KV_QUANTS, MOE_QUANTS
from aisim_gui.ui.widgets.basic import ElidedLabel, text_button, text_label
from aisim_gui.ui.widgets.fields import Choice, Size
from aisim_gui.ui.widgets.tooltips import wrapped_tip

_MODES = {
    "hybrid": "Measurements where there are any, else estimates",
    "silicon": "Measurements only; a missing one is an error",
    "empirical": "Estimates",
    "sol": "The speed of light: peak rates only",
}


class Controls(QWidget):
    changed = Signal(str, object)  # a field of the query, and its new value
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

    def show_query(self, query: OperatorQuery) -> None:
        self.blockSignals(True)
        self.system.offer_file(query.system, query.system)
        self.subject.offer_file(query.subject, query.subject.path)
        for field, choice in self._choices.items():
            choice.show_value(getattr(query, field))
        for field, size in self._sizes.items():
            if size.value() != getattr(query, field):  # setting it would wipe out what is being typed
                size.setValue(getattr(query, field))
        for widget in self._for_models:
            widget.setEnabled(query.subject.kind == "model")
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


class MoreControls(QWidget):
    """The second row, for the settings that most queries leave alone."""

    changed = Signal(str, object)  # a field of the query, and its new value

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

    def show_query(self, query: OperatorQuery, versions: tuple[tuple[str, str], ...]) -> None:
        self.blockSignals(True)
        self.tables.withdraw_all()
        self.tables.offer(None, "default")
        for pair in (*versions, *filter(None, [query.tables])):
            self.tables.offer(pair, " ".join(pair))
        for field, choice in self._choices.items():
            choice.show_value(getattr(query, field))
        for field, size in self._sizes.items():
            if size.value() != (value := getattr(query, field) or 0):
                size.setValue(value)
        for widget in (*self._sizes.values(), self.moe_quant, self.kv_quant):
            widget.setEnabled(query.subject.kind == "model")
        if not self.figures.hasFocus():
            self.figures.setText("; ".join(query.overrides))
        self._own = query.measurements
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


def _stage_button(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setCheckable(True)
    return button
