"""A plan with its routes, and the quantities that estimate its time. A round is examined once, whatever its laps."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aisim_gui.engine.planning.collectives.connections import Connections
from aisim_gui.engine.planning.collectives.plan import MAX_TRANSFERS, Plan
from aisim_gui.engine.planning.collectives.team import Team
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.topology.collectives import Algorithm


class Chain(NamedTuple):
    """The hops that a collective's first byte makes, and the time by which their routes are slower than measured."""

    inside_hops: float
    network_hops: float
    excess_ns: float


class RoutedPlan:
    """A plan on a fabric. `connection` is each move's connection number.

    With `is_pipelined`, all the steps overlap: a connection carries the bytes of every step as one transfer.
    """

    def __init__(
        self, algorithm: Algorithm, plan: Plan, team: Team, routes: tuple[Connections, Ints] | None = None
    ) -> None:
        """Route the plan, unless `routes` gives its connections. Raises NoRouteError."""
        self.algorithm, self.plan, self.team, self.is_pipelined = algorithm, plan, team, plan.is_pipelined
        self._nodes = nodes = np.array([*team.nodes, *plan.switches])
        moves = plan.moves
        self.connections, self.connection = routes or team.routing.connect(
            nodes[moves.src], nodes[moves.dst], moves.channel
        )
        self._laps = np.array([each.laps for each in plan.rounds])
        self._rounds = [slice(*ends) for ends in pairwise(moves.first.tolist())]
        self._chains: dict[float, Chain] = {}
        self.step_count = int(self._laps.sum())

    def over_parallel_routes(self) -> "RoutedPlan | None":
        """Return the plan with its transfers split over parallel routes, if that relieves its busiest place."""
        places, busy_ns = self.connections.busy_ns(np.arange(len(self.parts)), self.parts)
        if not busy_ns.max():
            return None
        if (wider := self.team.routing.widened(self.connections, self.parts, places[busy_ns.argmax()])) is None:
            return None
        spread = RoutedPlan(self.algorithm, self.plan, self.team, (wider, self.connection))
        return spread if spread.byte_ns < self.byte_ns and spread.transfer_count <= MAX_TRANSFERS else None

    @cached_property
    def transfer_count(self) -> int:
        """The number of transfers, counting each route of a connection that is split by width."""
        widths = self.connections.widths if self.connections.by_width else np.ones_like(self.connections.widths)
        if self.is_pipelined:
            return int(widths[self.pipes[0]].sum())
        return int(widths[self.connection] @ self._move_laps)

    @cached_property
    def parts(self) -> Floats:
        """The parts that each connection carries in all."""
        return np.bincount(
            self.connection, self.plan.moves.size * self._move_laps, len(self.connections.widths)
        ).astype(float)

    @cached_property
    def pipes(self) -> tuple[Ints, Floats]:
        """The connection and the parts of each transfer of a pipelined plan.

        Channels share a transfer inside a server. At a NIC they compete as equals, so each has its own.
        """
        channels, moves = self.plan.channels, self.plan.moves
        keys = self.connection * channels + moves.channel * self.connections.crosses[self.connection]
        keys, pipe = np.unique(keys, return_inverse=True)
        return keys // channels, np.bincount(pipe, moves.size * self._move_laps).astype(float)

    @cached_property
    def inside_share(self) -> float:
        """The share of the bytes that pass no NIC."""
        return float(self.parts[~self.connections.crosses].sum() / self.parts.sum())

    @cached_property
    def nic_gbs(self) -> float:
        """The rate of the narrowest route through a NIC, or 0 if no route has a NIC."""
        connections = self.connections
        rates_gbs = connections.route_narrowest_gbs[connections.first[:-1][connections.crosses]]
        return float(rates_gbs.min()) if len(rates_gbs) else 0.0

    @cached_property
    def taper(self) -> float:
        """How many times as long the busiest place needs as the busiest link at a rank."""
        places, busy_ns = self.connections.busy_ns(np.arange(len(self.parts)), self.parts)
        hops, nodes = self.team.fabric.hops, self.team.nodes
        own = np.flatnonzero(np.isin(hops.start, nodes) | np.isin(hops.end, nodes)) + hops.first
        own_ns = busy_ns[np.isin(places, own)].max(initial=0.0)
        return float(busy_ns.max() / own_ns) if own_ns else 1.0

    @cached_property
    def peer_count(self) -> int:
        """The most ranks that one rank exchanges data with, directly or not."""
        if self.algorithm != "direct":
            return self.plan.rank_count - 1
        src, dst = (ends[self.plan.moves.channel == 0] for ends in (self.plan.moves.src, self.plan.moves.dst))
        return int(max(np.bincount(src).max(), np.bincount(dst).max()))

    def stepwise_ns(self, heads_ns: Floats) -> float:
        """Return the sum of each step's longest head time, given the head time of each connection."""
        return float(np.maximum.reduceat(heads_ns[self.connection], self.plan.moves.first[:-1]) @ self._laps)

    def longest_chain(self, measured_head_ns: float) -> Chain:
        """Return the longest chain of moves that each wait for the one before."""
        if measured_head_ns not in self._chains:
            moves, channels, connections = self.plan.moves, self.plan.channels, self.connections
            excess_ns = np.maximum(connections.heads_ns - measured_head_ns, 0.0)
            costs = np.column_stack([np.ones(len(excess_ns)), connections.crosses, excess_ns])[self.connection]
            sources, targets = (ends * channels + moves.channel for ends in (moves.src, moves.dst))
            arrived = np.zeros((len(self._nodes) * channels, 3))
            for rows, laps in zip(self._rounds, self._laps.tolist(), strict=True):
                if laps == 1:
                    np.maximum.at(arrived, targets[rows], arrived[sources[rows]] + costs[rows])
                else:  # a part goes round its ring, over every hop but one
                    rings = costs[rows].reshape(-1, laps + 1, 3)
                    arrived[:] = arrived.max(axis=0) + (rings.sum(axis=1) - rings.min(axis=1)).max(axis=0)
            hops, network_hops, excess = arrived.max(axis=0).tolist()
            self._chains[measured_head_ns] = Chain(hops - network_hops, network_hops, excess)
        return self._chains[measured_head_ns]

    @cached_property
    def turns(self) -> int:
        """Return how many times a step pays its head time, because a rank's sends queue for its channels."""
        limits = np.array([self.team.fabric.nodes[node].spec.channels or 0 for node in self._nodes.tolist()])
        if self.is_pipelined or not limits.any():
            return 1
        sends = (np.bincount(self.plan.moves.src[moves], minlength=len(limits)) for moves in self._rounds)
        return max(int(np.ceil(counts[limits > 0] / limits[limits > 0]).max(initial=1)) for counts in sends)

    @cached_property
    def byte_ns(self) -> float:
        """Return the drain time per byte of the collective, if each step lasts as long as its busiest place needs."""
        if self.plan.streams or self.is_pipelined:
            return self.mixed_byte_ns(1.0, 1.0)
        sizes, busiest_ns = self.plan.moves.size, self.connections.busiest_ns
        parts_ns = self._laps @ [busiest_ns(self.connection[moves], sizes[moves]) for moves in self._rounds]
        return float(parts_ns) / (self.plan.part_count * self.plan.channels)

    def mixed_byte_ns(self, inside_fraction: float, network_fraction: float) -> float:
        """Return the drain time per byte if all steps overlap, and transfers achieve these fractions of their links."""
        parts = self.parts / np.where(self.connections.crosses, network_fraction, inside_fraction)
        return self.connections.busiest_ns(np.arange(len(parts)), parts) / (self.plan.part_count * self.plan.channels)

    @cached_property
    def _move_laps(self) -> Ints:
        return np.repeat(self._laps, np.diff(self.plan.moves.first))
