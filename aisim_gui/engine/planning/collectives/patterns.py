"""Communication patterns, which say who sends which parts to whom in each round.

A scatter leaves each rank with the sum of its own part. A scatter that is run backwards is a gather.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from aisim_gui.engine.planning.collectives.plan import Round
from aisim_gui.spec.core.columns import Ints

# The argument says whether the scatter will be run backwards, so that a ring can still follow its links.
Scatter = Callable[[bool], Iterable[Round]]


class GroupedRanks:
    """Ranks in groups. A rank's seat is its index in its group.

    The ranks with the same seat form a rail. In a smaller group, one rank serves several rails.
    """

    def __init__(self, groups: Sequence[Sequence[int]]) -> None:
        self.sizes = np.array([len(group) for group in groups])
        self.seat_count = int(self.sizes.max())
        self._ranks, self._first = np.concatenate(groups), np.cumsum(self.sizes) - self.sizes

    def rank(self, group: Ints | int, seat: Ints | int) -> Ints:
        ranks: Ints = self._ranks[self._first[group] + seat % self.sizes[group]]
        return ranks


def ring_scatter(rings: Ints) -> list[Round]:
    """Return a scatter around rings. `rings` has the order of the ranks for each channel."""
    laps = rings.shape[1] - 1
    return [
        Round(rings, np.roll(rings, -1, axis=1), 1, lambda channel, seat, lap: [rings[channel, seat - lap - 1]], laps)
    ]


def direct_scatter(count: int) -> list[Round]:
    src, dst = _all_pairs(count)
    return [Round(src, dst, 1, lambda _, move, __: [dst[move]])]


def halving_scatter(count: int) -> list[Round]:
    """Return a scatter by recursive halving.

    If the count is a power of two, pairs swap halves. The nearest pairs go first, because their halves are the largest.
    Other counts send around a circle at halving distances (Träff's scheme), which needs no more rounds or bytes.
    """
    ranks = np.arange(count)

    def swaps(distance: int) -> Round:
        span = 2 * distance
        return Round(
            ranks, ranks ^ distance, count // span, lambda _, at, __: range((at ^ distance) % span, count, span)
        )

    def shifts(distance: int) -> Round:
        held = -(-count // distance)
        kept = (held + 1) // 2
        return Round(ranks, (ranks + kept) % count, held - kept, lambda _, at, __: range(at + kept, at + held))

    return list(map(swaps if count.bit_count() == 1 else shifts, _doublings(count)))


def two_level_scatter(grouping: GroupedRanks, reverse: bool) -> Iterator[Round]:
    """Yield a scatter that runs a ring inside each group, and then recursive halving along each rail."""
    sizes, way = grouping.sizes, -1 if reverse else 1
    group_count = len(sizes)
    # Whether each group has its own rank in each seat, and therefore a part that belongs to that rail.
    owns = np.arange(grouping.seat_count)[:, None] < sizes
    groups, seats = np.nonzero(owns.T)
    part_counts = np.empty(len(groups), dtype=np.int64)  # the parts on all the rails that each rank serves
    for size in set(sizes.tolist()):
        served = np.bincount(seats % size)
        part_counts[grouping.rank(groups, seats)[sizes[groups] == size]] = served[seats[sizes[groups] == size]]

    def inside(lap: int) -> Round:
        group, seat = groups[sizes[groups] > lap], seats[sizes[groups] > lap]

        def parts(_: int, move: int, __: int) -> Iterable[int]:
            return list(grouping.rank(groups, seats)[(seats - seat[move] + way * lap) % sizes[group[move]] == 0])

        src, dst, holder = (grouping.rank(group, seat + way * step) for step in (0, 1, -lap))
        return Round(src, dst, part_counts[holder], parts)

    def across(among_groups: Round) -> Round:
        def carried(group: int) -> Ints:
            return np.fromiter(among_groups.parts(0, group, 0), dtype=np.int64) % group_count

        def parts(_: int, move: int, __: int) -> Ints:
            owners = carried(group[move])
            return grouping.rank(owners[owns[rail[move], owners]], rail[move])

        counts = np.full(owns.shape, among_groups.size)
        if not owns.all():
            counts = np.column_stack([owns[:, carried(group)].sum(axis=1) for group in range(group_count)])
        rail, group = np.nonzero(counts)
        return Round(
            grouping.rank(group, rail), grouping.rank(among_groups.dst[group], rail), counts[rail, group], parts
        )

    yield from map(inside, range(1, grouping.seat_count))
    yield from map(across, halving_scatter(group_count))


def nested_scatter(grid: Ints, is_ring: Sequence[bool], channels: int, reverse: bool) -> Iterator[Round]:
    """Yield a scatter along each axis of a grid of ranks in turn, the last axis first.

    An axis uses a ring if `is_ring` says so, and otherwise recursive halving. Odd channels go the other way round.
    """

    def along(axis: int, pattern: Round) -> Round:
        # The axes are the outer levels, this level, and the inner levels, whose parts are already dealt out.
        ranks = grid.reshape(-1, grid.shape[axis], math.prod(grid.shape[axis + 1 :]))
        outer, seats, inner = ranks.shape

        def parts(channel: int, move: int, lap: int) -> Ints:
            carried = np.fromiter(pattern.parts(channel, move % seats, lap), dtype=np.int64)
            return ranks[:, carried % seats, move // seats % inner].ravel()

        src, dst = (
            np.array([ranks[:, row].swapaxes(1, 2).ravel() for row in np.atleast_2d(ends)])
            for ends in (pattern.src, pattern.dst)
        )
        return Round(src, dst, pattern.size * outer, parts, pattern.laps)

    for axis, size in reversed(list(enumerate(grid.shape))):
        rings = np.array([np.arange(size)[:: -1 if channel % 2 != reverse else 1] for channel in range(channels)])
        for pattern in ring_scatter(rings) if is_ring[axis] else halving_scatter(size):
            yield along(axis, pattern)


def backwards(rounds: Iterable[Round]) -> list[Round]:
    def back(forth: Round) -> Round:
        def parts(channel: int, move: int, lap: int) -> Iterable[int]:
            return forth.parts(channel, move, forth.laps - 1 - lap)

        return Round(forth.dst, forth.src, forth.size, parts, forth.laps)

    return list(map(back, rounds))[::-1]


def shifted_exchange(count: int) -> list[Round]:
    """Return an all-to-all in which each rank sends to the next rank, then to the one after, and so on."""
    return [_shift(count, distance, [distance]) for distance in range(1, count)]


def direct_exchange(count: int) -> list[Round]:
    src, dst = _all_pairs(count)
    return [Round(src, dst, 1, lambda _, move, __: [dst[move] - src[move]])]


def uneven_exchange(sizes: Ints) -> list[Round]:
    """Return an all-to-all in which rank i sends `sizes[i, j]` parts to rank j."""
    src, dst = _all_pairs(len(sizes))
    src, dst = src[sizes[src, dst] > 0], dst[sizes[src, dst] > 0]
    return [Round(src, dst, sizes[src, dst], lambda _, move, __: range(sizes[src[move], dst[move]]))]


def from_root(count: int, root: int) -> list[Round]:
    """Return a round in which the root sends each other rank its own part."""
    others = (root + np.arange(1, count)) % count
    return [Round(np.full_like(others, root), others, 1, lambda _, move, __: [others[move]])]


def doubling_exchange(count: int) -> list[Round]:
    """Return Bruck's all-to-all, in which a part travels one hop for each set bit of its distance."""
    return [_shift(count, bit, np.flatnonzero(np.arange(count) & bit).tolist()) for bit in _doublings(count)]


def two_level_exchange(group_count: int, size: int) -> list[Round]:
    """Return an all-to-all that first moves each part to its target's rail. Each group is `size` consecutive ranks."""
    count = group_count * size
    src, dst = ((np.arange(0, count, size)[:, None] + seats).ravel() for seats in _all_pairs(size))
    far_src, far_dst = ((groups[:, None] * size + np.arange(size)).ravel() for groups in _all_pairs(group_count))

    def from_whole_group(_: int, move: int, __: int) -> range:
        distance = far_dst[move] - far_src[move] // size * size
        return range(distance, distance - size, -1)

    return [
        Round(src, dst, group_count, lambda _, move, __: range((dst[move] - src[move]) % size, count, size)),
        Round(far_src, far_dst, size, from_whole_group),
    ]


def whole(src: Ints, dst: Ints, part_count: int = 1) -> Round:
    """Return a round in which each move carries its channel's whole slice."""
    return Round(src, dst, part_count, lambda *_: range(part_count))


def _all_pairs(count: int) -> tuple[Ints, Ints]:
    """Return all ordered pairs of ranks, by distance, so that queued sends go to different targets at each turn."""
    ranks = np.arange(count)
    return np.tile(ranks, count - 1), ((ranks + ranks[1:, None]) % count).ravel()


def _doublings(count: int) -> list[int]:
    return [1 << bit for bit in range((count - 1).bit_length())]


def _shift(count: int, distance: int, parts: Sequence[int]) -> Round:
    ranks = np.arange(count)
    return Round(ranks, (ranks + distance) % count, len(parts), lambda *_: parts)
