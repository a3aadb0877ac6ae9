"""The Matrix panel: the shared controls, the answer in one line, and the table."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout

from aisim_gui.operators.matrix.wording import headline
from aisim_gui.ui.charts.grid_painter import BEST_MARK
from aisim_gui.ui.charts.header import Header
from aisim_gui.ui.panels.matrix.systems_button import SystemsButton
from aisim_gui.ui.panels.matrix.table import MatrixTable, legend_of
from aisim_gui.ui.panels.operators.controls import Controls
from aisim_gui.ui.panels.operators.notice import Notice
from aisim_gui.ui.panels.operators.page import BUSY_DELAY_MS
from aisim_gui.ui.widgets.basic import ElidedLabel, lay_out_beside_controls, text_label
from aisim_gui.ui.widgets.panel import FILE_CHECK_MS, Panel
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.matrix import MatrixModel
from aisim_gui.viewmodel.systems import SystemChoice


class MatrixPanel(Panel):
    """It prices only while visible, and catches up when it is shown."""

    def __init__(self, model: MatrixModel, show_panel: Callable[[str], object], theme: Theme) -> None:
        super().__init__()
        self.model, self._show_panel, self._theme = model, show_panel, theme
        self.systems = SystemsButton(model)
        self.controls, self.notice, self.table = Controls(model.operators, self.systems), Notice(), MatrixTable(theme)
        self.answer = ElidedLabel()
        self.header = Header(after=[text_label(f"  {BEST_MARK} best in its row", "muted")])
        self._busy_delay = QTimer(self, singleShot=True, interval=BUSY_DELAY_MS)
        self._busy_delay.timeout.connect(self._draw)
        self._file_check = QTimer(self, interval=FILE_CHECK_MS)
        self._file_check.timeout.connect(self._refresh)
        self._lay_out()
        self.set_theme(theme)
        self.table.clicked.connect(self._open_cell)
        model.operators.changed.connect(self._follow_query)
        model.operators.systems.changed.connect(self._refresh)
        model.operators.stage_changed.connect(self._draw)
        model.operators.stage_changed.connect(self._follow_query)
        model.priced.connect(self._show_column)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.controls.set_theme(theme)
        self.answer.setFont(ui_font(theme.type_px(16), bold=True))
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        self._file_check.start()
        self._follow_query()
        self._draw()

    def hideEvent(self, event: QHideEvent) -> None:
        self._file_check.stop()

    def _follow_query(self) -> None:
        if self.isVisible():
            self.controls.show_query()
            self._refresh()

    def _refresh(self) -> None:
        if self.isVisible() and self.model.refresh():
            self._busy_delay.start()
            self._show_column()

    def _show_column(self) -> None:
        if not (self.model.pending and self._busy_delay.isActive()) or self.model.problems:
            self._busy_delay.stop()
            self._draw()

    def _open_cell(self, row: int, column: int) -> None:
        choice = next(
            (each for each in self.model.shown if [each.name] == self.table.systems[column - 1 : column]), None
        )
        if choice:
            self.model.operators.operator = self.table.lines[row].key if row >= 0 else None
            self.model.operators.choose(choice, view="operators")
            self._show_panel("operators")

    def _draw(self) -> None:
        if not self.isVisible():
            return
        model, theme, matrix, pending = self.model, self._theme, self.model.matrix(), self.model.pending
        notes = {choice.name: self._note(choice) for choice in model.shown}
        if model.problems:
            answer, message = "Not priced", "Change the controls on the left, or open another file."
        elif pending:
            answer, message = f"Pricing {pending[0]}…  {len(matrix.columns)} of {len(notes)} done", "Pricing…"
        else:
            answer, message = headline(matrix), "Choose the systems to compare, at the top left."
        self.answer.setText(answer)
        self.answer.setToolTip(wrapped_tip(answer))
        self.systems.show_count()
        self.table.subtitle = self._subtitle()
        self.table.show_matrix(matrix, model.matrix(with_stale=True), notes, theme, message)
        self.header.set_text("", self.table.subtitle + ". Click a cell for its breakdown." if matrix.columns else "")
        self.header.legend.set_entries(legend_of(self.table.lines, theme))
        warnings = [f"{column.system}: {warning}" for column in matrix.columns for warning in column.warnings]
        self.notice.show_state(model.problems, warnings, bool(self.table.lines), theme)

    def _subtitle(self) -> str:
        query = self.model.operators.query
        layout = [f"{key} {ways}" for key in ("tp", "pp", "dp") if (ways := getattr(query, key)) > 1]
        of_step = [*layout, query.quant or ""] if query.subject.kind == "model" else []
        return ", ".join(filter(None, (self.model.subject, *of_step, f"{query.mode} mode", *query.overrides)))

    def _note(self, choice: SystemChoice) -> str:
        query = self.model.operators.query_for(choice)
        own = "your measurements" if query.measurements else " ".join(query.tables or ())
        return own or choice.origin + ", as set" * bool(query.overrides)

    def _lay_out(self) -> None:
        self.answer.setContentsMargins(8, 8, 8, 0)
        self.answer.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        body = QVBoxLayout()
        body.setContentsMargins(6, 0, 8, 4)
        for widget, stretch in ((self.answer, 0), (self.header, 0), (self.table, 1)):
            body.addWidget(widget, stretch)
        down = QVBoxLayout()
        down.addWidget(self.notice)
        down.addLayout(body, 1)
        lay_out_beside_controls(self, self.controls, down)
