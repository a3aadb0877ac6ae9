"""Compute types and their peak rates, for both a system's GPU and a chip's `pe_compute` node."""

import math
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator

from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import in_unit

ComputeType = Literal["bfloat16", "int8", "fp8", "fp4", "float32"]
COMPUTE_TYPES: tuple[ComputeType, ...] = get_args(ComputeType)


def flops_key(compute_type: ComputeType) -> str:
    return f"{compute_type}_tc_flops"


def _parse_unchecked_rate(value: object) -> float:
    """Parse a rate without checking its range.

    A zero, negative or non-finite rate is an error only for an operator that needs the rate.
    """
    if str(value).lower().lstrip("+-.") in ("nan", "inf", "infinity"):
        return float(str(value).replace(".", ""))
    return float(in_unit(value, "FLOPS"))


UncheckedFlops = Annotated[float, BeforeValidator(_parse_unchecked_rate)]


def peak_flops(holder: BaseModel, written: Record, compute_type: ComputeType, owner: str) -> float:
    """Return the FLOP/s of `holder` for one compute type. The rate is never derived from another type's rate.

    Raises InputError if the rate is missing or unusable. `owner` names the holder in that message.
    """
    key = flops_key(compute_type)
    rate: float | None = getattr(holder, key, None)
    if rate is None:
        raise written.error(key, f"{owner} does not give it, and {compute_type} compute needs it; add the rate")
    if not math.isfinite(rate) or rate <= 0:
        raise written.error(key, f"must be finite and more than zero for {compute_type} compute, found {rate:g}")
    return rate
