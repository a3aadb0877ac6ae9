"""A table of routes, stored as two columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from aisim_gui.spec.core.columns import Floats, Ints, batches_of, runs


@dataclass(frozen=True)
class Routes:
    """A list of routes. Route r is places[offsets[r]:offsets[r + 1]], which alternates node, link, node, ..."""

    offsets: Ints
    places: Ints

    @classmethod
    def of(cls, routes: Sequence[Sequence[int]]) -> "Routes":
        offsets = np.cumsum([0, *map(len, routes)], dtype=np.int64)
        return cls(offsets, np.fromiter(chain.from_iterable(routes), dtype=np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def picked(self, numbers: Ints) -> "Routes":
        """Return a table of these routes, in this order."""
        starts = self.offsets[numbers]
        lengths = self.offsets[numbers + 1] - starts
        return Routes(np.append(0, np.cumsum(lengths)), self.places[runs(starts, lengths)])

    def batches(self) -> Iterator[tuple[slice, "Routes"]]:
        """Yield the table in parts that share its memory, each with the numbers of its routes."""
        for first, end in batches_of(self.offsets):
            offsets = self.offsets[first : end + 1]
            yield slice(first, end), Routes(offsets - offsets[0], self.places[offsets[0] : offsets[-1]])

    def sum_along(self, by_place: ArrayLike) -> Floats:
        """Sum a value over the places of each route, such as their head times."""
        return np.asarray(np.add.reduceat(np.take(by_place, self.places), self.offsets[:-1]))

    def least_along(self, by_place: ArrayLike) -> Floats:
        """Return the smallest value among the places of each route, such as its narrowest bandwidth."""
        return np.asarray(np.minimum.reduceat(np.take(by_place, self.places), self.offsets[:-1]))

    def __getitem__(self, route: int) -> Ints:
        return self.places[self.offsets[route] : self.offsets[route + 1]] if route >= 0 else self.places[:0]
