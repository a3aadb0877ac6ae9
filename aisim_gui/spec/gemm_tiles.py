"""Dividing a GEMM among processing elements (PEs), and the bytes and FLOPs that follow from its shape and type."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import record_in, validate
from aisim_gui.spec.mapping import MAX_ELEMENTS, split_evenly
from aisim_gui.spec.operators.dense import Gemm
from aisim_gui.spec.quant import GEMM_QUANTS

_MATMUL_KEYS = ("split_k", "order", "input", "accumulator")


@dataclass(frozen=True)
class GemmTile:
    """One PE's block of the result. The PE reads its rows of the input and its columns of the weights."""

    input_bytes: int
    weight_bytes: int
    output_bytes: int
    flops: int

    @property
    def nbytes(self) -> int:
        return self.input_bytes + self.weight_bytes + self.output_bytes


@dataclass(frozen=True)
class GemmGrid:
    """A GEMM's m × n result, cut into `rows` × `columns` blocks."""

    gemm: Gemm
    rows: int
    columns: int

    @classmethod
    def of(cls, gemm: Gemm, pe_count: int) -> "GemmGrid":
        """Choose the grid that uses the most PEs and, of those, the one that moves the fewest bytes."""
        shapes = ((rows, min(pe_count // rows, gemm.n)) for rows in range(1, min(pe_count, max(gemm.m, 1)) + 1))
        # Each column of blocks reads the whole input, and each row of blocks reads all the weights.
        return cls(gemm, *min(shapes, key=lambda shape: (-math.prod(shape), shape[1] * gemm.m + shape[0] * gemm.n)))

    def tiles(self) -> Iterator[GemmTile]:
        """Yield the blocks row by row. A GEMM with no rows has none."""
        gemm, size = self.gemm, GEMM_QUANTS[self.gemm.quant].element_bytes
        for m in filter(None, map(len, split_evenly(gemm.m, self.rows))):
            for n in map(len, split_evenly(gemm.n, self.columns)):
                inputs, weights, outputs = (math.ceil(count * size) for count in (m * gemm.k, gemm.k * n, m * n))
                yield GemmTile(inputs, weights, outputs, 2 * m * n * gemm.k)


def is_mapped_gemm(launch: Record) -> bool:
    operator = launch.get("operator")
    return bool(launch.get("mapping")) and isinstance(operator, dict) and operator.get("op") == "gemm"


def gemm_of(launch: Record) -> Gemm:
    """Read the operator of a launch for which `is_mapped_gemm` holds. Raises InputError."""
    gemm, mapping = validate(Gemm, record_in(launch, "operator")), record_in(launch, "mapping")
    if key := next((key for key in _MATMUL_KEYS if key in mapping), None):
        raise mapping.error(key, "belongs to op: matmul; remove it, and give a gemm's type as quant")
    if max(gemm.m * gemm.k, gemm.k * gemm.n, gemm.m * gemm.n) > MAX_ELEMENTS // 1000:
        raise launch.error("operator", f"has an operand past the limit of {MAX_ELEMENTS // 1000:g} elements")
    return gemm
