"""The Trade-offs view, which shows the latency and the error of each mapping of a kernel launch."""

import re

from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from aisim_gui.experiments.trade_offs import TradeOff, TradeOffs
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.mapping import SHAPE_KEYS
from aisim_gui.ui.charts.header import Header, side_by_side, with_header
from aisim_gui.ui.panels.kernel_lab.limit_plot import format_error
from aisim_gui.ui.panels.kernel_lab.trade_off_plot import TradeOffPlot, format_colours
from aisim_gui.ui.widgets.basic import format_cause, text_label
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.trade_offs import LAB_ID, TradeOffsModel

_DEFAULT_SHAPES = {
    "matmul": "32 × 128 × 2048",
    "rms_norm": "64 × 4096",
    "softmax": "64 × 2048",
    "rope": "16 × 64 × 128",
}
_DEFAULT_ELEMENTS = "16384"


class TradeOffView(QWidget):
    """The plot and the list of best mappings. The panel puts `controls` in its own top row."""

    def __init__(self, model: TradeOffsModel, theme: Theme) -> None:
        super().__init__()
        self.model = model
        self._name, self._memory = LAB_ID, dict[str, str]()
        self.operator, self.shape, self.pes = QComboBox(), QLineEdit(_DEFAULT_SHAPES["matmul"]), QLineEdit()
        self.selected, self.controls = QPushButton("Use the selected launch"), QWidget()
        self.plot, self.header, self.best = TradeOffPlot(theme), Header(), QTreeWidget()
        self.operator.addItems(list(SHAPE_KEYS))
        self._shape_name = text_label("m × n × k", "muted")
        self.best.setHeaderLabels(["Best trade-offs", "Latency", "Rel. error"])
        self.best.setRootIsDecorated(False)
        self.best.setFixedWidth(340)
        self.best.header().setStretchLastSection(False)
        self.best.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._lay_out()
        self.operator.textActivated.connect(self._choose_operator)
        for field in (self.shape, self.pes):
            field.editingFinished.connect(self.ask)
        self.selected.clicked.connect(self._use_selected)
        self.plot.chosen.connect(self._run)
        for signal in (self.best.itemClicked, self.best.itemActivated):
            signal.connect(
                lambda item: self._run(
                    [each for each in self.plot.points if each.is_best][self.best.indexOfTopLevelItem(item)]
                )
            )
        model.changed.connect(self._draw)
        model.chip_changed.connect(self.ask)
        model.selection_changed.connect(self._enable_use_selected)

    def set_theme(self, theme: Theme) -> None:
        self.plot.set_theme(theme)
        self.header.legend.set_entries([(f"{name} input", colour) for name, colour in format_colours(theme).items()])

    def ask(self) -> None:
        if not (self.model.has_chip and self.isVisible()):
            return
        self._enable_use_selected()
        if not self.pes.isModified() and self._name == LAB_ID:
            self.pes.setText(self.model.default_pes())
        operator, sides = self.operator.currentText(), re.split(r"\s*[×x*,]\s*|\s+", self.shape.text().strip())
        self._shape_name.setText(" × ".join(SHAPE_KEYS[operator]))
        shape = dict(zip(SHAPE_KEYS[operator], sides, strict=True)) if len(sides) == len(SHAPE_KEYS[operator]) else {}
        keys = {
            "operator": {"op": operator, **shape},
            "mapping": {"pes": self.pes.text().split() or "*", **self._memory},
        }
        self.model.ask(keys)

    def cancel(self) -> None:
        self.model.stop()
        self.plot.set_message("Stopped. Press Enter in the shape field to try again.")

    def _lay_out(self) -> None:
        row = QHBoxLayout(self.controls)
        row.setContentsMargins(8, 0, 0, 0)
        for field, name, width_px in (
            (self.operator, "Operator", 100),
            (self.shape, "Shape", 130),
            (self.pes, "PEs", 170),
        ):
            field.setAccessibleName(name)
            field.setFixedWidth(width_px)
        for each in (self.operator, self._shape_name, self.shape, text_label("on", "muted"), self.pes, self.selected):
            row.addWidget(each)
        for column in (1, 2):
            self.best.setColumnWidth(column, 68)
        side_by_side(self, (with_header(self.header, self.plot), 1), (self.best, 0))

    def _choose_operator(self, operator: str) -> None:
        self._name = LAB_ID
        self.shape.setText(_DEFAULT_SHAPES.get(operator, _DEFAULT_ELEMENTS))
        self.ask()

    def _enable_use_selected(self) -> None:
        if self.isVisible():
            self.selected.setEnabled(self.model.selected_launch() is not None)

    def _use_selected(self) -> None:
        if launch := self.model.selected_launch():
            self._name, (operator, mapping) = launch[0], launch[1].values()
            self._memory = {"memory": mapping["memory"]} if "memory" in mapping else {}
            self.operator.setCurrentText(operator["op"])
            self.shape.setText(" × ".join(str(operator[key]) for key in SHAPE_KEYS[operator["op"]]))
            self.pes.setText(mapping["pes"] if isinstance(mapping["pes"], str) else " ".join(mapping["pes"]))
            self.ask()

    def _draw(self) -> None:
        if self.model.trade_offs:
            self._show(self.model.trade_offs)
        elif problem := self.model.problem:
            self.plot.set_message(format_cause(problem))
        else:
            self.best.clear()
            self.header.set_text("")
            self.plot.set_message("Executing and simulating each mapping…")

    def _show(self, trade_offs: TradeOffs) -> None:
        overflows = sum(each.executed.fault is not None for each in trade_offs.points)
        notes = f"; {overflows} overflowed" * bool(
            overflows
        ) + f"; the chip has no peak FLOP/s for {', '.join(trade_offs.left_out)}" * bool(trade_offs.left_out)
        self.header.set_text(
            "Measured error", f"{len(trade_offs.points)} mappings, labelled input → accumulator{notes}"
        )
        if overflows == len(trade_offs.points):
            self.plot.set_message("Every mapping overflowed.")
            return
        self.plot.show_points(trade_offs.points)
        for each in trade_offs.points:
            if each.is_best:
                QTreeWidgetItem(
                    self.best,
                    [each.executed.title, format_time(each.latency_ns), format_error(each.executed.max_relative or 0)],
                )

    def _run(self, point: TradeOff) -> None:
        if self.model.trade_offs:
            self.plot.ringed = point
            self.plot.redraw()
            self.model.run_on_chip(self._name, point)
