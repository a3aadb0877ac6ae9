"""The chart of the time that compute and each level of memory need, against the time of the launch."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor

from aisim_gui.analysis.metrics.roofline import Roof, Roofline, setters
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.units import format_time
from aisim_gui.ui.charts.axes import TimeAxis
from aisim_gui.ui.charts.primitives import LEFT, Frame
from aisim_gui.ui.charts.rows import RowLabel, RowPlot
from aisim_gui.ui.panels.roofline.roof_text import roof_colour, roof_figures, roof_tip, with_earlier
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended


class LevelsPlot(RowPlot):
    """A row for each roof: its figures, its bar on a track as long as the launch, and the baseline's bar below."""

    roofline: Roofline
    max_row_px = 76

    def __init__(self, theme: Theme, choose: Callable[[Roof], None]) -> None:
        super().__init__(theme, TimeAxis(), row_px=24, label_share=0.3, max_label_px=175)
        self.bottom.title, self.bottom.tick_px = "Time needed", 70
        self._choose = choose
        self.before: Roofline | None = None

    def set_launch(self, fabric: Fabric, roofline: Roofline, before: Roofline | None, place: int | None) -> None:
        self._fabric, self.roofline, self.before = fabric, roofline, before
        levels = [roof.level for roof in roofline.roofs]
        self.chosen_row = next((row for row, each in enumerate(levels) if each and place in each.limited_by), None)
        self.set_message("")
        self.set_ranges(x=(0, max(each.time_ns for each in (roofline, before) if each) * 1.02 or 1))
        self.set_rows(len(levels))
        self.redraw()

    def label_of(self, row: int) -> RowLabel:
        roof = self.roofline.roofs[row]
        return RowLabel(roof.name, format_time(roof.time_ns), strong=roof is self.roofline.limit)

    def clauses_of(self, row: int) -> list[str]:
        """Word a row's work, hits, roof and limit, each with the baseline's figure if that differs."""
        roof = self.roofline.roofs[row]
        amount, hits, rate = roof_figures(self.roofline, roof, self.before)
        parts = [amount, *[f"hits {hits}"] * bool(hits)]
        parts.append(f"roof {rate}" if roof.time_ns else rate)
        if roof.level and roof.level.limited_by:
            parts.append(setters(self._fabric, roof.level))
        return parts

    def draw_rows(self, frame: Frame) -> None:
        if self.message:
            return
        theme, roofline, line_px = self.theme, self.roofline, self.theme.type_px(14)
        bar_px = min(max(self.row_px - line_px - 8, 4), 22)
        for row in self.rows_in_view():
            roof = roofline.roofs[row]
            top, is_limit = frame.y.pixel(row + 0.5) + (line_px - bar_px - 4) / 2, roof is roofline.limit
            colour = blended(roof_colour(theme, roofline, roof), theme.panel, 1 if is_limit else 0.62)
            frame.fill(0, top, frame.x.pixel(roofline.time_ns), top + bar_px, theme.grid)
            frame.fill(0, top, frame.x.pixel(roof.time_ns), top + bar_px, colour)
            if old := self.before.roof_named(roof.name) if self.before else None:
                frame.fill(0, top + bar_px + 1, frame.x.pixel(old.time_ns), top + bar_px + 4, theme.ghost)
            text = self._fitted(frame, self.clauses_of(row), is_limit)
            area = QRectF(0, top - line_px, frame.text_width(text) + 3, line_px - 1)
            frame.painter.setPen(QColor(theme.text if is_limit else theme.muted))
            frame.painter.drawText(area, LEFT, text)

    def _fitted(self, frame: Frame, clauses: list[str], is_limit: bool) -> str:
        """Drop clauses from the end of a caption until it fits. The limit keeps its roof."""
        room_px = int(frame.width)
        while frame.text_width(text := " · ".join(clauses)) > room_px and len(clauses) > 1:
            del clauses[-2 if is_limit and clauses[-1].startswith("roof") else -1]
        return frame.painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room_px)

    def tip_at(self, point: QPointF) -> str:
        row = self.row_at(point)
        return "" if row is None else roof_tip(self._fabric, self.roofline, self.roofline.roofs[row], self.before)

    def click(self, point: QPointF) -> None:
        if (row := self.row_at(point)) is not None:
            self._choose(self.roofline.roofs[row])

    def figure_heading(self) -> tuple[str, str]:
        roofline = self.roofline
        took = with_earlier(format_time(roofline.time_ns), format_time(self.before.time_ns) if self.before else None)
        return f"Levels of {roofline.id}", f"It took {took}, limited by {roofline.limit_text(self._fabric)}"

    def figure_data(self) -> FigureData:
        rows = []
        for roof in self.roofline.roofs:
            level, old = roof.level, self.before.roof_named(roof.name) if self.before else None
            own = (level.nbytes, level.hit_share, level.roof_gbs, setters(self._fabric, level)) if level else ("",) * 4
            rows.append((roof.name, roof.time_ns, old.time_ns if old else "", *own))
        return ("level", "time_ns", "baseline_time_ns", "nbytes", "hit_share", "roof_gbs", "limited_by"), rows
