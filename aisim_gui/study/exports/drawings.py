"""The report's pictures, as SVG that its style sheet colours."""

import math
from collections.abc import Sequence
from html import escape

import numpy as np

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.metrics.roofline import Roofline, Span, chart_ranges, roof_line
from aisim_gui.analysis.result import Result
from aisim_gui.fabric.layout.floorplan import Floorplan
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.units import format_flops, format_time, significant
from aisim_gui.spec.topology.kinds import FAMILY_OF_KIND
from aisim_gui.study.named_inputs import TimedNotes

_WIDTH, _MAX_HEIGHT, _LABELS, _LANE = 960, 620, 170, 14
_MAX_SHAPES = 6000
_LOAD_STEPS = 5
_ROOFLINE_HEIGHT, _RATE_LABELS, _ROOFLINE_LEGEND, _LEVEL_COLOURS = 300, 90, 230, 5


def bar(value: float, largest: float, colour: str = "drain") -> str:
    return f"<i class='bar {colour}' style='width:{200 * value / (largest or 1):.0f}px'></i>"


def chip_svg(result: Result) -> str:
    """Draw the floorplan, with as many levels of the hierarchy and as many of the busiest links as the shape limit
    allows.
    """
    fabric, loads = result.fabric, result.utilisation()
    plan = Floorplan(fabric)
    left, top, width, height = plan.rect(ROOT)
    scale = min(_WIDTH / width, _MAX_HEIGHT / height)
    boxes, strokes = ((each - [left, top] * 2) * scale for each in (plan.boxes, plan.wires.strokes))
    deepest = max(int(np.searchsorted(np.cumsum(np.bincount(plan.depth)), _MAX_SHAPES)) - 1, 1)
    shown = np.flatnonzero((plan.depth > 0) & (plan.depth <= deepest))
    groups, nodes, names = list[str](), list[str](), list[str]()
    for block in shown[:: len(shown) // _MAX_SHAPES + 1].tolist():
        (x0, y0, x1, y1), place, name = boxes[block], int(plan.place[block]), plan.short_name(block)
        style = FAMILY_OF_KIND[fabric.nodes[place].spec.kind].split()[0].lower() if place >= 0 else "group"
        size = f"x='{x0:.1f}' y='{y0:.1f}' width='{x1 - x0:.1f}' height='{y1 - y0:.1f}' rx='2'"
        (nodes if place >= 0 else groups).append(
            f"<rect class='b-{style}' {size}><title>{escape(plan.names[block])}</title></rect>"
        )
        if x1 - x0 > 6.5 * len(name) and (y1 - y0 if place >= 0 else plan.title_height[block] * scale) > 11:
            where = f"x='{(x0 + x1) / 2:.1f}' y='{(y0 + y1) / 2 + 4:.1f}' text-anchor='middle'"
            names.append(f"<text {where if place >= 0 else f'x={x0 + 4:.1f} y={y0 + 12:.1f} '}>{escape(name)}</text>")
    link_loads, stroke_loads = np.zeros(len(fabric.topology.links)), np.zeros(len(strokes))
    np.maximum.at(link_loads, fabric.hops.link, loads[fabric.hops.first :])
    np.maximum.at(stroke_loads, plan.wires.stroke, link_loads[plan.wires.link])
    steps = np.ceil(np.minimum(stroke_loads, 1) * _LOAD_STEPS - 1e-9).astype(int)
    lines = [
        "<path class='load{}' d='M{:.1f} {:.1f}L{:.1f} {:.1f}'/>".format(steps[row], *strokes[row])
        for row in np.argsort(stroke_loads, kind="stable")[-_MAX_SHAPES:].tolist()
    ]
    return _svg(
        width * scale, height * scale, (*groups, *lines, *nodes, *names), "The chip, with links coloured by load"
    )


def timeline_svg(result: Result, rows: Sequence[int], notes: TimedNotes) -> str:
    """Draw a lane for each of these transactions, and a numbered line for each note."""
    room, height = _WIDTH - _LABELS, len(rows) * _LANE
    scale, shapes = room / (result.makespan_ns or 1), []
    for tick in range(5):
        x, anchor = _LABELS + room * tick / 4, "end" if tick == 4 else "middle"
        shapes.append(f"<path class='grid' d='M{x} 0V{height}'/>")
        label = format_time(result.makespan_ns * tick / 4)
        shapes.append(f"<text x='{x}' y='{height + 14}' text-anchor='{anchor}'>{label}</text>")
    for lane, row in enumerate(rows):
        name, segments, y = result.trace.transactions.id[row], result.critical_segments(row), lane * _LANE
        shown = name if len(name) <= 26 else name[:25] + "…"
        shapes.append(f"<text y='{y + 10}' class='{'strong' * (row in result.critical_chain)}'>{escape(shown)}</text>")
        left, width = _LABELS + segments.start_ns * scale, segments.length_ns * scale
        for phase in Phase:
            own = np.flatnonzero(segments.phase == phase)
            own = own[np.argsort(-width[own])[:room]]
            outline = "".join(f"M{left[at]:.1f} {y + 2}h{width[at]:.2f}v10h-{width[at]:.2f}z" for at in own.tolist())
            shapes.append(f"<path class='{phase.name.lower()}' d='{outline}'/>" * bool(outline))
    for number, (time_ns, text) in enumerate(notes, start=1):
        if time_ns <= result.makespan_ns:
            x = _LABELS + time_ns * scale
            shapes.append(
                f"<g class='note'><title>{escape(text)}</title><path d='M{x:.1f} 0V{height + 18}'/>"
                f"<text x='{min(x, _WIDTH - 10):.1f}' y='{height + 30}' text-anchor='middle'>[{number}]</text></g>"
            )
    return _svg(_WIDTH, height + (34 if notes else 18), shapes, "A lane for each transaction")


def roofline_svg(roofline: Roofline) -> str:
    """Draw the roofs of compute, and a roof and a point for each level, on logarithmic axes."""
    ranges, kernel = chart_ranges([roofline]), roofline.kernel
    (least, most), (slowest, fastest), right = *ranges, _WIDTH - _ROOFLINE_LEGEND

    def pixels(point: Span) -> Span:
        across, up = (
            math.log(value / low) / math.log(high / low) for value, (low, high) in zip(point, ranges, strict=True)
        )
        return round(_RATE_LABELS + across * (right - _RATE_LABELS), 1), round((1 - up) * _ROOFLINE_HEIGHT, 1)

    def line(style: str, start: Span, end: Span) -> str:
        return "<path class='{}' d='M{} {}L{} {}'/>".format(style, *pixels(start), *pixels(end))

    shapes = [f"<text x='{right + 12}' y='{_ROOFLINE_HEIGHT + 14}'>FLOPs for each byte</text>"]
    for tick in _log_ticks(least, most):
        where = f"x='{pixels((tick, slowest))[0]}' y='{_ROOFLINE_HEIGHT + 14}' text-anchor='middle'"
        shapes += line("grid", (tick, slowest), (tick, fastest)), f"<text {where}>{significant(tick)}</text>"
    for tick in _log_ticks(slowest, fastest):
        where = f"x='{_RATE_LABELS - 6}' y='{pixels((least, tick))[1] + 4}' text-anchor='end'"
        shapes += line("grid", (least, tick), (most, tick)), f"<text {where}>{format_flops(tick)}</text>"
    legend, points = [], []
    for name, rate in (("peak", kernel.peak_flops), ("sustained", kernel.sustained_flops)):
        shapes.append(line(f"roof {name}", (least, rate), (most, rate)))
        legend.append((name, f"{name.capitalize()}, {format_flops(rate)}"))
    for number, roof in enumerate(roofline.roofs[1:]):
        if level := roof.level:
            style = f"level{number % _LEVEL_COLOURS}"
            x, y = pixels((roofline.intensity(level), roofline.achieved_flops))
            shapes += [line(f"roof {style}", *roof_line(roofline, level, ranges))] if roof.time_ns else []
            points.append(f"<circle class='{style}' cx='{x}' cy='{y}' r='{max(7 - number, 3)}'/>")
            legend.append((style, f"{roof.name}, {roofline.roof_text(roof)}"))
    for row, (style, text) in enumerate(legend):
        shapes.append(f"<path class='roof {style}' d='M{right + 12} {20 * row + 16}h18'/>")
        shapes.append(f"<text x='{right + 36}' y='{20 * row + 20}'>{escape(text)}</text>")
    return _svg(_WIDTH, _ROOFLINE_HEIGHT + 18, (*shapes, *points), "The roofline")


def _log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    factors = (1, 2, 5) if len(decades) <= 4 else (1,)
    return [tick for decade in decades for factor in factors if low <= (tick := factor * 10.0**decade) <= high]


def _svg(width: float, height: float, shapes: Sequence[str], label: str) -> str:
    size = f"viewBox='-2 -2 {width + 4:.0f} {height + 4:.0f}' width='{width + 4:.0f}'"
    return f"<svg role='img' aria-label='{label}' {size}>{''.join(shapes)}</svg>"
