"""The table of designs against workloads."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QFontMetrics

from aisim_gui.experiments.designs.table import COST_KINDS, CellName, DesignTable
from aisim_gui.ui.charts.grid_painter import Cell, Grid, GridColumn, GridRow
from aisim_gui.ui.charts.grid_view import GridView
from aisim_gui.ui.panels.designs.table_cells import COST_WIDTHS_PX, TableCells, time_columns
from aisim_gui.ui.panels.designs.table_slide import table_figure
from aisim_gui.ui.panels.designs.tips import cell_tip, cost_tip, heading_tip, overall_tip
from aisim_gui.ui.widgets.figure import Figure
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme

_WORKLOAD_PX, _OVERALL_PX = 170, 112
_MIN_NAME_PX, _MAX_NAME_PX = 80, 190


class DesignTableView(GridView):
    """A row for each design. Its columns are the name, the overall time, the workloads and the costs."""

    cell_clicked = Signal(str, str)  # a design and a workload
    time_chosen = Signal(object)  # a workload, or None for the overall time
    cost_chosen = Signal(str)

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, self._tip)
        self.table = DesignTable()
        self._picked: Sequence[CellName] = ()
        self.setAccessibleName("Designs against workloads")
        self.setStyleSheet("QAbstractScrollArea::corner { border: none; }")
        self.clicked.connect(self._click)

    def show_table(self, table: DesignTable, theme: Theme, picked: Sequence[CellName], is_running: bool) -> None:
        self.table, self._picked = table, picked
        self.show_grid(_grid_of(table, TableCells(table, picked, "running…" if is_running else "not run")), theme)

    def spot_of(self, design: str, workload: str) -> tuple[int, int]:
        return self.table.designs.index(design), 1 + time_columns(self.table).index(workload)

    def figure(self, theme: Theme) -> Figure | None:
        return table_figure(self.table, theme) if self.table.cells else None

    def _meaning_of(self, column: int) -> tuple[str | None, str]:
        """Return a column's workload (None if it has none) and its kind of cost ("" if it has none)."""
        times = time_columns(self.table)
        if column > len(times):
            return None, list(COST_KINDS)[column - len(times) - 1]
        return times[column - 1] if column else None, ""

    def _click(self, row: int, column: int) -> None:
        workload, kind = self._meaning_of(column)
        if kind:
            self.cost_chosen.emit(kind)
        elif row >= 0 and workload is not None:
            self.cell_clicked.emit(self.table.designs[row], workload)
        elif column:
            self.time_chosen.emit(workload)

    def _tip(self, row: int, column: int) -> str:
        (workload, kind), table = self._meaning_of(column), self.table
        if row < 0:
            return heading_tip(table, workload, kind) if column else ""
        design = table.designs[row]
        if workload is not None:
            return cell_tip(table, design, workload, (design, workload) in self._picked[-1:])
        return cost_tip(table, design, kind) if kind else overall_tip(table, design)


def _grid_of(table: DesignTable, cells: TableCells) -> Grid:
    name_px = max(map(QFontMetrics(ui_font(16, bold=True)).horizontalAdvance, table.designs), default=0) + 42
    columns = [GridColumn("Design", "", min(max(name_px, _MIN_NAME_PX), _MAX_NAME_PX), 0.1)]
    for workload in time_columns(table):
        if workload is None:
            columns.append(GridColumn("Overall", "geometric mean", _OVERALL_PX, 0.3))
        else:
            columns.append(GridColumn(workload, "makespan and bound", _WORKLOAD_PX))
    columns += [GridColumn(kind.title, "", COST_WIDTHS_PX[key], 0.12) for key, kind in COST_KINDS.items()]
    rows = []
    for design in table.designs:
        name = Cell(design, tone="strong", best=cells.is_winner(design))
        rows.append(GridRow([name, *(Cell(each.text, paint=each.paint) for each in cells.row(design))], tall=True))
    return Grid(columns, rows)
