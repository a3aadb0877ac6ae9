"""Highlighting the nodes and links that a transaction passes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QRegion

from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Floats
from aisim_gui.ui.canvas.link_painter import can_be_smooth
from aisim_gui.ui.canvas.scene import Camera, Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import BoxStyle, arrowheads, draw_lines, rects
from aisim_gui.ui.widgets.theme import Theme, translucent

_MAX_CLIPPED_BOXES = 200
_MAX_BOLD_BRANCHES = 4
_MAX_SHAPES = 4000  # in one frame; if there are more, an even sample is drawn


def clip_out(painter: QPainter, camera: Camera, boxes_px: Floats) -> None:
    """Stop the painter from drawing inside these boxes. Many boxes are too small for names, and are not clipped."""
    if 0 < len(boxes_px) <= _MAX_CLIPPED_BOXES:
        view = QRectF(0, 0, camera.width_px, camera.height_px)
        outside = QRegion(view.toRect())
        for box in rects(boxes_px):
            outside -= QRegion(box.intersected(view).toRect())
        painter.setClipRegion(outside, Qt.ClipOperation.IntersectClip)


def with_ends(fabric: Fabric, links: Sequence[int]) -> list[int]:
    """List the places of a cycle of links, with the nodes between them."""
    return [place for link in links for place in (fabric.hops[link].start, link)]


class Highlight:
    """The blocks and strokes that highlight a set of places, such as a route."""

    def __init__(self, scene: Scene, places: ArrayLike) -> None:
        plan, hops, lit = scene.floorplan, scene.chip.fabric.hops, np.asarray(places, dtype=np.int64)
        rows = lit[lit >= hops.first] - hops.first
        self._scene, self._blocks = scene, plan.block_of_node[lit[lit < hops.first]]
        self._strokes = np.flatnonzero(np.bincount(plan.wires.strokes_of(hops.link[rows])))
        # A launch highlights a whole fan of links, and bold lines would merge into a blot.
        self._is_one_route = np.bincount(hops.start[rows]).max(initial=0) <= _MAX_BOLD_BRANCHES

    def paint(self, painter: QPainter, visible: VisibleShapes, theme: Theme) -> None:
        """Draw the highlight. The lines stop at the edges of blocks, so that the blocks' names stay readable."""
        scene, camera, is_bold = self._scene, visible.camera, self._is_one_route
        blocks = np.flatnonzero(np.bincount(scene.shown_blocks(camera, scene.blocks_in_view(camera, self._blocks))))
        strokes = scene.shown_strokes(camera, self._strokes)
        strokes = strokes[:: len(strokes) // _MAX_SHAPES + 1]
        boxes_px = scene.boxes_px(camera, blocks[:: len(blocks) // _MAX_SHAPES + 1])
        ends_px = camera.to_pixels(scene.strokes[strokes])
        ends_px = np.vstack([ends_px, arrowheads(ends_px[scene.stubs_to_mark(camera, strokes)])])
        smooth = can_be_smooth(camera, ends_px)
        painter.save()
        clip_out(painter, camera, boxes_px)
        if is_bold and smooth:
            draw_lines(painter, ends_px, translucent(theme.canvas, 0.75), 6.5, smooth)
        draw_lines(painter, ends_px, theme.route, 2.6 if is_bold else 0.8, smooth)
        painter.restore()
        BoxStyle(QColor(theme.route), 1.5 if is_bold else 1.0, translucent(theme.route, 0.12)).draw(painter, boxes_px)
