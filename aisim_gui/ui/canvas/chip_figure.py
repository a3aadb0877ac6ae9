"""Drawing a chip into a figure, as shapes and text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from aisim_gui.design.chip import Chip
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Floats
from aisim_gui.ui.canvas.floorplan_painter import FloorplanPainter
from aisim_gui.ui.canvas.highlight import Highlight
from aisim_gui.ui.canvas.place_colours import paint_failures, paint_tint, ramp_of
from aisim_gui.ui.canvas.roles import role_colour
from aisim_gui.ui.canvas.scene import Camera, Scene, VisibleShapes
from aisim_gui.ui.widgets.figure import MAX_SHAPES, ColourScale
from aisim_gui.ui.widgets.theme import Theme, blended, translucent
from aisim_gui.viewmodel.colour_mode import Tint

_MAX_ZOOM = 1.5  # how much larger than on screen the type and the lines may be
_MAX_BLOCK_PT = 120  # keeps the blocks of a tiny chip from looking like buttons
_MARGIN_PT = 4
_IMAGE_PIXELS_PER_PT = 3


@dataclass(frozen=True)
class ChipLook:
    """How a view shows its chip. By default, the whole chip is coloured by load.

    `area` is the visible part of the floorplan, and `scale` is the view's pixels for each unit of it. `paint_marks`
    draws over the chip.
    """

    area: QRectF | None = None
    scale: float | None = None
    tint: Tint | None = None
    lit: Highlight | None = None
    paint_marks: Callable[[QPainter, VisibleShapes, Theme], None] | None = None


def paint_chip(
    painter: QPainter,
    rect: QRectF,
    chip: Chip | Scene,
    loads: Floats | None,
    theme: Theme,
    look: ChipLook | None = None,
) -> None:
    """Draw a chip to fit `rect`. `loads` gives the utilisation of each place."""
    scene, look = chip if isinstance(chip, Scene) else Scene(chip), look or ChipLook()
    camera, zoom = _camera(scene, rect, look)
    floorplan, visible = FloorplanPainter(scene, theme), scene.visible_shapes(camera)
    if loads is not None:
        floorplan.set_loads(loads)
    view = QRectF(0, 0, camera.width_px, camera.height_px)
    painter.save()
    painter.translate(rect.topLeft())
    painter.scale(zoom, zoom)
    painter.setClipRect(view)
    if len(visible.solid) + len(visible.open_groups) + len(visible.strokes) > MAX_SHAPES:
        painter.drawImage(view, floorplan.picture(visible, _IMAGE_PIXELS_PER_PT * zoom))
    else:
        floorplan.paint(painter, visible)
    if look.tint:
        painter.fillRect(view, translucent(theme.canvas, 0.35))
        paint_tint(painter, scene, visible, look.tint, theme)
    if look.lit:
        painter.fillRect(view, translucent(theme.canvas, 0.3))
        look.lit.paint(painter, visible, theme)
    paint_failures(painter, scene, visible, theme)
    if look.paint_marks:
        look.paint_marks(painter, visible, theme)
    painter.restore()


def load_scale(theme: Theme, tint: Tint | None = None, title: str = "Load") -> ColourScale:
    if tint:
        return ColourScale(tint.title, tint.low, tint.high, ramp_of(tint, theme))
    return ColourScale(title, "0", "100%", theme.load_ramp)


def role_legend(roles: Sequence[str], theme: Theme) -> list[tuple[str, str]]:
    return [(role, blended(role_colour(theme, role), theme.canvas, 0.6).name()) for role in roles]


def _camera(scene: Scene, rect: QRectF, look: ChipLook) -> tuple[Camera, float]:
    """Return a camera that fits the area into `rect`, and the points for each of its pixels."""
    whole = QRectF(*scene.floorplan.rect(ROOT))
    area = whole if look.area is None or not look.area.intersects(whole) else look.area.intersected(whole)
    fitted = min((rect.width() - 2 * _MARGIN_PT) / area.width(), (rect.height() - 2 * _MARGIN_PT) / area.height())
    if area == whole:
        fitted = min(fitted, _MAX_BLOCK_PT / scene.smallest_side)
    # A camera of the view's own scale opens the same groups. The type is never smaller than on screen, though.
    zoom = min(max(fitted / look.scale, 1.0), _MAX_ZOOM) if look.scale else 1.0
    scale, width_px, height_px = fitted / zoom, round(rect.width() / zoom), round(rect.height() / zoom)
    middle = area.center() * scale
    return Camera(scale, width_px / 2 - middle.x(), height_px / 2 - middle.y(), width_px, height_px), zoom
