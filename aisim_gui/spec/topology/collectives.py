"""The names of the collectives and of their algorithms, and the bus bandwidth that nccl-tests reports."""

from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import BeforeValidator

CollectiveType = Literal[
    "all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast", "reduce", "gather", "scatter", "sendrecv"
]
Algorithm = Literal["ring", "tree", "halving_doubling", "direct", "hierarchical", "in_switch"]
AlgorithmOrAuto = Annotated[
    Literal["auto", Algorithm],
    BeforeValidator(lambda name: name.strip().lower().replace("-", "_") if isinstance(name, str) else name or "auto"),
]

COLLECTIVE_TYPES: tuple[CollectiveType, ...] = get_args(CollectiveType)
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)
ROOTED_TYPES: tuple[CollectiveType, ...] = ("broadcast", "reduce", "gather", "scatter")
# A library runs these as plain sends and receives between pairs of ranks.
POINT_TO_POINT_TYPES: tuple[CollectiveType, ...] = ("alltoall", "gather", "scatter", "sendrecv")

# Up to this size, a collective's time is mostly start-up latency.
SMALL_BYTES = 4 * 2**20


class Timing(NamedTuple):
    nbytes: int
    time_ns: float


def algorithms_for(collective: CollectiveType) -> tuple[Algorithm, ...]:
    """List the algorithms that can implement a collective. A particular topology may rule out some of them."""
    if collective in ("gather", "scatter", "sendrecv"):
        return ("direct",)
    unsuited = {"all_gather": ("tree",), "reduce_scatter": ("tree",), "alltoall": ("tree", "in_switch")}.get(
        collective, ()
    )
    return tuple(algorithm for algorithm in ALGORITHMS if algorithm not in unsuited)


def bus_factor(collective: CollectiveType, rank_count: int) -> float:
    """Return the bytes that the busiest rank of a ring sends, as a multiple of the collective's size."""
    if collective in ("broadcast", "reduce", "sendrecv"):
        return 1.0
    return (2 if collective == "all_reduce" else 1) * (rank_count - 1) / rank_count


class Bandwidths(NamedTuple):
    algbw_gbs: float
    busbw_gbs: float


def bandwidths_of(collective: CollectiveType, rank_count: int, nbytes: float, time_ns: float) -> Bandwidths:
    """Return the `algbw` and `busbw` of nccl-tests. Both are 0 for a collective that takes no time."""
    algbw_gbs = nbytes / time_ns if time_ns else 0.0
    return Bandwidths(algbw_gbs, algbw_gbs * bus_factor(collective, rank_count))
