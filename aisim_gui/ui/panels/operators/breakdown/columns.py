"""The state that the breakdown's plots share, and their base classes. Each operator has one column."""

import math
from collections.abc import Iterator

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QWheelEvent
from PySide6.QtWidgets import QScrollBar

from aisim_gui.experiments.operator_pricing import OperatorRow
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import CENTRE, Colour, Frame
from aisim_gui.ui.panels.operators.wording import operator_tip
from aisim_gui.ui.widgets.theme import Theme, blended, translucent

GUTTER_PX = 60
_MIN_COLUMN_PX, _MAX_COLUMN_PX = 62, 220
# A long list scrolls anyway and tends to have long names, so its columns are wider.
_LONG_LIST_COLUMN_PX, _MAX_SHORT_LIST = 110, 24


class Columns(QObject):
    """The operators in display order, and their scroll position. `chosen` and `hovered` index `operators`."""

    operators_changed = Signal()
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.operators: tuple[OperatorRow, ...] = ()
        self.slowest: OperatorRow | None = None
        self.chosen: int | None = None
        self.hovered: int | None = None
        self.out_of_date = False
        self.scroll_bar = QScrollBar(Qt.Orientation.Horizontal)
        self.scroll_bar.valueChanged.connect(self.changed)
        self._width_px = 1.0

    @property
    def chosen_operator(self) -> OperatorRow | None:
        return None if self.chosen is None else self.operators[self.chosen]

    @property
    def column_px(self) -> float:
        count = len(self.operators) or 1
        narrowest_px = _MIN_COLUMN_PX if count <= _MAX_SHORT_LIST else _LONG_LIST_COLUMN_PX
        return min(self._width_px / min(count, max(self._width_px // narrowest_px, 1)), _MAX_COLUMN_PX)

    def set_operators(self, operators: tuple[OperatorRow, ...]) -> None:
        """Replace the operators. The chosen operator stays chosen, even if its position or price has changed."""
        rearranged = [operator.name for operator in operators] != [operator.name for operator in self.operators]
        before, self.operators, self.chosen, self.hovered = self.chosen_operator, operators, None, None
        if before is not None:
            same_name = [column for column, operator in enumerate(operators) if operator.name == before.name]
            self.chosen = min(
                same_name, key=lambda column: abs(operators[column].position - before.position), default=None
            )
        self.slowest = max(operators, key=lambda operator: operator.share, default=None)
        self.operators_changed.emit()
        self._lay_out()
        if rearranged:
            self.scroll_bar.setValue(0)
            self._reveal_chosen()

    def set_width(self, width_px: float) -> None:
        self._width_px = max(width_px, 1.0)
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
            self.scroll_by(min(left_px, 0) + max(left_px + self.column_px - self._width_px, 0))

    def _lay_out(self) -> None:
        bar = self.scroll_bar
        bar.setRange(0, max(round(len(self.operators) * self.column_px - self._width_px), 0))
        bar.setPageStep(int(self._width_px))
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

    def faded_if_stale(self, colour: Colour) -> QColor:
        """Return the colour, faded if the prices no longer match the controls."""
        return blended(colour, self.theme.panel, 0.5 if self.columns.out_of_date else 1.0)

    def tip_at(self, point: QPointF) -> str:
        column = self.column_at(point)
        return "" if column is None else operator_tip(self.columns.operators[column])

    def click(self, point: QPointF) -> None:
        column = self.column_at(point)
        self.columns.choose(None if column == self.columns.chosen else column)

    def double_click(self, point: QPointF) -> None:
        self.columns.choose(self.column_at(point))

    def hover(self, point: QPointF | None) -> None:
        self.columns.hover(None if point is None else self.column_at(point))


class ColumnPlot(OperatorPlot):
    """A plot in which column c lies between x = c and x = c + 1. It draws only the visible columns."""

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
        """Yield each visible column, its operator, and the pixel of its centre."""
        scale, operators = self.x_scale, self.columns.operators
        for column in range(max(math.floor(scale.first), 0), min(math.ceil(scale.last), len(operators))):
            yield column, operators[column], scale.pixel(column + 0.5)

    def column_at(self, point: QPointF) -> int | None:
        column = math.floor(self.x_scale.value(point.x()))
        return column if point.x() >= 0 and 0 <= column < len(self.columns.operators) else None

    def draw_bands(self, painter: QPainter, height: float) -> None:
        for column, colour in (
            (self.columns.hovered, translucent(self.theme.text, 0.06)),
            (self.columns.chosen, translucent(self.theme.accent, 0.2)),
        ):
            if column is not None:
                left, right = (round(self.x_scale.pixel(edge)) for edge in (column, column + 1))
                painter.fillRect(QRectF(left, 0, right - left, height), colour)

    def draw_centred(self, frame: Frame, middle_x: float, middle_y: float, text: str, colour: Colour) -> None:
        """Draw text centred on a column. Near an edge, `Frame.text` would shift the text into the next column."""
        frame.painter.setPen(self.faded_if_stale(colour))
        frame.painter.drawText(QRectF(middle_x - _MAX_COLUMN_PX / 2, middle_y - 7, _MAX_COLUMN_PX, 14), CENTRE, text)

    def drag(self, moved: QPointF) -> None:
        self.columns.scroll_by(-moved.x())

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        self.columns.scroll_by(-max(turn.x(), turn.y(), key=abs) / 40 * self.columns.column_px)
