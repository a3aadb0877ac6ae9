"""Colouring nodes and links by latency, energy or difference instead of load, and marking those that failed."""

import numpy as np
from PySide6.QtGui import QPainter

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.ui.canvas.highlight import clip_out
from aisim_gui.ui.canvas.scene import Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import BoxStyle, draw_lines
from aisim_gui.ui.widgets.theme import Theme, ramp_colour
from aisim_gui.viewmodel.colour_mode import Tint

_COLOUR_STEPS = 12
_MAX_SHAPES = 4000


def ramp_of(tint: Tint, theme: Theme) -> tuple[str, ...]:
    return theme.change_ramp if tint.diverges else theme.load_ramp


def paint_tint(painter: QPainter, scene: Scene, visible: VisibleShapes, tint: Tint, theme: Theme) -> None:
    """Colour the nodes and links. A closed group, or a stroke that links share, shows its most extreme value."""
    plan, hops, camera = scene.floorplan, scene.chip.fabric.hops, visible.camera
    places = np.flatnonzero(~np.isnan(tint.share))
    places = places[np.argsort(np.abs(tint.share[places]), kind="stable")][-_MAX_SHAPES - 96 :]
    steps = np.sign(tint.share[places]) * np.ceil(np.abs(tint.share[places]) * _COLOUR_STEPS)
    is_node = places < hops.first
    blocks, block_steps = _last_of_each(scene.shown_blocks(camera, plan.block_of_node[places[is_node]]), steps[is_node])
    links, link_steps = _last_of_each(hops.link[places[~is_node] - hops.first], steps[~is_node])
    for step in sorted(set(steps.tolist()), key=abs):
        colour = ramp_colour(
            ramp_of(tint, theme),
            0.5 + 0.2 * np.sign(step) + 0.3 * step / _COLOUR_STEPS if tint.diverges else step / _COLOUR_STEPS,
        )
        ends_px = camera.to_pixels(
            scene.strokes[scene.shown_strokes(camera, plan.wires.strokes_of(links[link_steps == step]))]
        )
        if len(ends_px):
            painter.save()
            clip_out(painter, camera, scene.boxes_px(camera, visible.solid))
            draw_lines(painter, ends_px, colour, 1.5 + 3.5 * abs(step) / _COLOUR_STEPS, smooth=len(ends_px) < 200)
            painter.restore()
        boxes_px = scene.boxes_px(camera, scene.blocks_in_view(camera, blocks[block_steps == step]))
        fill = colour.toRgb()
        fill.setAlphaF(0.25)  # so that a name shows through
        BoxStyle(colour, 1.6, fill).draw(painter, np.clip(boxes_px, -4000, 8000))


def paint_failures(painter: QPainter, scene: Scene, visible: VisibleShapes, theme: Theme) -> None:
    """Draw a cross on each failed node, and midway between the ends of each failed link."""
    fabric, plan = scene.chip.fabric, scene.floorplan
    ends = [[fabric.place_of_node[name] for name in pair] for pair in scene.chip.topology.failed[:_MAX_SHAPES]]
    if ends:
        boxes_px = visible.camera.to_pixels(scene.boxes[plan.block_of_node[np.ravel(ends)]])
        centres_px = ((boxes_px[:, :2] + boxes_px[:, 2:]) / 2).reshape(-1, 4)
        middles_px = np.tile((centres_px[:, :2] + centres_px[:, 2:]) / 2, 2)
        painter.save()
        clip_out(painter, visible.camera, boxes_px)
        draw_lines(painter, np.clip(centres_px, -4000, 8000), theme.error, 0.7, smooth=True)
        painter.restore()
        crosses_px = middles_px + np.array([-5, -5, 5, 5])
        is_large_node = np.equal(*np.transpose(ends)) & (boxes_px[::2, 2] - boxes_px[::2, 0] > 10)
        crosses_px[is_large_node] = np.clip(boxes_px[::2][is_large_node], -4000, 8000)
        draw_lines(painter, np.vstack([crosses_px, crosses_px[:, [0, 3, 2, 1]]]), theme.error, 2.4, smooth=True)


def _last_of_each(keys: Ints, values: Floats) -> tuple[Ints, Floats]:
    """Return the distinct keys, and the last value of each key."""
    distinct, last = np.unique(keys[::-1], return_index=True)
    return distinct, values[::-1][last]
