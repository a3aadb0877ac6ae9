"""Rounding to a number format."""

from typing import Any

import numpy as np

from aisim_gui.kernels.references import Array
from aisim_gui.spec.mapping import NumberFormat

DTYPE_OF: dict[NumberFormat, str] = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16", "fp8": "float8_e4m3fn"}


def rounded(values: Array, dtype: str) -> Array:
    """Round to the nearest value of `dtype`, as float64. fp8 has no infinity, so it saturates as in hardware."""
    limits = _limits_of(dtype)
    if dtype == DTYPE_OF["fp8"]:
        values = np.clip(values, -float(limits.max), float(limits.max))
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(limits.dtype).astype(np.float64)


def unit_roundoff(dtype: str) -> float:
    return float(_limits_of(dtype).eps) / 2


def _limits_of(dtype: str) -> Any:
    import ml_dtypes  # it is slow to load, and the window only lists the kernels

    return ml_dtypes.finfo(dtype)
