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
    "hybrid": "Use measurements where they exist, and estimates elsewhere",
    "silicon": "Use only measurements. A missing measurement is an error.",
    "empirical": "Use only estimates",
    "sol": "Speed of light: assume that everything runs at its peak rate",
}


class Controls(QWidget):
    changed = Signal(str, object)  # a field of the query, and its new value
    stage_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.system = Choice("The GPU system", 70, 180)
        self.subject = Choice("A model, or a list of operators. Open or drop a file to add it.", 80, 250)
        self.batch = Size("The number of sequences in the batch", 2**16, 72)
        self.isl = Size("Input tokens in each sequence", 2**23, 88)
        self.tp = Size("Tensor-parallel GPUs", 2**9, 56)
        self.pp = Size("Pipeline stages", 2**9, 56, doubling=False)
        self.quant = Choice("The quantisation of the GEMMs", 60, 130)
        self.mode = Choice("The source of the operators' times", 60, 110)
        self.prefill = _toggle_button("Prefill", "The step that processes all the input tokens")
        self.decode = _toggle_button("Decode", "The first token-generation step after the prefill")
        self.more = _toggle_button(
            "More", "Show more settings: experts, prefix cache, tables, overrides and measurements"
        )
        self.activity = ElidedLabel("muted")
        self.activity.setContentsMargins(8, 0, 0, 0)
        self.activity.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._choices = {"system": self.system, "subject": self.subject, "quant": self.quant, "mode": self.mode}
        self._sizes = {"batch": self.batch, "isl": self.isl, "tp": self.tp, "pp": self.pp}
        self._model_only_widgets: list[QWidget] = [self.prefill, self.decode]
        self._fill()
        self._lay_out()
        self._connect_signals()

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
            if size.value() != getattr(query, field):  # setting an equal value would erase the user's typing
                size.setValue(getattr(query, field))
        for widget in self._model_only_widgets:
            widget.setEnabled(query.subject.kind == "model")
        self.blockSignals(False)

    def _fill(self) -> None:
        for path in bundled("system").values():
            self.system.offer_file(path, path)
        for path in bundled("model").values():
            self.subject.offer_file(PricingInput("model", path), path)
        self.quant.offer(
            None, "as stored", "Use the quantisation of the model's checkpoint, or bfloat16 if it has none"
        )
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
                self._model_only_widgets += [label, field]
        row.addWidget(self.more)
        row.addSpacing(8)
        row.addWidget(self.prefill)
        row.addWidget(self.decode)
        row.addWidget(self.activity, 1)

    def _connect_signals(self) -> None:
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
        self.dp = Size("Data-parallel replicas of attention, which share the experts", 2**9, 56)
        self.moe_tp, self.moe_ep = (
            Size("Tensor parallelism: the number of GPUs that share each expert", 2**9, 62),
            Size("Expert parallelism: the number of groups that the experts are divided into", 2**9, 62),
        )
        self.prefix = Size("Input tokens that are already in the KV cache", 2**23, 80)
        for size, zero_text in ((self.moe_tp, "auto"), (self.moe_ep, "auto"), (self.prefix, "none")):
            size.setMinimum(0)
            size.setSpecialValueText(zero_text)
        self.moe_quant, self.kv_quant = (
            Choice("The quantisation of the experts", 60, 110),
            Choice("The quantisation of the KV cache", 60, 100),
        )
        self.tables = Choice("The inference backend and version whose measured tables are used", 70, 190)
        for choice, modes in ((self.moe_quant, MOE_QUANTS), (self.kv_quant, KV_QUANTS)):
            choice.offer(None, "auto")
            for mode in modes:
                choice.offer(mode, mode)
        self.overrides = QLineEdit(placeholderText="gpu:mem_bw=4.8 TB/s")
        self.overrides.setAccessibleName("System overrides")
        self.overrides.setToolTip(
            wrapped_tip("Override the system's parameters", "Separate overrides with semicolons.")
        )
        self.measurements_button = text_button("", self._add_or_remove_measurements)
        self._measurements: tuple[Path, ...] = ()
        self._sizes: dict[str, QSpinBox] = {
            "dp": self.dp,
            "moe_tp": self.moe_tp,
            "moe_ep": self.moe_ep,
            "prefix": self.prefix,
        }
        self._choices = {"moe_quant": self.moe_quant, "kv_quant": self.kv_quant, "tables": self.tables}
        self._lay_out()
        self._connect_signals()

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
        if not self.overrides.hasFocus():
            self.overrides.setText("; ".join(query.overrides))
        self._measurements = query.measurements
        self.measurements_button.setText("Remove my measurements" if self._measurements else "Add my measurements…")
        self.measurements_button.setToolTip(
            wrapped_tip("Your own operator timings, in CSV or Parquet files", *map(str, self._measurements))
        )
        self.blockSignals(False)

    def _add_or_remove_measurements(self) -> None:
        names = (
            []
            if self._measurements
            else QFileDialog.getOpenFileNames(self, "Add measurements", "", "Tables (*.csv *.tsv *.parquet)")[0]
        )
        if names or self._measurements:
            self.changed.emit("measurements", tuple(map(Path, names)))

    def _lay_out(self) -> None:
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 2, 10, 2)
        row.setSpacing(5)
        labels = "DP", "MoE TP", "MoE EP", "Prefix", "Experts", "KV", "Tables", "Set"
        for text, field in zip(labels, (*self._sizes.values(), *self._choices.values(), self.overrides), strict=True):
            row.addSpacing(6)
            row.addWidget(text_label(text, "muted"))
            row.addWidget(field)
        row.addWidget(self.measurements_button)

    def _connect_signals(self) -> None:
        for field, choice in self._choices.items():
            choice.activated.connect(lambda _, field=field, choice=choice: self.changed.emit(field, choice.value))
        for field, size in self._sizes.items():
            size.valueChanged.connect(lambda value, field=field: self.changed.emit(field, value or None))
        self.overrides.editingFinished.connect(
            lambda: self.changed.emit("overrides", tuple(filter(str.strip, self.overrides.text().split(";"))))
        )


def _toggle_button(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setCheckable(True)
    return button
