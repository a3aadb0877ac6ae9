"""Draws the links so that the busiest is seen first, and so that thousands of long links do not hide the chip."""

from functools import cached_property

import numpy as np
from PySide6.QtGui import QColor, QPainter

from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.ui.canvas.scene import Camera, Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import are_axis_aligned, arrowheads, draw_lines, group_by
from aisim_gui.ui.widgets.theme import Theme, blended, translucent

LOAD_STEPS = 16
# The cost of drawing a line is its length in pixels plus a fixed overhead.
_LINE_OVERHEAD_PX = 60
_MAX_SMOOTH_COST_PX, _MAX_COST_PX = 50_000, 2_500_000
_MAX_BUSY_STROKES = 5000
_HOT_SHARE = 0.8  # of the highest load
_MAX_GLOWING_LINKS, _MAX_GLOWING_SHARE = 24, 0.3
_FAINTEST = 0.45  # the strength of the lightest load's colour
# In a crowded view, the long links of about one length may cover this share of the chip.
_MIN_CROWDED_STROKES, _MAX_SHORT_PX, _MAX_COVERAGE = 1500, 14, 0.16
_MAX_FAN_STROKES = 48


def load_steps(loads: Floats) -> np.ndarray:
    return np.asarray(np.ceil(np.minimum(loads, 1) * LOAD_STEPS - 1e-9), dtype=np.uint8)


def _line_costs_px(camera: Camera, ends_px: Floats) -> Floats:
    across, down = np.abs(ends_px[:, 2:] - ends_px[:, :2]).T
    length_px: Floats = np.maximum(np.minimum(across, camera.width_px), np.minimum(down, camera.height_px))
    return length_px + _LINE_OVERHEAD_PX


def can_be_smooth(camera: Camera, ends_px: Floats) -> bool:
    """Return whether the slanted lines are few and short enough to antialias within a frame."""
    return bool(_line_costs_px(camera, ends_px[~are_axis_aligned(ends_px)]).sum() <= _MAX_SMOOTH_COST_PX)


class LinkPainter:
    """`hot` holds the strokes that are at or near the highest load, if they are few enough to stand out."""

    def __init__(self, scene: Scene, theme: Theme) -> None:
        self._scene, self._theme = scene, theme
        self.load_colours = [theme.load_colour(step / LOAD_STEPS) for step in range(LOAD_STEPS + 1)]
        wires = scene.floorplan.wires
        self._link = np.zeros(len(wires.strokes), dtype=np.int64)
        self._link[wires.stroke] = wires.link

    def set_loads(self, stroke_loads: Floats, has_run: bool) -> None:
        theme, self._step = self._theme, load_steps(stroke_loads)
        busy, loaded = np.flatnonzero(self._step > 1), np.flatnonzero(self._step)
        self._busiest = busy[np.argsort(self._step[busy], kind="stable")[-_MAX_BUSY_STROKES:]]
        self.hot: Ints = loaded[stroke_loads[loaded] >= _HOT_SHARE * stroke_loads.max(initial=0)]
        if len(self.hot) > 4 * _MAX_GLOWING_LINKS or len(np.unique(self._link[self.hot])) > min(
            _MAX_GLOWING_LINKS, max(_MAX_GLOWING_SHARE * len(loaded), 4)
        ):
            self.hot = self.hot[:0]
        # A load keeps its hue, but fades as it falls below the highest.
        peak = max(int(self._step.max(initial=0)), 1)
        self._colours = [
            blended(colour, theme.canvas, min(_FAINTEST + (1 - _FAINTEST) * step / (0.75 * peak), 1))
            for step, colour in enumerate(self.load_colours)
        ]
        self._crowded_idle = blended(theme.idle_link, theme.canvas, 0.55 if has_run else 0.95)
        self._colours[0] = (
            blended(theme.idle_link, theme.canvas, 0.62) if has_run else blended(theme.muted, theme.idle_link, 0.4)
        )

    def paint(self, painter: QPainter, visible: VisibleShapes) -> None:
        scene, camera, strokes = self._scene, visible.camera, visible.strokes
        strokes = strokes[(self._step[strokes] > 0) | scene.shows_when_idle(camera, strokes)]
        ends_px = camera.to_pixels(scene.strokes.take(strokes, axis=0))
        is_thin, is_sampled = ~scene.has_room(camera, strokes), np.zeros(len(strokes), dtype=bool)
        if len(strokes) > _MIN_CROWDED_STROKES:
            kept, is_sampled = self._sample(camera, strokes, ends_px)
            strokes, ends_px, is_thin, is_sampled = strokes[kept], ends_px[kept], is_thin[kept], is_sampled[kept]
        smooth = can_be_smooth(camera, ends_px)
        self._paint_glow(painter, camera)
        styles = 4 * self._step[strokes] + 2 * ~is_sampled + ~is_thin
        tips_px = arrowheads(ends_px[is_stub := scene.stubs_to_mark(camera, strokes)])
        for style, own_px in group_by(np.append(styles, np.tile(styles[is_stub], 2)), np.vstack([ends_px, tips_px])):
            step, is_whole, has_room = style // 4, style & 2, style & 1
            width_px = max((1.5 + 3.2 * step / LOAD_STEPS) * (1 if has_room else 0.55), 1) if step and is_whole else 1
            colour = self._colours[step] if step or has_room else self._crowded_idle
            colour = colour if is_whole else blended(colour, self._theme.canvas, 0.55 if step else 0.75)
            draw_lines(painter, own_px, colour, width_px, smooth)

    def paint_busiest(self, painter: QPainter, camera: Camera) -> None:
        """Draw the busiest links over the overview picture, where they would otherwise be lost among the blocks."""
        strokes = self._scene.strokes_in_view(camera, self._busiest)
        ends_px = camera.to_pixels(self._scene.strokes[strokes])
        kept = np.cumsum(_line_costs_px(camera, ends_px)[::-1])[::-1] <= _MAX_COST_PX / 4
        for step, own_px in group_by(self._step[strokes[kept]], ends_px[kept]):
            draw_lines(painter, own_px, self.load_colours[step], 1 + step / LOAD_STEPS, smooth=False)

    def _paint_glow(self, painter: QPainter, camera: Camera) -> None:
        scene = self._scene
        hot = scene.shown_strokes(camera, self.hot)
        if len(hot):
            glow: QColor = translucent(self.load_colours[self._step[hot].max()], 0.3)
            draw_lines(painter, camera.to_pixels(scene.strokes[hot]), glow, 10, smooth=True)

    @cached_property
    def _lots(self) -> Floats:
        """A number from 0 to 1 for each stroke. The links from one node share theirs, so a sample keeps whole fans.

        A link belongs to the fan of its upper end, unless that fan is so large that it could be the whole sample.
        """
        plan, hops = self._scene.floorplan, self._scene.chip.fabric.hops
        rank = np.argsort(np.lexsort(plan.boxes[plan.block_of_node, :2].T))
        upper, lower = np.sort([rank[hops.start], rank[hops.end]], axis=0)[:, np.searchsorted(hops.link, self._link)]
        fan = np.where(np.bincount(upper)[upper] > _MAX_FAN_STROKES, lower, upper)
        return np.asarray(fan * 0.6180339887 % 1)

    def _sample(self, camera: Camera, strokes: Ints, ends_px: Floats) -> tuple[Flags, Flags]:
        """Choose the strokes to draw, and say which of them stand for others that are left out.

        Long strokes are classed by their length, and by whether they end in view. Each class keeps its busiest
        strokes, and then an even sample that does not change as the view pans.
        """
        kept, is_sampled = np.ones(len(strokes), dtype=bool), np.zeros(len(strokes), dtype=bool)
        lengths_px = _line_costs_px(camera, ends_px) - _LINE_OVERHEAD_PX
        view_px = np.array([camera.width_px, camera.height_px] * 2)
        left, top, right, bottom = np.clip(camera.to_pixels(self._scene.boxes[ROOT]), 0, view_px)
        budget_px, long = _MAX_COVERAGE * (right - left) * (bottom - top), np.flatnonzero(lengths_px > _MAX_SHORT_PX)
        if lengths_px[long].sum() > budget_px:
            inside = ((ends_px[long] >= 0) & (ends_px[long] <= view_px)).T
            in_view = (inside[0] & inside[1]) | (inside[2] & inside[3])
            classes = (np.log2(lengths_px[long] / _MAX_SHORT_PX) // 1.5 + 1).astype(np.int64) * in_view
            for number in np.flatnonzero(np.bincount(classes, lengths_px[long]) > budget_px).tolist():
                own = long[classes == number]
                own = own[np.argsort(self._lots[strokes[own]] - self._step[strokes[own]], kind="stable")]
                kept[own] = np.cumsum(lengths_px[own]) <= budget_px
                # A stroke that is busier than any that was left out is drawn in full.
                is_sampled[own] = self._step[strokes[own]] <= self._step[strokes[own[~kept[own]]]].max(initial=0)
        return kept, is_sampled
