"""The playback animation on the chip: heads and payloads in flight, the queues at nodes, and buffers."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPolygonF

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.timeline.playback import Moment
from aisim_gui.spec.core.columns import Floats
from aisim_gui.ui.canvas.buffers import BufferGauges
from aisim_gui.ui.canvas.overlays import block_box, paint_outline
from aisim_gui.ui.canvas.scene import Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import pen
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme

# A payload is drawn as several dots, which travel its route a few times while it drains.
_DOTS_PER_PAYLOAD, _PASSES_PER_DRAIN = 4, 2
_MAX_QUEUES, _MAX_QUEUE_CELLS = 60, 12


class TrafficPainter:
    def __init__(self, scene: Scene, result: Result) -> None:
        self._scene, self._result = scene, result
        self._line_of_place, self._line_of_route = lru_cache(4096)(self._place_line), lru_cache(1024)(self._route_line)
        self._gauges = BufferGauges(scene, self._line_of_place) if result.trace.routers else None

    def paint(self, painter: QPainter, visible: VisibleShapes, moment: Moment, theme: Theme) -> None:
        scene, plan = self._scene, self._scene.floorplan
        for node in np.unique(moment.computing).tolist():
            paint_outline(painter, block_box(scene, visible, plan.block_of_node[node]), theme.phases[Phase.COMPUTE], 2)
        if self._gauges and moment.buffer_fill is not None:  # dots would suggest that blocked payloads were moving
            self._gauges.paint(painter, visible, moment.buffer_fill, theme)
        else:
            self._paint_dots(painter, visible, moment, theme)
        self._paint_queues(painter, visible, moment, theme)

    def _paint_dots(self, painter: QPainter, visible: VisibleShapes, moment: Moment, theme: Theme) -> None:
        payloads = [
            _points_along(
                self._line_of_route(route),
                (np.arange(_DOTS_PER_PAYLOAD) / _DOTS_PER_PAYLOAD + drained * _PASSES_PER_DRAIN) % 1,
            )
            for route, drained in zip(moment.draining_route.tolist(), moment.drained.tolist(), strict=True)
        ]
        heads = [
            _points_along(self._line_of_place(place), np.array([along]))
            for place, along in zip(moment.head_place.tolist(), moment.head_along.tolist(), strict=True)
        ]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for points, colour, size_px in ((payloads, theme.phases[Phase.DRAIN], 6), (heads, theme.route, 8)):
            if points:
                pixels = visible.camera.to_pixels(np.tile(np.vstack(points), 2))[:, :2].tolist()
                for ink, width_px in ((theme.canvas, size_px + 3), (colour, size_px)):
                    painter.setPen(pen(ink, width_px))
                    painter.drawPoints(QPolygonF([QPointF(*point) for point in pixels]))

    def _paint_queues(self, painter: QPainter, visible: VisibleShapes, moment: Moment, theme: Theme) -> None:
        scene, nodes = self._scene, np.flatnonzero(moment.queued[: len(self._scene.chip.fabric.nodes)])
        counts = np.bincount(
            scene.shown_blocks(visible.camera, scene.floorplan.block_of_node[nodes]), moment.queued[nodes]
        )
        painter.setFont(ui_font(10, bold=True))
        for block in np.argsort(-counts)[: min(np.count_nonzero(counts), _MAX_QUEUES)].tolist():
            box, count = block_box(scene, visible, block), int(counts[block])
            cells = [
                QRectF(box.center().x() - 6, box.top() - 5 - 4 * at, 12, 3)
                for at in range(min(count, _MAX_QUEUE_CELLS))
            ]
            badge = QRectF(box.center().x() - 12, cells[-1].top() - 14, 24, 13)
            painter.fillRect(cells[0].united(cells[-1]).adjusted(-1, -1, 1, 1), QColor(theme.canvas))
            for cell in (*cells, badge):
                painter.fillRect(cell, QColor(theme.phases[Phase.WAITING] if cell is not badge else theme.canvas))
            painter.setPen(QColor(theme.phases[Phase.WAITING]))
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, f"{count:,}")

    def _route_line(self, route: int) -> Floats:
        return np.vstack([self._line_of_place(place) for place in self._result.trace.routes[route].tolist()])

    def _place_line(self, place: int) -> Floats:
        """Return a node's centre, or the corners of a link from its start to its end.

        A row of NaN marks the jump between the two stubs of a wrap-round link.
        """
        scene, fabric = self._scene, self._scene.chip.fabric
        if fabric.is_node(place):
            return np.array([scene.boxes[scene.floorplan.block_of_node[place]].reshape(2, 2).mean(axis=0)])
        hop = fabric.hops[place]
        corners = list(self._line_of_place(hop.start))
        own = scene.floorplan.wires.strokes_of(np.array([hop.link]))
        strokes = list(scene.strokes[own].reshape(-1, 2, 2))
        if np.isin(own, scene.floorplan.wires.stubs).any():
            leaving, arriving = sorted(strokes, key=lambda stub: float(np.linalg.norm(stub[0] - corners[0])))
            return np.vstack([leaving, (np.nan, np.nan), arriving[::-1]])
        while strokes:
            nearest, end = divmod(int(np.linalg.norm(np.array(strokes) - corners[-1], axis=2).argmin()), 2)
            corners += list(strokes.pop(nearest)[:: -1 if end else 1])
        return np.array(corners)


def _points_along(line: Floats, shares: Floats) -> Floats:
    """Return the points at these shares of a polyline's length."""
    is_corner = ~np.isnan(line[:, 0])
    lengths = np.append(0, np.cumsum(np.nan_to_num(np.hypot(*np.diff(line, axis=0).T))))[is_corner]
    line = line[is_corner]
    return np.column_stack([np.interp(shares * lengths[-1], lengths, column) for column in line.T])
