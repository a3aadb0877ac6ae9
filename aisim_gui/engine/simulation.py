"""The simulation of a workload on a fabric, and the table of engines that can run it."""

from collections import Counter
from collections.abc import Callable, Generator, Mapping
from functools import partial
from itertools import chain
from math import isnan
from typing import TYPE_CHECKING

import numpy as np
import simpy
from numpy.typing import NDArray

from aisim_gui.engine.clock import Clock
from aisim_gui.engine.components import Component, components_of
from aisim_gui.engine.controllers import with_every_port
from aisim_gui.engine.flow.engine import FlowEngine
from aisim_gui.engine.interface import Engine
from aisim_gui.engine.planning import run_size
from aisim_gui.engine.planning.plain_transfers import PlainTransfers
from aisim_gui.engine.planning.timed_operations import TimedOperations
from aisim_gui.engine.program import Program
from aisim_gui.engine.recorder import Outcome, Recorder
from aisim_gui.engine.scheduler import Scheduler
from aisim_gui.engine.task_tracker import TaskTracker
from aisim_gui.engine.trace import Trace, Transactions
from aisim_gui.fabric.graph import TICKS_PER_NS, ticks
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.errors import InputError, Problem, Problems, quoted
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.workload.demand import Demand

if TYPE_CHECKING:
    from aisim_gui.engine.planning.planner import Planner
    from aisim_gui.engine.planning.program_builder import ProgramBuilder

# A callback that is often passed the fraction done. It may raise to stop the run, which can be continued later.
Progress = Callable[[float], None]


def _packet_engine(scheduler: Scheduler, with_loads: bool) -> Engine:
    from aisim_gui.engine.packets.engine import PacketEngine  # a flow run starts sooner without it

    return PacketEngine(scheduler, with_loads)


# Each factory takes the scheduler, and whether to record loads.
ENGINES: dict[str, Callable[[Scheduler, bool], Engine]] = {"flows": FlowEngine, "packets": _packet_engine}

# Times are doubles, so their precision falls during a run. In the first hour it is half a picosecond or better.
_ALWAYS_EXACT_NS, _LATEST_START_NS = 3600e9, 1e15
_MAX_RELATIVE_ROUNDING = 1e-4  # as a fraction of a transaction's formula
_WORK_BETWEEN_REPORTS = 256
_ARRIVAL_BATCH = 256


class Simulation:
    """One run. Each added transaction starts when its time and its dependencies allow.

    `engine` is a key of `ENGINES`, and by default the topology's choice. The loads over time are the largest part of a
    trace, and `with_loads=False` leaves that table empty. With `with_waits=False`, only `transactions` can be read.
    Pass the `planner` of an earlier run on the same router to reuse its caches; that planner ignores
    `component_overrides`.
    """

    def __init__(
        self,
        router: Router,
        component_overrides: Mapping[str, type[Component]] | None = None,
        with_loads: bool = True,
        planner: "Planner | None" = None,
        engine: str | None = None,
        with_waits: bool = True,
    ) -> None:
        engine = engine or router.fabric.topology.engine
        if engine not in ENGINES:
            cause = f"there is no engine {quoted(engine)}; choose from {', '.join(ENGINES)}"
            raise InputError(Problem("", 0, "engine", cause))
        self._router = router
        self._components = components_of(router.fabric.nodes, component_overrides or {})
        self._program = Program()
        self._clock = Clock()
        self._tracker = TaskTracker(self._program, self._clock, len(router.fabric.head_ns), with_waits)
        self._scheduler = Scheduler(router.fabric, self._components, self._program, self._clock, self._tracker)
        self._scheduler.engine = ENGINES[engine](self._scheduler, with_loads)
        self._recorder = Recorder(router, self._program, self._tracker)
        self._planner = planner
        self._demands: list[Demand] = []

    def __len__(self) -> int:
        return len(self._program.transactions)

    def add(self, demand: Demand, not_before_ns: float = 0.0, progress: Progress | None = None) -> None:
        """Add the demand's transactions. If any cannot run on this topology, raise InputError and add none.

        The numbers in `demand.after` also count the transactions that were added earlier.
        """
        program, first = self._program, len(self)
        first_task, first_edge = len(program.tasks), len(program.edges)
        at_ns = np.maximum(demand.at_ns, not_before_ns)
        for key, times_ns in (("at_ns", at_ns), ("delay_ns", demand.delay_ns)):
            if len(late := np.flatnonzero(times_ns > _LATEST_START_NS)):
                raise _too_late(demand, int(late[0]), key, float(times_ns[late[0]]))
        run_size.check(self._router, demand)
        plain = PlainTransfers(self._router, demand, progress)
        timed = TimedOperations(demand)
        builder, details = self._plan(demand, np.flatnonzero(~(plain.taken | timed.taken)).tolist(), progress)
        self._demands.append(demand)
        program.transactions.extend(len(demand), at_ns=at_ns, delay_ns=demand.delay_ns, priority=demand.priority)
        if builder:
            builder.finish()
        plain.add_to(program, first)
        timed.add_to(program, first, details)
        del plain, at_ns  # to make room for the sorting below
        self._add_dependencies(demand.after, first)
        self._recorder.add(demand, details)
        self._scheduler.bind()
        self._tracker.link(first_edge, len(program.edges))
        free = first_task + np.flatnonzero(program.tasks.rows["awaited"][first_task:] == 0)
        owners = program.tasks.rows["transaction"][free]
        earliest_ns = program.transactions.rows["at_ns"][owners]
        earliest_ns[owners < 0] = 0.0
        if (earliest_ns[1:] < earliest_ns[:-1]).any():
            order = np.argsort(earliest_ns, kind="stable")
            free, earliest_ns = free[order], earliest_ns[order]
        self._clock.start_process(partial(self._arrivals, free.astype(np.intc), earliest_ns[::_ARRIVAL_BATCH].tolist()))

    def warning(self) -> str:
        """Return a sentence about anything that may go wrong in this run, such as a deadlock, or an empty string."""
        return self._scheduler.engine.warning()

    def run_until_done(self, transaction: int) -> Outcome:
        while np.isnan(self._program.transactions.rows["total_ns"][transaction]):
            if not self._scheduler.advance(1):
                name = self._recorder.ids[transaction]
                raise RuntimeError(
                    f"{name} cannot finish because of an earlier error in a component; create a new engine"
                )
        outcome = self._recorder.outcome(transaction)
        self._check_precision(np.array([outcome.start_ns]), np.array([outcome.formula_ns]), transaction)
        return outcome

    def next_event_ns(self) -> float:
        """Return the time of the next event, or infinity. A caller with its own clock runs the events one by one."""
        return min(self._scheduler.engine.next_event_ns(), self._clock.next_tick() / TICKS_PER_NS)

    def run_next_event(self) -> None:
        self._scheduler.advance(1)

    def totals_ns(self, transactions: slice) -> list[float] | None:
        """Return the latencies of these transactions, or None unless they have all ended."""
        totals_ns: list[float] = self._program.transactions.rows["total_ns"][transactions].tolist()
        return None if any(map(isnan, totals_ns)) else totals_ns

    def run(self, progress: Progress | None = None) -> Trace:
        self.finish(progress)
        return self.trace()

    def finish(self, progress: Progress | None = None) -> None:
        """Run until every transaction has ended."""
        while self._scheduler.advance(_WORK_BETWEEN_REPORTS):
            if progress:
                progress(self._tracker.ended / len(self._program.tasks))

    def transactions(self) -> Transactions:
        """Return only the transactions of a finished run, which take far less memory than its trace."""
        transactions = self._recorder.transactions()
        self._check_precision(transactions.start_ns, transactions.formula_ns)
        return transactions

    def trace(self) -> Trace:
        """Return the trace of a finished run."""
        loads = with_every_port(self._router.fabric, self._scheduler.engine.loads())
        return self._recorder.trace(self.transactions(), loads, self._scheduler.engine.routers())

    def _check_precision(self, start_ns: Floats, formula_ns: Floats, first: int = 0) -> None:
        """Raise InputError for a transaction that is too short to time precisely at its late start."""
        is_imprecise = (formula_ns > 0) & (np.spacing(start_ns) > _MAX_RELATIVE_ROUNDING * formula_ns)
        if len(late := np.flatnonzero(is_imprecise & (start_ns > _ALWAYS_EXACT_NS))):
            row = first + int(late[0])
            for demand in self._demands:
                if row < len(demand):
                    key = "after" if demand.at_ns[row] < start_ns[late[0]] else "at_ns"
                    raise _too_late(demand, row, key, float(start_ns[late[0]]))
                row -= len(demand)

    def _plan(
        self, demand: Demand, rows: list[int], progress: Progress | None
    ) -> "tuple[ProgramBuilder | None, dict[int, dict[str, str]]]":
        """Plan the given rows one by one. Return the builder that holds their tasks, and their details."""
        if not rows:
            return None, {}
        # Imported here, since a workload of plain transfers needs none of it.
        from aisim_gui.engine.planning.planner import Planner
        from aisim_gui.engine.planning.program_builder import ProgramBuilder

        planner = self._planner = self._planner or Planner(self._router, self._components)

        def count_steps(row: int) -> int:
            if progress:
                progress(0.0)
            scratch = ProgramBuilder(self._router.fabric, Program())
            scratch.add(0, planner.plan(*demand.request(row), demand.id[row]))
            return scratch.task_count

        limit = run_size.StepLimit(demand, rows, count_steps)
        builder, first = ProgramBuilder(self._router.fabric, self._program), len(self)
        problems, faulty_entries, details = Problems(), set(), {}
        for done, (row, entry) in enumerate(zip(rows, demand.entry[rows].tolist(), strict=True), start=1):
            if progress:
                progress(0.0)
            if entry not in faulty_entries:
                faulty_entries.add(entry)
                with problems.gathered():
                    planned = planner.plan(*demand.request(row), demand.id[row])
                    builder.add(first + row, planned)
                    if planned.details:
                        details[first + row] = dict(planned.details)
                    faulty_entries.remove(entry)
            try:
                limit.check(done, builder.task_count)
            except InputError as error:
                problems.add(error, fatal=True)
        problems.raise_if_any()
        return builder, details

    def _add_dependencies(self, after: Mapping[int, tuple[int, ...]], first: int) -> None:
        """Add the edges for `after`. Transactions that share a list of parents wait on one gate task."""
        if not after:
            return
        program, rows = self._program, self._program.transactions.rows
        # Compare by identity, because a generator's tuple may be too long to hash once per transaction.
        use_counts = Counter(id(parents) for parents in after.values() if len(parents) > 1)
        shared = {id(parents): parents for parents in after.values() if use_counts.get(id(parents), 0) > 1}
        gates = dict(zip(shared, program.tasks.extend(len(shared)).tolist(), strict=True))
        children = rows["first_task"][first + np.fromiter(after, dtype=np.int64)]
        gate_of = np.array([gates.get(id(parents), -1) for parents in after.values()])
        gated = gate_of >= 0
        program.edges.extend(int(gated.sum()), earlier=gate_of[gated], later=children[gated])
        groups = [*(parents for parents in after.values() if id(parents) not in gates), *shared.values()]
        later = np.repeat([*children[~gated].tolist(), *gates.values()], list(map(len, groups)))
        earlier = rows["last_task"][np.fromiter(chain.from_iterable(groups), dtype=np.int64)]
        program.edges.extend(len(later), earlier=earlier, later=later)

    def _arrivals(
        self, tasks: NDArray[np.intc], due_ns: list[float], environment: simpy.Environment
    ) -> Generator[simpy.Event, None, None]:
        """Start each batch of tasks just before it is due, which keeps the clock's queue short."""
        for first, earliest_ns in zip(range(0, len(tasks), _ARRIVAL_BATCH), due_ns, strict=True):
            if (delay := ticks(earliest_ns) - 1 - environment.now) > 0:
                yield environment.timeout(delay)
            self._scheduler.start(tasks[first : first + _ARRIVAL_BATCH].tolist())


def _too_late(demand: Demand, row: int, key: str, start_ns: float) -> InputError:
    written = demand.request(row)[1]
    remedy = "check the sizes and bandwidths before it" if key == "after" else "count times from the start of the run"
    key = "gap_ns" if key == "at_ns" and "gap_ns" in written else key
    cause = (
        f"{quoted(demand.id[row])} would start at {format_time(start_ns)}, too late for the clock to time it exactly"
    )
    return written.error(key, f"{cause}; {remedy}")
