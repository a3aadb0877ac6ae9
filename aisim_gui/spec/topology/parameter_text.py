"""Writing a chip's figures for people: 80 GiB, and never 8.58993e+10."""

from collections import defaultdict
from decimal import Decimal
from itertools import chain
from typing import Any

from aisim_gui.spec.core.units import BINARY_SIZES, SCALES, UNITS, fitting_unit, split_quantity
from aisim_gui.spec.topology.topology import Topology

# The unit of a bare number, by the ending of its key. Those of a system file are SI.
_UNIT_OF_ENDING = {
    "ns_per_mm": "ns/mm",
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
_SMALLEST, _LARGEST = Decimal("0.001"), 10_000


def unit_of(key: str) -> str:
    """The unit of a bare number under this key, or nothing for a count or a name."""
    return next((unit for ending, unit in _UNIT_OF_ENDING.items() if key.endswith(ending)), "")


def parameter_units(topology: Topology) -> dict[str, str]:
    """For each parameter, the unit of the keys that it gives, if they agree on one."""
    units = defaultdict[str, set[str]](set)
    if topology.parameters:
        every = chain((node.written for node in topology.nodes.values()), (link.written for link in topology.links))
        entries = {id(entry): entry for entry in every}
        for key, value in chain.from_iterable(entry.items() for entry in entries.values()):
            if isinstance(value, str) and value.startswith("$"):
                units[value[1:]].add(unit_of(key))
    return {name: own.pop() for name, own in units.items() if len(own) == 1}


def reads_well(number: Decimal) -> bool:
    return not number or _SMALLEST <= abs(number) < _LARGEST


def rescaled(number: Decimal, unit: str, bare_unit: str = "") -> tuple[Decimal, str]:
    """Move a very large or small number to a unit that suits it. `bare_unit` applies if `unit` is empty."""
    measures, size = UNITS.get(unit or bare_unit, ("", Decimal(1)))
    if reads_well(number) or measures not in SCALES:
        return number, unit
    amount = number * size
    is_binary = measures == "size" and not amount % 1024 and (amount % 1000 or not amount % 2**20)
    unit = fitting_unit(abs(amount), BINARY_SIZES if is_binary else SCALES[measures])
    return amount / UNITS[unit][1], unit


def _written(number: Decimal, unit: str, digits: int) -> str:
    return f"{Decimal(f'{number:.{digits}g}').normalize():f} {unit}".strip()


def figure_text(value: object, bare_unit: str = "", digits: int = 6) -> str:
    """Write a value so that it reads well, and reads back as the same to `digits` figures.

    A bare number that already reads well stays bare. What is no quantity is given as it is.
    """
    if value is None or isinstance(value, bool):
        return str(value).lower()
    try:
        number, unit = rescaled(*split_quantity(value), bare_unit)
    except (ValueError, ArithmeticError):
        return str(value)
    return _written(number, unit, max(digits, number.adjusted() + 1))


def exact_text(value: object, bare_unit: str = "") -> str:
    """As `figure_text`, for a value that goes back into a file or a change."""
    return figure_text(value, bare_unit, 15)


def change_text(change: str) -> str:
    """TARGET:key=value, with its value written for people."""
    figure, _, value = change.rpartition("=")
    return f"{figure}={value_text(figure, value)}"


def value_text(figure: str, value: str) -> str:
    """A value of TARGET:key. A parameter's name does not tell its unit."""
    return figure_text(value, "" if figure.startswith("params:") else unit_of(figure))


def with_figure_texts(data: Any, key: str = "") -> Any:
    """A copy of a workload entry's keys, in which the quantities that would not read well are scaled."""
    if isinstance(data, dict):
        return {own: with_figure_texts(value, str(own)) for own, value in data.items()}
    if isinstance(data, list):
        return [with_figure_texts(value, key) for value in data]
    if not (unit := unit_of(key)) or (text := figure_text(data, unit)) == str(data):
        return data
    return text if " " in text else f"{text} {unit}" if text[-1:].isdigit() else data
