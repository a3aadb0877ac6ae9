"""What a bit costs at each place of a chip, and what a FLOP costs at each node."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.topology.topology import Topology


@dataclass(frozen=True)
class EnergyRates:
    """Two columns by place. NaN means that the topology gives no figure."""

    pj_per_bit: Floats
    pj_per_flop: Floats


def energy_rates_of(topology: Topology, link_of_hop: Ints) -> EnergyRates | None:
    """Collect a topology's energy figures. Return None if it has none."""
    nodes = [node.spec for node in topology.nodes.values()]
    of_nodes, per_flop = [spec.pj_per_bit for spec in nodes], [spec.pj_per_flop for spec in nodes]
    of_links = list(map(topology.link_pj_per_bit, topology.links))
    if all(each.count(None) == len(each) for each in (of_nodes, per_flop, of_links)):
        return None
    return EnergyRates(
        np.append(np.array(of_nodes, dtype=float), np.array(of_links, dtype=float)[link_of_hop]),
        np.append(np.array(per_flop, dtype=float), np.full(len(link_of_hop), np.nan)),
    )
