"""The one result type, and its algebra."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeVar, get_args

from aisim_gui.operators.evidence import Band, Row, band_of_sum
from aisim_gui.spec.core.units import counted

Source = Literal["silicon", "empirical", "sol", "estimated", "mixed"]
SOURCES: tuple[Source, ...] = get_args(Source)
# From the nearest to a measurement to the farthest.
Basis = Literal["measured", "interpolated", "extrapolated", "scaled", "learnt", "formula"]
BASES: tuple[Basis, ...] = get_args(Basis)

_T = TypeVar("_T")


def weakest(*bases: Basis) -> Basis:
    return max(bases, key=BASES.index)


@dataclass(frozen=True, slots=True)
class SolParts:
    """Speed of light: the time for the arithmetic alone, and for moving the bytes alone."""

    math_ms: float
    mem_ms: float

    def __add__(self, other: "SolParts") -> "SolParts":
        return SolParts(self.math_ms + other.math_ms, self.mem_ms + other.mem_ms)

    def __mul__(self, factor: float) -> "SolParts":
        return SolParts(self.math_ms * factor, self.mem_ms * factor)

    def clamped(self) -> "SolParts":
        return SolParts(max(0.0, self.math_ms), max(0.0, self.mem_ms))


@dataclass(frozen=True, slots=True)
class CommFallback:
    """MoE communication that was priced from a measurement of a smaller group."""

    phase: str
    backend: str
    requested_ep: int
    requested_nodes: int
    measured_ep: int
    measured_nodes: int

    def describe(self) -> str:
        asked = f"EP {self.requested_ep} on {counted(self.requested_nodes, 'node')}"
        measured = f"EP {self.measured_ep} on {counted(self.measured_nodes, 'node')}"
        what = f"{self.phase} MoE communication ({self.backend})"
        return f"{what} has no rows for {asked}; it is worked out from {measured}"


@dataclass(frozen=True, slots=True)
class Cost:
    """A time with its origin. `energy_wms` is 0.0 where no power was measured; `notes` explain `basis`.

    `rows` are those of one lookup, with points along the table's `axes`. `band` is None where the error is unknown.
    `start_up_ms` is the part of the latency that even the least work would take.
    """

    latency_ms: float
    energy_wms: float = 0.0
    source: Source = "sol"
    sol: SolParts | None = None
    fallbacks: tuple[CommFallback, ...] = ()
    basis: Basis = "formula"
    notes: tuple[str, ...] = ()
    band: Band | None = None
    axes: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()
    start_up_ms: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "fallbacks", _distinct(self.fallbacks))

    @classmethod
    def speed_of_light(cls, math_ms: float, mem_ms: float) -> Self:
        return cls(max(math_ms, mem_ms), sol=SolParts(math_ms, mem_ms))

    @property
    def basis_in_full(self) -> str:
        """Such as `measured: trtllm 1.3.0rc20, 1 row at n 4096, k 4096, m 64`."""
        return f"{self.basis}: {'; '.join(self.notes)}" if self.notes else self.basis

    @property
    def is_neutral(self) -> bool:
        """Whether it costs nothing, and so has no say in the source, parts or basis of a sum."""
        return self.latency_ms == 0 and self.energy_wms == 0

    def __mul__(self, factor: float) -> "Cost":
        sol = self.sol * factor if self.sol else None
        amounts = self.latency_ms * factor, self.energy_wms * factor, self.start_up_ms * factor
        return replace(self, latency_ms=amounts[0], energy_wms=amounts[1], start_up_ms=amounts[2], sol=sol)

    __rmul__ = __mul__

    def __add__(self, other: "Cost") -> "Cost":
        return _weighted_sum(self, 1, other, 1)

    def __sub__(self, other: "Cost") -> "Cost":
        """May be negative; see `clamped`."""
        return _weighted_sum(self, 1, other, -1)

    def blend(self, other: "Cost", weight: float) -> "Cost":
        """weight × self + (1 − weight) × other."""
        return _weighted_sum(self, weight, other, 1 - weight)

    def clamped(self) -> "Cost":
        sol = self.sol.clamped() if self.sol else None
        latency_ms, energy_wms = max(0.0, self.latency_ms), max(0.0, self.energy_wms)
        start_up_ms = min(max(0.0, self.start_up_ms), latency_ms)
        return replace(self, latency_ms=latency_ms, energy_wms=energy_wms, start_up_ms=start_up_ms, sol=sol)


def total(costs: Iterable[Cost]) -> Cost:
    return sum(costs, Cost(0.0))


def _weighted_sum(first: Cost, first_weight: float, second: Cost, second_weight: float) -> Cost:
    fallbacks = first.fallbacks + second.fallbacks
    left, right = first * first_weight, second * second_weight
    if first.is_neutral or second.is_neutral:
        return replace(right if first.is_neutral else left, fallbacks=fallbacks)
    return Cost(
        left.latency_ms + right.latency_ms,
        left.energy_wms + right.energy_wms,
        left.source if left.source == right.source else "mixed",
        left.sol + right.sol if left.sol and right.sol else None,
        fallbacks,
        weakest(left.basis, right.basis),
        # A note describes one lookup, so only those that hold for both sides are true of the sum.
        tuple(note for note in left.notes if note in right.notes),
        band_of_sum((left.latency_ms, left.band), (right.latency_ms, right.band)),
        start_up_ms=left.start_up_ms + right.start_up_ms,
    )


def _distinct(items: Iterable[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(items))
