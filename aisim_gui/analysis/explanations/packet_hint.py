"""Tells when the answer of a flow run may depend on the routers' buffers, which only a packet run has."""

from weakref import WeakKeyDictionary

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Cause
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import counted

# Routers with small buffers saturate from about half load. Below that, the two engines give similar times.
_MIN_LOAD, _MIN_LOST_SHARE = 0.5, 0.1
_FULL_LOAD = 0.9
_SMALL_DRAIN_SHARE = 0.01  # of a transfer's head time
_MAX_FLIT_HOPS = 20_000_000  # a few seconds of the packet engine

# The size of a flit on each chip that has run. It is 0 if the packet engine refuses the chip.
_flit_bytes: WeakKeyDictionary[Fabric, int] = WeakKeyDictionary()


def packet_hint(result: Result) -> str:
    """Say why this flow run should be checked with packets, or return "" if it need not be.

    There must be a reason to expect another answer, and the packet run must be short.
    """
    trace, fabric = result.trace, result.fabric
    if trace.routers or not result.makespan_ns or "router" not in fabric.nodes_of_kind:
        return ""
    hint = _small_behind_bulk(result) or _busy_routers(result)
    return hint if hint and _is_short_with_packets(result) else ""


def _small_behind_bulk(result: Result) -> str:
    """Find small transfers at a place that bulk fills. Packets would queue there, but a flow's head does not."""
    legs, head_ns, traffic = result.trace.legs, result.timing.head_ns, result.traffic
    is_small = traffic.drains & (legs.work_ns < _SMALL_DRAIN_SHARE * head_ns)
    if not is_small.any():
        return ""
    is_bulk = legs.work_ns > head_ns
    bulk_bytes = traffic.by_place(legs.nbytes * is_bulk)
    passes = traffic.legs_through(np.flatnonzero(bulk_bytes >= _FULL_LOAD * result.timing.bw_gbs * result.makespan_ns))
    small, bulk = is_small & passes, is_bulk & passes
    started = np.searchsorted(np.sort(legs.start_ns[bulk]), legs.end_ns[small])
    ended = np.searchsorted(np.sort(legs.end_ns[bulk]), legs.start_ns[small], "right")
    if not (count := int(np.count_nonzero(started > ended))):
        return ""
    return f"{counted(count, 'small transfer')} may queue behind bulk traffic, which flows do not show"


def _busy_routers(result: Result) -> str:
    """Check that a link between routers is well loaded, and that the transfers lose time by sharing such links."""
    trace, fabric = result.trace, result.fabric
    is_router, hops = np.zeros(len(fabric.nodes), dtype=np.bool_), fabric.hops
    is_router[fabric.nodes_of_kind["router"]] = True
    is_inner = np.concatenate([np.zeros_like(is_router), is_router[hops.start] & is_router[hops.end]])
    legs, delays = trace.legs, trace.delays
    lost_ns = delays.wait_ns[(delays.cause == Cause.SHARING) & is_inner[delays.place]].sum()
    # A queue for a channel only repeats the delays of the transfers ahead, so it is left out.
    moving_ns = (legs.end_ns - result.timing.work_start_ns)[~legs.computes].sum()
    if lost_ns <= _MIN_LOST_SHARE * moving_ns:
        return ""
    load = result.carried.utilisation((0.0, result.makespan_ns))[is_inner].max()
    if load < _MIN_LOAD:
        return ""
    return f"Links between routers are up to {min(load, 1):.0%} busy, so buffers and VCs may decide the time"


def _is_short_with_packets(result: Result) -> bool:
    from aisim_gui.engine.packets.wiring import wiring_of

    legs, hops = result.trace.legs, np.diff(result.trace.routes.offsets) // 2
    byte_hops = float(legs.nbytes.astype(np.float64) @ (hops[legs.route] * ~legs.computes))
    if (fabric := result.fabric) not in _flit_bytes:
        try:
            _flit_bytes[fabric] = wiring_of(fabric).flit_bytes
        except InputError:
            _flit_bytes[fabric] = 0
    return _flit_bytes[fabric] > 0 and byte_hops <= _MAX_FLIT_HOPS * _flit_bytes[fabric]
