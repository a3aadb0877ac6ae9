"""The open design and workload, and every edit of them."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.design.revision import Revision
from aisim_gui.design.workload_source import with_closed_loop
from aisim_gui.events import Event
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.topology.routers import EngineName
from aisim_gui.spec.workload.changes import split_changes
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.document.history import History, HistoryEntry
from aisim_gui.study.document.joining import joined
from aisim_gui.study.document.opening import Loaded, read_again, read_edited
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.named_inputs import NamedInputs
from aisim_gui.study.open_workload import OpenWorkload
from aisim_gui.workers.latest_job import Refused
from aisim_gui.workers.runner import Job

LoadedT = TypeVar("LoadedT")

# Both workers may be busy with long jobs, and the window must not freeze until they end.
_CHANGE_TIMEOUT_S = 3.0


@dataclass(frozen=True)
class ParameterEdit:
    """The `--set` changes that turned one revision into another."""

    before: Revision
    changes: tuple[str, ...]
    after: Revision


class Document:
    """Holds the design and the workload as the user has them, even while they contain a mistake.

    `chip` is the last design that could be built. `opening` identifies the files last opened, until they are edited.
    `added_id` is set if the last edit added an entry.
    """

    def __init__(self, jobs: Jobs, closed_loop: bool = False) -> None:
        self.design: Design | None = None
        self.chip: Chip | None = None
        self.draft = OpenWorkload(Workload())
        self.closed_loop = closed_loop
        self.history = History()
        self.opening: object = None
        self.added_id: str | None = None
        self.last_parameter_edit: ParameterEdit | None = None
        self.design_changed, self.workload_changed, self.named_changed = Event(), Event(), Event()
        self.chip_opened, self.workload_opened = Event(), Event()  # replaced by another, as opposed to edited
        self.parameters_edited = Event()
        self.needs_run = Event()
        self._jobs, self._loading = jobs, jobs.new_slot(foreground=True)
        self._pending_changes: list[str] = []
        self._edit_job: Job[Any] | None = None  # the last edit of the chip's structure
        self._named = NamedInputs()  # its copies of the open design and workload may be out of date

    @property
    def revision(self) -> Revision | None:
        return Revision(self.design, self.draft.workload) if self.design else None

    @property
    def named(self) -> NamedInputs:
        """The study's named designs and workloads. It is empty while the user works on one pair of plain files."""
        return self.listed if self._named else self._named

    @property
    def listed(self) -> NamedInputs:
        """Like `named`, but a pair of plain files is listed too, under the names of the files."""
        if (design := self.design) is None:
            return self._named
        named = self._named.with_design(self._named.design_name or design.path.stem, design)
        return named.with_workload(named.workload_name or self.draft.workload.name, self.draft)

    @property
    def engine(self) -> EngineName:
        """The engine of the open design: the one given to `set_engine`, or else the one that its file chooses."""
        return self.chosen_engine or (self.chip.topology.engine if self.chip else "flows")

    @property
    def chosen_engine(self) -> EngineName | None:
        """The engine that replaces the open file's choice. A design that joins the study inherits it."""
        return self.design.options.engine if self.design else None

    @property
    def loading(self) -> bool:
        """Whether a worker is reading files or building the chip."""
        return self._loading.job is not None

    @property
    def has_pending_change(self) -> bool:
        return self.loading and bool(self._pending_changes)

    def set(
        self, *changes: str, on: Revision | None = None, refused: Refused | None = None, gesture: object = None
    ) -> None:
        """Change the chip or the workload as `--set` does. If one change fails, none is made.

        `on` is the revision to change, if not the present one. The changes of one `gesture`, such as the drag of a
        slider, are undone together.
        """
        if self._is_editing:
            self.finish_changes()
        if (base := on or self.revision) is None:
            return
        parameters = {change.rpartition("=")[0] for change in changes}
        earlier = [change for change in self._pending_changes if change.rpartition("=")[0] not in parameters]
        combined = [*earlier, *changes] if self.loading and on is None else list(changes)
        of_chip, of_workload = split_changes(combined)
        try:
            workload = base.workload.with_changes(of_workload) if of_workload else None
        except InputError as error:
            (refused or self._jobs.report)(error.problems)
            return
        take = partial(self._take_edited, base, combined, gesture, workload)
        if workload and not of_chip:
            take(Loaded(closed_loop=self.closed_loop))
        else:
            self.load(
                self._jobs.runner.submit(read_edited, base.design, of_chip, self.closed_loop), take, refused, combined
            )

    def finish_changes(self) -> None:
        """Wait briefly for a pending `set` or edit, so that a save includes it."""
        while (self._pending_changes or self._is_editing) and (job := self._loading.job):
            if not wait([job], _CHANGE_TIMEOUT_S).done:
                return
            self._loading.collect()

    def follow_edit(self, job: Job[LoadedT], take: Callable[[LoadedT], None], refused: Refused) -> None:
        """Follow a job that edits the chip's structure. `take` passes the new chip to `take_edit`."""
        self._edit_job = job
        self.load(job, take, refused)

    def take_edit(self, loaded: Loaded) -> None:
        """Adopt an edited chip, as one undo step."""
        self._remember()
        self.opening = None
        self._take(loaded)

    def set_text(self, text: str) -> None:
        if self.design:
            self.replace_design(self.design.with_text(text))
            self._loading.stop()
            self.needs_run.announce()

    def replace_design(self, design: Design) -> None:
        """Make this the design, as a step that can be undone. The caller builds it."""
        if design != self.design:
            self._remember()
            self.design = design
            self.design_changed.announce()

    def build(self) -> None:
        """Build `chip` from the design, in a worker."""
        self.load(self._jobs.runner.submit(read_again, self.design, None, True, self.closed_loop), self._take)

    def add(self, keys: dict[str, Any], gesture: object = None) -> None:
        """Add a workload entry. Raises InputError."""
        workload = self.draft.workload
        nodes = self.chip.topology.nodes if self.chip else ()
        name = keys.get("id") or workload.unused_id(keys.get("generate") or keys.get("type", "dma"), nodes)
        self._edit_workload(workload.adding(as_record(keys | {"id": name}, "")), gesture, added_id=name)

    def change(self, position: int, keys: dict[str, Any], gesture: object = None) -> None:
        """Replace the keys of a workload entry. Raises InputError."""
        workload = self.draft.workload
        record = as_record({"id": workload.entries.id_at(position)} | keys, "")
        self._edit_workload(workload.changing(position, record), gesture)

    def remove(self, positions: Iterable[int]) -> None:
        self._edit_workload(self.draft.workload.removing(positions))

    def set_closed_loop(self, closed_loop: bool) -> None:
        """Choose how recorded traffic is replayed. An open recording is replayed again, with its edits."""
        self.closed_loop, draft = closed_loop, self.draft
        workload = with_closed_loop(draft.workload, closed_loop)
        if self.design and workload is not draft.workload:
            self._remember(draft=draft)
            self.opening = None
            self._set_draft(replace(draft, workload=workload, on_disk=None if draft.unsaved else workload))

    def set_engine(self, engine: EngineName) -> None:
        """Run every design of the study on this engine, as one undo step. No file is edited."""
        self.finish_changes()
        if self.design is None:
            return
        named, design = self.named, self.design.with_engine(engine)
        switched = replace(named, designs={name: each.with_engine(engine) for name, each in named.designs.items()})
        if (design, switched.designs) != (self.design, named.designs):
            self._remember()
            self.opening = None
            self._show(switched, design, self.draft, is_other_workload=False)

    def set_named(self, named: NamedInputs, is_edit: bool = True) -> None:
        """Replace the named designs and workloads, and open the pair that they name. An edit can be undone."""
        if is_edit:
            self._remember(draft=self.draft)
        design, draft = named.designs[named.design_name], named.workloads[named.workload_name]
        is_same_pair = design == self.design and draft is self.draft
        if not is_same_pair:
            self.opening = object()
            self._show(named, design, draft, is_other_workload=draft is not self.draft)
        else:
            self._named = named
            self.named_changed.announce()

    def undo(self) -> None:
        self._travel(self.history.undo)

    def redo(self) -> None:
        self._travel(self.history.redo)

    def roll_back(self, revision: Revision | None, history: History) -> None:
        """Undo a failed edit, and restore the history that was copied before it."""
        if revision and self.revision != revision:
            self.undo()
        self.history = history

    def load(
        self,
        job: Job[LoadedT],
        take: Callable[[LoadedT], None],
        refused: Refused | None = None,
        changes: Sequence[str] = (),
    ) -> None:
        """Follow a job that reads files or builds the chip. It replaces any such job under way."""

        def take_and_announce(loaded: LoadedT) -> None:
            take(loaded)
            self._jobs.changed.announce()

        def refuse(problems: Sequence[Problem]) -> None:
            (refused or self._jobs.report)(problems)
            self._jobs.changed.announce()

        self._pending_changes = list(changes)
        self._loading.follow(job, take_and_announce, refuse)
        self._jobs.changed.announce()

    def take_opened(self, loaded: Loaded) -> None:
        """Adopt files that the user opened. Unless they join the named ones, another chip starts a new undo history."""
        named = loaded.study.named if loaded.study else self.named
        if loaded.joins:
            if loaded.chip or loaded.draft:
                self._remember(draft=self.draft)
                named, loaded = joined(self.listed, loaded)
        elif loaded.is_other_chip:
            self.history = History()
            if not loaded.study:
                named, loaded = joined(NamedInputs(), loaded) if loaded.has_several else (NamedInputs(), loaded)
        elif loaded.draft and self.design:
            self.history.keep_only_designs(Revision(self.design, loaded.draft.workload))
        elif loaded.chip:
            self._remember()
        self.opening = object() if (loaded.chip or loaded.draft) and loaded.study is None else None
        if loaded.study and (revision := loaded.study.outdated_sweep_inputs):
            self.history.push(HistoryEntry(revision, named))
        self._take(loaded, named)

    def take_step(self, loaded: Loaded) -> None:
        """Adopt a model step as the workload. Undo brings back the workload that it replaces.

        Among named workloads, a step replaces only a step, and is otherwise added.
        """
        self._remember(draft=self.draft)
        self.opening, named = object(), self.named
        if named and not self.draft.step:
            named, loaded = joined(named, replace(loaded, revised=True))
        draft = loaded.draft and replace(loaded.draft, in_study=self.draft.in_study)
        self._take(replace(loaded, draft=draft), named)

    def take_reloaded(self, loaded: Loaded) -> None:
        """Adopt the open files as they were read again."""
        if loaded.chip and self.design and loaded.chip.design.options != self.design.options:
            self._remember()
        if loaded.draft and self._named:
            self._remember(draft=self.draft)
        elif loaded.draft and loaded.chip:
            self.history.keep_only_designs(Revision(loaded.chip.design, loaded.draft.workload))
        self._take(loaded)

    def take_fitted(self, workload: Workload) -> None:
        """Adopt the workload as it was rebuilt for the present chip."""
        self._set_draft(replace(self.draft, workload=workload))

    def note_design_on_disk(self, design: Design) -> None:
        """Record the design's new path or reload count. Neither is an edit, so neither can be undone."""
        self.design = design

    def note_workload_saved(self, draft: OpenWorkload) -> None:
        self.draft = draft
        self.workload_changed.announce()

    @property
    def _is_editing(self) -> bool:
        return self.loading and self._loading.job is self._edit_job

    def _remember(self, gesture: object = None, draft: OpenWorkload | None = None) -> None:
        if revision := self.revision:
            self.history.push(HistoryEntry(revision, self.named, draft), gesture)

    def _take_edited(
        self, base: Revision, changes: Sequence[str], gesture: object, workload: Workload | None, loaded: Loaded
    ) -> None:
        self._remember(gesture)
        after = Revision(loaded.chip.design if loaded.chip else base.design, workload or base.workload)
        self.last_parameter_edit = ParameterEdit(base, tuple(changes), after)
        self.parameters_edited.announce()
        self.opening, self.added_id = None, None
        self.draft = replace(self.draft, workload=workload) if workload else self.draft
        if loaded.chip:
            self._take(loaded)
        else:
            self._set_draft(self.draft)

    def _take(self, loaded: Loaded, named: NamedInputs | None = None) -> None:
        # Every field is set before the first event, so that no listener sees a design under another's name.
        self.closed_loop, self.draft = loaded.closed_loop, loaded.draft or self.draft
        self._named = self._named if named is None else named
        if loaded.chip:
            self.design, self.chip = loaded.study.present.design if loaded.study else loaded.chip.design, loaded.chip
            self.design_changed.announce()
        if loaded.is_other_chip:
            self.chip_opened.announce()
        if loaded.draft:
            self.workload_opened.announce()
        if loaded.chip or loaded.draft:
            self.added_id = None
            self._set_draft(self.draft)
        if named is not None:
            self.named_changed.announce()

    def _edit_workload(self, workload: Workload, gesture: object = None, added_id: str | None = None) -> None:
        self._remember(gesture)
        self.added_id, self.opening = added_id, None
        self._set_draft(replace(self.draft, workload=workload))

    def _travel(self, step: Callable[[HistoryEntry], HistoryEntry | None]) -> None:
        if (present := self.revision) is None or (entry := step(HistoryEntry(present, self.named, self.draft))) is None:
            return
        design, now, named = entry.revision.design, present.design, entry.named
        if named.design_name == self._named.design_name:  # saves and reloads happened on disk, so they stay
            design = replace(design, path=now.path, options=replace(design.options, reloads=now.options.reloads))
        is_other_workload = bool(named) and named.workload_name != self._named.workload_name
        draft = named.workloads[named.workload_name] if is_other_workload else entry.draft or self.draft
        draft = replace(draft, workload=entry.revision.workload, in_study=self.draft.in_study)
        self._show(named, design, draft, is_other_workload)

    def _show(self, named: NamedInputs, design: Design, draft: OpenWorkload, is_other_workload: bool) -> None:
        """Open a design and a workload that are already in memory."""
        self._loading.stop()
        self._named, self.design, self.draft, self.added_id = named, design, draft, None
        if draft.file and draft.file.capture:
            self.closed_loop = draft.file.closed_loop
        self.design_changed.announce()
        if is_other_workload:
            self.workload_opened.announce()
        self._set_draft(draft)
        self.named_changed.announce()

    def _set_draft(self, draft: OpenWorkload) -> None:
        self.draft = draft
        self.needs_run.announce()
        self.workload_changed.announce()
