"""The strip above the canvas, with the tools and a hint of what to do next."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QToolButton, QWidget

from aisim_gui.ui.widgets.basic import ElidedLabel, text_button, tooltip
from aisim_gui.ui.widgets.styling import ICONS
from aisim_gui.viewmodel.canvas.tools import TOOLS, Tool, Tools


class ToolStrip(QFrame):
    def __init__(self, tools: Tools) -> None:
        super().__init__()
        self._tools = tools
        self.setProperty("role", "tools")
        self.buttons = {tool: self._button(tool) for tool in TOOLS}
        self.hint = ElidedLabel("muted")
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.hint.setContentsMargins(10, 0, 4, 0)
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(6, 3, 6, 3)
        self._row.setSpacing(2)
        for button in self.buttons.values():
            self._row.addWidget(button)
        self._row.addWidget(self.hint, 1)
        tools.changed.connect(self._show_tool)
        tools.hint_changed.connect(self._show_hint)
        self._show_tool()
        self._show_hint()

    def add_widget(self, widget: QWidget, stretch: int = 0) -> None:
        """Add a widget at the right end. The hint gives way to it."""
        self._row.addWidget(widget, stretch)

    def _button(self, tool: Tool) -> QToolButton:
        spec = TOOLS[tool]
        button = text_button(spec.title, partial(self._choose, tool))
        button.setCheckable(True)
        button.setIcon(QIcon(str(ICONS / f"tool_{tool}.svg")))
        button.setIconSize(QSize(14, 14))
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        button.setToolTip(tooltip(f"{spec.title} ({spec.key})", spec.purpose))
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        return button

    def _choose(self, tool: Tool) -> None:
        self._tools.choose(tool)
        self._show_tool()  # Qt has toggled the button, even if the tool is the same

    def _show_tool(self) -> None:
        for tool, button in self.buttons.items():
            button.setChecked(tool == self._tools.tool)

    def _show_hint(self) -> None:
        self.hint.setText(self._tools.hint)
        self.hint.setToolTip(tooltip(TOOLS[self._tools.tool].title, self._tools.hint))
