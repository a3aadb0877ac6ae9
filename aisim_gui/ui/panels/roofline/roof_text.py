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
    return f"{now} (was {earlier})" if now and earlier and earlier != now else now


def roof_figures(roofline: Roofline, roof: Roof, before: Roofline | None) -> tuple[str, str, str]:
    """Word a roof's work, hit share and rate, each with the baseline's figure if that differs."""

    def figures(launch: Roofline, own: Roof) -> tuple[str, str, str]:
        return launch.amount_text(own), hit_text(own.level), launch.roof_text(own)

    earlier = figures(before, old) if before and (old := before.roof_named(roof.name)) else ("", "", "")
    amount, hits, rate = map(with_earlier, figures(roofline, roof), earlier)
    return amount, hits, rate


def roof_tip(fabric: Fabric, roofline: Roofline, roof: Roof, before: Roofline | None) -> str:
    old, (amount, hits, rate) = before.roof_named(roof.name) if before else None, roof_figures(roofline, roof, before)
    needs = with_earlier(format_time(roof.time_ns), format_time(old.time_ns) if old else None)
    lines = [f"{amount} at {rate}", f"Needs {needs} of the launch's {format_time(roofline.time_ns)}"]
    if (level := roof.level) is None:
        lines.append(f"The peak is {format_flops(roofline.kernel.peak_flops)}. Padding and idle PEs add to the time.")
        return tooltip(roof.name, *lines, "Click to select the PEs with the most tiles")
    return tooltip(
        roof.name + (f" of {format_bytes(level.capacity_bytes)}" if level.capacity_bytes else ""),
        *lines,
        f"Serves {hits} of its reads itself" * bool(hits),
        f"{significant(roofline.intensity(level))} FLOPs for each byte" * bool(roofline.flops),
        f"The roof is set by {setters(fabric, level)}; click to select" * bool(level.limited_by),
    )
