"""The explanation of a tiled launch: the roof that limits it, the next roof, and what did not fit in a cache."""

from aisim_gui.analysis.explanations.sentences import Mention, Sentence
from aisim_gui.analysis.metrics.roofline import Roofline
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.units import format_time


def why_tiled(fabric: Fabric, roofline: Roofline) -> Sentence:
    limit, *others = sorted(roofline.roofs, key=lambda roof: -roof.time_ns)
    words: list[str | Mention] = [Mention(roofline.id), f" took {format_time(roofline.time_ns)}: {roofline.rate_text}."]
    place = next(iter(limit.level.limited_by), None) if limit.level and roofline.is_near_a_roof else None
    name, needs = roofline.limit_text(fabric), format_time(limit.time_ns)
    words += " It is limited by ", name if place is None else Mention(name, place)
    if not roofline.is_near_a_roof:
        words.append(f": no level needs more than {needs}.")
    else:
        words.append(f": {roofline.amount_text(limit)} at {roofline.roof_text(limit)} takes {needs}.")
        if others and (second := others[0]).time_ns:
            words.append(
                f" Next comes {second.name if second.level else 'compute'}, with {format_time(second.time_ns)}."
            )
    if roofline.spill:
        words.append(f" {roofline.spill[0].upper()}{roofline.spill[1:]}.")
    return tuple(words)
