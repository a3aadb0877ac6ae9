"""Computing a mapped kernel with the same shards, number formats and order of operations as its simulated launch."""

from collections.abc import Callable
from functools import partial

import numpy as np

from aisim_gui.kernels.formats import DTYPE_OF, rounded
from aisim_gui.kernels.references import RMS_EPSILON, Array
from aisim_gui.spec.mapping import Mapped, Tree

# Like a matrix unit, a PE sums this many terms exactly before it rounds the sum into its accumulator.
BLOCK = 16

Rounding = Callable[[Array], Array]


def execute(mapped: Mapped, *inputs: Array) -> Array:
    """Compute a mapped kernel on float32 inputs. The result is rounded to the accumulator's format, held as float64."""
    to_input, to_accumulator = (
        partial(rounded, dtype=DTYPE_OF[each]) for each in (mapped.mapping.input, mapped.mapping.accumulator)
    )
    operator, x = mapped.kernel.op, to_input(inputs[0])
    with np.errstate(all="ignore"):  # an overflow should show in the result, not raise
        if operator == "matmul":
            b = to_input(inputs[1])
            return np.hstack(
                [_matmul(mapped, x, b[:, group.start : group.stop], to_accumulator) for group in mapped.groups]
            )
        if mapped.kernel.elements:
            return _reduction(mapped, x, to_accumulator)
        return np.concatenate(
            [_rows(operator, x[group.start : group.stop], inputs[1:], to_accumulator) for group in mapped.groups]
        )


def _combined(tree: Tree, of_part: Callable[[int], Array], combine: Callable[[Array, Array], Array]) -> Array:
    return of_part(tree) if isinstance(tree, int) else combine(*(_combined(half, of_part, combine) for half in tree))


def _matmul(mapped: Mapped, a: Array, b: Array, to_accumulator: Rounding) -> Array:
    def of_part(number: int) -> Array:
        part, total = mapped.parts[number], np.zeros((len(a), b.shape[1]))
        for first in part[::BLOCK]:
            block = slice(first, min(first + BLOCK, part.stop))
            total = to_accumulator(total + a[:, block] @ b[block])
        return total

    return _combined(mapped.tree, of_part, lambda left, right: to_accumulator(left + right))


def _reduction(mapped: Mapped, x: Array, to_accumulator: Rounding) -> Array:
    operator, shards = mapped.kernel.op, [x[part.start : part.stop] for part in mapped.parts]
    if operator in ("max", "min"):
        extreme = np.maximum if operator == "max" else np.minimum
        return _combined(mapped.tree, lambda part: to_accumulator(extreme.reduce(shards[part])), extreme)
    total = _combined(
        mapped.tree,
        lambda part: _summed(shards[part], to_accumulator),
        lambda left, right: to_accumulator(left + right),
    )
    return total if operator == "sum" else to_accumulator(total / len(x))


def _rows(operator: str, x: Array, tables: tuple[Array, ...], to_accumulator: Rounding) -> Array:
    if operator == "rms_norm":
        return to_accumulator(x / np.sqrt(_summed(x * x, to_accumulator)[:, None] / x.shape[1] + RMS_EPSILON))
    if operator == "softmax":
        weights = np.exp(x - x.max(axis=1, keepdims=True))
        return to_accumulator(weights / _summed(weights, to_accumulator)[:, None])
    first, second = np.split(x, 2, axis=-1)
    return to_accumulator(x * tables[0] + np.concatenate([-second, first], axis=-1) * tables[1])


def _summed(terms: Array, to_accumulator: Rounding) -> Array:
    """Sum along the last axis, rounding after each block."""
    total: Array = np.zeros(terms.shape[:-1])
    for block in np.add.reduceat(terms, np.arange(0, terms.shape[-1], BLOCK), axis=-1).T:
        total = to_accumulator(total + block)
    return total
