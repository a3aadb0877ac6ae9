"""A picture of a whole large chip, at several sizes. It stands in for more shapes than a frame has time to draw."""

import math
from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.ui.canvas.painting import FloorplanPainter, blank_picture
from aisim_gui.ui.canvas.scene import Camera, Sight
from aisim_gui.ui.widgets.basic import sharpening_timer

_MANY_SHAPES = 9000
_PIXELS, _LONGEST_PX = 8_000_000, 16_000
_MOST_ENLARGED = 1.6
_LEVELS = 5  # each half the size of the last
_TILE_PX = 384


class Overview(QObject):
    """It is painted tile by tile between frames, once it is needed, and asks for `redraw` as it goes."""

    def __init__(self, parent: QObject, redraw: Callable[[], None]) -> None:
        super().__init__(parent)
        self._redraw = redraw
        self._timer = sharpening_timer(self, self._paint_next)
        self._tiles: Iterator[bool] = iter(())

    def set_painter(self, painter: FloorplanPainter) -> None:
        self._painter, self._levels = painter, list[QImage]()
        left, top, width, height = painter.scene.floorplan.rect(ROOT)
        scale = min(math.sqrt(_PIXELS / (width * height)), _LONGEST_PX / max(width, height))
        sides_px = (math.ceil(side * scale / 2**_LEVELS) * 2**_LEVELS for side in (width, height))
        self._camera = Camera(scale, -left * scale, -top * scale, *sides_px)
        self.outdate()

    def outdate(self) -> None:
        """The old picture stays up until the new one covers it."""
        self._timer.stop()
        self._tiles = self._painted_tiles()

    def serves(self, sight: Sight) -> bool:
        shapes = len(sight.solid) + len(sight.open_groups) + len(sight.strokes) / 2
        return shapes > _MANY_SHAPES and sight.camera.scale < _MOST_ENLARGED * self._camera.scale

    def picture(self, camera: Camera, pixel_ratio: float) -> QImage:
        self._timer.start()
        picture, own = blank_picture(camera, pixel_ratio, self._painter.theme), self._camera
        if self._levels:
            factor = camera.scale / own.scale
            level = min(max(math.floor(-math.log2(factor * pixel_ratio)), 0), len(self._levels) - 1)
            corner = camera.shift_x - own.shift_x * factor, camera.shift_y - own.shift_y * factor
            with QPainter(picture) as painter:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(QRectF(*corner, own.width_px * factor, own.height_px * factor), self._levels[level])
                self._painter.paint_busiest(painter, camera)
        return picture

    def _paint_next(self) -> None:
        if (is_due := next(self._tiles, None)) is None:
            self._timer.stop()
        elif is_due:
            self._redraw()

    def _painted_tiles(self) -> Iterator[bool]:
        """After each, whether it ends a row."""
        own, scene = self._camera, self._painter.scene
        for level in range(len(self._levels), _LEVELS):
            self._levels.append(QImage(own.width_px >> level, own.height_px >> level, QImage.Format.Format_RGB32))
            self._levels[-1].fill(QColor(self._painter.theme.canvas))
            yield False
        for top in range(0, own.height_px, _TILE_PX):
            for left in range(0, own.width_px, _TILE_PX):
                camera = Camera(own.scale, own.shift_x - left, own.shift_y - top, _TILE_PX, _TILE_PX)
                tile = self._painter.picture(scene.sight(camera), 1)
                for level, image in enumerate(self._levels):
                    tile = tile.scaledToWidth(_TILE_PX >> level, Qt.TransformationMode.SmoothTransformation)
                    with QPainter(image) as painter:
                        painter.drawImage(left >> level, top >> level, tile)
                yield left + _TILE_PX >= own.width_px
