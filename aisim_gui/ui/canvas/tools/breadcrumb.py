"""The path from the whole chip to the group that was drilled into. A click on a name drills out to it."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QToolButton, QWidget

from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.ui.canvas.viewport import Viewport
from aisim_gui.ui.widgets.basic import text_button, text_label
from aisim_gui.ui.widgets.styling import ui_font


class Breadcrumb(QWidget):
    def __init__(self, canvas: Viewport) -> None:
        super().__init__()
        self._canvas = canvas
        self.crumbs: list[QToolButton] = []
        self._shown: object = None
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)
        self._row.setSpacing(0)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setMinimumWidth(40)
        canvas.focus_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        plan, before = self._canvas.plan, self._shown
        self._shown = plan and (plan.floorplan.identity, plan.chip.topology.name, self._canvas.focus)
        if plan is None or self._shown == before:
            return
        while item := self._row.takeAt(0):
            if widget := item.widget():
                widget.hide()
                widget.deleteLater()
        self.crumbs = []
        for block in plan.chip.floorplan.ancestry(self._canvas.focus):
            if block != ROOT:
                self._row.addWidget(text_label("›", "muted"))
            name = plan.floorplan.short_name(block) or plan.chip.topology.name
            shown = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 140)
            crumb = text_button(shown.replace("&", "&&"), partial(self._canvas.drill_to, block))
            crumb.setFont(ui_font(bold=block == self._canvas.focus))
            self._row.addWidget(crumb)
            self.crumbs.append(crumb)
