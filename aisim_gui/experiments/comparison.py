"""Comparing two runs, including the operators of a model step or a profiler trace."""

from aisim_gui.analysis.explanations.difference import Difference, difference
from aisim_gui.analysis.result import Result
from aisim_gui.llm.step_source import step_of
from aisim_gui.spec.workload.workload import Workload


def compare(before: Result, before_workload: Workload, after: Result, after_workload: Workload) -> Difference:
    operators_ns = [_operator_times_ns(before, before_workload), _operator_times_ns(after, after_workload)]
    return difference(before, after, operators_ns)


def _operator_times_ns(result: Result, workload: Workload) -> dict[str, float]:
    if result.replay:
        times_ns: dict[str, float] = {}
        for each in result.replay.operators:
            times_ns[each.name] = times_ns.get(each.name, 0.0) + each.simulated_ns
        return times_ns
    if (step := step_of(workload)) is None:
        return {}
    times_ms = step.times(result.trace.transactions, result.position_of).operators_ms
    named = zip(step.operators, times_ms, strict=True)
    return {operator.name.partition("_")[2]: time_ms * 1e6 for operator, time_ms in named if time_ms is not None}
