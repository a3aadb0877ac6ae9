"""The breakdown's other set of columns: each operator's four times side by side."""

from collections.abc import Sequence

from aisim_gui.experiments.operator_comparison import INKS, TimesAnswer
from aisim_gui.experiments.operator_pricing import OperatorRow
from aisim_gui.spec.four_times import METHODS, FourTimes
from aisim_gui.ui.charts.grid_painter import Cell, Grid, GridColumn, GridRow
from aisim_gui.ui.panels.operators.chart_plots import colour_of
from aisim_gui.ui.widgets.theme import Theme

_TITLES = "Speed of light", "Table", "Empirical", "Simulated"
CSV_COLUMNS = "operator", "shape", "count", *(f"{name}_ms" for name in FourTimes._fields), "why_not_simulated"


def times_columns(answer: TimesAnswer | None) -> dict[GridColumn, str]:
    """Return each column with its meaning."""
    titles = [*_TITLES[:-1], f"On {answer.die_name}" if answer and answer.die_name else _TITLES[-1]]
    times = zip(titles, METHODS.values(), strict=True)
    return {
        GridColumn("Operator", least_px=185, stretch=0.4): "The operator, and the number of times that it runs",
        **{GridColumn(title, least_px=130): meaning for title, meaning in times},
        GridColumn("Die ÷ table", least_px=90, stretch=0.1): "The simulated time over the table's",
    }


def times_grid(operators: Sequence[OperatorRow], answer: TimesAnswer | None, theme: Theme) -> Grid:
    """Bars compare the times within a row. Until there is an answer, the rows have only their names."""
    columns = list(times_columns(answer))
    rows = []
    for operator in operators:
        label = Cell(operator.name, f"× {operator.count:,}" * (operator.count != 1))
        cells = _cells(answer.operators[operator.position], theme) if answer else [Cell()] * (len(columns) - 1)
        if answer and operator.moves_over == "link":
            cells[-2] = Cell("between chips", tone="muted")
        rows.append(GridRow((label, *cells)))
    if answer:
        total = _cells(FourTimes.total(answer.operators), theme)
        rows.append(GridRow((Cell("In all", tone="strong"), *total), starts_section=True))
    return Grid(columns, rows)


def times_facts(times: FourTimes) -> list[str]:
    """Say how the simulated, the table's and the empirical time were found, or why they were not."""
    named = ("Simulated", times.simulated), ("Table", times.table), ("Empirical", times.empirical)
    return [
        f"{title} ({each.note})" if each.latency_ms is not None else f"No {title.lower()} time: {each.note}"
        for title, each in named
    ]


def times_csv_row(operator: OperatorRow, times: FourTimes) -> tuple[object, ...]:
    why = times.simulated.note if times.simulated.latency_ms is None else None
    return operator.name, operator.description, operator.count, *(each.latency_ms for each in times), why


def _cells(times: FourTimes, theme: Theme) -> list[Cell]:
    longest_ms = max(each.latency_ms or 0 for each in times)
    cells = [
        Cell(each.describe(3), bar=(each.latency_ms / longest_ms, colour_of(ink, theme)) if each.latency_ms else None)
        for each, ink in zip(times, INKS.values(), strict=True)
    ]
    return [*cells, Cell(f"{times.ratio:.2f}" if times.ratio else "", tone="muted")]
