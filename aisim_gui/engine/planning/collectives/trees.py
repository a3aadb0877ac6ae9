"""Patterns that stream a whole slice from one rank to all the others. Run backwards, they sum it at that rank."""

from collections.abc import Iterator, Sequence

import numpy as np

from aisim_gui.engine.planning.collectives.nesting import Group
from aisim_gui.engine.planning.collectives.patterns import GroupedRanks, whole
from aisim_gui.engine.planning.collectives.plan import Round
from aisim_gui.spec.core.columns import Ints


def down_tree(orders: Ints, fan_out: int) -> Iterator[Round]:
    """Yield rounds from each channel's first rank to the others, level by level. A fan-out of 1 gives a chain."""
    start, count = 1, orders.shape[1]
    while start < count:
        seats = np.arange(start, min(start := start * fan_out + 1, count))
        yield whole(orders[:, (seats - 1) // fan_out], orders[:, seats])


def along_rails(grouping: GroupedRanks, root_seat: int, channels: int) -> Iterator[Round]:
    """Yield a broadcast in three chains: through the first group, along each rail, and through each other group."""
    sizes, channel = grouping.sizes, np.arange(channels)[:, None]
    yield from down_tree(grouping.rank(0, root_seat + np.arange(sizes[0]))[None, :], 1)
    yield from down_tree(grouping.rank(np.arange(len(sizes)), channel), 1)
    for lap in range(1, grouping.seat_count):
        groups = 1 + np.flatnonzero(sizes[1:] > lap)
        yield whole(grouping.rank(groups, channel + lap - 1), grouping.rank(groups, channel + lap))


def through_servers(servers: Sequence[Group], channels: int, root: int | None = None) -> list[Round]:
    """Return a binary tree between the servers' heads, and a chain from each head through its server.

    Each pair of channels has its heads on another rail. With a `root`, a chain through its server comes first.
    """
    rounds: list[Round] = []
    orders = [server.orders(np.arange(channels) // 2) for server in servers]
    if root is not None:
        own = orders.pop(next(number for number, server in enumerate(servers) if root in server.ranks))
        rounds += down_tree(np.array([np.roll(order, -np.argmax(order == root)) for order in own]), 1)
    if not orders:
        return rounds
    heads = _double_tree_order(np.column_stack([order[:, 0] for order in orders]))
    if root is not None:
        rounds.append(whole(own[:, :1], heads[:, :1]))
    rounds += _down_in_order_tree(heads)
    flat, sizes = np.hstack(orders), np.array([order.shape[1] for order in orders])
    for seat in range(1, sizes.max()):
        columns = (np.cumsum(sizes) - sizes)[sizes > seat] + seat
        rounds.append(whole(flat[:, columns - 1], flat[:, columns]))
    return rounds


def through_switches(servers: Sequence[Group], channels: int) -> list[Round]:
    """Return a binary tree between the servers' heads, from which each server's switch copies to its other ranks.

    The switches of the servers with several ranks are numbered after the ranks.
    """
    orders = [server.orders(np.arange(channels) // 2) for server in servers]
    heads = _double_tree_order(np.column_stack([order[:, 0] for order in orders]))
    shared = [order for order in orders if order.shape[1] > 1]
    hubs = sum(len(server.ranks) for server in servers) + np.arange(len(shared))
    return [
        *_down_in_order_tree(heads),
        whole(np.column_stack([order[:, 0] for order in shared]), hubs),
        whole(hubs.repeat([order.shape[1] - 1 for order in shared]), np.hstack([order[:, 1:] for order in shared])),
    ]


def _double_tree_order(heads: Ints) -> Ints:
    """Reorder the odd channels, so that the servers that forward on the even channels are leaves there."""
    heads[1::2] = np.roll(heads[1::2], 1, axis=1) if heads.shape[1] % 2 else heads[1::2, ::-1]
    return heads


def _down_in_order_tree(orders: Ints) -> Iterator[Round]:
    """Yield the levels of a binary tree whose leaves are the odd seats. Most of its hops join seats that are near."""
    count = orders.shape[1]
    for bit in (1 << power for power in reversed(range((count - 1).bit_length()))):
        seats = np.arange(bit, count, 2 * bit)
        parents = (seats ^ bit) | 2 * bit
        yield whole(orders[:, np.where(parents < count, parents, seats ^ bit)], orders[:, seats])
