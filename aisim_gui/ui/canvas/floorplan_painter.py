"""The floorplan's painter. It works in pixels, and draws all the blocks or links of one colour in a batch."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtGui import QColor, QImage, QPainter

from aisim_gui.fabric.layout.floorplan import KIND_BITS
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.topology.kinds import FAMILY_OF_KIND
from aisim_gui.ui.canvas.labels import LabelPainter
from aisim_gui.ui.canvas.scene import Camera, Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import BoxStyle, are_axis_aligned, draw_lines
from aisim_gui.ui.widgets.theme import Theme, blended

_LOAD_STEPS = 16
# The cost of drawing a line is its length in pixels plus a fixed overhead.
_LINE_OVERHEAD_PX = 60
_MAX_SMOOTH_COST_PX, _MAX_COST_PX = 50_000, 2_500_000
_MAX_BUSY_STROKES = 5000
# A node below this load gets no ring. Otherwise every memory that was ever accessed would have a ring.
_MIN_RINGED_LOAD = 0.1


def _line_costs_px(camera: Camera, ends_px: Floats) -> Floats:
    across, down = np.abs(ends_px[:, 2:] - ends_px[:, :2]).T
    length_px: Floats = np.maximum(np.minimum(across, camera.width_px), np.minimum(down, camera.height_px))
    return length_px + _LINE_OVERHEAD_PX


def can_be_smooth(camera: Camera, ends_px: Floats) -> bool:
    """Return whether the slanted lines are few and short enough to antialias within a frame."""
    return bool(_line_costs_px(camera, ends_px[~are_axis_aligned(ends_px)]).sum() <= _MAX_SMOOTH_COST_PX)


class FloorplanPainter:
    def __init__(self, scene: Scene, theme: Theme) -> None:
        self.scene, self.theme = scene, theme
        self._labels = LabelPainter(scene, theme)
        self._load_colours = [theme.load_colour(step / _LOAD_STEPS) for step in range(_LOAD_STEPS + 1)]
        self._family = _families_of(scene.floorplan.kinds, list(theme.families))
        self._last_visible_shapes: VisibleShapes | None = None
        # The cached layers of the last view: the groups under the links, and the blocks over them.
        self._layers: tuple[QImage, QImage] | None = None
        self.set_loads(np.zeros(len(scene.chip.fabric.names)))

    def set_loads(self, place_loads: Floats) -> None:
        plan = self.scene.floorplan
        self.place_loads, self.stroke_loads = place_loads, self.scene.stroke_loads(place_loads)
        node_loads, self._ring_step = place_loads[: len(plan.block_of_node)], np.zeros(len(plan.parent), dtype=np.uint8)
        self._ring_step[plan.block_of_node] = _load_steps(node_loads) * (node_loads >= _MIN_RINGED_LOAD)
        ringed = np.flatnonzero(self._ring_step)
        while len(ringed := ringed[plan.depth[ringed] > 0]):  # a closed group shows its busiest node's ring
            np.maximum.at(self._ring_step, plan.parent[ringed], self._ring_step[ringed])
            ringed = np.flatnonzero(np.bincount(plan.parent[ringed]))
        self._stroke_step = _load_steps(self.stroke_loads)
        busy = np.flatnonzero(self._stroke_step > 1)
        self._busiest = busy[np.argsort(self._stroke_step[busy], kind="stable")[-_MAX_BUSY_STROKES:]]

    def paint_busiest(self, painter: QPainter, camera: Camera) -> None:
        """Draw the busiest links over the overview picture, where they would otherwise be lost among the blocks."""
        strokes = self.scene.strokes_in_view(camera, self._busiest)
        ends_px = camera.to_pixels(self.scene.strokes[strokes])
        kept = np.cumsum(_line_costs_px(camera, ends_px)[::-1])[::-1] <= _MAX_COST_PX / 4
        for step, own_px in _group_by(self._stroke_step[strokes[kept]], ends_px[kept]):
            draw_lines(painter, own_px, self._load_colours[step], 1 + step / _LOAD_STEPS, smooth=False)

    def picture(self, visible: VisibleShapes, pixel_ratio: float) -> QImage:
        """Paint the view into a new image.

        When a view is painted a second time, only its loads have changed. The layers that do not depend on load are
        cached from then on.
        """
        if visible is not self._last_visible_shapes or (
            self._layers and self._layers[0].devicePixelRatio() != pixel_ratio
        ):
            self._last_visible_shapes, self._layers = visible, None
        elif self._layers is None:
            self._layers = self._background(visible, pixel_ratio), self._block_layer(visible, pixel_ratio)
        picture = self._layers[0].copy() if self._layers else self._background(visible, pixel_ratio)
        with QPainter(picture) as painter:
            self._paint_links(painter, visible)
            if self._layers:
                painter.drawImage(0, 0, self._layers[1])
            else:
                self._paint_blocks(painter, visible)
            self._paint_rings(painter, visible)
        return picture

    def _background(self, visible: VisibleShapes, pixel_ratio: float) -> QImage:
        theme, picture = self.theme, blank_picture(visible.camera, pixel_ratio, self.theme)
        groups_px = self._boxes_px(visible.camera, visible.open_groups)
        with QPainter(picture) as painter:
            for depth, boxes_px in _group_by(self.scene.floorplan.depth[visible.open_groups], groups_px):
                fill = QColor(theme.groups[(depth - 1) % len(theme.groups)])
                BoxStyle(QColor(theme.border), 1, fill).draw(painter, boxes_px)
        return picture

    def _block_layer(self, visible: VisibleShapes, pixel_ratio: float) -> QImage:
        picture = blank_picture(visible.camera, pixel_ratio, self.theme)
        picture.reinterpretAsFormat(QImage.Format.Format_ARGB32_Premultiplied)
        picture.fill(0)
        with QPainter(picture) as painter:
            self._paint_blocks(painter, visible)
        return picture

    def _paint_blocks(self, painter: QPainter, visible: VisibleShapes) -> None:
        theme, colours, camera = self.theme, list(self.theme.families.values()), visible.camera
        solid_px = self._boxes_px(camera, visible.solid)
        for family, boxes_px in _group_by(self._family[visible.solid], solid_px):
            fill = blended(colours[family], theme.canvas, 0.34 if theme.name == "dark" else 0.22)
            BoxStyle(blended(colours[family], theme.canvas, 0.8), 1, fill).draw(painter, boxes_px)
        self._labels.paint_titles(painter, camera, visible.open_groups, self._boxes_px(camera, visible.open_groups))
        self._labels.paint_names(painter, visible.solid, solid_px)

    def _paint_rings(self, painter: QPainter, visible: VisibleShapes) -> None:
        ringed = visible.solid[self._ring_step[visible.solid] > 0]
        for step, boxes_px in _group_by(self._ring_step[ringed], self._boxes_px(visible.camera, ringed)):
            BoxStyle(self._load_colours[step], 1.4 + 1.2 * step / _LOAD_STEPS).draw(painter, boxes_px)

    def _boxes_px(self, camera: Camera, blocks: Ints) -> Floats:
        # Clip the boxes, because Qt is slow to outline a shape that extends far outside the view.
        reach_px = max(camera.width_px, camera.height_px)
        return np.clip(camera.to_pixels(self.scene.boxes.take(blocks, axis=0)), -2 * reach_px, 3 * reach_px)

    def _paint_links(self, painter: QPainter, visible: VisibleShapes) -> None:
        camera, strokes = visible.camera, visible.strokes
        kinds = 2 * self._stroke_step[strokes] + self.scene.shows_when_idle(camera, strokes)
        ends_px, kinds = camera.to_pixels(self.scene.strokes.take(strokes[kinds > 0], axis=0)), kinds[kinds > 0]
        if (costs_px := _line_costs_px(camera, ends_px)).sum() > _MAX_COST_PX:
            # This many long lines hide one another. Draw the busiest, and an even sample of the next load step.
            order = np.lexsort((np.arange(len(kinds)) * 0.618034 % 1, ~kinds))
            kept = order[np.cumsum(costs_px[order]) <= _MAX_COST_PX]
            ends_px, kinds = ends_px[kept], kinds[kept]
        smooth = can_be_smooth(camera, ends_px)
        for kind, own_px in _group_by(kinds, ends_px):
            step, shows_when_idle = divmod(kind, 2)
            width_px = max((1.7 + 3.0 * step / _LOAD_STEPS) * (1.0 if shows_when_idle else 0.55), 1.0) if step else 1.0
            draw_lines(painter, own_px, self._load_colours[step] if step else self.theme.idle_link, width_px, smooth)


def blank_picture(camera: Camera, pixel_ratio: float, theme: Theme) -> QImage:
    picture = QImage(
        round(camera.width_px * pixel_ratio), round(camera.height_px * pixel_ratio), QImage.Format.Format_RGB32
    )
    picture.setDevicePixelRatio(pixel_ratio)
    picture.fill(QColor(theme.canvas))
    return picture


def _families_of(kinds: Ints, families: list[str]) -> Ints:
    """Return the index of the family that colours each block, given the bits of the node kinds in the block.

    A group that contains any compute is compute. Otherwise, a group whose nodes are of one family apart from its
    network takes that family. Every other group is network.
    """
    bits = [sum(KIND_BITS[kind] for kind, own in FAMILY_OF_KIND.items() if own == family) for family in families]
    compute, network = families.index("compute"), families.index("network")
    family_of = np.full(len(kinds), network)
    for family, own_bits in enumerate(bits):
        if family != network:
            family_of[(kinds & own_bits > 0) & (kinds & ~(own_bits | bits[network]) == 0)] = family
    family_of[kinds & bits[compute] > 0] = compute
    return family_of


def _load_steps(loads: Floats) -> np.ndarray:
    return np.asarray(np.ceil(np.minimum(loads, 1) * _LOAD_STEPS - 1e-9), dtype=np.uint8)


def _group_by(values: np.ndarray, rows: Floats) -> Iterator[tuple[int, Floats]]:
    """Yield each distinct value with the rows that have it, from the lowest value up."""
    return ((value, rows.compress(values == value, axis=0)) for value in np.flatnonzero(np.bincount(values)).tolist())
