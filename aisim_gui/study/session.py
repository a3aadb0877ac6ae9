"""What a user has open: a chip and a workload, the edits that led to them, and the latest run."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aisim_gui.analysis.explanations.why import Sentence
from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.design.loading import Corrections
from aisim_gui.design.options import Options
from aisim_gui.design.workload_source import fits, with_closed_loop
from aisim_gui.events import Event
from aisim_gui.experiments.run import Finished, run_workload
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.file_store import FileStore
from aisim_gui.study.history import AS_OPENED, History, HistoryEntry, KeptRun, KeptRuns, Revision
from aisim_gui.study.open_workload import OpenWorkload
from aisim_gui.study.opening import Loaded, OpenChip, Opened, fit_to_chip, read_again, read_edited, read_files
from aisim_gui.study.selection import Selection
from aisim_gui.study.step_opening import is_system_of, read_step
from aisim_gui.study.sweep_store import SweepStore
from aisim_gui.workers.latest_job import LatestJob, Refused
from aisim_gui.workers.runner import Job, Runner

if TYPE_CHECKING:
    from aisim_gui.experiments.advice.trials import Advice
    from aisim_gui.experiments.sweeps.sweep import Sweep
    from aisim_gui.study.storage.views import Views
    from aisim_gui.study.storage.writer import Contents

# Both workers may be busy with long jobs, and the window must not freeze until they end.
_CHANGE_PATIENCE_S = 3.0


class Session:
    """Reading and running are the worker's jobs, and show here once they end. What goes wrong is in `problems`.

    When a change turns out not to run, it stays to be mended, and the last good view stays up beside the problem:
    `design` and `draft` are as the user has them, and `chip` and `result` are the last that worked.
    """

    def __init__(self, runner: Runner, closed_loop: bool = False) -> None:
        self.runner = runner
        self.closed_loop = closed_loop
        self.selection, self.history, self.kept, self.disk = Selection(), History(), KeptRuns(), FileStore(self)
        self.design: Design | None = None
        self.chip: Chip | None = None
        self.draft = OpenWorkload(Workload())
        self.result: Result | None = None
        self.ran: Revision | None = None  # what gave the result
        self.sweeps = SweepStore()
        self.advice: tuple[Revision, list[Advice]] | None = None
        self.headline = ""
        self.why: Sentence = ()  # of the whole run
        self.problems: tuple[Problem, ...] = ()
        self.opened: Opened = []  # what each of the files last opened turned out to be
        self.views: Views | None = None  # those of the study last opened
        self.chip_changed, self.design_changed, self.workload_changed = Event(), Event(), Event()
        self.result_changed, self.status_changed, self.files_opened = Event(), Event(), Event()
        # Called, on any thread, when `collect` has something to do.
        self.on_job_ended: Callable[[], object] = lambda: None
        # Asked before files that have been read take the place of unsaved work.
        self.may_discard: Callable[[], bool] = lambda: True
        self._errands: list[LatestJob] = []
        self._reading, self._run = self.new_errand(), self.new_errand()
        self._next_chip: Chip | None = None  # revised, and shown once the workload has run on it
        self._to_select: str | None = None
        self._to_write: list[str] = []
        self._is_as_opened = False

    @property
    def job(self) -> Job[Any] | None:
        """The reading or the run that is going on."""
        return self._reading.job or self._run.job

    @property
    def running(self) -> bool:
        return self.job is not None

    @property
    def has_jobs(self) -> bool:
        """Any at all, such as one for advice."""
        return any(errand.job for errand in self._errands)

    @property
    def reading(self) -> bool:
        return self._reading.job is not None

    @property
    def has_pending_change(self) -> bool:
        return self.reading and bool(self._to_write)

    @property
    def revision(self) -> Revision | None:
        return Revision(self.design, self.draft.workload) if self.design else None

    @property
    def sweep(self) -> "Sweep | None":
        """The sweep that was last asked for, if it has been started on the present inputs."""
        return self.sweeps.of(self.revision)

    @property
    def result_is_current(self) -> bool:
        return self.result is not None and self.ran == self.revision

    def new_errand(self) -> LatestJob:
        """One that `collect` sees to."""
        self._errands.append(LatestJob(lambda: self.on_job_ended()))
        return self._errands[-1]

    def open(self, files: Sequence[str | Path], options: Options | None = None) -> None:
        """Open files of any kind together. If one is bad, nothing changes.

        With no chip open and none among the files, the default example opens too.
        """
        current = OpenChip.of(chip) if (chip := self._next_chip or self.chip) else None
        arguments = files, options or Options(), current, self.closed_loop, self.disk.room_for(files)
        self._read(
            self.runner.submit(read_files, *arguments), partial(self._take_files, partial(self.open, files, options))
        )

    def reload(
        self, gpus: int | None = None, assume: Corrections | None = None, refused: Refused | None = None
    ) -> None:
        """Take in what has changed in the chip's file, and in the workload's unless it has unsaved edits.

        `gpus` resizes a system, and `assume` replaces the corrections to an import. `refused` gets any problems.
        """
        if self.design is None:
            return
        try:
            self._adopt(self.disk.reread(self.design))
        except InputError as error:
            (refused or self.report)(error.problems)
            return
        options, draft = self.design.options, self.draft
        options = replace(options, gpus=gpus or options.gpus, assume=options.assume if assume is None else assume)
        if self.disk.take_changes_of_other_inputs():
            options = replace(options, reloads=options.reloads + 1)
            self.design = replace(self.design, options=replace(self.design.options, reloads=options.reloads))
        is_example = draft.path in bundled("workload").values()
        is_outdated = draft.path in self.disk.changed() or (gpus == 1 and is_example)
        workload_path = draft.path if is_outdated and not draft.unsaved else None
        arguments = replace(self.design, options=options), workload_path, not gpus and assume is None, self.closed_loop
        self._read(self.runner.submit(read_again, *arguments), self._take_reloaded, refused)

    def open_step(self, request: StepRequest, settings: GraphSettings, on_open_chip: bool, background: bool) -> None:
        """Make a model step the workload. With `background`, the present one stays beside it, less any earlier step."""
        chip, draft = self.chip, self.draft
        if chip and not on_open_chip and not is_system_of(chip, request):
            chip = None
        others = None if not background else draft.step.background if draft.step else draft.workload
        arguments = request, settings, chip, not on_open_chip, others, self.closed_loop
        job = self.runner.submit(read_step, *arguments, shared=[chip] if chip else ())
        again = partial(self.open_step, request, settings, on_open_chip, background)
        self._read(job, self._take_step if chip else partial(self._take_files, again))

    def set_closed_loop(self, closed_loop: bool) -> None:
        """Choose how captures are replayed. One that is open is replayed again, with its edits."""
        self.closed_loop, draft = closed_loop, self.draft
        if (revision := self.revision) and (
            workload := with_closed_loop(draft.workload, closed_loop)
        ) is not draft.workload:
            self.history.leave(revision, draft=draft)
            self._is_as_opened = False
            self._set_draft(replace(draft, workload=workload, on_disk=None if draft.unsaved else workload))

    def set(
        self, *changes: str, on: Revision | None = None, refused: Refused | None = None, gesture: object = None
    ) -> None:
        """Change the chip as `--set` does, now or `on` that of a sweep. If one cannot be made, none is.

        The changes of one `gesture`, such as the drag of a slider, are undone together.
        """
        if (base := on or self.revision) is None:
            return
        # Those that are still being written come first.
        figures = {change.rpartition("=")[0] for change in changes}
        earlier = [change for change in self._to_write if change.rpartition("=")[0] not in figures]
        to_write = [*earlier, *changes] if self.reading and on is None else list(changes)
        job = self.runner.submit(read_edited, base.design, to_write, self.closed_loop)
        self._read(job, partial(self._take_edited, base, to_write, gesture), refused, to_write)

    def finish_changes(self) -> None:
        """Wait a little for a change that is still being written into the chip, so that a save has it."""
        if self._to_write and (job := self._reading.job):
            wait([job], _CHANGE_PATIENCE_S)
            self._reading.collect()

    def set_text(self, text: str) -> None:
        if self.design:
            self._adopt(self.design.with_text(text))
            self._build()

    def add(self, keys: dict[str, Any]) -> None:
        """Add an entry, and select it once it has run. Raises InputError."""
        workload = self.draft.workload
        nodes = self.chip.topology.nodes if self.chip else ()
        name = keys.get("id") or workload.unused_id(keys.get("generate") or keys.get("type", "dma"), nodes)
        self._edit(workload.adding(as_record(keys | {"id": name}, "")), select=name)

    def change(self, position: int, keys: dict[str, Any]) -> None:
        workload = self.draft.workload
        self._edit(workload.changing(position, as_record({"id": workload.entries.id_at(position)} | keys, "")))

    def remove(self, positions: Iterable[int]) -> None:
        self._edit(self.draft.workload.removing(positions))

    def undo(self) -> None:
        self._step(self.history.earlier, self.history.later)

    def redo(self) -> None:
        self._step(self.history.later, self.history.earlier)

    def keep_run(self, name: str = "") -> None:
        """Keep the result that is showing, and compare with it from now on."""
        if self.result and self.ran:
            taken = {run.name for run in self.kept.runs}
            names = (f"{self.result.fabric.topology.name}, run {number}" for number in range(1, len(taken) + 2))
            name = name or next(each for each in names if each not in taken)
            self.kept.keep(KeptRun(name, self.ran, self.result.makespan_ns, self.result))

    def run(self) -> None:
        """A run that is still going is stopped."""
        if (chip := self._next_chip or self.chip) and (revision := self.revision):
            self._run.stop()
            if chip.design != revision.design:
                self._build()
                return
            self.problems, inputs = (), (chip, revision.workload)
            if fits(revision.workload, chip.design):
                job = self.runner.submit(run_workload, *inputs, shared=inputs)
                self._run.follow(job, partial(self._take_run, revision), self._refuse_run)
            else:
                fitting = self.runner.submit(fit_to_chip, revision.workload, chip, shared=inputs)
                self._run.follow(fitting, self._take_fitted, self._refuse_run)
            self.status_changed.announce()

    def cancel(self) -> None:
        """Stop the job that `job` gives."""
        (self._reading if self.reading else self._run).stop()
        self.status_changed.announce()

    def collect(self) -> None:
        """Take in the jobs that have ended."""
        for errand in self._errands:
            errand.collect()
        self.sweeps.collect(self.revision)

    def report(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        self.status_changed.announce()

    def _read(
        self,
        job: Job[Loaded],
        take: Callable[[Loaded], None],
        refused: Refused | None = None,
        writes: Sequence[str] = (),
    ) -> None:
        def take_and_announce(loaded: Loaded) -> None:
            take(loaded)
            self.status_changed.announce()

        def refuse(problems: Sequence[Problem]) -> None:
            (refused or self.report)(problems)
            self.status_changed.announce()

        self._to_write = list(writes)
        self._reading.follow(job, take_and_announce, refuse)
        self.status_changed.announce()

    def _build(self) -> None:
        self._run.stop()
        self._read(self.runner.submit(read_again, self.design, None, True, self.closed_loop), self._take)

    def _take_files(self, open_again: Callable[[], None], loaded: Loaded) -> None:
        is_other_chip = loaded.chip is not None and not loaded.revised
        if self.disk.would_lose_work(loaded):
            if not self.may_discard():
                return
            if self.disk.has_saved_over(loaded):
                open_again()
                return
        if is_other_chip:
            self.history = History()
            self.sweeps.clear()
        elif loaded.draft and self.design:
            self.history.keep_only_designs(Revision(self.design, loaded.draft.workload))
        elif loaded.chip and (revision := self.revision):
            self.history.leave(revision)
        if self.result_is_current:  # so any problem was with a file that is not open
            self.problems = ()
        self._is_as_opened = bool(loaded.chip or loaded.draft) and loaded.study is None
        if loaded.study:
            self._take_results(loaded.study)
        self.disk.note_opened(loaded)
        self._take(loaded)
        self.opened, self.views = loaded.opened, loaded.study.views if loaded.study else None
        self.files_opened.announce()

    def _take_results(self, study: "Contents") -> None:
        from aisim_gui.workers.fingerprint import build_fingerprint

        sweep, present = study.sweep, study.present
        self.sweeps.axes, self.kept.runs = study.sweep_axes, study.runs
        if sweep and study.sweep_build == build_fingerprint():
            self.sweeps.keep(sweep, present)
        elif sweep and (study.sweep_build or sweep.revision == present):
            self.sweeps.keep_as_saved(sweep, study.sweep_build, present)
        elif sweep:  # an earlier aisim saved it whatever had changed since, so Undo leads to its inputs
            self.sweeps.keep_as_saved(sweep, "")
            if sweep.revision.design.path == present.design.path:
                self.history.leave(sweep.revision)
        self.kept.choose(study.baseline)

    def _take_step(self, loaded: Loaded) -> None:
        """Undo brings back the workload that the step replaces."""
        if self.disk.would_lose_work(loaded) and not self.may_discard():
            return
        if revision := self.revision:
            self.history.leave(revision, draft=self.draft)
        self._is_as_opened = True
        self._take(replace(loaded, draft=loaded.draft and replace(loaded.draft, in_study=self.draft.in_study)))

    def _take_reloaded(self, loaded: Loaded) -> None:
        if loaded.draft and self.draft.unsaved:  # edited while it was being read
            loaded.draft, loaded.stamps, loaded.digests = None, {}, {}
        if loaded.chip and (revision := self.revision) and loaded.chip.design.options != revision.design.options:
            self.history.leave(revision)
        if loaded.draft and loaded.chip:
            self.history.keep_only_designs(Revision(loaded.chip.design, loaded.draft.workload))
        self._take(loaded)

    def _take_edited(self, base: Revision, changes: Sequence[str], gesture: object, loaded: Loaded) -> None:
        if revision := self.revision:
            self.history.leave(revision, gesture)
        if loaded.chip:
            self.sweeps.note_changes(base, changes, replace(base, design=loaded.chip.design))
        self._is_as_opened = False
        self._take(loaded)

    def _take_fitted(self, workload: Workload) -> None:
        self._set_draft(replace(self.draft, workload=workload))

    def _take(self, loaded: Loaded) -> None:
        self.closed_loop = loaded.closed_loop
        self.disk.note_read(loaded)
        if loaded.chip:
            self.design = loaded.study.present.design if loaded.study else loaded.chip.design
            self.design_changed.announce()
            if loaded.revised and self.result:
                self._next_chip = loaded.chip
            else:
                self._set_chip(loaded.chip)
                self.selection.clear_marks()
                self.result_changed.announce()
        if loaded.draft and self.selection.several:
            self.selection.select()
        if loaded.chip or loaded.draft:
            self._to_select = None
            self._set_draft(loaded.draft or self.draft)

    def _take_run(self, revision: Revision, finished: Finished) -> None:
        to_select, self._to_select = self._to_select, None
        selection, result, selected = self.selection, finished.result, None
        if self._next_chip and self.chip:
            if self._next_chip.floorplan.identity != self.chip.floorplan.identity:
                selected = selection.by_name(self.chip)
            self._set_chip(self._next_chip, keeps_selection=selected is None)
        self.result, self.headline, self.why, self.ran = result, finished.headline, finished.why, revision
        if self._is_as_opened:
            self._is_as_opened = False
            self.keep_run(AS_OPENED)
        self.result_changed.announce()
        candidates = (to_select, f"{to_select}.0") if to_select else ()
        if name := next((name for name in candidates if name in result.position_of), None):
            selection.select(transaction=name)
        elif selected and self.chip:
            selection.select_by_name(self.chip, selected)
        if selection.span_ns or (selection.transaction and selection.transaction not in result.position_of):
            selection.select()
        self.status_changed.announce()

    def _refuse_run(self, problems: Sequence[Problem]) -> None:
        """A failure that cuts a route is no mistake, so the chip shows it, though nothing has run."""
        if self._next_chip and self.chip and self._next_chip.topology.failed != self.chip.topology.failed:
            self._set_chip(self._next_chip)
            self.result_changed.announce()
        self.report(problems)

    def _adopt(self, design: Design) -> None:
        if design != self.design and (revision := self.revision):
            self.history.leave(revision)
            self.design = design
            self.design_changed.announce()

    def _edit(self, workload: Workload, select: str | None = None) -> None:
        if revision := self.revision:
            self.history.leave(revision)
        self._to_select, self._is_as_opened = select, False
        self._set_draft(replace(self.draft, workload=workload))

    def _step(self, source: list[HistoryEntry], other: list[HistoryEntry]) -> None:
        if source and (present := self.revision):
            entry = source.pop()
            other.append(HistoryEntry(present, entry.draft and self.draft))
            self._reading.stop()
            # What has happened on disk since then cannot be undone.
            design, now = entry.revision.design, present.design
            self.design = replace(design, path=now.path, options=replace(design.options, reloads=now.options.reloads))
            self.design_changed.announce()
            draft = replace(entry.draft or self.draft, workload=entry.revision.workload, in_study=self.draft.in_study)
            self.closed_loop = draft.file.closed_loop if draft.file and draft.file.capture else self.closed_loop
            self._set_draft(draft)

    def _set_chip(self, chip: Chip, keeps_selection: bool = False) -> None:
        if not keeps_selection:
            self.selection.select()
        self.selection.set_window(None)
        self.selection.set_playhead(None)
        self.chip, self.result, self._next_chip = chip, None, None
        self.chip_changed.announce()

    def _set_draft(self, draft: OpenWorkload) -> None:
        self.draft = draft
        self.run()
        self.workload_changed.announce()
