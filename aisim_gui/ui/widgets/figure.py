"""What a chart, a table or the chip hands over to be exported as a figure."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from aisim_gui.ui.widgets.theme import Theme

# The names of the columns, and the rows. The rows may be a generator, which runs only when a CSV is written.
FigureData = tuple[Sequence[str], Iterable[Sequence[object]]]
# What a figure's title must name: the open design and workload, the design alone, or neither.
Subject = Literal["run", "design", "other"]
# Past this many shapes, a drawing is embedded as an image, because slide programs stall on it.
MAX_SHAPES = 30_000


@dataclass(frozen=True)
class ColourScale:
    """A legend entry for a range of colours. `low` and `high` label its ends, with their units."""

    title: str
    low: str
    high: str
    colours: Sequence[str]


@dataclass(frozen=True)
class Figure:
    """A drawing without controls, and the data behind it.

    `paint` draws the body into a rectangle, as shapes and text. The exporter adds the title, the subtitle and the
    `legend`, which lists labels with their colours. Each of the `columns` names its unit, as in `makespan_ns`.

    The rectangle is in points on a slide, and measures about 880 × 380. Type is readable in a room from 14 points.
    If `subject` is None, the panel that shows the figure decides it.
    """

    title: str
    subtitle: str
    paint: Callable[[QPainter, QRectF], None]
    columns: Sequence[str]
    rows: Callable[[], Iterable[Sequence[object]]]
    legend: Sequence[tuple[str, str]] = ()
    scale: ColourScale | None = None
    subject: Subject | None = None


@runtime_checkable
class FigureSource(Protocol):
    """A widget that can be exported. The window finds the visible ones by this method."""

    def figure(self, theme: Theme) -> Figure | None:
        """Describe what the widget shows now, in the colours of `theme`. Return None if it is empty."""
