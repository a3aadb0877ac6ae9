"""Finding every problem in a set of files, without running them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from aisim_gui.design.chip import Chip
from aisim_gui.design.loading import Corrections, InputFile, identify, load_topology
from aisim_gui.design.replay.source import ProfileSource
from aisim_gui.design.workload_source import fitted
from aisim_gui.engine.planning.planner import Planner
from aisim_gui.experiments.simulation import prepare
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.formats.readers import CHIP_KINDS, FileKind
from aisim_gui.spec.core.errors import InputError, Problem, Problems, printable
from aisim_gui.spec.core.units import counted, format_time
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import read_text
from aisim_gui.spec.files.text_table import TABLE_SUFFIXES
from aisim_gui.spec.model_config import read_model_config
from aisim_gui.spec.operators import read_operator_list
from aisim_gui.spec.profile import Profile
from aisim_gui.spec.system import read_system
from aisim_gui.spec.topology.calibration import load_calibration
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.tour import load_tour
from aisim_gui.spec.workload.csv_reader import has_header
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.spec.workload.generators import Generator, Traffic
from aisim_gui.spec.workload.replay import Replay
from aisim_gui.spec.workload.workload import Workload, read_workload
from aisim_gui.study.storage.reader import read_study


@dataclass
class _File:
    """What has been found out about one file."""

    name: str
    problems: Problems = field(default_factory=Problems)
    input_file: InputFile | None = None
    topology: Topology | None = None
    summary: str = ""
    remarks: list[str] = field(default_factory=list)

    @property
    def kind(self) -> FileKind | None:
        return self.input_file.kind if self.input_file else None


def check_files(
    files: Sequence[str],
    gpus: int | None = None,
    assume: Corrections | None = None,
    progress: Callable[[float], None] | None = None,
) -> tuple[dict[str, str], list[Problem]]:
    """Return a summary of each good file, and the problems of the others.

    A workload is also checked against a topology: the nearest one before it in the list, or else the first after it, or
    else the bundled one that it names.
    """
    checked = [_File(name) for name in files]
    for file in checked:
        with suppress(InputError), file.problems.gathered():
            _read(file, gpus, assume, progress)
    partner = next((file for file in checked if file.kind in CHIP_KINDS), None)
    passed: dict[str, str] = {}
    problems: list[Problem] = []
    for file in checked:
        try:
            if file.kind in CHIP_KINDS:
                partner = file
            elif file.input_file and file.input_file.profile:
                with file.problems.gathered():
                    _check_profile(file, file.input_file.profile, partner)
            elif file.input_file and file.kind == "workload":
                with file.problems.gathered():
                    _check_workload(
                        file, file.input_file, partner.topology if partner else _named_topology(file.input_file, gpus)
                    )
            file.problems.raise_if_any()
            passed[file.name] = "\n  ".join(map(printable, (file.summary, *file.remarks)))
        except InputError as error:
            problems += error.problems
    return passed, problems


def _read(file: _File, gpus: int | None, assume: Corrections | None, progress: Callable[[float], None] | None) -> None:
    if _is_measurements(path := Path(file.name)):
        _read_measurements(file, path)
        return
    found = file.input_file = identify(file.name, file.problems, assume, progress=progress)
    if found.kind in CHIP_KINDS:
        chip = file.topology = found.topology(gpus if found.kind == "system" else None)
        file.summary = f"a {found.kind} of {counted(len(chip.nodes), 'node')} and {counted(len(chip.links), 'link')}"
        if found.kind == "system" and found.document:
            system = read_system(found.document)
            unused = [f"does not use {', '.join(system.unused_keys)}"] if system.unused_keys else []
            file.remarks += [*unused, *system.doubts]
        if found.imported:
            file.summary += f", from {found.imported.format_name}"
            file.remarks += [
                f"assumes {each.name} = {each.value}: {each.reason}" for each in found.imported.assumptions
            ]
            file.remarks += found.imported.notes
    elif log := found.log:
        sizes = counted(len(log.rows), "size")
        file.summary = f"an nccl-tests log of {log.collective} on {counted(log.ranks, 'rank')}, at {sizes}"
    elif found.document and found.kind == "operators":
        file.summary = counted(len(read_operator_list(found.document)), "operator")
    elif found.kind == "tour":
        file.summary = f"a tour of {counted(len(load_tour(found.path).steps), 'step')}"
    elif found.kind == "study":
        with TemporaryDirectory() as room:
            study = read_study(found.path, Path(room))
            study.present.design.options.topology_of(study.present.design.parse())
        file.summary = f"a study with {counted(len(study.runs), 'kept run')}"
    elif found.kind == "calibration":
        file.summary = f"a calibration of {counted(len(load_calibration(found.path)), 'row')}"
    elif found.document and found.kind == "model":
        model = read_model_config(found.document)
        file.summary = f"the model {model.name}: {model.describe()}"


def _is_measurements(path: Path) -> bool:
    if path.suffix.lower() not in TABLE_SUFFIXES or not path.is_file():
        return path.suffix.lower() == ".parquet"
    if has_header(text := read_text(path)):
        return False
    from aisim_gui.operators.tables.csv_columns import has_measurement_header

    return has_measurement_header(text)


def _read_measurements(file: _File, path: Path) -> None:
    from aisim_gui.operators.tables.layouts import TABLES
    from aisim_gui.operators.tables.slices import load_table
    from aisim_gui.operators.tables.table_files import columns_of
    from aisim_gui.operators.tables.user_rows import table_of

    load_table(TABLES[table := table_of(path)], path)
    columns = columns_of(path)
    file.summary = f"{counted(columns.rows, 'measurement')} for the {table} table"
    file.remarks += columns.notes


def _named_topology(workload: InputFile, gpus: int | None) -> Topology | None:
    name = str(workload.document.get("topology")) if workload.document else workload.default_chip
    if name in (systems := bundled("system")):
        return load_topology(systems[name], gpus)
    return load_topology(topologies[name]) if name in (topologies := bundled("topology")) else None


def _check_workload(file: _File, found: InputFile, topology: Topology | None) -> None:
    if topology is None:
        file.remarks += found.workload().notes
        file.summary = "a workload, whose nodes and routes were not checked against a topology"
        return
    router = Router(Fabric(topology))
    try:
        simulation = prepare(router, workload := found.workload(topology))
        file.remarks += workload.notes
        file.summary = f"{counted(len(simulation), 'transaction')} on {topology.name}"
        if found.capture:
            file.summary += f", from a {found.capture.format_name}"
            file.remarks += found.capture.notes
    except InputError as error:
        file.problems.add(error)
        if not found.capture and not any(problem.key == "format" for problem in error.problems):
            _check_entries_alone(file, found, router)


def _check_profile(file: _File, profile: Profile, partner: _File | None) -> None:
    workload: Workload = ProfileSource(profile).workload()
    file.summary = f"a{workload.description[1:]}, with {counted(len(profile), 'operation')}"
    file.summary += f" in {format_time(profile.span_ns)}" if profile.span_ns else ""
    file.remarks += profile.notes
    if partner and partner.topology and partner.input_file:
        chip = Chip(partner.topology, partner.input_file)
        prepare(chip.planner.router, fitted(workload, chip))


def _check_entries_alone(file: _File, found: InputFile, router: Router) -> None:
    """Check each readable entry against the topology, since one bad entry stops the whole workload from loading."""
    planner = Planner(router)
    problems = Problems()
    if found.document:
        workload = read_workload(found.document, problems)
    else:
        workload = load_workload(found.path, problems, content=found.content or None)
    for entry in workload.entries:
        with file.problems.gathered():
            if isinstance(entry.spec, Generator):
                Traffic(entry.spec, entry.written, router.fabric.topology.nodes, router.fabric.topology.memories)
            elif not isinstance(entry.spec, Replay):
                planner.plan(entry.spec, entry.written, "")
