"""Where the families put their tiles and their HBM stacks, in pitches."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from aisim_gui.design.families.draft import Draft, Site, number, point, router
from aisim_gui.design.families.settings import Settings

_STACK_WIDTH = 0.62
_STACK_LENGTH = 0.88


class ShapeError(ValueError):
    """The error raised when a family cannot arrange this number of tiles."""


def squarest(count: int) -> tuple[int, int]:
    """Return the columns and rows of the squarest full grid. It is no higher than it is wide."""
    rows = next(rows for rows in range(math.isqrt(count), 0, -1) if count % rows == 0)
    return count // rows, rows


def compact_columns(count: int) -> int:
    """Return the columns of a compact grid. Its last row is short if no full grid is nearly square."""
    columns, rows = squarest(count)
    return columns if columns <= 2 * rows else math.isqrt(count - 1) + 1


@dataclass(frozen=True)
class Clusters:
    """Tiles in equal clusters, such as dies, numbered cluster by cluster.

    A cluster has `size` tiles in `columns`, and `across` clusters make a row. `gap` is the space between clusters, and
    `channel` the space between the rows of a cluster.
    """

    tiles: int
    size: int
    columns: int
    across: int
    gap: Site
    channel: float = 0

    @property
    def rows(self) -> int:
        return -(-self.size // self.columns)

    @property
    def step(self) -> Site:
        return self.columns + self.gap[0], self.rows + (self.rows - 1) * self.channel + self.gap[1]

    def corner(self, cluster: int) -> Site:
        """Return the site of the cluster's first tile."""
        return cluster % self.across * self.step[0], cluster // self.across * self.step[1]

    def members(self, cluster: int) -> range:
        return range(cluster * self.size, min((cluster + 1) * self.size, self.tiles))

    def sites(self) -> dict[str, Site]:
        sites = {}
        for tile in range(self.tiles):
            (left, top), (row, column) = self.corner(tile // self.size), divmod(tile % self.size, self.columns)
            sites[router(tile)] = left + column, top + row * (1 + self.channel)
        return sites

    def tile_keys(self) -> tuple[str, str]:
        """Return the keys that put the tiles at their `sites`."""
        size, (step_x, step_y) = self.size, map(number, self.step)
        x = f"$i % {self.columns}" if size % self.columns == 0 else f"$i % {size} % {self.columns}"
        y = f"$i % {size} // {self.columns}" + f" * {number(1 + self.channel)}" * bool(self.channel)
        if self.across > 1:
            x += f" + $i // {size} % {self.across} * {step_x}"
        if self.tiles > size * self.across:
            y += f" + $i // {size * self.across} * {step_y}"
        return f"count: {self.tiles}", f"with: {{x: {x}, y: {y}}}"


def add_stacks(
    draft: Draft, settings: Settings, ports: Collection[str], above: bool = False, lanes: Sequence[float] = ()
) -> None:
    """Put the HBM stacks on the left and right edges, or `above` and below, and link each to the nearest of `ports`.

    The stacks line up with `lanes` where they can, which by default are the rows or columns of the ports.
    """
    if not (count := int(settings["hbm_stacks"])):
        return
    outwards, along = (1, 0) if above else (0, 1)
    near, far = (extreme(site[outwards] for site in draft.sites.values()) for extreme in (min, max))
    first, last = (extreme(site[along] for site in draft.sites.values()) for extreme in (min, max))
    lanes = lanes or sorted({draft.sites[port][along] for port in ports})
    spread = _spread(max(count // 2, 1), lanes, first, last)
    if above:
        sites = [(at, edge) for edge in (near - 1, far + 1) for at in spread]
    else:
        sites = [(edge, at) for at in spread for edge in (near - 1, far + 1)]
    if count % 2 and count > 1:  # the odd stack goes on a third edge
        middle = (near + far) / 2
        sites.append((last + 1, middle) if above else (middle, last + 1))
    length = min(_STACK_LENGTH, 0.9 * (spread[1] - spread[0])) if len(spread) > 1 else _STACK_LENGTH
    size = (length, _STACK_WIDTH) if above else (_STACK_WIDTH, length)
    keys = "kind: hbm", "overhead_ns: $hbm_latency", "bw_gbs: $hbm_bw", "capacity_bytes: $hbm_capacity"
    draft.add_in_two_lines("hbm", sites[:count], *keys, "pj_per_bit: 3.97", f"size_mm: {point(size)}")
    taken, ends = Counter[str](), []
    for stack in (f"hbm{index}" for index in range(count)):
        port = min((draft.length(stack, port), taken[port], order, port) for order, port in enumerate(ports))[-1]
        taken[port] += 1
        ends.append((stack, port))
    draft.wire(ends, "bw_gbs: $hbm_bw")


def _spread(count: int, lanes: Sequence[float], first: float, last: float) -> list[float]:
    """Space points evenly along an edge. If there are enough lanes, the outer points lie on lanes, symmetrically."""
    if count > len(lanes):
        step = (last - first + 1) / count
        first += step / 2 - 0.5
    elif count == 1:
        return [lanes[(len(lanes) - 1) // 2]]
    else:
        spare = {stride: len(lanes) - 1 - stride * (count - 1) for stride in range(1, len(lanes))}
        fitting = (stride for stride in spare if spare[stride] >= 0)
        stride = min(fitting, key=lambda stride: (spare[stride] % 2, abs(stride - len(lanes) / count)))
        first = lanes[spare[stride] // 2]
        step = (lanes[spare[stride] // 2 + stride * (count - 1)] - first) / (count - 1)
    return [round(first, 3) + index * round(step, 3) for index in range(count)]
