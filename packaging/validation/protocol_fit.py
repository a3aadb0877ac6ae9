"""Fits the corrections of engine/planning/collectives/protocols.py to logs from several servers, and prints them.

    python packaging/validation/protocol_fit.py SAMPLES/nccl-clusters

The fit minimises the mean error in each band of sizes, plus a penalty on each value's distance from its start. A value
that the logs say nothing about stays where it started.
"""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cluster_logs import BANDS, RACKS, Log, read_logs

from aisim_gui.engine.planning.collectives.algorithm_choice import Chooser
from aisim_gui.engine.planning.collectives.algorithms import Task
from aisim_gui.engine.planning.collectives.protocols import FULL_CHUNKS_BYTES, PACKET_BYTES, Corrections, Protocol
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.routed_plan import Chain
from aisim_gui.engine.planning.collectives.team import Team, wiring_of
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Floats

# The time to post a send starts at NCCL's own.
_START = Corrections(1, 1000, 2000, 1, 1, 20000, 20000)
# NCCL's estimate is known to be too fast, so the factor that all latencies share is nearly free, as are the networks'.
# The hardware sets a NIC's peak rate, so that is held tightly.
_PENALTIES = np.array(Corrections(0.001, 0.02, 0.02, 0.02, 0.5, 0.001, 0.001))
_OTHER_NETWORKS_WEIGHT = 0.3
_STEPS = (0.2, 0.05, 0.01)


class _Candidate(NamedTuple):
    """What a choice's time depends on, besides the corrections. `nic_byte_ns` is at the NICs' full rate."""

    protocol: Protocol
    chain: Chain
    peer_count: int
    inside_byte_ns: float
    nic_byte_ns: float
    fill_byte_ns: float


def fit(logs: Sequence[Log]) -> Corrections:
    logs = [log for log in logs if log.servers > 1]
    weights, measured_ns = _weights(logs), np.array([row.time_ns for log in logs for row in log.rows])

    def corrections(logarithms: Floats) -> Corrections:
        return Corrections(*(float(f"{value:.3g}") for value in _START * np.exp(logarithms)))

    def loss(logarithms: Floats) -> float:
        values = corrections(logarithms)
        errors = np.log(np.concatenate([_estimates_ns(log, values) for log in logs]) / measured_ns)
        # Errors are rounded off near zero, where a search along one value at a time would stall.
        return float(weights @ np.hypot(errors, 0.03) + _PENALTIES @ logarithms**2)

    axes, point = np.eye(len(_START)), np.zeros(len(_START))
    best = loss(point)
    for step in _STEPS:
        before = math.inf
        while best < before:
            before = best
            for move in (*(step * axes), *(-step * axes)):
                if (tried := loss(point + move)) < best:
                    best, point = tried, point + move
    return corrections(point)


def _weights(logs: Sequence[Log]) -> Floats:
    """Weigh each band of sizes alike. Within a band, a site's weight grows only as the root of its number of rows."""
    rows = [
        (log, band)
        for log in logs
        for row in log.rows
        for band, sizes in enumerate(BANDS.values())
        if row.nbytes in sizes
    ]
    counts, bands = Counter((log.site, band) for log, band in rows), [band for _, band in rows]
    weights = [(1 if log.is_rdma else _OTHER_NETWORKS_WEIGHT) / counts[log.site, band] ** 0.5 for log, band in rows]
    return np.asarray(weights / np.bincount(bands, weights)[bands])


def _estimates_ns(log: Log, values: Corrections) -> Floats:
    """Return the planner's estimate for each row. The validation page's own times come from simulations."""
    nbytes: Any = np.array([row.nbytes for row in log.rows], dtype=float)
    drained_bytes, best_ns = np.maximum(nbytes - PACKET_BYTES, 0), np.full(len(nbytes), math.inf)
    for protocol, chain, peer_count, inside_byte_ns, nic_byte_ns, fill_byte_ns in _candidates(log):
        start_up_ns = values.start_up_ns(protocol, chain, peer_count, log.network)
        fill_ns = values.fill_ns(protocol, start_up_ns, np.minimum(nbytes, FULL_CHUNKS_BYTES) * fill_byte_ns)
        byte_ns = max(inside_byte_ns, nic_byte_ns / values.network_share(protocol, log.servers))
        best_ns = np.minimum(best_ns, start_up_ns + fill_ns + drained_bytes * byte_ns)
    return best_ns


@cache
def _candidates(log: Log) -> list[_Candidate]:
    fabric = Fabric(log.topology())
    team = Team(wiring_of(Router(fabric)), [fabric.place_of_node[name] for name in log.ranks(fabric.topology)])
    candidates = []
    for choice in Chooser(RingLayouts(team), Task(log.collective), fabric.topology.collectives).candidates:
        assert choice.calibration
        assert choice.protocol
        routed = choice.routed
        chain = routed.longest_chain(choice.calibration.route_latency_ns)
        byte_ns = routed.mixed_byte_ns(choice.usable_fractions[0], math.inf), routed.mixed_byte_ns(math.inf, 1.0)
        candidates.append(_Candidate(choice.protocol, chain, routed.peer_count, *byte_ns, choice.fill_byte_ns))
    return candidates


if __name__ == "__main__":
    print(fit([*read_logs(Path(sys.argv[1])), *RACKS]))
