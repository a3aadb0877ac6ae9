"""Moving KV caches from the prefill pool to the decode pool, as transfers on the system's graph."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import simpy

from aisim_gui.engine.simulation import Simulation
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.fabric.system_topology import system_topology
from aisim_gui.serving.kv_pool import Request
from aisim_gui.serving.pools import Pool
from aisim_gui.serving.records import NS_PER_MS, Log
from aisim_gui.spec.system import System
from aisim_gui.spec.workload.demand import demand_from
from aisim_gui.spec.workload.requests import as_record, read_request
from aisim_gui.spec.workload.workload import Transaction


@dataclass(frozen=True)
class _Move:
    request: Request
    start_ms: float
    parts: list[tuple[int, int, int]]  # the source GPU, the target GPU and the bytes
    transactions: slice
    then: Callable[[], None]


class KvTransfers:
    """Runs the engine in step with the servers' clock, so that transfers contend with those under way."""

    def __init__(self, environment: simpy.Environment, system: System, pools: Sequence[Pool], log: Log) -> None:
        self._environment, self._log, (self._prefill, self._decode) = environment, log, pools
        self._fabric = pools_fabric(system, pools)
        self._gpus = [self._fabric.names[gpu] for gpu in self._fabric.nodes_of_kind["gpu"]]
        self._simulation = Simulation(Router(self._fabric), with_loads=False)
        self._moves: list[_Move] = []
        self._alarm: simpy.Event | None = None

    def send(self, request: Request, source: int, target: int, then: Callable[[], None]) -> None:
        """Start to move a request's cache between two ranks. Each GPU of the target gets what it keeps of it."""
        sources, targets = self._prefill.gpus_of(source), self._decode.gpus_of(target)
        count, now_ms, first = max(len(sources), len(targets)), self._environment.now, len(self._simulation)
        nbytes = math.ceil(self._decode.memory.kv_cache.request_bytes(request.isl) * len(targets) / count)
        parts = [
            (sources[part * len(sources) // count], targets[part * len(targets) // count], nbytes)
            for part in range(count)
        ]
        transactions = []
        for order, (src, dst, _) in enumerate(parts, first):
            written = as_record({"type": "dma", "src": self._gpus[src], "dst": self._gpus[dst], "nbytes": nbytes}, "")
            transactions.append(Transaction(f"kv{order}", read_request(written), written, order, ()))
        self._simulation.add(demand_from(transactions, self._fabric.place_of), not_before_ns=now_ms * NS_PER_MS)
        self._moves.append(_Move(request, now_ms, parts, slice(first, first + count), then))
        self._set_alarm()

    def _set_alarm(self) -> None:
        self._alarm = None
        if self._moves:
            delay_ms = self._simulation.next_event_ns() / NS_PER_MS - self._environment.now
            self._alarm = self._environment.timeout(max(0.0, delay_ms))
            self._alarm.callbacks.append(self._advance)

    def _advance(self, alarm: simpy.Event) -> None:
        if alarm is not self._alarm:  # a later transfer has set another
            return
        self._simulation.run_next_event()
        under_way, self._moves = self._moves, []
        for move in under_way:
            if (totals_ns := self._simulation.totals_ns(move.transactions)) is None:
                self._moves.append(move)
                continue
            for part, total_ns in zip(move.parts, totals_ns, strict=True):
                self._log.transfers.append(
                    (move.request.id, *part, move.start_ms, move.start_ms + total_ns / NS_PER_MS)
                )
            move.then()
        self._set_alarm()


def pools_fabric(system: System, pools: Sequence[Pool]) -> Fabric:
    return Fabric(system_topology(system, pools[-1].first_gpus[-1] + pools[-1].split.gpus))
