"""Formatting a chip's parameters for display, as 80 GiB and not as 8.58993e+10."""

from collections import defaultdict
from decimal import Decimal
from itertools import chain
from typing import Any

from aisim_gui.spec.core.units import BINARY_SIZES, SCALES, UNITS, fitting_unit, split_quantity
from aisim_gui.spec.topology.topology import Topology

# The unit of a bare number, by the suffix of its key. The keys of a system file use SI units.
_UNIT_BY_SUFFIX = {
    "ns_per_mm": "ns/mm",
    "pj_per_bit_mm": "pJ/bit/mm",
    "pj_per_bit": "pJ/bit",
    "pj_per_flop": "pJ/FLOP",
    "_gbs": "GB/s",
    "_ns": "ns",
    "_mm": "mm",
    "_ghz": "GHz",
    "bytes": "B",
    "_flops": "FLOPS",
    "_bw": "B/s",
    "_latency": "s",
    "_capacity": "B",
    "_mem": "B",
    "power": "W",
}
_MIN_READABLE, _MAX_READABLE = Decimal("0.001"), 10_000


def unit_of(key: str) -> str:
    """Return the unit of a bare number under this key, or an empty string for a count or a name."""
    return next((unit for suffix, unit in _UNIT_BY_SUFFIX.items() if key.endswith(suffix)), "")


def parameter_units(topology: Topology) -> dict[str, str]:
    """Infer the unit of each of the file's `params` from the keys that use it, if those keys agree."""
    units = defaultdict[str, set[str]](set)
    if topology.parameters:
        every = chain((node.written for node in topology.nodes.values()), (link.written for link in topology.links))
        entries = {id(entry): entry for entry in every}
        for key, value in chain.from_iterable(entry.items() for entry in entries.values()):
            if isinstance(value, str) and value.startswith("$"):
                units[value[1:]].add(unit_of(key))
    return {name: own.pop() for name, own in units.items() if len(own) == 1}


def reads_well(number: Decimal) -> bool:
    """Tell whether a number is easy to read without rescaling: zero, or from 0.001 up to 10,000."""
    return not number or _MIN_READABLE <= abs(number) < _MAX_READABLE


def rescaled(number: Decimal, unit: str, bare_unit: str = "") -> tuple[Decimal, str]:
    """Convert a very large or small number to a more readable unit. `bare_unit` applies if `unit` is empty."""
    measures, size = UNITS.get(unit or bare_unit, ("", Decimal(1)))
    if reads_well(number) or measures not in SCALES:
        return number, unit
    amount = number * size
    is_binary = measures == "size" and not amount % 1024 and (amount % 1000 or not amount % 2**20)
    unit = fitting_unit(abs(amount), BINARY_SIZES if is_binary else SCALES[measures])
    return amount / UNITS[unit][1], unit


def _format(number: Decimal, unit: str, digits: int) -> str:
    return f"{Decimal(f'{number:.{digits}g}').normalize():f} {unit}".strip()


def format_parameter(value: object, bare_unit: str = "", digits: int = 6) -> str:
    """Format a value readably. The text parses back to the same value, to `digits` significant digits.

    A bare number that is already readable stays bare. A value that is not a quantity is returned unchanged.
    """
    if value is None or isinstance(value, bool):
        return str(value).lower()
    try:
        number, unit = rescaled(*split_quantity(value), bare_unit)
    except (ValueError, ArithmeticError):
        return str(value)
    return _format(number, unit, max(digits, number.adjusted() + 1))


def exact_text(value: object, bare_unit: str = "") -> str:
    """Format a value like `format_parameter`, but to 15 digits, for writing back into a file or a change."""
    return format_parameter(value, bare_unit, 15)


def change_text(change: str) -> str:
    """Reformat the value of a `TARGET:key=value` change for display."""
    parameter, _, value = change.rpartition("=")
    return f"{parameter}={value_text(parameter, value)}"


def value_text(parameter: str, value: str) -> str:
    """Format a value of `TARGET:key`. A name under `params` implies no unit, unlike other keys."""
    return format_parameter(value, "" if parameter.startswith("params:") else unit_of(parameter))


def with_readable_quantities(data: Any, key: str = "") -> Any:
    """Return a copy of a workload entry's data, with very large or small quantities in more readable units."""
    if isinstance(data, dict):
        return {own: with_readable_quantities(value, str(own)) for own, value in data.items()}
    if isinstance(data, list):
        return [with_readable_quantities(value, key) for value in data]
    if not (unit := unit_of(key)) or (text := format_parameter(data, unit)) == str(data):
        return data
    return text if " " in text else f"{text} {unit}" if text[-1:].isdigit() else data
