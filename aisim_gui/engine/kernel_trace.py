"""What a tiled launch records beside its legs: how it was mapped, and the bytes at each level of memory."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.spec.core.columns import Ints


@dataclass(frozen=True)
class TileGrid:
    """Where the tiles lie. They go down the columns of a `band` of rows, and then on to the next band.

    Each of the `parts` of a split sum has such a grid, to the right of the one before. `axes` says what the rows and
    the columns are.
    """

    rows: int
    columns: int
    band: int
    axes: str
    parts: int = 1

    def tile_at(self, row: Ints, column: Ints) -> Ints:
        """Return the number of each tile in the order of dealing. Spare cells get numbers past the last tile."""
        (part, column), above = np.divmod(column, self.columns), row // self.band * self.band
        height = np.minimum(self.band, self.rows - above)
        return np.asarray((part * self.rows + above) * self.columns + column * height + row - above)


@dataclass(frozen=True)
class Level:
    """One level of memory, as one kernel used it.

    `nbytes` passed between this level and the levels nearer the PEs. `roof_gbs` is the rate at which the level could
    move this kernel's bytes, which the places in `limited_by` set; they may be links on the way. `hit_share` is the
    share of a cache's reads that it served itself.
    """

    name: str
    nodes: tuple[int, ...]
    capacity_bytes: int | None
    nbytes: int
    roof_gbs: float
    limited_by: tuple[int, ...]
    hit_share: float | None = None

    @property
    def is_own_limit(self) -> bool:
        """Whether the level's own bandwidth sets its roof."""
        return set(self.limited_by) <= set(self.nodes)


@dataclass(frozen=True)
class TiledKernel:
    """One kernel of a tiled launch.

    `choices` holds the mapping's keys that would reproduce its tiles. `flops` counts the useful work. `peak_flops` and
    `sustained_flops` are the rates of all the mapping's PEs, without and with `compute_efficiency`. `compute_ns` is
    the busiest PE's time, and `operand_bytes` the least that the operands need. `levels` run from the PEs outward.
    `limit` is "compute", or the name of the level that takes longest.
    """

    name: str
    tile: str
    choices: dict[str, int]
    tiles: int
    grid: TileGrid
    waves: int
    pes: tuple[str, ...]
    tiles_by_pe: tuple[int, ...]
    flops: float
    peak_flops: float
    sustained_flops: float
    compute_ns: float
    operand_bytes: int
    levels: tuple[Level, ...]
    limit: str
