"""The `wgpu` backend: each kernel picks a shader and the size of its dispatch."""

import numpy as np

from aisim_gui.kernels.gpu_device import gpu_device
from aisim_gui.kernels.references import Array
from aisim_gui.spec.core.errors import InputError, Problem

# Mesa's software adapter silently ends a loop after 65,535 turns.
MAX_K = 32_768
_TILED_FROM_ROWS = 32
_GROUP, _GROUPS_ACROSS = 256, 32_768
_ELEMENTS_PER_GROUP = 16 * _GROUP


def matmul_route(m: int) -> str:
    return "matmul_row.wgsl" if m == 1 else "matmul_few_rows.wgsl" if m < _TILED_FROM_ROWS else "matmul_tiled.wgsl"


def matmul(a: Array, b: Array) -> Array:
    (m, k), n = a.shape, b.shape[1]
    if k > MAX_K:
        raise InputError(Problem("", 0, "k", f"is past the wgpu matmul's limit of {MAX_K:,}"))
    columns, rows = (16, 16) if m >= _TILED_FROM_ROWS else (64, 4)
    return gpu_device().run(matmul_route(m), (m, n, k), (a, b), m * n, (-(-n // columns), -(-m // rows))).reshape(m, n)


def rms_norm(x: Array) -> Array:
    return _by_row("rms_norm.wgsl", x)


def softmax(x: Array) -> Array:
    return _by_row("softmax.wgsl", x)


def rope(x: Array, cos: Array, sin: Array) -> Array:
    sizes = x.size, cos.size, x.shape[-1]
    return gpu_device().run("rope.wgsl", sizes, (x, cos, sin), x.size, _grid(-(-x.size // _GROUP))).reshape(x.shape)


def reduce_sum(x: Array) -> float:
    return _reduced(x, 0)


def reduce_mean(x: Array) -> float:
    return _reduced(x, 0) / x.size


def reduce_max(x: Array) -> float:
    return _reduced(x, 1)


def reduce_min(x: Array) -> float:
    return _reduced(x, 2)


def _by_row(shader: str, x: Array) -> Array:
    rows = x.size // x.shape[-1]
    return gpu_device().run(shader, (rows, x.shape[-1]), (x,), x.size, _grid(rows)).reshape(x.shape)


def _reduced(x: Array, operation: int) -> float:
    """Each pass leaves one value for each workgroup."""
    while True:
        groups = -(-x.size // _ELEMENTS_PER_GROUP)
        x = gpu_device().run("reduce.wgsl", (x.size, operation), (np.ravel(x),), groups, (groups,))
        if groups == 1:
            return float(x[0])


def _grid(groups: int) -> tuple[int, int]:
    return min(groups, _GROUPS_ACROSS), -(-groups // _GROUPS_ACROSS)
