"""A tiled launch against its roofs: the least time that compute and each level of memory need, and what sets it."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from aisim_gui.engine.kernel_trace import Level, TiledKernel
from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.units import (
    counted,
    format_bandwidth,
    format_binary_bytes,
    format_flops,
    format_time,
    significant,
)

COMPUTE = "Compute"
_NEAR_SHARE = 0.5
_PARAMETER = re.compile(r"\$(\w+)")
Span = tuple[float, float]


@dataclass(frozen=True)
class Roof:
    """Compute, or one `level` of memory. `time_ns` is how long it would need if nothing else held the launch up."""

    name: str
    time_ns: float
    level: Level | None = None


@dataclass(frozen=True)
class Roofline:
    """A launch of several kernels has their sums, and the tiles and compute rates of the longest, which is `kernel`.

    `roofs` has compute first, if the launch counts any FLOPs, and then the levels from the PEs outward.
    """

    id: str
    time_ns: float
    flops: float
    kernel: TiledKernel
    roofs: tuple[Roof, ...]
    mapping: str
    spill: str

    @property
    def levels(self) -> list[Level]:
        return [roof.level for roof in self.roofs if roof.level]

    @property
    def limit(self) -> Roof:
        return max(self.roofs, key=lambda roof: roof.time_ns)

    @property
    def is_near_a_roof(self) -> bool:
        return self.limit.time_ns >= _NEAR_SHARE * self.time_ns

    @property
    def achieved_flops(self) -> float:
        return self.flops / (self.time_ns or math.inf) * 1e9

    @property
    def rate_text(self) -> str:
        """The rate achieved: in FLOPS, or else in the bytes of the outermost level."""
        if self.flops:
            percent = significant(100 * self.achieved_flops / self.kernel.peak_flops, 2)
            return f"{format_flops(self.achieved_flops)}, {percent}% of peak"
        level = self.levels[-1]
        return f"{format_bandwidth(level.nbytes / (self.time_ns or math.inf))} from {level.name}"

    def roof_named(self, name: str) -> Roof | None:
        return next((roof for roof in self.roofs if roof.name == name), None)

    def intensity(self, level: Level) -> float:
        """Return the FLOPs for each byte that a level moved."""
        return self.flops / level.nbytes

    def roof_text(self, roof: Roof) -> str:
        if roof.level is None:
            return format_flops(self.kernel.sustained_flops)
        return format_bandwidth(roof.level.roof_gbs) if roof.time_ns else "no limit"

    def amount_text(self, roof: Roof) -> str:
        return format_binary_bytes(roof.level.nbytes) if roof.level else format_flops(self.flops).removesuffix("S")

    def limit_text(self, fabric: Fabric) -> str:
        """Name the roof that needs the longest or, if they are not its own nodes, the places that set it."""
        if not self.is_near_a_roof:
            return "latency or waiting"
        if (level := self.limit.level) is None:
            return "compute"
        return level.name if level.is_own_limit else f"{setters(fabric, level)}, on the way from {level.name}"


def roofline_of(trace: Trace, transaction: int) -> Roofline | None:
    """Return a launch's roofline, or None if the transaction is not a tiled launch, or has no work."""
    if not (kernels := trace.kernels.get(transaction)):
        return None
    table, flops = trace.transactions, math.fsum(each.flops for each in kernels)
    by_name: dict[str, list[Level]] = {}
    for level in (level for each in kernels for level in each.levels if level.nbytes):
        by_name.setdefault(level.name, []).append(level)
    roofs = [Roof(COMPUTE, math.fsum(each.compute_ns for each in kernels))] * bool(flops)
    roofs += [Roof(level.name, _time_ns(level), level) for level in map(_summed, by_name.values())]
    if not roofs:
        return None
    longest = max(
        (each for each in kernels if each.flops or not flops),
        key=lambda each: max(each.compute_ns, *map(_time_ns, each.levels)),
    )
    details, time_ns = table.details[transaction], float(table.total_ns[transaction])
    spill = details.get("capacity", "")
    return Roofline(table.id[transaction], time_ns, flops, longest, tuple(roofs), details["mapping"], spill)


def longest_launches(trace: Trace, most: int) -> list[Roofline]:
    """Return the rooflines of the longest tiled launches, the longest first."""
    rows = sorted((row for row, own in trace.kernels.items() if own), key=lambda row: -trace.transactions.total_ns[row])
    return [roofline for row in rows[:most] if (roofline := roofline_of(trace, row))]


def setters(fabric: Fabric, level: Level) -> str:
    """Name the places that set a level's roof, and the named parameter that gives a link its bandwidth."""
    if not level.limited_by:
        return ""
    first, count = level.limited_by[0], len(level.limited_by)
    if fabric.is_node(first) and fabric.nodes[first].spec.outstanding_bytes and math.isinf(fabric.bw_gbs[first]):
        return f"bytes in flight at {fabric.label(first) if count == 1 else counted(count, 'DMA engine')}"
    noun = "more" if fabric.is_node(first) else "more link" + "s" * (count > 2)
    names = fabric.label(first) + f" and {count - 1:,} {noun}" * (count > 1)
    parameter = None if fabric.is_node(first) else _PARAMETER.search(str(fabric.link_at(first).written.get("bw_gbs")))
    return f"{names} ({parameter[1]})" if parameter else names


def hit_text(level: Level | None) -> str:
    return f"{significant(100 * level.hit_share)}%" if level and level.hit_share is not None else ""


def chart_ranges(rooflines: Sequence[Roofline]) -> tuple[Span, Span]:
    """Return the ranges of intensity and of FLOPS that show every point, and the knee of every roof."""
    points = [each.intensity(level) for each in rooflines for level in each.levels]
    knees = [each.kernel.peak_flops / level.roof_gbs / 1e9 for each in rooflines for level in each.levels]
    along = points + [knee for knee in knees if knee]
    top = max(each.kernel.peak_flops for each in rooflines)
    bottom = min(top / 16, *(each.achieved_flops / 2.5 for each in rooflines))
    return (min(along) / 12, max(along) * 2.5), (bottom, top * (top / bottom) ** 0.17)


def roof_line(roofline: Roofline, level: Level, ranges: tuple[Span, Span]) -> tuple[Span, Span]:
    """Return the ends of a level's sloping roof: where it enters the chart, and where it meets the peak."""
    bytes_per_s, peak = level.roof_gbs * 1e9, roofline.kernel.peak_flops
    start = max(ranges[0][0], ranges[1][0] / bytes_per_s)
    return (start, start * bytes_per_s), (peak / bytes_per_s, peak)


def kernels_json(fabric: Fabric, kernels: Iterable[TiledKernel]) -> list[dict[str, Any]]:
    """List a launch's kernels as `aisim run --json` prints them."""
    copied = "flops", "peak_flops", "sustained_flops", "compute_ns", "operand_bytes", "limit"
    return [
        {
            "name": kernel.name,
            "mapping": dict(kernel.choices),
            "tiles": kernel.tiles,
            "waves": kernel.waves,
            "pes": len(kernel.pes),
            "last_wave_pes": kernel.tiles_by_pe.count(kernel.waves),
            **{key: getattr(kernel, key) for key in copied},
            "levels": [
                {
                    "name": level.name,
                    "nbytes": level.nbytes,
                    "capacity_bytes": level.capacity_bytes,
                    "hit_share": level.hit_share,
                    "roof_gbs": level.roof_gbs if math.isfinite(level.roof_gbs) else None,
                    "time_ns": _time_ns(level),
                    "limited_by": [fabric.names[place] for place in level.limited_by],
                }
                for level in kernel.levels
            ],
        }
        for kernel in kernels
    ]


def level_rows(fabric: Fabric, roofline: Roofline) -> tuple[list[str], list[list[str]]]:
    """Return the headings and the cells of a table with a row for each roof."""
    rows = [
        [
            roof.name,
            roofline.amount_text(roof),
            hit_text(roof.level),
            roofline.roof_text(roof),
            format_time(roof.time_ns),
            f"{roof.time_ns / (roofline.time_ns or math.inf):.0%}",
            setters(fabric, roof.level) if roof.level else counted(sum(map(bool, roofline.kernel.tiles_by_pe)), "PE"),
        ]
        for roof in roofline.roofs
    ]
    return ["level", "work", "hits", "roof", "needs", "busy", "roof set by"], rows


def _time_ns(level: Level) -> float:
    return level.nbytes / level.roof_gbs


def _summed(levels: Sequence[Level]) -> Level:
    """Join one level's parts in several kernels. Its limits are those of the part that takes longest."""
    if len(levels) == 1:
        return levels[0]
    nbytes, time_ns, main = sum(each.nbytes for each in levels), sum(map(_time_ns, levels)), max(levels, key=_time_ns)
    hit_bytes = sum((each.hit_share or 0) * each.nbytes for each in levels)
    hit_share = None if main.hit_share is None else hit_bytes / nbytes
    return replace(main, nbytes=nbytes, roof_gbs=nbytes / time_ns if time_ns else math.inf, hit_share=hit_share)
