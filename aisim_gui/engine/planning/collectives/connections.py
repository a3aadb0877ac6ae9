"""The routes that a plan's transfers use, stored as columns."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import Route, Router
from aisim_gui.spec.core.columns import Floats, Ints, runs


@dataclass(frozen=True, eq=False)
class Connections:
    """The connections between ranks. Connection c has the routes `first[c]:first[c + 1]`, one unless sprayed."""

    fabric: Fabric
    routes: Routes
    first: Ints

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.first)

    @cached_property
    def route_heads_ns(self) -> Floats:
        return self.routes.sum_along(self.fabric.head_ns)

    @cached_property
    def route_narrowest_gbs(self) -> Floats:
        return self.routes.least_along(self._bw_gbs)

    def as_routes(self, router: Router) -> list[list[Route]]:
        places = self.routes.places.tolist()
        routes = [router.along(places[start:end]) for start, end in pairwise(self.routes.offsets.tolist())]
        return [routes[start:end] for start, end in pairwise(self.first.tolist())]

    def heads_ns(self, connections: Ints) -> Floats:
        """Return each connection's head time, which is the same on all of its routes."""
        return self.route_heads_ns[self.first[connections]]

    def busiest_ns(self, connections: Ints, nbytes: Ints) -> float:
        """Return the time that the busiest place takes when each connection carries its `nbytes`."""
        offsets = self.routes.offsets
        starts = offsets[self.first[connections]]
        lengths = offsets[self.first[connections + 1]] - starts
        shares = np.repeat(nbytes / self.widths[connections], lengths)
        places = self.routes.places[runs(starts, lengths)]
        # For a small round on a large fabric, counting over every place would be most of the work.
        if len(places) * 16 < len(self._bw_gbs):
            used, places = np.unique(places, return_inverse=True)
            return float((np.bincount(places, shares) / self._bw_gbs[used]).max())
        return float((np.bincount(places, shares, len(self._bw_gbs)) / self._bw_gbs).max())

    @cached_property
    def _bw_gbs(self) -> Floats:
        return np.asarray(self.fabric.bw_gbs)
