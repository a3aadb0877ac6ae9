"""The parts that histograms share: the count axis, the bars, the selection marker and the look-up of a bin."""

import numpy as np

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.primitives import Colour, Frame
from aisim_gui.ui.widgets.theme import Theme


def count_axis(noun: str = "Count") -> Axis:
    axis = Axis("left", min_step=1, width_px=44)
    axis.caption = "count"
    return axis.titled(noun)


def draw_bars(frame: Frame, edges_px: Floats, counts: Ints, colour: Colour, inset_px: int = 0) -> None:
    """Draw a bar for each bin that is not empty. Even the smallest count gets a bar 2 pixels tall."""
    bins = np.flatnonzero(counts)
    top = np.minimum(frame.y.pixels(counts[bins]), frame.height - 3)
    frame.fill(edges_px[bins] + inset_px, top, edges_px[bins + 1] - 1 - inset_px, frame.height - 1, colour)


def draw_marker(
    frame: Frame, edges_px: Floats, index: int, text: str, theme: Theme, text_px: int, line_px: int
) -> None:
    """Mark the bin at `index` with a label at the height `text_px`, and a line from `line_px` down."""
    middle = (edges_px[index] + edges_px[index + 1] - 1) / 2
    frame.fill(middle - 1, line_px, middle + 1, frame.height, theme.accent)
    frame.text(middle - frame.text_width(text) / 2 - 2, text_px, text, theme.accent, theme.panel)


def bin_at(edges: Floats, value: float) -> int | None:
    index = int(np.searchsorted(edges, value)) - 1
    return index if 0 <= index < len(edges) - 1 else None
