"""The Fabric panel: a matrix of sources against targets, and curves of latency against offered load."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtGui import QShowEvent

from aisim_gui.experiments.fabric_metrics import MAX_SIDE, Matrix
from aisim_gui.spec.core.units import format_bandwidth, format_bytes, format_time
from aisim_gui.study.storage.views import Views
from aisim_gui.ui.charts.header import Header, side_by_side, small_button, with_header
from aisim_gui.ui.charts.heat_plot import HeatMap, HeatPlot
from aisim_gui.ui.panels.load_chart import LoadChart
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.fabric import FabricModel
from aisim_gui.viewmodel.load_curves import LoadCurvesModel
from aisim_gui.viewmodel.route_preview import RoutePreview

_METRICS: dict[str, tuple[str, str, Callable[[float], str]]] = {
    "latency_ns": ("Latency", "The latency of an empty transfer on an idle chip", format_time),
    "bw_gbs": (
        "Bandwidth",
        "The lowest bandwidth along the route",
        lambda gbs: format_bandwidth(gbs) if gbs < math.inf else "no limit",
    ),
    "traffic_bytes": ("Traffic", "The bytes that this run sent from each source to each target", format_bytes),
}


class FabricPanel(Panel):
    def __init__(self, model: FabricModel, curves: LoadCurvesModel, route_preview: RoutePreview, theme: Theme) -> None:
        super().__init__()
        self.model, self._route_preview, self._metric = model, route_preview, "latency_ns"
        self.heat, self.load = HeatPlot(theme), LoadChart(curves, theme)
        self.heat.left.title, self.heat.bottom.title = "Source", "Target"
        self.metrics = {
            key: small_button(text, tip, partial(self._choose, key), True) for key, (text, tip, _) in _METRICS.items()
        }
        self.whole = small_button(
            "Whole chip", "Include every sender and memory, not only those that this run uses", self._change_scope, True
        )
        self.header = Header(list(self.metrics.values()), [self.whole])
        side_by_side(self, (with_header(self.header, self.heat), 1), (self.load, 1))
        self.heat.chosen.connect(self._preview_route)
        model.outdated.connect(self._reset)
        model.changed.connect(self._draw)

    def set_theme(self, theme: Theme) -> None:
        self.heat.set_theme(theme)
        self.load.set_theme(theme)
        self._draw()

    def save_view(self) -> dict[str, Any]:
        choice = self.load.model.choice
        return {"load_traffic": choice if isinstance(choice, str) else ""}

    def restore_view(self, views: Views) -> None:
        self.load.model.choose(views.load_traffic)

    def reset_view(self) -> None:
        self.load.model.choose("")

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._update()

    def _change_scope(self) -> None:
        self.model.cover_whole_chip(self.whole.isChecked())

    def _reset(self) -> None:
        self.heat.chosen_cell = None
        self._update()

    def _update(self) -> None:
        if self.isVisible():
            self.model.update()
        self._draw()

    def _choose(self, metric: str) -> None:
        self._metric = metric
        self._draw()

    def _preview_route(self, row: int, column: int) -> None:
        if matrix := self.model.matrix:
            self._route_preview.set_ends(int(matrix.sources[row]), int(matrix.targets[column]), pinned=True)

    def _draw(self) -> None:
        for key, button in self.metrics.items():
            button.setChecked(key == self._metric)
        if matrix := self.model.matrix:
            self._draw_matrix(matrix, self.model.names_of(matrix.sources), self.model.names_of(matrix.targets))
        else:
            self.heat.set_message("Finding the routes…" if self.model.busy else "Run a workload to see its routes.")

    def _draw_matrix(self, matrix: Matrix, sources: list[str], targets: list[str]) -> None:
        def tip(row: int, column: int) -> str:
            values = (
                (text, formatter, getattr(matrix, key)[row, column]) for key, (text, _, formatter) in _METRICS.items()
            )
            lines = (
                f"{text}: {'no route' if math.isnan(value) else formatter(value)}" for text, formatter, value in values
            )
            return tooltip(f"{sources[row]} → {targets[column]}", *lines, "Click to highlight the route")

        values = getattr(matrix, self._metric)
        values = np.where(values > 0, values, np.nan) if self._metric == "traffic_bytes" else values
        quantity, _, write = _METRICS[self._metric]
        self.heat.show_heat(heat := HeatMap(values, sources, targets, write, tip, quantity, self._metric))
        self.heat.figure_title = f"{quantity} from each source to each target"
        self.header.set_text("", "row → column" + f"; a sample of {MAX_SIDE}" * matrix.is_sample)
        self.header.legend.set_entries(heat.legend(self.heat.theme))
