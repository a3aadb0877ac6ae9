"""One column for each operator: the state that the panel's plots share, and the base of those that line up."""

import math
from collections.abc import Iterator

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QWheelEvent
from PySide6.QtWidgets import QScrollBar

from aisim_gui.experiments.operator_pricing import OperatorRow
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import CENTRE, Colour, Frame
from aisim_gui.ui.panels.operators.wording import line_tip
from aisim_gui.ui.widgets.theme import Theme, blended, translucent

GUTTER_PX = 60
_NARROWEST_PX, _WIDEST_PX = 62, 220
# Long lists have long names, and scroll anyway.
_SCROLLING_PX, _MOST_SQUEEZED = 110, 24


class Columns(QObject):
    """`chosen` and `hovered` are positions in `lines`, which are in the order that they are shown."""

    lines_changed = Signal()
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.lines: tuple[OperatorRow, ...] = ()
        self.slowest: OperatorRow | None = None
        self.chosen: int | None = None
        self.hovered: int | None = None
        self.out_of_date = False
        self.scroll_bar = QScrollBar(Qt.Orientation.Horizontal)
        self.scroll_bar.valueChanged.connect(self.changed)
        self._room_px = 1.0

    @property
    def chosen_line(self) -> OperatorRow | None:
        return None if self.chosen is None else self.lines[self.chosen]

    @property
    def column_px(self) -> float:
        count = len(self.lines) or 1
        narrowest_px = _NARROWEST_PX if count <= _MOST_SQUEEZED else _SCROLLING_PX
        return min(self._room_px / min(count, max(self._room_px // narrowest_px, 1)), _WIDEST_PX)

    def set_lines(self, lines: tuple[OperatorRow, ...]) -> None:
        """The chosen operator stays chosen, wherever it now is and whatever it now costs."""
        rearranged = [line.name for line in lines] != [line.name for line in self.lines]
        before, self.lines, self.chosen, self.hovered = self.chosen_line, lines, None, None
        if before is not None:
            namesakes = [column for column, line in enumerate(lines) if line.name == before.name]
            self.chosen = min(namesakes, key=lambda column: abs(lines[column].position - before.position), default=None)
        self.slowest = max(lines, key=lambda line: line.share, default=None)
        self.lines_changed.emit()
        self._lay_out()
        if rearranged:
            self.scroll_bar.setValue(0)
            self._reveal_chosen()

    def set_room(self, room_px: float) -> None:
        self._room_px = max(room_px, 1.0)
        self._lay_out()

    def choose(self, column: int | None) -> None:
        self.chosen = column
        self._reveal_chosen()
        self.changed.emit()

    def hover(self, column: int | None) -> None:
        if column != self.hovered:
            self.hovered = column
            self.changed.emit()

    def scroll_by(self, pixels: float) -> None:
        self.scroll_bar.setValue(self.scroll_bar.value() + round(pixels))

    def _reveal_chosen(self) -> None:
        if self.chosen is not None:
            left_px = self.chosen * self.column_px - self.scroll_bar.value()
            self.scroll_by(min(left_px, 0) + max(left_px + self.column_px - self._room_px, 0))

    def _lay_out(self) -> None:
        bar = self.scroll_bar
        bar.setRange(0, max(round(len(self.lines) * self.column_px - self._room_px), 0))
        bar.setPageStep(int(self._room_px))
        bar.setSingleStep(round(self.column_px))
        bar.setVisible(bar.maximum() > 0)
        self.changed.emit()


class OperatorPlot(Plot):
    """A plot whose marks are operators. A subclass overrides `column_at` and `draw`."""

    def __init__(self, columns: Columns, theme: Theme, bottom: Axis, left: Axis) -> None:
        super().__init__(theme, bottom, left)
        self.columns = columns
        self.setMinimumHeight(0)
        columns.changed.connect(self.follow_columns)

    def column_at(self, point: QPointF) -> int | None:
        raise NotImplementedError

    def follow_columns(self) -> None:
        self.redraw()

    def ink(self, colour: Colour) -> QColor:
        """Figures that no longer answer the controls fade."""
        return blended(colour, self.theme.panel, 0.5 if self.columns.out_of_date else 1.0)

    def tip_at(self, point: QPointF) -> str:
        column = self.column_at(point)
        return "" if column is None else line_tip(self.columns.lines[column])

    def click(self, point: QPointF) -> None:
        column = self.column_at(point)
        self.columns.choose(None if column == self.columns.chosen else column)

    def double_click(self, point: QPointF) -> None:
        self.columns.choose(self.column_at(point))

    def hover(self, point: QPointF | None) -> None:
        self.columns.hover(None if point is None else self.column_at(point))


class ColumnPlot(OperatorPlot):
    """Column c lies between x = c and x = c + 1. Only those in view are drawn, so there may be any number."""

    def __init__(self, columns: Columns, theme: Theme, bottom: Axis, left: Axis) -> None:
        super().__init__(columns, theme, bottom, left)
        left.setWidth(GUTTER_PX)
        self.grid.setContentsMargins(0, 0, 0, 0)

    def follow_columns(self) -> None:
        left_px, column_px = self.columns.scroll_bar.value(), self.columns.column_px
        self.set_ranges(x=(left_px / column_px, (left_px + max(self.view.width(), 1)) / column_px))

    def fit_to_view(self) -> None:
        super().fit_to_view()
        self.follow_columns()

    def in_view(self) -> Iterator[tuple[int, OperatorRow, float]]:
        """Each column, its operator, and the pixel of its middle."""
        scale, lines = self.x_scale, self.columns.lines
        for column in range(max(math.floor(scale.first), 0), min(math.ceil(scale.last), len(lines))):
            yield column, lines[column], scale.pixel(column + 0.5)

    def column_at(self, point: QPointF) -> int | None:
        column = math.floor(self.x_scale.value(point.x()))
        return column if point.x() >= 0 and 0 <= column < len(self.columns.lines) else None

    def draw_bands(self, painter: QPainter, height: float) -> None:
        for column, colour in (
            (self.columns.hovered, translucent(self.theme.text, 0.06)),
            (self.columns.chosen, translucent(self.theme.accent, 0.2)),
        ):
            if column is not None:
                left, right = (round(self.x_scale.pixel(edge)) for edge in (column, column + 1))
                painter.fillRect(QRectF(left, 0, right - left, height), colour)

    def write(self, frame: Frame, middle_x: float, middle_y: float, text: str, colour: Colour) -> None:
        """Centred on its column even at the frame's edge, where `Frame.text` would push it into the next."""
        frame.painter.setPen(self.ink(colour))
        frame.painter.drawText(QRectF(middle_x - _WIDEST_PX / 2, middle_y - 7, _WIDEST_PX, 14), CENTRE, text)

    def drag(self, moved: QPointF) -> None:
        self.columns.scroll_by(-moved.x())

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        self.columns.scroll_by(-max(turn.x(), turn.y(), key=abs) / 40 * self.columns.column_px)
