"""The layout of a figure: a 16:9 slide with a title, a subtitle, the body and a legend. Lengths are in points."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QLinearGradient, QPainter

from aisim_gui.ui.widgets.figure import ColourScale, Figure
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import LIGHT

SLIDE = QSize(960, 540)  # the size of a slide in PowerPoint, 13⅓ × 7½ inches
# A projector washes out pale ink, so labels and grid lines are darker than in the window.
FIGURE_THEME = replace(LIGHT, canvas=LIGHT.panel, muted="#465262", grid="#e2e7ee", border="#c3ccd8")

_MARGIN_X, _MARGIN_TOP, _MARGIN_BOTTOM = 40, 28, 24
_TITLE_SIZES, _SUBTITLE_SIZES = range(28, 19, -1), range(17, 13, -1)
_LEGEND_PT, _LEGEND_ROW, _MAX_LEGEND_ROWS = 16, 24, 3
_SWATCH, _RAMP, _GAP, _ENTRY_GAP = 13, 130, 7, 22
_MAX_LABEL = 380


def paint_slide(painter: QPainter, figure: Figure) -> None:
    """Draw the whole figure on a painter whose coordinates span `SLIDE`."""
    theme = FIGURE_THEME
    painter.fillRect(QRectF(0, 0, SLIDE.width(), SLIDE.height()), QColor(theme.panel))
    area = QRectF(0, 0, SLIDE.width(), SLIDE.height()).adjusted(_MARGIN_X, _MARGIN_TOP, -_MARGIN_X, -_MARGIN_BOTTOM)
    _paint_heading(painter, area, figure.title, _TITLE_SIZES, theme.text, bold=True)
    _paint_heading(painter, area, figure.subtitle, _SUBTITLE_SIZES, theme.muted, bold=False)
    area.setTop(area.top() + 12)
    _paint_legend(painter, area, figure)
    painter.save()
    figure.paint(painter, QRectF(area.toRect()))
    painter.restore()


def _font(size: int, bold: bool = False) -> QFont:
    font = ui_font(size, bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # so that widths hold at any scale
    return font


def _paint_heading(painter: QPainter, area: QRectF, text: str, sizes: range, colour: str, bold: bool) -> None:
    """Write text at the top of `area`, and move the top below it. Long text shrinks, and then takes two lines."""
    if not (text := " ".join(text.split())):
        return
    fonts = [_font(size, bold) for size in sizes]
    font = next((each for each in fonts if QFontMetricsF(each).horizontalAdvance(text) <= area.width()), fonts[-1])
    metrics, lines = QFontMetricsF(font), [text]
    if metrics.horizontalAdvance(text) > area.width():
        fitting = len(metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())) - 1
        cut = max(text.rfind(" ", 0, fitting + 1), 0) or fitting
        lines = [text[:cut], metrics.elidedText(text[cut:].strip(), Qt.TextElideMode.ElideMiddle, area.width())]
    painter.setFont(font)
    painter.setPen(QColor(colour))
    for line in lines:
        painter.drawText(QPointF(area.left(), area.top() + font.pixelSize()), line)
        area.setTop(area.top() + 1.35 * font.pixelSize())


@dataclass(frozen=True)
class _Entry:
    """A legend entry, with its place. It has a `colour`, a `scale` or neither."""

    row: int
    left: float
    label: str
    colour: str = ""
    scale: ColourScale | None = None


def _paint_legend(painter: QPainter, area: QRectF, figure: Figure) -> None:
    """Draw the legend at the bottom of `area`, and move the bottom above it."""
    painter.setFont(font := _font(_LEGEND_PT))
    metrics = QFontMetricsF(font)
    if not (entries := list(_entries(figure, metrics, area.width()))):
        return
    top = area.bottom() - (entries[-1].row + 1) * _LEGEND_ROW
    area.setBottom(top - 8)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for entry in entries:
        x, middle = area.left() + entry.left, top + (entry.row + 0.5) * _LEGEND_ROW
        texts = [(x + (_SWATCH + _GAP) * bool(entry.colour), entry.label)]
        painter.setPen(Qt.PenStyle.NoPen)
        if entry.scale:
            x += metrics.horizontalAdvance(entry.label) + _GAP
            ramp = QLinearGradient(x, 0, x + _RAMP, 0)
            for stop, colour in enumerate(entry.scale.colours):
                ramp.setColorAt(stop / (len(entry.scale.colours) - 1), QColor(colour))
            painter.fillRect(QRectF(x, middle - 5, _RAMP, 10), ramp)
            texts.append((x + _RAMP + _GAP, entry.scale.high))
        elif entry.colour:
            painter.setBrush(QColor(entry.colour))
            swatch = QRectF(x, middle - _SWATCH / 2, _SWATCH, _SWATCH)
            if entry.colour == FIGURE_THEME.measured:  # measurements are always diamonds
                painter.drawPolygon([swatch.center() + QPointF(*tip) for tip in ((-8, 0), (0, -8), (8, 0), (0, 8))])
            else:
                painter.drawRoundedRect(swatch, 3, 3)
        painter.setPen(QColor(FIGURE_THEME.text))
        for left, text in texts:
            painter.drawText(QPointF(left, middle + metrics.capHeight() / 2), text)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _entries(figure: Figure, metrics: QFontMetricsF, width: float) -> Iterator[_Entry]:
    """Lay the entries out in rows. If there are too many, the last entry counts the rest."""
    row, left = 0, 0.0
    if scale := figure.scale:
        label = f"{metrics.elidedText(scale.title, Qt.TextElideMode.ElideMiddle, _MAX_LABEL)}: {scale.low}"
        yield _Entry(row, left, label, scale=scale)
        left += metrics.horizontalAdvance(label + scale.high) + _RAMP + 2 * _GAP + 1.5 * _ENTRY_GAP
    for number, (whole, colour) in enumerate(figure.legend):
        label = metrics.elidedText(whole, Qt.TextElideMode.ElideMiddle, _MAX_LABEL)
        own, rest = _SWATCH + _GAP + metrics.horizontalAdvance(label), f"and {len(figure.legend) - number:,} more"
        if row < _MAX_LEGEND_ROWS - 1:
            row, left = (row + 1, 0.0) if left + own > width else (row, left)
        elif left + own + (_ENTRY_GAP + metrics.horizontalAdvance(rest)) * (number + 1 < len(figure.legend)) > width:
            yield _Entry(row, left, rest)
            return
        yield _Entry(row, left, label, colour)
        left += own + _ENTRY_GAP
