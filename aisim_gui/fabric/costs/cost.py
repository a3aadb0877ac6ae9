"""A fabric's cost, by the definitions of a textbook on interconnection networks."""

import math
from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.costs.cut_graph import cut_graph_of
from aisim_gui.fabric.costs.exact_cut import exact_bisection_gbs
from aisim_gui.fabric.costs.searched_cut import searched_bisection_gbs
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.topology.kinds import FAMILY_OF_KIND


@dataclass(frozen=True)
class Cost:
    """`links` and `wire_mm` count a two-way link once. `ports` is the summed radix of the routers and switches.

    `bisection_gbs` is the least one-way bandwidth across a cut that halves the terminals. It is None if there is only
    one terminal, or if every such cut has a link with no limit. An estimate is the narrowest cut that a search found.
    """

    links: int
    wire_mm: float
    ports: int
    bisection_gbs: float | None
    bisection_is_estimate: bool = False


def cost_of(fabric: Fabric) -> Cost:
    links = fabric.topology.links
    return Cost(len(links), math.fsum(link.spec.distance_mm for link in links), _ports(fabric), *_bisection(fabric))


def _ports(fabric: Fabric) -> int:
    """Count a port for each pair of an input and an output. A node with `transit: true` has a router inside."""
    specs, hops = [node.spec for node in fabric.nodes], fabric.hops
    switches = [spec.transit or (spec.forwards and FAMILY_OF_KIND[spec.kind] == "network") for spec in specs]
    outputs, inputs = (np.bincount(ends, minlength=len(specs)) for ends in (hops.start, hops.end))
    return int(np.maximum(outputs, inputs)[np.array(switches, dtype=np.bool_)].sum())


def _bisection(fabric: Fabric) -> tuple[float | None, bool]:
    graph = cut_graph_of(fabric)
    if graph.is_terminal.sum() < 2:
        return None, False
    exact_gbs = exact_bisection_gbs(graph)
    width_gbs = searched_bisection_gbs(graph) if exact_gbs is None else exact_gbs
    is_limited = width_gbs < graph.unlimited_gbs / 2
    return float(f"{width_gbs:.12g}") if is_limited else None, exact_gbs is None
