"""The column of controls of the Serve and Search panels."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QButtonGroup, QDoubleSpinBox, QFileDialog, QPushButton, QWidget

from aisim_gui.experiments.serving_query import Arrivals
from aisim_gui.serving.policy import POLICIES
from aisim_gui.spec.serving import MAX_CONCURRENCY, MAX_REQUESTS, MAX_SERVING_GPUS
from aisim_gui.ui.panels.operators.controls import Controls
from aisim_gui.ui.widgets.fields import Choice, Size
from aisim_gui.ui.widgets.form import Form
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.serving.model import ServingModel

_WIDE_PX = 400
_ARRIVALS: dict[Arrivals, tuple[str, str]] = {
    "concurrency": ("Closed loop", "Keep so many requests in flight: a new one arrives as each one ends"),
    "rate": ("Poisson", "Requests arrive at random, at a mean rate"),
    "trace": ("CSV", "Take each request's arrival time and lengths from a file"),
}
_POOLS = {
    False: ("Aggregated", "The same GPUs run prompts and decodes"),
    True: ("Disaggregated", "A prefill pool runs the prompts, and sends each KV cache to the layout above"),
}


class _Number(QDoubleSpinBox):
    """A number that shows no needless decimals. With `zero_text`, 0 stands for no value."""

    def __init__(self, tip: str, largest: float, suffix: str, step: float, zero_text: str = "") -> None:
        super().__init__(decimals=3, suffix=suffix, singleStep=step)
        self.setSpecialValueText(zero_text)
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setRange(0 if zero_text else 0.001, largest)
        self.setKeyboardTracking(False)

    def textFromValue(self, value: float) -> str:
        return super().textFromValue(value).rstrip("0").rstrip(self.locale().decimalPoint())


class ServingControls(Controls):
    """With a `systems` button it belongs to a search, which chooses the layout and the load itself."""

    def __init__(self, serving: ServingModel, systems: QWidget | None = None) -> None:
        self._serving = serving
        self.backend = Choice("The inference server, whose scheduler and measured tables are used", 60, _WIDE_PX)
        self.arrivals = {name: _toggle(*texts) for name, texts in _ARRIVALS.items()}
        self.pools = {is_split: _toggle(*texts) for is_split, texts in _POOLS.items()}
        self.trace_button = QPushButton()
        self.numbers: dict[str, Size | _Number] = {
            "concurrency": Size("The requests in flight over the whole deployment", MAX_CONCURRENCY, _WIDE_PX),
            "rate": _Number("The mean number of requests that arrive in a second", 1e6, "/s", 1),
            "osl": Size("Output tokens in each request", 2**23, _WIDE_PX),
            "range_ratio": _Number("Lengths are drawn uniformly from this share of them up to all", 1, "×", 0.1),
            "max_ttft_ms": _Number("The longest acceptable time to first token", 1e7, " ms", 100, "none"),
            "max_tpot_ms": _Number("The longest acceptable time per output token", 1e7, " ms", 5, "none"),
            "requests": _optional(Size("The number of requests in the run", MAX_REQUESTS, _WIDE_PX), "auto"),
            "replicas": Size("Whole copies of this layout", 2**9, _WIDE_PX, doubling=False),
            "prefill_tp": _optional(Size("Tensor-parallel GPUs of the prefill pool", 2**9, _WIDE_PX), "same"),
            "prefill_dp": Size("Data-parallel replicas of attention in the prefill pool", 2**9, _WIDE_PX),
            "prefill_replicas": Size("Whole copies of the prefill layout", 2**9, _WIDE_PX, doubling=False),
            "total_gpus": Size("The GPUs that a deployment may use", MAX_SERVING_GPUS, _WIDE_PX),
        }
        self._of_arrivals: dict[Arrivals, list[QWidget]] = {}
        self._of_lengths: list[QWidget] = []
        self._of_prefill_pool: list[QWidget] = []
        super().__init__(serving.operators, systems)
        self.backend.offer(None, "default", "The backend of the tables in the Operators panel")
        for backend in POLICIES:
            self.backend.offer(backend, backend)
        self._connect_own_signals()

    def fill_form(self, form: Form, systems: QWidget | None) -> None:
        numbers = self.numbers
        form.heading("Systems" if systems else "System")
        form.row(("", systems or self.system))
        form.heading("Model")
        form.row(("", self.subject))
        form.row(("Backend", self.backend), ("GEMMs", self.quant))
        form.heading("Requests")
        if not systems:
            self._add_arrivals(form)
        lengths = form.row(("Input", self.isl), ("Output", numbers["osl"]), ("Shortest", numbers["range_ratio"]))
        form.heading("Latency targets")
        form.row(("First token", numbers["max_ttft_ms"]), ("Each output token", numbers["max_tpot_ms"]))
        form.heading("Layout")
        if systems:
            form.row(("GPUs to use", numbers["total_gpus"]))
        else:
            self._add_layout(form)
        form.heading("More")
        form.row(("KV cache", self.kv_quant), ("Experts", self.moe_quant))
        form.row(("Shared prefix", self.prefix), ("Price mode", self.mode))
        form.row(("Set on every system" if systems else "Set parameters", self.overrides))
        self._of_lengths = [] if systems else [*lengths, self.prefix]

    def show_query(self) -> None:
        super().show_query()
        query, self._is_showing = self._serving.query, True
        self.backend.offer(query.backend, query.backend or "")
        self.backend.show_value(query.backend)
        for field, number in self.numbers.items():
            if number.value() != (value := getattr(query, field) or 0):  # an equal value would erase the user's typing
                number.setValue(value)
        self.arrivals[query.arrivals].setChecked(True)
        self.pools[query.disaggregated].setChecked(True)
        for widget in {widget for own in self._of_arrivals.values() for widget in own}:
            widget.setVisible(widget in self._of_arrivals[query.arrivals])
        for widget in self._of_lengths:
            widget.setEnabled(query.arrivals != "trace")
        for widget in self._of_prefill_pool:
            widget.setVisible(query.disaggregated)
        self.trace_button.setText(query.trace.name.replace("&", "&&") if query.trace else "Choose…")
        self.trace_button.setToolTip(wrapped_tip("A CSV with the columns at_ms, isl and osl", str(query.trace or "")))
        self._is_showing = False

    def _add_arrivals(self, form: Form) -> None:
        form.row(*(("", button) for button in self.arrivals.values()))
        fields: dict[Arrivals, tuple[str, QWidget]] = {
            "concurrency": ("In flight", self.numbers["concurrency"]),
            "rate": ("Rate", self.numbers["rate"]),
            "trace": ("File", self.trace_button),
        }
        for name, field in fields.items():
            count = "Requests", self.numbers["requests"]
            self._of_arrivals[name] = form.row(field, count, over_last=bool(self._of_arrivals))

    def _add_layout(self, form: Form) -> None:
        numbers = self.numbers
        form.row(("Tensor (TP)", self.tp), ("Pipeline (PP)", self.pp), ("Data (DP)", self.dp))
        form.row(("MoE TP", self.moe_tp), ("MoE EP", self.moe_ep), ("Replicas", numbers["replicas"]))
        form.row(*(("", button) for button in self.pools.values()))
        self._of_prefill_pool = form.row(
            ("Prefill TP", numbers["prefill_tp"]),
            ("Prefill DP", numbers["prefill_dp"]),
            ("Its replicas", numbers["prefill_replicas"]),
        )

    def _connect_own_signals(self) -> None:
        self.backend.activated.connect(lambda: self._serving.change(backend=self.backend.value))
        self.trace_button.clicked.connect(self._choose_trace)
        for field, number in self.numbers.items():
            number.valueChanged.connect(partial(self._change_number, field))
        for field, buttons in (("arrivals", self.arrivals), ("disaggregated", self.pools)):
            group = QButtonGroup(self)
            for value, button in buttons.items():
                group.addButton(button)
                button.clicked.connect(lambda _=False, own={field: value}: self._serving.change(**own))

    def _change_number(self, field: str, value: float) -> None:
        if not self._is_showing:
            self._serving.change(**{field: value or None})

    def _choose_trace(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Choose requests", "", "Tables (*.csv *.tsv);;All files (*)")[0]:
            self._serving.change(trace=Path(name).absolute())


def _toggle(text: str, tip: str) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tip)
    button.setCheckable(True)
    button.setStyleSheet("QPushButton { padding: 4px 2px; }")
    return button


def _optional(size: Size, zero_text: str) -> Size:
    size.setMinimum(0)
    size.setSpecialValueText(zero_text)
    return size
