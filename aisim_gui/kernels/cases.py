"""The test shapes on which a kernel's accuracy is checked, and their inputs."""

from zlib import crc32

import numpy as np

from aisim_gui.kernels.references import Array

Shape = tuple[int, ...]

ROPE_BASE = 10_000
# fmt: off
SHAPES: dict[str, tuple[Shape, ...]] = {
    "matmul": (
        (1, 1024, 1024), (1, 3072, 1024), (1, 1024, 3072), (1, 8192, 1024), (1, 64, 4096), (4, 1024, 1024),
        (16, 3072, 1024), (31, 512, 2048), (32, 1024, 1024), (64, 3072, 1024), (127, 1024, 4096), (21, 1024, 1024),
    ),
    "rms_norm": ((1, 1024), (16, 1024), (21, 1024), (1, 3072), (8, 128), (16, 128), (448, 128), (1, 4096), (32, 64)),
    "softmax": ((1, 22), (16, 22), (16, 128), (28, 1024), (16, 2048), (8, 4096), (1, 8192)),
    "rope": ((16, 1, 128), (8, 1, 128), (16, 21, 128), (1, 64, 128), (4, 512, 64)),
}
# fmt: on


def input_range(operator: str) -> tuple[int, int]:
    """Return the range of an operator's random inputs. The high end is excluded."""
    limit = {"rms_norm": 2, "softmax": 4}.get(operator, 1)
    return -limit, limit


def case_name(shape: Shape) -> str:
    return "x".join(map(str, shape))


def inputs_for(operator: str, shape: Shape) -> tuple[Array, ...]:
    """Generate uniform float32 inputs, seeded by the operator and shape.

    They come from the bit generator's raw stream, which numpy keeps the same in every release.
    """
    bits, (low, high) = np.random.PCG64(crc32(f"{operator} {case_name(shape)}".encode())), input_range(operator)

    def uniform(*sides: int) -> Array:
        steps = (bits.random_raw(sides) >> 40).astype(np.float32)  # 24 bits, which float32 holds exactly
        return np.asarray(steps * np.float32((high - low) / 2**24) + np.float32(low))

    if operator == "matmul":
        m, n, k = shape
        return uniform(m, k), uniform(k, n)
    return (uniform(*shape), *rope_tables(*shape[1:])) if operator == "rope" else (uniform(*shape),)


def rope_tables(seq: int, head_dim: int) -> tuple[Array, Array]:
    angles = np.tile(np.outer(np.arange(seq), ROPE_BASE ** (-2 * np.arange(head_dim // 2) / head_dim)), 2)
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
