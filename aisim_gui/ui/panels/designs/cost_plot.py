"""The chart of cost against time, with its Pareto front."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from aisim_gui.experiments.designs.table import COST_KINDS, ENERGY, DesignTable
from aisim_gui.spec.core.units import format_time
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import LEFT, Frame, Span
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import Figure, FigureData
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, translucent

_HIT_RADIUS_PX, _DOT_PX = 14, 11
_MAX_LABEL_PX = 220
_AXIS_TITLES = {"bisection_gbs": "Bisection bandwidth", "wire_mm": "Wire length"}


class CostPlot(Plot):
    """A point for each design. The front is a staircase, and the shaded area above it holds the worse choices."""

    chosen = Signal(str)  # a design

    def __init__(self, theme: Theme) -> None:
        self.points: dict[str, tuple[float, float]] = {}
        self.front: list[str] = []
        self._table, self._kind = DesignTable(), "ports"
        self._workload: str | None = None
        super().__init__(theme, Axis("bottom", lambda cost, _: COST_KINDS[self._kind].format(cost)), TimeAxis("left"))
        self.bottom.tick_px, self.left.tick_px = 90, 40
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.set_message(" ")

    def show_points(self, table: DesignTable, kind: str, workload: str | None) -> None:
        self._table, self._kind, self._workload = table, kind, workload
        self.points, self.front = table.points(kind, workload), table.pareto_front(kind, workload)
        self.bottom.title = _AXIS_TITLES.get(kind, COST_KINDS[kind].title)
        self.left.title = "Makespan" if workload else "Geometric mean of the makespans"
        if self.points:
            costs, times_ns = zip(*self.points.values(), strict=True)
            self.set_ranges(_around(costs, 10 * (kind in ("ports", "links"))), _around(times_ns, 0))
            self.set_message("")
        elif not table.is_complete:
            self.set_message("The designs appear here as their runs finish.")
        elif table.times_ns(workload):
            self.set_message(f"No design has a known {self.bottom.title.lower()}. Choose another cost above.")
        else:
            self.set_message("No design has a time for this. Choose another workload above.")

    def legend(self, theme: Theme) -> list[tuple[str, str]]:
        entries = [("Pareto front", theme.accent), ("beaten by another design", theme.ghost)]
        return entries[: bool(self.front) + (len(self.front) < len(self.points))]

    def figure(self, theme: Theme) -> Figure | None:
        return (figure := super().figure(theme)) and replace(figure, subject="other")

    def figure_heading(self) -> tuple[str, str]:
        time = f"the makespan of {self._workload}" if self._workload else "overall time"
        return (
            f"{self.bottom.title} against {time}",
            f"On the Pareto front: {', '.join(map(self._label_of, self.front))}",
        )

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        return self.legend(theme)

    def figure_data(self) -> FigureData:
        columns = "design", self._kind, "makespan_ns" if self._workload else "overall_ns", "on_pareto_front"
        return columns, [(name, *point, name in self.front) for name, point in self.points.items()]

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        self.draw_grid(frame)
        at = {name: QPointF(frame.x.pixel(x), frame.y.pixel(y)) for name, (x, y) in self.points.items()}
        self._draw_front(frame, [at[name] for name in self.front])
        others = [name for name in at if name not in self.front]
        for names, colour in ((others, self.theme.ghost), (self.front, self.theme.accent)):
            x, y = (np.array([at[name].toTuple()[axis] for name in names]) for axis in (0, 1))
            frame.dots(x, y, _DOT_PX + 4, self.theme.panel)
            frame.dots(x, y, _DOT_PX, colour)
        self._draw_labels(frame, {name: at[name] for name in (*self.front, *others)})

    def stops(self) -> list[tuple[float, float]]:
        return sorted(self.points.values())

    def tip_at(self, point: QPointF) -> str:
        if not (names := self._near(point)):
            return ""
        costs = {name: self._table.cost_text(name, self._kind, self._workload) for name in names}
        lines = (
            f"{name}: {format_time(self.points[name][1], 4)} for {costs[name]}"
            + ", on the Pareto front" * (name in self.front)
            for name in names
        )
        return tooltip(self.figure_heading()[0], *lines, "Click to pick its run")

    def click(self, point: QPointF) -> None:
        if names := self._near(point):
            self.chosen.emit(names[0])

    def _label_of(self, design: str) -> str:
        return design + " (partial)" * (self._kind == ENERGY and self._table.energy_is_partial(design, self._workload))

    def _near(self, point: QPointF) -> list[str]:
        distances_px = {
            name: float(np.hypot(self.x_scale.pixel(x) - point.x(), self.y_scale.pixel(y) - point.y()))
            for name, (x, y) in self.points.items()
        }
        return sorted((name for name, px in distances_px.items() if px <= _HIT_RADIUS_PX), key=distances_px.__getitem__)

    def _draw_front(self, frame: Frame, front: list[QPointF]) -> None:
        corners = [QPointF(front[0].x(), 0)]
        for point in front:
            corners += QPointF(point.x(), corners[-1].y()), point
        corners.append(QPointF(frame.width, corners[-1].y()))
        painter = frame.painter
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(translucent(self.theme.accent, 0.06))
        painter.drawPolygon(QPolygonF([*corners, QPointF(frame.width, 0)]))
        painter.setPen(QPen(translucent(self.theme.accent, 0.7), 1.5))
        painter.drawPolyline(QPolygonF(corners))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def _draw_labels(self, frame: Frame, at: dict[str, QPointF]) -> None:
        """Write each name at the first free place around its point. Designs that share a point share a label."""
        groups: list[list[str]] = []
        for name, point in at.items():
            group = next((each for each in groups if (at[each[0]] - point).manhattanLength() < _DOT_PX / 2), None)
            if group is None:
                groups.append(group := [])
            group.append(name)
        taken = [QRectF(point.x() - 6, point.y() - 6, 12, 12) for point in at.values()]
        painter, bounds = frame.painter, QRectF(0, 0, frame.width, frame.height)
        for names in groups:
            is_on_front, point = names[0] in self.front, at[names[0]]
            painter.setFont(ui_font(self.theme.type_px(12), bold=is_on_front))
            label = ", ".join(map(self._label_of, names))
            text = painter.fontMetrics().elidedText(label, Qt.TextElideMode.ElideRight, _MAX_LABEL_PX)
            width, height = frame.text_width(text) + 2, painter.fontMetrics().height()
            offsets = [(x, y) for gap in (2, height + 2) for y in (-height - gap, gap) for x in (8, -width - 8)]
            places = [QRectF(point.x() + x, point.y() + y, width, height) for x, y in offsets]
            place = min(places, key=lambda each: 2 * (not bounds.contains(each)) + sum(map(each.intersects, taken)))
            taken.append(place)
            painter.setPen(QColor(self.theme.text if is_on_front else self.theme.muted))
            painter.drawText(place, LEFT, text)


def _around(values: Sequence[float], least_span: float) -> Span:
    """Return a range with room for labels. It is wide enough that a small difference still looks small."""
    span = max(max(values) - min(values), 0.4 * max(values), least_span) or 1
    middle = (max(values) + min(values)) / 2
    return max(middle - 0.75 * span, 0), middle + 0.75 * span
