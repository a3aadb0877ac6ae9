"""The floorplan's painter. It works in pixels, and draws all the blocks or links of one colour in a batch."""

from functools import cache

import numpy as np
from PySide6.QtGui import QColor, QImage, QPainter

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.ui.canvas.labels import LabelPainter
from aisim_gui.ui.canvas.link_painter import LOAD_STEPS, LinkPainter, load_steps
from aisim_gui.ui.canvas.roles import ROLES, Roles, legend_of, role_colour
from aisim_gui.ui.canvas.scene import Camera, Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import BoxStyle, group_by
from aisim_gui.ui.widgets.theme import Theme, blended

# A node below this load gets no ring. Otherwise every memory that was ever accessed would have a ring.
_MIN_RINGED_LOAD = 0.1


class FloorplanPainter:
    def __init__(self, scene: Scene, theme: Theme) -> None:
        self.scene, self.theme = scene, theme
        self._roles, self.links = Roles(scene.floorplan), LinkPainter(scene, theme)
        self._labels = LabelPainter(scene, theme, self._roles)
        tints = np.where(self._roles.stands_out, self._roles.of_block + 1, 0)
        self._group_style, self._box_style = (
            scene.floorplan.depth * (len(ROLES) + 1) + tints,
            cache(self._make_box_style),
        )
        self._last_visible_shapes: VisibleShapes | None = None
        # The cached layers of the last view: the groups under the links, and the blocks over them.
        self._layers: tuple[QImage, QImage] | None = None
        self.set_loads(np.zeros(len(scene.chip.fabric.names)))

    def set_loads(self, place_loads: Floats, has_run: bool = False) -> None:
        """Set each place's load. Idle links fade if there is any load, or if `has_run` says that there is a run."""
        plan, self.has_run = self.scene.floorplan, has_run or bool(place_loads.any())
        self.place_loads, self.stroke_loads = place_loads, self.scene.stroke_loads(place_loads)
        self.links.set_loads(self.stroke_loads, self.has_run)
        node_loads, self._ring_step = place_loads[: len(plan.block_of_node)], np.zeros(len(plan.parent), dtype=np.uint8)
        self._ring_step[plan.block_of_node] = load_steps(node_loads) * (node_loads >= _MIN_RINGED_LOAD)
        # A closed group shows the ring of its busiest node, or of a hot link that it hides.
        hot = self.links.hot[self.stroke_loads[self.links.hot] >= _MIN_RINGED_LOAD]
        np.maximum.at(self._ring_step, plan.wires.owner[hot], load_steps(self.stroke_loads[hot]))
        ringed = np.flatnonzero(self._ring_step)
        while len(ringed := ringed[plan.depth[ringed] > 0]):
            np.maximum.at(self._ring_step, plan.parent[ringed], self._ring_step[ringed])
            ringed = np.flatnonzero(np.bincount(plan.parent[ringed]))

    def legend(self, visible: VisibleShapes) -> list[str]:
        """Return the roles whose colours are in view."""
        tiles = visible.open_groups[self._roles.stands_out[visible.open_groups]]
        counts = np.bincount(self._roles.of_block[np.append(visible.solid, tiles)])
        return legend_of(self.theme, np.flatnonzero(counts).tolist())

    def paint(self, painter: QPainter, visible: VisibleShapes) -> None:
        """Draw the view on any painter, without caching."""
        self._paint_groups(painter, visible)
        self._paint_links(painter, visible)
        self._paint_blocks(painter, visible)
        self._paint_rings(painter, visible)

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
        picture = blank_picture(visible.camera, pixel_ratio, self.theme)
        with QPainter(picture) as painter:
            self._paint_groups(painter, visible)
        return picture

    def _block_layer(self, visible: VisibleShapes, pixel_ratio: float) -> QImage:
        picture = blank_picture(visible.camera, pixel_ratio, self.theme)
        picture.reinterpretAsFormat(QImage.Format.Format_ARGB32_Premultiplied)
        picture.fill(0)
        with QPainter(picture) as painter:
            self._paint_blocks(painter, visible)
        return picture

    def _paint_groups(self, painter: QPainter, visible: VisibleShapes) -> None:
        groups = visible.open_groups
        for style, boxes_px in group_by(self._group_style[groups], self._boxes_px(visible.camera, groups)):
            self._box_style(style).draw(painter, boxes_px)

    def _make_box_style(self, style: int) -> BoxStyle:
        """Shade an open group by its depth, and tint it if its role differs from that of a sibling."""
        theme, (depth, tint) = self.theme, divmod(style, len(ROLES) + 1)
        fill = QColor(theme.groups[(depth - 1) % len(theme.groups)])
        if not tint:
            return BoxStyle(QColor(theme.border), 1, fill)
        colour = role_colour(theme, ROLES[tint - 1])
        return BoxStyle(blended(colour, fill, 0.45), 1, blended(colour, fill, 0.12))

    def _fill_of(self, group: int) -> QColor:
        return self._box_style(int(self._group_style[group])).fill or QColor(self.theme.canvas)

    def _paint_links(self, painter: QPainter, visible: VisibleShapes) -> None:
        self.links.paint(painter, visible)

    def _paint_blocks(self, painter: QPainter, visible: VisibleShapes) -> None:
        theme, camera = self.theme, visible.camera
        solid_px = self._boxes_px(camera, visible.solid)
        for role, boxes_px in group_by(self._roles.of_block[visible.solid], solid_px):
            colour = role_colour(theme, ROLES[role])
            fill = blended(colour, theme.canvas, 0.34 if theme.name == "dark" else 0.22)
            BoxStyle(blended(colour, theme.canvas, 0.8), 1, fill).draw(painter, boxes_px)
        groups = visible.open_groups
        self._labels.paint_titles(painter, camera, groups, self._boxes_px(camera, groups), self._fill_of)
        self._labels.paint_names(painter, visible.solid, solid_px)

    def _paint_rings(self, painter: QPainter, visible: VisibleShapes) -> None:
        ringed = visible.solid[self._ring_step[visible.solid] > 0]
        for step, boxes_px in group_by(self._ring_step[ringed], self._boxes_px(visible.camera, ringed)):
            BoxStyle(self.links.load_colours[step], 1.4 + 1.2 * step / LOAD_STEPS).draw(painter, boxes_px)

    def _boxes_px(self, camera: Camera, blocks: Ints) -> Floats:
        # Clip the boxes, because Qt is slow to outline a shape that extends far outside the view.
        reach_px = max(camera.width_px, camera.height_px)
        return np.clip(self.scene.boxes_px(camera, blocks), -2 * reach_px, 3 * reach_px)


def blank_picture(camera: Camera, pixel_ratio: float, theme: Theme) -> QImage:
    picture = QImage(
        round(camera.width_px * pixel_ratio), round(camera.height_px * pixel_ratio), QImage.Format.Format_RGB32
    )
    picture.setDevicePixelRatio(pixel_ratio)
    picture.fill(QColor(theme.canvas))
    return picture
