"""What a chart, a table or the chip hands over to be exported as a figure."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from aisim_gui.ui.widgets.theme import Theme


@dataclass(frozen=True)
class Figure:
    """A drawing without controls, and the data behind it.

    `paint` draws the body into a rectangle, as shapes and text. The exporter adds the title, the subtitle and the
    `legend`, which lists labels with their colours. Each of the `columns` names its unit, as in `makespan_ns`.
    """

    title: str
    subtitle: str
    paint: Callable[[QPainter, QRectF], None]
    columns: Sequence[str]
    rows: Callable[[], Iterable[Sequence[object]]]
    legend: Sequence[tuple[str, str]] = ()


@runtime_checkable
class FigureSource(Protocol):
    """A widget that can be exported. The window finds the visible ones by this method."""

    def figure(self, theme: Theme) -> Figure | None:
        """Describe what the widget shows now, in the colours of `theme`. Return None if it is empty."""
