"""The Search panel: the answer in one line, the Pareto fronts, and each system's best layout."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout

from aisim_gui.operators.matrix.wording import format_count
from aisim_gui.serving.search import Point, SystemSearch
from aisim_gui.spec.core.units import counted
from aisim_gui.ui.charts.grid_painter import Cell, Grid, GridColumn, GridRow
from aisim_gui.ui.charts.grid_view import GridView
from aisim_gui.ui.charts.header import Header, with_header
from aisim_gui.ui.panels.matrix.systems_button import SystemsButton
from aisim_gui.ui.panels.serving.controls import ServingControls
from aisim_gui.ui.panels.serving.front_plot import FrontPlot, system_colour
from aisim_gui.ui.panels.serving.live_panel import LivePanel
from aisim_gui.ui.widgets.basic import ElidedLabel
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operators import format_ms
from aisim_gui.viewmodel.serving.search import SearchModel
from aisim_gui.viewmodel.serving.wording import describe_point, search_headline

_COLUMNS = (
    GridColumn("System", least_px=150),
    GridColumn("Best layout", least_px=170, stretch=1.5),
    GridColumn("In flight", least_px=70, stretch=0.3),
    GridColumn("Tokens/s per GPU", least_px=130),
    GridColumn("Per user", least_px=76, stretch=0.3),
    GridColumn("First token", least_px=88, stretch=0.3),
    GridColumn("Each token", least_px=88, stretch=0.3),
    GridColumn("Tried", least_px=150),
)
_ROW_PX, _MAX_ROWS, _MAX_REASONS = 26, 6, 6
_INVITATION = (
    "Press Search to try each parallel layout and load on each system.\n"
    "The chart then shows what every gain in speed for one user costs in throughput."
)


class SearchPanel(LivePanel):
    def __init__(self, model: SearchModel, show_panel: Callable[[str], object], theme: Theme) -> None:
        systems = SystemsButton(model)
        super().__init__(model, ServingControls(model.serving, systems), theme)
        self.model, self.systems, self._show_panel = model, systems, show_panel
        self.answer, self.header, self.plot = ElidedLabel(), Header(), FrontPlot(theme)
        self.table = GridView(theme, self._tip, by_row=True)
        self.button.setProperty("role", "primary")
        self._lay_out()
        self.set_theme(theme)
        self.button.clicked.connect(lambda: model.start() if model.progress is None else model.cancel())
        self.plot.chosen.connect(self._open_point)
        self.table.clicked.connect(self._open_row)
        model.serving.changed.connect(self.follow_query)
        model.found.connect(self.redraw)

    def set_theme(self, theme: Theme) -> None:
        self.plot.set_theme(theme)
        self.answer.setFont(ui_font(theme.type_px(16), bold=True))
        super().set_theme(theme)

    def start_unattended(self) -> None:
        self.model.refresh()
        self.model.start()

    def draw(self) -> None:
        model, theme, searches, query = self.model, self.theme, self.model.searches, self.model.serving.query
        names, is_searching = [each.name for each in model.shown], model.progress is not None
        answer, message = self._words()
        self.answer.setText(answer)
        self.answer.setToolTip(wrapped_tip(answer))
        self.button.setText("Cancel" if is_searching else "Search")
        self.button.setVisible(bool(model.pending))
        self.systems.show_count()
        self.plot.show_searches(searches, names, query.max_tpot_ms, message)
        self.plot.figure_title = f"Serving {self.controls.subject.currentText()}: throughput against speed"
        self.header.set_text(*(("Tokens/s per GPU", self._remark()) if searches else ("",)))
        self.table.show_grid(Grid(_COLUMNS, list(map(self._row, names))), theme)
        self.table.setFixedHeight(theme.type_px(_ROW_PX) * (min(len(names), _MAX_ROWS) + 1))
        warnings = dict.fromkeys(warning for search in searches.values() for warning in search.warnings)
        problems = [*model.problems, *(problem for own in model.failures.values() for problem in own)]
        self.notice.show_state(problems, list(warnings), False, theme)

    def _words(self) -> tuple[str, str]:
        """Return the answer, and what the chart says while it has no point."""
        model, pending = self.model, self.model.pending
        done = f"{len(model.shown) - len(pending)} of {counted(len(model.shown), 'system')} done"
        if model.progress is not None:
            return f"Searching…  {done}", "Each system appears here as its search ends."
        if model.searches:
            reason = "Point at a system below for the layouts that were ruled out."
            return search_headline(model.searches) + f" ({done})" * bool(pending), reason
        if model.problems or model.failures:
            return "Not searched", "Change the controls on the left, or open another file."
        return "Which layout serves best?", _INVITATION if pending else "Choose the systems to search, at the top left."

    def _remark(self) -> str:
        query, isl = self.model.serving.query, self.model.operators.query.isl
        facts = (
            f"{counted(query.total_gpus, 'GPU')}, {isl:,} + {query.osl:,} tokens"
            + f", {query.backend}" * bool(query.backend),
            f"first token within {format_ms(query.max_ttft_ms)}" if query.max_ttft_ms else "",
            "lines are Pareto fronts" + ", and rings miss a target" * bool(query.max_ttft_ms or query.max_tpot_ms),
            "Click a point for its requests",
        )
        return " · ".join(filter(None, facts))

    def _row(self, name: str) -> GridRow:
        model, searches = self.model, self.model.searches
        colour = system_colour(self.theme, [each.name for each in model.shown].index(name))
        cells = [Cell(name, swatch=colour), *[Cell()] * (len(_COLUMNS) - 1)]
        if (search := searches.get(name)) is None:
            is_failed = name in model.failures
            state = "failed" if is_failed else "not searched" if model.progress is None else "waiting…"
            cells[1] = Cell(state, tone="error" if is_failed else "muted")
            return GridRow(cells)
        if best := search.best:
            most = max(each.best.tokens_per_s_per_gpu for each in searches.values() if each.best)
            cells[1:-1] = _cells_of(best, most)
        else:
            cells[1] = Cell("none meets the targets" if search.points else "none fits", tone="error")
        ruled_out = f"{len(search.ruled_out)} ruled out" * bool(search.ruled_out)
        cells[-1] = Cell(counted(len(search.points), "run"), ruled_out, tone="muted")
        return GridRow(cells)

    def _search_of(self, row: int) -> SystemSearch | None:
        return self.model.searches.get(self.model.shown[row].name) if row >= 0 else None

    def _tip(self, row: int, _column: int) -> str:
        if (search := self._search_of(row)) is None:
            return ""
        best = [*describe_point(search.best), "Click for its requests"] if search.best else []
        reasons = [f"Not {layout}: {reason}" for layout, reason in search.ruled_out[-_MAX_REASONS:]]
        return wrapped_tip(search.name, *best, *reasons)

    def _open_row(self, row: int, _column: int) -> None:
        if (search := self._search_of(row)) and search.best:
            self._open_point(search.name, search.best)

    def _open_point(self, name: str, point: Point) -> None:
        self.model.open_point(name, point)
        self._show_panel("serve")

    def _lay_out(self) -> None:
        self.answer.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.answer.setMinimumHeight(28)
        top = QHBoxLayout()
        top.setContentsMargins(6, 6, 4, 2)
        top.setSpacing(10)
        for widget, stretch in ((self.answer, 1), (self.progress, 0), (self.button, 0)):
            top.addWidget(widget, stretch)
        body = QVBoxLayout()
        body.setContentsMargins(6, 0, 8, 4)
        body.addLayout(top)
        body.addWidget(with_header(self.header, self.plot), 1)
        body.addWidget(self.table)
        self.lay_out(body)


def _cells_of(point: Point, most: float) -> Sequence[Cell]:
    rate, summary = point.tokens_per_s_per_gpu, point.summary
    return (
        Cell(point.layout),
        Cell(f"{point.concurrency:,}"),
        Cell(format_count(rate), f"{rate / most:.0%}" * (rate < most), tone="strong", best=rate == most),
        Cell(format_count(point.tokens_per_s_per_user)),
        Cell(format_ms(summary.ttft_ms)),
        Cell(format_ms(summary.tpot_ms) if summary.tpot_ms else ""),
    )
