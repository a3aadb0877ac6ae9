"""A run: transactions are added, start when their time and dependencies allow, and end as outcomes."""

from collections import Counter
from collections.abc import Callable, Generator, Mapping
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import simpy

from aisim_gui.engine.components import Component, components_of
from aisim_gui.engine.flow.engine import FlowEngine
from aisim_gui.engine.planning.plain_transfers import PlainTransfers
from aisim_gui.engine.program import Program
from aisim_gui.engine.recorder import Outcome, Recorder
from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import ticks
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.core.errors import InputError, Problems, quoted
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.workload.demand import Demand

if TYPE_CHECKING:
    from aisim_gui.engine.planning.planner import Planner
    from aisim_gui.engine.planning.program_builder import Assembler

# Told the fraction done, often. It may raise, to stop the run; the run can then go on later.
Progress = Callable[[float], None]

# Times are doubles, so they get coarser as a run goes on. For an hour they are good to half a picosecond.
_ALWAYS_EXACT_NS, LATEST_START_NS = 3600e9, 1e15
_MOST_ROUNDING = 1e-4  # of a transaction's formula
MAX_STEPS = 20_000_000  # each takes some hundreds of bytes until the run is over
_WORK_BETWEEN_REPORTS = 256
_ARRIVALS_AT_ONCE = 256


class Simulation:
    """Loads over time are the largest part of a trace. Without `with_loads` that table stays empty.

    A `planner` from an earlier run on the router has less to work out. It knows of no component overrides.
    """

    def __init__(
        self,
        router: Router,
        component_overrides: Mapping[str, type[Component]] | None = None,
        with_loads: bool = True,
        planner: "Planner | None" = None,
    ) -> None:
        self._router = router
        self._components = components_of(router.fabric.nodes, component_overrides or {})
        self._program = Program()
        self._machine = FlowEngine(router.fabric, self._components, self._program, with_loads)
        self._recorder = Recorder(router, self._program, self._machine)
        self._planner = planner
        self._demands: list[Demand] = []

    def __len__(self) -> int:
        return len(self._program.transactions)

    def add(self, demand: Demand, not_before_ns: float = 0.0, progress: Progress | None = None) -> None:
        """Add all of them or, if one cannot run on this topology, none. `after` counts those added earlier too."""
        program, first = self._program, len(self)
        first_task, first_edge = len(program.tasks), len(program.edges)
        at_ns = np.maximum(demand.at_ns, not_before_ns)
        for key, times_ns in (("at_ns", at_ns), ("delay_ns", demand.delay_ns)):
            if len(late := np.flatnonzero(times_ns > LATEST_START_NS)):
                raise _too_late(demand, int(late[0]), key, float(times_ns[late[0]]))
        plain = PlainTransfers(self._router, demand, progress)
        assembler, details = self._planned(demand, np.flatnonzero(~plain.taken).tolist(), progress)
        self._demands.append(demand)
        program.transactions.extend(len(demand), at_ns=at_ns, delay_ns=demand.delay_ns)
        if assembler:
            assembler.finish()
        plain.add_to(program, first)
        self._add_dependencies(demand.after, first)
        self._recorder.add(demand, details)
        self._machine.bind()
        self._machine.progression.link(first_edge, len(program.edges))
        free = first_task + np.flatnonzero(program.tasks.rows["awaited"][first_task:] == 0)
        owners = program.tasks.rows["transaction"][free]
        earliest_ns = np.where(owners < 0, 0.0, program.transactions.rows["at_ns"][owners])
        order = np.argsort(earliest_ns, kind="stable")
        self._machine.clock.environment.process(self._arrivals(free[order], earliest_ns[order]))

    def run_until_done(self, transaction: int) -> Outcome:
        while np.isnan(self._program.transactions.rows["total_ns"][transaction]):
            if not self._machine.advance(1):
                name = self._recorder.ids[transaction]
                raise RuntimeError(f"{name} cannot finish, after an earlier error in a component")
        outcome = self._recorder.outcome(transaction)
        self._check_precision(np.array([outcome.start_ns]), np.array([outcome.formula_ns]), transaction)
        return outcome

    def run(self, progress: Progress | None = None) -> Trace:
        while self._machine.advance(_WORK_BETWEEN_REPORTS):
            if progress:
                progress(self._machine.progression.ended / len(self._program.tasks))
        trace = self._recorder.trace()
        self._check_precision(trace.transactions.start_ns, trace.transactions.formula_ns)
        return trace

    def _check_precision(self, start_ns: Floats, formula_ns: Floats, first: int = 0) -> None:
        """Refuse a transaction that is too short for the clock's precision at its start."""
        is_blurred = (formula_ns > 0) & (np.spacing(start_ns) > _MOST_ROUNDING * formula_ns)
        if len(late := np.flatnonzero(is_blurred & (start_ns > _ALWAYS_EXACT_NS))):
            row = first + int(late[0])
            for demand in self._demands:
                if row < len(demand):
                    key = "after" if demand.at_ns[row] < start_ns[late[0]] else "at_ns"
                    raise _too_late(demand, row, key, float(start_ns[late[0]]))
                row -= len(demand)

    def _planned(
        self, demand: Demand, rows: list[int], progress: Progress | None
    ) -> "tuple[Assembler | None, dict[int, dict[str, str]]]":
        """The rows that are planned one by one, and what was chosen for them."""
        if not rows:
            return None, {}
        # Imported here, since a workload of plain transfers needs none of it.
        from aisim_gui.engine.planning.planner import Planner
        from aisim_gui.engine.planning.program_builder import Assembler

        self._planner = self._planner or Planner(self._router, self._components)
        assembler, first = Assembler(self._router.fabric, self._program), len(self)
        problems, faulty_entries, details = Problems(), set(), {}
        for row, entry in zip(rows, demand.entry[rows].tolist(), strict=True):
            if progress:
                progress(0.0)
            if entry not in faulty_entries:
                faulty_entries.add(entry)
                with problems.gathered():
                    job = self._planner.plan(*demand.request(row), demand.id[row])
                    assembler.add(first + row, job)
                    if job.details:
                        details[first + row] = dict(job.details)
                    faulty_entries.remove(entry)
            if assembler.task_count > MAX_STEPS:
                cause = f"this brings the run past {MAX_STEPS:,} transfers and other steps, which is the limit"
                problems.add(demand.request(row)[1].error("", cause), fatal=True)
        problems.raise_if_any()
        return assembler, details

    def _add_dependencies(self, after: Mapping[int, tuple[int, ...]], first: int) -> None:
        """Where many wait for the same many, one gate waits for them all."""
        if not after:
            return
        program, rows = self._program, self._program.transactions.rows
        # By identity, as a generator's tuple may be too long to hash for each of its transactions.
        sharers = Counter(id(parents) for parents in after.values() if len(parents) > 1)
        shared = {id(parents): parents for parents in after.values() if sharers.get(id(parents), 0) > 1}
        gates = dict(zip(shared, program.tasks.extend(len(shared)).tolist(), strict=True))
        children = rows["first_task"][first + np.fromiter(after, dtype=np.int64)]
        gate_of = np.array([gates.get(id(parents), -1) for parents in after.values()])
        gated = gate_of >= 0
        program.edges.extend(int(gated.sum()), earlier=gate_of[gated], later=children[gated])
        groups = [*(parents for parents in after.values() if id(parents) not in gates), *shared.values()]
        later = np.repeat([*children[~gated].tolist(), *gates.values()], list(map(len, groups)))
        earlier = rows["last_task"][np.fromiter(chain.from_iterable(groups), dtype=np.int64)]
        program.edges.extend(len(later), earlier=earlier, later=later)

    def _arrivals(self, tasks: Ints, earliest_ns: Floats) -> Generator[simpy.Event, None, None]:
        """Hands tasks to the machine just ahead of their time, which keeps the queue of events short."""
        environment = self._machine.clock.environment
        for first in range(0, len(tasks), _ARRIVALS_AT_ONCE):
            if (delay := ticks(float(earliest_ns[first])) - 1 - environment.now) > 0:
                yield environment.timeout(delay)
            self._machine.start(tasks[first : first + _ARRIVALS_AT_ONCE].tolist())


def _too_late(demand: Demand, row: int, key: str, start_ns: float) -> InputError:
    written = demand.request(row)[1]
    remedy = "check the sizes and bandwidths before it" if key == "after" else "count times from the start of the run"
    key = "gap_ns" if key == "at_ns" and "gap_ns" in written else key
    cause = (
        f"{quoted(demand.id[row])} would start at {format_time(start_ns)}, too late for the clock to time it exactly"
    )
    return written.error(key, f"{cause}; {remedy}")
