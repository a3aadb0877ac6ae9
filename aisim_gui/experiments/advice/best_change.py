"""The part of a verdict that comes from advice: when to look for the best next change, and how to word it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from aisim_gui.analysis.explanations.difference import format_change
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.units import format_time

if TYPE_CHECKING:
    from aisim_gui.experiments.advice.trials import Advice

# The trials of a run up to this size take a few seconds at most. It is counted, not timed, so that output repeats.
_QUICK_RUN_SIZE = 10_000
_LOAD_CHANGES_PER_LEG, _FLIT_HOPS_PER_LEG = 20, 200


def is_quick_to_advise(result: Result) -> bool:
    """Whether the trials are short enough to start without being asked for."""
    trace = result.trace
    size = len(trace.legs.route) + len(result.fabric.names) + len(trace.loads.place) / _LOAD_CHANGES_PER_LEG
    size += trace.routers.flit_hops / _FLIT_HOPS_PER_LEG if trace.routers else 0
    return size <= _QUICK_RUN_SIZE


def best_change(advice: "Sequence[Advice]") -> "Advice | None":
    """Return the change that shortens the run most, or None if no change that was tried shortens it."""
    return advice[0] if advice and advice[0].shortens_run else None


def best_change_text(advice: "Sequence[Advice]") -> tuple[str, str]:
    """Return the best change and its effect, or else say that there is none, and why."""
    if best := best_change(advice):
        return best.title, f"{format_change(1, 1 - best.gain)}, to {format_time(best.makespan_ns)}"
    title = "No tested change shortens this run"
    if advice and advice[0].changes:
        return title, f"One cuts the mean latency by {advice[0].mean_latency_gain:.0%}: {advice[0].title}."
    return title, advice[0].verdict if advice else "It takes no time."


def best_change_json(advice: "Sequence[Advice] | None") -> dict[str, Any]:
    """Return a verdict's `best_change`, which is null if nothing helps. The key is absent if nothing was tried."""
    if advice is None:
        return {}
    best = best_change(advice)
    return {
        "best_change": best
        and {"title": best.title, "changes": list(best.changes), "makespan_ns": best.makespan_ns, "gain": best.gain}
    }
