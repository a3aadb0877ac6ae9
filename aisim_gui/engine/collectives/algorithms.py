"""Each algorithm, for each type of collective, as a plan."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain

from aisim_gui.engine.collectives import patterns
from aisim_gui.engine.collectives.patterns import Scatter, backwards, down_tree, starting_at
from aisim_gui.engine.collectives.plan import Channel, Plan, Round, UnsuitedError
from aisim_gui.engine.collectives.rings import Ring, rings_of
from aisim_gui.engine.collectives.team import Team
from aisim_gui.spec.collectives import Algorithm, CollectiveType, algorithms_for


class Algorithms:
    """Plans one type of collective for a team of two ranks or more. `root` is the rank that broadcasts."""

    def __init__(self, team: Team, collective: CollectiveType, root: int) -> None:
        self.team = team
        self.collective = collective
        self._root = root
        self._count = len(team.nodes)

    def plan(self, algorithm: Algorithm, limit: int) -> Plan:
        """Raises UnsuitedError, also if it would take more than `limit` transfers."""
        if algorithm not in (suited := algorithms_for(self.collective)):
            raise UnsuitedError(f"the algorithms for that type are {', '.join(suited)}")
        plan = Plan(limit, self._count)
        {
            "ring": self._ring,
            "tree": self._tree,
            "halving_doubling": self._halving_doubling,
            "direct": self._direct,
            "hierarchical": self._hierarchical,
            "in_switch": self._in_switch,
        }[algorithm](plan)
        return plan

    @cached_property
    def _rings(self) -> list[Ring]:
        return rings_of(self.team)

    def _ring(self, plan: Plan) -> None:
        count = self._count
        laps = (count - 1) * {"broadcast": 1, "all_reduce": 2 * count}.get(self.collective, count)
        plan.expect(laps)
        if self.collective == "alltoall":
            Channel(plan).run(patterns.shifted_exchange(count))
            return
        plan.channels = len(self._rings)
        plan.expect(laps * plan.channels)
        plan.streams = self.collective == "broadcast"
        plan.part_count = plan.channels * (1 if plan.streams else count)
        for number, ring in enumerate(self._rings):
            if plan.streams:
                Channel(plan).run(down_tree(starting_at(ring, ring.index(self._root)), (number,), 1))
            else:
                self._scatter_and_gather(Channel(plan), partial(_round_ring, ring, number * count))

    def _tree(self, plan: Plan) -> None:
        """Two binary trees carry half each. The inner ranks of one are the leaves of the other."""
        plan.streams, plan.part_count = True, 2
        ranks = [rank for rank in range(self._count) if self.collective == "all_reduce" or rank != self._root]
        for half, order in enumerate((ranks, ranks[::-1])):
            channel, down = Channel(plan), down_tree(order, (half,), 2)
            if self.collective == "all_reduce":
                channel.run(backwards(down), adds=True)
            else:
                channel.run([[(self._root, order[0], (half,))]])
            channel.run(down)

    def _halving_doubling(self, plan: Plan) -> None:
        count, channel = self._count, Channel(plan)
        plan.expect(count * (count - 1).bit_length())
        if self.collective == "alltoall":
            channel.run(patterns.doubling_exchange(count))
            return
        if self.collective == "broadcast":
            channel.run([((self._root, rank, (rank,)) for rank in range(count) if rank != self._root)])
        self._scatter_and_gather(channel, lambda _: patterns.halving_scatter(count))

    def _direct(self, plan: Plan) -> None:
        count, channel = self._count, Channel(plan)
        if self.collective == "broadcast":
            channel.run(down_tree(starting_at(range(count), self._root), range(count), count))
            return
        plan.expect(count * (count - 1))
        if self.collective == "alltoall":
            channel.run([chain.from_iterable(patterns.shifted_exchange(count))])
        else:
            self._scatter_and_gather(channel, lambda _: patterns.direct_scatter(count))

    def _hierarchical(self, plan: Plan) -> None:
        groups = self.team.groups
        if len(groups) == 1:
            raise UnsuitedError("they do not fall into several groups, by their ids or by the switches that they share")
        if self.collective == "broadcast":
            self._along_rails(plan, sorted(groups, key=lambda group: self._root not in group))
        elif self.collective == "alltoall":
            if len(set(map(len, groups))) > 1 or list(chain.from_iterable(groups)) != list(range(self._count)):
                raise UnsuitedError("its groups must be of one size, and the ranks listed group by group")
            plan.expect(self._count * (len(groups) + len(groups[0]) - 2))
            Channel(plan).run(patterns.two_level_exchange(groups))
        else:
            plan.expect(self._count * (len(groups) - 1).bit_length())
            self._scatter_and_gather(Channel(plan), partial(patterns.two_level_scatter, groups))

    def _along_rails(self, plan: Plan, groups: Sequence[Sequence[int]]) -> None:
        """Each rank of the root's group streams a part along its rail, and each group passes that round."""
        plan.streams, plan.part_count = True, len(groups[0])
        for part, carrier in enumerate(groups[0]):
            channel, rail = Channel(plan), [carrier, *(group[part % len(group)] for group in groups[1:])]
            channel.run(down_tree(starting_at(groups[0], groups[0].index(self._root)), (part,), 1))
            channel.run(down_tree(rail, (part,), 1))
            for group in groups[1:]:
                channel.run(down_tree(starting_at(group, part % len(group)), (part,), 1))

    def _in_switch(self, plan: Plan) -> None:
        plan.streams, plan.switch = True, self.team.reducing_switch
        if plan.switch is None:
            raise UnsuitedError("no switch that they all reach has `reduces: true`")
        switch, ranks, channel = self._count, range(self._count), Channel(plan)
        if self.collective == "broadcast":
            channel.run([[(self._root, switch, ranks)], [(switch, r, ranks) for r in ranks if r != self._root]])
        elif self.collective == "all_gather":
            channel.run([[(rank, switch, (rank,)) for rank in ranks]])
            channel.run([[(switch, rank, range(rank + 1, rank + self._count)) for rank in ranks]])
        else:
            channel.run([[(rank, switch, ranks) for rank in ranks]], adds=True)
            channel.run([[(switch, rank, ranks if self.collective == "all_reduce" else (rank,)) for rank in ranks]])

    def _scatter_and_gather(self, channel: Channel, scatter: Scatter) -> None:
        if self.collective in ("all_reduce", "reduce_scatter"):
            channel.run(scatter(False), adds=True)
        if self.collective != "reduce_scatter":
            channel.run(backwards(scatter(True)))


def _round_ring(ring: Ring, first_part: int, reverse: bool) -> list[Round]:
    return patterns.ring_scatter(ring[::-1] if reverse else ring, first_part)
