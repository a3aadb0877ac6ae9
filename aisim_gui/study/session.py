"""What a user has open: a chip, a workload with its history, and the latest run."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Trace
from aisim_gui.formats.traces import DEFAULT_CHIP, Capture, has_tiles
from aisim_gui.spec.bundled import bundled
from aisim_gui.spec.documents import Record, dump_yaml, write_text
from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.spec.overrides import with_overrides
from aisim_gui.spec.requests import as_record
from aisim_gui.spec.topology import with_format
from aisim_gui.spec.workload import Workload, read_entries
from aisim_gui.spec.workload_files import load_workload, save_workload
from aisim_gui.study.chip import Chip
from aisim_gui.study.events import Event
from aisim_gui.study.library import DEFAULT_TOPOLOGY, workloads_for
from aisim_gui.study.loading import CHIP_KINDS, Corrections, FileKind, Found, identify, identify_workload
from aisim_gui.study.selection import Selection
from aisim_gui.study.stamps import Stamp, stamp_of
from aisim_gui.study.worker import Runner

_UNDO_STEPS = 200


@dataclass(frozen=True)
class Draft:
    """A workload as it stands, the file that it belongs to, and the edits that led to it or were undone.

    With a `capture`, that file is another tool's, and is never written.
    """

    workload: Workload
    path: Path | None = None
    on_disk: Workload | None = None
    earlier: tuple[Workload, ...] = ()
    later: tuple[Workload, ...] = ()
    capture: Capture | None = None

    @property
    def unsaved(self) -> bool:
        return self.workload is not self.on_disk and bool(self.workload.entries or self.path)


class Session:
    """When a change turns out not to run, it stays to be mended, and the last good view stays up beside the problem."""

    def __init__(self, runner: Runner, closed_loop: bool = False) -> None:
        self.runner = runner
        self.closed_loop = closed_loop
        self.selection = Selection()
        self.chip: Chip | None = None
        self.draft = Draft(Workload())
        self.result: Result | None = None
        self.problems: tuple[Problem, ...] = ()
        self.chip_changed, self.workload_changed, self.result_changed = Event(), Event(), Event()
        self.status_changed = Event()
        # Called, on any thread, when `collect` has something to do.
        self.on_run_ended: Callable[[], None] = lambda: None
        self._run: Future[Trace] | None = None
        self._ran: Workload | None = None
        self._next_chip: Chip | None = None  # read from disk, and shown once the workload has run on it
        self._stamps: dict[Path, Stamp] = {}
        self._to_select: str | None = None

    @property
    def running(self) -> bool:
        return self._run is not None

    @property
    def result_is_current(self) -> bool:
        return self.result is not None and self._ran is self.draft.workload and self._next_chip is None

    def changed_on_disk(self) -> dict[Path, Stamp]:
        """The open files that another program has changed since they were read or saved."""
        paths = [path for path in (self.chip and self.chip.path, self.draft.path) if path]
        return {path: stamp for path in paths if (stamp := stamp_of(path)) != self._stamps.get(path)}

    def open(
        self,
        files: Sequence[str | Path],
        gpus: int | None = None,
        overrides: Sequence[str] = (),
        assume: Corrections | None = None,
    ) -> list[tuple[FileKind, Path]]:
        """Open files of any kind together, and say what each was. Raises InputError, having changed nothing.

        With no chip open and none among the files, the default example opens too.
        """
        chip, draft, traffic, opened = None, None, None, []
        for file in files:
            found = identify(file, assume=assume)
            opened.append((found.kind, found.path))
            if found.kind == "workload":
                traffic = found
            elif found.kind == "calibration":
                cause = "is a calibration; put it in a folder called calibration beside its system, under the same name"
                raise InputError(Problem(str(found.path), 0, "", cause))
            elif found.kind in CHIP_KINDS:
                chip = Chip(with_overrides(found.topology(gpus), overrides), found, gpus)
        if traffic is not None:
            if traffic.capture and chip is None and not (self.chip and has_tiles(self.chip.topology)):
                return self.open([bundled("topology")[DEFAULT_CHIP], *files], gpus, overrides, assume)
            draft = self._draft_of(traffic, chip or self.chip)
        if chip is None and draft is not None and not draft.capture and (named := self._chip_named_by(draft)):
            return self.open([named, *files], gpus or draft.workload.gpus, overrides, assume)
        if chip is None and self.chip is None:
            return self.open([bundled("topology")[DEFAULT_TOPOLOGY], *files], gpus, overrides, assume)[1:]
        if chip is not None:
            self._set_chip(chip)
            draft = draft or self._example_for(chip)
        if draft is not None:
            self._note_as_read(draft.path)
            self._set_draft(draft)
        return opened

    def reload(self, gpus: int | None = None, assume: Corrections | None = None) -> None:
        """Read the chip's file again, and the workload's unless it has unsaved edits.

        `gpus` resizes a system, and `assume` replaces the corrections to an import.
        """
        if self.chip is None:
            return
        found = identify(self.chip.path, assume=self.chip.corrections if assume is None else assume, chip=True)
        size = gpus or self.chip.gpus
        chip, draft = Chip(found.topology(size), found, size), self.draft
        if (path := draft.path) and not draft.unsaved:
            if gpus == 1 and path in bundled("workload").values():
                draft = self._example_for(chip)
            elif draft.capture or path in self.changed_on_disk():
                draft = self._draft_of(identify_workload(path), chip)
            self._note_as_read(draft.path)
        if gpus or assume is not None or self.result is None:
            self._set_chip(chip)
        else:
            self._next_chip = chip
            self._note_as_read(chip.path)
        self._set_draft(draft)

    def set_closed_loop(self, closed_loop: bool) -> None:
        """How captures are replayed. One that is open is replayed afresh, without its edits."""
        self.closed_loop = closed_loop
        if self.draft.capture and self.draft.path:
            self._set_draft(self._draft_of(Found("workload", self.draft.path, capture=self.draft.capture), self.chip))

    def add(self, keys: dict[str, Any]) -> None:
        """Add an entry, and select it once it has run. Raises InputError."""
        workload = self.draft.workload
        nodes = self.chip.topology.nodes if self.chip else ()
        name = keys.get("id") or workload.unused_id(keys.get("generate") or keys.get("type", "dma"), nodes)
        self._edit([*self._records(), as_record(keys | {"id": name}, "")], select=name)

    def change(self, position: int, keys: dict[str, Any]) -> None:
        """Replace an entry. If it is renamed, those that wait for it still do."""
        before = self.draft.workload.entries[position].id
        records = self._records({before: str(keys.get("id") or before)})
        records[position] = as_record({"id": before} | keys, "")
        self._edit(records)

    def remove(self, positions: Iterable[int]) -> None:
        """Remove entries. Those that waited for one no longer do."""
        entries = self.draft.workload.entries
        gone = dict.fromkeys(entries[position].id for position in positions)
        self._edit([record for entry, record in zip(entries, self._records(gone), strict=True) if entry.id not in gone])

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
        self._note_as_read(path)
        self.draft = replace(self.draft, path=path, on_disk=self.draft.workload, capture=None)
        self.workload_changed.announce()

    def save_topology(self, path: Path) -> None:
        """Write the chip in our flat form, whatever it was opened from."""
        if self.chip is not None:
            write_text(path, dump_yaml(with_format(self.chip.topology.flat_form())))

    def run(self) -> None:
        if self.chip is not None:
            self.problems = ()
            self._run = self.runner.simulate((self._next_chip or self.chip).topology, self.draft.workload)
            self.status_changed.announce()
            self._run.add_done_callback(lambda _: self.on_run_ended())

    def cancel(self) -> None:
        self.runner.cancel()
        self._run = None
        self.status_changed.announce()

    def collect(self) -> None:
        """Take in the latest run, if it has ended."""
        if self._run is None or not self._run.done() or self.chip is None:
            return
        run, self._run = self._run, None
        to_select, self._to_select = self._to_select, None
        try:
            trace = run.result()
        except InputError as error:
            self.problems = error.problems
        except BrokenProcessPool:
            self.problems = (Problem("", 0, "", "The simulation's process was stopped. Run again to start a new one."),)
        else:
            if self._next_chip is not None:
                to_select = to_select or self.selection.transaction
                self._set_chip(self._next_chip)
            self.result, self._ran = Result(self.chip.fabric, trace), self.draft.workload
            self.result_changed.announce()
            known = self.result.position_of
            if name := next((name for name in (to_select, f"{to_select}.0") if name in known), None):
                self.selection.select(transaction=name)
            elif self.selection.transaction is not None and self.selection.transaction not in known:
                self.selection.select()
        finally:
            self.status_changed.announce()

    def report(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        self.status_changed.announce()

    def _records(self, renamed: Mapping[str, str | None] | None = None) -> list[Record]:
        """The entries as written, each with its id spelt out, so that it keeps it when others come and go.

        `renamed` gives new ids, or None for an entry that is going, to those that wait for them.
        """
        entries, renamed = self.draft.workload.entries, renamed or {}
        ids = {entry.id for entry in entries}

        def now_called(name: str) -> str | None:
            owner = name if name in ids else name.rpartition(".")[0]  # ID.3 belongs to the generator ID
            new = renamed.get(owner, owner)
            return new and new + name.removeprefix(owner)

        records = []
        for entry in entries:
            after = tuple(filter(None, map(now_called, entry.spec.after)))
            news = {} if after == entry.spec.after else {"after": list(after) or None}
            unchanged = "id" in entry.written and not news
            records.append(
                entry.written if unchanged else entry.written.holding(({"id": entry.id} | entry.written | news).items())
            )
        return records

    def _edit(self, records: list[Record], select: str | None = None) -> None:
        draft = self.draft
        workload = draft.workload.with_entries(read_entries(records))
        self._to_select = select
        self._set_draft(
            replace(draft, workload=workload, earlier=(*draft.earlier, draft.workload)[-_UNDO_STEPS:], later=())
        )

    def _set_chip(self, chip: Chip) -> None:
        self.selection.select()
        self.selection.set_window(None)
        if chip is not self._next_chip:
            self._note_as_read(chip.path)
        self.chip, self.result, self._next_chip = chip, None, None
        self.chip_changed.announce()
        self.result_changed.announce()

    def _note_as_read(self, path: Path | None) -> None:
        if path is not None:
            self._stamps[path] = stamp_of(path)

    def _set_draft(self, draft: Draft) -> None:
        self.draft = draft
        self.run()
        self.workload_changed.announce()

    def _draft_of(self, found: Found, chip: Chip | None) -> Draft:
        workload = found.workload(chip.topology if chip else None, self.closed_loop)
        return Draft(workload, found.path, workload, capture=found.capture)

    @staticmethod
    def _example_for(chip: Chip) -> Draft:
        examples = workloads_for(chip.path, is_system=chip.system is not None)
        # A system's example passes data between GPUs, so it needs two.
        if not examples or len(chip.fabric.nodes_of_kind.get("gpu", ())) == 1:
            return Draft(Workload())
        workload = load_workload(examples[0].path)
        return Draft(workload, examples[0].path, workload)

    def _chip_named_by(self, draft: Draft) -> Path | None:
        """The chip that a workload was written for, unless it is open already or the open one suits it too."""
        if not (name := draft.workload.topology) or draft.path is None:
            return None
        path = bundled("topology", "system").get(name, draft.path.parent / name)
        if chip := self.chip:
            suitable = [item.path for item in workloads_for(chip.path, is_system=chip.system is not None)]
            if draft.path in suitable or (
                path.resolve() == chip.path.resolve() and draft.workload.gpus in (None, chip.gpus)
            ):
                return None
        return path if path.is_file() and identify(path).kind in CHIP_KINDS else None

    def _chip_name_from(self, workload_path: Path) -> str:
        if self.chip is None:
            return ""
        if self.chip.path in bundled("topology", "system").values():
            return self.chip.path.stem
        try:
            return Path(os.path.relpath(self.chip.path.resolve(), workload_path.resolve().parent)).as_posix()
        except ValueError:  # on another drive
            return str(self.chip.path.resolve())
