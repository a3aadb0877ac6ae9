"""The palette of parts: every node kind by family, and the open file's templates."""

from collections.abc import Sequence

from PySide6.QtCore import QPoint, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QMouseEvent, QPainter, QPixmap, QShowEvent
from PySide6.QtWidgets import QGridLayout, QScrollArea, QSizePolicy, QToolButton, QWidget

from aisim_gui.spec.topology.kinds import FAMILY_OF_KIND, NODE_KINDS
from aisim_gui.study.runs.controller import RunController
from aisim_gui.ui.canvas.shapes import pen
from aisim_gui.ui.widgets.basic import text_label, tooltip
from aisim_gui.ui.widgets.theme import Theme, translucent
from aisim_gui.viewmodel.canvas.tools import Part, Tools

_COLUMNS = 2
_MAX_TEMPLATES = 40
_SWATCH = QSize(14, 12)
_MAX_LABEL_PX = 78


class _PartButton(QToolButton):
    """A button that reports where it is dragged and dropped, in screen coordinates."""

    dragged, dropped = Signal(QPoint), Signal(QPoint)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and not self.rect().contains(event.position().toPoint()):
            self.dragged.emit(event.globalPosition().toPoint())
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and not self.rect().contains(event.position().toPoint()):
            self.dropped.emit(event.globalPosition().toPoint())


class Palette(QScrollArea):
    """A click on a part makes it the part to place. `dragged` and `dropped` give the pointer's place on the screen."""

    dragged, dropped = Signal(QPoint), Signal(QPoint)

    def __init__(self, runs: RunController, tools: Tools, theme: Theme) -> None:
        super().__init__(widgetResizable=True)
        self._runs, self._tools, self._theme = runs, tools, theme
        self.buttons: dict[Part, QToolButton] = {}
        self._shown: object = None
        self.setAccessibleName("Parts")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        runs.chip_changed.connect(self._refresh)
        tools.changed.connect(self._show_part)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _refresh(self) -> None:
        if self.isVisible():
            self.build()

    def build(self) -> None:
        """Make the buttons, unless they are up to date."""
        from aisim_gui.viewmodel.canvas.parts import templates_of

        templates = templates_of(self._runs.chip)[:_MAX_TEMPLATES] if self._runs.chip else ()
        if self._shown == (templates, self._theme):
            return
        self._shown, self.buttons = (templates, self._theme), {}
        grid = QGridLayout(page := QWidget(self.viewport()))
        grid.setContentsMargins(6, 2, 4, 6)
        grid.setSpacing(0)
        if templates:
            self._add_section(
                grid, "Templates in this file", [Part(name, True) for name in templates], self._theme.accent
            )
        for family, colour in self._theme.families.items():
            self._add_section(
                grid, family, [Part(kind) for kind, own in FAMILY_OF_KIND.items() if own == family], colour
            )
        grid.setRowStretch(grid.rowCount(), 1)
        self.setWidget(page)
        self._show_part()

    def _add_section(self, grid: QGridLayout, title: str, parts: Sequence[Part], colour: str) -> None:
        heading, row = text_label(title.upper(), "heading"), grid.rowCount()
        heading.setContentsMargins(5, 6, 0, 1)
        grid.addWidget(heading, row, 0, 1, _COLUMNS)
        icon = _swatch(colour, self.devicePixelRatioF())
        for index, part in enumerate(parts):
            button = self.buttons[part] = self._button(part, icon)
            grid.addWidget(button, row + 1 + index // _COLUMNS, index % _COLUMNS)
            grid.setColumnStretch(index % _COLUMNS, 1)

    def _button(self, part: Part, icon: QIcon) -> QToolButton:
        button = _PartButton()
        label = self.fontMetrics().elidedText(part.name, Qt.TextElideMode.ElideMiddle, _MAX_LABEL_PX)
        button.setText(label.replace("&", "&&"))
        button.setIcon(icon)
        button.setIconSize(_SWATCH)
        button.setCheckable(True)
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        button.setProperty("role", "part")
        button.setCursor(Qt.CursorShape.OpenHandCursor)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.setToolTip(tooltip(part.name, _role_of(part), "Drag it onto the chip, or click it and then the chip."))
        button.clicked.connect(lambda checked: self._tools.choose("select", part if checked else None))
        button.dragged.connect(lambda: self._tools.choose("select", part))
        button.dragged.connect(self.dragged)
        button.dropped.connect(self.dropped)
        return button

    def _show_part(self) -> None:
        for part, button in self.buttons.items():
            button.setChecked(part == self._tools.part)


def _role_of(part: Part) -> str:
    if part.is_template:
        return "Another instance of this template, with its nodes and links."
    kind = NODE_KINDS[part.name]
    roles = {
        "Forwards traffic.": kind.forwards,
        "Relays the host's commands.": kind.relays_host_commands,
        "Holds data, at physical addresses.": kind.is_memory,
        "Starts transfers.": kind.sends,
        "Is a rank in collectives.": kind.is_accelerator,
        "Runs kernels.": kind.computes,
    }
    return " ".join(role for role, plays in roles.items() if plays) or "Is an end of transfers only."


def _swatch(colour: str, ratio: float) -> QIcon:
    picture = QPixmap(_SWATCH * ratio)
    picture.setDevicePixelRatio(ratio)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(colour))
        painter.setBrush(translucent(colour, 0.45))
        painter.drawRoundedRect(QRectF(0.5, 0.5, _SWATCH.width() - 3, _SWATCH.height() - 1), 2, 2)
    return QIcon(picture)
