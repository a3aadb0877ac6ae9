"""Opening, reloading and saving the document's files."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.design.design import Design
from aisim_gui.design.loading import Corrections
from aisim_gui.design.merging import merged
from aisim_gui.design.options import Options
from aisim_gui.design.replay.source import profile_source_of
from aisim_gui.design.workload_source import FileSource
from aisim_gui.events import Event
from aisim_gui.formats.readers import CHIP_KINDS, is_study
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import dump_yaml, read_bytes
from aisim_gui.spec.files.stamps import Stamp, stamp_of
from aisim_gui.spec.files.writing import is_same_file, name_from, real_path, refuse_to_replace
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.topology.topology import with_format
from aisim_gui.spec.workload.saving import workload_bytes
from aisim_gui.study.document.document import Document
from aisim_gui.study.document.opening import Loaded, OpenChip, Opened, read_again, read_files
from aisim_gui.study.document.step_opening import is_system_of, read_kv_transfer, read_step
from aisim_gui.study.files.system_files import (
    files_behind,
    measured_parameters_record,
    save_system_copy,
    step_header_for,
)
from aisim_gui.study.files.tracker import FileTracker
from aisim_gui.study.files.unsaved import Unsaved
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore
from aisim_gui.workers.latest_job import Refused

if TYPE_CHECKING:
    from aisim_gui.serving.served import Served
    from aisim_gui.study.storage.contents import Contents
    from aisim_gui.study.storage.views import Views

_MERGE_CONFLICT = (
    "was changed by another program on lines that you have edited too. Your version stays; save it under another name"
)


@dataclass(frozen=True)
class Origin:
    """The study that unsaved work belongs to. A save asks first if the file no longer has this `digest`."""

    path: Path
    digest: bytes


@dataclass(frozen=True)
class _Copy:
    """A design that was saved somewhere other than its own file."""

    design: Design
    path: Path
    is_flat: bool


class FileStore:
    """Moves files into and out of the document. Every save goes through `_write`, which protects the other open files.

    `opened` lists the kind and path of the files last opened. `views` is the view state of the study last opened.
    """

    def __init__(self, jobs: Jobs, document: Document, runs: RunController, results: RunStore) -> None:
        self.tracker, self.unsaved = FileTracker(), Unsaved(document, results)
        self.study_path: Path | None = None
        self.opened: Opened = []
        self.views: Views | None = None
        self.files_opened, self.study_closed = Event(), Event()
        self._jobs, self._document, self._runs, self._results = jobs, document, runs, results
        self._may_discard: Callable[[], bool] = lambda: True
        self.recovery_path: Path | None = None
        self._recovery_origin: Origin | None = None
        self._side_files: set[Path] = set()  # models, logs and the like
        self._chip_files: dict[Path, bytes] = {}  # the content of each, as last read or written
        self._copy: _Copy | None = None
        self._watched: tuple[object, list[Path]] = None, []

    def ask_before_discarding(self, may_discard: Callable[[], bool]) -> None:
        """Set the callback that decides whether opened files may replace unsaved work."""
        self._may_discard = may_discard

    def open(
        self,
        files: Sequence[str | Path],
        options: Options | None = None,
        joins: bool | None = None,
        refused: Refused | None = None,
    ) -> None:
        """Open files of any kind together. If one is bad, nothing changes.

        With no chip open and none among the files, the default example opens too. If `joins`, chips and workloads
        are added to the study's named ones. By default they join a study that has any.
        """
        document = self._document
        is_leaving_study = joins is False and bool(document.named)
        current = OpenChip.of(document.chip) if document.chip and not is_leaving_study else None
        folder = self.tracker.temporary_folder if any(map(is_study, files)) else None
        is_joining, given = bool(document.named) if joins is None else joins, options or Options()
        given = replace(given, engine=given.engine or document.chosen_engine) if is_joining else given
        ranks = traced.profile.least_ranks if (traced := profile_source_of(document.draft.workload)) else 0
        arguments = files, given, current, document.closed_loop, folder, is_joining, ranks
        job = self._jobs.runner.submit(read_files, *arguments)
        document.load(job, partial(self._take_opened, partial(self.open, files, options, joins)), refused)

    def close_study(self) -> None:
        """Leave the study, with its kept runs, for the default example."""

        def take(loaded: Loaded) -> None:
            if self._may_discard():
                self._results.kept.replace_all((), None)
                self._adopt(loaded)
                self.unsaved.note_results_saved()
                self.study_closed.announce()

        job = self._jobs.runner.submit(read_files, (), Options(), None, self._document.closed_loop, None)
        self._document.load(job, take)

    @property
    def origin(self) -> Origin | None:
        path = self.study_path
        return Origin(path.absolute(), self.tracker.known_digest(path)) if path else None

    def use_views(self, views: "Views") -> None:
        self.views = views

    def open_recovered(self, path: Path, origin: Origin | None) -> None:
        """Open a recovery copy as unsaved work, which belongs to the study `origin` if there is one."""
        self.recovery_path, self._recovery_origin = path, origin
        self.open([path])

    def open_step(self, request: StepRequest, settings: GraphSettings, on_open_chip: bool, background: bool) -> None:
        """Make a model step the workload. With `background`, the present workload runs beside it, less any old step."""
        chip, draft = self._runs.chip, self._document.draft
        if chip and not on_open_chip and not is_system_of(chip, request):
            chip = None
        others = None if not background else draft.step.background if draft.step else draft.workload
        arguments = request, settings, chip, not on_open_chip, others, self._document.closed_loop
        job = self._jobs.runner.submit(read_step, *arguments, shared=[chip] if chip else ())
        again = partial(self.open_step, request, settings, on_open_chip, background)
        self._document.load(job, self._take_step if chip else partial(self._take_step_and_system, again))

    def open_kv_transfer(self, served: "Served", request: int) -> None:
        """Make a request's KV transfer the workload, on the system that served it."""
        chip = self._runs.chip if self._runs.chip and is_system_of(self._runs.chip, served.asked) else None
        arguments = served, request, chip, self._document.closed_loop
        job = self._jobs.runner.submit(read_kv_transfer, *arguments, shared=[served, chip] if chip else [served])
        again = partial(self.open_kv_transfer, served, request)
        self._document.load(job, self._take_step if chip else partial(self._take_step_and_system, again))

    def reload(
        self, gpus: int | None = None, assume: Corrections | None = None, refused: Refused | None = None
    ) -> None:
        """Merge changes on disk into the design, and reload the workload unless it has unsaved edits.

        `gpus` resizes a system, and `assume` replaces the corrections to an import. `refused` receives any problems.
        """
        document = self._document
        if document.design is None:
            return
        try:
            document.replace_design(design := self._merged_with_disk(document.design))
        except InputError as error:
            (refused or self._jobs.report)(error.problems)
            return
        if changes := self.tracker.changed(self._other_inputs()):
            self.tracker.note_read(changes)
            design = replace(design, options=replace(design.options, reloads=design.options.reloads + 1))
            document.note_design_on_disk(design)
        options, draft = design.options, document.draft
        options = replace(options, gpus=gpus or options.gpus, assume=options.assume if assume is None else assume)
        is_example = draft.path in bundled("workload").values()
        is_outdated = draft.path in self.changed() or (gpus == 1 and is_example)
        workload_path = draft.path if is_outdated and not draft.unsaved else None
        is_revision = not gpus and assume is None
        arguments = replace(design, options=options), workload_path, is_revision, document.closed_loop
        document.load(self._jobs.runner.submit(read_again, *arguments), self._take_reloaded, refused)

    def changed(self) -> dict[Path, Stamp]:
        """Return the inputs that another program has changed since they were read or saved."""
        return self.tracker.changed(self._inputs())

    def refuse_to_replace_open_files(self, path: Path, but: Path | None = None) -> None:
        named = self._document.named
        listed = *(design.path for design in named.designs.values()), *(each.path for each in named.workloads.values())
        files = *self._inputs(), *listed, self.study_path, *self._side_files
        refuse_to_replace(path, *(file for file in files if file != but))

    def save_workload(self, path: Path, agree_to: Callable[[Sequence[str]], None] | None = None) -> None:
        """Save the workload. `agree_to` is told what the file cannot hold, and may raise to cancel.

        Without `agree_to`, a save in place that would lose something is refused.
        """
        draft = self._document.draft
        is_own_file = draft.path is not None and is_same_file(path, draft.path)
        if draft.is_trace:
            cause = "a workload file cannot hold a profiler trace; save a study, or export the run as a table"
            raise InputError(Problem(str(path), 0, "", cause))
        if draft.capture and is_own_file:
            cause = f"is the {draft.capture.format_name} that was opened; save under another name"
            raise InputError(Problem(str(path), 0, "", cause))
        name, gpus = self._chip_reference(path)
        file = draft.file if draft.file and not draft.capture else None
        origin, original = (path if is_own_file else file.path, file.content) if file else (None, b"")
        losses: list[str] | None = [] if agree_to else None
        header = step_header_for(path, self._runs.chip, draft.workload, self.tracker.is_temporary)
        workload = replace(draft.workload, topology=name, gpus=gpus, step_header=header)
        content = workload_bytes(workload, path, origin, original, losses)
        if agree_to and losses:
            agree_to(losses)
        self._write(path, content, draft.path)
        saved = replace(draft, path=path, on_disk=draft.workload, own_file=FileSource(path, content))
        self._document.note_workload_saved(saved)

    @property
    def topology_is_text(self) -> bool:
        """Whether the design's text describes the whole chip. If it does not, the chip is saved in the flat format."""
        design, chip = self._document.design, self._runs.chip
        return bool(design and chip and not chip.input_file.imported and not design.options.overrides)

    def save_topology(self, path: Path, flat: bool = False) -> None:
        if (design := self._document.design) is None:
            return
        if path.suffix.lower() in (".csv", ".tsv"):
            self.refuse_to_replace_open_files(path)
            raise InputError(Problem(str(path), 0, "", "would be opened as a workload; end the name in .yaml"))
        is_own_file, is_json = is_same_file(path, design.path), path.suffix.lower() == ".json"
        is_system = bool(self._runs.chip and self._runs.chip.system)
        if flat or not self.topology_is_text or (is_json and design.path.suffix.lower() != ".json"):
            if is_own_file:
                cause = "saving here would replace the original with aisim's flat format; save under another name"
                raise InputError(Problem(str(path), 0, "", cause))
            data = with_format(design.options.topology_of(design.parse()).flat_form())
            self._write(path, (json.dumps(data, indent=1) + "\n" if is_json else dump_yaml(data)).encode())
            self._copy = _Copy(design, path, is_flat=True)
        elif is_system and not is_own_file:
            save_system_copy(design, path, self._write, self.tracker.is_temporary)
            self._copy = _Copy(design, path, is_flat=False)
        else:
            if is_system and (record := measured_parameters_record(design, self._file_content(design))):
                self._write(*record, own=record[0])
            self._write(path, design.content, design.path)
            self._chip_files[path] = design.content
            self._document.note_design_on_disk(replace(design, path=path))
            self._results.follow_move(design.path, path)
        self.unsaved.note_design_saved(self._document.design)
        self._runs.start()

    def study_contents(self, views: "Views") -> "Contents":
        """Take a snapshot of everything that a study stores. Another thread may then write it."""
        from aisim_gui.experiments.sweeps.sweep import Sweep
        from aisim_gui.study.storage.contents import Contents
        from aisim_gui.workers.fingerprint import build_fingerprint

        results, present, chip = self._results, self._document.revision, self._runs.chip
        assert present and chip
        last_good = None if chip.design == present.design else chip.design
        sweep, build = (results.sweep, build_fingerprint()) if results.sweep else results.sweeps.as_saved_for(present)
        sweep = sweep and Sweep(sweep.revision, sweep.axes, dict(sweep.points))
        copies = {run: replace(run, result=None) for run in results.kept.runs}
        runs, baseline = list(copies.values()), results.kept.baseline and copies[results.kept.baseline]
        axes, named = results.sweeps.axes, self._document.named
        return Contents(present, last_good, runs, baseline, sweep, build, axes, views, named, results.saved_table())

    def save_study(self, path: Path, views: "Views") -> None:
        from aisim_gui.study.storage.writer import study_bytes

        if not is_study(path):
            self.refuse_to_replace_open_files(path)
            raise InputError(Problem(str(path), 0, "", "would not open as a study; end the name in .aisim"))
        self._write(path, study_bytes(self.study_contents(views), path), self.study_path)
        self.study_path, draft = path, self._document.draft
        self.unsaved.note_study_saved()
        self._document.note_workload_saved(replace(draft, in_study=draft.workload))

    def _take_opened(self, open_again: Callable[[], None], loaded: Loaded) -> None:
        if self.unsaved.is_replaced_by(loaded):
            if not self._may_discard():
                return
            if self.tracker.has_saved_over(loaded.stamps):
                open_again()
                return
        self._adopt(loaded)

    def _adopt(self, loaded: Loaded) -> None:
        if self._runs.current:  # so any problem was with a file that is not open
            self._jobs.clear_problems()
        study = loaded.study
        is_recovered = study is not None and loaded.opened[0][1] == self.recovery_path
        is_new_work = loaded.is_other_chip and not loaded.joins
        # Named files that are unchanged can be opened again, so they are not work to lose.
        is_only_files = not (self.study_path or self.unsaved.anything)
        if loaded.chip and loaded.is_other_chip:
            read = () if study else (*loaded.earlier_designs, loaded.chip.design)
            self._chip_files |= {design.path: design.content for design in read}
        if is_new_work:
            self._results.sweeps.clear()
            self.study_path, self._copy = loaded.opened[0][1] if study and not is_recovered else None, None
        if is_recovered and (origin := self._recovery_origin):
            self.study_path = origin.path
            self.tracker.note_read({}, {real_path(origin.path): origin.digest})
        if study:
            self._results.restore(study)
        self._side_files |= {path for kind, path in loaded.opened if kind not in (*CHIP_KINDS, "workload", "study")}
        self.unsaved.note_opened(loaded, is_recovered)
        self.tracker.note_read(loaded.stamps, loaded.digests)
        self._document.take_opened(loaded)
        if is_new_work or is_only_files:
            self.unsaved.note_named_saved()
            self._document.named_changed.announce()
        self.opened, self.views = loaded.opened, study.views if study else None
        self.files_opened.announce()

    def _take_step_and_system(self, open_again: Callable[[], None], loaded: Loaded) -> None:
        self._take_opened(open_again, replace(loaded, joins=bool(self._document.named)))

    def _take_step(self, loaded: Loaded) -> None:
        if not self.unsaved.is_replaced_by(loaded) or self._may_discard():
            self._document.take_step(loaded)

    def _take_reloaded(self, loaded: Loaded) -> None:
        if loaded.draft and self._document.draft.unsaved:  # it was edited while it was being read
            loaded = replace(loaded, draft=None, stamps={}, digests={})
        self.tracker.note_read(loaded.stamps, loaded.digests)
        self._document.take_reloaded(loaded)

    def _merged_with_disk(self, design: Design) -> Design:
        """Merge the file's changes on disk with the design's own edits. Raises InputError."""
        stamp, base, theirs = stamp_of(design.path), self._file_content(design), read_bytes(design.path)
        if (content := merged(base, design.content, theirs, str(design.path))) is None:
            raise InputError(Problem(str(design.path), 0, "", _MERGE_CONFLICT))
        if (saved := self.unsaved.saved_design) and saved.content == base:
            self.unsaved.note_design_saved(replace(saved, content=theirs))
        self._chip_files[design.path] = theirs
        self.tracker.note_content(design.path, stamp, theirs)
        return design.with_content(content)

    def _file_content(self, design: Design) -> bytes:
        """Return the design's file as last read or written. A study's files are read late, as nothing changes them."""
        if design.path not in self._chip_files:
            self._chip_files[design.path] = read_bytes(design.path)
        return self._chip_files[design.path]

    def _write(self, path: Path, content: bytes, own: Path | None = None) -> None:
        """Write a file. `own` is the only open file that it may replace."""
        self.refuse_to_replace_open_files(path, but=own)
        self.tracker.write(path, content)

    def _inputs(self) -> list[Path]:
        design, path = self._document.design, self._document.draft.path
        return [*([design.path] if design else ()), *([path] if path else ()), *self._other_inputs()]

    def _other_inputs(self) -> list[Path]:
        """List the calibrations, tables and models that a run reads."""
        chip, workload = self._runs.chip, self._document.draft.workload
        if chip and self._watched[0] != (chip, workload):
            self._watched = (chip, workload), files_behind(chip, workload)
        return self._watched[1]

    def _chip_reference(self, workload_path: Path) -> tuple[str, int | None]:
        """Return the `topology` and `gpus` keys for a saved workload. They are empty if no file holds the chip."""
        if (design := self._document.design) is None:
            return "", None
        shipped = bundled("topology", "system")
        is_unedited = design.content == self._file_content(design) and not design.options.overrides
        if self._copy and self._copy.design == design:
            path, gpus = self._copy.path, None if self._copy.is_flat else design.options.gpus
        elif self.tracker.is_users_file(design.path):
            path, gpus = design.path, design.options.gpus
        elif design.path in shipped.values() and is_unedited:
            return design.path.stem, design.options.gpus
        else:
            return "", None
        name = name_from(workload_path, path)
        return f"./{name}" if name in shipped else name, gpus
