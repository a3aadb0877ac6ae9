"""The results of a load test, and the interface through which either engine gives them."""

from dataclasses import asdict, dataclass
from typing import Any, Protocol

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import format_bandwidth, format_time
from aisim_gui.spec.topology.routers import EngineName

WARM_UP_SHARE = 0.25
# A run that delivers less than this share of what it was offered is falling behind.
KEEPS_UP = 0.97


@dataclass(frozen=True)
class LoadPoint:
    """One run. `rate` and `accepted` are shares of a sender's link.

    The latency of an `overloaded` run grows with its length. `deadlock` names the links of a circle that froze it.
    """

    rate: float
    accepted: float
    latency_ns: float
    p50_ns: float
    p99_ns: float
    overloaded: bool
    deadlock: tuple[str, ...] = ()

    @classmethod
    def stuck(cls, rate: float, accepted: float, stopped_ns: float, deadlock: tuple[str, ...]) -> "LoadPoint":
        """Describe a run that had to stop before it measured any latency. Its length stands for the latency."""
        return cls(rate, accepted, stopped_ns, stopped_ns, stopped_ns, True, deadlock)


@dataclass(frozen=True)
class LoadCurve:
    """Latency against offered load. `full_gbs` is what all the senders together offer at rate 1."""

    engine: EngineName
    traffic: str
    full_gbs: float
    zero_load_ns: float
    saturation: float | None
    points: tuple[LoadPoint, ...]
    warning: str = ""

    @property
    def summary(self) -> str:
        at_rest = f"{format_time(self.zero_load_ns)} at zero load"
        if self.saturation is None:
            return at_rest
        return f"{at_rest}, saturates at {self.saturation:.3g} ({format_bandwidth(self.saturation * self.full_gbs)})"

    def as_json(self) -> dict[str, Any]:
        points = [asdict(point) | {"deadlock": list(point.deadlock)} for point in self.points]
        return asdict(self) | {"points": points}


def nothing_measured_error(rate: float) -> InputError:
    cause = "no packet was made after the warm-up; use a higher rate or more cycles"
    return InputError(Problem("", 0, f"rate {rate:g}", cause))


class Bench(Protocol):
    """A chip under one traffic on one engine. No engine can sustain a rate above `capacity`, if that is finite."""

    zero_load_ns: float
    capacity: float
    warning: str

    def run(self, rate: float, give_up_ns: float | None = None) -> LoadPoint | None:
        """Measure one rate. Return None as soon as the mean latency is sure to pass `give_up_ns`."""
