"""Peak compute rates by compute type, for a system's GPU and a chip's `pe_compute` node alike."""

import math
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator

from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import in_unit

ComputeType = Literal["bfloat16", "int8", "fp8", "fp4", "float32"]
COMPUTE_TYPES: tuple[ComputeType, ...] = get_args(ComputeType)


def flops_key(compute_type: ComputeType) -> str:
    return f"{compute_type}_tc_flops"


def _any_rate(value: object) -> float:
    """Zero, negative and non-finite rates pass here: they are errors only for an operator that needs them."""
    if str(value).lower().lstrip("+-.") in ("nan", "inf", "infinity"):
        return float(str(value).replace(".", ""))
    return float(in_unit(value, "FLOPS"))


UncheckedFlops = Annotated[float, BeforeValidator(_any_rate)]


def peak_flops(holder: BaseModel, written: Record, compute_type: ComputeType, owner: str) -> float:
    """FLOP/s of `holder` for one compute type, never derived from another. `owner` names it in an error."""
    key = flops_key(compute_type)
    rate: float | None = getattr(holder, key, None)
    if rate is None:
        raise written.error(key, f"{owner} does not give it, and {compute_type} compute needs it")
    if not math.isfinite(rate) or rate <= 0:
        raise written.error(key, f"must be finite and more than zero for {compute_type} compute, found {rate:g}")
    return rate
