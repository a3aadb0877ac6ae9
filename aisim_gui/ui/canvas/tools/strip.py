"""The strip above the canvas, with the tools, a hint of what to do next, the breadcrumb and two toggles."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QToolButton

from aisim_gui.ui.canvas.tools.breadcrumb import Breadcrumb
from aisim_gui.ui.canvas.viewport import Viewport
from aisim_gui.ui.widgets.basic import ElidedLabel, text_button, tooltip
from aisim_gui.ui.widgets.styling import ICONS
from aisim_gui.viewmodel.canvas.tools import TOOLS, Tool, Tools


class ToolStrip(QFrame):
    def __init__(self, tools: Tools, canvas: Viewport) -> None:
        super().__init__()
        self._tools = tools
        self.setProperty("role", "tools")
        self.buttons = {tool: self._button(tool) for tool in TOOLS}
        self.hint = ElidedLabel("muted")
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.hint.setContentsMargins(10, 0, 4, 0)
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 3, 6, 3)
        row.setSpacing(2)
        for button in self.buttons.values():
            row.addWidget(button)
        row.addWidget(self.hint, 1)
        self.breadcrumb, self.yaml_button, self.enlarge_button = Breadcrumb(canvas), QToolButton(), QToolButton()
        self.back_button = QToolButton()
        self.back_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.back_button.hide()
        row.addWidget(self.back_button)
        row.addWidget(self.breadcrumb)
        row.addSpacing(8)
        for toggle in (self.yaml_button, self.enlarge_button):
            toggle.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            row.addWidget(toggle)
        tools.changed.connect(self._show_tool)
        tools.hint_changed.connect(self._show_hint)
        self._show_tool()
        self._show_hint()

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        self.yaml_button.setDefaultAction(action := actions["text"])
        action.setToolTip(tooltip(f"YAML ({action.shortcut().toString()})", "Edit the chip's text beside its picture."))
        self.back_button.clicked.connect(actions["leave-die"].trigger)
        action = actions["enlarge-chip"]
        action.setIcon(QIcon(str(ICONS / "enlarge.svg")))
        action.setIconVisibleInMenu(False)
        action.setToolTip(tooltip(f"{action.text()} ({action.shortcut().toString()})", "Hide the tabs below it."))
        self.enlarge_button.setIconSize(QSize(14, 14))
        self.enlarge_button.setDefaultAction(action)

    def show_way_back(self, design: str | None) -> None:
        """Offer to go back to the design that the open die was opened from."""
        name = self.fontMetrics().elidedText(design or "", Qt.TextElideMode.ElideMiddle, 140)
        self.back_button.setText(f"← Back to {name.replace('&', '&&')}")
        self.back_button.setVisible(design is not None)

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
