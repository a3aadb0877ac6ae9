"""The strip above a plot: a title, a remark, a legend and small controls."""

from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QToolButton, QToolTip, QVBoxLayout, QWidget

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.ui.charts.primitives import LEFT
from aisim_gui.ui.widgets.basic import ElidedLabel, tooltip
from aisim_gui.ui.widgets.glossary import term_tip
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme

_SWATCH_PX = 9
_ENTRY_PADDING_PX = _SWATCH_PX + 14
_HEIGHT_PX = 24


class Legend(QWidget):
    """A one-line legend. When it is short of room, it drops whole entries from the end."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[tuple[str, str]] = []
        self._diamond_colour = ""
        self.setFont(ui_font(11))
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)

    def set_entries(self, entries: Sequence[tuple[str, str]], diamond: str = "") -> None:
        """Show these (plain text, colour) pairs. An entry whose colour is `diamond` gets a diamond as its swatch."""
        self._diamond_colour = diamond
        if list(entries) != self.entries:
            self.entries = list(entries)
            self.updateGeometry()
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(sum(self._width_of(text) for text, _ in self.entries), 16)

    def tip_at(self, x_px: float) -> str:
        """Define the term of the entry at this position."""
        for text, _ in self.entries:
            if (x_px := x_px - self._width_of(text)) < 0:
                return term_tip(text)
        return ""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and not self.toolTip():
            QToolTip.showText(event.globalPos(), self.tip_at(event.x()), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            left, top = 0, (self.height() - _SWATCH_PX) // 2
            for text, colour in self.entries:
                width = self._width_of(text)
                if left + width > self.width():
                    break
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(colour))
                swatch = QRectF(left + 6, top, _SWATCH_PX, _SWATCH_PX)
                if colour == self._diamond_colour:
                    corners = (-5, 0), (0, -5), (5, 0), (0, 5)
                    painter.drawPolygon([swatch.center() + QPointF(*corner) for corner in corners])
                else:
                    painter.drawRoundedRect(swatch, 2, 2)
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(QRectF(left + _SWATCH_PX + 10, 0, width, self.height()), LEFT, text)
                left += width

    def _width_of(self, text: str) -> int:
        return self.fontMetrics().horizontalAdvance(text) + _ENTRY_PADDING_PX


def phase_entries(theme: Theme, phases: Iterable[int] = Phase) -> list[tuple[str, str]]:
    return [(Phase(phase).name.lower(), theme.phases[Phase(phase)]) for phase in phases]


class Header(QWidget):
    """The strip above a plot. As room runs out, the remark shrinks first, and then the title and the legend."""

    def __init__(self, before: Sequence[QWidget] = (), after: Sequence[QWidget] = ()) -> None:
        super().__init__()
        self.title, self.remark, self.legend = ElidedLabel(), ElidedLabel("muted"), Legend()
        self.title.setFont(ui_font(12, bold=True))
        self.remark.setFont(ui_font(11))
        self.remark.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setFixedHeight(_HEIGHT_PX)
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 0, 4, 0)
        row.setSpacing(3)
        for widget in (*before, self.title):
            row.addWidget(widget)
        row.addSpacing(6)
        row.addWidget(self.remark, 1)
        for widget in (self.legend, *after):
            row.addWidget(widget)

    def set_text(self, title: str, remark: str = "") -> None:
        self.title.setText(title)
        self.title.setVisible(bool(title))
        self.title.setToolTip(term_tip(title))
        self.remark.setText(remark)
        self.remark.setToolTip(tooltip(title, remark) if title else tooltip(remark))


def with_header(header: Header, plot: QWidget) -> QWidget:
    """Put a plot under its header. The layout alone sets the width, so new text never resizes the plot."""
    column = QWidget()
    column.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    column.setMinimumWidth(80)
    layout = QVBoxLayout(column)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    layout.addWidget(header)
    layout.addWidget(plot, 1)
    return column


def side_by_side(panel: QWidget, *columns: tuple[QWidget, int]) -> None:
    """Lay out `panel` as a row of columns. Each column is a widget and its share of the width."""
    layout = QHBoxLayout(panel)
    layout.setContentsMargins(6, 3, 6, 0)
    layout.setSpacing(14)
    for column, share in columns:
        layout.addWidget(column, share)


def small_button(text: str, tip: str, action: Callable[[], None], checkable: bool = False) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setFont(ui_font(11))
    button.setCheckable(checkable)
    # The outline tells the button from the legend beside it. A translucent grey suits both themes.
    button.setStyleSheet("QToolButton { border: 1px solid rgba(128, 140, 160, 80); padding: 0 5px; }")
    button.setFixedHeight(_HEIGHT_PX - 4)
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.clicked.connect(lambda: action())
    return button
