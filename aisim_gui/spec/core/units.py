"""Parsing quantities such as `64 KiB` or `400 Gb/s` into a key's unit, and formatting numbers for display."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from aisim_gui.spec.core.errors import quoted

LARGEST = 10**18
SMALLEST_RATE = Decimal("1e-9")
MAX_NUMBER_LENGTH = 100

_DECIMAL_PREFIXES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12, "P": 10**15}
_BINARY_PREFIXES = {"Ki": 2**10, "ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50}
_BYTES_PER_WORD = dict.fromkeys(("B", "byte", "bytes", "Byte", "Bytes"), 1.0) | dict.fromkeys(
    ("b", "bit", "bits"), 0.125
)
_SIZES = {
    prefix + word: factor * Decimal(size)
    for prefix, factor in (_DECIMAL_PREFIXES | _BINARY_PREFIXES).items()
    for word, size in _BYTES_PER_WORD.items()
}
_TIMES = {"ps": "1e-12", "ns": "1e-9", "us": "1e-6", "µs": "1e-6", "μs": "1e-6", "ms": "1e-3", "s": "1"}
_LENGTHS = {"nm": "1e-9", "um": "1e-6", "µm": "1e-6", "μm": "1e-6", "mm": "1e-3", "cm": "1e-2", "m": "1", "km": "1e3"}
_ENERGIES = {"fJ": "1e-15", "pJ": "1e-12", "nJ": "1e-9", "uJ": "1e-6", "µJ": "1e-6", "μJ": "1e-6"}
_ENERGIES_PER_BIT = {
    f"{energy}/{word}": Decimal(size) / Decimal(8 * nbytes)
    for energy, size in _ENERGIES.items()
    for word, nbytes in _BYTES_PER_WORD.items()
}

# Unit -> (what it measures, its size in SI units). Decimal arithmetic makes `0.1 us` exactly 100 ns.
UNITS: dict[str, tuple[str, Decimal]] = {
    # A lower-case b in a size is far more often a typo than a count of bits, so sizes do not accept it.
    **{unit: ("size", size) for unit, size in _SIZES.items() if not unit.endswith("b")},
    **{unit + per: ("bandwidth", size) for unit, size in _SIZES.items() for per in ("/s", "ps", "/sec")},
    "B/ns": ("bandwidth", Decimal(10**9)),
    **{unit + tail: ("time", Decimal(size)) for unit, size in _TIMES.items() for tail in ("", "ec")},
    **{unit: ("length", Decimal(size)) for unit, size in _LENGTHS.items()},
    **{
        prefix + word: ("compute rate", Decimal(factor))
        for prefix, factor in _DECIMAL_PREFIXES.items()
        for word in ("FLOPS", "FLOP/s", "FLOPs", "OPS")
    },
    **{
        f"{time}/{length}": ("wire delay", Decimal(_TIMES[time]) / Decimal(_LENGTHS[length]))
        for time in _TIMES
        for length in _LENGTHS
    },
    **{f"{prefix}Hz": ("frequency", Decimal(factor)) for prefix, factor in _DECIMAL_PREFIXES.items()},
    **{unit: ("cost in energy per bit", size) for unit, size in _ENERGIES_PER_BIT.items()},
    **{
        f"{unit}/{length}": ("wire energy", size / Decimal(_LENGTHS[length]))
        for unit, size in _ENERGIES_PER_BIT.items()
        for length in _LENGTHS
    },
    **{
        f"{energy}/{word}": ("cost in energy per FLOP", Decimal(size))
        for energy, size in _ENERGIES.items()
        for word in ("FLOP", "flop", "OP", "op")
    },
    "mW": ("power", Decimal("0.001")),
    "W": ("power", Decimal(1)),
    "kW": ("power", Decimal(1000)),
}
# The units in which a quantity is written for people, from the smallest up.
SCALES = {
    "bandwidth": ("B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s"),
    "time": ("ps", "ns", "µs", "ms", "s"),
    "size": ("B", "kB", "MB", "GB", "TB", "PB"),
    "compute rate": ("FLOPS", "kFLOPS", "MFLOPS", "GFLOPS", "TFLOPS", "PFLOPS"),
    "length": ("nm", "µm", "mm", "m"),
    "frequency": ("Hz", "kHz", "MHz", "GHz"),
}
BINARY_SIZES = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
_UNIT_HINTS = {
    "size": "B, kB, KiB, MB, MiB, GB or GiB",
    "bandwidth": "GB/s (bytes) or Gb/s (bits), with any prefix",
    "time": "ps, ns, us, ms or s",
    "length": "um, mm, cm or m",
    "compute rate": "GFLOPS, TFLOPS or PFLOPS",
    "wire delay": "ps/mm, ns/mm or ns/m",
    "frequency": "MHz or GHz",
    "power": "W or kW",
    "cost in energy per bit": "fJ/bit, pJ/bit or pJ/B",
    "cost in energy per FLOP": "fJ/FLOP or pJ/FLOP",
    "wire energy": "fJ/bit/mm or pJ/bit/mm",
}
_QUANTITY = re.compile(r"([+-]?(?:\d[\d_]*\.?[\d_]*|\.\d+)(?:[eE][+-]?\d{1,4})?)\s*([^\W\d_][\w/]*)?")
# Fast path: nearly every number in a large file matches one of these patterns, and needs no Decimal.
_BARE = re.compile(r"[0-9]{1,20}(?:\.[0-9]{0,40})?(?:[eE][+-]?[0-9]{1,2})?")
_BARE_WHOLE = re.compile(r"([0-9]{1,20})(?:\.0{0,40})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(?:,\d{3}){2,}|(?:,\d{3})+(?=\.)|(?:['’\s]\d{3})+)(?![\d,])")
_NOT_FINITE = re.compile(r"[+-]?\.?(nan|inf|infinity)", re.IGNORECASE)


def split_quantity(value: object) -> tuple[Decimal, str]:
    """Split a value into its number and its unit as written, which may be empty. Raises ValueError."""
    if isinstance(value, bool | dict | list):
        raise ValueError(f"expected a number, found {quoted(value)}")
    if value is None or not (text := str(value).strip().replace("\N{MINUS SIGN}", "-")):
        raise ValueError("needs a value")
    if len(text) > MAX_NUMBER_LENGTH:
        raise ValueError(f"expected a number of at most {MAX_NUMBER_LENGTH} characters, found {quoted(value)}")
    if re.fullmatch(r"0[xX][0-9a-fA-F][0-9a-fA-F_]{0,40}", text):
        return Decimal(int(text.replace("_", ""), 16)), ""
    if grouped := _GROUPED.match(text):
        text = re.sub(r"\D", "", grouped[0]) + text[grouped.end() :]
    if match := _QUANTITY.fullmatch(text):
        return Decimal(match[1].replace("_", "")), match[2] or ""
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"must be a finite number, found {quoted(value)}")
    if re.match(r"\d+,\d", text):
        raise ValueError(f"the comma in {quoted(value)} is ambiguous; write 1024 for thousands, or 1.5 for a fraction")
    raise ValueError(f"expected a number, found {quoted(value)}")


def in_unit(value: object, unit: str) -> Decimal:
    """Convert a value to `unit`. A bare number is already in `unit`, and an empty `unit` requires a bare number."""
    number, written = split_quantity(value)
    if not written:
        return number
    if not unit:
        remedy = "write all its digits" if written.removesuffix("i").upper() in ("K", "M", "G") else "remove the unit"
        raise ValueError(f"expected a plain number, found {quoted(value)}; {remedy}")
    measures, size = UNITS[unit]
    if written not in UNITS:
        raise ValueError(f"unknown unit {quoted(written)}; write a {measures} in {_UNIT_HINTS[measures]}")
    written_measures, written_size = UNITS[written]
    if written_measures != measures:
        raise ValueError(
            f"{quoted(value)} is a {written_measures}, but a {measures} is needed ({_UNIT_HINTS[measures]})"
        )
    return number * written_size / size


@dataclass(frozen=True, slots=True)
class Quantity:
    """A parser that converts a value to `unit` and checks its range. It also works as a pydantic annotation."""

    unit: str = ""
    positive: bool = False
    signed: bool = False
    whole: bool = False
    largest: float = LARGEST

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self, handler(source))

    def __call__(self, value: object) -> float | int:
        if type(value) is str and (bare := (_BARE_WHOLE if self.whole else _BARE).fullmatch(value)):
            parsed = int(bare[1]) if self.whole else float(value)
            if (1e-9 < parsed < self.largest) or (parsed == 0 and not self.positive):
                return parsed
        number = Decimal(value) if type(value) is int else in_unit(value, self.unit)
        if number < 0 and not self.signed:
            raise ValueError(f"must not be negative, found {quoted(value)}")
        if self.positive and number < SMALLEST_RATE:
            minimum = "more than zero" if number == 0 else f"at least {SMALLEST_RATE:g}"
            raise ValueError(f"must be {minimum}, found {quoted(value)}")
        if abs(number) > self.largest:
            limit = f"{self.largest:,.0f}" if 1 <= self.largest < 1e12 else f"{self.largest:g}"
            raise ValueError(f"{quoted(value)} is past the limit of {limit} {self.unit}".rstrip())
        if not self.whole:
            return float(number) + 0.0
        if number != number.to_integral_value():
            # Sizes such as 1.1 MiB are common, so round up to a whole byte.
            if self.unit and split_quantity(value)[1]:
                return math.ceil(number)
            raise ValueError(f"must be a whole number, found {quoted(value)}")
        return int(number)


BYTES = Quantity("B", whole=True)
PACKET_BYTES = Quantity("B", whole=True, positive=True)
NANOSECONDS = Quantity("ns")
PRIORITY = Quantity(whole=True, signed=True, largest=10**9)
ADDRESS = Quantity(whole=True, largest=2**64 - 1)

Number = Annotated[float, Quantity(largest=1e30)]
Whole = Annotated[int, Quantity(whole=True)]
Count = Annotated[int, Quantity(whole=True, positive=True)]
Bytes = Annotated[int, BYTES]
PacketBytes = Annotated[int, PACKET_BYTES]
Nanoseconds = Annotated[float, NANOSECONDS]
Millimetres = Annotated[float, Quantity("mm")]
Coordinate = Annotated[float, Quantity("mm", signed=True, largest=1e9)]
Extent = Annotated[float, Quantity("mm", positive=True, largest=1e9)]
GigabytesPerSecond = Annotated[float, Quantity("GB/s", positive=True)]
FlopsPerSecond = Annotated[float, Quantity("FLOPS", largest=1e30)]
PicojoulesPerBit = Annotated[float, Quantity("pJ/bit", largest=1e9)]
PicojoulesPerFlop = Annotated[float, Quantity("pJ/FLOP", largest=1e9)]
Share = Annotated[float, Quantity(positive=True, largest=1)]
Address = Annotated[int, ADDRESS]
Priority = Annotated[int, PRIORITY]


def significant(number: float, digits: int = 3) -> str:
    """Format a number to `digits` significant digits, without an exponent or trailing zeros.

    Digits before the decimal point are never dropped.
    """
    if number == 0 or not math.isfinite(number):
        return f"{abs(number) if number == 0 else number:g}"
    decimals = min(max(digits - 1 - math.floor(math.log10(abs(number))), 0), 9)
    text = f"{number:z,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def fitting_unit(amount: Decimal | float, scale: Sequence[str]) -> str:
    """Choose the largest unit of `scale` in which `amount`, given in SI units, is at least 1, or else the smallest."""
    return next((unit for unit in reversed(scale) if UNITS[unit][1] <= amount), scale[0])


def _format_scaled(number: float, units: tuple[str, ...], step: int, digits: int) -> str:
    for unit in units[:-1]:
        size = abs(number)
        # Just below a step, rounding decides the unit.
        if size < step - 1 or (size < step and float(significant(size, digits).replace(",", "")) < step):
            return f"{significant(number, digits)} {unit}"
        number /= step
    return f"{significant(number, digits)} {units[-1]}"


def format_time(time_ns: float, digits: int = 3) -> str:
    return _format_scaled(time_ns, ("ns", "µs", "ms", "s"), 1000, digits)


def format_bytes(nbytes: float) -> str:
    if nbytes >= 1000 and nbytes % 1000 == 0 and nbytes % 2**20:
        return _format_scaled(nbytes, ("B", "kB", "MB", "GB", "TB"), 1000, 3)
    return format_binary_bytes(nbytes)


def format_binary_bytes(nbytes: float) -> str:
    """Format a size in KiB, MiB and so on, even if it is a round decimal number. Such sizes compare at a glance."""
    return _format_scaled(nbytes, ("B", "KiB", "MiB", "GiB", "TiB"), 1024, 3)


def format_bandwidth(bw_gbs: float) -> str:
    if math.isinf(bw_gbs):
        return "no limit"
    return _format_scaled(bw_gbs * 1e3, ("MB/s", "GB/s", "TB/s"), 1000, 3) if bw_gbs else "0 GB/s"


def format_flops(flops_per_s: float) -> str:
    return _format_scaled(flops_per_s / 1e6, ("MFLOPS", "GFLOPS", "TFLOPS", "PFLOPS"), 1000, 4)


def format_energy(energy_pj: float, digits: int = 3, is_partial: bool = False) -> str:
    """Format an energy. A partial total is marked as a lower bound."""
    return "≥ " * is_partial + _format_scaled(energy_pj, ("pJ", "nJ", "µJ", "mJ", "J", "kJ"), 1000, digits)


def format_power(power_w: float) -> str:
    return _format_scaled(power_w * 1e6, ("µW", "mW", "W", "kW", "MW"), 1000, 3)


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, such as `1 link` or `2,048 links`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
