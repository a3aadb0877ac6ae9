"""The Designs panel: which design is fastest and at what cost, as a sentence, a table and a chart."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QStackedWidget, QVBoxLayout, QWidget

from aisim_gui.experiments.designs.table import COST_KINDS, DesignTable
from aisim_gui.experiments.designs.wording import conclusion
from aisim_gui.ui.charts.grid_painter import GridPainter
from aisim_gui.ui.charts.header import Header, with_header
from aisim_gui.ui.panels.designs.choices import offer, small_choice
from aisim_gui.ui.panels.designs.cost_plot import CostPlot
from aisim_gui.ui.panels.designs.table_cells import time_columns
from aisim_gui.ui.panels.designs.table_view import DesignTableView
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.designs import DesignsModel

_ADDING_COMMANDS = {
    "duplicate-design": "Duplicate this design",
    "new-chip": "New chip…",
    "add-files": "Add designs from files…",
    "new-workload": "New workload",
}
_MAX_TABLE_SHARE = 0.6  # of the panel's height
_PROGRESS_MS = 100
_COSTS_BY_PREFERENCE = "wire_mm", "bisection_gbs", "ports"


class DesignsPanel(Panel):
    def __init__(self, model: DesignsModel, show_panel: Callable[[str], object], theme: Theme) -> None:
        super().__init__()
        self.model, self._show_panel, self._theme = model, show_panel, theme
        self._chosen_cost = ""
        self.answer = text_label(wrap=True)
        self.progress = QProgressBar(textVisible=False, maximum=1000)
        self.progress.setFixedWidth(140)
        self.cancel = _button("Cancel", "Stop the runs. The finished cells stay.", model.cancel)
        self.resume = _button("Run the rest", "Run the cells that have no result", model.resume)
        self.open_run = _button("Open run", "Analyse the cell that was picked last", self._open_picked)
        self.compare = _button(
            "Side by side", "Show two runs next to each other. Click two cells to pick them.", self._show_both
        )
        self.export = QPushButton("Export slide…")
        self.export.setToolTip("Save the table or the chart as a figure")
        self.view, self.plot = DesignTableView(theme), CostPlot(theme)
        self.cost, self.time = (
            small_choice("The cost, on the horizontal axis"),
            small_choice("The time, on the vertical axis"),
        )
        self.header = Header([self.cost, text_label(" against ", "muted"), self.time])
        self.add_buttons = {command: QPushButton(title) for command, title in _ADDING_COMMANDS.items()}
        self._lower = QStackedWidget()
        self._lower.addWidget(with_header(self.header, self.plot))
        self._lower.addWidget(self._invitation())
        self._lay_out()
        self._ticker = QTimer(self, interval=_PROGRESS_MS)
        self._ticker.timeout.connect(lambda: self.progress.setValue(round(1000 * model.progress)))
        self.view.cell_clicked.connect(self._pick)
        self.view.cost_chosen.connect(self._choose_cost)
        self.view.time_chosen.connect(self._choose_time)
        self.cost.activated.connect(lambda: self._choose_cost(self.cost.currentData()))
        self.time.activated.connect(self._draw)
        self.plot.chosen.connect(self._pick_on_chart)
        model.changed.connect(self._draw)

    @property
    def busy(self) -> bool:
        return self.model.running

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.plot.set_theme(theme)
        self._draw()

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        for command, button in (*self.add_buttons.items(), ("export-figure", self.export)):
            button.setVisible(command in actions)
            if command in actions:
                button.clicked.connect(actions[command].trigger)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.model.set_active(True)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():  # a long table goes on while the window is minimised
            self.model.set_active(False)
            self._ticker.stop()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_table()

    def _lay_out(self) -> None:
        top = QHBoxLayout()
        top.setContentsMargins(10, 0, 4, 0)
        top.addWidget(self.answer, 1)
        for widget in (self.progress, self.cancel, self.resume, self.open_run, self.compare, self.export):
            top.addWidget(widget)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 10, 8, 4)
        layout.setSpacing(8)
        layout.addLayout(top)
        layout.addWidget(self.view, 100)
        layout.addWidget(self._lower, 1)

    def _invitation(self) -> QWidget:
        page, buttons = QWidget(), QHBoxLayout()
        self.add_buttons["duplicate-design"].setProperty("role", "primary")
        for button in self.add_buttons.values():
            buttons.addWidget(button)
        layout = QVBoxLayout(page)
        layout.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout.setSpacing(10)
        advice = "Every workload runs on every design, and the times appear beside the costs."
        for label in (text_label("Add a second design to compare", "title"), text_label(advice, "muted")):
            layout.addWidget(label, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addLayout(buttons)
        return page

    def _draw(self) -> None:
        if not self.isVisible():
            return
        table, is_running = self.model.table, self.model.running
        picked = self.model.picked.among(table.designs, table.workloads)
        self.answer.setFont(ui_font(self._theme.type_px(15), bold=True))
        self.answer.setText(conclusion(table) + " · stopped" * (not is_running and len(table.cells) < table.size))
        self.progress.setValue(round(1000 * self.model.progress))
        (self._ticker.start if is_running else self._ticker.stop)()
        for widget in (self.progress, self.cancel):
            widget.setVisible(is_running)
        self.resume.setVisible(not is_running and (not table.is_complete or table.has_passing_failures))
        self.open_run.setEnabled(bool(picked))
        self.compare.setEnabled(table.size > 1)
        self.view.show_table(table, self._theme, picked, is_running)
        self._lower.setCurrentIndex(int(len(table.designs) < 2))
        self._fit_table()
        self._draw_chart(table)

    def _draw_chart(self, table: DesignTable) -> None:
        known = (kind for kind in _COSTS_BY_PREFERENCE if all(table.cost(name, kind) for name in table.costs))
        kind = self._chosen_cost or next(known, "ports")
        offer(self.cost, {key: each.title for key, each in COST_KINDS.items()}, kind)
        offer(self.time, {each: each or "overall time" for each in time_columns(table)}, self.time.currentData())
        self.plot.show_points(table, kind, self.time.currentData())
        self.header.set_text("", "  lower and further left is better")
        self.header.legend.set_entries(self.plot.legend(self._theme))

    def _fit_table(self) -> None:
        """Give the table the height that its rows need, up to its share of the panel."""
        most_px, view = _MAX_TABLE_SHARE * self.height(), self.view
        laid_out = GridPainter(view.grid, self._theme, 0, most_px)
        bar_px = view.horizontalScrollBar().sizeHint().height() * (laid_out.lefts[-1] > self.width() - 16)
        view.setMaximumHeight(round(min(laid_out.tops[-1], most_px)) + bar_px + 1)

    def _choose_cost(self, kind: str) -> None:
        self._chosen_cost = kind
        self._draw()

    def _choose_time(self, workload: str | None) -> None:
        self.time.setCurrentIndex(time_columns(self.view.table).index(workload))
        self._draw()

    def _pick(self, design: str, workload: str) -> None:
        """Pick a cell. A second click on it, and so a double click, opens its run."""
        if (design, workload) in self.model.picked.names[-1:]:
            self._open_picked()
        else:
            self.model.picked.pick((design, workload))

    def _pick_on_chart(self, design: str) -> None:
        self._pick(design, self.time.currentData() or self.view.table.counted_workloads[0])

    def _open_picked(self) -> None:
        table = self.view.table
        self.model.open(self.model.picked.among(table.designs, table.workloads)[-1])
        self._show_panel("timeline")

    def _show_both(self) -> None:
        self._show_panel("side-by-side")


def _button(text: str, tip: str, act: Callable[[], object]) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tip)
    button.clicked.connect(lambda: act())
    return button
