"""The evidence for a time read from a table: the rows that were used, and the error band."""

from dataclasses import dataclass

from aisim_gui.spec.core.units import format_time, significant

Point = tuple[int, ...]

# A band is sized to contain this share of held-out measurements.
COVERAGE = 0.9


@dataclass(frozen=True, slots=True)
class Row:
    """One measurement, and its weight in a result. The weights of a result sum to 1.

    A row that only corrects the estimate may have a negative weight. A row that only gives a slope has weight 0.
    """

    point: Point
    latency_ms: float
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class Band:
    """The likely range of a measurement, as factors of the latency: (0.95, 1.06) is from 5% below to 6% above."""

    low: float
    high: float

    def ends(self) -> tuple[str, str]:
        """Format the two ends, such as `-5%` and `+6%`, or `×14` for a large factor."""
        low, high = (f"{end - 1:+.0%}" if end < 3 else f"×{significant(end, 2)}" for end in (self.low, self.high))
        return low, high

    def describe_ms(self, latency_ms: float) -> str:
        """Format the range as times, such as `8.1 ms to 11.9 ms`."""
        return " to ".join(format_time(latency_ms * end * 1e6) for end in (self.low, self.high))


EXACT = Band(1.0, 1.0)


def band_of_sum(*terms: tuple[float, Band | None]) -> Band | None:
    """Return the band of a sum of (latency, band) terms, or None if a term has no band.

    The errors are assumed to be fully correlated, as the errors of repeated layers are.
    """
    ends = [sorted((latency_ms * band.low, latency_ms * band.high)) for latency_ms, band in terms if band]
    total_ms = sum(latency_ms for latency_ms, _ in terms)
    if len(ends) < len(terms) or total_ms <= 0:
        return None
    return Band(max(0.0, sum(low for low, _ in ends) / total_ms), sum(high for _, high in ends) / total_ms)
