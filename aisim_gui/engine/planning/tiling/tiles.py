"""The ways to cut an operator into equal tiles, each of which runs on one PE."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from aisim_gui.engine.kernel_trace import TileGrid
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.mapping import MAX_SPLIT, Mapping
from aisim_gui.spec.operators import Operator
from aisim_gui.spec.operators.base import ACTIVATION_BYTES
from aisim_gui.spec.operators.dense import ContextAttention, Elementwise, Gemm, GenerationAttention
from aisim_gui.spec.operators.latent import CACHED_DIM, KV_RANK, PLAIN_DIM, ROTATED_DIM, ContextMla, GenerationMla
from aisim_gui.spec.quant import GEMM_QUANTS, KV_QUANTS

SUM_BYTES = 4  # sums are kept in float32
SLAB_DEPTH = 32  # how much of k, or how many keys, a PE loads at a time
BUFFERS = 2  # one slab loads while the other is in use
_MIN_SIDE, _SIDE_STEP = 16, 8
_STREAMED_TILE_BYTES = 4096


@dataclass(frozen=True)
class Operand:
    """A tensor that tiles read. `memory_key` is the mapping's key that places it.

    Each tile reads `tile_bytes` of one panel of `panel_bytes`. `panel_of` numbers the panel of each tile, and is None
    if no two tiles share one.
    """

    memory_key: str
    nbytes: float
    tile_bytes: float
    panel_bytes: float = 0.0
    panel_of: Callable[[Ints], Ints] | None = None


@dataclass(frozen=True)
class Tiles:
    """An operator cut into `count` tiles, which are dealt to the PEs in order.

    A tile at an edge moves only its own bytes, but computes as long as a whole one, so `tile_flops` includes padding.
    A tile needs `buffer_bytes` of SRAM and `sum_bytes` for its sums. It loads its operands in `slabs` steps. If
    `partial_bytes` is not 0, tiles hold partial sums of that size, which are added up at the end.
    """

    shape: str
    count: int
    tile_flops: float
    operands: tuple[Operand, ...]
    output_bytes: float
    grid: TileGrid
    choices: dict[str, int] = field(default_factory=dict)
    buffer_bytes: float = 0.0
    sum_bytes: float = 0.0
    slabs: float = 1.0
    partial_bytes: float = 0.0
    longest_flops: float = 0.0

    @property
    def read_bytes(self) -> float:
        """The bytes that one tile reads."""
        return sum(operand.tile_bytes for operand in self.operands)


@dataclass(frozen=True)
class _Heads:
    """Attention's sizes: the bytes of one token in one head, and the FLOPs for one pair of a query and a key."""

    kv_heads: int
    query_bytes: float
    cached_bytes: float
    result_elements: int
    pair_flops: float


def tilings(operator: Operator, mapping: Mapping, pe_count: int, min_side: int = _MIN_SIDE) -> Iterator[Tiles]:
    """Yield the ways to tile an operator that agree with the mapping."""
    match operator:
        case Gemm():
            yield from _gemm_tilings(operator, mapping, pe_count, min_side)
        case ContextAttention() | ContextMla():
            sides = _sides(operator.seq, mapping.tile_m, 1, min_side)
            yield from (_prefill_tiles(operator, side) for side in sides)
        case GenerationAttention() | GenerationMla():
            keys = operator.attended_tokens if isinstance(operator, GenerationAttention) else operator.seq - 1
            splits = _splits(keys, mapping.split_k, operator.batch * _heads_of(operator).kv_heads, pe_count)
            yield from (_decode_tiles(operator, keys, split) for split in splits)
        case _:
            yield _streamed_tiles(operator, pe_count)


def scores_per_flop(operator: Operator) -> float:
    """Return how many scores pass through softmax for each FLOP of an operator's matrix products."""
    if isinstance(operator, ContextAttention | GenerationAttention | ContextMla | GenerationMla):
        return 1 / _heads_of(operator).pair_flops
    return 0.0


def _sides(length: int, given: int | None, pe_count: int, min_side: int) -> list[int]:
    """List the sizes to try along one dimension: a ladder, and equal shares among the PEs. Each divides it evenly."""
    if given:
        return [min(given, length)]
    ladder = (base << shift for shift in range(length.bit_length() + 1) for base in (4, 5, 6, 7))
    counts = {-(-length // max(side // 4, 1)) for side in ladder} | {n for n in range(1, 65) if not pe_count % n}
    sides = {-(-length // count) for count in counts | {pe_count}}
    step = min(_SIDE_STEP, min_side)
    return sorted({min(max(-(-side // step) * step, min_side), length) for side in sides})


def _splits(depth: int, given: int | None, tile_count: int, pe_count: int) -> list[int]:
    """List the numbers of parts to try for a sum. Splitting only helps to fill the PEs."""
    if given:
        return [min(given, max(depth, 1))]
    most = min(MAX_SPLIT, depth // SLAB_DEPTH)
    filling = {waves * pe_count // tile_count for waves in (1, 2, 3)} if tile_count < 2 * pe_count else set()
    return sorted({1} | {max(min(split, most), 1) for split in filling})


def _gemm_tilings(gemm: Gemm, mapping: Mapping, pe_count: int, min_side: int) -> Iterator[Tiles]:
    widths = _sides(gemm.n, mapping.tile_n, pe_count, min_side)
    for tile_m in _sides(gemm.m, mapping.tile_m, pe_count, min_side):
        for tile_n in widths:
            blocks = -(-gemm.m // tile_m) * -(-gemm.n // tile_n)
            for split in _splits(gemm.k, mapping.split_k, blocks, pe_count):
                yield _gemm_tiles(gemm, tile_m, tile_n, split, pe_count)


def _gemm_tiles(gemm: Gemm, tile_m: int, tile_n: int, split: int, pe_count: int) -> Tiles:
    size = GEMM_QUANTS[gemm.quant].element_bytes
    rows, columns, depth = -(-gemm.m // tile_m), -(-gemm.n // tile_n), -(-gemm.k // split)
    # Tiles go down the columns of a band of rows. The band is as high as makes one wave read the fewest bytes.
    band = min(max(round(math.sqrt(pe_count * tile_n / tile_m)), 1), rows)
    panels = partial(_gemm_panels, rows, columns, band)
    input_bytes, weight_bytes = size * gemm.m * gemm.k, size * gemm.n * gemm.k
    row_bytes, column_bytes = input_bytes / (rows * split), weight_bytes / (columns * split)
    return Tiles(
        shape=f"{tile_m:,} × {tile_n:,}" + f", k in {split} parts" * (split > 1),
        count=rows * columns * split,
        tile_flops=2.0 * tile_m * tile_n * depth,
        operands=(
            Operand("memory", input_bytes, row_bytes, row_bytes, partial(panels, 0)),
            Operand("weight_memory", weight_bytes, column_bytes, column_bytes, partial(panels, 1)),
        ),
        output_bytes=size * gemm.m * gemm.n,
        grid=TileGrid(rows, columns, band, "m down, n across" + f", {split} times" * (split > 1), split),
        choices={"tile_m": tile_m, "tile_n": tile_n, "split_k": split},
        buffer_bytes=BUFFERS * size * (tile_m + tile_n) * min(depth, SLAB_DEPTH),
        sum_bytes=SUM_BYTES * tile_m * tile_n,
        slabs=max(depth / SLAB_DEPTH, 1),
        partial_bytes=SUM_BYTES * gemm.m * gemm.n / (rows * columns) * (split > 1),
    )


def _gemm_panels(rows: int, columns: int, band: int, axis: int, tile: Ints) -> Ints:
    """Number each tile's rows of the input (axis 0), or its columns of the weights (axis 1)."""
    part, block = np.divmod(tile, rows * columns)
    number, inside = np.divmod(block, band * columns)
    column, row = np.divmod(inside, np.minimum(band, rows - number * band))
    return np.asarray(part * columns + column if axis else part * rows + number * band + row)


def _heads_of(attention: ContextAttention | GenerationAttention | ContextMla | GenerationMla) -> _Heads:
    size = KV_QUANTS[attention.kv_quant].element_bytes
    if isinstance(attention, ContextMla):
        width = 2 * PLAIN_DIM + ROTATED_DIM
        return _Heads(attention.heads, ACTIVATION_BYTES * (width - PLAIN_DIM), size * width, PLAIN_DIM, 2 * width)
    if isinstance(attention, GenerationMla):
        return _Heads(1, ACTIVATION_BYTES * CACHED_DIM, size * CACHED_DIM, KV_RANK, 2 * (CACHED_DIM + KV_RANK))
    width = attention.head_dim
    return _Heads(attention.kv_heads, ACTIVATION_BYTES * width, 2 * size * width, width, 4 * width)


def _prefill_tiles(attention: ContextAttention | ContextMla, tile_m: int) -> Tiles:
    """Give each tile some queries of one head. It streams the keys and values up to its last query, as FlashAttention.

    Later queries see more keys. Tiles count as the mean, since a scheduler pairs long ones with short ones.
    """
    heads, blocks, length = _heads_of(attention), -(-attention.seq // tile_m), attention.prefix + attention.seq
    window = attention.window if isinstance(attention, ContextAttention) else 0
    most_keys = min(length, window + tile_m) if window else length
    # A block sees the prefix and the blocks up to its own, but no more than `most_keys`.
    growing = min(max((most_keys - attention.prefix) // tile_m, 0), blocks)
    keys = (growing * (attention.prefix + tile_m * (growing + 1) / 2) + (blocks - growing) * most_keys) / blocks
    count, queries = attention.batch * attention.heads * blocks, attention.batch * attention.heads * attention.seq
    panel_bytes = heads.cached_bytes * (min(length, window + attention.seq) if window else length)

    def panel_of(tile: Ints) -> Ints:
        return tile // blocks * heads.kv_heads // attention.heads

    cache_bytes = attention.batch * heads.kv_heads * panel_bytes
    return Tiles(
        shape=f"{tile_m:,} queries",
        count=count,
        tile_flops=heads.pair_flops * tile_m * keys,
        operands=(
            Operand("memory", heads.query_bytes * queries, heads.query_bytes * queries / count),
            Operand("weight_memory", cache_bytes, heads.cached_bytes * keys, panel_bytes, panel_of),
        ),
        output_bytes=ACTIVATION_BYTES * heads.result_elements * queries,
        grid=TileGrid(blocks, count // blocks, blocks, "queries × heads"),
        choices={"tile_m": tile_m},
        buffer_bytes=heads.query_bytes * tile_m + BUFFERS * heads.cached_bytes * min(most_keys, SLAB_DEPTH),
        sum_bytes=SUM_BYTES * tile_m * (heads.result_elements + min(most_keys, SLAB_DEPTH)),
        slabs=max(keys / SLAB_DEPTH, 1),
        longest_flops=heads.pair_flops * tile_m * most_keys,
    )


def _decode_tiles(attention: GenerationAttention | GenerationMla, keys: int, split: int) -> Tiles:
    """Give each tile a part of one KV head's keys, and all the queries that use that head."""
    heads, queries = _heads_of(attention), attention.batch * attention.heads
    count, rows = attention.batch * heads.kv_heads * split, attention.heads / heads.kv_heads
    cache_bytes, query_bytes = attention.batch * heads.kv_heads * keys * heads.cached_bytes, rows * heads.query_bytes
    return Tiles(
        shape=f"{-(-keys // split):,} keys",
        count=count,
        tile_flops=heads.pair_flops * rows * -(-keys // split),
        operands=(
            Operand("memory", heads.query_bytes * queries, query_bytes, query_bytes, lambda tile: tile // split),
            Operand("weight_memory", cache_bytes, cache_bytes / count),
        ),
        output_bytes=ACTIVATION_BYTES * heads.result_elements * queries,
        grid=TileGrid(split, count // split, split, "keys × KV heads"),
        choices={"split_k": split},
        partial_bytes=SUM_BYTES * rows * heads.result_elements * (split > 1),
    )


def _streamed_tiles(operator: Operator, pe_count: int) -> Tiles:
    """Divide an operator's bytes and FLOPs equally, and move each byte once."""
    flops, nbytes = sum(flops for _, flops in operator.compute_work()), operator.moved_bytes()
    output_bytes = ACTIVATION_BYTES * operator.tokens * operator.dim_out if isinstance(operator, Elementwise) else 0
    count = pe_count if flops else math.ceil(nbytes / _STREAMED_TILE_BYTES)
    read_bytes, key = nbytes - output_bytes, "weight_memory" if operator.weight_bytes() else "memory"
    operands, side = (Operand(key, read_bytes, read_bytes / count),), math.isqrt(count - 1) + 1
    grid = TileGrid(-(-count // side), side, 1, "in memory order")
    return Tiles("an equal share", count, flops / count, operands, output_bytes, grid)
