"""The colour and the tooltip of a roof, which the levels and the roofline share."""

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.metrics.roofline import Roof, Roofline, hit_text, setters
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.units import format_bytes, format_flops, format_time, significant
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.theme import Theme


def roof_colour(theme: Theme, roofline: Roofline, roof: Roof) -> str:
    if roof.level is None:
        return theme.phases[Phase.COMPUTE]
    ramp = theme.series_ramp
    colours = ramp[0], ramp[1], ramp[3], theme.phases[Phase.OVERHEAD], theme.phases[Phase.WIRE]
    return colours[roofline.levels.index(roof.level) % len(colours)]


def with_earlier(now: str, earlier: str | None) -> str:
    return f"{now} (was {earlier})" if earlier and earlier != now else now


def roof_tip(fabric: Fabric, roofline: Roofline, roof: Roof, before: Roofline | None) -> str:
    old = before.roof_named(roof.name) if before else None
    amount, rate = (
        with_earlier(text(roofline, roof), text(before, old) if before and old else None)
        for text in (Roofline.amount_text, Roofline.roof_text)
    )
    needs = with_earlier(format_time(roof.time_ns), format_time(old.time_ns) if old else None)
    lines = [f"{amount} at {rate}", f"Needs {needs} of the launch's {format_time(roofline.time_ns)}"]
    if (level := roof.level) is None:
        lines.append(f"The peak is {format_flops(roofline.kernel.peak_flops)}. Padding and idle PEs add to the time.")
        return tooltip(roof.name, *lines, "Click to select the PEs with the most tiles")
    hits = with_earlier(hit_text(level), hit_text(old.level) if old else None)
    return tooltip(
        roof.name + (f" of {format_bytes(level.capacity_bytes)}" if level.capacity_bytes else ""),
        *lines,
        f"Serves {hits} of its reads itself" * bool(hit_text(level)),
        f"{significant(roofline.intensity(level))} FLOPs for each byte" * bool(roofline.flops),
        f"The roof is set by {setters(fabric, level)}; click to select" * bool(level.limited_by),
    )
