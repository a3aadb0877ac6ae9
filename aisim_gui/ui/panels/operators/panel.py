"""The Operators panel. Its commands and its saved view exist from the start, but its page is built when shown."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QVBoxLayout

from aisim_gui.experiments.operator_query import PricingInput
from aisim_gui.spec.step_settings import GraphSettings
from aisim_gui.study.selection import Selection
from aisim_gui.study.storage.views import Views
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.lazy import Lazy
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.operator_times import TimesModel
from aisim_gui.viewmodel.operators import GraphStep, OperatorsModel

if TYPE_CHECKING:
    from aisim_gui.ui.panels.operators.page import OperatorsPage


class OperatorsPanel(Panel):
    def __init__(
        self, model: OperatorsModel, step: GraphStep, times: TimesModel, selection: Selection, theme: Theme
    ) -> None:
        super().__init__()
        self.model, self._step, self._selection, self._theme = model, step, selection, theme
        self._times = times
        self._page, self._wanted_chip = Lazy(self._build_page), False
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._page)
        model.changed.connect(self._follow_view)

    @property
    def page(self) -> "OperatorsPage":
        return self._page.widget

    @property
    def wants_chip(self) -> bool:
        return self.model.query.view == "graph"

    def commands(self) -> Iterator[Command]:
        yield Command("step-on-graph", "Run the model step on its system", "", partial(self._run_step, False))

    def open_file(self, kind: str, path: Path) -> None:
        if kind == "system":
            self.model.change(system=path.absolute())
        else:
            self.model.change(subject=PricingInput("model" if kind == "model" else "operators", path.absolute()))

    def save_view(self) -> dict[str, Any]:
        return {"question": self.model.query, "stage": self.model.stage, **self._times.save_view()}

    def restore_view(self, views: Views) -> None:
        if views.question:
            self.model.restore(views.question)
        self.model.show_stage(views.stage or self._step.stage)
        self._times.restore_view(views)

    def reset_view(self) -> None:
        self.model.show_stage("prefill")
        self.model.change(view="operators", left_out=())

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        if self._page.built:
            self._page.built.set_theme(theme)

    def _build_page(self) -> "OperatorsPage":
        from aisim_gui.ui.panels.operators.page import OperatorsPage

        return OperatorsPage(self.model, self._step, self._times, self._selection, self._theme, self._run_step)

    def _follow_view(self) -> None:
        if self.wants_chip != self._wanted_chip:
            self._wanted_chip = self.wants_chip
            self.wants_chip_changed.emit()

    def _run_step(self, on_open_chip: bool) -> None:
        if request := self._step.request_for(self.model):
            views = self._page.built.views if self._page.built else None
            settings = GraphSettings(phase=self.model.stage, overlap=bool(views and views.overlap.isChecked()))
            self.model.change(view="graph")
            self._step.run(request, settings, on_open_chip, bool(views and views.background.isChecked()))
