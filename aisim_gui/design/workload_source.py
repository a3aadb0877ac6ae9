"""A workload that knows its source and the edits since, so that it can be made again from them.

A model step and a NoC trace depend on the chip, and are made again for each changed chip. A study stores the source
and the edits, and nothing that was derived from them.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from aisim_gui.design.design import Design
from aisim_gui.formats.traces import Capture
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.bundled import DATA_ROOT
from aisim_gui.spec.files.writing import is_same_file
from aisim_gui.spec.workload.files import entry_data
from aisim_gui.spec.workload.workload import Workload

if TYPE_CHECKING:
    from aisim_gui.design.chip import Chip
    from aisim_gui.llm.step_run import StepRun
    from aisim_gui.spec.step_settings import GraphSettings, StepRequest


@dataclass(frozen=True, eq=False)
class FileSource:
    """A file as it was read. With a `capture`, it is another tool's record of traffic."""

    path: Path
    content: bytes = field(repr=False)
    capture: Capture | None = None
    closed_loop: bool = False


@dataclass(frozen=True, eq=False)
class StepSource:
    """A model step. With `on_own_system`, the chip is the request's system, and its edits change the prices."""

    request: "StepRequest"
    settings: "GraphSettings"
    background: Workload | None
    on_own_system: bool


@dataclass(frozen=True)
class Edit:
    """`keys` are those of an added entry, or those that changed in the entry `ids[0]`. None takes a key out."""

    action: Literal["add", "change", "remove"]
    ids: tuple[str, ...] = ()
    keys: dict[str, Any] = field(default_factory=dict)

    def applied_to(self, workload: Workload) -> Workload:
        """An entry that this chip's workload does not have is passed over. Raises InputError."""
        from aisim_gui.spec.workload.requests import as_record

        entries = workload.entries
        if self.action == "add":
            return workload.adding(as_record(self.keys, ""))
        if self.action == "remove":
            gone = set(self.ids)
            return workload.removing(position for position, name in enumerate(entries.ids()) if name in gone)
        if not self.ids or (position := entries.position_of(self.ids[0])) is None:
            return workload
        keys = entry_data(entries[position]) | self.keys
        return workload.changing(position, as_record({key: keys[key] for key in keys if keys[key] is not None}, ""))


def _new_opening() -> str:
    return os.urandom(16).hex()


@dataclass(frozen=True, eq=False, kw_only=True)
class SourcedWorkload(Workload):
    """`made_for` is the chip that the entries were derived for, and `step` says which of them are which operator.

    `opening` is shared by all the versions that come of opening the source once, in whatever process.
    """

    source: FileSource | StepSource
    edits: tuple[Edit, ...] = ()
    made_for: Design | None = None
    step: "StepRun | None" = None
    opening: str = field(default_factory=_new_opening)

    @classmethod
    def of(cls, plain: Workload, edits: Sequence[Edit] = (), **own: Any) -> "SourcedWorkload":
        """Make the edits in a workload that has just come from its source. Raises InputError."""
        for edit in edits:
            plain = edit.applied_to(plain)
        return cls(**{each.name: getattr(plain, each.name) for each in fields(Workload)}, edits=tuple(edits), **own)

    @classmethod
    def of_file(cls, plain: Workload, source: FileSource, made_for: Design | None = None) -> "SourcedWorkload":
        """For a workload that has just been read. A saved model step becomes a step again. Raises InputError."""
        if plain.step_header is None:
            return cls.of(plain, source=source, made_for=made_for)
        from aisim_gui.llm.saved_step import with_saved_step

        return with_saved_step(plain, source.path)

    @property
    def follows_chip(self) -> bool:
        return isinstance(self.source, StepSource) or self.source.capture is not None

    def adding(self, written: Record) -> Workload:
        edited = super().adding(written)
        return self._noting(edited, Edit("add", keys=entry_data(edited.entries[-1])))

    def changing(self, position: int, written: Record) -> Workload:
        edited = super().changing(position, written)
        old, new = self.entries[position], edited.entries[position]
        before, after = entry_data(old), entry_data(new)
        keys = [key for key in before | after if before.get(key) != after.get(key)]
        if self.follows_chip:  # a derived value that was only spelt differently must go on following the chip
            keys = [key for key in keys if getattr(old.spec, key, before) != getattr(new.spec, key, after)]
        return self._noting(edited, Edit("change", (old.id,), {key: after.get(key) for key in keys}))

    def removing(self, positions: Iterable[int]) -> Workload:
        positions = list(positions)
        return self._noting(super().removing(positions), Edit("remove", tuple(map(self.entries.id_at, positions))))

    def _noting(self, edited: Workload, edit: Edit) -> Workload:
        return replace(self, entries=edited.entries, edits=(*self.edits, edit))


def identity_of(workload: Workload | None) -> object:
    """What the user has made of a workload. It stays equal when the workload is made again for another chip."""
    return (workload.opening, workload.edits) if isinstance(workload, SourcedWorkload) else workload


def file_source_of(workload: Workload) -> FileSource | None:
    source = workload.source if isinstance(workload, SourcedWorkload) else None
    return source if isinstance(source, FileSource) else None


def step_source_of(workload: Workload) -> StepSource | None:
    source = workload.source if isinstance(workload, SourcedWorkload) else None
    return source if isinstance(source, StepSource) else None


def step_of(workload: Workload) -> "StepRun | None":
    return workload.step if isinstance(workload, SourcedWorkload) else None


def follows_chip(workload: Workload) -> bool:
    return isinstance(workload, SourcedWorkload) and workload.follows_chip


def fits(workload: Workload, design: Design) -> bool:
    """Whether it can run on this design as it stands."""
    return not (isinstance(workload, SourcedWorkload) and workload.follows_chip) or workload.made_for == design


def fitted(workload: Workload, chip: "Chip") -> Workload:
    """Make the workload again for this chip, with its edits, unless it fits already. Raises InputError."""
    if not isinstance(workload, SourcedWorkload) or fits(workload, chip.design):
        return workload
    source, step = workload.source, None
    if isinstance(source, StepSource):
        plain, step = _priced(source, chip)
    else:
        assert source.capture
        plain = source.capture.workload(chip.topology, source.closed_loop)
    return SourcedWorkload.of(
        plain, workload.edits, source=source, made_for=chip.design, step=step, opening=workload.opening
    )


def with_closed_loop(workload: Workload, closed_loop: bool) -> Workload:
    """A capture as it is to be replayed that way, once it has been fitted. Any other workload is given back."""
    if not (isinstance(workload, SourcedWorkload) and isinstance(source := workload.source, FileSource)):
        return workload
    if source.capture is None or source.closed_loop == closed_loop:
        return workload
    return replace(workload, source=replace(source, closed_loop=closed_loop), made_for=None, opening=_new_opening())


def files_behind(chip: "Chip", workload: Workload) -> list[Path]:
    """List the user's files that a run reads, besides the chip's own and the workload's."""
    request = source.request if (source := step_source_of(workload)) else None
    files, systems = [*chip.options.calibrations], [chip.path] * (chip.system is not None)
    if request:
        from aisim_gui.spec.quant_config import config_file, quant_file_beside

        config = config_file(request.model)
        files += (config, quant_file_beside(config), *request.measurements)
        systems.append(request.system)
    for path in {path for path in systems if not path.is_relative_to(DATA_ROOT / "systems")}:
        from aisim_gui.operators.tables import input_files
        from aisim_gui.spec.system import load_system

        with suppress(InputError):  # which the run reports
            tables = (request.backend, request.backend_version) if request else ()
            files += input_files.files_behind(load_system(path), *tables)
    return [file for file in files if not (file.is_dir() or is_same_file(file, chip.path))]


def _priced(source: StepSource, chip: "Chip") -> "tuple[Workload, StepRun]":
    from aisim_gui.design.open_system import OpenSystem
    from aisim_gui.llm.step_workload import step_workload  # the window starts without the pricing

    background = source.background and fitted(source.background, chip)
    own = OpenSystem.of(chip) if source.on_own_system else None
    return step_workload(chip.fabric, source.request, source.settings, background, own.read() if own else None)
