"""A small picture of each chip family."""

import math
from itertools import combinations, pairwise, product

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPainterPath, QPen, QPixmap

from aisim_gui.ui.widgets.theme import Theme

SIZE = QSize(68, 52)
_SHARPNESS = 4

_Point = tuple[float, float]


class _Sketch:
    """Tiles, switches and wires, in pixels from the picture's centre. `marked` wires are the family's own feature."""

    def __init__(self) -> None:
        self.tiles: list[_Point] = []
        self.switches: list[QRectF] = []
        self.wires, self.marked = QPainterPath(), QPainterPath()

    def join(self, *points: _Point, marked: bool = False) -> None:
        path = self.marked if marked else self.wires
        path.moveTo(*points[0])
        for point in points[1:]:
            path.lineTo(*point)

    def grid(self, xs: tuple[float, ...], ys: tuple[float, ...], marked: bool = False) -> None:
        self.tiles += product(xs, ys)
        for x in xs:
            self.join((x, ys[0]), (x, ys[-1]), marked=marked)
        for y in ys:
            self.join((xs[0], y), (xs[-1], y), marked=marked)


def _mesh(sketch: _Sketch) -> None:
    sketch.grid((-24, -8, 8, 24), (-16, 0, 16), marked=True)


def _torus(sketch: _Sketch) -> None:
    xs, ys = (-19, 0, 19), (-14, 1, 16)
    sketch.grid(xs, ys)
    for y in ys:
        sketch.marked.addRoundedRect(QRectF(-29, y - 6, 58, 6), 3, 3)
    for x in xs:
        sketch.marked.addRoundedRect(QRectF(x, -24, 7, 48), 3, 3)


def _ring(sketch: _Sketch) -> None:
    sketch.tiles += [(25 * math.cos(step * math.tau / 8), 18 * math.sin(step * math.tau / 8)) for step in range(8)]
    sketch.marked.addEllipse(QPointF(), 25, 18)


def _crossbar(sketch: _Sketch) -> None:
    sketch.switches.append(QRectF(-28, -4, 56, 8))
    for x in (-24, -8, 8, 24):
        sketch.tiles += [(x, -17), (x, 17)]
        sketch.join((x, -17), (x, 17), marked=True)


def _fat_tree(sketch: _Sketch) -> None:
    spines, leaves = [(x, -18) for x in (-12, 12)], [(x, 2) for x in (-22, 0, 22)]
    sketch.switches += [QRectF(x - 6, y - 3, 12, 6) for x, y in spines + leaves]
    for leaf in leaves:
        sketch.tiles += (tiles := [(leaf[0] + side, 18) for side in (-5, 5)])
        sketch.join(tiles[0], leaf, tiles[1])
        sketch.join(spines[0], leaf, spines[1], marked=True)


def _dragonfly(sketch: _Sketch) -> None:
    top, left, right = groups = [
        [(x, y - 6.0), (x - 8.0, y + 6.0), (x + 8.0, y + 6.0)] for x, y in ((0, -14), (-20, 13), (20, 13))
    ]
    for group in groups:
        sketch.tiles += group
        for pair in combinations(group, 2):
            sketch.join(*pair)
    for pair in ((top[1], left[0]), (top[2], right[0]), (left[2], right[1])):
        sketch.join(*pair, marked=True)


def _chiplets(sketch: _Sketch) -> None:
    xs, ys = (-24, -12, 12, 24), (-20, -9, 9, 20)
    for columns, rows in product((xs[:2], xs[2:]), (ys[:2], ys[2:])):
        sketch.grid(columns, rows)
    for x, y in zip(xs, ys, strict=True):
        for first, second in (*pairwise((x, at) for at in ys[1:3]), *pairwise((at, y) for at in xs[1:3])):
            sketch.join(first, second, marked=True)


_SKETCHES = {
    "mesh": _mesh,
    "torus": _torus,
    "ring": _ring,
    "crossbar": _crossbar,
    "fat_tree": _fat_tree,
    "dragonfly": _dragonfly,
    "chiplets": _chiplets,
}


def pictogram(family_name: str, theme: Theme) -> QIcon:
    _SKETCHES[family_name](sketch := _Sketch())
    picture = QPixmap(SIZE * _SHARPNESS)
    picture.setDevicePixelRatio(_SHARPNESS)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(SIZE.width() / 2, SIZE.height() / 2)
        painter.strokePath(sketch.marked, QPen(QColor(theme.accent), 1.2))
        painter.strokePath(sketch.wires, QPen(QColor(theme.muted), 1.2))
        painter.setPen(Qt.PenStyle.NoPen)
        tiles = [QRectF(x - 3.5, y - 3.5, 7, 7) for x, y in sketch.tiles]
        for boxes, family in ((tiles, "compute"), (sketch.switches, "network")):
            painter.setBrush(QColor(theme.families[family]))
            for box in boxes:
                painter.drawRoundedRect(box, 1.8, 1.8)
    icon = QIcon(picture)
    icon.addPixmap(picture, QIcon.Mode.Selected)  # otherwise Qt tints it
    return icon
