"""A fabric as the packet engine sees it: a clock, a flit size, and a port for each place."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from aisim_gui.engine.controllers import controller_accounts
from aisim_gui.engine.packets.tables import Ports
from aisim_gui.engine.router_trace import RouterValues
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.units import format_time

DEFAULT_PACKET_FLITS = 4
MIN_DEFAULT_BUFFER_FLITS = 8
MAX_HOP_CYCLES = 2**22
_FLIT_BYTES_WITHOUT_BANDWIDTHS = 16
_MAX_DEFAULT_LANES = 4  # the flits that the widest link carries in a cycle
_MAX_PACKET_FLITS = 2**30


@dataclass(frozen=True)
class Wiring:
    """The ports of a fabric, with every default filled in.

    `ports` has a row for each place. Further rows let a transfer to its own source use that node's bandwidth:
    `local_port` gives each node's row or -1, and `place_of_port` maps every row back to a place. `through_cycles` is a
    head's zero-load time from the buffer at a hop's start to the buffer at its end.
    """

    cycle_ns: float
    flit_bytes: int
    packet_flits: int
    ports: Ports
    through_cycles: Ints
    is_inner: Flags  # whether both ends of the hop forward
    local_port: Ints
    place_of_port: Ints

    @property
    def packet_bytes(self) -> int:
        return self.packet_flits * self.flit_bytes

    def router_values(self, places: int) -> RouterValues:
        """Return the values for the fabric's own places, without the further rows."""
        vcs, buffer_flits = self.ports.vcs[:places], self.ports.buffer_flits[:places]
        return RouterValues(self.cycle_ns, self.flit_bytes, self.packet_flits, vcs, buffer_flits)

    def flit_cycles_at(self, bw_gbs: float) -> float:
        return self.flit_bytes / (bw_gbs * self.cycle_ns)


def wiring_of(fabric: Fabric, paid_elsewhere: Flags | None = None, checks_delays: bool = True) -> Wiring:
    """Derive the ports. `paid_elsewhere` marks the nodes whose overhead the scheduler charges.

    Delays round down to whole cycles, so that the network is seldom slower than the formula. The caller adds the rest.
    """
    topology, hops, nodes = fabric.topology, fabric.hops, len(fabric.nodes)
    keys, cycle_ns = topology.routers, 1 / (topology.clock_ghz or 1.0)
    bw_gbs, head_cycles = np.array(fabric.bw_gbs), np.array(fabric.head_ns) / cycle_ns
    if paid_elsewhere is not None:
        head_cycles[:nodes][paid_elsewhere] = 0
    if checks_delays:
        _check_delays(fabric, head_cycles, cycle_ns)
    forwards = np.array([node.spec.forwards for node in fabric.nodes], dtype=np.bool_)
    is_inner = forwards[hops.start] & forwards[hops.end]
    flit_bytes = keys.flit_bytes or _default_flit_bytes(bw_gbs[nodes:], is_inner, cycle_ns)

    # The extra rows are an idle node, and a hop from it to each node that has a bandwidth.
    places, limited = len(bw_gbs), np.flatnonzero(np.isfinite(bw_gbs[:nodes]))
    extra = np.full(1 + len(limited), places)
    start = np.concatenate([np.arange(nodes), hops.start, extra])
    end = np.concatenate([np.arange(nodes), hops.end, [places], limited])
    head_cycles, bw_gbs = np.append(head_cycles, 0 * extra), np.append(bw_gbs, np.full(len(extra), math.inf))
    is_hop, flit_cycles = start != end, flit_bytes / (bw_gbs * cycle_ns)

    # A router of four cycles has the textbook stages. A quicker one routes ahead, and then speculates on the VC.
    routing = _given_or(keys.routing_cycles, _whole(head_cycles) >= 4)
    vc_alloc = _given_or(keys.vc_alloc_cycles, _whole(head_cycles) >= 3)
    stages, link = (routing + vc_alloc)[start], _whole(head_cycles) * is_hop
    forward = np.maximum(_whole(head_cycles[start] + head_cycles) * is_hop - stages, 1)
    credit = 1 + link + keys.credit_delay_cycles * np.append(forwards, np.zeros(len(start) - nodes, np.bool_))[start]

    # By default, one VC can keep its link busy while the credits go round.
    quickest_cycles = flit_cycles.min(where=flit_cycles > 0, initial=math.inf)
    paces = np.where(flit_cycles > 0, flit_cycles, min(quickest_cycles, 1.0))
    enough_flits = np.maximum(
        np.ceil((np.maximum(forward, link + 1) + credit) / paces - 1e-9), MIN_DEFAULT_BUFFER_FLITS
    )
    own_vcs, own_flits = np.zeros((2, len(start)), dtype=np.int64)
    own_vcs[:nodes] = [node.spec.vcs or 0 for node in fabric.nodes]
    own_flits[:nodes] = [node.spec.buffer_flits or 0 for node in fabric.nodes]
    buffer_flits = np.where(own_flits[end], own_flits[end], _given_or(keys.buffer_flits, enough_flits.clip(max=2**30)))

    local_port = np.full(nodes, -1)
    local_port[limited] = places + 1 + np.arange(len(limited))
    packet_flits = -(-topology.packet_bytes // flit_bytes) if topology.packet_bytes else DEFAULT_PACKET_FLITS
    ports = Ports(
        start=start,
        end=end,
        flit_cycles=flit_cycles,
        forward_cycles=forward,
        inject_cycles=link + 1,
        credit_cycles=credit,
        routing_cycles=routing[end],
        vc_alloc_cycles=vc_alloc[end],
        vcs=np.where(own_vcs[end], own_vcs[end], keys.vcs),
        buffer_flits=buffer_flits,
        account=np.append(controller_accounts(fabric)[0], np.arange(places, len(start))),
        wait_for_tail_credit=keys.wait_for_tail_credit,
        islip_vcs=keys.vc_allocator == "islip",
        islip_switch=keys.switch_allocator == "islip",
    )
    return Wiring(
        cycle_ns,
        flit_bytes,
        min(packet_flits, _MAX_PACKET_FLITS),
        ports,
        stages + forward,
        np.concatenate([np.zeros(nodes, np.bool_), is_inner, extra < 0]),
        local_port,
        np.concatenate([np.arange(places), [0], limited]),
    )


def _whole(cycles: Floats) -> Ints:
    return (cycles + 1e-6).astype(np.int64)


def _given_or(given: int | None, default: Floats | Flags) -> Ints:
    return default.astype(np.int64) if given is None else np.full(len(default), given)


def _default_flit_bytes(hop_gbs: Floats, is_inner: Flags, cycle_ns: float) -> int:
    """Return what the commonest link between routers carries in a cycle, or more if other links are far wider."""
    is_limited = np.isfinite(hop_gbs)
    if not is_limited.any():
        return _FLIT_BYTES_WITHOUT_BANDWIDTHS
    counts = Counter(hop_gbs[is_limited & is_inner].tolist() or hop_gbs[is_limited].tolist())
    commonest_gbs = max(counts, key=lambda bw_gbs: (counts[bw_gbs], bw_gbs))
    flit_gbs = max(commonest_gbs, hop_gbs[is_limited].max() / _MAX_DEFAULT_LANES)
    return max(math.ceil(flit_gbs * cycle_ns - 1e-6), 1)


def _check_delays(fabric: Fabric, head_cycles: Floats, cycle_ns: float) -> None:
    if head_cycles.max(initial=0) <= MAX_HOP_CYCLES:
        return
    place = int(head_cycles.argmax())
    written = fabric.nodes[place].written if fabric.is_node(place) else fabric.link_at(place).written
    cause = (
        f"{fabric.label(place)} takes {format_time(fabric.head_ns[place])}, and the packet engine's limit is"
        f" {MAX_HOP_CYCLES:,} cycles of {format_time(cycle_ns)}; lower clock_ghz, or use the flow engine"
    )
    raise written.error("", cause)
