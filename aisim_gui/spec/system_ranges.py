"""The range and unit of each system parameter in real hardware, used to catch values in the wrong unit."""

import math
from dataclasses import dataclass

from aisim_gui.spec.core.units import BINARY_SIZES, SCALES, UNITS, fitting_unit, significant

_RATES, _FLOPS, _TIMES = SCALES["bandwidth"], SCALES["compute rate"], SCALES["time"]
_POWERS = ("mW", "W", "kW")
# A message quotes a number below this limit as it was typed, and gives a larger number a prefix.
_MAX_UNPREFIXED = 1e6
_SM_VERSIONS = 30, 299


@dataclass(frozen=True, slots=True)
class _Range:
    """A parameter's range, in SI units. A value outside `usual` gets a warning, and outside `possible` an error.

    An ideal part, such as a link with no delay, is a valid experiment. So no value is rejected for being too fast.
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
    "switch_latency": _Range(_TIMES, 3e-7, (1e-8, 5e-5), (0.0, 0.1)),
    **dict.fromkeys((f"{name}_tc_flops" for name in ("bfloat16", "int8", "fp8", "fp4")), _COMPUTE),
    **dict.fromkeys(("other_mem", "nccl_mem"), _RESERVE),
}


def is_impossible(key: str, value: float) -> bool:
    return key in _RANGES and _is_outside(value, _RANGES[key].possible)


def doubt_about(key: str, value: float) -> str | None:
    """Return a warning if a value is far from that of any real system. It names the unit that was probably meant."""
    if key == "sm_version" and not _SM_VERSIONS[0] <= value <= _SM_VERSIONS[1]:
        meant = (
            f"; did you mean {_format_number(value * 10)}?" if _SM_VERSIONS[0] <= value * 10 <= _SM_VERSIONS[1] else ""
        )
        return f"{_format_number(value)} matches no GPU; write compute capability 8.9 as 89{meant}" if value else None
    if key not in _RANGES or not _is_outside(value, (scale := _RANGES[key]).usual):
        return None
    base = next(unit for unit in scale.units if _size(unit) == 1)
    unit = base if 1e-3 <= value < _MAX_UNPREFIXED else _unit_for(value, scale.units)
    number = value / _size(unit)
    meant = min(scale.units, key=lambda other: abs(math.log(number * _size(other) / scale.typical)))
    digits = _format_number(number)
    if meant == unit:
        return f"{digits} {unit} is far from any real system; check the unit (a bare number is in {base})"
    return f"{digits} {unit}: did you mean {meant}? A bare number is in {base}; write '{digits} {meant}'"


def with_unit(key: str, value: float) -> str:
    """Format a value with its unit, such as `3.35 TB/s`. The result is valid in a system file."""
    if key not in _RANGES or not 0 < value < math.inf:
        return _format_number(value)
    unit = _unit_for(value, _RANGES[key].units)
    return f"{_format_number(value / _size(unit))} {unit}"


def _is_outside(value: float, limits: tuple[float, float]) -> bool:
    """Check a value against limits. Zero passes as "none", and a non-finite rate is rejected where it is used."""
    return 0 < value < math.inf and not limits[0] <= value <= limits[1]


def _unit_for(value: float, units: tuple[str, ...]) -> str:
    return fitting_unit(value * (1 + 1e-9), units)  # the float 1e-6 is slightly less than 1 µs


def _size(unit: str) -> float:
    return float(UNITS[unit][1])


def _format_number(number: float) -> str:
    return significant(number, 6).replace(",", "")
