"""Turns a routed plan into a schedule of tasks. The task graph is the same at every size; only the sends differ."""

import math
from dataclasses import replace

import numpy as np

from aisim_gui.engine.planning.collectives.choice import Choice
from aisim_gui.engine.planning.collectives.plan import Transfers
from aisim_gui.engine.planning.collectives.routed_plan import RoutedPlan
from aisim_gui.engine.planning.steps import OnChannel, OnPe, Parallel, Schedule, Send, Step
from aisim_gui.engine.planning.transfers import spread, with_limits
from aisim_gui.spec.core.columns import Flags, Ints, rows_of, runs

_ROLES = ("payload", "reduce", "first byte", "last byte")
_FIRST_BYTE, _LAST_BYTE = 2, 3

# Two parallel columns: a gate, and a task that opens it or waits at it.
_AtGates = tuple[Ints, Ints]


class ScheduleBuilder:
    def __init__(self, routed: RoutedPlan) -> None:
        self._routed = routed
        if routed.is_pipelined:
            self._connections, self._sizes = routed.pipes
            self._roles = np.zeros_like(self._connections)
            self._step_of = np.arange(len(self._connections))
            self._earlier = self._later = self._step_of[:0]
        else:
            self._link_steps()
        self._routes = {each: routed.connections.routes_of(each) for each in np.unique(self._connections).tolist()}

    def _link_steps(self) -> None:
        routed, moves = self._routed, self._routed.plan.moves
        transfers = routed.plan.transfers()
        # A step is identified by its connection, part count and role, packed into one integer for sorting.
        sizes, size_of_move = np.unique(moves.size, return_inverse=True)
        shape = len(routed.connections.widths), len(sizes), len(_ROLES)
        kinds = [np.ravel_multi_index((routed.connection, size_of_move, moves.adds), shape)]
        if routed.plan.streams:
            kinds += [routed.connection * len(sizes) * len(_ROLES) + role for role in (_FIRST_BYTE, _LAST_BYTE)]
            present, opening, passing = _streamed_tasks(transfers)
        else:
            numbers = np.arange(len(transfers.move))
            present = np.ones(len(numbers), dtype=np.bool_)
            opening, passing = (transfers.opens.ravel(), numbers.repeat(2)), (transfers.passes, numbers)
        steps, step_of_move = np.unique(np.column_stack(kinds).ravel(), return_inverse=True)
        self._connections, size_of_step, self._roles = np.unravel_index(steps, shape)
        self._sizes = sizes[size_of_step].astype(float)
        step_of = step_of_move.reshape(-1, len(kinds))[transfers.move].ravel()
        self._step_of, self._earlier, self._later = _with_joins(step_of, present, opening, passing)

    def schedule(self, choice: Choice, nbytes: int) -> Schedule:
        routed, connections = self._routed, self._connections
        shares_bytes = float(nbytes) * self._sizes / (routed.plan.part_count * routed.plan.channels)
        inside, network = choice.usable_fractions
        wire_bytes = shares_bytes / np.where(routed.connections.crosses[connections], network, inside)
        heads_ns = choice.heads_ns(nbytes)[connections]
        # A head that only follows its route is left to the engine, so that it queues for slots.
        is_given = (heads_ns != routed.connections.heads_ns[connections]) | bool(choice.calibration)
        steps = []
        for connection, role, share_bytes, wire, head_ns, given in rows_of(
            connections, self._roles, shares_bytes, wire_bytes, heads_ns, is_given
        ):
            route = self._routes[connection][0]
            if role >= _FIRST_BYTE:
                step: Step = Send(route, 0, _ROLES[role], head_ns=head_ns)
            else:
                given_ns = head_ns if given else None
                send = Send(route, math.ceil(share_bytes), _ROLES[role], head_ns=given_ns, wire_bytes=wire)
                step = self._over_routes(send, connection)
                step = step if routed.is_pipelined else OnChannel(route.places[0], step)
            steps.append(OnPe(routed.team.fabric.nodes[route.places[0]].id, step))
        return Schedule(tuple(steps), self._step_of, self._earlier, self._later)

    def _over_routes(self, send: Send, connection: int) -> Step:
        fabric, connections, routes = self._routed.team.fabric, self._routed.connections, self._routes[connection]
        if not connections.by_width or len(routes) == 1:
            return spread(fabric, send, routes)
        shares = connections.route_shares[connections.first[connection] :][: len(routes)]
        sizes = np.diff(np.rint(np.cumsum(shares) * send.nbytes), prepend=0).tolist()
        parts = (
            replace(send, route=route, nbytes=int(size), wire_bytes=send.drained_bytes * share)
            for route, size, share in zip(routes, sizes, shares.tolist(), strict=True)
        )
        return Parallel(tuple(with_limits(fabric, part, None) for part in parts))


def _streamed_tasks(transfers: Transfers) -> tuple[Flags, _AtGates, _AtGates]:
    """Split each streamed transfer into up to three tasks: its payload, its first byte and its last byte.

    A hop starts once the first bytes that feed it have arrived. However fast the hop is, it cannot forward a last byte
    that has not arrived. So each gate becomes two: an even gate for first bytes, and an odd gate for last bytes. Return
    which tasks are present, the gates that they open, and the gates that they wait at.
    """
    opens, passes = transfers.opens[:, 0], transfers.passes
    payload, first, last = np.arange(3 * len(opens)).reshape(-1, 3).T
    present = np.column_stack([np.ones(len(opens), dtype=np.bool_), np.isin(opens, passes), passes >= 0]).ravel()

    def at_gates(gates: Ints, *pairs: tuple[int, Ints]) -> _AtGates:
        doubled, tasks = np.concatenate([[2 * gates + odd, each] for odd, each in pairs], axis=1)
        return doubled[present[tasks]], tasks[present[tasks]]

    return (
        present,
        at_gates(opens, (0, first), (1, payload), (1, last)),
        at_gates(passes, (0, payload), (0, first), (1, last)),
    )


def _with_joins(step_of: Ints, present: Flags, opening: _AtGates, passing: _AtGates) -> tuple[Ints, Ints, Ints]:
    """Return the steps of the present tasks, and their edges. A gate becomes a join where that saves edges."""
    (in_gate, in_task), (out_gate, out_task) = opening, (column[passing[0] >= 0] for column in passing)
    gate_count = int(in_gate.max()) + 1
    ins, outs = np.bincount(in_gate, minlength=gate_count), np.bincount(out_gate, minlength=gate_count)
    has_join = ins * outs > ins + outs
    into_join, from_join = has_join[in_gate], has_join[out_gate]
    # A join is numbered just before the first task that waits for it.
    before = np.full(gate_count, len(step_of))
    np.minimum.at(before, out_gate[from_join], out_task[from_join])
    taken = present.astype(np.int64)
    taken[before[has_join]] += 1
    number = np.cumsum(taken) - 1
    steps = np.full(number[-1] + 1, -1)
    steps[number[present]] = step_of[present]
    gates, waiting = out_gate[~from_join], out_task[~from_join]
    awaited = in_task[np.argsort(in_gate, kind="stable")][runs((np.cumsum(ins) - ins)[gates], ins[gates])]
    earlier = number[awaited], number[in_task[into_join]], number[before[out_gate[from_join]]] - 1
    later = number[waiting].repeat(ins[gates]), number[before[in_gate[into_join]]] - 1, number[out_task[from_join]]
    return steps, np.concatenate(earlier), np.concatenate(later)
