"""The Roofline panel: a tiled launch's tiles, its levels of memory and its roofs, beside those of the baseline."""

from collections.abc import Iterable

from PySide6.QtWidgets import QVBoxLayout, QWidget

from aisim_gui.analysis.explanations.difference import format_change
from aisim_gui.analysis.metrics.roofline import Roof, Roofline, longest_launches, roofline_of
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.header import Header, side_by_side, with_header
from aisim_gui.ui.panels.result_panel import ResultPanel
from aisim_gui.ui.panels.roofline.levels_plot import LevelsPlot
from aisim_gui.ui.panels.roofline.roofline_plot import RooflinePlot
from aisim_gui.ui.panels.roofline.tile_plot import TilePlot
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme

_NO_LAUNCH = (
    "This run has no tiled launch.\nIn Design › Workload, add a GEMM or an attention kernel, or write mapping: auto."
)


class RooflinePanel(ResultPanel):
    """Shows the selected tiled launch. Otherwise it stays on the launch that it showed, or takes the longest."""

    def __init__(self, runs: RunController, results: RunStore, selection: Selection, theme: Theme) -> None:
        super().__init__(selection, theme)
        self._runs, self._results = runs, results
        self.shown: Roofline | None = None
        self.tiles = TilePlot(theme, self._select)
        self.levels, self.roofline = LevelsPlot(theme, self._select_limits), RooflinePlot(theme, self._select_limits)
        self.headline, self.tiles_header, self.levels_header, self.roofline_header = (Header() for _ in range(4))
        self.headline.title.setFont(ui_font(13, bold=True))
        self.headline.remark.setFont(ui_font(12))
        self.headline.setContentsMargins(6, 4, 6, 0)
        plots = QWidget()
        side_by_side(
            plots,
            (with_header(self.tiles_header, self.tiles), 24),
            (with_header(self.levels_header, self.levels), 45),
            (with_header(self.roofline_header, self.roofline), 31),
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.headline)
        layout.addWidget(plots, 1)
        results.kept.changed.connect(lambda: self.set_result(self.result))

    def draw_result(self) -> None:
        for plot in (self.tiles, self.levels, self.roofline):
            plot.set_theme(self.theme)

    def draw_selection(self) -> None:
        result = self.result
        self.shown = shown = self._choose_launch(result) if result else None
        self.headline.setVisible(shown is not None)
        if result is None or shown is None:
            self._show_nothing()
            return
        baseline, before = self._in_baseline(shown.id)
        title = f"{shown.id} takes {format_time(shown.time_ns)}"
        if before:
            title += f" (was {format_time(before.time_ns)}, {format_change(before.time_ns, shown.time_ns)})"
        remarks = shown.rate_text, shown.spill, shown.kernel.name
        self.headline.set_text(
            f"{title}, limited by {shown.limit_text(result.fabric)}", " · ".join(filter(None, remarks))
        )
        chosen = self.selection.part_names(self._runs.chip) if self._runs.chip else ()
        self.tiles.set_kernel(shown.kernel, chosen)
        self.tiles_header.set_text("Tiles", self.tiles.remark(before.kernel if before else None))
        self.levels.set_launch(result.fabric, shown, before, self.selection.place)
        self.levels_header.set_text("Levels", "the time that each needs; the longest is the limit")
        self.levels_header.legend.set_entries([(baseline, self.theme.ghost)] * bool(before))
        self.roofline.set_launch(result.fabric, shown, before)
        self.roofline_header.set_text("Roofline", "a roof and a point for each level" * bool(shown.flops))

    def _choose_launch(self, result: Result) -> Roofline | None:
        for name in (self.selection.transaction, self.shown.id if self.shown else ""):
            if name and name in result.position_of and (found := roofline_of(result.trace, result.position_of[name])):
                return found
        return next(iter(longest_launches(result.trace, 1)), None)

    def _in_baseline(self, name: str) -> tuple[str, Roofline | None]:
        """Return the baseline's name, and its launch of this name, unless the baseline is the run on show."""
        baseline, run = self._results.kept.baseline, self._runs.latest
        if baseline is None or run is None or baseline.revision == run.revision:
            return "", None
        if baseline.result is None:
            self._results.difference()  # runs a baseline that has no result
        if (result := baseline.result) is None:
            return "", None
        row = result.position_of.get(name)
        return baseline.name, None if row is None else roofline_of(result.trace, row)

    def _select(self, names: Iterable[str]) -> None:
        if self._runs.chip:
            self.selection.select_parts(self._runs.chip, names)

    def _select_limits(self, roof: Roof) -> None:
        """Select the places that set a roof. Those of compute are the PEs with the most tiles."""
        if self.result is None or self.shown is None:
            return
        kernel, names = self.shown.kernel, self.result.fabric.names
        if roof.level:
            self._select(names[place] for place in roof.level.limited_by or roof.level.nodes)
        else:
            self._select(pe for pe, count in zip(kernel.pes, kernel.tiles_by_pe, strict=True) if count == kernel.waves)

    def _show_nothing(self) -> None:
        for header, title, plot, message in (
            (self.tiles_header, "Tiles", self.tiles, "A launch's tiles and waves appear here."),
            (self.levels_header, "Levels", self.levels, _NO_LAUNCH),
            (self.roofline_header, "Roofline", self.roofline, "Each level of memory gets a roof here."),
        ):
            header.set_text(title)
            header.legend.set_entries([])
            plot.set_message(message)
