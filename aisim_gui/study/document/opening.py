"""The jobs that read files and build chips. They change no state, so a worker can run them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.design.library import DEFAULT_TOPOLOGY, workloads_for
from aisim_gui.design.loading import (
    InputFile,
    identify,
    identify_ranks,
    identify_workload,
    is_profiler_trace,
    locate_input,
    system_for_log,
)
from aisim_gui.design.options import Options
from aisim_gui.design.replay.source import system_for
from aisim_gui.design.workload_source import FileSource, fitted
from aisim_gui.formats.readers import CHIP_KINDS, FileKind
from aisim_gui.llm.file_workload import read_workload_of, workload_of_file
from aisim_gui.llm.step_source import SourcedStep
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.bundled import bundled, locate
from aisim_gui.spec.files.documents import read_bytes
from aisim_gui.spec.files.stamps import Stamp, stamp_of
from aisim_gui.spec.files.writing import digest_of, real_path
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.open_workload import OpenWorkload
from aisim_gui.workers.worker_process import advance, begin, cached, share

if TYPE_CHECKING:
    from aisim_gui.study.storage.contents import Contents

Opened = list[tuple[FileKind, Path]]


@dataclass(frozen=True)
class OpenChip:
    """What reading needs to know about the open chip. `tiled` is its topology, if it can replay a NoC trace."""

    design: Design
    is_system: bool
    tiled: Topology | None
    gpus: int

    @classmethod
    def of(cls, chip: Chip) -> "OpenChip":
        tiled = chip.topology if chip.has_tiles else None
        return cls(chip.design, chip.system is not None, tiled, len(chip.fabric.nodes_of_kind.get("gpu", ())))


@dataclass
class Loaded:
    """The result of reading. A `chip` or `draft` of None means that the open one stays.

    `revised` marks a chip that is an edit of the open one. `stamps` were taken before each file was read, and `digests`
    are of the bytes that were read. Files that were given before the chip and the workload are in the `earlier` fields.
    If the files `join` the study, they are added to its named designs and workloads.
    """

    closed_loop: bool
    chip: Chip | None = None
    draft: OpenWorkload | None = None
    revised: bool = False
    opened: Opened = field(default_factory=list)
    stamps: dict[Path, Stamp] = field(default_factory=dict)
    digests: dict[Path, bytes] = field(default_factory=dict)
    study: "Contents | None" = None
    earlier_designs: list[Design] = field(default_factory=list)
    earlier_drafts: list[OpenWorkload] = field(default_factory=list)
    joins: bool = False

    @property
    def has_several(self) -> bool:
        return bool(self.earlier_designs or self.earlier_drafts)

    @property
    def is_other_chip(self) -> bool:
        return self.chip is not None and not self.revised


def read_files(
    files: Sequence[str | Path],
    options: Options,
    current: OpenChip | None,
    closed_loop: bool,
    folder: Path | None,
    joins: bool = False,
    job_ranks: int = 0,
) -> Loaded:
    """Read files of any kind together. Raises InputError.

    If no chip is open and none is among the files, a suitable one is read too. A study is unpacked under `folder`.
    A chip that joins a study brings no example workload, and a workload that joins brings no chip. A system gets
    enough GPUs for a profiler trace among the files, and if it joins, for the `job_ranks` of the open workload.
    """
    reader = _Reader(closed_loop)
    found = reader.identify_all(files, options)
    last = {each.kind: each for each in found}
    if folder and "study" in last:
        if len(found) > 1:
            raise InputError(Problem(str(last["study"].path), 0, "", "is a whole study, so open it alone"))
        return reader.read_study(last["study"], folder)
    calibrations = tuple(each.path for each in found if each.kind == "calibration")
    options = replace(options, calibrations=(*options.calibrations, *calibrations))
    chips = [each for each in found if each.kind in CHIP_KINDS]
    design = chips[-1] if chips else None
    traffic, brought = last.get("workload"), None
    workloads = [each for each in found if each.kind == "workload"]
    reader.loaded.joins = joins = current is not None and (joins or (len(workloads) > 1 and not design))
    ranks = max([job_ranks * joins, *(each.profile.least_ranks for each in workloads if each.profile)])
    reader.loaded.earlier_designs = [Chip.build(each, options.sized_for(each, ranks)).design for each in chips[:-1]]
    if traffic and traffic.profile:
        if not (design or (current and (joins or current.gpus >= ranks))):
            brought = reader.identify(bundled("system")[system_for(traffic.profile) or traffic.default_chip], options)
    elif traffic and not traffic.capture:
        draft = reader.read_draft(traffic, None)
        if not design and not joins and (brought := reader.chip_named_by(draft, current, options)):
            options = replace(options, gpus=options.gpus or draft.workload.gpus)
    elif traffic and not design and not (current and current.tiled):
        brought = reader.identify(bundled("topology", "system")[traffic.default_chip], options)
    elif not (current and current.gpus) and last.keys() - {"calibration"} == {"log"} and (log := last["log"].log):
        brought = reader.identify(system_for_log(last["log"].path), options)
        options = replace(options, gpus=options.gpus or log.ranks)
    elif len(chips) == 1 and "log" in last and (log := last["log"].log):
        options = options.sized_for(chips[0], log.ranks)
    reader.loaded.opened = [(each.kind, each.path) for each in (brought, *found) if each]
    if design or brought or not current:
        chosen = design or brought or reader.identify(bundled("topology")[DEFAULT_TOPOLOGY], options)
        chip = reader.read_chip(chosen, options.sized_for(chosen, ranks))
        if not traffic and not joins:
            reader.read_example(chip)
    elif calibrations:
        options = current.design.options
        reader.read_chip(current.design.parse(), replace(options, calibrations=(*options.calibrations, *calibrations)))
        reader.loaded.revised = True
    if traffic:
        new, plain = reader.loaded.chip, None if traffic.capture or traffic.profile else reader.loaded.draft
        target = (new.topology, new.design) if new else (current.tiled, current.design) if current else (None, None)
        reader.loaded.earlier_drafts = [reader.read_draft(each, *target) for each in workloads[:-1]]
        reader.loaded.draft = plain or reader.read_draft(traffic, *target)
    return reader.loaded


def read_edited(design: Design, changes: Sequence[str], closed_loop: bool) -> Loaded:
    """Apply `--set` changes to a design, and build it."""
    from aisim_gui.design.editing import edited

    return read_again(edited(design, changes, cached(Chip)), None, True, closed_loop)


def read_again(design: Design, workload_path: Path | None, revised: bool, closed_loop: bool) -> Loaded:
    """Build the open design again, and read the workload's file if `workload_path` is given."""
    reader = _Reader(closed_loop)
    reader.loaded.revised = revised
    chip = reader.read_chip(design.parse(), design.options)
    if design.options.gpus == 1 and workload_path in bundled("workload").values():
        reader.read_example(chip)
    elif workload_path:
        found = reader.read_trace(workload_path) or identify_workload(workload_path, reader.read(workload_path))
        reader.read_draft(found, chip.topology, design)
    return reader.loaded


def read_system_as_chip(system: Path, options: Options, closed_loop: bool) -> Loaded:
    reader = _Reader(closed_loop)
    reader.read_chip(reader.identify(locate(system, "system"), options), options)
    return reader.loaded


def fit_to_chip(workload: Workload, chip: Chip) -> Workload:
    begin("Making the workload again for this chip")
    share(workload := fitted(workload, chip))
    return workload


def _sample_of_traffic(chip: Chip) -> OpenWorkload:
    """Make a workload of the chip's own `traffic`. It can be made again, so it does not count as unsaved."""
    from aisim_gui.experiments.load.load_test import LoadTest
    from aisim_gui.experiments.load.sample_workload import sample_workload

    begin("Sampling the chip's traffic")
    try:
        content = sample_workload(LoadTest(chip.topology, "flows"))[1].encode()
    except InputError as error:  # the chip itself is good, so it still opens
        return OpenWorkload(Workload(notes=(f"The chip's traffic gave no workload: {error.problems[0].cause}.",)))
    path = Path("traffic.yaml")
    share(workload := workload_of_file(load_workload(path, content=content), FileSource(path, content)))
    return OpenWorkload(workload, on_disk=workload)


class _Reader:
    def __init__(self, closed_loop: bool) -> None:
        self.loaded = Loaded(closed_loop)

    def read(self, path: Path) -> bytes:
        begin(f"Reading {path.name}")
        self.loaded.stamps[path] = stamp_of(path)
        content = read_bytes(path)
        self.loaded.digests[real_path(path)] = digest_of(content)
        return content

    def identify(self, file: str | Path, options: Options) -> InputFile:
        path = locate_input(file)
        if trace := self.read_trace(path):
            return trace
        content = self.read(path)
        return replace(identify(path, assume=options.assume, content=content), content=content)

    def identify_all(self, files: Sequence[str | Path], options: Options) -> list[InputFile]:
        """Identify each file. Several traces that hold different ranks are one job, and so one workload."""
        paths = list(map(locate_input, files))
        traces = list(filter(is_profiler_trace, paths))
        if len(traces) > 1:
            begin(f"Reading {len(traces):,} traces")
            if job := identify_ranks(traces, advance):
                return [*(self.identify(file, options) for file in paths if file not in traces), job]
        return [self.identify(file, options) for file in paths]

    def read_trace(self, path: Path) -> InputFile | None:
        """Read a profiler trace, whose bytes are too many to hold. Return None for any other file."""
        if not is_profiler_trace(path):
            return None
        begin(f"Reading {path.name}")
        self.loaded.stamps[path] = stamp_of(path)
        return identify_workload(path, progress=advance)

    def read_chip(self, found: InputFile, options: Options) -> Chip:
        begin(f"Building {found.path.name}")
        chip = Chip.build(found, options)
        begin(f"Laying out {len(chip.topology.nodes):,} nodes")
        chip.prepare(cached(Chip))
        share(chip)
        self.loaded.chip = chip
        return chip

    def read_draft(self, found: InputFile, topology: Topology | None, made_for: Design | None = None) -> OpenWorkload:
        begin(f"Reading the transactions of {found.path.name}")
        share(workload := read_workload_of(found, topology, made_for, self.loaded.closed_loop, advance))
        own_file = FileSource(found.path, found.content) if isinstance(workload, SourcedStep) else None
        # A folder may change for any reason, so it is not watched.
        path = None if found.profile and found.path.is_dir() else found.path
        self.loaded.draft = OpenWorkload(workload, path, workload, own_file=own_file)
        return self.loaded.draft

    def read_study(self, found: InputFile, folder: Path) -> Loaded:
        from aisim_gui.study.storage.reader import read_study

        study = self.loaded.study = read_study(found.path, folder, found.content)
        present = study.present
        self.loaded.stamps[present.design.path] = stamp_of(present.design.path)
        try:
            self.read_chip(present.design.parse(), present.design.options)
        except InputError:  # it was saved with a mistake, so show the last good chip
            if study.last_good is None:
                raise
            self.read_chip(study.last_good.parse(), study.last_good.options)
        workload, chip, question = present.workload, self.loaded.chip, study.views.question
        if chip and question:
            from aisim_gui.study.storage.migrations import with_step_source, without_the_chips_edits

            if isinstance(workload, SourcedStep) and not workload.follows_chip:
                workload = with_step_source(workload, question, chip)
            views = replace(study.views, question=without_the_chips_edits(question, chip))
            self.loaded.study = replace(study, present=replace(present, workload=workload), views=views)
        self.loaded.draft = OpenWorkload(workload, in_study=workload)
        if (file := self.loaded.draft.file) and file.capture:
            self.loaded.closed_loop = file.closed_loop
        self.loaded.opened = [("study", found.path)]
        return self.loaded

    def read_example(self, chip: Chip) -> None:
        examples = workloads_for(chip.path, is_system=chip.system is not None)
        if not examples and chip.topology.routers.traffic:
            self.loaded.draft = _sample_of_traffic(chip)
        # A system's example passes data between GPUs, so it needs two.
        elif not examples or len(chip.fabric.nodes_of_kind.get("gpu", ())) == 1:
            self.loaded.draft = OpenWorkload(Workload())
        else:
            path = examples[0].path
            self.read_draft(InputFile("workload", path, content=self.read(path)), None)

    def chip_named_by(self, draft: OpenWorkload, current: OpenChip | None, options: Options) -> InputFile | None:
        """Find the chip that a workload was written for, unless the open chip is that one or suits it too."""
        if not (name := draft.workload.topology) or draft.path is None:
            return None
        path = bundled("topology", "system").get(name, draft.path.parent / name)
        if current and (
            draft.path in [item.path for item in workloads_for(current.design.path, current.is_system)]
            or (
                path.resolve() == current.design.path.resolve()
                and draft.workload.gpus in (None, current.design.options.gpus)
            )
        ):
            return None
        found = self.identify(path, options) if path.is_file() else None
        return found if found and found.kind in CHIP_KINDS else None
