"""The inspector's sections on the replay of a profiler trace."""

import numpy as np

from aisim_gui.analysis.explanations.sentences import format_share
from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.replay.analysis import ReplayAnalysis
from aisim_gui.analysis.replay.bars import PART_NAMES
from aisim_gui.spec.profile import Kind
from aisim_gui.viewmodel.inspector.facts import Fact, precise_time

_PHASES = Phase.COMPUTE, Phase.DRAIN, Phase.OVERHEAD, None  # by Part


def replay_sections(replay: ReplayAnalysis) -> dict[str, list[Fact]]:
    parts_ns = replay.steps.parts_ns.sum(axis=0).mean(axis=0)
    return {
        "A GPU's time": [
            Fact(name.capitalize(), precise_time(time_ns), format_share(time_ns / parts_ns.sum()), phase=phase)
            for name, time_ns, phase in zip(PART_NAMES, parts_ns, _PHASES, strict=True)
            if time_ns
        ],
        "Longest on the critical path": [
            Fact(each.name, precise_time(each.critical_ns))
            for each in sorted(replay.operators, key=lambda each: -each.critical_ns)[:3]
            if each.critical_ns
        ],
    }


def recorded_section(replay: ReplayAnalysis | None, transaction: int) -> dict[str, list[Fact]]:
    if replay is None or (row := replay.row_of(transaction)) is None:
        return {}
    own = replay.profile.operations[row]
    lane = replay.profile.lanes[own["lane"]]
    facts = [Fact(f"Rank {lane.rank}", lane.name)]
    times_ns = {
        "Took": own["duration_ns"],
        "Start": own["start_ns"],
        "Unexplained wait": own["unexplained_ns"] or np.nan,
    }
    facts += [Fact(name, precise_time(time_ns)) for name, time_ns in times_ns.items() if not np.isnan(time_ns)]
    if own["kind"] == Kind.KERNEL and own["detail"] >= 0:
        batch, *sides, _ = replay.profile.gemms[own["detail"]]
        facts.append(Fact("GEMM", "×".join(map(str, sides)), f"batch of {batch:,}" * (batch > 1)))
    return {"In the trace": facts}
