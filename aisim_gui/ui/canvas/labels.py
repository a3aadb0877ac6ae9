"""The names of blocks and the titles of groups. Each is drawn as large as fits, or left out if it cannot fit."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QStaticText

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.ui.canvas.roles import Roles
from aisim_gui.ui.canvas.scene import Camera, Scene
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme

_MIN_FONT_PX, _MAX_FONT_PX = 9, 16
_LAST_FONT_PX = 7  # for a name that would otherwise be left out
_MIN_ELIDED_WIDTH_PX = 60
_PREFIX = "pe_"
_MIN_CAPTIONED_PX = 26
_MIN_TITLE_BAND_PX, _MIN_TITLED_PX, _MAX_RAISED_TITLES = 7, 26, 400
# Digits are measured as zeros, so that names such as pe1 and pe8 get the same font size.
_DIGITS_TO_ZEROS = str.maketrans("123456789", "0" * 9)
_MIN_INSET_PX, _TITLE_GAP_PX = 4, 2
_MAX_CACHED_TEXTS = 20_000


class LabelPainter:
    def __init__(self, scene: Scene, theme: Theme, roles: Roles) -> None:
        self._plan, self._theme, self._roles = scene.floorplan, theme, roles
        self._caption = lru_cache(_MAX_CACHED_TEXTS)(roles.caption)
        sizes = range(_LAST_FONT_PX, _MAX_FONT_PX + 1)
        self._fonts = {(size, bold): ui_font(size, bold) for size in sizes for bold in (False, True)}
        self._metrics = {key: QFontMetricsF(font) for key, font in self._fonts.items()}
        self._width = lru_cache(_MAX_CACHED_TEXTS)(self._measure)
        self._laid_out = lru_cache(_MAX_CACHED_TEXTS)(self._lay_out)

    def paint_names(self, painter: QPainter, blocks: Ints, boxes_px: Floats) -> None:
        sides_px, centres = boxes_px[:, 2:] - boxes_px[:, :2], (boxes_px[:, :2] + boxes_px[:, 2:]) / 2
        is_vertical = sides_px[:, 1] > 1.8 * sides_px[:, 0]
        widths, heights = np.where(is_vertical, sides_px.T[::-1], sides_px.T)
        roomy = (np.minimum(widths, heights) >= _MIN_FONT_PX) & self._might_fit(blocks, widths)
        sizes = np.minimum(heights * 0.42, widths * 0.24)
        if (
            captioned := roomy & self._roles.stands_out[blocks] & (sides_px[:, 1] >= _MIN_CAPTIONED_PX) & ~is_vertical
        ).any():
            sizes[captioned] = np.clip(np.minimum(sizes, heights * 0.34)[captioned], _MIN_FONT_PX, _MAX_FONT_PX)
            lines = np.outer(sizes[captioned], (0, 0.56))
            painter.setPen(QColor(self._theme.muted))
            columns = blocks[captioned], widths[captioned], sizes[captioned] - 1, centres[captioned] + lines
            self._paint_centred(painter, self._fitted(painter, *columns, False, self._caption))
            centres[captioned] -= lines
        painter.setPen(QColor(self._theme.text))
        for vertical in (False, True):
            rows = roomy & (is_vertical == vertical)
            points = centres[rows, ::-1] * (-1, 1) if vertical else centres[rows]
            painter.save()
            painter.rotate(-90 * vertical)
            self._paint_centred(painter, self._fitted(painter, blocks[rows], widths[rows], sizes[rows], points, False))
            painter.restore()

    def _paint_centred(self, painter: QPainter, fitted: Iterator[tuple[int, str, list[float]]]) -> None:
        for size, text, (x, y) in fitted:
            laid_out, half_width, half_height = self._laid_out(text, size, False)
            painter.drawStaticText(QPointF(x - half_width, y - half_height), laid_out)

    def paint_titles(
        self, painter: QPainter, camera: Camera, groups: Ints, boxes_px: Floats, fill_of: Callable[[int], QColor]
    ) -> None:
        """Draw each group's title on the group's colour, which hides any links that run behind the title."""
        bands_px, widths = self._plan.title_height[groups] * camera.scale, boxes_px[:, 2] - boxes_px[:, 0]
        sizes, insets = np.minimum(bands_px * 0.62, 15), np.clip(widths * 0.04, _MIN_INSET_PX, 9)
        heights = np.minimum(np.maximum(bands_px * 1.3, _MIN_FONT_PX + 2), 2.2 * np.maximum(sizes, _MIN_FONT_PX))
        points = np.column_stack([boxes_px[:, 0] + insets, boxes_px[:, 1] + heights / 2, boxes_px[:, 1], groups])
        rows = bands_px >= _MIN_TITLE_BAND_PX
        # A title that has no room in its band is raised onto the group's top edge.
        is_large = (boxes_px[:, 3] - boxes_px[:, 1] >= _MIN_TITLED_PX) & self._might_fit(groups, widths)
        raised = (bands_px < _MIN_FONT_PX + 1) & is_large
        if np.count_nonzero(raised) <= _MAX_RAISED_TITLES:
            points[raised, 1] = (boxes_px[:, 1] + bands_px)[raised] - 0.55 * _MIN_FONT_PX
            rows |= raised
        painter.setPen(QColor(self._theme.muted))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        fitted = self._fitted(painter, groups[rows], (widths - insets)[rows], sizes[rows], points[rows], True)
        for size, text, (x, y, edge, group) in fitted:
            laid_out, half_width, half_height = self._laid_out(text, size, True)
            behind = QRectF(x - _TITLE_GAP_PX, y - 0.42 * size, 2 * (half_width + _TITLE_GAP_PX), 0.9 * size)
            if behind.top() < edge + _TITLE_GAP_PX:  # the group's border breaks around a title that would touch it
                behind.setTop(min(behind.top(), edge - 1))
            painter.fillRect(behind, fill_of(int(group)))
            painter.drawStaticText(QPointF(x, y - half_height), laid_out)

    def _might_fit(self, blocks: Ints, widths: Floats) -> np.ndarray:
        """Estimate from their lengths which names could fit, to avoid measuring thousands that cannot."""
        min_width_px = np.maximum((self._plan.name_length[blocks] - len(_PREFIX)) * _LAST_FONT_PX * 0.5 + 2, 18)
        return np.asarray(widths >= np.minimum(min_width_px, _MIN_ELIDED_WIDTH_PX))

    def _fitted(
        self,
        painter: QPainter,
        blocks: Ints,
        widths: Floats,
        sizes: Floats,
        points: Floats,
        bold: bool,
        text_of: Callable[[int], str] | None = None,
    ) -> Iterator[tuple[int, str, list[float]]]:
        """Yield the font size, text and point of each name that fits, after setting its font on the painter.

        A name that is too long is elided if its box is wide, and is otherwise skipped. In a narrow box, a name such as
        pe_compute first loses its prefix.
        """
        current, sizes = 0, np.clip(sizes, _MIN_FONT_PX, _MAX_FONT_PX).astype(np.int64)
        for block, width, size, point in zip(*(each.tolist() for each in (blocks, widths, sizes, points)), strict=True):
            text = (text_of or self._plan.short_name)(block)
            if width < _MIN_ELIDED_WIDTH_PX and self._width(text, _MIN_FONT_PX, bold) > width - 2:
                text = text.removeprefix(_PREFIX) or text
            while size >= _LAST_FONT_PX and self._width(text.translate(_DIGITS_TO_ZEROS), size, bold) > width - 2:
                size -= 1
            if size < _LAST_FONT_PX:
                if width < _MIN_ELIDED_WIDTH_PX:
                    continue
                size = _MIN_FONT_PX
                text = self._metrics[size, bold].elidedText(text, Qt.TextElideMode.ElideMiddle, width - 6)
            if size != current:
                painter.setFont(self._fonts[current := size, bold])
            yield size, text, point

    def _measure(self, text: str, size: int, bold: bool) -> float:
        return self._metrics[size, bold].horizontalAdvance(text)

    def _lay_out(self, text: str, size: int, bold: bool) -> tuple[QStaticText, float, float]:
        laid_out = QStaticText(text)
        laid_out.setTextFormat(Qt.TextFormat.PlainText)
        return laid_out, self._width(text, size, bold) / 2, self._metrics[size, bold].height() / 2
