"""What a chart shows, with no word of how it is drawn. An `ink` is a name in the theme, or a number."""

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
    """`ids` are the transactions that a click on it lights."""

    label: str
    note: str
    parts: tuple[BarPart, ...] = ()
    remark: str = ""
    ids: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Bars:
    """A bar's parts lie end to end, unless they are `side_by_side`. `limit` is a line across them all."""

    title: str
    remark: str
    unit: Unit
    bars: tuple[Bar, ...]
    legend: tuple[tuple[str, Ink], ...] = ()
    side_by_side: bool = False
    limit: BarPart | None = None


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
    """On logarithmic axes."""

    title: str
    remark: str
    x_name: str
    y_unit: Unit
    series: tuple[Curve, ...]


# Text says why there is nothing to show.
Figure = Bars | tuple[Curves, ...] | str
