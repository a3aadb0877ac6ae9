"""A table of painted cells, and the painter that draws it in the window and in a figure."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from aisim_gui.ui.charts.primitives import LEFT, RIGHT
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended

BEST_MARK = "★"
_MIN_LINE_PX, _MAX_LINE_PX = 24, 50
_TALL = 1.7  # the height of a row of two lines, in lines
_MAX_TWO_LINES_PX = 48
_LARGE_TYPE_FROM_PX = 32
_PADDING_PX, _SWATCH_PX = 8, 8
_MAX_FIGURE_WIDTH = 2.0  # a figure's columns widen to at most this multiple of their least width


@dataclass(frozen=True, slots=True)
class Cell:
    """Plain text with a muted `note`, which goes below the text in a tall row and beside it otherwise.

    `swatch` is the colour of a square before the text. `bar` is a length from 0 to 1, and a colour. The bar is drawn
    under the text, or in its place if there is none. `faded` suits a value that is out of date or cannot win.
    A cell with `paint` draws itself into its area.
    """

    text: str = ""
    note: str = ""
    tone: Literal["plain", "strong", "muted", "error", "link"] = "plain"
    swatch: str = ""
    bar: tuple[float, str] | None = None
    best: bool = False
    faded: bool = False
    paint: Callable[[QPainter, QRectF, Theme], None] | None = None


@dataclass(frozen=True, slots=True)
class GridColumn:
    """A column is at least `least_px` wide, and takes a share of the spare width in proportion to `stretch`."""

    title: str
    note: str = ""
    least_px: int = 120
    stretch: float = 1.0


@dataclass(frozen=True, slots=True)
class GridRow:
    """A row's first cell is its label. `starts_section` draws a stronger line above the row."""

    cells: Sequence[Cell]
    tall: bool = False
    starts_section: bool = False


@dataclass(frozen=True, slots=True)
class Grid:
    """With `ruled`, lines also divide the columns."""

    columns: Sequence[GridColumn] = ()
    rows: Sequence[GridRow] = ()
    ruled: bool = False

    def heights(self) -> list[float]:
        """Return the height of the header and of each row, in lines."""
        has_notes = any(column.note for column in self.columns)
        return [_TALL if is_tall else 1.0 for is_tall in (has_notes, *(row.tall for row in self.rows))]


class GridPainter:
    """A grid laid out to fill a width and a height, or to overflow them if it must. Row -1 is the header."""

    def __init__(self, grid: Grid, theme: Theme, width_px: float, height_px: float) -> None:
        self.grid, self._theme = grid, theme
        scale, heights = theme.type_scale, grid.heights()
        self.line_px = min(max(height_px / sum(heights), _MIN_LINE_PX * scale), _MAX_LINE_PX * scale)
        self.tops = [int(top) for top in accumulate((each * self.line_px for each in heights), initial=0.0)]
        spare_px = max(width_px - sum(column.least_px * scale for column in grid.columns), 0)
        stretch = sum(column.stretch for column in grid.columns) or 1
        widths = (column.least_px * scale + spare_px * column.stretch / stretch for column in grid.columns)
        self.lefts = [int(left) for left in accumulate(widths, initial=0.0)]
        is_roomy = self.line_px >= _LARGE_TYPE_FROM_PX * scale and spare_px > 0.25 * width_px
        size = 14 if is_roomy else 12
        self._plain, self._bold = ui_font(theme.type_px(size)), ui_font(theme.type_px(size), bold=True)
        self._small, self._large = ui_font(theme.type_px(size - 1)), ui_font(theme.type_px(size + 2), bold=True)

    def area(self, row: int, column: int) -> QRectF:
        lefts, tops = self.lefts, self.tops
        return QRectF(QPointF(lefts[column], tops[row + 1]), QPointF(lefts[column + 1], tops[row + 2]))

    def row_at(self, y: float) -> int:
        return bisect_right(self.tops, y) - 2

    def column_at(self, x: float) -> int:
        return bisect_right(self.lefts, x) - 1

    def paint(self, painter: QPainter, rows: range, columns: range) -> None:
        theme = self._theme
        for row in rows:
            for column in columns:
                area = self.area(row, column)
                if row < 0:
                    heading = self.grid.columns[column]
                    tone: Literal["strong", "muted"] = "strong" if heading.note else "muted"
                    self._paint_cell(painter, area, Cell(heading.title, heading.note, tone), bool(heading.note))
                else:
                    own = self.grid.rows[row]
                    self._paint_cell(painter, area, own.cells[column], own.tall)
                following = self.grid.rows[row + 1] if row + 1 < len(self.grid.rows) else None
                is_edge = row < 0 or (following is not None and following.starts_section)
                line = blended(theme.muted, theme.panel, 0.55) if is_edge else QColor(theme.grid)
                painter.fillRect(QRectF(area.left(), area.bottom() - 1, area.width(), 1), line)
                if self.grid.ruled and column:
                    painter.fillRect(QRectF(area.left(), area.top(), 1, area.height() - 1), QColor(theme.border))

    def _paint_cell(self, painter: QPainter, area: QRectF, cell: Cell, is_tall: bool) -> None:
        theme = self._theme
        if cell.paint:
            cell.paint(painter, area, theme)
            return

        def ink(colour: str) -> QColor:
            return blended(colour, theme.panel, 0.5 if cell.faded else 1.0)

        def rounded(shape: QRectF, colour: QColor, radius_px: float) -> None:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour)
            painter.drawRoundedRect(shape, radius_px, radius_px)

        if cell.best:
            rounded(area.adjusted(3, 1, -3, -2), blended(theme.accent, theme.panel, 0.07 if cell.faded else 0.15), 4)
        inside = area.adjusted(_PADDING_PX, 1, -_PADDING_PX, -2)
        if cell.bar:
            share, colour = cell.bar
            thick_px = 2.0 if cell.text else min(inside.height() * 0.6, 18)
            middle = inside.center().y()
            top = min(inside.bottom() - 3, middle + 13 * theme.type_scale) if cell.text else middle - thick_px / 2
            length_px = max(inside.width() * min(share, 1), 2)
            rounded(QRectF(inside.left(), top, length_px, thick_px), ink(colour), 1 if cell.text else 2)
        first, second = QRectF(inside), QRectF(inside)
        if is_stacked := is_tall and bool(cell.note):
            both_px = min(inside.height(), _MAX_TWO_LINES_PX * theme.type_scale)
            first.setTop(inside.center().y() - both_px / 2)
            first.setHeight(both_px * 0.58)
            second.setTop(first.top() + both_px / 2)
            second.setHeight(both_px / 2)
        if cell.swatch:
            swatch = QRectF(first.left(), first.center().y() - _SWATCH_PX / 2, _SWATCH_PX, _SWATCH_PX)
            rounded(swatch, ink(cell.swatch), 2)
            first.setLeft(swatch.right() + 6)
        is_bold = cell.best or cell.tone == "strong"
        painter.setFont(self._large if is_bold and is_tall else self._bold if is_bold else self._plain)
        painter.setPen(
            ink({"muted": theme.muted, "error": theme.error, "link": theme.accent}.get(cell.tone, theme.text))
        )
        mark = f"  {BEST_MARK}" * cell.best
        metrics = QFontMetricsF(painter.font())
        text = metrics.elidedText(cell.text, Qt.TextElideMode.ElideMiddle, first.width() - 18 * cell.best)
        painter.drawText(first, LEFT, text)
        first.setLeft(first.left() + metrics.horizontalAdvance(text))
        needed_px = QFontMetricsF(self._small).horizontalAdvance(mark + cell.note * (not is_stacked)) + 4
        if mark and needed_px <= first.width():  # otherwise the tint alone marks the best, to leave room for the note
            painter.setFont(self._small)
            painter.setPen(ink(theme.accent))
            painter.drawText(first, LEFT, mark)
            first.setLeft(first.left() + QFontMetricsF(self._small).horizontalAdvance(mark))
        if cell.note:
            painter.setFont(self._small)
            painter.setPen(ink(theme.muted))
            metrics = QFontMetricsF(self._small)
            if is_stacked:
                painter.drawText(
                    second, LEFT, metrics.elidedText(cell.note, Qt.TextElideMode.ElideRight, second.width())
                )
            elif metrics.horizontalAdvance(cell.note) + 4 <= first.width():  # a number is never cut short
                painter.drawText(first, RIGHT, cell.note)


def paint_grid(grid: Grid, theme: Theme, painter: QPainter, area: QRectF) -> None:
    """Draw a whole grid into a figure's rectangle, as large as will fit."""
    least_width = sum(column.least_px for column in grid.columns) * theme.type_scale
    least_height = sum(grid.heights()) * _MIN_LINE_PX * theme.type_scale
    scale = min(area.width() / max(least_width, 900), area.height() / least_height)
    width_px = min(area.width() / scale, least_width * _MAX_FIGURE_WIDTH)
    painter.save()
    painter.translate(area.center().x() - width_px * scale / 2, area.top())
    painter.scale(scale, scale)
    laid_out = GridPainter(grid, theme, width_px, area.height() / scale)
    laid_out.paint(painter, range(-1, len(grid.rows)), range(len(grid.columns)))
    painter.restore()
