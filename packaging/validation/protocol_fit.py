"""Fits the protocols of engine/planning/collectives/protocols.py to logs from several servers, and prints them.

    python packaging/validation/protocol_fit.py SAMPLES/nccl-clusters

Each value is a starting value times a few fitted factors. The fit minimises the mean error in each band of sizes,
plus a penalty on each factor's distance from 1, so a value that the logs say little about stays where it started.
"""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cluster_logs import BANDS, RACKS, Log, read_logs

from aisim_gui.engine.planning.collectives.algorithm_choice import Chooser
from aisim_gui.engine.planning.collectives.algorithms import Task
from aisim_gui.engine.planning.collectives.protocols import Family, Protocol, family_of
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.team import Team, wiring_of
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.topology.topology import NicTransport

# The latencies of rings, trees and PAT are NCCL's own. It has no model of sends, which start from a ring's, nor of the
# chunk size in a switch. The shares are rough.
_STARTING_PROTOCOLS: dict[Family, tuple[Protocol, ...]] = {
    "ring": (
        Protocol("LL", 6600, 0, 1000, 2700, 0, 0.1, 0.25),
        Protocol("LL128", 14000, 0, 1900, 4000, 0, 0.8, 0.8),
        Protocol("Simple", 8400, 0, 3400, 14000, 0, 0.97, 0.97),
    ),
    "tree": (
        Protocol("LL", 6800, 0, 600, 5000, 0, 0.08, 0.2),
        Protocol("LL128", 14000, 0, 1250, 8500, 0, 0.65, 0.65),
        Protocol("Simple", 8400, 0, 4000, 14000, 0, 0.85, 0.9),
    ),
    "in_switch": (
        Protocol("Simple, small chunks", 17000, 0, 4000, 20900, 0, 0.6, 0.7),
        Protocol("Simple", 30000, 0, 18000, 41800, 0, 1.0, 0.93),
    ),
    "pat": (Protocol("Simple", 8000, 0, 0, 4000, 2800, 1.0, 0.75),),
    "send": (Protocol("LL", 6600, 0, 0, 5000, 1000, 0.7, 0.6), Protocol("Simple", 8400, 0, 0, 14000, 3400, 1.0, 0.95)),
}
_STARTING_EXTRA_NS: dict[NicTransport, float] = {"infiniband": 0, "roce": 2000, "efa": 20000, "ethernet": 20000}
_MAX_NETWORK_SHARE = 0.98  # packet headers take the rest
_PENALTY = 0.01
# The hardware sets a family's peak rate, which varies far less from site to site than its other values.
_PEAK_PENALTY = 1.0
_STEPS = (0.2, 0.1, 0.05, 0.02, 0.01)


class Fitted(NamedTuple):
    protocols: dict[Family, tuple[Protocol, ...]]
    extra_ns: dict[NicTransport, float]


class _Shape(NamedTuple):
    """What a plan's time depends on. The byte times are those at a share of 1."""

    inside_hops: float
    network_hops: float
    peers: int
    inside_byte_ns: float
    network_byte_ns: float
    has_many_servers: bool


def fit(logs: Sequence[Log]) -> Fitted:
    # Users often leave the network's kind unsaid, so the default must serve RoCE too.
    cases = [(log, log.transport) for log in logs if log.servers > 1]
    cases += [(log, "infiniband") for log, transport in cases if transport == "roce"]
    model, factors = _Model(cases), defaultdict[str, float](float)
    best = model.loss(factors)
    for step in _STEPS:
        before = math.inf
        while best < before - 1e-6:
            before = best
            for name in list(factors):
                for change in (step, -step):
                    factors[name] += change
                    if (loss := model.loss(factors)) < best:
                        best = loss
                        break
                    factors[name] -= change
    return _scaled(factors)


def _scaled(logarithms: Mapping[str, float]) -> Fitted:
    def times(value: float, *names: str) -> float:
        return float(f"{value * math.exp(sum(logarithms[name] for name in names)):.3g}")

    def protocol(family: Family, start: Protocol) -> Protocol:
        name, rate = f"{family} {start.name}", "peak" if start.name == "Simple" else "rate"
        return Protocol(
            start.name,
            start.start_ns,
            max(times(start.start_ns, "latency", "start") - start.start_ns, 0.0),
            times(start.inside_hop_ns, "latency", f"{family} inside hop", f"{name} hops"),
            times(start.network_hop_ns, "latency", f"{family} network hop", f"{name} hops"),
            times(start.peer_ns, "latency", f"{name} hops"),
            min(times(start.inside_share, f"{name} inside {rate}"), 1.0),
            min(times(start.network_share, f"{name} network {rate}"), _MAX_NETWORK_SHARE),
            min(times(0.95, "many servers peak"), 1.0) if family in ("tree", "in_switch", "send") else 1.0,
        )

    return Fitted(
        {family: tuple(protocol(family, each) for each in starts) for family, starts in _STARTING_PROTOCOLS.items()},
        {name: times(extra_ns, name) for name, extra_ns in _STARTING_EXTRA_NS.items()},
    )


class _Model:
    """The planner's estimate for every row at once. The validation page's own times come from simulations."""

    def __init__(self, cases: Sequence[tuple[Log, NicTransport]]) -> None:
        rows = [(log, transport, row) for log, transport in cases for row in log.rows]
        self._nbytes, self._time_ns = np.array([row for *_, row in rows], dtype=float).T
        self._transport = np.array([list(_STARTING_EXTRA_NS).index(transport) for _, transport, _ in rows])
        unused = _Shape(0, 0, 0, math.inf, math.inf, False)
        self._shapes = {
            family: np.array([_shapes(log).get(family, unused) for log, *_ in rows]).T for family in _STARTING_PROTOCOLS
        }
        # Each band of sizes counts alike. Within it, a site's weight grows only as the root of its number of rows.
        bands = [next(name for name, sizes in BANDS.items() if row.nbytes in sizes) for *_, row in rows]
        counts = Counter((log.site, band) for (log, *_), band in zip(rows, bands, strict=True))
        weights = np.array(
            [
                (1 if log.is_rdma else 0.3) / counts[log.site, band] ** 0.5
                for (log, *_), band in zip(rows, bands, strict=True)
            ]
        )
        band_of = np.unique(bands, return_inverse=True)[1]
        self._weights = weights / np.bincount(band_of, weights)[band_of]

    def loss(self, factors: Mapping[str, float]) -> float:
        fitted, best_ns = _scaled(factors), np.full(len(self._nbytes), math.inf)
        extra_ns = np.array(list(fitted.extra_ns.values()))[self._transport]
        for family, (inside, network, peers, inside_ns, network_ns, is_many) in self._shapes.items():
            for each in fitted.protocols[family]:
                start_ns = each.start_ns + each.network_start_ns + inside * each.inside_hop_ns + peers * each.peer_ns
                start_ns += network * (each.network_hop_ns + each.nic_trips * extra_ns)
                network_share = each.network_share * each.many_servers_share**is_many
                byte_ns = np.maximum(inside_ns / each.inside_share, network_ns / network_share)
                best_ns = np.minimum(best_ns, start_ns + self._nbytes * byte_ns)
        # NCCL's estimate is known to be too fast, so the factor that all latencies share is free.
        penalty = sum(
            (_PEAK_PENALTY if "peak" in name else _PENALTY) * value**2
            for name, value in factors.items()
            if name != "latency"
        )
        # Errors are rounded off near zero, where a search along one factor at a time would stall.
        return float(self._weights @ np.hypot(np.log(best_ns / self._time_ns), 0.02)) + penalty


@cache
def _shapes(log: Log) -> dict[Family, _Shape]:
    fabric = Fabric(log.topology("infiniband"))
    team = Team(wiring_of(Router(fabric)), [fabric.place_of_node[name] for name in log.ranks(fabric.topology)])
    shapes = {}
    for choice in Chooser(RingLayouts(team), Task(log.collective), fabric.topology.collectives).candidates:
        assert choice.calibration
        assert choice.protocol
        routed, measured = choice.routed, choice.usable_fractions[0] / choice.protocol.inside_share
        chain = routed.longest_chain(choice.calibration.route_latency_ns)
        byte_ns = routed.mixed_byte_ns(measured, math.inf), routed.mixed_byte_ns(math.inf, 1.0)
        shape = _Shape(chain.inside_hops, chain.network_hops, len(team.nodes) - 1, *byte_ns, log.servers > 2)
        shapes[family_of(log.collective, routed.algorithm)] = shape
    return shapes


if __name__ == "__main__":
    result = fit([*read_logs(Path(sys.argv[1])), *RACKS])
    for key, values in (*result.protocols.items(), *result.extra_ns.items()):
        print(f"{key!r}: {values},")
