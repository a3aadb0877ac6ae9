"""A plan with its routes, and the quantities that estimate its time. A round is examined once, whatever its laps."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from aisim_gui.engine.planning.collectives.plan import Plan
from aisim_gui.engine.planning.collectives.team import Team
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.topology.collectives import Algorithm


class RoutedPlan:
    """A plan on a fabric. `connection` is each move's connection number. Creating one may raise NoRouteError."""

    def __init__(self, algorithm: Algorithm, plan: Plan, team: Team) -> None:
        self.algorithm, self.plan, self.team = algorithm, plan, team
        self.transfer_count = plan.transfer_count
        self._nodes = nodes = np.array([*team.nodes, *(() if plan.switch is None else (plan.switch,))])
        self.connections, self.connection = team.connect(
            nodes[plan.moves.src], nodes[plan.moves.dst], plan.moves.channel
        )
        self._laps = np.array([each.laps for each in plan.rounds])
        self._rounds = [slice(*ends) for ends in pairwise(plan.moves.first.tolist())]

    @cached_property
    def heads_ns(self) -> Floats:
        """Return the longest head time in each step."""
        longest_ns = np.maximum.reduceat(self.connections.heads_ns(self.connection), self.plan.moves.first[:-1])
        return np.repeat(longest_ns, self._laps)

    @cached_property
    def turns(self) -> int:
        """Return how many times a step pays its head time, because a rank's sends queue for its channels."""
        limits = np.array([self.team.fabric.nodes[node].spec.channels or 0 for node in self._nodes.tolist()])
        if not limits.any():
            return 1
        sends = (np.bincount(self.plan.moves.src[moves], minlength=len(limits)) for moves in self._rounds)
        return max(int(np.ceil(counts[limits > 0] / limits[limits > 0]).max(initial=1)) for counts in sends)

    @cached_property
    def byte_ns(self) -> float:
        """Return the drain time per byte of the collective, if each step lasts as long as its busiest place needs."""
        plan, busiest_ns = self.plan, self.connections.busiest_ns
        if plan.streams:
            parts_ns = busiest_ns(self.connection, plan.moves.size * np.repeat(self._laps, np.diff(plan.moves.first)))
        else:
            parts_ns = self._laps @ [
                busiest_ns(self.connection[moves], plan.moves.size[moves]) for moves in self._rounds
            ]
        return float(parts_ns) / (plan.part_count * plan.channels)
