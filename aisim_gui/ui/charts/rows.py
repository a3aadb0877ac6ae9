"""A scrolling plot of labelled rows. It asks only for the rows in view, so it handles any number of rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QScrollBar

from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import LEFT, RIGHT, Frame
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended, translucent

_MIN_NAME_PX = 80  # a label's note is left out before its name is cut shorter than this
INDENT_PX = 14
MIN_LABELLED_ROW_PX = 12
# In a short plot, dense rows shrink until this many are in view, but not below the height that a label needs.
_DENSE_ROWS, _DENSE_ROW_PX = 15, 14
_SCROLL_BAR_PX = 10
_FIGURE_LABEL_SHARE = 0.33


@dataclass(frozen=True)
class RowLabel:
    """A row's label, in plain text. `note` is shown at the right.

    `unfolded` is the state of the row's disclosure triangle, or None if the row has no triangle.
    """

    text: str
    note: str = ""
    depth: int = 0
    unfolded: bool | None = None
    strong: bool = False
    faint: bool = False
    mark: str = ""  # the colour of a bar at the label's left edge


class LabelAxis(Axis):
    """The gutter to the left of the rows, which holds their labels."""

    def __init__(self) -> None:
        super().__init__("left")
        self.draw: Callable[[QPainter, float], None] | None = None

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.draw:
            painter.setClipRect(self.rect())
            self.draw(painter, self.size().width())


class RowPlot(Plot):
    """A plot of labelled rows. A subclass overrides `label_of` and `draw_rows`.

    Row r lies between y = r and y = r + 1, and row 0 is at the top.
    """

    is_dense = False
    max_row_px = 32
    row_count = 0

    def __init__(
        self, theme: Theme, bottom: Axis, row_px: float = 20, label_share: float = 0.36, max_label_px: int = 330
    ) -> None:
        labels = LabelAxis()
        super().__init__(theme, bottom, labels)
        self.chosen_row: int | None = None
        self.scroll_bar = QScrollBar(Qt.Orientation.Vertical, self)
        self._usual_row_px = row_px
        self._squeezed = False
        self._label_share, self._max_label_px = label_share, max_label_px
        self._hovered_row: int | None = None
        labels.draw = self._draw_labels
        self.view.invertY()
        self.grid.setContentsMargins(0, 2, _SCROLL_BAR_PX + 2, 0)
        self.scroll_bar.valueChanged.connect(self._show_scrolled_rows)
        self.scroll_bar.hide()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def set_theme(self, theme: Theme) -> None:
        self._label_fonts = ui_font(theme.type_px(11)), ui_font(theme.type_px(11), bold=True)
        super().set_theme(theme)
        if self.row_count:  # larger type needs taller rows
            self._lay_out_rows()

    def activate(self, row: int) -> None:
        """Handle Enter on a row, by clicking the row's triangle, or the start of its label if it has none."""
        self.click(
            QPointF(self.label_of(row).depth * INDENT_PX + 4 - self.left.size().width(), self.y_scale.pixel(row + 0.5))
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Treat Up and Down as a click on the label of the row above or below."""
        row = self._hovered_row if self._hovered_row is not None else self.chosen_row
        direction = (event.key() == Qt.Key.Key_Down) - (event.key() == Qt.Key.Key_Up)
        if direction and self.row_count:
            row = 0 if row is None else min(max(row + direction, 0), self.row_count - 1)
            self.scroll_to(row)
            self.hover(point := QPointF(-2, self.y_scale.pixel(row + 0.5)))
            self.click(point)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and row is not None and row < self.row_count:
            self.activate(row)
        else:
            event.ignore()

    def label_of(self, row: int) -> RowLabel:
        raise NotImplementedError

    def draw_rows(self, frame: Frame) -> None:
        raise NotImplementedError

    @property
    def _row_px(self) -> float:
        """The height of a row when there are more rows than fit."""
        usual_px, least_px = self.theme.type_px(round(self._usual_row_px)), self.theme.type_px(_DENSE_ROW_PX)
        if not self.is_dense:
            return usual_px
        height_px: float = self.view.height()
        wanted_px = least_px if self.in_figure else max(min(height_px // _DENSE_ROWS, usual_px), least_px)
        # A whole number of rows fills the plot, since a row that is cut off has no label.
        return height_px / (height_px // wanted_px) if height_px >= wanted_px else wanted_px

    @property
    def row_px(self) -> float:
        """The height of a row. When there are few rows, they grow to fill the plot."""
        fitting_px: float = max(self.view.height(), 1) / max(self.row_count, 1)  # in a resize, the axis lags the view
        if self._squeezed and fitting_px < self._row_px:
            return fitting_px
        return max(min(math.floor(fitting_px), self.max_row_px), self._row_px)

    @property
    def rows_per_page(self) -> int:
        """The number of rows that fit when they are not squeezed."""
        return int(self.y_scale.length_px / self._row_px + 1e-6)

    def set_rows(self, count: int) -> None:
        self.row_count = count
        self._lay_out_rows()

    def squeeze(self, squeezed: bool) -> None:
        """Turn squeezing on or off. Squeezed rows become thin enough for all of them to be in view."""
        self._squeezed = squeezed
        self._lay_out_rows()

    def set_message(self, message: str) -> None:
        super().set_message(message)
        if message:
            self.set_rows(0)

    def forget_run(self) -> None:
        super().forget_run()
        self.chosen_row = None
        self.set_rows(0)

    def rows_in_view(self) -> range:
        scale = self.y_scale
        return range(max(math.floor(scale.first + 1e-6), 0), min(math.ceil(scale.last - 1e-6), self.row_count))

    def row_at(self, point: QPointF) -> int | None:
        row = math.floor(self.y_scale.value(point.y()))
        return row if 0 <= point.y() < self.y_scale.length_px and 0 <= row < self.row_count else None

    def scroll_to(self, row: int) -> None:
        """Scroll a row into view, unless it is wholly in view already."""
        scale = self.y_scale
        if row < scale.first or row + 1 > scale.last:
            self.scroll_bar.setValue(round((row - (scale.last - scale.first) // 3) * self.row_px))

    def is_on_triangle(self, point: QPointF, row: int) -> bool:
        label = self.label_of(row)
        from_left_px = point.x() + self.left.size().width() - label.depth * INDENT_PX
        return label.unfolded is not None and self.row_px >= MIN_LABELLED_ROW_PX and from_left_px < INDENT_PX + 8

    def draw(self, frame: Frame) -> None:
        self.draw_grid(frame, horizontal=False)
        self._draw_highlights(frame.painter, frame.width)
        self.draw_rows(frame)

    def hover(self, point: QPointF | None) -> None:
        row = None if point is None else self.row_at(point)
        if row != self._hovered_row:
            for each in (self._hovered_row, row):
                if each is not None:
                    top = self.position_of(0, each).y()
                    self.viewport().update(0, top - 1, self.viewport().width(), math.ceil(max(self.row_px, 2)) + 3)
            self._hovered_row = row

    def drag(self, moved: QPointF) -> None:
        self.scroll_bar.setValue(self.scroll_bar.value() - round(moved.y()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.scroll_bar.setValue(round((self.y_scale.first - event.angleDelta().y() / 40) * self.row_px))

    def fit_to_view(self) -> None:
        super().fit_to_view()
        share = max(self._label_share, _FIGURE_LABEL_SHARE) if self.in_figure else self._label_share
        label_px = min(round(self.viewport().width() * share), self._max_label_px)
        if label_px != self.left.thickness_px:
            self.left.set_thickness(label_px)
        self.scroll_bar.setGeometry(self.width() - _SCROLL_BAR_PX, 2, _SCROLL_BAR_PX, int(self.view.height()))
        was_at_bottom = 0 < self.scroll_bar.value() == self.scroll_bar.maximum()
        self._lay_out_rows()
        if was_at_bottom:
            self.scroll_bar.setValue(self.scroll_bar.maximum())

    def _lay_out_rows(self) -> None:
        height_px = self.view.height()
        self.scroll_bar.setRange(0, max(round(self.row_count * self.row_px - height_px), 0))
        self.scroll_bar.setPageStep(int(height_px))
        self.scroll_bar.setSingleStep(round(self._row_px))
        self.scroll_bar.setVisible(self.scroll_bar.maximum() > 0)
        self._show_scrolled_rows()

    def _show_scrolled_rows(self) -> None:
        top_px: float = self.scroll_bar.value()
        if self.row_px > 1 and abs((whole_px := round(top_px / self.row_px) * self.row_px) - top_px) <= 0.5:
            top_px = whole_px  # the bar counts whole pixels, and a row's height may be a fraction
        self.set_ranges(y=(top_px / self.row_px, (top_px + max(self.view.height(), 1)) / self.row_px))

    def _draw_highlights(self, painter: QPainter, width: float) -> None:
        for row, colour in (
            (self._hovered_row, translucent(self.theme.text, 0.06)),
            (self.chosen_row, translucent(self.theme.accent, 0.2)),
        ):
            if row is not None and row in self.rows_in_view() and not self.in_figure:
                painter.fillRect(QRectF(0, round(self.y_scale.pixel(row)), width, max(self.row_px, 2)), colour)

    def _draw_labels(self, painter: QPainter, width: float) -> None:
        self._draw_highlights(painter, width)
        rows, scale = self.rows_in_view(), self.y_scale
        # When rows are too thin to have a label each, only every nth row is labelled.
        stride = 1 if self.row_px >= MIN_LABELLED_ROW_PX else math.ceil(20 / self.row_px)
        for row in rows[stride // 2 :: stride]:
            middle = scale.pixel(row + 0.5)
            beside_chosen = self.chosen_row is not None and abs(row - self.chosen_row) < stride * 0.7
            if 5 <= middle <= scale.length_px - 5 and (stride == 1 or not beside_chosen):
                self._draw_label(painter, row, QRectF(4, round(middle) - 8, width - 12, 16))
        if stride > 1 and self.chosen_row is not None:
            middle = min(max(scale.pixel(self.chosen_row + 0.5), 7), scale.length_px - 7)
            self._draw_label(painter, self.chosen_row, QRectF(4, round(middle) - 8, width - 12, 16))

    def _draw_label(self, painter: QPainter, row: int, area: QRectF) -> None:
        if not self.exposed.intersects(area.translated(self.left.scenePos()).toAlignedRect()):
            return
        label, theme = self.label_of(row), self.theme
        faint = blended(theme.muted, theme.panel, 0.7)
        if label.mark:
            height_px = min(self.row_px, area.height()) - 2
            painter.fillRect(QRectF(0, area.center().y() - height_px / 2, 3, height_px), QColor(label.mark))
        area.setLeft(area.left() + label.depth * INDENT_PX)
        if label.unfolded is not None and self.row_px >= MIN_LABELLED_ROW_PX and not self.in_figure:
            corners = ((-4, -2), (4, -2), (0, 3)) if label.unfolded else ((-2, -4), (-2, 4), (3, 0))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.accent))
            painter.drawPolygon([QPointF(area.left() + 6 + x, area.center().y() + y) for x, y in corners])
        area.setLeft(area.left() + self.label_inset_px)
        painter.setFont(self._label_fonts[label.strong or row == self.chosen_row])
        metrics = painter.fontMetrics()
        note_px = metrics.horizontalAdvance(label.note) + 8
        name_px = max(area.width() * 0.4, min(metrics.horizontalAdvance(label.text), _MIN_NAME_PX))
        if label.note and note_px + name_px < area.width():
            painter.setPen(faint if label.faint else QColor(theme.muted))
            painter.drawText(area, RIGHT, label.note)
            area.setWidth(area.width() - note_px)
        painter.setPen(faint if label.faint else QColor(theme.text))
        painter.drawText(area, LEFT, metrics.elidedText(label.text, Qt.TextElideMode.ElideMiddle, int(area.width())))

    @property
    def label_inset_px(self) -> int:
        """The space before a label. A plot with disclosure triangles needs more."""
        return 2
