"""Checks that data fits in a memory. What does not fit is refused, unless the memory is a cache and can spill."""

import math
from collections.abc import Mapping

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.memories import End
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import format_bytes


def check_fit(fabric: Fabric, held_bytes: Mapping[int, float], written: Record, key: str, remedy: str) -> None:
    """Raise InputError for the first node that would hold more than its `capacity_bytes`."""
    for node, nbytes in held_bytes.items():
        capacity_bytes = fabric.nodes[node].spec.capacity_bytes
        if capacity_bytes is not None and nbytes > capacity_bytes:
            needed, held = format_bytes(nbytes), format_bytes(capacity_bytes)
            if needed == held:
                needed, held = f"{math.ceil(nbytes):,} B", f"{capacity_bytes:,} B"
            cause = f"{needed} does not fit in {fabric.names[node]}, which holds {held}"
            raise written.error(key, f"{cause}; {remedy}, or raise its capacity_bytes")


def backing_of(router: Router, node: int) -> End | None:
    """Return the HBM behind a cache: the stacks with the least head time from it. A cache is an SRAM that forwards."""
    spec, stacks = router.fabric.nodes[node].spec, router.fabric.nodes_of_kind.get("hbm", [])
    if spec.kind != "sram" or not spec.forwards:
        return None
    head_ticks = {stack: ticks for stack in stacks if (ticks := router.head_ticks(node, stack)) < math.inf}
    least_ticks = min(head_ticks.values(), default=math.inf)
    nearest = tuple(stack for stack, ticks in head_ticks.items() if ticks == least_ticks)
    return End(nearest) if nearest else None
