"""A profile: the work that a profiler trace recorded on the ranks of a job, as a graph of operations in columns.

A profile holds no text from the trace but the names of kernels and of the GPU, so it can be stored and shown anywhere.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.units import counted

# The type of a transfer between two ranks, beside the names of the collectives.
SEND = "send"
NO_STEP = -1


class Kind(IntEnum):
    HOST = 0  # a host thread's work, up to its next launch or synchronising call
    SYNC = 1  # what is left of a blocking call once the GPU's work has ended
    KERNEL = 2
    MEMORY = 3  # a copy or a fill within one GPU
    COPY_IN = 4
    COPY_OUT = 5
    COMMUNICATION = 6  # a collective or a send, once for all its ranks
    ARRIVAL = 7  # the moment at which a rank is ready for a communication
    DEPARTURE = 8  # what is left of a rank's part once the first rank is done


OPERATION = np.dtype(
    [
        ("kind", np.uint8),
        ("is_pageable", np.bool_),
        ("lane", np.int32),
        ("name", np.int32),
        ("step", np.int32),  # the profiler's own number, or NO_STEP
        ("detail", np.int32),  # an index into `gemms` for a kernel, or `communications` for a communication; or -1
        ("nbytes", np.int64),
        ("start_ns", np.float64),  # as recorded, or NaN. It is only shown: a replay does not read it.
        ("duration_ns", np.float64),  # NaN if none was recorded
        ("gap_ns", np.float64),  # from the end of the last dependency, or else from time 0
        ("unexplained_ns", np.float64),  # a further gap, too long to be the latency of a launch
    ]
)


class Lane(NamedTuple):
    """A host thread or a GPU stream."""

    rank: int
    name: str
    is_host: bool


class GemmShape(NamedTuple):
    batch: int
    m: int
    n: int
    k: int
    element_bytes: int


class Communication(NamedTuple):
    """A collective among `ranks`, or a send from the first of two. Without `ranks`, it is among all of the job's."""

    type: str
    ranks: tuple[int, ...]
    is_data_parallel: bool = False  # whether the trace says so
    counts_one_rank: bool = False  # whether `nbytes` is one rank's share, because the number of ranks is not known
    sizes: tuple[tuple[int, ...], ...] = ()  # for an uneven all-to-all, the bytes from each rank to each rank


@dataclass(frozen=True, eq=False)
class Profile:
    """Row `edges[i, 1]` of `operations` follows row `edges[i, 0]`.

    `world_size` is the number of the job's ranks, or 0 if the trace does not tell. `meetings` has the rows (arrival,
    communication, departure) for each rank's part in a communication that several traced ranks share.
    """

    format_name: str
    gpu: str
    world_size: int
    lanes: tuple[Lane, ...]
    names: tuple[str, ...]
    gemms: tuple[GemmShape, ...]
    communications: tuple[Communication, ...]
    notes: tuple[str, ...]
    operations: NDArray[Any]
    edges: NDArray[np.int32]
    meetings: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.operations)

    @cached_property
    def traced_ranks(self) -> tuple[int, ...]:
        return tuple(sorted({lane.rank for lane in self.lanes}))

    @property
    def least_ranks(self) -> int:
        """The number of ranks that the job is known to have."""
        return self.world_size or self.traced_ranks[-1] + 1

    @property
    def rank(self) -> Ints:
        """The rank of each row."""
        rank: Ints = np.array([lane.rank for lane in self.lanes], dtype=np.int64)[self.operations["lane"]]
        return rank

    @property
    def end_ns(self) -> Floats:
        end_ns: Floats = self.operations["start_ns"] + self.operations["duration_ns"]
        return end_ns

    @cached_property
    def span_ns(self) -> float | None:
        """The time that the job really took, if the trace has time stamps."""
        return None if np.isnan(end_ns := self.end_ns).any() else float(end_ns.max())

    @property
    def ranks_text(self) -> str:
        traced = len(self.traced_ranks)
        return f"{traced:,} of {self.world_size:,} ranks" if traced < self.world_size else counted(traced, "rank")

    def rows_of(self, *kinds: Kind) -> Flags:
        return np.isin(self.operations["kind"], kinds)
