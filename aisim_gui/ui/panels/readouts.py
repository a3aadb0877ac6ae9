"""A row of large numbers with captions, which gives a panel's answer before its charts."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from aisim_gui.ui.charts.primitives import LEFT
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme

_CARD_PX, _MARGIN_PX, _GAP_PX, _PADDING_PX = 58, 12, 10, 14


class Readouts(QWidget):
    """Cards of equal width. Each of `cards` is a value and its caption, in plain text. With none, the row hides."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.cards: Sequence[tuple[str, str]] = ()
        self.set_theme(theme)
        self.hide()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.setFixedHeight(theme.type_px(_CARD_PX) + 2 * _GAP_PX)
        self.update()

    def show_cards(self, cards: Sequence[tuple[str, str]]) -> None:
        self.cards = cards
        self.setAccessibleName("; ".join(f"{caption}: {value}" for value, caption in cards))
        self.setVisible(bool(cards))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, height = self._theme, self.height() - 2 * _GAP_PX
        pitch = (self.width() - 2 * _MARGIN_PX + _GAP_PX) / max(len(self.cards), 1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for number, (value, caption) in enumerate(self.cards):
                card = QRectF(_MARGIN_PX + number * pitch, _GAP_PX, pitch - _GAP_PX, height)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(theme.raised))
                painter.drawRoundedRect(card, 7, 7)
                for text, font, colour, middle in (
                    (value, ui_font(theme.type_px(19), bold=True), theme.text, 0.36),
                    (caption, ui_font(theme.type_px(12)), theme.muted, 0.73),
                ):
                    line = QRectF(card.left() + _PADDING_PX, card.top() + middle * height, pitch - 3 * _PADDING_PX, 1)
                    painter.setFont(font)
                    painter.setPen(QColor(colour))
                    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(line.width()))
                    painter.drawText(line, LEFT, text)
