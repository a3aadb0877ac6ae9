"""Comparing a session's present run with the one that it keeps as its baseline."""

from dataclasses import replace
from typing import TYPE_CHECKING

from aisim_gui.analysis.explanations.difference import Difference, difference
from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.design.workload_source import fitted
from aisim_gui.experiments.run import run_workload
from aisim_gui.llm.step_run import StepRun
from aisim_gui.spec.core.errors import Problem
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.history import KeptRun, Revision

if TYPE_CHECKING:
    from aisim_gui.study.session import Session


def compared(before: Result, before_step: StepRun | None, after: Result, after_step: StepRun | None) -> Difference:
    operators_ns: list[dict[str, float]] = []
    for result, step in ((before, before_step), (after, after_step)):
        times_ms = step.times(result.trace.transactions, result.position_of).operators_ms if step else ()
        named = zip(step.operators if step else (), times_ms, strict=True)
        operators_ns.append(
            {each.name.partition("_")[2]: time_ms * 1e6 for each, time_ms in named if time_ms is not None}
        )
    return difference(before, after, operators_ns)


def result_of(revision: Revision) -> Result:
    found, options = revision.design.found(), revision.design.options
    chip = Chip(options.topology_of(found), found if found.kind == "system" else replace(found, document=None), options)
    return run_workload(chip, fitted(revision.workload, chip)).result


class Comparison:
    """Worked out when it is asked for. A baseline from a study runs first, and `session.kept` says when it has."""

    def __init__(self, session: "Session") -> None:
        self._session, self._errand = session, session.new_errand()
        self._running: KeptRun | None = None
        self._latest: tuple[Result, Result, Difference] | None = None

    def difference(self) -> Difference | None:
        session, baseline = self._session, self._session.kept.baseline
        if baseline and baseline.result is None and baseline is not self._running:
            self._running = baseline
            job = session.runner.submit(result_of, baseline.revision)
            self._errand.follow(job, lambda result: self._take(baseline, result), session.report)
        if not (baseline and baseline.result and session.result and session.ran):
            return None
        if self._latest is None or self._latest[:2] != (baseline.result, session.result):
            found = compared(baseline.result, baseline.revision.step, session.result, session.ran.step)
            self._latest = baseline.result, session.result, found
        return self._latest[2]

    def _take(self, run: KeptRun, result: Result) -> None:
        run.result = result
        if abs(result.makespan_ns - run.makespan_ns) > 1e-6 * run.makespan_ns:
            times = (
                f"{format_time(run.makespan_ns, 6)} when it was saved, and takes {format_time(result.makespan_ns, 6)}"
            )
            self._session.report([Problem("", 0, run.name, f"took {times} in this version of aisim")])
        self._session.kept.changed.announce()
