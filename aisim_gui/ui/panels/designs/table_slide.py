"""The table of designs as a slide. Lengths are in points."""

from functools import partial
from itertools import accumulate

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from aisim_gui.experiments.designs.table import COST_KINDS, CSV_COLUMNS, DesignTable
from aisim_gui.experiments.designs.wording import conclusion
from aisim_gui.ui.charts.grid_painter import BEST_MARK
from aisim_gui.ui.panels.designs.bar_cell import PADDING_PX
from aisim_gui.ui.panels.designs.table_cells import COST_WIDTHS_PX, TableCells, time_columns
from aisim_gui.ui.widgets.figure import Figure
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended

_GROUP_LINE, _HEADING_LINE = 24, 42
_MIN_ROW, _MAX_ROW = 41, 96
_TIME_COLUMN, _MIN_NAME_COLUMN, _MAX_NAME_COLUMN = 116, 84, 170
_MAX_ZOOM = 1.25


def table_figure(table: DesignTable, theme: Theme) -> Figure:
    keys = [f"{BEST_MARK} marks the fastest."] * (len(table.designs) > 1)
    keys += ["Overall is the geometric mean."] * (len(table.workloads) > 1)
    keys += ["Under each run's bar is what bounds it."] + ["≈ is an estimate."] * table.has_estimates
    keys += ["≥ is a partial energy."] * table.has_partial_energy
    paint = partial(_paint, table, theme)
    return Figure(conclusion(table), " ".join(keys), paint, CSV_COLUMNS, table.csv_rows, subject="other")


def _paint(table: DesignTable, theme: Theme, painter: QPainter, area: QRectF) -> None:
    """Draw the table across the whole width, as large as will fit. A cost that no design has is left out."""
    cells, times = TableCells(table, (), "not run", on_slide=True), time_columns(table)
    costs = [kind for kind in COST_KINDS if any(table.cost(design, kind) is not None for design in table.designs)]
    name_font, head = ui_font(17, bold=True), _GROUP_LINE + _HEADING_LINE
    name = max(map(QFontMetricsF(name_font).horizontalAdvance, table.designs)) + 2 * PADDING_PX + 4
    widths = [min(max(name, _MIN_NAME_COLUMN), _MAX_NAME_COLUMN), *[_TIME_COLUMN] * len(times)]
    widths += [COST_WIDTHS_PX[kind] for kind in costs]
    zoom = min(area.width() / sum(widths), area.height() / (head + _MIN_ROW * len(table.designs)), _MAX_ZOOM)
    spare = (area.width() / zoom - sum(widths)) / (len(widths) + len(times))  # the times get a double share
    lefts = [0.0, *accumulate(each + spare * (1 + (0 < at <= len(times))) for at, each in enumerate(widths))]
    row = min((area.height() / zoom - head) / len(table.designs), _MAX_ROW)
    painter.translate(area.left(), area.top() + (area.height() - (head + row * len(table.designs)) * zoom) / 3)
    painter.scale(zoom, zoom)

    def box(first: int, end: int, top: float, height: float) -> QRectF:
        return QRectF(lefts[first], top, lefts[end] - lefts[first], height)

    rule = blended(theme.muted, theme.panel, 0.6)
    for title, first, end in (("Makespan", 1, len(times) + 1), ("Cost", len(times) + 1, len(widths))):
        if end > first:
            _write(painter, box(first, end, 0, _GROUP_LINE), title, ui_font(14), theme.muted)
            painter.fillRect(
                box(first, end, _GROUP_LINE, 1).adjusted(PADDING_PX, 0, -PADDING_PX, 0), QColor(theme.border)
            )
    titles = [*(each or "Overall" for each in times), *(COST_KINDS[kind].title for kind in costs)]
    for column, title in enumerate(titles, start=1):
        heading = box(column, column + 1, _GROUP_LINE + 1, _HEADING_LINE - 2)
        _write(painter, heading, title, ui_font(15 if column <= len(times) else 14, bold=True), theme.text)
    painter.fillRect(box(0, len(widths), head - 1.5, 1.5), rule)
    for number, design in enumerate(table.designs):
        top, own = head + number * row, cells.row(design)
        own[len(times) :] = [cell for kind, cell in zip(COST_KINDS, own[len(times) :], strict=True) if kind in costs]
        _write(painter, box(0, 1, top, row), design, name_font, theme.accent if cells.is_winner(design) else theme.text)
        for column, cell in enumerate(own, start=1):
            cell.paint(painter, box(column, column + 1, top, row), theme)
        painter.fillRect(box(0, len(widths), top + row - 1, 1), QColor(theme.grid))


def _write(painter: QPainter, area: QRectF, text: str, font: QFont, colour: str) -> None:
    """Write a name on one line, or on two in smaller type. It breaks at a space, an underscore or a hyphen."""
    area, lines = area.adjusted(PADDING_PX, 0, -PADDING_PX / 2, 0), [text]
    if QFontMetricsF(font).horizontalAdvance(text) > area.width():
        font = ui_font(14, bold=True)
        breaks = [at + 1 for at, letter in enumerate(text[:-1]) if letter in " _-"] or [len(text)]
        at = min(breaks, key=lambda each: abs(each - len(text) / 2))
        lines = list(filter(None, (text[:at].strip(), text[at:].strip())))
    metrics = QFontMetricsF(font)
    painter.setFont(font)
    painter.setPen(QColor(colour))
    text = "\n".join(metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, area.width()) for line in lines)
    painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, text)
