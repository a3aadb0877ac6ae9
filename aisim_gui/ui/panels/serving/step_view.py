"""One served step: its operators with their sources. A collective opens on its links."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from aisim_gui.experiments.operator_pricing import Sheet
from aisim_gui.ui.charts.grid_painter import Cell, Grid, GridColumn, GridRow
from aisim_gui.ui.charts.grid_view import GridView
from aisim_gui.ui.panels.operators.breakdown import sheet_figure, sheet_grid
from aisim_gui.ui.panels.operators.wording import price_facts, work_facts
from aisim_gui.ui.widgets.basic import ElidedLabel
from aisim_gui.ui.widgets.figure import Figure
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.serving.links import crosses_links

_LINKS_COLUMN = GridColumn("On the chip", least_px=110, stretch=0.2)


class StepView(QWidget):
    links_chosen = Signal(str)  # an operator

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.sheet: Sheet | None = None
        self.table = GridView(theme, self._tip, by_row=True)
        self.name, self.details = ElidedLabel(), [ElidedLabel("muted"), ElidedLabel("muted")]
        self._heading = "", ""
        self.name.setFont(ui_font(12, bold=True))
        self.table.clicked.connect(self._click)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 0, 6, 6)
        column.setSpacing(1)
        column.addWidget(self.table, 1)
        column.addSpacing(4)
        for label in (self.name, *self.details):
            label.setContentsMargins(8, 0, 8, 0)
            column.addWidget(label)

    def set_theme(self, theme: Theme) -> None:
        if (sheet := self.sheet) is None:
            self.table.show_grid(Grid(), theme, "Pricing its operators…")
            return
        grid, link = sheet_grid(sheet, theme), Cell("Show links ›", tone="link")
        rows = [
            GridRow((*row.cells, link if crosses_links(operator) else Cell()))
            for row, operator in zip(grid.rows, sheet.operators, strict=True)
        ]
        self.table.show_grid(Grid([*grid.columns, _LINKS_COLUMN], rows), theme)

    def show_sheet(self, sheet: Sheet | None, heading: tuple[str, str]) -> None:
        """Show a step's operators, or None while they are priced. `heading` is their figure's title and subtitle."""
        is_new, self.sheet, self._heading = sheet is not self.sheet, sheet, heading
        self.set_theme(self.table.theme)
        if is_new:
            self._show_details(None)

    def figure(self, theme: Theme) -> Figure | None:
        return sheet_figure(self.sheet, *self._heading, theme) if self.sheet else None

    def _show_details(self, row: int | None) -> None:
        self.table.choose(*[] if row is None else [(row, 0)])
        texts = ["", "", ""]
        if self.sheet:
            operators = self.sheet.operators
            operator = max(operators, key=lambda each: each.share) if row is None else operators[row]
            texts = [operator.name + " takes longest. Click another row for its details." * (row is None)]
            texts += ["  ·  ".join(facts(operator)) for facts in (work_facts, price_facts)]
        for label, text in zip((self.name, *self.details), texts, strict=True):
            label.setText(text)

    def _click(self, row: int, _column: int) -> None:
        if self.sheet and row >= 0:
            self._show_details(row)
            if crosses_links(operator := self.sheet.operators[row]):
                self.links_chosen.emit(operator.name)

    def _tip(self, row: int, _column: int) -> str:
        if self.sheet is None or row < 0:
            return ""
        operator = self.sheet.operators[row]
        hint = "Click to run this step on the chip, and see its links" * crosses_links(operator)
        return wrapped_tip(operator.name, *work_facts(operator), *price_facts(operator), hint)
