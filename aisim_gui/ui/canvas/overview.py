"""A cached picture of a whole large chip, shown when the view has too many shapes to draw in one frame."""

import math
from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.ui.canvas.floorplan_painter import FloorplanPainter, blank_picture
from aisim_gui.ui.canvas.scene import Camera, VisibleShapes
from aisim_gui.ui.widgets.basic import sharpening_timer

_MAX_DIRECT_SHAPES = 9000
# A chip of up to this many blocks is always drawn directly, since its links would blur away in a reduced picture.
_MAX_DIRECT_BLOCKS = 12_000
_MAX_PIXELS, _MAX_SIDE_PX = 8_000_000, 16_000
_MAX_ENLARGEMENT = 1.6
_LEVELS = 5  # each level is half the size of the one before
_TILE_PX = 384


class Overview(QObject):
    """The picture of the whole chip, at several sizes (a mipmap).

    Once the picture is needed, it is painted tile by tile between frames. `redraw` is called after each row of tiles.
    """

    def __init__(self, parent: QObject, redraw: Callable[[], None]) -> None:
        super().__init__(parent)
        self._redraw = redraw
        self._timer = sharpening_timer(self, self._paint_next)
        self._tiles: Iterator[bool] = iter(())

    def set_painter(self, painter: FloorplanPainter) -> None:
        self._painter, self._levels = painter, list[QImage]()
        left, top, width, height = painter.scene.floorplan.rect(ROOT)
        scale = min(math.sqrt(_MAX_PIXELS / (width * height)), _MAX_SIDE_PX / max(width, height))
        sides_px = (math.ceil(side * scale / 2**_LEVELS) * 2**_LEVELS for side in (width, height))
        self._camera = Camera(scale, -left * scale, -top * scale, *sides_px)
        self.invalidate()

    def invalidate(self) -> None:
        """Mark the picture as out of date. The old picture is still shown until new tiles cover it."""
        self._timer.stop()
        self._tiles = self._painted_tiles()

    def should_replace(self, visible: VisibleShapes) -> bool:
        """Return whether the view has too many shapes to draw, and is zoomed out enough to use this picture."""
        if len(self._painter.scene.boxes) <= _MAX_DIRECT_BLOCKS:
            return False
        shapes = len(visible.solid) + len(visible.open_groups) + len(visible.strokes) / 2
        return shapes > _MAX_DIRECT_SHAPES and visible.camera.scale < _MAX_ENLARGEMENT * self._camera.scale

    def picture(self, camera: Camera, pixel_ratio: float) -> QImage:
        self._timer.start()
        picture, whole = blank_picture(camera, pixel_ratio, self._painter.theme), self._camera
        if self._levels:
            factor = camera.scale / whole.scale
            level = min(max(math.floor(-math.log2(factor * pixel_ratio)), 0), len(self._levels) - 1)
            corner = camera.shift_x - whole.shift_x * factor, camera.shift_y - whole.shift_y * factor
            with QPainter(picture) as painter:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(
                    QRectF(*corner, whole.width_px * factor, whole.height_px * factor), self._levels[level]
                )
                self._painter.links.paint_busiest(painter, camera)
        return picture

    def _paint_next(self) -> None:
        if (ends_row := next(self._tiles, None)) is None:
            self._timer.stop()
        elif ends_row:
            self._redraw()

    def _painted_tiles(self) -> Iterator[bool]:
        """Paint one tile for each step of the iterator, and yield whether that tile ends a row."""
        whole, scene = self._camera, self._painter.scene
        for level in range(len(self._levels), _LEVELS):
            self._levels.append(QImage(whole.width_px >> level, whole.height_px >> level, QImage.Format.Format_RGB32))
            self._levels[-1].fill(QColor(self._painter.theme.canvas))
            yield False
        for top in range(0, whole.height_px, _TILE_PX):
            for left in range(0, whole.width_px, _TILE_PX):
                camera = Camera(whole.scale, whole.shift_x - left, whole.shift_y - top, _TILE_PX, _TILE_PX)
                tile = self._painter.picture(scene.visible_shapes(camera), 1)
                for level, image in enumerate(self._levels):
                    tile = tile.scaledToWidth(_TILE_PX >> level, Qt.TransformationMode.SmoothTransformation)
                    with QPainter(image) as painter:
                        painter.drawImage(left >> level, top >> level, tile)
                yield left + _TILE_PX >= whole.width_px
