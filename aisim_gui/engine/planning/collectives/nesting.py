"""Ranks nested in groups, and the orders in which rings and chains visit them."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from aisim_gui.spec.core.columns import Ints


class Group:
    """A group of ranks, which may consist of smaller groups. `ranks` lists them by seat."""

    def __init__(self, ranks: Sequence[int], parts: Sequence["Group"] = ()) -> None:
        self.ranks, self.parts = list(ranks), list(parts)

    @classmethod
    def of(cls, parts: Sequence["Group"]) -> "Group":
        if len(parts) == 1:
            return parts[0]
        ranks = [rank for part in parts for rank in part.ranks]
        return cls(ranks, parts if len(ranks) > len(parts) else ())

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The number of parts at each level, outermost first, or None if the parts differ."""
        if not self.parts:
            return (len(self.ranks),)
        first, *others = {part.shape for part in self.parts}
        return None if others or first is None else (len(self.parts), *first)

    def orders(self, channels: Ints) -> Ints:
        """Return a path through the group for each channel. Channel c starts at seat c, and goes part by part."""
        if not self.parts:
            orders: Ints = np.array(self.ranks)[(channels[:, None] + np.arange(len(self.ranks))) % len(self.ranks)]
            return orders
        inner, count = [part.orders(channels) for part in self.parts], len(self.parts)
        firsts = channels // max(len(part.ranks) for part in self.parts) % count
        orders = np.empty((len(channels), len(self.ranks)), dtype=np.int64)
        for first in np.unique(firsts).tolist():
            rows = firsts == first
            orders[rows] = end_to_end([each[rows] for each in (*inner[first:], *inner[:first])])
        return orders


def end_to_end(orders: Sequence[Ints]) -> Ints:
    """Join the paths through several groups. Every second path is reversed, so that the joins stay on a rail."""
    return np.hstack([order[:, :: -1 if number % 2 else 1] for number, order in enumerate(orders)])


def grouped(keys: Iterable[Hashable]) -> list[list[int]]:
    """Group the positions that have the same key, in order of first appearance."""
    groups: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys):
        groups.setdefault(key, []).append(position)
    return list(groups.values())
