"""A run: transactions are added, start when their time and dependencies allow, and end as outcomes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from aisim_gui.engine.components import Component, components_of
from aisim_gui.engine.machine import Activity, Machine, Strand
from aisim_gui.engine.planning import Planner
from aisim_gui.engine.recorder import Outcome
from aisim_gui.engine.steps import Job, Send, zero_load_ns
from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.routing import Route, Router
from aisim_gui.spec.errors import Problems
from aisim_gui.spec.requests import Barrier, KernelLaunch
from aisim_gui.spec.workload import Transaction

# Told the fraction done, often. It may raise, to stop the run.
Progress = Callable[[float], None]

_EVENTS_BETWEEN_REPORTS = 64
# Shorter waits are the rounding of floats, not something that happened.
_NOISE_NS = 1e-9


@dataclass(slots=True)
class _Gate:
    """Transactions that wait for the same others."""

    unfinished: int
    cleared_ns: float
    held: list[int] = field(default_factory=list)


class Simulation:
    def __init__(self, router: Router, component_overrides: Mapping[str, type[Component]] | None = None) -> None:
        components = components_of(router.fabric.nodes, component_overrides or {})
        self.outcomes: list[Outcome | None] = []
        self._router = router
        self._planner = Planner(router, components)
        self._machine = Machine(router.fabric, components)
        self._jobs: list[tuple[Transaction, Job, float]] = []
        self._gates_behind: dict[int, list[_Gate]] = {}
        self._finished = 0

    def add(
        self, transactions: Sequence[Transaction], not_before_ns: float = 0.0, progress: Progress | None = None
    ) -> None:
        """Add all of them or, if one cannot run on this topology, none."""
        problems, jobs, faulty_entries = Problems(), [], set()
        for transaction in transactions:
            if progress:
                progress(0.0)
            if transaction.entry not in faulty_entries:
                faulty_entries.add(transaction.entry)
                with problems.gathered():
                    job = self._planner.plan(transaction.request, transaction.written, transaction.id)
                    jobs.append((transaction, job, max(transaction.request.at_ns, not_before_ns)))
                    faulty_entries.remove(transaction.entry)
        problems.raise_if_any()
        first = len(self._jobs)
        self._jobs += jobs
        self.outcomes += [None] * len(jobs)
        # A generator's transactions share one tuple, which may be too long to hash for each of them.
        gates: dict[int, _Gate] = {}
        for order, transaction in enumerate(transactions, start=first):
            if id(transaction.after) not in gates:
                gates[id(transaction.after)] = self._gate(transaction.after)
            gate = gates[id(transaction.after)]
            if gate.unfinished:
                gate.held.append(order)
            else:
                self._start(order, gate.cleared_ns)

    def run_until_done(self, order: int) -> Outcome:
        while (outcome := self.outcomes[order]) is None:
            if self._machine.clock.idle:
                raise RuntimeError(f"{self._jobs[order][0].id} cannot finish, after an earlier error in a component")
            self._machine.clock.step()
        return outcome

    def run(self, progress: Progress | None = None) -> Trace:
        clock, events = self._machine.clock, 0
        while not clock.idle:
            clock.step()
            events += 1
            if progress and events % _EVENTS_BETWEEN_REPORTS == 0:
                progress(self._finished / len(self._jobs))
        outcomes = [self.run_until_done(order) for order in range(len(self._jobs))]
        return self._machine.recorder.trace(outcomes, self._machine.sharing)

    def _gate(self, parents: tuple[int, ...]) -> _Gate:
        gate = _Gate(0, 0.0)
        for parent in parents:
            if outcome := self.outcomes[parent]:
                gate.cleared_ns = max(gate.cleared_ns, outcome.end_ns)
            else:
                gate.unfinished += 1
                self._gates_behind.setdefault(parent, []).append(gate)
        return gate

    def _start(self, order: int, cleared_ns: float) -> None:
        transaction, _, earliest_ns = self._jobs[order]
        clock, start_ns = self._machine.clock, max(cleared_ns + transaction.request.delay_ns, earliest_ns)

        def begin(_: object) -> None:
            clock.process(self._life(order, start_ns))

        clock.at(start_ns, order).callbacks.append(begin)

    def _life(self, order: int, start_ns: float) -> Activity:
        transaction, job, _ = self._jobs[order]
        strand = Strand(order, start_ns)
        yield from self._machine.perform(job.step, strand)
        formula_ns = zero_load_ns(job.step, self._router.fabric.head_ns)
        waits = _charged_waits(strand.waits, shortfall_ns=formula_ns - strand.zero_load_ns)
        self.outcomes[order] = Outcome(
            id=transaction.id,
            type=transaction.request.type,
            entry=transaction.entry,
            nbytes=job.nbytes,
            start_ns=start_ns,
            end_ns=strand.now_ns,
            # The same as end − start, but that loses digits late in a long run.
            total_ns=formula_ns + sum(wait_ns for _, wait_ns in waits),
            formula_ns=formula_ns,
            pe_exec_ns=strand.pe_exec_ns if isinstance(transaction.request, KernelLaunch) else None,
            path=job.path or self._critical_route(strand),
            waits=waits,
            critical_legs=[leg for leg, _ in strand.legs],
            measured_span_ns=(transaction.request.measured_start_ns, transaction.request.measured_end_ns),
            details=job.details,
        )
        if isinstance(transaction.request, Barrier) and transaction.after:
            awaited = {parent: outcome for parent in transaction.after if (outcome := self.outcomes[parent])}
            self._machine.recorder.add_barrier(order, job.path.places[0] if job.path else -1, awaited)
        self._finished += 1
        for gate in self._gates_behind.pop(order, ()):
            gate.unfinished -= 1
            gate.cleared_ns = max(gate.cleared_ns, strand.now_ns)
            if not gate.unfinished:
                for child in gate.held:
                    self._start(child, gate.cleared_ns)

    def _critical_route(self, strand: Strand) -> Route | None:
        """For a launch, the way in to the PE that held it up. Otherwise the route of the transfer that ended last."""
        sends = [step for _, step in strand.legs if isinstance(step, Send)]
        if stops := [send.route.places[-1] for send in sends if send.role == "launch"]:
            return self._router.through(stops)
        return sends[-1].route if sends else None


def _charged_waits(waits: list[tuple[int, float]], shortfall_ns: float) -> list[tuple[int, float]]:
    """The critical path's waits by place. What that path falls short of the formula comes off the earliest."""
    by_place: dict[int, float] = {}
    for place, wait_ns in waits:
        excused_ns = min(wait_ns, max(shortfall_ns, 0.0))
        shortfall_ns -= excused_ns
        if wait_ns - excused_ns > _NOISE_NS:
            by_place[place] = by_place.get(place, 0.0) + wait_ns - excused_ns
    return list(by_place.items())
