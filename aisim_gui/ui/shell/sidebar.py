"""The sidebar: the study's lists, above tabs that depend on the workspace."""

from collections.abc import Sequence

from PySide6.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from aisim_gui.ui.panels.registry import Workspace
from aisim_gui.ui.widgets.basic import rule


class Sidebar(QWidget):
    """Each of the `pages` is a widget, its title, and the workspaces that show it."""

    def __init__(self, lists: Sequence[QWidget], pages: Sequence[tuple[QWidget, str, Sequence[Workspace]]]) -> None:
        super().__init__(autoFillBackground=True)
        self.tabs, self._pages = QTabWidget(), pages
        self._workspace: Workspace | None = None
        self._last_tab: dict[Workspace | None, int] = {}
        self.tabs.tabBar().setProperty("role", "compact")
        self.tabs.setUsesScrollButtons(False)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for each in (*lists, rule(), self.tabs):
            column.addWidget(each, each is self.tabs)
        for page, title, _ in pages:
            self.tabs.addTab(page, title)

    def set_workspace(self, workspace: Workspace) -> None:
        self._last_tab[self._workspace], self._workspace = self.tabs.currentIndex(), workspace
        shown = [tab for tab, (_, _, workspaces) in enumerate(self._pages) if workspace in workspaces]
        for tab in shown:
            self.tabs.setTabVisible(tab, True)
        if shown:
            self.tabs.setCurrentIndex(self._last_tab.get(workspace, shown[0]))
            for tab in set(range(self.tabs.count())).difference(shown):
                self.tabs.setTabVisible(tab, False)
