"""What stands behind a figure from a table: the rows that gave it, and how far off it may be."""

from dataclasses import dataclass

from aisim_gui.spec.core.units import format_time, significant

Point = tuple[int, ...]

# The share of held-out measurements that a band is made to hold.
COVERAGE = 0.9


@dataclass(frozen=True, slots=True)
class Row:
    """A measurement, and its say in a result. A result's weights sum to 1.

    A row that only corrects may have a negative weight, and one that only gives a slope has none.
    """

    point: Point
    latency_ms: float
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class Band:
    """Where a measurement would fall, as factors of the latency: (0.95, 1.06) is from 5% below to 6% above."""

    low: float
    high: float

    def ends(self) -> tuple[str, str]:
        """Such as `-5%` and `+6%`, or `×14` for a large factor."""
        low, high = (f"{end - 1:+.0%}" if end < 3 else f"×{significant(end, 2)}" for end in (self.low, self.high))
        return low, high

    def describe_ms(self, latency_ms: float) -> str:
        """Such as `8.1 ms to 11.9 ms`."""
        return " to ".join(format_time(latency_ms * end * 1e6) for end in (self.low, self.high))


EXACT = Band(1.0, 1.0)


def band_of_sum(*terms: tuple[float, Band | None]) -> Band | None:
    """Of (latency, band) terms. Their errors are taken to go the same way, as those of repeated layers do."""
    ends = [sorted((latency_ms * band.low, latency_ms * band.high)) for latency_ms, band in terms if band]
    total_ms = sum(latency_ms for latency_ms, _ in terms)
    if len(ends) < len(terms) or total_ms <= 0:
        return None
    return Band(max(0.0, sum(low for low, _ in ends) / total_ms), sum(high for _, high in ends) / total_ms)
