"""Each step of each rank, split into compute, exposed communication, host-bound and idle time."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.replay.bars import Bars, Part, covered_ns, merged, parts_of
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.profile import NO_STEP, Profile


@dataclass(frozen=True)
class Steps:
    """`parts_ns[step, rank, part]`, with the ranks in the order of `Profile.traced_ranks`.

    A rank's step ends when all that it launched has ended, and the next begins there. `edges_ns[:, rank]` are the ends.
    """

    names: tuple[str, ...]
    edges_ns: Floats
    parts_ns: Floats

    @classmethod
    def of(cls, profile: Profile, bars: Bars) -> "Steps":
        step, part, rank = profile.operations["step"][bars.row], parts_of(profile)[bars.row], profile.rank[bars.row]
        # Only work on a GPU makes a step. The host's calls before and after count with the nearest one.
        numbers = np.unique(step[part != Part.HOST] if (part != Part.HOST).any() else step)
        position = np.maximum(np.searchsorted(numbers, step, side="right") - 1, 0)
        edges_ns = np.zeros((len(numbers) + 1, len(profile.traced_ranks)))
        column = np.searchsorted(profile.traced_ranks, rank)
        np.maximum.at(edges_ns, (position + 1, column), bars.end_ns)
        edges_ns = np.maximum.accumulate(edges_ns)
        firsts = np.searchsorted(column, np.arange(edges_ns.shape[1] + 1))
        by_rank = [_split(bars, slice(*firsts[at : at + 2]), part, edges_ns[:, at]) for at in range(edges_ns.shape[1])]
        unnumbered = f"before step {numbers[1]}" if len(numbers) > 1 else "whole trace"
        names = tuple(unnumbered if number == NO_STEP else f"step {number}" for number in numbers.tolist())
        return cls(names, edges_ns, np.stack(by_rank, axis=1))


def _split(bars: Bars, own: slice, parts: Ints, edges_ns: Floats) -> Floats:
    """Split one rank's time. An empty GPU is host-bound until its next work has been launched, and idle after that."""
    start_ns, end_ns, part = bars.start_ns[own], bars.end_ns[own], parts[own]
    computes, on_gpu = part == Part.COMPUTE, part != Part.HOST
    compute_ns, busy_ns = (covered_ns(start_ns[each], end_ns[each], edges_ns) for each in (computes, on_gpu))
    resumed_ns, emptied_ns = merged(start_ns[on_gpu], end_ns[on_gpu])
    order = np.argsort(start_ns[on_gpu], kind="stable")
    launched_ns = bars.launched_ns[own][on_gpu][order[np.searchsorted(start_ns[on_gpu][order], resumed_ns)]]
    from_ns = np.append(start_ns.min(), emptied_ns)
    until_ns = np.maximum(np.append(np.minimum(launched_ns, resumed_ns), end_ns.max()), from_ns)
    host_ns = covered_ns(from_ns, until_ns, edges_ns)
    parts_ns = compute_ns, busy_ns - compute_ns, host_ns, np.diff(edges_ns) - busy_ns - host_ns
    return np.maximum(np.column_stack(parts_ns), 0.0).round(6)
