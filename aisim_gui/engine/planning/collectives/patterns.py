"""Who sends which parts to whom, round by round.

A scatter leaves each rank with the sum of its own part. Run backwards, it is a gather.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from aisim_gui.engine.planning.collectives.plan import Round
from aisim_gui.spec.core.columns import Ints

# Told whether it will be run backwards, so that a ring can still go the way that its links do.
Scatter = Callable[[bool], Iterable[Round]]


class Seating:
    """Ranks in groups. Those with the same seat form a rail; in a smaller group, a rank serves several rails."""

    def __init__(self, groups: Sequence[Sequence[int]]) -> None:
        self.sizes = np.array([len(group) for group in groups])
        self.seat_count = int(self.sizes.max())
        self._ranks, self._first = np.concatenate(groups), np.cumsum(self.sizes) - self.sizes

    def rank(self, group: Ints | int, seat: Ints | int) -> Ints:
        ranks: Ints = self._ranks[self._first[group] + seat % self.sizes[group]]
        return ranks


def ring_scatter(rings: Ints) -> list[Round]:
    """`rings` has the order of the ranks on each channel."""
    laps = rings.shape[1] - 1
    return [
        Round(rings, np.roll(rings, -1, axis=1), 1, lambda channel, seat, lap: [rings[channel, seat - lap - 1]], laps)
    ]


def direct_scatter(count: int) -> list[Round]:
    src, dst = _all_pairs(count)
    return [Round(src, dst, 1, lambda _, move, __: [dst[move]])]


def halving_scatter(count: int) -> list[Round]:
    """Among a power of two, pairs swap halves, the nearest first since theirs are the largest.

    Other counts send round a circle at halving distances, which takes as few rounds and bytes (Träff's scheme).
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


def two_level_scatter(seating: Seating, reverse: bool) -> Iterator[Round]:
    """A ring in each group, then halving along each rail."""
    sizes, way = seating.sizes, -1 if reverse else 1
    group_count = len(sizes)
    # Whether a group has a rank of its own in a seat, and so a part that belongs to that rail.
    owns = np.arange(seating.seat_count)[:, None] < sizes
    groups, seats = np.nonzero(owns.T)
    part_counts = np.empty(len(groups), dtype=np.int64)  # of the rails that each rank serves
    for size in set(sizes.tolist()):
        served = np.bincount(seats % size)
        part_counts[seating.rank(groups, seats)[sizes[groups] == size]] = served[seats[sizes[groups] == size]]

    def inside(lap: int) -> Round:
        group, seat = groups[sizes[groups] > lap], seats[sizes[groups] > lap]

        def parts(_: int, move: int, __: int) -> Iterable[int]:
            return list(seating.rank(groups, seats)[(seats - seat[move] + way * lap) % sizes[group[move]] == 0])

        src, dst, holder = (seating.rank(group, seat + way * step) for step in (0, 1, -lap))
        return Round(src, dst, part_counts[holder], parts)

    def across(among_groups: Round) -> Round:
        def carried(group: int) -> Ints:
            return np.fromiter(among_groups.parts(0, group, 0), dtype=np.int64) % group_count

        def parts(_: int, move: int, __: int) -> Ints:
            owners = carried(group[move])
            return seating.rank(owners[owns[rail[move], owners]], rail[move])

        counts = np.full(owns.shape, among_groups.size)
        if not owns.all():
            counts = np.column_stack([owns[:, carried(group)].sum(axis=1) for group in range(group_count)])
        rail, group = np.nonzero(counts)
        return Round(seating.rank(group, rail), seating.rank(among_groups.dst[group], rail), counts[rail, group], parts)

    yield from map(inside, range(1, seating.seat_count))
    yield from map(across, halving_scatter(group_count))


def backwards(rounds: Iterable[Round]) -> list[Round]:
    def back(forth: Round) -> Round:
        def parts(channel: int, move: int, lap: int) -> Iterable[int]:
            return forth.parts(channel, move, forth.laps - 1 - lap)

        return Round(forth.dst, forth.src, forth.size, parts, forth.laps)

    return list(map(back, rounds))[::-1]


def shifted_exchange(count: int) -> list[Round]:
    """All-to-all in which each rank sends to the next, then to the one after, and so on."""
    return [_shift(count, distance, [distance]) for distance in range(1, count)]


def direct_exchange(count: int) -> list[Round]:
    src, dst = _all_pairs(count)
    return [Round(src, dst, 1, lambda _, move, __: [dst[move] - src[move]])]


def doubling_exchange(count: int) -> list[Round]:
    """Bruck's all-to-all: a part travels one hop for each bit of its distance."""
    return [_shift(count, bit, np.flatnonzero(np.arange(count) & bit).tolist()) for bit in _doublings(count)]


def two_level_exchange(group_count: int, size: int) -> list[Round]:
    """All-to-all that first moves each part to its target's rail. The groups are runs of `size` ranks."""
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
    """Each move carries all of its channel's slice."""
    return Round(src, dst, part_count, lambda *_: range(part_count))


def down_tree(orders: Ints, fan_out: int) -> Iterator[Round]:
    """From each channel's first rank to the rest, level by level. With a fan-out of 1 the tree is a chain."""
    start, count = 1, orders.shape[1]
    while start < count:
        seats = np.arange(start, min(start := start * fan_out + 1, count))
        yield whole(orders[:, (seats - 1) // fan_out], orders[:, seats])


def along_rails(seating: Seating, root_seat: int, channels: int) -> Iterator[Round]:
    """A chain round the first group, a chain along each channel's rail, and from there one round every other group."""
    sizes, channel = seating.sizes, np.arange(channels)[:, None]
    yield from down_tree(seating.rank(0, root_seat + np.arange(sizes[0]))[None, :], 1)
    yield from down_tree(seating.rank(np.arange(len(sizes)), channel), 1)
    for lap in range(1, seating.seat_count):
        groups = 1 + np.flatnonzero(sizes[1:] > lap)
        yield whole(seating.rank(groups, channel + lap - 1), seating.rank(groups, channel + lap))


def _all_pairs(count: int) -> tuple[Ints, Ints]:
    """Each rank to the next, then each to the one after, so that ranks that must take turns spread their sends."""
    ranks = np.arange(count)
    return np.tile(ranks, count - 1), ((ranks + ranks[1:, None]) % count).ravel()


def _doublings(count: int) -> list[int]:
    return [1 << bit for bit in range((count - 1).bit_length())]


def _shift(count: int, distance: int, parts: Sequence[int]) -> Round:
    ranks = np.arange(count)
    return Round(ranks, (ranks + distance) % count, len(parts), lambda *_: parts)
