"""Continuous batching on one attention rank: which requests go into the next step, and what a step changes."""

import math
from collections import deque
from collections.abc import Callable
from heapq import heapify, heappop, heappush

from aisim_gui.operators import Chunk
from aisim_gui.serving.kv_pool import KvPool, Request
from aisim_gui.serving.policy import Policy
from aisim_gui.serving.records import Log, State
from aisim_gui.serving.step_times import Work

# Equal decode steps run in bulk at one price, while the context grows by at most this share or this many tokens.
_BULK_GROWTH, _BULK_STEPS = 1 / 32, 16


class Batch:
    """The queue and the running requests of one rank. `plan` chooses the next step, and `commit` ends it.

    `on_end` gets each finished request. In a prefill pool, `hand_over` gets each request after its prompt. In a decode
    pool, `fetch` starts the transfer of a request's cache, and `receive` follows.
    """

    on_end: Callable[[Request], None]
    hand_over: Callable[[Request], None] | None = None
    fetch: Callable[[Request, int], None]
    wake: Callable[[], None]

    def __init__(self, rank: int, policy: Policy, pool: KvPool, step_tokens: int, stages: int, log: Log) -> None:
        self.rank, self.pool = rank, pool
        self.in_flight = 0
        self.chunks: list[tuple[Request, int, int]] = []  # in the planned step: request, tokens and micro-batch
        self.decodes = 0  # in the planned step
        self._policy, self._step_tokens, self._stages, self._log = policy, step_tokens, stages, log
        self._waiting: deque[Request] = deque()
        self._prefilling: list[Request] = []
        self._fetching = 0
        self._received: list[Request] = []
        self._decoding: dict[int, Request] = {}
        # All the decodes advance together, so a step only adds to `_clock` and `_contexts`, whatever the batch.
        self._clock = 0
        self._contexts = 0
        self._ends: list[tuple[int, int]] = []  # a heap of (the clock at a request's end, its id)
        self._has_unseen = False

    def enqueue(self, request: Request, now_ms: float) -> None:
        request.queued_ms = now_ms
        self._waiting.append(request)
        if len(self._waiting) == 1:  # any other would wait for the one before it
            self.wake()

    def receive(self, request: Request, now_ms: float) -> None:
        """Take a request whose cache has arrived. Its first token goes out now."""
        request.first_token_ms, request.prefilled_on = now_ms, None
        self._end_span(request, State.TRANSFER, now_ms)
        self._received.append(request)
        self.wake()

    def plan(self, now_ms: float, seen_ms: float) -> bool:
        """Choose the step that starts now, from the requests queued by `seen_ms`. Return whether it has work."""
        while self._received:
            self._fetching -= 1
            self._join_decodes(self._received.pop(0))
        pool = self.pool
        while self._decoding and not pool.make_room(pool.growth_bytes * len(self._decoding)):
            self._preempt(now_ms)
        self.chunks, self.decodes, self._has_unseen = [], len(self._decoding), False
        if self._waiting or self._prefilling:
            self._plan_prompts(now_ms, seen_ms)
        return bool(self.chunks or self.decodes)

    def most_repeats(self) -> int:
        """Return how often the planned step can run before the next one may differ, unless a request arrives."""
        if self.chunks or self._has_unseen:
            return 1
        pool, decodes = self.pool, self.decodes
        most = min(self._ends[0][0] - self._clock, max(_BULK_STEPS, int(self._contexts / decodes * _BULK_GROWTH)))
        if pool.growth_bytes and pool.budget_bytes < math.inf:
            return max(1, min(most, int((pool.budget_bytes - pool.used_bytes) / (pool.growth_bytes * decodes))))
        return most

    @property
    def has_unseen(self) -> bool:
        """Whether the planned step left a request out only because it came too late."""
        return self._has_unseen

    def work(self, micro_batch: int, repeats: int) -> Work:
        if not self.chunks and self._stages == 1:  # most steps, so it is worth a short cut
            return (), self.decodes, self._context(repeats)
        chunks = [Chunk(tokens, request.computed) for request, tokens, own in self.chunks if own == micro_batch]
        return chunks, decodes_in(micro_batch, self.decodes, self._stages), self._context(repeats)

    def commit(self, start_ms: float, step_ms: float, repeats: int, kernel_ms: float, now_ms: float) -> None:
        """End the planned step, which ran `repeats` times."""
        log, pool, decodes, context = self._log, self.pool, self.decodes, self._context(repeats)
        prompt_tokens, output_tokens, waiting, ended = 0, decodes * repeats, len(self._waiting), []
        if decodes:
            self._clock += repeats
            self._contexts += output_tokens
            pool.used_bytes += pool.growth_bytes * output_tokens
        kv_bytes = pool.used_bytes
        while self._ends and self._ends[0][0] == self._clock:
            ended.append(request := self._decoding[heappop(self._ends)[1]])
            self._leave_decodes(request, now_ms)
        for request, tokens, micro_batch in self.chunks:
            log.chunks.append((len(log.steps), request.id, tokens, request.computed, micro_batch))
            prompt_tokens += tokens
            request.computed += tokens
            if request.computed == request.isl + request.generated:
                output_tokens += 1
                if self._end_prefill(request, now_ms):
                    ended.append(request)
        row = self.rank, start_ms, step_ms, repeats, kernel_ms, decodes, context
        log.steps.append((*row, prompt_tokens, output_tokens, waiting, kv_bytes))
        for request in ended:
            request.end_ms = now_ms
            self.in_flight -= 1
            self.on_end(request)

    def _context(self, repeats: int) -> int:
        return round(self._contexts / self.decodes + (repeats - 1) / 2) if self.decodes else 0

    def _plan_prompts(self, now_ms: float, seen_ms: float) -> None:
        policy, stages, waiting = self._policy, self._stages, self._waiting
        beside = self.decodes if policy.order == "decodes_first" else 0
        room = [self._step_tokens - decodes_in(each, beside, stages) for each in range(stages)]
        for request in self._prefilling:
            self._add_chunk(request, room)
        while waiting and len(self._decoding) + len(self._prefilling) + self._fetching < policy.max_batch:
            request = waiting[0]
            if request.queued_ms > seen_ms:
                self._has_unseen = True
                break
            is_local = request.prefilled_on is None
            if is_local and not self._has_room_for(request, room):
                break
            if (reused := self.pool.admit(request, self.pool.growth_bytes * self.decodes)) is None:
                break
            waiting.popleft()
            self._end_span(request, State.PREEMPTED if request.preemptions else State.QUEUED, now_ms)
            if is_local:
                request.computed, request.reused = reused, request.reused if request.preemptions else reused
                self._prefilling.append(request)
                self._add_chunk(request, room)
            else:
                self._fetching += 1
                self.fetch(request, self.rank)
        if self.chunks:
            self.decodes = beside

    def _has_room_for(self, request: Request, room: list[int]) -> bool:
        if self._policy.chunked_prefill:
            return max(room) > 0
        # A server that cannot chunk is started with room for its longest prompt, so one prompt always fits.
        new_tokens = request.isl + request.generated - self.pool.cached_tokens(request)
        return new_tokens <= max(room) or len(self.chunks) < self._stages

    def _add_chunk(self, request: Request, room: list[int]) -> None:
        micro_batch, tokens = room.index(max(room)), request.isl + request.generated - request.computed
        if self._policy.chunked_prefill:
            tokens = min(tokens, room[micro_batch])
        if tokens > 0:
            room[micro_batch] -= tokens
            self.chunks.append((request, tokens, micro_batch))

    def _end_prefill(self, request: Request, now_ms: float) -> bool:
        """Give a request its next token. Return whether that was its last."""
        self._prefilling.remove(request)
        self._end_span(request, State.PREFILL, now_ms)
        request.generated += 1
        if request.generated == 1:
            request.first_token_ms = now_ms
        if request.generated == request.osl:
            self.pool.release(request)
            return True
        if self.hand_over:
            request.prefilled_on = self.rank
            self.in_flight -= 1
            self.hand_over(request)
        else:
            self._join_decodes(request)
        return False

    def _join_decodes(self, request: Request) -> None:
        request.joined_at = self._clock
        self._decoding[request.id] = request
        self._contexts += request.isl + request.generated
        heappush(self._ends, (self._clock + request.osl - request.generated, request.id))

    def _leave_decodes(self, request: Request, now_ms: float) -> None:
        del self._decoding[request.id]
        request.generated += (decoded := self._clock - request.joined_at)
        self._contexts -= request.isl + request.generated
        self.pool.release(request, decoded)
        self._end_span(request, State.DECODE, now_ms)

    def _preempt(self, now_ms: float) -> None:
        """Drop the cache of the newest request. It goes to the front of the queue, and computes its tokens again."""
        if self._prefilling:
            self.pool.release(request := self._prefilling.pop())
            self._end_span(request, State.PREFILL, now_ms)
        else:
            self._leave_decodes(request := self._decoding[next(reversed(self._decoding))], now_ms)
            self._ends = [end for end in self._ends if end[1] != request.id]
            heapify(self._ends)
        request.preemptions += 1
        self._waiting.appendleft(request)

    def _end_span(self, request: Request, state: State, now_ms: float) -> None:
        self._log.spans.append((request.id, state, self.rank, request.since_ms, now_ms))
        request.since_ms = now_ms


def decodes_in(micro_batch: int, decodes: int, stages: int) -> int:
    """Deal the decodes evenly to a pipeline's micro-batches, of which there is one for each stage."""
    return (decodes + stages - 1 - micro_batch) // stages
