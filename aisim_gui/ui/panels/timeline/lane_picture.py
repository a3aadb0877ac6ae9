"""The bars of the timeline's visible lanes, painted as one image that is refined between frames."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QObject

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.timeline.lane_image import LaneImage, Picture, View
from aisim_gui.analysis.timeline.lanes import Lanes
from aisim_gui.analysis.timeline.time_bins import FULL, INK_BITS
from aisim_gui.spec.core.columns import Flags, Floats
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.widgets.basic import sharpening_timer
from aisim_gui.ui.widgets.theme import Theme, blended

# Short phases go on top of the long ones that they overlap in a resource's lane.
_PAINT_ORDER = (Phase.DRAIN, Phase.WAITING, Phase.COMPUTE, Phase.WIRE, Phase.OVERHEAD)
_BARS_PER_FRAME, _BARS_PER_IDLE_TICK = 16_000, 4000
_TICKS_PER_REDRAW = 64
_FADED_STRENGTH = 0.22
# A bar must stay visible, however little of a pixel it fills.
_MIN_OPACITY = 0.6


class LanePicture(QObject):
    """The image of the bars. It calls `redraw` as the image is refined."""

    def __init__(self, parent: QObject, redraw: Callable[[], None]) -> None:
        super().__init__(parent)
        self._redraw = redraw
        self._pictures: list[Picture] = []  # one of every bar, and then one of the highlighted bars
        self._images: list[np.ndarray] = []
        self._drawn_inputs: object = None  # the cache key of `_images`, once they are complete
        self._ticks = 0
        self._timer = sharpening_timer(self, self._refine)

    @property
    def is_sharp(self) -> bool:
        return all(picture.sharp for picture in self._pictures)

    def set_lanes(self, lanes: Lanes, run_ns: float) -> None:
        self._lanes, self._run_ns = lanes, run_ns
        self._pictures = [self._picture(None)]

    def clear(self) -> None:
        self._pictures, self._drawn_inputs = [], None

    def forget_lanes(self) -> None:
        self.clear()
        self.__dict__.pop("_lanes", None)

    def light(self, legs: Flags | None) -> None:
        """Fade every bar except those of these legs. If `legs` is None, fade nothing."""
        self._pictures[1:] = [] if legs is None else [self._picture(legs)]

    def draw(
        self, frame: Frame, view: View, theme: Theme, heights: Callable[[LaneImage], tuple[Floats, Floats]]
    ) -> None:
        """Draw the bars. `heights` returns the top and bottom of each strip of the image, in pixels."""
        inputs = view, theme, frame.y, frame.pixel_ratio, list(self._pictures)
        if inputs != self._drawn_inputs:  # hovering, or a moving playhead, repaints without changing the bars
            self._images = []
            for picture in self._pictures:
                lane_image = picture.look(view)
                while frame.in_figure and not picture.sharp:
                    picture.work(_BARS_PER_IDLE_TICK)
                bars = _BARS_PER_FRAME // len(self._pictures)
                if not (picture.is_worth_starting(bars) and picture.work(bars, ahead=False)):
                    self._timer.start()
                strength = 1.0 if picture is self._pictures[-1] else _FADED_STRENGTH
                if lane_image.cells.size:
                    self._images.append(
                        _pixels(frame, _colours(theme, strength).take(lane_image.cells), *heights(lane_image))
                    )
            self._drawn_inputs = inputs if self.is_sharp else None
        for pixels in self._images:
            (height, width), ratio = pixels.shape, frame.pixel_ratio
            frame.image(pixels, width / ratio, height / ratio)

    def _picture(self, only: Flags | None) -> Picture:
        return Picture(self._lanes, self._run_ns, np.argsort(_PAINT_ORDER), only)

    def _refine(self) -> None:
        was_sharp, self._ticks = self.is_sharp, self._ticks + 1
        blurred = [picture for picture in self._pictures if not picture.sharp]
        if all(picture.work(_BARS_PER_IDLE_TICK) for picture in blurred[-1:] or self._pictures) and self.is_sharp:
            self._timer.stop()
        if not was_sharp and (self.is_sharp or not self._ticks % _TICKS_PER_REDRAW):
            self._redraw()


def _colours(theme: Theme, strength: float) -> np.ndarray:
    """Return a table that maps each value of a cell to its premultiplied ARGB colour."""
    inks = np.zeros((1 << INK_BITS, 4))
    for ink, phase in enumerate(_PAINT_ORDER):
        colour = blended(theme.phases[phase], theme.panel, strength)
        inks[ink] = 255, colour.red(), colour.green(), colour.blue()
    opacity = np.append(0, np.linspace(_MIN_OPACITY, 1, FULL))
    channels = np.rint(opacity[:, None, None] * inks).astype(np.uint32).reshape(-1, 4)
    return np.asarray(channels @ np.array([2**24, 2**16, 2**8, 1], dtype=np.uint32))


def _pixels(frame: Frame, strips: np.ndarray, top: Floats, bottom: Floats) -> np.ndarray:
    """Stretch each one-row strip to its height on screen. Rows between strips are transparent."""
    ratio = frame.pixel_ratio
    middles = (np.arange(int(frame.height * ratio)) + 0.5) / ratio
    strip = np.searchsorted(top, middles) - 1
    pixels = strips.take(strip, axis=0)
    pixels[(strip < 0) | (middles > np.maximum(bottom, top + 1 / ratio)[strip])] = 0
    return np.asarray(pixels)
