"""Quick prices for the thousands of different steps in a run.

A step's operators fall into parts that each depend on at most three numbers. Each part is priced at the points of a
coarse grid as the run reaches them, and interpolated in between.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache

from aisim_gui.operators import Chunk, Deployment, StepLoad
from aisim_gui.operators.step.graph import load_operators
from aisim_gui.operators.step.load import as_one_batch
from aisim_gui.spec.operators import Moe, Operator, OperatorEntry

# What one attention rank does in a step: its chunks, its decodes, and their mean context.
Work = tuple[Sequence[Chunk], int, int]
Ladder = Callable[[int], tuple[int, int]]

_LEAST_PREFIX = 512
_MOST_PADDED = 256
_KEPT_DECODES = 2**16
_PRICED_APART = ("_prefill_", "_decode_", "_logits_")


class StepTimes:
    """The kernel time of any step of a deployment, in which so many attention `ranks` step together."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.ranks = deployment.plan.split.dp if deployment.plan.model.experts else 1
        self._pricer = deployment.pricer.without_evidence()
        self._operator_ms = cache(self._price)
        self._tokenwise = cache(self._list_tokenwise)
        self._own_ms = cache(_interpolated(self._own, _halves))
        self._shared_ms = cache(_interpolated(self._shared, _halves))
        self._logits_ms = cache(_interpolated(self._logits, _doublings))
        self._decode_ms = lru_cache(_KEPT_DECODES)(_interpolated(self._decode, _halves, _doublings))
        self._prefill_ms = _interpolated(self._prefill, _doublings, _halves, _prefixes)

    def kernel_ms(self, ranks: Iterable[Work]) -> float:
        """Return the time of a step in which the attention ranks wait for the slowest, and share the experts."""
        slowest_ms, all_tokens, has_prompts = 0.0, 0, False
        for chunks, decodes, context in ranks:
            own_ms, tokens = self._decode_ms(decodes, context, bool(chunks)) if decodes else 0.0, decodes
            if chunks and (batch := as_one_batch(chunks)):
                has_prompts = True
                own_ms += self._prefill_ms(batch.count, batch.tokens, batch.prefix)
                tokens += sum([chunk.tokens for chunk in chunks])
            own_ms += self._own_ms(tokens, bool(chunks)) + self._logits_ms(decodes + len(chunks))
            all_tokens += tokens
            if own_ms > slowest_ms:
                slowest_ms = own_ms
        return slowest_ms + self._shared_ms(-(-all_tokens // self.ranks), has_prompts)

    def padding_ms(self, load: StepLoad) -> float:
        """Return the change, never above 0, from pricing some of a step's operators as those of a larger batch."""
        return sum(time_ms - self._total([entry]) for entry, time_ms in self._padded(load.tokens, bool(load.chunks)))

    def _own(self, tokens: int, has_prompts: bool) -> float:
        return sum(time_ms for entry, time_ms in self._padded(tokens, has_prompts) if not _is_shared(entry))

    def _shared(self, tokens: int, has_prompts: bool) -> float:
        return sum(time_ms for entry, time_ms in self._padded(tokens, has_prompts) if _is_shared(entry))

    def _padded(self, tokens: int, has_prompts: bool) -> list[tuple[OperatorEntry, float]]:
        """Price the operators of a step. In a small decode step, none takes longer than it does for a larger batch.

        A server could pad the batch. Some tables have lone rows that are three times slower than their neighbours.
        """
        larger = [] if has_prompts else [size for size in (2 * tokens, 4 * tokens) if size <= _MOST_PADDED]
        others = [entry for size in larger for entry in self._tokenwise(size, False)]
        return [
            (entry, min(self._total([each]) for each in (entry, *others) if each.name == entry.name))
            for entry in self._tokenwise(tokens, has_prompts)
        ]

    def _logits(self, sequences: int) -> float:
        return self._total(self._named("_logits_", StepLoad(decodes=sequences)))

    def _decode(self, decodes: int, context: int, has_prompts: bool) -> float:
        return self._total(self._decode_attention(decodes, context, has_prompts))

    def _decode_attention(self, decodes: int, context: int, has_prompts: bool) -> list[OperatorEntry]:
        # Only a step with a chunk marks these kernels in their names. An empty chunk changes nothing else.
        return self._named("_decode_", StepLoad((Chunk(int(has_prompts)),), decodes, context))

    def _prefill(self, count: int, tokens: int, prefix: int) -> float:
        return self._total(self._named("_prefill_", StepLoad((Chunk(tokens, prefix, count),), 1)))

    def _list_tokenwise(self, tokens: int, has_prompts: bool) -> list[OperatorEntry]:
        """List the operators that depend only on the number of tokens in the step."""
        if has_prompts:
            entries = self._named("", StepLoad((Chunk(max(1, tokens - 1)),), 1))
        else:
            attention = {entry.operator for entry in self._decode_attention(tokens, 1, False)}
            entries = [entry for entry in self._named("", StepLoad(decodes=tokens)) if entry.operator not in attention]
        return [entry for entry in entries if not any(map(entry.name.__contains__, _PRICED_APART))]

    def _named(self, word: str, load: StepLoad) -> list[OperatorEntry]:
        return [entry for entry in load_operators(self.deployment.plan, load) if word in entry.name]

    def _total(self, entries: Iterable[OperatorEntry]) -> float:
        return sum(self._operator_ms(entry.operator) * entry.count for entry in entries)

    def _price(self, operator: Operator) -> float:
        return self._pricer.price(operator).latency_ms


def _is_shared(entry: OperatorEntry) -> bool:
    return isinstance(entry.operator, Moe) or bool(entry.placement and entry.placement.group == "moe")


def _interpolated(function: Callable[..., float], *ladders: Ladder) -> Callable[..., float]:
    """Interpolate a function linearly in its first arguments, between the rungs of their ladders."""
    for axis, ladder in enumerate(ladders):
        function = _along(cache(function), axis, ladder)
    return function


def _along(function: Callable[..., float], axis: int, ladder: Ladder) -> Callable[..., float]:
    def between(*point: int) -> float:
        low, high = ladder(value := point[axis])
        if low == value:
            return function(*point)
        before, after = point[:axis], point[axis + 1 :]
        low_ms = function(*before, low, *after)
        return low_ms + (function(*before, high, *after) - low_ms) * (value - low) / (high - low)

    return between


def _doublings(value: int) -> tuple[int, int]:
    """Bracket a value among 1, 2, 4, 8 and so on."""
    low = 1 << value.bit_length() - 1
    return low, 2 * low


def _halves(value: int) -> tuple[int, int]:
    """Bracket a value among 1, 2, 3, 4, 6, 8, 12 and so on."""
    rung = 1 << max(0, value.bit_length() - 2)
    low = value - value % rung
    return low, low + rung


def _prefixes(value: int) -> tuple[int, int]:
    return (0, _LEAST_PREFIX) if value < _LEAST_PREFIX else _doublings(value)
