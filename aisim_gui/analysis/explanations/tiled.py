"""The explanation of a tiled launch: the roof that limits it, the next roof, and what did not fit in a cache."""

from aisim_gui.analysis.explanations.sentences import Mention, Sentence
from aisim_gui.analysis.metrics.roofline import Roof, Roofline, setters
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.units import format_time


def why_tiled(fabric: Fabric, roofline: Roofline) -> Sentence:
    limit, *others = sorted(roofline.roofs, key=lambda roof: -roof.time_ns)
    words: list[str | Mention] = [Mention(roofline.id), f" took {format_time(roofline.time_ns)}: {roofline.rate_text}."]
    words.append(
        f" Its limit is {_name(limit)}, which needs {format_time(limit.time_ns)}"
        f" for {roofline.amount_text(limit)} at {roofline.roof_text(limit)}"
    )
    if limit.level and limit.level.limited_by:
        words += ", set by ", Mention(setters(fabric, limit.level), limit.level.limited_by[0])
    words.append(".")
    if others and others[0].time_ns:
        words.append(f" Next comes {_name(others[0])}, with {format_time(others[0].time_ns)}.")
    if roofline.spill:
        words.append(f" {roofline.spill[0].upper()}{roofline.spill[1:]}.")
    return tuple(words)


def _name(roof: Roof) -> str:
    return roof.name if roof.level else "compute"
