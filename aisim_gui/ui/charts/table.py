"""A plain table of text that exports as a figure."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QResizeEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from aisim_gui.ui.charts.primitives import LEFT, RIGHT
from aisim_gui.ui.widgets.figure import Figure, FigureData, Subject
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme

_TYPE_SIZES_PT = range(20, 11, -1)
_ROW_PITCH, _MAX_ROW_PITCH, _COLUMN_GAP = 1.5, 2.3, 1.2  # in multiples of the type size


class TextTable(QTreeWidget):
    """A table whose `numeric` columns are aligned right. `data` gives the values behind the text, for the CSV.

    If `min_first_px` is set, the first column shrinks that far before any other is pushed out of view.
    """

    min_first_px: int | None = None

    def __init__(
        self, title: str, headings: Sequence[str], numeric: Sequence[int], data: Callable[[], FigureData]
    ) -> None:
        super().__init__()
        self.figure_title, self.figure_subtitle = title, ""
        self.figure_subject: Subject | None = None
        self._headings, self._numeric, self._data = headings, numeric, data
        self.setAccessibleName(title)
        self.setHeaderLabels(list(headings))
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self._align(self.headerItem())
        self.header().setStretchLastSection(False)
        self._fit_timer = QTimer(self, singleShot=True, interval=0)
        self._fit_timer.timeout.connect(self._fit_columns)

    def add_row(self, cells: Sequence[str]) -> QTreeWidgetItem:
        self._align(item := QTreeWidgetItem(self, list(cells)))
        self._fit_timer.start()
        return item

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def figure(self, theme: Theme) -> Figure | None:
        columns = [column for column in range(self.columnCount()) if not self.isColumnHidden(column)]
        items = [item for row in range(self.topLevelItemCount()) if (item := self.topLevelItem(row))]
        if not items:
            return None
        cells = [[item.text(column) for column in columns] for item in (self.headerItem(), *items)]
        paint = partial(paint_table, cells, [column in self._numeric for column in columns], theme)
        return Figure(
            self.figure_title,
            self.figure_subtitle,
            paint,
            self._data()[0],
            lambda: self._data()[1],
            subject=self.figure_subject,
        )

    def _fit_columns(self) -> None:
        """Give each column the width of its contents, and an equal share of the room that is left."""
        shown = [column for column in range(self.columnCount()) if not self.isColumnHidden(column)]
        widths = [max(self.sizeHintForColumn(column), self.header().sectionSizeHint(column)) for column in shown]
        left_px = self.viewport().width() - sum(widths)
        if left_px < 0 and self.min_first_px is not None:
            widths[0] = max(widths[0] + left_px, min(widths[0], self.min_first_px))
        spare = max(left_px, 0) // len(shown)
        for column, width in zip(shown, widths, strict=True):
            self.setColumnWidth(column, width + spare)

    def _align(self, item: QTreeWidgetItem) -> None:
        for column in self._numeric:
            item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)


def paint_table(
    cells: Sequence[Sequence[str]], is_numeric: Sequence[bool], theme: Theme, painter: QPainter, area: QRectF
) -> None:
    """Draw a table in the largest type that fits. The first row holds the headings.

    A long table continues in a second block beside the first. If that is not enough, the last row counts the rest.
    """
    headings, *rows = cells[: int(area.height())]
    for size in _TYPE_SIZES_PT:
        metrics = QFontMetricsF(ui_font(size, bold=True))
        gap, per_block = _COLUMN_GAP * size, max(int(area.height() / (_ROW_PITCH * size)) - 1, 1)
        columns = zip(headings, *rows[: 2 * per_block], strict=True)
        widths = [max(map(metrics.horizontalAdvance, column)) + gap for column in columns]
        blocks = 2 if len(cells) - 1 > per_block and 2 * (sum(widths) + gap) <= area.width() else 1
        if sum(widths) <= area.width() and len(cells) - 1 <= blocks * per_block:
            break
    if len(cells) - 1 > blocks * per_block:
        rows = rows[: blocks * per_block - 1]
        rows.append([f"and {len(cells) - 1 - len(rows):,} more rows"])
    per_block = -(-len(rows) // blocks)
    pitch, width = (
        min(area.height() / (per_block + 1), _MAX_ROW_PITCH * size),
        area.width() / blocks - gap * (blocks - 1),
    )
    widths = _fitted(widths, width)
    for block in range(blocks):
        for number, row in enumerate((headings, *rows[block * per_block : (block + 1) * per_block])):
            line = QRectF(area.left() + block * (width + 2 * gap), area.top() + number * pitch, width, pitch)
            rule = QColor(theme.grid if number else theme.muted)
            painter.fillRect(QRectF(line.left(), line.bottom() - 1, width, 1), rule)
            painter.setFont(ui_font(size, bold=not number))
            painter.setPen(QColor(theme.text if len(row) == len(headings) else theme.muted))
            own_widths = widths if len(row) == len(headings) else [width]
            for text, own, right in zip(row, own_widths, is_numeric if len(row) > 1 else [False], strict=False):
                cell = QRectF(line.left() + gap / 2, line.top(), own - gap, pitch)
                text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(cell.width()) + 2)
                painter.drawText(cell, RIGHT if right else LEFT, text)
                line.setLeft(line.left() + own)


def _fitted(widths: list[float], room: float) -> list[float]:
    """Stretch the columns to fill the room, or else cut the widest ones until they fit."""
    if sum(widths) <= room:
        return [width * room / sum(widths) for width in widths]
    ordered = sorted(widths)
    limits = ((room - sum(ordered[:kept])) / (len(widths) - kept) for kept in range(len(widths)))
    limit = next(limit for limit, width in zip(limits, ordered, strict=True) if limit < width)
    return [min(width, limit) for width in widths]
