"""The range that each figure of a system file has in real hardware, and its unit."""

import math
from dataclasses import dataclass

from aisim_gui.spec.core.units import BINARY_SIZES, SCALES, UNITS, fitting_unit, significant

_RATES, _FLOPS, _TIMES = SCALES["bandwidth"], SCALES["compute rate"], SCALES["time"]
_POWERS = ("mW", "W", "kW")
# A bare number below this is quoted as it was typed, and a larger one gets a prefix.
_LONGEST_BARE = 1e6
_SM_VERSIONS = 30, 299


@dataclass(frozen=True, slots=True)
class _Range:
    """A figure outside `usual` is doubted, and one outside `possible` is refused. All are in SI units.

    An ideal part, such as a link with no delay, is a fair experiment. So nothing is refused for being too fast.
    """

    units: tuple[str, ...]
    typical: float
    usual: tuple[float, float]
    possible: tuple[float, float] = (0.0, math.inf)


_LINK = _Range(_RATES, 1e11, (1e9, 2e13), (1e7, math.inf))
_LATENCY = _Range(_TIMES, 5e-6, (2e-8, 5e-4), (0.0, 0.1))
_COMPUTE = _Range(_FLOPS, 1e15, (3e12, 2e17), (1e9, math.inf))
_RESERVE = _Range(BINARY_SIZES, 1e9, (1e5, 1e11))
_RANGES = {
    "mem_bw": _Range(_RATES, 3e12, (2e10, 3e14), (1e8, math.inf)),
    "mem_capacity": _Range(BINARY_SIZES, 1e11, (3e8, 2e13), (1e6, math.inf)),
    "power": _Range(_POWERS, 500, (2, 5e4)),
    **dict.fromkeys(("intra_node_bw", "inter_node_bw", "inter_rack_bw", "pcie_bw"), _LINK),
    **dict.fromkeys(("p2p_latency", "mem_empirical_constant_latency"), _LATENCY),
    **dict.fromkeys((f"{name}_tc_flops" for name in ("bfloat16", "int8", "fp8", "fp4")), _COMPUTE),
    **dict.fromkeys(("other_mem", "nccl_mem"), _RESERVE),
}


def is_impossible(key: str, value: float) -> bool:
    return key in _RANGES and _is_outside(value, _RANGES[key].possible)


def doubt_about(key: str, value: float) -> str | None:
    """Say which unit was probably meant, if the figure is far from that of any real system."""
    if key == "sm_version" and not _SM_VERSIONS[0] <= value <= _SM_VERSIONS[1]:
        meant = f"; did you mean {_digits(value * 10)}?" if _SM_VERSIONS[0] <= value * 10 <= _SM_VERSIONS[1] else ""
        return f"{_digits(value)} is no GPU's: compute capability 8.9 is written 89{meant}" if value else None
    if key not in _RANGES or not _is_outside(value, (scale := _RANGES[key]).usual):
        return None
    base = next(unit for unit in scale.units if _size(unit) == 1)
    unit = base if 1e-3 <= value < _LONGEST_BARE else _unit_for(value, scale.units)
    number = value / _size(unit)
    meant = min(scale.units, key=lambda other: abs(math.log(number * _size(other) / scale.typical)))
    digits = _digits(number)
    if meant == unit:
        return f"{digits} {unit} is far from any real system's; a bare number is in {base}"
    return f"{digits} {unit}: did you mean {meant}? A bare number is in {base}; write '{digits} {meant}'"


def with_unit(key: str, value: float) -> str:
    """A figure as people write it, such as `3.35 TB/s`. A system file reads it back."""
    if key not in _RANGES or not 0 < value < math.inf:
        return _digits(value)
    unit = _unit_for(value, _RANGES[key].units)
    return f"{_digits(value / _size(unit))} {unit}"


def _is_outside(value: float, limits: tuple[float, float]) -> bool:
    """Zero means none, and a rate that is not finite is refused where it is used."""
    return 0 < value < math.inf and not limits[0] <= value <= limits[1]


def _unit_for(value: float, units: tuple[str, ...]) -> str:
    return fitting_unit(value * (1 + 1e-9), units)  # the float 1e-6 is slightly less than 1 µs


def _size(unit: str) -> float:
    return float(UNITS[unit][1])


def _digits(number: float) -> str:
    return significant(number, 6).replace(",", "")
