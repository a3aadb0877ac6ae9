"""The colours, labels and tooltips that the views of a profiler trace share."""

import numpy as np

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.replay.analysis import ReplayAnalysis
from aisim_gui.analysis.replay.bars import Part
from aisim_gui.spec.core.units import format_bytes, format_time
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.theme import Theme


def part_colours(theme: Theme) -> dict[Part, str]:
    phases = theme.phases
    return dict(
        zip(Part, (phases[Phase.COMPUTE], phases[Phase.DRAIN], phases[Phase.OVERHEAD], theme.ghost), strict=True)
    )


def operation_tip(replay: ReplayAnalysis, row: int, *more: str) -> str:
    profile, table, at = replay.profile, replay.table, row + replay.replayed.first
    own = profile.operations[row]
    lane = profile.lanes[own["lane"]]
    size = f" of {format_bytes(own['nbytes'])}" if own["nbytes"] else ""
    recorded = "" if np.isnan(own["duration_ns"]) else f"Recorded {format_time(own['duration_ns'], 4)}"
    return tooltip(
        profile.names[own["name"]],
        f"{table.type[at]}{size}, on rank {lane.rank}, {lane.name}",
        f"Simulated {format_time(table.total_ns[at], 4)}, from {format_time(table.start_ns[at], 4)}",
        recorded + ("" if np.isnan(own["start_ns"]) else f", from {format_time(own['start_ns'], 4)}"),
        "" if replay.part[row] == Part.HOST else f"Source: {replay.source_of(row)}",
        "On the critical path" * bool(replay.is_critical[row]),
        *more,
    )
