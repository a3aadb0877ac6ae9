"""The data of a chart, independent of how it is drawn. An `ink` is the name or the number of a theme colour."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Ink = str | int
Unit = Literal["ms", "bytes", "flops", "number"]


@dataclass(frozen=True, slots=True)
class BarPart:
    name: str
    ink: Ink
    value: float


@dataclass(frozen=True, slots=True)
class Bar:
    """One bar, which begins at `start`. Clicking it highlights the transactions in `ids`."""

    label: str
    note: str
    parts: tuple[BarPart, ...] = ()
    remark: str = ""
    ids: tuple[str, ...] = ()
    start: float = 0.0
    is_total: bool = False


@dataclass(frozen=True, slots=True)
class Bars:
    """A bar chart. Each bar's parts are stacked, unless `side_by_side` is set. `limit` is drawn as a line across all
    bars. `below` holds line charts that go under the bars.
    """

    title: str
    remark: str
    unit: Unit
    bars: tuple[Bar, ...]
    legend: tuple[tuple[str, Ink], ...] = ()
    side_by_side: bool = False
    limit: BarPart | None = None
    below: "tuple[Curves, ...]" = ()


class Dot(NamedTuple):
    x: float
    y: float
    label: str = ""


@dataclass(frozen=True, slots=True)
class Curve:
    name: str
    ink: Ink
    style: Literal["line", "joined", "labelled", "ringed"]
    dots: tuple[Dot, ...]


@dataclass(frozen=True, slots=True)
class Curves:
    """A line chart on logarithmic axes. If x `doubles` from dot to dot, its ticks are powers of two."""

    title: str
    remark: str
    x_name: str
    y_unit: Unit
    series: tuple[Curve, ...]
    y_name: str = "Time"
    doubles: bool = False
    x_unit: str = ""  # what x counts, if its name does not say


# A string explains why there is no chart.
Chart = Bars | tuple[Curves, ...] | str
