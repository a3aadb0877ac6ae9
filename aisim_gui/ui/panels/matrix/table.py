"""The matrix as a painted grid, with its tooltips and its figure."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from aisim_gui.experiments.operator_pricing import operator_row
from aisim_gui.operators import Matrix, PricedOperator
from aisim_gui.operators.matrix.column import Column, Refusal
from aisim_gui.operators.matrix.matrix import CSV_COLUMNS
from aisim_gui.operators.matrix.wording import RATE_LABELS, Entry, Line, headline, lines
from aisim_gui.ui.charts.grid_painter import BEST_MARK, Cell, Grid, GridColumn, GridRow, paint_grid
from aisim_gui.ui.charts.grid_view import GridView
from aisim_gui.ui.panels.operators.wording import (
    band_facts,
    format_shares,
    memory_facts,
    price_facts,
    rate_facts,
    work_facts,
)
from aisim_gui.ui.widgets.figure import Figure
from aisim_gui.ui.widgets.glossary import term_tip
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operators import format_ms

_LABEL_PX, _COLUMN_PX = 170, 150
_MAX_FIGURE_ROWS = 13
_RATE_FIELDS = {label: field for field, label in RATE_LABELS.items()}
_CLICK_HINT = "Click to open it in the breakdown."


class MatrixTable(GridView):
    """`systems` names the columns after the first, and `lines` holds the rows."""

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, self._tip)
        self.systems: list[str] = []
        self.lines: list[Line] = []
        self.subtitle = ""
        self._matrix, self._notes = Matrix(()), dict[str, str]()

    def show_matrix(self, matrix: Matrix, stale: Matrix, notes: dict[str, str], theme: Theme, message: str) -> None:
        """Show a column for each system in `notes`. One that `matrix` lacks shows its `stale` prices, faded."""
        self._matrix, self._notes, self.systems = matrix, notes, list(notes)
        is_whole = len(matrix.columns) == len(notes)
        fresh, old = list(lines(matrix)) if matrix.columns else [], [] if is_whole else list(lines(stale))
        old_entries = {line.key or line.label: line.entries for line in old}
        self.lines = []
        for line in fresh or (old if stale.columns else []):
            earlier = old_entries.get(line.key or line.label, {})
            # While columns are missing, the best so far may yet lose.
            entries = {name: replace(each, best=False, loses=True) for name, each in earlier.items()}
            entries |= {
                name: replace(each, best=each.best and is_whole) for name, each in line.entries.items() if fresh
            }
            self.lines.append(replace(line, entries=entries))
        self.show_grid(self._grid(self.lines, theme), theme, "" if self.lines else message)

    def figure(self, theme: Theme) -> Figure | None:
        """Describe the totals and the slowest operators. The figure's data has every operator."""
        matrix = self._matrix
        if not matrix.columns or len(matrix.columns) < len(self.systems):
            return None
        totals, operators = ([line for line in self.lines if bool(line.key) == wanted] for wanted in (False, True))
        longest_ms = {
            row.key: max(
                (cell.cost.latency_ms for cell in row.cells.values() if isinstance(cell, PricedOperator)), default=0
            )
            for row in matrix.rows
        }
        slowest = sorted(longest_ms, key=lambda key: -longest_ms[key])[: _MAX_FIGURE_ROWS - len(totals)]
        shown = [*totals, *(line for line in operators if line.key in slowest)]
        cut = f"; the {len(slowest)} slowest of {len(operators):,} operators" * (len(slowest) < len(operators))
        grid = self._grid(shown, theme)
        legend = [*legend_of(shown, theme), (f"{BEST_MARK} best in its row", "")]
        paint = partial(paint_grid, grid, theme)
        return Figure(
            headline(matrix), self.subtitle + cut, paint, CSV_COLUMNS, matrix.csv_rows, legend, subject="other"
        )

    def _grid(self, shown: Sequence[Line], theme: Theme) -> Grid:
        def row(number: int, line: Line) -> GridRow:
            label = line.label if line.key else line.label[0].upper() + line.label[1:]
            cells = (_cell(line.entries.get(name), theme, number == 0) for name in self.systems)
            is_first_operator = bool(line.key) and not shown[number - 1].key
            return GridRow(
                [Cell(label, line.note, "plain" if number else "strong"), *cells], not number, is_first_operator
            )

        columns = [GridColumn(name, note, _COLUMN_PX) for name, note in self._notes.items()]
        return Grid(
            [GridColumn("", "", _LABEL_PX, 0.5), *columns], [row(*each) for each in enumerate(shown)], ruled=True
        )

    def _tip(self, row: int, column: int) -> str:
        if column == 0:
            return term_tip(self.lines[row].label) if row >= 0 and not self.lines[row].key else ""
        name = self.systems[column - 1]
        if (own := next((each for each in self._matrix.columns if each.system == name), None)) is None:
            return wrapped_tip(name, "Not priced with these settings yet")
        ruled_out = [f"Ruled out: {own.refusal.detail}"] if own.refusal else []
        if row < 0:
            return wrapped_tip(name, self._notes[name].capitalize(), *ruled_out, *own.warnings, _CLICK_HINT)
        line = self.lines[row]
        if line.key is None:
            return wrapped_tip(f"{line.label} on {name}", *_total_facts(own, line.label, row == 0), *ruled_out)
        if isinstance(cell := own.cells.get(line.key) or own.failure, PricedOperator):
            operator = operator_row(0, cell, own.total.latency_ms if own.total else 0)
            facts = [*work_facts(operator), *price_facts(operator)]
            facts += [*(() if self._matrix.may_win(own) else ruled_out), *[_CLICK_HINT] * bool(own.total)]
        else:
            facts = [
                cell.detail if isinstance(cell, Refusal) else "This system does the same work with other operators."
            ]
        return wrapped_tip(f"{line.label} on {name}", *facts)


def legend_of(shown: Sequence[Line], theme: Theme) -> list[tuple[str, str]]:
    used = {entry.source for line in shown for entry in line.entries.values()}
    return [(source, colour) for source, colour in theme.sources.items() if source in used]


def _cell(entry: Entry | None, theme: Theme, is_total: bool) -> Cell:
    if entry is None:
        return Cell("…", tone="muted")
    colour = theme.sources[entry.source] if entry.source else ""
    bar = (entry.share, colour) if entry.share else None
    if entry.refused:
        return Cell(entry.text, entry.note, "error")
    return Cell(entry.text, entry.note, "strong" if is_total else "plain", colour, bar, entry.best, entry.loses)


def _total_facts(column: Column, label: str, is_time: bool) -> list[str]:
    if not is_time and label not in _RATE_FIELDS:
        return memory_facts(column.memory) if column.memory else []
    if (breakdown := column.breakdown) is None:
        return []
    time_ms = breakdown.total.latency_ms
    if column.throughput and not is_time:
        return [rate_facts(_RATE_FIELDS[label], column.throughput, time_ms)]
    return [
        f"{format_ms(time_ms, 4)}, the sum of the operators' times",
        f"Sources: {format_shares(breakdown.share_by_source().items())}",
        f"Bound by {format_shares(breakdown.share_by_bound().items())}",
        *band_facts(breakdown.known_band, time_ms),
    ]
