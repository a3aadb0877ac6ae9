"""The inspector's rows on routers, buffers and stalls. They appear only for the packet engine."""

import numpy as np

from aisim_gui.analysis.explanations.causes import shares_by_cause
from aisim_gui.analysis.explanations.sentences import format_share
from aisim_gui.analysis.indexes.segments import CAUSE_NAMES
from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.design.router_parameters import format_range, router_parameters, router_values
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.units import counted
from aisim_gui.viewmodel.inspector.facts import Fact

BY_CAUSE = "Waiting by cause"
_MAX_INPUTS_LISTED = 8


def router_facts(chip: Chip, result: Result | None) -> list[Fact]:
    parameters = router_parameters(chip, result.trace.routers if result else None).values()
    return [Fact(each.label, each.text, each.origin, key=each.target) for each in parameters]


def buffer_facts(chip: Chip, result: Result | None, place: int) -> list[Fact]:
    """Describe the buffers at a link's end, or those at a router's inputs that the router's own keys do not set."""
    fabric = chip.fabric
    if chip.topology.engine != "packets" or (fabric.is_node(place) and not fabric.nodes[place].spec.forwards):
        return []
    values = router_values(chip, result.trace.routers if result else None)
    if not fabric.is_node(place):
        depth = counted(int(values.buffer_flits[place]), "flit")
        return [Fact("Buffers", f"{values.vcs[place]} × {depth}", "at its end")]
    spec, keys = fabric.nodes[place].spec, chip.topology.routers
    depths = values.buffer_flits[_inputs_of(chip, place)].tolist() or [int(values.buffer_flits[place])]
    facts = [
        Fact("VCs", str(keys.vcs), "system" if "vcs" in keys.model_fields_set else "default", key="vcs"),
        Fact(
            "Buffer depth",
            format_range(depths, "flit"),
            "system" if keys.buffer_flits else "default",
            key="buffer_flits",
        ),
    ]
    return [fact for fact in facts if getattr(spec, fact.key or "") is None]


def cause_facts(result: Result, rows: Ints | slice) -> list[Fact]:
    """Divide these rows of `trace.delays` by cause."""
    return [Fact(CAUSE_NAMES[cause], format_share(share)) for cause, share in shares_by_cause(result, rows).items()]


def occupancy_facts(chip: Chip, result: Result, places: Ints, time_ns: float) -> list[Fact]:
    """Count the flits that are buffered at the ends of these links, and at the inputs of these nodes, fullest first."""
    if (routers := result.trace.routers) is None:
        return []
    fabric, flits = chip.fabric, np.zeros(len(chip.fabric.names), dtype=np.int64)
    held, counts = routers.occupancy.at(time_ns)
    flits[held] = counts
    inputs = np.concatenate([places[places >= fabric.hops.first], _inputs_of(chip, places)])
    return [
        Fact(
            fabric.label(hop),
            f"{flits[hop]:,} of {counted(int(routers.vcs[hop] * routers.buffer_flits[hop]), 'flit')} buffered",
        )
        for hop in inputs[np.argsort(-flits[inputs], kind="stable")[:_MAX_INPUTS_LISTED]].tolist()
    ]


def _inputs_of(chip: Chip, nodes: Ints | int) -> Ints:
    return np.flatnonzero(np.isin(chip.fabric.hops.end, nodes)) + chip.fabric.hops.first
