"""The changes to try on a profiler trace, for what no link can relieve: its kernels and its host."""

from collections.abc import Iterator

from aisim_gui.analysis.replay.analysis import ReplayAnalysis
from aisim_gui.analysis.replay.bars import Part
from aisim_gui.experiments.advice.remedies import Remedy, RemedyStep
from aisim_gui.spec.workload.changes import WorkloadChange

_SCALES = {Part.COMPUTE: ("kernel_scale", "the kernels"), Part.HOST: ("host_scale", "the host's work")}


def replay_remedies(replay: ReplayAnalysis, entry_id: str) -> Iterator[Remedy]:
    for part, (key, target) in _SCALES.items():
        if replay.critical_ns[part]:
            change = WorkloadChange(entry_id, key, f"{getattr(replay.replayed.settings, key) / 2:g}")
            place = replay.replayed.node[(replay.is_critical & (replay.part == part)).argmax()]
            yield Remedy((RemedyStep("Halve", "the time of", target, (str(change),)),), int(place))
