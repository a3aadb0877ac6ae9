"""What happened in a run, as columns: its requests, their spans, the steps, and the chunks of prompts in them.

A rank is a group of GPUs with its own queue, batch and KV cache. Times are in ms from the start of the run.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from enum import IntEnum
from itertools import chain
from typing import Any, Self

import numpy as np

from aisim_gui.spec.core.columns import Floats, Ints

NS_PER_MS = 1e6


class State(IntEnum):
    QUEUED = 0
    PREFILL = 1
    TRANSFER = 2
    DECODE = 3
    PREEMPTED = 4


@dataclass(frozen=True)
class _Columns:
    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def columns(self) -> dict[str, Any]:
        """Return every column by name, with the derived ones last."""
        derived = [name for name, member in vars(type(self)).items() if isinstance(member, property)]
        return {name: getattr(self, name) for name in (*(each.name for each in fields(self)), *derived)}

    def row(self, index: int) -> dict[str, Any]:
        """Return one row, with None for a missing value."""
        one = type(self)(*(getattr(self, each.name)[[index]] for each in fields(self)))
        return {name: None if np.isnan(column[0]) else column.item() for name, column in one.columns().items()}

    @classmethod
    def of(cls, rows: Sequence[tuple[float, ...]]) -> Self:
        width = len(fields(cls))
        columns = np.fromiter(chain.from_iterable(rows), np.float64, len(rows) * width).reshape(-1, width).T
        typed = zip(fields(cls), columns, strict=True)
        return cls(*(column.astype(np.int64 if each.type == Ints else np.float64) for each, column in typed))


@dataclass(frozen=True)
class RequestRows(_Columns):
    """Each request, in the order of arrival. `reused` counts the prompt tokens that it found in the cache."""

    arrival_ms: Floats
    first_token_ms: Floats
    end_ms: Floats
    isl: Ints
    osl: Ints
    reused: Ints
    preemptions: Ints

    @property
    def ttft_ms(self) -> Floats:
        return self.first_token_ms - self.arrival_ms

    @property
    def tpot_ms(self) -> Floats:
        """The mean time between a request's tokens. It is NaN for a request of one token."""
        return (self.end_ms - self.first_token_ms) / np.where(self.osl > 1, self.osl - 1, np.nan)

    @property
    def latency_ms(self) -> Floats:
        return self.end_ms - self.arrival_ms


@dataclass(frozen=True)
class SpanRows(_Columns):
    """Each stretch of a request's life in one `State`. A request's spans are in order, and leave no gap."""

    request: Ints
    state: Ints
    rank: Ints
    start_ms: Floats
    end_ms: Floats


@dataclass(frozen=True)
class StepRows(_Columns):
    """Each step of each rank, in the order of their ends. A row stands for `repeats` equal decode steps in a row.

    One step takes `step_ms`, and its kernels take `kernel_ms` by the tables. `context` is the mean length of its
    `decodes`. `output_tokens` covers all the repeats. `waiting` requests were left in the queue, and `kv_bytes` were in
    use on each GPU. With pipeline stages, a step is one turn of all the micro-batches.
    """

    rank: Ints
    start_ms: Floats
    step_ms: Floats
    repeats: Ints
    kernel_ms: Floats
    decodes: Ints
    context: Ints
    prompt_tokens: Ints
    output_tokens: Ints
    waiting: Ints
    kv_bytes: Floats

    @property
    def end_ms(self) -> Floats:
        return self.start_ms + self.step_ms * self.repeats


@dataclass(frozen=True)
class ChunkRows(_Columns):
    """Each piece of a prompt: `tokens` new tokens after `prefix` cached ones. `step` is a row of the steps."""

    step: Ints
    request: Ints
    tokens: Ints
    prefix: Ints
    micro_batch: Ints


@dataclass(frozen=True)
class TransferRows(_Columns):
    """Each transfer of a part of a request's KV cache. `src` and `dst` number the GPUs of the system's graph."""

    request: Ints
    src: Ints
    dst: Ints
    nbytes: Ints
    start_ms: Floats
    end_ms: Floats


@dataclass
class Log:
    """The rows that a run has written so far."""

    spans: list[tuple[Any, ...]] = field(default_factory=list)
    steps: list[tuple[Any, ...]] = field(default_factory=list)
    chunks: list[tuple[Any, ...]] = field(default_factory=list)
    transfers: list[tuple[Any, ...]] = field(default_factory=list)

    def clear(self) -> None:
        for rows in vars(self).values():
            rows.clear()
