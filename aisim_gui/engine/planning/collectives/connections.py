"""The routes that a plan's transfers use, stored as columns."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from aisim_gui.engine.planning.collectives.wiring import Wiring
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import Route
from aisim_gui.spec.core.columns import Flags, Floats, Ints, runs


@dataclass(frozen=True, eq=False)
class Connections:
    """The connections between ranks. Connection c has the routes `first[c]:first[c + 1]`.

    Its routes share its bytes equally or, with `by_width`, in proportion to their bandwidths.
    """

    wiring: Wiring
    routes: Routes
    first: Ints
    by_width: bool = False

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.first)

    @cached_property
    def route_narrowest_gbs(self) -> Floats:
        return self.routes.least_along(self.wiring.bw_gbs)

    @cached_property
    def route_shares(self) -> Floats:
        weights = np.ones(len(self.routes))
        if self.by_width:
            weights = np.where(np.isfinite(self.route_narrowest_gbs), self.route_narrowest_gbs, 1.0)
        shares: Floats = weights / np.repeat(np.add.reduceat(weights, self.first[:-1]), self.widths)
        return shares

    @cached_property
    def heads_ns(self) -> Floats:
        """Each connection's head time, which is that of its slowest route."""
        return np.asarray(np.maximum.reduceat(self.routes.sum_along(self.wiring.head_ns), self.first[:-1]))

    @cached_property
    def crosses(self) -> Flags:
        """Whether each connection passes a NIC."""
        return self.routes.sum_along(self.wiring.is_nic)[self.first[:-1]] > 0

    def routes_of(self, connection: int) -> list[Route]:
        offsets = self.routes.offsets[self.first[connection] : self.first[connection + 1] + 1].tolist()
        return [self.wiring.router.along(self.routes.places[start:end].tolist()) for start, end in pairwise(offsets)]

    def busy_ns(self, connections: Ints, nbytes: Ints | Floats) -> tuple[Ints, Floats]:
        """Return the places that these connections use, and the time that each takes to carry their `nbytes`."""
        offsets, bw_gbs, widths = self.routes.offsets, self.wiring.bw_gbs, self.widths[connections]
        routes = runs(self.first[connections], widths)
        lengths = offsets[routes + 1] - offsets[routes]
        shares = np.repeat(np.repeat(nbytes, widths) * self.route_shares[routes], lengths)
        places = self.routes.places[runs(offsets[routes], lengths)]
        # For a small round on a large fabric, counting over every place would be most of the work.
        if len(places) * 16 < len(bw_gbs):
            used, places = np.unique(places, return_inverse=True)
            return used, np.bincount(places, shares) / bw_gbs[used]
        return np.arange(len(bw_gbs)), np.bincount(places, shares, len(bw_gbs)) / bw_gbs

    def busiest_ns(self, connections: Ints, nbytes: Ints | Floats) -> float:
        return float(self.busy_ns(connections, nbytes)[1].max())

    def through(self, place: int) -> Ints:
        """Return the connections that use a place."""
        routes = np.searchsorted(self.routes.offsets, np.flatnonzero(self.routes.places == place), side="right") - 1
        return np.unique(np.searchsorted(self.first, routes, side="right") - 1)
