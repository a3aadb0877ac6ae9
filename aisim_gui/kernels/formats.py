"""Rounding to a number format."""

import ml_dtypes
import numpy as np

from aisim_gui.kernels.references import Array
from aisim_gui.spec.mapping import NumberFormat

DTYPE_OF: dict[NumberFormat, str] = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16", "fp8": "float8_e4m3fn"}
_LARGEST_FP8 = float(ml_dtypes.finfo(ml_dtypes.float8_e4m3fn).max)


def rounded(values: Array, dtype: str) -> Array:
    """Round to the nearest value of `dtype`, as float64. fp8 has no infinity, so it saturates as in hardware."""
    if dtype == DTYPE_OF["fp8"]:
        values = np.clip(values, -_LARGEST_FP8, _LARGEST_FP8)
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(dtype).astype(np.float64)


def unit_roundoff(dtype: str) -> float:
    return float(ml_dtypes.finfo(dtype).eps) / 2
