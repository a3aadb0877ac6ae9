"""Finding advice by experiment: relieve each leading bottleneck in turn, and run the workload again."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.analysis.explanations.bound import bound_of
from aisim_gui.analysis.explanations.resources import CriticalPath, Resource
from aisim_gui.analysis.metrics.critical_path import critical_chain
from aisim_gui.analysis.metrics.summary import waiting_by_place_ns
from aisim_gui.analysis.replay.bars import Part
from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.engine.trace import Cause
from aisim_gui.experiments.advice.bottlenecks import Bottleneck, bottlenecks_of, spilling_caches
from aisim_gui.experiments.advice.remedies import Remedies, Remedy
from aisim_gui.experiments.advice.replay_remedies import replay_remedies
from aisim_gui.experiments.run import demand_for, run_workload
from aisim_gui.experiments.sweeps.sweep_point import SweepInput
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.llm.step_source import step_source_of
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.workers.worker_process import advance, begin

_MAX_TRIED, _MAX_ADDED = 10, 3
LEAST_GAIN, _CLEAR_GAIN = 0.005, 0.05
# While a change to the leading bottleneck gains less than this, the next one is relieved with it.
_GOOD_GAIN = 0.25
_SAME_GAIN = 1e-4


@dataclass(frozen=True)
class Advice:
    """A change to the chip, and its measured effect. A gain is a fraction of the earlier time, and is negative for a
    loss.

    `moves_to` names the place to which most of the removed waiting moved, if it did.
    """

    title: str
    changes: tuple[str, ...]
    place: str
    makespan_ns: float
    gain: float
    mean_latency_gain: float
    moves_to: str | None
    verdict: str

    @property
    def shortens_run(self) -> bool:
        return self.gain >= LEAST_GAIN


def advise(chip: Chip, workload: Workload, before: Result | None = None) -> list[Advice]:
    """List the changes that helped, ordered by gain in makespan and then in mean latency.

    If none helped, the list has one item with no changes, whose verdict says why. `before` is the unchanged run, if
    the caller has it.
    """
    before = before or run_workload(chip, workload).result
    if not before.makespan_ns:
        return []
    bottlenecks, remedies = bottlenecks_of(before), Remedies(chip)
    candidates = list(_remedies(remedies, bottlenecks))
    candidates[2:2] = filter(None, map(remedies.of_design, spilling_caches(before)))
    candidates[:0] = remedies.of_network(bottlenecks[0].places[0]) if bottlenecks else ()
    if _is_priced_by_chip(workload):
        gpus = next((each.places[0] for each in bottlenecks if each.resource == Resource.COMPUTE), None)
        candidates[:0] = () if gpus is None else remedies.of_gpus(gpus)
    if (routers := before.trace.routers) and (stalled := _most_stalled_place(before)) is not None:
        candidates[:0] = remedies.of_routers(routers, stalled)
    if replay := before.replay:
        # Only the network's remedies can help beside these, and only if the critical path crosses it.
        bottlenecks = [each for each in bottlenecks if each.resource != Resource.COMPUTE]
        bottlenecks *= bool(replay.critical_ns[Part.COMMUNICATION])
        entry_id = workload.entries.id_at(int(before.trace.transactions.entry[replay.replayed.first]))
        candidates = [*replay_remedies(replay, entry_id), *(candidates if bottlenecks else ())]
    wanted = list({each.changes: each for each in candidates}.values())[:_MAX_TRIED]
    trials = _Trials(SweepInput.of(chip.design, workload), before, len(wanted) + _MAX_ADDED)
    begin("Trying each change")
    if bottlenecks and (leading := remedies.of_design(bottlenecks[0]) or remedies.of_places(bottlenecks[0])):
        trials.follow(leading, remedies)
    for remedy in wanted:
        trials.run(remedy)
    if helpful := trials.helpful():
        return helpful
    place = before.fabric.names[bottlenecks[0].places[0]] if bottlenecks else ""
    verdict = trials.fixed_time or f"{bound_of(before)}. No change that was tried gains {LEAST_GAIN:.1%}."
    return [Advice("No change to the chip helps", (), place, before.makespan_ns, 0.0, 0.0, None, verdict)]


def _most_stalled_place(result: Result) -> int | None:
    """Return the place at the root of the most waiting for VCs and credits, if there was any."""
    delays = result.trace.delays
    stalled_ns = np.bincount(delays.place, delays.wait_ns * np.isin(delays.cause, (Cause.VC, Cause.CREDIT)))
    return int(stalled_ns.argmax()) if stalled_ns.any() else None


def _is_priced_by_chip(workload: Workload) -> bool:
    """Whether the workload is a model step whose kernel times depend on the open system's parameters."""
    return (source := step_source_of(workload)) is not None and source.on_own_system


def _remedies(remedies: Remedies, bottlenecks: list[Bottleneck]) -> Iterator[Remedy]:
    for each in bottlenecks:
        yield from filter(None, (remedies.of_places(each), remedies.of_design(each)))


class _Trials:
    """Runs remedies, and records the gain of each."""

    def __init__(self, sweep_input: SweepInput, before: Result, max_trials: int) -> None:
        self._input, self._before, self._max_trials = sweep_input, before, max_trials
        self._tried: dict[frozenset[str], tuple[int, Advice] | None] = {}  # with the number of parts changed

    def run(self, remedy: Remedy) -> tuple[Advice, Result] | None:
        """Run the workload with a remedy. Return None if it was tried already, or cannot be applied."""
        from aisim_gui.engine.simulation import Simulation

        if (changes := frozenset(remedy.changes)) in self._tried:
            return None
        done, self._tried[changes] = len(self._tried), None

        def report(share: float) -> None:  # each report is also a chance to stop for an edit
            advance(min((done + share) / self._max_trials, 1))

        try:
            fabric, workload = self._input.inputs(remedy.changes)
            demand = demand_for(workload, tuple(fabric.topology.nodes), tuple(fabric.topology.memories))
            simulation = Simulation(Router(fabric))
            simulation.add(demand, progress=lambda _: report(0))
            trace = simulation.run(report)
        except InputError:  # such as a parameter that also counts something, or a deadlock
            return None
        chain = critical_chain(trace, demand.after, demand.at_ns)
        after = Result.of(fabric, trace, demand) if demand.replayed else Result(fabric, trace, chain)
        advice = self._measured(remedy, after)
        self._tried[changes] = _parts_changed(self._before.fabric, fabric), advice
        return advice, after

    def follow(self, remedy: Remedy, remedies: Remedies) -> None:
        """Try a remedy. While it gains little, add a remedy for the next bottleneck, which must be nearly as tight."""
        for _ in range(1 + _MAX_ADDED):
            if (trial := self.run(remedy)) is None or trial[0].gain >= _GOOD_GAIN:
                return
            after = trial[1]
            if not ((bound := bound_of(after)) and bound.places and after.fabric.has_shape_of(self._before.fabric)):
                return
            if (further := remedies.of_design(bottlenecks_of(after)[0])) is None:
                return
            remedy += further

    def helpful(self) -> list[Advice]:
        """List the trials worth showing.

        A change is left out if a smaller one gains as much. Of the changes that only cut latency, only the best is
        shown.
        """
        trials = sorted(filter(None, self._tried.values()), key=lambda trial: (trial[0], len(trial[1].changes)))
        tried = [each for _, each in trials if each.gain > -LEAST_GAIN]
        best_latency_gain = max([_CLEAR_GAIN, *(each.mean_latency_gain - _SAME_GAIN for each in tried)])
        listed: list[Advice] = []
        for each in tried:
            # The mean over a trace's kernels and calls is no latency that anyone waits for.
            helps = each.gain >= LEAST_GAIN or (each.mean_latency_gain >= best_latency_gain and not self._before.replay)
            if helps and not any(_is_smaller_and_as_good(other, each) for other in listed):
                listed.append(each)
        return sorted(listed, key=lambda each: (-round(each.gain, 3), -round(each.mean_latency_gain, 4)))

    @cached_property
    def fixed_time(self) -> str:
        """A sentence saying that the workload itself fixes most of the makespan, or "" if it does not."""
        before, path = self._before, CriticalPath(self._before)
        if before.replay:
            return ""
        if (bound := bound_of(before)) and bound.resource not in (Resource.COMPUTE, Resource.START_TIMES, None):
            return ""
        fixed_ns = path.time_ns[Resource.COMPUTE].sum() if self._has_fixed_kernels() else 0.0
        if (share := (fixed_ns + path.idle_ns) / before.makespan_ns) < 0.5:
            return ""
        parts = ("compute_ns", fixed_ns), ("start times", path.idle_ns)
        causes = " and ".join(name for name, part_ns in parts if part_ns >= before.makespan_ns * LEAST_GAIN)
        return f"Its time is fixed by the workload's {causes}: {share:.0%} of the {format_time(before.makespan_ns)}."

    def _has_fixed_kernels(self) -> bool:
        """Whether the critical path has a launch that states its own time."""
        if _is_priced_by_chip(self._input.workload):
            return False
        table, entries = self._before.trace.transactions, self._input.workload.entries
        launches = {int(table.entry[row]) for row in self._before.critical_chain if table.type[row] == "kernel_launch"}
        return any(getattr(entries[entry].spec, "compute_ns", None) is not None for entry in launches)

    def _measured(self, remedy: Remedy, after: Result) -> Advice:
        before = self._before
        old_ns, new_ns = (waiting_by_place_ns(run.fabric, run.trace) for run in (before, after))
        gain = 1 - after.makespan_ns / before.makespan_ns
        means_ns = [float(run.trace.transactions.total_ns.mean()) for run in (before, after)]
        mean_gain = 1 - means_ns[1] / means_ns[0] if means_ns[0] else 0.0
        grown_ns = new_ns - old_ns if len(new_ns) == len(old_ns) else 0 * new_ns
        removed_ns, moves_to = -grown_ns[grown_ns < 0].sum(), None
        if removed_ns > max(old_ns.sum() * _CLEAR_GAIN, 1e-6) and grown_ns[grown_ns > 0].sum() >= removed_ns / 2:
            moves_to = after.fabric.label(int(grown_ns.argmax()))
        if gain < LEAST_GAIN:
            verdict = f"Latency falls, but the run is no shorter. {self.fixed_time or f'{bound_of(after)}.'}"
        elif moves_to and gain < _CLEAR_GAIN and grown_ns.argmax() != old_ns.argmax():
            verdict = f"It only moves the bottleneck to {moves_to}."
        else:
            line = str(bound_of(after))
            verdict = f"Then {line[0].lower()}{line[1:]}."
        place = before.fabric.names[remedy.place]
        return Advice(remedy.title, remedy.changes, place, after.makespan_ns, gain, mean_gain, moves_to, verdict)


def _is_smaller_and_as_good(smaller: Advice, larger: Advice) -> bool:
    """Whether `larger` adds nothing. A change at another place is a real alternative, unless its gains are equal."""
    more = larger.gain - smaller.gain, larger.mean_latency_gain - smaller.mean_latency_gain
    return max(more if smaller.place == larger.place else map(abs, more)) < _SAME_GAIN


def _parts_changed(before: Fabric, after: Fabric) -> int:
    parts = ([*fabric.nodes, *fabric.topology.links] for fabric in (before, after))
    pairs = [(old.spec, new.spec) for old, new in zip(*parts, strict=False)]
    differs = {key: old != new for key, (old, new) in {(id(old), id(new)): (old, new) for old, new in pairs}.items()}
    return int(np.sum([differs[id(old), id(new)] for old, new in pairs]))
