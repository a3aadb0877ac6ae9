"""Computing a kernel as it is mapped: in the same shards, formats and order as its simulated launch."""

from collections.abc import Callable
from functools import partial

import numpy as np

from aisim_gui.kernels.formats import DTYPE_OF, rounded
from aisim_gui.kernels.references import RMS_EPSILON, Array
from aisim_gui.spec.mapping import Mapped, Tree

# As a matrix unit does, a PE sums so many terms exactly before it rounds them into its accumulator.
BLOCK = 16

Rounding = Callable[[Array], Array]


def execute(mapped: Mapped, *inputs: Array) -> Array:
    """`inputs` are float32. The result is in the accumulator's format, held as float64."""
    narrowed, kept = (
        partial(rounded, dtype=DTYPE_OF[each]) for each in (mapped.mapping.input, mapped.mapping.accumulator)
    )
    operator, x = mapped.kernel.op, narrowed(inputs[0])
    with np.errstate(all="ignore"):  # an overflow is a finding, and shows in the result
        if operator == "matmul":
            b = narrowed(inputs[1])
            return np.hstack([_matmul(mapped, x, b[:, group.start : group.stop], kept) for group in mapped.groups])
        if mapped.kernel.elements:
            return _reduction(mapped, x, kept)
        return np.concatenate(
            [_rows(operator, x[group.start : group.stop], inputs[1:], kept) for group in mapped.groups]
        )


def _combined(tree: Tree, of_part: Callable[[int], Array], combine: Callable[[Array, Array], Array]) -> Array:
    return of_part(tree) if isinstance(tree, int) else combine(*(_combined(half, of_part, combine) for half in tree))


def _matmul(mapped: Mapped, a: Array, b: Array, kept: Rounding) -> Array:
    def of_part(number: int) -> Array:
        part, total = mapped.parts[number], np.zeros((len(a), b.shape[1]))
        for first in part[::BLOCK]:
            block = slice(first, min(first + BLOCK, part.stop))
            total = kept(total + a[:, block] @ b[block])
        return total

    return _combined(mapped.tree, of_part, lambda left, right: kept(left + right))


def _reduction(mapped: Mapped, x: Array, kept: Rounding) -> Array:
    operator, shards = mapped.kernel.op, [x[part.start : part.stop] for part in mapped.parts]
    if operator in ("max", "min"):
        extreme = np.maximum if operator == "max" else np.minimum
        return _combined(mapped.tree, lambda part: kept(extreme.reduce(shards[part])), extreme)
    total = _combined(mapped.tree, lambda part: _summed(shards[part], kept), lambda left, right: kept(left + right))
    return total if operator == "sum" else kept(total / len(x))


def _rows(operator: str, x: Array, tables: tuple[Array, ...], kept: Rounding) -> Array:
    if operator == "rms_norm":
        return kept(x / np.sqrt(_summed(x * x, kept)[:, None] / x.shape[1] + RMS_EPSILON))
    if operator == "softmax":
        weights = np.exp(x - x.max(axis=1, keepdims=True))
        return kept(weights / _summed(weights, kept)[:, None])
    first, second = np.split(x, 2, axis=-1)
    return kept(x * tables[0] + np.concatenate([-second, first], axis=-1) * tables[1])


def _summed(terms: Array, kept: Rounding) -> Array:
    """Along the last axis."""
    total: Array = np.zeros(terms.shape[:-1])
    for block in np.add.reduceat(terms, np.arange(0, terms.shape[-1], BLOCK), axis=-1).T:
        total = kept(total + block)
    return total
