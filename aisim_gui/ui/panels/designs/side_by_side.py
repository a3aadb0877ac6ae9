"""The Side by side panel: two runs, whose chips and timelines zoom together."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QHideEvent, QPainter, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.experiments.designs.wording import duel
from aisim_gui.spec.core.units import format_time
from aisim_gui.ui.canvas.chip_figure import load_scale
from aisim_gui.ui.charts.header import Header, phase_entries, small_button
from aisim_gui.ui.charts.primitives import LEFT
from aisim_gui.ui.panels.designs.run_column import RunColumn
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.ui.widgets.figure import Figure
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.side_by_side import SideBySideModel

_GESTURES = "scroll on a chip, or Ctrl+scroll on a timeline, to zoom both"
_CSV_COLUMNS = "design", "workload", "id", "nbytes", "start_ns", "total_ns", "formula_ns"
# On a slide, in points.
_GAP, _NAME_LINE, _VERDICT_LINE = 24, 24, 22
_CHIP_SHARE = 0.58
_LANES_ZOOM = 0.8  # a timeline's own figure has type for the whole width of a slide


class SideBySidePanel(Panel):
    def __init__(self, model: SideBySideModel, show_panel: Callable[[str], object], theme: Theme) -> None:
        super().__init__()
        self.model, self._show_panel, self._theme = model, show_panel, theme
        self.columns = [RunColumn(model, position, partial(self._open, position), theme) for position in (0, 1)]
        self.answer = text_label(wrap=True)
        self.zoom_out = small_button("−", "Zoom out in time (Ctrl+scroll)", partial(self._zoom, 0.5))
        self.zoom_in = small_button("+", "Zoom in on time (Ctrl+scroll)", partial(self._zoom, 2))
        self.fit = small_button("Fit", "Show the whole of both chips and both runs", self._fit)
        self.all_lanes = small_button("All lanes", "Make the lanes thin enough to see them all", self._draw, True)
        self.all_lanes.setChecked(True)
        self.header = Header((), (self.all_lanes, self.zoom_out, self.zoom_in, self.fit))
        pair, layout = QHBoxLayout(), QVBoxLayout(self)
        pair.setSpacing(16)
        for own, other in (self.columns, self.columns[::-1]):
            pair.addWidget(own, 1)
            own.chip.moved.connect(partial(other.chip.look_like, own.chip))
        layout.setContentsMargins(14, 12, 12, 2)
        layout.addWidget(self.answer)
        layout.addSpacing(4)
        layout.addLayout(pair, 1)
        layout.addWidget(self.header)
        model.changed.connect(self._draw)
        model.sides[0].selection.window_changed.connect(self._draw_header)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        for column in self.columns:
            column.set_theme(theme)
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.model.set_active(True)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.model.set_active(False)

    def figure(self, theme: Theme) -> Figure | None:
        if not all(side.run for side in self.model.sides):
            return None
        subtitle = f"{self._load_span()}, and the timelines on one scale"
        paint, legend = partial(self._paint_figure, theme), self._legend(theme)
        return Figure(self._answer(), subtitle, paint, _CSV_COLUMNS, self._rows, legend, load_scale(theme), "other")

    def _answer(self) -> str:
        if any(side.problem for side in self.model.sides):
            return "A run has failed. Choose another, or open it to mend it."
        if len(runs := [(side.name, side.run.result.makespan_ns) for side in self.model.sides if side.run]) < 2:
            return "Running…"
        if runs[0][0] == runs[1][0]:
            return "Both sides show the same run. Choose another, or add a design or a workload in the sidebar."
        return duel(*runs)

    def _load_span(self) -> str:
        if window_ns := self.model.sides[0].selection.window_ns:
            return "Load from {} to {}".format(*(format_time(time_ns, 4) for time_ns in window_ns))
        return "Load over each whole run"

    def _legend(self, theme: Theme) -> list[tuple[str, str]]:
        if all(side.run and side.run.result.replay for side in self.model.sides):
            return list(self.columns[0].plot.figure_legend(theme))
        computes = any(side.run.result.trace.legs.computes.any() for side in self.model.sides if side.run)
        phases = [phase for phase in Phase if computes or phase != Phase.COMPUTE]
        return [*phase_entries(theme, phases), ("formula", theme.ghost)]

    def _draw(self) -> None:
        if self.isVisible():
            self.answer.setFont(ui_font(self._theme.type_px(15), bold=True))
            self.answer.setText(self._answer())
            for column in self.columns:
                column.draw()
                column.plot.squeeze(self.all_lanes.isChecked())
            self._draw_header()

    def _draw_header(self) -> None:
        self.header.set_text("", f"{self._load_span()} · {_GESTURES}")
        self.header.legend.set_entries(self._legend(self._theme))
        self.zoom_out.setEnabled(self.model.sides[0].selection.window_ns is not None)

    def _zoom(self, factor: float) -> None:
        plot = self.columns[0].plot
        plot.zoom(factor, sum(plot.window_ns) / 2)

    def _fit(self) -> None:
        self.model.sides[0].selection.set_window(None)
        for column in self.columns:
            column.chip.show_whole()

    def _open(self, position: int) -> None:
        self.model.open(position)
        self._show_panel("timeline")

    def _rows(self) -> Iterator[tuple[object, ...]]:
        for side in self.model.sides:
            if side.run:
                table = side.run.result.trace.transactions
                numbers = (getattr(table, column).tolist() for column in _CSV_COLUMNS[3:])
                yield from ((*side.name, *row) for row in zip(table.id, *numbers, strict=True))

    def _paint_figure(self, theme: Theme, painter: QPainter, area: QRectF) -> None:
        width = (area.width() - _GAP) / 2
        for position, column in enumerate(self.columns):
            if (run := column.side.run) is None:  # it has changed since the figure was taken
                continue
            rest, verdict = (
                QRectF(area.left() + position * (width + _GAP), area.top(), width, area.height()),
                run.verdict,
            )
            title = "{1} on {0}: ".format(*column.side.name) + format_time(verdict.makespan_ns)
            bound = f"Bound by {verdict.bound.short}" if verdict.bound else ""
            for text, font, ink, height in (
                (title, ui_font(17, bold=True), theme.text, _NAME_LINE),
                (bound, ui_font(14), theme.muted, _VERDICT_LINE),
            ):
                painter.setFont(font)
                painter.setPen(QColor(ink))
                text = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideMiddle, width)
                painter.drawText(QRectF(rest.left(), rest.top(), width, height), LEFT, text)
                rest.setTop(rest.top() + height)
            chip = QRectF(rest.left(), rest.top(), width, round(rest.height() * _CHIP_SHARE))
            column.chip.paint_figure(painter, chip, theme)
            if lanes := column.plot.figure(theme):
                painter.save()
                painter.translate(chip.bottomLeft())
                painter.scale(_LANES_ZOOM, _LANES_ZOOM)
                lanes.paint(painter, QRectF(0, 0, width / _LANES_ZOOM, (rest.height() - chip.height()) / _LANES_ZOOM))
                painter.restore()
