"""The `cpu` backend: float32 kernels in numpy. Reductions accumulate in float64."""

import platform

import numpy as np

from aisim_gui.kernels.references import RMS_EPSILON, Array


def device_label() -> str:
    return f"CPU ({platform.machine()}, numpy {np.__version__})"


def matmul(a: Array, b: Array) -> Array:
    return np.asarray(a @ b)


def rms_norm(x: Array) -> Array:
    return np.asarray(x / np.sqrt(np.square(x).mean(axis=-1, keepdims=True) + np.float32(RMS_EPSILON)))


def softmax(x: Array) -> Array:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return np.asarray(weights)


def rope(x: Array, cos: Array, sin: Array) -> Array:
    first, second = np.split(x, 2, axis=-1)
    return np.asarray(x * cos + np.concatenate([-second, first], axis=-1) * sin)


def reduce_sum(x: Array) -> float:
    return float(x.sum(dtype=np.float64))


def reduce_mean(x: Array) -> float:
    return float(x.mean(dtype=np.float64))


def reduce_max(x: Array) -> float:
    return float(x.max())


def reduce_min(x: Array) -> float:
    return float(x.min())
