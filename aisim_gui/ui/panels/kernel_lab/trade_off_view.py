"""The Trade-offs view, which shows the latency and the error of each mapping of a kernel launch."""

import re

from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from aisim_gui.experiments.trade_offs import TradeOff, TradeOffs
from aisim_gui.spec.core.units import counted, format_time
from aisim_gui.spec.mapping import SHAPE_KEYS
from aisim_gui.ui.charts.header import Header, side_by_side, with_header
from aisim_gui.ui.charts.table import TextTable
from aisim_gui.ui.panels.kernel_lab.limit_plot import format_error
from aisim_gui.ui.panels.kernel_lab.trade_off_plot import TradeOffPlot, format_colours, mappings_data
from aisim_gui.ui.panels.readouts import Readouts
from aisim_gui.ui.widgets.basic import column, format_cause, text_label
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.trade_offs import LAB_ID, TradeOffsModel

_DEFAULT_SHAPES = {
    "matmul": "32 × 128 × 2048",
    "rms_norm": "64 × 4096",
    "softmax": "64 × 2048",
    "rope": "16 × 64 × 128",
}
_DEFAULT_ELEMENTS = "16384"
_HEADINGS = "Best trade-offs", "Latency", "Rel. error"
_PURPOSE = "This view computes a kernel in each number format and split, and sets its error against its latency."
_ABOUT_BEST = (
    "Starting from the fastest, each of these cuts the error by at least a tenth. "
    "Click a row or a point to add that mapping to the workload."
)


class TradeOffView(QWidget):
    """The plot and the list of best mappings. The panel puts `controls` in its own top row."""

    def __init__(self, model: TradeOffsModel, theme: Theme) -> None:
        super().__init__()
        self.model = model
        self._name, self._memory = LAB_ID, dict[str, str]()
        self.operator, self.shape, self.pes = QComboBox(), QLineEdit(_DEFAULT_SHAPES["matmul"]), QLineEdit()
        self.selected, self.controls = QPushButton("Use the selected launch"), QWidget()
        self.plot, self.header, self.readouts = TradeOffPlot(theme), Header(), Readouts(theme)
        self.best = TextTable("", _HEADINGS, (1, 2), lambda: mappings_data(self._best_points()))
        self.best.figure_subject = "design"
        self.note = text_label(role="muted", wrap=True)
        self._side = column((self.best, 1), (self.note, 0))
        self.operator.addItems(list(SHAPE_KEYS))
        self._shape_name = text_label("m × n × k", "muted")
        self.best.setAccessibleName(_HEADINGS[0])
        self._lay_out()
        self.operator.textActivated.connect(self._choose_operator)
        for field in (self.shape, self.pes):
            field.editingFinished.connect(self.ask)
        self.selected.clicked.connect(self._use_selected)
        self.plot.chosen.connect(self._run)
        for signal in (self.best.itemClicked, self.best.itemActivated):
            signal.connect(lambda item: self._run(self._best_points()[self.best.indexOfTopLevelItem(item)]))
        model.changed.connect(self._draw)
        model.chip_changed.connect(self.ask)
        model.selection_changed.connect(self._enable_use_selected)

    def set_theme(self, theme: Theme) -> None:
        self.plot.set_theme(theme)
        self.readouts.set_theme(theme)
        self._show_legend()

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
        self._side.setFixedWidth(380)
        self.note.setContentsMargins(6, 6, 6, 4)
        side_by_side(body := QWidget(), (with_header(self.header, self.plot), 1), (self._side, 0))
        body.setContentsMargins(6, 0, 6, 8)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(column((self.readouts, 0), (body, 1)))

    def _best_points(self) -> list[TradeOff]:
        return [each for each in self.plot.points if each.is_best]

    def _show_legend(self) -> None:
        colours = {} if self.plot.message else format_colours(self.plot.theme)
        self.header.legend.set_entries([(f"{name} input", colour) for name, colour in colours.items()])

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
        self.best.clear()
        self.header.set_text("")
        if self.model.trade_offs:
            self._show(self.model.trade_offs)
        elif problem := self.model.problem:
            self.plot.set_message(f"{_PURPOSE}\n\nThis launch cannot run on the open design.\n{format_cause(problem)}")
        else:
            self.plot.set_message("Executing and simulating each mapping…")
        if self.plot.message:
            self.readouts.show_cards([])
        self._side.setVisible(not self.plot.message)
        self._show_legend()

    def _show(self, trade_offs: TradeOffs) -> None:
        overflows = sum(each.executed.fault is not None for each in trade_offs.points)
        notes = f"; {overflows} overflowed" * bool(
            overflows
        ) + f"; the chip has no peak FLOP/s for {', '.join(trade_offs.left_out)}" * bool(trade_offs.left_out)
        self.header.set_text(
            "Relative error by latency", f"{len(trade_offs.points)} mappings, labelled input → accumulator{notes}"
        )
        if overflows == len(trade_offs.points):
            self.plot.set_message("Every mapping overflowed.")
            return
        self.plot.show_points(trade_offs.points)
        rows = [
            (each.executed.title, format_time(each.latency_ns), format_error(each.executed.max_relative or 0))
            for each in self._best_points()
        ]
        for row in rows:
            self.best.add_row(row)
        kernel = f"{trade_offs.kernel.op} {' × '.join(map(str, trade_offs.kernel.shape))}"
        self.plot.figure_title = f"Error against latency of {kernel}"
        self.best.figure_title = f"Best mappings of {kernel}"
        self.note.setText(_ABOUT_BEST)
        pes = counted(max(each.executed.pes for each in trade_offs.points), "PE")
        self.readouts.show_cards(
            [
                (kernel, f"{counted(len(trade_offs.points), 'mapping')} on up to {pes}"),
                (f"{rows[0][1]}, error {rows[0][2]}", f"fastest: {rows[0][0]}"),
                (f"{rows[-1][1]}, error {rows[-1][2]}", f"most accurate: {rows[-1][0]}"),
            ]
        )

    def _run(self, point: TradeOff) -> None:
        if self.model.trade_offs:
            self.plot.ringed = point
            self.plot.redraw()
            self.model.run_on_chip(self._name, point)
            self.note.setText(f"{point.executed.title} is in the workload as “{self._name}”. Analyse shows its run.")
