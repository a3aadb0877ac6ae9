"""The Fabric panel: a matrix of sources against targets, and a curve of latency against offered load."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtGui import QShowEvent

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.experiments.fabric_metrics import MAX_SIDE, LoadCurve, Matrix
from aisim_gui.spec.core.units import format_bandwidth, format_bytes, format_time
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.header import Header, side_by_side, small_button, with_header
from aisim_gui.ui.charts.heat_plot import HeatMap, HeatPlot
from aisim_gui.ui.charts.line_plot import ChartLine, LinePlot
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.fabric import FabricModel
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
    def __init__(self, model: FabricModel, route_preview: RoutePreview, theme: Theme) -> None:
        super().__init__()
        self.model, self._route_preview, self._metric = model, route_preview, "latency_ns"
        self.heat, self.load = HeatPlot(theme), LinePlot(theme, Axis("bottom", lambda gbs, _: format_bandwidth(gbs)))
        self.load.bottom.tick_px, self.load.bottom.caption, self.load.bottom.suffix = 90, "offered load", "gbs"
        self.heat.left.title, self.heat.bottom.title, self.load.left.title = "Source", "Target", "Latency"
        self.metrics = {
            key: small_button(text, tip, partial(self._choose, key), True) for key, (text, tip, _) in _METRICS.items()
        }
        self.whole = small_button(
            "Whole chip", "Include every sender and memory, not only those that this run uses", self._change_scope, True
        )
        self.headers = Header(list(self.metrics.values()), [self.whole]), Header()
        side_by_side(self, (with_header(self.headers[0], self.heat), 3), (with_header(self.headers[1], self.load), 2))
        self.heat.chosen.connect(self._preview_route)
        model.outdated.connect(self._reset)
        model.changed.connect(self._draw)

    def set_theme(self, theme: Theme) -> None:
        self.heat.set_theme(theme)
        self.load.set_theme(theme)
        self._draw()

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
        self.headers[1].set_text("Latency under load")
        if self.model.curve:
            self._draw_curve(self.model.curve)
        else:
            self.load.set_message(
                "Simulating increasing loads…"
                if self.model.busy
                else "No bandwidth limits the traffic between these nodes."
            )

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
        self.headers[0].set_text("", "rows send to columns" + f"; a sample of {MAX_SIDE}" * matrix.is_sample)
        self.headers[0].legend.set_entries(heat.legend(self.heat.theme))

    def _draw_curve(self, curve: LoadCurve) -> None:
        def tip(_: int, point: int) -> str:
            mean, tail = (format_time(times_ns[point]) for times_ns in (curve.mean_ns, curve.p99_ns))
            return tooltip(
                f"{format_bandwidth(curve.offered_gbs[point])} offered", f"Mean {mean}", f"99th percentile {tail}"
            )

        theme, max_gbs = self.load.theme, curve.offered_gbs[-1] * 1.12
        colours = {"mean": theme.simulated, "99th percentile": theme.phases[Phase.WAITING], "formula": theme.ghost}
        lines = (
            ChartLine(curve.offered_gbs, curve.mean_ns, colours["mean"]),
            ChartLine(curve.offered_gbs, curve.p99_ns, colours["99th percentile"]),
            ChartLine(np.array([0, max_gbs]), np.full(2, curve.formula_ns), theme.ghost, guide=True),
            ChartLine(np.full(2, curve.saturation_gbs), np.array([0, 2 * curve.p99_ns.max()]), theme.muted, guide=True),
        )
        self.load.show_lines(lines, (0, max_gbs), tip)
        self.headers[1].set_text("Latency under load", f"saturates at {format_bandwidth(curve.saturation_gbs)}")
        self.headers[1].legend.set_entries(list(colours.items()))
