"""The breadcrumb that leads from a collective or a KV transfer in Analyse back to its served run."""

from PySide6.QtWidgets import QFrame, QHBoxLayout

from aisim_gui.study.document.document import Document
from aisim_gui.ui.shell.panel_tabs import PanelTabs
from aisim_gui.ui.widgets.trail import Trail
from aisim_gui.viewmodel.serving.links import ServedLinks
from aisim_gui.viewmodel.serving.model import Level


class ServedTrail(QFrame):
    def __init__(self, links: ServedLinks, document: Document, tabs: PanelTabs) -> None:
        super().__init__()
        self._links, self._tabs, self.trail = links, tabs, Trail(len(Level))
        self.setProperty("role", "tools")
        row = QHBoxLayout(self)
        row.setContentsMargins(8, 2, 8, 2)
        row.addWidget(self.trail)
        row.addStretch()
        self.hide()
        self.trail.chosen.connect(self._go_back)
        tabs.workspace_changed.connect(self._refresh)
        links.arrived.connect(self._refresh)
        document.workload_changed.connect(self._refresh)

    def _refresh(self) -> None:
        if names := self._links.trail:
            self.trail.show_names(names, 13)
        self.setVisible(bool(names) and self._tabs.workspace == "analyse")

    def _go_back(self, level: int) -> None:
        if level < Level.LINKS:
            self._links.serving.go_up(Level(level))
            self._tabs.show_panel("search" if level == Level.SEARCH else "serve")
