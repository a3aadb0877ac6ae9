"""Who sends which parts to whom, round by round. Rounds are lazy, so that a huge one can be refused unbuilt.

A scatter leaves each rank with the sum of its own part. Run backwards, it is a gather.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from aisim_gui.engine.collectives.plan import Move, Round

Groups = Sequence[Sequence[int]]


def ring_scatter(order: Sequence[int], first_part: int = 0) -> list[Round]:
    count = len(order)

    def moves(step: int) -> Iterator[Move]:
        for seat, rank in enumerate(order):
            yield rank, order[(seat + 1) % count], (first_part + order[seat - step],)

    return [moves(step) for step in range(1, count)]


def direct_scatter(count: int) -> list[Round]:
    return [((src, dst, (dst,)) for src in range(count) for dst in range(count) if src != dst)]


def halving_scatter(count: int) -> list[Round]:
    """Among a power of two, pairs swap halves, the nearest first since theirs are the largest.

    Other counts send round a circle at halving distances, which takes as few rounds and bytes (Träff's scheme).
    """

    def swaps(distance: int) -> Iterator[Move]:
        for rank in range(count):
            yield rank, rank ^ distance, range((rank ^ distance) % (2 * distance), count, 2 * distance)

    def shifts(held: int) -> Iterator[Move]:
        kept = (held + 1) // 2
        for rank in range(count):
            yield rank, (rank + kept) % count, range(rank + kept, rank + held)

    distances = _doublings(count)
    if count.bit_count() == 1:
        return [swaps(distance) for distance in distances]
    return [shifts(-(-count // distance)) for distance in distances]


def two_level_scatter(groups: Groups, backwards: bool = False) -> list[Round]:
    """A ring in each group, then halving along each rail: the ranks that have the same seat in their groups."""
    rails = [[tuple(group[seat : seat + 1]) for group in groups] for seat in range(max(map(len, groups)))]
    owners = [tuple(chain.from_iterable(rail)) for rail in rails]
    inside, across = [], []
    for group in groups:
        # In a smaller group, a rank serves several rails.
        held = [tuple(chain.from_iterable(owners[seat :: len(group)])) for seat in range(len(group))]
        inside.append(_among(group, held, ring_scatter(range(len(group))[:: -1 if backwards else 1])))
    for seat, rail in enumerate(rails):
        across.append(_among([group[seat % len(group)] for group in groups], rail, halving_scatter(len(groups))))
    return _side_by_side(inside) + _side_by_side(across)


def backwards(rounds: Sequence[Round]) -> list[Round]:
    return [((dst, src, parts) for src, dst, parts in moves) for moves in reversed(rounds)]


def shifted_exchange(count: int) -> list[Round]:
    """All-to-all in which each rank sends to the next, then to the one after, and so on."""
    return [_shift(count, distance, (distance,)) for distance in range(1, count)]


def doubling_exchange(count: int) -> list[Round]:
    """Bruck's all-to-all: a part travels one hop for each bit of its distance."""
    return [_shift(count, bit, [part for part in range(count) if part & bit]) for bit in _doublings(count)]


def two_level_exchange(groups: Groups) -> list[Round]:
    """All-to-all that first moves each part to its target's rail. The groups are runs of ranks, of one length."""
    size, count = len(groups[0]), len(groups) * len(groups[0])
    inside = (
        (src, dst, range((dst - src) % size, count, size))
        for group in groups
        for src in group
        for dst in group
        if src != dst
    )
    across = (
        (src, dst, range(dst - group[-1] + count, dst - group[0] + count + 1))
        for group in groups
        for src in group
        for dst in range(src % size, count, size)
        if src != dst
    )
    return [inside, across]


def down_tree(order: Sequence[int], parts: Sequence[int], fan_out: int) -> list[Round]:
    """From the first rank to the rest, level by level. With a fan-out of 1 the tree is a chain."""
    rounds: list[Round] = []
    start = 1
    while start < len(order):
        end = start * fan_out + 1
        rounds.append([(order[(seat - 1) // fan_out], order[seat], parts) for seat in range(len(order))[start:end]])
        start = end
    return rounds


def starting_at(order: Sequence[int], seat: int) -> list[int]:
    return [*order[seat:], *order[:seat]]


def _doublings(count: int) -> list[int]:
    return [1 << bit for bit in range((count - 1).bit_length())]


def _shift(count: int, distance: int, parts: Sequence[int]) -> Iterator[Move]:
    return ((rank, (rank + distance) % count, parts) for rank in range(count))


def _among(ranks: Sequence[int], held: Sequence[Sequence[int]], rounds: list[Round]) -> list[Round]:
    """A scatter over seats, for the ranks in those seats and the parts that each is to hold."""

    def seated(moves: Round) -> Iterator[Move]:
        for src, dst, seats in moves:
            if parts := tuple(chain.from_iterable(held[seat % len(ranks)] for seat in seats)):
                yield ranks[src], ranks[dst], parts

    return [seated(moves) for moves in rounds]


def _side_by_side(schedules: Iterable[list[Round]]) -> list[Round]:
    return [chain.from_iterable(rounds) for rounds in zip_longest(*schedules, fillvalue=())]


# Told whether it will be run backwards, so that a ring can still go the way that its links do.
Scatter = Callable[[bool], list[Round]]
