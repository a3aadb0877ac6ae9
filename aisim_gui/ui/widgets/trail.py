"""A breadcrumb of named levels."""

from collections.abc import Mapping
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QLabel, QToolButton, QWidget

from aisim_gui.ui.widgets.basic import text_button, text_label
from aisim_gui.ui.widgets.styling import ui_font

_MAX_NAME_PX, _PADDING_PX = 340, 20
_Level = TypeVar("_Level", bound=int)


class Trail(QWidget):
    """A button for each of so many `levels`. The last one on show is the present level, and the others are links."""

    chosen = Signal(int)

    def __init__(self, levels: int) -> None:
        super().__init__()
        self.crumbs: list[QToolButton] = [text_button("", partial(self.chosen.emit, each)) for each in range(levels)]
        self._arrows: list[QLabel] = [text_label("›", "muted") for _ in range(levels)]
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        for crumb, arrow in zip(self.crumbs, self._arrows, strict=True):
            row.addWidget(crumb)
            row.addWidget(arrow)

    def show_names(self, names: Mapping[_Level, str], type_px: int) -> None:
        by_number = {int(level): name for level, name in names.items()}
        for level, (crumb, arrow) in enumerate(zip(self.crumbs, self._arrows, strict=True)):
            is_link = level in by_number and level < max(by_number)
            crumb.setVisible(level in by_number)
            arrow.setVisible(is_link)
            crumb.setFont(ui_font(type_px, bold=not is_link))
            crumb.setStyleSheet("QToolButton { color: palette(link); }" * is_link)
            crumb.setCursor(Qt.CursorShape.PointingHandCursor if is_link else Qt.CursorShape.ArrowCursor)
            name = crumb.fontMetrics().elidedText(by_number.get(level, ""), Qt.TextElideMode.ElideMiddle, _MAX_NAME_PX)
            crumb.setText(name.replace("&", "&&"))
            # A button keeps its size hint through a change of font, and would then cut the name short.
            crumb.setMinimumWidth(crumb.fontMetrics().horizontalAdvance(name) + _PADDING_PX)
