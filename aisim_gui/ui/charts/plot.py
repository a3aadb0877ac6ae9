"""The base class of every plot: two axes, a data area, and a message to show when there is no data."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QRegion, QWheelEvent
from PySide6.QtWidgets import QApplication, QGraphicsGridLayout, QGraphicsWidget, QScrollBar, QSizePolicy, QToolTip

from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.figure_parts import heading_of, legend_of, paint_axis_titles, recoloured
from aisim_gui.ui.charts.primitives import CENTRE, Colour, Frame, Scale, Span
from aisim_gui.ui.widgets.figure import Figure, FigureData, Subject
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme

_FIGURE_ZOOM = 1.45  # turns a plot's 11-pixel type into 16 points
_FIGURE_PIXEL_RATIO = 3.0


class _DataItem(QGraphicsWidget):
    """The one graphics item that draws all of a plot's data. It covers the view box, and so paints in pixels."""

    def __init__(self, view: pg.ViewBox, draw: Callable[[QPainter], None]) -> None:
        super().__init__(view)
        self._draw = draw

    def paint(self, painter: QPainter, *_: object) -> None:
        try:
            self._draw(painter)
        except Exception as error:
            # PySide 6.12 on Python 3.11 crashes on some exceptions that escape an override, which hides the error.
            sys.excepthook(type(error), error, error.__traceback__)


class Plot(pg.GraphicsView):
    """A themed plot. A subclass overrides `draw`, and any of `tip_at`, `click`, `double_click` and `drag`.

    Points are in pixels from the top left of the data area, so a point over the left axis has a negative x.

    To export as a figure, a subclass overrides `figure_data`, and gives each numeric axis a `title`. The figure takes
    its title, subtitle and legend from the header above the plot. `figure_title` replaces the header's title.
    """

    figure_title = ""
    figure_subject: Subject | None = None
    is_accessory = False  # the plot is exported only as a part of its panel's figure
    in_figure = False  # whether the plot is laid out for a figure at this moment

    def __init__(self, theme: Theme, bottom: Axis, left: Axis) -> None:
        view = pg.ViewBox(enableMenu=False, enableMouse=False, defaultPadding=0)
        super().__init__()
        # A PlotItem would build a menu and two more axes, and add a tenth of a second to start-up.
        self._contents = QGraphicsWidget()
        self.grid = QGraphicsGridLayout(self._contents)
        self.grid.setSpacing(0)
        for item, row, column in ((left, 0, 0), (view, 0, 1), (bottom, 1, 1)):
            self.grid.addItem(item, row, column)
        self.grid.setRowStretchFactor(0, 100)
        self.grid.setColumnStretchFactor(1, 100)
        view.setZValue(-100)
        left.view = bottom.view = view
        self.setCentralItem(self._contents)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.view, self.bottom, self.left = view, bottom, left
        self.message = ""
        self._stop_index = -1
        self.exposed = QRegion()  # the region that is being repainted
        self._pressed_at: QPointF | None = None
        # The current drag: its start, its latest position, and the modifier keys held at its start.
        self.dragged_from: QPointF | None = None
        self.dragged_to, self.drag_keys = QPointF(), Qt.KeyboardModifier.NoModifier
        self._data_item = _DataItem(view, self._draw_data)
        view.disableAutoRange()
        view.sigResized.connect(self.fit_to_view)
        self.grid.setContentsMargins(0, 7, 4, 0)
        # The plot requests its own repaints. Otherwise the scene would repaint again after each change of range.
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.setCacheMode(self.CacheModeFlag.CacheNone)  # a plain background is quicker to fill than to copy
        self.setMinimumSize(80, 20)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        # The window handles dropped files, and opens them.
        self.setAcceptDrops(False)
        self.set_theme(theme)

    def draw(self, frame: Frame) -> None:
        raise NotImplementedError

    def tip_at(self, point: QPointF) -> str:
        """Return the tooltip for a point, as markup from `tooltip`, or "" for no tooltip."""
        return ""

    def click(self, point: QPointF) -> None:
        pass

    def double_click(self, point: QPointF) -> None:
        self.click(point)

    def drag(self, moved: QPointF) -> None:
        pass

    def stops(self) -> list[tuple[float, float]]:
        """Return the (x, y) values that Left and Right step through when the plot has focus. Enter clicks there."""
        return []

    def drop(self) -> None:
        """Handle the end of a drag."""

    def hover(self, point: QPointF | None) -> None:
        pass

    def figure(self, theme: Theme) -> Figure | None:
        if self.message:
            return None
        return Figure(
            *self.figure_heading(),
            partial(self._paint_figure, theme),
            self.figure_data()[0],
            lambda: self.figure_data()[1],
            self.figure_legend(theme),
            subject=self.figure_subject,
        )

    def figure_heading(self) -> tuple[str, str]:
        """Return the figure's title and subtitle."""
        title, subtitle = heading_of(self)
        return self.figure_title or title, subtitle

    def figure_legend(self, theme: Theme) -> Sequence[tuple[str, str]]:
        return legend_of(self, self.theme, theme)

    def figure_data(self) -> FigureData:
        """Return the names of the CSV's columns, with their units, and its rows. A generator of rows costs nothing."""
        return (), ()

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self._font = self.bottom.tick_font = self.left.tick_font = ui_font(theme.type_px(11))
        self.left.set_type_scale(theme.type_scale)
        self.bottom.colour = self.left.colour = QColor(theme.muted)
        self.setBackground(theme.panel)
        self.redraw()

    def set_message(self, message: str) -> None:
        """Show a plain-text message instead of the plot. An empty message shows the plot again."""
        self.message = message
        # setVisible would not work here: an axis that is resized while hidden takes no room afterwards.
        self._contents.setOpacity(0 if message else 1)
        self.redraw()

    def forget_run(self) -> None:
        """Drop the `result` that a subclass last drew. The plot must not draw again until it has another."""
        self.__dict__.pop("result", None)

    def set_ranges(self, x: Span | None = None, y: Span | None = None) -> None:
        """Set the ranges of the axes. They are in the data's own units, even on a logarithmic axis."""
        for axis, span, set_range in ((self.bottom, x, self.view.setXRange), (self.left, y, self.view.setYRange)):
            if span is not None:
                set_range(*(map(math.log10, span) if axis.log else span), padding=0)
        unchanged_px = int(self.view.scenePos().x()) if y is None else 0
        self.viewport().update(self.viewport().rect().adjusted(unchanged_px, 0, 0, 0))

    def redraw(self) -> None:
        self.viewport().update()

    def fit_to_view(self) -> None:
        """Lay out the plot again. This is called whenever the data area changes size."""
        self._data_item.setGeometry(self.view.rect())
        self.redraw()

    @property
    def x_scale(self) -> Scale:
        return self.bottom.to_pixels()

    @property
    def y_scale(self) -> Scale:
        return self.left.to_pixels()

    def position_of(self, x: float, y: float) -> QPoint:
        """Return the position in the viewport of a pair of values."""
        corner: QPointF = self.view.scenePos()
        return (corner + QPointF(self.x_scale.pixel(x), self.y_scale.pixel(y))).toPoint()

    def draw_grid(self, frame: Frame, vertical: bool = True, horizontal: bool = True) -> None:
        if vertical:
            x = np.minimum(frame.x.pixels(self.bottom.ticks()), frame.width - 1)
            frame.fill(x, 0, x + 1, frame.height, self.theme.grid)
        if horizontal:
            y = frame.y.pixels(self.left.ticks())
            frame.fill(0, y, frame.width, y + 1, self.theme.grid)
        frame.fill(0, frame.height - 1, frame.width, frame.height, self.theme.border)

    def sizeHint(self) -> QSize:
        return QSize(240, 140)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.exposed = event.region()
        super().paintEvent(event)
        if self.hasFocus():
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(self.theme.accent))
                painter.drawRect(self.viewport().rect().adjusted(0, 0, -1, -1))
                if 0 <= self._stop_index < len(stops := self.stops()):
                    painter.drawEllipse(self.position_of(*stops[self._stop_index]), 9, 9)
        if self.message:
            with QPainter(self.viewport()) as painter:
                painter.setFont(ui_font(self.theme.type_px(12)))
                painter.setPen(QColor(self.theme.muted))
                area = QRectF(self.viewport().rect()).adjusted(16, 0, -16, -12)
                painter.drawText(area, CENTRE | Qt.TextFlag.TextWordWrap, self.message)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        stops, direction = self.stops(), (event.key() == Qt.Key.Key_Right) - (event.key() == Qt.Key.Key_Left)
        if stops and (direction or event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)):
            self._stop_index = min(max(self._stop_index + direction, 0), len(stops) - 1)
            point = QPointF(
                self.x_scale.pixel(stops[self._stop_index][0]), self.y_scale.pixel(stops[self._stop_index][1])
            )
            QToolTip.showText(self.mapToGlobal(self.position_of(*stops[self._stop_index])), self.tip_at(point), self)
            self.redraw()
            if not direction:
                self.click(point)
        else:
            event.ignore()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.redraw()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.redraw()

    # The scene never sees the mouse: it has one item, and pyqtgraph's own gestures are not wanted.

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not self.message:
            self._pressed_at, self.dragged_from, self.drag_keys = self.point_of(event), None, event.modifiers()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self.point_of(event)
        if self._pressed_at is not None:
            moved = point - self._pressed_at
            if self.dragged_from is not None or moved.manhattanLength() >= QApplication.startDragDistance():
                self.dragged_from = self._pressed_at if self.dragged_from is None else self.dragged_from
                self._pressed_at = self.dragged_to = point
                QToolTip.hideText()
                self.drag(moved)
        elif not self.message:
            tip = self.tip_at(point)
            self.hover(point)
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if tip else Qt.CursorShape.ArrowCursor)
            QToolTip.showText(event.globalPosition().toPoint(), tip, self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            was_pressed, self._pressed_at = self._pressed_at is not None, None
            if self.dragged_from is not None:
                self.dragged_from = None
                self.drop()
            elif was_pressed:
                self.click(self.point_of(event))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not self.message:
            self.double_click(self.point_of(event))

    def viewportEvent(self, event: QEvent) -> bool:
        # When the pointer rests, the scene would replace our tooltip with the empty tooltip of its items.
        return event.type() == QEvent.Type.ToolTip or bool(super().viewportEvent(event))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def leaveEvent(self, event: QEvent) -> None:
        self.hover(None)

    def point_of(self, event: QMouseEvent | QWheelEvent) -> QPointF:
        corner: QPointF = self.view.scenePos()
        return event.position() - corner

    def _draw_data(self, painter: QPainter) -> None:
        painter.setFont(self._font)
        pixel_ratio = _FIGURE_PIXEL_RATIO if self.in_figure else self.devicePixelRatioF()
        self.draw(Frame(painter, self.x_scale, self.y_scale, pixel_ratio, self.in_figure))

    def _paint_figure(self, theme: Theme, painter: QPainter, area: QRectF) -> None:
        if self.message:  # the plot has been emptied since its figure was taken
            return
        area = paint_axis_titles(painter, area, self.bottom, self.left, theme)
        painter.save()
        painter.translate(area.topLeft())
        painter.scale(_FIGURE_ZOOM, _FIGURE_ZOOM)
        with self._laid_out_for_figure(theme, (area.size() / _FIGURE_ZOOM).toSize()):
            for item in (self.view, self.left, self.bottom):
                painter.save()
                painter.translate(item.scenePos())
                if item is self.view:
                    painter.setClipRect(item.rect())
                    self._draw_data(painter)
                else:
                    item.paint(painter)
                painter.restore()
        painter.restore()

    def themed(self, colours: Sequence[Colour]) -> Sequence[Colour]:
        """Return the colours to draw with, given those that a panel chose. They differ only in a figure."""
        return recoloured(colours, self._screen_theme, self.theme) if self.in_figure else colours

    @contextmanager
    def _laid_out_for_figure(self, theme: Theme, size: QSize) -> Iterator[None]:
        """Give the plot a figure's size and theme for a moment. No event runs meanwhile, so the screen is unchanged."""
        own_theme, own_size, limits = self.theme, self.size(), (self.minimumSize(), self.maximumSize())
        scrolled = {bar: bar.value() for bar in self.findChildren(QScrollBar)}
        captions = self.bottom.caption, self.left.caption
        self.hover(None)
        self._screen_theme = own_theme
        try:
            self.in_figure, self.bottom.caption, self.left.caption = True, "", ""
            self.setFixedSize(size)
            self._settle(theme)
            self.exposed = QRegion(self.rect())
            yield
        finally:
            self.in_figure, (self.bottom.caption, self.left.caption) = False, captions
            self.setMinimumSize(limits[0])
            self.setMaximumSize(limits[1])
            self.resize(own_size)
            self._settle(own_theme)
            for bar, value in scrolled.items():
                bar.setValue(value)

    def _settle(self, theme: Theme) -> None:
        self.set_theme(theme)
        for _ in range(2):  # an axis may change its width to suit the first pass
            self.grid.activate()
            self.fit_to_view()
