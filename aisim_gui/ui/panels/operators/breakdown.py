"""The breakdown view: a row for each operator, over the details of the chosen one."""

from functools import partial
from itertools import chain

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from aisim_gui.experiments.operator_pricing import OperatorRow, Sheet
from aisim_gui.operators.matrix.column import RowKey
from aisim_gui.operators.matrix.wording import format_band
from aisim_gui.ui.charts.grid_painter import Cell, Grid, GridColumn, GridRow, paint_grid
from aisim_gui.ui.charts.grid_view import GridView
from aisim_gui.ui.charts.header import small_button
from aisim_gui.ui.panels.operators import times_grid
from aisim_gui.ui.panels.operators.wording import (
    ENERGY_HELP,
    format_energy,
    format_share,
    price_facts,
    work_facts,
)
from aisim_gui.ui.widgets.basic import ElidedLabel
from aisim_gui.ui.widgets.figure import Figure
from aisim_gui.ui.widgets.glossary import term_tip
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operator_times import TimesModel
from aisim_gui.viewmodel.operators import OperatorsModel, format_ms

_OPEN_HELP = "Add this operator to the study as a launch on the die, and show its run in Analyse"
_METER_HELP = "A full bar equals the operator's time."
_COLUMNS = {
    GridColumn("Operator", least_px=185, stretch=0.6): "The operator, and the number of times that it runs",
    GridColumn("Time", least_px=108, stretch=0.2): "The time of all its runs, and its share of the total",
    GridColumn("", least_px=90, stretch=3): "",
    GridColumn("Error band", least_px=100, stretch=0.2): "It is blank where the error is unknown.",
    GridColumn("Source", least_px=172, stretch=0.4): "Where the price comes from, and how it was read",
    GridColumn("Bound by", least_px=78, stretch=0.2): (
        "Whichever of math, memory and link takes longest, or latency if the start-up time outweighs the work"
    ),
    GridColumn("Math at peak", least_px=102, stretch=0.4): f"Its arithmetic alone, at the peak rate. {_METER_HELP}",
    GridColumn("Bytes at peak", least_px=102, stretch=0.4): (
        f"Its bytes alone, at the peak bandwidth of memory, or of the link if it communicates. {_METER_HELP}"
    ),
    GridColumn("Energy", least_px=84, stretch=0.2): ENERGY_HELP,
}
_CSV_COLUMNS = "operator shape count latency_ms share low_ms high_ms source basis bound math_ms mem_ms energy_wms"
# An operator's bound has the colour that the canvas uses for that kind of hardware.
_FAMILY_OF_BOUND = {"math": "compute", "memory": "memory", "link": "network"}
_MAX_FIGURE_ROWS, _FIGURE_COLUMNS = 14, 6
_DETAIL_LINES = 2


class BreakdownView(QWidget):
    """`operators` are in display order. The chosen operator stays chosen when the prices change."""

    def __init__(self, model: OperatorsModel, times: TimesModel, theme: Theme) -> None:
        super().__init__()
        self._model, self._times, self._shows_times = model, times, False
        self.operators: tuple[OperatorRow, ...] = ()
        self.table = GridView(theme, self._tip, by_row=True)
        self.name, self.details = ElidedLabel(), [ElidedLabel("muted") for _ in range(_DETAIL_LINES)]
        self._keys: list[RowKey] = []
        self._heading = "", ""
        self.name.setFont(ui_font(12, bold=True))
        self.table.clicked.connect(self._click)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 6)
        column.setSpacing(1)
        column.addWidget(self.table, 1)
        column.addSpacing(4)
        self.open_button = small_button("Open on the die", _OPEN_HELP, lambda: times.open_on_die(self._detailed))
        self.open_button.setFont(ui_font(12))
        heading = QHBoxLayout()
        heading.setContentsMargins(8, 0, 8, 0)
        heading.addWidget(self.name, 1)
        heading.addWidget(self.open_button)
        column.addLayout(heading)
        for label in self.details:
            label.setContentsMargins(8, 0, 8, 0)
            column.addWidget(label)

    def show_sheet(
        self, sheet: Sheet, heading: tuple[str, str], theme: Theme, by_time: bool, is_stale: bool, shows_times: bool
    ) -> None:
        """Show the operators. `heading` is the title and the subtitle of their figure."""
        seen: dict[str, int] = {}
        keyed = []
        for operator in sheet.operators:
            seen[operator.name] = seen.get(operator.name, -1) + 1
            keyed.append(((operator.name, seen[operator.name]), operator))
        if by_time:
            keyed.sort(key=lambda pair: -pair[1].share)
        self._keys, self.operators = [key for key, _ in keyed], tuple(operator for _, operator in keyed)
        self._heading, self._shows_times = heading, shows_times
        self.table.show_grid(self._grid(self.operators, theme, is_stale), theme)
        self.choose(self._model.operator)

    def choose(self, key: RowKey | None) -> None:
        self._model.operator = key
        row = self._keys.index(key) if key in self._keys else None
        self.table.choose(*[] if row is None else [(row, 0)])
        self.open_button.setVisible(self._shows_times and bool(self.operators))
        if self.operators:
            operator = self._detailed
            self.open_button.setEnabled(self._times.can_open(operator))
            self.name.setText(operator.name + " takes longest. Click another row for its details." * (row is None))
            for label, facts in zip(self.details, self._facts(operator), strict=True):
                label.setText("  ·  ".join(facts))
                label.setToolTip(self._operator_tip(operator))

    def figure(self, theme: Theme) -> Figure | None:
        if not (operators := self.operators):
            return None
        slowest = {each.position for each in sorted(operators, key=lambda each: -each.share)[:_MAX_FIGURE_ROWS]}
        whole = self._grid(tuple(each for each in operators if each.position in slowest), theme, False)
        grid = Grid(whole.columns[:_FIGURE_COLUMNS], whole.rows)
        title, subtitle = self._heading
        subtitle += f"; the {len(slowest)} slowest of {len(operators):,} operators" * (len(slowest) < len(operators))
        paint = partial(paint_grid, grid, theme)
        if self._shows_times:
            if not (answer := self._times.answer):
                return None
            rows = [times_grid.times_csv_row(each, answer.operators[each.position]) for each in operators]
            return Figure(title, subtitle, paint, times_grid.CSV_COLUMNS, lambda: rows, subject="other")
        return Figure(title, subtitle, paint, _CSV_COLUMNS.split(), lambda: map(_csv_row, operators), subject="other")

    @property
    def _detailed(self) -> OperatorRow:
        """The chosen operator, or else the slowest."""
        if (key := self._model.operator) in self._keys:
            return self.operators[self._keys.index(key)]
        return max(self.operators, key=lambda each: each.share)

    def _grid(self, operators: tuple[OperatorRow, ...], theme: Theme, is_stale: bool) -> Grid:
        if self._shows_times:
            return times_grid.times_grid(operators, self._times.answer, theme)
        return _grid(operators, theme, is_stale)

    def _facts(self, operator: OperatorRow) -> tuple[list[str], list[str]]:
        if not (self._shows_times and (answer := self._times.answer)):
            return work_facts(operator), price_facts(operator)
        simulated, *others = times_grid.times_facts(answer.operators[operator.position])
        return [operator.description, simulated], others

    def _operator_tip(self, operator: OperatorRow) -> str:
        return wrapped_tip(operator.name, *chain(*self._facts(operator)))

    def _click(self, row: int, _column: int) -> None:
        key = self._keys[row] if 0 <= row < len(self._keys) else None
        self.choose(None if key == self._model.operator else key)

    def _tip(self, row: int, column: int) -> str:
        if row >= len(self.operators):
            return wrapped_tip("In all", "A total with ≥ leaves out the operators that have no such time.")
        if row >= 0:
            return self._operator_tip(self.operators[row])
        columns = times_grid.times_columns(self._times.answer) if self._shows_times else _COLUMNS
        heading, meaning = list(columns.items())[column]
        return term_tip("Band", meaning) if heading.title == "Error band" else wrapped_tip(heading.title, meaning)


def _grid(operators: tuple[OperatorRow, ...], theme: Theme, is_stale: bool) -> Grid:
    cell, longest = partial(Cell, faded=is_stale), max((each.share for each in operators), default=0) or 1

    def meter(operator: OperatorRow, time_ms: float, limit: str) -> Cell:
        if not (time_ms and operator.bound):
            return Cell()
        binds = operator.bound == limit
        colour = theme.families[_FAMILY_OF_BOUND[limit]] if binds else theme.idle_link
        return cell(
            format_ms(time_ms), tone="plain" if binds else "muted", bar=(operator.share_of_time(time_ms), colour)
        )

    def row(operator: OperatorRow) -> GridRow:
        cost, colour = operator.cost, theme.sources[operator.cost.source]
        cells = (
            cell(operator.name, f"× {operator.count:,}" * (operator.count != 1)),
            cell(format_ms(cost.latency_ms), format_share(operator.share)),
            cell(bar=(operator.share / longest, colour) if operator.share else None),
            cell(format_band(cost.band), tone="muted"),
            cell(cost.source, cost.basis, swatch=colour) if operator.bound else cell("no work", tone="muted"),
            cell(operator.bound or ""),
            meter(operator, operator.math_ms, "math"),
            meter(operator, operator.mem_ms, operator.moves_over),
            cell(format_energy(cost.energy_wms), tone="plain" if cost.energy_wms else "muted"),
        )
        return GridRow(cells)

    has_energy = any(each.cost.energy_wms for each in operators)
    return Grid(list(_COLUMNS)[: None if has_energy else -1], list(map(row, operators)))


def _csv_row(operator: OperatorRow) -> tuple[object, ...]:
    cost = operator.cost
    ends_ms = (cost.latency_ms * cost.band.low, cost.latency_ms * cost.band.high) if cost.band else (None, None)
    about = operator.name, operator.description, operator.count, cost.latency_ms, operator.share, *ends_ms
    return *about, cost.source, cost.basis, operator.bound, operator.math_ms, operator.mem_ms, cost.energy_wms or None


def sheet_grid(sheet: Sheet, theme: Theme) -> Grid:
    """Return a sheet's times, sources and bounds in execution order, for a panel that adds columns of its own."""
    whole = _grid(sheet.operators, theme, False)
    return Grid(whole.columns[:_FIGURE_COLUMNS], [GridRow(row.cells[:_FIGURE_COLUMNS]) for row in whole.rows])


def sheet_figure(sheet: Sheet, title: str, subtitle: str, theme: Theme) -> Figure:
    slowest = sorted(sheet.operators, key=lambda each: -each.share)[:_MAX_FIGURE_ROWS]
    subtitle += f"; the {len(slowest)} slowest of {len(sheet.operators):,}" * (len(slowest) < len(sheet.operators))
    whole = sheet_grid(sheet, theme)
    grid = Grid(whole.columns, [whole.rows[position] for position in sorted(each.position for each in slowest)])
    rows = partial(map, _csv_row, sheet.operators)
    return Figure(title, subtitle, partial(paint_grid, grid, theme), _CSV_COLUMNS.split(), rows, subject="other")
