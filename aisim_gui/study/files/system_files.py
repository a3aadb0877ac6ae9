"""The files that belong to a system or a model step: listing them, and saving them along with it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.llm.step_source import step_source_of
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.bundled import DATA_ROOT
from aisim_gui.spec.files.documents import parse_document, read_bytes
from aisim_gui.spec.files.writing import is_same_file, name_from
from aisim_gui.spec.topology.calibration import calibration_beside
from aisim_gui.spec.workload.workload import Workload

IsTemporary = Callable[[Path], bool]


def files_behind(chip: Chip, workload: Workload) -> list[Path]:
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

        with suppress(InputError):  # the run reports it
            tables = (request.backend, request.backend_version) if request else ()
            files += input_files.files_behind(load_system(path), *tables)
    return [file for file in files if not (file.is_dir() or is_same_file(file, chip.path))]


def step_header_for(
    path: Path, chip: Chip | None, workload: Workload, is_temporary: IsTemporary
) -> dict[str, Any] | None:
    """Build the `step` key that lets a saved model step be priced again, if the step runs on its own system."""
    if not (chip and chip.system and (source := step_source_of(workload)) and source.on_own_system):
        return None
    from aisim_gui.design.editable_parameters import system_edits
    from aisim_gui.llm.saved_step import step_header

    request = source.request.model_copy(update={"system": chip.path, "overrides": system_edits(chip)})
    if any(map(is_temporary, (chip.path, request.model, *request.measurements))):
        cause = "would lose the model or the tables inside this study; save a study instead"
        raise InputError(Problem(str(path), 0, "", cause))
    return step_header(request, source.settings, workload, path)


def measured_parameters_record(design: Design, saved_content: bytes) -> tuple[Path, bytes] | None:
    """Return the file that records the parameters which the system's tables were measured at, if an edit needs one.

    Without it, the tables would be taken as measurements of the edited system.
    """
    from aisim_gui.spec.system import read_system
    from aisim_gui.spec.system_writing import measured_on_to_write

    try:
        before, after = (
            read_system(parse_document(each, str(design.path))) for each in (saved_content, design.content)
        )
    except InputError:  # a file with a mistake is saved as it stands
        return None
    return measured_on_to_write(before, after)


def save_system_copy(
    design: Design, path: Path, write: Callable[[Path, bytes], None], is_temporary: IsTemporary
) -> None:
    """Save a system under another name. Its tables and calibration are found by relative paths, so those follow it."""
    from aisim_gui.spec.system import read_system
    from aisim_gui.spec.system_writing import with_data_dir

    tables = read_system(parse_document(design.content, str(design.path))).data_dir
    if is_temporary(tables) and tables.is_dir():
        raise InputError(Problem(str(path), 0, "", "would lose the tables inside this study; save a study instead"))
    write(path, with_data_dir(design.content, design.path, name_from(path, tables)))
    own, copy = calibration_beside(design.path), calibration_beside(path)
    if own.is_file() and not copy.exists():
        with suppress(OSError):  # the write below reports it
            copy.parent.mkdir(exist_ok=True)
        write(copy, read_bytes(own))
