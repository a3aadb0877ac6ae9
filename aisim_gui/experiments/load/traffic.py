"""The traffic of a load test: who sends to whom, and how much."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from aisim_gui.engine.packets.wiring import Wiring
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.topology.kinds import ACCELERATOR_KINDS, MEMORY_KINDS
from aisim_gui.spec.topology.topology import Topology

if TYPE_CHECKING:
    from aisim_gui.analysis.result import Result
    from aisim_gui.engine.trace import Trace
    from aisim_gui.formats.noxim import Flow
    from aisim_gui.spec.workload.workload import Workload

_SENDER_KINDS = ACCELERATOR_KINDS, ("pe_dma",), ("cpu", "block", "nic")


@dataclass(frozen=True)
class Payloads:
    """A run's non-empty transfers, as columns.

    `carried_bytes` is their total through each place, and `achieved_gbs` is the rate that the run reached.
    """

    source: Ints
    target: Ints
    nbytes: Ints
    carried_bytes: Floats
    achieved_gbs: float
    is_read: Flags  # a read holds a channel of the target

    @classmethod
    def of(cls, trace: "Trace") -> "Payloads":
        legs, routes = trace.legs, trace.routes
        carried = np.flatnonzero((legs.nbytes > 0) & ~legs.computes)
        first, end = routes.offsets[legs.route[carried]], routes.offsets[legs.route[carried] + 1]
        loads, nbytes = trace.loads, legs.nbytes[carried]
        # A place's last row has no load, so it does not matter that the next row is another place's.
        by_place = np.bincount(loads.place[:-1], loads.load_gbs[:-1] * np.diff(loads.time_ns)).astype(np.float64)
        rate_gbs = float(nbytes.sum(dtype=np.float64)) / (trace.makespan_ns or 1)
        return cls(routes.places[first], routes.places[end - 1], nbytes, by_place, rate_gbs, legs.continues[carried])

    @classmethod
    def of_result(cls, result: "Result") -> "Payloads":
        return result.cached("payloads", None, lambda: cls.of(result.trace))

    @classmethod
    def of_workload(cls, topology: Topology, workload: "Workload") -> "Payloads":
        """Find a workload's transfers, by running it as flows."""
        from aisim_gui.experiments.simulation import simulate
        from aisim_gui.fabric.routing.router import Router

        return cls.of(simulate(Router(Fabric(replace(topology, engine="flows"))), workload))


@dataclass(frozen=True)
class Traffic:
    """Rows of (source, target), with the bandwidth that each offers at rate 1, when the busiest sender fills its link.

    A row sends single packets, unless it is one of the `payloads` of a run. `own_rate` is the rate that the traffic's
    file asks for. A table may limit each row to the cycles in (on, off) of every period, which are the columns of
    `active`. `repeat` multiplies a row's chance of a packet just after its source has sent one.
    """

    name: str
    source: Ints
    target: Ints
    gbs: Floats
    own_rate: float | None = None
    payloads: Payloads | None = None
    active: Ints | None = None
    repeat: Floats | None = None

    @property
    def full_gbs(self) -> float:
        """What all the senders together offer at rate 1."""
        return float(self.gbs.sum())

    def sizes_bytes(self, wiring: Wiring) -> Ints:
        """Return the size of each row's transfers."""
        return self.payloads.nbytes if self.payloads else np.full(len(self.gbs), wiring.packet_bytes)

    def unroutable_error(self, fabric: Fabric) -> InputError:
        return InputError(Problem(fabric.topology.name, 0, "traffic", f"no route carries {self.name} traffic"))

    def is_active(self, rows: Ints, cycles: Ints) -> Flags:
        if self.active is None:
            return np.ones(len(rows), dtype=np.bool_)
        on, off, period = self.active[rows].T
        return np.asarray((on < cycles % period) & (cycles % period < off))


def default_ends(fabric: Fabric) -> tuple[Ints, Ints]:
    """Return a chip's senders and its memories, in file order. Senders stand in for memories if it has none."""

    def first_of(*choices: tuple[str, ...]) -> Ints:
        found = ([node for kind in kinds for node in fabric.nodes_of_kind.get(kind, ())] for kinds in choices)
        return np.sort(next(filter(None, found), list(range(len(fabric.nodes)))))

    return first_of(*_SENDER_KINDS), first_of(MEMORY_KINDS, *_SENDER_KINDS)


def sender_gbs(fabric: Fabric, wiring: Wiring) -> Floats:
    """Return the bandwidth of each node's widest link out. Where nothing limits a node, it is a flit in each cycle."""
    nodes, bw_gbs = len(fabric.nodes), np.array(fabric.bw_gbs)
    widest_gbs = np.zeros(nodes)
    np.maximum.at(widest_gbs, fabric.hops.start, bw_gbs[nodes:])
    widest_gbs = np.where(np.isfinite(widest_gbs) & (widest_gbs > 0), widest_gbs, bw_gbs[:nodes])
    return np.where(np.isfinite(widest_gbs), widest_gbs, wiring.flit_bytes / wiring.cycle_ns)


def traffic_of_payloads(fabric: Fabric, wiring: Wiring, name: str, payloads: Payloads) -> Traffic:
    """Offer a run's own transfers, in the run's proportions."""
    traffic = _scaled(fabric, wiring, name, payloads.source, payloads.target, payloads.nbytes.astype(np.float64))
    return replace(traffic, payloads=payloads, own_rate=None)


def traffic_of_table(fabric: Fabric, wiring: Wiring, name: str, flows: "list[Flow]") -> Traffic:
    """Offer the flows of a Noxim table, whose nodes are the chip's senders by number."""
    src, dst, pir, por, *active = map(np.array, zip(*(flow for flow in flows if flow.pir), strict=True))
    senders, packet_gbs = default_ends(fabric)[0], wiring.packet_bytes / wiring.cycle_ns
    # A source that has just sent draws on por, so its chain of sends and rests settles at this share of pir.
    settled = 1 / np.maximum(1 - np.bincount(src, por).clip(max=1) + np.bincount(src, pir), 1e-9)[src]
    traffic = _scaled(fabric, wiring, name, senders[src], senders[dst], pir * settled * packet_gbs)
    return replace(
        traffic, active=np.column_stack(active), repeat=por / (pir * settled) if (por != pir).any() else None
    )


def _scaled(fabric: Fabric, wiring: Wiring, name: str, source: Ints, target: Ints, gbs: Floats) -> Traffic:
    """Make traffic whose `own_rate` offers `gbs`."""
    rate = float((np.bincount(source, gbs, len(fabric.nodes)) / sender_gbs(fabric, wiring)).max())
    return Traffic(name, source, target, gbs / rate, rate)
