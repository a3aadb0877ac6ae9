"""`Cost`, the result of every pricing call, and the arithmetic on costs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeVar, get_args

from aisim_gui.operators.evidence import Band, Row, band_of_sum
from aisim_gui.spec.core.units import counted

Source = Literal["silicon", "empirical", "sol", "estimated", "mixed"]
SOURCES: tuple[Source, ...] = get_args(Source)
# Ordered from the most reliable to the least.
Basis = Literal["measured", "interpolated", "extrapolated", "scaled", "learnt", "formula"]
BASES: tuple[Basis, ...] = get_args(Basis)

_T = TypeVar("_T")


def weakest(*bases: Basis) -> Basis:
    """Return the least reliable of these bases."""
    return max(bases, key=BASES.index)


@dataclass(frozen=True, slots=True)
class SolParts:
    """The two parts of the speed of light (SOL): the time to compute, and the time to move the bytes, at peak rates."""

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
    """A record that a MoE exchange was priced from the measurement of a smaller group."""

    phase: str
    backend: str
    requested_ep: int
    requested_nodes: int
    measured_ep: int
    measured_nodes: int

    def describe(self) -> str:
        asked = f"EP {self.requested_ep} on {counted(self.requested_nodes, 'node')}"
        measured = f"EP {self.measured_ep} on {counted(self.measured_nodes, 'node')}"
        subject = f"{self.phase} MoE communication ({self.backend})"
        return f"{subject} was not measured for {asked}, so its time is estimated from {measured}"


@dataclass(frozen=True, slots=True)
class Cost:
    """A latency and an energy, with the evidence for them.

    `energy_wms` is 0.0 where no power was measured. `notes` explain `basis`. `band` is the error range, or None if that
    is unknown. `rows` are the measurements that a single lookup used, and `axes` names their coordinates. `start_up_ms`
    is the fixed part of the latency, which even the smallest operator would take.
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
        """The basis with its notes, such as `measured: trtllm 1.3.0rc20, 1 row at n 4096, k 4096, m 64`."""
        return f"{self.basis}: {'; '.join(self.notes)}" if self.notes else self.basis

    @property
    def is_neutral(self) -> bool:
        """Whether the cost is zero. A zero cost does not affect the source, SOL parts or basis of a sum."""
        return self.latency_ms == 0 and self.energy_wms == 0

    def __mul__(self, factor: float) -> "Cost":
        sol = self.sol * factor if self.sol else None
        amounts = self.latency_ms * factor, self.energy_wms * factor, self.start_up_ms * factor
        return replace(self, latency_ms=amounts[0], energy_wms=amounts[1], start_up_ms=amounts[2], sol=sol)

    __rmul__ = __mul__

    def __add__(self, other: "Cost") -> "Cost":
        return _weighted_sum(self, 1, other, 1)

    def __sub__(self, other: "Cost") -> "Cost":
        """Subtract a cost. The result may be negative; `clamped` raises it to zero."""
        return _weighted_sum(self, 1, other, -1)

    def blend(self, other: "Cost", weight: float) -> "Cost":
        """Return weight × self + (1 − weight) × other."""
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
        # A note describes one lookup, so the sum keeps only the notes that both terms have.
        tuple(note for note in left.notes if note in right.notes),
        band_of_sum((left.latency_ms, left.band), (right.latency_ms, right.band)),
        start_up_ms=left.start_up_ms + right.start_up_ms,
    )


def _distinct(items: Iterable[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(items))
