"""The plots that draw a `Chart`: rows of bars, or curves on logarithmic axes."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Signal

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.experiments.chart_data import BarPart, Bars, Curves, Dot, Ink, Unit
from aisim_gui.spec.core.units import format_binary_bytes, format_flops, significant
from aisim_gui.ui.charts.axes import Axis, round_ticks
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.charts.rows import RowLabel, RowPlot
from aisim_gui.ui.widgets.figure import Figure, FigureData
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operators import format_ms

_FORMATTERS: dict[Unit, Callable[[float], str]] = {
    "ms": format_ms,
    "bytes": format_binary_bytes,
    "flops": format_flops,
    "number": lambda value: f"{value:,.0f}" if value >= 100 else significant(value),
}
_QUANTITIES = {"ms": "Time", "bytes": "Memory", "flops": "Rate", "number": ""}
_SUFFIXES = {"ms": "ms", "bytes": "bytes", "flops": "flops_per_s", "number": ""}
_REMARK_PX, _MARGIN_PX = 230, 120
_HIT_RADIUS_PX = 12


def colour_of(ink: Ink, theme: Theme) -> str:
    if isinstance(ink, int):
        palette = (
            theme.ghost,
            theme.phases[Phase.DRAIN],
            theme.simulated,
            theme.phases[Phase.OVERHEAD],
            theme.families["control"],
        )
        return palette[ink % len(palette)]
    return theme.sources.get(ink) or str(getattr(theme, ink))


class _AmountAxis(Axis):
    def __init__(self, side: str) -> None:
        super().__init__(side, lambda value, _: _FORMATTERS[self.unit](value), width_px=78)
        self.unit: Unit = "number"
        self.doubles = False

    def measure(self, title: str, unit: Unit) -> None:
        self.title, self.unit, self.suffix = title, unit, _SUFFIXES[unit]

    def ticks(self) -> list[float]:
        if self.log and (self.doubles or self.unit == "bytes"):
            low, high = math.ceil(self.range[0] / math.log10(2)), math.floor(self.range[1] / math.log10(2))
            room = max(int(self.to_pixels().length_px // self.tick_px), 1)
            return [2.0**power for power in range(low, high + 1, 1 + (high - low) // room)]
        if self.unit != "bytes":
            return super().ticks()
        size = 1024 ** int(math.log(max(self.range[1], 1), 1024))
        return [tick * size for tick in round_ticks(0, self.range[1] / size, 8)]


def _about(figure: Figure | None, about: str) -> Figure | None:
    return figure and replace(figure, subtitle=". ".join(filter(None, (about, figure.subtitle))), subject="other")


class BarsPlot(RowPlot):
    chosen = Signal(object)  # a Bar, or None
    chart: Bars
    about = ""

    def __init__(self, theme: Theme) -> None:
        self._axis = _AmountAxis("bottom")
        self._longest, self._remark_px = 1.0, 0
        super().__init__(theme, self._axis, label_share=0.24)
        self.bottom.tick_px = 80

    def show_chart(self, chart: Bars) -> None:
        self.chart = chart
        self._axis.measure(_QUANTITIES[chart.unit], chart.unit)
        ends = [end for row in range(len(chart.bars)) for _, _, end in self._spans(row)]
        self._longest = max([*ends, chart.limit.value if chart.limit else 0]) or 1.0
        self._remark_px = _REMARK_PX if chart.side_by_side else _MARGIN_PX
        self.set_message("")
        self.set_rows(len(chart.bars))
        self.fit_to_view()

    def fit_to_view(self) -> None:
        super().fit_to_view()
        self.set_ranges(x=(0, self._longest / max(1 - self._remark_px / max(self.view.width(), 1), 0.5)))

    def label_of(self, row: int) -> RowLabel:
        bar = self.chart.bars[row]
        return RowLabel(
            bar.label, bar.note, depth=int(not (bar.is_total or self.chart.side_by_side)), strong=bar.is_total
        )

    def figure(self, theme: Theme) -> Figure | None:
        return _about(super().figure(theme), self.about)

    def figure_data(self) -> FigureData:
        parts = ((bar.label, part.name, part.value) for bar in self.chart.bars for part in bar.parts)
        return ("row", "part", self._axis.column), parts

    def draw_rows(self, frame: Frame) -> None:
        if self.message:
            return
        chart, theme = self.chart, self.theme
        for row in self.rows_in_view():
            spans, (top, bottom) = self._spans(row), frame.y.pixels([row + 0.14, row + 0.86])
            pitch = (bottom - top) / len(spans) if chart.side_by_side and spans else 0
            for number, (part, start, end) in enumerate(spans):
                left, right = frame.x.pixels([start, end])
                lower = top + (number + 1) * pitch - 1 if pitch else bottom
                frame.fill(left, top + number * pitch, right - 1, lower, colour_of(part.ink, theme))
                if not pitch and len(spans) > 1 and right - left > frame.text_width(part.name) + 10:
                    frame.text(left + 3, (top + bottom) / 2, part.name, theme.canvas)
            if remark := chart.bars[row].remark:
                frame.text(
                    frame.x.pixel(max((end for *_, end in spans), default=0)) + 5,
                    (top + bottom) / 2,
                    remark,
                    theme.muted,
                )
        if limit := chart.limit:
            at, colour = round(frame.x.pixel(limit.value)), colour_of(limit.ink, theme)
            frame.line((at, 0), (at, frame.height), colour, dashed=True)
            frame.text(at + 4, 10, f"{limit.name} {_FORMATTERS[chart.unit](limit.value)}", colour)

    def tip_at(self, point: QPointF) -> str:
        if (row := self.row_at(point)) is None:
            return ""
        bar, value = self.chart.bars[row], self.x_scale.value(point.x())
        under = [part for part, start, end in self._spans(row) if start <= value < end and not self.chart.side_by_side]
        lines = (f"{part.name}: {_FORMATTERS[self.chart.unit](part.value)}" for part in under or bar.parts)
        return wrapped_tip(
            bar.label,
            *lines,
            "" if self.chart.side_by_side else bar.remark,
            "Click to highlight its transfers" * bool(bar.ids),
        )

    def click(self, point: QPointF) -> None:
        self.chosen.emit(None if (row := self.row_at(point)) is None else self.chart.bars[row])

    def _spans(self, row: int) -> list[tuple[BarPart, float, float]]:
        parts = self.chart.bars[row].parts
        if self.chart.side_by_side:
            return [(part, 0.0, part.value) for part in parts]
        edges = np.cumsum([self.chart.bars[row].start, *(part.value for part in parts)]).tolist()
        return list(zip(parts, edges, edges[1:], strict=False))


class CurvesPlot(Plot):
    chart: Curves
    about = ""

    def __init__(self, theme: Theme) -> None:
        self._bottom, self._left = _AmountAxis("bottom"), _AmountAxis("left")
        super().__init__(theme, self._bottom, self._left)
        self.bottom.log = self.left.log = True
        self.set_message(" ")

    def show_chart(self, chart: Curves) -> None:
        self.chart, self._bottom.caption, self._bottom.doubles = chart, chart.x_name, chart.doubles
        self._bottom.title = f"{chart.x_name} ({chart.x_unit})" if chart.x_unit else ""
        self._left.measure(chart.y_name, chart.y_unit)
        xs, ys, _ = zip(*(dot for series in chart.series for dot in series.dots), strict=True)
        self.set_ranges((min(xs) / 1.4, max(xs) * 1.8), (min(ys) / 1.5, max(ys) * 1.8))
        self.set_message("")

    def figure(self, theme: Theme) -> Figure | None:
        return _about(super().figure(theme), self.about)

    def figure_data(self) -> FigureData:
        dots = ((series.name, dot.label, dot.x, dot.y) for series in self.chart.series for dot in series.dots)
        return ("series", "label", self.bottom.column, self.left.column), dots

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        self.draw_grid(frame)
        taken: list[QRectF] = []
        for series in self.chart.series:
            colour = colour_of(series.ink, self.theme)
            x, y = frame.x.pixels([dot.x for dot in series.dots]), frame.y.pixels([dot.y for dot in series.dots])
            if series.style in ("line", "joined"):
                for start, end in pairwise(zip(x.tolist(), y.tolist(), strict=True)):
                    frame.line(start, end, colour, width_px=1.5)
            rings = ((15, colour), (11, self.theme.panel), (6, colour))
            for diameter_px, ink in {"line": (), "joined": ((5, colour),), "labelled": ((8, colour),), "ringed": rings}[
                series.style
            ]:
                frame.dots(x, y, diameter_px, ink)
            if series.style in ("labelled", "ringed"):
                for dot, at_x, at_y in zip(series.dots, x.tolist(), y.tolist(), strict=True):
                    self._draw_label(frame, dot.label, at_x, at_y, taken)

    def _draw_label(self, frame: Frame, label: str, x: float, y: float, taken: list[QRectF]) -> None:
        """Draw a label at the first free position near its dot. Skip the label if there is none."""
        width = frame.text_width(label) + 4
        for left, down in ((8, 8), (-width / 2, 15), (-width - 8, 8), (-width / 2, -13), (8, -10), (8, 21), (8, 34)):
            area = QRectF(x + left, y + down - 6, width, 12)
            if (
                label
                and QRectF(0, 0, frame.width, frame.height).contains(area)
                and not any(map(area.intersects, taken))
            ):
                taken.append(area)
                frame.text(area.left(), area.center().y(), label, self.theme.text)
                return

    def tip_at(self, point: QPointF) -> str:
        def distance_px(dot: Dot) -> float:
            return math.hypot(self.x_scale.pixel(dot.x) - point.x(), self.y_scale.pixel(dot.y) - point.y())

        dots = ((series.name, dot) for series in self.chart.series for dot in series.dots)
        name, dot = min(dots, key=lambda named: distance_px(named[1]))
        if distance_px(dot) > _HIT_RADIUS_PX:
            return ""
        x_text = f"{self.chart.x_name} {_FORMATTERS['number'](dot.x)}"
        return wrapped_tip(_FORMATTERS[self.chart.y_unit](dot.y), x_text, ", ".join(filter(None, (name, dot.label))))
