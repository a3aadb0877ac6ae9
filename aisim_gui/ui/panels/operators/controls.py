"""The column of controls that sets the query. The Operators and Matrix panels each have one."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QButtonGroup,
    QFileDialog,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QWidget,
)

from aisim_gui.experiments.operator_query import PricingInput
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.quant import GEMM_QUANTS, KV_QUANTS, MOE_QUANTS
from aisim_gui.ui.widgets.fields import Choice, Size
from aisim_gui.ui.widgets.form import Form
from aisim_gui.ui.widgets.glossary import term_tip
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operators import OperatorsModel

_MODES = {
    "hybrid": "Use measurements where they exist, and estimates elsewhere",
    "silicon": "Use only measurements. A missing measurement is an error.",
    "empirical": "Use only estimates",
    "sol": "Speed of light: assume that everything runs at its peak rate",
}
_WIDTH_PX = 272
_WIDE_PX = 400


class Controls(QScrollArea):
    """`systems` is the matrix's button, which takes the place of the controls that belong to one system."""

    def __init__(self, model: OperatorsModel, systems: QWidget | None = None) -> None:
        super().__init__(widgetResizable=True)
        self._model, self._is_showing = model, False
        self.system = Choice("The GPU system", 60, _WIDE_PX)
        self.subject = Choice("A model, or a list of operators. Open or drop a file to add it.", 60, _WIDE_PX)
        self.prefill, self.decode = _toggle("Prefill"), _toggle("Decode")
        self.batch = Size("The number of sequences on each replica", 2**16, _WIDE_PX)
        self.isl = Size("Input tokens in each sequence", 2**23, _WIDE_PX)
        self.prefix = Size("Input tokens that are already in the KV cache", 2**23, _WIDE_PX)
        self.tp = Size("Tensor-parallel GPUs", 2**9, _WIDE_PX)
        self.pp = Size("Pipeline stages", 2**9, _WIDE_PX, doubling=False)
        self.dp = Size("Data-parallel replicas of attention, which share the experts", 2**9, _WIDE_PX)
        self.moe_tp = Size("Tensor parallelism: the number of GPUs that share each expert", 2**9, _WIDE_PX)
        self.moe_ep = Size("Expert parallelism: the number of groups of experts", 2**9, _WIDE_PX)
        self.quant = Choice("The quantisation of the GEMMs", 60, _WIDE_PX)
        self.kv_quant = Choice("The quantisation of the KV cache", 60, _WIDE_PX)
        self.moe_quant = Choice("The quantisation of the experts", 60, _WIDE_PX)
        self.mode = Choice("The source of the operators' times", 60, _WIDE_PX)
        self.tables = Choice("The inference backend and version whose measured tables are used", 60, _WIDE_PX)
        self.overrides = QLineEdit(placeholderText="such as gpu:mem_bw=4.8 TB/s")
        self.overrides.setAccessibleName("System overrides")
        self.overrides.setToolTip(wrapped_tip("Override system parameters", "Separate overrides with semicolons."))
        self.measurements_button = QPushButton()
        self._choices = {
            field: getattr(self, field) for field in ("subject", "quant", "kv_quant", "moe_quant", "mode", "tables")
        }
        self._sizes = {
            field: getattr(self, field) for field in ("batch", "isl", "prefix", "tp", "pp", "dp", "moe_tp", "moe_ep")
        }
        self._model_only: list[QWidget] = []
        self._fill()
        self._lay_out(systems)
        self._connect_signals()

    def set_theme(self, theme: Theme) -> None:
        self.setFixedWidth(theme.type_px(_WIDTH_PX))
        self.setStyleSheet(f"Controls {{ border-right: 1px solid {theme.border}; }}")

    def show_query(self) -> None:
        model, query, self._is_showing = self._model, self._model.query, True
        self.system.withdraw_all()
        for each in (choices := model.choices()):
            self.system.offer(each, each.name, f"{each.origin.capitalize()}: {each.path}")
        self.system.show_value(model.chosen(choices))
        self.subject.offer_file(query.subject, query.subject.path)
        self.tables.withdraw_all()
        self.tables.offer(None, "default")
        for pair in (*(model.answer.versions if model.answer else ()), *filter(None, [query.tables])):
            self.tables.offer(pair, " ".join(pair))
        for field, choice in self._choices.items():
            choice.show_value(getattr(query, field))
        for field, size in self._sizes.items():
            if size.value() != (value := getattr(query, field) or 0):  # an equal value would erase the user's typing
                size.setValue(value)
        (self.decode if model.stage == "decode" else self.prefill).setChecked(True)
        for widget in self._model_only:
            widget.setEnabled(query.subject.kind == "model")
        if not self.overrides.hasFocus():
            self.overrides.setText("; ".join(query.overrides))
        self.measurements_button.setText("Remove my measurements" if query.measurements else "Add my measurements…")
        self.measurements_button.setToolTip(
            wrapped_tip("Your own operator timings, in CSV or Parquet files", *map(str, query.measurements))
        )
        self._is_showing = False

    def _fill(self) -> None:
        for path in bundled("model").values():
            self.subject.offer_file(PricingInput("model", path), path)
        self.quant.offer(None, "as stored", "Use the checkpoint's quantisation, or bfloat16 if it has none")
        for choice, modes in ((self.quant, GEMM_QUANTS), (self.moe_quant, MOE_QUANTS), (self.kv_quant, KV_QUANTS)):
            choice.offer(None, "auto")
            for quant in modes:
                choice.offer(quant, quant)
        for mode, meaning in _MODES.items():
            self.mode.offer(mode, mode, meaning)
        for choice in (self.system, *self._choices.values()):
            choice.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for choice in (self.quant, self.moe_quant, self.tables):  # the longest names are wider than the box
            choice.view().setMinimumWidth(210)
        for size, zero_text in ((self.moe_tp, "auto"), (self.moe_ep, "auto"), (self.prefix, "none")):
            size.setMinimum(0)
            size.setSpecialValueText(zero_text)

    def fill_form(self, form: Form, systems: QWidget | None) -> None:
        heading = form.heading

        def row(*fields: tuple[str, QWidget], needs_model: bool = True) -> None:
            self._model_only += form.row(*fields) * needs_model

        heading("Systems" if systems else "System")
        row(("", systems or self.system), needs_model=False)
        heading("Model")
        row(("", self.subject), needs_model=False)
        row(("", self.prefill), ("", self.decode))
        row(("Batch", self.batch), ("Input tokens", self.isl), ("Cached", self.prefix))
        heading("Parallelism")
        row(("Tensor (TP)", self.tp), ("Pipeline (PP)", self.pp), ("Data (DP)", self.dp))
        row(("MoE TP", self.moe_tp), ("MoE EP", self.moe_ep))
        heading("Quantisation")
        row(("GEMMs", self.quant), ("KV cache", self.kv_quant))
        row(("Experts", self.moe_quant))
        heading("Prices")
        row(("Mode", self.mode), *[("Tables", self.tables)] * (not systems), needs_model=False)
        row(("Set on every system" if systems else "Set parameters", self.overrides), needs_model=False)
        if not systems:
            row(("", self.measurements_button), needs_model=False)

    def _lay_out(self, systems: QWidget | None) -> None:
        self.fill_form(form := Form(), systems)
        form.finish()
        self.setWidget(form)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _connect_signals(self) -> None:
        model, stages = self._model, QButtonGroup(self)
        stages.addButton(self.prefill)
        stages.addButton(self.decode)
        self.prefill.clicked.connect(lambda: model.show_stage("prefill"))
        self.decode.clicked.connect(lambda: model.show_stage("decode"))
        self.system.activated.connect(lambda index: model.choose(model.choices()[index]))
        for field, choice in self._choices.items():
            # Choosing the same file again reads it again.
            choice.activated.connect(lambda _, field=field, choice=choice: self._change(field, choice.value))
        for field, size in self._sizes.items():
            size.valueChanged.connect(lambda value, field=field: self._change(field, value or None))
        self.overrides.editingFinished.connect(self._read_overrides)
        self.measurements_button.clicked.connect(self._add_or_remove_measurements)

    def _change(self, field: str, value: object) -> None:
        if not self._is_showing:
            self._model.change(**{field: value})

    def _read_overrides(self) -> None:
        overrides = tuple(filter(None, map(str.strip, self.overrides.text().split(";"))))
        if overrides != self._model.query.overrides:
            self._change("overrides", overrides)

    def _add_or_remove_measurements(self) -> None:
        if self._model.query.measurements:
            self._change("measurements", ())
        elif names := QFileDialog.getOpenFileNames(self, "Add measurements", "", "Tables (*.csv *.tsv *.parquet)")[0]:
            self._change("measurements", tuple(map(Path, names)))


def _toggle(text: str) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(term_tip(text))
    button.setCheckable(True)
    return button
