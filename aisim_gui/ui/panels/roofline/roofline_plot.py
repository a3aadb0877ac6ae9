"""The roofline chart: a sloping roof and a point for each level of memory, under the roofs of compute."""

import math
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.metrics.roofline import Roof, Roofline, chart_ranges, roof_line
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.units import format_flops
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import LEFT, Frame, Span
from aisim_gui.ui.panels.roofline.roof_text import roof_colour, roof_tip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, translucent

_REACH_PX, _NAME_GAP_PX = 8, 12


class RooflinePlot(Plot):
    """The baseline's roofs are dashed, and a line leads from each of its points to the present one."""

    roofline: Roofline

    def __init__(self, theme: Theme, choose: Callable[[Roof], None]) -> None:
        rates = Axis("left", lambda flops, _: format_flops(flops), width_px=78).titled("Compute rate", "flops")
        super().__init__(theme, Axis("bottom").titled("FLOPs per byte"), rates)
        self.bottom.log = self.left.log = True
        self.bottom.caption = "FLOP/B"
        self._choose = choose
        self.before: Roofline | None = None

    def set_launch(self, fabric: Fabric, roofline: Roofline, before: Roofline | None) -> None:
        if not (roofline.flops and roofline.levels):
            self.set_message("This kernel only moves bytes, so it has no roofline.\nThe levels show its limit.")
            return
        self._fabric, self.roofline, self.before = fabric, roofline, before if before and before.flops else None
        self._ranges = chart_ranges([each for each in (roofline, self.before) if each])
        self.set_ranges(*self._ranges)
        self.set_message("")

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        self.draw_grid(frame)
        self._draw_compute(frame)
        taken: list[Span] = []
        for roof in self.roofline.roofs[1:]:
            colour = roof_colour(self.theme, self.roofline, roof)
            if self.before and (old := self.before.roof_named(roof.name)) and old.time_ns:
                frame.line(*self._line_px(self.before, old), translucent(colour, 0.6), dashed=True)
            if roof.time_ns:
                ends = self._line_px(self.roofline, roof)
                frame.line(*ends, colour, width_px=2.6 if roof is self.roofline.limit else 1.4)
                self._name_roof(frame, roof, ends, taken)
        for roof in self.roofline.roofs[1:]:
            self._draw_point(frame, roof)

    def _draw_compute(self, frame: Frame) -> None:
        kernel, colour = self.roofline.kernel, self.theme.phases[Phase.COMPUTE]
        peak_y, sustained_y = (round(frame.y.pixel(each)) for each in (kernel.peak_flops, kernel.sustained_flops))
        is_limit = self.roofline.limit.level is None
        frame.line((0, peak_y), (frame.width, peak_y), self.theme.muted)
        frame.line((0, sustained_y), (frame.width, sustained_y), colour, width_px=2.6 if is_limit else 1.4)
        frame.text(2, peak_y - 8, peak := f"peak {format_flops(kernel.peak_flops)}", self.theme.muted)
        if kernel.sustained_flops < kernel.peak_flops * 0.999:
            sustained = f"sustained {format_flops(kernel.sustained_flops)}"
            if frame.text_width(peak + sustained) + 16 < frame.width:
                frame.text(frame.text_width(peak) + 12, peak_y - 8, sustained, colour)

    def _name_roof(self, frame: Frame, roof: Roof, ends: tuple[Span, Span], taken: list[Span]) -> None:
        """Write a roof's name under it. The name slides up its roof until it is clear of the points in `taken`."""
        (left, bottom), (right, top) = ends
        width_px, length_px = frame.text_width(roof.name), math.dist(*ends)
        for start_px in range(10, int(length_px - width_px), 6):
            shares = (start_px + np.arange(0, width_px + 1, 6)) / length_px
            covered = [(left + share * (right - left), bottom + share * (top - bottom)) for share in shares]
            if all(math.dist(own, other) > _NAME_GAP_PX for own in covered for other in taken):
                break
        else:
            return
        taken += covered
        frame.painter.save()
        frame.painter.translate(left, bottom)
        frame.painter.rotate(math.degrees(math.atan2(top - bottom, right - left)))
        frame.painter.setPen(QColor(roof_colour(self.theme, self.roofline, roof)))
        frame.painter.drawText(QRectF(start_px, 1, width_px + 2, 14), LEFT, roof.name)
        frame.painter.restore()

    def _draw_point(self, frame: Frame, roof: Roof) -> None:
        """Draw a level's point. The first two levels often move the same bytes, so the first has a larger point."""
        colour, now = roof_colour(self.theme, self.roofline, roof), self._point_px(self.roofline, roof)
        if self.before and (old := self.before.roof_named(roof.name)):
            frame.line(earlier := self._point_px(self.before, old), now, translucent(colour, 0.45))
            for diameter_px, ink in ((8, colour), (5, self.theme.panel)):
                _dot(frame, earlier, diameter_px, ink)
        _dot(frame, now, 14 if roof is self.roofline.roofs[1] else 9, colour)

    def _line_px(self, roofline: Roofline, roof: Roof) -> tuple[Span, Span]:
        assert roof.level
        start, end = roof_line(roofline, roof.level, self._ranges)
        return self._pixels(start), self._pixels(end)

    def _point_px(self, roofline: Roofline, roof: Roof) -> Span:
        assert roof.level
        return self._pixels((roofline.intensity(roof.level), roofline.achieved_flops))

    def _pixels(self, values: Span) -> Span:
        return self.x_scale.pixel(values[0]), self.y_scale.pixel(values[1])

    def _roof_at(self, point: QPointF) -> Roof | None:
        """Return the roof whose point is in reach, or else the roof whose line is."""
        at, (compute, *levels) = (point.x(), point.y()), self.roofline.roofs
        to_points = [(math.dist(at, self._point_px(self.roofline, roof)), roof) for roof in levels]
        to_lines = [(_distance_px(at, *self._line_px(self.roofline, roof)), roof) for roof in levels if roof.time_ns]
        to_lines.append((abs(at[1] - self.y_scale.pixel(self.roofline.kernel.sustained_flops)), compute))
        nearest = (min(distances, key=lambda each: each[0]) for distances in (to_points, to_lines))
        return next((roof for distance_px, roof in nearest if distance_px <= _REACH_PX), None)

    def tip_at(self, point: QPointF) -> str:
        roof = self._roof_at(point)
        return roof_tip(self._fabric, self.roofline, roof, self.before) if roof else ""

    def click(self, point: QPointF) -> None:
        if roof := self._roof_at(point):
            self._choose(roof)

    def figure_heading(self) -> tuple[str, str]:
        roofline = self.roofline
        remark = f"{roofline.rate_text}, limited by {roofline.limit_text(self._fabric)}"
        return f"Roofline of {roofline.id}", remark + ". Dashes and rings are the baseline's" * bool(self.before)

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        roofline = self.roofline
        return [
            (f"{roof.name}, {roofline.roof_text(roof)}", roof_colour(theme, roofline, roof)) for roof in roofline.roofs
        ]

    def figure_data(self) -> FigureData:
        roofline, kernel = self.roofline, self.roofline.kernel
        rates = roofline.achieved_flops, kernel.sustained_flops, kernel.peak_flops
        return ("level", "flops_per_byte", "roof_gbs", "achieved_flops", "sustained_flops", "peak_flops"), (
            (level.name, roofline.intensity(level), level.roof_gbs, *rates) for level in roofline.levels
        )


def _dot(frame: Frame, at: Span, diameter_px: float, colour: str) -> None:
    frame.dots(np.array(at[:1]), np.array(at[1:]), diameter_px, colour)


def _distance_px(point: Span, start: Span, end: Span) -> float:
    along, towards = np.subtract(end, start), np.subtract(point, start)
    share = np.clip(along @ towards / max(along @ along, 1e-9), 0, 1)
    return float(np.hypot(*(towards - share * along)))
