"""The gauges that show, in the playback of a packet run, how full the buffers at each router input are."""

from collections.abc import Callable

import numpy as np
from PySide6.QtGui import QPainter

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.ui.canvas.scene import Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import draw_lines
from aisim_gui.ui.widgets.theme import Theme

_MAX_GAUGES = 400  # the fullest in view; the colours of the links show the rest
_MIN_LENGTH_PX, _MAX_LENGTH_PX, _WIDTH_PX = 5, 26, 5
_COLOUR_STEPS = 8


class BufferGauges:
    """A gauge lies beside the end of its link, and fills from the router back towards the sender."""

    def __init__(self, scene: Scene, line_of_place: Callable[[int], Floats]) -> None:
        self._scene, self._line_of_place = scene, line_of_place
        self._last_strokes = np.full((len(scene.chip.fabric.names), 4), np.nan)  # found when first needed

    def paint(self, painter: QPainter, visible: VisibleShapes, fill: Floats, theme: Theme) -> None:
        scene, camera, hops = self._scene, visible.camera, self._scene.chip.fabric.hops
        rows = np.flatnonzero(fill[hops.first :])
        ends = scene.floorplan.block_of_node[hops.end[rows]]
        shown = np.flatnonzero(np.isin(ends, visible.solid))  # a closed group has no room for its routers' gauges
        shown = shown[np.argsort(fill[rows[shown] + hops.first], kind="stable")[-_MAX_GAUGES:]]
        if not len(shown):
            return
        places, boxes_px = rows[shown] + hops.first, scene.boxes_px(camera, ends[shown])
        tips_px, back_px = _gauges_px(camera.to_pixels(self._strokes_into(places)), boxes_px)
        has_room = np.hypot(*back_px.T) >= _MIN_LENGTH_PX
        tips_px, back_px, shares = tips_px[has_room], back_px[has_room], fill[places[has_room]]
        for colour, width_px in ((theme.muted, _WIDTH_PX + 2), (theme.canvas, _WIDTH_PX)):
            draw_lines(painter, np.hstack([tips_px, tips_px + back_px]), colour, width_px, smooth=True)
        filled_px, steps = np.hstack([tips_px, tips_px + back_px * shares[:, None]]), np.rint(shares * _COLOUR_STEPS)
        for step in np.unique(steps).tolist():
            draw_lines(painter, filled_px[steps == step], theme.load_colour(step / _COLOUR_STEPS), _WIDTH_PX, True)

    def _strokes_into(self, places: Ints) -> Floats:
        for place in places[np.isnan(self._last_strokes[places, 0])].tolist():
            self._last_strokes[place] = np.nan_to_num(self._line_of_place(place)[-2:]).ravel()
        return self._last_strokes[places]


def _gauges_px(strokes_px: Floats, boxes_px: Floats) -> tuple[Floats, Floats]:
    """Return where each gauge starts, just outside the box that its stroke enters, and the vector along it."""
    ends_px, back_px = strokes_px[:, 2:], strokes_px[:, :2] - strokes_px[:, 2:]
    length_px = np.maximum(np.hypot(*back_px.T), 1e-9)[:, None]
    back = back_px / length_px
    to_edges_px = np.where(back > 0, boxes_px[:, 2:], boxes_px[:, :2]) - ends_px
    exits_px = np.divide(to_edges_px, back, out=np.full(back.shape, np.inf), where=np.abs(back) > 1e-6)
    inside_px = exits_px.min(axis=1, keepdims=True).clip(0, length_px)
    # Each direction of a link keeps to its own side.
    tips_px = ends_px + back * (inside_px + _WIDTH_PX) + back[:, ::-1] * (1, -1) * _WIDTH_PX
    return tips_px, back * np.minimum((length_px - 2 * inside_px) * 0.6 - _WIDTH_PX, _MAX_LENGTH_PX).clip(0)
