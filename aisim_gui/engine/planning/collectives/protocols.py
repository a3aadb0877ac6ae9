"""NCCL's protocols, which time a collective that no calibration row covers.

The form follows NCCL's own estimate (src/graph/tuning.cc in 2.30): a start, a latency for each hop of the longest
chain, and a share of the links' rate. The values are fitted to public logs by packaging/validation/protocol_fit.py.
"""

from typing import Literal, NamedTuple

from aisim_gui.spec.topology.collectives import POINT_TO_POINT_TYPES, Algorithm, CollectiveType
from aisim_gui.spec.topology.topology import NicTransport

Family = Literal["ring", "tree", "in_switch", "pat", "send"]


class Protocol(NamedTuple):
    """A protocol's costs. `network_start_ns` is paid once if NICs are used, and `peer_ns` for each other rank.

    `inside_share` is a share of the rate that one server was measured to reach, and `network_share` of a NIC's rate.
    On three servers or more, several flows meet at a NIC, and the latter is multiplied by `many_servers_share`.
    """

    name: str
    start_ns: float
    network_start_ns: float
    inside_hop_ns: float
    network_hop_ns: float
    peer_ns: float
    inside_share: float
    network_share: float
    many_servers_share: float = 1.0

    @property
    def nic_trips(self) -> int:
        """How often a network hop pays the NIC's latency. Simple sends a flag after its data; LL puts it inside."""
        return 2 if self.name.startswith("Simple") else 1


PROTOCOLS: dict[Family, tuple[Protocol, ...]] = {
    "ring": (
        Protocol("LL", 6600, 10600, 1620, 7270, 0, 0.108, 0.164),
        Protocol("LL128", 14000, 22600, 2320, 8140, 0, 0.769, 0.911),
        Protocol("Simple", 8400, 13500, 4240, 29100, 0, 0.96, 0.951),
    ),
    "tree": (
        Protocol("LL", 6800, 11000, 326, 5360, 0, 0.0547, 0.105, 0.95),
        Protocol("LL128", 14000, 22600, 1010, 13600, 0, 0.612, 0.371, 0.95),
        Protocol("Simple", 8400, 13500, 5140, 35500, 0, 0.85, 0.882, 0.95),
    ),
    "in_switch": (
        Protocol("Simple, small chunks", 17000, 27400, 5080, 27900, 0, 0.77, 0.567, 0.95),
        Protocol("Simple", 30000, 48400, 18000, 43900, 0, 1.0, 0.93, 0.95),
    ),
    "pat": (Protocol("Simple", 8000, 12900, 0, 12800, 6110, 1.0, 0.75),),
    "send": (
        Protocol("LL", 6600, 10600, 0, 6290, 1230, 0.7, 0.6, 0.95),
        Protocol("Simple", 8400, 13500, 0, 17300, 4110, 1.0, 0.95, 0.95),
    ),
}
# What each kind of network adds to InfiniBand's latency.
EXTRA_NS: dict[NicTransport, float] = {"infiniband": 0, "roce": 1960, "efa": 30100, "ethernet": 19800}


def family_of(collective: CollectiveType, algorithm: Algorithm) -> Family:
    """Return the protocols that an algorithm uses. One that NCCL lacks uses a ring's."""
    if collective in POINT_TO_POINT_TYPES:
        return "send"
    if algorithm == "halving_doubling" and collective in ("all_gather", "reduce_scatter"):
        return "pat"
    return algorithm if algorithm in ("tree", "in_switch") else "ring"
