"""A scrolling view of a painted grid. Its header and its first column stay in place."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from aisim_gui.ui.charts.grid_painter import Grid, GridPainter
from aisim_gui.ui.charts.primitives import CENTRE
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, translucent

Spot = tuple[int, int]  # a row, or -1 for the header, and a column
_MOVES = {Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0), Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1)}


class GridView(QAbstractScrollArea):
    """It paints only the rows in view. `tip_of` gives the tooltip of a row and a column, as markup.

    With `by_row`, the pointer and the keys pick whole rows. `chosen` holds the cells or rows that the owner marks.
    """

    clicked = Signal(int, int)

    def __init__(self, theme: Theme, tip_of: Callable[[int, int], str], by_row: bool = False) -> None:
        super().__init__()
        self.theme, self.grid, self.message = theme, Grid(), ""
        self.chosen: tuple[Spot, ...] = ()
        self._tip_of, self._by_row = tip_of, by_row
        self._pointed: Spot | None = None
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.viewport().setMouseTracking(True)
        self._lay_out()

    def show_grid(self, grid: Grid, theme: Theme, message: str = "") -> None:
        """Show a grid, or a plain-text `message` in its place."""
        if (len(grid.rows), len(grid.columns)) != (len(self.grid.rows), len(self.grid.columns)):
            self._pointed = None
        self.grid, self.theme, self.message = grid, theme, message
        self._lay_out()

    def choose(self, *spots: Spot) -> None:
        """Mark these cells, and scroll to the last of them."""
        self.chosen = spots
        if spots:
            self._reveal(*spots[-1])
        self.viewport().update()

    def position_of(self, row: int, column: int) -> QPoint:
        return self._area(row, column).center().toPoint()

    def spot_at(self, point: QPointF) -> Spot | None:
        laid_out = self._laid_out
        if self.message or not self.grid.columns:
            return None
        row = laid_out.row_at(point.y() + self.verticalScrollBar().value() * (point.y() >= laid_out.tops[1]))
        column = laid_out.column_at(point.x() + self.horizontalScrollBar().value() * (point.x() >= laid_out.lefts[1]))
        return (row, column) if -1 <= row < len(self.grid.rows) and 0 <= column < len(self.grid.columns) else None

    def paintEvent(self, event: QPaintEvent) -> None:
        view = QRectF(self.viewport().rect())
        with QPainter(self.viewport()) as painter:
            painter.fillRect(view, QColor(self.theme.panel))
            if self.message or not self.grid.columns:
                painter.setFont(ui_font(self.theme.type_px(12)))
                painter.setPen(QColor(self.theme.muted))
                painter.drawText(view.adjusted(16, 0, -16, -12), CENTRE | Qt.TextFlag.TextWordWrap, self.message)
                return
            laid_out = self._laid_out
            x, y = self.horizontalScrollBar().value(), self.verticalScrollBar().value()
            left, top = laid_out.lefts[1], laid_out.tops[1]
            rows = range(laid_out.row_at(y + top), min(laid_out.row_at(y + view.height()) + 1, len(self.grid.rows)))
            last_column = min(laid_out.column_at(x + view.width()) + 1, len(self.grid.columns))
            columns = range(laid_out.column_at(x + left), last_column)
            for own_rows, down, upper, lower in ((range(-1, 0), 0, 0, top), (rows, y, top, view.height())):
                for own_columns, across, start, end in ((range(1), 0, 0, left), (columns, x, left, view.width())):
                    painter.save()
                    painter.setClipRect(QRectF(QPointF(start, upper), QPointF(end, lower)))
                    painter.translate(-across, -down)
                    laid_out.paint(painter, own_rows, own_columns)
                    self._paint_marks(painter, own_rows, own_columns)
                    painter.restore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self.spot_at(event.position()), event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (spot := self.spot_at(event.position())):
            self.clicked.emit(*spot)

    def leaveEvent(self, event: QEvent) -> None:
        self._pointed = None
        self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Move between cells with the arrow keys, and click with Enter."""
        if self.grid.rows and (move := _MOVES.get(Qt.Key(event.key()))):
            row, column = self._pointed or (self.chosen[-1] if self.chosen else (-1, 1))
            row = min(max(row + move[0], 0), len(self.grid.rows) - 1)
            column = min(max(column + move[1], 0), len(self.grid.columns) - 1)
            self._reveal(row, column)
            self._point_at((row, column), self.viewport().mapToGlobal(self.position_of(row, column)))
        elif self._pointed and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.clicked.emit(*self._pointed)
        else:
            super().keyPressEvent(event)

    def _point_at(self, spot: Spot | None, on_screen: QPoint) -> None:
        if spot != self._pointed:
            self._pointed = spot
            self.viewport().update()
        tip = self._tip_of(*spot) if spot else ""
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if tip else Qt.CursorShape.ArrowCursor)
        QToolTip.showText(on_screen, tip, self)

    def _paint_marks(self, painter: QPainter, rows: range, columns: range) -> None:
        marks = [(spot, translucent(self.theme.accent, 0.2)) for spot in self.chosen]
        marks += [(self._pointed, translucent(self.theme.text, 0.07))] if self._pointed else []
        for (row, column), colour in marks:
            for each in columns if self._by_row else [column]:
                if row in rows and each in columns:
                    painter.fillRect(self._laid_out.area(row, each), colour)

    def _area(self, row: int, column: int) -> QRectF:
        x, y = self.horizontalScrollBar().value() * (column > 0), self.verticalScrollBar().value() * (row >= 0)
        return self._laid_out.area(row, column).translated(-x, -y)

    def _reveal(self, row: int, column: int) -> None:
        area, view, laid_out = self._area(row, column), self.viewport(), self._laid_out
        for bar, scrolls, before, after in (
            (self.verticalScrollBar(), row >= 0, area.top() - laid_out.tops[1], area.bottom() - view.height()),
            (self.horizontalScrollBar(), column > 0, area.left() - laid_out.lefts[1], area.right() - view.width()),
        ):
            if scrolls:
                bar.setValue(bar.value() + round(min(before, 0) + max(after, 0)))

    def _lay_out(self) -> None:
        view = self.viewport()
        laid_out = self._laid_out = GridPainter(self.grid, self.theme, view.width(), view.height())
        for bar, whole_px, page_px in (
            (self.verticalScrollBar(), laid_out.tops[-1], view.height()),
            (self.horizontalScrollBar(), laid_out.lefts[-1], view.width()),
        ):
            bar.setRange(0, 0 if self.message else max(whole_px - page_px, 0))
            bar.setPageStep(page_px)
            bar.setSingleStep(round(laid_out.line_px))
        view.update()
