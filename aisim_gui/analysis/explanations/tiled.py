"""The explanation of a tiled launch: the roof that limits it, the next roof, and what did not fit in a cache."""

from aisim_gui.analysis.explanations.sentences import Mention, Sentence
from aisim_gui.analysis.metrics.roofline import Roofline
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.units import format_time


def why_tiled(fabric: Fabric, roofline: Roofline) -> Sentence:
    limit, *others = sorted(roofline.roofs, key=lambda roof: -roof.time_ns)
    words: list[str | Mention] = [Mention(roofline.id), f" took {format_time(roofline.time_ns)}: {roofline.rate_text}."]
    place = next(iter(limit.level.limited_by), None) if limit.level else None
    name = roofline.limit_text(fabric)
    words += " It is limited by ", name if place is None else Mention(name, place)
    words.append(f": {roofline.amount_text(limit)} at {roofline.roof_text(limit)} takes {format_time(limit.time_ns)}.")
    if others and others[0].time_ns:
        words.append(
            f" Next comes {others[0].name if others[0].level else 'compute'}, with {format_time(others[0].time_ns)}."
        )
    if roofline.spill:
        words.append(f" {roofline.spill[0].upper()}{roofline.spill[1:]}.")
    return tuple(words)
