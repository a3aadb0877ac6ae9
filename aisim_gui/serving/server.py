"""A server as a simpy process. Its ranks step together, because they share the experts."""

import math
from collections.abc import Generator, Sequence
from typing import Protocol

import simpy

from aisim_gui.serving.batch import Batch
from aisim_gui.serving.policy import Policy
from aisim_gui.serving.step_times import Work

_ROUNDING = 1e-9


class KernelTimes(Protocol):
    def kernel_ms(self, ranks: Sequence[Work], /) -> float: ...


class Server:
    """Runs steps while any of its batches has work.

    A pipeline has a micro-batch for each of its `stages`, and a step is one turn of them all. That takes as long as the
    slowest micro-batch needs for all the stages, or as the largest stage needs for all the micro-batches.
    """

    def __init__(
        self,
        environment: simpy.Environment,
        batches: Sequence[Batch],
        times: KernelTimes,
        policy: Policy,
        layers: int,
        stages: int,
    ) -> None:
        self._environment, self._batches, self._times, self._policy = environment, batches, times, policy
        self._stages, self._largest_stage = stages, math.ceil(layers / stages) / layers
        self._least_prompt_ms = policy.launch_ms * layers
        self._idle: simpy.Event | None = None
        self._is_in_bulk = False
        self._process = environment.process(self._run())
        for batch in batches:
            batch.wake = self._wake

    def _wake(self) -> None:
        if self._idle:
            self._idle.succeed()
            self._idle = None
        elif self._is_in_bulk:
            self._is_in_bulk = False
            self._process.interrupt()

    def _run(self) -> Generator[simpy.Event, None, None]:
        environment, seen_ms = self._environment, 0.0
        while True:
            start_ms = environment.now
            busy = [batch for batch in self._batches if batch.plan(start_ms, seen_ms)]
            has_unseen = any(batch.has_unseen for batch in self._batches)
            if not busy:
                if not has_unseen:
                    self._idle = environment.event()
                    yield self._idle
                seen_ms = environment.now
                continue
            repeats = 1 if has_unseen else min([batch.most_repeats() for batch in busy])
            kernel_ms, step_ms = self._price(busy, repeats)
            self._is_in_bulk = repeats > 1
            try:
                yield environment.timeout(step_ms * repeats)
            except simpy.Interrupt:
                repeats = min(repeats, max(1, math.ceil((environment.now - start_ms) / step_ms - _ROUNDING)))
                yield environment.timeout(max(0.0, start_ms + step_ms * repeats - environment.now))
            self._is_in_bulk = False
            for batch in busy:
                batch.commit(start_ms, step_ms, repeats, kernel_ms, environment.now)
            seen_ms = start_ms + step_ms * (repeats - 1) if self._policy.lookahead else environment.now

    def _price(self, busy: Sequence[Batch], repeats: int) -> tuple[float, float]:
        """Return the kernel time of the slowest micro-batch, and the time of the whole step."""
        policy, most_kernel_ms, slowest_ms, total_ms = self._policy, 0.0, 0.0, 0.0
        for micro_batch in range(self._stages):
            ranks = [work for batch in busy if (work := batch.work(micro_batch, repeats))[0] or work[1]]
            if not ranks:
                continue
            kernel_ms, sequences, least_ms = self._times.kernel_ms(ranks), 0, 0.0
            for chunks, decodes, _ in ranks:
                sequences = max(sequences, len(chunks) + decodes)
                least_ms = self._least_prompt_ms if chunks else least_ms
            own_ms = max(least_ms, kernel_ms * policy.kernel_scale + sequences * policy.sequence_ms)
            most_kernel_ms, slowest_ms = max(most_kernel_ms, kernel_ms), max(slowest_ms, own_ms)
            total_ms += own_ms
        return most_kernel_ms, max(slowest_ms, total_ms * self._largest_stage)
