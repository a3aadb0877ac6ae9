"""The arrangement of the parts in the window, and which of them each workspace shows."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.storage.views import Views
from aisim_gui.ui.panels.registry import Workspace
from aisim_gui.ui.shell.panel_tabs import PanelTabs
from aisim_gui.ui.shell.sidebar import Sidebar
from aisim_gui.ui.widgets.basic import column, rule
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.lazy import Lazy
from aisim_gui.ui.widgets.theme import Theme

if TYPE_CHECKING:
    from aisim_gui.ui.editors.text_pane import TextPane

_SIDEBAR_PX = 226
_INSPECTOR_PX = 300
_WORKSPACES_WITH_CHIP = "design", "analyse"


class WindowLayout(QObject):
    """Arranges the parts in `container`, an empty `column`. F6 visits the parts in `focus_order`.

    All workspaces share the same widgets. A workspace only shows some of them, and hides the others.
    """

    text_toggled = Signal()

    def __init__(
        self,
        container: QWidget,
        runs: RunController,
        *,
        banners: Sequence[QWidget],
        problems: QWidget,
        sidebar: Sidebar,
        verdict: QWidget,
        text: "Lazy[TextPane]",
        strip: QWidget,
        canvas: QWidget,
        playback: QWidget,
        inspector: QWidget,
        form: QWidget,
        tabs: PanelTabs,
    ) -> None:
        super().__init__(container)
        self._runs, self._text, self._canvas, self._inspector, self._tabs = runs, text, canvas, inspector, tabs
        self._sidebar, self._verdict, self._playback = sidebar, verdict, playback
        self._shows_text = self._is_presenting = False
        self._chip_toggled: set[Workspace] = set()  # where the user has shown or hidden the chip
        self.focus_order = sidebar, text, canvas, inspector, form, tabs
        across, self._chip_row = (QSplitter(Qt.Orientation.Horizontal, handleWidth=1) for _ in range(2))
        down = QSplitter(Qt.Orientation.Vertical, handleWidth=1)
        self.splitters = {"sidebar": across, "chip": self._chip_row, "panels": down}
        main, chip, right = column(), column(), column()
        # The containers are filled from the outside in, because Qt restyles a whole subtree each time that it moves.
        # Problems come and go during editing. They appear at the bottom, so that the tools stay under the pointer.
        _stack(container, *((banner, 0) for banner in banners), (across, 1), (problems, 0))
        across.addWidget(sidebar)
        across.addWidget(main)
        _stack(main, (verdict, 0), (down, 1))
        down.addWidget(self._chip_row)
        for each in (text, chip, right):
            self._chip_row.addWidget(each)
        _stack(chip, (strip, 0), (canvas, 1), (playback, 0))
        self._form_parts = rule(), form
        _stack(right, (inspector, 1), *((part, 0) for part in self._form_parts))
        down.addWidget(tabs)
        _divide(across, sizes_px=(_SIDEBAR_PX, 1140), stretches=(0, 1))
        _divide(self._chip_row, sizes_px=(400, 440, _INSPECTOR_PX), stretches=(1, 1, 0))
        _divide(down, sizes_px=(535, 465), stretches=(5, 4))
        text.hide()
        self._initial_states = [each.saveState() for each in self.splitters.values()]
        tabs.workspace_changed.connect(sidebar.set_workspace)
        tabs.panel_changed.connect(self._arrange)
        tabs.panel_asked_for.connect(tabs.show)
        tabs.tabBarDoubleClicked.connect(self._toggle_chip)

    def commands(self) -> Iterator[Command]:
        shows_text, shows_chip = (lambda: not self._text.isHidden()), (lambda: not self._chip_row.isHidden())
        yield Command("text", "YAML", "Ctrl+E", self._toggle_text, lambda: self._runs.chip, shows_text)
        yield Command("chip", "Show the chip above the tabs", "Ctrl+M", self._toggle_chip, checked=shows_chip)
        yield Command(
            "enlarge-chip", "Enlarge the chip", "Ctrl+Shift+M", self._toggle_tabs, shows_chip, self._tabs.isHidden
        )
        yield Command("reset-layout", "Reset the layout", "", self._reset)

    def set_theme(self, theme: Theme) -> None:
        """Widen the inspector for the large type of presentation mode."""
        self._inspector.setMinimumWidth(theme.type_px(_INSPECTOR_PX) if theme.type_scale > 1 else 0)

    def set_presenting(self, presenting: bool) -> None:
        self._is_presenting = presenting
        self._arrange()

    def show_form(self, is_shown: bool) -> None:
        for part in self._form_parts:
            part.setVisible(is_shown)

    def show_text(self) -> None:
        """Show the YAML pane, which belongs to the Design workspace."""
        self._shows_text = True
        self._chip_toggled.discard("design")
        if self._tabs.workspace != "design":
            self._tabs.show_workspace("design")
        self._arrange()

    def show_chip(self) -> None:
        """Go to the Analyse workspace, unless the chip is in sight already."""
        if self._chip_row.isHidden():
            self._chip_toggled.discard("analyse")
            self._tabs.show_workspace("analyse")
            self._arrange()

    def save_view(self) -> dict[str, Any]:
        return {"shows_text": self._shows_text}

    def restore_view(self, views: Views) -> None:
        self._shows_text = views.shows_text
        self._arrange()

    def _arrange(self) -> None:
        workspace, panel = self._tabs.workspace, self._tabs.built.get(self._tabs.current.id)
        is_usual = workspace in _WORKSPACES_WITH_CHIP or bool(panel and panel.wants_chip)
        was_text_hidden = self._text.isHidden()
        self._chip_row.setVisible(is_usual != (workspace in self._chip_toggled))
        if self._chip_row.isHidden():
            self._tabs.show()
        self._sidebar.setVisible(workspace != "models" and not self._is_presenting)
        self._verdict.setVisible(workspace == "analyse")
        self._playback.setVisible(workspace != "design")
        self._text.setVisible(self._shows_text and workspace == "design")
        if self._text.isHidden() != was_text_hidden:
            self.text_toggled.emit()

    def _toggle_text(self) -> None:
        if self._text.isVisible():
            self._shows_text = False
            self._arrange()
            self._canvas.setFocus()
        else:
            self.show_text()
            self._text.widget.editor.setFocus()

    def _toggle_chip(self) -> None:
        self._chip_toggled ^= {self._tabs.workspace}
        self._arrange()

    def _toggle_tabs(self) -> None:
        self._tabs.setVisible(self._tabs.isHidden())

    def _reset(self) -> None:
        self._tabs.show()
        self._shows_text, self._chip_toggled = False, set()
        self._arrange()
        for each, state in zip(self.splitters.values(), self._initial_states, strict=True):
            each.restoreState(state)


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
    splitter.setChildrenCollapsible(False)
