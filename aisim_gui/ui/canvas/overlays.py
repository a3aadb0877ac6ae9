"""The overlays on the floorplan: outlines, tags, the route preview's prompt, and the legend."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QLinearGradient, QPainter

from aisim_gui.analysis.timeline.playback import Moment
from aisim_gui.spec.core.units import format_time
from aisim_gui.ui.canvas.roles import role_colour
from aisim_gui.ui.canvas.scene import Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import BoxStyle, pen, rects
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended, translucent

LEGEND_HEIGHT_PX = 26
_PROMPT_HEIGHT_PX = 34


def block_box(scene: Scene, visible: VisibleShapes, block: int) -> QRectF:
    """Return a block's rectangle in pixels, or the rectangle of the closed group that hides the block."""
    return rects(scene.boxes_px(visible.camera, scene.shown_blocks(visible.camera, np.array([block]))))[0]


def paint_outline(painter: QPainter, box: QRectF, colour: str | QColor, width_px: float) -> None:
    BoxStyle(QColor(colour), width_px).draw(painter, np.array([box.adjusted(-2, -2, 2, 2).getCoords()]))


def paint_tag(painter: QPainter, box: QRectF, text: str, theme: Theme) -> None:
    """Draw a small label above a block, or below it at the top of the view."""
    painter.setFont(font := ui_font(10, bold=True))
    width_px = QFontMetricsF(font).horizontalAdvance(text) + 12
    tag = QRectF(box.center().x() - width_px / 2, box.top() - 20 if box.top() >= 20 else box.bottom() + 5, width_px, 15)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(theme.accent))
    painter.drawRoundedRect(tag, 7.5, 7.5)
    painter.setPen(QColor(theme.on_accent))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def paint_prompt(painter: QPainter, view: QRectF, theme: Theme, title: str, detail: str, hint: str) -> None:
    """Draw the prompt of a route preview. It replaces the legend, so that it covers none of the chip."""
    strip = QRectF(0, view.bottom() - _PROMPT_HEIGHT_PX, view.width(), _PROMPT_HEIGHT_PX)
    painter.fillRect(strip, blended(theme.accent, theme.canvas, 0.22))
    room = strip.adjusted(12, 0, -12, 0)
    left, right = (
        side | Qt.AlignmentFlag.AlignVCenter for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
    )
    for text, font, colour, side in (
        (hint, ui_font(12, bold=True), theme.accent, right),
        (title, ui_font(14, bold=True), theme.text, left),
        (detail, ui_font(12), theme.text, left),
    ):
        painter.setFont(font)
        painter.setPen(QColor(colour))
        painter.drawText(room, side, QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideRight, room.width()))
        taken_px = QFontMetricsF(font).horizontalAdvance(text) + 14
        room.adjust(taken_px * (side == left), 0, -taken_px * (side == right), 0)


def paint_legend(
    painter: QPainter,
    view: QRectF,
    theme: Theme,
    scale: tuple[str, str, str] | None,
    colours: Sequence[str],
    roles: Sequence[str],
) -> None:
    """Draw the legend. `scale` is a title and the labels of the two ends of the `colours` ramp, or None for no ramp."""
    strip = QRectF(0, view.bottom() - LEGEND_HEIGHT_PX, view.width(), LEGEND_HEIGHT_PX)
    painter.fillRect(strip, translucent(theme.canvas, 0.9))
    # In a narrow view, the type and then the ramp shrink before any role is left out.
    for size_px, ramp_px in ((theme.type_px(11), 80), (10, 60), (9, 40)):
        metrics = QFontMetricsF(font := ui_font(size_px))
        words_px = metrics.horizontalAdvance("".join((*(scale or ()), *roles)))
        if 20 + words_px + 26 * len(roles) + (ramp_px + 40) * bool(scale) <= view.width():
            break
    painter.setFont(font)
    x, middle = 12.0, strip.center().y()

    def draw_text(text: str, gap_px: float) -> float:
        painter.setPen(QColor(theme.muted))
        painter.drawText(QPointF(x, middle + metrics.capHeight() / 2), text)
        return metrics.horizontalAdvance(text) + gap_px

    if scale:
        x += draw_text(f"{scale[0]}  {scale[1]}", 6)
        ramp = QLinearGradient(x, 0, x + ramp_px, 0)
        for stop, colour in enumerate(colours):
            ramp.setColorAt(stop / (len(colours) - 1), QColor(colour))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ramp)
        painter.drawRoundedRect(QRectF(x, middle - 3, ramp_px, 6), 3, 3)
        x += ramp_px + 6
        x += draw_text(scale[2], 22)
    for role in roles:
        if x + 14 + metrics.horizontalAdvance(role) > view.width() - 8:
            break
        painter.setPen(pen(role_colour(theme, role)))
        painter.setBrush(translucent(role_colour(theme, role), 0.4))
        painter.drawRoundedRect(QRectF(x, middle - 4.5, 9, 9), 2, 2)
        x += 14
        x += draw_text(role, 12)


def load_scale_texts(moment: Moment | None, window_ns: tuple[float, float] | None) -> tuple[str, str, str]:
    """Return the title of the legend's colour scale, and the words at its two ends."""
    if moment is None:
        return f"Load{_format_span(window_ns)}", "0", "100%"
    if moment.buffer_fill is None:
        return f"{moment.under_way:,} in flight. Current load", "0", "100%"
    return f"{moment.under_way:,} in flight. Input buffers", "empty", "full"


def _format_span(window_ns: tuple[float, float] | None) -> str:
    return (
        f", {format_time(window_ns[1] - window_ns[0])} from {format_time(max(window_ns[0], 0), 4)}" if window_ns else ""
    )
