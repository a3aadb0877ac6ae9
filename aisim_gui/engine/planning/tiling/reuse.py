"""How much of what some PEs read has to be fetched into a cache that they share.

The PEs of a wave step through their panels together, so a panel that several read is fetched once if a slab of each
fits. A panel from an earlier wave is still there if the bytes used since then fit. If they do not, the share that fits
is kept. The bytes used over g waves follow from the gaps between uses, as in Denning's working-set model.
"""

from dataclasses import dataclass

import numpy as np

from aisim_gui.engine.planning.tiling.tiles import BUFFERS, Operand, Tiles
from aisim_gui.spec.core.columns import Flags, Floats, Ints

# The pattern of reuse repeats, so only the first waves are examined.
_SAMPLED_TILES, _MIN_SAMPLED_WAVES = 16_384, 4


class Waves:
    """The tiles dealt to the PEs, one to each in a wave. A last wave that is not full is spread over the chip."""

    def __init__(self, tiles: Tiles, pe_count: int) -> None:
        full, left = divmod(tiles.count, pe_count)
        last_pes = np.arange(left) * pe_count // max(left, 1)
        self.tiles, self.count = tiles, full + bool(left)
        self.tiles_by_pe: Ints = full + np.bincount(last_pes, minlength=pe_count)
        self.sampled = min(self.count, max(_SAMPLED_TILES // pe_count, _MIN_SAMPLED_WAVES))
        self._tile = np.arange(min(tiles.count, self.sampled * pe_count))
        self._wave, self._pe = np.divmod(self._tile, pe_count)
        if self.sampled > full:
            self._pe[full * pe_count :] = last_pes
        self._panels = [operand.panel_of and operand.panel_of(self._tile) for operand in tiles.operands]

    def demand(self, number: int, readers: Flags) -> "Demand":
        """Work out how the flagged PEs read one operand."""
        operand, panels, own = self.tiles.operands[number], self._panels[number], readers[self._pe]
        sampled_bytes, read_bytes = own.sum() * operand.tile_bytes, self.tiles_by_pe[readers].sum() * operand.tile_bytes
        by_gap = np.zeros(self.sampled)
        if panels is None:
            by_gap[0] = sampled_bytes
        elif own.any():
            uses, counts = np.unique(panels[own] * self.sampled + self._wave[own], return_counts=True)
            is_first = np.append(True, np.diff(uses // self.sampled) != 0)
            gaps = np.where(is_first, 0, np.diff(uses, prepend=0))
            by_gap += np.bincount(gaps, np.minimum(counts * operand.tile_bytes, operand.panel_bytes), self.sampled)
        return Demand(operand, by_gap, float(sampled_bytes), float(read_bytes), self.tiles.count)


@dataclass(frozen=True)
class Demand:
    """Some PEs' reads of one operand: `sampled_bytes` in the sampled waves, and `read_bytes` in all.

    `by_gap[g]` sums the distinct bytes of each sampled wave that were last read g waves before. Gap 0 is a first use.
    """

    operand: Operand
    by_gap: Floats
    sampled_bytes: float
    read_bytes: float
    tile_count: int

    def working_set_bytes(self) -> Floats:
        """Return the mean of the distinct bytes in g successive waves, for each g from 1."""
        new_bytes = (self.by_gap.sum() - np.cumsum(np.append(0, self.by_gap[1:]))) / len(self.by_gap)
        return np.asarray(np.minimum(np.cumsum(new_bytes), self.by_gap[0]))

    def fetched_bytes(self, shared_share: float, kept_shares: Floats) -> float:
        """Return the misses, given the share of a wave's repeats that hit, and the share kept over each gap from 1."""
        if not self.sampled_bytes:
            return self.read_bytes
        hit_bytes = (self.sampled_bytes - self.by_gap.sum()) * shared_share + self.by_gap[1:] @ kept_shares[:-1]
        # However the sample falls, the PEs together must fetch the whole operand.
        least_share = min(self.operand.nbytes / (self.tile_count * self.operand.tile_bytes), 1.0)
        return self.read_bytes * max(1 - float(hit_bytes) / self.sampled_bytes, least_share)


def kept_shares(capacity_bytes: float, working_set_bytes: Floats, slabs: float) -> tuple[float, Floats]:
    """Return the two arguments of `Demand.fetched_bytes` for a cache with this working set."""
    slab_bytes = working_set_bytes[0] * min(BUFFERS / slabs, 1.0)
    shares = np.minimum(capacity_bytes / np.maximum(np.append(slab_bytes, working_set_bytes), 1.0), 1.0)
    return float(shares[0]), shares[1:]
