"""The results that outlast the latest run: kept runs, advice, sweeps and the table of designs."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.analysis.explanations.difference import Difference
from aisim_gui.design.notes import chip_notes, workload_notes
from aisim_gui.design.revision import Revision
from aisim_gui.experiments.comparison import compare
from aisim_gui.experiments.kept_run import AS_OPENED, KeptRun
from aisim_gui.experiments.run import run_revision
from aisim_gui.spec.core.errors import Problem
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.document.document import Document
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.kept_runs import KeptRuns
from aisim_gui.study.runs.picked_cells import PickedCells
from aisim_gui.study.runs.sweep_store import SweepStore
from aisim_gui.study.runs.table_store import TableStore

if TYPE_CHECKING:
    from aisim_gui.analysis.result import Result
    from aisim_gui.experiments.advice.trials import Advice
    from aisim_gui.experiments.designs.table import DesignTable
    from aisim_gui.experiments.sweeps.sweep import Sweep
    from aisim_gui.study.exports import Findings
    from aisim_gui.study.storage.contents import Contents
    from aisim_gui.study.storage.saved_table import SavedTable


class RunStore:
    """Stores each result with the revision that produced it, and returns it only for an equal revision."""

    def __init__(self, jobs: Jobs, document: Document, runs: RunController) -> None:
        self.kept, self.sweeps = KeptRuns(), SweepStore()
        self.table, self.picked = TableStore(), PickedCells()
        self._jobs, self._document, self._runs = jobs, document, runs
        self._advice: tuple[Revision, list[Advice]] | None = None
        self._last_opening: object = None
        self._baseline_job = jobs.new_slot()
        self._baseline_started: KeptRun | None = None
        self._difference: tuple[Result, Result, Difference] | None = None
        runs.result_changed.connect(self._keep_as_opened)
        document.parameters_edited.connect(self._follow_parameter_edit)
        jobs.collected.connect(lambda: self.sweeps.collect(document.revision))
        jobs.collected.connect(self.table.collect)

    @property
    def sweep(self) -> "Sweep | None":
        """The sweep last asked for, if it has been started on the present revision."""
        return self.sweeps.of(self._document.revision)

    @property
    def design_table(self) -> "DesignTable":
        """The study's designs against its workloads, as far as they have run."""
        listed = self._document.listed
        return self.table.table_of(listed.designs, {name: each.workload for name, each in listed.workloads.items()})

    def saved_table(self) -> "SavedTable | None":
        from aisim_gui.study.storage.saved_table import SavedTable
        from aisim_gui.workers.fingerprint import build_fingerprint

        table = self.design_table
        return SavedTable(table, build_fingerprint(), self.picked.names) if table.cells or self.picked.names else None

    def advice_for(self, revision: Revision | None) -> "list[Advice] | None":
        return self._advice[1] if self._advice and self._advice[0] == revision else None

    def keep_advice(self, revision: Revision, advice: "list[Advice]") -> None:
        self._advice = revision, advice

    def keep_run(self, name: str = "") -> None:
        """Keep the latest run, and make it the baseline."""
        if run := self._runs.latest:
            taken = {kept.name for kept in self.kept.runs}
            names = (f"{run.chip.topology.name}, run {number}" for number in range(1, len(taken) + 2))
            name = name or next(each for each in names if each not in taken)
            self.kept.keep(KeptRun(name, run.revision, run.result.makespan_ns, run.result))

    def compare_with_packets(self) -> None:
        """Make the current flow run the baseline, and run it again on the packet engine."""
        if run := self._runs.current:
            if not (self.kept.baseline and self.kept.baseline.revision == run.revision):
                self.keep_run(f"{run.chip.topology.name}, on flows")
            self._document.set_engine("packets")

    def difference(self, baseline: KeptRun | None = None) -> Difference | None:
        """Compare the latest run with a kept run, by default the baseline.

        A kept run that has no result must run first. Until then this returns None, and `kept.changed` fires afterwards.
        """
        baseline, run = baseline or self.kept.baseline, self._runs.latest
        if baseline and baseline.result is None and baseline is not self._baseline_started:
            self._baseline_started = baseline
            job = self._jobs.runner.submit(run_revision, baseline.revision)
            self._baseline_job.follow(job, partial(self._take_baseline, baseline), self._jobs.report)
        if not (baseline and baseline.result and run):
            return None
        if self._difference is None or self._difference[:2] != (baseline.result, run.result):
            found = compare(baseline.result, baseline.revision.workload, run.result, run.revision.workload)
            self._difference = baseline.result, run.result, found
        return self._difference[2]

    def findings(self) -> "Findings":
        """Gather what a report says about the latest run, and the table of designs."""
        from aisim_gui.study.exports import Findings

        revision = self._runs.latest.revision if self._runs.latest else None
        baseline, sweep = self.kept.baseline, self.sweep if self._runs.current else None
        named = self._document.named
        return Findings(
            revision.workload.name if revision else "",
            tuple(self.advice_for(revision) or ()),
            baseline.name if baseline else "",
            self.difference() if baseline and baseline.revision != revision else None,
            sweep.axes if sweep else (),
            tuple(point for _, point in sorted(sweep.points.items())) if sweep else (),
            table if (table := self.design_table).size > 1 and table.is_complete else None,
            named.notes_on(named.design_name, named.workload_name),
            tuple(self.warnings()),
        )

    def warnings(self) -> list[str]:
        """List the remarks on the open files, such as a key that looks misspelt, or routes that can deadlock."""
        chip, workload = self._runs.chip, self._document.draft.workload
        routers = self._runs.result.trace.routers if self._runs.result else None
        notes = [*(chip_notes(chip.input_file, chip.options) if chip else ()), *workload_notes(workload)]
        return [*notes, routers.warning] if routers and routers.warning else notes

    def restore(self, study: "Contents") -> None:
        """Adopt the kept runs, the sweep and the table of designs of a study file."""
        from aisim_gui.workers.fingerprint import build_fingerprint

        sweep, present = study.sweep, study.present
        self.sweeps.ask_for(study.sweep_axes)
        if sweep and study.sweep_build == build_fingerprint():
            self.sweeps.keep(sweep, present)
        elif sweep and (study.sweep_build or sweep.revision == present):
            self.sweeps.keep_as_saved(sweep, study.sweep_build, present)
        elif sweep:  # it is of other inputs, which Undo leads to
            self.sweeps.keep_as_saved(sweep, "")
        self.kept.replace_all(study.runs, study.baseline)
        self.table.restore(study)
        self.picked.replace_all(study.table.picked if study.table else ())

    def follow_move(self, old: Path, new: Path) -> None:
        """Keep every result valid after the design's file is saved under a new name."""

        def moved(revision: Revision) -> Revision:
            is_moved = revision.design.path == old
            return replace(revision, design=replace(revision.design, path=new)) if is_moved else revision

        for run in self.kept.runs:
            run.revision = moved(run.revision)
        self.sweeps.follow_move(moved)
        if self._advice:
            self._advice = moved(self._advice[0]), self._advice[1]

    def _keep_as_opened(self) -> None:
        opening = self._document.opening
        if self._runs.latest and opening and opening is not self._last_opening:
            self._last_opening = opening
            self.keep_run(AS_OPENED)

    def _follow_parameter_edit(self) -> None:
        if edit := self._document.last_parameter_edit:
            self.sweeps.note_changes(edit.before, edit.changes, edit.after)

    def _take_baseline(self, kept: KeptRun, result: "Result") -> None:
        kept.result, self._baseline_started = result, None
        self.kept.make_room(kept)
        if abs(result.makespan_ns - kept.makespan_ns) > 1e-6 * kept.makespan_ns:
            then, now = format_time(kept.makespan_ns, 6), format_time(result.makespan_ns, 6)
            cause = f"took {then} when it was saved, and takes {now} in this version of aisim"
            self._jobs.report([Problem("", 0, kept.name, cause)])
        self.kept.changed.announce()
