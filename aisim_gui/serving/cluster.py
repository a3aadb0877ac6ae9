"""The simulation of a deployment: clients, the router that picks a rank for each request, and the servers."""

from collections.abc import Callable, Generator, Iterator, Sequence
from operator import attrgetter
from typing import Protocol

import simpy

from aisim_gui.serving.batch import Batch
from aisim_gui.serving.kv_pool import KvPool, Request
from aisim_gui.serving.policy import Policy
from aisim_gui.serving.pools import Pool
from aisim_gui.serving.records import Log
from aisim_gui.serving.server import KernelTimes, Server
from aisim_gui.spec.core.errors import InputError, Problem

MAX_STEP_ROWS = 5_000_000
_FORECAST_FROM, _FORECAST_MARGIN = 0.05, 2
_EVENTS_BETWEEN_REPORTS = 512
_IN_FLIGHT = attrgetter("in_flight")


class Network(Protocol):
    def send(self, request: Request, source: int, target: int, then: Callable[[], None]) -> None: ...


class Cluster:
    """The servers of all the pools. A request goes to the rank that has the fewest in flight.

    With a prefill pool, set `network` before the run.
    """

    network: Network

    def __init__(
        self, pools: Sequence[tuple[Pool, KernelTimes]], policy: Policy, layers: int, shares_experts: bool
    ) -> None:
        self.environment, self.log = simpy.Environment(), Log()
        self._request_ms = policy.request_ms
        self._unsent: Iterator[Request] = iter(())
        self._sent = self._ended = 0
        by_pool = [[self._batch(pool, rank, policy) for rank in pool.ranks] for pool, _ in pools]
        self._batches = [batch for batches in by_pool for batch in batches]
        self._first_pool, self._last_pool = by_pool[0], by_pool[-1]
        for (pool, times), batches in zip(pools, by_pool, strict=True):
            size = pool.split.dp if shares_experts else 1
            for first in range(0, len(batches), size):
                Server(self.environment, batches[first : first + size], times, policy, layers, pool.split.pp)

    def run(
        self,
        requests: Sequence[Request],
        concurrency: int | None,
        progress: Callable[[float], None],
        is_steady: bool = False,
    ) -> None:
        """Serve the requests at their arrival times or, with a `concurrency`, so many at a time.

        The start of a load that `is_steady` shows how many steps the whole run will need.
        """
        if concurrency:
            self._unsent = iter(requests[concurrency:])
        self.environment.process(self._arrivals(requests[:concurrency]))
        step, events = self.environment.step, 0
        while self._ended < len(requests):
            step()
            if not (events := events + 1) % _EVENTS_BETWEEN_REPORTS:
                progress(self._ended / len(requests))
                check_steps(rows := len(self.log.steps))
                if is_steady and rows > _FORECAST_FROM * MAX_STEP_ROWS:
                    check_steps(rows * len(requests) / self._sent / _FORECAST_MARGIN)

    def _batch(self, pool: Pool, rank: int, policy: Policy) -> Batch:
        memory, decodes = pool.memory, pool.role != "prefill"
        cache = KvPool(memory.kv_cache, memory.kv_budget_bytes, policy.when_full == "reserve", decodes)
        batch = Batch(rank, policy, cache, pool.step_tokens, pool.split.pp, self.log)
        batch.on_end, batch.fetch, batch.hand_over = self._on_end, self._fetch, None if decodes else self._route
        return batch

    def _arrivals(self, requests: Sequence[Request]) -> Generator[simpy.Event, None, None]:
        for request in requests:
            if request.arrival_ms > self.environment.now:
                yield self.environment.timeout(request.arrival_ms - self.environment.now)
            self._send(request)

    def _send(self, request: Request) -> None:
        self._sent += 1
        request.arrival_ms = request.since_ms = self.environment.now
        if self._request_ms:
            self.environment.timeout(self._request_ms).callbacks.append(lambda _: self._route(request))
        else:
            self._route(request)

    def _route(self, request: Request) -> None:
        batches = self._first_pool if request.prefilled_on is None else self._last_pool
        batch = min(batches, key=_IN_FLIGHT)
        batch.in_flight += 1
        batch.enqueue(request, self.environment.now)

    def _fetch(self, request: Request, target: int) -> None:
        assert request.prefilled_on is not None
        source = self._batches[request.prefilled_on]

        def arrive() -> None:
            source.pool.release(request)
            source.wake()
            self._batches[target].receive(request, self.environment.now)

        self.network.send(request, source.rank, target, arrive)

    def _on_end(self, _: Request) -> None:
        self._ended += 1
        if request := next(self._unsent, None):
            self._send(request)


def check_steps(count: float) -> None:
    if count > MAX_STEP_ROWS:
        cause = f"this run is past the limit of {MAX_STEP_ROWS:,} distinct steps; send fewer or shorter requests"
        raise InputError(Problem("", 0, "requests", cause))
