"""Decides when a router takes the ends of its routes from their forced hops. The routes are the same either way."""

from functools import cached_property

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.arcs import Arcs
from aisim_gui.fabric.routing.forced_hops import ForcedHops, Places
from aisim_gui.spec.core.columns import Ints, distinct

# Finding the forced hops costs about as much as this many searches.
_SEARCHES_BEFORE_FORCED_HOPS = 128
# Applying them to a pair costs about as much as searching this many arcs.
_ARCS_PER_PAIR = 5000


class RouteEnds:
    """A source of forced hops, once many lone nodes have asked for routes.

    A lone node does not forward, and shares its search with no other, like a GPU with both a switch and a NIC.
    """

    def __init__(self, fabric: Fabric, arcs: Arcs, has_every_link: bool) -> None:
        self._fabric, self._arcs = fabric, arcs
        self._can_gain = has_every_link and arcs.levels == 1 and len(arcs.place) > _ARCS_PER_PAIR
        self._lone_origins: set[int] = set()

    @cached_property
    def forced_hops(self) -> ForcedHops:
        return ForcedHops(self._fabric)

    def of(self, src: int, dst: int, widest_only: bool = True) -> tuple[Places, Places]:
        """Return as much of the route's start and end as is known without a search: at least `src` and `dst`."""
        if self._can_gain and self._is_lone[src]:
            self._lone_origins.add(src)
        found = self._is_in_use and src != dst and self.forced_hops.ends(src, dst, widest_only)
        return found or ((src,), (dst,))

    def beat_searches(self, origins: Ints) -> bool:
        """Tell whether forced hops route some pairs sooner than searches from `origins`, which has one for each."""
        if not self._can_gain:
            return False
        lone = list(filter(self._is_lone.__getitem__, distinct(origins).tolist()))
        self._lone_origins.update(lone)
        return self._is_in_use and len(lone) * len(self._arcs.place) > _ARCS_PER_PAIR * len(origins)

    @property
    def _is_in_use(self) -> bool:
        return len(self._lone_origins) > _SEARCHES_BEFORE_FORCED_HOPS

    @cached_property
    def _is_lone(self) -> list[bool]:
        roots = zip(self._fabric.nodes, self._arcs.leaving.root.tolist(), strict=True)
        return [root >= self._arcs.node_count and not node.spec.forwards for node, root in roots]
