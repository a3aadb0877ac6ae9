"""What a user has open: a chip, a workload with its history, and the latest run."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from aisim_gui.analysis.result import Result
from aisim_gui.spec.bundled import bundled
from aisim_gui.spec.documents import dump_yaml, write_text
from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.spec.requests import as_record
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.topology import with_format
from aisim_gui.spec.workload import Workload
from aisim_gui.spec.workload_files import save_workload
from aisim_gui.study.chip import Chip
from aisim_gui.study.errand import Errand, Refused
from aisim_gui.study.events import Event
from aisim_gui.study.jobs import Finished, run_workload
from aisim_gui.study.loading import Corrections
from aisim_gui.study.opening import Draft, Loaded, OpenChip, Opened, read_again, read_files, replay
from aisim_gui.study.options import Options
from aisim_gui.study.selection import Selection
from aisim_gui.study.stamps import Stamp, stamp_of
from aisim_gui.study.step_opening import read_step
from aisim_gui.study.worker import Job, Runner

_UNDO_STEPS = 200


class Session:
    """Reading and running are the worker's jobs, and show here once they end. What goes wrong is in `problems`.

    When a change turns out not to run, it stays to be mended, and the last good view stays up beside the problem.
    """

    def __init__(self, runner: Runner, closed_loop: bool = False) -> None:
        self.runner = runner
        self.closed_loop = closed_loop
        self.selection = Selection()
        self.chip: Chip | None = None
        self.draft = Draft(Workload())
        self.result: Result | None = None
        self.headline = ""
        self.problems: tuple[Problem, ...] = ()
        self.opened: Opened = []  # what each of the files last opened turned out to be
        self.chip_changed, self.workload_changed, self.result_changed = Event(), Event(), Event()
        self.status_changed, self.files_opened = Event(), Event()
        # Called, on any thread, when `collect` has something to do.
        self.on_job_ended: Callable[[], object] = lambda: None
        # Asked before a workload that has been read takes the place of one with unsaved edits.
        self.may_discard: Callable[[], bool] = lambda: True
        self._errands: list[Errand] = []
        self._reading, self._run = self.new_errand(), self.new_errand()
        self._ran: Workload | None = None
        self._next_chip: Chip | None = None  # read from disk, and shown once the workload has run on it
        self._stamps: dict[Path, Stamp] = {}
        self._to_select: str | None = None

    @property
    def job(self) -> Job[Any] | None:
        """The reading or the run that is going on."""
        return self._reading.job or self._run.job

    @property
    def running(self) -> bool:
        return self.job is not None

    @property
    def reading(self) -> bool:
        return self._reading.job is not None

    @property
    def result_is_current(self) -> bool:
        return self.result is not None and self._ran is self.draft.workload and self._next_chip is None

    def changed_on_disk(self) -> dict[Path, Stamp]:
        """The open files that another program has changed since they were read or saved."""
        paths = [path for path in (self.chip and self.chip.path, self.draft.path) if path]
        return {path: stamp for path in paths if (stamp := stamp_of(path)) != self._stamps.get(path)}

    def new_errand(self) -> Errand:
        """One that `collect` sees to."""
        self._errands.append(Errand(lambda: self.on_job_ended()))
        return self._errands[-1]

    def open(self, files: Sequence[str | Path], options: Options | None = None) -> None:
        """Open files of any kind together. If one is bad, nothing changes.

        With no chip open and none among the files, the default example opens too.
        """
        current = OpenChip.of(chip) if (chip := self._next_chip or self.chip) else None
        job = self.runner.submit(read_files, files, options or Options(), current, self.closed_loop)
        self._read(job, self._take_files)

    def reload(
        self, gpus: int | None = None, assume: Corrections | None = None, refused: Refused | None = None
    ) -> None:
        """Read the chip's file again, and the workload's unless it has unsaved edits.

        `gpus` resizes a system, and `assume` replaces the corrections to an import. `refused` gets any problems.
        """
        if self.chip is None:
            return
        options, draft = (self._next_chip or self.chip).options, self.draft
        options = replace(options, gpus=gpus or options.gpus, assume=options.assume if assume is None else assume)
        is_example = draft.path in bundled("workload").values()
        is_outdated = draft.capture or draft.path in self.changed_on_disk() or (gpus == 1 and is_example)
        workload_path = draft.path if is_outdated and not draft.unsaved else None
        revised = not gpus and assume is None
        job = self.runner.submit(read_again, self.chip.path, options, workload_path, revised, self.closed_loop)
        self._read(job, self._take_reloaded, refused)

    def open_step(self, request: StepRequest, settings: GraphSettings, on_open_chip: bool, background: bool) -> None:
        """Make a model step the workload. With `background`, the present one stays beside it, less any earlier step."""
        chip, draft = self.chip if on_open_chip else None, self.draft
        others = None if not background else draft.step.background if draft.step else draft.workload
        job = self.runner.submit(
            read_step, request, settings, chip, others, self.closed_loop, shared=[chip] if chip else ()
        )
        self._read(job, self._take_files)

    def set_closed_loop(self, closed_loop: bool) -> None:
        """How captures are replayed. One that is open is replayed afresh, without its edits."""
        if (capture := self.draft.capture) and self.chip:
            job = self.runner.submit(replay, self.draft.path, capture, self.chip.topology, closed_loop)
            self._read(job, self._take_files)
        else:
            self.closed_loop = closed_loop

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
        if (draft := self.draft).earlier:
            later = (*draft.later, draft.workload)
            self._set_draft(replace(draft, workload=draft.earlier[-1], earlier=draft.earlier[:-1], later=later))

    def redo(self) -> None:
        if (draft := self.draft).later:
            earlier = (*draft.earlier, draft.workload)
            self._set_draft(replace(draft, workload=draft.later[-1], earlier=earlier, later=draft.later[:-1]))

    def save(self, path: Path) -> None:
        if self.draft.capture and self.draft.path and path.resolve() == self.draft.path.resolve():
            cause = f"is the {self.draft.capture.format_name} that was opened; save under another name"
            raise InputError(Problem(str(path), 0, "", cause))
        save_workload(
            replace(
                self.draft.workload, topology=self._chip_name_from(path), gpus=self.chip.gpus if self.chip else None
            ),
            path,
        )
        self._stamps[path] = stamp_of(path)
        self.draft = replace(self.draft, path=path, on_disk=self.draft.workload, capture=None)
        self.workload_changed.announce()

    def save_topology(self, path: Path) -> None:
        """Write the chip in our flat form, whatever it was opened from."""
        if self.chip is not None:
            write_text(path, dump_yaml(with_format(self.chip.topology.flat_form())))

    def run(self) -> None:
        """A run that is still going is stopped."""
        if chip := self._next_chip or self.chip:
            self._run.stop()
            self.problems, workload = (), self.draft.workload
            job = self.runner.submit(run_workload, chip, workload, shared=(chip, workload))
            self._run.follow(job, partial(self._take_run, workload), self.report)
            self.status_changed.announce()

    def cancel(self) -> None:
        """Stop the job that `job` gives."""
        (self._reading if self.reading else self._run).stop()
        self.status_changed.announce()

    def collect(self) -> None:
        """Take in the jobs that have ended."""
        for errand in self._errands:
            errand.collect()

    def report(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        self.status_changed.announce()

    def _read(self, job: Job[Loaded], take: Callable[[Loaded], None], refused: Refused | None = None) -> None:
        def take_and_announce(loaded: Loaded) -> None:
            take(loaded)
            self.status_changed.announce()

        def refuse(problems: Sequence[Problem]) -> None:
            (refused or self.report)(problems)
            self.status_changed.announce()

        self._reading.follow(job, take_and_announce, refuse)
        self.status_changed.announce()

    def _take_files(self, loaded: Loaded) -> None:
        if loaded.draft is None or self.may_discard():
            self._take(loaded)
            self.opened = loaded.opened
            self.files_opened.announce()

    def _take_reloaded(self, loaded: Loaded) -> None:
        if loaded.draft and self.draft.unsaved:  # edited while it was being read
            loaded.draft = None
            loaded.stamps = {path: stamp for path, stamp in loaded.stamps.items() if path != self.draft.path}
        self._take(loaded)

    def _take(self, loaded: Loaded) -> None:
        self.closed_loop = loaded.closed_loop
        self._stamps |= loaded.stamps
        if loaded.chip and loaded.revised and self.result:
            self._next_chip = loaded.chip
        elif loaded.chip:
            self._set_chip(loaded.chip)
            self.result_changed.announce()
        if loaded.draft and self.selection.operator:
            self.selection.select()
        if loaded.chip or loaded.draft:
            self._to_select = None
            self._set_draft(loaded.draft or self.draft)

    def _take_run(self, workload: Workload, finished: Finished) -> None:
        to_select, self._to_select = self._to_select, None
        if self._next_chip is not None:
            to_select = to_select or self.selection.transaction
            self._set_chip(self._next_chip)
        self.result, self.headline, self._ran = finished.result, finished.headline, workload
        self.result_changed.announce()
        candidates = (to_select, f"{to_select}.0") if to_select else ()
        if name := next((name for name in candidates if name in finished.result.position_of), None):
            self.selection.select(transaction=name)
        elif self.selection.transaction is not None and self.selection.transaction not in finished.result.position_of:
            self.selection.select()
        self.status_changed.announce()

    def _edit(self, workload: Workload, select: str | None = None) -> None:
        draft, self._to_select = self.draft, select
        self._set_draft(
            replace(draft, workload=workload, earlier=(*draft.earlier, draft.workload)[-_UNDO_STEPS:], later=())
        )

    def _set_chip(self, chip: Chip) -> None:
        self.selection.select()
        self.selection.set_window(None)
        self.chip, self.result, self._next_chip = chip, None, None
        self.chip_changed.announce()

    def _set_draft(self, draft: Draft) -> None:
        self.draft = draft
        self.run()
        self.workload_changed.announce()

    def _chip_name_from(self, workload_path: Path) -> str:
        if self.chip is None:
            return ""
        if self.chip.path in bundled("topology", "system").values():
            return self.chip.path.stem
        try:
            return Path(os.path.relpath(self.chip.path.resolve(), workload_path.resolve().parent)).as_posix()
        except ValueError:  # on another drive
            return str(self.chip.path.resolve())
