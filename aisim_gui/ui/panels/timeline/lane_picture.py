"""Painting the bars of the lanes in view, as one image that sharpens between frames."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QObject, QRectF
from PySide6.QtGui import QImage

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.timeline.lane_image import LaneImage, Picture, View
from aisim_gui.analysis.timeline.lanes import Lanes
from aisim_gui.analysis.timeline.time_bins import FULL, INK_BITS
from aisim_gui.spec.core.columns import Flags, Floats
from aisim_gui.ui.charts.frame import Frame
from aisim_gui.ui.widgets.basic import sharpening_timer
from aisim_gui.ui.widgets.theme import Theme, blended

# Short phases go on top of the long ones that they overlap in a resource's lane.
_PAINT_ORDER = (Phase.DRAIN, Phase.WAITING, Phase.COMPUTE, Phase.WIRE, Phase.OVERHEAD)
_BARS_IN_A_FRAME, _BARS_BETWEEN_FRAMES = 16_000, 10_000
_TURNS_BETWEEN_REDRAWS = 32
_FADED = 0.22
# However little of a pixel a bar fills, it must be seen.
_LEAST_OPACITY = 0.6


class LanePicture(QObject):
    """Asks for `redraw` as it sharpens."""

    def __init__(self, parent: QObject, redraw: Callable[[], None]) -> None:
        super().__init__(parent)
        self._redraw = redraw
        self._pictures: list[Picture] = []  # of every bar, and then of those that are lit
        self._images: list[np.ndarray] = []
        self._drawn: object = None  # all that those depend on, once they are sharp
        self._turns = 0
        self._timer = sharpening_timer(self, self._work_on)

    @property
    def is_sharp(self) -> bool:
        return all(picture.sharp for picture in self._pictures)

    def set_lanes(self, lanes: Lanes, run_ns: float) -> None:
        self._lanes, self._run_ns = lanes, run_ns
        self._pictures = [self._picture(None)]

    def clear(self) -> None:
        self._pictures, self._drawn = [], None

    def light(self, legs: Flags | None) -> None:
        """Fade all but the bars of these legs. None fades nothing."""
        self._pictures[1:] = [] if legs is None else [self._picture(legs)]

    def draw(
        self, frame: Frame, view: View, theme: Theme, heights: Callable[[LaneImage], tuple[Floats, Floats]]
    ) -> None:
        """`heights` gives the top and bottom of each strip, in pixels."""
        asked = view, theme, frame.y, frame.pixel_ratio, list(self._pictures)
        if asked != self._drawn:  # hovering, or a moving playhead, repaints without changing the bars
            self._images = []
            for picture in self._pictures:
                sheet = picture.look(view)
                if not picture.work(_BARS_IN_A_FRAME // len(self._pictures), ahead=False):
                    self._timer.start()
                strength = 1.0 if picture is self._pictures[-1] else _FADED
                if sheet.cells.size:
                    self._images.append(_pixels(frame, _colours(theme, strength).take(sheet.cells), *heights(sheet)))
            self._drawn = asked if self.is_sharp else None
        for pixels in self._images:
            (height, width), ratio = pixels.shape, frame.pixel_ratio
            image = QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied)
            frame.painter.drawImage(QRectF(0, 0, width / ratio, height / ratio), image)

    def _picture(self, only: Flags | None) -> Picture:
        return Picture(self._lanes, self._run_ns, np.argsort(_PAINT_ORDER), only)

    def _work_on(self) -> None:
        was_sharp, self._turns = self.is_sharp, self._turns + 1
        blurred = [picture for picture in self._pictures if not picture.sharp]
        if all(picture.work(_BARS_BETWEEN_FRAMES) for picture in blurred[-1:] or self._pictures) and self.is_sharp:
            self._timer.stop()
        if not was_sharp and (self.is_sharp or not self._turns % _TURNS_BETWEEN_REDRAWS):
            self._redraw()


def _colours(theme: Theme, strength: float) -> np.ndarray:
    """For each value of a cell, its premultiplied ARGB."""
    inks = np.zeros((1 << INK_BITS, 4))
    for ink, phase in enumerate(_PAINT_ORDER):
        colour = blended(theme.phases[phase], theme.panel, strength)
        inks[ink] = 255, colour.red(), colour.green(), colour.blue()
    opacity = np.append(0, np.linspace(_LEAST_OPACITY, 1, FULL))
    channels = np.rint(opacity[:, None, None] * inks).astype(np.uint32).reshape(-1, 4)
    return np.asarray(channels @ np.array([2**24, 2**16, 2**8, 1], dtype=np.uint32))


def _pixels(frame: Frame, strips: np.ndarray, top: Floats, bottom: Floats) -> np.ndarray:
    ratio = frame.pixel_ratio
    middles = (np.arange(int(frame.height * ratio)) + 0.5) / ratio
    strip = np.searchsorted(top, middles) - 1
    pixels = strips.take(strip, axis=0)
    pixels[(strip < 0) | (middles > np.maximum(bottom, top + 1 / ratio)[strip])] = 0
    return np.asarray(pixels)
