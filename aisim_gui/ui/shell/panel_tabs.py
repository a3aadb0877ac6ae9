"""The tabs of the workspaces. They build the panels of the registry, and pass the shell's requests on to each."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QSize, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QTabWidget, QWidget

from aisim_gui.study.storage.views import Views
from aisim_gui.ui.panels.registry import WORKSPACES, PanelSpec, Workspace
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.context import Context
from aisim_gui.ui.widgets.lazy import Lazy
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme


class PanelTabs(QTabWidget):
    """The tab widget. `pages` maps each panel id to its tab's widget, and `built` to the panel if it exists yet.

    Only the tabs of one workspace are visible. Each workspace returns to the tab that it last showed.
    """

    commands_changed = Signal()
    workspace_changed = Signal(str)
    panel_changed = Signal()  # another panel is in front, or the one in front has other needs
    panel_asked_for = Signal()  # even if it was in front already

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.built: dict[str, Panel] = {}
        self.pages: dict[str, QWidget] = {}
        self._context = context
        self._specs: list[PanelSpec] = []
        self._actions: Mapping[str, QAction] | None = None
        self._last_panel: dict[Workspace, str] = {}
        self._laid_out_for: tuple[QSize, QSize] | None = None
        self._workspace_shown: Workspace | None = None

    @property
    def current(self) -> PanelSpec:
        return self._specs[self.currentIndex()]

    @property
    def workspace(self) -> Workspace:
        return self.current.workspace

    @property
    def busy(self) -> bool:
        return (panel := self.built.get(self.current.id)) is not None and panel.busy

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            # Any new text in a panel makes this request, and Qt would answer it by painting the whole panel again.
            if (needs := (self.minimumSizeHint(), self.tabBar().sizeHint())) == self._laid_out_for:
                return True
            self._laid_out_for = needs
        return super().event(event)

    def add_panel(self, spec: PanelSpec) -> None:
        self._specs.append(spec)
        self.pages[spec.id] = Lazy(partial(self._build, spec)) if spec.lazy else self._build(spec)
        self.addTab(self.pages[spec.id], spec.title)
        self._last_panel.setdefault(spec.workspace, spec.id)

    def start_on(self, panel_id: str) -> None:
        """Show the first panel, once all are added."""
        self.show_panel(panel_id)
        self.currentChanged.connect(self._follow_tab)
        self._follow_tab()

    def panel(self, panel_id: str) -> Panel:
        """Return a panel, and build it first if it is lazy."""
        return page.widget if isinstance(page := self.pages[panel_id], Lazy) else self.built[panel_id]

    def warm_up(self, panel_id: str) -> None:
        """Do now what would slow a panel's first showing."""
        panel = self.panel(panel_id)
        panel.warm_up()
        panel.ensurePolished()

    def show_panel(self, panel_id: str) -> None:
        self.setTabVisible(self.indexOf(self.pages[panel_id]), True)
        self.setCurrentWidget(self.pages[panel_id])
        self.panel_asked_for.emit()

    def show_workspace(self, workspace: Workspace) -> None:
        self.show_panel(self._last_panel[workspace])

    def open_file(self, kind: str, path: Path) -> None:
        """Hand a file to each panel that takes files of its kind."""
        for spec in self._specs:
            if kind in (*spec.opens, *spec.follows):
                self.panel(spec.id).open_file(kind, path)
            if kind in spec.opens:
                self.show_panel(spec.id)

    def commands(self) -> Iterator[Command]:
        for number, name in enumerate(WORKSPACES, start=1):
            show, is_shown = partial(self.show_workspace, name), partial(self._is_in, name)
            yield Command(f"workspace-{name}", name.capitalize(), f"Ctrl+{number}", show, checked=is_shown)
        for spec in self._specs:
            title = f"{spec.workspace.capitalize()} › {spec.title}"
            yield Command(f"show-{spec.id}", title, "", partial(self.show_panel, spec.id))
        for panel in self.built.values():
            yield from panel.commands()

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        self._actions = actions
        for panel in self.built.values():
            panel.connect_actions(actions)

    def set_theme(self, theme: Theme) -> None:
        self._context = replace(self._context, theme=theme)
        for panel in self.built.values():
            panel.set_theme(theme)

    def save_view(self) -> dict[str, Any]:
        fields = {key: value for panel in self.built.values() for key, value in panel.save_view().items()}
        return fields | {"panel": self.current.id}

    def restore_view(self, views: Views) -> None:
        for spec in self._specs:
            if spec.id in self.built or any(getattr(views, field) for field in spec.stores):
                self.panel(spec.id).restore_view(views)
        if views.panel in self.pages:
            self.show_panel(views.panel)

    def reset_view(self) -> None:
        for panel in self.built.values():
            panel.reset_view()

    def _is_in(self, workspace: Workspace) -> bool:
        return self.workspace == workspace

    def _follow_tab(self) -> None:
        current = self.current
        self._last_panel[current.workspace] = current.id
        for name, page in self.pages.items():  # otherwise a hidden panel's minimum size would apply to every panel
            policy = QSizePolicy.Policy.Preferred if name == current.id else QSizePolicy.Policy.Ignored
            page.setSizePolicy(policy, policy)
        if current.workspace != self._workspace_shown:
            self._workspace_shown = current.workspace
            for tab, spec in enumerate(self._specs):
                self.setTabVisible(tab, spec.workspace == current.workspace)
            self.workspace_changed.emit(current.workspace)
        self.panel_changed.emit()

    def _build(self, spec: PanelSpec) -> Panel:
        panel = self.built[spec.id] = spec.build(self._context)
        panel.commands_changed.connect(self.commands_changed)
        panel.wants_chip_changed.connect(self.panel_changed)
        if self._actions is not None:
            panel.connect_actions(self._actions)
        return panel
