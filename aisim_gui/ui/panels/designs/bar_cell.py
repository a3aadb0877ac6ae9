"""A cell of the table of designs: a number over a bar, with as much detail as its size allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from aisim_gui.ui.charts.grid_painter import BEST_MARK
from aisim_gui.ui.charts.primitives import CENTRE, LEFT, RIGHT
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended

PADDING_PX = 10


class _Size(NamedTuple):
    """The sizes of the type and the bar, in a cell that is at least `least_px` tall."""

    least_px: int
    time_px: int
    cost_px: int
    note_px: int
    bar_px: int


_SIZES = _Size(76, 20, 14, 13, 8), _Size(54, 16, 13, 11, 6), _Size(0, 13, 13, 11, 3)


@dataclass(frozen=True)
class BarCell:
    """`aside` goes to the right of the `text`, and the first of the `notes` that fits goes under the bar.

    `badge` is the letter of a picked cell. A cell that `is_cost` must not outshine the times.
    """

    text: str
    share: float | None = None
    aside: str = ""
    notes: Sequence[str] = ("",)
    badge: str = ""
    is_best: bool = False
    is_cost: bool = False
    is_error: bool = False

    def paint(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        scale = theme.type_scale
        size = next(each for each in _SIZES if area.height() >= each.least_px * scale)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self.is_best or self.badge:
            painter.setPen(QPen(QColor(theme.accent), 1.5) if self.badge else Qt.PenStyle.NoPen)
            painter.setBrush(blended(theme.accent, theme.panel, 0.13) if self.is_best else Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(area.adjusted(3, 1.5, -3, -2.5), 5, 5)
        text_px, note_px = ((each + size.bar_px + 2) * scale for each in (size.time_px, size.note_px))
        left, width, bar_px = area.left() + PADDING_PX, area.width() - 2 * PADDING_PX, size.bar_px * scale
        top = area.center().y() - (text_px + bar_px + note_px) / 2
        self._paint_text(painter, QRectF(left, top, width, text_px), theme, size)
        below = QRectF(left, top + text_px, width, bar_px + note_px)
        if self.share is not None:
            self._paint_bar(painter, QRectF(left, below.top(), width, bar_px), theme)
            below.setTop(below.top() + bar_px)
        painter.setFont(font := ui_font(theme.type_px(size.note_px)))
        painter.setPen(QColor(theme.muted))
        metrics = QFontMetricsF(font)
        fitting = next((note for note in self.notes if metrics.horizontalAdvance(note) <= width), None)
        painter.drawText(below, LEFT, fitting or metrics.elidedText(self.notes[-1], Qt.TextElideMode.ElideRight, width))
        painter.restore()

    def _paint_text(self, painter: QPainter, line: QRectF, theme: Theme, size: _Size) -> None:
        is_plain = self.is_cost or self.share is None
        painter.setFont(font := ui_font(theme.type_px(size.cost_px if is_plain else size.time_px), bold=not is_plain))
        painter.setPen(QColor(theme.error if self.is_error else theme.muted if self.share is None else theme.text))
        painter.drawText(line, LEFT, self.text)
        line.setLeft(line.left() + QFontMetricsF(font).horizontalAdvance(self.text) + 5)
        small, mark_px = ui_font(theme.type_px(size.note_px)), 15 * theme.type_scale
        painter.setFont(small)
        if self.is_best:
            painter.setPen(QColor(theme.accent))
            painter.drawText(line, LEFT, BEST_MARK)
            line.setLeft(line.left() + mark_px)
        if self.badge:
            badge = QRectF(line.left(), line.center().y() - mark_px / 2, mark_px, mark_px)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.accent))
            painter.drawEllipse(badge)
            painter.setFont(ui_font(theme.type_px(10), bold=True))
            painter.setPen(QColor(theme.on_accent))
            painter.drawText(badge, CENTRE, self.badge)
            line.setLeft(badge.right() + 3)
        if QFontMetricsF(small).horizontalAdvance(self.aside) <= line.width():  # a number is never cut short
            painter.setFont(small)
            painter.setPen(QColor(theme.muted))
            painter.drawText(line, RIGHT, self.aside)

    def _paint_bar(self, painter: QPainter, track: QRectF, theme: Theme) -> None:
        assert self.share is not None
        colour = theme.ghost if self.is_cost else theme.accent if self.is_best else theme.simulated
        bar = QRectF(track.left(), track.top(), max(track.width() * self.share, track.height()), track.height())
        painter.setPen(Qt.PenStyle.NoPen)
        for shape, ink, strength in ((track, theme.muted, 0.16), (bar, colour, 1.0 if self.is_best else 0.7)):
            painter.setBrush(blended(ink, theme.panel, strength))
            painter.drawRoundedRect(shape, track.height() / 2, track.height() / 2)
