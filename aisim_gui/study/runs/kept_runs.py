"""The list of runs that the user keeps for comparison."""

from collections.abc import Iterable

from aisim_gui.analysis.footprint import Footprint
from aisim_gui.events import Event
from aisim_gui.experiments.kept_run import AS_OPENED, KeptRun

MAX_KEPT_BYTES = 300 * 10**6


class KeptRuns:
    """`baseline` is the kept run that the latest run is compared with."""

    def __init__(self) -> None:
        self.changed = Event()
        self.runs: list[KeptRun] = []
        self.baseline: KeptRun | None = None

    def keep(self, run: KeptRun) -> None:
        """Add a run, replacing any of the same name, and make it the baseline.

        The automatic "as opened" run does not displace a run of the same workload that the user kept.
        """
        others = [each for each in self.runs if each.name != run.name]
        alike = [each for each in others if each.revision.workload.name == run.revision.workload.name]
        self.replace_all([*others, run], alike[-1] if alike and run.name == AS_OPENED else run)

    def replace_all(self, runs: Iterable[KeptRun], baseline: KeptRun | None) -> None:
        self.runs = list(runs)
        self.choose(baseline)

    def choose(self, run: KeptRun | None) -> None:
        self.baseline = run
        self.make_room()
        self.changed.announce()

    def make_room(self, needed: KeptRun | None = None) -> None:
        """Drop the oldest results until the rest fit in memory. Those of the baseline and of `needed` always stay."""
        footprint, in_use = Footprint(), (self.baseline, needed)
        for run in (*in_use, *reversed(self.runs)):
            if run and run.result:
                footprint.add(run.result)
                if footprint.nbytes > MAX_KEPT_BYTES and run not in in_use:
                    run.result = None

    def forget_baseline(self) -> None:
        others = [run for run in self.runs if run is not self.baseline]
        self.replace_all(others, others[-1] if others else None)
