"""Routes as linked rows, whether they come from a list of routes or from a table for each target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aisim_gui.engine.packets.tables import END
from aisim_gui.fabric.routing.arcs import Arcs
from aisim_gui.fabric.routing.next_hops import NextHops
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Ints, runs
from aisim_gui.spec.core.errors import InputError, Problem

MAX_TABLE_ROWS = 20_000_000


@dataclass(frozen=True)
class Forest:
    """A row for each hop. `next` is the first choice of the following hop, and `alternative` is another choice for this
    one. Both are row numbers, or END.
    """

    port: Ints
    next: Ints
    alternative: Ints

    def __len__(self) -> int:
        return len(self.port)

    @classmethod
    def of_paths(cls, ports: Ints, lengths: Ints) -> tuple["Forest", Ints]:
        """Chain the ports into paths of these lengths, none empty. Return the forest, and each path's first row."""
        ends, following = np.cumsum(lengths), np.arange(1, len(ports) + 1)
        following[ends - 1] = END
        return cls(ports, following, np.full(len(ports), END)), ends - lengths

    @classmethod
    def of_routes(cls, routes: Routes) -> tuple["Forest", Ints]:
        lengths = np.diff(routes.offsets) // 2
        rows = np.repeat(routes.offsets[:-1] + 1, lengths) + 2 * runs(0 * lengths, lengths)
        return cls.of_paths(routes.places[rows], lengths)

    def followed_by(self, other: "Forest") -> "Forest":
        if not len(other):
            return self
        return Forest(
            np.append(self.port, other.port),
            np.append(self.next, shifted(other.next, len(self))),
            np.append(self.alternative, shifted(other.alternative, len(self))),
        )

    def turns(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield batches of (row, a row that may follow it), until every such pair has been yielded."""
        rows = np.flatnonzero(self.next >= 0)
        following = self.next[rows]
        while len(rows):
            yield rows, following
            following = self.alternative[following]
            rows, following = rows[following >= 0], following[following >= 0]


def summed_along(following: Ints, by_row: Any) -> Any:
    """Sum a value over each row and the chain of rows that follow it. Each pass doubles the length that is covered."""
    sums, following = by_row.copy(), following.copy()
    rows = np.flatnonzero(following >= 0)
    while len(rows):
        ahead = following[rows]
        sums[rows] += sums[ahead]
        following[rows] = ahead = following[ahead]
        rows = rows[ahead >= 0]
    return sums


def shifted(rows: Ints, offset: int) -> Ints:
    return np.where(rows < 0, END, rows + offset)


def routing_tables(arcs: Arcs, groups: Ints, sources: Ints, targets: Sequence[int]) -> tuple[Forest, Ints]:
    """Tabulate the cheapest hops to each target. Return the first rows by target and source, with END for no route.

    Equally cheap hops are alternatives if they have the same number in `groups`, which is by place and -1 for none.
    """
    tables, first_rows = NextHops(arcs, groups), np.empty((len(targets), len(sources)), dtype=np.intc)
    for done, (target, firsts) in enumerate(zip(targets, first_rows, strict=True), start=1):
        tables.write(target, sources.astype(np.intc).data, firsts.data)
        if tables.count / done * len(targets) > MAX_TABLE_ROWS:
            cause = f"routing tables for {len(targets):,} targets would pass the limit of {MAX_TABLE_ROWS:,} entries"
            raise InputError(Problem("", 0, "", f"{cause}; use a smaller chip or fewer targets"))
    return Forest(*(np.ascontiguousarray(column) for column in tables.rows().T)), first_rows.astype(np.int64)


def with_detours(router: Router, forest: Forest, first_rows: Ints, sources: Ints, targets: Ints) -> Forest:
    """Add the router's own route for each pair that the tables lack, as beside a failed link. Update `first_rows`."""
    target, source = np.nonzero((first_rows < 0) & (targets[:, None] != sources))
    if not len(target):
        return forest
    routes, numbers = router.route_table(sources[source], targets[target])
    detours, firsts = Forest.of_routes(routes)
    first_rows[target, source] = np.append(firsts + len(forest), END)[numbers]
    return forest.followed_by(detours)
