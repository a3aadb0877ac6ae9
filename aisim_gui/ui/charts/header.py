"""The strip above a plot: a title, a remark, a legend and small controls."""

from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QHelpEvent, QPainter, QPaintEvent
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
_MIN_LEGEND_TYPE_PX = 10


class Legend(QWidget):
    """A one-line legend. When it is short of room, it uses smaller type, and then drops entries from the end."""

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
        return QSize(sum(self._widths_px(self.font())), 16)

    def tip_at(self, x_px: float) -> str:
        """Define the term of the entry at this position."""
        for (text, _), width_px in zip(self.entries, self._widths_px(self._fitting_font()), strict=True):
            if (x_px := x_px - width_px) < 0:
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
            painter.setFont(font := self._fitting_font())
            for (text, colour), width in zip(self.entries, self._widths_px(font), strict=True):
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

    def _widths_px(self, font: QFont) -> list[int]:
        return [QFontMetrics(font).horizontalAdvance(text) + _ENTRY_PADDING_PX for text, _ in self.entries]

    def _fitting_font(self) -> QFont:
        font = QFont(self.font())
        while font.pixelSize() > _MIN_LEGEND_TYPE_PX and sum(self._widths_px(font)) > self.width():
            font.setPixelSize(font.pixelSize() - 1)
        return font


def phase_entries(theme: Theme, phases: Iterable[int] = Phase) -> list[tuple[str, str]]:
    return [(Phase(phase).name.lower(), theme.phases[Phase(phase)]) for phase in phases]


class _Remark(ElidedLabel):
    """A remark that drops whole clauses from its end before any word is cut short."""

    def paintEvent(self, event: QPaintEvent) -> None:
        text, area, metrics = self.text(), self.contentsRect(), self.fontMetrics()
        while metrics.horizontalAdvance(text) > area.width() and (end := max(text.rfind(" · "), text.rfind("; "))) > 0:
            text = text[:end]
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(
                area, self.alignment(), metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
            )


class Header(QWidget):
    """The strip above a plot. As room runs out, the remark shrinks first, and then the title and the legend."""

    def __init__(self, before: Sequence[QWidget] = (), after: Sequence[QWidget] = ()) -> None:
        super().__init__()
        self.title, self.remark, self.legend = ElidedLabel(), _Remark("muted"), Legend()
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


def side_by_side(panel: QWidget, *columns: tuple[QWidget, int]) -> QHBoxLayout:
    """Lay out `panel` as a row of columns. Each column is a widget and its share of the width."""
    layout = QHBoxLayout(panel)
    layout.setContentsMargins(6, 3, 6, 0)
    layout.setSpacing(14)
    for column, share in columns:
        layout.addWidget(column, share)
    return layout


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
