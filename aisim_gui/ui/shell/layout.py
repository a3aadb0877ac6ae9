"""The arrangement of the parts in the window: the splitters, the YAML pane's visibility and the panels' height."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFrame, QSplitter, QVBoxLayout, QWidget

from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.storage.views import Views
from aisim_gui.ui.shell.panel_tabs import PanelTabs
from aisim_gui.ui.widgets.basic import column
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.lazy import Lazy
from aisim_gui.ui.widgets.theme import Theme

if TYPE_CHECKING:
    from aisim_gui.ui.editors.text_pane import TextPane

_INSPECTOR_PX = 316


class WindowLayout(QObject):
    """Arranges the parts in `container`, an empty `column`. F6 visits the parts in `focus_order`."""

    text_toggled = Signal()

    def __init__(
        self,
        container: QWidget,
        runs: RunController,
        *,
        banners: Sequence[QWidget],
        sidebar: QWidget,
        text: "Lazy[TextPane]",
        canvas: QWidget,
        playback: QWidget,
        inspector: QWidget,
        form: QWidget,
        tabs: PanelTabs,
    ) -> None:
        super().__init__(container)
        self._runs, self._text, self._canvas, self._inspector, self._tabs = runs, text, canvas, inspector, tabs
        self._borrowed_px = 0  # the height that the current panel has taken from the parts above it
        self.focus_order = sidebar, text, canvas, inspector, form, tabs
        rule = QFrame(frameShape=QFrame.Shape.HLine)
        rule.setProperty("role", "rule")
        middle, across = (QSplitter(Qt.Orientation.Horizontal, handleWidth=1) for _ in range(2))
        self._down = QSplitter(Qt.Orientation.Vertical, handleWidth=1)
        self.splitters = middle, across, self._down
        chip, right = column(), column()
        # The containers are filled from the outside in, because Qt restyles a whole subtree each time that it moves.
        _stack(container, *((banner, 0) for banner in banners), (self._down, 1))
        self._down.addWidget(across)
        across.addWidget(sidebar)
        across.addWidget(middle)
        middle.addWidget(text)
        middle.addWidget(chip)
        _stack(chip, (canvas, 1), (playback, 0))
        across.addWidget(right)
        _stack(right, (inspector, 1), (rule, 0), (form, 0))
        self._down.addWidget(tabs)
        _divide(middle, sizes_px=(420, 440), stretches=(1, 1))
        _divide(across, sizes_px=(208, 842, _INSPECTOR_PX), stretches=(0, 1, 0))
        _divide(self._down, sizes_px=(630, 370), stretches=(3, 2))
        text.hide()
        self._initial_states = [each.saveState() for each in self.splitters]
        tabs.currentChanged.connect(self._fit_panel)
        self._down.splitterMoved.connect(self._keep_height)

    def commands(self) -> Iterator[Command]:
        yield Command("text", "YAML", "Ctrl+E", self._toggle_text, lambda: self._runs.chip, self._shows_text)
        yield Command("reset-layout", "Reset the layout", "", self._reset)

    def set_theme(self, theme: Theme) -> None:
        """Widen the inspector for the large type of presentation mode."""
        self._inspector.setMinimumWidth(theme.type_px(_INSPECTOR_PX) if theme.type_scale > 1 else 0)

    def save_view(self) -> dict[str, Any]:
        return {"shows_text": self._shows_text()}

    def restore_view(self, views: Views) -> None:
        self._text.setVisible(views.shows_text)

    def _shows_text(self) -> bool:
        return not self._text.isHidden()

    def _toggle_text(self) -> None:
        self._text.setVisible(not self._shows_text())
        (self._text.widget.editor if self._shows_text() else self._canvas).setFocus()
        self.text_toggled.emit()

    def _reset(self) -> None:
        self._text.hide()
        for each, state in zip(self.splitters, self._initial_states, strict=True):
            each.restoreState(state)

    def _fit_panel(self) -> None:
        """Give the panel its minimum height, and give back the height that the previous panel took."""
        above_px, below_px = self._down.sizes()
        base_px = below_px - self._borrowed_px
        self._borrowed_px = max(self._tabs.current.min_height_px - base_px, 0) if self._down.isVisible() else 0
        if change_px := base_px + self._borrowed_px - below_px:
            self._down.setSizes([above_px - change_px, below_px + change_px])

    def _keep_height(self) -> None:
        self._borrowed_px = 0


def _stack(container: QWidget, *parts: tuple[QWidget, int]) -> None:
    """Add widgets to a `column`, each with its stretch factor."""
    layout = container.layout()
    assert isinstance(layout, QVBoxLayout)
    for widget, stretch in parts:
        layout.addWidget(widget, stretch)


def _divide(splitter: QSplitter, sizes_px: Sequence[int], stretches: Sequence[int]) -> None:
    for position, stretch in enumerate(stretches):
        splitter.setStretchFactor(position, stretch)
    splitter.setSizes(sizes_px)
