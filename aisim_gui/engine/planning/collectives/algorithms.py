"""Builds the plan of each algorithm for each type of collective."""

from collections.abc import Callable
from functools import partial
from itertools import chain

import numpy as np

from aisim_gui.engine.planning.collectives import patterns
from aisim_gui.engine.planning.collectives.patterns import GroupedRanks, Scatter, backwards, down_tree, whole
from aisim_gui.engine.planning.collectives.plan import MAX_TRANSFERS, Plan, Round, TooLargeError, UnsuitedError
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.team import Team
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.topology.collectives import Algorithm, CollectiveType, algorithms_for


class Algorithms:
    """The plan builder for one type of collective and a team of two ranks or more.

    `root` is the rank that broadcasts. Without `channels`, each algorithm chooses its own number of channels.
    """

    def __init__(
        self,
        layouts: RingLayouts,
        collective: CollectiveType,
        root: int = 0,
        channels: int | None = None,
        sizes: Ints | None = None,
    ) -> None:
        self.team: Team = layouts.team
        self.collective = collective
        self._layouts, self._root, self._channels = layouts, root, channels
        self._sizes = sizes
        self._count = len(self.team.nodes)
        self._passes = 2 if collective == "all_reduce" else 1

    def plan(self, algorithm: Algorithm) -> Plan:
        """Return the algorithm's plan. Raises UnsuitedError if the algorithm cannot run on these ranks."""
        if algorithm not in (suited := algorithms_for(self.collective)):
            raise UnsuitedError(f"the algorithms for that type are {', '.join(suited)}")
        planners: dict[Algorithm, Callable[[], Plan]] = {
            "ring": self._ring,
            "tree": self._tree,
            "halving_doubling": self._halving_doubling,
            "direct": self._direct,
            "hierarchical": self._hierarchical,
            "in_switch": self._in_switch,
        }
        if self._sizes is not None and algorithm != "direct":
            raise UnsuitedError("uneven sizes are sent directly")
        if self.collective == "reduce":
            plan = Algorithms(self._layouts, "broadcast", self._root, self._channels).plan(algorithm)
            rounds, plan.rounds = backwards(plan.rounds), []
            last = len(rounds) - (algorithm == "halving_doubling")
            plan.run(rounds[:last], adds=True)
            plan.run(rounds[last:])
            return plan
        plan = planners[algorithm]()
        self._check_transfer_limit(plan.transfer_count // plan.channels, plan.channels)
        return plan

    def _empty_plan(self, min_per_channel: int = 0, channels: int = 1, streams: bool = False) -> Plan:
        """Return an empty plan, after checking early that `min_per_channel` transfers fit the limit.

        A plan that streams does not split its slice into parts.
        """
        channels = self._channels or channels
        self._check_transfer_limit(min_per_channel, channels)
        return Plan(self._count, 1 if streams else self._count, channels, streams)

    def _check_transfer_limit(self, per_channel: int, channels: int) -> None:
        per_channel *= self.team.spray_width
        if per_channel * channels > MAX_TRANSFERS:
            fitting = MAX_TRANSFERS // per_channel
            advice = f"; it has {channels} channels, and `channels: {fitting}` would fit" if fitting else ""
            raise TooLargeError(f"it takes more than {MAX_TRANSFERS:,} transfers, which is the limit{advice}")

    def _ring(self) -> Plan:
        count, streams = self._count, self.collective == "broadcast"
        per_channel = (count - 1) * (1 if streams else count * self._passes)
        plan = self._empty_plan(per_channel)
        if self.collective == "alltoall":
            plan.run(patterns.shifted_exchange(count))
            return plan
        rings = self._layouts.best(self._channels)
        plan = self._empty_plan(per_channel, len(rings), streams)
        if streams:
            plan.run(down_tree(np.array([np.roll(ring, -np.argmax(ring == self._root)) for ring in rings]), 1))
            return plan
        return self._scatter_and_gather(plan, lambda reverse: patterns.ring_scatter(rings[:, :: -1 if reverse else 1]))

    def _tree(self) -> Plan:
        """Plan two binary trees, which use alternate channels. The inner ranks of one are the leaves of the other."""
        plan, ranks = self._empty_plan(channels=2, streams=True), np.arange(self._count)
        if self.collective == "broadcast":
            ranks = np.delete(ranks, self._root)
        orders = np.array([ranks[:: -1 if channel % 2 else 1] for channel in range(plan.channels)])
        if self.collective == "broadcast":
            plan.run([whole(np.array([self._root]), orders[:, :1])])
        else:
            plan.run(backwards(down_tree(orders, 2)), adds=True)
        plan.run(down_tree(orders, 2))
        return plan

    def _halving_doubling(self) -> Plan:
        count = self._count
        plan = self._empty_plan(count * (count - 1).bit_length() * self._passes)
        if self.collective == "alltoall":
            plan.run(patterns.doubling_exchange(count))
            return plan
        if self.collective == "broadcast":
            others = np.delete(np.arange(count), self._root)
            plan.run([Round(np.full_like(others, self._root), others, 1, lambda _, move, __: [others[move]])])
        return self._scatter_and_gather(plan, lambda _: patterns.halving_scatter(count))

    def _direct(self) -> Plan:
        count = self._count
        if self.collective in ("gather", "scatter", "sendrecv") or self._sizes is not None:
            plan = self._empty_plan()
            if self._sizes is not None:
                plan.part_count = int(self._sizes.sum(axis=1).max())
                plan.run(patterns.uneven_exchange(self._sizes))
            elif self.collective == "sendrecv":
                plan.run([whole(np.arange(count), np.roll(np.arange(count), -1), count)])
            else:
                rounds = patterns.from_root(count, self._root)
                plan.run(rounds if self.collective == "scatter" else backwards(rounds))
            return plan
        if self.collective == "broadcast":
            plan, others = self._empty_plan(), (self._root + np.arange(1, count)) % count
            plan.run([whole(np.full_like(others, self._root), others, count)])
            return plan
        plan = self._empty_plan(count * (count - 1) * self._passes)
        if self.collective == "alltoall":
            plan.run(patterns.direct_exchange(count))
            return plan
        return self._scatter_and_gather(plan, lambda _: patterns.direct_scatter(count))

    def _hierarchical(self) -> Plan:
        groups, count = self.team.groups, self._count
        if len(groups) == 1:
            raise UnsuitedError(
                "the ranks do not form several groups, by id or by shared switch; use another algorithm"
            )
        if self.collective == "broadcast":
            groups = sorted(groups, key=lambda group: self._root not in group)
            plan = self._empty_plan(count - 1, len(groups[0]), streams=True)
            plan.run(patterns.along_rails(GroupedRanks(groups), groups[0].index(self._root), plan.channels))
            return plan
        if self.collective == "alltoall":
            if len(set(map(len, groups))) > 1 or list(chain.from_iterable(groups)) != list(range(count)):
                raise UnsuitedError("the groups must all be the same size, and the ranks must be listed group by group")
            plan = self._empty_plan(count * (len(groups) + len(groups[0]) - 2))
            plan.run(patterns.two_level_exchange(len(groups), len(groups[0])))
            return plan
        inside = sum(len(group) * (len(group) - 1) for group in groups)
        plan = self._empty_plan((inside + count * (len(groups) - 1).bit_length()) * self._passes)
        return self._scatter_and_gather(plan, partial(patterns.two_level_scatter, GroupedRanks(groups)))

    def _in_switch(self) -> Plan:
        if (switch := self.team.reducing_switch) is None:
            raise UnsuitedError("no switch that they all reach has `reduces: true`")
        count, ranks = self._count, np.arange(self._count)
        plan, hub = Plan(count, count, self._channels or 1, True, switch), np.full(count, count)
        if self.collective == "broadcast":
            plan.run([whole(ranks[[self._root]], hub[:1], count), whole(hub[1:], np.delete(ranks, self._root), count)])
        elif self.collective == "all_gather":
            plan.run([Round(ranks, hub, 1, lambda _, rank, __: [rank])])
            plan.run([Round(hub, ranks, count - 1, lambda _, rank, __: range(rank + 1, rank + count))])
        else:
            plan.run([whole(ranks, hub, count)], adds=True)
            own_share = Round(hub, ranks, 1, lambda _, rank, __: [rank])
            plan.run([whole(hub, ranks, count) if self.collective == "all_reduce" else own_share])
        return plan

    def _scatter_and_gather(self, plan: Plan, scatter: Scatter) -> Plan:
        if self.collective in ("all_reduce", "reduce_scatter"):
            plan.run(scatter(False), adds=True)
        if self.collective != "reduce_scatter":
            plan.run(backwards(scatter(True)))
        return plan
