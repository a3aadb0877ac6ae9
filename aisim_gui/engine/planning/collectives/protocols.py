"""NCCL's protocols, which time a collective that no calibration row covers.

The form and the latencies are those of NCCL's own estimate (src/graph/tuning.cc in 2.30): a start, a latency for each
hop of the longest chain, and a share of the links' rate. That estimate only ranks algorithms, and is too fast. A few
corrections, which all systems share, are fitted to public logs by packaging/validation/protocol_fit.py.
"""

from typing import Literal, NamedTuple

from aisim_gui.engine.planning.collectives.routed_plan import Chain
from aisim_gui.spec.topology.collectives import POINT_TO_POINT_TYPES, Algorithm, CollectiveType
from aisim_gui.spec.topology.topology import NicTransport

Family = Literal["ring", "tree", "in_switch", "pat", "send"]


class Protocol(NamedTuple):
    """A protocol's costs in one family of algorithms. `peer_ns` is paid for each other rank.

    `inside_share` is a share of the rate that one server was measured to reach, and `network_share` of a NIC's rate.
    """

    family: Family
    name: str
    start_ns: float
    inside_hop_ns: float
    network_hop_ns: float
    peer_ns: float
    inside_share: float
    network_share: float


# NCCL caps LL at 39 GB/s, a tenth of an H100's rate. Packet headers take 3% of a NIC's rate. NCCL has no model of
# sends, so they take a ring's start and a tree's network hop, and pay a ring's inside hop for each peer.
PROTOCOLS = [
    Protocol("ring", "LL", 6600, 600, 2700, 0, 0.1, 0.5),
    Protocol("ring", "LL128", 14000, 1900, 4000, 0, 0.92, 0.92),
    Protocol("ring", "Simple", 8400, 3400, 14000, 0, 1.0, 0.97),
    Protocol("tree", "LL", 6800, 600, 5000, 0, 0.1, 0.24),
    Protocol("tree", "LL128", 14000, 1250, 8500, 0, 0.86, 0.86),
    Protocol("tree", "Simple", 8400, 4000, 14000, 0, 0.92, 0.92),
    Protocol("in_switch", "Simple", 25000, 0, 20900, 0, 1.0, 0.97),
    Protocol("pat", "Simple", 8000, 0, 4000, 2800, 1.0, 0.75),
    Protocol("send", "LL", 6600, 0, 5000, 1000, 0.5, 0.5),
    Protocol("send", "Simple", 8400, 0, 14000, 3400, 1.0, 0.97),
]
# A hop's latency already includes the time of one packet.
PACKET_BYTES = 4096
# From this size, where NCCL's table of a tree's slowdown ends, chunks grow no larger.
FULL_CHUNKS_BYTES = 256 * 2**20
# Assumed: the logs cannot tell RoCE's latency from the differences between sites.
_ROCE_NS = 2000


class Corrections(NamedTuple):
    """The fitted values.

    `latency_factor` multiplies all of NCCL's latencies. `post_ns` is the CPU's time to post a send, which each hop of a
    ring through NICs pays. `nic_ns` is an InfiniBand NIC's latency, to which `efa_ns` and `ethernet_ns` add.
    `fill_factor` scales the time to fill a tree's pipeline. `many_servers_share` is the share of its rate that a NIC
    keeps when it serves several servers at once.
    """

    latency_factor: float
    post_ns: float
    nic_ns: float
    fill_factor: float
    many_servers_share: float
    efa_ns: float
    ethernet_ns: float

    def extra_ns(self, transport: NicTransport) -> float:
        """Return what a kind of network adds to InfiniBand's latency."""
        return {"infiniband": 0, "roce": _ROCE_NS, "efa": self.efa_ns, "ethernet": self.ethernet_ns}[transport]

    def start_up_ns(self, protocol: Protocol, chain: Chain, peer_count: int, transport: NicTransport) -> float:
        network_ns, posts = protocol.network_hop_ns, 0.0
        if protocol.family == "ring" and chain.network_hops:
            posts = chain.inside_hops + chain.network_hops
            if not chain.inside_hops:  # with one GPU in each server, NCCL takes a tree's network hop
                network_ns = next(each.network_hop_ns for each in PROTOCOLS if each[:2] == ("tree", protocol.name))
        hops_ns = chain.inside_hops * protocol.inside_hop_ns + chain.network_hops * network_ns
        nccl_ns = protocol.start_ns + hops_ns + peer_count * protocol.peer_ns
        # Simple sends a flag after its data, so it pays the NIC twice. LL puts the flag inside the data.
        nic_trips = chain.network_hops * (2 if protocol.name == "Simple" else 1)
        nics_ns = nic_trips * (self.nic_ns + self.extra_ns(transport))
        return self.latency_factor * nccl_ns + posts * self.post_ns + nics_ns + chain.excess_ns

    def network_share(self, protocol: Protocol, server_count: int) -> float:
        has_many_peers = server_count > 2 and protocol.family not in ("ring", "pat")
        return protocol.network_share * (self.many_servers_share if has_many_peers else 1.0)

    def fill_ns(self, protocol: Protocol, start_up_ns: float, drain_ns: float) -> float:
        """Return the time that a tree loses because each hop forwards only whole chunks.

        Large chunks delay every hop, and small ones each pay a latency. At the best size, both losses are proportional
        to the geometric mean of the start-up and drain times. In a ring, every hop is busy from the start.
        """
        return self.fill_factor * (start_up_ns * drain_ns) ** 0.5 if protocol.family in ("tree", "in_switch") else 0.0


FITTED = Corrections(
    latency_factor=1.2,
    post_ns=1790,
    nic_ns=2520,
    fill_factor=1.03,
    many_servers_share=0.942,
    efa_ns=27300,
    ethernet_ns=18100,
)


def protocols_for(collective: CollectiveType, algorithm: Algorithm) -> list[Protocol]:
    """Return the protocols that an algorithm uses. One that NCCL lacks uses a ring's."""
    if collective in POINT_TO_POINT_TYPES:
        family = "send"
    elif algorithm == "halving_doubling" and collective in ("all_gather", "reduce_scatter"):
        family = "pat"
    else:
        family = algorithm if algorithm in ("tree", "in_switch") else "ring"
    return [protocol for protocol in PROTOCOLS if protocol.family == family]
