"""Builds the plan of each algorithm for each type of collective."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from aisim_gui.engine.planning.collectives import patterns, trees
from aisim_gui.engine.planning.collectives.patterns import GroupedRanks, Scatter, backwards, whole
from aisim_gui.engine.planning.collectives.plan import (
    MAX_CHANNELS,
    MAX_TRANSFERS,
    Plan,
    Round,
    TooLargeError,
    UnsuitedError,
)
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.trees import down_tree
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.topology.collectives import Algorithm, CollectiveType, algorithms_for

# `auto` pipelines a ring of more transfers than this, which would take seconds to simulate step by step.
_MAX_STEPWISE_RING_TRANSFERS = 100_000
# NCCL's trees leave a server through at most this many GPUs.
_MAX_NCCL_TREE_RAILS = 8


@dataclass(frozen=True, eq=False)
class Task:
    """A collective, apart from its ranks and its size.

    Without `channels`, each algorithm chooses its own number. `sizes[i, j]` is what rank i of an uneven all-to-all
    sends to rank j.
    """

    collective: CollectiveType
    root: int = 0
    channels: int | None = None
    sizes: Ints | None = None


class Algorithms:
    """The plan builder for one task and a team of two ranks or more. With `as_nccl`, the plans are NCCL's."""

    def __init__(self, layouts: RingLayouts, task: Task, as_nccl: bool = False) -> None:
        self._layouts, self._team, self._task, self._as_nccl = layouts, layouts.team, task, as_nccl
        # A reduce is a broadcast run backwards.
        self._collective = "broadcast" if task.collective == "reduce" else task.collective
        self._root, self._channels, self._count = task.root, task.channels, len(self._team.nodes)
        self._passes = 2 if task.collective == "all_reduce" else 1

    def plans(self, algorithm: Algorithm, is_auto: bool = False) -> list[Plan]:
        """Return the algorithm's forms, the usual one first. Raises UnsuitedError if it cannot run on these ranks."""
        suited = algorithms_for(self._collective) if self._task.sizes is None else ("direct",)
        if algorithm not in suited:
            raise UnsuitedError(f"the algorithms for that type are {', '.join(suited)}")
        planners: dict[Algorithm, Callable[[], Plan]] = {
            "ring": partial(self._ring, is_auto),
            "tree": self._tree,
            "halving_doubling": self._halving_doubling,
            "direct": self._direct,
            "hierarchical": self._hierarchical,
            "in_switch": self._in_switch,
        }
        forms = [planners[algorithm]()]
        # A switch that all ranks share may be behind narrow links, where the servers' own switches do better.
        if algorithm == "in_switch" and self._has_switch_tree and not self._needs_switch_tree:
            forms.append(self._switch_tree())
        return [self._finished(plan, algorithm, is_auto) for plan in forms]

    def _finished(self, plan: Plan, algorithm: Algorithm, is_auto: bool) -> Plan:
        if is_auto and not any(self._team.fabric.nodes[node].spec.channels for node in self._team.nodes):
            # A stream across servers can beat its estimate, and that would mislead the choice.
            plan.is_pipelined |= plan.streams and self._team.domain_count > 1
            transfers = plan.transfer_count * self._team.routing.spray_width
            is_ring = algorithm == "ring" and self._collective != "alltoall"
            plan.is_pipelined |= is_ring and transfers > _MAX_STEPWISE_RING_TRANSFERS
        if not plan.is_pipelined:
            self._check_transfer_limit(plan.transfer_count // plan.channels, plan.channels)
        if self._task.collective == "reduce":
            plan.rounds = [replace(each, adds=True) for each in backwards(plan.rounds)]
            if algorithm == "halving_doubling":  # its last round only collects finished sums
                plan.rounds[-1] = replace(plan.rounds[-1], adds=False)
        return plan

    def _empty_plan(self, min_per_channel: int = 0, channels: int = 1, streams: bool = False) -> Plan:
        """Return an empty plan, after checking early that `min_per_channel` transfers fit the limit.

        A plan that streams does not split its slice into parts.
        """
        channels = self._channels or channels
        self._check_transfer_limit(min_per_channel, channels)
        return Plan(self._count, 1 if streams else self._count, channels, streams, self._as_nccl)

    def _check_transfer_limit(self, per_channel: int, channels: int) -> None:
        per_channel *= self._team.routing.spray_width
        if per_channel * channels > MAX_TRANSFERS:
            fitting = MAX_TRANSFERS // per_channel
            advice = (
                f"; it has {channels} channels, and `channels: {fitting}` would fit" if fitting else "; use fewer ranks"
            )
            raise TooLargeError(f"it takes more than {MAX_TRANSFERS:,} transfers, which is the limit{advice}")

    def _ring(self, is_auto: bool) -> Plan:
        count = self._count
        if self._collective == "alltoall":
            plan = self._empty_plan(count * (count - 1))
            plan.run(patterns.shifted_exchange(count))
            return plan
        if self._collective == "broadcast":
            rings = self._rings()[:, :: -1 if self._task.collective == "reduce" else 1]
            plan = self._empty_plan(0 if self._as_nccl else count - 1, len(rings), streams=True)
            plan.run(down_tree(np.array([np.roll(ring, -np.argmax(ring == self._root)) for ring in rings]), 1))
            return plan
        per_channel = 0 if self._as_nccl or is_auto else count * (count - 1) * self._passes
        self._empty_plan(per_channel)
        rings = self._rings()
        plan = self._empty_plan(per_channel, len(rings))
        return self._scatter_and_gather(plan, lambda reverse: patterns.ring_scatter(rings[:, :: -1 if reverse else 1]))

    def _rings(self) -> Ints:
        if self._as_nccl and self._team.domain_count > 1 and not self._team.has_linked_ranks:
            return self._layouts.on_rails(self._channels or self._team.rail_count)
        return self._layouts.best(self._channels)

    def _tree(self) -> Plan:
        """Plan two binary trees, which use alternate channels. The inner ranks of one are the leaves of the other."""
        servers = self._team.servers
        if self._as_nccl and self._team.domain_count == 1:
            servers = [self._team.whole]
        elif len(servers) == 1:
            return self._flat_tree()
        plan = self._empty_plan(channels=2 * self._tree_rail_count, streams=True)
        root = self._root if self._collective == "broadcast" else None
        rounds = trees.through_servers(servers, plan.channels, root)
        if root is None:
            plan.run(backwards(rounds), adds=True)
        plan.run(rounds)
        return plan

    def _flat_tree(self) -> Plan:
        plan, ranks = self._empty_plan(channels=2, streams=True), np.arange(self._count)
        if self._collective == "broadcast":
            ranks = np.delete(ranks, self._root)
        orders = np.array([ranks[:: -1 if channel % 2 else 1] for channel in range(plan.channels)])
        if self._collective == "broadcast":
            plan.run([whole(np.array([self._root]), orders[:, :1])])
        else:
            plan.run(backwards(down_tree(orders, 2)), adds=True)
        plan.run(down_tree(orders, 2))
        return plan

    @property
    def _tree_rail_count(self) -> int:
        return min(self._team.rail_count, _MAX_NCCL_TREE_RAILS if self._as_nccl else MAX_CHANNELS // 2)

    def _halving_doubling(self) -> Plan:
        count = self._count
        plan = self._empty_plan(count * (count - 1).bit_length() * self._passes)
        if self._collective == "alltoall":
            plan.run(patterns.doubling_exchange(count))
            return plan
        if self._collective == "broadcast":
            plan.run(patterns.from_root(count, self._root))
        return self._scatter_and_gather(plan, lambda _: patterns.halving_scatter(count))

    def _direct(self) -> Plan:
        count, ranks, plan = self._count, np.arange(self._count), self._empty_plan()
        if (sizes := self._task.sizes) is not None:
            self._empty_plan(int(np.count_nonzero(sizes)))
            plan.part_count = int(sizes.sum(axis=1).max())
            plan.run(patterns.uneven_exchange(sizes))
        elif self._collective == "broadcast":
            plan.run([whole(np.full(count - 1, self._root), np.roll(ranks, -self._root)[1:], count)])
        elif self._collective == "scatter":
            plan.run(patterns.from_root(count, self._root))
        elif self._collective == "gather":
            plan.run(backwards(patterns.from_root(count, self._root)))
        elif self._collective == "sendrecv":
            plan.run([whole(ranks, np.roll(ranks, -1), count)])
        else:
            self._empty_plan(count * (count - 1) * self._passes)
            if self._collective != "alltoall":
                return self._scatter_and_gather(plan, lambda _: patterns.direct_scatter(count))
            plan.run(patterns.direct_exchange(count))
        return plan

    def _hierarchical(self) -> Plan:
        team, count = self._team, self._count
        groups = [server.ranks for server in team.servers]
        if not 1 < len(groups) < count:
            raise UnsuitedError("the links do not divide the ranks into several groups; use another algorithm")
        if self._collective == "broadcast":
            groups = sorted(groups, key=lambda group: self._root not in group)
            plan = self._empty_plan(count - 1, len(groups[0]), streams=True)
            plan.run(trees.along_rails(GroupedRanks(groups), groups[0].index(self._root), plan.channels))
            return plan
        if self._collective == "alltoall":
            if len(set(map(len, groups))) > 1:
                raise UnsuitedError("the groups must all be the same size")
            plan, order = self._empty_plan(count * (len(groups) + len(groups[0]) - 2)), np.concatenate(groups)
            rounds = patterns.two_level_exchange(len(groups), len(groups[0]))
            plan.run(replace(each, src=order[each.src], dst=order[each.dst]) for each in rounds)
            return plan
        if shape := team.whole.shape:
            grid = np.reshape(team.whole.ranks, shape)
            is_ring = [team.are_linked(grid.flat[0], np.take(grid, 1, axis).flat[0]) for axis in range(len(shape))]
            # A ring of direct links has two directions, and a channel for each.
            is_two_way = any(linked and size > 2 for linked, size in zip(is_ring, shape, strict=True))
            plan = self._empty_plan(count * (shape[-1] - 1) * self._passes, 2 if is_two_way else 1)
            is_ring[-1] = True
            return self._scatter_and_gather(plan, partial(patterns.nested_scatter, grid, is_ring, plan.channels))
        inside = sum(len(group) * (len(group) - 1) for group in groups)
        plan = self._empty_plan((inside + count * (len(groups) - 1).bit_length()) * self._passes)
        return self._scatter_and_gather(plan, partial(patterns.two_level_scatter, GroupedRanks(groups)))

    @property
    def _has_switch_tree(self) -> bool:
        return self._collective == "all_reduce" and bool(self._team.server_switches)

    @property
    def _needs_switch_tree(self) -> bool:
        return (self._as_nccl and self._team.domain_count > 1) or not self._team.reducing_switches

    def _switch_tree(self) -> Plan:
        """Plan an all-reduce in each server's switch, with trees between the servers."""
        plan = self._empty_plan(channels=2 * self._tree_rail_count, streams=True)
        plan.switches = self._team.server_switches
        rounds = trees.through_switches(self._team.servers, plan.channels)
        plan.run(backwards(rounds), adds=True)
        plan.run(rounds)
        return plan

    def _in_switch(self) -> Plan:
        team, count, ranks = self._team, self._count, np.arange(self._count)
        if self._has_switch_tree and self._needs_switch_tree:
            return self._switch_tree()
        if not (switches := team.reducing_switches):
            raise UnsuitedError("no switch that they all reach has `reduces: true`")
        plan = Plan(count, count, self._channels or len(switches), True, self._as_nccl, switches)
        hub = np.repeat(count + np.arange(plan.channels)[:, None] % len(switches), count, axis=1)
        if self._collective == "broadcast":
            others = np.delete(ranks, self._root)
            plan.run([whole(ranks[[self._root]], hub[:, :1], count), whole(hub[:, 1:], others, count)])
        elif self._collective == "all_gather":
            plan.run([Round(ranks, hub, 1, lambda _, rank, __: [rank])])
            plan.run([Round(hub, ranks, count - 1, lambda _, rank, __: range(rank + 1, rank + count))])
        else:
            plan.run([whole(ranks, hub, count)], adds=True)
            own_share = Round(hub, ranks, 1, lambda _, rank, __: [rank])
            plan.run([whole(hub, ranks, count) if self._collective == "all_reduce" else own_share])
        return plan

    def _scatter_and_gather(self, plan: Plan, scatter: Scatter) -> Plan:
        if self._collective in ("all_reduce", "reduce_scatter"):
            plan.run(scatter(False), adds=True)
        if self._collective != "reduce_scatter":
            plan.run(backwards(scatter(True)))
        return plan
