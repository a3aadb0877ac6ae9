"""The float64 reference result of each operator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

RMS_EPSILON = 1e-5


def reference(operator: str, *inputs: Array) -> Array:
    return np.asarray(_REFERENCES[operator](*(each.astype(np.float64) for each in inputs)))


def _softmax(x: Array) -> Array:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _rope(x: Array, cos: Array, sin: Array) -> Array:
    # Treat element j and its partner in the other half as one complex number, and rotate it.
    half = x.shape[-1] // 2
    turned = (x[..., :half] + 1j * x[..., half:]) * (cos[:, :half] + 1j * sin[:, :half])
    return np.concatenate([turned.real, turned.imag], axis=-1)


_REFERENCES: dict[str, Callable[..., Any]] = {
    "matmul": np.matmul,
    "rms_norm": lambda x: x / np.sqrt(np.mean(x**2, axis=-1, keepdims=True) + RMS_EPSILON),
    "softmax": _softmax,
    "rope": _rope,
    "sum": np.sum,
    "mean": np.mean,
    "max": np.max,
    "min": np.min,
}
