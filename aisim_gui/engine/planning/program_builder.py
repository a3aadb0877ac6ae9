"""Writes planned steps into a program, as tasks and edges."""

import math
from array import array
from typing import Any, NamedTuple

import numpy as np

from aisim_gui.engine.kernel_trace import TiledKernel
from aisim_gui.engine.planning.branch_actions import BranchActions
from aisim_gui.engine.planning.steps import (
    Compute,
    Fork,
    OnChannel,
    OnPe,
    Parallel,
    PlannedTransaction,
    Schedule,
    Send,
    Series,
    Step,
    zero_load_ns,
)
from aisim_gui.engine.program import ACTION, JOIN, Program
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.spec.core.columns import runs

_NONE = -1


class _Start(NamedTuple):
    """What a task needs before it starts: a channel of one node, and an issuer's turn."""

    takes: int = _NONE
    issuer: int = _NONE
    issue_ns: float = 0.0


_AT_ONCE = _Start()
_BLANK_ACTION = {key: np.asarray(blank).item() for key, blank in ACTION.items()}


class _Tasks:
    """A buffer of tasks and edges. They are numbered from 0 until they are copied into the program."""

    def __init__(self) -> None:
        self.actions, self.earlier, self.later = array("i"), array("i"), array("i")
        self.pe_spans: list[tuple[int, int]] = []

    def add(self, action: int, *before: int) -> int:
        task = len(self.actions)
        self.actions.append(action)
        for earlier in before:
            if earlier != _NONE:
                self.earlier.append(earlier)
                self.later.append(task)
        return task

    def add_many(self, actions: Any, earlier: Any, later: Any) -> None:
        first = len(self.actions)
        for column, values in ((self.actions, actions), (self.earlier, earlier + first), (self.later, later + first)):
            column.frombytes(values.astype(np.intc).tobytes())


class ProgramBuilder:
    """A collector of planned transactions. It adds their tasks to the program only in `finish`."""

    def __init__(self, fabric: Fabric, program: Program) -> None:
        self._fabric = fabric
        self._program = program
        self._tasks = _Tasks()
        self._actions: list[tuple[Any, ...]] = []
        self._routes: dict[tuple[int, ...], int] = {}
        self._branches = BranchActions()
        self._uses: dict[tuple[int, float], tuple[int, float]] = {}  # so that equal pairs share their memory
        self._expanded: dict[Schedule, tuple[Any, Any, Any]] = {}
        self._transactions: list[tuple[int, int, int, int, int]] = []  # transaction, first and last task, route, nbytes
        self._kernels: dict[int, tuple[TiledKernel, ...]] = {}
        self._pe_spans: dict[int, list[tuple[int, int]]] = {}

    @property
    def task_count(self) -> int:
        return len(self._tasks.actions)

    def add(self, transaction: int, planned: PlannedTransaction) -> None:
        tasks, first = self._tasks, len(self._tasks.actions)
        last = self._add_step(tasks, planned.step, _NONE, 0)
        self._transactions.append(
            (transaction, first, last, self._route(planned.path.places) if planned.path else _NONE, planned.nbytes)
        )
        if planned.kernels:
            self._kernels[transaction] = planned.kernels
        if tasks.pe_spans:
            self._pe_spans[transaction], tasks.pe_spans = tasks.pe_spans, []

    def finish(self) -> None:
        """Add the collected tasks to the program.

        The program must already have the transactions' rows, and must not have gained actions or routes since this
        builder was created.
        """
        program, tasks, offset = self._program, self._tasks, len(self._program.tasks)
        if not self._transactions:
            return
        program.add_routes(Routes.of(list(self._routes)))
        program.actions.extend(len(self._actions), **dict(zip(ACTION, zip(*self._actions, strict=True), strict=False)))
        numbers, first, last, route, nbytes = np.array(self._transactions, dtype=np.int64).T
        owners = np.repeat(numbers.astype(np.intc), last - first + 1)
        program.tasks.extend(len(tasks.actions), action=tasks.actions, transaction=owners)
        self._branches.add_to(program, offset)
        earlier, later = (np.asarray(ends) + offset for ends in (tasks.earlier, tasks.later))
        program.edges.extend(len(earlier), earlier=earlier, later=later)
        rows = program.transactions.rows
        rows["first_task"][numbers], rows["last_task"][numbers] = first + offset, last + offset
        rows["route"][numbers], rows["nbytes"][numbers] = route, nbytes
        program.kernels |= self._kernels
        for number, spans in self._pe_spans.items():
            program.pe_spans[number] = [(before + offset, end + offset) for before, end in spans]

    def _add_step(
        self, tasks: _Tasks, step: Step, before: int, pe: int, start: _Start = _AT_ONCE, gives: int = _NONE
    ) -> int:
        """Add the step's tasks after the task `before`, if any. Return the last task, which is also the last added."""
        match step:
            case Send() | Compute():
                return tasks.add(self._action(step, pe, start, gives), before)
            case Series() if step.steps:
                for position, inner in enumerate(step.steps, start=1):
                    before = self._add_step(
                        tasks, inner, before, pe, start, gives if position == len(step.steps) else _NONE
                    )
                    start = _AT_ONCE
                return before
            case Parallel() if len(step.steps) == 1:
                return self._add_step(tasks, step.steps[0], before, pe, start, gives)
            case OnChannel():
                node = step.node if self._fabric.nodes[step.node].spec.channels else _NONE
                start = _Start(node, step.node if step.issue_ns else _NONE, step.issue_ns)
                return self._add_step(tasks, step.step, before, pe, start, node)
            case OnPe():
                last = self._add_step(tasks, step.step, before, self._program.label(step.pe), start, gives)
                if before != _NONE:
                    tasks.pe_spans.append((before, last))
                return last
        if before == _NONE or start != _AT_ONCE:
            before = tasks.add(self._join(start, _NONE), before)
        if isinstance(step, Schedule):
            ends = [self._schedule(tasks, step, before)]
        elif isinstance(step, Fork):
            ends = [self._add_step(tasks, step.payload, before, pe)]
            ends += [tasks.add(action, before) for action in self._branches.stand_ins(step.branches)]
        else:
            ends = [self._add_step(tasks, inner, before, pe) for inner in step.steps]
        return tasks.add(self._join(_AT_ONCE, gives), *(ends or [before])) if ends or gives != _NONE else before

    def _schedule(self, tasks: _Tasks, schedule: Schedule, before: int) -> int:
        if schedule not in self._expanded:
            self._expanded[schedule] = self._expand(schedule)
        tasks.earlier.append(before)
        tasks.later.append(len(tasks.actions))
        tasks.add_many(*self._expanded[schedule])
        return len(tasks.actions) - 1

    def _expand(self, schedule: Schedule) -> tuple[Any, Any, Any]:
        """Return a schedule's actions and edges, between two joins. Each distinct step is built once and copied."""
        templates, task_ends, edge_ends = _Tasks(), [0], [0]
        for step in (*schedule.steps, Series(())):  # the extra empty step makes index -1 a join
            self._add_step(templates, step, _NONE, 0)
            task_ends.append(len(templates.actions))
            edge_ends.append(len(templates.earlier))
        template_start, template_edge = (
            np.array(task_ends[:-1])[schedule.step_of],
            np.array(edge_ends[:-1])[schedule.step_of],
        )
        sizes, edge_counts = np.diff(task_ends)[schedule.step_of], np.diff(edge_ends)[schedule.step_of]
        last = np.cumsum(sizes)
        first = last - sizes + 1
        actions = np.concatenate([[JOIN], np.asarray(templates.actions)[runs(template_start, sizes)], [JOIN]])
        inner, shift = runs(template_edge, edge_counts), np.repeat(first - template_start, edge_counts)
        roots = first[np.bincount(schedule.later, minlength=len(first)) == 0]
        leaves = np.append(last[np.bincount(schedule.earlier, minlength=len(last)) == 0], 0)
        earlier = np.asarray(templates.earlier)[inner] + shift, last[schedule.earlier], np.zeros_like(roots), leaves
        later = (
            np.asarray(templates.later)[inner] + shift,
            first[schedule.later],
            roots,
            np.full_like(leaves, len(actions) - 1),
        )
        return actions, np.concatenate(earlier, dtype=np.intc), np.concatenate(later, dtype=np.intc)

    def _action(self, step: Send | Compute, pe: int, start: _Start, gives: int) -> int:
        values: dict[str, Any] = {"pe": pe, "zero_load_ns": zero_load_ns(step, self._fabric.head_ns)}
        if isinstance(step, Compute):
            values |= {"route": self._route((step.node,)), "role": self._program.label("compute"), "computes": True}
            return self._new_action(start, gives, values | {"work_ns": step.compute_ns, "flops": step.flops})
        route = step.route
        values |= {"route": self._route(route.places), "role": self._program.label(step.role)}
        values |= {"continues": step.continues, "narrowest_gbs": route.narrowest_gbs, "work_ns": step.drain_ns}
        if step.head_ns is not None:
            values["head_ns"] = step.head_ns
        if step.nbytes:
            values |= {"nbytes": step.nbytes, "extras": self._extras(step)}
            values["drained_bytes"] = step.drained_bytes if route.narrowest_gbs < math.inf else 0.0
        if step.pace:
            values["pace_at"], values["pace_ns"] = step.pace
        if step.branches:
            values["branches"] = True
        if step.reserves:
            values["reserves"] = len(self._program.reservations)
            self._program.reservations.append(step.reserves)
        if step.window:
            values["window"], values["round_trip_ns"] = step.window
        return self._new_action(start, gives, values)

    def _join(self, start: _Start, gives: int) -> int:
        return JOIN if start == _AT_ONCE and gives == _NONE else self._new_action(start, gives, {})

    def _new_action(self, start: _Start, gives: int, values: dict[str, Any]) -> int:
        """Add an action, given the columns of ACTION that differ from their defaults, and return its number."""
        if start != _AT_ONCE or gives != _NONE:
            values |= start._asdict() | {"gives": gives}
        self._actions.append(tuple((_BLANK_ACTION | values).values()))
        return len(self._program.actions) + len(self._actions) - 1

    def _route(self, places: tuple[int, ...]) -> int:
        return self._routes.setdefault(places, len(self._program.routes) + len(self._routes))

    def _extras(self, send: Send) -> int:
        if not send.branches and not send.surcharges:
            return _NONE
        surcharges, bw_gbs, lists = dict(send.surcharges), self._fabric.bw_gbs, self._program.weighted_places
        weights = ((place, 1 + surcharges.get(place, 0.0)) for place in (*send.route.places, *send.branches))
        lists.append([self._uses.setdefault(use, use) for use in weights if use[1] and bw_gbs[use[0]] < math.inf])
        return len(lists) - 1
